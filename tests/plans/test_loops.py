"""Lowered code: loops, vectors and casts that overwrite a whole view, or work on it in place."""

import pytest
from plans.shorthand import LOCAL, codes, module, scratch

from xdsl_verify.verifiers.plans import OffsetProblem

STORE = "memref.store %x, %a[%k] : !M"
TILE = """%n = affine.min affine_map<(k) -> (3, END - k)>(%k)
    %tile = memref.subview %a[%k] [%n] [1] : !M to memref<?xf32, strided<[1], offset: ?>>
    linalg.fill ins(%x : f32) outs(%tile : memref<?xf32, strided<[1], offset: ?>>)"""
FOUR = "%v = vector.broadcast %x : f32 to !V"
MASK = "%mask = vector.create_mask %i : vector<4xi1>"
TWO = "%v = vector.broadcast %x : f32 to vector<2xf32>; vector.transfer_write %v, %a[%k] : vector<2xf32>, !M"


@pytest.mark.parametrize(
    ("write", "is_whole"),
    [
        (f"scf.for %k = %c0 to %c4 step %c1 {{ {STORE} }}", True),
        (f"scf.forall (%k) in (4) {{ {STORE} }}", True),
        (f"affine.for %k = 0 to 4 {{ {STORE}; memref.load %a[%k] : !M }}", True),
        (f"affine.for %k = 0 to 4 step 3 {{ {TILE.replace('END', '4')} }}", True),
        (";".join(f"affine.store %x, %a[{k}] : !M" for k in range(4)), True),
        (";".join(f"affine.store %x, %a[{k}] : !M" for k in (0, 1, 1, 3)), False),
        (f"affine.for %k = 0 to 4 step 3 {{ {TILE.replace('END', '3')} }}", False),
        (f"affine.for %k = 0 to 3 {{ {STORE} }}", False),
        (f"affine.for %k = 1 to 4 {{ {STORE} }}", False),
        (f"affine.for %k = 0 to 4 step 2 {{ {STORE} }}", False),
        (f"affine.for %k = 0 to 4 {{ {STORE}; read a }}", False),
        (f"affine.for %k = 0 to 4 {{ scf.for %j = %c0 to %i step %c1 {{ {STORE} }} }}", False),
        (
            f"affine.for %k = 0 to 4 {{ %c = arith.cmpi eq, %k, %i : index; scf.if %c {{ {STORE} }} }}",
            False,
        ),
        (f"{FOUR}; vector.store %v, %a[%c0] : !M, !V", True),
        (f"{FOUR}; affine.vector_store %v, %a[0] : !M, !V", True),
        (f"{FOUR}; vector.transfer_write %v, %a[%c0] : !V, !M", True),
        (f"{FOUR}; vector.transfer_write %v, %a[%c1] : !V, !M", False),
        (f"{FOUR}; {MASK}; vector.transfer_write %v, %a[%c0], %mask : !V, !M", False),
        (
            f"{FOUR}; {MASK}; vector.mask %mask {{ vector.transfer_write %v, %a[%c0] : !V, !M }} : vector<4xi1>",
            False,
        ),
        (f"affine.for %k = 0 to 4 step 2 {{ {TWO} }}", True),
        (f"affine.for %k = 0 to 4 step 3 {{ {TWO} }}", False),
        ("func.call @clear(%a) : (!M) -> ()", True),
    ],
)
def test_view_that_is_wholly_overwritten_is_dead_before(write, is_whole):
    text = f"""func private clear(%m: !M) {{ fill m; read m; return }}
        func main() {{ {LOCAL} view a at 0; fill a; read a; {scratch("t", 0)} {write}; read a; return }}"""
    assert bool(codes(text.replace("!V", "vector<4xf32>"))) != is_whole


LOAD = "%v = memref.load %a[%k] : !M"
PUT = "memref.store %v, %b[%k] : !M"
EACH = "affine.for %k = 0 to 4"


@pytest.mark.parametrize(
    ("loop", "is_in_place"),
    [
        (f"{EACH} {{ {LOAD}; {PUT} }}", True),
        (f"scf.forall (%k) in (4) {{ {LOAD}; {PUT} }}", True),
        (
            f"{EACH} {{ {LOAD}; {PUT} }} {EACH} {{ %v = affine.load %b[%k] : !M; affine.store %v, %a[%k] : !M }} read a; fill b",
            True,
        ),
        (f"{EACH} {{ {LOAD}; {PUT} }} read a", False),
        (f"{EACH} {{ {LOAD}; read a; {PUT} }}", False),
        (f"{EACH} {{ {LOAD}; {PUT}; memref.load %a[%k] : !M }}", False),
        (f"{EACH} {{ %v = affine.load %a[3 - %k] : !M; {PUT} }}", False),
        (f"{EACH} {{ affine.for %twice = 0 to 2 {{ {LOAD}; {PUT} }} }}", False),
        (f"affine.for %twice = 0 to 2 {{ {EACH} {{ {LOAD}; {PUT} }} }}", False),
        (
            f"{EACH} {{ {LOAD}; {PUT}; %c = arith.cmpi eq, %i, %c0 : index; %s = arith.select %c, %a, %a : !M; read s }}",
            False,
        ),
    ],
)
def test_loop_works_in_place_element_by_element(loop, is_in_place):
    text = f"func main() {{ {LOCAL} view a at 0; view b at AT; fill a; {loop}; read b; return }}"
    assert [codes(text.replace("AT", at)) == [] for at in ("0", "4", "16")] == [
        is_in_place,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("sizes", "type", "is_in_place"),
    [("%i", "2x?xf32", True), ("%c4", "2x?xf32", False), ("%i", "2x?xf64", False)],
)
def test_planner_works_in_place_if_the_rows_are_as_long(sizes, type, is_in_place):
    text = f"""func main(%y: {type[-3:]}) -> !B {{
        %a = memref.alloc(%i) : !D; %b = memref.alloc({sizes}) : !B; linalg.fill ins(%x : f32) outs(%a : !D)
        affine.for %j = 0 to 2 {{ affine.for %k = 0 to %i {{
          memref.load %a[%j, %k] : !D; memref.store %y, %b[%j, %k] : !B }} }}
        return %b : !B }}"""
    program = module(text.replace("!D", "memref<2x?xf32>").replace("!B", f"memref<{type}>"))
    problem = OffsetProblem(program, unknown_size=64)
    first, second = problem.solve()
    report = problem.validate([first, second])
    assert (report.errors, first.offset == second.offset) == ([], is_in_place)
    assert report.usage[0].peak_live_bytes == report.usage[0].bytes_used


@pytest.mark.parametrize(("strides", "expected"), [("2, 1", []), ("1, 2", ["not-in-place"])])
def test_cast_of_all_of_a_view_is_that_view(strides, expected):
    type = "!S" if strides == "2, 1" else f"memref<2x2xf32, strided<[{strides}]>>"
    text = f"""func main() {{ {LOCAL} view a at 0; fill a; %b = memref.view %arena[%c0][] : !A to !S
        %r = memref.reinterpret_cast %a to offset: [0], sizes: [2, 2], strides: [{strides}] : !M to {type}
        linalg.exp ins(%r : {type}) outs(%b : !S); return }}"""
    assert codes(text.replace("!S", "memref<2x2xf32>")) == expected
