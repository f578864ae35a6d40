"""`arith`: missing ops and flags, and casts, comparisons and selects on tensors and vectors."""

from xdsl.dialects import arith
from xdsl.dialects.arith import FastMathFlagsAttr, IntegerOverflowAttr
from xdsl.dialects.builtin import (
    I32,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    UnitAttr,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    AnyOf,
    IRDLOperation,
    ParamAttrConstraint,
    VarConstraint,
    base,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..compat import (
    allow_unranked,
    backport,
    has_form,
    optional_property,
    parses,
    prints,
    replaces,
    retype,
    verifies,
)
from .constants import SparseElementsAttr
from .shapes import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    element_of,
    expect,
    expect_same_container,
    like,
    with_element,
)
from .syntax import keyword_directive, parse_case, print_types, print_values, with_attributes

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
"""The values of `roundingmode`, in order."""

ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
"""The values of `memref.atomic_rmw`'s `kind` and of `affine.parallel`'s `reductions`, in order."""

_Rounding = keyword_directive("Rounding", ROUNDING_MODES, i32)
_ROUNDING_MODE = IntegerAttr.constr(i32)
_ROUNDING = "(custom<Rounding>($roundingmode)^)?"
_FASTMATH = "(`fastmath` `` $fastmath^)?"
_CAST = "attr-dict `:` type($input) `to` type($result)"
_SCALED_CAST = "attr-dict `:` type($input) `,` type($scale) `to` type($result)"
_INTEGER_OR_INDEX = base(IntegerType) | base(IndexType)
_INDEX_CASTABLE = like(_INTEGER_OR_INDEX) | MemRefType.constr(_INTEGER_OR_INDEX)


@backport
class RemFOp(arith.FloatingPointLikeBinaryOperation):
    """The remainder of a division of floats, with the sign of the dividend."""

    name = "arith.remf"
    traits = traits_def(Pure())


@backport
class IndexCastUIOp(IRDLOperation):
    """A cast to or from `index` that extends with zeros."""

    name = "arith.index_castui"
    input = operand_def(_INDEX_CASTABLE)
    result = result_def(_INDEX_CASTABLE)
    traits = traits_def(Pure())
    assembly_format = f"$input {_CAST}"

    def __init__(self, input: SSAValue | Operation, result_type: Attribute):
        super().__init__(operands=[input], result_types=[result_type])


class _ScalingCast(IRDLOperation):
    """A cast between float types, with a scale factor."""

    input = operand_def(FLOAT_LIKE)
    scale = operand_def(FLOAT_LIKE)
    result = result_def(FLOAT_LIKE)
    fastmath = opt_prop_def(FastMathFlagsAttr)


@backport
class ScalingExtFOp(_ScalingCast):
    """`input`, widened and multiplied by `scale`."""

    name = "arith.scaling_extf"
    traits = traits_def(Pure())
    assembly_format = f"$input `,` $scale {_FASTMATH} {_SCALED_CAST}"


@backport
class ScalingTruncFOp(_ScalingCast):
    """`input`, divided by `scale` and narrowed."""

    name = "arith.scaling_truncf"
    roundingmode = opt_prop_def(IntegerAttr[I32])
    traits = traits_def(Pure())
    assembly_format = f"$input `,` $scale {_ROUNDING} {_FASTMATH} {_SCALED_CAST}"
    custom_directives = (_Rounding,)


allow_unranked(*arith.Arith.operations, RemFOp)


@replaces("infer_overflow_type", arith.AddUIExtendedOp)
@staticmethod
def overflow_type(operand_type: Attribute) -> Attribute:
    """xDSL refuses `index`."""
    return with_element(operand_type, i1)


# Flags.
for _cls in (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp):
    optional_property(_cls, "isExact", UnitAttr)
    has_form(_cls, "$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)")
optional_property(arith.ExtFOp, "fastmath", FastMathFlagsAttr)
has_form(arith.ExtFOp, f"$input {_FASTMATH} {_CAST}")
optional_property(arith.TruncFOp, "roundingmode", _ROUNDING_MODE)
optional_property(arith.TruncFOp, "fastmath", FastMathFlagsAttr)
has_form(arith.TruncFOp, f"$input {_ROUNDING} {_FASTMATH} {_CAST}", _Rounding)
optional_property(arith.TruncIOp, "overflowFlags", IntegerOverflowAttr)
has_form(arith.TruncIOp, f"$input (`overflow` `` $overflowFlags^)? {_CAST}")

# Sparse constants.
retype(
    arith.ConstantOp,
    value=AnyOf.get(
        arith.ConstantOp.get_irdl_definition().properties["value"].constr,
        ParamAttrConstraint(SparseElementsAttr, (VarConstraint("T", AnyAttr()), *[AnyAttr()] * 2)),
    ),
)

# Casts of tensors and vectors.
retype(arith.IndexCastOp, input=_INDEX_CASTABLE, result=_INDEX_CASTABLE)
for _cls in (arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp):
    retype(_cls, input=INTEGER_LIKE, result=INTEGER_LIKE)
for _cls in (arith.FPToSIOp, arith.FPToUIOp):
    retype(_cls, input=FLOAT_LIKE, result=INTEGER_LIKE)
for _cls in (arith.SIToFPOp, arith.UIToFPOp):
    retype(_cls, input=INTEGER_LIKE, result=FLOAT_LIKE)


@verifies(arith.FPToSIOp, arith.FPToUIOp, arith.SIToFPOp, arith.UIToFPOp)
def verify_cast(op: Operation) -> None:
    """Each operand is shaped like the result."""
    for operand in op.operands:
        expect_same_container(operand, op.results[0])


def _width(value: SSAValue) -> int:
    return getattr(element_of(value), "bitwidth", 0)


@verifies(arith.ExtSIOp, arith.ExtUIOp, ScalingExtFOp)
def verify_extension(op: Operation) -> None:
    """The result is wider."""
    verify_cast(op)
    wider = _width(op.results[0]) > _width(op.operands[0])
    expect(wider, "Destination bit-width must be larger than the input bit-width")


@verifies(arith.TruncIOp, ScalingTruncFOp)
def verify_truncation(op: Operation) -> None:
    """The result is narrower."""
    verify_cast(op)
    narrower = _width(op.results[0]) < _width(op.operands[0])
    expect(narrower, "Destination bit-width must be smaller than the input bit-width")


@verifies(arith.IndexCastOp, IndexCastUIOp)
def verify_index_cast(op: arith.IndexCastOp | IndexCastUIOp) -> None:
    """Exactly one side is `index`."""
    verify_cast(op)
    if isinstance(element_of(op.input), IndexType) == isinstance(element_of(op.result), IndexType):
        raise VerifyException(
            f"'{op.name}' op operand type '{op.input.type}' and result type '{op.result.type}' "
            "are cast incompatible"
        )


# Comparisons of tensors and vectors, and with attributes.
Comparison = arith.CmpiOp | arith.CmpfOp
_PREDICATES: dict[str, list[str]] = {
    arith.CmpiOp.name: arith.CMPI_COMPARISON_OPERATIONS,
    arith.CmpfOp.name: arith.CMPF_COMPARISON_OPERATIONS,
}
retype(arith.CmpiOp, result=BOOL_LIKE)
retype(arith.CmpfOp, result=BOOL_LIKE)


@parses(arith.CmpiOp, arith.CmpfOp)
def parse_comparison(cls: type[Comparison], parser: Parser) -> Comparison:
    """The result is shaped like the operands."""
    predicate = IntegerAttr(parse_case(parser, _PREDICATES[cls.name]), i64)
    properties: dict[str, Attribute] = {"predicate": predicate}
    parser.parse_punctuation(",")
    lhs = parser.parse_unresolved_operand()
    parser.parse_punctuation(",")
    rhs = parser.parse_unresolved_operand()
    if cls is arith.CmpfOp and parser.parse_optional_keyword("fastmath"):
        properties["fastmath"] = FastMathFlagsAttr(FastMathFlagsAttr.parse_parameter(parser))
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_type()
    operands = [parser.resolve_operand(lhs, type), parser.resolve_operand(rhs, type)]
    op = cls.create(operands=operands, result_types=[with_element(type, i1)], properties=properties)
    return with_attributes(op, attributes)


@prints(arith.CmpiOp, arith.CmpfOp)
def print_comparison(op: Comparison, printer: Printer) -> None:
    """The counterpart of `parse_comparison`."""
    print_values(printer, f" {_PREDICATES[op.name][op.predicate.value.data]}, ", op.operands, "")
    if isinstance(op, arith.CmpfOp) and op.fastmath.data:
        printer.print_string(" fastmath")
        op.fastmath.print_parameter(printer)
    printer.print_op_attributes(op.attributes)
    print_types(printer, " : ", [op.lhs.type])


@verifies(arith.CmpiOp, arith.CmpfOp)
def verify_comparison(op: Comparison) -> None:
    """The result is shaped like the operands."""
    verify_cast(op)


# `select` with a condition for each element.
retype(arith.SelectOp, cond=BOOL_LIKE)


@parses(arith.SelectOp)
def parse_select(cls: type[arith.SelectOp], parser: Parser) -> arith.SelectOp:
    """`%c, %a, %b : T`, or with the condition's type before `T`."""
    start = parser.pos
    names = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    condition, type = i1, parser.parse_type()
    if parser.parse_optional_punctuation(","):
        condition, type = type, parser.parse_type()
    operands = parser.resolve_operands(names, [condition, type, type], start)
    return cls.create(operands=operands, result_types=[type], attributes=attributes)


@prints(arith.SelectOp)
def print_select(op: arith.SelectOp, printer: Printer) -> None:
    """The counterpart of `parse_select`."""
    print_values(printer, " ", op.operands, "")
    printer.print_op_attributes(op.attributes)
    condition = [] if op.cond.type == i1 else [op.cond.type]
    print_types(printer, " : ", [*condition, op.result.type])


@verifies(arith.SelectOp)
def verify_select(op: arith.SelectOp) -> None:
    """There is one condition, or one for each element."""
    expect(
        op.cond.type == i1 or op.cond.type == with_element(op.result.type, i1),
        "the condition must be i1, or have the shape of the result",
    )
