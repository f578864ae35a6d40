"""The `RuntimeVerifiable` interface, and the `Requirements` that a rule fills in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import OpTrait
from xdsl.utils.hints import isa

from ...dialects.check import KINDS, TRUE, Condition, Requirement, Term, any_of, product
from ...dialects.check.terms import (
    ZERO,
    map_terms,
    negation,
    renumber,
    subjects,
    term,
)
from ...dialects.types import INDEX_MAX, shape_of
from ...semantics.layouts import has_identity_layout, strided_layout
from ...semantics.loops import Loop, loops_of
from ...semantics.shapes import ResultShape
from ...semantics.symbols import NumberedSymbols
from ...semantics.table import attach, rule_of, rules


class Requirements(NumberedSymbols):
    """What one op needs of its operands. A rule records terms here, and builds no IR."""

    def __init__(self) -> None:
        super().__init__()
        self.checks: list[Requirement] = []
        self.gaps: list[str] = []

    def that(
        self,
        condition: Condition,
        reason: str,
        detail: str = "",
        /,
        *,
        kind: str = "shape",
        **values: Term | int,
    ) -> None:
        """Require `condition`. A failure shows `detail`, with each `{name}` from `values`."""
        if kind not in KINDS:
            raise ValueError(f"'{kind}' is none of the kinds {', '.join(KINDS)}")
        if condition is not TRUE:
            named = tuple([(name, term(value)) for name, value in values.items()])
            self.checks.append(Requirement(condition, kind, reason, detail, named))

    def in_bounds(
        self, indices: Iterable[SSAValue | Term], shape: Sequence[Term], reason: str
    ) -> None:
        """Require 0 <= index < size, in every dimension."""
        for dimension, (given, size) in enumerate(zip(indices, shape, strict=True)):
            index = given if isinstance(given, Term) else self.value(given)
            self.that(
                index.is_index_of(size),
                reason,
                "index {index} in dimension {dimension} of size {size}",
                kind="bounds",
                index=index,
                dimension=dimension,
                size=size,
            )

    def sizes(self, sizes: Iterable[Term]) -> None:
        """Require that no size is negative."""
        for dimension, size in enumerate(sizes):
            self.that(
                size >= 0,
                f"negative size along dimension {dimension}",
                "size {size} in dimension {dimension}",
                size=size,
                dimension=dimension,
            )

    def same_size(self, size: Term, expected: Term | int, reason: str, dimension: int) -> None:
        detail = "size {size} in dimension {dimension}, expected {expected}"
        self.that(
            size.equals(expected), reason, detail, size=size, dimension=dimension, expected=expected
        )

    def has_failed(self) -> Condition:
        """Whether one of the checks so far fails: what excuses a check that rests on them."""
        opposites = (negation(check.condition) for check in self.checks)
        return any_of(opposite for opposite in opposites if opposite is not None)

    def cannot_check(self, what: str) -> None:
        """Name a part of the op that no condition covers."""
        self.gaps.append(what)

    def layout(self, value: SSAValue) -> tuple[Term, list[Term]] | None:
        """The offset and strides of a ranked memref, in elements; None if it is not strided."""
        assert isa(value.type, MemRefType)
        if has_identity_layout(value.type):
            return ZERO, row_major(self.shape(value))
        if (layout := strided_layout(value.type)) is None:
            return None
        offset, strides = layout
        return self.read("offset", value) if offset is None else term(offset), [
            self.read("stride", value, term(dimension)) if stride is None else term(stride)
            for dimension, stride in enumerate(strides)
        ]

    def with_operands(self) -> list[tuple[Requirement, list[SSAValue]]]:
        """Each check, renumbered over just the values that it reads."""
        values = list(self._numbers)
        compacted = map(_compact, self.checks)
        return [(check, [values[number] for number in used]) for check, used in compacted]


@lru_cache(maxsize=4096)
def _compact(check: Requirement) -> tuple[Requirement, list[int]]:
    used = subjects(check.atoms())
    numbers = {old: new for new, old in enumerate(used)}
    condition = map_terms(check.condition, lambda value: renumber(value, numbers))
    values = tuple((name, renumber(value, numbers)) for name, value in check.values)
    return replace(check, condition=condition, values=values), used


def row_major(shape: Sequence[Term]) -> list[Term]:
    return [product(shape[dimension + 1 :]) for dimension in range(len(shape))]


Rule = Callable[[Any, Requirements], None]
RuleT = TypeVar("RuleT", bound=Rule)


@dataclass(frozen=True)
class RuntimeVerifiable(OpTrait):
    """An op whose run-time conditions `rule(op, require)` states.

    List it among an op's traits, or attach it from outside with `runtime_checks`.
    """

    rule: Rule


def runtime_checks(*op_classes: type[Operation]) -> Callable[[RuleT], RuleT]:
    """Make the decorated function a rule of these op classes."""

    def register(rule: RuleT) -> RuleT:
        for op_class in op_classes:
            attach(op_class, RuntimeVerifiable(rule))
        return rule

    return register


def needs_no_checks(*op_classes: type[Operation]) -> None:
    """Declare that these ops cannot fail, so that they are not listed as unchecked."""
    for op_class in op_classes:
        attach(op_class, CANNOT_FAIL)


def _nothing(op: Operation, require: Requirements) -> None:
    pass


CANNOT_FAIL = RuntimeVerifiable(_nothing)
"""The rule of an op that needs nothing, beyond what follows from its shape and its loops."""


def requirements_of(op: Operation) -> Requirements | None:
    """What the op requires, or None if it has no rule.

    First comes what follows from its result's shape and its loops, then each rule in its turn.
    """
    found, shape = rules(op, RuntimeVerifiable), rule_of(op, ResultShape)
    if not found and not (shape and shape.checked_as):
        return None
    require = Requirements()
    if shape and shape.checked_as and isinstance(sizes := shape.rule(op, require), Sequence):
        result_sizes_fit(op, sizes, shape.checked_as, require)
    for number, loop in enumerate(loops_of(op) or ()):
        _loop_advances(loop, number, require)
    for each in found:
        each.rule(op, require)
    return require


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
    """step > 0."""
    step = term(loop.step) if isinstance(loop.step, int) else require.value(loop.step)
    require.that(
        step.differs(0) if loop.is_unsigned else step > 0,
        "step must be positive",
        "step {step} in loop {loop}",
        kind="loop-step",
        step=step,
        loop=number,
    )
