"""Affine nests with dependences, and the ops that evaluate a map.

Every induction variable knows its bounds, and a subscript is chosen among those that stay inside.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from .combining import arithmetic, buffer, outcome
from .draft import Draft
from .families import Family
from .loops import updated
from .values import INDEX, Value, ValueType, affine_map, dimensions, listed, typed, types_of
from .weights import BUFFER_SIZE

feature = Family("affine", "affine affine affine integers", "affine.")
map_feature = Family("affine maps", "index integers", "affine.")

_LAST = BUFFER_SIZE - 1


def _variables(draft: Draft) -> list[Value]:
    return [each for each in draft.in_scope() if each.is_affine_loop]


def _subscript(draft: Draft, size: int, variable: Value | None) -> str:
    if variable is None or variable.bounds is None:
        return str(draft.between(0, min(size - 1, 2)))
    low, high = variable.bounds
    other = draft.pick(_variables(draft))
    if high >= size:
        return f"{variable} mod {size}"
    match draft.weighted("subscript"):
        case "shifted":
            shift = draft.between(max(-low, -2), min(size - 1 - high, 2))
            return f"{variable} {'-' if shift < 0 else '+'} {abs(shift)}"
        case "constant":
            return str(draft.between(0, min(size - 1, 2)))
        case "reversed":
            return f"{draft.pick((high, size - 1))} - {variable}"
        case "sum" if other.is_below(size - high):
            return f"{variable} + {other}"
        case "scaled" if 2 * high < size:
            return f"{variable} * 2"
        case "divided":
            return f"{variable} {draft.word('floordiv ceildiv')} {draft.between(2, 3)}"
        case "wrapped":
            return f"({variable} + {draft.between(-2, 2)}) mod {draft.between(1, size)}"
        case _:
            return str(variable)


def _place(draft: Draft, shape: Sequence[int]) -> str:
    """Mostly the innermost loops run over the dimensions in order, as in real programs."""
    variables: list[Value | None] = [*_variables(draft)] or [None]
    if len(variables) >= len(shape) and draft.between(0, 2):
        chosen = variables[len(variables) - len(shape) :]
    else:
        chosen = [draft.pick(variables) for _ in shape]
    pairs = zip(shape, chosen, strict=True)
    return f"[{listed(_subscript(draft, size, variable) for size, variable in pairs)}]"


def _buffer(draft: Draft) -> Value:
    return buffer(draft, draft.between(1, min(max(len(_variables(draft)), 1), 2)))


def _load(draft: Draft, source: Value, place: str | None = None) -> Value:
    place = place or _place(draft, source.shape)
    return draft.let(f"affine.load {source}{place} : {source.type}", source.type.scalar)


def _statement(draft: Draft, source: Value | None = None, target: Value | None = None) -> None:
    """An assignment to an element: a fill, a copy, a computation or an update."""
    target = target or _buffer(draft)
    place, type = _place(draft, target.shape), target.type.scalar
    kind = draft.word("fill copy copy compute update" if source is None else "copy compute update")
    value = draft.value(type) if kind == "fill" else _load(draft, source or _buffer(draft))
    if kind == "compute":
        other = _load(draft, _buffer(draft)) if draft.flip() else draft.value(type)
        value = arithmetic(draft, value, other)
    elif kind == "update":
        value = arithmetic(draft, _load(draft, target, place), value)
    draft.do(f"affine.store {value}, {target}{place} : {target.type}")


def _bounds(draft: Draft) -> tuple[str, Value]:
    """The text from the `=` of a loop on, and its induction variable."""
    outer = _variables(draft)
    first, last = 0, draft.between(0, _LAST - 1)
    lower, upper = "0", str(last + 1)
    lower_kind, upper_kind, step = draft.loop_form()
    match lower_kind:
        case "constant":
            first = draft.between(1, 2)
            lower = str(first)
        case "dynamic" if draft.flip():
            lower = str(draft.small(0, 3))
        case "outer" if outer:
            lower = f"{affine_map(1, [0])}({draft.pick(outer)})"
        case _:
            pass
    match upper_kind:
        case "dynamic" if draft.flip():
            last, upper = _LAST - 2, str(draft.small(1 - _LAST, _LAST - 1))
        case "outer" if outer:
            limit = draft.pick(outer)
            if draft.flip():
                upper = f"min {affine_map(1, ['d0 + 2', upper])}({limit})"
            else:
                last, upper = _LAST - 1, f"{affine_map(1, [0])}({limit})"
        case "empty":
            upper = "0"
        case _:
            pass
    variable = replace(draft.fresh(INDEX, (first, max(first, last))), is_affine_loop=True)
    return f"{lower} to {upper}" + (f" step {step}" if step > 1 else ""), variable


def _nest(
    draft: Draft, loops: Sequence[tuple[str, Value]] | int, fill: Callable[[], object]
) -> None:
    """A perfect nest of these loops, or of that many new ones."""
    if not loops:
        fill()
        return
    bounds, variable = _bounds(draft) if isinstance(loops, int) else loops[0]
    with draft.block(variable) as body:
        _nest(draft, loops - 1 if isinstance(loops, int) else loops[1:], fill)
    draft.do(f"affine.for {variable} = {bounds} {body}")


def _nest_depth(draft: Draft) -> int:
    return 1 if draft.depth else draft.weighted("nest depth")


@feature("for/perfect", has_regions=True)
def perfect_nest(draft: Draft, op: str) -> None:
    def fill() -> None:
        for _ in range(draft.pick((1, 1, 2))):
            _statement(draft)

    _nest(draft, _nest_depth(draft), fill)


@feature("for", has_regions=True)
def loop(draft: Draft, op: str) -> None:
    def fill() -> None:
        draft.grow()
        target = _buffer(draft)
        value = outcome(draft, target.type.scalar)
        draft.do(f"affine.store {value}, {target}{_place(draft, target.shape)} : {target.type}")

    _nest(draft, 1, fill)


@feature("for/producer-consumer", has_regions=True)
def two_nests(draft: Draft, op: str) -> None:
    """The second reads what the first wrote, or both read the same."""
    loops = [_bounds(draft) for _ in range(min(_nest_depth(draft), 2))]
    between = buffer(draft, len(loops))
    if draft.flip():
        type = between.type.held_in("memref")
        copy = draft.hide(draft.let(f"memref.alloc() : {type}", type))
        draft.do(f"memref.copy {between}, {copy} : {between.type} to {type}")
        between = copy
    if draft.between(0, 3):
        _nest(draft, loops, lambda: _statement(draft, target=between))
    else:
        _nest(draft, loops, lambda: _statement(draft, source=between))
    _nest(draft, loops if draft.flip() else len(loops), lambda: _statement(draft, source=between))


@feature("for/beside-others", has_regions=True)
def with_other_accesses(draft: Draft, op: str) -> None:
    """Accesses that dependence analysis does not see: through a view, or by `memref` ops."""
    whole = draft.argument(ValueType(draft.element(), (BUFFER_SIZE,), "memref"))
    alias = whole
    if draft.flip():
        type = replace(whole.type, shape=(_LAST,), layout=((1,), 1))
        text = f"memref.subview {whole}[1] [{_LAST}] [1] : {whole.type} to {type}"
        alias = draft.let(text, type)

    def fill() -> None:
        if alias is whole:
            value, place = draft.variable(whole.type.scalar), draft.positions(whole.shape)
            draft.do(f"memref.store {value}, {whole}{place} : {whole.type}")
        if draft.flip():
            _statement(draft, source=alias, target=whole)
        else:
            _statement(draft, source=whole, target=alias)

    _nest(draft, 1, fill)


@feature("for/reduction", has_regions=True)
def carrying_loop(draft: Draft, op: str) -> None:
    type = ValueType(draft.element())
    bounds, variable = _bounds(draft)
    carried = [draft.fresh(type) for _ in range(draft.pick((1, 1, 2)))]
    with draft.block(variable) as body:
        element = _load(draft, _buffer(draft))
        if len(carried) == 1 and draft.flip():
            names = "addi muli andi ori xori maxsi minsi maxui minui subi"
            if type.is_float:
                names = "addf mulf maximumf minimumf maxnumf minnumf"
            yielded = [draft.op(f"arith.{draft.word(names)}", carried[0], element)]
        else:
            draft.define(*carried)
            draft.grow()
            yielded = updated(draft, carried)
        draft.do(f"affine.yield {typed(yielded)}")
    pairs = listed(f"{each} = {draft.value(type)}" for each in carried)
    text = f"{op} {variable} = {bounds} iter_args({pairs}) -> ({types_of(carried)}) {body}"
    draft.let_all(text, [type] * len(carried))


@feature("load store")
def accesses(draft: Draft, op: str) -> None:
    _statement(draft)
    if op == "affine.load":
        _load(draft, _buffer(draft))


@feature("vector_load vector_store prefetch")
def vector_access(draft: Draft, op: str) -> None:
    memory = draft.argument(ValueType(draft.element(), (BUFFER_SIZE + 2,), "memref"))
    type, place = ValueType(memory.type.element, (3,), "vector"), _place(draft, [BUFFER_SIZE])
    if op == "affine.prefetch":
        draft.do(f"{op} {memory}{place}, read, locality<1>, data : {memory.type}")
    elif op == "affine.vector_store":
        draft.do(f"{op} {draft.value(type)}, {memory}{place} : {memory.type}, {type}")
    else:
        draft.let(f"{op} {memory}{place} : {memory.type}, {type}", type)
    _load(draft, memory)


def _expression(draft: Draft, names: Sequence[str], depth: int = 2) -> str:
    """Its constants are small, as affine arithmetic must not overflow."""
    if depth == 0 or not draft.between(0, 4):
        return draft.pick(names)
    left = _expression(draft, names, depth - 1)
    operator = draft.word("+ + - * floordiv ceildiv mod")
    if operator in "+-" and draft.flip():
        return f"({left} {operator} {_expression(draft, names, depth - 1)})"
    return f"({left} {operator} {draft.pick((1, 2, 2, 3, 4, 4, 6, 8))})"


def _map_operands(draft: Draft) -> list[Value]:
    def operand() -> Value:
        if found := draft.existing(lambda each: each.type == INDEX and each.bounds is not None):
            return found
        if draft.chance("shaped constant"):
            return draft.index(draft.between(-9, 9))
        return draft.small(-99, 99)

    return [operand() for _ in range(draft.between(1, 2))]


@map_feature("apply min max")
def evaluate(draft: Draft, op: str) -> None:
    operands = _map_operands(draft)
    for _ in range(draft.between(1, 2)):
        names = dimensions(len(operands))
        results = [_expression(draft, names, 3 if op == "affine.apply" else 1)]
        if op != "affine.apply":
            results.append(_expression(draft, names) if draft.flip() else str(draft.between(-2, 6)))
        operands[0] = draft.let(
            f"{op} {affine_map(len(names), results)}({listed(operands)})", INDEX
        )


@map_feature("delinearize_index linearize_index")
def change_of_basis(draft: Draft, op: str) -> None:
    """One way, or there and back."""
    basis = draft.shape(2, 3)
    has_outer_bound = draft.flip()
    written = listed(basis if has_outer_bound else basis[1:])
    if op == "affine.linearize_index":
        positions = [draft.position(size) for size in basis]
        disjoint = " disjoint" if draft.flip() else ""
        linear = draft.let(f"{op}{disjoint} [{listed(positions)}] by ({written}) : index", INDEX)
        if draft.flip():
            return
        written = listed(draft.pick((basis, basis[::-1])))
    else:
        linear = draft.position(ValueType("", basis).count)
    types = [INDEX] * len(basis)
    draft.let_all(f"affine.delinearize_index {linear} into ({written}) : {listed(types)}", types)


@feature("if", has_regions=True)
def guarded(draft: Draft, op: str) -> None:
    def fill() -> None:
        operands = _variables(draft)[-2:]
        names = dimensions(len(operands))
        constraints = listed(
            f"{_expression(draft, names, 1)} - {draft.between(0, 4)} {draft.word('>= >= ==')} 0"
            for _ in range(draft.between(1, 2))
        )
        text = f"{op} affine_set<({listed(names)}) : ({constraints})>({listed(operands)})"
        for keyword in ("", " else")[: draft.between(1, 2)]:
            with draft.block() as body:
                _statement(draft)
            text += f"{keyword} {body}"
        draft.do(text)

    _nest(draft, 0 if _variables(draft) else 1, fill)


@feature("parallel", has_regions=True)
def parallel_loop(draft: Draft, op: str) -> None:
    """Each iteration updates an element of its own, or gives a term of a reduction."""
    rank, element = draft.between(1, 2), draft.element()
    memory = draft.private_argument(ValueType(element, (BUFFER_SIZE,) * rank, "memref"))
    variables = [replace(draft.fresh(INDEX, (0, _LAST)), is_affine_loop=True) for _ in range(rank)]
    lowers = listed(draft.pick((0, 0, 1, 2)) for _ in variables)
    uppers = listed(
        f"symbol({draft.small(0, _LAST)})" if draft.flip() else draft.between(0, BUFFER_SIZE)
        for _ in variables
    )
    steps = listed(draft.weighted("step") for _ in variables)
    header = f"{op} ({listed(variables)}) = ({lowers}) to ({uppers}) step ({steps})"
    place, type, reduces = f"[{listed(variables)}]", memory.type.scalar, draft.flip()
    with draft.block(*variables, is_scalar=True) as body:
        value = arithmetic(draft, _load(draft, memory, place), draft.argument(type))
        if reduces:
            draft.do(f"affine.yield {value} : {type}")
        else:
            draft.do(f"affine.store {value}, {memory}{place} : {memory.type}")
    if reduces:
        kinds = "addf maximumf minimumf" if type.is_float else "addi muli ori andi"
        draft.let(f'{header} reduce ("{draft.word(kinds)}") -> ({type}) {body}', type)
    else:
        draft.do(f"{header} {body}")
