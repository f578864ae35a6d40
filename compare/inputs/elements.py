"""The elements of generated arguments, in styles that each show their own kind of bug."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from xdsl.dialects.builtin import (
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    TensorType,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ...dialects.mlir.constants import Dense, splat, splat_bytes
from ...dialects.types import shape_of
from ..verdict.values import Array, float_info

FLOAT_STYLES = {
    "distinct": 5,  # Shows a wrong index or a wrong op.
    "positive": 2,  # Gets through `sqrt` and `log`.
    "negative": 1,  # Shows a maximum that starts from 0.
    "far below": 1,  # Shows it behind a softmax too, and one that starts from -1e4.
    "far above": 1,
    "small": 2,  # Shows a wrong constant that is added.
    "large": 1,
    "whole": 3,  # Gives ties, and sums that are exact.
    "fractions": 2,  # Gives ties after scaling by a power of two.
    "sparse": 2,  # Shows a lost term of a sum so long that rounding would hide it.
    "thin": 2,  # As many terms as even a narrow type adds exactly.
    "one-hot": 2,  # No sum rounds, so nothing hides a wrong scale or lost precision.
    "near one": 1,  # Keeps a long product finite.
    "signs": 1,  # Keeps it exact too.
    "wide": 2,
    "sprinkled": 3,  # One NaN among many still leaves most results to compare.
    "special": 3,
    "edges": 3,
    "outermost": 2,  # Shows an extreme that starts from the last finite float.
    "equal": 1,
    "neighbours": 2,
}
INTEGER_STYLES = {
    "distinct": 4,
    "signed": 3,
    "few": 3,
    "sprinkled": 2,
    "special": 3,
    "bits": 2,
    "negative": 1,
    "odd": 1,  # A product of them never wraps to 0.
    "equal": 1,
    "sparse": 1,
}
"""Each with its weight in the draw."""

WRAPS = 1 << 32, 1 << 32, -(1 << 32), 1 << 16, 1 << 8
"""What a truncation takes away."""

_MOST_CONSTANTS = 64
_BYTES_OF_A_SHORT_TABLE = 64
_THIN_TERMS = 96
"""With a start value, they stay below 256, up to which `bf16` has every whole number."""
_EXP_UNDERFLOWS = 1024.0

Choice = TypeVar("Choice")


def _few_values(constant: Dense) -> Sequence[object]:
    """Those of a splat or a short table. A model's weights would crowd out all others."""
    if (element := splat_bytes(constant)) is not None:
        return splat(TensorType(constant.get_element_type(), [1]), element).get_values()
    return constant.get_values() if len(constant.data.data) <= _BYTES_OF_A_SHORT_TABLE else ()


@dataclass(frozen=True)
class ProgramConstants:
    """The numbers that a program mentions. It is around them that its behaviour changes."""

    integers: tuple[int, ...]
    floats: tuple[float, ...]

    @staticmethod
    def of(ops: Iterable[Operation]) -> "ProgramConstants":
        """Those in attributes, affine maps and shapes."""
        attributes: dict[int, Attribute] = {}
        integers, floats = set[int](), set[float]()
        for op in ops:
            attributes |= {id(each): each for each in op.properties.values()}
            for result in op.results:
                integers.update(size for size in shape_of(result.type) or () if size > 0)
        for attribute in attributes.values():
            if isinstance(attribute, IntegerAttr):
                integers.add(attribute.value.data)
            elif isinstance(attribute, FloatAttr):
                floats.add(attribute.value.data)
            elif isa(attribute, DenseArrayBase[IntegerType]):
                integers.update(n for n in attribute.get_values() if n > 0)
            elif attribute.name in ("affine_map", "affine_set"):
                integers.update(map(int, re.findall(r"\b\d+", str(attribute))))
            elif isa(attribute, DenseIntOrFPElementsAttr):
                for value in _few_values(attribute):
                    if isinstance(value, float):
                        floats.add(value)
                    elif isinstance(value, int):
                        integers.add(value)
        return ProgramConstants(
            tuple(sorted(integers, key=lambda n: (abs(n), n))[: 4 * _MOST_CONSTANTS]),
            tuple(sorted(x for x in floats if np.isfinite(x))[:_MOST_CONSTANTS]),
        )


NO_CONSTANTS = ProgramConstants((), ())


def pick(random: Generator, choices: Sequence[Choice] | dict[Choice, int]) -> Choice:
    """One of a sequence, or a key of a mapping to weights."""
    if isinstance(choices, dict):
        choices = [key for key, weight in choices.items() for _ in range(weight)]
    return choices[int(random.integers(len(choices)))]


@cache
def _special_floats(dtype: np.dtype[Any], constants: tuple[float, ...]) -> Array:
    info = float_info(dtype)
    eps, whole = float(info.eps), 2.0**info.nmant
    edges = [0.0, 0.0, 0.0, np.inf, np.inf, np.nan, float(info.max), float(info.tiny)]
    edges += [float(info.smallest_subnormal), 0.5 - eps / 4, 1 + eps, 1 - eps / 2]
    edges += [0.25, 0.5, 0.5, 1, 1, 1.5, 2, 2.5, 3, 4, 20, 100, 1000]
    edges += [whole - 0.5, whole + 1, 2 * whole, 2.0**31, 2.0**32, 2.0**63, 2.0**64]
    near = [x * factor for x in constants for factor in (1, 1, 1 + eps, 1 - eps)]
    # What the constant scales to a tie, as when a value is quantized. Half of it is always exact.
    near += [each for x in constants if x for each in (0.5 / x, 0.5 * x, 2.5 * x)]
    with np.errstate(all="ignore"):
        return np.array([*edges, *np.negative(edges), *near, *np.negative(constants)]).astype(dtype)


def _shared_place(length: int, shared: float) -> int:
    """The same in all arguments, so that the factors of a product meet. It is often an end."""
    return min(max(int((2 * shared - 0.5) * length), 0), length - 1)


def _ends_and_a_middle(shape: tuple[int, ...], shared: float) -> Array:
    """A flat mask of the places where loops most often go wrong, in each dimension."""
    mask = np.ones(1, np.bool_)
    for size in shape:
        is_chosen = np.isin(np.arange(size), [0, int(shared * size), size - 1])
        mask = np.logical_and.outer(mask, is_chosen).ravel()
    return mask


def _thin(shape: tuple[int, ...], shared: float) -> Array:
    """A flat mask with about `_THIN_TERMS` places along the longest dimension, or in all."""
    random = np.random.default_rng(int(shared * (1 << 30)))
    lengths = shape if shape and random.integers(4) else (prod(shape),)
    longest = max(lengths)
    line = random.random(longest) < _THIN_TERMS / longest
    line[[0, -1]] = True
    axis = lengths.index(longest)
    along_axis = line.reshape([longest if k == axis else 1 for k in range(len(lengths))])
    return np.broadcast_to(along_axis, lengths).ravel()


def _far_from_zero(
    random: Generator, count: int, dtype: np.dtype[Any], constants: ProgramConstants
) -> Array:
    """Positive values past all that the program mentions, and so large that `exp(-x)` is 0."""
    most = float(float_info(dtype).max)
    # A constant at the end of the type leaves no room beyond it.
    mentioned = [abs(x) for x in constants.floats if abs(x) < most / 2]
    least = min(max([_EXP_UNDERFLOWS, *mentioned]), most / 2)
    return least * (1 + random.integers(1, 8, count) / 8)


def floats(
    random: Generator,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    style: str,
    constants: ProgramConstants,
    shared: float,
) -> Array:
    """An array of floats. All arguments of one input have the same `shared`, between 0 and 1."""
    if dtype.kind == "c":
        part, array = float_info(dtype).dtype, np.empty(shape, dtype)
        array.real = floats(random, shape, part, style, constants, shared)
        array.imag = floats(random, shape, part, style, constants, shared)
        return array
    count, specials = prod(shape), _special_floats(dtype, constants.floats)
    values = random.standard_normal(count).round(3)
    common = specials[int(shared * 2 % 1 * len(specials))]
    match style:
        case "positive":
            values = abs(values) + 0.125
        case "negative":
            values = -abs(values) - 0.125
        case "far below":
            values = -_far_from_zero(random, count, dtype, constants)
        case "far above":
            values = _far_from_zero(random, count, dtype, constants)
        case "near one":
            values = 1 + values / pick(random, (16, 256))
        case "signs":
            values = random.choice((-1.0, 1.0), count)
        case "small":
            values /= pick(random, (16, 256))
        case "large":
            values *= pick(random, (8, 64))
        case "whole":
            values = random.integers(-4, 5, count) / pick(random, (1, 1, 2))
        case "nonzero":
            values = random.integers(1, 5, count) * random.choice((-1.0, 1.0), count)
        case "fractions":
            values = random.integers(-12, 13, count) / 2.0 ** random.integers(1, 9)
        case "sparse" if count:
            values = _ends_and_a_middle(shape, shared) * random.choice((1.0, 2.0, 3.0), count)
        case "thin" if count:
            values = _thin(shape, shared) * random.choice((-1.0, 1.0, 1.0), count)
        case "one-hot" if count:
            hot = pick(random, (1.0, 64.0, values[0], values[0]))
            values = np.where(np.arange(count) == _shared_place(count, shared), hot, 0.0)
        case "wide":
            reach = min(int(float_info(dtype).maxexp), pick(random, (12, 40, 1000)))
            values *= 2.0 ** random.integers(-reach, reach - 2, count)
        case "sprinkled" if count:
            at = random.integers(count, size=pick(random, (1, 1, 2, 1 + count // 8)))
            values[at] = random.choice(specials, len(at))
        case "special":
            values = random.choice(specials, count)
        case "edges":
            info = float_info(dtype)
            huge, tiny = float(info.max), float(info.tiny)
            sizes = random.choice([0, 1, huge, 0.75 * huge, np.inf, np.nan, tiny], count)
            values = sizes * random.choice((-1, 1), count)
        case "outermost":
            sizes = random.choice([float(float_info(dtype).max), np.inf], count)
            values = sizes * pick(random, (-1, 1))
        case "equal":
            values = np.full(count, common if shared < 0.5 else pick(random, (0.0, -0.0, 1.0)))
        case "neighbours":
            steps = random.integers(-2, 3, count) * float(float_info(dtype).eps)
            values = (float(common) if shared < 0.5 else 4 * shared - 3) * (1 + steps)
        case _:
            pass
    return values.astype(dtype).reshape(shape)


def special_integers(low: int, high: int, near: tuple[int, ...]) -> list[int]:
    """The ends of a range, powers of two, and the neighbours of the numbers in `near`."""
    powers = [(1 << bits) + off for bits in (7, 8, 15, 16, 31, 32) for off in (-1, 0)]
    width = (high - low).bit_length()
    ends = [low, low, low + 1, high, high, high - 1, 0, 0, 1, -1, -1, 2, -2, width - 1, width]
    close = [each for n in near for each in (n - 1, n, n + 1, -n)]
    close += [n + wrap for n in near[:8] for wrap in WRAPS[1:]]
    ends *= 1 + len(close) // 24
    return [n for n in (*ends, *ends, *powers, high // 2 + 1, *close) if low <= n <= high]


def integers(
    random: Generator,
    shape: tuple[int, ...],
    low: int,
    high: int,
    style: str,
    near: tuple[int, ...],
    shared: float = 0.0,
) -> Array:
    """An array of Python integers from `low` to `high`, or of `int64`s if those can hold them."""
    count, span = prod(shape), high - low + 1
    dtype = np.int64 if low >= -(1 << 63) and high < 1 << 63 else object
    values = (random.permutation(max(count, 6))[:count] + 1).astype(dtype)

    def specials(number: int) -> Array:
        return random.choice(np.array(special_integers(low, high, near), dtype), number)

    match style:
        case "signed":
            values = values * random.choice((-1, 1), count) * pick(random, (1, 1, 3))
        case "negative":
            # Within the range, so that they do not wrap to positive ones.
            values = -1 - (values - 1) % min(max(-low, 1), 1 << 62)
        case "odd":
            values = (2 * values - 1) * random.choice((-1, 1, 1), count)
        case "equal":
            values = np.full(count, specials(1)[0] if shared < 0.5 else int(shared * 8) - 5, dtype)
        case "sparse" if count:
            values = values * _ends_and_a_middle(shape, shared)
        case "few":
            values = random.integers(0, pick(random, (2, 4, 4, 10)), count).astype(dtype)
        case "sprinkled" if count:
            at = random.integers(count, size=pick(random, (1, 2)))
            values[at] = specials(len(at))
        case "special":
            values = specials(count)
        case "bits":
            bits = (
                span.bit_length() - 1 if random.integers(2) else random.integers(span.bit_length())
            )
            size = int(bits) // 8 + 1
            drawn = [
                int.from_bytes(random.bytes(size)) % (2 << int(bits))
                for _ in range(min(count, 1024))
            ]
            wrapped = [(n - (1 << int(bits)) - low) % span + low for n in drawn]
            values = np.resize(np.array(wrapped, dtype), count)
        case _:
            pass
    outside = (values < low) | (values > high)
    values[outside] = [(int(n) - low) % span + low for n in values[outside]]
    return values.reshape(shape)
