"""Finds an access through a memref that is itself undefined, whatever its elements are.

Such a memref comes from `ub.poison`, or from a `select` on an undefined condition. It carries its
state as a field, so loops, branches and calls hand that on by themselves. Its views get it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

from xdsl.ir import Operation, SSAValue

from ...dialects.types import is_memref
from ...semantics.buffer_effects import Access, BufferEffects
from ...semantics.buffer_rules import describe as describe_effects
from ...semantics.definedness import IsPoison
from ...semantics.functions import MakesCall
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.table import rule_of
from ..codegen.emitters import accessed_operands, has_own_emitter
from ..codegen.hooks import Sanitizer
from ..codegen.unit import Unit
from ..codegen.writer import Writer
from ..runtime.memrefs import MemRef
from ..runtime.shadows import UNREPORTED
from .observed import about_to_run, subject_of
from .undefined import Undefined


@dataclass(slots=True)
class _UndefinedMemRef(MemRef):
    state: int = 0


def may_be_undefined(op: Operation) -> bool:
    """Whether a module with this op needs `Addresses`."""
    return bool(rule_of(op, IsPoison) or picks_a_whole_value(op)) and is_memref(op.results[0].type)


def state_of(memref: MemRef) -> int:
    """That of the memref itself."""
    return memref.state if isinstance(memref, _UndefinedMemRef) else 0


def with_state(memref: MemRef, state: int) -> MemRef:
    """The same view, undefined if `state` is."""
    if state <= state_of(memref):
        return memref
    return _UndefinedMemRef(*(getattr(memref, each.name) for each in fields(MemRef)), state)  # pyright: ignore[reportCallIssue]


class Addresses(Sanitizer):
    """It comes after `undefined`, whose states and reports it uses."""

    def __init__(self, undefined: Undefined, unit: Unit) -> None:
        self._undefined = undefined
        self._state_of = unit.bind("state_of", state_of)
        self._with_state = unit.bind("with_state", with_state)

    def _state(self, memref: SSAValue, w: Writer) -> str:
        name = w.name(memref)
        return f"{name}_address" if w.is_native else f"{self._state_of}({name})"

    def native_arguments(self, value: SSAValue, w: Writer) -> dict[str, str]:
        return {f"{w.name(value)}_address": self._state(value, w)} if is_memref(value.type) else {}

    def before(self, op: Operation, w: Writer) -> None:
        if (user := about_to_run(op, w)) is None or not _is_understood(user):
            return
        for value in _addresses(user, w):
            if is_memref(value.type):
                subject, state = subject_of(user, value), self._state(value, w)
                describe = partial(
                    self._undefined.origins.describe, subject, "is an address", False
                )
                w.report(f"{state} > {UNREPORTED}", describe, [state], user)

    def after(self, op: Operation, w: Writer) -> None:
        if not (op.results and is_memref(op.results[0].type) and _is_understood(op)) or op.regions:
            return
        name, state = w.name(op.results[0]), None
        if rule_of(op, IsPoison):
            state = self._undefined.origin(op, "poison")
        elif picks_a_whole_value(op):
            state = self._undefined.of(w.name(op.operands[0]))
        elif op.operands and is_memref(op.operands[0].type) and name != w.name(op.operands[0]):
            state = self._state(op.operands[0], w)
        if state:
            w.line(f"{name} = {self._with_state}({name}, {state})")


def _addresses(op: Operation, w: Writer) -> Sequence[SSAValue]:
    """The memrefs that the op accesses, or frees for certain."""
    describe_effects(op, effects := BufferEffects(op))
    is_dealloc = Access.RELEASE in effects.accesses.values()
    return op.operands if is_dealloc else accessed_operands(op, w)


def _is_understood(op: Operation) -> bool:
    """Code that we cannot see may ignore a memref that it gets."""
    return has_own_emitter(op) and not rule_of(op, MakesCall)
