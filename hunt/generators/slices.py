"""Slices and reshapes, which tensors and memrefs spell alike."""

from dataclasses import dataclass
from math import prod

from .draft import Draft
from .values import Shape, Value, listed


@dataclass(frozen=True)
class DraftSlice:
    """A part of a shape that lies inside it."""

    offsets: list[int | Value]
    sizes: Shape
    strides: list[int]
    kept: list[int]
    """The dimensions of the result. The others have size 1."""

    def __str__(self) -> str:
        return f"[{listed(self.offsets)}] [{listed(self.sizes)}] [{listed(self.strides)}]"

    @property
    def shape(self) -> Shape:
        return tuple(self.sizes[axis] for axis in self.kept)


def slice_of(draft: Draft, shape: Shape) -> DraftSlice:
    offsets, sizes, strides = list[int | Value](), list[int](), list[int]()
    for whole in shape:
        stride = draft.pick((1, 1, 2))
        most = (whole - 1) // stride + 1
        size = most if draft.flip() else draft.between(1, most)
        room = whole - (size - 1) * stride
        is_dynamic = draft.chance("dynamic position")
        offsets.append(draft.position(room) if is_dynamic else draft.between(0, room - 1))
        sizes.append(size)
        strides.append(stride)
    kept = list(range(len(shape)))
    if len(shape) > 1 and sizes.count(1) == 1 and draft.flip():
        kept.remove(sizes.index(1))
    return DraftSlice(offsets, tuple(sizes), strides, kept)


def factors(draft: Draft, size: int) -> list[int]:
    """Two numbers with that product."""
    first = draft.pick([each for each in range(1, size + 1) if size % each == 0])
    return [first, size // first]


def expansion(draft: Draft, shape: Shape) -> tuple[list[list[int]], Shape]:
    """The groups of dimensions, and the shape, when one dimension is split in two."""
    axis = draft.between(0, len(shape) - 1)
    expanded = (*shape[:axis], *factors(draft, shape[axis]), *shape[axis + 1 :])
    return _groups(len(expanded), axis), expanded


def collapse(draft: Draft, shape: Shape) -> tuple[list[list[int]], Shape]:
    """The groups of dimensions, and the shape, when two neighbours are merged."""
    axis = draft.between(0, len(shape) - 2)
    collapsed = (*shape[:axis], prod(shape[axis : axis + 2]), *shape[axis + 2 :])
    return _groups(len(shape), axis), collapsed


def _groups(rank: int, merged: int) -> list[list[int]]:
    before = [[axis] for axis in range(merged)]
    return [*before, [merged, merged + 1], *([axis] for axis in range(merged + 2, rank))]


def write_reshape(draft: Draft, op: str, source: Value) -> Value:
    """An `expand_shape` or a `collapse_shape`."""
    if op.endswith("expand_shape"):
        groups, shape = expansion(draft, source.shape)
        suffix = f" output_shape {list(shape)}"
    else:
        (groups, shape), suffix = collapse(draft, source.shape), ""
    type = source.type.shaped(shape)
    return draft.let(f"{op} {source} {groups}{suffix} : {source.type} into {type}", type)
