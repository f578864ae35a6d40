"""The data of `dense_resource` attributes.

xDSL keeps it in one table for the whole process. Here an attribute holds its own blob, outside
equality, so the data follows it into clones and no two files share a key.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import Builtin, DenseResourceAttr, ModuleOp, ShapedType, StringAttr
from xdsl.ir import Attribute, Dialect
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRLexer

from ..compat import replaces

_BLOB = "_xdsl_verify_blob"
_ALIGNMENT_DIGITS = 8


@dataclass(eq=False)
class Blob:
    """`literal` is the quoted hex string in the source. It comes after the blob's uses."""

    literal: Span[str] | None = field(default=None, repr=False)

    @property
    def hex(self) -> str | None:
        span = self.literal
        return None if span is None else span.input.content[span.start + 1 : span.end - 1]

    @cached_property
    def data(self) -> bytes | None:
        return _decode(self.hex)


def _decode(text: str | None) -> bytes | None:
    return bytes.fromhex(text[len("0x") + _ALIGNMENT_DIGITS :]) if text else None


def blob_named(parser: AttrParser, key: str) -> Blob:
    """The one blob that `key` stands for in this parser's input."""
    return vars(parser).setdefault(_BLOB, {}).setdefault(key, Blob())


def parse_resource(parser: AttrParser, type: Attribute | None) -> DenseResourceAttr:
    """What follows the keyword `dense_resource`. The type is written too, unless it is given."""
    with parser.in_angle_brackets():
        key = parser.parse_identifier_or_str_literal(" for resource handle")
    if type is None:
        parser.parse_punctuation(":", " in dense_resource attribute")
        type = parser.parse_type()
    if not isinstance(type, ShapedType):
        parser.raise_error(f"dense resource should have a shaped type, got: {type}")
    attr = DenseResourceAttr.from_params(key, type)
    vars(attr)[_BLOB] = blob_named(parser, key)
    return attr


def _registered_hex(key: str) -> str | None:
    """The blob of an attribute that was built through xDSL's own table."""
    table = Builtin.get_interface(OpAsmDialectInterface)
    return table.lookup(key) if table else None


def resource_data(attr: DenseResourceAttr) -> bytes | None:
    """The bytes of a resource, or None if its file had no blob for it."""
    blob: Blob | None = vars(attr).get(_BLOB)
    return blob.data if blob else _decode(_registered_hex(attr.resource_handle.data))


class _PrintedBlobs(OpAsmDialectInterface):
    """The blobs that one printer has met, under the keys that it printed."""

    def __init__(self) -> None:
        super().__init__()
        self.blobs: dict[str, Blob | None] = {}

    def key_for(self, name: str, blob: Blob | None) -> str:
        """`name`, unless IR from several files has brought it for other data too."""
        key = name if MLIRLexer.bare_identifier_regex.fullmatch(name) else str(StringAttr(name))
        first = self.blobs.setdefault(key, blob)
        if first is blob or (first and blob and first.hex == blob.hex):
            return key
        return self.key_for(f"{name}_", blob)

    def build_resources(self, keys: Iterable[str]) -> dict[str, str]:
        return {
            key: text
            for key in keys
            if (text := blob.hex if (blob := self.blobs.get(key)) else _registered_hex(key))
        }


def _printed_blobs(printer: Printer) -> _PrintedBlobs:
    return vars(printer).setdefault(_BLOB, _PrintedBlobs())


@replaces("print_without_type", DenseResourceAttr)
def print_resource(attr: DenseResourceAttr, printer: Printer) -> None:
    """`dense_resource<key>`. The printer remembers the blob, for `print_metadata`."""
    key = _printed_blobs(printer).key_for(attr.resource_handle.data, vars(attr).get(_BLOB))
    with printer.delimited("dense_resource<", ">"):
        printer.print_resource_handle("builtin", key)


_print_metadata = Printer.print_metadata


@replaces("print_metadata", Printer)
def print_metadata(printer: Printer, dialects: Iterable[Dialect]) -> None:
    """The `{-# ... #-}` section, with the blobs that this printer has met."""
    _print_metadata(printer, [*dialects, Dialect("builtin", [], [], [_printed_blobs(printer)])])


@replaces("__str__", ModuleOp)
def module_text(module: ModuleOp) -> str:
    """`str(module)` holds the blobs too, so that it can be read again."""
    printer = Printer(text := StringIO())
    printer.print_op(module)
    if module.parent is None and _printed_blobs(printer).blobs:
        printer.print_metadata(())
    return text.getvalue()
