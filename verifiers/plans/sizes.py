"""How many bytes a value takes."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ComplexType, IntegerAttr, MemRefType, NoneAttr, VectorType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from ...analysis.buffers.extents import bytes_of, size_operands, static_size
from ...dialects.mlir.structured import structured
from ...dialects.types import element_type_of
from ...semantics.buffer_effects import Access, BufferEffects, is_memref
from ...semantics.buffer_rules import describe, element_bits
from ...semantics.definedness import Allocates, allocates_on
from ...semantics.layouts import element_bytes, has_identity_layout
from ...semantics.table import rule_of
from ...semantics.views import ViewKind, view_kind

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The bytes that a value needs, or None if that is not known.
SizeOracle = Callable[[SSAValue], int | None]

_DEFAULT_SPACE = NoneAttr()
# The views that start where their operand does.
_SAME_START = (ViewKind.SAME, ViewKind.EXPAND, ViewKind.COLLAPSE, ViewKind.VECTOR)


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
    alignments: list[int] = []
    if isinstance(value, OpResult) and allocates_on(value.op, "heap"):
        alignments.append(stated_alignment(value.op) or 1)
    names = [value]
    for name in names:
        alignments.append(natural_alignment(name))
        for use in name.uses:
            op = use.operation
            if view_kind(op) in _SAME_START and is_memref(op.results[0]):
                names.append(op.results[0])
            if (stated := stated_alignment(op)) and _is_of_operand(op, use.index):
                alignments.append(stated)
    return max(alignments)


def _is_of_operand(op: Operation, index: int) -> bool:
    """Whether the op's `alignment` is this operand's, not a result's or that of a store's place."""
    effects = BufferEffects(op)
    if not describe(op, effects) or rule_of(op, Allocates):
        return False
    return effects.accesses.get(index) is not Access.ESCAPE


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
    return size_operands(value) is not None
