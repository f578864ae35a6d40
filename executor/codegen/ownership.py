"""Decides which tensors may be updated in place.

A tensor is *owned* if the program made its memory. An op may *take* an owned operand, and write
into it, if no use of that tensor or of a view of it can still come. Otherwise it takes a copy.

Block arguments and the results of loops, branches and calls are owned where that leads to an
update: then every edge into them takes its value, so that a loop copies once, before it starts.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from xdsl.dialects import func, tensor
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ...analysis.dominance import successors
from ...dialects.types import is_tensor
from ...semantics.flow import branch_targets, carried_values, edges_of, is_choice
from ...semantics.loops import is_parallel_loop
from ..registry import Storage, emitter_of

Operand = tuple[Operation, int]

# A check that reads elements is followed by the op that it guards, which reads them too.
_IGNORE_ELEMENTS = ("tensor.dim", "tensor.rank", "check.require", "check.holds")


class Ownership:
    def __init__(self, functions: Mapping[str, func.FuncOp]) -> None:
        self._order: dict[Operation, int] = {}
        self._incoming: dict[SSAValue, list[Operand]] = defaultdict(list)
        self._twin: dict[SSAValue, SSAValue] = {}
        self._storage: dict[SSAValue, Storage] = {}
        self._views: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        self._uses: dict[SSAValue, list[Operand]] = {}
        self._wanted: set[SSAValue] = set()
        self._taken: set[Operand] = set()
        self._calls: list[OpResult] = []
        self._never_taken: set[SSAValue] = set()
        updates = [
            each for function in functions.values() for each in self._survey(function, functions)
        ]
        self._want(updates)
        for receiver, operands in self._incoming.items():
            for op, index in () if self.is_wanted(receiver) else operands:
                if not isinstance(op, func.CallOp | func.ReturnOp):
                    self._views[op.operands[index]].append(receiver)
        self._view_through_calls(functions)
        self.detached: set[SSAValue] = set()
        """The slices that are copied out, to spare a copy of the whole tensor."""
        for op, index in sorted(self._taken, key=lambda operand: self._order[operand[0]]):
            self._detach_slices(op, op.operands[index])

    def _view_through_calls(self, functions: Mapping[str, func.FuncOp]) -> None:
        """A call's result is a view of each argument of which the callee can return one."""
        pending = {
            (result, operand, argument)
            for result in self._calls
            if isinstance(result.op, func.CallOp) and not self.is_wanted(result)
            for operand, argument in zip(
                result.op.operands, functions[result.op.callee.string_value()].args, strict=True
            )
            if is_tensor(operand.type)
        }
        while True:
            views = {
                argument: self._closure(argument) for argument in {each[2] for each in pending}
            }
            found = {
                (result, operand, argument)
                for result, operand, argument in pending
                if any(
                    op.operands[index] in views[argument] for op, index in self._incoming[result]
                )
            }
            if not found:
                return
            for result, operand, _ in found:
                self._views[operand].append(result)
            pending -= found

    def _detach_slices(self, taker: Operation, whole: SSAValue) -> None:
        """Those of `whole` that are still needed after `taker` has written into it."""
        for view in list(self._views.get(whole, ())):
            extract, moment = view.owner, self._order[taker]
            if (
                isinstance(extract, tensor.ExtractSliceOp)
                and extract.parent is taker.parent
                and self._order[extract] < moment
                and min(extract.static_strides.get_values(), default=1) > 0
                and any(self._order[user] > moment for user, _ in self._find_uses(view))
            ):
                self._views[whole].remove(view)
                self._storage[view] = Storage.NEW
                self.detached.add(view)

    def _survey(
        self, function: func.FuncOp, functions: Mapping[str, func.FuncOp]
    ) -> Iterator[Operand]:
        """Note where each tensor comes from, and give the operands that ops write into."""
        for op in function.walk():
            self._order[op] = len(self._order)
            twins = dict(carried_values(op))
            for operand, receiver in _handed_on(op, functions):
                if is_tensor(receiver.type) and receiver not in twins:
                    self._incoming[receiver].append(operand)
            for result, argument in twins.items():
                self._twin[result] = argument
                self._views[argument].append(result)
                if is_parallel_loop(op):
                    # Its inserts write into the argument until the loop ends.
                    self._never_taken.add(argument)
                    self._wanted.add(argument)
                    yield self._incoming[argument][0]
            emitter = emitter_of(op)
            if (
                emitter
                and emitter.updates is not None
                and is_tensor(op.operands[emitter.updates].type)
            ):
                yield op, emitter.updates
            for result in op.results:
                if is_tensor(result.type) and result not in self._twin:
                    self._survey_result(result, functions)

    def _survey_result(self, result: OpResult, functions: Mapping[str, func.FuncOp]) -> None:
        op, emitter = result.op, emitter_of(result.op)
        if is_choice(op):
            return
        if (
            isinstance(op, func.CallOp)
            and (callee := functions[op.callee.string_value()]).body.blocks
        ):
            returns = (block.last_op for block in callee.body.blocks)
            self._incoming[result] += [
                (r, result.index) for r in returns if isinstance(r, func.ReturnOp)
            ]
            self._calls.append(result)
            return
        storage = emitter.storage if emitter else Storage.SHARED
        storage = storage if isinstance(storage, Storage) else storage(result)
        self._storage[result] = storage if isinstance(storage, Storage) else Storage.SHARED
        if not isinstance(storage, Storage):
            self._views[storage].append(result)
        elif storage is Storage.RESHAPED:
            self._views[op.operands[0]].append(result)
        elif storage is Storage.SHARED:
            for inner in op.walk():
                for operand in inner.operands:
                    if is_tensor(operand.type):
                        self._views[operand].append(result)

    def _want(self, pending: list[Operand]) -> None:
        while pending:
            op, index = operand = pending.pop()
            self._taken.add(operand)
            value = op.operands[index]
            while True:
                value = self._twin.get(value, value)
                if value in self._wanted:
                    break
                self._wanted.add(value)
                pending += self._incoming.get(value, ())
                if self._storage.get(value) is not Storage.RESHAPED:
                    break
                assert isinstance(value, OpResult)
                value = value.op.operands[0]

    def is_wanted(self, value: SSAValue) -> bool:
        """Whether some op would like to write into this tensor."""
        return self._twin.get(value, value) in self._wanted

    def must_copy(self, op: Operation, index: int) -> bool:
        """Whether the op takes this operand, but not in place."""
        if (op, index) not in self._taken:
            return False
        if self._updates_a_tile(op, index):
            return False
        root = self._root(op.operands[index])
        if root in self._never_taken or self._storage.get(root, Storage.NEW) is not Storage.NEW:
            return True
        if root not in self._storage and not self._is_received(root):
            return True
        return not self._is_last_use(root, op, index)

    def _updates_a_tile(self, op: Operation, index: int) -> bool:
        """Whether the op updates a slice that then goes straight back to where it came from."""
        tile = op.operands[index]
        extract = tile.owner
        if not isinstance(extract, tensor.ExtractSliceOp) or len(op.results) != 1:
            return False
        uses = self._all_uses(op.results[0])
        insert = uses[0][0] if len(uses) == 1 else None
        if not (
            isinstance(insert, tensor.InsertSliceOp)
            and insert.source is op.results[0]
            and extract.parent is op.parent is insert.parent
            and _is_same_slice(extract, insert)
            and not self.must_copy(insert, 1)
        ):
            return False
        between = range(self._order[op], self._order[insert] + 1)
        uses = self._all_uses(self._root(insert.dest))
        return {use for use in uses if self._order[use[0]] in between} == {(op, index), (insert, 1)}

    def _is_received(self, value: SSAValue) -> bool:
        """Whether every way into a block argument or result is known, and so has taken it."""
        owner = value.owner
        return (
            not isinstance(owner, Block)
            or value in self._incoming
            or isinstance(owner.parent_op(), func.FuncOp)
        )

    def may_overlap(self, view: SSAValue, written: SSAValue) -> bool:
        """Whether `view` may share memory with a tensor that is written in place."""
        return view in self._closure(self._root(written))

    def _root(self, value: SSAValue) -> SSAValue:
        while self._storage.get(value) is Storage.RESHAPED:
            assert isinstance(value, OpResult)
            value = value.op.operands[0]
        return value

    def _closure(self, root: SSAValue) -> set[SSAValue]:
        seen, pending = {root}, [root]
        while pending:
            fresh = [view for view in self._views.get(pending.pop(), ()) if view not in seen]
            seen.update(fresh)
            pending += fresh
        return seen

    def _is_last_use(self, root: SSAValue, op: Operation, index: int) -> bool:
        home = root.owner if isinstance(root.owner, Block) else root.owner.parent
        assert home is not None
        branches: dict[Operation, Block | None] = {}
        top = op
        while top.parent_region() is not home.parent:
            parent = top.parent_op()
            if parent is None or not _runs_at_most_once(parent):
                return False
            branches[parent], top = top.parent, parent
        assert top.parent is not None
        targets = [block for block, start in branch_targets(op) if start <= index]
        later_blocks = _reachable(targets[-1:] or successors(top.parent), home)
        if top.parent in later_blocks:
            return False
        for user, position in self._all_uses(root):
            if user is op and (position == index or _is_harmless(op, position, index)):
                continue
            if self._comes_after(user, op, top.parent, branches, later_blocks):
                return False
        return True

    def _find_uses(self, root: SSAValue) -> Iterator[Operand]:
        return (
            (use.operation, use.index)
            for value in self._closure(root)
            for use in value.uses
            if use.operation.name not in _IGNORE_ELEMENTS
        )

    def _all_uses(self, root: SSAValue) -> list[Operand]:
        """Of the tensor and its views, the latest first."""
        if root not in self._uses:
            self._uses[root] = sorted(self._find_uses(root), key=lambda use: -self._order[use[0]])
        return self._uses[root]

    def _comes_after(
        self,
        user: Operation,
        op: Operation,
        block: Block,
        branches: Mapping[Operation, Block | None],
        later_blocks: set[Block],
    ) -> bool:
        """Whether `user` can run after `op`, which stands in `block` inside these `branches`."""
        outer: Operation | None = user
        while outer is not None and outer.parent_region() is not block.parent:
            parent = outer.parent_op()
            if parent is not None and parent in branches and branches[parent] is not outer.parent:
                return False
            outer = parent
        if outer is None:
            # The use lies beyond the region, so the value left through a terminator: a use too.
            return False
        if outer.parent is block:
            return self._order[user] >= self._order[op]
        return outer.parent in later_blocks


def _handed_on(
    op: Operation, functions: Mapping[str, func.FuncOp]
) -> Iterator[tuple[Operand, SSAValue]]:
    """Each operand that a call or the op's control flow hands on, with what receives it."""
    if isinstance(op, func.CallOp) and (
        entry := functions[op.callee.string_value()].body.first_block
    ):
        yield from (((op, argument.index), argument) for argument in entry.args)
    for edge in edges_of(op):
        sender = (edge.source and edge.source.last_op) or op
        yield from (((sender, n), to) for n, (_, to) in enumerate(edge.moves, edge.start))


def _runs_at_most_once(op: Operation) -> bool:
    return is_choice(op) and all(len(region.blocks) <= 1 for region in op.regions)


def _is_same_slice(extract: tensor.ExtractSliceOp, insert: tensor.InsertSliceOp) -> bool:
    """And one that holds no element twice."""
    return (
        tuple(extract.operands) == tuple(insert.operands[1:])
        and extract.static_offsets == insert.static_offsets
        and extract.static_sizes == insert.static_sizes
        and extract.static_strides == insert.static_strides
        and min(extract.static_strides.get_values(), default=1) > 0
    )


def _is_harmless(op: Operation, position: int, index: int) -> bool:
    """Whether an op can write into operand `index` though operand `position` shares its memory."""
    if op.successors:
        return any(
            start <= index < start + len(block.args)
            and not start <= position < start + len(block.args)
            for block, start in branch_targets(op)
        )
    return op.name == "tensor.insert_slice"


def _reachable(targets: list[Block], home: Block) -> set[Block]:
    """The blocks that can run from `targets` on, before `home` makes the tensor anew."""
    seen: set[Block] = set()
    while targets:
        if (block := targets.pop()) is not home and block not in seen:
            seen.add(block)
            targets += successors(block)
    return seen
