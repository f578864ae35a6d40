"""MLIR's calling conventions: which function of builtin types a lowered one stands for.

Whether descriptors are expanded or packed, the leaves of a lowered signature are those of its
types, one after the other. What must be found are these types.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    FunctionType,
    MemRefType,
    UnrankedMemRefType,
    i8,
    i64,
)
from xdsl.ir import Attribute, Region, SSAValue

from ...dialects.extending import element_type_of, is_memref, is_tensor, shape_of
from ...passes.lift_branches import jumps_of
from ...semantics import CannotExpand
from .code import numbers_of
from .descriptors import are_alike, lowered, strided_memref
from .layout import as_ours, is_pointer, members_of, written_leaves
from .types import ArrayType

_MOST_PLACEMENTS = 3**7


class Convention(NamedTuple):
    type: FunctionType
    bare_inputs: frozenset[int] = frozenset()
    """The memref arguments that are passed as one pointer."""
    has_bare_results: bool = False

    def lowered_inputs(self) -> list[Attribute]:
        numbered = enumerate(self.type.inputs)
        return [lowered(type, is_bare=number in self.bare_inputs) for number, type in numbered]

    def lowered_outputs(self) -> list[Attribute]:
        return [lowered(type, is_bare=self.has_bare_results) for type in self.type.outputs]

    def fits(self, inputs: Sequence[Attribute], outputs: Sequence[Attribute]) -> bool:
        """Whether it gives a function of these types."""
        return are_alike(self.lowered_inputs(), inputs) and are_alike(
            self.lowered_outputs(), outputs
        )


def grouped(leaves: Sequence[SSAValue], types: Sequence[Attribute]) -> list[list[SSAValue]]:
    """The leaves of each of these types."""
    remaining = iter(leaves)
    return [list(islice(remaining, len(written_leaves(type)))) for type in types]


def _as_memref(type: Attribute, *, is_given: bool, is_bare: bool) -> Attribute:
    """Bufferization has chosen a layout that we cannot see.

    Any will take a dense memref. One that we are given we read as its descriptor has it.
    """
    if not is_tensor(type):
        return type
    element, shape = element_type_of(type), shape_of(type)
    if shape is None:
        return UnrankedMemRefType.from_type(element)
    if is_bare or not is_given:
        return MemRefType(element, shape)
    return strided_memref(element, len(shape))


def _placements(old: FunctionType) -> Iterator[tuple[list[Attribute], list[Attribute]]]:
    """The results that may still be returned, and those that may have become arguments."""
    results = old.outputs.data
    choices = [
        ("kept", "moved", "dropped") if is_tensor(t) or is_memref(t) else ("kept",) for t in results
    ]
    for fates in islice(product(*choices), _MOST_PLACEMENTS):
        rows = list(zip(results, fates, strict=True))
        yield [t for t, fate in rows if fate == "kept"], [t for t, fate in rows if fate == "moved"]


def convention_from(
    old: FunctionType, inputs: Sequence[Attribute], outputs: Sequence[Attribute], *, is_ours: bool
) -> Convention:
    """How a function with these types is called, if it once had the type `old`.

    If it `is_ours`, we call it. Otherwise it is an external one, which the program calls.
    """
    found: set[Convention] = set()
    for kept, moved in _placements(old):
        for is_bare in (False, True):
            arguments = [
                _as_memref(t, is_given=not is_ours, is_bare=is_bare) for t in (*old.inputs, *moved)
            ]
            results = [_as_memref(t, is_given=is_ours, is_bare=is_bare) for t in kept]
            bare = frozenset(range(len(arguments)) if is_bare else ())
            candidate = Convention(FunctionType.from_lists(arguments, results), bare, is_bare)
            if candidate.fits(inputs, outputs):
                found.add(candidate)
                break
    if len(found) != 1:
        how = "in several ways" if found else "under no calling convention with 64-bit indices"
        raise CannotExpand(f"its type follows from {old} {how}")
    return found.pop()


def _descriptor_rank(type: Attribute) -> int | None:
    members = [as_ours(each) for each in members_of(type) or ()]
    last = members[-1] if len(members) == 5 else None
    rank = last.length.data if isinstance(last, ArrayType) else 0
    return rank if members and are_alike([lowered(strided_memref(i64, rank))], [type]) else None


class _Uses:
    """Groups the values of a body that may hold the same pointer, and notes what each accesses."""

    def __init__(self, body: Region) -> None:
        self._leaders: dict[SSAValue, SSAValue] = {}
        accesses: list[tuple[SSAValue, Attribute]] = []
        for op in body.walk():
            values = [each for each in (*op.operands, *op.results) if _holds_pointer(each.type)]
            if op.successors:
                for target, passed in jumps_of(op):
                    for pair in zip(target.args, passed, strict=True):
                        self._join(pair)
            elif op.name == "llvm.load":
                accesses.append((op.operands[0], op.results[0].type))
            elif op.name == "llvm.store":
                accesses.append((op.operands[1], op.operands[0].type))
            elif op.name in ("llvm.atomicrmw", "llvm.cmpxchg"):
                accesses.append((op.operands[0], op.operands[1].type))
            elif op.name.startswith("llvm.intr.masked."):
                vector = op.results[0] if op.results else op.operands[0]
                accesses += [(values[0], vector.type)]
            elif not op.name.endswith("call"):
                self._join(values)
        self._elements: dict[SSAValue, set[Attribute]] = {}
        for pointer, type in accesses:
            self._elements.setdefault(self._leader(pointer), set()).add(element_type_of(type))

    def _leader(self, value: SSAValue) -> SSAValue:
        path: list[SSAValue] = []
        while value in self._leaders:
            path.append(value)
            value = self._leaders[value]
        self._leaders.update(dict.fromkeys(path, value))
        return value

    def _join(self, values: Sequence[SSAValue]) -> None:
        for value in values[1:]:
            if (leader := self._leader(value)) is not self._leader(values[0]):
                self._leaders[leader] = self._leader(values[0])

    def element_at(self, pointer: SSAValue) -> Attribute | None:
        """The one type of numbers that are accessed through it."""
        elements = self._elements.get(self._leader(pointer), set())
        if len(elements) != 1 or any(each.name.startswith("llvm.") for each in elements):
            return None
        return next(iter(elements))


def _holds_pointer(type: Attribute) -> bool:
    """Packed results do not count: their pointers have nothing to do with each other."""
    return is_pointer(type) or _descriptor_rank(type) is not None


def has_pointers(types: Sequence[Attribute]) -> bool:
    return any(is_pointer(leaf) for type in types for leaf in written_leaves(type))


def _rank_that_starts_at(argument: SSAValue) -> int | None:
    """The rank of the descriptor into which the argument is put as its first pointer."""
    for use in argument.uses:
        op = use.operation
        if op.name == "llvm.insertvalue" and list(numbers_of(op, "position")) == [0]:
            return _descriptor_rank(op.results[0].type)
    return None


def _returned_memrefs(value: SSAValue, uses: _Uses) -> list[Attribute]:
    if (rank := _descriptor_rank(value.type)) is not None:
        if (element := uses.element_at(value)) is None:
            raise CannotExpand("its body does not show the type of the elements of its result")
        return [strided_memref(element, rank)]
    if not has_pointers([value.type]):
        return list(written_leaves(value.type))
    members: dict[int, SSAValue] = {}
    count = len(members_of(value.type) or ())
    while (op := getattr(value, "op", None)) is not None and op.name == "llvm.insertvalue":
        if len(position := numbers_of(op, "position")) == 1:
            members.setdefault(position[0], op.operands[1])
        value = op.operands[0]
    if not count or len(members) != count:
        raise CannotExpand("it returns a pointer, and we cannot tell how much of it is the result")
    return [type for at in range(count) for type in _returned_memrefs(members[at], uses)]


def guessed_convention(body: Region) -> Convention:
    """Where the old type is not known, a pointer is a memref of the numbers that it accesses."""
    assert body.first_block is not None
    uses, pending = _Uses(body), list[SSAValue](body.first_block.args)
    inputs: list[Attribute] = []
    bare: set[int] = set()
    while pending:
        argument, count = pending[0], 1
        if not has_pointers([argument.type]):
            inputs += written_leaves(argument.type)
        elif not is_pointer(argument.type):
            raise CannotExpand(f"it takes {argument.type}")
        else:
            element = uses.element_at(argument)
            if (rank := _rank_that_starts_at(argument)) is None:
                bare.add(len(inputs))
                inputs.append(MemRefType(element or i8, [DYNAMIC_INDEX]))
            elif element is None:
                raise CannotExpand(f"its body does not show the elements of argument {len(inputs)}")
            else:
                inputs.append(MemRefType(element, [DYNAMIC_INDEX] * rank))
                count = 3 + 2 * rank
        del pending[:count]
    returns = (op for block in body.blocks for op in block.ops if op.name.endswith(".return"))
    returned = next((op.operands for op in returns), ())
    outputs = [type for value in returned for type in _returned_memrefs(value, uses)]
    return Convention(FunctionType.from_lists(inputs, outputs), frozenset(bare))
