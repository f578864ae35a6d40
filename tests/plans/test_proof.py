"""What lies beyond one function of plain ops: each harmful plan beside the harmless one."""

import os
from collections import Counter

import pytest
from plans import real_runs
from plans.shorthand import GLOBAL, LOCAL, codes, module, notes, scratch

from support import needs_mlir
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.verifiers.plans import insert_size_checks, validate_plan
from xdsl_verify.verifiers.plans.create.planner import plan_module

LAYER = f"func private layer() {{ {GLOBAL} {scratch('t', 'AT')} return }}"
CALLS = {
    "direct": "call layer",
    "indirect": "%f = func.constant @layer : () -> (); func.call_indirect %f() : () -> ()",
    "chosen": """%f = func.constant @layer : () -> (); %c = arith.cmpi eq, %i, %c0 : index
        %g = arith.select %c, %f, %f : () -> (); func.call_indirect %g() : () -> ()""",
    "nested": "call outer",
    "recursive": "call again",
    "in a body": """%t = tensor.generate { ^bb0(%k: index): call layer; tensor.yield %x : f32 } : !T""",
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_callee_takes_the_same_global(call):
    text = f"""{LAYER}
        func private outer() {{ call layer; return }}
        func private again() {{ %c = arith.cmpi eq, %i, %c0 : index; scf.if %c {{ call back }} return }}
        func private back() {{ call again; call layer; return }}
        func main() {{ {GLOBAL} view a at 0; fill a; {call}; read a; return }}"""
    assert (codes(text.replace("AT", "16")), codes(text.replace("AT", "12"))) == ([], ["overlap"])


@pytest.mark.parametrize(("offset", "expected"), [(16, []), (8, ["overlap"])])
def test_callee_takes_the_arena_as_an_argument(offset, expected):
    text = f"""func private layer(%arena: !A) {{ {scratch("t", offset)} return }}
        func main() {{ {LOCAL} view a at 0; fill a; func.call @layer(%arena) : (!A) -> (); read a; return }}"""
    assert codes(text) == expected


@pytest.mark.parametrize(("second", "expected"), [("%other", []), ("%arena", ["overlap"])])
def test_two_arena_arguments_are_one(second, expected):
    text = f"""func private both(%p: !A, %q: !A) {{ view a at 0 of %p; view b at 0 of %q; fill a; fill b; read a; read b; return }}
        func main() {{ {LOCAL} %other = memref.alloc() : !A; func.call @both(%arena, {second}) : (!A, !A) -> (); return }}"""
    assert codes(text) == expected
    assert "taken to be distinct" in notes(
        text.replace("private both", "both").split("func main")[0]
    )


@pytest.mark.parametrize(
    ("source", "apart", "together"),
    [
        ("func.call @getter() : () -> !A", [], ["overlap"]),
        ("func.call @elsewhere() : () -> !A", ["unknown-offset"], ["unknown-offset"]),
        ("memref.load %list[] : memref<!A>", ["unknown-offset"], ["unknown-offset"]),
    ],
)
def test_one_arena_is_reached_by_two_values(source, apart, together):
    text = f"""func private getter() -> !A {{ {GLOBAL} return %arena : !A }}
        func.func private @elsewhere() -> !A
        func main(%list: memref<!A>) {{ {GLOBAL} %same = {source}
        view a at 0; view b at AT of %same; fill a; fill b; read a; read b; return }}"""
    assert (codes(text.replace("AT", "16")), codes(text.replace("AT", "0"))) == (apart, together)


@pytest.mark.parametrize(("between", "expected"), [("read a", []), ("", ["overlap"])])
def test_returned_view_lasts_until_the_next_call(between, expected):
    text = f"""func private make() -> !M {{ {GLOBAL} view w at 0; fill w; return %w : !M }}
        func main() {{ %a = func.call @make() : () -> !M; {between}
        %b = func.call @make() : () -> !M; read b; {"" if between else "read a"}; return }}"""
    assert codes(text) == expected


@pytest.mark.parametrize("arena", ["func main(%arena: !A) {", f"func main() {{ {GLOBAL}"])
def test_input_is_live_before_its_view_is_made(arena):
    text = f"{arena} {scratch('t', 'AT')} view in at 0; read in; return }}"
    assert (codes(text.replace("AT", "16")), codes(text.replace("AT", "12"))) == ([], ["overlap"])


def test_input_may_be_reused_and_state_may_not():
    text = f"func main(%arena: !A) {{ view s at 0; read s; CHANGE; {scratch('t', 0)} return }}"
    assert codes(text.replace("CHANGE", "")) == []
    assert codes(text.replace("CHANGE", "change s")) == ["overlap"]


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("func main() { call step; call layer; call step; return }", ["overlap"]),
        ("", ["unknown-contents"]),
    ],
)
def test_state_survives_other_functions(host, expected):
    step = f"func step() {{ {GLOBAL} view s at 0; read s; change s; return }}"
    text = f"{step} {LAYER.replace('private ', '')} {host}"
    assert (codes(text.replace("AT", "16")), codes(text.replace("AT", "0"))) == ([], expected)


def test_partly_written_view_may_be_state():
    text = f"func main() {{ {GLOBAL} {scratch('t', 0)} view s at 0; change s; READ; return }}"
    assert codes(text.replace("READ", "memref.load %s[%c1] : !M")) == []
    assert codes(text.replace("READ", "read s")) == ["unknown-contents"]


def test_output_in_an_argument_is_for_the_caller():
    text = f"func main(%arena: !A) {{ view out at 0; fill out; {scratch('t', 'AT')} return }}"
    assert (codes(text.replace("AT", "16")), codes(text.replace("AT", "0"))) == (
        [],
        ["unknown-contents"],
    )


def test_layers_hand_their_results_on_in_the_arena():
    def layer(name, source, target):
        copy = "memref.copy %in, %out : !M to !M"
        return f"func private {name}(%arena: !A) {{ view in at {source}; view out at {target}; {copy}; return }}"

    def model(between):
        calls = [f"func.call @{name}(%arena) : (!A) -> ();" for name in ("first", "second")]
        return f"""{layer("first", 0, 16)} {layer("second", 16, 0)} func main() {{
            {LOCAL} view a at 0; fill a; {calls[0]} {between} {calls[1]} view r at 0; read r; return }}"""

    assert "taken to be meant to read" in notes(model(scratch("t", 0)))
    assert codes(model(scratch("t", 16))) == ["overlap"]


@pytest.mark.parametrize(
    "escape",
    [
        "memref.store %a, %list[] : memref<!M>",
        "func.call @keep(%a, %list) : (!M, memref<!M>) -> ()",
    ],
)
def test_escaped_view_is_live_from_then_on(escape):
    keep = "func private keep(%m: !M, %list: memref<!M>) { memref.store %m, %list[] : memref<!M>; return }"
    text = f"{keep} func main(%list: memref<!M>) {{ {LOCAL} BODY return }}"
    assert codes(text.replace("BODY", f"{scratch('t', 0)} view a at 0; fill a; {escape};")) == []
    assert codes(
        text.replace("BODY", f"view a at 0; fill a; {escape}; {scratch('t', 0)} fill a;")
    ) == ["overlap"]
    loop = f"scf.for %k = %c0 to %c4 step %c1 {{ view a at 0; fill a; {escape} }}"
    assert codes(text.replace("BODY", loop)) == ["carried-overlap"]


@pytest.mark.parametrize(("holder", "expected"), [("%own", []), ("%list", ["use-after-release"])])
def test_slot_ends_with_its_call(holder, expected):
    text = f"""func private make(%list: memref<!M>) {{ plan.slot "s" capacity 16
        %own = memref.alloca() : memref<!M>; plan.external %own : memref<!M>
        %a = memref.alloc() : !M; plan.assign %a to "s" : !M; memref.store %a, {holder}[] : memref<!M>; return }}
        func main(%list: memref<!M>) {{ func.call @make(%list) : (memref<!M>) -> (); return }}"""
    assert codes(text) == expected
    plan_module(planned := module(text))
    assert (validate_plan(planned).errors, "plan.external %a" in str(planned)) == (
        [],
        bool(expected),
    )


@pytest.mark.parametrize(("last", "expected"), [(0, []), (16, ["not-in-place"])])
def test_external_kernels_take_turns_in_an_arena(last, expected):
    text = f"""func.func private @kernel(!M, !M)
        func main(%arena: !A) {{ view a at 0; view b at 16; view c at {last}
        func.call @kernel(%a, %b) : (!M, !M) -> (); func.call @kernel(%b, %c) : (!M, !M) -> (); return }}"""
    assert codes(text) == expected
    assert expected or "taken to be a temporary" in notes(text)


def test_only_the_arena_itself_is_written_as_a_whole():
    text = f"""func main() {{ {LOCAL} view a at 0; fill a; %byte = arith.constant 0 : i8
        %empty = memref.view %arena[%c0][] : !A to memref<0xi8>; BODY; read a; return }}"""
    assert (
        codes(text.replace("BODY", "linalg.fill ins(%byte : i8) outs(%empty : memref<0xi8>)")) == []
    )
    either = """%p = memref.cast %empty : memref<0xi8> to !D; %q = memref.cast %arena : !A to !D
        %c = arith.cmpi eq, %i, %c0 : index; %s = arith.select %c, %p, %q : !D
        linalg.fill ins(%byte : i8) outs(%s : !D)""".replace("!D", "memref<?xi8>")
    assert codes(text.replace("BODY", either)) == ["overlap"]


def test_escaped_arena_cannot_be_followed():
    escape = f"{GLOBAL} memref.store %arena, %list[] : memref<!A>;"
    user = f"func main(%list: memref<!A>) {{ {GLOBAL} {scratch('t', 0)} return }}"
    assert codes(user.replace(GLOBAL, escape)) == ["unknown-effect"]
    assert codes(f"{user} func leak(%list: memref<!A>) {{ {escape} return }}") == ["unknown-effect"]


@pytest.mark.parametrize(
    "free",
    [
        "func.call @free(%a) : (!M) -> ()",
        "cf.br ^next; ^next: memref.dealloc %a : !M",
        "%new = memref.realloc %a : !M to !M; plan.external %new : !M",
    ],
)
def test_freed_storage_is_not_used(free):
    text = """func private free(%m: !M) { memref.dealloc %m : !M; return }
        func main() { plan.slot "s" capacity 16; %a = memref.alloc() : !M; plan.assign %a to "s" : !M
        fill a; %c = arith.cmpi eq, %i, %c0 : index; %w = arith.select %c, %a, %a : !M; BODY; return }"""
    assert codes(text.replace("BODY", f"read w; {free}")) == []
    assert codes(text.replace("BODY", f"{free}; read w")) == ["use-after-release"]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("linalg.exp ins(%a : !S) outs(%a : !S)", []),
        ("linalg.transpose ins(%a : !S) outs(%a : !S) permutation = [1, 0]", ["not-in-place"]),
        ("linalg.matmul ins(%a, %m : !S, !S) outs(%a : !S)", ["not-in-place"]),
    ],
)
def test_op_whose_input_is_its_output(op, expected):
    text = f"""func main(%m: !S) {{ {LOCAL} %a = memref.view %arena[%c0][] : !A to !S
        memref.copy %m, %a : !S to !S; {op}; return }}"""
    assert codes(text.replace("!S", "memref<2x2xf32>")) == expected


def test_cast_stays_in_its_view():
    def text(size, type):
        return f"""func main(%n: index) {{ {LOCAL} view a at 0; fill a
            %r = memref.reinterpret_cast %a to offset: [1], sizes: [{size}], strides: [1] : !M to !R
            memref.store %x, %r[%c0] : !R; return }}""".replace(
            "!R", f"memref<{type}xf32, strided<[1], offset: 1>>"
        )

    assert (codes(text(3, 3)), codes(text(4, 4))) == ([], ["outside-arena"])
    dynamic = module(text("%n", "?"))
    insert_size_checks(validate_plan(dynamic).unknown_sizes)
    run = load(dynamic)["main"]
    run(3)
    with pytest.raises(CheckFailure, match="20 bytes, but the plan has room for 16"):
        run(4)


@pytest.mark.parametrize(
    "loop",
    ["scf.forall (%k) in (2) {BODY}", "affine.parallel (%k) = (0) to (2) {BODY}"],
)
def test_iterations_of_a_parallel_loop_run_at_once(loop):
    def text(before, body, loop=loop):
        return f"{LAYER.replace('AT', '48')} func main() {{ {LOCAL} {before} {loop.replace('BODY', body)} return }}"

    turns = (
        "%c = arith.cmpi eq, %k, %c0 : index; scf.if %c { fill a; read a } else { fill b; read b }"
    )
    assert codes(text("view a at 0; view b at 16;", turns)) == []
    assert codes(text("view a at 0; view b at 0;", turns)) == ["overlap"]
    assert codes(text("view a at 0; view b at 0;", turns, "affine.for %k = 0 to 2 {BODY}")) == []
    assert codes(text("", scratch("t", 0))) == codes(text("", "call layer")) == ["overlap"]
    assert codes(text("", f"%own = memref.alloc() : !A; {scratch('t', '0 of %own')}")) == []


@pytest.mark.parametrize("dialect", ["memref", "affine"])
def test_dma_holds_its_memrefs_until_the_wait(dialect):
    counted = "%c4, %tag[%c0]" if dialect == "memref" else "%tag[%c0], %c4"
    start = (
        f"{dialect}.dma_start %a[%c0], %far[%c0], {counted} : !M, memref<4xf32, 1>, memref<2xi32>;"
    )
    wait = f"{dialect}.dma_wait %tag[TAG], %c4 : memref<2xi32>;"
    text = f"func main(%far: memref<4xf32, 1>, %tag: memref<2xi32>) {{ {LOCAL} view a at 0; fill a; {start} BODY return }}"
    assert codes(text.replace("BODY", wait.replace("TAG", "%c0") + scratch("t", 0))) == []
    assert codes(text.replace("BODY", wait.replace("TAG", "%c1") + scratch("t", 0))) == ["overlap"]
    assert codes(text.replace("BODY", scratch("t", 0) + wait.replace("TAG", "%c0"))) == ["overlap"]
    assert codes(text.replace("BODY", wait.replace("TAG", "%i") + scratch("t", 0))) == [
        "unknown-contents"
    ]


@pytest.mark.parametrize(
    "write",
    [
        "%r = bufferization.materialize_in_destination %new in %t : (!T, !T) -> !T",
        "%r = linalg.fill ins(%x : f32) outs(%t : !T) -> !T",
    ],
)
def test_tensor_op_writes_the_view_behind_it(write):
    text = f"""func main(%new: !T) {{ {LOCAL} view a at 0; view b at AT; fill a
        %t = bufferization.to_tensor %b restrict writable : !M to !T; {write}; read a; return }}"""
    assert (codes(text.replace("AT", "16")), codes(text.replace("AT", "0"))) == ([], ["overlap"])


@pytest.mark.parametrize(
    ("type", "size", "packed"),
    [
        ("2xvector<3xf32>", 32, False),
        ("2xvector<2x3xf16>", 32, False),
        ("4xi24", 16, False),
        ("2xf80", 32, False),
        ("32xi4", 32, False),
        ("32xi4", 16, True),
    ],
)
def test_sizes_of_elements(type, size, packed):
    text = f"""func main() {{ {LOCAL} %v = memref.view %arena[%c0][] : !A to memref<{type}>
        view a at AT; fill a; "my.write"(%v) : (memref<{type}>) -> (); read a; return }}"""
    assert codes(text.replace("AT", str(size)), packed=packed) == []
    assert codes(text.replace("AT", str(size - 4)), packed=packed) == ["overlap"]


def test_alignment_of_a_global():
    text = f"""memref.global @other : !A = uninitialized ALIGNMENT
        func main() {{ %arena = memref.get_global @other : !A; {scratch("t", 16)} return }}"""
    assert notes(text.replace("ALIGNMENT", "{alignment = 16}"), alignment=16) == ""
    assert codes(text.replace("ALIGNMENT", "{alignment = 8}"), alignment=16) == ["misaligned"]
    assert "states no alignment" in notes(text.replace("ALIGNMENT", ""), alignment=16)


@pytest.mark.parametrize(
    ("op", "name"),
    [
        ('"my.task"() ({ read t }) : () -> ()', "my.task"),
        ('"my.launch"() {callee = @index} : () -> ()', "my.launch"),
        ("func.call @wrapper(%t) : (!M) -> ()", "my.kernel"),
    ],
)
def test_unknown_op_is_named(op, name):
    text = f"""func private wrapper(%m: !M) {{ "my.kernel"(%m) : (!M) -> (); return }}
        func main() {{ {LOCAL} {scratch("t", 0)} {op}; return }}"""
    assert f"nothing is known about {name}" in notes(text)


@pytest.mark.parametrize(("offset", "expected"), [(4, []), (3, ["overlap"])])
@pytest.mark.parametrize(
    "carve",
    [
        "subview %arena[AT] [4] [1]",
        "reinterpret_cast %arena to offset: [AT], sizes: [4], strides: [1]",
    ],
)
def test_arena_that_is_carved_by_slices(carve, offset, expected):
    def piece(name, at):
        type = f"memref<4xf32, strided<[1], offset: {at}>>"
        return (
            f"%{name} = memref.{carve.replace('AT', str(at))} : memref<16xf32> to {type};"
            f"linalg.fill ins(%x : f32) outs(%{name} : {type});"
        )

    text = f"""func main() {{ %arena = memref.alloc() : memref<16xf32>; {piece("a", 0)} {piece("b", offset)}
        memref.load %a[%i] : memref<4xf32, strided<[1], offset: 0>>; WHOLE return }}"""
    assert codes(text.replace("WHOLE", "")) == expected
    assert validate_plan(module(text.replace("WHOLE", ""))).usage[0].buffers == 2
    # Tiles of a buffer that is read as a whole are no plan.
    assert not validate_plan(
        module(text.replace("WHOLE", "memref.load %arena[%i] : memref<16xf32>;"))
    ).usage


@needs_mlir
def test_no_plan_is_valid_that_changes_what_a_program_computes():
    seeds = range(int(os.environ.get("EXAMPLES", 60)))
    verdicts = list(real_runs.verdicts(seeds))
    assert [
        seed for seed, is_harmful, verdict in verdicts if is_harmful and verdict == "valid"
    ] == []
    seen = Counter((is_harmful, verdict == "valid") for _, is_harmful, verdict in verdicts)
    assert 3 * seen[True, False] >= len(seeds)
    assert seen[False, True] > seen[False, False]
