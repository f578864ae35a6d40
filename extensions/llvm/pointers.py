"""`getelementptr`, and how an access finds its element.

An access becomes one of a memref: that of all the elements of the allocation in which the pointer's
*root* lies, which is what the pointer was derived from. So an access cannot stray into another
allocation, and since a root seldom changes in a loop, the loop has only indices to compute.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, VectorType, i8, i64
from xdsl.ir import Attribute, Operation, OpTraits, SSAValue
from xdsl.utils.hints import isa

from ...semantics import CannotExpand
from .code import INDEX, CoreBuilder, Leaves, defines, number_of, numbers_of
from .enums import DYNAMIC, GEP_FLAGS, OVERFLOW_FLAGS
from .heap_ops import heap_op
from .layout import as_ours, held_as, layout_of
from .types import ArrayType, StructType

_FAR_OUTSIDE = -(1 << 62)


@dataclass(frozen=True)
class Step:
    """From a pointer to another: by `offset` bytes, and by each index times its scale."""

    offset: int
    scales: Sequence[int] = ()
    flags: int = 0

    def has(self, flag: str) -> bool:
        return self.flags & GEP_FLAGS[flag] == GEP_FLAGS[flag]

    @property
    def overflow(self) -> int:
        """The flags of the arithmetic that gives the distance."""
        return OVERFLOW_FLAGS["nsw"] * self.has("nusw") | OVERFLOW_FLAGS["nuw"] * self.has("nuw")

    def is_in_units_of(self, size: int) -> bool:
        return all(each % size == 0 for each in (self.offset, *self.scales))


class Derived(Operation):
    """A pointer that is a `step` from its first operand, by the indices that follow.

    It lasts only while a function is raised. Then `compute_addresses` replaces those still in use.
    """

    name = "heap.derived"
    traits = OpTraits(tuple)
    step: Step


def derive(code: CoreBuilder, base: SSAValue, step: Step, indices: Leaves = ()) -> SSAValue:
    if not (step.offset or indices):
        return base
    types = [each.type for each in (base, *indices)]
    type = next((each for each in types if isa(each, VectorType)), base.type)
    derived = code.add(Derived.create(operands=[base, *indices], result_types=[type]))
    derived.step = step
    return derived.results[0]


@defines("getelementptr")
def element_pointer(
    op: Operation, code: CoreBuilder, base: SSAValue, *operands: SSAValue
) -> SSAValue:
    type = op.get_attr_or_prop("elem_type")
    if type is None:
        raise CannotExpand("it has no element type")
    offset, scales = 0, list[int]()
    for depth, number in enumerate(numbers_of(op, "rawConstantIndices")):
        type = as_ours(type)
        if depth and isinstance(type, StructType) and 0 <= number < len(type.members):
            offset += layout_of(type).offsets[number]
            type = type.members.data[number]
            continue
        if depth and isinstance(type, ArrayType):
            type = type.element
        elif depth:
            raise CannotExpand(f"it has an index that picks no member of {type}")
        if number == DYNAMIC:
            scales.append(layout_of(type).size)
        else:
            offset += number * layout_of(type).size
    flags = number_of(op, "noWrapFlags", 0)
    if op.get_attr_or_prop("inbounds") is not None:
        flags |= GEP_FLAGS["inbounds"]
    indices = [code.resize(each, i64) for each in operands]
    pointer = derive(code, base, Step(offset, scales, flags), indices)
    return code.spread(pointer, held_as(op.results[0].type))


def root_of(pointer: SSAValue) -> SSAValue:
    while isinstance(pointer.owner, Derived):
        pointer = pointer.owner.operands[0]
    return pointer


def _terms(code: CoreBuilder, derived: Derived, unit: int) -> list[SSAValue]:
    """The summands of the distance, in units of so many bytes."""
    step, type = derived.step, derived.results[0].type
    terms = [
        code.arith("muli", code.spread(index, type), scale // unit, step.overflow)
        for index, scale in zip(derived.operands[1:], step.scales, strict=True)
    ]
    if step.offset:
        terms.append(code.constant(step.offset // unit, type))
    return terms


def _distance(code: CoreBuilder, derived: Derived, unit: int) -> SSAValue:
    distance, *others = _terms(code, derived, unit)
    for term in others:
        distance = code.arith("addi", distance, term, derived.step.overflow)
    return distance


def _leaves_bounds(
    code: CoreBuilder, start: SSAValue, distance: SSAValue, count: SSAValue
) -> SSAValue:
    """What `inbounds` rules out: a move from or to a place that is neither inside nor the end."""
    end = code.arith("addi", start, distance)
    count = code.arith("maxsi", count, 0)
    is_outside = code.arith(
        "ori", code.compare("ugt", start, count), code.compare("ugt", end, count)
    )
    return code.arith("andi", is_outside, code.compare("ne", distance, 0))


class Element(NamedTuple):
    """An element of a memref."""

    memref: SSAValue
    position: SSAValue


def _elements(code: CoreBuilder, root: SSAValue, pointer: SSAValue, element: Attribute) -> Leaves:
    type = MemRefType(element, [DYNAMIC_INDEX])
    return heap_op(code, "elements", [root, pointer], type, i64, i64)


def _advance(
    code: CoreBuilder,
    derived: Derived,
    start: SSAValue,
    count: SSAValue,
    unit: int,
    is_accessed: bool,
) -> SSAValue:
    """The number of the element at a derived pointer, from that of its base."""

    def poison_if(condition: SSAValue, position: SSAValue) -> SSAValue:
        # Where poison is not followed, the access must fail all the same.
        return code.select(condition, code.arith("addi", code.poison(i64), _FAR_OUTSIDE), position)

    outer, code.location = code.location, derived.location
    distance = _distance(code, derived, unit)
    if derived.step.has("inbounds") and is_accessed:
        # The access checks the result. What is left does not depend on the indices.
        start = poison_if(code.compare("ugt", start, count), start)
    position = code.arith("addi", start, distance)
    if derived.step.has("inbounds") and not is_accessed:
        position = poison_if(_leaves_bounds(code, start, distance, count), position)
    if derived.step.has("nuw"):
        position = poison_if(code.compare("slt", distance, 0), position)
    code.location = outer
    return position


def locate(
    code: CoreBuilder,
    pointer: SSAValue,
    element: Attribute,
    alignment: int = 1,
    *,
    may_be_unused: bool = False,
    root: SSAValue | None = None,
) -> Element:
    """Where an access of such elements starts. One whose mask is empty `may_be_unused`."""
    size = layout_of(element).size
    chain: list[Derived] = []
    anchor = pointer
    while isinstance(anchor.owner, Derived) and anchor.owner.step.is_in_units_of(size):
        chain.insert(0, anchor.owner)
        anchor = anchor.owner.operands[0]
    memref, position, count = _elements(code, root or root_of(anchor), anchor, element)
    for derived in chain:
        is_accessed = derived is chain[-1] and not may_be_unused
        position = _advance(code, derived, position, count, size, is_accessed)
    if not may_be_unused:
        position.name_hint = pointer.name_hint or "pointer"
        # Steps of whole elements do not change an alignment that is no more than theirs.
        aligned = [] if alignment == 1 else [anchor if alignment <= size else pointer]
        heap_op(code, "require", [position, count, *aligned], alignment=IntegerAttr(alignment, i64))
    return Element(memref, code.resize(position, INDEX))


def _address(code: CoreBuilder, derived: Derived) -> SSAValue:
    step, type = derived.step, derived.results[0].type
    base, root = derived.operands[0], root_of(derived.operands[0])
    distance = _distance(code, derived, 1)
    flags = step.overflow & OVERFLOW_FLAGS["nuw"]
    address = code.arith("addi", code.spread(base, type), distance, flags)
    if not step.has("inbounds"):
        return address
    bases = code.lanes(base)
    roots = code.lanes(root) if root.type == base.type else [root] * len(bases)
    found = [_elements(code, *pair, i8) for pair in zip(roots, bases, strict=True)]
    starts, counts = (
        code.spread(code.from_lanes([each[number] for each in found], base.type), type)
        for number in (1, 2)
    )
    return code.poison_if(_leaves_bounds(code, starts, distance, counts), address)


def compute_addresses(code: CoreBuilder, function: Operation) -> None:
    """Replace each derived pointer that is used as a value by the arithmetic that gives it."""
    pending = [op for op in function.walk() if isinstance(op, Derived)]
    while pending:
        # Those with no derived users go first: their bases are still derived, and lead to the root.
        waiting: list[Derived] = []
        for derived in reversed(pending):
            [result] = derived.results
            if any(isinstance(use.operation, Derived) for use in result.uses):
                waiting.insert(0, derived)
                continue
            assert derived.parent is not None
            if result.first_use is not None:
                code.location = derived.location
                with code.inside(derived.parent, derived):
                    result.replace_all_uses_with(_address(code, derived))
            derived.parent.erase_op(derived)
        pending = waiting
