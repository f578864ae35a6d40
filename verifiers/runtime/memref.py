"""Run-time rules of the memref and bufferization dialects."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr, MemRefType, UnrankedMemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ...dialects.check import TRUE, Condition, Term, any_of, product
from ...dialects.check.terms import term
from ...dialects.mlir.memref_ops import AssumeAlignmentOp, GenericAtomicRMWOp
from ...dialects.types import element_type_of
from ...semantics.layouts import element_bytes, has_identity_layout, strided_layout
from ...semantics.shapes import result_sizes
from ...semantics.symbols import groups_of
from ...semantics.table import add_rule, rule
from .interface import (
    CANNOT_FAIL,
    Requirements,
    RuntimeVerifiable,
    row_major,
)
from .shaped import OUT_OF_BOUNDS, cast_shape

add_rule(
    CANNOT_FAIL,
    "memref.alloca_scope memref.alloca_scope.return memref.dealloc",
    "memref.extract_aligned_pointer_as_index memref.extract_strided_metadata memref.get_global",
    "memref.global memref.memory_space_cast memref.rank memref.atomic_yield",
    "memref.distinct_objects memref.prefetch memref.transpose bufferization.clone",
    "bufferization.to_buffer bufferization.to_tensor bufferization.dealloc",
    "bufferization.dealloc_tensor",
)

_NOT_CONTIGUOUS = "collapsed dimensions are not contiguous"
Access = memref.LoadOp | memref.StoreOp | memref.AtomicRMWOp | GenericAtomicRMWOp


@rule(
    RuntimeVerifiable,
    "memref.load memref.store memref.atomic_rmw memref.generic_atomic_rmw",
)
def access(op: Access, require: Requirements) -> None:
    """0 <= index < size, in every dimension; the address has the op's alignment."""
    require.in_bounds(op.indices, require.shape(op.memref), OUT_OF_BOUNDS)
    if "alignment" in op.properties:
        require_alignment(op, op.memref, require.values(op.indices), require)


def require_alignment(
    op: Operation,
    base: SSAValue,
    indices: Sequence[Term],
    require: Requirements,
    where_accessed: Callable[[Condition], Condition] | None = None,
) -> None:
    """The address of `base[indices]` is a multiple of the op's alignment, if it has one."""
    given = op.properties.get("alignment")
    if not isa(given, IntegerAttr):
        return
    layout, width = require.layout(base), element_bytes(element_type_of(base.type))
    if layout is None or width is None:
        return require.cannot_check("the alignment, in a layout that is not strided")
    (offset, strides), alignment = layout, given.value.data
    element = sum((index * stride for index, stride in zip(indices, strides, strict=True)), offset)
    excess = (require.read("pointer", base) + element * width) % alignment
    is_aligned = excess.equals(0)
    require.that(
        is_aligned if where_accessed is None else where_accessed(is_aligned),
        f"access is not aligned to {alignment}",
        "the address is {excess} bytes past a multiple of {alignment}",
        kind="layout",
        excess=excess,
        alignment=alignment,
    )


@rule(RuntimeVerifiable, "memref.cast")
def cast(op: memref.CastOp, require: Requirements) -> None:
    """As tensor.cast; then the offset and each stride that the result's layout fixes."""
    cast_shape(op, require)
    source, target = op.source, op.dest.type
    if not isa(target, MemRefType):
        return
    rank = target.get_num_dims()
    if has_identity_layout(target):
        if isa(source.type, MemRefType) and has_identity_layout(source.type):
            return
        sizes = [
            require.dim(source, d) if n < 0 else term(n) for d, n in enumerate(target.get_shape())
        ]
        expected = 0, row_major(sizes)
    else:
        expected = strided_layout(target)
    if isinstance(source.type, UnrankedMemRefType):
        strides = [require.read("stride", source, term(rank), term(d)) for d in range(rank)]
        actual = require.read("offset", source, term(rank)), strides
    else:
        actual = require.layout(source)
    if expected is None or actual is None:
        return require.cannot_check("a layout that is not strided")
    wrong_rank = require.rank(source).differs(rank)
    if expected[0] is not None:
        require.that(
            wrong_rank | actual[0].equals(expected[0]),
            "offset mismatch",
            "offset {offset}, expected {expected}",
            kind="layout",
            offset=actual[0],
            expected=expected[0],
        )
    for dimension, (stride, wanted) in enumerate(zip(actual[1], expected[1], strict=True)):
        if wanted is not None:
            require.that(
                wrong_rank | stride.equals(wanted),
                f"stride mismatch of dim {dimension}",
                "stride {stride} in dimension {dimension}, expected {expected}",
                kind="layout",
                stride=stride,
                dimension=dimension,
                expected=wanted,
            )


@rule(RuntimeVerifiable, "memref.collapse_shape")
def collapse_contiguous(op: memref.CollapseShapeOp, require: Requirements) -> None:
    """Each group is contiguous, its dimensions of size 1 aside."""
    if (layout := require.layout(op.src)) is None:
        return require.cannot_check("a layout that is not strided")
    shape, strides = require.shape(op.src), layout[1]
    is_empty = any_of(size <= 0 for size in shape)
    for group in groups_of(op.reassociation):
        for outer, inner in pairwise(group):
            is_excused = is_empty | (shape[outer] <= 1)
            expected = strides[inner] * shape[inner]
            require.that(
                is_excused | (shape[inner] <= 1) | strides[outer].equals(expected),
                _NOT_CONTIGUOUS,
                "stride {stride} in dimension {dimension}, expected {expected}",
                kind="layout",
                stride=strides[outer],
                dimension=outer,
                expected=expected,
            )
            # Past a dimension of size 1, the next one that is longer decides.
            follows = TRUE
            for later in reversed(range(inner + 1, group[-1] + 1)):
                is_next = strides[outer].equals(strides[later] * shape[later])
                follows = ((shape[later] > 1) & is_next) | ((shape[later] <= 1) & follows)
            require.that(
                is_excused | (shape[inner] > 1) | follows,
                _NOT_CONTIGUOUS,
                "stride {stride} in dimension {dimension}",
                kind="layout",
                stride=strides[outer],
                dimension=outer,
            )


@rule(RuntimeVerifiable, "memref.view")
def view(op: memref.ViewOp, require: Requirements) -> None:
    """0 <= shift and shift + bytes of the view <= bytes of the source."""
    if (width := element_bytes(op.result.type.element_type)) is None:
        return require.cannot_check("elements of unknown size")
    shift, needed = require.value(op.byte_shift), product(result_sizes(op, require)) * width
    [size] = require.shape(op.source)
    require.that(
        (shift >= 0) & (shift + needed <= size),
        "view runs out-of-bounds",
        "{bytes} bytes at offset {offset} of a buffer of {size} bytes",
        kind="bounds",
        bytes=needed,
        offset=shift,
        size=size,
    )


@rule(RuntimeVerifiable, "memref.assume_alignment")
def assume_alignment(op: AssumeAlignmentOp, require: Requirements) -> None:
    """The address of the first element is a multiple of the alignment."""
    layout, width = require.layout(op.memref), element_bytes(element_type_of(op.memref.type))
    if layout is None or width is None:
        return require.cannot_check("a layout that is not strided, or elements of unknown size")
    alignment = op.alignment.value.data
    excess = (require.read("pointer", op.memref) + layout[0] * width) % alignment
    require.that(
        excess.equals(0),
        f"memref is not aligned to {alignment}",
        "the address is {excess} bytes past a multiple of {alignment}",
        kind="layout",
        excess=excess,
        alignment=alignment,
    )
