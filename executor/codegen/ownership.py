"""Decides which tensors may be updated in place.

A tensor is a value, so an op such as `tensor.insert` must seem to copy it. If nobody can look at
the old tensor afterwards, nobody can tell that the op wrote into it instead. That makes a loop of
inserts linear.

The invariant: **an op writes into an array only if the program made that array, and no use of a
tensor that may share its memory can still come.** An op that wants to write *takes* its operand:
in place where the invariant allows that, and else as a copy.

A block argument, or the result of a loop, branch or call, can hold many arrays. Where one leads to
an update it is *wanted*: every way into it takes its value, so it owns its memory like a new
tensor, and a loop copies once, before it starts. Any other is a view of all that it may receive.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from xdsl.dialects import func, tensor
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from ...analysis.dominance import successors
from ...semantics.flow import branch_targets, edges_of, is_choice
from .buffered import Buffered
from .emitters import Storage
from .tensor_graph import Operand, TensorGraph, reach, spread

# A check that reads elements is followed by the op that it guards, which reads them too.
IGNORE_ELEMENTS = ("tensor.dim", "tensor.rank", "check.require", "check.holds")


class Ownership:
    """The decisions for the functions of one module. They take time near linear in its size."""

    def __init__(self, functions: Mapping[str, func.FuncOp]) -> None:
        graph = self._graph = TensorGraph(functions)
        self._wanted: set[SSAValue] = set(graph.shared_outputs)
        self._taken: set[Operand] = set()
        self._roots: dict[SSAValue, SSAValue] = {}
        self._want(list(graph.updates))
        for receiver, operands in graph.incoming.items():
            for op, index in () if self.is_wanted(receiver) else operands:
                if not isinstance(op, func.CallOp | func.ReturnOp):
                    graph.views[op.operands[index]].append(receiver)
        graph.view_through_calls(each for each in graph.call_results if not self.is_wanted(each))
        self.buffered = Buffered(graph, self.is_wanted)
        self.detached: set[SSAValue] = set()
        """The slices that are copied out, to spare a copy of the whole tensor."""
        self._detach_slices()
        self._with_views = cache(graph.with_views)
        self._uses = cache(self._find_uses)
        self._paths = cache(_Paths)
        self._future = cache(self._find_future)

    def is_wanted(self, value: SSAValue) -> bool:
        """Whether some op would like to write into this tensor."""
        return self._graph.twin.get(value, value) in self._wanted

    def must_copy(self, op: Operation, index: int) -> bool:
        """Whether the op takes this operand, but not in place."""
        if (op, index) not in self._taken or self._updates_a_tile(op, index):
            return False
        root = self._root(op.operands[index])
        return not (self._is_owned(root) and self._is_last_use(root, op, index))

    def hands_on(self, op: Operation) -> bool:
        """Whether the op only passes its tensors to its regions or to a function with a body."""
        return bool(edges_of(op) or self._graph.callee(op))

    def may_overlap(self, view: SSAValue, written: SSAValue) -> bool:
        """Whether `view` may share memory with a tensor that is written in place."""
        if view in self.buffered.tensors and written in self.buffered.tensors:
            return True
        return view in self._with_views(self._root(written))

    def _want(self, pending: list[Operand]) -> None:
        """Take these operands, and then those that flow into them."""
        graph = self._graph
        while pending:
            op, index = operand = pending.pop()
            self._taken.add(operand)
            value = op.operands[index]
            while (value := graph.twin.get(value, value)) not in self._wanted:
                self._wanted.add(value)
                pending += graph.incoming.get(value, ())
                value = self._reshaped_from(value) or value

    def _reshaped_from(self, value: SSAValue) -> SSAValue | None:
        is_reshaped = self._graph.storage.get(value) is Storage.RESHAPED
        return value.op.operands[0] if is_reshaped and isinstance(value, OpResult) else None

    def _root(self, value: SSAValue) -> SSAValue:
        """The tensor before any reshapes: to write into one of them is to write into all."""
        path: list[SSAValue] = []
        while value not in self._roots and (source := self._reshaped_from(value)):
            path.append(value)
            value = source
        root = self._roots.get(value, value)
        self._roots |= dict.fromkeys(path, root)
        return root

    def _detach_slices(self) -> None:
        """Those that are still needed after an op in their block has taken the whole tensor."""
        graph, order = self._graph, self._graph.order
        moments: dict[tuple[SSAValue, Block | None], list[int]] = defaultdict(list)
        for op, index in sorted(self._taken, key=lambda operand: order[operand[0]]):
            moments[op.operands[index], op.parent].append(order[op])
        slices = [
            op
            for op in order
            if isinstance(op, tensor.ExtractSliceOp)
            and (op.source, op.parent) in moments
            and op.source not in self.buffered.tensors
            and min(op.static_strides.get_values(), default=1) > 0
        ]
        last_uses = self._last_uses() if slices else {}
        for op in slices:
            takers = moments[op.source, op.parent]
            following = bisect_right(takers, order[op])
            if following < len(takers) and takers[following] < last_uses.get(op.result, 0):
                graph.storage[op.result] = Storage.NEW
                self.detached.add(op.result)
        for whole in {op.source for op in slices}:
            graph.views[whole] = [view for view in graph.views[whole] if view not in self.detached]

    def _last_uses(self) -> dict[SSAValue, int]:
        """For each tensor, the number of the last op that uses it or a view of it."""
        sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for source, views in self._graph.views.items():
            for view in views:
                sources[view].append(source)
        latest_first = (
            (operand, number)
            for op, number in reversed(self._graph.order.items())
            if op.name not in IGNORE_ELEMENTS
            for operand in op.operands
            if operand in sources
        )
        return spread(latest_first, lambda view: sources.get(view, ()))

    def _updates_a_tile(self, op: Operation, index: int) -> bool:
        """Whether the op updates a slice that then goes straight back to where it came from."""
        extract, order = op.operands[index].owner, self._graph.order
        if not isinstance(extract, tensor.ExtractSliceOp) or len(op.results) != 1:
            return False
        uses = self._uses(op.results[0])
        insert = uses[0][0] if len(uses) == 1 else None
        if not (
            isinstance(insert, tensor.InsertSliceOp)
            and insert.source is op.results[0]
            and extract.parent is op.parent is insert.parent
            and _is_same_slice(extract, insert)
            and not self.must_copy(insert, 1)
        ):
            return False
        uses = self._uses(self._root(insert.dest))
        start = bisect_left(uses, order[op], key=lambda use: order[use[0]])
        end = bisect_right(uses, order[insert], key=lambda use: order[use[0]])
        return set(uses[start:end]) == {(op, index), (insert, 1)}

    def _is_owned(self, root: SSAValue) -> bool:
        """Whether the program made the array for this tensor alone."""
        graph, owner = self._graph, root.owner
        if root in graph.shared_outputs or root in self.buffered.tensors:
            return False
        if root in graph.storage:
            return graph.storage[root] is Storage.NEW
        # A receiver is wanted by now. It is owned if every way into it is known.
        return (
            not isinstance(owner, Block)
            or root in graph.incoming
            or isinstance(owner.parent_op(), func.FuncOp)
        )

    def _find_uses(self, root: SSAValue) -> list[Operand]:
        """Of the tensor and its views, in order."""
        uses = (
            (use.operation, use.index)
            for value in self._graph.with_views(root)
            for use in value.uses
            if use.operation.name not in IGNORE_ELEMENTS
        )
        return sorted(uses, key=lambda use: self._graph.order[use[0]])

    def _find_future(self, root: SSAValue) -> "_Future":
        home = root.owner if isinstance(root.owner, Block) else root.owner.parent
        assert home is not None
        assert home.parent is not None
        return _Future(home, self._uses(root), self._paths(home.parent))

    def _is_last_use(self, root: SSAValue, op: Operation, index: int) -> bool:
        future, order = self._future(root), self._graph.order
        # The ops around `op`, up to the tensor's own region, each with the branch that holds `op`.
        branches: dict[Operation, Block | None] = {}
        top = op
        while top.parent_region() is not future.home.parent:
            parent = top.parent_op()
            if parent is None or not _runs_at_most_once(parent):
                return False
            branches[parent], top = top.parent, parent
        assert top.parent is not None
        targets = [block for block, start in branch_targets(op) if start <= index]
        if any(map(future.is_used_from, targets[-1:] or successors(top.parent))):
            return False
        for user, position in reversed(future.uses_in.get(top.parent, [])):
            if order[user] < order[op]:
                break
            is_own = user is op and (position == index or _is_harmless(op, position, index))
            if not is_own and not _is_in_other_branch(user, branches):
                return False
        return True


class _Paths:
    """The ways between the blocks of a region."""

    def __init__(self, region: Region) -> None:
        self.numbers = {block: number for number, block in enumerate(region.blocks)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.numbers}
        for block in self.numbers:
            for target in successors(block):
                self.predecessors[target].append(block)
        self.earliest = spread(self.numbers.items(), self.predecessors.__getitem__)
        """For each block, the least number of a block that can run from there on."""


class _Future:
    """In which blocks of its region a tensor is used, and from where those can be reached."""

    def __init__(self, home: Block, uses: list[Operand], paths: _Paths) -> None:
        self.home = home
        self.uses_in: dict[Block, list[Operand]] = defaultdict(list)
        for use in uses:
            # A use beyond the region got the value through a terminator, which is a use too.
            if block := next((b for b in _blocks_around(use[0]) if b.parent is home.parent), None):
                self.uses_in[block].append(use)
        self._paths = paths
        self._latest = max(map(paths.numbers.__getitem__, self.uses_in), default=-1)
        self._live: set[Block] | None = None

    def is_used_from(self, start: Block) -> bool:
        """Whether a use can come from `start` on, before `home` makes the tensor anew."""
        if start is self.home or self._paths.earliest[start] > self._latest:
            return False
        if self._live is None:
            predecessors = self._paths.predecessors
            self._live = reach(self.uses_in, lambda b: () if b is self.home else predecessors[b])
        return start in self._live


def _blocks_around(op: Operation) -> Iterator[Block]:
    block = op.parent
    while block is not None:
        yield block
        block = block.parent_block()


def _is_in_other_branch(op: Operation, branches: Mapping[Operation, Block | None]) -> bool:
    parents = ((block.parent_op(), block) for block in _blocks_around(op))
    return any(parent and branches.get(parent, block) is not block for parent, block in parents)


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
