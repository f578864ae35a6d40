"""Runs a chain of elementwise ops and row reductions in one pass over memory.

NumPy computes it in blocks that fit the cache. Once chains with the same source have done enough
work to pay for it, Numba compiles that source, and all cores share the blocks.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

from ...runtime.elementwise import Array
from ...runtime.lanes import Box, boxes, compact, filled, part
from ...runtime.tensors import Shape
from ...runtime.threads import CORES, share
from ...runtime.workspace import Workspace, memory_order

_BLOCK_ELEMENTS = 1 << 15
_FEWEST_SHARED_ELEMENTS = 1 << 16
# Importing Numba and compiling take about as long as NumPy needs for this many steps of elements.
_WORTH_COMPILING = 150_000_000


@dataclass(frozen=True)
class ChainCode:
    """`source` defines a function from the length of a row and the inputs to a tuple of results."""

    source: str
    dtypes: tuple[tuple[str, str], ...]
    """Of each variable."""
    is_row: tuple[bool, ...]
    """For each result, whether it has one element for each row."""
    reduces: bool
    steps: int
    """About how many passes over a block NumPy makes."""


class Blocks:
    """Runs the chains of one program."""

    def __init__(self, workspace: Workspace, jit: bool | None) -> None:
        self._workspace = workspace
        self._jit = jit
        self._work: Counter[str] = Counter()

    def run(
        self,
        function: Callable[..., tuple[Array, ...]],
        code: ChainCode,
        lengths: Shape,
        like: Sequence[Array],
        *inputs: Any,
    ) -> list[Array]:
        """Each input is a scalar or has an axis for each loop. The results are shaped as `like`."""
        if prod(lengths) <= _BLOCK_ELEMENTS:
            results = zip(function(lengths[-1], *inputs), _shapes(code, lengths), like, strict=True)
            return [filled(r, shape, out.dtype).reshape(out.shape) for r, shape, out in results]
        inputs = tuple(compact(each) if np.ndim(each) else each for each in inputs)
        # The results lie in memory as the largest input does, so that all are read in one order.
        order = memory_order(max(inputs, key=np.size))
        if code.reduces:
            order.sort(key=lambda axis: axis == len(lengths) - 1)
        lengths = [lengths[axis] for axis in order]
        arrays = [each.transpose(order) if np.ndim(each) else each for each in inputs]
        outputs = [
            self._workspace.empty(shape, out.dtype)
            for shape, out in zip(_shapes(code, lengths), like, strict=True)
        ]
        if not (
            self._pays_to_compile(code, lengths) and self._compiled(code, lengths, arrays, outputs)
        ):
            for box in _blocks(code, lengths, _BLOCK_ELEMENTS):
                results = function(len(box[-1]), *_parts(arrays, box))
                for output, result in zip(outputs, results, strict=True):
                    part(output, box)[...] = result
        back = sorted(range(len(order)), key=order.__getitem__)
        return [o.transpose(back).reshape(out.shape) for o, out in zip(outputs, like, strict=True)]

    def _pays_to_compile(self, code: ChainCode, lengths: Shape) -> bool:
        if self._jit is None:
            self._work[code.source] += prod(lengths) * code.steps
            # Numba's import is paid once, so the first chain that is compiled lowers the bar.
            total, own = self._work.total(), self._work[code.source]
            return total > 2 * _WORTH_COMPILING and own > _WORTH_COMPILING // 4 and _has_numba()
        return self._jit

    def _compiled(
        self, code: ChainCode, lengths: Shape, inputs: list[Any], outputs: list[Array]
    ) -> bool:
        """Run it as compiled loops, unless it holds an op that only NumPy has."""
        native = import_module("..numba.chains", __package__)
        groups = _joined_axes(code, lengths, inputs)

        def joined(array: Array) -> Array:
            shape = [prod(array.shape[axis] for axis in group) for group in groups]
            return self._workspace.contiguous(array).reshape(shape)

        def described(arrays: list[Any]) -> tuple[Any, ...]:
            return tuple(
                native.Operand(
                    np.result_type(each),
                    tuple(prod(each.shape[a] for a in g) > 1 for g in groups)
                    if np.ndim(each)
                    else (),
                )
                for each in arrays
            )

        loops = native.compile_chain(
            code.source, code.dtypes, described(inputs), described(outputs)
        )
        if loops is None:
            return False
        arrays = [joined(each) if np.ndim(each) else each for each in (*inputs, *outputs)]
        lengths = [prod(lengths[axis] for axis in group) for group in groups]
        elements = max(prod(lengths) // (4 * CORES) + 1, _FEWEST_SHARED_ELEMENTS)
        bounds = [
            [end for span in box for end in (span.start, span.stop)]
            for box in _blocks(code, lengths, elements)
        ]
        share(lambda box: loops(*box, *arrays), bounds)
        return True


def _has_numba() -> bool:
    return find_spec("numba") is not None


def _shapes(code: ChainCode, lengths: Shape) -> list[Shape]:
    return [(*lengths[:-1], 1) if is_row else tuple(lengths) for is_row in code.is_row]


def _blocks(code: ChainCode, lengths: Shape, elements: int) -> Iterator[Box]:
    """Parts of about that many elements, with whole rows where a reduction needs them."""
    if not code.reduces:
        return boxes(lengths, elements)
    return ((*box, range(lengths[-1])) for box in boxes(lengths[:-1], elements // lengths[-1]))


def _parts(arrays: Sequence[Any], box: Box) -> list[Any]:
    return [part(each, box) if np.ndim(each) else each for each in arrays]


def _joined_axes(code: ChainCode, lengths: Shape, inputs: Sequence[Any]) -> list[list[int]]:
    """Neighbouring axes along which the same inputs vary run as one loop."""
    free = len(lengths) - 1 if code.reduces else len(lengths)
    axes = [axis for axis in range(free) if lengths[axis] > 1]
    arrays = [each for each in inputs if np.ndim(each)]
    groups = groupby(axes, lambda axis: [each.shape[axis] > 1 for each in arrays])
    return [*(list(group) for _, group in groups), *([axis] for axis in range(free, len(lengths)))]
