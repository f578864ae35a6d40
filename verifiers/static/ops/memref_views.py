"""A view of a memref has the layout that follows from its source's, in the same memory space."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, UnrankedMemRefType
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ....dialects.mlir.shapes import ranked_shape
from ....semantics.layouts import has_identity_layout, strided_layout
from ....semantics.table import add_rule
from ..codes import Code
from ..rule import Verification, Violation, static_checks
from ..shapes import Shape, expect_rank, expect_type, may_equal, spelled
from ..types import expect_same_elements
from .shaped import Slice, check_reshape, slice_lists
from .tensor import expect_castable_shapes


class _Layout(NamedTuple):
    """An offset and strides, each of which may be dynamic."""

    offset: int
    strides: Shape

    def __str__(self) -> str:
        return f"strides {spelled(self.strides)} and offset {spelled([self.offset])[1:-1]}"


def _times(*factors: int) -> int:
    if 0 in factors:
        return 0
    return DYNAMIC_INDEX if DYNAMIC_INDEX in factors else prod(factors)


def _total(terms: Sequence[int]) -> int:
    return DYNAMIC_INDEX if DYNAMIC_INDEX in terms else sum(terms)


def _layout_of(op: Operation, type_: Attribute) -> _Layout:
    assert isa(type_, MemRefType)
    if has_identity_layout(type_):
        shape = type_.get_shape()
        # MLIR takes a size of 0 to be dynamic here.
        sizes = [size or DYNAMIC_INDEX for size in shape]
        return _Layout(0, [_times(*sizes[dimension + 1 :]) for dimension in range(len(shape))])
    if (layout := strided_layout(type_)) is None:
        raise Violation(Code.LAYOUT, f"'{op.name}' needs a strided layout, unlike that of {type_}")
    offset, *strides = (DYNAMIC_INDEX if n is None else n for n in (layout[0], *layout[1]))
    return _Layout(offset, strides)


def _wrong_layout(op: Operation, found: _Layout, expected: _Layout) -> Violation:
    return Violation(
        Code.LAYOUT, f"the result of '{op.name}' has {found}, but must have {expected}"
    )


def _expect_same_space(op: Operation) -> None:
    source, result = op.operands[0].type, op.results[0].type
    assert isa(source, MemRefType | UnrankedMemRefType)
    assert isa(result, MemRefType | UnrankedMemRefType)
    if _space(source.memory_space) != _space(result.memory_space):
        message = f"'{op.name}' cannot change the memory space, as from {source} to {result}"
        raise Violation(Code.TYPE_MISMATCH, message)


def _space(attribute: Attribute) -> Attribute:
    return attribute or NoneAttr()  # Space 0 is the default one.


@dataclass(frozen=True)
class _Subview(Slice):
    """A slice, whose layout follows from the source's too."""

    def check(self, op: Operation, verification: Verification) -> None:
        assert isinstance(op, memref.SubviewOp)
        super().check(op, verification)
        _expect_same_space(op)
        offsets, sizes, steps = slice_lists(op, len(ranked_shape(op.source)))
        source, found = _layout_of(op, op.source.type), _layout_of(op, op.result.type)
        offset = _total([source.offset, *map(_times, offsets, source.strides)])
        strides = list(map(_times, steps, source.strides))
        kept = list(zip(ranked_shape(op.result), found.strides, strict=True))
        if found.offset != offset or not _keeps(zip(sizes, strides, strict=True), kept):
            raise _wrong_layout(op, found, _Layout(offset, strides))


def _keeps(dimensions: Iterable[tuple[int, int]], kept: Sequence[tuple[int, int]]) -> bool:
    """Whether dropping unit sizes from these sizes and strides can leave `kept`."""
    remaining = list(reversed(kept))
    for size, stride in dimensions:
        if remaining and remaining[-1] == (size, stride):
            remaining.pop()
        elif size != 1:
            return False
    return not remaining


add_rule(_Subview(whole="source", part="result"), "memref.subview")


@static_checks("memref.cast")
def cast(op: memref.CastOp) -> None:
    """The sizes and the layouts can agree at run time."""
    source, target = op.source.type, op.dest.type
    expect_castable_shapes(op, source, target)
    _expect_same_space(op)
    if isa(source, MemRefType) and isa(target, MemRefType):
        if source.layout == target.layout:
            return
        old, new = _layout_of(op, source), _layout_of(op, target)
        if all(map(may_equal, (old.offset, *old.strides), (new.offset, *new.strides))):
            return
        problem = "the layouts differ"
    elif isa(source, MemRefType) or isa(target, MemRefType):
        return
    else:
        problem = "one side must be ranked"
    raise Violation(Code.INVALID_CAST, f"'{op.name}' cannot cast {source} to {target}: {problem}")


@static_checks("memref.memory_space_cast")
def memory_space_cast(op: memref.MemorySpaceCastOp) -> None:
    """Only the memory space changes."""
    source, target = op.source.type, op.dest.type
    layouts = [type_.layout if isa(type_, MemRefType) else None for type_ in (source, target)]
    if layouts[0] != layouts[1]:
        message = f"'{op.name}' cannot cast {source} to {target}: only the space may differ"
        raise Violation(Code.INVALID_CAST, message)


@static_checks("memref.reinterpret_cast")
def reinterpret_cast(op: memref.ReinterpretCastOp) -> None:
    """The result type states the given offset, sizes and strides, or `?`."""
    shape = ranked_shape(op.result)
    (offset,), sizes, strides = slice_lists(op, len(shape))
    expect_same_elements(op, op.source.type, op.result.type)
    _expect_same_space(op)
    _expect_sizes(op, sizes)
    found = _layout_of(op, op.result.type)
    if not all(map(_admits, (found.offset, *found.strides), (offset, *strides))):
        raise _wrong_layout(op, found, _Layout(offset, strides))


def _expect_sizes(op: Operation, sizes: Shape) -> None:
    if not all(map(_admits, ranked_shape(op.results[0]), sizes)):
        message = f"a view of sizes {spelled(sizes)} cannot have type {op.results[0].type}"
        raise Violation(Code.SHAPE_MISMATCH, message)


def _admits(in_type: int, given: int) -> bool:
    return in_type in (DYNAMIC_INDEX, given)


@static_checks("memref.expand_shape memref.collapse_shape")
def reassociate(op: memref.ExpandShapeOp | memref.CollapseShapeOp) -> None:
    """The strides follow from the source's. Only contiguous dimensions collapse."""
    groups = check_reshape(op)
    _expect_same_space(op)
    source, result = op.src.type, op.result.type
    assert isa(source, MemRefType)
    if isinstance(op, memref.ExpandShapeOp):
        _expect_sizes(op, op.static_output_shape.get_values())
    if has_identity_layout(source):
        if not has_identity_layout(result):
            message = f"the result of '{op.name}' must have its source's identity layout"
            raise Violation(Code.LAYOUT, message)
        return
    layout = _layout_of(op, source)
    if isinstance(op, memref.ExpandShapeOp):
        strides = _expanded_strides(groups, layout.strides, result.get_shape())
    else:
        strides = _collapsed_strides(groups, layout.strides, source.get_shape())
    found, expected = _layout_of(op, result), _Layout(layout.offset, strides)
    if found != expected:
        raise _wrong_layout(op, found, expected)


def _expanded_strides(groups: Sequence[Sequence[int]], strides: Shape, shape: Shape) -> Shape:
    if not groups:
        return [1] * len(shape)
    return [
        _times(stride, *shape[member + 1 : group[-1] + 1])
        for group, stride in zip(groups, strides, strict=True)
        for member in group
    ]


def _collapsed_strides(groups: Sequence[Sequence[int]], strides: Shape, shape: Shape) -> Shape:
    collapsed: list[int] = []
    for group in groups:
        last = next((member for member in reversed(group) if shape[member] != 1), group[0])
        # A dynamic size may be 1, and then its stride means nothing.
        is_known = shape[last] != DYNAMIC_INDEX or last == group[0]
        collapsed.append(stride := strides[last] if is_known else DYNAMIC_INDEX)
        for inner, outer in pairwise(reversed(group)):
            stride = _times(stride, shape[inner])
            if shape[outer] != 1 and not may_equal(stride, strides[outer]):
                message = f"the dimensions {list(group)} are not contiguous, so cannot be collapsed"
                raise Violation(Code.LAYOUT, message)
    return collapsed


@static_checks("memref.extract_strided_metadata")
def extract_strided_metadata(op: memref.ExtractStridedMetaDataOp) -> None:
    """The results fit the source's rank, element type and memory space."""
    source = op.source.type
    assert isa(source, MemRefType)
    expect_rank(op, "the list of sizes", len(op.sizes), len(_layout_of(op, source).strides))
    base = MemRefType(source.element_type, [], memory_space=source.memory_space)
    expect_type(op, "the base buffer", op.base_buffer.type, base)


@static_checks("memref.transpose")
def transpose(op: Operation) -> None:
    """The source has strides to permute, and the memory space stays."""
    _layout_of(op, op.operands[0].type)
    _expect_same_space(op)
