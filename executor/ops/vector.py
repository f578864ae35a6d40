"""The vector ops that test programs use to print their results."""

from xdsl.dialects import vector
from xdsl.dialects.builtin import IndexType, StringAttr
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr

from ...dialects.mlir.vector import PrintPunctuationAttr
from ...dialects.types import element_type_of
from ..codegen.hooks import Access
from ..codegen.writer import Writer, is_shaped, tuple_of, unsupported
from ..registry import emits

_PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


def _printed(value: SSAValue, w: Writer) -> str:
    is_index = isinstance(element_type_of(value.type), IndexType)
    return f"printing.as_unsigned({w.name(value)})" if is_index else w.name(value)


@emits("vector.print")
def print_value(op: vector.PrintOp, w: Writer) -> None:
    literal, punctuation = op.properties.get("stringLiteral"), op.properties.get("punctuation")
    if isinstance(literal, StringAttr):
        return w.line(f"printing.write({w.unit.bind('text', literal.data)})")
    mark = punctuation.data.value if isinstance(punctuation, PrintPunctuationAttr) else "newline"
    texts = [f"printing.format_value({_printed(value, w)})" for value in op.operands]
    w.line(f"printing.write({' + '.join([*texts, repr(_PUNCTUATION[mark])])})")


@emits("vector.transfer_read", accesses=True)
def transfer_read(op: vector.TransferReadOp, w: Writer) -> None:
    type = op.result.type
    if element_type_of(op.source.type) != type.element_type or any(type.get_scalable_dims()):
        unsupported(op, "it reads scalable vectors, or elements of another type")
    dims = [
        e.position if isinstance(e, AffineDimExpr) else None
        for e in op.permutation_map.data.results
    ]
    where = f"{tuple_of(w.names(op.indices))}, {tuple_of(dims)}, {type.get_shape()}"
    mask = "None" if op.mask is None else w.name(op.mask)
    load = f"tensors.transfer_read({{array}}, {where}, {{otherwise}}, {mask})"
    w.define(op.result, w.read(Access.part(op.source, load), w.name(op.padding)))


@emits("vector.extract")
def extract(op: vector.ExtractOp, w: Writer) -> None:
    if op.dynamic_position:
        unsupported(op, "its position is dynamic")
    position, source = list(map(str, op.static_position.get_values())), w.name(op.vector)
    if is_shaped(op.result.type):
        w.define(op.result, w.moved(f"{{}}[{', '.join([*position, '...'])}]", source))
    else:
        w.define(op.result, w.read(Access.element(op.vector, position)))
