"""Replaces small patterns of blocks by `scf` ops until none is left, the innermost first."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import IntegerAttr, StringAttr, i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from ...dialects.types import width_of
from ...semantics.integer_ops import constant_of, predicate_of
from .jumps import Jump, is_inside, jumps_of, new_branch, placed, terminator

_DEEPEST = 40
"""A long chain of tests would nest deeper than the code that walks it can follow."""


class _Arm(NamedTuple):
    """A way from a branch to `end`: at once, or through a block that nothing else leads to."""

    block: Block | None
    end: Jump


def _move_ops(source: Block, target: Block) -> None:
    for op in list(source.ops):
        op.detach()
        target.add_op(op)


def _erase_terminator(block: Block) -> None:
    block.erase_op(terminator(block))


def _erase_block(block: Block) -> None:
    assert block.parent is not None
    block.parent.detach_block(block)


def _negation(block: Block, condition: SSAValue, like: Operation) -> SSAValue:
    true = placed(arith.ConstantOp(IntegerAttr(-1, i1)), like)
    negation = placed(arith.XOrIOp(condition, true), like)
    block.add_ops([true, negation])
    return negation.result


class Lifter:
    def __init__(self) -> None:
        self._depths = Counter[Block]()
        """How deeply the ops that we have put into each block are nested."""

    def run(self, blocks: Sequence[Block]) -> None:
        """In reverse postorder, each op moves at most once in a sweep."""
        has_changed = True
        while has_changed:
            has_changed = False
            for block in blocks:
                while block.parent is not None and self._simplify(block):
                    has_changed = True
            blocks = [block for block in blocks if block.parent is not None]

    def _simplify(self, block: Block) -> bool:
        branch = terminator(block)
        if isinstance(branch, cf.BranchOp):
            return self._merge(block, branch)
        if isinstance(branch, cf.ConditionalBranchOp):
            ways = [self._arms(block, jump) for jump in jumps_of(branch)]
            return (
                self._lift_failure(block, branch)
                or self._lift_if(block, branch, ways)
                or self._lift_loop(block, branch, ways)
            )
        return False

    def _is_only_reached_from(self, block: Block, jump: Jump) -> bool:
        return jump.target is not block and not jump.target.args and jump.target.has_one_use()

    def _merge(self, block: Block, branch: cf.BranchOp) -> bool:
        [jump] = jumps_of(branch)
        if jump.target is block or not jump.target.has_one_use():
            return False
        block.erase_op(branch)
        for argument, value in zip(jump.target.args, jump.values, strict=True):
            argument.replace_all_uses_with(value)
        self._depths[block] = max(self._depths[block], self._depths[jump.target])
        _move_ops(jump.target, block)
        _erase_block(jump.target)
        return True

    def _arms(self, block: Block, jump: Jump) -> list[_Arm]:
        arms = [_Arm(None, jump)]
        end = terminator(jump.target)
        is_shallow = self._depths[jump.target] < _DEEPEST
        if self._is_only_reached_from(block, jump) and isinstance(end, cf.BranchOp) and is_shallow:
            arms.insert(0, _Arm(jump.target, jumps_of(end)[0]))
        return arms

    def _body(self, parent: Block, source: Block | None, body: Block, end: Operation) -> Region:
        """`body`, with the ops of `source` but for its terminator, and then `end`."""
        if source is not None:
            self._depths[parent] = max(self._depths[parent], self._depths[source] + 1)
            _erase_terminator(source)
            _move_ops(source, body)
            _erase_block(source)
        body.add_op(end)
        return Region(body)

    def _lift_failure(self, block: Block, branch: cf.ConditionalBranchOp) -> bool:
        """One side ends the program, so the other needs no block of its own."""
        jumps = jumps_of(branch)
        for side, jump in enumerate(jumps):
            end = terminator(jump.target)
            if end.name != "ub.unreachable" or not self._is_only_reached_from(block, jump):
                continue
            last = end.prev_op
            if not (isinstance(last, cf.AssertOp) and constant_of(last.arg) == 0):
                never = placed(arith.ConstantOp(IntegerAttr(0, i1)), end)
                last = placed(cf.AssertOp(never, StringAttr("it is reached")), end)
                jump.target.insert_ops_before([never, last], end)
            block.erase_op(branch)
            if last is jump.target.first_op:
                holds = _negation(block, branch.cond, branch) if side == 0 else branch.cond
                block.add_op(placed(cf.AssertOp(holds, last.msg), last))
                jump.target.drop_all_references()
                _erase_block(jump.target)
            else:
                sources = [jump.target, None] if side == 0 else [None, jump.target]
                bodies = [
                    self._body(block, s, Block(), placed(scf.YieldOp(), end)) for s in sources
                ]
                block.add_op(placed(scf.IfOp(branch.cond, [], bodies[0], bodies[1]), branch))
            block.add_op(new_branch(branch, None, [jumps[1 - side]]))
            return True
        return False

    def _lift_if(
        self, block: Block, branch: cf.ConditionalBranchOp, ways: Sequence[Sequence[_Arm]]
    ) -> bool:
        pairs = ((a, b) for a in ways[0] for b in ways[1] if a.end.target is b.end.target)
        if (arms := next(pairs, None)) is None:
            return False
        condition, target = branch.cond, arms[0].end.target
        block.erase_op(branch)
        bodies = [
            self._body(block, arm.block, Block(), placed(scf.YieldOp(*arm.end.values), branch))
            for arm in arms
        ]
        choice = placed(scf.IfOp(condition, target.arg_types, bodies[0], bodies[1]), branch)
        block.add_ops([choice, new_branch(branch, None, [Jump(target, choice.results)])])
        return True

    def _lift_loop(
        self, header: Block, branch: cf.ConditionalBranchOp, ways: Sequence[Sequence[_Arm]]
    ) -> bool:
        for side, arms in enumerate(ways):
            if arms[0].end.target is header and self._depths[header] < _DEEPEST:
                exit = jumps_of(branch)[1 - side]
                if side == 0 and (bounds := _counted(header, branch, arms[0])):
                    self._lift_for(header, branch, arms[0], exit, *bounds)
                else:
                    self._lift_while(header, branch, arms[0], exit, is_negated=side == 1)
                return True
        return False

    def _lift_for(
        self,
        header: Block,
        branch: cf.ConditionalBranchOp,
        arm: _Arm,
        exit: Jump,
        end: SSAValue,
        step: SSAValue,
    ) -> None:
        test, (advanced, *carried) = branch.cond.owner, arm.end.values
        assert isinstance(test, Operation)
        body = Block(arg_types=header.arg_types)
        region = self._body(header, arm.block, body, placed(scf.YieldOp(*carried), branch))
        header.erase_op(branch)
        header.erase_op(test)
        if advanced.first_use is None and isinstance(advanced.owner, Operation):
            Rewriter.erase_op(advanced.owner)
        start, *initial = header.args
        later = [
            [use for use in each.uses if not is_inside(use.operation, [body])] for each in initial
        ]
        for outer, inner in zip(header.args, body.args, strict=True):
            inner.name_hint = outer.name_hint
            outer.replace_all_uses_with(inner)
        loop = placed(scf.ForOp(start, end, step, initial, region), branch)
        for uses, result in zip(later, loop.results, strict=True):
            for use in uses:
                use.operation.operands[use.index] = result
        final = dict[SSAValue, SSAValue](zip(initial, loop.results, strict=True))
        exit = Jump(exit.target, [final.get(each, each) for each in exit.values])
        header.add_ops([loop, new_branch(branch, None, [exit])])

    def _lift_while(
        self,
        header: Block,
        branch: cf.ConditionalBranchOp,
        arm: _Arm,
        exit: Jump,
        *,
        is_negated: bool,
    ) -> None:
        self._depths[header] += 1
        before, after, condition = Block(arg_types=header.arg_types), Block(), branch.cond
        header.erase_op(branch)
        again = placed(scf.YieldOp(*arm.end.values), branch)
        after_region = self._body(header, arm.block, after, again)
        leave = new_branch(branch, None, [exit])
        _move_ops(header, before)
        header.add_op(leave)
        if is_negated:
            condition = _negation(before, condition, branch)
        # What the header defines must be passed on to the body, and to the code after the loop.
        defined = [*header.args, *(result for op in before.ops for result in op.results)]
        outside = {v: [u for u in v.uses if not is_inside(u.operation, [before])] for v in defined}
        passed = [value for value in defined if outside[value]]
        before.add_op(placed(scf.ConditionOp(condition, *passed), branch))
        for outer, inner in zip(header.args, before.args, strict=True):
            inner.name_hint = outer.name_hint
            outer.replace_all_uses_with(inner)
        types = [value.type for value in passed]
        loop = placed(scf.WhileOp(header.args, types, Region(before), after_region), branch)
        header.insert_op_before(loop, leave)
        for value, result in zip(passed, loop.results, strict=True):
            argument = after.insert_arg(value.type, len(after.args))
            for use in outside[value]:
                is_in_body = is_inside(use.operation, [after])
                use.operation.operands[use.index] = argument if is_in_body else result


def _counted(
    header: Block, branch: cf.ConditionalBranchOp, arm: _Arm
) -> tuple[SSAValue, SSAValue] | None:
    """The end and the step, if the loop counts up its first argument, and no step can wrap."""
    test = header.first_op
    if not (header.args and isinstance(test, arith.CmpiOp) and test.next_op is branch):
        return None
    counter, advance = header.args[0], arm.end.values[0].owner
    if branch.cond is not test.result or not test.result.has_one_use():
        return None
    if predicate_of(test) != "slt" or test.lhs is not counter or test.rhs.owner is header:
        return None
    if not isinstance(advance, arith.AddiOp) or advance.lhs is not counter:
        return None
    if any(
        use.operation is not test and not is_inside(use.operation, [arm.block])
        for use in counter.uses
    ):
        return None
    step, end = constant_of(advance.rhs), constant_of(test.rhs)
    if step is None or step < 1 or is_inside(advance.rhs.owner, [arm.block]):
        return None
    greatest = (1 << (width_of(counter.type) or 1) - 1) - 1
    if step > 1 and (end is None or end - 1 + step > greatest):
        return None
    return test.rhs, advance.rhs
