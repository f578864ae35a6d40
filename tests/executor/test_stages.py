"""Tiles and narrow floats are compiled, give what NumPy gives, and only once that pays."""

import ml_dtypes
import numpy as np
import pytest
from tiers import outcome_in_both_tiers

from support import mlir_opt, needs_mlir
from xdsl_verify.executor import load
from xdsl_verify.executor.codegen.numba import stateless, tiers
from xdsl_verify.frontend import parse

ANY = "!transform.any_op"
TILES = f"""%u:2 = transform.structured.tile_using_forall %op tile_sizes [2, 4] : ({ANY}) -> ({ANY}, {ANY})
  %t:2 = transform.structured.tile_using_for %u#0 tile_sizes [0, 0, 2] : ({ANY}) -> ({ANY}, {ANY})"""
VECTORS = f"{TILES}\n transform.structured.vectorize %t#0 vector_sizes [2, 4, 2] : {ANY}"
BUFFERIZE = "--cse", "--one-shot-bufferize=bufferize-function-boundaries", "--canonicalize"
MATMUL = """func.func @main(%a: tensor<5x3xf32>, %b: tensor<3x7xf32>, %c: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<5x3xf32>, tensor<3x7xf32>) outs(%c : tensor<5x7xf32>) -> tensor<5x7xf32>
  return %r : tensor<5x7xf32>
}"""


@needs_mlir
@pytest.mark.parametrize(
    ("steps", "flags"),
    [
        (TILES, ()),
        (TILES, BUFFERIZE),
        (VECTORS, ("--canonicalize",)),
        (VECTORS, ("--lower-vector-mask", *BUFFERIZE, "--convert-vector-to-scf", "--canonicalize")),
    ],
    ids=["tensor tiles", "memref tiles", "masked vectors", "rows of vectors"],
)
def test_a_tiled_matmul(steps, flags, tmp_path):
    (schedule := tmp_path / "schedule.mlir").write_text(
        f"""module attributes {{transform.with_named_sequence}} {{
        transform.named_sequence @__transform_main(%root: {ANY} {{transform.readonly}}) {{
          %op = transform.structured.match interface{{LinalgOp}} in %root : ({ANY}) -> {ANY}
          {steps}
          transform.yield }} }}"""
    )
    library = f"--transform-preload-library=transform-library-paths={schedule}"
    text = mlir_opt(MATMUL, library, "--transform-interpreter", *flags)
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-9, 9, shape).astype(np.float32) for shape in ((5, 3), (3, 7), (5, 7)))
    np.testing.assert_array_equal(outcome_in_both_tiers(text, a, b, c).results[0], a @ b + c)


M, TILE = "memref<9xi32>", "memref<2xi32, strided<[1], offset: ?>>"


def parallel_tiles(step, source):
    return f"""func.func @main(%a: {M}, %b: {M}) {{
      scf.forall (%i) = (0) to (7) step ({step}) {{
        %next = affine.apply affine_map<(i) -> (i + 1)>(%i)
        %from = memref.subview {source} [2] [1] : {M} to {TILE}
        %to = memref.subview %b[%i] [2] [1] : {M} to {TILE}
        linalg.copy ins(%from : {TILE}) outs(%to : {TILE})
      }}
      return
    }}"""


@pytest.mark.parametrize(
    ("step", "source", "races"),
    [(2, "%a[%next]", False), (1, "%a[%next]", True), (2, "%b[%next]", True)],
)
def test_tiles_that_may_meet_keep_their_stamps(step, source, races):
    a, b = np.arange(18, dtype=np.int32).reshape(2, 9)
    failure = outcome_in_both_tiers(
        parallel_tiles(step, source), a, b, is_compiled=not races
    ).failure
    assert ("data race" in (failure or "")) == races


def test_arguments_that_overlap_still_race():
    main, both = (
        load(parse(parallel_tiles(2, "%a[%next]")), jit=True)["main"],
        np.zeros(9, np.int32),
    )
    with pytest.raises(Exception, match="data race"):
        main(both, both)


@pytest.mark.parametrize(("T", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_every_narrow_float(T, dtype):
    computed = [
        f"arith.addf %x, %y : {T}",
        f"arith.mulf %x, %y : {T}",
        f"arith.divf %x, %v0 : {T}",
        f"arith.maximumf %x, %y : {T}",
        f"math.rsqrt %x : {T}",
        f"math.exp %x : {T}",
        f"arith.truncf %wide : f64 to {T}",
        f"arith.sitofp %bits : i16 to {T}",
        f"arith.sitofp %long : i64 to {T}",
        f"arith.uitofp %long : i64 to {T}",
        f"arith.bitcast %bits : i16 to {T}",
    ]
    IN, OUT = f"memref<?x{T}>", f"memref<{len(computed)}x?x{T}>"
    lines = (
        f"%v{k} = {op}\n affine.store %v{k}, %out[{k}, %i] : {OUT}" for k, op in enumerate(computed)
    )
    body = "\n".join(lines)
    text = f"""func.func @main(%a: {IN}, %b: {IN}, %c: memref<?xf64>, %out: {OUT}) {{
      affine.for %i = 0 to 65536 {{
        %x = affine.load %a[%i] : {IN}
        %y = affine.load %b[%i] : {IN}
        %wide = affine.load %c[%i] : memref<?xf64>
        %bits = arith.bitcast %y : {T} to i16
        %word = arith.bitcast %wide : f64 to i64
        %one = arith.constant 1 : i64
        %long = arith.ori %word, %one : i64
        {body}
      }}
      return
    }}"""
    rng, every = np.random.default_rng(0), np.arange(65536, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        doubles = every.astype(np.float64)
        # Rounding is hardest next to the middle between two numbers.
        near_ties = (
            (doubles + np.roll(doubles, 1)) / 2 * rng.choice([1, 1 + 2**-40, 1 - 2**-40], 65536)
        )
        out = np.zeros((len(computed), 65536), dtype)
        assert (
            outcome_in_both_tiers(text, every, rng.permutation(every), near_ties, out).failure
            is None
        )


@pytest.mark.parametrize(("size", "is_compiled"), [(4, True), (64, False)])
def test_large_tiles_stay_with_blas(size, is_compiled, monkeypatch):
    compiled, T = [], "memref<?x?xf32>"
    monkeypatch.setattr(tiers.Nest, "_compile", lambda nest: compiled.append(nest))
    text = f"""func.func @main(%a: {T}, %c: {T}) {{
      affine.for %i = 0 to 3 {{ linalg.matmul ins(%a, %a : {T}, {T}) outs(%c : {T}) }}
      return
    }}"""
    a, c = np.ones((2, size, size), np.float32)
    load(parse(text), jit=True)["main"](a, c)
    assert (c == 1 + 3 * size).all()
    assert bool(compiled) == is_compiled


def rows(inner):
    return f"""func.func @main(%ends: memref<?xindex>, %n: index) -> index {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c0) -> index {{
        %loaded = memref.load %ends[%i] : memref<?xindex>
        %square = arith.muli %i, %i : index
        %b = scf.for %j = %c0 to {inner} step %c1 iter_args(%c = %a) -> index {{
          %d = arith.addi %c, %c1 : index
          scf.yield %d : index
        }}
        scf.yield %b : index
      }}
      return %sum : index
    }}"""


@pytest.mark.parametrize(
    ("inner", "length", "n", "is_long"),
    [
        ("%loaded", 1, 300, False),
        ("%loaded", 9000, 2, True),
        ("%square", 0, 9, False),
        ("%square", 0, 40, True),
    ],
)
def test_the_real_lengths_of_inner_loops_decide(inner, length, n, is_long, monkeypatch):
    compiled = []
    monkeypatch.setattr(tiers, "_WORTH_COMPILING", 10_000)
    monkeypatch.setattr(tiers.Nest, "_compile", lambda nest: compiled.append(nest))
    load(parse(rows(inner)))["main"](np.full(n, length), n)
    assert bool(compiled) == is_long


def test_states_are_dropped_only_while_all_is_defined(monkeypatch):
    taken, applies = [], stateless.Stateless.applies

    def noting(self, arguments):
        taken.append(applies(self, arguments))
        return taken[-1]

    monkeypatch.setattr(stateless.Stateless, "applies", noting)
    text = """func.func @main(%out: memref<300xi32>, %n: index, %x: i32) {
      %a = memref.alloc() : memref<300xi32>
      affine.for %i = 0 to %n { affine.store %x, %a[%i] : memref<300xi32> }
      affine.for %i = 0 to 300 { affine.for %j = 0 to 300 {
        %v = affine.load %a[%j] : memref<300xi32>
        affine.store %v, %out[%j] : memref<300xi32>
      } }
      return
    }"""
    main, out = load(parse(text), jit=True)["main"], np.zeros(300, np.int32)
    assert main.with_masks(out, 300, 7)[1].arguments[0] is None
    assert (out == 7).all()
    assert main.with_masks(out, 299, 7)[1].arguments[0].nonzero()[0].tolist() == [299]
    assert taken == [True, False]
