"""How many bytes a value takes."""

from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import IntegerAttr, MemRefType, NoneAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from ...dialects.mlir.structured import structured
from ...dialects.types import shape_of
from ...semantics.buffer_effects import is_memref
from ...semantics.buffer_rules import element_size
from ...semantics.integer_ops import constant_of
from ...semantics.layouts import has_identity_layout, strided_layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The bytes that a value needs, or None if that is not known.
SizeOracle = Callable[[SSAValue], int | None]

# The number of each op's first operand that gives a dynamic size of its result.
_FIRST_SIZE = {"tensor.empty": 0, "memref.alloc": 0, "memref.alloca": 0, "memref.view": 2}
_DEFAULT_SPACE = NoneAttr()


def size_of(value: SSAValue, oracle: SizeOracle | None) -> int | None:
    size = static_size(value)
    return oracle(value) if size is None and oracle else size


def static_size(value: SSAValue) -> int | None:
    type = value.type
    if (stated := shape_of(type)) is None or (width := element_size(value)) is None:
        return None
    shape = list(stated)
    op = value.owner
    if isinstance(op, Operation) and op.name in _FIRST_SIZE:
        operands = iter(op.operands[_FIRST_SIZE[op.name] :])
        for dimension, size in enumerate(shape):
            if size < 0 and (known := constant_of(next(operands, value))) is not None:
                shape[dimension] = known
    if 0 in shape:
        return 0
    if any(size < 0 for size in shape):
        return None
    if not (is_memref(value) and isa(type, MemRefType)) or has_identity_layout(type):
        return prod(shape) * width
    # With a layout, the storage reaches as far as the last element.
    last, strides = strided_layout(type) or (None, [])
    for size, stride in zip(shape, strides, strict=False):
        if last is None or stride is None:
            return None
        last += max(0, (size - 1) * stride)
    return None if last is None else (last + 1) * width


def memory_space_of(value: SSAValue) -> Attribute:
    """`NoneAttr` for the default space, which MLIR also writes as 0, and for a tensor."""
    space: Attribute = getattr(value.type, "memory_space", _DEFAULT_SPACE)
    is_zero = space is not _DEFAULT_SPACE and isa(space, IntegerAttr) and space.value.data == 0
    return _DEFAULT_SPACE if is_zero else space


class ObservedSizes:
    """A size oracle that knows the largest size that each value had in some example runs.

    Pass its `observe` to the executor's `load`.
    """

    def __init__(self) -> None:
        self._elements: dict[SSAValue, int] = {}

    def observe(self, value: SSAValue, array: "NDArray[Any] | None") -> None:
        if array is not None:
            self._elements[value] = max(array.size, self._elements.get(value, 0))

    def __call__(self, value: SSAValue) -> int | None:
        type = value.type
        # An array's size does not count the gaps that a layout leaves.
        if isa(type, MemRefType) and not has_identity_layout(type) and is_allocated(value):
            return None
        # The executor may skip a result that nothing uses. It is as large as its `outs` operand.
        is_skipped = value not in self._elements
        if is_skipped and isinstance(value, OpResult) and (parts := structured(value.op)):
            value = parts.outputs[value.index]
        width = element_size(value)
        return self._elements[value] * width if width and value in self._elements else None


def is_allocated(value: SSAValue) -> bool:
    return isinstance(value.owner, Operation) and value.owner.name in _FIRST_SIZE
