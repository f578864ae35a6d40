"""The `index` dialect."""

from .draft import Draft
from .families import Family
from .integers import PREDICATES, divisor, selected, shift_amount
from .values import BOOLEAN, INDEX, Value, ValueType

feature = Family("index", "index index index integers", "index.", is_scalar=True)

_PLAIN = "add sub mul and or xor maxs maxu mins minu"


def _constant(draft: Draft, number: int) -> Value:
    return draft.at_entry(f"index.constant {number}", INDEX)


def _operand(draft: Draft) -> Value:
    if draft.chance("scalar constant"):
        return _constant(draft, draft.whole_number(draft.pick((64, 64, 33))))
    return draft.variable(INDEX)


def _binary(draft: Draft, op: str, left: Value, right: Value) -> Value:
    return draft.let(f"{op} {left}, {right}", INDEX)


@feature(_PLAIN)
def binary(draft: Draft, op: str) -> None:
    _binary(draft, op, _operand(draft), _operand(draft))


@feature("divs divu ceildivs ceildivu floordivs rems remu")
def division(draft: Draft, op: str) -> None:
    _binary(draft, op, _operand(draft), divisor(draft, INDEX))


@feature("shl shrs shru")
def shift(draft: Draft, op: str) -> None:
    _binary(draft, op, _operand(draft), shift_amount(draft, INDEX))


@feature("cmp")
def comparison(draft: Draft, op: str) -> None:
    draft.let(f"{op} {draft.word(PREDICATES)}({_operand(draft)}, {_operand(draft)})", BOOLEAN)


@feature("cmp/of-result")
def comparison_with_constant(draft: Draft, op: str) -> None:
    name = draft.word("index.sub index.sub index.add index.maxs index.minu index.mins index.maxu")
    result = _binary(draft, name, draft.variable(INDEX), _operand(draft))
    operands = [result, _constant(draft, draft.pick((0, 0, 1, -1, 5)))]
    draft.random.shuffle(operands)
    draft.let(f"{op} {draft.word(PREDICATES)}({operands[0]}, {operands[1]})", BOOLEAN)


@feature("add/constants")
def chain_with_constants(draft: Draft, op: str) -> None:
    name, value = f"index.{draft.word(_PLAIN)}", draft.variable(INDEX)
    for _ in range(2):
        value = _binary(draft, name, value, _constant(draft, draft.whole_number(64)))


@feature("casts castu")
def cast(draft: Draft, op: str) -> None:
    integer = ValueType(draft.integer(allows_index=False))
    if draft.flip():
        draft.cast(op, _operand(draft), integer)
    else:
        draft.cast(op, draft.value(integer), INDEX)


@feature("bool.constant")
def boolean(draft: Draft, op: str) -> None:
    choice = draft.let(f"{op} {draft.word('true false')}", BOOLEAN)
    selected(draft, choice, _operand(draft), _operand(draft))


@feature("sizeof")
def width(draft: Draft, op: str) -> None:
    draft.let(op, INDEX)
