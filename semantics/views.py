"""The `Rearranges` interface: how the elements of a view lie in its first operand."""

from dataclasses import dataclass
from enum import Enum, auto

from xdsl.dialects.builtin import AffineMapAttr, DenseArrayBase
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import OpTrait

from ..dialects.types import shape_of
from .symbols import kept_dimensions, mixed_list
from .table import rule_of


class ViewKind(Enum):
    """The ways in which an op can show the elements of its operand."""

    SAME = auto()  # Each element keeps its position.
    SLICE = auto()  # By offsets, sizes and strides in each dimension.
    TRANSPOSE = auto()  # By a `permutation`.
    RESHAPE = auto()  # In row-major order, with the sizes that a second operand holds.
    EXPAND = auto()  # Dimensions are split by a `reassociation`.
    COLLAPSE = auto()  # They are joined by one.
    STRIDED = auto()  # By an offset, sizes and strides that count from the base pointer.
    BYTES = auto()  # As elements of any type, from a shift in bytes on.
    VECTOR = auto()  # All elements as one vector.
    BASE = auto()  # Only the base pointer.
    CONVERSION = auto()  # In a way that nothing states.


@dataclass(frozen=True)
class Rearranges(OpTrait):
    """The op's first result shows the elements of its first operand."""

    kind: ViewKind
    keeps_base: bool = False
    """Whether the result has the base pointer and the element type of the operand."""


def view_kind(op: Operation) -> ViewKind | None:
    """None for an op that makes no such view."""
    trait = rule_of(op, Rearranges)
    return None if trait is None else trait.kind


def made_as(value: SSAValue) -> ViewKind | None:
    """The kind of view that a value is."""
    return view_kind(value.op) if isinstance(value, OpResult) else None


def slice_lists(op: Operation) -> list[list[SSAValue | int]]:
    """The offsets, sizes and strides of a `SLICE` or `STRIDED` view."""
    dynamic = iter(op.operands[1:])
    names = "static_offsets", "static_sizes", "static_strides"
    return [mixed_list(_static_list(op, name), dynamic) for name in names]


def kept_by(op: Operation, part: SSAValue) -> list[int]:
    """The dimensions of the op's slice that remain in `part`: those of size 1 may be dropped."""
    return kept_dimensions(_static_list(op, "static_sizes"), shape_of(part.type) or ())


def permutation_of(op: Operation) -> list[int]:
    """For each dimension of a `TRANSPOSE` view, the operand's dimension."""
    permutation = op.properties["permutation"]
    assert isinstance(permutation, AffineMapAttr)
    return [min(each.used_dims()) for each in permutation.data.results]


def _static_list(op: Operation, name: str) -> list[int]:
    static = op.properties[name]
    assert isinstance(static, DenseArrayBase)
    return [int(number) for number in static.get_values()]
