"""Short texts of IR for reports: single ops, and what a pass changed."""

import re
from difflib import SequenceMatcher
from io import StringIO

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Operation
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from ...diagnostics.render import printable
from ...dialects.compat import forget_block_names
from ...verifiers.static.links import flatten

OP_LINES = 12
DIFF_LINES = 40
_LINE_WIDTH = 200
_LARGEST_SHOWN_CONSTANT = 256
_NAME = re.compile(r"[%^][\w$.-]+")


class _BriefPrinter(Printer):
    """Leaves out a model's weights."""

    def print_attribute(self, attribute: Attribute) -> None:
        if (
            isa(attribute, DenseIntOrFPElementsAttr)
            and len(attribute.data.data) > _LARGEST_SHOWN_CONSTANT
        ):
            self.print_string("dense<...> : ")
            attribute = attribute.get_type()
        super().print_attribute(attribute)


class OpTexts:
    """Prints single ops of a module, with values numbered as in the whole of it.

    Generic form is for malformed ops, whose own printer may fail, or hide the fault.
    """

    def __init__(self, module: Operation, *, is_generic: bool) -> None:
        self._printer = _BriefPrinter(StringIO(), print_generic_format=is_generic)
        for op in flatten(module)[0]:
            blocks = [block for region in op.regions for block in region.blocks]
            for value in (*op.results, *(value for block in blocks for value in block.args)):
                self._printer.print_ssa_value(value)

    def of(self, op: Operation) -> str:
        """The first lines of the op."""
        self._printer.stream = text = StringIO()
        forget_block_names(self._printer)
        self._printer.print_op(op)
        return abridged(text.getvalue().splitlines(), OP_LINES)


def diff(before: Operation, after: Operation) -> str:
    """The start of a diff. Lines in which only names have changed count only if no others have."""
    old, new = _lines(before), _lines(after)
    for first, second in (
        ([_NAME.sub("%", line) for line in old], [_NAME.sub("%", line) for line in new]),
        (old, new),
    ):
        lines: list[str] = []
        for group in SequenceMatcher(None, first, second).get_grouped_opcodes(1):
            lines += ["..."] if lines else []
            for tag, old_start, old_end, new_start, new_end in group:
                if tag != "equal":
                    lines += (f"-{line}" for line in old[old_start:old_end])
                lines += (
                    f"{' ' if tag == 'equal' else '+'}{line}" for line in new[new_start:new_end]
                )
        if lines:
            return abridged(lines, DIFF_LINES)
    return ""


def _lines(op: Operation) -> list[str]:
    _BriefPrinter(text := StringIO()).print_op(op)
    return text.getvalue().splitlines()


def abridged(lines: list[str], most: int) -> str:
    """The first lines, each cut to the width of a wide terminal."""
    shown = [line.rstrip() for line in lines[:most]]
    shown = [line if len(line) <= _LINE_WIDTH else line[:_LINE_WIDTH] + "..." for line in shown]
    if len(lines) > most:
        shown.append(f"... ({len(lines) - most} more lines)")
    return "\n".join(map(printable, shown))
