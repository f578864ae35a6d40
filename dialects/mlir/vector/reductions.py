"""The `vector` ops that combine lanes: reductions, scans, contractions and outer products."""

from enum import auto
from typing import ClassVar, Self, cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    VectorType,
    i64,
)
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    base,
    irdl_attr_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa
from xdsl.utils.str_enum import StrEnum

from ...compat import EnumAttribute, backport, verifies
from ..shapes import expect, ranked_shape
from ..syntax import BARE, InAngleBrackets, print_types, print_values, with_attributes
from .dimensions import (
    Dimension,
    dimensions_of,
    expect_dimensions,
    expect_same_lane_type,
    expect_type,
    is_scalable,
    lane_type,
    vector_of,
    vector_or_scalar,
)

_ADD = CombiningKindAttr(CombiningKindFlag.ADD)


def _expect_kind(kind: CombiningKindAttr, value: SSAValue) -> None:
    name, element = kind.data.value, lane_type(value.type)
    on_floats, on_integers = isinstance(element, AnyFloat), isa(element, IntegerType | IndexType)
    if name in ("add", "mul"):
        applies = on_floats or on_integers
    else:
        applies = on_floats if name.endswith("f") else on_integers
    if not applies:
        expect(False, f"the kind <{name}> does not apply to {element}")


@verifies(vector.ReductionOp)
def verify_reduction(op: vector.ReductionOp) -> None:
    expect(len(dimensions_of(op.vector.type)) <= 1, "expected a vector of rank 0 or 1")
    _expect_kind(op.kind, op.vector)


@backport
class MultiDimReductionOp(IRDLOperation):
    """Combines `acc` with the lanes along some dimensions."""

    name = "vector.multi_reduction"
    T: ClassVar = VarConstraint("T", AnyAttr())
    source = operand_def(VectorType)
    acc = operand_def(T)
    kind = prop_def(CombiningKindAttr)
    reduction_dims = prop_def(DenseArrayBase.constr(i64))
    dest = result_def(T)
    traits = traits_def(Pure())
    assembly_format = (
        "$kind `,` $source `,` $acc attr-dict ` ` $reduction_dims `:`"
        " type($source) `to` type($dest)"
    )

    def verify_(self) -> None:
        expect_dimensions(self.source)
        reduced, dimensions = self.reduction_dims.get_values(), dimensions_of(self.source.type)
        kept = [each for number, each in enumerate(dimensions) if number not in reduced]
        expect_type(self.dest, vector_or_scalar(lane_type(self.source.type), kept), "a result")


@backport
class ScanOp(IRDLOperation):
    """The running combination along one dimension, and its last value."""

    name = "vector.scan"
    T: ClassVar = VarConstraint("T", base(VectorType))
    U: ClassVar = VarConstraint("U", base(VectorType))
    source = operand_def(T)
    initial_value = operand_def(U)
    kind = prop_def(CombiningKindAttr)
    inclusive = prop_def(BoolAttr)
    reduction_dim = prop_def(IntegerAttr[I64])
    dest = result_def(T)
    accumulated_value = result_def(U)
    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)"
    )

    def verify_(self) -> None:
        along, shape = self.reduction_dim.value.data, ranked_shape(self.source)
        expect(0 <= along < len(shape), f"the source has no dimension {along}")
        rest = shape[:along] + shape[along + 1 :]
        expect(
            ranked_shape(self.initial_value) == rest,
            f"expected an initial value of shape {list(rest)}",
        )
        _expect_kind(self.kind, self.source)


def _outer_type(lhs: Attribute, rhs: Attribute) -> VectorType:
    return vector_of(lane_type(lhs), dimensions_of(lhs)[:1] + dimensions_of(rhs)[:1])


@backport
class OuterProductOp(IRDLOperation):
    """Each lane of `lhs` times each of `rhs`, which may be a scalar, combined with `acc`."""

    name = "vector.outerproduct"
    lhs = operand_def(VectorType)
    rhs = operand_def()
    acc = opt_operand_def(VectorType)
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    result = result_def(VectorType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        expect_same_lane_type(self.lhs, self.rhs)
        for side in (self.lhs, self.rhs):
            if isa(side.type, VectorType):
                expect(side.type.get_num_dims() == 1, f"expected rank 1, got {side.type}")
        if isinstance(self.rhs.type, VectorType) and is_scalable(self.lhs.type):
            expect(is_scalable(self.operands[1].type), "only the second side can be scalable alone")
        expect_type(self.result, _outer_type(self.lhs.type, self.operands[1].type), "a result")
        if self.acc is not None:
            expect_type(self.acc, self.result.type, "an accumulator")
        _expect_kind(self.kind, self.result)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names = parser.parse_comma_separated_list(BARE, parser.parse_unresolved_operand)
        entries = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        lhs = parser.parse_type()
        parser.parse_punctuation(",")
        rhs = parser.parse_type()
        result = _outer_type(lhs, rhs)
        operands = parser.resolve_operands(names, [lhs, rhs, result][: max(len(names), 2)], start)
        op = cls.create(operands=operands, result_types=[result], properties={"kind": _ADD})
        return with_attributes(op, entries)

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", self.operands, "")
        shown = {} if self.acc is None and self.kind == _ADD else {"kind": self.kind}
        printer.print_op_attributes(self.attributes | shown)
        print_types(printer, " : ", self.operand_types[:2])


class IteratorType(StrEnum):
    """Whether a loop of a contraction is kept in the result or combined."""

    PARALLEL = auto()
    REDUCTION = auto()


@irdl_attr_definition
class IteratorTypeAttr(InAngleBrackets, EnumAttribute[IteratorType]):
    """`#vector.iterator_type<parallel>`."""

    name = "vector.iterator_type"


@backport
class ContractionOp(IRDLOperation):
    """Combines `acc` with the products of `lhs` and `rhs`, over loops as in `linalg.generic`."""

    name = "vector.contract"
    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def()
    indexing_maps = prop_def(ArrayAttr[AffineMapAttr])
    iterator_types = prop_def(ArrayAttr[IteratorTypeAttr])
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    result = result_def()
    traits = traits_def(Pure())

    def loops(self) -> list[list[int]]:
        """For each of the three operands, the loop that runs along each of its dimensions."""
        maps = (map.data for map in self.indexing_maps)
        return [[cast(AffineDimExpr, each).position for each in map.results] for map in maps]

    def loop_dimensions(self) -> dict[int, Dimension]:
        """The length of each loop that runs along a dimension of `lhs` or `rhs`, in order."""
        left, right, _ = self.loops()
        lengths = dict(zip(left, dimensions_of(self.lhs.type), strict=True))
        lengths.update(zip(right, dimensions_of(self.rhs.type), strict=True))
        return dict(sorted(lengths.items()))

    def verify_(self) -> None:
        expect_dimensions(self.lhs, self.rhs)
        expect_same_lane_type(self.lhs, self.rhs)
        if isa(element := lane_type(self.lhs.type), IntegerType):
            expect(element.signedness.data is Signedness.SIGNLESS, "integers must be signless")
        self._verify_maps()
        (left, right, kept), lengths = self.loops(), self.loop_dimensions()
        expect(len(lengths) == len(self.iterator_types), "a loop runs along neither lhs nor rhs")
        for loop, size in zip(left, ranked_shape(self.lhs), strict=True):
            expect(lengths[loop].size == size, f"lhs and rhs differ in the length of loop {loop}")
        kinds = [each.data for each in self.iterator_types]
        contracted = {loop for loop in {*left} & {*right} if kinds[loop] is IteratorType.REDUCTION}
        expect(contracted, "expected a reduction loop that runs along both lhs and rhs")
        expected = lane_type(self.result.type)
        if len(contracted) < len(lengths):
            # MLIR lets the result say which of its dimensions are scalable.
            scalable = [each.is_scalable for each in dimensions_of(self.result.type)]
            sizes = (lengths[loop].size for loop in kept)
            expected = vector_of(expected, map(Dimension, sizes, scalable + [False] * len(kept)))
        expect_type(self.acc, expected, "an accumulator")
        expect_type(self.result, expected, "a result")
        _expect_kind(self.kind, self.result)

    def _verify_maps(self) -> None:
        expect(len(self.indexing_maps) == 3, "expected an indexing map for each of 3 operands")
        loops = len(self.iterator_types)
        for attribute, operand in zip(self.indexing_maps, self.operands, strict=True):
            map, rank = attribute.data, len(dimensions_of(operand.type))
            distinct = {each for each in map.results if isinstance(each, AffineDimExpr)}
            if (map.num_dims, map.num_symbols) != (loops, 0) or not (
                len(distinct) == len(map.results) == rank
            ):
                expect(False, f"expected a map from {loops} loops to {rank} of them, got {map}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        if not isinstance(trait := parser.parse_attribute(), DictionaryAttr):
            parser.raise_error("expected a dictionary with indexing_maps and iterator_types", start)
        names = parser.parse_comma_separated_list(BARE, parser.parse_unresolved_operand)
        entries = {"kind": _ADD, **trait.data, **parser.parse_optional_attr_dict()}
        if isa(words := entries.get("iterator_types"), ArrayAttr[StringAttr]):
            if any(word.data not in tuple(IteratorType) for word in words):
                parser.raise_error('an iterator type is "parallel" or "reduction"', start)
            kinds = [IteratorTypeAttr(IteratorType(word.data)) for word in words]
            entries["iterator_types"] = ArrayAttr(kinds)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(BARE, parser.parse_type)
        parser.parse_keyword("into")
        result = parser.parse_type()
        operands = parser.resolve_operands(names, [*types, result], start)
        return with_attributes(cls.create(operands=operands, result_types=[result]), entries)

    def print(self, printer: Printer) -> None:
        words = ArrayAttr([StringAttr(each.data.value) for each in self.iterator_types])
        trait = {"indexing_maps": self.indexing_maps, "iterator_types": words, "kind": self.kind}
        printer.print_op_attributes(trait)
        print_values(printer, " ", self.operands, "")
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", self.operand_types[:2], " into ")
        printer.print_attribute(self.result.type)
