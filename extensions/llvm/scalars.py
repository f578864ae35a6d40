"""Arithmetic, comparisons and conversions, on numbers and on the lanes of vectors."""

from typing import Any

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import IntegerAttr, IntegerType, UnitAttr, VectorType, i1, i32, i64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.extending import ROUNDING_MODES as ARITH_ROUNDING_MODES
from ...dialects.extending import element_type_of
from ...semantics import CannotExpand
from . import enums
from .code import CoreBuilder, Leaves, defines, number_of, overflow_flags, words_of
from .layout import bits_of, held_as, lane_count
from .syntax import with_elements

_MATH = """acos asin atan atan2 ceil copysign cos cosh ctpop exp exp2 floor fma log log10 log2 round
    roundeven sin sinh sqrt tan tanh trunc"""
SAME_AS = {
    **{
        name: f"arith.{name}i" for name in ["add", "sub", "mul", "and", "or", "xor", "shl", "trunc"]
    },
    **{f"f{name}": f"arith.{name}f" for name in ["add", "sub", "mul", "div", "rem", "neg"]},
    **{name: f"arith.{name}" for name in ["sitofp", "uitofp", "fptosi", "fptoui"]},
    **{f"{sign}{name}": f"arith.{name}{sign}i" for sign in "su" for name in ("div", "rem")},
    **{f"intr.{sign}{name}": f"arith.{name}{sign}i" for sign in "su" for name in ("min", "max")},
    **{f"intr.{name}": f"arith.{name}f" for name in ["minnum", "maxnum", "minimum", "maximum"]},
    **{f"intr.{name}": f"math.{name}" for name in _MATH.split()},
    "lshr": "arith.shrui",
    "ashr": "arith.shrsi",
    "sext": "arith.extsi",
    "zext": "arith.extui",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "intr.abs": "math.absi",
    "intr.ctlz": "math.ctlz",
    "intr.cttz": "math.cttz",
    "intr.fabs": "math.absf",
    "intr.fmuladd": "math.fma",
    "intr.nearbyint": "math.roundeven",
    "intr.rint": "math.roundeven",
    "intr.pow": "math.powf",
}
"""The ops that mean what an op of the core does, but for the flags in `_more_poison`."""
_ARITH_ROUNDING = {
    "towardzero": "toward_zero",
    "tonearest": "to_nearest_even",
    "tonearestaway": "to_nearest_away",
}


def fastmath_of(op: Operation) -> dict[str, Attribute]:
    """The op's flags, as the property of an op of the core."""
    words = set(words_of(op, "fastmathFlags")) - {"none"}
    if not words:
        return {}
    flags = FastMathFlag if "fast" in words else map(FastMathFlag, sorted(words))
    return {"fastmath": FastMathFlagsAttr(list(flags))}


def _overflow_bits(op: Operation) -> int:
    """xDSL writes the flags of some ops as words."""
    named = (enums.OVERFLOW_FLAGS[word] for word in words_of(op, "overflowFlags"))
    return number_of(op, "overflowFlags", 0) | sum(named)


def _result_type(op: Operation) -> Attribute:
    return held_as(op.results[0].type)


def lowest(type: Attribute) -> int:
    return -(1 << bits_of(type) - 1)


@defines(*SAME_AS)
def same_meaning(op: Operation, code: CoreBuilder, *operands: SSAValue) -> SSAValue:
    properties = fastmath_of(op)
    if flags := _overflow_bits(op):
        properties["overflowFlags"] = overflow_flags(flags)
    if op.get_attr_or_prop("isExact") is not None:
        properties["isExact"] = UnitAttr()
    name = SAME_AS[op.name.removeprefix("llvm.")]
    [result] = code.make(name, operands, [_result_type(op)], **properties)
    condition = _more_poison(op, code, *operands)
    return result if condition is None else code.poison_if(condition, result)


def _more_poison(
    op: Operation, code: CoreBuilder, first: SSAValue, *others: SSAValue
) -> SSAValue | None:
    """Where a flag that the core lacks is violated."""
    if op.get_attr_or_prop("isDisjoint") is not None:
        return code.compare("ne", code.arith("andi", first, others[0]), 0)
    if op.get_attr_or_prop("nonNeg") is not None:
        return code.compare("slt", first, 0)
    if number_of(op, "is_zero_poison", 0):
        return code.compare("eq", first, 0)
    if number_of(op, "is_int_min_poison", 0):
        return code.compare("eq", first, lowest(first.type))
    return None


@defines("icmp")
def compare_integers(op: Operation, code: CoreBuilder, left: SSAValue, right: SSAValue) -> SSAValue:
    return code.compare(enums.INTEGER_PREDICATES[number_of(op, "predicate")], left, right)


def compare_floats(
    code: CoreBuilder, predicate: str, left: SSAValue, right: SSAValue, **flags: Attribute
) -> SSAValue:
    number = IntegerAttr(enums.FLOAT_PREDICATES.index(predicate), i64)
    types = [with_elements(left.type, i1)]
    return code.make("arith.cmpf", [left, right], types, predicate=number, **flags)[0]


@defines("fcmp")
def fcmp(op: Operation, code: CoreBuilder, left: SSAValue, right: SSAValue) -> SSAValue:
    predicate = enums.FLOAT_PREDICATES[number_of(op, "predicate")]
    return compare_floats(code, predicate, left, right, **fastmath_of(op))


@defines("select")
def select(op: Operation, code: CoreBuilder, condition: SSAValue, *leaves: SSAValue) -> Leaves:
    half = len(leaves) // 2
    pairs = zip(leaves[:half], leaves[half:], strict=True)
    return [code.select(condition, first, second) for first, second in pairs]


@defines("ptrtoint inttoptr addrspacecast")
def cast_address(op: Operation, code: CoreBuilder, value: SSAValue) -> SSAValue:
    return code.resize(value, element_type_of(_result_type(op)), is_signed=False)


@defines("intr.ssa.copy intr.launder.invariant.group intr.strip.invariant.group")
@defines("intr.threadlocal.address")
def unchanged(op: Operation, code: CoreBuilder, *leaves: SSAValue) -> Leaves:
    return leaves


@defines("intr.expect intr.expect.with.probability")
def expected(op: Operation, code: CoreBuilder, value: SSAValue, likely: SSAValue) -> SSAValue:
    return value


@defines("intr.ptrmask")
def masked_pointer(op: Operation, code: CoreBuilder, pointer: SSAValue, mask: SSAValue) -> SSAValue:
    return code.arith("andi", pointer, mask)


@defines("bitcast")
def bitcast(op: Operation, code: CoreBuilder, value: SSAValue) -> SSAValue:
    return reinterpret(code, value, _result_type(op))


def reinterpret(code: CoreBuilder, value: SSAValue, type: Attribute) -> SSAValue:
    """The same bits as another type. The first lane of a vector has the lowest ones."""
    element = element_type_of(type)
    if with_elements(value.type, element) == type:
        return code.bitcast(value, element)
    if not {bits_of(value.type), bits_of(type)} <= {1, 2, 4, 8, 16, 32, 64}:
        return unpacked(code, packed(code, value), type)
    vector = value
    if not isinstance(value.type, VectorType):
        vector = code.spread(value, VectorType(value.type, [1]))
    if element != type:
        return code.op("vector.bitcast", vector, type=type)
    return code.lanes(code.op("vector.bitcast", vector, type=VectorType(element, [1])))[0]


def packed(code: CoreBuilder, value: SSAValue) -> SSAValue:
    """The bits of all lanes, as one integer."""
    width = bits_of(value.type)
    whole = IntegerType(width * lane_count(value.type))
    result, *others = (
        code.resize(lane, whole, is_signed=False)
        for lane in code.lanes(code.bitcast(value, IntegerType(width)))
    )
    for number, lane in enumerate(others, 1):
        result = code.arith("ori", result, code.arith("shli", lane, number * width))
    return result


def unpacked(code: CoreBuilder, bits: SSAValue, type: Attribute) -> SSAValue:
    """The opposite of `packed`."""
    lane = IntegerType(bits_of(type))
    lanes = [
        code.resize(code.arith("shrui", bits, number * lane.bitwidth), lane)
        for number in range(lane_count(type))
    ]
    return code.bitcast(code.from_lanes(lanes, with_elements(type, lane)), element_type_of(type))


@defines("intr.experimental.constrained.fptrunc")
def rounded_truncation(op: Operation, code: CoreBuilder, value: SSAValue) -> SSAValue:
    modes = {number: name for name, number in enums.ROUNDING_MODES.items()}
    mode = modes.get(number_of(op, "roundingmode"), "dynamic")
    if mode == "dynamic":
        raise CannotExpand("its rounding mode is not known")
    number = IntegerAttr(ARITH_ROUNDING_MODES.index(_ARITH_ROUNDING.get(mode, mode)), i32)
    return code.op("arith.truncf", value, type=_result_type(op), roundingmode=number)


@defines("intr.powi")
def integer_power(op: Operation, code: CoreBuilder, base: SSAValue, power: SSAValue) -> Leaves:
    operands = [base, code.spread(power, base.type)]
    return code.make("math.fpowi", operands, [base.type], **fastmath_of(op))


@defines("intr.exp10")
def power_of_ten(op: Operation, code: CoreBuilder, power: SSAValue) -> Leaves:
    operands = [code.constant(10, power.type), power]
    return code.make("math.powf", operands, [power.type], **fastmath_of(op))


@defines("intr.sincos")
def sine_and_cosine(op: Operation, code: CoreBuilder, angle: SSAValue) -> Leaves:
    return code.make("math.sincos", [angle], [angle.type] * 2, **fastmath_of(op))


@defines("intr.lround intr.llround intr.lrint intr.llrint")
def nearest_integer(op: Operation, code: CoreBuilder, value: SSAValue) -> SSAValue:
    whole = code.op("math.round" if op.name.endswith("round") else "math.roundeven", value)
    return code.op("arith.fptosi", whole, type=_result_type(op))


@defines("intr.is.fpclass")
def is_of_class(op: Operation, code: CoreBuilder, value: SSAValue) -> SSAValue:
    """The classes are ranges of a float's bits. Each has a bit of the test, in this order."""
    element: Any = element_type_of(value.type)
    fraction = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}.get(element.name)
    if fraction is None:
        raise CannotExpand(f"it classifies {element}")
    width, test = bits_of(element), number_of(op, "bit")
    sign = 1 << width - 1
    normal, infinity = 1 << fraction, sign - (1 << fraction)
    quiet = infinity + normal // 2
    positive = [(0, 0), (1, normal - 1), (normal, infinity - 1), (infinity, infinity)]
    classes = [
        [(infinity + 1, quiet - 1), (sign + infinity + 1, sign + quiet - 1)],
        [(quiet, sign - 1), (sign + quiet, 2 * sign - 1)],
        *([(sign + low, sign + high)] for low, high in reversed(positive)),
        *([each] for each in positive),
    ]
    bits = code.bitcast(value, IntegerType(width))
    result = code.constant(0, _result_type(op))
    for number, ranges in enumerate(classes):
        for low, high in ranges if test >> number & 1 else []:
            is_in = code.compare("ule", code.arith("subi", bits, low), high - low)
            result = code.arith("ori", result, is_in)
    return result


@defines("intr.scmp intr.ucmp")
def three_way(op: Operation, code: CoreBuilder, left: SSAValue, right: SSAValue) -> SSAValue:
    sign = op.name[-4]
    greater = code.select(
        code.compare(f"{sign}gt", left, right), 1, code.constant(0, _result_type(op))
    )
    return code.select(code.compare(f"{sign}lt", left, right), -1, greater)


def _with_overflow(
    code: CoreBuilder, name: str, left: SSAValue, right: SSAValue
) -> tuple[SSAValue, SSAValue]:
    """The wrapped result of an operation such as `sadd`, and whether it has wrapped."""
    if name.endswith("mul"):
        low, high = code.make(f"arith.mul{name[0]}i_extended", [left, right], [left.type] * 2)
        expected = code.arith("shrsi", low, bits_of(low.type) - 1) if name == "smul" else 0
        return low, code.compare("ne", high, expected)
    result = code.arith(f"{name[1:]}i", left, right)
    if name == "uadd":
        return result, code.compare("ult", result, left)
    if name == "usub":
        return result, code.compare("ult", left, right)
    if name.endswith("shl"):
        return result, code.compare("ne", code.arith(f"shr{name[0]}i", result, right), left)
    should_fall = code.compare("slt" if name == "sadd" else "sgt", right, 0)
    return result, code.arith("xori", code.compare("slt", result, left), should_fall)


@defines(*(f"intr.{s}{name}.with.overflow" for s in "su" for name in ("add", "sub", "mul")))
def with_overflow(op: Operation, code: CoreBuilder, left: SSAValue, right: SSAValue) -> Leaves:
    return _with_overflow(code, op.name.split(".")[2], left, right)


def saturated(code: CoreBuilder, name: str, left: SSAValue, right: SSAValue) -> SSAValue:
    """An operation such as `sadd`, which stops at the end of the type's range."""
    result, has_wrapped = _with_overflow(code, name, left, right)
    if name[0] == "u":
        return code.select(has_wrapped, 0 if name == "usub" else -1, result)
    least = lowest(left.type)
    bound = code.select(code.compare("slt", left, 0), least, code.constant(~least, left.type))
    return code.select(has_wrapped, bound, result)


@defines(*(f"intr.{s}{name}.sat" for s in "su" for name in ("add", "sub", "shl")))
def saturating(op: Operation, code: CoreBuilder, left: SSAValue, right: SSAValue) -> SSAValue:
    return saturated(code, op.name.split(".")[2], left, right)


@defines("intr.fshl intr.fshr")
def funnel_shift(
    op: Operation, code: CoreBuilder, high: SSAValue, low: SSAValue, amount: SSAValue
) -> SSAValue:
    width = bits_of(high.type)
    is_left = op.name.endswith("l")
    if width == 1:
        return high if is_left else low
    amount = code.arith("remui", amount, width)
    # The other half moves by `width - amount`: in two steps, since that may be the whole width.
    rest = code.arith("subi", code.constant(width - 1, amount.type), amount)
    if is_left:
        high = code.arith("shli", high, amount)
        low = code.arith("shrui", code.arith("shrui", low, 1), rest)
    else:
        high = code.arith("shli", code.arith("shli", high, 1), rest)
        low = code.arith("shrui", low, amount)
    return code.arith("ori", high, low)


@defines("intr.bswap intr.bitreverse")
def reverse(op: Operation, code: CoreBuilder, value: SSAValue) -> SSAValue:
    width, unit = bits_of(value.type), 8 if op.name.endswith("bswap") else 1
    result = code.constant(0, value.type)
    for start in range(0, width, unit):
        piece = code.arith("andi", code.arith("shrui", value, start), (1 << unit) - 1)
        result = code.arith("ori", result, code.arith("shli", piece, width - unit - start))
    return result
