"""Calls, globals and output."""

from .combining import arithmetic, outcome, store_outcome
from .draft import Draft
from .families import Family
from .loops import carried_type
from .values import ValueType, listed, types_of

feature = Family("calls", "integers floats calls memrefs loops branches")


@feature("func.call func.call_indirect")
def call(draft: Draft, op: str) -> None:
    """Of a private function, which may have a dead argument, an effect or an equal twin."""
    callee, type = draft.callee(), carried_type(draft)
    if draft.flip():
        callee.private_argument(type)
    arithmetic(callee, callee.argument(type), callee.value(type))
    callee.grow()
    if draft.flip():
        store_outcome(callee)
    results = [each.type for each in callee.leftovers()]
    signature = f"({types_of(callee.arguments)}) -> ({listed(results)})"
    names = [draft.symbol("callee") for _ in range(draft.between(1, 2))]
    draft.symbols += [callee.function(f"private {name}") for name in names]
    # A function that nobody calls is for the passes that delete such.
    for name in names[: draft.between(1, 2)]:
        operands = listed(draft.value(each.type) for each in callee.arguments)
        if op == "func.call_indirect":
            name = draft.hide(
                draft.let(f"func.constant {name} : {signature}", ValueType(signature))
            )
        returned = draft.let_all(f"{op} {name}({operands}) : {signature}", results)
        if len(returned) > 1 and draft.flip():
            draft.hide(returned[0])


@feature("func.call/array")
def call_that_gives_an_array(draft: Draft, op: str) -> None:
    """The callee changes a tensor, or a new copy of a buffer, and returns it."""
    type = ValueType(draft.element(), draft.shape(1, 2), draft.word("tensor memref"))
    callee, name = draft.callee(), draft.symbol("callee")
    source, element = callee.argument(type), callee.argument(type.scalar)
    place = f"[{listed(callee.index(callee.between(0, size - 1)) for size in type.shape)}]"
    if type.container == "tensor":
        callee.let(f"tensor.insert {element} into {source}{place} : {type}", type)
    else:
        copy = callee.let(f"memref.alloc() : {type}", type)
        callee.do(f"memref.copy {source}, {copy} : {type} to {type}")
        callee.do(f"memref.store {element}, {copy}{place} : {type}")
        callee.also_return(copy)
    draft.symbols.append(callee.function(f"private {name}"))
    operands = [draft.value(type), draft.value(type.scalar)]
    result = draft.let(f"{op} {name}({listed(operands)}) : ({types_of(operands)}) -> {type}", type)
    if type.container == "memref":
        draft.let(f"memref.load {result}{draft.positions(type.shape)} : {type}", type.scalar)


@feature("func.call/external")
def external_call(draft: Draft, op: str) -> None:
    name, type = draft.symbol("external"), ValueType(draft.element())
    draft.symbols.append(f"func.func private {name}({type}) -> {type}")
    operand = draft.variable(type)
    for _ in range(draft.between(1, 2)):
        draft.let(f"{op} {name}({operand}) : ({type}) -> {type}", type)


@feature("memref.get_global")
def global_buffer(draft: Draft, op: str) -> None:
    name, type = draft.symbol("global"), ValueType(draft.element(), draft.shape(1, 2), "memref")
    is_constant = draft.flip()
    qualifiers = '"private" constant' if is_constant else '"private"'
    draft.symbols.append(f"memref.global {qualifiers} {name} : {type} = {draft.literal(type)}")
    table = draft.let(f"{op} {name} : {type}", type)
    if is_constant:
        draft.hide(table)
    else:
        place = draft.positions(type.shape)
        draft.do(f"memref.store {outcome(draft, type.scalar)}, {table}{place} : {type}")
    draft.let(f"memref.load {table}{draft.positions(type.shape)} : {type}", type.scalar)


@feature("vector.print")
def output(draft: Draft, op: str) -> None:
    value = draft.variable(ValueType("i32"))
    draft.do(f"{op} {value} : {value.type}")
