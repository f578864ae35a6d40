"""The first value that differs between two programs, with its op in each.

Both run once more, with a probe on every value. From the output that is wrong, we then walk back
through both programs in step, for as long as their ops match and their values differ. So the answer
lies on the way to the wrong result, and its two ops do stand for each other.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import ConstantLike, IsTerminator

from ...diagnostics import Position, position_of
from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, shape_of
from ...executor.dtypes import storage_name
from ...semantics import function_of, functions_in
from ...semantics.buffer_effects import Access, BufferEffects, Origin
from ...semantics.buffer_rules import describe
from ...semantics.flow import edges_of
from ...semantics.loops import is_parallel_loop
from ..backends.executor import LoadedFunction
from ..backends.interface import Callee, CannotRun, Stopped
from ..backends.probes import probe_after
from ..verdict.outcomes import Difference, Input
from ..verdict.refinement import Dropped, Original
from ..verdict.values import Array, first_index, float_info, is_integral, literal, unequal
from .excerpts import OpTexts

_FIRST_VALUES = 32
_MOST_ELEMENTS = 1 << 25
_WRITES = (Access.WRITE, Access.OVERWRITE, Access.UPDATE)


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


class _Change(NamedTuple):
    time: int
    text: str


class _Trace:
    """The first few values that each op gave or wrote, with the time at which each came."""

    def __init__(self, function: LoadedFunction) -> None:
        self.values: dict[Operation, list[tuple[int, Array]]] = {}
        self._clock = count()
        self._elements = 0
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


def _effects_of(op: Operation) -> BufferEffects:
    effects = BufferEffects(op)
    describe(op, effects)
    return effects


def _runs_step_by_step(op: Operation) -> bool:
    """Whether a probe may stand in its regions. Those of other ops run on whole arrays at once."""
    if isinstance(op, ModuleOp) or function_of(op):
        return True
    return structured(op) is None and bool(edges_of(op) or is_parallel_loop(op))


def _traced(op: Operation) -> list[SSAValue]:
    parent = op.parent_op()
    while parent is not None:
        if not _runs_step_by_step(parent):
            return []
        parent = parent.parent_op()
    # Neither a model's weights nor undefined contents are worth a copy.
    if op.has_trait(ConstantLike, value_if_unregistered=False) and shape_of(op.results[0].type):
        return []
    origins = _effects_of(op).origins
    values: list[SSAValue] = [
        each
        for each in op.results
        if not is_memref(each.type) and origins.get(each) is not Origin.UNINITIALIZED
    ]
    if view := structured(op):
        values += (each for each in view.outputs if is_memref(each.type))
    return [value for value in values if storage_name(value.type)]


def _differing(old: Array, new: Array) -> Array:
    """With a tolerance that rounding seldom passes."""
    if is_integral(old):
        return unequal(old, new)
    tolerance = float(float_info(old.dtype).eps) ** 0.5
    finite = old[np.isfinite(old)]
    floor = tolerance**1.5 * float(abs(finite).max()) if finite.size else 0.0
    return unequal(old, new, tolerance, floor, signed_zeros=True)


def _writers(buffer: SSAValue) -> list[Operation]:
    """The ops that write to the buffer by this name, in the order of the text."""
    users = {
        use.operation
        for use in buffer.uses
        if not use.operation.has_trait(IsTerminator, value_if_unregistered=False)
        and _effects_of(use.operation).accesses.get(use.index) in _WRITES
    }
    block = buffer.owner if isinstance(buffer.owner, Block) else buffer.owner.parent
    if len(users) < 2 or block is None or block.parent is None:
        return list(users)
    return [op for op in block.parent.walk() if op in users]


def _makers(value: SSAValue) -> list[Operation]:
    """The ops that give a value its contents. For the argument of a loop's body, the loop."""
    if is_memref(value.type) and (writers := _writers(value)):
        return writers
    if isinstance(value.owner, Operation):
        return [value.owner]
    parent = value.owner.parent_op()
    return [] if parent is None or function_of(parent) else [parent]


def _sources(op: Operation) -> list[SSAValue]:
    """Its operands, and what its regions yield."""
    ends = (block.last_op for region in op.regions for block in region.blocks)
    return [*op.operands, *(value for end in ends if end for value in end.operands)]


def _names(ops: Sequence[Operation]) -> list[str]:
    return [op.name for op in ops]


class _Walk:
    """Goes back from a pair of ops, to the earliest pair whose values differ."""

    def __init__(self, before: _Trace, after: _Trace) -> None:
        self._before = before
        self._after = after

    def earliest(self, old: Operation, new: Operation) -> tuple[Operation, Operation, str] | None:
        """None if no traced value on the way differs."""
        pairs = [(old, new)]
        seen = set(pairs)
        changes: list[tuple[_Change, Operation, Operation]] = []
        for old, new in pairs:
            if change := self._change(old, new):
                changes.append((change, old, new))
            for pair in self._causes(old, new):
                if pair not in seen:
                    seen.add(pair)
                    pairs.append(pair)
        if not changes:
            return None
        change, old, new = min(changes, key=lambda each: each[0].time)
        return old, new, change.text

    def _change(self, old_op: Operation, new_op: Operation) -> _Change | None:
        olds, news = self._before.values.get(old_op, ()), self._after.values.get(new_op, ())
        for (_, old), (time, new) in zip(olds, news, strict=False):
            if old.dtype != new.dtype:
                return None
            if old.shape != new.shape:
                if old_op.result_types != new_op.result_types:
                    return None
                return _Change(time, f"it has shape {new.shape}, and had {old.shape}")
            if (wrong := _differing(old, new)).any():
                index = first_index(wrong)
                values = f"is {literal(new[index])}, and was {literal(old[index])}"
                return _Change(time, f"{list(index) or 'it'} {values}")
        return None

    def _is_same(self, old: Operation, new: Operation) -> bool:
        is_traced = self._before.values.get(old) and self._after.values.get(new)
        return bool(is_traced) and self._change(old, new) is None

    def _causes(self, old: Operation, new: Operation) -> list[tuple[Operation, Operation]]:
        """The pairs of ops that feed these two, and may have brought the difference."""
        old_sources, new_sources = _sources(old), _sources(new)
        if old.name != new.name or len(old_sources) != len(new_sources):
            return []
        causes: dict[tuple[Operation, Operation], None] = {}
        for old_value, new_value in zip(old_sources, new_sources, strict=True):
            olds, news = _makers(old_value), _makers(new_value)
            if not olds and not news and _position(old_value) != _position(new_value):
                # The op takes another argument now, so its operands do not stand for the old ones.
                return []
            if _names(olds) != _names(news) and not len(olds) == len(news) == 1:
                if is_memref(old_value.type):
                    continue
                return []
            pairs = zip(olds, news, strict=True)
            causes |= {pair: None for pair in pairs if not self._is_same(*pair)}
        # Where two operands have changed, and not by ops of one kind, the pass has regrouped them.
        changed = [pair for pair in causes if self._change(*pair)]
        if len(changed) > 1 and any(a.name != b.name or not a.operands for a, b in changed):
            return []
        return list(causes)


def _position(value: SSAValue) -> int:
    return value.owner.args.index(value) if isinstance(value.owner, Block) else -1


def _producers(function: LoadedFunction, output: str) -> Iterator[Operation]:
    """The op that gives a result, or those that write into an argument, the last one first."""
    definition = functions_in(function.module)[function.name]
    kind, _, number = output.partition(" ")
    if not number.isdecimal():
        return
    if kind == "argument" and int(number) < len(definition.args):
        yield from reversed(_writers(definition.args[int(number)]))
    lasts = (block.last_op for block in definition.body.blocks)
    ends = [op for op in lasts if op is not None and definition.is_return(op)]
    if kind == "result" and len(ends) == 1 and int(number) < len(ends[0].operands):
        yield from reversed(_makers(ends[0].operands[int(number)]) or ends)


def divergence(
    original: Original,
    before: Callee,
    after: Callee,
    input: Input,
    difference: Difference,
    written: tuple[ModuleOp, ModuleOp],
) -> Divergence | None:
    """Failing a value inside the programs, the output that differs and the op that makes it.

    `written` are the two modules before their ops were expanded.
    """
    if not (isinstance(before, LoadedFunction) and isinstance(after, LoadedFunction)):
        return None
    if difference.output is None:
        return None
    old = next(_producers(before, difference.output), None)
    new = next(_producers(after, difference.output), None)
    if old is None and new is None:
        return None
    change = f"{list(difference.index) or 'it'} {difference.change}"

    if old is not None and new is not None and old.name == new.name:
        with suppress(CannotRun, Stopped):
            traces = _Trace(before), _Trace(after)
            if not isinstance(expected := original.run(input), Dropped):
                for trace in traces:
                    original.outcomes_of(trace.function, input, expected)
                old, new, change = _Walk(*traces).earliest(old, new) or (old, new, change)
    return Divergence(
        change, _excerpt(old, before.module, written[0]), _excerpt(new, after.module, written[1])
    )


def _excerpt(op: Operation | None, running: ModuleOp, written: ModuleOp) -> Excerpt | None:
    """An op of an expansion is shown as the op that the user wrote."""
    if op is None:
        return None
    position = position_of(op)
    if running is not written and position is not None:
        for own in written.walk():
            if position_of(own) == position:
                return Excerpt(position, OpTexts(written, is_generic=False).of(own))
    return Excerpt(position, OpTexts(running, is_generic=False).of(op))
