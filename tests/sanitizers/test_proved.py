"""What is proved defined or free of races gets no code, and what just misses the proof is caught."""

import os
from itertools import product
from random import Random

import numpy as np
import pytest

from programs import failure_of, function
from support import mlir_opt, needs_mlir
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse

M = "memref<?x2xi32>"


def nest(store, rows="0 to %n", columns="0 to 2"):
    return f"affine.for %i = {rows} {{ affine.for %j = {columns} {{ {store} }} }}"


STORE = f"affine.store %x, %r[%i, %j] : {M}"
VIEW = "memref<1x2xi32, strided<[2, 1]>>"


@pytest.mark.parametrize(
    ("fill", "is_whole"),
    [
        (f"linalg.fill ins(%x : i32) outs(%r : {M})", True),
        (nest(STORE), True),
        (nest(STORE, rows="1 to %n"), False),
        (nest(STORE, rows="0 to %n step 2"), False),
        (nest(STORE, columns="0 to 1"), False),
        (nest(STORE.replace("%j", "%i")), False),
        (nest(f"affine.for %k = 0 to 0 {{ {STORE} }}"), False),
        (nest(f"affine.if affine_set<(i) : (i == 0)>(%i) {{ {STORE} }}"), False),
        (nest(f"%old = affine.load %r[%i, %j] : {M}\n" + STORE.replace("%x", "%old")), False),
        (f"linalg.add ins(%r, %r : {M}, {M}) outs(%r : {M})", False),
        (
            f"""%v = memref.subview %r[0, 0] [1, 2] [1, 1] : {M} to {VIEW}
            linalg.fill ins(%x : i32) outs(%v : {VIEW})""",
            False,
        ),
    ],
)
def test_a_buffer_that_is_filled_first(fill, is_whole):
    program = load(parse(function("%n: index, %x: i32", f"%r = memref.alloc(%n) : {M}\n{fill}", M)))
    assert ("state" not in program.source) == is_whole
    assert (failure_of(program["main"], 2, 7) is None) == is_whole


@pytest.mark.parametrize(
    ("offset", "size", "stride", "read", "races"),
    [
        ("i * 2", 2, 1, "%at", False),
        ("i * -2 + 4", 2, 1, "%at", False),
        ("i * 2", 3, 1, "%at", True),
        ("i * 2", 2, 2, "%at", True),
        ("(i mod 2) * 2", 2, 1, "%at", True),
        ("i * 2", 2, 1, "0", True),
    ],
)
def test_tiles_that_are_apart(offset, size, stride, read, races):
    T, tile = "tensor<9xi32>", "tensor<?xi32>"
    body = f"""%r = scf.forall (%i) in (3) shared_outs(%o = %t) -> {T} {{
      %at = affine.apply affine_map<(i) -> ({offset})>(%i)
      %size = affine.min affine_map<(i) -> (9 - i, {size})>(%i)
      %part = tensor.extract_slice %o[{read}] [%size] [{stride}] : {T} to {tile}
      %twice = arith.addi %part, %part : {tile}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %twice into %o[%at] [%size] [{stride}] : {tile} into {T}
      }}
    }}"""
    program = load(parse(function(f"%t: {T}", body, T)))
    assert ("start_loop" in program.source) == races
    assert (failure_of(program["main"], np.ones(9, np.int32)) is not None) == races


def test_poison_that_is_only_a_size_leaves_ops_fused():
    T = "tensor<?xf32>"
    body = f"""%n = affine.apply affine_map<(i)[j] -> (i * j)>(%i)[%j]
      %e = tensor.empty(%n) : {T}
      %sum = linalg.add ins(%t, %t : {T}, {T}) outs(%e : {T}) -> {T}
      %r = linalg.mul ins(%sum, %t : {T}, {T}) outs(%e : {T}) -> {T}"""
    program = load(parse(function(f"%t: {T}, %i: index, %j: index", body, T)))
    assert "blocks.run" in program.source
    assert program["main"](np.ones(4, np.float32), 2, 2).tolist() == [2] * 4
    failure = failure_of(program["main"], np.ones(4, np.float32), 2**62 + 1, 4)
    assert (failure.op_name, failure.kind) == ("tensor.empty", "poison")


ROWS = """
func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
func.func @main(%n: index, %read: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %m = memref.alloc() : memref<4x2xi32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %one) -> i32 {
    %row = memref.subview %m[%i, 0] [1, 2] [1, 1]
      : memref<4x2xi32> to memref<2xi32, strided<[1], offset: ?>>
    %own = memref.alloca() : memref<2xi32>
    memref.store %sum, %own[%c0] : memref<2xi32>
    %x = memref.load %own[%read] : memref<2xi32>
    memref.store %x, %row[%c1] : memref<2xi32, strided<[1], offset: ?>>
    %y = memref.load %m[%i, %c1] : memref<4x2xi32>
    %z = func.call @twice(%y) : (i32) -> i32
    scf.yield %z : i32
  }
  return %r : i32
}"""


@pytest.mark.parametrize("is_lowered", [False, pytest.param(True, marks=needs_mlir)])
def test_compiled_views_allocations_calls_and_branches_carry_states(is_lowered):
    pytest.importorskip("numba")
    program = load(parse(mlir_opt(ROWS, "--convert-scf-to-cf") if is_lowered else ROWS), jit=True)
    assert "twice" not in program.source.partition("def main")[2]
    assert program["main"](3, 0) == 8
    assert failure_of(program["main"], 3, 1).kind == "uninitialized"


def test_indices_that_keep_iterations_apart():
    """Random indices, against trying every pair of iterations."""
    ends = set()
    for seed in range(int(os.environ.get("EXAMPLES", 120))):
        random = Random(seed)
        step, stored = random.randint(1, 3), [random.choice((0, 1, 1, 2, 3, 6, 6)) for _ in "ijk"]
        loaded = stored if random.random() < 0.8 else [random.randint(0, 2), *stored[1:]]
        shift = random.choice((0, 0, 0, 1))
        index = "%i * {} + %j * {} + %k * {} + symbol(%base)"
        body = f"""affine.parallel (%i, %j) = (0, 0) to (4, 2) step ({step}, 1) {{
          affine.for %k = 0 to 2 {{
            %x = affine.load %m[{index.format(*loaded)} + {shift}] : memref<64xi32>
            affine.store %x, %m[{index.format(*stored)}] : memref<64xi32>
          }}
        }}"""
        points = list(product(range(0, 4, step), range(2), range(2)))
        races = any(
            np.dot(stored, p) in (np.dot(stored, q), np.dot(loaded, q) + shift)
            for p, q in product(points, points)
            if p[:2] != q[:2]
        )
        program = load(parse(function("%m: memref<64xi32>, %base: index", body)))
        assert (failure_of(program["main"], np.zeros(64, np.int32), 3) is not None) == races, body
        ends.add((races, "ARE_APART" in program.source))
    assert ends == {(True, False), (False, False), (False, True)}


def test_sizes_that_may_overflow_are_followed_beside_fusion():
    text = """func.func @main(%x: tensor<?xf32>, %a: index, %b: index) -> tensor<?xf32> {
      %n = affine.apply affine_map<()[a, b] -> (a * b)>()[%a, %b]
      %shape = tensor.from_elements %n : tensor<1xindex>
      %r = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<1xindex>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    }"""
    program, x = load(parse(text)), np.ones(4, np.float32)
    assert program._compiled.unit.is_plain
    assert program["main"](x, 2, 2).shape == (4,)
    with pytest.raises(CheckFailure, match="poison"):
        program["main"](x, 2**62 + 1, 4)
