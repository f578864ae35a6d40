"""The scalar ops of the `llvm` dialect. Its others are reached by lowering the other families."""

from .draft import Draft
from .families import Family
from .integers import PREDICATES, divisor, shift_amount
from .values import BOOLEAN, Value, ValueType, listed, types_of

feature = Family("llvm", "llvm", "llvm.")

_FLOAT_UNARY = """acos asin atan ceil cos cosh exp exp10 exp2 fabs floor log log10 log2 nearbyint
    rint round roundeven sin sinh sqrt tan tanh trunc"""
_CASTS = {
    "llvm.trunc": ("i32", "i8"),
    "llvm.zext": ("i8", "i32"),
    "llvm.sext": ("i8", "i32"),
    "llvm.uitofp": ("i32", "f32"),
    "llvm.sitofp": ("i32", "f32"),
    "llvm.fptosi": ("f32", "i32"),
    "llvm.fptoui": ("f32", "i32"),
    "llvm.fpext": ("f32", "f64"),
    "llvm.fptrunc": ("f64", "f32"),
    "llvm.bitcast": ("i32", "f32"),
}


def _intrinsics(names: str) -> str:
    return " ".join(f"intr.{name}" for name in names.split())


def _integer(draft: Draft) -> Value:
    return draft.value(ValueType(draft.integer(allows_index=False)))


def _call(draft: Draft, op: str, first: Value, count: int) -> None:
    operands = [first, *(draft.value(first.type) for _ in range(count - 1))]
    draft.let(f'"{op}"({listed(operands)}) : ({types_of(operands)}) -> {first.type}', first.type)


@feature("add sub mul and or xor udiv sdiv urem srem shl lshr ashr")
def integer_binary(draft: Draft, op: str) -> None:
    left, flags = _integer(draft), ""
    if op.endswith(("div", "rem")):
        right = divisor(draft, left.type)
    elif op.endswith(("shl", "shr")):
        right = shift_amount(draft, left.type)
    else:
        right = draft.value(left.type)
    if op in ("llvm.add", "llvm.sub", "llvm.mul", "llvm.shl"):
        flags = draft.overflow_flags()
    draft.let(f"{op} {left}, {right}{flags} : {left.type}", left.type)


@feature("fadd fsub fmul fdiv frem fneg")
def float_arithmetic(draft: Draft, op: str) -> None:
    type = ValueType(draft.float())
    draft.op(op, *(draft.value(type) for _ in range(1 if op == "llvm.fneg" else 2)))


@feature("icmp fcmp select")
def comparison(draft: Draft, op: str) -> None:
    if op == "llvm.fcmp":
        left, predicate = draft.value(ValueType(draft.float())), draft.word("oeq olt ole ugt une")
        start = f'llvm.fcmp "{predicate}"'
    else:
        left, start = _integer(draft), f'llvm.icmp "{draft.word(PREDICATES)}"'
    operands = f"{left}, {draft.value(left.type)}"
    choice = draft.let(f"{start} {operands} : {left.type}", BOOLEAN)
    if op == "llvm.select":
        draft.let(f"{op} {choice}, {operands} : i1, {left.type}", left.type)


@feature(" ".join(name.removeprefix("llvm.") for name in _CASTS))
def cast(draft: Draft, op: str) -> None:
    source, target = map(ValueType, _CASTS[op])
    draft.cast(op, draft.value(source), target)


@feature(_intrinsics("smax smin umax umin sadd.sat ssub.sat uadd.sat usub.sat"))
def integer_intrinsic(draft: Draft, op: str) -> None:
    _call(draft, op, _integer(draft), 2)


@feature(_intrinsics("ctpop bitreverse bswap fshl fshr"))
def bit_intrinsic(draft: Draft, op: str) -> None:
    _call(draft, op, draft.value(ValueType("i32")), 3 if "fsh" in op else 1)


@feature(_intrinsics(_FLOAT_UNARY))
def float_function(draft: Draft, op: str) -> None:
    _call(draft, op, draft.value(ValueType(draft.float())), 1)


@feature(_intrinsics("atan2 pow maximum minimum maxnum minnum fma"))
def function_of_floats(draft: Draft, op: str) -> None:
    _call(draft, op, draft.value(ValueType(draft.float())), 3 if op.endswith("fma") else 2)
