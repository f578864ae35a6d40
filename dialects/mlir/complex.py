"""`complex`: `powi`, bitcasts of complex integers, and numbers whose type is left out."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects import complex
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    Float64Type,
    FloatData,
    IntegerType,
    SignlessIntegerConstraint,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from ..compat import backport, replaces, retype, verifies
from .shapes import expect


@backport
class PowiOp(IRDLOperation):
    """A complex number to the power of a signed integer."""

    name = "complex.powi"
    T: ClassVar = VarConstraint("T", complex.ComplexTypeConstr)
    lhs = operand_def(T)
    rhs = operand_def(SignlessIntegerConstraint)
    result = result_def(T)
    fastmath = opt_prop_def(FastMathFlagsAttr)
    traits = traits_def(Pure())
    assembly_format = (
        "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result) `,` type($rhs)"
    )


def _bits(type: Attribute) -> int | None:
    if isa(type, ComplexType):
        return 2 * type.element_type.bitwidth
    return type.bitwidth if isinstance(type, IntegerType | AnyFloat) else None


retype(complex.BitcastOp, operand=AnyAttr(), result=AnyAttr())


@verifies(complex.BitcastOp)
def _(op: complex.BitcastOp) -> None:
    source, target = op.operand.type, op.result.type
    is_mixed = isinstance(source, ComplexType) != isinstance(target, ComplexType)
    expect(
        op.operand.type == op.result.type
        or (is_mixed and _bits(op.operand.type) == _bits(op.result.type)),
        f"Expected ('{source}', '{target}') to be bitcast between complex and equal arith types",
    )


def _parse_part(parser: AttrParser, element: AnyFloat) -> FloatData:
    """MLIR prints an infinity or a NaN as the bits of its type, and reads those of an f64."""
    start = parser.pos
    if (bits := parser.parse_optional_integer(allow_boolean=False, allow_negative=False)) is None:
        return FloatData(parser.parse_float())
    if bits >> 64 or parser.lexer.input.content[start : start + 2] != "0x":
        parser.raise_error("Expected float literal", start, parser.pos - 1)
    type = element if bits.bit_length() <= element.bitwidth < 64 else Float64Type()
    return FloatData(type.unpack(bits.to_bytes(type.compile_time_size, "little"), 1)[0])


def _parse_number(cls: type[Attribute], parser: AttrParser) -> Sequence[Attribute]:
    """`<:f32 1.0, 2.0>`, after which `: complex<f32>` is optional."""
    with parser.in_angle_brackets():
        parser.parse_punctuation(":")
        start = parser.pos
        if not isinstance(element := parser.parse_type(), AnyFloat):
            parser.raise_error("Invalid element type", start, parser.pos - 1)
        real = _parse_part(parser, element)
        parser.parse_punctuation(",")
        imaginary = _parse_part(parser, element)
    if parser.parse_optional_punctuation(":"):
        start = parser.pos
        if parser.parse_type() != ComplexType(element):
            parser.raise_error("Complex number type doesn't match element type", start)
    return real, imaginary, ComplexType(element)


replaces("parse_parameters", complex.ComplexNumberAttr)(classmethod(_parse_number))
