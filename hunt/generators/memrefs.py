"""Buffers: loads and stores, views of views, local buffers and atomics."""

from dataclasses import replace

from .combining import arithmetic
from .draft import Draft
from .families import Family
from .slices import factors, slice_of, write_reshape
from .values import BOOLEAN, DYNAMIC, INDEX, Value, ValueType, affine_map, listed

feature = Family("memrefs", "memrefs memrefs memrefs integers loops branches", "memref.")


def contiguous(draft: Draft, least_rank: int = 1) -> Value:
    """A buffer with the default layout."""
    memory = draft.shaped("memref", least_rank)
    return memory if memory.type.layout is None else draft.argument(memory.type.held_in("memref"))


def _load(draft: Draft, memory: Value, place: str | None = None) -> Value:
    place = place or draft.positions(memory.shape)
    return draft.let(f"memref.load {memory}{place} : {memory.type}", memory.type.scalar)


def _store(draft: Draft, memory: Value, place: str | None = None) -> None:
    value, place = draft.value(memory.type.scalar), place or draft.positions(memory.shape)
    draft.do(f"memref.store {value}, {memory}{place} : {memory.type}")


def _copy(draft: Draft, source: Value, target: Value) -> None:
    draft.do(f"memref.copy {source}, {target} : {source.type} to {target.type}")


def _access(draft: Draft, view: Value) -> None:
    """Use a view in one of the ways into which it can be folded."""
    kind = draft.word("load load store store copy vector affine")
    zeros = f"[{listed(draft.index(0) for _ in view.shape)}]"
    if kind == "vector" and view.type.strides_and_offset[0][-1] == 1:
        lanes = [draft.between(1, size) for size in view.shape[-draft.between(1, 2) :]]
        type = view.type.held_in("vector").shaped(lanes)
        if draft.flip():
            draft.let(f"vector.load {view}{zeros} : {view.type}, {type}", type)
        else:
            draft.do(f"vector.store {draft.value(type)}, {view}{zeros} : {view.type}, {type}")
    elif kind == "affine":
        place = listed(draft.between(0, size - 1) for size in view.shape)
        draft.let(f"affine.load {view}[{place}] : {view.type}", view.type.scalar)
    elif kind == "copy":
        _copy(draft, view, draft.private_argument(view.type.held_in("memref")))
    elif kind == "store":
        _store(draft, view)
    else:
        _load(draft, view)


@feature("load")
def load(draft: Draft, op: str) -> None:
    _load(draft, draft.shaped("memref"))


@feature("store")
def store(draft: Draft, op: str) -> None:
    _store(draft, draft.shaped("memref"))


@feature("load/again")
def load_around_a_store(draft: Draft, op: str) -> None:
    """The same element twice, with a store between that may or may not change it."""
    memory = draft.shaped("memref")
    place = draft.positions(memory.shape)
    draft.pick((_load, _store))(draft, memory, place)
    between = draft.word("nothing same other other")
    if between == "same":
        _store(draft, memory, place)
    elif between == "other":
        # Other values in the subscripts, which some inputs make the same element.
        _store(draft, memory, f"[{listed(draft.small(0, size - 1) for size in memory.shape)}]")
    _load(draft, memory, place)


@feature("copy")
def copy(draft: Draft, op: str) -> None:
    source = draft.shaped("memref")
    _copy(draft, source, draft.private_argument(source.type.held_in("memref")))


@feature("alloc alloca dealloc")
def local_buffer(draft: Draft, op: str) -> None:
    source = draft.shaped("memref")
    type = source.type.held_in("memref")
    memory = draft.let(f"{'memref.alloc' if op == 'memref.dealloc' else op}() : {type}", type)
    _copy(draft, source, memory)
    _store(draft, memory)
    _load(draft, memory)
    if op == "memref.dealloc":
        draft.do(f"{op} {draft.hide(memory)} : {type}")


@feature("alloca/variables")
def local_variables(draft: Draft, op: str) -> None:
    """A buffer with constant subscripts, which can become values."""
    type = ValueType(draft.element(), draft.pick(((), (1,), (2,))), "memref")
    memory = draft.let(f"{op}() : {type}", type)
    places = [f"[{draft.index(at)}]" for size in type.shape for at in range(size)] or ["[]"]
    for place in places:
        _store(draft, memory, place)
    draft.grow()
    _load(draft, memory, draft.pick(places))


@feature("subview")
def subview(draft: Draft, op: str) -> None:
    view = draft.shaped("memref")
    for _ in range(draft.between(1, 2)):
        part = slice_of(draft, view.shape)
        strides, offset = view.type.strides_and_offset
        for start, stride in zip(part.offsets, strides, strict=True):
            if isinstance(start, int) and stride is not None and offset is not None:
                offset += start * stride
            else:
                offset = None
        scaled = [stride and stride * by for stride, by in zip(strides, part.strides, strict=True)]
        layout = tuple(scaled[axis] for axis in part.kept), offset
        type = replace(view.type, shape=part.shape, layout=layout)
        view = draft.let(f"{op} {view}{part} : {view.type} to {type}", type)
    _access(draft, view)


@feature("expand_shape collapse_shape")
def reassociate(draft: Draft, op: str) -> None:
    source = contiguous(draft, 1 if op == "memref.expand_shape" else 2)
    _access(draft, write_reshape(draft, op, source))


@feature("transpose")
def transpose(draft: Draft, op: str) -> None:
    source = draft.shaped("memref", 2)
    order = draft.permutation(source.type.rank)
    strides, offset = source.type.strides_and_offset
    shape = tuple(source.shape[axis] for axis in order)
    type = replace(source.type, shape=shape, layout=(tuple(strides[at] for at in order), offset))
    map = affine_map(len(order), order).removeprefix("affine_map<")[:-1]
    _access(draft, draft.let(f"{op} {source} {map} : {source.type} to {type}", type))


@feature("reinterpret_cast")
def reinterpret(draft: Draft, op: str) -> None:
    source = contiguous(draft)
    count = source.type.count
    stride = draft.pick((1, 1, 2, -1))
    size = draft.between(1, (count - 1) // abs(stride) + 1)
    offset = draft.between(0, count - 1 - (size - 1) * abs(stride))
    if stride < 0:
        offset += size - 1
    type = replace(source.type, shape=(size,), layout=((stride,), offset))
    layout = f"offset: [{offset}], sizes: [{size}], strides: [{stride}]"
    _access(draft, draft.let(f"{op} {source} to {layout} : {source.type} to {type}", type))


@feature("reshape")
def reshape(draft: Draft, op: str) -> None:
    source, sizes_type = contiguous(draft), ValueType("index", (2,), "memref")
    type = source.type.shaped(factors(draft, source.type.count))
    sizes = draft.hide(draft.let(f"memref.alloca() : {sizes_type}", sizes_type))
    for axis, size in enumerate(type.shape):
        draft.do(f"memref.store {draft.index(size)}, {sizes}[{draft.index(axis)}] : {sizes_type}")
    _access(
        draft, draft.let(f"{op} {source}({sizes}) : ({source.type}, {sizes_type}) -> {type}", type)
    )


@feature("view")
def view_of_bytes(draft: Draft, op: str) -> None:
    bytes, type = ValueType("i8", (32,), "memref"), ValueType("i32", (2, 2), "memref")
    arena = draft.hide(draft.let(f"memref.alloc() : {bytes}", bytes))
    shift = draft.index(4 * draft.between(0, 4))
    view = draft.let(f"{op} {arena}[{shift}][] : {bytes} to {type}", type)
    _copy(draft, draft.argument(type), view)
    _load(draft, view)


@feature("cast dim rank")
def forget_sizes(draft: Draft, op: str) -> None:
    source = contiguous(draft)
    type = source.type.shaped([DYNAMIC] * source.type.rank)
    view = draft.hide(draft.cast("memref.cast", source, type))
    if op == "memref.cast":
        draft.pick((_load, _store))(draft, view, draft.positions(source.shape))
    elif op == "memref.dim":
        draft.let(f"{op} {view}, {draft.position(type.rank)} : {type}", INDEX)
    else:
        draft.let(f"{op} {view} : {type}", INDEX)


@feature("alloc/dynamic realloc")
def dynamic_buffer(draft: Draft, op: str) -> None:
    type, first = ValueType(draft.element(), (DYNAMIC,), "memref"), f"[{draft.index(0)}]"
    size = draft.small(1, 4) if draft.flip() else draft.index(draft.size())
    memory = draft.hide(draft.let(f"memref.alloc({size}) : {type}", type))
    _store(draft, memory, first)
    if op == "memref.realloc":
        memory = draft.hide(
            draft.let(f"{op} {memory}({draft.small(1, 6)}) : {type} to {type}", type)
        )
    _load(draft, memory, first)
    draft.let(f"memref.dim {memory}, {draft.index(0)} : {type}", INDEX)


@feature("extract_strided_metadata")
def metadata(draft: Draft, op: str) -> None:
    source = draft.shaped("memref")
    types = [source.type.shaped(()), *[INDEX] * (1 + 2 * source.type.rank)]
    base, *_ = draft.let_all(f"{op} {source} : {source.type} -> {listed(types)}", types)
    draft.hide(base)


@feature("extract_aligned_pointer_as_index")
def same_allocation(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), (2,), "memref")
    buffers = [draft.hide(draft.let(f"memref.alloc() : {type}", type)) for _ in range(2)]
    addresses = [draft.let(f"{op} {draft.pick(buffers)} : {type} -> index", INDEX) for _ in buffers]
    draft.let(f"arith.cmpi eq, {listed(addresses)} : index", BOOLEAN)


@feature("assume_alignment distinct_objects memory_space_cast prefetch")
def hint(draft: Draft, op: str) -> None:
    memory = draft.private_argument(ValueType(draft.element(), draft.shape(), "memref"))
    type, place = memory.type, draft.positions(memory.shape)
    if op == "memref.prefetch":
        draft.do(f"{op} {memory}{place}, read, locality<1>, data : {type}")
    elif op == "memref.assume_alignment":
        memory = draft.let(f"{op} {memory}, 1 : {type}", type)
    elif op == "memref.distinct_objects":
        memory = draft.op(op, memory)
    else:
        far = ValueType(f"{str(type)[:-1]}, 1>")
        memory = draft.cast(op, draft.hide(draft.cast(op, memory, far)), type)
    _load(draft, memory, place)


@feature("atomic_rmw")
def atomic(draft: Draft, op: str) -> None:
    memory = draft.shaped("memref")
    type = memory.type.scalar
    kinds = "addi muli maxs maxu mins minu ori andi xori assign"
    if type.is_float:
        kinds = "addf mulf maximumf minimumf maxnumf minnumf assign"
    operands = f"{draft.value(type)}, {memory}{draft.positions(memory.shape)}"
    draft.let(f"{op} {draft.word(kinds)} {operands} : ({type}, {memory.type}) -> {type}", type)


@feature("generic_atomic_rmw")
def generic_atomic(draft: Draft, op: str) -> None:
    memory = draft.shaped("memref")
    type = memory.type.scalar
    old = draft.fresh(type)
    with draft.block(is_scalar=True) as body:
        draft.do(f"^bb0({old}: {type}):")
        draft.do(f"memref.atomic_yield {arithmetic(draft, old, draft.value(type))} : {type}")
    draft.let(f"{op} {memory}{draft.positions(memory.shape)} : {memory.type} {body}", type)
