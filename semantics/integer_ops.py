"""The arith, math and index ops, with one name for each operation that has two spellings."""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ..dialects.compat import backported_ops
from ..dialects.mlir import extend, index
from ..dialects.types import width_of

extend("arith")
extend("math")
ARITHMETIC_OPS: tuple[type[Operation], ...] = (
    *(*arith.Arith.operations, *math.Math.operations),
    *backported_ops("arith", "math", "index"),
)

BINARY_OPERATIONS = (
    *("add", "sub", "mul", "and", "or", "xor", "shl", "shrs", "shru"),
    *("mins", "minu", "maxs", "maxu", "rems", "remu"),
    *("divs", "divu", "ceildivs", "ceildivu", "floordivs"),
)

INTEGER_OPERATIONS = {
    **{f"arith.{name}i": name for name in (*BINARY_OPERATIONS, "cmp")},
    **{f"index.{name}": name for name in (*BINARY_OPERATIONS, "cmp", "casts", "castu")},
    **dict.fromkeys(("arith.extsi", "arith.trunci", "arith.index_cast"), "casts"),
    **dict.fromkeys(("arith.extui", "arith.index_castui"), "castu"),
    "arith.select": "select",
}

_CONSTANTS = (arith.ConstantOp, index.ConstantOp)


def integer_operation(op: Operation | type[Operation]) -> str | None:
    """Such as `add` for `arith.addi` and `index.add`; None if it is no integer operation."""
    return INTEGER_OPERATIONS.get(op.name)


def picks_a_whole_value(op: Operation) -> bool:
    """A select by one bit, whose two tensors or memrefs need not agree in their sizes."""
    return isinstance(op, arith.SelectOp) and width_of(op.cond.type) is not None


def constant_of(value: SSAValue) -> int | None:
    """The integer that an `arith.constant` or an `index.constant` gives."""
    op = value.owner
    if isinstance(op, _CONSTANTS) and isinstance(attribute := op.value, IntegerAttr):
        return attribute.value.data
    return None


def predicate_of(op: Operation) -> str:
    """`eq`, `slt`, `uge` and so on, for `arith.cmpi` and `index.cmp`."""
    if isa(number := op.properties.get("predicate"), IntegerAttr):
        return arith.CMPI_COMPARISON_OPERATIONS[number.value.data]
    assert isinstance(op, index.CmpOp)
    return str(op.pred.data)
