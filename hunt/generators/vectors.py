"""Vector ops on values: rearranging lanes, masks and reductions."""

from .draft import Draft
from .families import Family
from .integers import selected
from .slices import factors
from .tensors import write_elementwise
from .values import Value, ValueType, affine_map, listed, without

feature = Family("vectors", "vectors vectors vectors transfers", "vector.")

_INTEGER_KINDS = "add add mul minui minsi maxui maxsi and or xor"
_FLOAT_KINDS = "add add mul minnumf maxnumf minimumf maximumf"


def _kind(draft: Draft, type: ValueType) -> str:
    return f"<{draft.word(_FLOAT_KINDS if type.is_float else _INTEGER_KINDS)}>"


def _or_scalar(like: ValueType, shape: tuple[int, ...]) -> ValueType:
    return like.shaped(shape) if shape else like.scalar


def mask(draft: Draft, shape: tuple[int, ...], op: str | None = None) -> Value:
    """A mask with a constant or a computed edge, or with any lanes."""
    type = ValueType("i1", shape, "vector")
    match op or draft.word("vector.create_mask vector.create_mask vector.constant_mask any"):
        case "vector.create_mask":
            edges = [
                draft.index(draft.between(-1, size + 1))
                if draft.chance("scalar constant")
                else draft.private_argument(ValueType("index"))
                for size in shape
            ]
            return draft.let(f"vector.create_mask {listed(edges)} : {type}", type)
        case "vector.constant_mask":
            sizes = [draft.between(1, size) for size in shape]
            if draft.chance("another type"):
                sizes = [0] * len(shape)
            return draft.let(f"vector.constant_mask {sizes} : {type}", type)
        case _:
            return draft.value(type)


def write_maskable(
    draft: Draft, text: str, results: list[ValueType], lanes: tuple[int, ...], is_masked: bool
) -> None:
    """Write an op as it is, or inside a `vector.mask` over these lanes."""
    if is_masked:
        live = mask(draft, lanes)
        arrow = f" -> {listed(results)}" if results else ""
        text = f"vector.mask {live} {{ {text} }} : {live.type}{arrow}"
    draft.let_all(text, results)


@feature("create_mask constant_mask")
def masked_select(draft: Draft, op: str) -> None:
    source = draft.shaped("vector", 1, 2)
    live = mask(draft, source.shape, op)
    if draft.flip():
        selected(draft, live, source, draft.value(source.type))
    elif source.type.rank == 2:
        row = live.type.shaped(source.shape[1:])
        at = draft.between(0, source.shape[0] - 1)
        draft.let(f"vector.extract {live}[{at}] : {row} from {live.type}", row)


@feature("broadcast")
def broadcast(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.shape(), "vector")
    kept = type.shape[draft.between(0, type.rank) :]
    source = _or_scalar(type, tuple(draft.pick((size, size, 1)) for size in kept))
    draft.cast(op, draft.value(source), type)


def _position(draft: Draft, vector: Value) -> tuple[str, ValueType]:
    depth = draft.between(1, vector.type.rank)
    position = [
        draft.position(size) if draft.chance("mask") else draft.between(0, size - 1)
        for size in vector.shape[:depth]
    ]
    return f"[{listed(position)}]", _or_scalar(vector.type, vector.shape[depth:])


@feature("extract")
def extract(draft: Draft, op: str) -> None:
    source = draft.shaped("vector")
    position, type = _position(draft, source)
    draft.let(f"{op} {source}{position} : {type} from {source.type}", type)


@feature("insert")
def insert(draft: Draft, op: str) -> None:
    value = draft.shaped("vector")
    for _ in range(draft.between(1, 2)):
        position, type = _position(draft, value)
        text = f"{op} {draft.value(type)}, {value} {position} : {type} into {value.type}"
        value = draft.let(text, value.type)


@feature("extract_strided_slice insert_strided_slice")
def strided_slice(draft: Draft, op: str) -> None:
    whole = draft.shaped("vector")
    sizes = [draft.between(1, size) for size in whole.shape]
    offsets = [draft.between(0, all - size) for all, size in zip(whole.shape, sizes, strict=True)]
    part, strides = whole.type.shaped(sizes), [1] * len(sizes)
    if op == "vector.extract_strided_slice":
        attributes = f"{{offsets = {offsets}, sizes = {sizes}, strides = {strides}}}"
        draft.let(f"{op} {whole} {attributes} : {whole.type} to {part}", part)
    else:
        text = f"{op} {draft.value(part)}, {whole} {{offsets = {offsets}, strides = {strides}}}"
        draft.let(f"{text} : {part} into {whole.type}", whole.type)


@feature("transpose")
def transpose(draft: Draft, op: str) -> None:
    source = draft.shaped("vector", 2)
    order = draft.permutation(source.type.rank)
    type = source.type.shaped(source.shape[axis] for axis in order)
    draft.let(f"{op} {source}, {order} : {source.type} to {type}", type)


@feature("shape_cast")
def shape_cast(draft: Draft, op: str) -> None:
    source = draft.shaped("vector")
    count = source.type.count
    shape = draft.pick(([count], factors(draft, count), [1, *source.shape]))
    draft.cast(op, source, source.type.shaped(shape))


@feature("bitcast")
def bitcast(draft: Draft, op: str) -> None:
    *rows, length = draft.shape(1, 2)
    types = [ValueType("i32", (*rows, length), "vector")]
    width = draft.pick((8, 16))
    types.append(ValueType(f"i{width}", (*rows, length * 32 // width), "vector"))
    draft.random.shuffle(types)
    draft.cast(op, draft.value(types[0]), types[1])


@feature("shuffle")
def shuffle(draft: Draft, op: str) -> None:
    left = draft.shaped("vector", 1, 2)
    right = draft.value(left.type.shaped([draft.size(), *left.shape[1:]]))
    picks = [draft.between(0, left.shape[0] + right.shape[0] - 1) for _ in range(draft.size())]
    type = left.type.shaped([len(picks), *left.shape[1:]])
    draft.let(f"{op} {left}, {right} {picks} : {left.type}, {right.type}", type)


@feature("interleave deinterleave")
def interleave(draft: Draft, op: str) -> None:
    half = ValueType(draft.element(), draft.shape(1, 2), "vector")
    whole = half.shaped([*half.shape[:-1], 2 * half.shape[-1]])
    if op == "vector.interleave":
        draft.let(f"{op} {draft.value(half)}, {draft.value(half)} : {half} -> {whole}", whole)
    else:
        draft.let_all(f"{op} {draft.value(whole)} : {whole} -> {half}", [half, half])


@feature("from_elements to_elements")
def by_elements(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.pick(((1,), (2,), (3,), (2, 2))), "vector")
    if op == "vector.to_elements":
        draft.let_all(f"{op} {draft.value(type)} : {type}", [type.scalar] * type.count)
    if op == "vector.from_elements" or draft.flip():
        elements = [draft.value(type.scalar) for _ in range(type.count)]
        draft.let(f"vector.from_elements {listed(elements)} : {type}", type)


@feature("step")
def step(draft: Draft, op: str) -> None:
    type = ValueType("index", (draft.size(),), "vector")
    lanes, limit = draft.let(f"{op} : {type}", type), draft.constant(type, draft.between(0, 5))
    if draft.flip():
        predicate = draft.word("ult ule ugt uge slt eq")
        draft.let(f"arith.cmpi {predicate}, {lanes}, {limit} : {type}", type.of("i1"))


@feature("fma")
def fused(draft: Draft, op: str) -> None:
    type = ValueType("f32", draft.shape(1, 2), "vector")
    draft.op(op, draft.value(type), draft.value(type), draft.value(type))


@feature("extract/of-elementwise")
def elementwise(draft: Draft, op: str) -> None:
    write_elementwise(draft, draft.shaped("vector"))


@feature("reduction mask")
def reduction(draft: Draft, op: str) -> None:
    source = draft.shaped("vector", 1, 1)
    type = source.type.scalar
    operands = [source, draft.value(type)] if draft.flip() else [source]
    text = f"vector.reduction {_kind(draft, type)}, {listed(operands)} : {source.type} into {type}"
    write_maskable(draft, text, [type], source.shape, op == "vector.mask")


@feature("multi_reduction")
def multi_reduction(draft: Draft, op: str) -> None:
    source = draft.shaped("vector")
    axes = draft.axes(source.type.rank, 0 if draft.chance("odd form") else 1)
    type = _or_scalar(source.type, without(source.shape, axes))
    text = f"{op} {_kind(draft, type)}, {source}, {draft.value(type)} {axes}"
    text += f" : {source.type} to {type}"
    write_maskable(draft, text, [type], source.shape, draft.chance("mask"))


@feature("scan")
def scan(draft: Draft, op: str) -> None:
    source = draft.shaped("vector", 2)
    axis = draft.between(0, source.type.rank - 1)
    start = draft.value(source.type.shaped(without(source.shape, [axis])))
    attributes = f"{{inclusive = {draft.word('true false')}, reduction_dim = {axis} : i64}}"
    text = f"{op} {_kind(draft, source.type)}, {source}, {start} {attributes}"
    # The second result is left alone, as MLIR's text and its lowering disagree on it.
    results = draft.let_all(f"{text} : {source.type}, {start.type}", [source.type, start.type])
    draft.hide(results[1])


@feature("outerproduct")
def outer_product(draft: Draft, op: str) -> None:
    left = draft.shaped("vector", 1, 1)
    right = draft.value(_or_scalar(left.type, draft.pick(((), (2,), (3,)))))
    type = left.type.shaped([*left.shape, *right.shape])
    total = f", {draft.value(type)} {{kind = #vector.kind{_kind(draft, type)}}}"
    has_total = draft.flip()
    draft.let(f"{op} {left}, {right}{total if has_total else ''} : {left.type}, {right.type}", type)


@feature("contract")
def contract(draft: Draft, op: str) -> None:
    """A dot product, or a product of a matrix with a vector or a matrix."""
    axes = draft.pick(([[0], [0], []], [[0, 1], [1], [0]], [[0, 2], [2, 1], [0, 1]]))
    for each in axes:
        draft.random.shuffle(each)
    sizes = tuple(draft.between(1, 3) for _ in range(len(axes[2]) + 1))
    like = ValueType(draft.element(), (), "vector")
    operands = [draft.value(_or_scalar(like, tuple(sizes[at] for at in each))) for each in axes]
    maps = listed(affine_map(len(sizes), each) for each in axes)
    iterators = listed(['"parallel"'] * len(axes[2]) + ['"reduction"'])
    kind = _kind(draft, like) if draft.chance("odd form") else "<add>"
    text = f"{op} {{indexing_maps = [{maps}], iterator_types = [{iterators}], "
    text += f"kind = #vector.kind{kind}}} {listed(operands)} : "
    text += f"{operands[0].type}, {operands[1].type} into {operands[2].type}"
    write_maskable(draft, text, [operands[2].type], sizes, draft.chance("mask"))


@feature("vscale scalable.insert scalable.extract")
def scalable(draft: Draft, op: str) -> None:
    """A scalable vector is made and used up inside, so that the function's type has none."""
    if op == "vector.vscale":
        draft.let(op, ValueType("index"))
        return
    fixed = ValueType(draft.element(), (2,), "vector")
    type = ValueType(f"vector<[2]x{fixed.element}>")
    value = draft.hide(draft.cast("vector.broadcast", draft.value(fixed.scalar), type))
    if op == "vector.scalable.insert":
        value = draft.hide(
            draft.let(f"{op} {draft.value(fixed)}, {value}[0] : {fixed} into {type}", type)
        )
        text = f"vector.reduction {_kind(draft, fixed)}, {value} : {type} into {fixed.element}"
        draft.let(text, fixed.scalar)
    else:
        draft.let(f"{op} {value}[0] : {fixed} from {type}", fixed)
