"""Numbers in an expansion: Python's operators on a `Scalar` build the ops that suit its type."""

from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    f32,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from ...semantics import CannotExpand
from .building import build, build_value

INDEX = IndexType()
Number: TypeAlias = "Scalar | int | float"
Index: TypeAlias = "Scalar | int"
"""A size or a position. Arithmetic on those that are known stays in Python."""


def is_float(type: Attribute) -> bool:
    return isinstance(type, AnyFloat)


def is_complex(type: Attribute) -> bool:
    return isinstance(type, ComplexType)


def is_integer(type: Attribute) -> bool:
    """Booleans and `index` count too."""
    return isinstance(type, IntegerType | IndexType)


def is_unsigned(type: Attribute) -> bool:
    """Booleans are: true is greater than false, and widens to 1."""
    return type == i1 or (isinstance(type, IntegerType) and type == unsigned(type.bitwidth))


def unsigned(width: int) -> Attribute:
    return IntegerType(width, Signedness.UNSIGNED)


def signless(type: Attribute) -> Attribute:
    """The type in which `arith` holds a value of this type."""
    return IntegerType(type.bitwidth) if isinstance(type, IntegerType) else type


def part_type(type: Attribute) -> Attribute:
    """The type of a complex number's parts. Any other type stays as it is."""
    return cast(Any, type).element_type if is_complex(type) else type


def bits(type: Attribute) -> int:
    if is_complex(type):
        return 2 * bits(part_type(type))
    return 64 if type == INDEX else cast(Any, type).bitwidth


def limits(type: Attribute) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    if is_unsigned(type):
        return 0, (1 << bits(type)) - 1
    half = 1 << (bits(type) - 1)
    return -half, half - 1


def at_least_f32(type: Attribute) -> Attribute:
    """`f32` in place of a narrower float. Any other type stays as it is."""
    return f32 if is_float(type) and bits(type) < 32 else type


@dataclass(frozen=True, eq=False)
class Scalar:
    """A number of `type`. An integer's `value` is signless, and `type` says how to read it."""

    value: SSAValue
    type: Attribute

    def like(self, other: Number) -> "Scalar":
        """A Python number as a constant of this type. A `Scalar` stays as it is."""
        return other if isinstance(other, Scalar) else constant(other, self.type)

    def apply(self, name: str, *others: Number, **properties: Attribute) -> "Scalar":
        """The op `name` on this and the others, with a result of the same type."""
        operands = [self.value, *(self.like(other).value for other in others)]
        return Scalar(build_value(name, operands, self.value.type, **properties), self.type)

    def by_kind(
        self,
        *others: Number,
        signed: str = "",
        unsigned: str = "",
        real: str = "",
        complex: str = "",
    ) -> "Scalar":
        """Apply the op that is named for this kind of number. `signed` may serve all integers."""
        if is_integer(self.type):
            name = unsigned if unsigned and is_unsigned(self.type) else signed
        else:
            name = complex if is_complex(self.type) else real
        if not name:
            raise CannotExpand(f"it has no meaning on {self.type}")
        return self.apply(name, *others)

    def function(self, name: str, *others: Number) -> "Scalar":
        """A function that `math` and `complex` have under one name, such as `exp`."""
        return self.by_kind(*others, real=f"math.{name}", complex=f"complex.{name}")

    def _is_neutral(self, other: Number, neutral: int) -> bool:
        return is_integer(self.type) and not isinstance(other, Scalar) and other == neutral

    def __add__(self, other: Number) -> "Scalar":
        if self._is_neutral(other, 0):
            return self
        return self.by_kind(other, signed="arith.addi", real="arith.addf", complex="complex.add")

    def __sub__(self, other: Number) -> "Scalar":
        if self._is_neutral(other, 0):
            return self
        return self.by_kind(other, signed="arith.subi", real="arith.subf", complex="complex.sub")

    def __mul__(self, other: Number) -> "Scalar":
        if self._is_neutral(other, 1):
            return self
        return self.by_kind(other, signed="arith.muli", real="arith.mulf", complex="complex.mul")

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> "Scalar":
        return self.like(other) - self

    def __neg__(self) -> "Scalar":
        if is_integer(self.type):
            return 0 - self
        return self.by_kind(real="arith.negf", complex="complex.neg")

    def __truediv__(self, other: Number) -> "Scalar":
        """On integers it rounds toward zero."""
        return self.by_kind(
            other,
            signed="arith.divsi",
            unsigned="arith.divui",
            real="arith.divf",
            complex="complex.div",
        )

    def __rtruediv__(self, other: float) -> "Scalar":
        return self.like(other) / self

    def __floordiv__(self, other: Number) -> "Scalar":
        if self._is_neutral(other, 1):
            return self
        return self.by_kind(other, signed="arith.floordivsi", unsigned="arith.divui")

    def __rfloordiv__(self, other: int) -> "Scalar":
        return self.like(other) // self

    def __mod__(self, other: Number) -> "Scalar":
        """As in C, it has the sign of the dividend."""
        return self.by_kind(other, signed="arith.remsi", unsigned="arith.remui", real="arith.remf")

    def __and__(self, other: Number) -> "Scalar":
        return self.by_kind(other, signed="arith.andi")

    def __or__(self, other: Number) -> "Scalar":
        return self.by_kind(other, signed="arith.ori")

    def __xor__(self, other: Number) -> "Scalar":
        return self.by_kind(other, signed="arith.xori")

    def __invert__(self) -> "Scalar":
        return self ^ -1

    def __lshift__(self, other: Number) -> "Scalar":
        return self.by_kind(other, signed="arith.shli")

    def __rshift__(self, other: Number) -> "Scalar":
        return self.by_kind(other, signed="arith.shrsi", unsigned="arith.shrui")

    def compare(self, relation: str, other: Number) -> "Scalar":
        """By `eq`, `ne`, `lt`, `le`, `gt` or `ge`. With a NaN, only `ne` holds."""
        operands = [self.value, self.like(other).value]
        if is_complex(self.type):
            if relation not in ("eq", "ne"):
                raise CannotExpand(f"{self.type} has no order")
            name = "complex.eq" if relation == "eq" else "complex.neq"
            return Scalar(build_value(name, operands, i1), i1)
        if is_float(self.type):
            name, predicates = "arith.cmpf", arith.CMPF_COMPARISON_OPERATIONS
            relation = "une" if relation == "ne" else f"o{relation}"
        else:
            name, predicates = "arith.cmpi", arith.CMPI_COMPARISON_OPERATIONS
            if relation not in ("eq", "ne"):
                relation = ("u" if is_unsigned(self.type) else "s") + relation
        predicate = IntegerAttr(predicates.index(relation), i64)
        return Scalar(build_value(name, operands, i1, predicate=predicate), i1)

    def __lt__(self, other: Number) -> "Scalar":
        return self.compare("lt", other)

    def __le__(self, other: Number) -> "Scalar":
        return self.compare("le", other)

    def __gt__(self, other: Number) -> "Scalar":
        return self.compare("gt", other)

    def __ge__(self, other: Number) -> "Scalar":
        return self.compare("ge", other)

    def equals(self, other: Number) -> "Scalar":
        return self.compare("eq", other)

    def differs(self, other: Number) -> "Scalar":
        return self.compare("ne", other)

    def is_nan(self) -> "Scalar":
        return self.differs(self)

    def __bool__(self) -> bool:
        raise TypeError("a scalar has no value yet: use `select`, `&` and `|`")

    def real(self) -> "Scalar":
        return self._part("complex.re") if is_complex(self.type) else self

    def imag(self) -> "Scalar":
        return self._part("complex.im") if is_complex(self.type) else self.like(0)

    def _part(self, name: str) -> "Scalar":
        return self.cast(name, part_type(self.type))

    def cast(self, name: str, type: Attribute, **properties: Attribute) -> "Scalar":
        """The op `name` on this, with a result of another type."""
        return Scalar(build_value(name, [self.value], signless(type), **properties), type)

    def read_as(self, type: Attribute) -> "Scalar":
        """The same bits as a number of another type."""
        if signless(type) == self.value.type:
            return Scalar(self.value, type)
        if INDEX in (type, self.type):
            return self.to(type)
        return self.cast("arith.bitcast", type)

    def to(self, type: Attribute) -> "Scalar":
        """The number in another type. An integer wraps, and all but zero is true.

        A float is cut toward zero and saturates as an integer, and a NaN gives poison.
        """
        if type == self.type:
            return self
        if is_complex(type):
            return complex_of(self.real().to(part_type(type)), self.imag().to(part_type(type)))
        if is_complex(self.type):
            return self.real().to(type)
        if type == i1:
            return self.differs(0)
        if is_float(self.type):
            return self._to_other_float(type) if is_float(type) else self._saturated(type)
        if is_integer(type):
            return self._to_other_integer(type)
        if self.type == INDEX:
            return self.to(i64).to(type)
        return self.cast("arith.uitofp" if is_unsigned(self.type) else "arith.sitofp", type)

    def _to_other_integer(self, type: Attribute) -> "Scalar":
        zero_extends = is_unsigned(self.type)
        if INDEX in (type, self.type):
            return self.cast("arith.index_castui" if zero_extends else "arith.index_cast", type)
        if bits(type) == bits(self.type):
            return self.read_as(type)
        if bits(type) < bits(self.type):
            return self.cast("arith.trunci", type)
        return self.cast("arith.extui" if zero_extends else "arith.extsi", type)

    def _to_other_float(self, type: Attribute) -> "Scalar":
        if bits(type) < bits(self.type):
            return self.cast("arith.truncf", type)
        if bits(type) >= 32:
            return self.cast("arith.extf", type)
        # Of two narrow floats, neither need hold the other.
        return self.to(f32).to(type)

    def _saturated(self, type: Attribute) -> "Scalar":
        if type == INDEX:
            return self.to(i64).to(type)
        least, greatest = limits(type)
        wide = self.to(f64 if bits(type) > 64 else at_least_f32(self.type))
        # Both bounds are powers of two, or zero, so the float holds them exactly.
        is_low, is_high = wide <= float(least), wide >= float(greatest + 1)
        name = "arith.fptoui" if is_unsigned(type) else "arith.fptosi"
        whole = select(is_low | is_high, 0, wide).cast(name, type)
        return select(is_high, greatest, select(is_low, least, whole))


def constant(number: float, type: Attribute) -> Scalar:
    """An integer wraps to the type's width."""
    if is_complex(type):
        return complex_of(constant(number, part_type(type)), constant(0, part_type(type)))
    held = cast(Any, signless(type))
    if is_float(type):
        value = FloatAttr(float(number), held)
    else:
        half = 1 << (bits(type) - 1)
        value = IntegerAttr((int(number) + half) % (2 * half) - half, held)
    return Scalar(build_value("arith.constant", [], held, value=value), type)


def as_scalar(index: Index) -> Scalar:
    return index if isinstance(index, Scalar) else constant(index, INDEX)


def complex_of(real: Scalar, imag: Scalar) -> Scalar:
    type = ComplexType(cast(Any, real.type))
    return Scalar(build_value("complex.create", [real.value, imag.value], type), type)


def select(condition: Scalar, chosen: Number, otherwise: Number) -> Scalar:
    """Two Python numbers are taken as indices."""
    typed = next((each for each in (chosen, otherwise) if isinstance(each, Scalar)), None)
    if typed is None:
        chosen = typed = constant(cast(float, chosen), INDEX)
    operands = [condition.value, typed.like(chosen).value, typed.like(otherwise).value]
    return Scalar(build_value("arith.select", operands, typed.value.type), typed.type)


def maximum(first: Scalar, second: Number) -> Scalar:
    """A NaN wins, and +0 is greater than -0."""
    return first.by_kind(
        second, signed="arith.maxsi", unsigned="arith.maxui", real="arith.maximumf"
    )


def minimum(first: Scalar, second: Number) -> Scalar:
    """A NaN wins, and -0 is less than +0."""
    return first.by_kind(
        second, signed="arith.minsi", unsigned="arith.minui", real="arith.minimumf"
    )


def clamp(value: Scalar, least: Number, greatest: Number) -> Scalar:
    return minimum(maximum(value, least), greatest)


def at_least(index: Index, least: int) -> Index:
    return maximum(index, least) if isinstance(index, Scalar) else max(index, least)


def poison_unless(condition: Scalar, value: Scalar) -> Scalar:
    poison = Scalar(build_value("ub.poison", [], value.value.type), value.type)
    return select(condition, value, poison)


def assert_that(condition: Scalar, message: str) -> None:
    build("cf.assert", [condition.value], msg=StringAttr(message))
