"""A module as it was at one seam of a pipeline, to show what the next pass did to it."""

from difflib import unified_diff
from io import StringIO
from itertools import islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.printer import Printer

from ..diagnostics.render import printable
from ..dialects.compat import forget_block_names
from ..verifiers.static.links import flatten

OP_LINES = 12
DIFF_LINES = 40
LINE_WIDTH = 200


class Snapshot:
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
        return _abridged(list(islice(unified_diff(before, after, n=1), 2, None)), DIFF_LINES)


class OpTexts:
    """Prints single ops of a module, with values numbered as in the whole of it."""

    def __init__(self, module: ModuleOp) -> None:
        self._printer = Printer(StringIO(), print_generic_format=True)
        for op in flatten(module)[0]:
            blocks = [block for region in op.regions for block in region.blocks]
            for value in (*op.results, *(value for block in blocks for value in block.args)):
                self._printer.print_ssa_value(value)

    def of(self, op: Operation) -> str:
        """In generic form: the custom printer of a malformed op may fail, or hide the fault."""
        self._printer.stream = text = StringIO()
        forget_block_names(self._printer)
        self._printer.print_op(op)
        return _abridged(text.getvalue().splitlines(), OP_LINES)


def _abridged(lines: list[str], most: int) -> str:
    shown = [line.rstrip() for line in lines[:most]]
    shown = [line if len(line) <= LINE_WIDTH else line[:LINE_WIDTH] + "..." for line in shown]
    if len(lines) > most:
        shown.append(f"... ({len(lines) - most} more lines)")
    return "\n".join(map(printable, shown))
