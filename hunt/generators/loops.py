"""The loops of `scf`: empty ones, steps above 1, triangular bounds and carried values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .combining import arithmetic, condition, outcome, store_outcome
from .draft import Draft
from .families import Family
from .values import BOOLEAN, INDEX, Value, ValueType, listed, typed, types_of
from .weights import BUFFER_SIZE

feature = Family(
    "loops", "integers integers floats loops branches memrefs tensors", "scf.", has_regions=True
)

_LAST = BUFFER_SIZE - 1


@dataclass(frozen=True)
class _Range:
    """The bounds of a loop, and its induction variable."""

    lower: Value
    upper: Value
    step: Value
    variable: Value


def _range(draft: Draft, type: ValueType = INDEX, *, may_be_negative: bool = True) -> _Range:
    outer = [each for each in draft.in_scope() if each.type == type and each.is_below(BUFFER_SIZE)]
    least = -_LAST if may_be_negative and draft.flip() else 0

    def bound(kind: str, constant: int) -> Value:
        if kind == "outer" and outer:
            return draft.pick(outer)
        if kind == "dynamic":
            return draft.small(least, _LAST, type)
        return draft.constant(type, constant if kind in ("constant", "outer") else 0)

    lower_kind, upper_kind, stride = draft.loop_form()
    lower = bound(lower_kind, draft.between(max(least, -2), 3))
    upper = bound(upper_kind, draft.between(1, BUFFER_SIZE))
    is_dynamic = draft.chance("another type")
    step = draft.small(1, 3, type) if is_dynamic else draft.constant(type, stride)
    assert lower.bounds is not None
    assert upper.bounds is not None
    first = lower.bounds[0]
    return _Range(lower, upper, step, draft.fresh(type, (first, max(first, upper.bounds[1] - 1))))


def carried_type(draft: Draft) -> ValueType:
    """The type of a value that a region takes or yields."""
    return ValueType(draft.float() if draft.prefers_floats else draft.integer())


def updated(draft: Draft, carried: Sequence[Value]) -> list[Value]:
    """The next value of each that a loop carries. In the first, every iteration shows."""
    values: list[Value] = []
    for each in carried:
        if values and draft.flip():
            # Unchanged, swapped with another or invariant: what canonicalizations look for.
            values.append(draft.value(each.type))
        else:
            term = outcome(draft, each.type)
            values.append(arithmetic(draft, each, draft.value(term.type) if term is each else term))
        if values[-1] in draft.leftovers():
            draft.hide(values[-1])
    return values


def write_for(
    draft: Draft,
    starts: Sequence[Value],
    write_body: Callable[[Value, list[Value]], list[Value]],
    type: ValueType = INDEX,
) -> list[Value]:
    """An `scf.for`. `write_body` gets the induction variable and what is carried, and yields."""
    is_unsigned = type != INDEX and draft.flip()
    range = _range(draft, type, may_be_negative=not is_unsigned)
    carried = [draft.fresh(each.type) for each in starts]
    with draft.block(range.variable, *carried) as body:
        yielded = write_body(range.variable, carried)
        if yielded:
            draft.do(f"scf.yield {typed(yielded)}")
    text = "scf.for unsigned" if is_unsigned else "scf.for"
    text += f" {range.variable} = {range.lower} to {range.upper} step {range.step}"
    if carried:
        pairs = listed(f"{each} = {start}" for each, start in zip(carried, starts, strict=True))
        text += f" iter_args({pairs}) -> ({types_of(carried)})"
    if type != INDEX:
        text += f" : {type}"
    return draft.let_all(f"{text} {body}", [each.type for each in carried])


def _starts(draft: Draft) -> list[Value]:
    return [draft.value(carried_type(draft)) for _ in range(draft.weighted("carried values"))]


def _counter_type(draft: Draft) -> ValueType:
    return ValueType(draft.word("i8 i32 i64")) if draft.chance("integer loop") else INDEX


def _finish_body(draft: Draft, carried: list[Value]) -> list[Value]:
    draft.grow()
    if not carried:
        store_outcome(draft)
    return updated(draft, carried)


@feature("for")
def counted_loop(draft: Draft, op: str) -> None:
    type = _counter_type(draft)
    write_for(draft, _starts(draft), lambda _, carried: _finish_body(draft, carried), type)


@feature("for/nest")
def perfect_nest(draft: Draft, op: str) -> None:
    def write_outer(outer: Value, passed_on: list[Value]) -> list[Value]:
        def write_inner(inner: Value, carried: list[Value]) -> list[Value]:
            match draft.word("apart combined unused"):
                case "combined":
                    arithmetic(draft, outer, inner)
                case "unused":
                    draft.hide(inner)
                    draft.define(draft.private_argument(carried_type(draft)))
                case _:
                    draft.define(outer)
            return _finish_body(draft, carried)

        return write_for(draft, passed_on, write_inner)

    write_for(draft, _starts(draft), write_outer)


@feature("for/scaled")
def scaled_counter(draft: Draft, op: str) -> None:
    """The only use of the induction variable scales or shifts it."""
    type = _counter_type(draft)

    def write_body(counter: Value, carried: list[Value]) -> list[Value]:
        value = draft.hide(counter)
        for _ in range(draft.between(1, 2)):
            invariant = draft.constant(type) if draft.flip() else draft.private_argument(type)
            value = draft.op(draft.word("arith.muli arith.addi"), value, invariant)
        return updated(draft, carried)

    write_for(draft, [draft.value(type)], write_body, type)


@feature("for/invariant")
def invariant_op(draft: Draft, op: str) -> None:
    """An op that could leave the loop, though perhaps not one that never runs."""

    def write_body(counter: Value, carried: list[Value]) -> list[Value]:
        type = carried[0].type
        if draft.flip():
            table = draft.private_argument(
                ValueType(type.element, (4,), draft.word("tensor memref"))
            )
            name = "tensor.extract" if table.type.container == "tensor" else "memref.load"
            draft.let(f"{name} {table}[{draft.private_argument(INDEX)}] : {table.type}", type)
        else:
            name = draft.word("muli divsi divui ceildivsi floordivsi remsi remui")
            draft.op(f"arith.{name}", draft.argument(type), draft.private_argument(type))
        return updated(draft, carried)

    write_for(draft, [draft.value(ValueType(draft.integer()))], write_body)


@feature("for/remainder")
def partial_tile(draft: Draft, op: str) -> None:
    """The `affine.min` of a tiled loop."""
    range, total = _range(draft), draft.fresh(INDEX)
    step = range.step.bounds[1] if range.step.bounds else 1
    with draft.block(range.variable, total) as body:
        map = f"affine_map<(d0)[s0] -> ({step}, s0 - d0)>"
        size = draft.let(f"affine.min {map}({range.variable})[{range.upper}]", INDEX)
        draft.do(f"scf.yield {arithmetic(draft, total, size)} : index")
    bounds = f"{range.variable} = {range.lower} to {range.upper} step {range.step}"
    draft.let(f"{op} {bounds} iter_args({total} = {draft.index(1)}) -> (index) {body}", INDEX)


@feature("while")
def while_loop(draft: Draft, op: str) -> None:
    """It counts up to a bound, so it ends."""
    range = _range(draft, _counter_type(draft))
    starts = [range.lower, *_starts(draft)]
    before = [draft.fresh(each.type) for each in starts]
    with draft.block(*before[1:]) as test:
        predicate, counter = draft.word("slt slt sle"), before[0]
        text = f"arith.cmpi {predicate}, {counter}, {range.upper} : {counter.type}"
        goes_on = draft.hide(draft.let(text, BOOLEAN))
        passed = list(before)
        if draft.flip():
            draft.grow()
            passed += [outcome(draft, carried_type(draft))] * draft.between(1, 2)
        draft.do(f"scf.condition({goes_on}) {typed(passed)}")
    after = [draft.fresh(each.type) for each in passed]
    with draft.block(*after) as body:
        yielded = _finish_body(draft, after[1 : len(starts)])
        draft.do(f"scf.yield {typed([draft.op('arith.addi', after[0], range.step), *yielded])}")
    body.label(after)
    pairs = listed(f"{each} = {start}" for each, start in zip(before, starts, strict=True))
    signature = f"({types_of(starts)}) -> ({types_of(passed)})"
    draft.let_all(f"{op} ({pairs}) : {signature} {test} do {body}", [each.type for each in passed])


def _own_element(draft: Draft, target: Value, variables: Sequence[Value], source: Value) -> None:
    """Each iteration writes one element that is its own, so that there is no race."""
    place = f"[{listed(variables)}]"
    read_at = place if source is target or draft.flip() else draft.positions(source.shape)
    draft.let(f"memref.load {source}{read_at} : {source.type}", source.type.scalar)
    draft.grow()
    draft.do(f"memref.store {outcome(draft, target.type.scalar)}, {target}{place} : {target.type}")


def _grid(draft: Draft, rank: int) -> Value:
    return draft.private_argument(ValueType(draft.element(), (BUFFER_SIZE,) * rank, "memref"))


def _parallel_ranges(draft: Draft) -> list[_Range]:
    return [_range(draft, may_be_negative=False) for _ in range(draft.between(1, 2))]


def _parallel_header(ranges: Sequence[_Range]) -> str:
    variables, lowers = listed(r.variable for r in ranges), listed(r.lower for r in ranges)
    uppers, steps = listed(r.upper for r in ranges), listed(r.step for r in ranges)
    return f"({variables}) = ({lowers}) to ({uppers}) step ({steps})"


@feature("parallel forall")
def parallel_loops(draft: Draft, op: str) -> None:
    """One loop, or two with the same bounds, of which the second reads what the first wrote."""
    ranges = _parallel_ranges(draft)
    variables = [each.variable for each in ranges]
    source = _grid(draft, len(ranges))
    for _ in range(draft.between(1, 2)):
        target = source if draft.flip() else _grid(draft, len(ranges))
        with draft.block(*variables, is_scalar=True) as body:
            _own_element(draft, target, variables, source)
            if op == "scf.parallel":
                draft.do("scf.reduce")
        draft.do(f"{op} {_parallel_header(ranges)} {body}")
        source = target


@feature("reduce")
def parallel_reduction(draft: Draft, op: str) -> None:
    ranges, type = _parallel_ranges(draft), ValueType(draft.integer())
    left, right = draft.fresh(type), draft.fresh(type)
    with draft.block(left, right) as combiner:
        name = draft.word("addi addi muli xori andi ori maxsi minsi maxui minui")
        draft.do(f"scf.reduce.return {draft.op(f'arith.{name}', left, right)} : {type}")
    combiner.label([left, right])
    with draft.block(*(each.variable for each in ranges), is_scalar=True) as body:
        draft.grow()
        draft.do(f"{op}({outcome(draft, type)} : {type}) {combiner}")
    header = _parallel_header(ranges)
    draft.let(f"scf.parallel {header} init ({draft.value(type)}) -> {type} {body}", type)


@feature("for/tiles forall/tiles")
def tiles_of_a_tensor(draft: Draft, op: str) -> None:
    """Each iteration replaces a slice of a tensor."""
    length, count = draft.between(1, 3), draft.between(1, 3)
    whole = ValueType(draft.element(), (length * count + draft.between(0, 1),), "tensor")
    tile, start = whole.shaped([length]), draft.value(whole)
    counter, shared = draft.fresh(INDEX), draft.fresh(whole)
    is_invariant = op == "scf.for" and draft.flip()
    with draft.block() as body:
        offset = 0 if is_invariant else draft.op("arith.muli", counter, draft.index(length))
        place = f"[{offset}] [{length}] [1]"
        source = draft.pick((shared, shared, start))
        part = draft.let(f"tensor.extract_slice {source}{place} : {whole} to {tile}", tile)
        part = arithmetic(draft, part, draft.private_argument(tile))
        insertion = f"{part} into {shared}{place} : {tile} into {whole}"
        if op == "scf.forall":
            draft.do(f"scf.forall.in_parallel {{\ntensor.parallel_insert_slice {insertion}\n}}")
        else:
            draft.do(f"scf.yield {draft.let(f'tensor.insert_slice {insertion}', whole)} : {whole}")
    if op == "scf.forall":
        header = f"({counter}) in ({count}) shared_outs"
    else:
        bounds = f"{draft.index(0)} to {draft.small(0, count)} step {draft.index(1)}"
        header = f"{counter} = {bounds} iter_args"
    draft.let(f"{op} {header}({shared} = {start}) -> ({whole}) {body}", whole)


@feature("for/scratch")
def scratch_buffer(draft: Draft, op: str) -> None:
    """A buffer that each iteration allocates anew, perhaps under a condition."""
    type = ValueType(draft.element(), (), "memref")

    def write_body(counter: Value, carried: list[Value]) -> list[Value]:
        cell = draft.hide(draft.let(f"{draft.word('memref.alloc memref.alloca')}() : {type}", type))
        draft.do(f"memref.store {outcome(draft, type.scalar)}, {cell}[] : {type}")
        if draft.flip():
            store = f"memref.store {draft.value(type.scalar)}, {cell}[] : {type}"
            draft.do(f"scf.if {condition(draft)} {{\n{store}\n}}")
        draft.let(f"memref.load {cell}[] : {type}", type.scalar)
        return updated(draft, carried)

    write_for(draft, [draft.value(type.scalar)], write_body)
