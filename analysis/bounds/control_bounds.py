"""Value-bounds rules for branches, `scf.while` and asserts."""

from collections.abc import Sequence

from xdsl.dialects import affine, cf, scf
from xdsl.ir import Region, SSAValue
from xdsl.ir.affine import AffineConstraintKind

from ...dialects.check import Condition, Term, all_of
from ...dialects.check.terms import negation
from ...dialects.types import shape_of, width_of
from ...semantics.affine_ops import applied_map
from ...semantics.table import rule
from .interface import Bounds, ValueBounds


@rule(ValueBounds, "cf.assert")
def assertion(op: cf.AssertOp, facts: Bounds) -> None:
    """Past an assert its condition holds."""
    if not facts.keep_going:
        facts.prover.assume_if_possible(facts.condition(op.arg))


def _yielded(region: Region) -> Sequence[SSAValue]:
    terminator = region.block.last_op
    return terminator.operands if terminator else ()


@rule(ValueBounds, "scf.while")
def while_loop(op: scf.WhileOp, facts: Bounds) -> None:
    """The body runs only if the condition held, on the values that were passed with it."""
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


def guard_of(op: scf.IfOp | affine.IfOp, facts: Bounds) -> Condition:
    """That the first region runs."""
    if isinstance(op, scf.IfOp):
        return facts.condition(op.cond)
    sides = [facts.wrap(side) for side in facts.affine_map(*applied_map(op))]
    return all_of(
        {AffineConstraintKind.ge: side >= 0, AffineConstraintKind.le: side <= 0}.get(
            constraint.kind, side.equals(0)
        )
        for side, constraint in zip(sides, op.condition.data.constraints, strict=True)
    )


@rule(ValueBounds, "scf.if", "affine.if")
def branch(op: scf.IfOp | affine.IfOp, facts: Bounds) -> None:
    """Each region knows its guard. A result is one of the two values that were yielded."""
    condition = guard_of(op, facts)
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
