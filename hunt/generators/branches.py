"""Conditions: the regions of `scf`, and the blocks of `cf`."""

from collections.abc import Sequence

from .combining import condition, outcome, store_outcome
from .draft import Draft, DraftBody
from .families import Family
from .integers import DIVISIONS
from .loops import carried_type, updated
from .values import BOOLEAN, INDEX, Value, ValueType, declared, listed, typed

feature = Family(
    "branches", "integers integers floats branches loops memrefs tensors", has_regions=True
)


def _result_types(draft: Draft) -> list[ValueType]:
    return [carried_type(draft) for _ in range(draft.weighted("carried values"))]


def _arm_values(draft: Draft, types: Sequence[ValueType]) -> list[Value]:
    draft.grow()
    if not types:
        store_outcome(draft)
    return [outcome(draft, type) for type in types]


def _arm(draft: Draft, types: Sequence[ValueType]) -> DraftBody:
    with draft.block() as body:
        draft.do(f"scf.yield {typed(_arm_values(draft, types))}")
    return body


def _arrow(types: Sequence[ValueType]) -> str:
    return f" -> ({listed(types)})" if types else ""


def _write_if(draft: Draft, choice: Value, types: Sequence[ValueType]) -> None:
    text = f"scf.if {choice}{_arrow(types)} {_arm(draft, types)}"
    if types or draft.flip():
        text += f" else {_arm(draft, types)}"
    draft.let_all(text, types)


@feature("scf.if")
def branch(draft: Draft, op: str) -> None:
    _write_if(draft, condition(draft), _result_types(draft))


@feature("scf.if/twice")
def two_branches(draft: Draft, op: str) -> None:
    """On the same condition or on opposite ones, so that they can be merged."""
    choice = condition(draft)
    other = choice
    if draft.flip():
        other = draft.hide(draft.op("arith.xori", choice, draft.constant(BOOLEAN, 1)))
    _write_if(draft, choice, _result_types(draft))
    _write_if(draft, other, _result_types(draft))


@feature("scf.if/guard")
def guarded_op(draft: Draft, op: str) -> None:
    """An op that is defined only under its condition."""
    type = ValueType(draft.integer())
    if draft.between(0, 3):
        guarded = draft.private_argument(type)
        test = f"ne, {guarded}, {draft.constant(type, 0)} : {type}"
        text = f"{draft.word(DIVISIONS)} {draft.variable(type)}, {guarded} : {type}"
    else:
        guarded = draft.private_argument(INDEX)
        table = draft.private_argument(ValueType(type.element, (3,), "tensor"))
        test = f"ult, {guarded}, {draft.index(3)} : index"
        text = f"tensor.extract {table}[{guarded}] : {table.type}"
    choice = draft.let(f"arith.cmpi {test}", BOOLEAN)
    with draft.block() as body:
        draft.do(f"scf.yield {draft.let(text, type)} : {type}")
    otherwise = f"{{\nscf.yield {draft.constant(type)} : {type}\n}}"
    draft.let(f"{op} {choice} -> ({type}) {body} else {otherwise}", type)


@feature("scf.if/shaped")
def branch_with_arrays(draft: Draft, op: str) -> None:
    """Either arm yields a tensor or a buffer of its own, or one from outside."""
    outside = draft.shaped(draft.word("tensor memref"), 1, 2)
    type, arms = outside.type, list[DraftBody]()
    for _ in range(2):
        with draft.block() as body:
            value = outside
            if type.container == "tensor" and draft.flip():
                text = f"{draft.value(type.scalar)} into {outside}{draft.positions(type.shape)}"
                value = draft.let(f"tensor.insert {text} : {type}", type)
            elif type.container == "memref" and type.layout is None and draft.flip():
                value = draft.let(f"memref.alloc() : {type}", type)
                draft.do(f"memref.copy {outside}, {value} : {type} to {type}")
            draft.do(f"scf.yield {value} : {type}")
        arms.append(body)
    result = draft.let(f"{op} {condition(draft)} -> ({type}) {arms[0]} else {arms[1]}", type)
    if type.container == "memref":
        draft.let(
            f"memref.load {draft.hide(result)}{draft.positions(type.shape)} : {type}", type.scalar
        )


def _case_numbers(draft: Draft, width: int) -> list[int]:
    numbers = [draft.between(0, 4) for _ in range(draft.between(1, 2))]
    if draft.flip():
        # It is a small number once it has lost its upper half.
        numbers.append((1 << width // 2) + draft.between(5, 6))
    return list(dict.fromkeys(numbers))


@feature("scf.index_switch")
def switch(draft: Draft, op: str) -> None:
    types, key = _result_types(draft)[:1], draft.value(INDEX)
    cases = [f"case {number} {_arm(draft, types)}" for number in _case_numbers(draft, 64)]
    arrow = f" -> {types[0]}" if types else ""
    draft.let_all("\n".join([f"{op} {key}{arrow}", *cases, f"default {_arm(draft, types)}"]), types)


def _label(draft: Draft) -> str:
    return draft.symbol("bb").replace("@", "^")


def _with_operands(label: str, values: Sequence[Value]) -> str:
    return f"{label}({typed(values)})" if values else label


def _start_block(draft: Draft, label: str, types: Sequence[ValueType]) -> list[Value]:
    arguments = [draft.fresh(type) for type in types]
    draft.do(f"{label}({declared(arguments)}):" if arguments else f"{label}:")
    draft.define(*arguments)
    return arguments


@feature("cf.cond_br cf.switch", is_outermost=True)
def diamond(draft: Draft, op: str) -> None:
    """Some ways that part and meet again. A way goes through a block of its own, or straight."""
    types, join, lines = _result_types(draft), _label(draft), list[str]()

    def way() -> str:
        if types and draft.flip():
            return _with_operands(join, [draft.value(type) for type in types])
        label, given = _label(draft), [draft.value(type) for type in types if draft.flip()]
        with draft.block() as body:
            _start_block(draft, label, [each.type for each in given])
            draft.do(f"cf.br {_with_operands(join, _arm_values(draft, types))}")
        lines.extend(body.lines)
        return _with_operands(label, given)

    if op == "cf.cond_br":
        draft.do(f"{op} {condition(draft)}, {way()}, {way()}")
    else:
        key = draft.value(ValueType(draft.word("i8 i32 i64")))
        cases = [f"{number}: {way()}" for number in _case_numbers(draft, key.type.width)]
        draft.do(f"{op} {key} : {key.type}, [default: {way()}, {listed(cases)}]")
    draft.do("\n".join(lines))
    _start_block(draft, join, types)


@feature("cf.br/loop", is_outermost=True)
def loop_of_blocks(draft: Draft, op: str) -> None:
    head, body_label, end = _label(draft), _label(draft), _label(draft)
    starts = [draft.index(0), draft.value(carried_type(draft))]
    limit = draft.small(-6, 6)
    draft.do(f"{op} {_with_operands(head, starts)}")
    counter, carried = _start_block(draft, head, [each.type for each in starts])
    goes_on = draft.let(f"arith.cmpi slt, {counter}, {limit} : index", BOOLEAN)
    draft.do(f"cf.cond_br {goes_on}, {body_label}, {_with_operands(end, [carried])}")
    with draft.block() as body:
        draft.grow()
        [result] = updated(draft, [carried])
        following = draft.op("arith.addi", counter, draft.index(draft.weighted("step")))
        draft.do(f"{op} {_with_operands(head, [following, result])}")
    draft.do("\n".join([f"{body_label}:", *body.lines]))
    _start_block(draft, end, [carried.type])


@feature("ub.unreachable cf.assert", is_outermost=True)
def assumption(draft: Draft, op: str) -> None:
    number = draft.argument(ValueType(draft.word("i8 i32 index")))
    text = f"arith.cmpi ne, {number}, {draft.constant(number.type, 3)} : {number.type}"
    holds = draft.let(text, BOOLEAN)
    if op == "cf.assert":
        draft.do(f'{op} {holds}, "it is 3"')
    else:
        fine, never = _label(draft), _label(draft)
        draft.do(f"cf.cond_br {holds}, {fine}, {never}\n{never}:\n{op}\n{fine}:")
    draft.define(number)


@feature("scf.execute_region memref.alloca_scope")
def region(draft: Draft, op: str) -> None:
    type = carried_type(draft)
    with draft.block() as body:
        if op == "scf.execute_region" and draft.flip():
            diamond(draft, "cf.cond_br")
        [result] = _arm_values(draft, [type])
        end = "scf.yield" if op == "scf.execute_region" else f"{op}.return"
        draft.do(f"{end} {result} : {type}")
    draft.let(f"{op} -> ({type}) {body}", type)
