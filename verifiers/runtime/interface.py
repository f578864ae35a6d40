"""The `RuntimeVerifiable` interface, and the `Requirements` that a rule fills in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar, cast

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Operation, SSAValue
from xdsl.traits import OpTrait
from xdsl.utils.hints import isa

from ...dialects.check import KINDS, TRUE, Condition, Requirement, Term, any_of, product
from ...dialects.check.ranges import range_of, widths_of
from ...dialects.check.terms import (
    ZERO,
    map_terms,
    negation,
    renumber,
    subjects,
    term,
)
from ...dialects.types import INDEX_MAX
from ...semantics.layouts import has_identity_layout, strided_layout
from ...semantics.symbols import NumberedSymbols
from ...semantics.table import attach, attaches


class Requirements(NumberedSymbols):
    """What one op needs of its operands. A rule records terms here, and builds no IR."""

    def __init__(self) -> None:
        super().__init__()
        self.checks: list[Requirement] = []
        self.gaps: list[str] = []

    def value(self, value: SSAValue) -> Term:
        if type(value.type) not in (IndexType, IntegerType) and isinstance(value.type, AnyFloat):
            raise TypeError(f"a term is an integer, and cannot stand for a value of {value.type}")
        return super().value(value)

    def shape(self, value: SSAValue) -> list[Term]:
        if type(value.type) in (UnrankedTensorType, UnrankedMemRefType):
            self.cannot_check("the sizes of an unranked value")
        return super().shape(value)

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
        if not isinstance(cast(object, condition), Condition):
            raise TypeError(
                f"expected a condition on terms, got a {type(condition).__name__}: "
                "for == and != write a.equals(b) and a.differs(b)"
            )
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
        """Require that the size in this dimension is the expected one."""
        detail = "size {size} in dimension {dimension}, expected {expected}"
        self.that(
            size.equals(expected), reason, detail, size=size, dimension=dimension, expected=expected
        )

    def fits(self, value: Term) -> Condition:
        """That it is a signed 64-bit number. A side that the types settle is left out."""
        low, high = range_of(value, widths_of(each.type for each in self._numbers))
        return (TRUE if low >= -INDEX_MAX - 1 else value >= -INDEX_MAX - 1) & (
            TRUE if high <= INDEX_MAX else value <= INDEX_MAX
        )

    def has_failed(self) -> Condition:
        """Whether one of the checks so far fails: what excuses a check that rests on them."""
        opposites = (negation(check.condition) for check in self.checks)
        return any_of(opposite for opposite in opposites if opposite is not None)

    def cannot_check(self, what: str) -> None:
        """Name a part of the op that no condition covers."""
        if what not in self.gaps:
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
    """The strides of the identity layout."""
    return [product(shape[dimension + 1 :]) for dimension in range(len(shape))]


Rule = Callable[[Any, Requirements], None]
RuleT = TypeVar("RuleT", bound=Rule)


@dataclass(frozen=True)
class RuntimeVerifiable(OpTrait):
    """An op whose run-time conditions `rule(op, require)` states.

    List it among an op's traits, or attach it from outside with `runtime_checks`.
    """

    rule: Rule


def runtime_checks(*op_classes: type[Operation] | str) -> Callable[[RuleT], RuleT]:
    """Make the decorated function a rule of these op classes."""
    return attaches(RuntimeVerifiable, *op_classes)


def needs_no_checks(*op_classes: type[Operation] | str) -> None:
    """Declare that these ops cannot fail, so that they are not listed as unchecked."""
    for op_class in op_classes:
        attach(op_class, CANNOT_FAIL)


def _nothing(op: Operation, require: Requirements) -> None:
    pass


CANNOT_FAIL = RuntimeVerifiable(_nothing)
"""The rule of an op that needs nothing, beyond what follows from its shape and its loops."""
