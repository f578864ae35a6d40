"""How values lie in memory, on a little-endian target with 64-bit pointers and natural alignment.

A struct or an array is held as its *leaves*: the numbers and vectors in it, in order. A pointer is
held as an i64.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from xdsl.dialects.builtin import AnyFloat, FixedBitwidthType, IndexType, VectorType, i64
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from ...dialects.extending import INDEX_WIDTH, element_type_of
from ...frontend import new_context
from ...semantics import CannotExpand
from .syntax import with_elements
from .types import TYPES, ArrayType, PointerType, Spelled, StructType

MOST_LEAVES = 4096
_MOST_SCALAR_ALIGNMENT = 16


@dataclass(frozen=True)
class Layout:
    size: int
    """The bytes from one element of an array to the next."""
    alignment: int
    offsets: Sequence[int] = ()
    """Those of a struct's members."""


def is_llvm_type(type: Attribute) -> bool:
    return element_type_of(type).name.startswith("llvm.")


def as_ours(type: Attribute) -> Attribute:
    """The same type in our classes. xDSL's own passes make it in xDSL's."""
    if type.name.startswith("llvm.") and not isinstance(type, (*TYPES, Spelled)):
        return _parsed(str(type))
    return type


@lru_cache(maxsize=256)
def _parsed(text: str) -> Attribute:
    return Parser(new_context(), text).parse_type()


def is_pointer(type: Attribute) -> bool:
    """Whether it is a pointer, or a vector of them."""
    return element_type_of(type).name == PointerType.name


def is_float(type: Attribute) -> bool:
    return isinstance(element_type_of(type), AnyFloat)


def bits_of(type: Attribute) -> int:
    """The width of a number or a pointer, or of each lane of a vector."""
    element = element_type_of(type)
    if isinstance(element, IndexType) or is_pointer(element):
        return INDEX_WIDTH
    if not isinstance(element, FixedBitwidthType):
        raise CannotExpand(f"the size of {type} is not known")
    return element.bitwidth


def lane_count(type: Attribute) -> int:
    """1 for a scalar."""
    if not isa(type, VectorType):
        return 1
    if any(type.get_scalable_dims()):
        raise CannotExpand(f"it needs the length of {type}")
    return prod(type.get_shape())


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def layout_of(type: Attribute) -> Layout:
    # Hashing a nested type takes longer than all else that is done with it.
    if (known := vars(type).get("_llvm_layout")) is None:
        known = vars(type)["_llvm_layout"] = _new_layout(as_ours(type))
    return known


def _new_layout(type: Attribute) -> Layout:
    if isinstance(type, ArrayType):
        element, length = layout_of(type.element), type.length.data
        return Layout(element.size * length, element.alignment)
    if isinstance(type, StructType):
        return _struct_layout(type)
    stored_bytes = -(-bits_of(type) * lane_count(type) // 8)
    alignment = 1 << (stored_bytes - 1).bit_length()
    if not isinstance(type, VectorType):
        alignment = min(alignment, _MOST_SCALAR_ALIGNMENT)
    return Layout(_aligned(stored_bytes, alignment), alignment)


def _struct_layout(type: StructType) -> Layout:
    if type.keyword.data == "opaque":
        raise CannotExpand(f"the size of {type} is not known")
    offsets: list[int] = []
    end, alignment = 0, 1
    for member in map(layout_of, type.members):
        needed = 1 if type.keyword.data == "packed" else member.alignment
        offsets.append(_aligned(end, needed))
        end, alignment = offsets[-1] + member.size, max(alignment, needed)
    return Layout(_aligned(end, alignment), alignment, offsets)


def members_of(type: Attribute) -> Sequence[Attribute] | None:
    """None unless it is a struct or an array."""
    type = as_ours(type)
    if isinstance(type, ArrayType):
        if type.length.data > MOST_LEAVES:
            raise CannotExpand(f"a value of {type} has more than {MOST_LEAVES} parts")
        return [type.element] * type.length.data
    return type.members.data if isinstance(type, StructType) else None


def written_leaves(type: Attribute) -> Sequence[Attribute]:
    """The types of the leaves, with pointers as they are written."""
    if not is_llvm_type(type):
        return [type]
    if (known := vars(type).get("_llvm_leaves")) is None:
        members = members_of(type)
        if members is None and not is_pointer(type):
            raise CannotExpand(f"it has a value of {type}")
        known = [type] if members is None else [x for each in members for x in written_leaves(each)]
        if len(known) > MOST_LEAVES:
            raise CannotExpand(f"a value of {type} has more than {MOST_LEAVES} parts")
        vars(type)["_llvm_leaves"] = known
    return known


def held_as(leaf: Attribute) -> Attribute:
    return with_elements(leaf, i64) if is_pointer(leaf) else leaf


def leaf_types(*types: Attribute) -> list[Attribute]:
    """What stands for values of these types, all in one list."""
    return [held_as(leaf) for type in types for leaf in written_leaves(type)]


def leaves_in_memory(type: Attribute, start: int = 0) -> list[tuple[Attribute, int]]:
    """The type and the byte offset of each leaf."""
    if (members := members_of(type)) is None:
        return [(held_as(type), start)]
    offsets = layout_of(type).offsets
    if not offsets:
        offsets = [number * layout_of(each).size for number, each in enumerate(members)]
    rows = zip(members, offsets, strict=True)
    return [leaf for member, offset in rows for leaf in leaves_in_memory(member, start + offset)]


def leaves_at(type: Attribute, position: Sequence[int]) -> slice:
    """Which of the leaves make up the member at this position."""
    start = 0
    for number in position:
        members = members_of(type) or ()
        start += sum(len(written_leaves(each)) for each in members[:number])
        type = members[number]
    return slice(start, start + len(written_leaves(type)))
