"""Sizes and offsets in bytes, as far as types and constants give them."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from operator import add, mul, sub

from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, DenseArrayBase, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.utils.hints import isa

from ...dialects.types import element_type_of, shape_of, width_of
from ...semantics.buffer_rules import element_bits
from ...semantics.integer_ops import constant_of, integer_operation
from ...semantics.layouts import has_identity_layout, strided_layout

# The number of each op's first operand that gives a dynamic size of its result.
FIRST_SIZE = {"tensor.empty": 0, "memref.alloc": 0, "memref.alloca": 0, "memref.view": 2}
# The result of these may be larger than their operand.
RESIZING_CASTS = ("memref.reinterpret_cast", "memref.reshape", "builtin.unrealized_conversion_cast")

_ARITHMETIC = {"add": add, "sub": sub, "mul": mul, "and": int.__and__}
# These are only evaluated for operands on which signed and unsigned agree.
_ON_SMALL_NATURALS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("divu", "divs", "floordivs"), int.__floordiv__),
    **dict.fromkeys(("remu", "rems"), int.__mod__),
    **dict.fromkeys(("casts", "castu"), int),
    "shl": int.__lshift__,
}
_MAPS = {"affine.apply": min, "affine.min": min, "affine.max": max}


def is_arithmetic(value: SSAValue) -> bool:
    """Whether `Constants` can compute `value` from the operands of its op."""
    op = value.owner
    if not isinstance(op, Operation):
        return False
    name = integer_operation(op)
    return name in _ARITHMETIC or name in _ON_SMALL_NATURALS or op.name in _MAPS


class Constants:
    """The values of constant arithmetic on indices. `given` adds values that are taken as known."""

    def __init__(self, given: Mapping[SSAValue, int] | None = None) -> None:
        self._known: dict[SSAValue, int | None] = dict(given or {})

    def __call__(self, value: SSAValue | int) -> int | None:
        if isinstance(value, int):
            return value
        pending, entered = [value], set[SSAValue]()
        while pending:
            current = pending.pop()
            op = current.owner
            if current in self._known:
                continue
            if not isinstance(op, Operation) or not is_arithmetic(current):
                self._known[current] = constant_of(current)
            elif current not in entered:
                entered.add(current)
                pending += (current, *op.operands)
            else:
                known = [n for v in op.operands if (n := self._known.get(v)) is not None]
                is_known = len(known) == len(op.operands)
                self._known[current] = _evaluate(op, known) if is_known else None
        return self._known[value]

    def of_all(self, values: Sequence[SSAValue | int]) -> list[int] | None:
        """None unless every one is known."""
        known = [number for number in map(self, values) if number is not None]
        return known if len(known) == len(values) else None


def evaluate_map(map: AffineMap, operands: Sequence[int]) -> Sequence[int] | None:
    """The results of `map`. None if it divides by zero."""
    try:
        return map.eval(operands[: map.num_dims], operands[map.num_dims :])
    except ZeroDivisionError:
        return None


def _evaluate(op: Operation, operands: list[int]) -> int | None:
    result: int
    name = integer_operation(op)
    if name in _ARITHMETIC:
        result = _ARITHMETIC[name](*operands)
    elif name in _ON_SMALL_NATURALS:
        is_small = all(n >= 0 and _fits(n, op.operands[0]) for n in operands)
        if not is_small or operands[1:] == [0] or (name == "shl" and operands[1] >= 64):
            return None
        result = _ON_SMALL_NATURALS[name](*operands)
    else:
        map = op.get_attr_or_prop("map")
        assert isinstance(map, AffineMapAttr)
        if not (results := evaluate_map(map.data, operands)):
            return None
        result = _MAPS[op.name](results)
    return result if _fits(result, op.results[0]) else None


def _fits(number: int, value: SSAValue) -> bool:
    """Whether the type of `value` holds `number` as a signed integer."""
    width = width_of(value.type)
    return width is not None and max(number, ~number).bit_length() < width


def slice_lists(op: Operation) -> list[list[SSAValue | int]]:
    """The offsets, sizes and strides of a `memref.subview` or `memref.reinterpret_cast`."""
    dynamic = iter(op.operands[1:])
    lists: list[list[SSAValue | int]] = []
    for name in ("static_offsets", "static_sizes", "static_strides"):
        static = op.properties[name]
        assert isinstance(static, DenseArrayBase)
        lists.append([next(dynamic) if n == DYNAMIC_INDEX else int(n) for n in static.get_values()])
    return lists


def sizes_of(value: SSAValue) -> list[SSAValue | int | None]:
    """The size of each dimension: from the type, or the operand that gives it, or else None."""
    op = value.owner
    first = FIRST_SIZE.get(op.name) if isinstance(op, Operation) else None
    operands = iter(op.operands[first:] if isinstance(op, Operation) and first is not None else ())
    return [size if size >= 0 else next(operands, None) for size in shape_of(value.type) or ()]


def bytes_of(elements: int, bits: int) -> int:
    """The whole bytes that hold so many elements."""
    return -(-elements * bits // 8)


def static_size(value: SSAValue, *, packed: bool = False) -> int | None:
    """The bytes of a tensor or memref. With `packed`, elements below 8 bits share bytes."""
    type = value.type
    if shape_of(type) is None or (bits := element_bits(value, packed=packed)) is None:
        return None
    known = [constant_of(n) if isinstance(n, SSAValue) else n for n in sizes_of(value)]
    if 0 in known:
        return 0
    shape = [size for size in known if size is not None and size > 0]
    if len(shape) < len(known):
        return None
    if not isa(type, MemRefType) or has_identity_layout(type):
        return bytes_of(prod(shape), bits)
    # With a layout, the storage reaches as far as the last element.
    last, strides = strided_layout(type) or (None, [])
    for size, stride in zip(shape, strides, strict=False):
        if last is None or stride is None:
            return None
        last += max(0, (size - 1) * stride)
    return None if last is None else bytes_of(last + 1, bits)


def is_whole_view(view: SSAValue, root: SSAValue) -> bool:
    """Whether a slice or a cast has all bytes of `root` in their order, by the types alone."""
    is_plain = all(isa(v.type, MemRefType) and has_identity_layout(v.type) for v in (view, root))
    if not is_plain or element_type_of(view.type) != element_type_of(root.type):
        return False
    return (size := static_size(view)) is not None and size == static_size(root)


def span_of(value: SSAValue, constants: Constants, *, packed: bool) -> tuple[int, int] | None:
    """The first byte of a cast, or of a subview of a plain 1-D memref, and the byte after its last.

    They count from the memref's base pointer, which only `memref.view` moves.
    """
    op, bits = value.owner, element_bits(value, packed=packed)
    if not isinstance(op, Operation) or bits is None:
        return None
    if op.name not in ("memref.subview", "memref.reinterpret_cast"):
        size = static_size(value, packed=packed)
        return None if size is None else (0, size)
    offsets, sizes, strides = map(constants.of_all, slice_lists(op))
    if offsets is None or sizes is None or strides is None:
        return None
    steps = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    first = offsets[0] + sum(step for step in steps if step < 0)
    last = offsets[0] + sum(step for step in steps if step > 0)
    return (0, 0) if 0 in sizes else (first * bits // 8, bytes_of(last + 1, bits))
