"""The two places where xDSL's own drivers are hooked."""

from typing import IO, Any

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.parser import Parser
from xdsl.tools.command_line_tool import CommandLineTool

from ..dialects.compat import replaces
from .contexts import is_registered
from .reader import LINE_OFFSET, Reader


@replaces("__new__", Parser)
@staticmethod
def new_parser(cls: type[Parser], ctx: Context | None = None, *_: Any, **__: Any) -> Parser:
    """`Parser(ctx, ...)` is our reader if `ctx` has our dialects. Subclasses stay as they are."""
    ours = cls is Parser and ctx is not None and is_registered(ctx)
    return object.__new__(Reader if ours else cls)


_parse_chunk = CommandLineTool.parse_chunk


@replaces("parse_chunk", CommandLineTool)
def parse_chunk(
    tool: CommandLineTool, chunk: IO[bytes], file_extension: str, start_offset: int = 0
) -> ModuleOp | None:
    """xDSL does not tell its parser where a chunk of a split file starts."""
    reset = LINE_OFFSET.set(start_offset)
    try:
        return _parse_chunk(tool, chunk, file_extension, start_offset)
    finally:
        LINE_OFFSET.reset(reset)


def try_reading() -> None:
    """Fail now, while the plugin can still stand aside, if our parser does not fit xDSL's."""
    ctx = Context(allow_unregistered=True)
    ctx.load_dialect(Builtin)
    text = """%a = "a.b"() ({^b: "a.c"() : () -> ()})
        {c = dense<1.0> : tensor<f32>, d = affine_map<(d) -> (-d)>} : () -> memref<1xf32> loc("f":1)
    """
    str(Reader(ctx, text).parse_module())
