"""Recognizes a body whose iterations can all run at once, and how each output accumulates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap

from ....dialects.types import width_of
from ....semantics.integer_ops import integer_operation, predicate_of
from ...codegen.emitters import emitter_of, holds
from ...codegen.outlining import free_values
from ...dtypes import storage_name
from ...runtime.reductions import COMBINERS
from .iteration import BodyOperand, Iteration

_ON_BOOLS = {"add": "xor", "mul": "and", "maxu": "or", "minu": "and", "maxs": "and", "mins": "or"}
_CHECKS = ("check.require", "cf.assert")
READS = ("tensor.extract", "memref.load", "affine.load")


@dataclass(frozen=True)
class Recurrence:
    """How an output's element changes along `axes`, the loops that its map leaves out."""

    output: BodyOperand
    axes: tuple[int, ...]
    combiner: str | None
    """A key of `COMBINERS`; "contract"; "last_where"; or None, to store `values[0]`."""
    values: tuple[SSAValue, ...]


@dataclass(frozen=True)
class BodyStage:
    """Ops to run, then the outputs that they complete."""

    ops: Sequence[Operation]
    recurrences: Sequence[Recurrence]


@dataclass(frozen=True)
class Plan:
    stages: Sequence[BodyStage]
    used: set[SSAValue]
    """The values that some stage reads."""
    swept: tuple[int, ...] = ()
    """The loops that take one step at a time, because no combiner describes the outputs."""

    @property
    def recurrences(self) -> list[Recurrence]:
        return [recurrence for stage in self.stages for recurrence in stage.recurrences]

    def ops(self) -> Iterator[Operation]:
        return (inner for stage in self.stages for op in stage.ops for inner in op.walk())


def linear_form(expr: AffineExpr, rank: int) -> tuple[int, tuple[int, ...]] | None:
    """The constant and the scale of each loop, if the index has no division."""
    linear = (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
    if any(isinstance(e, AffineBinaryOpExpr) and e.kind not in linear for e in expr.dfs()):
        return None
    constant, *steps = (expr.eval([int(d == k) for d in range(rank)], ()) for k in range(-1, rank))
    return constant, tuple(step - constant for step in steps)


def _loops_written(map: AffineMap) -> set[int] | None:
    """The loops that an output varies with, if different values of them give different elements."""
    written: set[int] = set()
    for result in map.results:
        form = linear_form(result, map.num_dims)
        if form is None or len(loops := {k for k, scale in enumerate(form[1]) if scale}) > 1:
            return None
        written |= loops
    return written


def _runs_on_lanes(op: Operation) -> bool:
    return all(
        (emitter := emitter_of(inner))
        and holds(emitter.lanes, inner)
        and all(storage_name(value.type) for value in (*inner.operands, *inner.results))
        for inner in op.walk()
    )


def has_checks(op: Operation) -> bool:
    return any(inner.name in _CHECKS for inner in op.walk())


def _operation(op: Operation) -> str:
    name = integer_operation(op) or op.name.removeprefix("arith.")
    name = {"addf": "add", "mulf": "mul", "complex.add": "add", "complex.mul": "mul"}.get(
        name, name
    )
    return _ON_BOOLS.get(name, name) if width_of(op.results[0].type) == 1 else name


def _extreme_by_select(
    select: arith.SelectOp, accumulator: SSAValue
) -> tuple[str, SSAValue] | None:
    """`select(x > acc, x, acc)` and its mirror images."""
    compare = select.cond.owner
    takes_first = select.rhs is accumulator
    value = select.lhs if takes_first else select.rhs
    if not isinstance(compare, arith.CmpiOp | arith.CmpfOp) or {value, accumulator} != set(
        compare.operands
    ):
        return None
    is_float = isinstance(compare, arith.CmpfOp)
    predicate = (
        arith.CMPF_COMPARISON_OPERATIONS[compare.predicate.value.data]
        if is_float
        else predicate_of(compare)
    )
    if predicate[1:] not in ("gt", "ge", "lt", "le") or width_of(value.type) == 1:
        return None
    keeps_greater = (predicate[1] == "g") == (compare.lhs is select.lhs)
    if not is_float:
        return f"{'max' if keeps_greater else 'min'}{predicate[0]}", value
    # Only where a NaN leaves the accumulator alone is the order of the values immaterial.
    if takes_first != (predicate[0] == "o"):
        return None
    # It shows in the sign of a zero whether an equal value replaces the accumulator.
    takes_ties = takes_first == predicate.endswith("e")
    return f"{'greater' if keeps_greater else 'less'}{'_equal' * takes_ties}", value


def _recurrence(output: BodyOperand, yielded: SSAValue, axes: tuple[int, ...]) -> Recurrence | None:
    accumulator, op = output.argument, yielded.owner
    if not axes:
        return Recurrence(output, axes, None, (yielded,))
    if accumulator is None or not isinstance(op, Operation) or accumulator not in op.operands:
        return None
    if width_of(yielded.type) not in (None, 1, 8, 16, 32, 64):
        return None
    if isinstance(op, arith.SelectOp):
        if extreme := _extreme_by_select(op, accumulator):
            return Recurrence(output, axes, extreme[0], (extreme[1],))
        is_last_where = op.rhs is accumulator
        return Recurrence(output, axes, "last_where", (op.cond, op.lhs)) if is_last_where else None
    if (name := _operation(op)) not in COMBINERS:
        return None
    value = op.operands[op.operands[0] is accumulator]
    factors = value.owner
    if name == "add" and isinstance(factors, Operation) and _operation(factors) == "mul":
        return Recurrence(output, axes, "contract", tuple(factors.operands))
    return Recurrence(output, axes, name, (value,))


def plan_lanes(iteration: Iteration, *, skips_unused: bool) -> Plan | None:
    """None if the body must run as loops. `skips_unused` leaves out results that nobody reads."""
    *ops, terminator = iteration.body.ops
    if not all(map(_runs_on_lanes, ops)):
        return None
    rank = len(iteration.lengths)
    steps: list[Recurrence] = []
    for output, yielded in zip(iteration.outputs, terminator.operands, strict=True):
        if (written := _loops_written(output.map)) is None:
            return None
        axes = tuple(k for k in range(rank) if k not in written and iteration.lengths[k] != "1")
        steps.append(Recurrence(output, axes, None, (yielded,)))
    reads = {op: free_values(op) if op.regions else op.operands for op in ops}
    if (plan := _at_once(steps, ops, reads, skips_unused)) is not None:
        return plan
    if len({each.axes for each in steps}) != 1 or len(steps[0].axes) == rank:
        return None
    used = {*terminator.operands, *(value for op in ops for value in reads[op])}
    return Plan([BodyStage(ops, steps)], used, steps[0].axes)


def _at_once(
    steps: Sequence[Recurrence],
    ops: list[Operation],
    reads: Mapping[Operation, Sequence[SSAValue]],
    skips_unused: bool,
) -> Plan | None:
    pending = [r for each in steps if (r := _recurrence(each.output, each.values[0], each.axes))]
    if len(pending) < len(steps):
        return None
    # For each value, the accumulators whose earlier values it depends on.
    waits_for: dict[SSAValue, set[SSAValue]] = {
        argument: {argument} for each in pending if each.axes and (argument := each.output.argument)
    }

    def awaited(values: Sequence[SSAValue]) -> set[SSAValue]:
        return {each for value in values for each in waits_for.get(value, ())}

    for op in ops:
        waiting = awaited(reads[op])
        if waiting and any(inner.name in (*_CHECKS, *READS) for inner in op.walk()):
            return None
        waits_for |= dict.fromkeys(op.results, waiting)

    pending, used = _needed(pending, ops, reads, skips_unused)
    ops = [op for op in ops if has_checks(op) or not used.isdisjoint(op.results)]
    stages: list[BodyStage] = []
    solved: set[SSAValue | None] = set()
    while pending or ops:
        ready_ops = [op for op in ops if awaited(reads[op]) <= solved]
        ready = [each for each in pending if awaited(each.values) <= solved]
        if not (ready or ready_ops) or any(
            each.output.argument in used and each.combiner in ("contract", "last_where")
            for each in ready
        ):
            return None
        stages.append(BodyStage(ready_ops, ready))
        solved.update(each.output.argument for each in ready)
        ops, pending = (
            [op for op in ops if op not in ready_ops],
            [r for r in pending if r not in ready],
        )
    return Plan(stages, used)


def _needed(
    recurrences: list[Recurrence],
    ops: list[Operation],
    reads: Mapping[Operation, Sequence[SSAValue]],
    skips_unused: bool,
) -> tuple[list[Recurrence], set[SSAValue]]:
    """The outputs that matter, and the values that they and the checks need."""
    live = [
        r
        for r in recurrences
        if not skips_unused or r.output.result is None or r.output.result.first_use
    ]
    while True:
        used = {value for each in live for value in each.values}
        for op in reversed(ops):
            if has_checks(op) or not used.isdisjoint(op.results):
                used.update(reads[op])
        awaited = [r for r in recurrences if r not in live and r.axes and r.output.argument in used]
        if not awaited:
            return live, used
        live += awaited
