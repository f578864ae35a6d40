"""`vector.print`, which writes what MLIR's runner does."""

from xdsl.dialects import vector
from xdsl.dialects.builtin import IndexType, StringAttr
from xdsl.ir import SSAValue

from ....dialects.mlir.vector.printing import PrintPunctuationAttr
from ....dialects.types import element_type_of
from ...codegen.emitters import emits
from ...codegen.writer import Writer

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
