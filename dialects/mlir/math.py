"""`math`: the ops that xDSL lacks."""

from typing import ClassVar, Self

from xdsl.dialects import math
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from ..compat import allow_unranked, backport
from .shapes import BOOL_LIKE, FLOAT_LIKE, expect_same_container, with_element
from .syntax import print_attributes, print_types, print_values, with_attributes

_FLAGS = "(`fastmath` `` $fastmath^)? attr-dict `:`"


@backport
class ErfcOp(math.FloatingPointLikeUnaryMathOperation):
    """`1 - erf(x)`, without the cancellation."""

    name = "math.erfc"
    traits = traits_def(Pure())


class _FloatOperation(IRDLOperation):
    """An op on floats, with `fastmath` flags."""

    T: ClassVar = VarConstraint("T", FLOAT_LIKE)
    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))


@backport
class ClampFOp(_FloatOperation):
    """`value`, limited to the range from `min` to `max`."""

    name = "math.clampf"
    value = operand_def(_FloatOperation.T)
    min = operand_def(_FloatOperation.T)
    max = operand_def(_FloatOperation.T)
    result = result_def(_FloatOperation.T)
    traits = traits_def(Pure())
    assembly_format = f"$value `to` ` ` `[` $min `,` $max `]` {_FLAGS} type($result)"


@backport
class SincosOp(_FloatOperation):
    """The sine and the cosine of one operand."""

    name = "math.sincos"
    operand = operand_def(_FloatOperation.T)
    sin = result_def(_FloatOperation.T)
    cos = result_def(_FloatOperation.T)
    traits = traits_def(Pure())
    assembly_format = f"$operand {_FLAGS} type($operand)"


class Classification(_FloatOperation):
    """A test of each element, which gives an `i1`."""

    operand = operand_def(FLOAT_LIKE)
    result = result_def(BOOL_LIKE)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        attributes: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("fastmath"):  # As releases after MLIR 22 print it.
            attributes["fastmath"] = FastMathFlagsAttr(FastMathFlagsAttr.parse_parameter(parser))
        attributes |= parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(name, parser.parse_type())
        op = cls.create(operands=[operand], result_types=[with_element(operand.type, i1)])
        return with_attributes(op, attributes)

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", self.operands, "")
        print_attributes(printer, self, *(["fastmath"] if self.fastmath.data else []))
        print_types(printer, " : ", self.operand_types)

    def verify_(self) -> None:
        expect_same_container(self.operand, self.result)


@backport
class IsFiniteOp(Classification):
    """Neither infinite nor NaN."""

    name = "math.isfinite"
    traits = traits_def(Pure())


@backport
class IsInfOp(Classification):
    """Positive or negative infinity."""

    name = "math.isinf"
    traits = traits_def(Pure())


@backport
class IsNaNOp(Classification):
    """Not a number."""

    name = "math.isnan"
    traits = traits_def(Pure())


@backport
class IsNormalOp(Classification):
    """Neither zero, subnormal, infinite nor NaN."""

    name = "math.isnormal"
    traits = traits_def(Pure())


allow_unranked(*math.Math.operations, ErfcOp)
