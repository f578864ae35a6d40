"""Chains of elementwise ops and row reductions, fused, give what NumPy gives op by op."""

import math
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.executor.codegen.fusion import blocks
from xdsl_verify.executor.codegen.numba import chains as native_chains
from xdsl_verify.frontend import parse

FULL, ROW, FLAT, LINE = "tensor<?x?x?xf32>", "tensor<?x?x1xf32>", "tensor<?x?xf32>", "tensor<?xf32>"
INDICES = {FULL: "a, b, c", ROW: "a, b, 0", FLAT: "a, b", LINE: "c"}
UNARY = {
    "%r = arith.negf %x0 : f32": np.negative,
    "%r = math.absf %x0 : f32": np.abs,
    "%r = math.floor %x0 : f32": np.floor,
    "%r = arith.mulf %x0, %half : f32": lambda x: x * np.float32(0.5),
    "%p = arith.cmpf ugt, %x0, %half : f32\n%r = arith.select %p, %x0, %half : f32": lambda x: np.where(x <= 0.5, np.float32(0.5), x),
}  # fmt: skip
BINARY = {"addf": np.add, "subf": np.subtract, "maximumf": np.maximum, "minimumf": np.minimum}


class Builder:
    """Writes a function, and computes each of its values beside it."""

    def __init__(self, full, line):
        self.lines, self.values = [], [("%t", FULL, full), ("%v", LINE, line)]

    def add(self, text, type, array):
        self.values.append((f"%n{len(self.values)}", type, array))
        self.lines.append(f"{self.values[-1][0]} = {text}")
        return self.values[-1]

    def generic(self, inputs, output, type, body, array, kind="parallel"):
        types = [*(each[1] for each in inputs), type]
        loops = "a, b" if set(types) == {FLAT} else "a, b, c"
        indices = {**INDICES, ROW: "a, b, c"} if set(types) == {ROW} else INDICES
        maps = ", ".join(f"affine_map<({loops}) -> ({indices[each]})>" for each in types)
        kinds = ", ".join(f'"{k}"' for k in ["parallel", "parallel", kind][: loops.count(",") + 1])
        arguments = ", ".join(f"%x{k}: f32" for k in range(len(types)))
        text = f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
          ins({", ".join(each[0] for each in inputs)} : {", ".join(types[:-1])}) outs({output} : {type}) {{
          ^bb0({arguments}):
          {body}
          linalg.yield %r : f32
        }} -> {type}"""
        return self.add(text, type, array)

    def text(self, results):
        types = ", ".join(each[1] for each in results)
        return f"""func.func @main(%t: {FULL}, %v: {LINE}) -> ({types}) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %half = arith.constant 0.5 : f32
          %a = tensor.dim %t, %c0 : {FULL}
          %b = tensor.dim %t, %c1 : {FULL}
          %row = tensor.splat %half[%a, %b] : {ROW}
          %flat = tensor.splat %half[%a, %b] : {FLAT}
          {chr(10).join(self.lines)}
          return {", ".join(each[0] for each in results)} : {types}
        }}"""


def on_loops(value):
    return value[2][..., None] if value[1] == FLAT else value[2]


@st.composite
def programs(draw):
    """All sums are of small multiples of a power of two, so their order does not matter."""
    random = np.random.default_rng(draw(st.integers(0, 99)))
    shape = draw(
        st.sampled_from([(2, 5, 7), (3, 1, 40), (4, 9, 1), (1, 1, 90), (2, 3, 0), (0, 2, 3)])
    )
    order = draw(st.permutations(range(3)))
    full = random.integers(-4, 5, [shape[axis] for axis in order]).astype(np.float32)
    full = full.transpose(np.argsort(order))
    if full.size and draw(st.booleans()):
        full[0, 0, 0] = np.nan
    build = Builder(full, random.integers(-4, 5, shape[2]).astype(np.float32))
    outs = {FULL: "%t", ROW: "%row", FLAT: "%flat"}

    def pick(*types):
        return draw(st.sampled_from([v for v in build.values[::-1] if v[1] in types] or [None]))

    for _ in range(draw(st.integers(1, 9))):
        step = draw(st.sampled_from(["map", "zip", "zip", "reduce", "expand", "insert", "dim"]))
        x = pick(FULL)
        if step == "map":
            x, body = pick(FULL, ROW, FLAT), draw(st.sampled_from(list(UNARY)))
            build.generic([x], outs[x[1]], x[1], body, UNARY[body](x[2]))
        elif step == "zip":
            y, name = pick(FULL, ROW, FLAT, LINE), draw(st.sampled_from(list(BINARY)))
            array = BINARY[name](x[2], on_loops(y))
            build.generic([x, y], pick(FULL)[0], FULL, f"%r = arith.{name} %x0, %x1 : f32", array)
        elif step == "reduce":
            type = draw(st.sampled_from([ROW, FLAT]))
            name = draw(st.sampled_from(["addf", "maximumf", "minimumf"]))
            array = BINARY[name].reduce(x[2], -1, keepdims=type == ROW, initial=0.5)
            body = f"%r = arith.{name} %x0, %x1 : f32"
            build.generic([x], outs[type], type, body, array, "reduction")
        elif step == "expand" and (x := pick(FLAT)):
            text = f"tensor.expand_shape {x[0]} [[0], [1, 2]] output_shape [%a, %b, 1] : {FLAT} into {ROW}"
            build.add(text, ROW, on_loops(x))
        elif step == "insert" and full.size:
            array = x[2].copy()
            array[0, 0, 0] = 0.5
            build.add(f"tensor.insert %half into {x[0]}[%c0, %c0, %c0] : {FULL}", FULL, array)
        elif step == "dim":
            build.add(f"tensor.dim {x[0]}, %c1 : {FULL}", "index", shape[1])
    results = [build.values[-1], *draw(st.lists(st.sampled_from(build.values), max_size=2))]
    return build, results


def agrees(build, results, jit):
    inputs = [value[2] for value in build.values[:2]]
    before = [each.copy() for each in inputs]
    got = load(parse(build.text(results)), jit=jit)["main"](*inputs)
    for array, result in zip(got if len(results) > 1 else [got], results, strict=True):
        assert np.shape(array) == np.shape(result[2])
        np.testing.assert_allclose(array, result[2], rtol=1e-5)
    for after, array in zip(inputs, before, strict=True):
        np.testing.assert_array_equal(after, array)


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_ELEMENTS", 16)
    monkeypatch.setattr(blocks, "_FEWEST_SHARED_ELEMENTS", 16)


@settings(max_examples=int(os.environ.get("EXAMPLES", 80)))
@given(program=programs())
def test_random_chains_in_blocks(tiny_blocks, program):
    agrees(*program, jit=False)


@settings(max_examples=int(os.environ.get("EXAMPLES", 80)) // 5)
@given(program=programs())
def test_random_chains_compiled(tiny_blocks, program):
    agrees(*program, jit=True)


def softmax(full, line):
    build = Builder(full, line)
    x = build.generic(build.values[:2], "%t", FULL, "%r = arith.addf %x0, %x1 : f32", None)
    top = build.generic([x], "%row", ROW, "%r = arith.maximumf %x0, %x1 : f32", None, "reduction")
    x = build.generic(
        [x, top], "%t", FULL, "%d = arith.subf %x0, %x1 : f32\n%r = math.exp %d : f32", None
    )
    total = build.generic([x], "%row", ROW, "%r = arith.addf %x0, %x1 : f32", None, "reduction")
    return build.text(
        [build.generic([x, total], "%t", FULL, "%r = arith.divf %x0, %x1 : f32", None)]
    )


@pytest.mark.parametrize("jit", [False, True])
def test_a_softmax_is_one_pass_and_keeps_its_checks(jit, monkeypatch):
    compiled, compile_chain = [], native_chains.compile_chain
    monkeypatch.setattr(
        native_chains,
        "compile_chain",
        lambda *a: compiled.append(compile_chain(*a)) or compiled[-1],
    )
    random = np.random.default_rng(0)
    full, line = random.normal(size=(3, 200, 150)).astype(np.float32), np.ones(150, np.float32)
    program = load(parse(softmax(full, line)), jit=jit)
    assert program.source.count("blocks.run(") == 1
    powers = np.exp(full + 1.0 - np.maximum(full.max(-1, keepdims=True) + 1, 0.5), dtype=np.float64)
    np.testing.assert_allclose(
        program["main"](full, line), powers / (powers.sum(-1, keepdims=True) + 0.5), rtol=1e-5
    )
    assert [each is not None for each in compiled] == ([True] if jit else [])
    with pytest.raises(CheckFailure) as fused:
        program["main"](full, line[1:])
    with pytest.raises(CheckFailure) as observed:
        load(parse(softmax(full, line)), observe=lambda *_: None)["main"](full, line[1:])
    assert str(fused.value) == str(observed.value)


def unary(body, jit):
    build = Builder(None, None)
    function = load(
        parse(build.text([build.generic(build.values[:1], "%t", FULL, body, None)])), jit=jit
    )["main"]
    return lambda x: function(x[None, None], x).ravel()


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(("name", "ulps"), [("exp", 3), ("tanh", 3), ("erf", 5)])
def test_the_error_of_the_f32_forms(name, ulps, jit):
    """Against the C library's doubles, over floats of every size and densely near the origin."""
    spread = np.arange(0, 1 << 32, 40_009, np.int64).astype(np.uint32).view(np.float32)
    dense = np.concatenate([np.linspace(-4, 4, 100_001), np.linspace(-105, 88.7, 50_001)])
    x = np.concatenate([spread[np.isfinite(spread)], dense.astype(np.float32)])
    x = x[x < 88.72] if name == "exp" else x
    exact = np.array(list(map(getattr(math, name), x.tolist())))
    function = unary(f"%r = math.{name} %x0 : f32", jit)
    assert (
        np.max(np.abs(function(x) - exact) / np.spacing(np.abs(exact).astype(np.float32))) <= ulps
    )
    special = np.resize(np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 88.8], np.float32), 1 << 16)
    wanted = (
        [np.nan, np.inf, 0.0, 1.0, 1.0, np.inf]
        if name == "exp"
        else [np.nan, 1.0, -1.0, 0.0, -0.0, 1.0]
    )
    assert list(map(repr, function(special)[:6].tolist())) == list(map(repr, wanted))


def test_every_scalar_form_gives_what_numpy_does():
    x = np.resize(np.array([-2.5, -1, -0.0, 0, 0.5, 1.5, 3, np.inf, np.nan], np.float32), 1 << 16)
    steps = [
        *(f"math.{name} %x0 : f32" for name in ("absf", "ceil", "floor", "trunc", "roundeven", "sqrt", "rsqrt")),
        *(f"arith.{name} %x0, %half : f32" for name in ("maxnumf", "minnumf", "maximumf", "minimumf", "divf")),
        "math.copysign %half, %x0 : f32",
        "math.powf %x0, %half : f32",
        "math.fpowi %x0, %c1 : f32, index".replace("%c1", "%three").replace("index", "i64"),
    ]  # fmt: skip
    build = Builder(None, None)
    build.lines.append("%three = arith.constant 3 : i64")
    first = build.generic(
        build.values[:1],
        "%t",
        FULL,
        "%w = arith.extf %x0 : f32 to f64\n%r = arith.truncf %w : f64 to f32",
        None,
    )
    text = build.text([build.generic([first], "%t", FULL, f"%r = {step}", None) for step in steps])
    before = native_chains.compile_chain.cache_info().currsize
    compiled, plain = (
        load(parse(text), jit=jit)["main"](x[None, None], x) for jit in (True, False)
    )
    assert native_chains.compile_chain.cache_info().currsize > before
    for step, got, want in zip(steps, compiled, plain, strict=True):
        np.testing.assert_allclose(got, want, rtol=2e-7, err_msg=step)


def select(predicate, first, second):
    return f"%p = arith.cmpf {predicate}, %x0, %x1 : f32\n%r = arith.select %p, {first}, {second} : f32"


@pytest.mark.parametrize("jit", [False, True])
def test_which_zero_wins_does_not_depend_on_the_tier(jit):
    full = np.random.default_rng(0).choice(np.float32([0, -0.0]), (1, 1100, 35))
    build, negative = Builder(None, None), np.signbit(full)
    build.lines.append(f"%low = arith.negf %row : {ROW}")
    x = build.generic(build.values[:1], "%t", FULL, "%r = arith.mulf %x0, %half : f32", None)
    pairs = {
        "%r = arith.maxnumf %x0, %x1 : f32": negative & negative[0, 0],
        "%r = arith.minnumf %x0, %x1 : f32": negative | negative[0, 0],
        "%r = math.clampf %x0 to [%x1, %half] : f32": negative & negative[0, 0],
    }
    rows = {
        "%r = arith.maxnumf %x0, %x1 : f32": negative.all(-1),
        select("ogt", "%x0", "%x1"): negative[..., 0],
        select("oge", "%x0", "%x1"): negative[..., -1],
        select("ult", "%x1", "%x0"): negative[..., -1],
    }
    results = [build.generic([x, build.values[1]], "%t", FULL, body, None) for body in pairs]
    results += [build.generic([x], "%low", ROW, body, None, "reduction") for body in rows]
    found = load(parse(build.text(results)), jit=jit)["main"](full, full[0, 0])
    for array, signs in zip(found, [*pairs.values(), *rows.values()], strict=True):
        np.testing.assert_array_equal(np.signbit(array).ravel(), signs.ravel())


@pytest.mark.parametrize("jit", [False, True])
def test_the_sum_of_a_long_row_does_not_drift(jit):
    build = Builder(None, None)
    x = build.generic(build.values[:1], "%t", FULL, "%r = math.absf %x0 : f32", None)
    total = build.generic([x], "%row", ROW, "%r = arith.addf %x0, %x1 : f32", None, "reduction")
    full = np.full((1, 1, 3_000_001), 0.1, np.float32)
    found = load(parse(build.text([total])), jit=jit)["main"](full, full[0, 0])
    assert found.item() == pytest.approx(300_000.6, rel=5e-6)
