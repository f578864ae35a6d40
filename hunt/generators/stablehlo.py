"""StableHLO, in the generic form that every tool with the dialect reads."""

from collections.abc import Sequence

from .draft import Draft, DraftBody
from .families import Family
from .slices import factors
from .tensors import concatenation
from .values import Value, ValueType, dense_array, listed, types_of, without

feature = Family("stablehlo", "stablehlo", "stablehlo.")

_ON_FLOATS = """ceil floor round_nearest_afz round_nearest_even cbrt cosine exponential
    exponential_minus_one log log_plus_one logistic rsqrt sine sqrt tan tanh power atan2"""
_ON_INTEGERS = """not count_leading_zeros popcnt and or xor shift_left shift_right_arithmetic
    shift_right_logical"""
_ON_BOTH = "negate sign abs add subtract multiply divide remainder maximum minimum"
_BINARY = ("power", "atan2", "and", "or", "xor", *_ON_BOTH.split()[3:])
_COUNT = ValueType("i32", (), "tensor")


def _text(
    op: str,
    operands: Sequence[Value],
    results: Sequence[ValueType],
    regions: Sequence[DraftBody] = (),
    **attributes: object,
) -> str:
    entries = listed(f"{name} = {value}" for name, value in attributes.items())
    text = f'"{op}"({listed(operands)})'
    if regions:
        text += f" ({listed(regions)})"
    if entries:
        text += f" {{{entries}}}"
    return f"{text} : ({types_of(operands)}) -> ({listed(results)})"


def _write(
    draft: Draft,
    op: str,
    operands: Sequence[Value],
    type: ValueType,
    *regions: DraftBody,
    **named: object,
) -> Value:
    return draft.let(_text(op, operands, [type], regions, **named), type)


def _constant(draft: Draft, type: ValueType, literal: object = None) -> Value:
    value = draft.literal(type) if literal is None else f"dense<{literal}>"
    return draft.at_entry(_text("stablehlo.constant", [], [type], value=f"{value} : {type}"), type)


def _of_type(draft: Draft, type: ValueType) -> Value:
    if found := draft.existing(lambda each: each.type == type):
        return found
    return _constant(draft, type) if draft.chance("shaped constant") else draft.argument(type)


def _tensor(draft: Draft, element: str | None = None) -> Value:
    element = element or draft.element()
    found = draft.existing(lambda each: each.type.element == element and each.type.rank > 0)
    return found or _of_type(draft, ValueType(element, draft.shape(), "tensor"))


def _compare(draft: Draft, left: Value, right: Value, directions: str) -> Value:
    direction = f"#stablehlo<comparison_direction {draft.word(directions)}>"
    type = left.type.of("i1")
    return _write(draft, "stablehlo.compare", [left, right], type, comparison_direction=direction)


def _return(draft: Draft, *values: Value) -> None:
    draft.do(_text("stablehlo.return", values, []))


def _combiner(draft: Draft, type: ValueType, name: str) -> DraftBody:
    """A region on two scalars: the op of that name, or a comparison."""
    left, right = arguments = [draft.fresh(type.shaped(())) for _ in range(2)]
    with draft.block() as body:
        if name == "compare":
            _return(draft, _compare(draft, left, right, "LT GT"))
        else:
            _return(draft, _write(draft, f"stablehlo.{name}", arguments, arguments[0].type))
    body.label(arguments)
    return body


@feature(f"{_ON_FLOATS} {_ON_INTEGERS} {_ON_BOTH}")
def elementwise(draft: Draft, op: str) -> None:
    name, element = op.removeprefix("stablehlo."), draft.element()
    if name in _ON_FLOATS.split():
        element = draft.float()
    elif name in _ON_INTEGERS.split():
        element = draft.word("i8 i32")
    operands = [first := _tensor(draft, element)]
    if name.startswith("shift") or (name in ("divide", "remainder") and first.type.is_integer):
        operands.append(_constant(draft, first.type, draft.between(1, 7)))
    elif name in _BINARY:
        operands.append(_of_type(draft, first.type))
    _write(draft, op, operands, first.type)


@feature("compare select")
def choose(draft: Draft, op: str) -> None:
    operands = [first := _tensor(draft), _of_type(draft, first.type)]
    choice = _compare(draft, operands[0], operands[1], "EQ NE LT LE GT GE")
    if op == "stablehlo.select":
        draft.random.shuffle(operands)
        _write(draft, op, [choice, *operands], first.type)


@feature("clamp")
def clamp(draft: Draft, op: str) -> None:
    source = _tensor(draft, "i32")
    low, high = (_constant(draft, _COUNT, draft.between(*span)) for span in ((-4, 0), (0, 4)))
    _write(draft, op, [low, source, high], source.type)


@feature("convert bitcast_convert is_finite reduce_precision")
def convert(draft: Draft, op: str) -> None:
    if op == "stablehlo.convert":
        source = _tensor(draft, draft.word("i8 i32"))
        _write(draft, op, [source], source.type.of(draft.word("i1 i64 f16 f32")))
    elif op == "stablehlo.bitcast_convert":
        source = _tensor(draft, "i32")
        _write(draft, op, [source], source.type.of("f32"))
    elif op == "stablehlo.is_finite":
        source = _tensor(draft, "f32")
        _write(draft, op, [source], source.type.of("i1"))
    else:
        source, bits = _tensor(draft, "f32"), f"{draft.between(2, 10)} : i32"
        _write(draft, op, [source], source.type, exponent_bits="5 : i32", mantissa_bits=bits)


@feature("complex real imag")
def parts(draft: Draft, op: str) -> None:
    first = _tensor(draft, "f32")
    operands = [first, _of_type(draft, first.type)]
    whole = draft.hide(_write(draft, "stablehlo.complex", operands, first.type.of("complex<f32>")))
    _write(draft, "stablehlo.abs" if op == "stablehlo.complex" else op, [whole], first.type)


@feature("iota")
def iota(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.shape(), "tensor")
    _write(draft, op, [], type, iota_dimension=draft.between(0, type.rank - 1))


@feature("reshape transpose reverse broadcast_in_dim broadcast slice pad get_dimension_size")
def rearrange(draft: Draft, op: str) -> None:
    source = _tensor(draft)
    type, rank, operands = source.type, source.type.rank, [source]
    shape, attributes = list(source.shape), dict[str, object]()
    match op.removeprefix("stablehlo."):
        case "reshape":
            shape = factors(draft, type.count)
        case "transpose":
            order = draft.permutation(rank)
            shape, attributes["permutation"] = [shape[at] for at in order], dense_array(order)
        case "reverse":
            attributes["dimensions"] = dense_array(draft.axes(rank))
        case "broadcast_in_dim":
            new = draft.between(0, rank)
            shape.insert(new, 2)
            attributes["broadcast_dimensions"] = dense_array(without(range(rank + 1), [new]))
        case "broadcast":
            shape, attributes["broadcast_sizes"] = [2, *shape], dense_array([2])
        case "slice":
            starts, stride = [draft.between(0, size - 1) for size in shape], draft.between(1, 2)
            attributes["start_indices"] = dense_array(starts)
            attributes["limit_indices"] = dense_array(shape)
            attributes["strides"] = dense_array([stride] * rank)
            shape = [(size - at - 1) // stride + 1 for size, at in zip(shape, starts, strict=True)]
        case "pad":
            low, high, between = (draft.between(0, 1) for _ in range(3))
            amounts = {
                "edge_padding_low": low,
                "edge_padding_high": high,
                "interior_padding": between,
            }
            attributes |= {name: dense_array([each] * rank) for name, each in amounts.items()}
            shape = [size + low + high + (size - 1) * between for size in shape]
            operands.append(_of_type(draft, type.shaped(())))
        case _:
            type, shape, attributes["dimension"] = _COUNT, [], draft.between(0, rank - 1)
    _write(draft, op, operands, type.shaped(shape), **attributes)


@feature("concatenate")
def concatenate(draft: Draft, op: str) -> None:
    axis, operands, type = concatenation(draft, _tensor(draft))
    _write(draft, op, operands, type, dimension=axis)


@feature("dynamic_slice dynamic_update_slice")
def dynamic_slice(draft: Draft, op: str) -> None:
    """Any start will do, as it is clamped."""
    whole = _tensor(draft)
    part = whole.type.shaped(draft.between(1, size) for size in whole.shape)
    starts = [_of_type(draft, _COUNT) for _ in whole.shape]
    if op == "stablehlo.dynamic_slice":
        _write(draft, op, [whole, *starts], part, slice_sizes=dense_array(part.shape))
    else:
        _write(draft, op, [whole, _of_type(draft, part), *starts], whole.type)


@feature("gather scatter")
def by_indices(draft: Draft, op: str) -> None:
    table = _of_type(draft, ValueType("i32", draft.shape(2, 2), "tensor"))
    indices = draft.private_argument(_COUNT.shaped((2, 1)))
    rows = table.type.shaped((2, table.shape[1]))
    if op == "stablehlo.gather":
        numbers = "offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0]"
        numbers = f"#stablehlo.gather<{numbers}, index_vector_dim = 1>"
        sizes = dense_array((1, table.shape[1]))
        _write(draft, op, [table, indices], rows, dimension_numbers=numbers, slice_sizes=sizes)
    else:
        numbers = "update_window_dims = [1], inserted_window_dims = [0], "
        numbers += "scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
        operands, add = [table, indices, _of_type(draft, rows)], _combiner(draft, rows, "add")
        numbers = f"#stablehlo.scatter<{numbers}>"
        _write(draft, op, operands, table.type, add, scatter_dimension_numbers=numbers)


@feature("dot dot_general")
def product(draft: Draft, op: str) -> None:
    left = _of_type(draft, ValueType(draft.element(), draft.shape(2, 2), "tensor"))
    right = _of_type(draft, left.type.shaped((left.shape[1], draft.size())))
    attributes: dict[str, object] = {}
    if op == "stablehlo.dot_general":
        numbers = "lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]"
        attributes["dot_dimension_numbers"] = f"#stablehlo.dot<{numbers}>"
    _write(
        draft, op, [left, right], left.type.shaped((left.shape[0], right.shape[1])), **attributes
    )


@feature("convolution")
def convolution(draft: Draft, op: str) -> None:
    length, window, stride, channels = (draft.between(1, 2) for _ in range(4))
    type = ValueType(draft.element(), (1, length, 2), "tensor")
    source = _of_type(draft, type.shaped((1, (length - 1) * stride + window, channels)))
    _write(
        draft,
        op,
        [source, _of_type(draft, type.shaped((window, channels, 2)))],
        type,
        dimension_numbers="#stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>",
        window_strides=dense_array([stride]),
        feature_group_count=1,
        batch_group_count=1,
    )


@feature("reduce reduce_window")
def reduce(draft: Draft, op: str) -> None:
    # The start may be used any number of times, so it must be neutral.
    name, start = draft.pick((("add", 0), ("multiply", 1), ("maximum", -128), ("minimum", 127)))
    source = _tensor(draft, "i8")
    type, operands = source.type, [source, _constant(draft, source.type.shaped(()), start)]
    body = _combiner(draft, type, name)
    if op == "stablehlo.reduce":
        axes = draft.axes(type.rank)
        type = type.shaped(without(type.shape, axes))
        _write(draft, op, operands, type, body, dimensions=dense_array(axes))
    else:
        window = [draft.between(1, size) for size in type.shape]
        type = type.shaped(size - each + 1 for size, each in zip(type.shape, window, strict=True))
        _write(draft, op, operands, type, body, window_dimensions=dense_array(window))


@feature("sort map")
def with_a_function(draft: Draft, op: str) -> None:
    source = _tensor(draft, "i32")
    type = source.type
    if op == "stablehlo.sort":
        order, axis = _combiner(draft, type, "compare"), draft.between(0, type.rank - 1)
        _write(draft, op, [source], type, order, dimension=axis, is_stable="true")
    else:
        operands, body = [source, _of_type(draft, type)], _combiner(draft, type, "subtract")
        _write(draft, op, operands, type, body, dimensions=dense_array(range(type.rank)))


@feature("if case")
def branch(draft: Draft, op: str) -> None:
    source, arms = _tensor(draft), list[DraftBody]()
    for name in ("stablehlo.negate", "stablehlo.abs"):
        with draft.block() as body:
            _return(draft, _write(draft, name, [source], source.type))
        arms.append(body)
    choice = _of_type(draft, _COUNT.of("i1") if op == "stablehlo.if" else _COUNT)
    _write(draft, op, [choice], source.type, *arms)


@feature("while")
def loop(draft: Draft, op: str) -> None:
    starts = [_constant(draft, _COUNT, 0), _tensor(draft)]
    counter, carried = arguments = [draft.fresh(each.type) for each in starts]
    with draft.block() as test:
        limit = _constant(draft, _COUNT, draft.between(0, 3))
        _return(draft, _compare(draft, counter, limit, "LT LE"))
    with draft.block() as body:
        following = _write(draft, "stablehlo.add", [counter, _constant(draft, _COUNT, 1)], _COUNT)
        _return(
            draft, following, _write(draft, "stablehlo.add", [carried, starts[1]], carried.type)
        )
    for region in (test, body):
        region.label(arguments)
    types = [each.type for each in starts]
    draft.let_all(_text(op, starts, types, [test, body]), types)
