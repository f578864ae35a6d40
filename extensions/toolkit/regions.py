"""Static rules for the regions of an op on tensors."""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, UnrankedTensorType, i1
from xdsl.ir import Attribute, Operation

from ...dialects.names import name_of, name_of_class
from ...verifiers import Code, Violation


def _may_be_same(first: Any, second: Any) -> bool:
    """Whether a value can have both types: a tensor's may leave its sizes open."""
    if not all(isinstance(each, TensorType | UnrankedTensorType) for each in (first, second)):
        return first == second
    if first.element_type != second.element_type:
        return False
    if UnrankedTensorType in (type(first), type(second)):
        return True
    if first.get_num_dims() != second.get_num_dims():
        return False
    pairs = zip(first.get_shape(), second.get_shape(), strict=True)
    return all(left == right or DYNAMIC_INDEX in (left, right) for left, right in pairs)


def _listed(types: Sequence[Attribute]) -> str:
    return f"({', '.join(map(str, types))})"


def expect_types(
    op: Operation,
    what: str,
    found: Sequence[Attribute],
    expected: Sequence[Attribute],
    code: Code = Code.TYPE_MISMATCH,
) -> None:
    if len(found) != len(expected) or not all(map(_may_be_same, found, expected)):
        message = f"in '{name_of(op)}', {what} must be {_listed(expected)}, not {_listed(found)}"
        raise Violation(code, message)


def expect_region(
    op: Operation,
    number: int,
    takes: Sequence[Attribute],
    gives: Sequence[Attribute] | None,
    terminator: str,
) -> None:
    """This region takes and gives these types. With None, it gives a condition."""
    block = op.regions[number].block
    expect_types(
        op, f"the arguments of region {number}", block.arg_types, takes, Code.REGION_ARGUMENTS
    )
    last = cast(Operation, block.last_op)
    if name_of_class(type(last)) != terminator:
        message = f"region {number} of '{name_of(op)}' must end with '{terminator}'"
        raise Violation(Code.WRONG_TERMINATOR, message)
    if gives is None:
        given = last.operand_types[0] if last.operands else None
        rank = given.get_num_dims() if isinstance(given, TensorType) else 0
        gives = [TensorType(i1, [1] * rank)]
    what = f"what region {number} yields"
    expect_types(op, what, last.operand_types, gives, Code.YIELD_MISMATCH)
