"""Comparisons, selections and casts."""

from operator import gt, lt

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    FixedBitwidthType,
    IndexType,
    IntegerType,
    Signedness,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ....dialects.mlir.shapes import with_element
from ....dialects.types import is_tensor, shape_of
from ..codes import Code
from ..rule import Violation, static_checks
from ..shapes import expect_shape, expect_type

_RESIZES = {
    **dict.fromkeys(("arith.extf", "arith.extsi", "arith.extui"), (gt, "wider")),
    **dict.fromkeys(("arith.truncf", "arith.trunci"), (lt, "narrower")),
}


def _container(type_: Attribute) -> object:
    if isa(type_, VectorType):
        return type_.get_scalable_dims()
    return (
        None if get_element_type_or_self(type_) is type_ else type_.name.removeprefix("unranked_")
    )


def expect_alike(
    op: Operation, what: str, found: Attribute, like: Attribute, exactly: bool
) -> None:
    """Both are scalars, or both are containers of one kind and shape."""
    if _container(found) != _container(like):
        message = f"{what} of '{op.name}' has type {found}, which is not shaped like {like}"
        raise Violation(Code.TYPE_MISMATCH, message)
    if type(found) is type(like):
        expect_shape(op, what, shape_of(found) or (), shape_of(like) or (), exactly=exactly)
    if exactly and is_tensor(like) and with_element(like, i1) != with_element(found, i1):
        message = f"{what} of '{op.name}' is {found}, but needs the rank and encoding of {like}"
        raise Violation(Code.TYPE_MISMATCH, message)


@static_checks("arith.cmpi arith.cmpf")
def compare(op: arith.CmpiOp | arith.CmpfOp) -> None:
    """The predicate exists, and the result is an `i1` for each element."""
    is_integer = isinstance(op, arith.CmpiOp)
    names = arith.CMPI_COMPARISON_OPERATIONS if is_integer else arith.CMPF_COMPARISON_OPERATIONS
    if not 0 <= (predicate := op.predicate.value.data) < len(names):
        message = f"'{op.name}' has the predicates 0 to {len(names) - 1}, and no {predicate}"
        raise Violation(Code.INVALID_ATTRIBUTE, message)
    expect_type(op, "the predicate", op.predicate.type, i64)
    expect_type(op, "the right operand", op.rhs.type, op.lhs.type)
    expect_type(op, "each result", get_element_type_or_self(op.result.type), i1)
    expect_alike(op, "the result", op.result.type, op.lhs.type, exactly=True)


def _is_signed(type_: Attribute) -> bool:
    element = getattr(type_, "element_type", type_)
    return type(element) is IntegerType and element.signedness.data is not Signedness.SIGNLESS


_ON_INTEGERS = (arith.SignlessIntegerBinaryOperation, arith.MulExtendedBase, arith.CmpiOp)


@static_checks(*(op.name for op in arith.Arith.operations if issubclass(op, _ON_INTEGERS)))
def signless(op: Operation) -> None:
    """Integers have no signedness."""
    if _is_signed(found := op.operands[0].type):
        raise Violation(Code.TYPE_MISMATCH, f"'{op.name}' takes signless integers, not {found}")


@static_checks("arith.select")
def select(op: arith.SelectOp) -> None:
    """A condition for each element is shaped like the result."""
    if op.cond.type != i1:
        expect_alike(op, "the condition", op.cond.type, op.result.type, exactly=True)


@static_checks(*_RESIZES, "arith.bitcast arith.index_cast arith.index_castui")
@static_checks("arith.fptosi arith.fptoui arith.sitofp arith.uitofp")
def cast(op: Operation) -> None:
    """The shape stays, and the element types fit the op."""
    source, target = op.operands[0].type, op.results[0].type
    expect_alike(op, "the result", target, source, exactly=True)
    if problem := _cast_problem(op, *map(get_element_type_or_self, (source, target))):
        message = f"'{op.name}' cannot cast {source} to {target}: {problem}"
        raise Violation(Code.INVALID_CAST, message)


def _cast_problem(op: Operation, old: Attribute, new: Attribute) -> str | None:
    if _is_signed(old) or _is_signed(new):
        return "integers must be signless"
    indices = sum(isinstance(element, IndexType) for element in (old, new))
    if op.name.startswith("arith.index_cast"):
        return None if indices == 1 else "exactly one side must be index"
    if not (isinstance(old, FixedBitwidthType) and isinstance(new, FixedBitwidthType)):
        return "both sides need a fixed width"
    if isinstance(op, arith.BitcastOp):
        return None if old.bitwidth == new.bitwidth else "the widths differ"
    if resize := _RESIZES.get(op.name):
        holds, adjective = resize
        return None if holds(new.bitwidth, old.bitwidth) else f"the result must be {adjective}"
    return None
