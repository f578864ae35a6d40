"""Structured ops with bodies, on tensors and on buffers, and the ops that lay data out anew."""

from collections.abc import Callable, Sequence

from .combining import arithmetic, outcome
from .draft import Draft, DraftBody
from .families import Family
from .tensors import empty
from .values import (
    DYNAMIC,
    INDEX,
    Value,
    ValueType,
    affine_map,
    declared,
    listed,
    typed,
    without,
)

feature = Family("linalg", "linalg linalg tensors integers floats", "linalg.")

_INTEGER_FOLDS = "addi addi muli maxsi minsi maxui minui andi ori xori"
_FLOAT_FOLDS = "addf addf mulf maximumf minimumf maxnumf"


def container(draft: Draft) -> str:
    """Whether a structured op works on tensors or on buffers."""
    return "memref" if draft.chance("buffers for linalg") else "tensor"


def destination(draft: Draft, type: ValueType, *, is_read: bool) -> Value:
    """An `outs` operand. A buffer is one that no input overlaps."""
    if type.container == "memref":
        return draft.private_argument(type.held_in("memref"))
    if not is_read:
        return empty(draft, type) if draft.between(0, 3) else draft.value(type)
    if draft.flip():
        return draft.value(type)
    start = draft.constant(type.scalar, 0) if draft.flip() else draft.value(type.scalar)
    return structured(draft, "linalg.fill", [start], empty(draft, type))[0]


def _operands(inputs: Sequence[Value], output: Value) -> str:
    ins = f"ins({typed(inputs)}) " if inputs else ""
    return f"{ins}outs({typed([output])})"


def _results(output: Value) -> list[ValueType]:
    return [output.type] if output.type.container == "tensor" else []


def structured(
    draft: Draft, start: str, inputs: Sequence[Value], output: Value, body: object = ""
) -> list[Value]:
    """An op that ends in an arrow if it has a result."""
    arrow = f" -> {output.type}" if _results(output) else ""
    return draft.let_all(f"{start} {_operands(inputs, output)} {body}{arrow}", _results(output))


def _generic(
    draft: Draft,
    inputs: Sequence[Value],
    output: Value,
    subscripts: Sequence[Sequence[object]],
    reduced: Sequence[bool],
    compute: Callable[[list[Value], Value], Value],
) -> list[Value]:
    """`compute` gets an element of each input, and one of the output."""
    arguments = [draft.fresh(each.type.scalar) for each in (*inputs, output)]
    with draft.block(*arguments[:-1], is_scalar=True) as body:
        draft.do(f"linalg.yield {typed([compute(arguments[:-1], arguments[-1])])}")
    body.label(arguments)
    maps = listed(affine_map(len(reduced), each) for each in subscripts)
    kinds = listed('"reduction"' if each else '"parallel"' for each in reduced)
    start = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    return structured(draft, start, inputs, output, body)


def _any_body(draft: Draft, type: ValueType, rank: int) -> Value:
    if rank and draft.chance("odd form"):
        draft.let(f"linalg.index {draft.between(0, rank - 1)} : index", INDEX)
    draft.grow()
    return outcome(draft, type)


def _fold(draft: Draft, total: Value, term: Value) -> Value:
    operands = [total, term]
    draft.random.shuffle(operands)
    name = draft.word(_FLOAT_FOLDS if total.type.is_float else _INTEGER_FOLDS)
    return draft.op(f"arith.{name}", *operands)


def _input_over(draft: Draft, like: ValueType, sizes: Sequence[int]) -> tuple[Value, list[object]]:
    """An input and its subscripts: in order, transposed, broadcast, reversed or a scalar."""
    axes = list(range(len(sizes)))
    match draft.word("plain plain transposed broadcast reversed scalar"):
        case "transposed":
            axes = draft.permutation(len(sizes))
        case "broadcast":
            axes = draft.axes(len(sizes), 0)
        case "reversed":
            return draft.value(like.shaped(sizes)), [f"{sizes[0] - 1} - d0", *axes[1:]]
        case "scalar":
            return draft.value(like.scalar), []
        case _:
            pass
    return draft.value(like.shaped(sizes[axis] for axis in axes)), [*axes]


@feature("generic index", has_regions=True)
def parallel_generic(draft: Draft, op: str) -> None:
    """One op, or a producer and its consumer."""
    first = draft.shaped(container(draft))
    for _ in range(draft.between(1, 2)):
        rank = first.type.rank
        order = draft.permutation(rank) if draft.chance("odd form") else list(range(rank))
        others = [_input_over(draft, first.type, first.shape) for _ in range(draft.between(0, 1))]
        type = first.type.shaped(first.shape[axis] for axis in order)
        output = destination(draft, type, is_read=False)
        results = _generic(
            draft,
            [first, *(value for value, _ in others)],
            output,
            [range(rank), *(subscripts for _, subscripts in others), order],
            [False] * rank,
            lambda _, old, rank=rank: _any_body(draft, old.type, rank),
        )
        first = results[0] if results else output


@feature("generic/one-op", has_regions=True)
def generic_like_a_named_op(draft: Draft, op: str) -> None:
    """What could be a copy, a fill or a named elementwise op, unless its operands are crossed."""
    first = draft.shaped(container(draft))
    inputs = [first, draft.value(first.type)][: draft.between(1, 2)]
    outside = draft.value(first.type.scalar)

    def compute(elements: list[Value], old: Value) -> Value:
        operands = [*elements, outside][:2]
        draft.random.shuffle(operands)
        if len(elements) == 1 and draft.flip():
            if old.type.is_float and draft.flip():
                return draft.op(draft.word("math.exp math.absf math.floor arith.negf"), elements[0])
            return operands[0]
        names = (
            "addf subf mulf divf maximumf" if old.type.is_float else "addi subi muli maxsi minui"
        )
        return draft.op(f"arith.{draft.word(names)}", *operands)

    rank, output = first.type.rank, destination(draft, first.type, is_read=False)
    _generic(draft, inputs, output, [range(rank)] * (len(inputs) + 1), [False] * rank, compute)


@feature("generic/reduction", has_regions=True)
def reducing_generic(draft: Draft, op: str) -> None:
    source = draft.shaped(container(draft))
    rank = source.type.rank
    axes = draft.axes(rank)
    kept = [axis for axis in range(rank) if axis not in axes]
    output = destination(draft, source.type.shaped(without(source.shape, axes)), is_read=True)
    reduced = [axis in axes for axis in range(rank)]

    def compute(elements: list[Value], total: Value) -> Value:
        return _fold(draft, total, _any_body(draft, total.type, rank))

    _generic(draft, [source], output, [range(rank), kept], reduced, compute)


@feature("generic/contraction", has_regions=True)
def sum_of_products(draft: Draft, op: str) -> None:
    """What could be a matmul or a convolution, unless some detail says no."""
    like = ValueType(draft.pick((draft.element(),) * 5 + ("i1",)), (), container(draft))
    m, n, k = (draft.size() for _ in range(3))
    subscripts: Sequence[Sequence[object]]
    if draft.between(0, 2):
        axes = [[0, 2], [2, 1], [0, 1]]
        if draft.chance("odd form"):
            draft.pick(axes).reverse()
        shapes = [[(m, n, k)[axis] for axis in each] for each in axes]
        subscripts, reduced = axes, [False, False, True]
    else:
        stride = draft.pick((1, 1, 2))
        shapes = [[(m - 1) * stride + k], [k], [m]]
        subscripts, reduced = [[f"d0 * {stride} + d1"], [1], [0]], [False, True]

    def compute(elements: list[Value], total: Value) -> Value:
        left, right = elements
        if draft.chance("odd form"):
            left = draft.op(
                draft.word("math.absf arith.negf") if like.is_float else "math.absi", left
            )
        suffix = "f" if like.is_float else "i"
        return draft.op(f"arith.add{suffix}", total, draft.op(f"arith.mul{suffix}", left, right))

    inputs = [draft.value(like.shaped(shape)) for shape in shapes[:2]]
    output = destination(draft, like.shaped(shapes[2]), is_read=True)
    _generic(draft, inputs, output, subscripts, reduced, compute)


@feature("generic/dynamic", has_regions=True)
def generic_of_odd_shape(draft: Draft, op: str) -> None:
    """With sizes that are known only at run time, or with none."""
    shape = draft.pick(((), (DYNAMIC,), (DYNAMIC, 1), (1, DYNAMIC), (2, DYNAMIC)))
    type = ValueType(draft.element(), shape, "tensor")
    source, rank = draft.argument(type), len(shape)
    sizes = [
        draft.let(f"tensor.dim {source}, {draft.index(axis)} : {type}", INDEX)
        for axis, size in enumerate(shape)
        if size == DYNAMIC
    ]
    output = draft.hide(draft.let(f"tensor.empty({listed(sizes)}) : {type}", type))

    def compute(elements: list[Value], old: Value) -> Value:
        return arithmetic(draft, _any_body(draft, old.type, rank), elements[0])

    _generic(draft, [source], output, [range(rank)] * 2, [False] * rank, compute)


def _with_arguments(body: DraftBody, arguments: Sequence[Value]) -> str:
    return f"({declared(arguments)}) {body}"


@feature("map", has_regions=True)
def mapped(draft: Draft, op: str) -> None:
    first = draft.shaped(container(draft))
    inputs = [first, draft.value(first.type)][: draft.between(1, 2)]
    output = destination(draft, first.type, is_read=False)
    arguments = [draft.fresh(first.type.scalar) for _ in (*inputs, output)]
    with draft.block(*arguments[:-1], is_scalar=True) as body:
        draft.do(f"linalg.yield {typed([_any_body(draft, first.type.scalar, 0)])}")
    text = f"{op} {_operands(inputs, output)} {_with_arguments(body, arguments)}"
    draft.let_all(text, _results(output))


@feature("reduce", has_regions=True)
def reduce(draft: Draft, op: str) -> None:
    source = draft.shaped(container(draft))
    axes = draft.axes(source.type.rank)
    output = destination(draft, source.type.shaped(without(source.shape, axes)), is_read=True)
    element, total = (draft.fresh(source.type.scalar) for _ in range(2))
    with draft.block(is_scalar=True) as body:
        draft.do(f"linalg.yield {typed([_fold(draft, total, element)])}")
    text = f"{op} {_operands([source], output)} dimensions = {axes}"
    draft.let_all(f"{text} {_with_arguments(body, [element, total])}", _results(output))


@feature("transpose broadcast")
def rearrange(draft: Draft, op: str) -> None:
    """One of them, or two in a row."""
    source = draft.shaped(container(draft), 1, 2)
    for name in [op, draft.word("linalg.transpose linalg.broadcast")][: draft.between(1, 2)]:
        if name == "linalg.transpose":
            order = draft.permutation(source.type.rank)
            shape, attribute = [source.shape[axis] for axis in order], f"permutation = {order}"
        else:
            axis, shape = draft.between(0, source.type.rank), list(source.shape)
            shape.insert(axis, draft.between(1, 3))
            attribute = f"dimensions = [{axis}]"
        output = destination(draft, source.type.shaped(shape), is_read=False)
        results = draft.let_all(
            f"{name} {_operands([source], output)} {attribute}", _results(output)
        )
        source = results[0] if results else output


@feature("softmax")
def softmax(draft: Draft, op: str) -> None:
    source = draft.value(ValueType("f32", draft.shape(1, 2), "tensor"))
    axis = draft.between(0, source.type.rank - 1)
    structured(draft, f"{op} dimension({axis})", [source], empty(draft, source.type))


@feature("pack unpack")
def relayout(draft: Draft, op: str) -> None:
    """One way, or there and back."""
    plain = ValueType(draft.element(), draft.shape(2, 2), "tensor")
    axes = draft.permutation(2)[: draft.between(1, 2)]
    tiles = {axis: draft.between(1, 3) for axis in axes}
    order = draft.permutation(2)
    outer = [-(-plain.shape[axis] // tiles.get(axis, 1)) for axis in order]
    packed = plain.shaped([*outer, *tiles.values()])
    layout = f"outer_dims_perm = {order} inner_dims_pos = {axes} inner_tiles = {[*tiles.values()]}"
    is_padded = any(plain.shape[axis] % tile for axis, tile in tiles.items())
    value = draft.value(plain if op == "linalg.pack" else packed)
    for _ in range(draft.between(1, 2)):
        name, type, padding = "linalg.unpack", plain, ""
        if value.type == plain:
            name, type = "linalg.pack", packed
            if is_padded:
                padding = f" padding_value({typed([draft.value(plain.scalar)])})"
        text = f"{name} {value}{padding} {layout} into {empty(draft, type)}"
        value = draft.let(f"{text} : {value.type} -> {type}", type)
