"""Which blocks of a program have run. New ones show that an input is worth varying."""

from collections.abc import Collection
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from ...diagnostics import Diagnostic
from ...diagnostics.diagnostic import name_of
from .probes import mark

_CONTROL_FLOW = {
    *("func.func", "affine.for", "affine.if", "affine.parallel", "scf.execute_region", "scf.for"),
    *("scf.forall", "scf.if", "scf.index_switch", "scf.parallel", "scf.while"),
}


def _blocks(module: ModuleOp) -> list[Block]:
    owners = (op for op in module.walk() if op.name in _CONTROL_FLOW)
    return [block for op in owners for region in op.regions for block in region.blocks]


class Coverage:
    """The blocks of one module, by number."""

    def __init__(self, module: ModuleOp) -> None:
        self._blocks = _blocks(module)
        self._is_complete = True
        self._entered: set[int] = set()
        self.compared: set[int] = set()
        """Those that ran on an input which was compared."""

    def mark_blocks(self, copy: ModuleOp, *, may_be_compiled: bool) -> None:
        """Have each block of a copy of the module note that it runs."""
        self._is_complete &= not may_be_compiled
        for number, block in enumerate(_blocks(copy)):
            mark(block, partial(self._entered.add, number), may_be_compiled=may_be_compiled)

    def take(self) -> frozenset[int]:
        """The blocks that have run since the last call."""
        entered = frozenset(self._entered)
        self._entered.clear()
        return entered

    def never_ran(self) -> list[Diagnostic]:
        """The first op of each outermost block that was passed by, in the functions that ran."""
        ran = {self._blocks[number] for number in self.compared}
        missed: list[Diagnostic] = []
        counted = set(self._blocks)
        verb = "never ran" if self._is_complete else "never ran, or only in a compiled loop"
        for block in self._blocks:
            if block not in ran and _around(block, counted) in ran and (op := _first_deed(block)):
                missed.append(Diagnostic.at(op, "never-ran", f"{name_of(op)} {verb}"))
        return missed


def _around(block: Block, counted: Collection[Block]) -> Block | None:
    """The counted block through which control comes to this one."""
    if block.parent is not None and block is not block.parent.first_block:
        return block.parent.first_block
    outer = block.parent_block()
    while outer is not None and outer not in counted:
        outer = outer.parent_block()
    return outer


def _first_deed(block: Block) -> Operation | None:
    """None for a block that does nothing, such as an empty `else`."""
    return next((op for op in block.ops if op is not block.last_op or op.operands), None)
