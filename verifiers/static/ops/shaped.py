"""The rules that tensors and memrefs share: slices, and reshapes by reassociation."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation

from ....dialects.check import FALSE
from ....dialects.mlir.shapes import drops_only_units, ranked_shape
from ....semantics.symbols import SliceOp, groups_of
from ...runtime import requirements_of
from ..codes import Code
from ..rule import StaticVerifiable, Verification, Violation
from ..shapes import Shape, expect_operands, expect_rank, expect_shape, spelled
from ..types import expect_same_elements

Reshape = (
    tensor.CollapseShapeOp | tensor.ExpandShapeOp | memref.CollapseShapeOp | memref.ExpandShapeOp
)


def slice_lists(op: SliceOp, rank: int) -> tuple[Shape, Shape, Shape]:
    """The static offsets, sizes and strides, if they have the right lengths and operands."""
    lists = (
        op.static_offsets.get_values(),
        op.static_sizes.get_values(),
        op.static_strides.get_values(),
    )
    nouns, dynamic = ("offset", "size", "stride"), (op.offsets, op.sizes, op.strides)
    for noun, static, operands in zip(nouns, lists, dynamic, strict=True):
        wanted = 1 if noun == "offset" and isinstance(op, memref.ReinterpretCastOp) else rank
        if len(static) != wanted:
            message = f"'{op.name}' has the {noun}s {spelled(static)}, but needs {wanted}"
            raise Violation(Code.INDEX_COUNT, message)
        expect_operands(op, noun, operands, static)
        if noun != "stride" and any(DYNAMIC_INDEX != entry < 0 for entry in static):
            message = f"'{op.name}' has a negative {noun} in {spelled(static)}"
            raise Violation(Code.OUT_OF_BOUNDS, message)
    return lists


@dataclass(frozen=True)
class Slice(StaticVerifiable):
    """The value `part` has the slice's sizes, unit ones aside, and the slice lies in `whole`."""

    whole: str
    part: str

    def check(self, op: Operation, verification: Verification) -> None:
        assert isinstance(op, SliceOp)
        whole, part = getattr(op, self.whole), getattr(op, self.part)
        offsets, sizes, strides = slice_lists(op, len(ranked_shape(whole)))
        expect_same_elements(op, whole.type, part.type)
        if not drops_only_units(sizes, ranked_shape(part)):
            message = f"a slice of sizes {spelled(sizes)} cannot have type {part.type}"
            raise Violation(Code.SHAPE_MISMATCH, message)
        rows = zip(offsets, sizes, strides, ranked_shape(whole), strict=True)
        for dimension, (offset, size, stride, extent) in enumerate(rows):
            # The run-time rule is slow to state, so it is asked only about a slice near the end.
            reach = offset + max(size, 1) * max(stride, 1)
            if DYNAMIC_INDEX not in (offset, extent) and reach > extent:
                _expect_in_bounds(op, dimension, offset, extent)


def _expect_in_bounds(op: SliceOp, dimension: int, offset: int, extent: int) -> None:
    requirements = requirements_of(op)
    for check in requirements.checks if requirements else ():
        known = {name: value.constant for name, value in check.values}
        # MLIR lets a negative stride run below zero until run time.
        is_static = known.get("dimension") == dimension and (known.get("last") or 0) >= 0
        if check.condition is FALSE and check.kind in ("bounds", "empty-slice") and is_static:
            raise Violation(Code.OUT_OF_BOUNDS, f"{check.reason}: {check.describe_statically()}")
    # With a dynamic size, one of two run-time checks must fail, though neither is false alone.
    if offset > extent:
        message = f"offset {offset} is beyond dimension {dimension} of size {extent}"
        raise Violation(Code.OUT_OF_BOUNDS, message)


def check_reshape(op: Reshape) -> Sequence[Sequence[int]]:
    """The groups are runs of the expanded dimensions, and multiply to the collapsed sizes."""
    expands = isinstance(op, tensor.ExpandShapeOp | memref.ExpandShapeOp)
    source, result = ranked_shape(op.src), ranked_shape(op.result)
    collapsed, expanded = (source, result) if expands else (result, source)
    groups = groups_of(op.reassociation)
    expect_same_elements(op, op.src.type, op.result.type)
    members = [member for group in groups for member in group]
    if groups and (members != list(range(len(expanded))) or not all(groups)):
        message = f"the groups {groups} must cut the dimensions 0 to {len(expanded) - 1} into runs"
        raise Violation(Code.REASSOCIATION, message)
    what = "the source" if expands else "the result"
    expect_rank(op, what, len(collapsed), len(groups))
    if not groups:
        other = "the result" if expands else "the source"
        expect_shape(op, other, expanded, [1] * len(expanded), exactly=True)
    sizes = [[expanded[member] for member in group] for group in groups]
    products = [DYNAMIC_INDEX if DYNAMIC_INDEX in group else prod(group) for group in sizes]
    expect_shape(op, what, collapsed, products, exactly=True)
    if expands:
        stated = op.static_output_shape.get_values()
        expect_rank(op, "the output shape", len(stated), len(result))
        expect_operands(op, "size", op.operands[1:], stated)
    return groups
