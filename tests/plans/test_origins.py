"""What a verdict owes to where an arena comes from, and to who else can see its addresses."""

import pytest
from plans.shorthand import GLOBAL, LOCAL, codes, module, notes, scratch

from xdsl_verify.verifiers.plans import OffsetProblem, validate_plan, write_arenas


def rewritten(text):
    """The text of the program in arenas, and the notes on what stays outside."""
    problem = OffsetProblem(program := module(text))
    staying = write_arenas(problem, problem.solve())
    assert not validate_plan(program).errors
    return str(program), [note.message for note in staying]


@pytest.mark.parametrize(
    "handing", ["func.call @host(%f) : (() -> ()) -> ()", '"my.spawn"(%f) : (() -> ()) -> ()']
)
def test_unknown_code_may_call_what_it_is_given(handing):
    text = f"""func.func private @host(() -> ())
        func private back() {{ BODY return }}
        func main() {{ {GLOBAL} view a at 0; fill a; %f = func.constant @back : () -> (); {handing}; read a; return }}"""
    assert codes(text.replace("BODY", LOCAL + scratch("t", 0))) == []
    assert codes(text.replace("BODY", GLOBAL + scratch("t", 0))) == ["unknown-effect"]


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("read a", []),
        ('"my.kernel"(%a) : (!M) -> ()', []),
        ("fill a", ["constant-arena"]),
        ("func.call @layer(%arena) : (!A) -> ()", ["constant-arena"]),
    ],
)
def test_constant_arena_is_only_read(use, expected):
    text = f"""memref.global "private" constant @weights : !A = dense<1>
        func private layer(%arena: !A) {{ {scratch("t", 16)} return }}
        func main() {{ %arena = memref.get_global @weights : !A; view a at 0; {use}; return }}"""
    assert codes(text) == expected


@pytest.mark.parametrize(("op", "expected"), [("alloc", []), ("alloca", ["view-outlives-source"])])
def test_result_does_not_lie_on_the_stack(op, expected):
    text = (
        f"func main() -> !M {{ %arena = memref.{op}() : !A; view a at 0; fill a; return %a : !M }}"
    )
    assert codes(text) == expected


def test_arena_outlasts_a_tensor_that_is_returned():
    text, _ = rewritten("""func main() -> !T { %a = memref.alloc() : !M; fill a
        %t = bufferization.to_tensor %a restrict : !M to !T; return %t : !T }""")
    assert ("memref.view" in text, "memref.dealloc" in text) == (True, False)


@pytest.mark.parametrize(
    ("use", "stays"),
    [
        ("scf.if %differ { memref.dealloc %a : !M }", False),
        ("cf.cond_br %differ, ^free, ^on; ^free: memref.dealloc %a : !M; cf.br ^on; ^on:", False),
        (
            "%f = scf.execute_region -> i1 { scf.yield %differ : i1 } scf.if %f { memref.dealloc %a : !M }",
            False,
        ),
        ("%f = scf.execute_region -> i1 { scf.yield %differ : i1 } scf.if %f { change out }", True),
        ("%y = arith.uitofp %differ : i1 to f32; memref.store %y, %out[%c0] : !M", True),
    ],
)
def test_buffers_whose_addresses_decide_a_result_keep_them(use, stays):
    _, staying = (
        rewritten(f"""func main(%out: !M) {{ %a = memref.alloc() : !M; %b = memref.alloc() : !M
        %p = memref.extract_aligned_pointer_as_index %a : !M -> index
        %q = memref.extract_aligned_pointer_as_index %b : !M -> index
        %differ = arith.cmpi ne, %p, %q : index; {use}; return }}""")
    )
    assert staying == [
        f"%{name} is not in the arena: its address escapes" for name in "ab" if stays
    ]


@pytest.mark.parametrize(
    "access",
    [
        "%v = vector.type_cast %a : !M to memref<vector<4xf32>>",
        "vector.load %a[%c0] {alignment = 16} : !M, vector<4xf32>",
        "%d = memref.cast %a : !M to memref<?xf32>; memref.load %d[%c0] {alignment = 16} : memref<?xf32>",
    ],
)
def test_access_counts_on_an_alignment(access):
    text = f"func main() {{ {LOCAL} view a at AT; fill a; {access}; return }}"
    assert (codes(text.replace("AT", "16")), codes(text.replace("AT", "8"))) == ([], ["misaligned"])


@pytest.mark.parametrize(
    ("offset", "expected"),
    [
        ("%o = index.constant 16", []),
        ("%n = index.constant 3; %o = index.mul %n, %c4", ["overlap"]),
        ("%n = arith.constant 16 : i8; %o = arith.index_cast %n : i8 to index", []),
        (
            "%n = arith.constant 64 : i8; %m = arith.muli %n, %n : i8; %o = arith.index_cast %m : i8 to index",
            ["overlap"],
        ),
        (
            "%n = arith.constant 13 : index; %q = arith.ceildivui %n, %c4 : index; %o = arith.muli %q, %c4 : index",
            [],
        ),
        ("%o = arith.divui %c4, %c0 : index", ["unknown-offset"]),
    ],
)
def test_offset_is_computed_from_constants(offset, expected):
    text = f"""func main() {{ {LOCAL} view a at 0; fill a; {offset}
        %b = memref.view %arena[%o][] : !A to !M; fill b; read a; return }}"""
    assert codes(text) == expected


def test_second_view_of_the_same_bytes_is_not_the_first():
    text = f"func main() {{ {LOCAL} view a at 0; fill a; {scratch('t', 8)} view b at 0; WRITE; read b; return }}"
    assert notes(text.replace("WRITE", "fill b")) == ""
    assert "make the two one view" in notes(text.replace("WRITE", ""))
