"""Proves that nothing reads a fresh buffer or tensor before all of it is written.

Nearly every allocation of a correct model is of this kind: the next op fills it. It then begins
no undefined value, and a module with no other origin needs no sanitizer for them at all.
"""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ...dialects.check import HoldsOp, RequireOp
from ...dialects.types import is_memref, is_tensor
from ...semantics.buffer_effects import Access, BufferEffects
from ...semantics.buffer_rules import describe, is_dense


class _Touch(NamedTuple):
    """An op that may read or write the elements of an allocation."""

    op: Operation
    overwrites_all: bool


class Overwrites:
    """The proofs for one module."""

    def __init__(self) -> None:
        self._numbers: dict[Block, dict[Operation, int]] = {}

    def is_written_first(self, fresh: SSAValue) -> bool:
        """Whether the first contents of this result are sure to stay unread."""
        touches = list(_touches(fresh))
        if not touches:
            return True
        assert isinstance(fresh.owner, Operation)
        block = fresh.owner.parent
        # A tensor never changes, and the gaps of a strided buffer are never written.
        if block is None or not (is_memref(fresh.type) and is_dense(fresh)):
            return False
        places = [self._place(touch.op, block) for touch in touches]
        first = min(places)
        return all(
            touch.overwrites_all and touch.op.parent is block
            for touch, place in zip(touches, places, strict=True)
            if place == first
        )

    def _place(self, op: Operation, block: Block) -> int:
        """The number of the op in `block` that holds `op`. Other blocks come after them all."""
        if block not in self._numbers:
            self._numbers[block] = {each: number for number, each in enumerate(block.ops)}
        numbers = self._numbers[block]
        holder = block.find_ancestor_op_in_block(op)
        return len(numbers) if holder is None else numbers[holder]


def _touches(fresh: SSAValue) -> Iterator[_Touch]:
    """Through the value itself, or through any view of it."""
    pending = [(fresh, True)]
    while pending:
        value, is_whole = pending.pop()
        for use in value.uses:
            user = use.operation
            # A check reads elements only where the op that it guards reads them too.
            if isinstance(user, RequireOp | HoldsOp):
                continue
            effects = BufferEffects(user)
            if not describe(user, effects):
                yield _Touch(user, overwrites_all=False)
                continue
            access = effects.accesses.get(use.index, Access.READ)
            is_handed_on = any(value in aliases for aliases in effects.aliases.values())
            if access is not Access.NONE or is_handed_on:
                yield _Touch(user, is_whole and access is Access.OVERWRITE)
            for result, view in effects.views.items():
                if view.source is not value:
                    continue
                if is_tensor(result.type) == is_tensor(value.type):
                    pending.append((result, is_whole and view.same_bytes))
                else:
                    yield _Touch(user, overwrites_all=False)
