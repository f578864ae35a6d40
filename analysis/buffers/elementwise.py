"""Loops that do what an elementwise op does: load an element, and store at its position."""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from ...semantics.buffer_effects import BufferEffects
from ...semantics.buffer_rules import describe, element_bits, is_dense
from .extents import Constants, sizes_of
from .overwrites import Tile, loops_around


def loads_in_step(
    store: Tile, outermost: Operation, constants: Constants, *, packed: bool
) -> Iterator[SSAValue]:
    """The memref of each load whose element `store` may replace, if both start at the same byte.

    Such a load stands before the store, and has the same position. No other iteration of the loops
    from `outermost` inwards comes to that position, since it holds all of their variables.
    """
    loops = loops_around(store.op, outermost)
    is_element = store.op.name in ("memref.store", "affine.store")
    if not is_element or loops is None or not loops.keys() <= set(store.offsets):
        return
    if (layout := _layout(store.memref, constants, packed)) is None:
        return
    op = store.op
    while op := op.prev_op:
        if op.name in ("memref.load", "affine.load"):
            describe(op, effects := BufferEffects(op))
            is_in_step = effects.elements.get(0) == store.offsets
            if is_in_step and _layout(op.operands[0], constants, packed) == layout:
                yield op.operands[0]


def _layout(memref: SSAValue, constants: Constants, packed: bool) -> list[SSAValue | int] | None:
    """All that decides how far from its start an element lies. None if some of it is unknown."""
    factors = [element_bits(memref, packed=packed), *sizes_of(memref)[1:]]
    known = [constants(factor) or factor for factor in factors if factor is not None]
    return known if is_dense(memref) and len(known) == len(factors) else None
