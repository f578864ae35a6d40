"""The `Rounding` interface: how the floats that an op gives may differ from the true result.

`compare` reads it to tell rounding from a bug. An op that we run ourselves, and that has no such
rule, only moves floats about.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation
from xdsl.traits import OpTrait

from ..dialects.mlir.arith import ATOMIC_KINDS
from ..dialects.types import shape_of
from .table import add_rule, rule, rule_of


class FloatStep(Enum):
    """What an op does to floats, element by element."""

    MOVE = auto()  # It passes them on, but for their sign or their type.
    EXACT = auto()  # It computes a result that is prescribed to the bit.
    EITHER_ZERO = auto()  # It is exact, but may give either zero.
    ADD = auto()  # It adds or subtracts its two operands.
    MULTIPLY = auto()
    MULTIPLY_ADD = auto()  # It adds its third operand to the product of the first two.
    DIVIDE = auto()
    SQUARE_ROOT = auto()
    CONVERT = auto()  # It rounds its operand to another type.
    APPROXIMATE = auto()  # It is off by a few units in the last place.
    APPROXIMATE_WITH_ROOTS = auto()  # So too, but near a root it may lose every digit.
    ACCUMULATE = auto()  # It adds its operands, in any order, to totals that it does not give.


class Contraction(NamedTuple):
    """A sum of products over a nest of loops, in any order. Operands go by their number."""

    factors: Sequence[tuple[int, Sequence[int]]]
    """The one or two operands whose product is a term, each with the loop of each dimension."""
    kept: Sequence[int] | None
    """The loop of each dimension of the result. None if any term may reach any element."""
    start: int | None


class Product(NamedTuple):
    """The elements of these operands are multiplied together, in any order."""

    operands: Sequence[int]


FloatBehaviour = FloatStep | Contraction | Product


@dataclass(frozen=True)
class Rounding(OpTrait):
    """What an op does to floats, or a function that tells it from the op."""

    rule: FloatBehaviour | Callable[[Any], FloatBehaviour]


@dataclass(frozen=True)
class ChangesPrecision(OpTrait):
    """It gives its operand in another float type, and does nothing else."""


add_rule(ChangesPrecision(), "arith.extf arith.truncf")


def rounding_of(op: Operation) -> FloatBehaviour | None:
    """None for an op without the rule."""
    if (trait := rule_of(op, Rounding)) is None:
        return None
    return trait.rule(op) if callable(trait.rule) else trait.rule


def _add_step(step: FloatStep, dialect: str, names: str) -> None:
    add_rule(Rounding(step), *(f"{dialect}.{name}" for name in names.split()))


_add_step(FloatStep.EXACT, "arith", "constant bitcast cmpf maximumf minimumf fptosi fptoui remf")
_add_step(FloatStep.EITHER_ZERO, "arith", "maxnumf minnumf")
_add_step(FloatStep.ADD, "arith", "addf subf")
_add_step(FloatStep.MULTIPLY, "arith", "mulf")
_add_step(FloatStep.DIVIDE, "arith", "divf")
_add_step(FloatStep.CONVERT, "arith", "sitofp uitofp")
_add_step(FloatStep.APPROXIMATE, "arith", "scaling_extf scaling_truncf")

# An op of these dialects approximates, unless a later line says otherwise.
add_rule(Rounding(FloatStep.APPROXIMATE_WITH_ROOTS), "math. complex.")
_add_step(FloatStep.EXACT, "math", "absf ceil floor trunc round roundeven copysign clampf")
_add_step(FloatStep.EXACT, "math", "isfinite isinf isnan isnormal")
_add_step(FloatStep.APPROXIMATE, "math", "exp exp2 powf fpowi rsqrt cbrt")
_add_step(FloatStep.SQUARE_ROOT, "math", "sqrt")
_add_step(FloatStep.MULTIPLY_ADD, "math", "fma")
_add_step(FloatStep.EXACT, "complex", "constant bitcast eq neq")
_add_step(FloatStep.MOVE, "complex", "create re im neg conj")
_add_step(FloatStep.ADD, "complex", "add sub")
_add_step(FloatStep.MULTIPLY_ADD, "vector", "fma")


@rule(Rounding, "arith.truncf")
def truncation(op: Operation) -> FloatStep:
    """A rounding mode prescribes the result."""
    return FloatStep.EXACT if "roundingmode" in op.properties else FloatStep.CONVERT


def _by_kind(kind: str, adding: FloatBehaviour, operands: Sequence[int]) -> FloatBehaviour:
    """For an op that combines floats in the way that `kind` names."""
    if kind.startswith("add"):
        return adding
    if kind.startswith("mul"):
        return Product(operands)
    return FloatStep.EITHER_ZERO if kind.endswith("numf") else FloatStep.EXACT


@rule(Rounding, "memref.atomic_rmw")
def atomic_update(op: Any) -> FloatBehaviour:
    """The total is in memory."""
    return _by_kind(ATOMIC_KINDS[int(op.kind.value.data)], FloatStep.ACCUMULATE, [0])


@rule(Rounding, "affine.yield")
def parallel_reduction(op: Operation) -> FloatBehaviour:
    """What the iterations of an `affine.parallel` yield is combined."""
    parent = op.parent_op()
    reductions: Any = parent and parent.properties.get("reductions")
    kinds: list[str] = [
        each.data if isinstance(each, StringAttr) else ATOMIC_KINDS[int(each.value.data)]
        for each in reductions or ()
    ]
    # Of several kinds, the one that rounds most stands for all.
    for kind in ("addf", "mulf"):
        if kind in kinds:
            return _by_kind(kind, FloatStep.ACCUMULATE, range(len(op.operands)))
    return FloatStep.MOVE


def _lanes(op: Any, contraction: Contraction) -> FloatBehaviour:
    return _by_kind(op.kind.data.value, contraction, range(len(op.operands)))


def _loops_over(value: Any) -> range:
    """One for each dimension of a vector, and none for a scalar."""
    return range(len(shape_of(value.type) or ()))


@rule(Rounding, "vector.reduction")
def reduction(op: Any) -> FloatBehaviour:
    """All lanes, and the accumulator if there is one."""
    start = 1 if len(op.operands) > 1 else None
    return _lanes(op, Contraction([(0, _loops_over(op.vector))], [], start))


@rule(Rounding, "vector.multi_reduction")
def multi_reduction(op: Any) -> FloatBehaviour:
    """Along some dimensions."""
    loops, reduced = _loops_over(op.source), op.reduction_dims.get_values()
    return _lanes(op, Contraction([(0, loops)], [k for k in loops if k not in reduced], 1))


@rule(Rounding, "vector.contract")
def contract(op: Any) -> FloatBehaviour:
    """As its maps say."""
    left, right, kept = op.loops()
    return _lanes(op, Contraction([(0, left), (1, right)], kept if _loops_over(op.acc) else [], 2))


@rule(Rounding, "vector.outerproduct")
def outer_product(op: Any) -> FloatBehaviour:
    """One product for each element, and the accumulator if there is one."""
    loops = _loops_over(op.result)
    start = 2 if len(op.operands) > 2 else None
    contraction = Contraction([(0, loops[:1]), (1, loops[1:])], loops, start)
    # The product rounds, however it is then combined.
    return Product(range(len(op.operands))) if op.kind.data.value != "add" else contraction


@rule(Rounding, "vector.scan")
def scan(op: Any) -> FloatBehaviour:
    """Each lane of either result is a part of the whole sum."""
    return _lanes(op, Contraction([(0, _loops_over(op.operands[0]))], None, 1))


add_rule(Rounding(FloatStep.APPROXIMATE_WITH_ROOTS), "linalg.softmax")
