"""The interfaces that tell where undefined values begin, and where they are a fault.

An undefined value is uninitialized or poison. It flows through most ops, and does harm only where
an op *observes* it. The sanitizers and the prover read these rules; `ops/definedness.py` gives
them to MLIR's own ops. A scalar op states its poison with its value, in `scalars/`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator, OpTrait

from ..dialects.check import Condition, Term
from ..dialects.mlir.structured import structured
from ..dialects.types import is_memref
from .flow import edges_of
from .functions import MakesCall
from .loops import is_parallel_loop
from .symbols import Symbols
from .table import rule_of

DIVISOR = "is a divisor"
INDEX = "is an index or a size"
MASK = "is a mask"
DECIDES = "decides the control flow"
MAP_OVERFLOWS = "the affine map overflows"
DIVISION_OVERFLOWS = "division operand overflows"


class Observation(NamedTuple):
    """An operand that must be defined, since it decides what the op does."""

    value: SSAValue
    role: str
    """What it does there, such as "is an index". A report ends with these words."""
    masks: Sequence[SSAValue] = ()
    """Of a vector, only the lanes that all of these set are observed."""


@dataclass(frozen=True)
class Observes(OpTrait):
    """`rule(op)` gives the op's observations. It replaces those of `observations_of`'s default."""

    rule: Callable[[Any], Iterable[Observation]]


@dataclass(frozen=True)
class Elementwise(OpTrait):
    """Each element of a result comes from the same element of each operand."""


@dataclass(frozen=True)
class ReadsNoElements(OpTrait):
    """The op's results tell only of sizes, strides or owners, so they are always defined."""


@dataclass(frozen=True)
class Allocates(OpTrait):
    """The op's result, or the symbol that it defines, is new storage."""

    place: Literal["heap", "stack", "global", "tensor"]
    is_uninitialized: bool | Callable[[Any], bool] = True
    """Whether nothing has written it yet, or a function of the op that tells."""


@dataclass(frozen=True)
class EndsStackBuffers(OpTrait):
    """What is allocated on the stack inside this op ends with it."""


@dataclass(frozen=True)
class ReadOnlyWith(OpTrait):
    """If the op has this property, nothing may write the memory that it gives or defines."""

    property: str


@dataclass(frozen=True)
class AccessesElement(OpTrait):
    """The op reads or writes one element of a memref. The operands after that give its place."""

    memref: int
    how: Literal["read", "write", "atomic"]


@dataclass(frozen=True)
class Prints(OpTrait):
    """The op prints the elements of its operands."""


@dataclass(frozen=True)
class IsPoison(OpTrait):
    """The op's result is always poison."""


@dataclass(frozen=True)
class PoisonUnless(OpTrait):
    """`rule(op, terms)` gives conditions on the op's integers, each with words for its failure.

    Unless all hold, the results are poison. If the op `observes` what it computes, as a loop does
    its bounds, that is a fault at once.
    """

    rule: Callable[[Any, Symbols], Iterable[tuple[Condition, str]]]
    observes: bool = False


@dataclass(frozen=True)
class IndexFormula(OpTrait):
    """`rule(op, terms)` gives a term for each result, which it equals unless that overflows."""

    rule: Callable[[Any, Symbols], Sequence[Term]]


def is_uninitialized(op: Operation) -> bool:
    """Whether the op allocates storage that nothing has written."""
    trait = rule_of(op, Allocates)
    if trait is None:
        return False
    flag = trait.is_uninitialized
    return flag(op) if callable(flag) else flag


def allocates_on(op: Operation, place: str) -> bool:
    """Whether the op allocates on the "heap", or on the "stack"."""
    trait = rule_of(op, Allocates)
    return trait is not None and trait.place == place


def indices_among(operands: Iterable[SSAValue]) -> list[Observation]:
    """An observation of each operand that is an `index`."""
    return [Observation(value, INDEX) for value in operands if isinstance(value.type, IndexType)]


def observations_of(op: Operation) -> Sequence[Observation]:
    """By its rule. Else a loop or branch observes what steers it, and an access its indices."""
    if (trait := rule_of(op, Observes)) is not None:
        return list(trait.rule(op))
    if is_parallel_loop(op) or edges_of(op):
        return [Observation(value, DECIDES) for value in _steering(op) if not is_memref(value.type)]
    is_only_data = rule_of(op, Elementwise) or rule_of(op, MakesCall) or op.has_trait(IsTerminator)
    if is_only_data or structured(op) is not None:
        return []
    return indices_among(op.operands)


def _steering(op: Operation) -> list[SSAValue]:
    """The operands of a loop or branch that it does not just hand on."""
    handed_on = {
        number
        for edge in edges_of(op)
        if edge.source is None or op.successors
        for number in range(edge.start, edge.start + len(edge.moves))
    }
    return [value for number, value in enumerate(op.operands) if number not in handed_on]
