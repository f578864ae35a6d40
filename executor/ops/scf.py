"""The scf dialect. Parallel loops run in order."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager

from xdsl.dialects import scf
from xdsl.ir import Operation, Region, SSAValue

from ...dialects.types import width_of
from ...semantics.loops import loops_of
from ..codegen.emitters import Storage, emits
from ..codegen.hooks import ElementAccess
from ..codegen.numba.nests import NESTED_LOOPS_AT_MOST, as_nest, can_go_native
from ..codegen.outlining import outline
from ..codegen.writer import Writer
from ..errors import unsupported
from ..reports import LoopVariable
from .arith import signed
from .branches import write_region


def label(value: SSAValue, otherwise: str) -> str:
    return f"%{value.name_hint}" if value.name_hint else otherwise


def range_of(low: str, end: str, step: str = "1") -> str:
    if step != "1":
        step = step if step.isdigit() and step != "0" else f"positive({step})"
        return f"range({low}, {end}, {step})"
    return f"range({end})" if low == "0" else f"range({low}, {end})"


@contextmanager
def loops(
    w: Writer,
    variables: Sequence[LoopVariable],
    ranges: Sequence[str],
    *,
    is_parallel: bool = False,
) -> Generator[None]:
    """A nest of loops, around the lines written inside."""
    if is_parallel:
        w.parallel("start", variables)
    with ExitStack() as stack:
        if len(variables) > NESTED_LOOPS_AT_MOST:
            names = ", ".join(variable.name for variable in variables)
            stack.enter_context(
                w.under(f"for {names} in product({', '.join(ranges)}):", *variables)
            )
            w.step()
        else:
            for variable, each in zip(variables, ranges, strict=True):
                stack.enter_context(w.under(f"for {variable.name} in {each}:", variable))
                w.step()
        if is_parallel:
            w.parallel("iteration", variables)
        yield
    if is_parallel:
        w.parallel("end", variables)


def induction_variables(op: Operation, count: int, w: Writer) -> list[LoopVariable]:
    values = op.regions[0].block.args[:count]
    return [
        LoopVariable(op, label(value, f"index {number}"), w.alias(value, w.fresh(value.name_hint)))
        for number, value in enumerate(values)
    ]


def carry(op: Operation, w: Writer) -> list[str]:
    """Make a variable for each loop-carried value. It is the loop's result afterwards."""
    arguments = op.regions[0].block.args
    names = w.declare(arguments[len(arguments) - len(op.results) :])
    w.assign(names, w.take_all(op, len(op.operands) - len(names)))
    for result, name in zip(op.results, names, strict=True):
        w.alias(result, name)
    return names


def counted_loop(op: Operation, w: Writer, range_text: Callable[[Writer], str]) -> None:
    def emit(w: Writer) -> None:
        carried = carry(op, w)
        with loops(w, induction_variables(op, 1, w), [range_text(w)]):
            w.hand_over(carried, w.body(op.regions[0].block))

    as_nest(op, w, emit)


def _ranges(op: Operation, w: Writer) -> list[str]:
    """The `range` of each of the op's `Loops`, whose bounds are values or numbers."""
    rows = ((loop.lower, loop.upper, loop.step) for loop in loops_of(op) or ())
    return [range_of(*(w.name(b) if isinstance(b, SSAValue) else str(b) for b in r)) for r in rows]


def _counts_natively(op: scf.ForOp) -> bool:
    return "unsignedCmp" not in op.properties and width_of(op.lb.type) != 1


@emits("scf.for", native=_counts_natively)
def for_loop(op: scf.ForOp, w: Writer) -> None:
    if _counts_natively(op):
        return counted_loop(op, w, lambda w: _ranges(op, w)[0])
    width, carried = width_of(op.lb.type), carry(op, w)
    low, end, step = (signed(bound, w, False) for bound in (op.lb, op.ub, op.step))
    if "unsignedCmp" in op.properties:
        low, end, step = (f"unsigned({bound}, {width})" for bound in (low, end, step))
    positions = f"(wrap(k, {width}){' != 0' * (width == 1)} for k in {range_of(low, end, step)})"
    with loops(w, induction_variables(op, 1, w), [positions]):
        w.hand_over(carried, w.body(op.body.block))


def _while_turn(op: scf.WhileOp, state: Sequence[str], w: Writer) -> None:
    condition = w.body(op.before_region.block)
    passed = w.declare(op.after_region.block.args)
    w.hand_over(passed, condition, 1)
    for result, name in zip(op.results, passed, strict=True):
        w.alias(result, name)
    with w.under(f"if not {w.name(condition.operands[0])}:"):
        w.line("break")
    w.step()
    w.hand_over(state, w.body(op.after_region.block))


@emits("scf.while", native=True)
def while_loop(op: scf.WhileOp, w: Writer) -> None:
    arguments = op.before_region.block.args
    state = w.declare(arguments)
    w.assign(state, w.take_all(op))
    shown = [
        LoopVariable(op, label(argument, f"argument {argument.index}"), name)
        for argument, name in zip(arguments, state, strict=True)
        if width_of(argument.type)
    ]

    def forever(w: Writer) -> None:
        with w.under("while True:", *shown):
            _while_turn(op, state, w)

    if not can_go_native(op, w):
        return forever(w)
    # Its length is unknown, so Python runs the first turns, and a compiler takes over from there.
    with w.under("for _ in first_turns:", *shown):
        _while_turn(op, state, w)
    results = w.names(op.results)
    with w.under("else:"):
        outline(op, w, forever, "sized(np.inf)", given=state)
        w.assign(results, w.names(op.results))
    for result, name in zip(op.results, results, strict=True):
        w.alias(result, name)


def branches(op: Operation, w: Writer, arms: Sequence[tuple[str, Region]]) -> None:
    results = [w.variable(result) for result in op.results]
    for header, region in arms:
        if region.blocks:
            with w.under(header):
                w.hand_over(results, w.body(region.block))
    for result, name in zip(op.results, results, strict=True):
        w.alias(result, name)


@emits("scf.if", native=True, lanes=True)
def if_else(op: scf.IfOp, w: Writer) -> None:
    if (lanes := w.lanes) is None:
        return branches(
            op, w, [(f"if {w.name(op.cond)}:", op.true_region), ("else:", op.false_region)]
        )
    # Both branches run on all iterations; a mask tells their checks which of those count.
    outer, condition, yields = lanes.mask, w.typed(op.cond), list[Sequence[SSAValue]]()
    for region, taken in zip(op.regions, (condition, f"~{condition}"), strict=True):
        if region.blocks:
            lanes.mask = w.let("mask", taken if outer is None else f"{outer} & {taken}")
            yields.append(w.body(region.block).operands)
    lanes.mask = outer
    for result, *values in zip(op.results, *yields, strict=True):
        chosen = f"np.where({condition}, {', '.join(map(w.typed, values))})"
        states = f"shadows.where({condition}, {{}}, {{}})"
        w.compute(result, w.derived(chosen, states, *w.names(values)))


@emits("scf.index_switch", native=True)
def index_switch(op: scf.IndexSwitchOp, w: Writer) -> None:
    flag, cases = w.name(op.arg), op.cases.get_values()
    # Python nests each `elif` in the one before, and cannot compile thousands of them.
    arms = [
        (f"if {flag} == {case}:", body) for case, body in zip(cases, op.case_regions, strict=True)
    ]
    is_default = " and ".join(f"{flag} != {case}" for case in cases) or "True"
    branches(op, w, [*arms, (f"if {is_default}:", op.default_region)])


@emits("scf.execute_region")
def execute_region(op: Operation, w: Writer) -> None:
    results = w.declare(op.results)
    write_region(op.regions[0], w, lambda terminator: w.hand_over(results, terminator))


@emits("memref.alloca_scope")
def alloca_scope(op: Operation, w: Writer) -> None:
    with w.stack_scope(op):
        execute_region(op, w)
        w.end_scope()


@emits("scf.parallel", native=True, storage=Storage.SHARED)
def parallel(op: scf.ParallelOp, w: Writer) -> None:
    def emit(w: Writer) -> None:
        totals = w.declare(op.results)
        w.assign(totals, w.names(op.initVals))
        ranges = _ranges(op, w)
        with loops(w, induction_variables(op, len(ranges), w), ranges, is_parallel=True):
            reduce = w.body(op.body.block)
            for total, value, region in zip(totals, reduce.operands, reduce.regions, strict=True):
                for argument, name in zip(region.block.args, (total, w.name(value)), strict=True):
                    w.alias(argument, name)
                w.assign([total], w.names(w.body(region.block).operands))

    as_nest(op, w, emit)


@emits("scf.forall", native=True)
def forall(op: Operation, w: Writer) -> None:
    def emit(w: Writer) -> None:
        carry(op, w)
        ranges = _ranges(op, w)
        with loops(w, induction_variables(op, len(ranges), w), ranges, is_parallel=True):
            terminator = w.body(op.regions[0].block)
            inserts = list(terminator.regions[0].ops)
            # Every insert must see the outputs as they were before any of them wrote.
            for source in dict.fromkeys(insert.operands[0] for insert in inserts):
                outputs = op.regions[0].block.args[len(ranges) :]
                if any(w.unit.ownership.may_overlap(source, output) for output in outputs):
                    w.define(source, w.read(ElementAccess.part(source, "{array}.copy()")))
            with w.unless_failed(terminator):
                for insert in inserts:
                    w.op(insert)

    as_nest(op, w, emit)


@emits(
    *("scf.yield", "scf.condition", "scf.reduce", "scf.reduce.return", "scf.forall.in_parallel"),
    *("affine.yield", "linalg.yield", "tensor.yield", "memref.atomic_yield"),
    native=True,
    lanes=True,
)
def terminator(op: Operation, w: Writer) -> None:
    unsupported(op, "it does not end a block")
