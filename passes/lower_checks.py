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

from ..analysis.collector import collector_paused
from ..diagnostics.assert_messages import AssertMessage, op_text
from ..diagnostics.positions import origin_of, position_in, position_of
from ..dialects.check import HoldsOp, RequireOp
from ..dialects.check.ranges import widths_of
from .condition_lowering import ConditionLowering, Emitter


@collector_paused()
def lower_checks(root: Operation, *, verbose: bool = True) -> None:
    _lower_regions(root, ChainMap(), verbose)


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
        emit, operands = Emitter(block, op, known), tuple(op.operands)
        types = [operand.type for operand in operands]
        lowering = ConditionLowering(emit, operands, types, widths_of(types))
        holds = lowering.condition(op.condition.data)
        if isinstance(op, HoldsOp):
            op.result.replace_all_uses_with(holds)
        else:
            so_far = holds if so_far is None else emit.binary(arith.AndIOp, so_far, holds)
            if not op.reports_with(op.next_op):
                message = {"msg": StringAttr(str(_message(op, verbose)))}
                emit.add(
                    cf.AssertOp.create(operands=[so_far], properties=message, location=op.location)
                )
                so_far = None
        Rewriter.erase_op(op)


def _message(check: RequireOp, verbose: bool) -> AssertMessage:
    op = check.guarded_op()
    text = check.op_name.data if op is None else op_text(op)
    position = position_in(check.at) if check.at else position_of(op or check)
    return AssertMessage(
        text if verbose else None, check.reason.data, position, origin_of(op or check)
    )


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
