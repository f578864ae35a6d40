"""The `ResultShape` interface: the sizes of what an op gives, from its operands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation, SSAValue
from xdsl.traits import OpTrait

from ..dialects.check import Term
from .symbols import NumberedSymbols, Symbols
from .table import rule_of

Shape = Sequence[Term]
ALLOCATION_OVERFLOWS = "allocation size overflows"


@dataclass(frozen=True)
class Like:
    """In place of a shape: each result has the shape of the value at its own position here."""

    values: Sequence[SSAValue]


@dataclass(frozen=True)
class ResultShape(OpTrait):
    """`rule(op, terms)` gives the sizes of the op's result, a `Like`, or None if it cannot tell.

    The prover takes the sizes as facts. With `checked_as`, which is what a message calls one of
    them, they are also checked at run time: none is negative, and each is what the type says.
    """

    rule: Callable[[Any, Symbols], Shape | Like | None]
    checked_as: str = ""
    allocates: bool = False
    """Whether the result is new storage of these sizes, whose bytes must be fewer than 2^63."""


@dataclass(frozen=True)
class GivesSize(OpTrait):
    """The op's result is the size of its first operand, in the dimension that the second names."""


def result_shape(op: Operation, terms: Symbols | None = None) -> Shape | Like | None:
    """What the op's rule gives, if it has one."""
    trait = rule_of(op, ResultShape)
    return trait and trait.rule(op, terms or NumberedSymbols())


def result_sizes(op: Operation, terms: Symbols | None = None) -> Shape:
    """The result's shape, for an op whose rule is known to give sizes."""
    shape = result_shape(op, terms)
    assert isinstance(shape, Sequence)
    return shape


def static_shape(op: Operation) -> list[int]:
    """Those sizes as a type would have them: dynamic unless types and attributes settle them."""
    return [DYNAMIC_INDEX if size.constant is None else size.constant for size in result_sizes(op)]


def like_operand(number: int) -> ResultShape:
    """The rule of an op whose result has the shape of this operand."""
    return ResultShape(lambda op, _: Like([op.operands[number]]))
