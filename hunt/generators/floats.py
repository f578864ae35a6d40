"""Float ops of `arith`, `math` and `complex`, with `fastmath` flags."""

from .draft import Draft
from .families import Family
from .integers import selected
from .values import BOOLEAN, Value, ValueType, listed

feature = Family("floats", "floats floats floats floats integers", is_scalar=True)
complex_feature = Family("complex", "complex", "complex.")

_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_ARITHMETIC = "arith.addf arith.subf arith.mulf arith.divf"
_EXTREMES = "arith.maximumf arith.minimumf arith.maxnumf arith.minnumf"
_UNARY = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor
    log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""
_WIDENINGS = [("f16", "f32"), ("bf16", "f32"), ("f32", "f64"), ("f16", "f64"), ("bf16", "f64")]


def _type(draft: Draft) -> ValueType:
    return draft.lanes.of(draft.float())


def _apply(draft: Draft, op: str, *operands: Value) -> Value:
    type = operands[0].type
    return draft.let(f"{op} {listed(operands)}{draft.fastmath_flags()} : {type}", type)


def _compared(draft: Draft, left: Value, right: Value) -> Value:
    text = f"arith.cmpf {draft.word(_PREDICATES)}, {left}, {right}{draft.fastmath_flags()}"
    return draft.let(f"{text} : {left.type}", left.type.of("i1"))


@feature(" ".join(["arith.negf", *(f"math.{name}" for name in _UNARY.split())]))
def unary(draft: Draft, op: str) -> None:
    _apply(draft, op, draft.value(_type(draft)))


@feature(f"{_ARITHMETIC} {_EXTREMES} arith.remf math.atan2 math.powf")
def binary(draft: Draft, op: str) -> None:
    type = _type(draft)
    _apply(draft, op, draft.value(type), draft.value(type))


@feature("math.copysign")
def copy_sign(draft: Draft, op: str) -> None:
    # The sign of a computed NaN is not defined, so the sign comes from elsewhere.
    type = _type(draft)
    sign = draft.private_argument(type) if draft.flip() else draft.constant(type)
    _apply(draft, op, draft.value(type), sign)


@feature("math.fma")
def fused(draft: Draft, op: str) -> None:
    type = _type(draft)
    _apply(draft, op, draft.value(type), draft.value(type), draft.value(type))


@feature("math.clampf")
def clamp(draft: Draft, op: str) -> None:
    type = _type(draft)
    low, high = (draft.constant(type, draft.between(*span)) for span in ((-3, 0), (0, 3)))
    draft.let(f"{op} {draft.value(type)} to [{low}, {high}] : {type}", type)


@feature("math.fpowi")
def whole_power(draft: Draft, op: str) -> None:
    base, whole = draft.value(_type(draft)), draft.lanes.of("i32")
    power = draft.constant(whole, draft.between(-3, 5)) if draft.flip() else draft.variable(whole)
    draft.let(f"{op} {base}, {power} : {base.type}, {whole}", base.type)


@feature("math.sincos")
def sine_and_cosine(draft: Draft, op: str) -> None:
    angle = draft.value(_type(draft))
    if draft.flip():
        draft.let_all(f"{op} {angle} : {angle.type}", [angle.type] * 2)
    else:
        draft.op("math.sin", angle)
        draft.op("math.cos", angle)


@feature("math.isfinite math.isinf math.isnan math.isnormal")
def classify(draft: Draft, op: str) -> None:
    type = _type(draft)
    draft.let(f"{op} {draft.value(type)} : {type}", type.of("i1"))


@feature("arith.cmpf")
def comparison(draft: Draft, op: str) -> None:
    type = _type(draft)
    _compared(draft, draft.value(type), draft.value(type))


@feature("arith.select/of-float-comparison")
def select_by_comparison(draft: Draft, op: str) -> None:
    type = _type(draft)
    operands = [draft.variable(type), draft.value(type)]
    choice = _compared(draft, *operands)
    draft.random.shuffle(operands)
    selected(draft, choice, *operands)


@feature("arith.cmpf/of-integer")
def comparison_of_integer(draft: Draft, op: str) -> None:
    source = draft.variable(draft.lanes.of(draft.integer(allows_index=False)))
    number = draft.cast(draft.word("arith.sitofp arith.uitofp"), source, _type(draft))
    _compared(draft, number, draft.constant(number.type))


@feature("arith.extf arith.truncf")
def resize(draft: Draft, op: str) -> None:
    narrow, wide = map(draft.lanes.of, draft.pick(_WIDENINGS))
    if op == "arith.extf":
        result = draft.cast(op, draft.value(narrow), wide)
        if draft.flip():
            draft.cast("arith.truncf", result, narrow)
    else:
        result = draft.cast(op, draft.value(wide), narrow)
        if draft.flip():
            draft.cast("arith.extf", result, wide)


@feature("arith.scaling_extf arith.scaling_truncf")
def scaled_resize(draft: Draft, op: str) -> None:
    types = [draft.lanes.of("f16"), draft.lanes.of("f32")]
    source, target = types if op == "arith.scaling_extf" else reversed(types)
    scale = draft.constant(draft.lanes.of("f32"), draft.pick((0.5, 1.0, 4.0)))
    draft.let(f"{op} {draft.value(source)}, {scale} : {source}, {scale.type} to {target}", target)


@feature("arith.sitofp arith.uitofp")
def from_integer(draft: Draft, op: str) -> None:
    draft.cast(op, draft.value(draft.lanes.of(draft.integer(allows_index=False))), _type(draft))


@feature("arith.fptosi arith.fptoui")
def to_integer(draft: Draft, op: str) -> None:
    draft.cast(op, draft.value(_type(draft)), draft.lanes.of(draft.word("i8 i32 i32 i64")))


@feature("arith.bitcast")
def bitcast(draft: Draft, op: str) -> None:
    # The bits of a computed NaN are not defined, so the floats come from outside.
    type = _type(draft)
    bits = type.of(f"i{type.width}")
    if draft.flip():
        draft.cast(op, draft.value(bits), type)
    else:
        draft.cast(op, draft.private_argument(type), bits)


@feature("arith.addf/constants math.powf/constant")
def with_constants(draft: Draft, op: str) -> None:
    value = draft.variable(_type(draft))
    if op == "math.powf":
        _apply(draft, op, value, draft.constant(value.type))
        return
    name = draft.word(f"{_ARITHMETIC} {_ARITHMETIC} {_EXTREMES}")
    for _ in range(draft.between(1, 2)):
        operands = [value, draft.constant(value.type)]
        draft.random.shuffle(operands)
        value = _apply(draft, name, *operands)


@feature("arith.mulf/then-added")
def multiply_and_add(draft: Draft, op: str) -> None:
    type, flags = _type(draft), draft.pick(("", " fastmath<contract>", " fastmath<fast>"))
    product = draft.let(f"{op} {draft.variable(type)}, {draft.value(type)}{flags} : {type}", type)
    name = draft.word("arith.addf arith.addf arith.subf")
    draft.let(f"{name} {product}, {draft.argument(type)}{flags} : {type}", type)


@feature("arith.negf/operands")
def negated_operands(draft: Draft, op: str) -> None:
    type = _type(draft)
    operands = [_apply(draft, op, draft.argument(type)) for _ in range(2)]
    _apply(draft, draft.word(f"{_ARITHMETIC} {_EXTREMES}"), *operands)


_PART, _COMPLEX = ValueType("f32"), ValueType("complex<f32>")


def _complex(draft: Draft) -> Value:
    if found := draft.existing(lambda each: each.type == _COMPLEX):
        return found
    parts = f"{draft.value(_PART)}, {draft.value(_PART)}"
    return draft.let(f"complex.create {parts} : {_COMPLEX}", _COMPLEX)


@complex_feature("conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh")
def complex_unary(draft: Draft, op: str) -> None:
    draft.op(op, _complex(draft))


@complex_feature("add sub mul div pow atan2")
def complex_binary(draft: Draft, op: str) -> None:
    draft.op(op, _complex(draft), _complex(draft))


@complex_feature("abs angle re im")
def complex_to_real(draft: Draft, op: str) -> None:
    draft.let(f"{op} {_complex(draft)} : {_COMPLEX}", _PART)


@complex_feature("eq neq")
def complex_comparison(draft: Draft, op: str) -> None:
    draft.let(f"{op} {_complex(draft)}, {_complex(draft)} : {_COMPLEX}", BOOLEAN)


@complex_feature("powi")
def complex_power(draft: Draft, op: str) -> None:
    power = draft.constant(ValueType("i32"), draft.between(-2, 3))
    draft.let(f"{op} {_complex(draft)}, {power} : {_COMPLEX}, i32", _COMPLEX)


@complex_feature("constant")
def complex_constant(draft: Draft, op: str) -> None:
    parts = listed(f"{draft.word('0.0 0.0 1.0 -2.0')} : f32" for _ in range(2))
    constant = draft.hide(draft.let(f"{op} [{parts}] : {_COMPLEX}", _COMPLEX))
    draft.op(draft.word("complex.add complex.sub complex.mul"), _complex(draft), constant)


@complex_feature("bitcast")
def complex_from_bits(draft: Draft, op: str) -> None:
    draft.cast(op, draft.variable(ValueType("i64")), _COMPLEX)
