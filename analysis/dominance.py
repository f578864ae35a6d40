"""Dominance between the blocks of one region.

xDSL's `DominanceInfo` is quadratic, and wrong when a block has an unreachable predecessor.
"""

from xdsl.ir import Block, Region


def successors(block: Block) -> list[Block]:
    """The blocks of the same region that `block` can branch to."""
    if block.last_op is None:
        return []
    return [target for target in block.last_op.successors if target.parent is block.parent]


class DominatorTree:
    """Cooper, Harvey and Kennedy's iteration, over the blocks that the entry reaches."""

    def __init__(self, region: Region) -> None:
        self.reachable = _reverse_postorder(region)
        self._numbers = {block: number for number, block in enumerate(self.reachable)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.reachable}
        for block in self.reachable:
            for target in successors(block):
                self.predecessors[target].append(block)
        self.children: dict[Block, list[Block]] = {block: [] for block in self.reachable}
        for block, parent in zip(self.reachable[1:], self._immediate_dominators()[1:], strict=True):
            self.children[self.reachable[parent]].append(block)
        self._subtrees = self._number_subtrees()

    def dominates(self, first: Block, second: Block) -> bool:
        """Whether every path to `second` passes `first`. It holds if there is no such path."""
        if second not in self._subtrees:
            return True
        return first in self._subtrees and self._subtrees[second].start in self._subtrees[first]

    def loop_of(self, header: Block) -> list[Block]:
        """The blocks of the loop that starts at `header`, in order. Empty if there is no loop."""
        pending = [each for each in self.predecessors[header] if self.dominates(header, each)]
        blocks = {header} if pending else set[Block]()
        while pending:
            if (block := pending.pop()) not in blocks:
                blocks.add(block)
                pending += self.predecessors[block]
        return sorted(blocks, key=self._numbers.__getitem__)

    def _immediate_dominators(self) -> list[int]:
        number = self._numbers
        parents = {0: 0}

        def meet(left: int, right: int) -> int:
            while left != right:
                left, right = parents[max(left, right)], min(left, right)
            return left

        changed = True
        while changed:
            changed = False
            for index, block in enumerate(self.reachable[1:], 1):
                parent, *others = (
                    number[source]
                    for source in reversed(self.predecessors[block])
                    if number[source] in parents
                )
                for other in others:
                    parent = meet(parent, other)
                changed |= parents.get(index) != parent
                parents[index] = parent
        return [parents[index] for index in range(len(self.reachable))]

    def _number_subtrees(self) -> dict[Block, range]:
        sizes: dict[Block, int] = {}
        for block in reversed(self.reachable):
            sizes[block] = 1 + sum(sizes[child] for child in self.children[block])
        subtrees = {entry: range(sizes[entry]) for entry in self.reachable[:1]}
        for block in self.reachable:
            start = subtrees[block].start + 1
            for child in self.children[block]:
                subtrees[child] = range(start, start + sizes[child])
                start += sizes[child]
        return subtrees


def _reverse_postorder(region: Region) -> list[Block]:
    if (entry := region.first_block) is None:
        return []
    order: list[Block] = []
    seen = {entry}
    stack = [(entry, iter(successors(entry)))]
    while stack:
        block, targets = stack[-1]
        if (target := next((t for t in targets if t not in seen), None)) is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(target)
            stack.append((target, iter(successors(target))))
    return order[::-1]
