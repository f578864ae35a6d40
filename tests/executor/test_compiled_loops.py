"""`cf` loops, and nests that take views, allocate or call, are compiled and behave as in Python."""

import ml_dtypes
import numpy as np
import pytest

from support import mlir_opt, needs_mlir
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.executor.ops import branches
from xdsl_verify.frontend import parse

M, ROW = "memref<?x4xf32>", "memref<4xf32, strided<[1], offset: ?>>"


def rows(after_dealloc=""):
    """Each of the first %n rows becomes twice itself, reversed, by way of a buffer of its own."""
    return f"""
    func.func private @twice(%x: f32) -> f32 {{
      %y = arith.addf %x, %x : f32
      return %y : f32
    }}
    func.func @main(%m: {M}, %n: index) -> f32 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %c4 = arith.constant 4 : index
      %zero = arith.constant 0.0 : f32
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f32 {{
        %row = memref.subview %m[%i, 0] [1, 4] [1, 1] : {M} to {ROW}
        %own = memref.alloc() : memref<4xf32>
        scf.for %j = %c0 to %c4 step %c1 {{
          %x = memref.load %row[%j] : {ROW}
          %y = func.call @twice(%x) : (f32) -> f32
          %k = arith.subi %c3, %j : index
          memref.store %y, %own[%k] : memref<4xf32>
        }}
        %t = scf.for %j = %c0 to %c4 step %c1 iter_args(%u = %s) -> f32 {{
          %x = memref.load %own[%j] : memref<4xf32>
          memref.store %x, %row[%j] : {ROW}
          %v = arith.addf %u, %x : f32
          scf.yield %v : f32
        }}
        memref.dealloc %own : memref<4xf32>
        {after_dealloc}
        scf.yield %t : f32
      }}
      return %sum : f32
    }}"""


def lowered(text):
    return mlir_opt(text, "--convert-scf-to-cf")


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("form", [str, pytest.param(lowered, marks=needs_mlir)])
def test_results_and_failures(form, jit, monkeypatch):
    # A loop must be able to stop, and go on, at any block.
    monkeypatch.setattr(branches, "_TURNS_OF_A_CALL", 3)
    text, table = form(rows()), np.arange(12, dtype=np.float32).reshape(3, 4)
    program, memory = load(parse(text), jit=jit), table.copy()
    assert program["main"](memory, 3) == 2 * table.sum()
    np.testing.assert_array_equal(memory, 2 * table[:, ::-1])
    in_python = program.source.partition("def main")[2]
    assert "nest_" in in_python
    assert "twice" not in in_python
    assert form is lowered or "subview" not in in_python
    with pytest.raises(CheckFailure) as compiled:
        program["main"](memory, 4)
    with pytest.raises(CheckFailure) as observed:
        load(parse(text), observe=lambda *_: None)["main"](memory, 4)
    assert str(compiled.value) == str(observed.value)


@pytest.mark.parametrize(
    "fault",
    ["%late = memref.load %own[%c0] : memref<4xf32>", "memref.dealloc %own : memref<4xf32>"],
)
def test_a_use_after_dealloc_is_still_found(fault):
    with pytest.raises(CheckFailure) as failure:
        load(parse(rows(fault)), jit=False)["main"](np.ones((3, 4), np.float32), 3)
    assert failure.value.kind == "lifetime"


def test_a_view_of_a_freed_buffer_is_found_in_a_nest():
    text = rows().replace("%zero =", f"memref.dealloc %m : {M}\n%zero =")
    main = load(parse(text), jit=False)["main"]
    assert main(np.ones((3, 4), np.float32), 0) == 0
    with pytest.raises(CheckFailure, match="use after dealloc"):
        main(np.ones((3, 4), np.float32), 1)


@pytest.mark.parametrize("jit", [False, True])
def test_an_inner_loop_that_leaves_for_the_outer_header(jit, monkeypatch):
    """The outer loop prints, so it stays in Python, and its argument lives through the inner one."""
    monkeypatch.setattr(branches, "_TURNS_OF_A_CALL", 2)
    text = """func.func @main(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      cf.br ^outer(%one : i32)
    ^outer(%i: i32):
      vector.print %i : i32
      cf.br ^inner(%one : i32)
    ^inner(%j: i32):
      %sum = arith.addi %i, %j : i32
      %done = arith.cmpi sge, %sum, %n : i32
      cf.cond_br %done, ^end, ^next
    ^next:
      %k = arith.addi %j, %one : i32
      %wraps = arith.cmpi sgt, %k, %i : i32
      cf.cond_br %wraps, ^outer(%k : i32), ^inner(%k : i32)
    ^end:
      %both = arith.muli %sum, %i : i32
      return %both : i32
    }"""
    program = load(parse(text), jit=jit)
    assert ".sized(" in program.source
    assert program["main"](9) == 9 * 5


@pytest.mark.filterwarnings("error")
def test_a_store_to_a_constant_fails_without_a_word_from_numba():
    text = """memref.global constant @k : memref<2xi8> = dense<1>
    func.func @main(%n: index, %x: i8) {
      %k = memref.get_global @k : memref<2xi8>
      affine.for %i = 0 to %n { affine.store %x, %k[%i] : memref<2xi8> }
      return
    }"""
    main = load(parse(text), jit=True)["main"]
    assert main(0, 5) is None
    with pytest.raises(CheckFailure, match="write to read-only memory"):
        main(1, 5)


@pytest.mark.parametrize(("old", "new"), [("f32", "f32"), ("f16", "bf16"), ("bf16", "f16")])
def test_a_bitcast_between_floats_is_compiled(old, new):
    dtypes = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
    text = f"""func.func @main(%a: memref<65536x{old}>, %b: memref<65536x{new}>) {{
      affine.for %i = 0 to 65536 step 4 {{
        %x = vector.load %a[%i] : memref<65536x{old}>, vector<4x{old}>
        %y = arith.bitcast %x : vector<4x{old}> to vector<4x{new}>
        vector.store %y, %b[%i] : memref<65536x{new}>, vector<4x{new}>
      }}
      return
    }}"""
    program = load(parse(text), jit=True)
    source = np.arange(65536, dtype=np.uint32 if old == "f32" else np.uint16).view(dtypes[old])
    target = np.zeros(65536, dtypes[new])
    program["main"](source, target)
    assert target.tobytes() == source.tobytes()
    assert "nest_" in program.source
