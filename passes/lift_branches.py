"""Turns branches between blocks back into `scf` loops and ifs, which the executor can compile.

Small patterns are replaced until none is left, innermost first, so all that `convert-scf-to-cf`
makes comes back. Other control flow, such as a loop with two exits, stays as it is.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, i1, i32
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from ..analysis.dominance import DominatorTree
from ..dialects.types import width_of
from ..semantics.integer_ops import constant_of, predicate_of

OpT = TypeVar("OpT", bound=Operation)
_BRANCHES = (cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp)
_DEEPEST = 40
"""A long chain of tests would nest deeper than the code that walks it can follow."""


class Jump(NamedTuple):
    target: Block
    values: Sequence[SSAValue]


def jumps_of(branch: Operation, operands: Sequence[SSAValue] | None = None) -> list[Jump]:
    """Where a branch can go. The values for its successors are its last operands."""
    values = list(branch.operands if operands is None else operands)
    jumps: list[Jump] = []
    for target in reversed(branch.successors):
        start = len(values) - len(target.args)
        jumps.insert(0, Jump(target, values[start:]))
        del values[start:]
    return jumps


def new_branch(like: Operation, flag: SSAValue | None, jumps: Sequence[Jump]) -> Operation:
    """A `cf` op that decides as `like` does, by the `flag` if it needs one."""
    first, *others = jumps
    if flag is None:
        made = cf.BranchOp(first.target, *first.values)
    elif like.name.endswith("cond_br"):
        made = cf.ConditionalBranchOp(flag, *first, *others[0])
    else:
        counts = [len(jump.values) for jump in others]
        properties = {
            "case_operand_segments": DenseArrayBase.from_list(i32, counts),
            "operandSegmentSizes": DenseArrayBase.from_list(
                i32, [1, len(first.values), sum(counts)]
            ),
        }
        cases = like.get_attr_or_prop("case_values")
        made = cf.SwitchOp.create(
            operands=[flag, *(value for jump in jumps for value in jump.values)],
            successors=[jump.target for jump in jumps],
            properties=properties if cases is None else {**properties, "case_values": cases},
        )
    made.location = like.location
    return made


def lift_branches(region: Region) -> None:
    """In place. Every block must be reachable."""
    blocks = DominatorTree(region).reachable
    ends = [block.last_op for block in blocks]
    if len(blocks) > 1 and all(isinstance(op, _BRANCHES) for op in ends if op and op.successors):
        _drop_constant_arguments(blocks)
        _Lifter(blocks).run()


def _terminator(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def _drop_constant_arguments(blocks: Sequence[Block]) -> None:
    """A block argument that only ever gets one value is that value."""
    has_changed = True
    while has_changed:
        has_changed = False
        for block in blocks[1:]:
            branches = list(dict.fromkeys(use.operation for use in block.uses))
            incoming = [j.values for op in branches for j in jumps_of(op) if j.target is block]
            sole: dict[int, SSAValue] = {}
            for argument in block.args:
                sources = {values[argument.index] for values in incoming} - {argument}
                if len(sources) == 1 and not sources & set(block.args):
                    sole[argument.index] = sources.pop()
            if sole:
                _drop_arguments(block, sole, branches)
                has_changed = True


def _drop_arguments(block: Block, sole: dict[int, SSAValue], branches: Sequence[Operation]) -> None:
    for branch in branches:
        jumps = [
            Jump(target, [v for n, v in enumerate(values) if target is not block or n not in sole])
            for target, values in jumps_of(branch)
        ]
        flag = None if isinstance(branch, cf.BranchOp) else branch.operands[0]
        Rewriter.replace_op(branch, new_branch(branch, flag, jumps))
    for number in sorted(sole, reverse=True):
        block.args[number].replace_all_uses_with(sole[number])
        block.erase_arg(block.args[number])


class _Arm(NamedTuple):
    """A way from a branch to `end`: at once, or through a block that nothing else leads to."""

    block: Block | None
    end: Jump


def _placed(op: OpT, like: Operation) -> OpT:
    op.location = like.location
    return op


def _move_ops(source: Block, target: Block) -> None:
    for op in list(source.ops):
        op.detach()
        target.add_op(op)


def _erase_terminator(block: Block) -> None:
    block.erase_op(_terminator(block))


def _erase_block(block: Block) -> None:
    assert block.parent is not None
    block.parent.detach_block(block)


def _is_inside(op: Operation | Block | None, blocks: Sequence[Block | None]) -> bool:
    while op is not None:
        if op in blocks:
            return True
        op = op.parent_block()
    return False


class _Lifter:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self._depths = Counter[Block]()
        """How deeply the ops that we have put into each block are nested."""

    def run(self) -> None:
        has_changed = True
        while has_changed:
            has_changed = False
            for block in self._blocks:
                while block.parent is not None and self._simplify(block):
                    has_changed = True
            self._blocks = [block for block in self._blocks if block.parent is not None]

    def _simplify(self, block: Block) -> bool:
        branch = _terminator(block)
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
        end = _terminator(jump.target)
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
            end = _terminator(jump.target)
            if end.name != "ub.unreachable" or not self._is_only_reached_from(block, jump):
                continue
            last = end.prev_op
            if not (isinstance(last, cf.AssertOp) and constant_of(last.arg) == 0):
                never = _placed(arith.ConstantOp(IntegerAttr(0, i1)), end)
                last = _placed(cf.AssertOp(never, StringAttr("it is reached")), end)
                jump.target.insert_ops_before([never, last], end)
            block.erase_op(branch)
            sources = [jump.target, None] if side == 0 else [None, jump.target]
            bodies = [self._body(block, s, Block(), _placed(scf.YieldOp(), end)) for s in sources]
            block.add_op(_placed(scf.IfOp(branch.cond, [], *bodies), branch))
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
            self._body(block, arm.block, Block(), _placed(scf.YieldOp(*arm.end.values), branch))
            for arm in arms
        ]
        choice = _placed(scf.IfOp(condition, target.arg_types, *bodies), branch)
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
        region = self._body(header, arm.block, body, _placed(scf.YieldOp(*carried), branch))
        header.erase_op(branch)
        header.erase_op(test)
        if advanced.first_use is None and isinstance(advanced.owner, Operation):
            Rewriter.erase_op(advanced.owner)
        start, *initial = header.args
        later = [
            [use for use in each.uses if not _is_inside(use.operation, [body])] for each in initial
        ]
        for outer, inner in zip(header.args, body.args, strict=True):
            inner.name_hint = outer.name_hint
            outer.replace_all_uses_with(inner)
        loop = _placed(scf.ForOp(start, end, step, initial, region), branch)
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
        again = _placed(scf.YieldOp(*arm.end.values), branch)
        after_region = self._body(header, arm.block, after, again)
        leave = new_branch(branch, None, [exit])
        _move_ops(header, before)
        header.add_op(leave)
        if is_negated:
            true = _placed(arith.ConstantOp(IntegerAttr(-1, i1)), branch)
            before.add_ops([true, negation := _placed(arith.XOrIOp(condition, true), branch)])
            condition = negation.result
        # What the header defines must be passed on to the body, and to the code after the loop.
        defined = [*header.args, *(result for op in before.ops for result in op.results)]
        outside = {v: [u for u in v.uses if not _is_inside(u.operation, [before])] for v in defined}
        passed = [value for value in defined if outside[value]]
        before.add_op(_placed(scf.ConditionOp(condition, *passed), branch))
        for outer, inner in zip(header.args, before.args, strict=True):
            inner.name_hint = outer.name_hint
            outer.replace_all_uses_with(inner)
        types = [value.type for value in passed]
        loop = _placed(scf.WhileOp(header.args, types, Region(before), after_region), branch)
        header.insert_op_before(loop, leave)
        for value, result in zip(passed, loop.results, strict=True):
            argument = after.insert_arg(value.type, len(after.args))
            for use in outside[value]:
                is_in_body = _is_inside(use.operation, [after])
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
        use.operation is not test and not _is_inside(use.operation, [arm.block])
        for use in counter.uses
    ):
        return None
    step, end = constant_of(advance.rhs), constant_of(test.rhs)
    if step is None or step < 1 or _is_inside(advance.rhs.owner, [arm.block]):
        return None
    greatest = (1 << (width_of(counter.type) or 1) - 1) - 1
    if step > 1 and (end is None or end - 1 + step > greatest):
        return None
    return test.rhs, advance.rhs
