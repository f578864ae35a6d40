"""`affine`: missing ops and syntax, and accesses whose dimensions xDSL reads as symbols."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    AffineSetAttr,
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    VectorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap, AffineSet
from xdsl.irdl import (
    AnyAttr,
    AttrSizedOperandSegments,
    IRDLOperation,
    VarConstraint,
    operand_def,
    opt_prop_def,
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

from ..compat import (
    Printed,
    after_creation,
    backport,
    compared_as,
    is_optional,
    parses,
    prints,
    reads_form,
    replaces,
    retype,
    verifies,
    without_syntax,
)
from . import builtin as builtin
from .affine_dma import DmaStartOp, DmaWaitOp
from .affine_syntax import MapOfValues, is_strict, parse_subscripts, print_subscripts, renumbered
from .arith import ATOMIC_KINDS
from .memref_ops import Prefetch
from .shapes import expect, expect_operand_per_marker, ranked_shape
from .syntax import (
    BARE,
    INDEX,
    PAREN,
    SQUARE,
    parse_arrow_types,
    parse_assignments,
    parse_case,
    parse_indices,
    parse_induction_variables,
    parse_mixed_list,
    print_mixed_list,
    print_types,
    print_values,
    resolve_assignments,
    terminate,
)


def _arity(space: AffineMap | AffineSet) -> int:
    return space.num_dims + space.num_symbols


@backport
class MaxOp(IRDLOperation):
    """Its operands are `arguments`, as those of xDSL's `MinOp` are."""

    name = "affine.max"
    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        expect(len(self.arguments) == _arity(self.map.data), "expected an operand per map input")
        expect(self.map.data.results, "the map must have at least one result")


def _verify_basis(static: Sequence[int], dynamic: Sequence[SSAValue], indices: int) -> None:
    expect(
        indices - len(static) in (0, 1),
        "expected an index for each basis element, and at most one more",
    )
    expect_operand_per_marker(static, dynamic, "basis elements")


@backport
class DelinearizeIndexOp(IRDLOperation):
    """The digits of an index, in a basis of mixed radices."""

    name = "affine.delinearize_index"
    linear_index = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    multi_index = var_result_def(IndexType)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        index = parser.parse_operand(INDEX)
        parser.parse_keyword("into")
        dynamic, static = parse_mixed_list(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(
            operands=[index, *dynamic],
            result_types=parser.parse_comma_separated_list(BARE, parser.parse_type),
            properties={"static_basis": static},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", [self.linear_index], " into ")
        print_mixed_list(printer, self.dynamic_basis, self.static_basis)
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", self.result_types)

    def verify_(self) -> None:
        basis = self.static_basis.get_values()
        _verify_basis(basis, self.dynamic_basis, len(self.multi_index))
        expect(all(n > 0 or n == DYNAMIC_INDEX for n in basis), "the basis must be positive")


@after_creation(DelinearizeIndexOp)
def add_static_basis(op: DelinearizeIndexOp) -> None:
    """In MLIR 19, the whole basis was operands."""
    if "static_basis" not in op.properties and len(op.operands) > 1:
        dynamic = [DYNAMIC_INDEX] * (len(op.operands) - 1)
        op.properties["static_basis"] = DenseArrayBase.from_list(i64, dynamic)


@backport
class LinearizeIndexOp(IRDLOperation):
    """The index that has these digits, in a basis of mixed radices."""

    name = "affine.linearize_index"
    multi_index = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    disjoint = opt_prop_def(UnitAttr)
    linear_index = result_def(IndexType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = UnitAttr() if parser.parse_optional_keyword("disjoint") else None
        indices = parse_indices(parser, SQUARE)
        parser.parse_keyword("by")
        dynamic, static = parse_mixed_list(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=[indices, dynamic],
            result_types=[parser.parse_type()],
            properties={"static_basis": static, "disjoint": disjoint},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_values(printer, " disjoint [" if self.disjoint else " [", self.multi_index, "] by ")
        print_mixed_list(printer, self.dynamic_basis, self.static_basis)
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", self.result_types)

    def verify_(self) -> None:
        _verify_basis(self.static_basis.get_values(), self.dynamic_basis, len(self.multi_index))


@backport
class PrefetchOp(Prefetch):
    """A hint that the element at these subscripts is about to be used."""

    name = "affine.prefetch"
    map = prop_def(AffineMapAttr)

    @classmethod
    def parse_position(cls, parser: Parser) -> tuple[Sequence[SSAValue], dict[str, Attribute]]:
        map, indices = parse_subscripts(parser)
        return indices, {"map": AffineMapAttr(map)}

    def print_position(self, printer: Printer) -> None:
        print_subscripts(printer, self.map.data, self.indices)

    def verify_(self) -> None:
        super().verify_()
        expect(len(self.indices) == _arity(self.map.data), "expected an operand per map input")
        rank = len(ranked_shape(self.memref))
        expect(len(self.map.data.results) == rank, f"expected {rank} subscripts")


_ELEMENT = VarConstraint("T", AnyAttr())


@backport
class VectorLoadOp(IRDLOperation):
    """Reads a vector that starts at these subscripts."""

    name = "affine.vector_load"
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(VectorType.constr(_ELEMENT))


@backport
class VectorStoreOp(IRDLOperation):
    """Writes a vector that starts at these subscripts."""

    name = "affine.vector_store"
    value = operand_def(VectorType.constr(_ELEMENT))
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)


OPS = (
    *(MaxOp, DelinearizeIndexOp, LinearizeIndexOp, PrefetchOp, DmaStartOp, DmaWaitOp),
    *(VectorLoadOp, VectorStoreOp),
)

Application = affine.ApplyOp | affine.MinOp | MaxOp
Access = affine.LoadOp | affine.StoreOp | VectorLoadOp | VectorStoreOp
_ACCESSES = (affine.LoadOp, affine.StoreOp, VectorLoadOp, VectorStoreOp)


def _parse_inputs(parser: Parser, space: AffineMap | AffineSet) -> list[SSAValue]:
    """`(%dimension, ...)[%symbol, ...]`."""
    start = parser.pos
    dims, symbols = (
        parser.parse_optional_comma_separated_list(brackets, lambda: parser.parse_operand(INDEX))
        or []
        for brackets in (PAREN, SQUARE)
    )
    is_misplaced = len(dims) != space.num_dims and is_strict(parser)
    if is_misplaced or len(dims) + len(symbols) != _arity(space):
        parser.raise_error(
            f"expected {space.num_dims} dimension and {space.num_symbols} symbol operands", start
        )
    return [*dims, *symbols]


@parses(affine.ApplyOp, affine.MinOp, MaxOp)
def parse_application(cls: type[Application], parser: Parser) -> Application:
    """`#map(%dimension)[%symbol] {attributes}`."""
    start = parser.pos
    if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
        parser.raise_error("Expected affine map attr", start)
    return cls.create(
        operands=_parse_inputs(parser, map.data),
        result_types=[INDEX],
        properties={"map": map},
        attributes=parser.parse_optional_attr_dict(),
    )


@prints(affine.ApplyOp, affine.MinOp, MaxOp)
def print_application(op: Application, printer: Printer) -> None:
    """The counterpart of `parse_application`."""
    dims = op.map.data.num_dims
    print_types(printer, " ", [op.map])
    print_values(printer, " (", op.operands[:dims], ")")
    if op.map.data.num_symbols:
        print_values(printer, "[", op.operands[dims:], "]")
    printer.print_op_attributes(op.attributes)


@parses(*_ACCESSES)
def parse_access(cls: type[Access], parser: Parser) -> Access:
    """A value in a subscript is a dimension, unless it is written `symbol(%n)`."""
    stored = None
    if cls in (affine.StoreOp, VectorStoreOp):
        stored = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
    name = parser.parse_unresolved_operand()
    map, indices = parse_subscripts(parser)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    start = parser.pos
    if not isa(buffer_type := parser.parse_type(), MemRefType):
        parser.raise_error("Expected memref type", start)
    type = buffer_type.element_type
    if cls in (VectorLoadOp, VectorStoreOp):
        parser.parse_punctuation(",")
        start = parser.pos
        if (type := parser.parse_type()).name != VectorType.name and not stored:
            parser.raise_error(f"Expected {cls.name} to return a vector, but found: {type}", start)
    value = [parser.resolve_operand(stored, type)] if stored else []
    return cls.create(
        operands=[*value, parser.resolve_operand(name, buffer_type), *indices],
        result_types=[] if stored else [type],
        properties={"map": AffineMapAttr(map)},
        attributes=attributes,
    )


@prints(*_ACCESSES)
def print_access(op: Access, printer: Printer) -> None:
    """The counterpart of `parse_access`."""
    print_values(printer, " ", op.operands[: 1 if op.results else 2], "")
    print_subscripts(printer, op.map.data, op.indices)
    printer.print_op_attributes(op.attributes)
    print_types(printer, " : ", [op.memref.type])
    if isinstance(op, VectorLoadOp | VectorStoreOp):
        print_types(printer, ", ", [(op.results or op.operands)[0].type])


@compared_as(*_ACCESSES)
def with_inputs_in_order_of_use(op: Access) -> Printed:
    """Custom syntax numbers the map's inputs as the subscripts use them."""
    map, indices = renumbered(op.map.data, op.indices)
    return [*op.operands[: 1 if op.results else 2], *indices], op.attributes | {
        "map": AffineMapAttr(map)
    }


@replaces("map", *(cls for cls in (affine.LoadOp, affine.StoreOp) if is_optional(cls, "map")))
@property
def map_or_identity(op: Access) -> Attribute:
    """Older releases let an access leave out its map."""
    return op.properties.get("map") or AffineMapAttr(AffineMap.identity(len(op.indices)))


for _cls in without_syntax(affine.YieldOp):
    reads_form(_cls, "attr-dict ($arguments^ `:` type($arguments))?")


def _parse_loop_bound(parser: Parser, keyword: str) -> tuple[AffineMapAttr, list[SSAValue]]:
    """`4`, `%n`, `#map(%i)[%n]`, or for a map with several results, `keyword #map(%i)[%n]`."""
    has_keyword, start = parser.parse_optional_keyword(keyword), parser.pos
    if value := parser.parse_optional_operand(INDEX):
        return AffineMapAttr(AffineMap(0, 1, (AffineExpr.symbol(0),))), [value]
    if (number := parser.parse_optional_integer(allow_boolean=False)) is not None:
        return AffineMapAttr.constant_map(number), []
    if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
        parser.raise_error("expected a number, a value or an affine map as a loop bound", start)
    if len(map.data.results) > 1 and not has_keyword:
        parser.raise_error(f"a bound with several results needs '{keyword}' before it", start)
    return map, _parse_inputs(parser, map.data)


@parses(*without_syntax(affine.ForOp))
def parse_for(cls: type[affine.ForOp], parser: Parser) -> affine.ForOp:
    """`%i = 0 to %n step 2 iter_args(%a = %b) -> T {...}`."""
    variable = parser.parse_argument(expect_type=False).resolve(INDEX)
    parser.parse_punctuation("=")
    lower, lower_operands = _parse_loop_bound(parser, "max")
    parser.parse_keyword("to")
    upper, upper_operands = _parse_loop_bound(parser, "min")
    step = parser.parse_integer(False, False) if parser.parse_optional_keyword("step") else 1
    carried = parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else ()
    arguments, initial = resolve_assignments(parser, carried, types := parse_arrow_types(parser))
    body = terminate(parser.parse_region([variable, *arguments]), affine.YieldOp.get)
    op = cls.from_region(lower_operands, upper_operands, initial, types, lower, upper, body, step)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


@parses(affine.IfOp)
def parse_if(cls: type[affine.IfOp], parser: Parser) -> affine.IfOp:
    """`#set(%dimension)[%symbol] -> T {...} else {...}`."""
    start = parser.pos
    if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
        parser.raise_error("expected an affine set", start)
    operands = _parse_inputs(parser, condition.data)
    types = parse_arrow_types(parser)
    then, otherwise = terminate(parser.parse_region(), affine.YieldOp.get), Region()
    if parser.parse_optional_keyword("else"):
        otherwise = terminate(parser.parse_region(), affine.YieldOp.get)
    return cls.create(
        operands=operands,
        result_types=types,
        properties={"condition": condition},
        regions=[then, otherwise],
        attributes=parser.parse_optional_attr_dict(),
    )


def _parse_parallel_bounds(
    parser: Parser, side: str, keyword: str
) -> tuple[dict[str, Attribute], list[SSAValue]]:
    """`(0, max(%i, 1))`, as the properties and the operands of one side."""
    values = MapOfValues(parser)

    def parse_group() -> list[AffineExpr]:
        if parser.parse_optional_keyword(keyword):
            return parser.parse_comma_separated_list(PAREN, values.parse_expression)
        return [values.parse_expression()]

    groups = parser.parse_comma_separated_list(PAREN, parse_group)
    lengths = [len(group) for group in groups]
    return {
        f"{side}BoundsMap": AffineMapAttr(values.map([e for group in groups for e in group])),
        f"{side}BoundsGroups": DenseIntOrFPElementsAttr.from_list(
            TensorType(i32, [len(groups)]), lengths
        ),
    }, values.operands


@parses(affine.ParallelOp)
def parse_parallel(cls: type[affine.ParallelOp], parser: Parser) -> affine.ParallelOp:
    """`(%i) = (0) to (min(%n, 8)) step (2) reduce ("addf") -> T {...}`."""
    variables = parse_induction_variables(parser)
    parser.parse_punctuation("=")
    lower, lower_operands = _parse_parallel_bounds(parser, "lower", "max")
    parser.parse_keyword("to")
    upper, upper_operands = _parse_parallel_bounds(parser, "upper", "min")
    steps, kinds = [1] * len(variables), list[int]()
    if parser.parse_optional_keyword("step"):
        steps = parser.parse_comma_separated_list(PAREN, parser.parse_integer)
    if parser.parse_optional_keyword("reduce"):
        kinds = parser.parse_comma_separated_list(PAREN, lambda: parse_case(parser, ATOMIC_KINDS))
    return cls.create(
        operands=lower_operands + upper_operands,
        result_types=parse_arrow_types(parser),
        properties={
            **lower,
            **upper,
            "reductions": ArrayAttr(IntegerAttr(kind, i64) for kind in kinds),
            "steps": ArrayAttr(IntegerAttr(step, i64) for step in steps),
        },
        regions=[terminate(parser.parse_region(variables), affine.YieldOp.get)],
        attributes=parser.parse_optional_attr_dict(),
    )


# MLIR numbers the reductions, as in `ATOMIC_KINDS`, and they take no operands.
retype(affine.ParallelOp, reductions=ArrayAttr[IntegerAttr | StringAttr])


@verifies(affine.ParallelOp)
def verify_parallel(op: affine.ParallelOp) -> None:
    """The maps, their groups, the steps and the reductions fit together."""
    lower, upper = op.lowerBoundsMap.data, op.upperBoundsMap.data
    expect(
        len(op.operands) == _arity(lower) + _arity(upper),
        "Expected as many operands as results, lower bound args and upper bound args.",
    )
    expect(len(op.reductions) == len(op.results), "expected a reduction for each result")
    for side, map, groups in (
        ("a lower", lower, op.lowerBoundsGroups.get_values()),
        ("an upper", upper, op.upperBoundsGroups.get_values()),
    ):
        expect(
            sum(groups) == len(map.results),
            f"Expected {side} bound group for each {side.split()[1]} bound",
        )
        expect(
            len(groups) == len(op.steps) == len(op.body.block.args) and all(groups),
            f"expected {side} bound and a step for each induction variable",
        )
