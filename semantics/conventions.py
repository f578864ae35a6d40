"""Small facts about ops that decide on which inputs, and how, two programs can be compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from xdsl.ir import Operation
from xdsl.traits import OpTrait

from ..dialects.types import INDEX_MAX, INDEX_WIDTH, width_of
from .integer_ops import constant_of
from .loops import loops_of
from .table import add_rule, rule


@dataclass(frozen=True)
class HoldsOneOp(OpTrait):
    """Its region holds one op and no other, whose results are its own."""


add_rule(HoldsOneOp(), "vector.mask")


@dataclass(frozen=True)
class ReadsVscale(OpTrait):
    """Its result depends on the length of scalable vectors, though no type of it is scalable."""


add_rule(ReadsVscale(), "vector.vscale")


@dataclass(frozen=True)
class AssumesNoAlias(OpTrait):
    """The passes on this op take it that the memrefs of distinct arguments never overlap."""


add_rule(AssumesNoAlias(), "affine. linalg. bufferization.to_tensor memref.distinct_objects")


class Gap(NamedTuple):
    """A case for which MLIR states no meaning."""

    what: str
    """Such as "pads by a negative amount"."""
    operands: tuple[int, ...]
    is_met: Callable[..., bool]
    """Takes the values of those operands."""


@dataclass(frozen=True)
class Unspecified(OpTrait):
    """`rule(op)` lists where the op's meaning is our own choice, by which no pass is judged."""

    rule: Callable[[Any], list[Gap]]


def _exceeds(width: int, number: int) -> bool:
    if width == 1:
        # We widen a true to 1, and not to -1.
        return number not in (0, 1)
    return not -(1 << width - 1) <= number < 1 << width - 1


@rule(Unspecified, "builtin.unrealized_conversion_cast")
def lossy_cast(op: Operation) -> list[Gap]:
    """We wrap an integer that its new type cannot hold."""
    gaps: list[Gap] = []
    for number, (source, target) in enumerate(zip(op.operand_types, op.result_types, strict=False)):
        old, new = width_of(source), width_of(target)
        if old and new and new < old and len(op.operands) == len(op.results):
            gaps.append(Gap("loses bits", (number,), partial(_exceeds, new)))
    return gaps


@rule(Unspecified, "scf.for")
def wrapping_counter(op: Any) -> list[Gap]:
    """We end the loop, where its lowering wraps the counter and goes on.

    A counter that is narrower than an index has a run-time check instead.
    """
    step, is_unsigned = constant_of(op.step), "unsignedCmp" in op.properties
    if width_of(op.step.type) != INDEX_WIDTH or step == 1:
        return []
    # A small step wraps only from huge bounds, and a test inside a nest keeps it from compiling.
    has_a_fixed_bound = constant_of(op.lb) is not None or constant_of(op.ub) is not None
    if step is not None and (has_a_fixed_bound or _is_in_a_loop(op)):
        return []
    return [Gap("wraps its counter", (0, 1, 2), partial(_wraps, is_unsigned))]


def _is_in_a_loop(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is not None and (loops_of(parent) is not None or _is_in_a_loop(parent))


def _wraps(is_unsigned: bool, lower: int, upper: int, step: int) -> bool:
    greatest = INDEX_MAX
    if is_unsigned:
        greatest = 2 * INDEX_MAX + 1
        lower, upper, step = (each & greatest for each in (lower, upper, step))
    return lower < upper and step > 0 and range(lower, upper, step)[-1] + step > greatest


@rule(Unspecified, "memref.copy")
def overlapping_copy(op: Operation) -> list[Gap]:
    """We read all before we write, and its lowerings do not."""
    return [Gap("copies onto its own source", (0, 1), _overlap_askew)]


def _overlap_askew(source: Any, target: Any) -> bool:
    """Whether two arrays share memory, but not element for element."""
    import numpy as np  # Reading a program must not have to import it.

    is_same = (source.ctypes.data, source.strides) == (target.ctypes.data, target.strides)
    return not is_same and np.shares_memory(source, target)


@rule(Unspecified, "complex.abs")
def length_of_no_number(op: Operation) -> list[Gap]:
    """We follow C, where an infinite part wins over a NaN."""
    return [Gap("has an infinite part beside a NaN", (0,), _is_infinite_and_nan)]


def _is_infinite_and_nan(numbers: Any) -> bool:
    import numpy as np

    return bool(np.any(np.isinf(numbers) & np.isnan(numbers)))
