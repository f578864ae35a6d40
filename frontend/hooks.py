"""The places where xDSL's own drivers are hooked."""

from typing import IO, Any

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.tools.command_line_tool import CommandLineTool

from ..dialects import mlir
from ..dialects.compat import replaces
from .contexts import is_registered
from .reader import LINE_OFFSET, Reader


def _try_reading() -> None:
    """Fail now, while the plugin can still stand aside, if our parser does not fit xDSL's."""
    ctx = Context(allow_unregistered=True)
    ctx.load_dialect(Builtin)
    text = """%a = "a.b"() ({^b: "a.c"() : () -> ()})
        {c = dense<1.0> : tensor<f32>, d = affine_map<(d) -> (-d)>} : () -> memref<1xf32> loc("f":1)
    """
    str(Reader(ctx, text).parse_module())


# It comes first, since Python cannot take back a `__new__`.
_try_reading()

_WAS_GENERIC = "_xdsl_verify_was_generic"


class _DriversReader(Reader):
    """Our reader in one of xDSL's drivers, whose output must be what it is without us.

    There, an op that we backport passed as unregistered, and so was printed in generic form.
    """

    is_strict = False

    def parse_operation(self) -> Operation:
        op = super().parse_operation()
        is_backported = type(op).__module__.startswith(mlir.__name__)
        if is_backported and self.ctx.allow_unregistered and self.was_generic and not op.regions:
            vars(op)[_WAS_GENERIC] = True
        return op


_print_op = Printer.print_op


@replaces("print_op", Printer)
def print_op(printer: Printer, op: Operation) -> None:
    """An op that `_DriversReader` has marked goes back into generic form."""
    if printer.print_generic_format or not hasattr(op, _WAS_GENERIC):
        return _print_op(printer, op)
    printer.print_generic_format = True
    try:
        _print_op(printer, op)
    finally:
        printer.print_generic_format = False


@replaces("__new__", Parser)
@staticmethod
def new_parser(cls: type[Parser], ctx: Context | None = None, *_: Any, **__: Any) -> Parser:
    """`Parser(ctx, ...)` is our reader if `ctx` has our dialects. Subclasses stay as they are."""
    ours = cls is Parser and ctx is not None and is_registered(ctx)
    return object.__new__(_DriversReader if ours else cls)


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
