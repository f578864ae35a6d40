"""Reads what a user's tool has printed in generic form, for a file whose syntax we lack."""

import re
from typing import cast

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UNKNOWN_LOC, CallSiteLoc, LocationAttr, ModuleOp
from xdsl.ir import Operation

from ..diagnostics.positions import Source, origin_of, position_in, record_position
from ..dialects import extensions
from ..dialects.compat import dialect_factories
from ..dialects.mlir import EXTENDED_DIALECTS
from .contexts import add_missing_dialects, new_context, register
from .lexer import decode
from .reader import read_module

_STANDARD_INPUT = ("<stdin>", "-")
"""What tools call the text that they are given, and what MLIR's Python bindings do."""
_VALUE_NAME = re.compile(r"%([A-Za-z_][\w$.-]*)")
_WHOLE_IN_XDSL = {*EXTENDED_DIALECTS, "ub"} - {"amdgpu", "gpu"}


def mlir_context(context: Context | None = None) -> Context:
    """A context for what MLIR prints, in which xDSL's partial dialects count as unregistered.

    They reject valid MLIR, and their `test` dialect is not MLIR's.
    """
    factories = dialect_factories(context or new_context())
    partial = get_all_dialects().keys() - _WHOLE_IN_XDSL - extensions.WITH_SYNTAX
    whole = Context(allow_unregistered=True)
    add_missing_dialects(whole, {n: make for n, make in factories.items() if n not in partial})
    register(whole)
    for name in partial & set(whole.registered_dialect_names):
        del dialect_factories(whole)[name]
    return whole


def parse_printed(
    printed: bytes,
    name: str,
    context: Context,
    *,
    source: bytes | None = None,
    source_name: str = "",
    line_offset: int = 0,
) -> ModuleOp:
    """Read the tool's output, which reports call `name`.

    If the tool was given `source` on standard input and has printed locations, each op gets its
    position in there: in the file `source_name`, after `line_offset` lines.
    """
    module = read_module(context, printed, name, 0)
    if source is None or source.startswith(b"ML\xefR"):
        return module
    text = decode(source, source_name)
    original = Source(source_name, text, line_offset)
    line_starts = [0, *(newline.end() for newline in re.finditer("\n", text)), len(text) + 1]
    for op in module.walk():
        _point_into(original, line_starts, op)
    return module


def _point_into(source: Source, line_starts: list[int], op: Operation) -> None:
    """Give the op its place in `source`, and its values the names that they have there."""

    def offset(line: int, column: int) -> int | None:
        if not 0 < line < len(line_starts):
            return None
        return min(line_starts[line - 1] + max(column - 1, 0), line_starts[line] - 1)

    for argument in (arg for region in op.regions for block in region.blocks for arg in block.args):
        # Older releases of xDSL keep no location for an argument.
        at = position_in(getattr(argument, "location", None) or UNKNOWN_LOC)
        if at is not None and at.file in _STANDARD_INPUT:
            written = _VALUE_NAME.match(source.text, offset(at.line, at.column) or 0)
            if written and argument.is_valid_name(written[1]):
                argument.name_hint = written[1]
    at = origin_of(op)
    if at is None or at.file not in _STANDARD_INPUT or (name := offset(at.line, at.column)) is None:
        return
    # A reader may keep the location that the text states, as the caller of the position.
    stated = op.location.caller if isinstance(op.location, CallSiteLoc) else UNKNOWN_LOC
    op.location = cast(LocationAttr, stated)
    record_position(op, source, line_starts[at.line - 1], name, line_starts[at.line] - 1)
