"""The checks of an op's expansion that can be stated before the op, where the op itself stays.

A copy of the op is expanded in a function of its own, which gets its checks and has them proved.
A check that is left comes back if it needs no more than plain computations on the op's operands.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import ConstantLike, MemoryEffectKind, get_effects

from ..analysis.bounds.check_outcomes import CheckOutcome, judge_checks
from ..dialects.check import RequireOp
from ..dialects.names import name_of
from ..dialects.types import is_memref
from ..semantics.expansions import expansion_of
from ..semantics.shapes import Like, result_shape
from ..verifiers import requirements_of
from .expand import Expander, refusal_of

_INSIDE = "what its expansion checks on the way"


def checks_before(op: Operation, insert: Callable[[Operation], Sequence[str]]) -> list[str]:
    """Put the checks before `op`, and name those that cannot stand there.

    `insert` adds the checks of all ops under an op, and names what it leaves unchecked.
    """
    body, originals = _expanded_copy(op)
    refusals = [reason for inner in body.walk() if (reason := refusal_of(inner))]
    if refusals:
        _discard(list(body.ops))
        return refusals[:1]
    body.add_op(func.ReturnOp())
    scratch = ModuleOp([func.FuncOp("expansion", (body.arg_types, ()), Region(body))])
    gaps = list(insert(scratch))
    checked_in_place = _checked_inside(op)
    for check, outcome in judge_checks(scratch).of.items():
        if outcome is CheckOutcome.PROVED or check.op_name.data in checked_in_place:
            Rewriter.erase_op(check)
    lifted, is_complete = _liftable(body)
    copies = dict[SSAValue, SSAValue](zip(body.args, originals, strict=True))
    Rewriter.insert_op([each.clone(copies) for each in lifted], InsertPoint.before(op))
    return gaps if is_complete else [*gaps, _INSIDE]


def _checked_inside(op: Operation) -> set[str]:
    """The names of the ops in its regions that get their own checks, where they stand."""
    names: set[str] = set()
    for inner in op.walk():
        requirements = requirements_of(inner)
        if expansion_of(inner) or (requirements is not None and requirements.checks):
            names.add(name_of(inner))
    return names - {name_of(op)}


def _expanded_copy(op: Operation) -> tuple[Block, list[SSAValue]]:
    """A block with the expansion, and the value of the program for each of its arguments."""
    # It is expanded beside the op, since an expansion may look at what defines its operands.
    start, copy = op.prev_op, op.clone()
    assert op.parent is not None
    op.parent.insert_op_before(copy, op)
    Expander().run([copy])
    made: list[Operation] = []
    while (last := op.prev_op) is not start and last is not None:
        last.detach()
        made.append(last)
    body = Block(made[::-1])
    inside = set(body.walk())
    stand_ins: dict[SSAValue, SSAValue] = {}
    originals: list[SSAValue] = []
    for inner in list(body.walk()):
        for number, operand in enumerate(inner.operands):
            owner = operand.owner
            if (owner if isinstance(owner, Operation) else owner.parent_op()) in inside:
                continue
            if operand not in stand_ins:
                stand_ins[operand] = _stand_in_for(operand, body, originals)
            inner.operands[number] = stand_ins[operand]
    return body, originals


def _stand_in_for(value: SSAValue, body: Block, originals: list[SSAValue]) -> SSAValue:
    """A copy of a constant, which the prover can read; else a new argument."""
    owner = value.owner
    if isinstance(owner, Operation) and owner.get_trait(ConstantLike) and len(owner.results) == 1:
        Rewriter.insert_op(constant := owner.clone(), InsertPoint.at_start(body))
        return constant.results[0]
    originals.append(value)
    return body.insert_arg(value.type, len(body.args))


def _discard(ops: Sequence[Operation]) -> None:
    for op in reversed(ops):
        Rewriter.erase_op(op, safe_erase=False)


def _liftable(body: Block) -> tuple[list[Operation], bool]:
    """The checks that can go before the op, with what they read; and whether those are all."""
    known: set[SSAValue] = set(body.args)
    same_shape: dict[SSAValue, SSAValue] = {}
    candidates: list[Operation] = []
    is_complete, has_written = True, False
    for op in body.ops:
        if isinstance(op, RequireOp):
            # A check reads only the shape of a tensor, so any tensor of that shape will do.
            op.operands = [same_shape.get(operand, operand) for operand in op.operands]
        can_stand = not op.regions and known.issuperset(op.operands)
        if isinstance(op, RequireOp):
            if can_stand:
                candidates.append(op)
            is_complete &= can_stand
        elif can_stand and _changes_nothing(op, has_written):
            candidates.append(op)
            known.update(op.results)
        else:
            has_written |= any(_touches_memory(inner) for inner in op.walk())
            is_complete &= not any(isinstance(inner, RequireOp) for inner in op.walk())
            if isinstance(shape := result_shape(op), Like):
                for result, like in zip(op.results, shape.values, strict=False):
                    same_shape[result] = same_shape.get(like, like)
    return _needed_by_checks(candidates), is_complete


def _touches_memory(op: Operation) -> bool:
    return any(is_memref(each.type) for each in op.operands) or "callee" in op.properties


def _changes_nothing(op: Operation, has_written: bool) -> bool:
    """Whether it would give the same before the op, and may run a second time."""
    if (effects := get_effects(op)) is None:
        return False
    allowed = () if has_written else (MemoryEffectKind.READ,)
    return all(effect.kind in allowed for effect in effects)


def _needed_by_checks(ops: Sequence[Operation]) -> list[Operation]:
    needed: list[Operation] = []
    read: set[SSAValue] = set()
    for op in reversed(ops):
        if isinstance(op, RequireOp) or not read.isdisjoint(op.results):
            needed.append(op)
            read.update(op.operands)
    return needed[::-1]
