"""The `Chooses` interface: which region of an op runs, or which successor of a branch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstraintKind
from xdsl.traits import OpTrait

from .loops import AppliedMap
from .table import rule_of


class Switch(NamedTuple):
    """Way `n + 1` is taken where `selector` is `cases[n]`, and the first way otherwise.

    So an `if` has the one case 0, and an op with a single way needs no selector.
    """

    selector: SSAValue | None = None
    cases: Sequence[int] = ()


class Constraints(NamedTuple):
    """The first way is taken if each result of `sides` stands to 0 as its kind says."""

    sides: AppliedMap
    kinds: Sequence[AffineConstraintKind]


@dataclass(frozen=True)
class Chooses(OpTrait):
    """`rule(op)` tells how the op picks one of its regions, or of its successors."""

    rule: Callable[[Any], Switch | Constraints]


def choice_of(op: Operation) -> Switch | Constraints | None:
    """None for an op that has no such rule."""
    trait = rule_of(op, Chooses) if op.regions or op.successors else None
    return None if trait is None else trait.rule(op)
