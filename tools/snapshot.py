"""A module as it was at one seam of a pipeline, to show what the next pass did to it."""

from difflib import unified_diff
from itertools import islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from ..compare.report.excerpts import DIFF_LINES, abridged


class Snapshot:
    """A copy of a module, which remembers which op is the copy of which."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module.clone()
        self._copies = dict(zip(module.walk(), self.module.walk(), strict=True))

    def counterpart(self, op: Operation) -> Operation | None:
        """The copy of `op`, or of the op whose place it took."""
        if op in self._copies:
            return self._copies[op]
        for result in op.results:
            for use in result.uses:
                user = self._copies.get(use.operation)
                if user is not None and use.index < len(user.operands):
                    replaced = user.operands[use.index].owner
                    if not isinstance(replaced, Block):
                        return replaced
        # Failing that, the op that stood after its neighbour, if the pass removed that one.
        if (neighbour := op.prev_op) and neighbour in self._copies:
            return self._if_removed(self._copies[neighbour].next_op)
        if (neighbour := op.next_op) and neighbour in self._copies:
            return self._if_removed(self._copies[neighbour].prev_op)
        return None

    def _if_removed(self, copy: Operation | None) -> Operation | None:
        original = next((op for op, other in self._copies.items() if other is copy), None)
        return copy if original is not None and original.parent is None else None

    def difference(self, module: ModuleOp) -> str:
        """The start of a diff from the snapshot to `module`."""
        before, after = (str(each).splitlines() for each in (self.module, module))
        return abridged(list(islice(unified_diff(before, after, n=1), 2, None)), DIFF_LINES)
