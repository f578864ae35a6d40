"""The `index` dialect, which xDSL lacks altogether."""

from enum import auto

from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Attribute, Operation, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import NoMemoryEffect, Pure
from xdsl.utils.str_enum import StrEnum

from ..compat import EnumAttribute, backport
from .shapes import expect
from .syntax import INDEX


class BinaryOperation(IRDLOperation):
    """An op from two indices to one."""

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)
    assembly_format = "$lhs `,` $rhs attr-dict"

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation):
        super().__init__(operands=[lhs, rhs], result_types=[INDEX])


@backport
class AddOp(BinaryOperation):
    """The sum, which wraps."""

    name = "index.add"
    traits = traits_def(Pure())


@backport
class SubOp(BinaryOperation):
    """The difference, which wraps."""

    name = "index.sub"
    traits = traits_def(Pure())


@backport
class MulOp(BinaryOperation):
    """The product, which wraps."""

    name = "index.mul"
    traits = traits_def(Pure())


@backport
class DivSOp(BinaryOperation):
    """The signed quotient, rounded toward zero."""

    name = "index.divs"
    traits = traits_def(NoMemoryEffect())


@backport
class DivUOp(BinaryOperation):
    """The unsigned quotient, rounded down."""

    name = "index.divu"
    traits = traits_def(NoMemoryEffect())


@backport
class CeilDivSOp(BinaryOperation):
    """The signed quotient, rounded up."""

    name = "index.ceildivs"
    traits = traits_def(NoMemoryEffect())


@backport
class CeilDivUOp(BinaryOperation):
    """The unsigned quotient, rounded up."""

    name = "index.ceildivu"
    traits = traits_def(NoMemoryEffect())


@backport
class FloorDivSOp(BinaryOperation):
    """The signed quotient, rounded down."""

    name = "index.floordivs"
    traits = traits_def(NoMemoryEffect())


@backport
class RemSOp(BinaryOperation):
    """The signed remainder, with the sign of the dividend."""

    name = "index.rems"
    traits = traits_def(NoMemoryEffect())


@backport
class RemUOp(BinaryOperation):
    """The unsigned remainder."""

    name = "index.remu"
    traits = traits_def(NoMemoryEffect())


@backport
class MaxSOp(BinaryOperation):
    """The signed maximum."""

    name = "index.maxs"
    traits = traits_def(Pure())


@backport
class MaxUOp(BinaryOperation):
    """The unsigned maximum."""

    name = "index.maxu"
    traits = traits_def(Pure())


@backport
class MinSOp(BinaryOperation):
    """The signed minimum."""

    name = "index.mins"
    traits = traits_def(Pure())


@backport
class MinUOp(BinaryOperation):
    """The unsigned minimum."""

    name = "index.minu"
    traits = traits_def(Pure())


@backport
class ShlOp(BinaryOperation):
    """A shift to the left."""

    name = "index.shl"
    traits = traits_def(Pure())


@backport
class ShrSOp(BinaryOperation):
    """A shift to the right that copies the sign."""

    name = "index.shrs"
    traits = traits_def(Pure())


@backport
class ShrUOp(BinaryOperation):
    """A shift to the right that fills with zeros."""

    name = "index.shru"
    traits = traits_def(Pure())


@backport
class AndOp(BinaryOperation):
    """Bitwise and."""

    name = "index.and"
    traits = traits_def(Pure())


@backport
class OrOp(BinaryOperation):
    """Bitwise or."""

    name = "index.or"
    traits = traits_def(Pure())


@backport
class XOrOp(BinaryOperation):
    """Bitwise exclusive or."""

    name = "index.xor"
    traits = traits_def(Pure())


class CastOperation(IRDLOperation):
    """A cast between `index` and an integer type."""

    input = operand_def(IntegerType | IndexType)
    output = result_def(IntegerType | IndexType)
    assembly_format = "$input attr-dict `:` type($input) `to` type($output)"

    def __init__(self, input: SSAValue | Operation, result_type: Attribute):
        super().__init__(operands=[input], result_types=[result_type])

    def verify_(self) -> None:
        one_index = (self.input.type == INDEX) != (self.output.type == INDEX)
        expect(one_index, "exactly one of operand and result must be of type index")


@backport
class CastSOp(CastOperation):
    """A cast that extends the sign."""

    name = "index.casts"
    traits = traits_def(Pure())


@backport
class CastUOp(CastOperation):
    """A cast that extends with zeros."""

    name = "index.castu"
    traits = traits_def(Pure())


class CmpPredicate(StrEnum):
    """How `index.cmp` compares: `s` is signed, and `u` unsigned."""

    EQ = auto()
    NE = auto()
    SLT = auto()
    SLE = auto()
    SGT = auto()
    SGE = auto()
    ULT = auto()
    ULE = auto()
    UGT = auto()
    UGE = auto()


@irdl_attr_definition
class CmpPredicateAttr(EnumAttribute[CmpPredicate], SpacedOpaqueSyntaxAttribute):
    """A `CmpPredicate`, as an attribute."""

    name = "index.cmp_predicate"


@backport
class CmpOp(IRDLOperation):
    """A comparison of two indices."""

    name = "index.cmp"
    pred = prop_def(CmpPredicateAttr)
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(i1)
    traits = traits_def(Pure())
    assembly_format = "$pred `` `(` $lhs `,` $rhs `)` attr-dict"


@backport
class SizeOfOp(IRDLOperation):
    """The number of bits in an index."""

    name = "index.sizeof"
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"


@backport
class ConstantOp(IRDLOperation):
    """A constant index."""

    name = "index.constant"
    value = prop_def(IntegerAttr.constr(INDEX))
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@backport
class BoolConstantOp(IRDLOperation):
    """A constant `i1`."""

    name = "index.bool.constant"
    value = prop_def(BoolAttr)
    result = result_def(i1)
    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


ATTRIBUTES = (CmpPredicateAttr,)
