"""Finds a write to a constant global, or through `bufferization.to_buffer ... read_only`.

NumPy's `writeable` flag is the record: every view of such memory inherits it.
"""

from functools import cache

from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects.types import is_memref
from ...semantics.buffer_effects import Access, BufferEffects
from ...semantics.buffer_rules import describe
from ...semantics.definedness import Allocates, ReadOnlyWith
from ...semantics.table import rule_of
from ..codegen.emitters import has_own_emitter
from ..codegen.hooks import Sanitizer
from ..codegen.tensor_graph import MATERIALIZE
from ..codegen.writer import Writer
from .observed import accesses_nothing

_WRITES = (Access.WRITE, Access.OVERWRITE, Access.UPDATE)


def makes_read_only(op: Operation) -> bool:
    """Whether a module with this op needs the check."""
    trait = rule_of(op, ReadOnlyWith)
    return trait is not None and trait.property in op.properties


class ReadOnly(Sanitizer):
    """Checks an op before it starts, unless it writes to a view of a plain allocation."""

    follows_values = False

    def __init__(self) -> None:
        self._source = cache(_viewed)

    def before(self, op: Operation, w: Writer) -> None:
        for value in _written(op, w):
            if self._may_be_read_only(value):
                name = f"{w.name(value)}_writable" if w.is_native else _is_writable(value, w)
                if (is_masked_off := accesses_nothing(op, w)) is not None:
                    name += f" or {is_masked_off}"
                detail = "it is a constant global, or comes from a read_only to_buffer"
                w.check(name, "read-only", "write to read-only memory", detail)

    def native_arguments(self, value: SSAValue, w: Writer) -> dict[str, str]:
        if not (is_memref(value.type) and self._may_be_read_only(value)):
            return {}
        return {f"{w.name(value)}_writable": _is_writable(value, w)}

    def _may_be_read_only(self, value: SSAValue) -> bool:
        while source := self._source(value):
            value = source
        return not (isinstance(value, OpResult) and rule_of(value.op, Allocates))


def _is_writable(value: SSAValue, w: Writer) -> str:
    return f"({w.array(value)}.flags.writeable or not {w.array(value)}.size)"


def _viewed(value: SSAValue) -> SSAValue | None:
    """The memref of which this one is a view."""
    if isinstance(value, OpResult) and has_own_emitter(value.op):
        describe(value.op, effects := BufferEffects(value.op))
        if (view := effects.views.get(value)) and is_memref(view.source.type):
            return view.source
    return None


def _written(op: Operation, w: Writer) -> list[SSAValue]:
    if op.name == MATERIALIZE and op.operands[1] in w.unit.ownership.buffered.tensors:
        return [op.operands[1]]
    if not any(map(is_memref, op.operand_types)) or not has_own_emitter(op):
        return []
    effects = BufferEffects(op)
    if not (describe(op, effects)):
        return []
    written = (
        op.operands[index] for index, access in effects.accesses.items() if access in _WRITES
    )
    return [value for value in written if is_memref(value.type)]
