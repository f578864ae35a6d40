"""The slices of tensors and memrefs that Python's own can express."""

from xdsl.ir import SSAValue

from ...dialects.types import shape_of
from ...semantics.symbols import SliceOp, kept_dimensions
from .writer import Writer

_LARGEST_PLAIN_STRIDE = 1 << 20


def slice_lists(op: SliceOp, w: Writer) -> tuple[list[str], list[str], list[str]]:
    """The offsets, the sizes and the strides."""
    return (
        w.mixed(op.static_offsets.get_values(), op.offsets),
        w.mixed(op.static_sizes.get_values(), op.sizes),
        w.mixed(op.static_strides.get_values(), op.strides),
    )


def is_plain_slice(op: SliceOp, part: SSAValue) -> bool:
    """Whether its strides are constant and positive, and `part` keeps a dimension."""
    strides = op.static_strides.get_values()
    return bool(shape_of(part.type)) and all(0 < s <= _LARGEST_PLAIN_STRIDE for s in strides)


def plain_slice(op: SliceOp, part: SSAValue, whole: str, w: Writer) -> str:
    """The view of the array `whole` that has the type of `part`."""
    kept = kept_dimensions(op.static_sizes.get_values(), shape_of(part.type) or ())
    parts: list[str] = []
    for dimension, (offset, size, stride) in enumerate(zip(*slice_lists(op, w), strict=True)):
        span = size if stride == "1" else f"{size} * {stride}:{stride}"
        text = f":{span}" if offset == "0" else f"{offset}:{offset} + {span}"
        parts.append(text if dimension in kept else offset)
    return f"{whole}[{', '.join(parts)}]"
