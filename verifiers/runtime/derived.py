"""Gathers an op's requirements: what follows from its shape and its loops, then its own rules."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from ...dialects.check import TRUE, Condition, Term, product
from ...dialects.check.ranges import signed_range
from ...dialects.check.terms import ZERO, TooManySummands, apply, term
from ...dialects.types import INDEX_MAX, INDEX_WIDTH, element_type_of, shape_of, width_of
from ...semantics.layouts import element_bytes
from ...semantics.loops import Loop, Loops
from ...semantics.shapes import ALLOCATION_OVERFLOWS, ResultShape
from ...semantics.table import rule_of, rules
from .interface import Requirements, RuntimeVerifiable


def requirements_of(op: Operation) -> Requirements | None:
    """What the op requires, or None if it has no rule. All its rules apply, the earliest first."""
    found, shape = rules(op, RuntimeVerifiable), rule_of(op, ResultShape)
    if not found and not (shape and shape.checked_as):
        return None
    require = Requirements()
    try:
        if shape and (shape.checked_as or shape.allocates):
            _result_fits(op, shape, require)
        if op.regions and (loops := rule_of(op, Loops)) and loops.has_steps:
            for number, loop in enumerate(loops.rule(op)):
                _loop_advances(loop, number, require)
        for each in found:
            if isinstance(cast(object, each.rule(op, require)), Condition):
                raise TypeError(f"a rule of '{op.name}' returns a condition: call require.that")
    except TooManySummands:
        require.cannot_check("a product of too many sums")
    return require


def _result_fits(op: Operation, shape: ResultShape, require: Requirements) -> None:
    if isinstance(sizes := shape.rule(op, require), Sequence):
        if shape.checked_as:
            result_sizes_fit(op, sizes, shape.checked_as, require)
        if shape.allocates:
            _allocation_fits(op.results[0], sizes, require)


def result_sizes_fit(
    op: Operation, sizes: Sequence[Term], noun: str, require: Requirements
) -> None:
    """0 <= size < 2^63, and it is the result's size where that is static."""
    # A size that the op computes is judged last, and only where the type leaves it open.
    is_given = [size.atom is not None or size.constant is not None for size in sizes]
    require.sizes(size if given else ZERO for size, given in zip(sizes, is_given, strict=True))
    rows = list(enumerate(zip(sizes, shape_of(op.results[0].type) or (), strict=False)))
    for dimension, (size, static) in rows:
        if static >= 0:
            reason = f"{noun} does not match static result size along dimension {dimension}"
            require.same_size(size, static, reason, dimension)
    for dimension, (size, static) in rows:
        if static < 0 and not is_given[dimension] and not size.is_never_negative:
            require.that(
                size.is_index_of(INDEX_MAX + 1),
                f"{noun} is negative or overflows along dimension {dimension}",
                "size {size} in dimension {dimension}",
                size=size,
                dimension=dimension,
            )


def _loop_advances(loop: Loop, number: int, require: Requirements) -> None:
    """step > 0, and it does not wrap a variable that is narrower than an index."""
    step = term(loop.step) if isinstance(loop.step, int) else require.value(loop.step)
    require.that(
        step.differs(0) if loop.is_unsigned else step > 0,
        "step must be positive",
        "step {step} in loop {loop}",
        kind="loop-step",
        step=step,
        loop=number,
    )
    if isinstance(loop.lower, SSAValue) and isinstance(loop.upper, SSAValue):
        width = width_of(loop.lower.type) or INDEX_WIDTH
        if width < INDEX_WIDTH:
            bounds = [*require.values((loop.lower, loop.upper)), step]
            if loop.is_unsigned:
                bounds = [bound % (1 << width) for bound in bounds]
            most = (1 << width) - 1 if loop.is_unsigned else signed_range(width)[1]
            _last_step_fits(bounds, most, require)


def _last_step_fits(bounds: Sequence[Term], most: int, require: Requirements) -> None:
    """The last `i + step` <= most. Lowered code would wrap it, and go on looping."""
    low, end, step = bounds
    last = end - 1 - (end - 1 - low) % step
    require.that(
        (end - 1 + step <= most) | (end <= low) | (step <= 0) | (last + step <= most),
        "loop variable overflows",
        "{last} + step {step} is more than {most}",
        kind="loop-step",
        last=last,
        step=step,
        most=most,
    )


def _allocation_fits(result: SSAValue, sizes: Sequence[Term], require: Requirements) -> None:
    """bytes < 2^63. Lowered code would wrap their number, and allocate too little."""
    # Under `max`, a sum stays one factor, and the product is not multiplied out.
    factors = (apply("max", size, ZERO) if len(size.summands) > 1 else size for size in sizes)
    total = product(factors) * (element_bytes(element_type_of(result.type)) or 1)
    if require.fits(total) is not TRUE:
        require.that(total <= INDEX_MAX, ALLOCATION_OVERFLOWS, "{bytes} bytes", bytes=total)
