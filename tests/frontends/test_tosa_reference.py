"""Seeded random TOSA ops, with static and dynamic sizes, against Arm's reference model."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from tensor_programs import DTYPES, EXAMPLES, Program, Random, dense, ints, tensor, type_of

tosa_tools = pytest.importorskip("tosa_tools")
model = pytest.importorskip("tosa_tools.tosa_reference_model")
TRANSLATE = Path(tosa_tools.__path__[0]) / "bin/tosa-translate"
FLOATS, INTEGERS = "f32 f16", "i8 i16 i32"


def const(p, values, element=None):
    array = np.asarray(values, DTYPES.get(element))
    return p.add("tosa.const", [], [type_of(array)], f"values = {dense(array)}")[0]


def shape(p, values):
    text = f"values = dense<{list(values) or ''}> : tensor<{len(values)}xindex>"
    return p.add("tosa.const_shape", [], [f"!tosa.shape<{len(values)}>"], text)[0]


def zero_point(p, r, element):
    return const(p, r.array([1], element) if element == "i8" else [0], element)


def nan_mode(r):
    return f"nan_mode = #tosa.nan_mode<{r.pick('PROPAGATE IGNORE')}>"


def broadcastable(r, count):
    """A shape, and those of operands that broadcast to it."""
    whole = r.shape()
    shapes = [list(whole) for _ in range(count)]
    for axis in range(len(whole)):
        if r.flip():
            r.pick(shapes)[axis] = 1
    return whole, shapes


def unary(p, r):
    for name in [
        "abs",
        "ceil",
        "floor",
        "cos",
        "sin",
        "erf",
        "exp",
        "log",
        "reciprocal",
        "rsqrt",
        "sigmoid",
        "tanh",
    ]:
        x = r.array(r.shape(), r.pick(FLOATS))
        if name in ("sin", "cos"):
            x = np.clip(x, -50, 50)
        p.test(f"tosa.{name}", [x], type_of(x), ulps=0 if name in "abs ceil floor" else 4)
    for name, elements in (
        ("bitwise_not", INTEGERS),
        ("clz", "i32"),
        ("logical_not", "i1"),
        ("identity", INTEGERS),
    ):
        x = r.array(r.shape(), r.pick(elements))
        p.test(f"tosa.{name}", [x], type_of(x))
    x = r.within(r.shape(), "i32", 1 - 2**31, 2**31 - 1)
    p.test("tosa.abs", [x], type_of(x))
    for element in ("i8", "i16", "f32"):
        x = r.array(r.shape(), element)
        p.test("tosa.negate", [x, zero_point(p, r, element), zero_point(p, r, element)], type_of(x))
        least, greatest = (
            float(n) if element == "f32" else n for n in sorted(r.integers(2, -9, 9))
        )
        bounds = f"min_val = {least} : {element}, max_val = {greatest} : {element}, {nan_mode(r)}"
        p.test("tosa.clamp", [x], type_of(x), bounds)
    x = r.array(r.shape(), "i8")
    p.test("tosa.table", [x, const(p, r.array([256], "i8"))], type_of(x))
    x = r.array(r.shape(), "i16")
    p.test(
        "tosa.table", [x, const(p, r.within([513], "i16", -16384, 16383))], tensor(x.shape, "i32")
    )


def casts(p, r):
    numbers = f"{INTEGERS} {FLOATS}".split()
    pairs = [(a, b) for a in numbers for b in numbers if a != b]
    pairs += [pair for each in INTEGERS.split() for pair in (("i1", each), (each, "i1"))]
    for source, target in pairs:
        x = r.array([2, 6], source)
        if "i" in target:
            x[x != x] = 0
        p.test("tosa.cast", [x], tensor(x.shape, target))


def binary(p, r):
    def test(
        name, element, draw=r.array, second=None, result=None, extra=(), properties="", **options
    ):
        whole, (left, right) = broadcastable(r, 2)
        operands = [draw(left, element), (second or draw)(right, element), *extra]
        p.test(f"tosa.{name}", operands, tensor(whole, result or element), properties, **options)

    def between(least, greatest):
        return lambda sizes, element: r.within(sizes, element, least, greatest)

    for name in ("add", "sub"):
        test(name, r.pick(FLOATS))
        test(name, "i32", between(1 - 2**30, 2**30 - 1))
    for name in ("and", "or", "xor"):
        test(f"bitwise_{name}", r.pick(INTEGERS))
        test(f"logical_{name}", "i1")
    for name in ("equal", "greater", "greater_equal"):
        test(name, r.pick(f"{FLOATS} i32"), result="i1")
    for name in ("maximum", "minimum"):
        test(name, r.pick(f"{FLOATS} i32"), properties=nan_mode(r))
    for element in INTEGERS.split():
        amounts = between(0, int(element[1:]) - 1)
        test("logical_left_shift", element, second=amounts)
        test("logical_right_shift", element, second=amounts)
        test(
            "arithmetic_right_shift",
            element,
            second=amounts,
            properties=f"round = {r.pick('true false')}",
        )
        test("mul", element, result="i32", extra=[const(p, [0], "i8")])
    test("mul", r.pick(FLOATS), extra=[const(p, [0], "i8")])
    test("mul", "i32", extra=[const(p, [r.integer(32, 62)], "i8")])
    test("mul", "i32", between(-40000, 40000), extra=[const(p, [r.integer(1, 20)], "i8")])
    test("intdiv", "i32", second=r.pick([between(1, 9), between(-9, -2)]))
    test("pow", "f32", between(1, 5), between(-3, 3), ulps=4)
    whole, (condition, left, right) = broadcastable(r, 3)
    element = r.pick(f"{INTEGERS} {FLOATS} i1")
    operands = [r.array(condition, "i1"), r.array(left, element), r.array(right, element)]
    p.test("tosa.select", operands, tensor(whole, element))


def reductions(p, r):
    for name, elements, draw in [
        ("reduce_all", "i1", r.array),
        ("reduce_any", "i1", r.array),
        ("reduce_sum", f"{FLOATS} i32", r.small),
        ("reduce_product", FLOATS, r.small),
        *[
            (name, each, r.array)
            for name in ("reduce_max", "reduce_min")
            for each in (FLOATS, INTEGERS)
        ],
        *[("argmax", each, r.array) for each in ("f32", "f16", "i8")],
    ]:
        element, sizes = r.pick(elements), r.shape(1)
        x, axis = draw(sizes, element), r.integer(0, len(sizes) - 1)
        sizes[axis : axis + 1] = [] if name == "argmax" else [1]
        properties = f"axis = {axis} : i32" + (
            f", {nan_mode(r)}" if name[-3:] in ("max", "min") else ""
        )
        p.test(
            f"tosa.{name}", [x], tensor(sizes, "i32" if name == "argmax" else element), properties
        )
    for element, result, draw in (
        ("i8", "i32", r.array),
        ("f32", "f32", r.small),
        ("f16", "f32", r.small),
    ):
        n, h, c, w = r.integers(4, 1, 4)
        operands = [draw([n, h, c], element), draw([n, c, w], element)]
        p.test(
            "tosa.matmul",
            [*operands, *(zero_point(p, r, element) for _ in "ab")],
            tensor([n, h, w], result),
        )
    n, h, w = r.integer(1, 2), *(1 << each for each in r.integers(2, 0, 3))
    real, imaginary = (r.small([n, h, w], "f32") for _ in "ri")
    p.test(
        "tosa.fft2d",
        [real, imaginary],
        [type_of(real)] * 2,
        f"inverse = {r.pick('true false')}",
        ulps=64,
    )
    p.test("tosa.rfft2d", [real], [tensor([n, h, w // 2 + 1], "f32")] * 2, ulps=64)


def window(r, rank, *, is_pool=False):
    """The kernel, the sizes of the input and of the output, and the attributes that fit them."""
    while True:
        kernel, strides, outputs = (r.integers(rank, 1, 3) for _ in range(3))
        dilations = r.integers(rank, 1, 1 if is_pool else 2)
        pads = [r.integer(0, k - 1 if is_pool else 2) for k in kernel for _ in "lh"]
        rows = zip(outputs, strides, kernel, dilations, pads[::2], pads[1::2], strict=True)
        inputs = [(o - 1) * s + (k - 1) * d + 1 - low - high for o, s, k, d, low, high in rows]
        if min(inputs) >= 1:
            own = f"kernel = {ints(kernel)}" if is_pool else f"dilation = {ints(dilations)}"
            return kernel, inputs, outputs, f"pad = {ints(pads)}, stride = {ints(strides)}, {own}"


def convolutions(p, r, element, total, draw):
    n, ic, oc = r.integers(3, 1, 3)

    def convolution(name, inputs, weights, outputs, properties):
        bias = r.small([r.pick([1, outputs[-1]])], total)
        zeros = [zero_point(p, r, element) for _ in "iw"]
        operands = [draw([n, *inputs, ic], element), draw(weights, element), bias, *zeros]
        p.test(
            f"tosa.{name}",
            operands,
            tensor([n, *outputs], total),
            f"{properties}, acc_type = {total}",
        )

    for rank in (2, 3):
        kernel, inputs, outputs, properties = window(r, rank)
        convolution(f"conv{rank}d", inputs, [oc, *kernel, ic], [*outputs, oc], properties)
    kernel, inputs, outputs, properties = window(r, 2)
    convolution("depthwise_conv2d", inputs, [*kernel, ic, oc], [*outputs, ic * oc], properties)
    kernel, strides, inputs = r.integers(2, 1, 3), r.integers(2, 1, 3), r.integers(2, 3, 4)
    pads = [r.integer(1 - k, 2) for k in kernel for _ in "lh"]
    outputs = [
        (inputs[a] - 1) * strides[a] + pads[2 * a] + pads[2 * a + 1] + kernel[a] for a in (0, 1)
    ]
    properties = f"out_pad = {ints(pads)}, stride = {ints(strides)}"
    convolution("transpose_conv2d", inputs, [oc, *kernel, ic], [*outputs, oc], properties)


def windows(p, r):
    convolutions(p, r, "i8", "i32", r.array)
    convolutions(p, r, "f32", "f32", r.small)
    for element in ("i8", "i16", "f32", "f16"):
        _, inputs, outputs, properties = window(r, 2, is_pool=True)
        x, result = r.array([2, *inputs, 2], element), tensor([2, *outputs, 2], element)
        p.test("tosa.max_pool2d", [x], result, f"{properties}, {nan_mode(r)}")
        operands = [
            r.small(x.shape, element) if "f" in element else x,
            *(zero_point(p, r, element) for _ in "io"),
        ]
        p.test(
            "tosa.avg_pool2d", operands, result, f"{properties}, acc_type = {element[0]}32", ulps=2
        )


def layouts(p, r):
    element, sizes = r.pick(f"{INTEGERS} {FLOATS} i1"), r.shape(1, 4)
    x, rank = r.array(sizes, element), len(sizes)

    def test(name, operands, result, properties=""):
        p.test(f"tosa.{name}", operands, tensor(result, element), properties)

    axis, order = r.integer(0, rank - 1), r.order(rank)
    other = r.array([3 if each == axis else size for each, size in enumerate(sizes)], element)
    test("concat", [x, other, x], np.concatenate([x, other, x], axis).shape, f"axis = {axis} : i32")
    test("reverse", [x], sizes, f"axis = {axis} : i32")
    test("transpose", [x], x.transpose(order).shape, f"perms = {ints(order, 'i32')}")
    for target in ([sizes[each] for each in order], [1, *sizes], [x.size]):
        test("reshape", [x, shape(p, target)], target)
    pads = r.integers(2 * rank, 0, 2)
    test(
        "pad",
        [x, shape(p, pads), const(p, r.small([1], element))],
        np.pad(x, np.reshape(pads, (-1, 2))).shape,
    )
    starts = [r.integer(0, size - 1) for size in sizes]
    lengths = [r.integer(1, size - start) for size, start in zip(sizes, starts, strict=True)]
    test("slice", [x, shape(p, starts), shape(p, lengths)], lengths)
    multiples = r.integers(rank, 1, 3)
    test("tile", [x, shape(p, multiples)], np.tile(x, multiples).shape)
    element = r.pick(f"{INTEGERS} {FLOATS}")
    n, k, c = r.integers(3, 1, 4)
    values, w = r.array([n, k, c], element), r.integer(1, k)
    test("gather", [values, r.within([n, 5], "i32", 0, k - 1)], [n, 5, c])
    distinct = np.array([r.order(k)[:w] for _ in range(n)], np.int32)
    test("scatter", [values, distinct, r.array([n, w, c], element)], [n, k, c])


def resizes(p, r):
    for element, result, mode in [
        ("i8", "i32", "BILINEAR"),
        ("f32", "f32", "BILINEAR"),
        ("i16", "i16", "NEAREST_NEIGHBOR"),
        ("f32", "f32", "NEAREST_NEIGHBOR"),
    ]:
        axes = []
        while len(axes) < 2:
            size, n, d = r.integer(1, 4), r.integer(1, 6), r.integer(1, 4)
            offset, border = r.integer(-n, n), r.integer(-n, n - 1)
            steps, rest = divmod((size - 1) * n - offset + border, d)
            if steps >= 0 and not rest:
                axes.append((size, [n, d], offset, border, steps + 1))
        inputs, scales, offsets, borders, outputs = zip(*axes, strict=True)
        x = (r.small if element == "f32" else r.array)([2, *inputs, 2], element)
        operands = [x, shape(p, scales[0] + scales[1]), shape(p, offsets), shape(p, borders)]
        p.test(
            "tosa.resize",
            operands,
            tensor([2, *outputs, 2], result),
            f"mode = #tosa.resize_mode<{mode}>",
            ulps=8,
        )


def rescales(p, r):
    for source in INTEGERS.split():
        for target in INTEGERS.split():
            x, is_32, per_channel = r.array(r.shape(1), source), r.flip(), r.flip()
            unsigned = "" if "i32" in (source, target) else r.pick(["", "input", "output"])
            count, width = [x.shape[-1] if per_channel else 1], 32 if is_32 else 16
            multipliers = r.within(count, f"i{width}", 0, 2 ** (width - 1) - 1)
            least = max(int(source[1:]) + 2, width + int(source[1:]) - 29)
            shifts = r.within(count, "i8", least, width + int(source[1:]) - 2)
            zeros = [
                const(p, [r.pick([0, -32768])], "i16")
                if (element, side) == ("i16", unsigned)
                else zero_point(p, r, element)
                for element, side in ((source, "input"), (target, "output"))
            ]
            mode = r.pick("SINGLE_ROUND DOUBLE_ROUND") if is_32 else "SINGLE_ROUND"
            flags = f"scale32 = {is_32}, per_channel = {per_channel}, input_unsigned = {unsigned == 'input'}, output_unsigned = {unsigned == 'output'}"
            properties = f"{flags.lower()}, rounding_mode = #tosa.rounding_mode<{mode}>"
            p.test(
                "tosa.rescale",
                [x, const(p, multipliers), const(p, shifts), *zeros],
                tensor(x.shape, target),
                properties,
            )


def reference(program, folder):
    source, graph = folder / "graph.mlir", folder / "graph.tosa"
    target = '#tosa.target_env<specification_version = "1.0", level = none, profiles = [pro_int, pro_fp], extensions = [int16, fft, doubleround]>'
    source.write_text(f"module attributes {{tosa.target_env = {target}}} {{\n{program.text()}\n}}")
    done = subprocess.run(
        [TRANSLATE, "--serialize", source, "-o", graph], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    results, status = model.run(graph.read_bytes(), [each.copy() for each in program.arguments])
    assert status == model.GraphStatus.TOSA_VALID
    return results


@pytest.mark.parametrize("seed", range(EXAMPLES or 1))
@pytest.mark.parametrize(
    "family", [unary, casts, binary, reductions, windows, layouts, resizes, rescales]
)
def test_ops_agree_with_the_reference_model(family, seed, tmp_path):
    program = Program()
    family(program, Random(family.__name__, seed))
    found = program.run()
    raw = reference(program, tmp_path)
    expected = [
        np.asarray(each).view(like.dtype).reshape(like.shape)
        for each, like in zip(raw, found, strict=True)
    ]
    # The specification lets either zero win a comparison.
    program.assert_same(found, expected, zero_signs=False)
    program.assert_same(program.run(program.text(dynamic=True)), expected, zero_signs=False)
