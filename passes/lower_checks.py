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
from ..diagnostics.positions import Position, origin_of, position_in, position_of
from ..dialects.check import HoldsOp, RequireOp
from ..dialects.check.ranges import widths_of
from ..dialects.check.terms import atoms_of, subjects
from ..dialects.mlir.memref_ops import GenericAtomicRMWOp
from .condition_lowering import ConditionLowering, OpBuilder
from .failure_calls import call_on_failure
from .failure_printing import FailurePrinter
from .insert_checks import Unchecked, warn_of
from .portable_conditions import PortableEmitter, PortableLowering

_INDEX_BITS = {"assert": None, "call": 64, "riscv": 32}
"""For each form, the width within which its conditions must compute, if any."""
_Known = ChainMap[Hashable, Operation]


@dataclass(frozen=True)
class _Messages:
    """What a failed check says, and in which ops."""

    names_op: bool
    printer: FailurePrinter | None
    portable_bits: int | None
    """The width of an index, if conditions must take the portable form."""

    def emitter(self, block: Block, before: Operation, known: _Known) -> OpBuilder:
        return (OpBuilder if self.portable_bits is None else PortableEmitter)(block, before, known)


@collector_paused()
def lower_checks(
    root: Operation,
    *,
    verbose: bool = True,
    prints_values: bool = False,
    portable_bits: int | None = None,
) -> None:
    """`verbose` puts the op in each message. `prints_values` adds code that prints a failure."""
    messages = _Messages(verbose, FailurePrinter() if prints_values else None, portable_bits)
    for atomic in [op for op in root.walk() if isinstance(op, GenericAtomicRMWOp)]:
        _empty_of_checks(atomic, messages)
    _lower_regions(root, ChainMap(), messages)
    if messages.printer is not None:
        messages.printer.finish()


def _empty_of_checks(atomic: GenericAtomicRMWOp, messages: _Messages) -> None:
    """MLIR allows no assert in its body, so a check goes before the op, or is given up."""
    block, given_up = atomic.parent, Unchecked()
    assert block is not None
    for check in [op for op in atomic.walk() if isinstance(op, RequireOp)]:
        read = (check.operands[number] for number in subjects(atoms_of(check.condition.data)))
        if check.parent_op() is atomic and not any(atomic.is_ancestor(each.owner) for each in read):
            emit = messages.emitter(block, atomic, ChainMap())
            holds = _lowering(check, emit, messages).condition(check.condition.data)
            if not any(atomic.is_ancestor(each.owner) for each in check.operands):
                _print_failure(holds, None, check, emit, messages)
            _assert(holds, check, emit, messages)
        else:
            given_up.append((check.guarded_op() or check, f"inside {atomic.name}"))
        Rewriter.erase_op(check)
    warn_of(given_up)


def _lower_regions(
    op: Operation, known: ChainMap[Hashable, Operation], messages: _Messages
) -> None:
    if op.has_trait(IsolatedFromAbove):
        known = ChainMap()
    for region in op.regions:
        # The entry block dominates the others.
        shared = known.new_child()
        for block in region.blocks:
            _lower_block(
                block, shared if block is region.first_block else shared.new_child(), messages
            )


def _lower_block(block: Block, known: ChainMap[Hashable, Operation], messages: _Messages) -> None:
    so_far: SSAValue | None = None
    for op in block.ops:
        if not isinstance(op, RequireOp | HoldsOp):
            if op.regions:
                _lower_regions(op, known, messages)
            continue
        emit = messages.emitter(block, op, known)
        holds = _lowering(op, emit, messages).condition(op.condition.data)
        if isinstance(op, HoldsOp):
            op.result.replace_all_uses_with(holds)
        else:
            _print_failure(holds, so_far, op, emit, messages)
            so_far = holds if so_far is None else emit.binary(arith.AndIOp, so_far, holds)
            if not op.reports_with(op.next_op):
                _assert(so_far, op, emit, messages)
                so_far = None
        Rewriter.erase_op(op)


def _lowering(op: RequireOp | HoldsOp, emit: OpBuilder, messages: _Messages) -> ConditionLowering:
    operands = tuple(op.operands)
    types = [operand.type for operand in operands]
    if (bits := messages.portable_bits) is not None:
        return PortableLowering(emit, operands, types, widths_of(types), index_bits=bits)
    return ConditionLowering(emit, operands, types, widths_of(types))


def _position(check: RequireOp) -> Position | None:
    return position_in(check.at) if check.at else position_of(check.guarded_op() or check)


def _print_failure(
    holds: SSAValue, so_far: SSAValue | None, check: RequireOp, emit: OpBuilder, messages: _Messages
) -> None:
    """Of the checks that share one assert, the first that fails is printed."""
    if messages.printer is not None:
        fails = emit.binary(arith.XOrIOp, holds, emit.constant(1, 1))
        fails = fails if so_far is None else emit.binary(arith.AndIOp, so_far, fails)
        heading = (
            f"{_position(check) or '<unknown>'}: error: {check.op_name.data}: {check.reason.data}"
        )
        messages.printer.print_if(fails, check, heading, _lowering(check, emit, messages))


def _assert(holds: SSAValue, check: RequireOp, emit: OpBuilder, messages: _Messages) -> None:
    op = check.guarded_op()
    text = check.op_name.data if op is None else op_text(op)
    message = AssertMessage(
        text if messages.names_op else None,
        check.reason.data,
        _position(check),
        origin_of(op or check),
    )
    properties = {"msg": StringAttr(str(message))}
    emit.add(cf.AssertOp.create(operands=[holds], properties=properties, location=check.location))


@dataclass(frozen=True)
class LowerChecksPass(ModulePass):
    """Lower the `check` dialect to `arith`, `scf` and `cf.assert`."""

    name = "lower-checks"

    verbose_level: int = 1
    """1 prints the op in each message, and 0 leaves it out. 2 also prints the values."""
    form: str = "assert"
    """With `call` or `riscv`, a failure calls `@check_failed`, and the ops suit small backends."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.verbose_level not in (0, 1, 2):
            raise PassFailedException(f"verbose-level must be 0, 1 or 2, not {self.verbose_level}")
        if self.form not in _INDEX_BITS:
            raise PassFailedException(f"form must be assert, call or riscv, not {self.form}")
        calls = self.form != "assert"
        if calls and self.verbose_level == 2:
            raise PassFailedException(f"form={self.form} cannot print values: use verbose-level=1")
        lower_checks(
            op,
            verbose=self.verbose_level > 0,
            prints_values=self.verbose_level == 2,
            portable_bits=_INDEX_BITS[self.form],
        )
        if calls:
            call_on_failure(op, in_riscv=self.form == "riscv")
