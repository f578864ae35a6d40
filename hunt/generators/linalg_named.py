"""The named ops of `linalg`. The shapes of their operands follow from the table of their loops."""

from ...dialects.mlir.linalg.named_table import TABLE, indexing_maps
from .draft import Draft
from .families import Family
from .linalg import container, destination, structured
from .values import Value, ValueType, affine_map, listed

feature = Family("named linalg", "linalg tensors")

_WITH_LOOPS = [name for name, row in TABLE.items() if row.loops and name != "linalg.fill_rng_2d"]
_ON_FLOATS = "abs ceil erf exp floor log negf reciprocal round rsqrt sqrt square tanh"
_WITHOUT_STRIDES = ("linalg.conv_1d", "linalg.conv_2d", "linalg.conv_3d")


@feature(" ".join(_WITH_LOOPS))
def contraction(draft: Draft, op: str) -> None:
    """Products, convolutions and pooling."""
    row = TABLE[op]
    loops = row.loops or ""
    sizes = [draft.between(1, 3 if len(loops) < 5 else 2) for _ in loops]
    strides = dilations = (1,) * row.window_count
    if row.window_count and op not in _WITHOUT_STRIDES:
        strides, dilations = (tuple(draft.pick((1, 1, 2)) for _ in strides) for _ in range(2))
        windows = (
            f"{name} = dense<{list(numbers)}> : tensor<{len(numbers)}xi64>"
            for name, numbers in (("dilations", dilations), ("strides", strides))
        )
        op += f" {{{listed(windows)}}}"
    last = [size - 1 for size in sizes]
    *shapes, result_shape = (
        [position + 1 for position in map.eval(last, [])]
        for map in indexing_maps(row, strides, dilations)
    )
    is_quantized = row.input_count == 4
    element = "i32" if is_quantized or row.unsigned else draft.element()
    type = ValueType(element, (), container(draft))
    is_widening = element == "i32" and draft.flip()
    inputs = [draft.value(type.of("i8" if is_widening else element).shaped(s)) for s in shapes[:2]]
    inputs += [draft.value(type.scalar) for _ in shapes[2:]]
    if op == "linalg.matmul" and is_widening and draft.flip():
        op += " {cast = #linalg.type_fn<cast_unsigned>}"
    structured(draft, op, inputs, destination(draft, type.shaped(result_shape), is_read=True))


@feature("linalg.contract")
def contract(draft: Draft, op: str) -> None:
    sizes, axes = [draft.size() for _ in range(3)], [[0, 2], [2, 1], [0, 1]]
    draft.pick(axes).reverse()
    like = ValueType(draft.element(), (), container(draft))
    left, right, result = (like.shaped(sizes[axis] for axis in each) for each in axes)
    start = f"{op} indexing_maps = [{listed(affine_map(3, each) for each in axes)}]"
    inputs = [draft.value(left), draft.value(right)]
    structured(draft, start, inputs, destination(draft, result, is_read=True))


def _array(draft: Draft, element: str) -> Value:
    if element == draft.element():
        return draft.shaped(container(draft))
    return draft.value(ValueType(element, draft.shape(), container(draft)))


def _elementwise(draft: Draft, start: str, *inputs: Value) -> None:
    structured(draft, start, inputs, destination(draft, inputs[-1].type, is_read=False))


@feature(" ".join(f"linalg.{name}" for name in _ON_FLOATS.split()))
def unary(draft: Draft, op: str) -> None:
    _elementwise(draft, op, _array(draft, draft.float()))


@feature("linalg.add linalg.sub linalg.mul linalg.max linalg.min linalg.elementwise")
def binary(draft: Draft, op: str) -> None:
    if op == "linalg.elementwise":
        op += f" kind=#linalg.elementwise_kind<{draft.word('add sub mul max_signed min_signed')}>"
    left = _array(draft, draft.element())
    _elementwise(draft, op, left, draft.value(left.type))


@feature("linalg.div linalg.powf")
def float_binary(draft: Draft, op: str) -> None:
    left = _array(draft, draft.float())
    _elementwise(draft, op, left, draft.value(left.type))


@feature("linalg.div_unsigned")
def unsigned_division(draft: Draft, op: str) -> None:
    type = ValueType("i32", draft.shape(), "tensor")
    _elementwise(draft, op, draft.value(type), draft.constant(type, draft.between(1, 5)))


@feature("linalg.select")
def select(draft: Draft, op: str) -> None:
    first = _array(draft, draft.element())
    _elementwise(draft, op, draft.value(first.type.of("i1")), first, draft.value(first.type))


@feature("linalg.copy")
def copy(draft: Draft, op: str) -> None:
    _elementwise(draft, op, _array(draft, draft.element()))


@feature("linalg.fill")
def fill(draft: Draft, op: str) -> None:
    type = ValueType(draft.element(), draft.shape(), container(draft))
    structured(draft, op, [draft.value(type.scalar)], destination(draft, type, is_read=False))


@feature("linalg.fill_rng_2d")
def noise(draft: Draft, op: str) -> None:
    bounds = [draft.constant(ValueType("f64"), number) for number in (-1, draft.between(0, 4))]
    output = destination(draft, ValueType("f32", draft.shape(2, 2), "tensor"), is_read=False)
    structured(draft, op, [*bounds, draft.value(ValueType("i32"))], output)
