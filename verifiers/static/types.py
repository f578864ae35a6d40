"""Rules on operand counts, element types and axes that any op can attach."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    ShapedType,
    TensorType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ...dialects.types import element_type_of
from .codes import Code
from .rule import RuleStage, StaticVerifiable, Verification, Violation, counted, values_named


@dataclass(frozen=True)
class OperandCount(StaticVerifiable):
    """The op has exactly `count` operands, or with `or_more`, at least that many."""

    count: int
    _: KW_ONLY
    or_more: bool = False

    stage = RuleStage.COUNTS

    def check(self, op: Operation, verification: Verification) -> None:
        found = len(op.operands)
        if found < self.count or (found > self.count and not self.or_more):
            wanted = ("at least " if self.or_more else "") + counted(self.count, "operand")
            raise Violation(Code.OPERAND_COUNT, f"'{op.name}' takes {wanted}, but has {found}")


@dataclass(frozen=True, init=False)
class _OverValues(StaticVerifiable):
    """A rule about the named operands and results, or about all of them."""

    names: tuple[str, ...]

    def __init__(self, *names: str) -> None:
        object.__setattr__(self, "names", names)

    def values(self, op: Operation) -> Sequence[SSAValue]:
        return values_named(op, self.names) if self.names else [*op.operands, *op.results]


class Tensors(_OverValues):
    """The named operands and results are tensors. With no name given, all of them are."""

    stage = RuleStage.KINDS

    def check(self, op: Operation, verification: Verification) -> None:
        for value in self.values(op):
            found = value.type
            if not isinstance(value.type, TensorType | UnrankedTensorType):
                message = f"'{op.name}' works on tensors, and {found} is not one"
                raise Violation(Code.NOT_A_TENSOR, message)


class SameElementType(_OverValues):
    """The named operands and results, or else all of them, have one element type."""

    stage = RuleStage.TYPES

    def check(self, op: Operation, verification: Verification) -> None:
        expect_same_elements(op, *(value.type for value in self.values(op)))


def expect_same_elements(op: Operation, *types: Attribute) -> None:
    """The types, or their elements, are all the same."""
    elements = [element_type_of(type_) for type_ in types]
    for element in elements[1:]:
        if element != elements[0]:
            message = f"'{op.name}' mixes the element types {elements[0]} and {element}"
            raise Violation(Code.ELEMENT_TYPE, message)


@dataclass(frozen=True)
class AxesInRange(StaticVerifiable):
    """The `attribute`, an integer or an array of them, holds distinct axes of the value `of`.

    `0 <= axis < rank`, or with `allow_negative`, `-rank <= axis < rank`. An absent attribute and
    a value of unknown rank are passed over.
    """

    attribute: str
    of: str
    _: KW_ONLY
    allow_negative: bool = False

    stage = RuleStage.TYPES

    def check(self, op: Operation, verification: Verification) -> None:
        if (attribute := op.get_attr_or_prop(self.attribute)) is None:
            return
        axes = self._axes(op, attribute)
        for value in values_named(op, [self.of]):
            if isinstance(value.type, ShapedType):
                expect_axes(op, axes, value.type.get_num_dims(), self.allow_negative)

    def _axes(self, op: Operation, attribute: Attribute) -> Sequence[int]:
        if isa(attribute, IntegerAttr):
            return [attribute.value.data]
        if isa(attribute, ArrayAttr[IntegerAttr]):
            return [axis.value.data for axis in attribute]
        if isa(attribute, DenseArrayBase[IntegerType]):
            return attribute.get_values()
        message = f"'{self.attribute}' of '{op.name}' must be an integer or an array of integers"
        raise Violation(Code.INVALID_ATTRIBUTE, message)


def expect_axes(op: Operation, axes: Iterable[int], rank: int, negative: bool = False) -> None:
    """The axes exist and are distinct. With `negative`, -1 is the last."""
    lowest = -rank if negative else 0
    seen: set[int] = set()
    for axis in axes:
        if not lowest <= axis < rank:
            message = f"axis {axis} of '{op.name}' is out of range: need {lowest} <= axis < {rank}"
            raise Violation(Code.AXIS_RANGE, message)
        if axis % rank in seen:
            raise Violation(Code.REPEATED_AXIS, f"'{op.name}' names axis {axis % rank} twice")
        seen.add(axis % rank)
