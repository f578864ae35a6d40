"""Small programs of tensor ops, for the tests that hold a dialect against its reference."""

import os
import re
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

from xdsl_verify.executor import load
from xdsl_verify.frontend import parse

EXAMPLES = int(os.environ.get("EXAMPLES", "0"))
DTYPES = {
    "i1": np.bool_,
    **{f"i{width}": np.dtype(f"int{width}").type for width in (8, 16, 32, 64)},
    **{f"ui{width}": np.dtype(f"uint{width}").type for width in (8, 16, 32, 64)},
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}
NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def type_of(array):
    return tensor(array.shape, NAMES[array.dtype])


def dense(array):
    array = np.asarray(array)
    if not array.size:
        return f"dense<> : {type_of(array)}"
    if array.dtype == bool:
        return f"dense<{str(array.tolist()).lower()}> : {type_of(array)}"
    return f'dense<"0x{array.tobytes().hex()}"> : {type_of(array)}'


def ints(values, element="i64"):
    return f"array<{element}{': ' if len(values) else ''}{', '.join(map(str, values))}>"


class Random:
    """Draws shapes, and elements of which about a third lie at an edge of their type."""

    def __init__(self, *seed):
        self.generator = np.random.default_rng(
            [byte for each in seed for byte in str(each).encode()]
        )

    def integer(self, least, greatest):
        return int(self.generator.integers(least, greatest + 1))

    def integers(self, count, least, greatest):
        return [self.integer(least, greatest) for _ in range(count)]

    def pick(self, choices):
        choices = choices.split() if isinstance(choices, str) else list(choices)
        return choices[self.integer(0, len(choices) - 1)]

    def flip(self):
        return self.pick([False, True])

    def shape(self, least_rank=0, greatest_rank=3):
        return self.integers(self.integer(least_rank, greatest_rank), 1, 4)

    def order(self, count):
        return self.generator.permutation(count).tolist()

    def within(self, shape, element, least, greatest):
        """Whole numbers, both bounds included."""
        drawn = self.generator.integers(least, greatest, shape, endpoint=True)
        edges = self.generator.choice([least, greatest], shape)
        return np.where(self.generator.random(shape) < 0.2, edges, drawn).astype(DTYPES[element])

    def small(self, shape, element):
        """Whole numbers whose sums and products round in no order."""
        if element == "i1":
            return self.within(shape, element, 0, 1)
        values = self.within(shape, element, 0 if element.startswith("u") else -3, 3)
        if element.startswith("complex"):
            return np.asarray(values + 1j * self.small(shape, "f32"), values.dtype)
        return values

    def array(self, shape, element):
        dtype = DTYPES[element]
        if element == "i1":
            return self.within(shape, element, 0, 1)
        if element.startswith("complex"):
            real, imaginary = self.generator.normal(0, 2, (2, *shape))
            return np.asarray(real + 1j * imaginary, dtype)
        if "f" in element:
            most = float(ml_dtypes.finfo(dtype).max)
            edges = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, -1.5, np.inf, -np.inf, np.nan, most, -most]
            drawn = self.generator.normal(0, 4, shape)
        else:
            limits = np.iinfo(dtype)
            edges = [0, 1, 2, limits.bits, limits.max, limits.min, -1 if limits.min else 3]
            drawn = self.generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        special = self.generator.choice(np.array(edges, dtype), shape)
        return np.where(self.generator.random(shape) < 0.35, special, np.asarray(drawn, dtype))


@dataclass
class Program:
    """A function in the making. Each value is a pair of its name and its type."""

    lines: list = field(default_factory=list)
    arguments: list = field(default_factory=list)
    results: list = field(default_factory=list)
    sources: list = field(default_factory=list)
    """For each result, the line that gives it."""
    tolerances: list = field(default_factory=list)
    static: set = field(default_factory=set)
    """The names of the values whose sizes are never made dynamic."""

    def argument(self, array, *, static=False):
        name = f"%a{len(self.arguments)}"
        self.arguments.append(np.asarray(array))
        if static:
            self.static.add(name)
        return name, type_of(self.arguments[-1])

    def add(self, name, operands, types, properties="", regions=()):
        """An op in generic form. An operand that is an array becomes an argument."""
        operands = [each if isinstance(each, tuple) else self.argument(each) for each in operands]
        results = [(f"%v{len(self.lines)}_{n}", type) for n, type in enumerate(types)]
        middle = f'"{name}"(OPERANDS)'
        if properties:
            middle += f" <{{{properties}}}>"
        if regions:
            middle += f" ({', '.join(regions)})"
        self.lines.append((results, middle, operands))
        if not operands:
            self.static.update(name for name, _ in results)
        return results

    def test(self, name, operands, types, properties="", regions=(), *, ulps=0):
        """An op whose results are compared, floats within `ulps` of the greatest of them."""
        results = self.add(
            name, operands, [types] if isinstance(types, str) else types, properties, regions
        )
        self.results += results
        self.sources += [str(self.lines[-1][1:])] * len(results)
        self.tolerances += [ulps] * len(results)

    def text(self, *, dynamic=False):
        """With `dynamic`, the arguments, and what is computed from them, have no static size."""

        def shown(value):
            name, type = value
            is_open = dynamic and name not in self.static
            return re.sub(r"(?<=[<x])\d+(?=x)", "?", type) if is_open else type

        def listed(values):
            return ", ".join(name for name, _ in values), ", ".join(map(shown, values))

        lines = []
        for results, middle, operands in self.lines:
            (names, types), (used, used_types) = listed(results), listed(operands)
            lines.append(
                f"{names} = {middle.replace('OPERANDS', used)} : ({used_types}) -> ({types})"
            )
        parameters = [(f"%a{n}", type_of(each)) for n, each in enumerate(self.arguments)]
        header = ", ".join(f"{each[0]}: {shown(each)}" for each in parameters)
        names, types = listed(self.results)
        return "\n".join(
            [f"func.func @main({header}) -> ({types}) {{", *lines, f"return {names} : {types}", "}"]
        )

    def run(self, text=None):
        results = load(parse(text or self.text()), jit=False)["main"](*self.arguments)
        return results if isinstance(results, tuple) else (results,)

    def assert_same(self, found, expected, *, zero_signs=True):
        faults = []
        for source, ulps, got, want in zip(
            self.sources, self.tolerances, found, expected, strict=True
        ):
            if (got.shape, got.dtype) != (want.shape, want.dtype):
                faults.append(f"{source} gives {type_of(got)}, not {type_of(want)}")
            elif (wrong := ~_agrees(got, want, ulps, zero_signs)).any():
                inputs = [self.arguments[int(n)] for n in re.findall(r"%a(\d+)", source)]
                shown = [each[wrong] if each.shape == wrong.shape else each for each in inputs]
                faults.append(f"{source} on {shown} gives {got[wrong]}, not {want[wrong]}")
        assert not faults, "\n".join(faults)


def _agrees(got, want, ulps, zero_signs):
    if "f" not in NAMES[got.dtype]:
        return np.asarray(got == want)
    step = ulps * float(ml_dtypes.finfo(got.dtype).eps)
    with np.errstate(all="ignore"):
        got, want = got.astype(np.complex128), want.astype(np.complex128)
        scale = min(np.abs(want[np.isfinite(want)]).max(initial=1), 100)
        is_close = np.isclose(got, want, step, step * scale, equal_nan=True)
    if zero_signs and not ulps:
        is_close &= (want != 0) | (np.signbit(got.real) == np.signbit(want.real))
    return np.asarray(is_close)
