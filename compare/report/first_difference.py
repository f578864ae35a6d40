"""The first value that differs between two programs, with its op in each.

Both run once more, with a probe on every value. Their ops are paired as a diff pairs lines. A pass
may rightly move a value to another op or iteration, so one counts as differing only if the other
program never computes it at all.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...diagnostics import Position, position_of
from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, shape_of
from ...executor.dtypes import storage_name
from ..backends.executor import LoadedFunction
from ..backends.interface import Callee, CannotRun, Stopped, functions_of
from ..backends.probes import probe_after
from ..verdict.outcomes import Difference, Input
from ..verdict.refinement import Dropped, Original
from ..verdict.values import Array, first_index, float_info, is_integral, literal, unequal
from .excerpts import OpTexts

_FIRST_VALUES = 32
_MOST_ELEMENTS = 1 << 25
_RUN_AT_ONCE = (
    *("linalg.", "tensor.", "vector.mask"),
    *("scf.forall.in_parallel", "scf.reduce", "memref.generic_atomic_rmw"),
)


@dataclass(frozen=True)
class Excerpt:
    """An op, as a report shows it."""

    position: Position | None
    text: str


@dataclass(frozen=True)
class Divergence:
    """Where two runs part."""

    change: str
    """Such as "[0, 1] is 3, and was 6"."""
    before: Excerpt | None
    after: Excerpt | None


class _Trace:
    """The first few values of each op of a module, with the time at which each came."""

    def __init__(self, function: LoadedFunction) -> None:
        self.values: dict[Operation, list[tuple[int, Array]]] = {}
        self._clock, self._elements = count(), 0
        copy = function.module.clone()
        for op, twin in list(zip(function.module.walk(), copy.walk(), strict=True)):
            for value in _traced(twin):
                probe_after(twin, value, partial(self._note, self.values.setdefault(op, [])))
        self.function = function.probed(copy)

    def _note(self, values: list[tuple[int, Array]], value: Any) -> Any:
        if len(values) < _FIRST_VALUES and self._elements < _MOST_ELEMENTS:
            values.append((next(self._clock), np.array(value)))
            self._elements += np.size(value)
        return value

    def has(self, wanted: Array) -> bool:
        """Whether any op gave this value."""
        arrays = (array for values in self.values.values() for _, array in values)
        alike = (a for a in arrays if a.shape == wanted.shape and a.dtype == wanted.dtype)
        return any(not _differing(array, wanted).any() for array in alike)


def _traced(op: Operation) -> list[SSAValue]:
    parent = op.parent_op()
    while parent is not None:
        if parent.name.startswith(_RUN_AT_ONCE):
            return []
        parent = parent.parent_op()
    view = structured(op)
    buffers = [each for each in view.outputs if is_memref(each.type)] if view else []
    is_plain = op.name in ("tensor.empty", "bufferization.alloc_tensor") or (
        op.name == "arith.constant" and shape_of(op.results[0].type)
    )
    results = [] if is_plain else [each for each in op.results if not is_memref(each.type)]
    return [value for value in (*results, *buffers) if storage_name(value.type)]


def _differing(old: Array, new: Array) -> Array:
    """With a tolerance that rounding seldom passes."""
    if is_integral(old):
        return unequal(old, new)
    tolerance, finite = float(float_info(old.dtype).eps) ** 0.5, old[np.isfinite(old)]
    floor = tolerance**1.5 * float(abs(finite).max()) if finite.size else 0.0
    return unequal(old, new, tolerance, floor, signed_zeros=True)


def _paired(before: _Trace, after: _Trace) -> Iterator[tuple[Operation, Operation]]:
    old, new = list(before.values), list(after.values)
    keys = ([(op.name, *map(storage_name, op.result_types)) for op in ops] for ops in (old, new))
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, *keys, autojunk=False
    ).get_opcodes():
        if tag in ("equal", "replace"):
            # Of a sequence that takes an op's place, the last gives its value.
            yield from zip(
                reversed(old[old_start:old_end]), reversed(new[new_start:new_end]), strict=False
            )


def _first_change(before: _Trace, after: _Trace) -> tuple[Operation, Operation, str] | None:
    candidates = [
        (time, old_op, new_op, old, new)
        for old_op, new_op in _paired(before, after)
        for (_, old), (time, new) in zip(before.values[old_op], after.values[new_op], strict=False)
        if old.dtype == new.dtype and (old.shape != new.shape or _differing(old, new).any())
    ]
    for _, old_op, new_op, old, new in sorted(candidates, key=lambda each: each[0]):
        if (after.has(old) and before.has(new)) or (
            old.size > 1 and (after.has(old) or before.has(new))
        ):
            continue
        if old.shape != new.shape:
            if old_op.result_types == new_op.result_types:
                return old_op, new_op, f"it has shape {new.shape}, and had {old.shape}"
            continue
        index = first_index(_differing(old, new))
        return (
            old_op,
            new_op,
            f"{list(index) or 'it'} is {literal(new[index])}, and was {literal(old[index])}",
        )
    return None


def _producer(function: LoadedFunction, output: str) -> Operation | None:
    """The op that gives a result, or the last that writes into an argument."""
    op, (kind, _, number) = functions_of(function.module)[function.name], output.partition(" ")
    if kind == "argument" and int(number) < len(op.args):
        users = {use.operation for use in op.args[int(number)].uses}
        writers = [
            each
            for each in op.walk()
            if each in users and not each.results and each.name != "func.return"
        ]
        return writers[-1] if writers else None
    ends = [each for each in op.walk() if each.name == "func.return"]
    if kind == "result" and ends and int(number) < len(ends[-1].operands):
        owner = ends[-1].operands[int(number)].owner
        return owner if isinstance(owner, Operation) else ends[-1]
    return None


def divergence(
    original: Original, before: Callee, after: Callee, input: Input, difference: Difference
) -> Divergence | None:
    """Failing a value inside the programs, the output that differs and the op that makes it."""
    if not (isinstance(before, LoadedFunction) and isinstance(after, LoadedFunction)):
        return None
    found = None
    with suppress(CannotRun):
        traces = _Trace(before), _Trace(after)
        if not isinstance(expected := original.run(input), Dropped):
            for trace in traces:
                with suppress(Stopped):
                    original.outcomes_of(trace.function, input, expected)
            found = _first_change(*traces)
    if found is None and difference.output is not None:
        change = f"{list(difference.index) or 'it'} {difference.change}"
        found = _producer(before, difference.output), _producer(after, difference.output), change
    if found is None or not (found[0] or found[1]):
        return None
    old, new = (
        op and Excerpt(position_of(op), OpTexts(function.module, is_generic=False).of(op))
        for op, function in zip(found[:2], (before, after), strict=True)
    )
    return Divergence(found[2], old, new)
