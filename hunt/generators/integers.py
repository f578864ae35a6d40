"""Integer ops of `arith` and `math`, with their flags, and the idioms that folders look for."""

from .combining import condition
from .draft import Draft
from .families import Family
from .values import Value, ValueType

feature = Family("integers", "integers integers integers integers index", is_scalar=True)

PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
DIVISIONS = (
    "arith.divsi arith.divui arith.ceildivsi arith.ceildivui arith.floordivsi arith.remsi "
    "arith.remui"
)
_PLAIN = "arith.andi arith.ori arith.xori arith.maxsi arith.maxui arith.minsi arith.minui"
_WRAPPING = "arith.addi arith.subi arith.muli"
_SHIFTS = "arith.shli arith.shrsi arith.shrui"
_MAY_BE_EXACT = ("arith.divsi", "arith.divui", "arith.shrsi", "arith.shrui")
_WIDTHS = (1, 8, 16, 32, 64)


def _type(draft: Draft, *, allows_index: bool = True) -> ValueType:
    return draft.lanes.of(draft.integer(allows_index=allows_index))


def _binary(draft: Draft, op: str, left: Value, right: Value) -> Value:
    flags = ""
    if op in _WRAPPING.split() or op == "arith.shli":
        flags = draft.overflow_flags()
    elif op in _MAY_BE_EXACT and draft.chance("exact flag"):
        flags = " exact"
    return draft.let(f"{op} {left}, {right}{flags} : {left.type}", left.type)


def _compared(draft: Draft, left: Value, right: Value) -> Value:
    text = f"arith.cmpi {draft.word(PREDICATES)}, {left}, {right} : {left.type}"
    return draft.let(text, left.type.of("i1"))


def selected(draft: Draft, choice: Value, if_true: Value, if_false: Value) -> Value:
    """An `arith.select`."""
    types = f"{choice.type}, {if_true.type}" if choice.type.container else if_true.type
    return draft.let(f"arith.select {choice}, {if_true}, {if_false} : {types}", if_true.type)


def divisor(draft: Draft, type: ValueType) -> Value:
    """A value that few inputs make 0, or none."""
    if draft.flip():
        return draft.constant(type, draft.whole_number(type.width) or 1)
    if draft.flip() and not (type.container or draft.is_callee):
        return draft.private_argument(type)
    return draft.op("arith.ori", draft.variable(type), draft.constant(type, 1))


def shift_amount(draft: Draft, type: ValueType) -> Value:
    """A value below the width."""
    if draft.flip():
        return draft.constant(type, draft.pick((0, 1, 2, 3, 7, -1)) % type.width)
    return draft.op("arith.andi", draft.variable(type), draft.constant(type, type.width - 1))


def _right_operand(draft: Draft, op: str, type: ValueType) -> Value:
    if op in DIVISIONS.split():
        return divisor(draft, type)
    return shift_amount(draft, type) if op in _SHIFTS.split() else draft.value(type)


@feature(f"{_WRAPPING} {_PLAIN} {DIVISIONS} {_SHIFTS}")
def binary(draft: Draft, op: str) -> None:
    left = draft.value(_type(draft))
    _binary(draft, op, left, _right_operand(draft, op, left.type))


@feature("arith.addui_extended")
def add_with_carry(draft: Draft, op: str) -> None:
    type = _type(draft, allows_index=False)
    operands = f"{draft.value(type)}, {draft.value(type)}"
    draft.let_all(f"{op} {operands} : {type}, {type.of('i1')}", [type, type.of("i1")])


@feature("arith.mulsi_extended arith.mului_extended")
def wide_product(draft: Draft, op: str) -> None:
    type = _type(draft)
    draft.let_all(f"{op} {draft.value(type)}, {draft.value(type)} : {type}", [type, type])


@feature("math.absi math.ctlz math.cttz math.ctpop")
def unary(draft: Draft, op: str) -> None:
    draft.op(op, draft.value(_type(draft, allows_index=False)))


@feature("math.ipowi")
def power(draft: Draft, op: str) -> None:
    type = _type(draft, allows_index=False)
    draft.op(op, divisor(draft, type), draft.value(type))


@feature("arith.cmpi")
def comparison(draft: Draft, op: str) -> None:
    type = _type(draft)
    _compared(draft, draft.value(type), draft.value(type))


@feature("arith.select")
def selection(draft: Draft, op: str) -> None:
    type = _type(draft)
    choice = draft.value(type.of("i1")) if draft.flip() else condition(draft)
    selected(draft, choice, draft.value(type), draft.value(type))


@feature("arith.extsi arith.extui arith.trunci")
def resize(draft: Draft, op: str) -> None:
    type = _type(draft, allows_index=False)
    narrower = [width for width in _WIDTHS if width < type.width]
    wider = [width for width in _WIDTHS if width > type.width]
    targets, sources = (narrower, wider) if op == "arith.trunci" else (wider, narrower)
    if targets:
        source, target = type, type.of(f"i{draft.pick(targets)}")
    else:
        source, target = type.of(f"i{draft.pick(sources)}"), type
    flags = draft.overflow_flags() if op == "arith.trunci" and draft.flip() else ""
    draft.let(f"{op} {draft.value(source)}{flags} : {source} to {target}", target)


@feature("arith.index_cast arith.index_castui")
def index_cast(draft: Draft, op: str) -> None:
    types = [_type(draft, allows_index=False), draft.lanes.of("index")]
    draft.random.shuffle(types)
    draft.cast(op, draft.value(types[0]), types[1])


def _cast_to(draft: Draft, value: Value, element: str) -> Value:
    target = value.type.of(element)
    if target == value.type:
        return value
    if "index" in (element, value.type.element):
        return draft.cast(draft.word("arith.index_cast arith.index_castui"), value, target)
    if target.width < value.type.width:
        return draft.cast("arith.trunci", value, target)
    return draft.cast(draft.word("arith.extsi arith.extui"), value, target)


@feature("arith.trunci/round-trip arith.index_cast/round-trip")
def chain_of_casts(draft: Draft, op: str) -> None:
    names = "i1 i8 i16 i32 i64" if op == "arith.trunci" else "i8 i32 i64 index index"
    start = draft.value(draft.lanes.of(draft.word(names)))
    others = [name for name in names.split() if name != start.type.element]
    middle = _cast_to(draft, start, draft.pick(others))
    _cast_to(draft, middle, draft.word(names) if draft.chance("odd form") else start.type.element)


@feature("arith.extsi/computed-wide")
def computed_wide(draft: Draft, op: str) -> None:
    """An op on extended operands, which could have been done in the narrow type."""
    narrow, wide = draft.lanes.of(draft.word("i1 i8 i16")), draft.word("i32 i64")
    left, right = (_cast_to(draft, draft.variable(narrow), wide) for _ in range(2))
    if draft.flip():
        _compared(draft, left, right)
        return
    result = _binary(draft, draft.word(f"{_WRAPPING} {_PLAIN}"), left, right)
    if draft.flip():
        amount = draft.constant(result.type, narrow.width)
        result = _binary(draft, draft.word(_SHIFTS), result, amount)
    _cast_to(draft, result, narrow.element)


@feature("arith.addi/constants arith.muli/constants arith.xori/constants")
def chain_with_constants(draft: Draft, op: str) -> None:
    """Two ops in a row, whose constants a folder merges."""
    related = {"arith.addi": "arith.addi arith.subi", "arith.xori": _PLAIN}.get(op, op)
    value = draft.variable(_type(draft))
    # A merged op keeps only the flags that both have.
    flags = draft.overflow_flags() if op != "arith.xori" else ""
    for _ in range(2):
        operands = [value, draft.constant(value.type)]
        draft.random.shuffle(operands)
        text = f"{draft.word(related)} {operands[0]}, {operands[1]}{flags} : {value.type}"
        value = draft.let(text, value.type)


@feature("arith.subi/undone")
def undone(draft: Draft, op: str) -> None:
    """Two ops with the same operand, such as `(a * b) / b`."""
    type = _type(draft)
    first = draft.word(f"{_WRAPPING} {_PLAIN} {_SHIFTS}")
    second = draft.word(f"{_WRAPPING} {_PLAIN} {DIVISIONS}")
    if first in _SHIFTS.split():
        second = draft.word(_SHIFTS)
    shared = _right_operand(draft, second, type)
    _binary(draft, second, _binary(draft, first, draft.variable(type), shared), shared)


@feature("arith.select/of-comparison")
def select_by_comparison(draft: Draft, op: str) -> None:
    type = _type(draft)
    operands = [draft.variable(type), draft.value(type)]
    choice = _compared(draft, *operands)
    draft.random.shuffle(operands)
    selected(draft, choice, *operands)


def _bounded(draft: Draft, type: ValueType) -> Value:
    value = draft.variable(type)
    if draft.flip():
        return draft.op("arith.andi", value, draft.constant(type, draft.pick((1, 7, 31, 127))))
    for _ in range(draft.between(1, 2)):
        limit = draft.word("arith.minsi arith.maxsi arith.minui arith.maxui")
        value = draft.op(limit, value, draft.constant(type))
    return value


@feature("arith.minsi/ranges arith.cmpi/ranges")
def of_known_range(draft: Draft, op: str) -> None:
    """An op on operands whose ranges an analysis can tell."""
    type = _type(draft)
    name = draft.word(f"{_WRAPPING} {_PLAIN} {DIVISIONS} {_SHIFTS}")
    left = _bounded(draft, type)
    result = _binary(draft, name, left, _right_operand(draft, name, type))
    if op == "arith.cmpi":
        _compared(draft, result, draft.constant(type))


@feature("arith.constant/folded")
def on_constants(draft: Draft, op: str) -> None:
    type = _type(draft)
    name = draft.word(f"{_WRAPPING} {_PLAIN} {DIVISIONS}")
    right = draft.constant(type, draft.between(1, 7) * draft.pick((1, -2)))
    _binary(draft, name, draft.constant(type), right)


@feature("arith.addi/repeated")
def repeated(draft: Draft, op: str) -> None:
    """Two ops that are the same, or nearly."""
    type, name = _type(draft), draft.word(f"{_WRAPPING} {_PLAIN}")
    operands = [draft.variable(type), draft.value(type)]
    for _ in range(2):
        _binary(draft, name, *operands)
        draft.random.shuffle(operands)


@feature("ub.poison")
def poison_that_may_be_unused(draft: Draft, op: str) -> None:
    type = _type(draft)
    choices = [draft.value(type), draft.hide(draft.let(f"{op} : {type}", type))]
    draft.random.shuffle(choices)
    selected(draft, draft.private_argument(ValueType("i1")), *choices)
