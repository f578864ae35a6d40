"""Which blocks of a program have run. New ones show that an input is worth varying."""

import sys
from collections.abc import Collection, Iterable
from functools import partial
from importlib.util import find_spec

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr

from ...diagnostics import Diagnostic
from ...dialects.names import name_of, stands_for
from ...semantics.conventions import HoldsOneOp
from ...semantics.flow import edges_of
from ...semantics.functions import body_of
from ...semantics.integer_ops import constant_of
from ...semantics.loops import AppliedMap, Bound, is_parallel_loop, loops_of
from ...semantics.table import rule_of
from .interface import Stopped
from .probes import mark


def _is_control_flow(op: Operation) -> bool:
    """Whether the op's blocks run as they stand, and not for many elements at once."""
    if not op.regions or rule_of(op, HoldsOneOp):
        return False
    return bool(edges_of(op)) or is_parallel_loop(op) or body_of(op) is not None


def _blocks(module: ModuleOp) -> list[Block]:
    owners = filter(_is_control_flow, module.walk())
    return [block for op in owners for region in op.regions for block in region.blocks]


class Coverage:
    """The blocks of one module, by number."""

    def __init__(self, module: ModuleOp) -> None:
        self._blocks = _blocks(module)
        self._numbers = {block: number for number, block in enumerate(self._blocks)}
        self._is_complete = True
        self._entered: set[int] = set()
        self.compared: set[int] = set()
        """Those that ran on an input which was compared."""
        self.interpreted = 0
        """The blocks of a long run that were not compiled after all."""
        self.most_interpreted = sys.maxsize

    def mark_blocks(self, copy: ModuleOp, *, may_be_compiled: bool) -> None:
        """Have each block of a copy of the module note that it runs."""
        enter = self._enter_in_a_long_run if may_be_compiled else self._entered.add
        # Without Numba every step of a long run is one of Python, and must count as that.
        may_be_compiled = may_be_compiled and find_spec("numba") is not None
        self._is_complete &= not may_be_compiled
        for number, block in enumerate(_blocks(copy)):
            mark(block, partial(enter, number), may_be_compiled=may_be_compiled)

    def _enter_in_a_long_run(self, number: int) -> None:
        """Its budget of steps counts on compiled loops, and Python is a hundred times slower."""
        self._entered.add(number)
        self.interpreted += 1
        if self.interpreted > self.most_interpreted:
            message = f"still running after {self.most_interpreted} steps that we cannot compile"
            raise Stopped(Diagnostic("work-limit", message), is_fault=False)

    def take(self) -> frozenset[int]:
        """The blocks that have run since the last call."""
        entered = frozenset(self._entered)
        self._entered.clear()
        return entered

    def has_missed(self, ops: Iterable[Operation]) -> bool:
        """Whether a block of one of these ops does something, and never ran."""
        blocks = (block for op in ops for region in op.regions for block in region.blocks)
        counted = (block for block in blocks if block in self._numbers)
        ran = self._ran()
        return any(block not in ran and _first_deed(block) for block in counted)

    def _ran(self) -> set[Block]:
        """Compiled code notes no block, but the body of a loop that is never empty has run."""
        ran = {self._blocks[number] for number in self.compared}
        for block in () if self._is_complete else self._blocks:
            loop = block.parent_op()
            if loop is not None and loop.parent in ran and _is_never_empty(loop):
                ran.add(block)
        return ran

    def never_ran(self) -> list[Diagnostic]:
        """The first op of each outermost block that was passed by, in the functions that ran."""
        ran = self._ran()
        missed: list[Diagnostic] = []
        verb = "never ran" if self._is_complete else "never ran, or only in a compiled loop"
        for block in self._blocks:
            is_outermost = block not in ran and _around(block, self._numbers) in ran
            if is_outermost and (op := _first_written_deed(block)):
                missed.append(Diagnostic.at(op, "never-ran", f"{name_of(op)} {verb}"))
        return missed


def _constant(bound: Bound) -> int | None:
    if isinstance(bound, AppliedMap):
        [first, *others] = bound.map.results
        return first.value if isinstance(first, AffineConstantExpr) and not others else None
    if isinstance(bound, SSAValue):
        return constant_of(bound)
    return bound if isinstance(bound, int) else None


def _is_never_empty(op: Operation) -> bool:
    """Whether it is a loop, and its bounds are constants that give it a turn."""
    bounds = [(_constant(each.lower), _constant(each.upper)) for each in loops_of(op) or ()]
    has_turn = [low is not None and end is not None and 0 <= low < end for low, end in bounds]
    return bool(has_turn) and all(has_turn)


def _around(block: Block, counted: Collection[Block]) -> Block | None:
    """The counted block through which control comes to this one."""
    if block.parent is not None and block is not block.parent.first_block:
        return block.parent.first_block
    outer = block.parent_block()
    while outer is not None and outer not in counted:
        outer = outer.parent_block()
    return outer


def _first_written_deed(block: Block) -> Operation | None:
    """None too for a case that only an expansion has, as when a `tosa.add` may broadcast."""
    owner = block.parent_op()
    if owner is None or stands_for(owner) is None:
        return _first_deed(block)
    written = (op for op in block.walk() if op.location is not owner.location)
    return next(filter(_is_deed, written), None)


def _first_deed(block: Block) -> Operation | None:
    """None for a block that does nothing, such as an empty `else`."""
    return next(filter(_is_deed, block.ops), None)


def _is_deed(op: Operation) -> bool:
    return op.next_op is not None or bool(op.operands)
