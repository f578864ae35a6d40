"""Ops that move the elements of a tensor, and compute none."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, TensorType, i64
from xdsl.ir import Attribute, SSAValue

from .building import build, build_region, build_value, segments
from .control import branch
from .scalars import INDEX, Index, Scalar, as_scalar, at_least, select
from .tensors import (
    FIRST,
    Tensor,
    broadcasting,
    dynamic_sizes,
    empty,
    from_elements,
    full,
    generate,
    generic,
    index_values,
    loops,
    position,
    positions,
    static_sizes,
    tensor_type,
)


def _same(element: Scalar) -> Scalar:
    return element


def transposed(tensor: Tensor, order: Sequence[int]) -> Tensor:
    """Dimension `k` of the result is dimension `order[k]` of the tensor."""
    axes = [order.index(axis) for axis in range(tensor.rank)]
    return broadcast(tensor, axes, [tensor.sizes[axis] for axis in order])


def broadcast(tensor: Tensor, axes: Sequence[int], sizes: Sequence[Index]) -> Tensor:
    """Lay the tensor along these axes of `sizes`. A dimension of static size 1 repeats."""
    rank, subscripts = len(sizes), broadcasting(tensor, axes, sizes)
    if subscripts == loops(rank):
        return tensor.sized(sizes)
    if tensor.rank == 0:
        return full(tensor.at(), sizes)
    return generic(rank, [(tensor, subscripts)], sizes, loops(rank), _same)[0]


def stretched(tensor: Tensor, targets: Sequence[Index]) -> Tensor:
    """Repeat each dynamic dimension that turns out to have size 1, up to its target size.

    No indexing map can say that, so the rare case gets a branch of its own.
    """
    doubtful = [
        axis
        for axis, size in enumerate(tensor.sizes)
        if isinstance(size, Scalar) and size is not targets[axis] and targets[axis] != 1
    ]
    if not doubtful:
        return tensor
    sizes = [targets[axis] if axis in doubtful else size for axis, size in enumerate(tensor.sizes)]
    fits = {axis: as_scalar(tensor.sizes[axis]).equals(sizes[axis]) for axis in doubtful}
    all_fit, *others = fits.values()
    for other in others:
        all_fit &= other

    def element() -> Scalar:
        source = positions(tensor.rank)
        for axis in doubtful:
            source[axis] = select(fits[axis], source[axis], 0)
        return tensor.at(*source)

    return branch(all_fit, lambda: [tensor.sized(sizes)], lambda: [generate(sizes, element)])[0]


def reshaped(tensor: Tensor, sizes: Sequence[Index]) -> Tensor:
    """The same elements in row-major order. There must be as many."""
    if list(tensor.sizes) == list(sizes):
        return tensor
    if 0 in sizes:
        return empty(tensor.element, sizes)
    if all(size == 1 for size in sizes):
        return from_elements([tensor.only_element()], static_sizes(sizes))
    kept = [axis for axis, size in enumerate(sizes) if size != 1]
    if [size for size in tensor.sizes if size != 1] == [sizes[axis] for axis in kept]:
        # Only units come and go. As a `generic`, that fuses with the ops around it.
        axes, rank = iter(kept), len(sizes)
        subscripts = [FIRST if size == 1 else loops(rank)[next(axes)] for size in tensor.sizes]
        return generic(rank, [(tensor, subscripts)], sizes, loops(rank), _same)[0]
    shape = build_value(
        "tensor.from_elements", index_values(sizes), TensorType(INDEX, [len(sizes)])
    )
    value = build_value("tensor.reshape", [tensor.value, shape], tensor_type(tensor.element, sizes))
    return Tensor(value, tensor.element, sizes)


def _slice_op(
    name: str, tensors: Sequence[Tensor], type: Attribute, *lists: Sequence[Index]
) -> SSAValue:
    """`lists` are the offsets, the sizes and the strides."""
    dynamic = [dynamic_sizes(each) for each in lists]
    offsets, sizes, strides = (DenseArrayBase.from_list(i64, static_sizes(each)) for each in lists)
    return build_value(
        name,
        [*(each.value for each in tensors), *(value for each in dynamic for value in each)],
        type,
        static_offsets=offsets,
        static_sizes=sizes,
        static_strides=strides,
        operandSegmentSizes=segments(*[1] * len(tensors), *map(len, dynamic)),
    )


def sliced(
    tensor: Tensor, starts: Sequence[Index], sizes: Sequence[Index], steps: Sequence[Index] = ()
) -> Tensor:
    if 0 in sizes:
        return empty(tensor.element, sizes)
    if tensor.rank == 0:
        return tensor
    type, steps = tensor_type(tensor.element, sizes), steps or [1] * tensor.rank
    value = _slice_op("tensor.extract_slice", [tensor], type, starts, sizes, steps)
    return Tensor(value, tensor.element, sizes)


def overwritten(
    whole: Tensor, part: Tensor, starts: Sequence[Index], steps: Sequence[Index] = ()
) -> Tensor:
    """A copy of `whole` with `part` in it."""
    if 0 in part.sizes:
        return whole
    if whole.rank == 0:
        return part
    lists = starts, part.sizes, steps or [1] * whole.rank
    value = _slice_op("tensor.insert_slice", [part, whole], whole.value.type, *lists)
    return replace(whole, value=value)


def padded(
    tensor: Tensor,
    filler: Scalar,
    lows: Sequence[Index],
    highs: Sequence[Index],
    steps: Sequence[Index] = (),
) -> Tensor:
    """With the elements `steps` apart, and fillers around them. Negative padding cuts off."""
    if any(step != 1 for step in steps):
        pairs = zip(tensor.sizes, steps, strict=True)
        spread = [at_least((size - 1) * step + 1, 0) for size, step in pairs]
        tensor = overwritten(full(filler, spread), tensor, [0] * tensor.rank, steps)
    sizes = [low + size + high for low, size, high in zip(lows, tensor.sizes, highs, strict=True)]
    if 0 in tensor.sizes:
        return full(filler, sizes)
    before, after = ([at_least(each, 0) for each in side] for side in (lows, highs))
    if any(each != 0 for each in (*before, *after)):
        tensor = _grown(tensor, filler, before, after)
    if [*before, *after] == [*lows, *highs]:
        return tensor
    return sliced(tensor, [at_least(-low, 0) for low in lows], sizes)


def _grown(tensor: Tensor, filler: Scalar, lows: Sequence[Index], highs: Sequence[Index]) -> Tensor:
    sizes = [low + size + high for low, size, high in zip(lows, tensor.sizes, highs, strict=True)]
    op = build(
        "tensor.pad",
        [tensor.value, *dynamic_sizes(lows), *dynamic_sizes(highs)],
        [tensor_type(tensor.element, sizes)],
        [build_region([INDEX] * tensor.rank, "tensor.yield", lambda _: [filler.value])],
        static_low=DenseArrayBase.from_list(i64, static_sizes(lows)),
        static_high=DenseArrayBase.from_list(i64, static_sizes(highs)),
        operandSegmentSizes=segments(1, len(dynamic_sizes(lows)), len(dynamic_sizes(highs))),
    )
    return Tensor(op.results[0], tensor.element, sizes)


def concatenated(tensors: Sequence[Tensor], axis: int, sizes: Sequence[Index]) -> Tensor:
    element = tensors[0].element
    operands = [each.value for each in tensors]
    type = tensor_type(element, sizes)
    value = build_value("tensor.concat", operands, type, dim=IntegerAttr(axis, i64))
    return Tensor(value, element, sizes)


def flipped(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """With these dimensions in reverse order."""
    lasts = {axis: tensor.sizes[axis] - 1 for axis in axes if tensor.sizes[axis] != 1}
    if not lasts:
        return tensor

    def element() -> Scalar:
        source = [
            lasts[axis] - position(axis) if axis in lasts else position(axis)
            for axis in range(tensor.rank)
        ]
        return tensor.at(*source)

    return generate(tensor.sizes, element)
