"""Whole-array code agrees with loops that run one iteration after the other."""

import itertools
import os
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading.test_structured import uses

from programs import compiled, failure_of, function
from support import mlir_opt, needs_mlir
from xdsl_verify.dialects.mlir.linalg.named_table import TABLE
from xdsl_verify.dialects.mlir.structured import structured
from xdsl_verify.executor import load
from xdsl_verify.executor.dtypes import dtype_of
from xdsl_verify.executor.runtime import contractions, lanes
from xdsl_verify.frontend import parse
from xdsl_verify.semantics.loops import loop_sources

EXAMPLES = int(os.environ.get("EXAMPLES", "250"))
TABLE_SIZE = 5


class Failed(Exception):
    pass


def look_up(index):
    if index not in range(TABLE_SIZE):
        raise Failed(index)
    return 10 * index


LOOK_UP = "%k = arith.index_cast %x : i32 to index\n%e = tensor.extract %table[%k] : tensor<?xi32>"
# What the body computes from its inputs x and y, and the last loop's index i.
VALUES = [
    ("%v = arith.addi %x, %zero : i32", lambda x, y, i: x),
    ("%v = arith.muli %x, %y : i32", lambda x, y, i: x * y),
    ("%d = arith.subi %x, %y : i32\n%v = math.absi %d : i32", lambda x, y, i: abs(x - y)),
    ("%v = arith.addi %y, %i : i32", lambda x, y, i: y + i),
    (f"{LOOK_UP}\n%v = arith.addi %e, %y : i32", lambda x, y, i: look_up(x) + y),
    (
        "%l = arith.index_cast %y : i32 to index\n%f = tensor.extract %table[%l] : tensor<?xi32>\n"
        f"{LOOK_UP}\n%v = arith.subi %e, %f : i32",
        lambda x, y, i: -look_up(y) + look_up(x),
    ),
    (
        f"%c = arith.cmpi sgt, %x, %y : i32\n%v = scf.if %c -> i32 {{\n{LOOK_UP}\nscf.yield %e : i32\n"
        "} else {\nscf.yield %i : i32\n}",
        lambda x, y, i: look_up(x) if x > y else i,
    ),
    ("%v = tensor.extract %table[%index] : tensor<?xi32>", lambda x, y, i: look_up(i)),
]
# How the outputs p and q take in that value v.
UPDATES = [
    ("linalg.yield %v, %x", lambda v, p, q, x, i: (v, x)),
    ("linalg.yield %v, %v", lambda v, p, q, x, i: (v, v)),
    ("linalg.yield %q, %p", lambda v, p, q, x, i: (q, p)),
    (
        "%s = arith.addi %p, %v : i32\n%t = arith.maxui %v, %q : i32\nlinalg.yield %s, %t",
        lambda v, p, q, x, i: (p + v, max(v, q, key=lambda n: n % 2**32)),
    ),
    (
        "%s = arith.xori %v, %p : i32\n%t = arith.minsi %q, %x : i32\nlinalg.yield %s, %t",
        lambda v, p, q, x, i: (p ^ v, min(q, x)),
    ),
    ("linalg.yield %x, %p", lambda v, p, q, x, i: (x, p)),
    (
        "%z = arith.index_cast %p : i32 to index\n%s = tensor.extract %table[%z] : tensor<?xi32>\nlinalg.yield %v, %s",
        lambda v, p, q, x, i: (v, look_up(p)),
    ),
    ("%s = arith.subi %v, %p : i32\nlinalg.yield %s, %q", lambda v, p, q, x, i: (v - p, q)),
    (
        "%s = arith.addi %p, %v : i32\n%t = arith.addi %q, %s : i32\nlinalg.yield %s, %t",
        lambda v, p, q, x, i: (p + v, q + p + v),
    ),
    *(
        (
            f"%g = arith.cmpi {predicate}, %v, %p : i32\n%s = {best} : i32\n%t = arith.select %g, %i, %q : i32\nlinalg.yield %s, %t",
            lambda v, p, q, x, i, beats=beats: (v, i) if beats(v, p) else (p, q),
        )
        for predicate, best, beats in [
            ("sgt", "arith.maxsi %v, %p", int.__gt__),
            ("sle", "arith.select %g, %v, %p", int.__le__),
        ]
    ),
]


def random_map(random, rank, *, for_output):
    loops = [f"d{k}" for k in random.sample(range(rank), random.randint(0, rank))]
    if random.random() < 0.35:
        a, b = (f"d{random.randrange(rank)}" for _ in range(2))
        computed = [
            "0",
            "1",
            f"{a} * 2",
            f"4 - {a}",
            a,
            f"{a} + {b}",
            f"{a} floordiv 2",
            f"({a} + {b}) mod 3",
        ]
        loops.insert(
            random.randint(0, len(loops)), random.choice(computed[: 6 if for_output else 8])
        )
    return loops


def position(map, point):
    names = {f"d{k}": index for k, index in enumerate(point)}
    return tuple(eval(each.replace("floordiv", "//").replace("mod", "%"), names) for each in map)


@settings(max_examples=EXAMPLES)
@given(st.randoms(use_true_random=True), st.sampled_from(["tensor", "memref"]))
def test_random_generics(random, kind):
    rank = random.randint(1, 3)
    lengths = [random.choice([0, 1, 2, 2, 3, 3, 4, 4]) for _ in range(rank)]
    maps = [random_map(random, rank, for_output=k == 2) for k in range(3)]
    maps.append(maps[-1])
    for loop in (f"d{k}" for k in range(rank)):
        if not any(loop in map for map in maps):
            maps[random.randrange(2)].append(loop)
    (value, compute), (update, combine) = random.choice(VALUES), random.choice(UPDATES)
    points = list(itertools.product(*map(range, lengths)))
    shapes = [[lengths[int(e[1])] if len(e) == 2 else 8 for e in map] for map in maps]
    generator = np.random.default_rng(random.getrandbits(32))
    low, high = random.choice([(0, 5), (0, 5), (-1, 6)])
    arrays = [np.array(generator.integers(low, high, shape), np.int32) for shape in shapes]

    expected, failure = [array.copy() for array in arrays[2:]], None
    for point in points:
        x, y, p, q = (
            int(a[position(m, point)]) for a, m in zip([*arrays[:2], *expected], maps, strict=True)
        )
        try:
            news = combine(compute(x, y, point[-1]), p, q, x, point[-1])
        except Failed as failed:
            failure = failed.args[0], point
            break
        for array, new in zip(expected, news, strict=True):
            array[position(maps[2], point)] = new

    types = [f"{kind}<{'?x' * len(map)}i32>" for map in maps]
    results = f"({types[2]}, {types[3]})" * (kind == "tensor")
    loops = ", ".join(f"d{k}" for k in range(rank))
    iterators = ['"parallel"' if f"d{k}" in maps[2] else '"reduction"' for k in range(rank)]
    text = f"""
      func.func @main(%a: {types[0]}, %b: {types[1]}, %o: {types[2]}, %w: {types[3]}, %table: tensor<?xi32>) {results and "-> " + results} {{
        %zero = arith.constant 0 : i32
        {results and "%r:2 ="} linalg.generic {{
            indexing_maps = [{", ".join(f"affine_map<({loops}) -> ({', '.join(m)})>" for m in maps)}],
            iterator_types = [{", ".join(iterators)}]}}
            ins(%a, %b : {types[0]}, {types[1]}) outs(%o, %w : {types[2]}, {types[3]}) {{
        ^bb0(%x: i32, %y: i32, %p: i32, %q: i32):
          %index = linalg.index {rank - 1} : index
          %i = arith.index_cast %index : index to i32
          {value}
          {update} : i32, i32
        }} {results and "-> " + results}
        return {results and f"%r#0, %r#1 : {types[2]}, {types[3]}"}
      }}"""
    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lanes, "_BOX_ELEMENTS", random.choice([3, 1000]))
        patch.setattr(lanes, "_FEWEST_SWEPT_LANES", random.choice([1, 1, 64]))
        run, table = compiled(text), 10 * np.arange(TABLE_SIZE, dtype=np.int32)
        actual = failure_of(lambda: found.extend(run(*arrays, table) or ()))
    if actual is not None:
        actual = actual.values["index"], tuple(index for _, index in actual.stack[0].loops)
    assert actual == failure, text
    if kind == "memref" or failure is None:
        assert [each.tolist() for each in found or arrays[2:]] == [
            each.tolist() for each in expected
        ], text


def arguments_for(op, generator):
    """Operands that fit a structured op whose loops have the lengths 2 and 3 in turn."""
    view = structured(op)
    assert len(loop_sources(view)) == len(view.iterators)
    last = [1 + k % 2 for k in range(len(view.iterators))]
    for operand, map in zip(op.operands, view.maps, strict=True):
        values = generator.integers(-5, 6, [index + 1 for index in map.eval(last, ())]) | 1
        array = np.array(values).astype(dtype_of(operand.type))
        yield array if "memref" in str(operand.type) else array[()]


@needs_mlir
@pytest.mark.parametrize("name", TABLE)
def test_named_ops_agree_with_mlirs_loops(name):
    functions = [each for each in uses(name) if "complex" not in each]
    text = "\n".join(each.replace("@f(", f"@f{k}(") for k, each in enumerate(functions))
    module = parse(text)
    whole, loops = load(module), load(parse(mlir_opt(text, "--convert-linalg-to-loops")), jit=False)
    # Loops are there only for operands that overlap.
    assert whole.source.count("for d0") <= whole.source.count("if done")
    assert "lanes.sweep" not in whole.source
    for op in module.ops:
        ours, theirs = (
            list(arguments_for(op.body.block.first_op, np.random.default_rng(0))) for _ in range(2)
        )
        whole[op.sym_name.data](*ours)
        loops[op.sym_name.data](*theirs)
        np.testing.assert_allclose(ours[-1].astype(float), theirs[-1].astype(float), rtol=1e-6)


@pytest.mark.parametrize(
    "select",
    ["arith.maximumf %x, %best", "arith.maxnumf %x, %best", "arith.select %g, %x, %best"],
)
def test_argmax_with_ties_zeros_and_nans(select):
    types = "tensor<?xf32>, tensor<?xi64>"
    program = load(
        parse(f"""
      func.func @main(%a: tensor<?x?xf32>, %m: tensor<?xf32>, %i: tensor<?xi64>) -> ({types}) {{
        %r:2 = linalg.generic {{iterator_types = ["parallel", "reduction"], indexing_maps = [
            affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>]}}
            ins(%a : tensor<?x?xf32>) outs(%m, %i : {types}) {{
        ^bb0(%x: f32, %best: f32, %at: i64):
          %k = linalg.index 1 : index
          %n = arith.index_cast %k : index to i64
          %g = arith.cmpf ogt, %x, %best : f32
          %s = {select} : f32
          %t = arith.select %g, %n, %at : i64
          linalg.yield %s, %t : f32, i64
        }} -> ({types})
        return %r#0, %r#1 : {types}
      }}""")
    )
    assert "for " not in program.source
    rows = np.array(list(itertools.product([np.nan, -1, 0, 2], repeat=4)), np.float32)
    best, at = rows[:, 0], np.full(len(rows), -1)
    found = program["main"](rows[:, 1:], best, at)
    for k, column in enumerate(rows[:, 1:].T):
        at = np.where(column > best, k, at)
        best = (
            np.where(column > best, column, best)
            if "select" in select
            else (np.fmax if "num" in select else np.maximum)(column, best)
        )
    np.testing.assert_array_equal(found[0], best)
    np.testing.assert_array_equal(found[1], at)


@pytest.mark.parametrize(
    ("type", "dtype", "stuck"), [("bf16", ml_dtypes.bfloat16, 256), ("f16", np.float16, 2048)]
)
def test_narrow_floats_round_at_every_step(type, dtype, stuck):
    vector, scalar = f"tensor<?x{type}>", f"tensor<{type}>"
    for op in (
        f"linalg.dot ins(%a, %a : {vector}, {vector}) outs(%o : {scalar}) -> {scalar}",
        f"linalg.reduce {{ arith.addf }} ins(%a : {vector}) outs(%o : {scalar}) dimensions = [0]",
    ):
        run = compiled(function(f"%a: {vector}, %o: {scalar}", f"%r = {op}", scalar))
        assert run(np.ones(stuck - 1, dtype), np.zeros((), dtype)) == stuck - 1
        assert run(np.ones(stuck + 50, dtype), np.zeros((), dtype)) == stuck


@pytest.mark.parametrize("big", [3, 2**62 + 12345])
def test_integer_products_wrap_and_lose_no_bit(big):
    type = "tensor<2x2xi64>"
    run = compiled(
        function(
            f"%a: {type}",
            f"%r = linalg.matmul ins(%a, %a : {type}, {type}) outs(%a : {type}) -> {type}",
            type,
        )
    )
    matrix = np.array([[big, 7], [-5, big]], object)
    assert (run(matrix.astype(np.int64)).astype(object) % 2**64).tolist() == (
        (matrix @ matrix + matrix) % 2**64
    ).tolist()


def test_a_body_that_reads_its_own_output_sees_earlier_iterations():
    text = function(
        "%m: memref<?xi64>, %from: memref<?xi64>",
        """linalg.generic {indexing_maps = [affine_map<(d) -> (d)>], iterator_types = ["parallel"]} outs(%m : memref<?xi64>) {
        ^bb0(%x: i64):
          %c0 = arith.constant 0 : index
          %first = memref.load %from[%c0] : memref<?xi64>
          %sum = arith.addi %x, %first : i64
          linalg.yield %sum : i64
        }""",
    )
    shared, apart = np.array([1, 10, 20]), np.array([1, 10, 20])
    compiled(text, sanitize=())(shared, shared)
    compiled(text)(apart, apart.copy())
    assert (shared.tolist(), apart.tolist()) == ([2, 12, 22], [2, 11, 21])


def test_pack_and_unpack():
    plain, packed = "tensor<3x5xf32>", "tensor<3x2x2x2xf32>"
    layout = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 2]"
    pack = compiled(
        function(
            f"%a: {plain}, %o: {packed}, %x: f32",
            f"%r = linalg.pack %a padding_value(%x : f32) {layout} into %o : {plain} -> {packed}",
            packed,
        )
    )
    unpack = compiled(
        function(
            f"%a: {packed}, %o: {plain}",
            f"%r = linalg.unpack %a {layout} into %o : {packed} -> {plain}",
            plain,
        )
    )
    source = np.arange(15, dtype=np.float32).reshape(3, 5)
    tiles = pack(source, np.zeros((3, 2, 2, 2), np.float32), -1)
    for column, row, inner_column, inner_row in np.ndindex(tiles.shape):
        i, j = 2 * row + inner_row, 2 * column + inner_column
        assert tiles[column, row, inner_column, inner_row] == (
            source[i, j] if i < 3 and j < 5 else -1
        )
    assert unpack(tiles, np.zeros_like(source)).tolist() == source.tolist()


def test_the_body_of_a_pad_runs_only_on_the_padding():
    type = "tensor<?xi64>"
    body = f"^bb0(%p: index):\n%x = tensor.extract %t[%p] : {type}\ntensor.yield %x : i64"
    run = compiled(
        function(
            f"%a: {type}, %t: {type}",
            f"%r = tensor.pad %a low[2] high[0] {{\n{body}\n}} : {type} to {type}",
            type,
        )
    )
    assert run([1, 2, 3], [8, 9]).tolist() == [8, 9, 1, 2, 3]
    assert failure_of(run, [1, 2, 3], [8]).values["index"] == 1


@pytest.mark.parametrize(
    ("read", "written", "expected"),
    [
        (slice(0, 4), slice(1, 5), [1, 3, 6, 10, 15]),
        (slice(0, 4), slice(0, 4), [2, 4, 6, 8, 5]),
        (slice(0, 2), slice(2, 4), [1, 2, 4, 6, 5]),
    ],
)
def test_an_input_that_overlaps_the_output_sees_earlier_iterations(read, written, expected):
    M = "memref<?xi64>"
    run = compiled(
        function(f"%a: {M}, %b: {M}", f"linalg.add ins(%a, %b : {M}, {M}) outs(%b : {M})"),
        sanitize=(),
    )
    memory = np.arange(1, 6)
    run(memory[read], memory[written])
    assert memory.tolist() == expected


def test_a_convolution_unfolds_its_windows_in_parts(monkeypatch):
    T = "tensor<?x?xf32>"
    body = f"%r = linalg.conv_2d ins(%a, %k : {T}, {T}) outs(%o : {T}) -> {T}"
    run = compiled(function(f"%a: {T}, %k: {T}, %o: {T}", body, T))
    image, kernel = np.arange(200 * 200, dtype="f").reshape(200, 200) % 7, np.eye(16, dtype="f")
    monkeypatch.setattr(contractions, "_UNFOLDED_ELEMENTS", 10_000)
    monkeypatch.setattr(contractions, "_FEWEST_UNFOLDED_ROWS", 1)
    tracemalloc.start()
    found = run(image, kernel, np.ones((185, 185), "f"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(found, 1 + sum(image[k:, k:][:185, :185] for k in range(16)))
    assert peak < 10 * image.nbytes
