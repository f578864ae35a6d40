"""The `vector` ops that build vectors, and that cast or rearrange their lanes."""

from collections.abc import Sequence
from math import prod
from typing import ClassVar, Self

from xdsl.dialects import vector
from xdsl.dialects.builtin import DenseArrayBase, IndexType, VectorType, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    base,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from ...compat import backport, verifies
from ..shapes import expect
from ..syntax import BARE, print_types, print_values, with_attributes
from .dimensions import (
    Dimension,
    dimensions_of,
    expect_dimensions,
    expect_same_lane_type,
    expect_type,
    is_scalable,
    lane_type,
    vector_of,
)
from .positions import POISON_INDEX
from .transfers import bits_of

_VECTOR = VarConstraint("V", base(VectorType))


def _lane_count(type: Attribute) -> int:
    return prod(dimension.size for dimension in dimensions_of(type))


@verifies(vector.BroadcastOp)
def verify_broadcast(op: vector.BroadcastOp) -> None:
    expect_same_lane_type(op.source, op.vector)
    source, target = dimensions_of(op.source.type), dimensions_of(op.vector.type)
    pairs = zip(source[::-1], target[::-1], strict=False)
    if len(source) > len(target) or any(old not in (Dimension(1), new) for old, new in pairs):
        expect(False, f"cannot broadcast {op.source.type} to {op.vector.type}")


@verifies(vector.ShuffleOp)
def verify_shuffle(op: vector.ShuffleOp) -> None:
    expect(not any(map(is_scalable, op.operand_types)), "cannot shuffle scalable vectors")
    first, second, mask = dimensions_of(op.v1.type), dimensions_of(op.v2.type), op.mask.get_values()
    expect(
        len(first) == len(second) and first[1:] == second[1:],
        "the operands may differ only in their first dimension",
    )
    expect(mask, "the mask is empty")
    rows = first[0].size + second[0].size if first else 2
    for index in mask:
        expect(POISON_INDEX <= index < rows, f"mask value {index} is outside [-1, {rows})")
    expected = vector_of(lane_type(op.v1.type), [Dimension(len(mask)), *first[1:]])
    expect_type(op.result, expected, "a result")


@verifies(vector.BitcastOp)
def verify_bitcast(op: vector.BitcastOp) -> None:
    def layout(type: Attribute) -> tuple[int, list[int], int]:
        sizes = [dimension.size for dimension in dimensions_of(type)]
        return len(sizes), sizes[:-1], bits_of(lane_type(type)) * prod(sizes[-1:])

    expect(
        layout(op.source.type) == layout(op.result.type),
        "only the last dimension can change, and it must keep its number of bits",
    )


@backport
class ShapeCastOp(IRDLOperation):
    """The same lanes, in row-major order, in another shape."""

    name = "vector.shape_cast"
    source = operand_def(VectorType)
    result = result_def(VectorType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        expect_same_lane_type(self.source, self.result)
        source, target = (
            (_lane_count(value.type), sum(each.is_scalable for each in dimensions_of(value.type)))
            for value in (self.source, self.result)
        )
        expect(source == target, "the source and the result have different numbers of lanes")


@backport
class TransposeOp(IRDLOperation):
    """Dimension `k` of the result is dimension `permutation[k]` of the operand."""

    name = "vector.transpose"
    vector = operand_def(VectorType)
    permutation = prop_def(DenseArrayBase.constr(i64))
    result = result_def(VectorType)
    traits = traits_def(Pure())
    assembly_format = "$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)"

    def verify_(self) -> None:
        order, dimensions = self.permutation.get_values(), dimensions_of(self.vector.type)
        expect(
            sorted(order) == list(range(len(dimensions))),
            f"{list(order)} is no permutation of {len(dimensions)} dimensions",
        )
        expected = vector_of(lane_type(self.vector.type), [dimensions[each] for each in order])
        expect_type(self.result, expected, "a result")


def _doubled(half: SSAValue) -> VectorType:
    *leading, last = dimensions_of(half.type) or [Dimension(1)]
    return vector_of(lane_type(half.type), [*leading, last._replace(size=2 * last.size)])


@backport
class InterleaveOp(IRDLOperation):
    """Takes lanes from its operands in turn, along the last dimension."""

    name = "vector.interleave"
    T: ClassVar = _VECTOR
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(VectorType)
    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"

    def verify_(self) -> None:
        expect_type(self.result, _doubled(self.lhs), "a result")


@backport
class DeinterleaveOp(IRDLOperation):
    """The even and the odd lanes of the last dimension."""

    name = "vector.deinterleave"
    T: ClassVar = _VECTOR
    source = operand_def(VectorType)
    res1 = result_def(T)
    res2 = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `->` type($res1)"

    def verify_(self) -> None:
        expect_dimensions(self.res1)
        expect_type(self.source, _doubled(self.res1), "a source")


def _parse_vector_type(parser: Parser) -> VectorType:
    parser.parse_punctuation(":")
    start = parser.pos
    if not isa(type := parser.parse_type(), VectorType):
        parser.raise_error("expected a vector type", start)
    return type


def _print_with_type(op: IRDLOperation, whole: SSAValue, printer: Printer) -> None:
    print_values(printer, " ", op.operands, "")
    printer.print_op_attributes(op.attributes)
    print_types(printer, " : ", [whole.type])


def _expect_all_lanes(whole: SSAValue, lanes: Sequence[SSAValue]) -> None:
    count = _lane_count(whole.type)
    expect(len(lanes) == count, f"expected {count} elements, got {len(lanes)}")
    for lane in lanes:
        expect_type(lane, lane_type(whole.type), "an element")


@backport
class FromElementsOp(IRDLOperation):
    """A vector of these scalars, in row-major order."""

    name = "vector.from_elements"
    elements = var_operand_def()
    dest = result_def(VectorType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        expect(not is_scalable(self.dest.type), "the result cannot be scalable")
        _expect_all_lanes(self.dest, self.elements)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_comma_separated_list(BARE, parser.parse_unresolved_operand)
        entries, type = parser.parse_optional_attr_dict(), _parse_vector_type(parser)
        operands = [parser.resolve_operand(name, type.element_type) for name in names]
        return with_attributes(cls.create(operands=operands, result_types=[type]), entries)

    def print(self, printer: Printer) -> None:
        _print_with_type(self, self.dest, printer)


@backport
class ToElementsOp(IRDLOperation):
    """The scalars of a vector, in row-major order."""

    name = "vector.to_elements"
    source = operand_def(VectorType)
    elements = var_result_def()
    traits = traits_def(Pure())

    def verify_(self) -> None:
        _expect_all_lanes(self.source, self.elements)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        entries, type = parser.parse_optional_attr_dict(), _parse_vector_type(parser)
        types = [type.element_type] * _lane_count(type)
        op = cls.create(operands=[parser.resolve_operand(name, type)], result_types=types)
        return with_attributes(op, entries)

    def print(self, printer: Printer) -> None:
        _print_with_type(self, self.source, printer)


@backport
class StepOp(IRDLOperation):
    """The vector 0, 1, 2 and so on."""

    name = "vector.step"
    result = result_def(VectorType.constr(IndexType()))
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` type($result)"

    def verify_(self) -> None:
        expect(len(dimensions_of(self.result.type)) == 1, "expected a vector of rank 1")


@backport
class VectorScaleOp(IRDLOperation):
    """The machine's factor for scalable dimensions."""

    name = "vector.vscale"
    res = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"
