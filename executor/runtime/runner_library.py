"""The functions of MLIR's runner libraries, but for those of sparse tensors."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from .elementwise import Array
from .memrefs import MemRef, row_major
from .printing import as_unsigned, descriptor, elements_of, nested, number, write
from .scalars import unsigned, wrap

_ELEMENTS = ("I8", "I16", "I32", "I64", "Ind", "F16", "BF16", "F32", "F64", "C32", "C64")
_RELATIVE_ERRORS = {"F32": 1e-6, "F64": 1e-12}
_DIFFERENCES_SHOWN = 10
_WORDS = 1 << 32


class RunnerFunction(NamedTuple):
    """One of them, and what it does with the elements of its arguments."""

    run: Callable[..., Any]
    does: Literal["print", "read", "sort", "write", "nothing"] = "nothing"


def _print_memref(title: str, element: str, value: MemRef | Array) -> None:
    array = elements_of(value)
    if element == "Ind":
        array = as_unsigned(array)
    write(f"{title} {descriptor(value)} data = \n{nested(np.atleast_1d(array))}\n")


def _print_shape(value: MemRef | Array) -> None:
    write(f"Unranked Memref {descriptor(value)}\n")


def _print_number(value: Any) -> None:
    write(number(value))


def _print_unsigned(value: int) -> None:
    write(str(unsigned(value)))


def _print_string(characters: MemRef | Array) -> None:
    text = elements_of(characters).tobytes().partition(b"\0")[0]
    write(text.decode(errors="replace"))


def _print_flops(flops: float) -> None:
    sys.stderr.write(f"{flops / 1e9:f} GFLOPS\n")


def _layout(value: MemRef | Array) -> tuple[int, tuple[int, ...]]:
    if isinstance(value, MemRef):
        return value.offset, value.strides
    return 0, row_major(value.shape)


def _count_differences(element: str, actual: MemRef | Array, expected: MemRef | Array) -> int:
    """-1 if the two differ in their sizes or layout. The first differences go to standard error."""
    got, wanted = elements_of(actual), elements_of(expected)
    offset, strides = _layout(actual)
    if got.shape != wanted.shape or (got.ndim and _layout(expected) != (offset, strides)):
        sys.stderr.write(descriptor(actual) + descriptor(expected))
        return -1
    if element in _RELATIVE_ERRORS:
        allowed = got.dtype.type(_RELATIVE_ERRORS[element]) * np.abs(wanted)
        agrees = np.isfinite(got) & np.isfinite(wanted) & (np.abs(got - wanted) <= allowed)
    else:
        agrees = got == wanted
    positions = np.argwhere(~np.asarray(agrees))
    for position in map(tuple, positions[:_DIFFERENCES_SHOWN]):
        place = offset + sum(map(int, np.multiply(position, strides)))
        sys.stderr.write(
            f"{number(got[position])} != {number(wanted[position])} offset = {place}\n"
        )
    return len(positions)


def _sort(count: int, values: MemRef) -> None:
    if not 0 <= count <= len(values.array):
        raise IndexError(f"it sorts {unsigned(count)} elements of {len(values.array)}")
    values.array[:count].sort()


class _Generator:
    """C++'s `mt19937`. It draws from a range as GNU's library does, which MLIR uses on Linux."""

    def __init__(self, seed: int) -> None:
        self._words = np.random.MT19937()
        # Only NumPy's old class takes a seed as C++ does.
        seeded: Any = np.random.RandomState(seed % _WORDS).get_state(legacy=False)
        self._words.state = seeded

    def up_to(self, greatest: int) -> int:
        """A number from 0 to `greatest`, both included."""
        count = greatest + 1
        while True:
            if count > _WORDS:
                high = self.up_to(greatest // _WORDS)
                drawn = high * _WORDS + int(self._words.random_raw())
                if drawn < count:
                    return drawn
            else:
                drawn, remainder = divmod(int(self._words.random_raw()) * count, _WORDS)
                if remainder >= _WORDS % count:
                    return drawn


def _draw(generator: _Generator, greatest: int) -> int:
    return wrap(generator.up_to(unsigned(greatest)))


def _shuffle(values: MemRef, generator: _Generator) -> None:
    """Fill it with a permutation of its positions."""
    count = len(values.array)
    partners: list[int] = [0]
    while len(partners) < count:
        position = len(partners)
        # Where one word holds two draws, GNU's library takes both from it.
        if count * count < _WORDS and (count - position) % 2 == 0:
            both = generator.up_to((position + 1) * (position + 2) - 1)
            partners += divmod(both, position + 2)
        else:
            partners.append(generator.up_to(position))
    order = list(range(count))
    for position, partner in enumerate(partners[:count]):
        order[position], order[partner] = order[partner], order[position]
    values.array[...] = order


def _forget(generator: _Generator) -> None:
    """Python frees it."""


RUNNER_FUNCTIONS: dict[str, RunnerFunction] = {
    "printU64": RunnerFunction(_print_unsigned, "print"),
    "printString": RunnerFunction(_print_string),
    "printOpen": RunnerFunction(partial(write, "( ")),
    "printClose": RunnerFunction(partial(write, " )")),
    "printComma": RunnerFunction(partial(write, ", ")),
    "printNewline": RunnerFunction(partial(write, "\n")),
    "printFlops": RunnerFunction(_print_flops, "print"),
    "rtclock": RunnerFunction(lambda: np.float64(time.time())),
    "nanoTime": RunnerFunction(time.monotonic_ns),
    "rtsrand": RunnerFunction(_Generator, "read"),
    "rtrand": RunnerFunction(_draw, "read"),
    "rtdrand": RunnerFunction(_forget),
    "shuffle": RunnerFunction(_shuffle, "write"),
}
for _name in ("I64", "F16", "BF16", "F32", "F64"):
    RUNNER_FUNCTIONS[f"print{_name}"] = RunnerFunction(_print_number, "print")
for _name in ("I64", "F32", "F64"):
    RUNNER_FUNCTIONS[f"stdSort{_name}"] = RunnerFunction(_sort, "sort")
for _name in _ELEMENTS:
    _ranked = RunnerFunction(partial(_print_memref, "Memref", _name), "print")
    _unranked = RunnerFunction(partial(_print_memref, "Unranked Memref", _name), "print")
    for _rank in range(5):
        RUNNER_FUNCTIONS[f"printMemref{_rank}d{_name}"] = _ranked
    RUNNER_FUNCTIONS[f"printMemref{_name}"] = _unranked
    RUNNER_FUNCTIONS[f"printMemrefShape{_name}"] = RunnerFunction(_print_shape)
    _verify = partial(_count_differences, _name)
    RUNNER_FUNCTIONS[f"verifyMemRef{_name}"] = RunnerFunction(_verify, "read")
