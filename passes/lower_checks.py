"""`lower-checks`: turn the `check` dialect into `arith`, `scf` and `cf.assert`."""

from collections import ChainMap
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import PassFailedException

from ..analysis.garbage_collection import collector_paused
from ..diagnostics.assert_messages import AssertMessage, op_text
from ..diagnostics.positions import origin_of, position_in, position_of
from ..dialects.check import HoldsOp, RequireOp
from ..dialects.check.ranges import widths_of
from ..dialects.check.terms import atoms_of, subjects
from ..dialects.mlir.memref import GenericAtomicRMWOp
from .condition_lowering import ConditionLowering, Emitter
from .insert_checks import Unchecked, warn_of


@collector_paused()
def lower_checks(root: Operation, *, verbose: bool = True) -> None:
    for atomic in [op for op in root.walk() if isinstance(op, GenericAtomicRMWOp)]:
        _empty_of_checks(atomic, verbose)
    _lower_regions(root, ChainMap(), verbose)


def _empty_of_checks(atomic: GenericAtomicRMWOp, verbose: bool) -> None:
    """MLIR allows no assert in its body, so a check goes before the op, or is given up."""
    block, given_up = atomic.parent, Unchecked()
    assert block is not None
    for check in [op for op in atomic.walk() if isinstance(op, RequireOp)]:
        read = (check.operands[number] for number in subjects(atoms_of(check.condition.data)))
        if check.parent_op() is atomic and not any(atomic.is_ancestor(each.owner) for each in read):
            emit = Emitter(block, atomic, ChainMap())
            _assert(_condition(check, emit), check, emit, verbose)
        else:
            given_up.append((check.guarded_op() or check, f"inside {atomic.name}"))
        Rewriter.erase_op(check)
    warn_of(given_up)


def _lower_regions(op: Operation, known: ChainMap[Hashable, Operation], verbose: bool) -> None:
    if op.has_trait(IsolatedFromAbove):
        known = ChainMap()
    for region in op.regions:
        # The entry block dominates the others.
        shared = known.new_child()
        for block in region.blocks:
            _lower_block(
                block, shared if block is region.first_block else shared.new_child(), verbose
            )


def _lower_block(block: Block, known: ChainMap[Hashable, Operation], verbose: bool) -> None:
    so_far: SSAValue | None = None
    for op in block.ops:
        if not isinstance(op, RequireOp | HoldsOp):
            if op.regions:
                _lower_regions(op, known, verbose)
            continue
        emit = Emitter(block, op, known)
        holds = _condition(op, emit)
        if isinstance(op, HoldsOp):
            op.result.replace_all_uses_with(holds)
        else:
            so_far = holds if so_far is None else emit.binary(arith.AndIOp, so_far, holds)
            if not op.reports_with(op.next_op):
                _assert(so_far, op, emit, verbose)
                so_far = None
        Rewriter.erase_op(op)


def _condition(op: RequireOp | HoldsOp, emit: Emitter) -> SSAValue:
    operands = tuple(op.operands)
    types = [operand.type for operand in operands]
    return ConditionLowering(emit, operands, types, widths_of(types)).condition(op.condition.data)


def _assert(holds: SSAValue, check: RequireOp, emit: Emitter, verbose: bool) -> None:
    op = check.guarded_op()
    text = check.op_name.data if op is None else op_text(op)
    position = position_in(check.at) if check.at else position_of(op or check)
    message = AssertMessage(
        text if verbose else None, check.reason.data, position, origin_of(op or check)
    )
    properties = {"msg": StringAttr(str(message))}
    emit.add(cf.AssertOp.create(operands=[holds], properties=properties, location=check.location))


@dataclass(frozen=True)
class LowerChecksPass(ModulePass):
    """Lower the `check` dialect to `arith`, `scf` and `cf.assert`."""

    name = "lower-checks"

    verbose_level: int = 1
    """1 prints the op in each message; 0 leaves it out."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.verbose_level not in (0, 1):
            raise PassFailedException(f"verbose-level must be 0 or 1, not {self.verbose_level}")
        lower_checks(op, verbose=self.verbose_level == 1)
