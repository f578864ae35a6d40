"""Loops that do what an elementwise op does: load an element, and store at its position."""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from ...semantics.buffer_rules import effects_of, element_bits, is_dense
from ...semantics.memory_ops import element_access
from .constants import Constants
from .extents import sizes_of
from .overwrites import Tile, loops_around


def loads_in_step(
    store: Tile, outermost: Operation, constants: Constants, *, packed: bool
) -> Iterator[SSAValue]:
    """The memref of each load whose element `store` may replace, if both start at the same byte.

    Such a load stands before the store, and has the same position. No other iteration of the loops
    from `outermost` inwards comes to that position, since it holds all of their variables.
    """
    loops = loops_around(store.op, outermost)
    is_element = element_access(store.op) is not None
    if not is_element or loops is None or not loops.keys() <= set(store.offsets):
        return
    if (layout := _layout(store.memref, constants, packed)) is None:
        return
    op = store.op
    while op := op.prev_op:
        load = element_access(op)
        if load is not None and load.stored is None:
            is_in_step = store.offsets in effects_of(op).elements.values()
            if is_in_step and _layout(load.memref, constants, packed) == layout:
                yield load.memref


def _layout(memref: SSAValue, constants: Constants, packed: bool) -> list[SSAValue | int] | None:
    """All that decides how far from its start an element lies. None if some of it is unknown."""
    factors = [element_bits(memref, packed=packed), *sizes_of(memref)[1:]]
    known = [constants(factor) or factor for factor in factors if factor is not None]
    return known if is_dense(memref) and len(known) == len(factors) else None
