"""The dependency cycles among the ops of one block."""

from collections import deque
from typing import Any, cast

from xdsl.ir import Block, Operation, SSAValue

from .links import flatten


class Cycles:
    """An op depends on the ops of its block whose results it, or an op inside it, uses."""

    def __init__(self, block: Block) -> None:
        # SciPy is slow to import, and only a block that is out of order needs it.
        from scipy.sparse import coo_array, csgraph  # pyright: ignore[reportMissingTypeStubs]

        self._ops = list(block.ops)
        self._index = {op: index for index, op in enumerate(self._ops)}
        producers: dict[SSAValue, int] = {}
        for op, index in self._index.items():
            producers.update(dict.fromkeys(op.results, index))
        self._needs = [
            [
                producers[value]
                for user in (flatten(op)[0] if op.regions else (op,))
                for value in user.operands
                if value in producers
            ]
            for op in self._ops
        ]
        rows = [index for index, needs in enumerate(self._needs) for _ in needs]
        columns = [needed for needs in self._needs for needed in needs]
        graph = coo_array(([True] * len(rows), (rows, columns)), shape=(len(self._ops),) * 2)
        _, labels = cast(Any, csgraph).connected_components(graph, connection="strong")
        self._component: list[int] = labels.tolist()
        self._taken: set[int] = set()

    def joins(self, user: Operation, producer: Operation) -> bool:
        """Whether the dependency of `user` on `producer` lies on a cycle."""
        return self._component[self._index[user]] == self._component[self._index[producer]]

    def take(self, user: Operation, producer: Operation) -> list[Operation]:
        """The shortest such cycle, from `user` on. Of cycles that touch, only one is given."""
        start, end = self._index[producer], self._index[user]
        component = self._component[end]
        if component in self._taken:
            return []
        self._taken.add(component)
        reached_from, pending = {start: end}, deque([start])
        while end not in reached_from:
            index = pending.popleft()
            for needed in self._needs[index]:
                if needed not in reached_from and self._component[needed] == component:
                    reached_from[needed] = index
                    pending.append(needed)
        path = [reached_from[end]]
        while path[-1] != end:
            path.append(reached_from[path[-1]])
        return [self._ops[index] for index in reversed(path)]
