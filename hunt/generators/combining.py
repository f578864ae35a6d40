"""How recipes with regions make sure that what a region computes can be seen."""

from .draft import Draft
from .values import BOOLEAN, INDEX, Value, ValueType
from .weights import BUFFER_SIZE


def arithmetic(draft: Draft, left: Value, right: Value) -> Value:
    """Some op on two values, in whose result both still show."""
    if left.type.is_float:
        return draft.op(draft.word("arith.addf arith.addf arith.subf arith.mulf"), left, right)
    names = "arith.addi arith.addi arith.addi arith.subi arith.xori arith.muli"
    return draft.op(draft.word(names), left, right)


def converted(draft: Draft, value: Value, element: str) -> Value:
    """The value with elements of another type. No input makes it poison."""
    source, target = value.type, value.type.of(element)
    if source == target:
        return value
    if source.is_float and not target.is_float:
        zero = draft.constant(source, 0)
        sign = draft.let(f"arith.cmpf olt, {value}, {zero} : {source}", source.of("i1"))
        return converted(draft, sign, element)
    if "index" in (source.element, element) and not target.is_float:
        return draft.cast("arith.index_cast", value, target)
    if source.element == "index":
        return converted(draft, converted(draft, value, "i32"), element)
    if source.is_float:
        if source.width == target.width:
            return converted(draft, converted(draft, value, "f32"), element)
        name = "arith.extf" if source.width < target.width else "arith.truncf"
    elif target.is_float:
        name = "arith.sitofp"
    else:
        name = "arith.extsi" if source.width < target.width else "arith.trunci"
    return draft.cast(name, value, target)


def outcome(draft: Draft, type: ValueType) -> Value:
    """A value for a block to yield, which takes in those that the block has left unused."""
    result = None
    for value in draft.leftovers():
        is_number = value.type.is_integer or value.type.is_float
        if is_number and value.type.of(type.element) == type:
            term = converted(draft, value, type.element)
            result = term if result is None else arithmetic(draft, result, term)
    return result or draft.value(type)


def condition(draft: Draft) -> Value:
    """An `i1` that some inputs make true, and some false."""
    if found := draft.existing(lambda each: each.type == BOOLEAN):
        return found
    if draft.flip():
        return draft.value(BOOLEAN)
    counters = [each for each in draft.in_scope() if each.type == INDEX and each.bounds]
    left = draft.pick(counters) if counters else draft.variable(ValueType(draft.integer()))
    right = draft.constant(left.type, draft.between(0, 3))
    predicate = draft.word("eq ne slt sle sgt sge ult ugt")
    return draft.let(f"arith.cmpi {predicate}, {left}, {right} : {left.type}", BOOLEAN)


def buffer(draft: Draft, rank: int) -> Value:
    """A memref that any loop may run over. Often one that is in use, which makes a dependence."""
    element = draft.element()
    in_use = [
        each
        for each in draft.in_scope()
        if (each.type.container, each.type.element) == ("memref", element)
        and min(each.shape, default=0) > 1
    ]
    if in_use and draft.chance("same buffer"):
        return draft.pick(in_use)
    return draft.argument(ValueType(element, (BUFFER_SIZE,) * rank, "memref"))


def store_outcome(draft: Draft) -> None:
    """Make a block without results do something that can be seen."""
    target = buffer(draft, 1)
    place = draft.positions(target.shape)
    if draft.flip():
        # An update shows how often the block ran.
        draft.let(f"memref.load {target}{place} : {target.type}", target.type.scalar)
        draft.define(draft.private_argument(target.type.scalar))
    draft.do(f"memref.store {outcome(draft, target.type.scalar)}, {target}{place} : {target.type}")
