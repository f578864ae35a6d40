"""Formulas over the operands of a scalar op.

The basic operators are those of SMT-LIB's bit vectors, under the names of MLIR's index dialect:

| Operators | Give |
|---|---|
| `operand`, `constant` | The operand at the position `number`; the integer `number` |
| `add`, `sub`, `mul`, `and`, `or`, `xor` | The result, wrapped to the width |
| `shl`, `shrs`, `shru` | For a shift by the width or more, 0 or the sign in each bit |
| `divs`, `divu`, `rems`, `remu` | The quotient toward zero, and what it leaves |
| `eq`, `ne`, `slt`, `ule` and so on | One bit |
| `casts`, `castu` | The argument, extended with its sign or with zeros, or truncated |
| `select` | The second argument if the first is 1, and else the third |

`derived.py` defines more operators by these. Floats have no formulas. `float` stands for the result
at the position `number` of an op on floats, and `FLOAT_TESTS` give one bit from a float.
"""

from dataclasses import dataclass

from ...dialects.check.ranges import wrapped

COMPARISONS = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_TESTS = ("is_nan", "is_infinite", "fits_signed", "fits_unsigned")
"""The last two tell whether an integer of `number` bits can hold the float's whole part."""


@dataclass(eq=False, slots=True)
class Bits:
    """A formula. Python's `+ - * & | ^ ~` build larger ones, and take integers too."""

    operator: str
    width: int
    """0 for a value that is no integer."""
    arguments: "tuple[Bits, ...]" = ()
    number: int = 0

    def apply(self, operator: str, *others: "Bits | int") -> "Bits":
        """An operator whose result is as wide as its arguments."""
        return Bits(operator, self.width, (self, *map(self._as_wide, others)))

    def compare(self, predicate: str, other: "Bits | int") -> "Bits":
        """One of `COMPARISONS`."""
        return Bits(predicate, 1, (self, self._as_wide(other)))

    def test(self, operator: str, number: int = 0) -> "Bits":
        """An operator that gives one bit from one argument."""
        return Bits(operator, 1, (self,), number)

    def cast(self, width: int, *, is_signed: bool) -> "Bits":
        """Extended or truncated to the width."""
        return Bits("casts" if is_signed else "castu", width, (self,))

    def _as_wide(self, other: "Bits | int") -> "Bits":
        return constant(other, self.width) if isinstance(other, int) else other

    def __add__(self, other: "Bits | int") -> "Bits":
        return self.apply("add", other)

    def __sub__(self, other: "Bits | int") -> "Bits":
        return self.apply("sub", other)

    def __mul__(self, other: "Bits | int") -> "Bits":
        return self.apply("mul", other)

    def __and__(self, other: "Bits | int") -> "Bits":
        return self.apply("and", other)

    def __or__(self, other: "Bits | int") -> "Bits":
        return self.apply("or", other)

    def __xor__(self, other: "Bits | int") -> "Bits":
        return self.apply("xor", other)

    def __invert__(self) -> "Bits":
        return self ^ -1


def constant(number: int, width: int) -> Bits:
    """The number, wrapped to the width and held with its sign."""
    return Bits("constant", width, (), wrapped(number, width))


def select(condition: Bits, chosen: Bits, other: Bits) -> Bits:
    """`chosen` where the one bit of `condition` is set."""
    return Bits("select", chosen.width, (condition, chosen, other))
