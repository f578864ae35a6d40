"""The `tensor` and `bufferization` dialects."""

from .combining import arithmetic, outcome
from .draft import Draft
from .families import FEATURES, Family
from .slices import factors, slice_of, write_reshape
from .values import BOOLEAN, DYNAMIC, INDEX, Value, ValueType, listed, types_of

feature = Family("tensors", "tensors tensors tensors linalg loops", "tensor.")
buffer_feature = Family("bufferization", "tensors memrefs", "bufferization.")


def empty(draft: Draft, type: ValueType) -> Value:
    """A tensor whose contents only the caller's op may overwrite, and none may read."""
    return draft.hide(draft.let(f"tensor.empty() : {type}", type))


def _extract(draft: Draft, source: Value) -> None:
    place = draft.positions(source.shape)
    draft.let(f"tensor.extract {source}{place} : {source.type}", source.type.scalar)


def _insert(draft: Draft, target: Value) -> Value:
    element, place = draft.value(target.type.scalar), draft.positions(target.shape)
    return draft.let(f"tensor.insert {element} into {target}{place} : {target.type}", target.type)


@feature("extract")
def extract(draft: Draft, op: str) -> None:
    _extract(draft, draft.shaped("tensor"))


@feature("insert")
def insert(draft: Draft, op: str) -> None:
    target = draft.shaped("tensor")
    changed = _insert(draft, target)
    if draft.flip():
        # To read the old tensor afterwards is what forbids an update in place.
        _extract(draft, draft.pick((target, changed)))


@feature("extract_slice")
def extract_slice(draft: Draft, op: str) -> None:
    value = draft.shaped("tensor")
    for _ in range(draft.between(1, 2)):
        part = slice_of(draft, value.shape)
        type = value.type.shaped(part.shape)
        value = draft.let(f"{op} {value}{part} : {value.type} to {type}", type)


@feature("insert_slice")
def insert_slice(draft: Draft, op: str) -> None:
    whole = draft.shaped("tensor")
    part = slice_of(draft, whole.shape)
    type = whole.type.shaped(part.shape)
    extraction = f"{part} : {whole.type} to {type}"
    match draft.word("plain own nested"):
        case "own":
            source = draft.let(f"tensor.extract_slice {whole}{extraction}", type)
            source = _insert(draft, source) if draft.flip() else source
        case "nested":
            inner = slice_of(draft, part.shape)
            piece = draft.value(type.shaped(inner.shape))
            text = f"{op} {piece} into {draft.value(type)}{inner} : {piece.type} into {type}"
            source = draft.let(text, type)
        case _:
            source = draft.value(type)
    result = draft.let(f"{op} {source} into {whole}{part} : {type} into {whole.type}", whole.type)
    if draft.chance("dynamic position"):
        draft.let(f"tensor.extract_slice {result}{extraction}", type)


@feature("expand_shape collapse_shape")
def reassociate(draft: Draft, op: str) -> None:
    result = write_reshape(draft, op, draft.shaped("tensor", 1 + (op == "tensor.collapse_shape")))
    if result.type.rank > 1 and draft.flip():
        write_reshape(draft, draft.word("tensor.expand_shape tensor.collapse_shape"), result)


def _from_elements(draft: Draft, elements: list[Value], type: ValueType) -> Value:
    return draft.let(f"tensor.from_elements {listed(elements)} : {type}", type)


@feature("reshape")
def reshape(draft: Draft, op: str) -> None:
    source = draft.shaped("tensor")
    type = source.type.shaped(factors(draft, source.type.count))
    sizes = [draft.index(size) for size in type.shape]
    shape = _from_elements(draft, sizes, ValueType("index", (2,), "tensor"))
    draft.let(f"{op} {source}({shape}) : ({source.type}, {shape.type}) -> {type}", type)


@feature("from_elements")
def from_elements(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.pick(((1,), (2,), (3,), (2, 2))), "tensor")
    _from_elements(draft, [draft.value(type.scalar) for _ in range(type.count)], type)


@feature("splat")
def splat(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.shape(), "tensor")
    draft.let(f"{op} {draft.value(type.scalar)} : {type}", type)


def _element_by_position(draft: Draft, type: ValueType, *, is_constant: bool = False) -> str:
    positions = [draft.fresh(INDEX) for _ in type.shape]
    outside = draft.value(type.scalar)
    with draft.block(*positions, is_scalar=True) as body:
        element = outside if is_constant else outcome(draft, type.scalar)
        draft.do(f"tensor.yield {element} : {type.element}")
    body.label(positions)
    return str(body)


@feature("generate", has_regions=True)
def generate(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.shape(1, 2), "tensor")
    draft.let(f"{op} {_element_by_position(draft, type)} : {type}", type)


@feature("pad", has_regions=True)
def pad(draft: Draft, op: str) -> None:
    value = draft.shaped("tensor", 1, 2)
    for _ in range(draft.pick((1, 1, 2))):
        low, high = ([draft.pick((0, 0, 1, 2)) for _ in value.shape] for _ in range(2))
        type = value.type.shaped(map(sum, zip(low, value.shape, high, strict=True)))
        body = _element_by_position(draft, type, is_constant=bool(draft.between(0, 3)))
        value = draft.let(f"{op} {value} low{low} high{high} {body} : {value.type} to {type}", type)


def concatenation(draft: Draft, first: Value) -> tuple[int, list[Value], ValueType]:
    """An axis, the tensors to join along it, and the type of the result."""
    axis, shape = draft.between(0, first.type.rank - 1), list(first.shape)
    parts = [first]
    for _ in range(draft.between(1, 2)):
        shape[axis] = draft.between(1, 3)
        parts.append(draft.value(first.type.shaped(shape)))
    shape[axis] = sum(part.shape[axis] for part in parts)
    return axis, parts, first.type.shaped(shape)


@feature("concat")
def concat(draft: Draft, op: str) -> None:
    axis, parts, type = concatenation(draft, draft.shaped("tensor"))
    draft.let(f"{op} dim({axis}) {listed(parts)} : ({types_of(parts)}) -> {type}", type)


@feature("cast dim rank")
def forget_sizes(draft: Draft, op: str) -> None:
    source = draft.shaped("tensor")
    type = source.type.shaped(draft.pick((size, DYNAMIC)) for size in source.shape)
    value = draft.cast("tensor.cast", source, type)
    if op == "tensor.dim":
        draft.let(f"{op} {value}, {draft.position(type.rank)} : {type}", INDEX)
    elif op == "tensor.rank":
        draft.let(f"{op} {value} : {type}", INDEX)
    elif draft.flip():
        draft.let(f"tensor.extract {value}{draft.positions(source.shape)} : {type}", type.scalar)


@feature("dim/of-result")
def size_of_a_result(draft: Draft, op: str) -> None:
    """The size of what an op makes of a tensor whose own size is unknown."""
    type = ValueType(draft.element(), (DYNAMIC,), "tensor")
    source, amount = draft.argument(type), draft.small(0, 3)
    match draft.word("pad concat slice"):
        case "pad":
            body = _element_by_position(draft, type, is_constant=True)
            text = f"tensor.pad {source} low[{amount}] high[1] {body} : {type} to {type}"
        case "concat":
            other = draft.argument(type)
            text = f"tensor.concat dim(0) {source}, {other} : ({type}, {type}) -> {type}"
        case _:
            text = f"tensor.extract_slice {source}[1] [{amount}] [1] : {type} to {type}"
    result = draft.let(text, type)
    draft.let(f"{op} {result}, {draft.index(0)} : {type}", INDEX)
    if draft.flip():
        draft.define(result)


@feature("bitcast")
def bitcast(draft: Draft, op: str) -> None:
    type = ValueType("i32", draft.shape(), "tensor")
    draft.cast(op, draft.value(type), type.of("f32"))


@feature("gather scatter")
def by_coordinates(draft: Draft, op: str) -> None:
    whole = draft.shaped("tensor", 2, 2)
    rows = draft.permutation(whole.shape[0])[:2]
    indices = ValueType("index", (len(rows), 1), "tensor")
    at = draft.at_entry(f"arith.constant dense<{[[row] for row in rows]}> : {indices}", indices)
    part = whole.type.shaped((len(rows), 1, whole.shape[1]))
    if op == "tensor.gather":
        draft.let(
            f"{op} {whole}[{at}] gather_dims([0]) : ({whole.type}, {indices}) -> {part}", part
        )
    else:
        text = f"{op} {draft.value(part)} into {whole}[{at}] scatter_dims([0]) unique"
        draft.let(f"{text} : ({part}, {whole.type}, {indices}) -> {whole.type}", whole.type)


@feature("empty")
def filled_by_slices(draft: Draft, op: str) -> None:
    """The way in which a concatenation is lowered."""
    first = draft.shaped("tensor", 1, 1)
    type = first.type.shaped([2 * first.shape[0]])
    whole = empty(draft, type)
    for offset in (0, first.shape[0]):
        part = first
        if draft.flip():
            operands = f"ins({draft.value(type.scalar)} : {type.element})"
            output = f"outs({empty(draft, first.type)} : {first.type})"
            part = draft.let(f"linalg.fill {operands} {output} -> {first.type}", first.type)
        place = f"[{offset}] [{first.shape[0]}] [1] : {first.type} into {type}"
        whole = draft.let(f"tensor.insert_slice {part} into {whole}{place}", type)


@feature("extract/of-elementwise")
def elementwise(draft: Draft, op: str) -> None:
    """Scalar ops on whole tensors."""
    write_elementwise(draft, draft.shaped("tensor"))


def write_elementwise(draft: Draft, source: Value) -> None:
    """Any scalar op, on operands with the container and shape of `source`."""
    before, draft.lanes = draft.lanes, source.type
    arithmetic(draft, source, draft.value(source.type))
    draft.pick(FEATURES["floats" if source.type.is_float else "integers"]).write(draft)
    draft.lanes = before


@buffer_feature("alloc_tensor dealloc_tensor")
def own_tensor(draft: Draft, op: str) -> None:
    source = draft.shaped("tensor")
    copy = draft.let(f"bufferization.alloc_tensor() copy({source}) : {source.type}", source.type)
    if op == "bufferization.alloc_tensor":
        _insert(draft, copy)
    else:
        _extract(draft, copy)
        draft.do(f"{op} {draft.hide(copy)} : {copy.type}")


@buffer_feature("materialize_in_destination")
def materialize(draft: Draft, op: str) -> None:
    source = draft.shaped("tensor")
    target = draft.private_argument(source.type.held_in("memref"))
    draft.do(f"{op} {source} in restrict writable {target} : ({source.type}, {target.type}) -> ()")


@buffer_feature("to_tensor")
def to_tensor(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.shape(), "memref")
    memory, tensor = draft.private_argument(type), type.held_in("tensor")
    _extract(draft, draft.let(f"{op} {memory} restrict : {type} to {tensor}", tensor))


@buffer_feature("to_buffer")
def to_buffer(draft: Draft, op: str) -> None:
    source = draft.shaped("tensor")
    type = source.type.held_in("memref")
    memory = draft.hide(draft.let(f"{op} {source} read_only : {source.type} to {type}", type))
    draft.let(f"memref.load {memory}{draft.positions(type.shape)} : {type}", type.scalar)


@buffer_feature("clone dealloc")
def clone(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.shape(), "memref")
    copy = draft.hide(draft.cast("bufferization.clone", draft.value(type), type))
    draft.let(f"memref.load {copy}{draft.positions(type.shape)} : {type}", type.scalar)
    if op == "bufferization.dealloc":
        draft.do(f"{op} ({copy} : {type}) if ({draft.value(BOOLEAN)})")
