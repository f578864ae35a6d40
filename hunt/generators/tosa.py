"""TOSA, within what its specification requires of each op's operands."""

from collections.abc import Sequence

from .draft import Draft, DraftBody
from .families import Family
from .slices import factors
from .tensors import concatenation
from .values import Value, ValueType, dense_array, listed, types_of, without

feature = Family("tosa", "tosa", "tosa.")

_INTEGERS = "i8 i16 i32"
_ON_BOOLEANS = "logical_and logical_or logical_xor logical_not reduce_all reduce_any"


def _float(draft: Draft) -> str:
    return "f16" if draft.usual_float == "f16" else "f32"


def _number(draft: Draft) -> str:
    return _float(draft) if draft.prefers_floats or draft.usual_integer != "i32" else "i32"


def _constant(draft: Draft, type: ValueType, literal: object = None) -> Value:
    values = draft.literal(type) if literal is None else f"dense<{literal}>"
    return draft.at_entry(f'"tosa.const"() <{{values = {values} : {type}}}> : () -> {type}', type)


def _single(draft: Draft, element: str, number: int = 0) -> Value:
    """A tensor of one element, such as a zero point."""
    type = ValueType(element, (1,), "tensor")
    return _constant(draft, type, float(number) if type.is_float else number)


def _shape(draft: Draft, numbers: Sequence[int]) -> Value:
    type = ValueType(f"!tosa.shape<{len(numbers)}>")
    values = f"dense<{list(numbers)}> : tensor<{len(numbers)}xindex>"
    return draft.at_entry(f"tosa.const_shape {{values = {values}}} : () -> {type}", type)


def _of_type(draft: Draft, type: ValueType) -> Value:
    if found := draft.existing(lambda each: each.type == type):
        return found
    return _constant(draft, type) if draft.chance("shaped constant") else draft.argument(type)


def _tensor(draft: Draft, element: str, shape: Sequence[int] | None = None) -> Value:
    if shape is not None:
        return _of_type(draft, ValueType(element, tuple(shape), "tensor"))
    found = draft.existing(lambda each: each.type.element == element and each.type.rank > 0)
    return found or _tensor(draft, element, draft.shape())


def _beside(draft: Draft, first: Value, element: str | None = None) -> Value:
    """Another operand, which may have to be broadcast."""
    type = first.type.of(element or first.type.element)
    if draft.chance("odd form"):
        type = type.shaped(draft.pick((size, 1)) for size in first.shape)
    return _constant(draft, type) if draft.chance("shaped constant") else _of_type(draft, type)


def _write(
    draft: Draft, op: str, operands: Sequence[Value], type: ValueType, **attributes: object
) -> Value:
    entries = listed(f"{name} = {value}" for name, value in attributes.items())
    dictionary = f" {{{entries}}}" if entries else ""
    return draft.let(
        f"{op} {listed(operands)}{dictionary} : ({types_of(operands)}) -> {type}", type
    )


def _nan_mode(draft: Draft, source: Value) -> dict[str, object]:
    return {"nan_mode": "IGNORE"} if source.type.is_float and draft.chance("odd form") else {}


def _element_for(draft: Draft, op: str) -> str:
    name = op.removeprefix("tosa.")
    if name in _ON_BOOLEANS.split():
        return "i1"
    if name.startswith("bitwise") or name.endswith("shift"):
        return draft.word(_INTEGERS)
    return "i32" if name in ("clz", "intdiv") else _number(draft)


@feature("ceil floor exp log reciprocal rsqrt sin cos erf sigmoid tanh")
def float_unary(draft: Draft, op: str) -> None:
    source = _tensor(draft, _float(draft))
    _write(draft, op, [source], source.type)


@feature("abs clz bitwise_not logical_not identity")
def unary(draft: Draft, op: str) -> None:
    source = _tensor(draft, _element_for(draft, op))
    _write(draft, op, [source], source.type)


@feature("negate")
def negate(draft: Draft, op: str) -> None:
    source = _tensor(draft, draft.pick((_number(draft), "i8", "i16")))
    element = source.type.element
    points = [_single(draft, element, draft.between(-3, 3) * (element == "i8")) for _ in range(2)]
    _write(draft, op, [source, *points], source.type)


@feature(
    "add sub maximum minimum pow mul bitwise_and bitwise_or bitwise_xor logical_and logical_or "
    "logical_xor equal greater greater_equal"
)
def binary(draft: Draft, op: str) -> None:
    first = _tensor(draft, _float(draft) if op == "tosa.pow" else _element_for(draft, op))
    operands = [first, _beside(draft, first)]
    draft.random.shuffle(operands)
    if op == "tosa.mul":
        shift = draft.pick((0, 0, 1, 4)) if first.type.element == "i32" else 0
        operands.append(_single(draft, "i8", shift))
    type = first.type.of("i1") if "equal" in op or "greater" in op else first.type
    attributes = _nan_mode(draft, first) if op.endswith("imum") else {}
    _write(draft, op, operands, type, **attributes)


@feature("intdiv logical_left_shift logical_right_shift arithmetic_right_shift")
def by_small_number(draft: Draft, op: str) -> None:
    first = _tensor(draft, _element_for(draft, op))
    second = _constant(draft, first.type, draft.between(op == "tosa.intdiv", 7))
    attributes = {"round": draft.word("true false")} if "arithmetic" in op else {}
    _write(draft, op, [first, second], first.type, **attributes)


@feature("select")
def select(draft: Draft, op: str) -> None:
    first = _tensor(draft, _number(draft))
    _write(draft, op, [_beside(draft, first, "i1"), first, _beside(draft, first)], first.type)


@feature("clamp")
def clamp(draft: Draft, op: str) -> None:
    value = _tensor(draft, draft.pick((_float(draft), "i8")))
    for _ in range(draft.between(1, 2)):
        bounds = sorted(draft.between(-8, 8) for _ in range(2))
        low, high = (
            f"{float(each) if value.type.is_float else each} : {value.type.element}"
            for each in bounds
        )
        mode = _nan_mode(draft, value)
        value = _write(draft, op, [value], value.type, min_val=low, max_val=high, **mode)


@feature("cast")
def cast(draft: Draft, op: str) -> None:
    value = _tensor(draft, draft.word(f"{_INTEGERS} i1 f16 f32"))
    for _ in range(draft.between(1, 2)):
        targets = f"{_INTEGERS} f16 f32"
        if value.type.is_integer:
            targets = _INTEGERS if value.type.element == "i1" else f"{targets} i1"
        value = _write(draft, op, [value], value.type.of(draft.word(targets)))


@feature("reduce_sum reduce_product reduce_max reduce_min reduce_all reduce_any argmax")
def reduce(draft: Draft, op: str) -> None:
    is_on_floats = op in ("tosa.reduce_product", "tosa.argmax")
    source = _tensor(draft, _float(draft) if is_on_floats else _element_for(draft, op))
    axis, shape = draft.between(0, source.type.rank - 1), list(source.shape)
    shape[axis] = 1
    type = source.type.shaped(shape)
    if op == "tosa.argmax":
        type = type.of("i32").shaped(without(shape, [axis]))
    mode = _nan_mode(draft, source) if op.endswith(("max", "min")) else {}
    _write(draft, op, [source], type, axis=f"{axis} : i32", **mode)


@feature("transpose")
def transpose(draft: Draft, op: str) -> None:
    """One, or two with perhaps an elementwise op between them."""
    value = _tensor(draft, _number(draft))
    for number in range(draft.between(1, 2)):
        if number and draft.flip():
            value = _write(draft, "tosa.abs", [value], value.type)
        order = draft.permutation(value.type.rank)
        type = value.type.shaped(value.shape[axis] for axis in order)
        value = _write(draft, op, [value], type, perms=dense_array(order, "i32"))


@feature("reshape reverse tile slice pad")
def rearrange(draft: Draft, op: str) -> None:
    source = _tensor(draft, _number(draft))
    shape, operands, attributes = list(source.shape), [source], dict[str, object]()
    if op == "tosa.reverse":
        attributes["axis"] = f"{draft.between(0, len(shape) - 1)} : i32"
    elif op == "tosa.reshape":
        shape = factors(draft, source.type.count)
        operands.append(_shape(draft, shape))
    elif op == "tosa.tile":
        multiples = [draft.between(1, 2) for _ in shape]
        shape = [size * times for size, times in zip(shape, multiples, strict=True)]
        operands.append(_shape(draft, multiples))
    elif op == "tosa.slice":
        starts = [draft.between(0, size - 1) for size in shape]
        shape = [draft.between(1, size - at) for size, at in zip(shape, starts, strict=True)]
        operands += [_shape(draft, starts), _shape(draft, shape)]
    else:
        edges = [draft.between(0, 1) for _ in range(2 * len(shape))]
        shape = [size + edges[2 * axis] + edges[2 * axis + 1] for axis, size in enumerate(shape)]
        filler = _single(draft, source.type.element, draft.between(0, 2))
        operands += [_shape(draft, edges), filler]
    _write(draft, op, operands, source.type.shaped(shape), **attributes)


@feature("concat")
def concat(draft: Draft, op: str) -> None:
    axis, parts, type = concatenation(draft, _tensor(draft, _number(draft)))
    _write(draft, op, parts, type, axis=f"{axis} : i32")


@feature("gather scatter")
def by_indices(draft: Draft, op: str) -> None:
    rows, columns, element = draft.between(2, 4), draft.size(), _number(draft)
    whole = _tensor(draft, element, (1, rows, columns))
    indices = _constant(draft, ValueType("i32", (1, 2), "tensor"), [draft.permutation(rows)[:2]])
    part = whole.type.shaped((1, 2, columns))
    if op == "tosa.gather":
        _write(draft, op, [whole, indices], part)
    else:
        _write(draft, op, [whole, indices, _of_type(draft, part)], whole.type)


@feature("table")
def table(draft: Draft, op: str) -> None:
    source = _tensor(draft, "i8")
    _write(draft, op, [source, draft.private_argument(source.type.shaped([256]))], source.type)


@feature("rescale")
def rescale(draft: Draft, op: str) -> None:
    source = _tensor(draft, draft.word("i8 i16"))
    type = source.type.of(draft.word(_INTEGERS))
    scale = [_single(draft, "i32", draft.between(1 << 29, 1 << 30))]
    scale.append(_single(draft, "i8", draft.between(28, 34)))
    points = [
        _single(draft, each.element, draft.between(-5, 5) * (each.element == "i8"))
        for each in (source.type, type)
    ]
    flags = dict.fromkeys(("per_channel", "input_unsigned", "output_unsigned"), "false")
    mode = draft.word("SINGLE_ROUND DOUBLE_ROUND")
    _write(draft, op, [source, *scale, *points], type, scale32="true", rounding_mode=mode, **flags)


def _products(draft: Draft) -> tuple[str, str, list[Value]]:
    """The element types of the factors and of their sum, and the zero points."""
    if draft.between(0, 3):
        return "f32", "f32", [_single(draft, "f32")] * 2
    return "i8", "i32", [_single(draft, "i8", draft.between(-2, 2)) for _ in range(2)]


@feature("matmul")
def matmul(draft: Draft, op: str) -> None:
    element, total, points = _products(draft)
    batch, rows, inner, columns = (draft.between(1, 3) for _ in range(4))
    left = _tensor(draft, element, (batch, rows, inner))
    right = _tensor(draft, element, (batch, inner, columns))
    _write(draft, op, [left, right, *points], ValueType(total, (batch, rows, columns), "tensor"))


class _Windows:
    """Windows that slide over a padded input, and end exactly at its edge."""

    def __init__(self, draft: Draft, rank: int, *, is_dilated: bool) -> None:
        self.kernel = [draft.between(1, 2) for _ in range(rank)]
        self.stride = [draft.pick((1, 1, 2)) for _ in range(rank)]
        self.dilation = [draft.pick((1, 1, 2)) if is_dilated else 1 for _ in range(rank)]
        self.outputs = [draft.between(1, 2) for _ in range(rank)]
        self.pad, self.inputs = list[int](), list[int]()
        for axis in range(rank):
            span = (self.outputs[axis] - 1) * self.stride[axis]
            span += (self.kernel[axis] - 1) * self.dilation[axis] + 1
            before = draft.between(0, self.kernel[axis] - 1)
            after = draft.between(0, min(self.kernel[axis] - 1, span - before - 1))
            self.pad += [before, after]
            self.inputs.append(span - before - after)


@feature("max_pool2d avg_pool2d")
def pool(draft: Draft, op: str) -> None:
    windows, channels = _Windows(draft, 2, is_dilated=False), draft.between(1, 2)
    element, total, points = _products(draft)
    operands = [_tensor(draft, element, (1, *windows.inputs, channels))]
    attributes = {name: dense_array(getattr(windows, name)) for name in ("kernel", "pad", "stride")}
    if op == "tosa.avg_pool2d":
        operands += points
        attributes["acc_type"] = total
    _write(
        draft, op, operands, operands[0].type.shaped((1, *windows.outputs, channels)), **attributes
    )


@feature("conv2d conv3d depthwise_conv2d transpose_conv2d")
def convolution(draft: Draft, op: str) -> None:
    windows = _Windows(draft, 3 if op == "tosa.conv3d" else 2, is_dilated=True)
    element, total, points = _products(draft)
    channels, filters = draft.between(1, 2), draft.between(1, 2)
    weights, outputs = (filters, *windows.kernel, channels), windows.outputs
    attributes = {
        name: dense_array(getattr(windows, name)) for name in ("dilation", "pad", "stride")
    }
    if op == "tosa.depthwise_conv2d":
        weights, filters = (*windows.kernel, channels, filters), channels * filters
    elif op == "tosa.transpose_conv2d":
        sizes = zip(windows.inputs, windows.stride, windows.kernel, strict=True)
        outputs = [(size - 1) * stride + kernel for size, stride, kernel in sizes]
        attributes = {"out_pad": dense_array([0] * 4), "stride": attributes["stride"]}
    operands = [
        _tensor(draft, element, (1, *windows.inputs, channels)),
        _tensor(draft, element, weights),
        _tensor(draft, total, [filters]),
        *points,
    ]
    type = ValueType(total, (1, *outputs, filters), "tensor")
    _write(draft, op, operands, type, acc_type=total, **attributes)


@feature("resize")
def resize(draft: Draft, op: str) -> None:
    height, width, factor = draft.between(1, 3), draft.between(2, 3), draft.between(1, 3)
    source = _tensor(draft, "f32", (1, height, width, 1))
    offset, border = draft.between(1 - factor, 0), draft.between(0, factor - 1)
    shape = (1, height, (width - 1) * factor - offset + border + 1, 1)
    geometry = [_shape(draft, each) for each in ([1, 1, factor, 1], [0, offset], [0, border])]
    mode = draft.word("BILINEAR NEAREST_NEIGHBOR")
    _write(draft, op, [source, *geometry], source.type.shaped(shape), mode=mode)


@feature("apply_scale")
def apply_scale(draft: Draft, op: str) -> None:
    source = _tensor(draft, "i32")
    multiplier = _constant(draft, source.type, draft.between(1 << 29, 1 << 30))
    shift = _constant(draft, source.type.of("i8"), draft.between(31, 36))
    mode = draft.word("SINGLE_ROUND DOUBLE_ROUND")
    _write(draft, op, [source, multiplier, shift], source.type, rounding_mode=mode)


@feature("rfft2d fft2d")
def fourier(draft: Draft, op: str) -> None:
    operands = [_tensor(draft, "f32", (1, 2, 4))]
    type, attributes = operands[0].type.shaped((1, 2, 3)), ""
    if op == "tosa.fft2d":
        type, attributes = operands[0].type, f" {{inverse = {draft.word('true false')}}}"
        operands.append(_of_type(draft, type))
    signature = f"({types_of(operands)}) -> ({type}, {type})"
    draft.let_all(f"{op} {listed(operands)}{attributes} : {signature}", [type, type])


@feature("cond_if")
def branch(draft: Draft, op: str) -> None:
    source, arms = _tensor(draft, "f32"), list[DraftBody]()
    type = source.type
    for name in ("tosa.abs", "tosa.floor"):
        given = draft.fresh(type)
        with draft.block() as body:
            draft.do(f"tosa.yield {_write(draft, name, [given], type)} : {type}")
        body.label([given])
        arms.append(body)
    operands = [_tensor(draft, "i1", ()), source]
    draft.let(
        f'"{op}"({listed(operands)}) ({listed(arms)}) : ({types_of(operands)}) -> {type}', type
    )
