"""The scalar ops of the arith, index and math dialects, as MLIR 22 defines them."""

from xdsl.ir import Operation

from ...dialects.check.ranges import signed_range
from ..integer_ops import ARITHMETIC_OPS, INTEGER_OPERATIONS, constant_of, predicate_of
from ..table import add_rule, rule
from .bits import Bits
from .meaning import DefinedWhere, ScalarMeaning, ScalarSemantics, bits_of, flags_of, on_floats


def _spellings(*operations: str) -> list[str]:
    """For `add`, these are `arith.addi` and `index.add`."""
    return [name for name, operation in INTEGER_OPERATIONS.items() if operation in operations]


def _unless_it_wraps(op: Operation, value: Bits) -> ScalarMeaning:
    flags, poison = flags_of(op), dict[str, Bits]()
    if "nsw" in flags:
        poison["nsw"] = value.test("overflows_signed")
    if "nuw" in flags:
        poison["nuw"] = value.test("overflows_unsigned")
    return ScalarMeaning([value], poison)


@rule(ScalarSemantics, *_spellings("add", "sub", "mul"))
def wrapping(op: Operation, left: Bits, right: Bits) -> ScalarMeaning:
    """It wraps, which gives poison under `nsw` or `nuw`."""
    return _unless_it_wraps(op, left.apply(INTEGER_OPERATIONS[op.name], right))


@rule(ScalarSemantics, *_spellings("and", "or", "xor", "mins", "maxs", "minu", "maxu"))
def total(op: Operation, left: Bits, right: Bits) -> ScalarMeaning:
    """It is defined for all operands."""
    return ScalarMeaning([left.apply(INTEGER_OPERATIONS[op.name], right)])


@rule(ScalarSemantics, *_spellings("shl", "shrs", "shru"))
def shift(op: Operation, value: Bits, amount: Bits) -> ScalarMeaning:
    """Too long a shift gives poison. So does one that loses bits, if a flag forbids that."""
    shifted = value.apply(INTEGER_OPERATIONS[op.name], amount)
    flags, poison = flags_of(op), dict[str, Bits]()
    known_amount = constant_of(op.operands[1])
    if known_amount is None or not 0 <= known_amount < value.width:
        poison["shift"] = amount.compare("uge", value.width)
    # Nothing was lost if the opposite shift gives the operand back.
    for flag, opposite in (("nsw", "shrs"), ("nuw", "shru"), ("exact", "shl")):
        if flag in flags:
            poison[flag] = shifted.apply(opposite, amount).compare("ne", value)
    return ScalarMeaning([shifted], poison)


@rule(
    ScalarSemantics,
    *_spellings("divs", "ceildivs", "floordivs", "rems", "divu", "ceildivu", "remu"),
    may_be_undefined=True,
)
def division(op: Operation, dividend: Bits, divisor: Bits) -> ScalarMeaning:
    """Undefined for a divisor of 0, and for INT_MIN / -1. A remainder gives poison if `exact`."""
    operation, width = INTEGER_OPERATIONS[op.name], dividend.width
    is_signed = operation.endswith("s")
    detail, shown = "{dividend} divided by {divisor}", {"dividend": dividend, "divisor": divisor}
    preconditions = [DefinedWhere(divisor.compare("ne", 0), "division by zero", detail, shown)]
    if is_signed:
        # The remainder of INT_MIN / -1 would fit, but LLVM leaves it undefined and x86 traps on it.
        fits = divisor.compare("ne", -1) | dividend.compare("ne", signed_range(width)[0])
        detail += " does not fit in {bits} bits"
        preconditions.append(
            DefinedWhere(fits, "signed division overflows", detail, {**shown, "bits": width})
        )
    poison: dict[str, Bits] = {}
    if "exact" in flags_of(op):
        poison["exact"] = dividend.apply("rems" if is_signed else "remu", divisor).compare("ne", 0)
    return ScalarMeaning([dividend.apply(operation, divisor)], poison, preconditions)


@rule(ScalarSemantics, *_spellings("cmp"))
def comparison(op: Operation, left: Bits, right: Bits) -> ScalarMeaning:
    """One bit, by the op's predicate."""
    return ScalarMeaning([left.compare(predicate_of(op), right)])


@rule(ScalarSemantics, *_spellings("casts", "castu"))
def cast(op: Operation, value: Bits) -> ScalarMeaning:
    """A truncation that changes the number gives poison under `nsw` or `nuw`."""
    is_signed = INTEGER_OPERATIONS[op.name] == "casts"
    return _unless_it_wraps(op, value.cast(bits_of(op.results[0]), is_signed=is_signed))


@rule(ScalarSemantics, "arith.addui_extended")
def add_with_carry(op: Operation, left: Bits, right: Bits) -> ScalarMeaning:
    """The sum, and whether it wrapped."""
    low = left + right
    return ScalarMeaning([low, low.compare("ult", left)])


@rule(ScalarSemantics, "arith.mulsi_extended arith.mului_extended")
def full_product(op: Operation, left: Bits, right: Bits) -> ScalarMeaning:
    """The low half of the product, and the high one."""
    high = left.apply("mulhs" if op.name == "arith.mulsi_extended" else "mulhu", right)
    return ScalarMeaning([left * right, high])


@rule(ScalarSemantics, "math.absi")
def absolute(op: Operation, value: Bits) -> ScalarMeaning:
    """INT_MIN stays as it is."""
    return ScalarMeaning([value.apply("abs")])


@rule(ScalarSemantics, "math.ctlz math.cttz math.ctpop")
def count_bits(op: Operation, value: Bits) -> ScalarMeaning:
    """0 has as many leading and trailing zeros as it has bits."""
    return ScalarMeaning([value.apply(op.name.removeprefix("math."))])


@rule(ScalarSemantics, "math.ipowi", may_be_undefined=True)
def power(op: Operation, base: Bits, exponent: Bits) -> ScalarMeaning:
    """A negative power divides, so the base must not be 0 then."""
    is_defined = base.compare("ne", 0) | exponent.compare("sge", 0)
    detail, shown = "{base} to the power {exponent}", {"base": base, "exponent": exponent}
    precondition = DefinedWhere(is_defined, "division by zero", detail, shown)
    return ScalarMeaning([base.apply("ipowi", exponent)], preconditions=[precondition])


@rule(ScalarSemantics, "arith.fptosi arith.fptoui")
def float_to_integer(op: Operation, value: Bits) -> ScalarMeaning:
    """Toward zero. What does not fit gives poison."""
    [result] = on_floats(op, value).values
    fits = value.test("fits_signed" if op.name == "arith.fptosi" else "fits_unsigned", result.width)
    return ScalarMeaning([result], {"range": ~fits})


INTEGER_FORMULAS = (
    *(name for name, operation in INTEGER_OPERATIONS.items() if operation != "select"),
    *("arith.addui_extended", "arith.mulsi_extended", "arith.mului_extended"),
    *("math.absi", "math.ctlz", "math.cttz", "math.ctpop", "math.ipowi"),
)
"""The ops whose values the formulas above give."""

# A constant has no operands, and a select passes on only the poison of the one that it chooses.
_NOT_ON_FLOATS = {
    *(*INTEGER_FORMULAS, "arith.fptosi", "arith.fptoui"),
    *("arith.select", "arith.constant", "index.constant", "index.bool.constant", "index.sizeof"),
}
add_rule(ScalarSemantics(on_floats), *({op.name for op in ARITHMETIC_OPS} - _NOT_ON_FLOATS))
add_rule(
    ScalarSemantics(on_floats, commutes=True),
    "arith.addf arith.mulf arith.maximumf arith.minimumf arith.maxnumf arith.minnumf",
)
