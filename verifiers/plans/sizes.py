"""How many bytes a value takes."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ComplexType, IntegerAttr, MemRefType, NoneAttr, VectorType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from ...analysis.buffers.extents import FIRST_SIZE, bytes_of, static_size
from ...dialects.mlir.structured import structured
from ...dialects.types import element_type_of
from ...semantics.buffer_rules import element_bits
from ...semantics.layouts import element_bytes, has_identity_layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The bytes that a value needs, or None if that is not known.
SizeOracle = Callable[[SSAValue], int | None]

_DEFAULT_SPACE = NoneAttr()
# The ops whose `alignment` is that of their memref, and those whose result starts where it does.
_ALIGNED_USES = ("memref.assume_alignment", "memref.load", "memref.store", "vector.")
_SAME_START = (
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "vector.type_cast",
)


def size_of(value: SSAValue, oracle: SizeOracle | None, *, packed: bool) -> int | None:
    """The bytes of `value` by its type, or else by the oracle."""
    size = static_size(value, packed=packed)
    return oracle(value) if size is None and oracle else size


def stated_alignment(op: Operation) -> int | None:
    """The `alignment` of an allocation, a global, an access or a `memref.assume_alignment`."""
    alignment = op.get_attr_or_prop("alignment")
    return alignment.value.data if isinstance(alignment, IntegerAttr) else None


def natural_alignment(value: SSAValue) -> int:
    """That of an element. A complex number aligns like its parts, and a vector like a row."""
    return _alignment_of(element_type_of(value.type))


@lru_cache(maxsize=64)
def _alignment_of(element: Attribute) -> int:
    if isa(element, VectorType) and element.get_num_dims() > 1:
        element = VectorType(element.element_type, element.get_shape()[-1:])
    return element_bytes(element.element_type if isa(element, ComplexType) else element) or 1


def required_alignment(value: SSAValue) -> int:
    """What its elements and its allocation ask for, and the ops that count on an alignment."""
    ops: list[Operation] = []
    names = [value]
    for name in names:
        for use in name.uses:
            if use.operation.name in _SAME_START:
                names.append(use.operation.results[0])
            is_stored_itself = (use.operation.name, use.index) == ("memref.store", 0)
            if use.operation.name.startswith(_ALIGNED_USES) and not is_stored_itself:
                ops.append(use.operation)
    if isinstance(value.owner, Operation) and value.owner.name == "memref.alloc":
        ops.append(value.owner)
    return max([*map(natural_alignment, names), *(stated_alignment(op) or 1 for op in ops)])


def check_alignment(alignment: int) -> None:
    """Raise ValueError for a number that cannot be an alignment."""
    if alignment < 1 or alignment & (alignment - 1):
        raise ValueError(f"the alignment must be a power of two, but is {alignment}")


def memory_space_of(value: SSAValue) -> Attribute:
    """`NoneAttr` for the default space, which MLIR also writes as 0, and for a tensor."""
    space: Attribute = getattr(value.type, "memory_space", _DEFAULT_SPACE)
    is_zero = space is not _DEFAULT_SPACE and isa(space, IntegerAttr) and space.value.data == 0
    return _DEFAULT_SPACE if is_zero else space


class ObservedSizes:
    """A size oracle that knows the largest size that each value had in some example runs.

    Pass its `observe` to the executor's `load`. With `packed`, elements below 8 bits share bytes.
    """

    def __init__(self, *, packed: bool = False) -> None:
        self._packed = packed
        self._elements: dict[SSAValue, int] = {}

    def observe(self, value: SSAValue, array: "NDArray[Any] | None") -> None:
        """Note the array that `value` is in one run."""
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
        bits = element_bits(value, packed=self._packed)
        return bytes_of(self._elements[value], bits) if bits and value in self._elements else None


def is_allocated(value: SSAValue) -> bool:
    """Whether `value` comes from an op that is given its sizes, and takes storage for them."""
    return isinstance(value.owner, Operation) and value.owner.name in FIRST_SIZE
