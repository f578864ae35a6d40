"""Value-bounds rules for loops, guards and asserts."""

from collections.abc import Sequence

from xdsl.dialects import affine, cf, scf, tensor
from xdsl.ir import Operation, OpResult, Region, SSAValue
from xdsl.ir.affine import AffineConstraintKind

from ...dialects.check import Term, all_of
from ...dialects.check.terms import negation, term
from ...dialects.mlir.scf import ForallOp
from ...dialects.types import INDEX_WIDTH, shape_of, width_of
from ...semantics.affine_ops import affine_loops, applied_map
from ...semantics.integer_ops import elementwise_source, picks_a_whole_value
from ...semantics.table import rule
from .interface import Bounds, ValueBounds
from .shape_bounds import destination_of


@rule(ValueBounds, "cf.assert")
def assertion(op: cf.AssertOp, facts: Bounds) -> None:
    if not facts.keep_going:
        facts.prover.assume_if_possible(facts.condition(op.arg))


def _yielded(region: Region) -> Sequence[SSAValue]:
    terminator = region.block.last_op
    return terminator.operands if terminator else ()


def _keeps_shape(
    loop: scf.ForOp | affine.ForOp, number: int, facts: Bounds, shape: Sequence[Term] | None = None
) -> bool:
    """Whether what the loop yields here always has the shape of what it was given.

    Given that `shape`, values from before the loop count too, if they have it.
    """
    argument = loop.body.block.args[1 + number]
    if shape is None and argument in facts.kept_shapes:
        return facts.kept_shapes[argument]

    def has_shape(value: SSAValue) -> bool:
        if value is argument or shape is None or not facts.comes_before(value, len(facts.origins)):
            return value is argument
        sizes = facts.shape(value)
        return len(sizes) == len(shape) and all(
            facts.proves(a.equals(b)) for a, b in zip(sizes, shape, strict=True)
        )

    pending, seen = [_yielded(loop.body)[number]], set[SSAValue]()
    while pending:
        sources = [] if has_shape(pending[-1]) else _shape_sources(pending[-1], facts)
        if sources is None:
            break
        pending.pop()
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    if shape is None:
        facts.kept_shapes[argument] = not pending
    return not pending


def _shape_sources(value: SSAValue, facts: Bounds) -> list[SSAValue] | None:
    """The values whose shape `value` takes over, if that is certain."""
    # An op that fails yields an empty tensor when the run keeps going.
    if facts.keep_going or not isinstance(value, OpResult):
        return None
    op = value.op
    if isinstance(op, scf.IfOp | affine.IfOp):
        return [_yielded(region)[value.index] for region in op.regions]
    if isinstance(op, ForallOp) or (
        isinstance(op, scf.ForOp | affine.ForOp) and _keeps_shape(op, value.index, facts)
    ):
        return [_initial_values(op)[value.index]]
    if isinstance(op, tensor.CastOp) or picks_a_whole_value(op):
        return [operand for operand in op.operands if not width_of(operand.type)]
    source = elementwise_source(op) or destination_of(value)
    return source and [source]


def _initial_values(loop: Operation) -> Sequence[SSAValue]:
    return loop.operands[len(loop.operands) - len(loop.results) :]


def _carry_shapes(loop: scf.ForOp | affine.ForOp | ForallOp, facts: Bounds) -> None:
    arguments = loop.regions[0].block.args[::-1][: len(loop.results)][::-1]
    for initial, argument, result in zip(
        _initial_values(loop), arguments, loop.results, strict=True
    ):
        if shape_of(initial.type) and (
            isinstance(loop, ForallOp)
            or _keeps_shape(loop, result.index, facts, facts.shape(initial))
        ):
            facts.define_shape(argument, facts.shape(initial))
            facts.define_shape(result, facts.shape(initial))


@rule(ValueBounds, "scf.for")
def for_loop(op: scf.ForOp, facts: Bounds) -> None:
    _carry_shapes(op, facts)
    low, end, step = bounds = facts.values((op.lb, op.ub, op.step))
    is_signed = "unsignedCmp" not in op.properties or facts.proves(all_of(b >= 0 for b in bounds))
    with facts.inside(op.body, is_loop=True):
        if is_signed:
            position = facts.induction([low], [end], step, width_of(op.lb.type) or INDEX_WIDTH)
            facts.define(op.body.block.args[0], position)


@rule(ValueBounds, "scf.while")
def while_loop(op: scf.WhileOp, facts: Bounds) -> None:
    with facts.inside(op.before_region):
        pass
    flag, *passed = _yielded(op.before_region)
    with facts.inside(op.after_region):
        facts.assume_that(flag, True)
        for argument, value in zip(op.after_region.block.args, passed, strict=True):
            if width_of(value.type):
                facts.define(argument, facts.value(value))
            elif shape_of(value.type):
                facts.define_shape(argument, facts.shape(value))


@rule(ValueBounds, "scf.parallel", "scf.forall")
def parallel(op: scf.ParallelOp | ForallOp, facts: Bounds) -> None:
    if isinstance(op, ForallOp):
        _carry_shapes(op, facts)
        lows = facts.mixed(op.staticLowerBound, op.dynamicLowerBound)
        ends = facts.mixed(op.staticUpperBound, op.dynamicUpperBound)
        steps = facts.mixed(op.staticStep, op.dynamicStep)
    else:
        lows, ends, steps = map(facts.values, (op.lowerBound, op.upperBound, op.step))
    with facts.inside(op.regions[0], is_loop=True):
        for position, low, end, step in zip(
            op.regions[0].block.args, lows, ends, steps, strict=False
        ):
            facts.define(position, facts.induction([low], [end], step))


@rule(ValueBounds, "affine.for", "affine.parallel")
def affine_loop(op: affine.ForOp | affine.ParallelOp, facts: Bounds) -> None:
    if isinstance(op, affine.ForOp):
        _carry_shapes(op, facts)
    with facts.inside(op.body, is_loop=True):
        for position, loop in zip(op.body.block.args, affine_loops(op), strict=False):
            lows, ends = ([facts.wrap(t) for t in facts.affine_map(*side)] for side in loop[:2])
            facts.define(position, facts.induction(lows, ends, term(loop.step)))


@rule(ValueBounds, "scf.if", "affine.if")
def branch(op: scf.IfOp | affine.IfOp, facts: Bounds) -> None:
    if isinstance(op, scf.IfOp):
        condition = facts.condition(op.cond)
    else:
        sides = [facts.wrap(side) for side in facts.affine_map(*applied_map(op))]
        condition = all_of(
            {AffineConstraintKind.ge: side >= 0, AffineConstraintKind.le: side <= 0}.get(
                constraint.kind, side.equals(0)
            )
            for side, constraint in zip(sides, op.condition.data.constraints, strict=True)
        )
    first_inner = len(facts.origins)
    for region, guard in zip(op.regions, (condition, negation(condition)), strict=True):
        assert guard is not None
        with facts.inside(region):
            facts.assume(guard)

    def merge(chosen: Term, other: Term, origin: SSAValue | None = None) -> Term | None:
        # What a branch computed may rest on facts that ended with it.
        if any(atom.level >= first_inner for each in (chosen, other) for atom in each.atoms()):
            return None
        return facts.select(condition, chosen, other, origin)

    for result in op.results:
        chosen, other = (_yielded(region)[result.index] for region in op.regions)
        if width_of(result.type):
            if merged := merge(facts.value(chosen), facts.value(other), result):
                facts.define(result, merged)
        elif shape_of(result.type):
            rows = zip(facts.shape(chosen), facts.shape(other), facts.shape(result), strict=True)
            facts.define_shape(result, [(a == b and merge(a, b)) or own for a, b, own in rows])
