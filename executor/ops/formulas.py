"""Writes the formulas of `semantics/scalars` as Python, for scalars or for whole arrays.

A scalar integer is a Python int that holds the signed value, and an i1 is a bool. Numba compiles
the same text. An array has the next larger dtype, and is sign-extended in it.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation

from ...semantics.scalars import DERIVED, Bits
from ...semantics.scalars.bits import COMPARISONS, FLOAT_TESTS
from ..codegen.writer import Writer

RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ONLY_IN_NUMPY = ("ctlz", "cttz", "ctpop", "ipowi", "mulhs", "mulhu")
"""Operators whose definitions are too long or too wide to write out, even for scalars."""

_BITWISE = {"and": "&", "or": "|", "xor": "^"}
_WRAPPING = {"add": "+", "sub": "-", "mul": "*"}
_HELPERS = ("shl", "shrs", "shru", "divs", "divu", "rems", "remu", "floordivs", "ceildivs")
"""The functions of `runtime/scalars.py`, which `runtime/elementwise.py` has for arrays."""
_ARRAY_HELPERS = (*_HELPERS, "minu", "maxu", "ctlz", "cttz", "ctpop", "ipowi")
_UFUNCS = {"mins": "np.minimum", "maxs": "np.maximum", "abs": "np.abs"}


def narrowed(expression: str, width: int) -> str:
    """An array, wrapped to a width that its dtype may exceed."""
    return expression if width in (8, 16, 32, 64) else f"elementwise.narrow({expression}, {width})"


def _wrapped(expression: str, width: int) -> str:
    if width == 1:
        return f"wrap({expression}, 1) != 0"
    return f"wrap({expression})" if width == 64 else f"wrap({expression}, {width})"


def as_signed(expression: str, width: int, *, on_arrays: bool) -> str:
    """An integer for arithmetic, where a true i1 is -1."""
    if width != 1:
        return expression
    return f"elementwise.signed({expression})" if on_arrays else f"(-1 if {expression} else 0)"


def as_unsigned(expression: str, width: int, *, on_arrays: bool) -> str:
    """An integer, read without a sign."""
    function = "elementwise.unsigned" if on_arrays else "unsigned"
    return f"{function}({as_signed(expression, width, on_arrays=on_arrays)}, {width})"


class FormulaWriter:
    """Gives the Python for formulas over operands that have these names."""

    def __init__(self, operands: Sequence[str], w: Writer, *, on_arrays: bool) -> None:
        self._operands, self._w, self._on_arrays = operands, w, on_arrays
        self.computed: dict[Bits, str] = {}
        """The variables that hold formulas already."""

    @classmethod
    def of(cls, op: Operation, w: Writer, *, on_arrays: bool) -> "FormulaWriter":
        """For the formulas of an op."""
        name = w.typed if on_arrays else w.name
        return cls([name(operand) for operand in op.operands], w, on_arrays=on_arrays)

    def text(self, formula: Bits) -> str:
        """An expression for the formula, held as the program holds a value of its width."""
        operator, arguments = formula.operator, formula.arguments
        if formula in self.computed:
            return self.computed[formula]
        if operator == "operand":
            return self._operands[formula.number]
        if operator == "constant":
            return self._constant(formula)
        if operator in _BITWISE:
            return f" {_BITWISE[operator]} ".join(map(self._nested, arguments))
        if operator in COMPARISONS:
            return self._comparison(formula)
        if operator in ("casts", "castu"):
            return self._cast(formula)
        if operator in ("overflows_signed", "overflows_unsigned"):
            return self._overflows(arguments[0], is_signed=operator == "overflows_signed")
        if operator in FLOAT_TESTS:
            return self._float_test(formula)
        if operator == "select":
            template = "np.where({0}, {1}, {2})" if self._on_arrays else "{1} if {0} else {2}"
            return template.format(*map(self._nested, arguments))
        direct = self._for_arrays(formula) if self._on_arrays else self._for_scalars(formula)
        return direct or self.text(DERIVED[operator](*arguments))

    def _nested(self, formula: Bits) -> str:
        is_atom = formula.operator in ("operand", "constant") or formula in self.computed
        return self.text(formula) if is_atom else f"({self.text(formula)})"

    def _signed(self, formula: Bits) -> str:
        return as_signed(self._nested(formula), formula.width, on_arrays=self._on_arrays)

    def _unsigned(self, formula: Bits) -> str:
        return as_unsigned(self._nested(formula), formula.width, on_arrays=self._on_arrays)

    def _dtype(self, width: int) -> str:
        return self._w.dtype(IntegerType(width))

    def _constant(self, formula: Bits) -> str:
        literal = str(formula.number != 0 if formula.width == 1 else formula.number)
        return f"{self._dtype(formula.width)}({literal})" if self._on_arrays else literal

    def _comparison(self, formula: Bits) -> str:
        read = self._unsigned if formula.operator.startswith("u") else self._signed
        left, right = formula.arguments
        # Such a number reads the same with and without a sign, and any type compares with it.
        is_small = right.operator == "constant" and 0 <= right.number < 2**31
        relation = RELATIONS[formula.operator[-2:]]
        return f"{read(left)} {relation} {right.number if is_small else read(right)}"

    def _cast(self, formula: Bits) -> str:
        [source], width = formula.arguments, formula.width
        is_signed = formula.operator == "casts"
        value = self._signed(source) if is_signed else self._unsigned(source)
        if self._on_arrays:
            return narrowed(value if width == 1 else f"{value}.astype({self._dtype(width)})", width)
        keeps_the_number = is_signed and width >= max(source.width, 2)
        return value if keeps_the_number else _wrapped(value, width)

    def _for_scalars(self, formula: Bits) -> str | None:
        operator, width = formula.operator, formula.width
        operands = [self._signed(each) for each in formula.arguments]
        if operator in _WRAPPING:
            return _wrapped(f" {_WRAPPING[operator]} ".join(operands), width)
        if operator in ("mins", "maxs"):
            call = f"{operator[:3]}({', '.join(operands)})"
        elif operator in _HELPERS:
            call = f"{operator}({', '.join(operands)}, {width})"
        else:
            return None
        return f"{call} != 0" if width == 1 else call

    def _for_arrays(self, formula: Bits) -> str | None:
        operator, width = formula.operator, formula.width
        read = self._unsigned if operator == "mulhu" else self._signed
        operands = [read(each) for each in formula.arguments]
        listed = ", ".join(operands)
        if operator in _WRAPPING:
            expression = f" {_WRAPPING[operator]} ".join(operands)
        elif operator in _UFUNCS:
            expression = f"{_UFUNCS[operator]}({listed})"
        elif operator in _ARRAY_HELPERS:
            expression = f"elementwise.{operator}({listed}, {width})"
        elif operator in ("mulhs", "mulhu"):
            expression = f"elementwise.high_half({listed}, {width}, {self._dtype(max(width, 2))})"
        else:
            return None
        return narrowed(expression, width)

    def _overflows(self, result: Bits, *, is_signed: bool) -> str:
        """Python's integers do not wrap, so they give the exact result."""
        formulas = (*result.arguments, result)
        numbers = [self._signed(each) for each in formulas]
        if self._on_arrays:
            widen = "indices" if formulas[0].width <= 32 else "unbounded"
            numbers = [f"elementwise.{widen}({number})" for number in numbers]
        if not is_signed:
            rows = zip(numbers, formulas, strict=True)
            numbers = [f"({number} % {1 << each.width})" for number, each in rows]
        *operands, wrapped = numbers
        differs = f"{f' {_WRAPPING.get(result.operator)} '.join(operands)} != {wrapped}"
        return f"exact({differs}, 192)" if self._w.is_native and not self._on_arrays else differs

    def _float_test(self, formula: Bits) -> str:
        value = self._nested(formula.arguments[0])
        if formula.operator == "is_nan":
            return f"{value} != {value}"
        if formula.operator == "is_infinite":
            return f"np.isinf({value})"
        is_signed = formula.operator == "fits_signed"
        magnitude = formula.number - is_signed
        # An integer may be so wide that every finite float fits.
        end = repr(2.0**magnitude) if magnitude < 1024 else "np.inf"
        whole = f"np.trunc({value}.astype(f64))" if self._on_arrays else f"np.trunc(f64({value}))"
        if not is_signed:
            return f"({whole} >= 0.0) & ({whole} < {end})"
        return f"({whole} {'>' if magnitude >= 1024 else '>='} -{end}) & ({whole} < {end})"
