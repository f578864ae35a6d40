"""The `ScalarSemantics` interface: the value, undefined behaviour and poison of an op."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.traits import OpTrait

from ...dialects.types import element_type_of, width_of
from ..table import rule_of
from .bits import Bits

POISON_CAUSES = {
    "shift": "the shift is by the width or more",
    "range": "the integer cannot hold the number",
    "nsw": "it overflows under nsw",
    "nuw": "it overflows under nuw",
    "exact": "it is not exact",
    "nnan": "an operand or the result is NaN under nnan",
    "ninf": "an operand or the result is infinite under ninf",
}
"""What a report says for each cause. Any other cause is its own words."""


class DefinedWhere(NamedTuple):
    """Unless it holds, the op's behaviour is undefined. It becomes a run-time check.

    So `holds` may only compare operands and constants as signed, and join that with `&` and `|`.
    """

    holds: Bits
    reason: str
    detail: str
    """It has a `{name}` for each of the values."""
    values: Mapping[str, Bits | int]


class ScalarMeaning(NamedTuple):
    """What an op gives for one element of each operand. Poison in any of those is passed on."""

    values: Sequence[Bits]
    """One for each result."""
    poison: Mapping[str, Bits] = {}
    """For each cause, where it makes the results poison."""
    preconditions: Sequence[DefinedWhere] = ()


@dataclass(frozen=True)
class ScalarSemantics(OpTrait):
    """`rule(op, *operands)` gives the op's `ScalarMeaning`, from a formula for each operand."""

    rule: Callable[..., ScalarMeaning]
    may_be_undefined: bool = False
    """Whether the meaning has preconditions."""
    commutes: bool = False
    """For an op on floats, whether its two operands may change places."""


def bits_of(value: SSAValue) -> int:
    """The width of a value or of its elements; 0 if those are no integers."""
    return width_of(element_type_of(value.type)) or 0


def _operands(op: Operation) -> list[Bits]:
    return [Bits("operand", bits_of(each), (), number) for number, each in enumerate(op.operands)]


def meaning_of(op: Operation) -> ScalarMeaning | None:
    """None for an op that has no such rule."""
    semantics = rule_of(op, ScalarSemantics)
    return None if semantics is None else semantics.rule(op, *_operands(op))


def flags_of(op: Operation) -> set[str]:
    """Such as `nsw`, `exact` and `nnan`."""
    flags = {"exact"} if "isExact" in op.properties else set[str]()
    for name in ("overflowFlags", "fastmath"):
        flags.update(str(flag.value) for flag in getattr(op.properties.get(name), "data", ()))
    return flags


def on_floats(op: Operation, *operands: Bits) -> ScalarMeaning:
    """The meaning of an op whose values only the executor can compute."""
    values = [Bits("float", bits_of(each), operands, each.index) for each in op.results]
    floats = [each for each in (*operands, *values) if not each.width]
    flags, poison = flags_of(op), dict[str, Bits]()
    for flag, test in (("nnan", "is_nan"), ("ninf", "is_infinite")):
        if flag in flags and floats:
            poison[flag] = reduce(Bits.__or__, (each.test(test) for each in floats))
    return ScalarMeaning(values, poison)


def poison_of(op: Operation) -> ScalarMeaning | None:
    """The op's meaning, if it can make poison from defined operands. Any op can by `fastmath`."""
    meaning = meaning_of(op)
    if meaning is None and "fastmath" in op.properties:
        meaning = on_floats(op, *_operands(op))
    return meaning if meaning is not None and meaning.poison else None
