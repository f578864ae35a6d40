"""Proves that nothing reads a fresh buffer or tensor before all of it is written.

Nearly every allocation of a correct model is of this kind: the next op fills it. It then begins
no undefined value, and a module with no other origin needs no sanitizer for them at all.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ...dialects.check import HoldsOp, RequireOp, Term
from ...dialects.check.terms import term
from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, is_tensor
from ...semantics.buffer_effects import Access, BufferEffects
from ...semantics.buffer_rules import describe, is_dense
from ...semantics.definedness import AccessesElement
from ...semantics.integer_ops import constant_of
from ...semantics.loops import AppliedMap, Bound, Loop, loops_of
from ...semantics.shapes import result_shape
from ...semantics.table import rule_of
from .index_ranges import Operands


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
        earliest = [touch for touch, place in zip(touches, places, strict=True) if place == first]
        if len(earliest) == 1 and _fills_in_loops(earliest[0].op, fresh, block):
            return True
        return all(touch.overwrites_all and touch.op.parent is block for touch in earliest)

    def _place(self, op: Operation, block: Block) -> int:
        """The number of the op in `block` that holds `op`. Other blocks come after them all."""
        if block not in self._numbers:
            self._numbers[block] = {each: number for number, each in enumerate(block.ops)}
        numbers = self._numbers[block]
        holder = block.find_ancestor_op_in_block(op)
        return len(numbers) if holder is None else numbers[holder]


def _fills_in_loops(store: Operation, fresh: SSAValue, block: Block) -> bool:
    """Whether it stands in a nest of `block` with just one loop over each dimension."""
    access = rule_of(store, AccessesElement)
    if access is None or access.how != "write" or store.operands[access.memref] is not fresh:
        return False
    loops: dict[SSAValue, Loop] = {}
    op: Operation | None = store
    while op is not None and op.parent is not block:
        op = op.parent_op()
        around = None if op is None or structured(op) else loops_of(op)
        if not around or not all(loop.variables for loop in around):
            return False
        loops |= {loop.variables[0]: loop for loop in around}
    describe(store, effects := BufferEffects(store))
    position = effects.elements.get(access.memref)
    if position is None or len(position) != len(loops) or set(position) != loops.keys():
        return False
    assert isinstance(fresh.owner, Operation)
    terms = Operands()
    sizes = result_shape(fresh.owner, terms)
    if not isinstance(sizes, Sequence):
        return False
    for index, size in zip(position, sizes, strict=True):
        assert isinstance(index, SSAValue)
        loop = loops[index]
        wanted = (term(0), size, term(1))
        for bound, expected in zip((loop.lower, loop.upper, loop.step), wanted, strict=True):
            if _term_of(bound, terms) != expected:
                return False
    return True


def _term_of(bound: Bound, terms: Operands) -> Term | None:
    if isinstance(bound, AppliedMap):
        results = terms.affine_map(*bound)
        return results[0] if len(results) == 1 else None
    if isinstance(bound, SSAValue):
        number = constant_of(bound)
        return terms.value(bound) if number is None else term(number)
    return term(bound) if isinstance(bound, int) else None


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
