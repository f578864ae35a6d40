"""Loads, stores, atomics, the stack, and the intrinsics that copy or fill memory."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IntegerType,
    MemRefType,
    StridedLayoutAttr,
    VectorType,
    i1,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ...dialects.extending import element_type_of
from ...semantics import CannotExpand
from .code import INDEX, CoreBuilder, Leaves, defines, number_of, op_class
from .enums import ATOMIC_OPERATIONS, OVERFLOW_FLAGS
from .heap_ops import heap_op
from .layout import bits_of, held_as, lane_count, layout_of, leaves_in_memory
from .pointers import Element, Step, derive, locate, root_of
from .scalars import packed, saturated, unpacked

BYTES = MemRefType(i8, [DYNAMIC_INDEX])
_WHOLE_BYTES = (8, 16, 32, 64)
_WORD = 64


def _is_plain(type: Attribute) -> bool:
    """Whether it lies in memory as the elements of a memref do."""
    return bits_of(type) in _WHOLE_BYTES or type == i1


def _words(type: Attribute) -> tuple[IntegerType, int]:
    """The integers in which the bits of any other type are stored, and how many there are."""
    width = bits_of(type) * lane_count(type)
    if isa(type, VectorType):
        return i8, -(-width // 8)
    word = IntegerType(min(8 * layout_of(type).size, _WORD))
    return word, -(-width // word.bitwidth)


def _word_places(
    code: CoreBuilder, pointer: SSAValue, type: Attribute, alignment: int
) -> list[Element]:
    word, count = _words(type)
    view, first = locate(code, pointer, word, alignment)
    return [Element(view, code.arith("addi", first, number)) for number in range(count)]


def _load_leaf(code: CoreBuilder, pointer: SSAValue, type: Attribute, alignment: int) -> SSAValue:
    if _is_plain(type):
        place = locate(code, pointer, element_type_of(type), alignment)
        name = "vector.load" if isa(type, VectorType) else "memref.load"
        return code.op(name, *place, type=type)
    word, count = _words(type)
    places = _word_places(code, pointer, type, alignment)
    bits = code.constant(0, IntegerType(word.bitwidth * count))
    for number, place in enumerate(places):
        loaded = code.resize(code.op("memref.load", *place, type=word), bits.type, is_signed=False)
        bits = code.arith("ori", bits, code.arith("shli", loaded, number * word.bitwidth))
    return unpacked(code, bits, type)


def _store_leaf(code: CoreBuilder, value: SSAValue, pointer: SSAValue, alignment: int) -> None:
    type = value.type
    if _is_plain(type):
        place = locate(code, pointer, element_type_of(type), alignment)
        code.make("vector.store" if isa(type, VectorType) else "memref.store", [value, *place])
        return
    word, count = _words(type)
    # LLVM leaves the spare bits open. A memref of narrow integers has their signs there.
    is_signed = isa(type, IntegerType)
    bits = code.resize(packed(code, value), IntegerType(word.bitwidth * count), is_signed=is_signed)
    for number, place in enumerate(_word_places(code, pointer, type, alignment)):
        piece = code.resize(code.arith("shrui", bits, number * word.bitwidth), word)
        code.make("memref.store", [piece, *place])


def load(
    code: CoreBuilder, pointer: SSAValue, type: Attribute, alignment: int = 1
) -> list[SSAValue]:
    """The leaves of the value at the pointer."""
    return [
        _load_leaf(code, derive(code, pointer, Step(offset)), leaf, 1 if offset else alignment)
        for leaf, offset in leaves_in_memory(type)
    ]


def store(
    code: CoreBuilder, leaves: Leaves, pointer: SSAValue, type: Attribute, alignment: int = 1
) -> None:
    for value, (_, offset) in zip(leaves, leaves_in_memory(type), strict=True):
        _store_leaf(code, value, derive(code, pointer, Step(offset)), 1 if offset else alignment)


def _alignment(op: Operation, type: Attribute) -> int:
    """If none is stated, only a vector needs its own: the core lets a number lie anywhere."""
    if stated := number_of(op, "alignment", 0):
        return stated
    if isa(type, VectorType) and not any(type.get_scalable_dims()):
        return layout_of(type).alignment
    return 1


@defines("load")
def load_op(op: Operation, code: CoreBuilder, pointer: SSAValue) -> Leaves:
    type = op.results[0].type
    return load(code, pointer, type, _alignment(op, type))


@defines("store")
def store_op(op: Operation, code: CoreBuilder, *operands: SSAValue) -> None:
    *leaves, pointer = operands
    type = op.operands[0].type
    if number_of(op, "ordering", 0):
        _atomically(op, code, pointer, leaves[0].type, lambda old: leaves[0])
    else:
        store(code, leaves, pointer, type, _alignment(op, type))


def _atomically(
    op: Operation,
    code: CoreBuilder,
    pointer: SSAValue,
    type: Attribute,
    update: Callable[[SSAValue], SSAValue],
) -> SSAValue:
    """Replace a value by what `update` makes of it, and give the old one."""
    alignment = _alignment(op, type)
    if isa(type, VectorType) or not _is_plain(type):
        old = _load_leaf(code, pointer, type, alignment)
        _store_leaf(code, update(old), pointer, alignment)
        return old
    place, body = locate(code, pointer, type, alignment), Block(arg_types=[type])
    with code.inside(body):
        code.make("memref.atomic_yield", [update(body.args[0])])
    atomic = op_class("memref.generic_atomic_rmw")
    made = atomic.create(operands=place, result_types=[type], regions=[Region(body)])
    return code.add(made).results[0]


_COMBINERS = {
    **{name: f"{name.strip('_')}i" for name in ("add", "sub", "_and", "_or", "_xor")},
    **{"max": "maxsi", "min": "minsi", "umax": "maxui", "umin": "minui"},
    **{f"f{name}": f"{name}f" for name in ("add", "sub", "maximum", "minimum")},
    **{"fmax": "maxnumf", "fmin": "minnumf"},
}


def _combined(code: CoreBuilder, name: str, value: SSAValue, old: SSAValue) -> SSAValue:
    if name in _COMBINERS:
        return code.arith(_COMBINERS[name], old, value)
    if name == "nand":
        return code.arith("xori", code.arith("andi", old, value), -1)
    if name == "uinc_wrap":
        return code.select(code.compare("uge", old, value), 0, code.arith("addi", old, 1))
    if name == "udec_wrap":
        wraps = code.arith("ori", code.compare("eq", old, 0), code.compare("ugt", old, value))
        return code.select(wraps, value, code.arith("subi", old, 1))
    if name == "usub_cond":
        return code.select(code.compare("ult", old, value), old, code.arith("subi", old, value))
    return saturated(code, "usub", old, value) if name == "usub_sat" else value


@defines("atomicrmw")
def atomic_update(op: Operation, code: CoreBuilder, pointer: SSAValue, value: SSAValue) -> SSAValue:
    update = partial(_combined, code, ATOMIC_OPERATIONS[number_of(op, "bin_op")], value)
    return _atomically(op, code, pointer, value.type, update)


@defines("cmpxchg")
def compare_and_exchange(
    op: Operation, code: CoreBuilder, pointer: SSAValue, expected: SSAValue, new: SSAValue
) -> Leaves:
    def update(old: SSAValue) -> SSAValue:
        return code.select(code.compare("eq", old, expected), new, old)

    old = _atomically(op, code, pointer, new.type, update)
    return [old, code.compare("eq", old, expected)]


def on_stack(code: CoreBuilder, size: SSAValue) -> SSAValue:
    """A pointer to so many new bytes, which end with the function."""
    made = code.add(memref.AllocaOp.get(i8, None, [DYNAMIC_INDEX], [code.resize(size, INDEX)]))
    return heap_op(code, "push", made.results, i64)[0]


@defines("alloca")
def alloca(op: Operation, code: CoreBuilder, count: SSAValue) -> SSAValue:
    if (type := op.get_attr_or_prop("elem_type")) is None:
        raise CannotExpand("it has no element type")
    count = code.resize(count, i64, is_signed=False)
    return on_stack(code, code.arith("muli", count, layout_of(type).size, OVERFLOW_FLAGS["nsw"]))


@defines("intr.stacksave")
def stack_save(op: Operation, code: CoreBuilder) -> Leaves:
    return heap_op(code, "depth", [], i64)


@defines("intr.stackrestore")
def stack_restore(op: Operation, code: CoreBuilder, depth: SSAValue) -> None:
    heap_op(code, "pop", [depth])


def bytes_at(code: CoreBuilder, pointer: SSAValue, length: SSAValue) -> SSAValue:
    view, start = locate(code, pointer, i8)
    type = MemRefType(i8, [DYNAMIC_INDEX], StridedLayoutAttr([1], None))
    dynamic = DenseArrayBase.from_list(i64, [DYNAMIC_INDEX])
    return code.op(
        "memref.subview",
        *(view, start, length),
        type=type,
        static_offsets=dynamic,
        static_sizes=dynamic,
        static_strides=DenseArrayBase.from_list(i64, [1]),
        operandSegmentSizes=DenseArrayBase.from_list(i32, [1, 1, 1, 0]),
    )


def copy_bytes(
    code: CoreBuilder,
    target: SSAValue,
    source: SSAValue,
    length: SSAValue,
    *,
    may_overlap: bool = True,
) -> None:
    """With no bytes to copy, the pointers may be anything."""
    length = code.resize(length, INDEX, is_signed=False)

    def copy() -> None:
        if not may_overlap:
            distance = code.resize(code.op("math.absi", code.arith("subi", target, source)), INDEX)
            is_same, is_apart = (
                code.compare("eq", distance, 0),
                code.compare("uge", distance, length),
            )
            code.require(code.arith("ori", is_same, is_apart), "the source and the target overlap")
        code.make("memref.copy", [bytes_at(code, each, length) for each in (source, target)])

    code.branch(code.compare("ne", length, 0), copy)


def fill_bytes(code: CoreBuilder, target: SSAValue, byte: SSAValue, length: SSAValue) -> None:
    length = code.resize(length, INDEX, is_signed=False)

    def fill() -> None:
        view, body = bytes_at(code, target, length), Block(arg_types=[INDEX])
        with code.inside(body):
            code.make("memref.store", [byte, view, body.args[0]])
            code.add(scf.YieldOp())
        code.add(scf.ForOp(code.constant(0, INDEX), length, code.constant(1, INDEX), [], body))

    code.branch(code.compare("ne", length, 0), fill)


def _length(op: Operation, code: CoreBuilder, operands: Leaves) -> SSAValue:
    return operands[2] if len(operands) > 2 else code.constant(number_of(op, "len"), i64)


@defines("intr.memcpy intr.memcpy.inline intr.memmove")
def memcpy(op: Operation, code: CoreBuilder, *operands: SSAValue) -> None:
    length = _length(op, code, operands)
    copy_bytes(code, operands[0], operands[1], length, may_overlap="memmove" in op.name)


@defines("intr.memset intr.memset.inline")
def memset(op: Operation, code: CoreBuilder, *operands: SSAValue) -> None:
    fill_bytes(code, operands[0], operands[1], _length(op, code, operands))


def _masked_place(code: CoreBuilder, pointer: SSAValue, vector: Attribute) -> Element:
    if not _is_plain(vector):
        raise CannotExpand(f"the lanes of {vector} are not whole bytes")
    return locate(code, pointer, element_type_of(vector), may_be_unused=True)


@defines("intr.masked.load intr.masked.expandload")
def masked_load(
    op: Operation, code: CoreBuilder, pointer: SSAValue, mask: SSAValue, *passed: SSAValue
) -> SSAValue:
    type = held_as(op.results[0].type)
    name = "vector.expandload" if "expand" in op.name else "vector.maskedload"
    otherwise = passed[0] if passed else code.poison(type)
    return code.op(name, *_masked_place(code, pointer, type), mask, otherwise)


@defines("intr.masked.store intr.masked.compressstore")
def masked_store(
    op: Operation, code: CoreBuilder, value: SSAValue, pointer: SSAValue, mask: SSAValue
) -> None:
    name = "vector.compressstore" if "compress" in op.name else "vector.maskedstore"
    code.make(name, [*_masked_place(code, pointer, value.type), mask, value])


def _lane_place(
    op: Operation, code: CoreBuilder, pointers: SSAValue, lane: int, type: Attribute
) -> Element:
    if not _is_plain(type):
        raise CannotExpand(f"a lane of {type} is not whole bytes")
    root = root_of(pointers)
    root = root if root.type == i64 else code.part(root, [lane], i64)
    return locate(code, code.part(pointers, [lane], i64), type, _alignment(op, type), root=root)


@defines("intr.masked.gather")
def gather(
    op: Operation, code: CoreBuilder, pointers: SSAValue, mask: SSAValue, *passed: SSAValue
) -> SSAValue:
    type = held_as(op.results[0].type)
    element = element_type_of(type)
    others = code.lanes(passed[0] if passed else code.poison(type))

    def load_lane(lane: int) -> Leaves:
        return [
            code.op("memref.load", *_lane_place(op, code, pointers, lane, element), type=element)
        ]

    lanes = [
        code.branch(is_set, partial(load_lane, lane), partial(list[SSAValue], [others[lane]]))[0]
        for lane, is_set in enumerate(code.lanes(mask))
    ]
    return code.from_lanes(lanes, type)


@defines("intr.masked.scatter")
def scatter(
    op: Operation, code: CoreBuilder, values: SSAValue, pointers: SSAValue, mask: SSAValue
) -> None:
    lanes = code.lanes(values)

    def store_lane(lane: int) -> None:
        value = lanes[lane]
        code.make("memref.store", [value, *_lane_place(op, code, pointers, lane, value.type)])

    for lane, is_set in enumerate(code.lanes(mask)):
        code.branch(is_set, partial(store_lane, lane))


@defines("freeze")
def freeze(op: Operation, code: CoreBuilder, *leaves: SSAValue) -> Leaves:
    return [heap_op(code, "freeze", [leaf], leaf.type)[0] for leaf in leaves]


@defines("fence intr.prefetch intr.lifetime.start intr.lifetime.end")
@defines("intr.experimental.noalias.scope.decl intr.dbg.value intr.dbg.declare intr.dbg.label")
def hint(op: Operation, code: CoreBuilder, *operands: SSAValue) -> None:
    """It changes no result."""


@defines("intr.assume")
def assume(op: Operation, code: CoreBuilder, condition: SSAValue, *bundled: SSAValue) -> None:
    code.require(condition, "what is assumed does not hold")
    if str(op.get_attr_or_prop("op_bundle_tags")) == '["align"]' and len(bundled) == 2:
        pointer, alignment = bundled
        past = code.arith("remui", pointer, code.resize(alignment, i64, is_signed=False))
        code.require(code.compare("eq", past, 0), "the pointer lacks the assumed alignment")


@defines("intr.trap intr.debugtrap intr.ubsantrap")
def trap(op: Operation, code: CoreBuilder) -> None:
    code.fail("the program traps")
