"""MLIR 22 text to a `ModuleOp`."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ParseError

from . import hooks as hooks
from .contexts import new_context, register
from .lexer import decode
from .printed import mlir_context, parse_printed
from .reader import read_module
from .reading_tool import READ_WITH

__all__ = ["mlir_context", "new_context", "parse", "parse_printed", "register"]


def parse(
    text: str | bytes,
    name: str = "<input>",
    *,
    allow_unregistered: bool = False,
    context: Context | None = None,
    line_offset: int = 0,
) -> ModuleOp:
    """Read `text`, without verifying it. Whatever is wrong with it raises xDSL's `ParseError`.

    `context` brings your own dialects, and gets ours registered. `line_offset` is the number of
    lines before `text` in the file `name`.
    """
    if context is None:
        context = new_context()
    else:
        register(context)
    if (tool := READ_WITH.get()) is not None:
        data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
        return tool.read(data, name, context, line_offset)
    if allow_unregistered and not context.allow_unregistered:
        context = context.clone()
        context.allow_unregistered = True
    try:
        return read_module(context, text, name, line_offset)
    except ParseError:
        from .jaxlib import first_op_for_jaxlib, read_with_jaxlib

        text = decode(text, name)
        if first_op_for_jaxlib(text) is None:
            raise
    return read_with_jaxlib(text, name, context, line_offset)
