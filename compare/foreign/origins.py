"""Tells the symbols of a lowered stage what types they had in the original.

A lowered signature does not say which of its pointers and integers were one memref, nor of what.
With the old type, the extension of its dialect can follow the calling convention, and give us a
function that is called as the original is.
"""

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation

from ...semantics import LOWERED_FROM, ExpandsModule
from ...semantics.table import rule_of


def _symbols(module: ModuleOp) -> dict[str, Operation]:
    names = ((op.get_attr_or_prop("sym_name"), op) for op in module.ops)
    return {name.data: op for name, op in names if isinstance(name, StringAttr)}


def _type_of(symbol: Operation) -> Attribute | None:
    return symbol.get_attr_or_prop("function_type") or symbol.get_attr_or_prop("type")


def mark_origins(module: ModuleOp, original: ModuleOp) -> None:
    """Give `LOWERED_FROM` to each symbol that an extension will rewrite."""
    before = _symbols(original)
    for name, symbol in _symbols(module).items():
        if name in before and rule_of(symbol, ExpandsModule) and (type := _type_of(before[name])):
            symbol.attributes[LOWERED_FROM] = type
