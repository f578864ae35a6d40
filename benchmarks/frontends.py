"""Models of real size in TOSA and in StableHLO, as ratios to their linalg form in the same run.

ResNet-50 takes one image of 224 x 224, and an encoder of BERT-base's size 128 tokens. Their random
weights are arguments. The linalg form is MLIR's lowering of the TOSA one, and JAX prints the
StableHLO one. Each runs with checks and the default sanitizers.

usage: frontends.py [NAME...]
"""

import os
import subprocess
import sys
import time
from functools import partial
from math import prod
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax import lax
from timing import cpu_time

from xdsl_verify.executor import load
from xdsl_verify.frontend import parse

MLIR_OPT = Path(os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin")) / "mlir-opt"
TO_LINALG = (
    "--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,"
    "tosa-to-arith,tosa-to-tensor),canonicalize,cse)"
)
ROUNDS = 3


def resnet(ops):
    """Batch normalization is folded into the convolutions, as exporters do."""

    def convolve(x, channels, size, stride=1):
        weights = ops.weights(channels, size, size, x.shape[-1])
        return ops.convolve(x, weights, ops.weights(channels), stride)

    x = ops.max_pool(ops.relu(convolve(ops.weights(1, 224, 224, 3), 64, 7, 2)))
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = ops.relu(convolve(x, width, 1))
            y = convolve(ops.relu(convolve(y, width, 3, stride)), 4 * width, 1)
            x = ops.relu(ops.add(y, x if block else convolve(x, 4 * width, 1, stride)))
    return ops.matmul(ops.mean(ops.reshape(x, (1, 49, 2048)), 1), ops.weights(1, 2048, 1000))


def encoder(ops):
    def dense(x, width):
        return ops.add(ops.matmul(x, ops.weights(1, x.shape[-1], width)), ops.weights(1, 1, width))

    def heads(x, order):
        return ops.transpose(ops.reshape(dense(x, 768), (128, 12, 64)), order)

    def normalize(x):
        centered = ops.sub(x, ops.mean(x, 2))
        variance = ops.mean(ops.mul(centered, centered), 2)
        scaled = ops.mul(centered, ops.rsqrt(ops.add(variance, ops.number(1e-5))))
        return ops.add(ops.mul(scaled, ops.weights(1, 1, 768)), ops.weights(1, 1, 768))

    x = ops.weights(1, 128, 768)
    for _ in range(12):
        scores = ops.mul(ops.matmul(heads(x, (1, 0, 2)), heads(x, (1, 2, 0))), ops.number(0.125))
        mixed = ops.matmul(ops.softmax(scores), heads(x, (1, 0, 2)))
        mixed = ops.reshape(ops.transpose(mixed, (1, 0, 2)), (1, 128, 768))
        x = normalize(ops.add(x, dense(mixed, 768)))
        hidden = dense(x, 3072)
        hidden = ops.mul(hidden, ops.sigmoid(ops.mul(hidden, ops.number(1.702))))
        x = normalize(ops.add(x, dense(hidden, 768)))
    return x


def margins(size, window, stride):
    """The padding that keeps the size, and that leaves no row unread."""
    return window // 2, window // 2 - (size + 2 * (window // 2) - window) % stride


class Value(NamedTuple):
    name: str
    type: str
    shape: tuple[int, ...]


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def array(values, element="i64"):
    return f"array<{element}: {', '.join(map(str, values))}>"


class Tosa:
    """Writes the ops of a model as text."""

    def __init__(self):
        self.lines, self.arguments = [], []

    def text(self, result):
        header = ", ".join(f"{each.name}: {each.type}" for each in self.arguments)
        body = "\n".join([*self.lines, f"return {result.name} : {result.type}"])
        return f"func.func @main({header}) -> {result.type} {{\n{body}\n}}"

    def op(self, name, operands, shape, attributes="", type=None):
        result = Value(f"%{len(self.lines)}", type or tensor(shape), tuple(shape))
        names, types = (", ".join(each[n] for each in operands) for n in (0, 1))
        line = f'"tosa.{name}"({names}) {{{attributes}}} : ({types}) -> {result.type}'
        self.lines.append(f"{result.name} = {line}")
        return result

    def weights(self, *shape):
        self.arguments.append(Value(f"%arg{len(self.arguments)}", tensor(shape), shape))
        return self.arguments[-1]

    def number(self, value, shape=(1, 1, 1), element="f32"):
        type = tensor(shape, element)
        literal = f"{value:e}" if element == "f32" else value
        return self.op("const", [], shape, f"values = dense<{literal}> : {type}", type)

    def sizes(self, values):
        dense = f"values = dense<{list(values)}> : {tensor([len(values)], 'index')}"
        return self.op("const_shape", [], (), dense, f"!tosa.shape<{len(values)}>")

    def elementwise(self, name, *operands, attributes=""):
        shape = np.broadcast_shapes(*(each.shape for each in operands))
        return self.op(name, operands, shape, attributes)

    def __getattr__(self, name):
        return partial(self.elementwise, name)

    def mul(self, x, y):
        return self.elementwise("mul", x, y, self.number(0, [1], "i8"))

    def relu(self, x):
        return self.clamp(x, attributes="min_val = 0.0 : f32, max_val = 0x7F800000 : f32")

    def reshape(self, x, shape):
        return self.op("reshape", [x, self.sizes(shape)], shape)

    def transpose(self, x, order):
        shape = [x.shape[axis] for axis in order]
        return self.op("transpose", [x], shape, f"perms = {array(order, 'i32')}")

    def reduce(self, kind, x, axis):
        shape = [1 if each == axis else size for each, size in enumerate(x.shape)]
        return self.op(f"reduce_{kind}", [x], shape, f"axis = {axis} : i32")

    def mean(self, x, axis):
        return self.mul(self.reduce("sum", x, axis), self.number(1 / x.shape[axis]))

    def softmax(self, x):
        powers = self.exp(self.sub(x, self.reduce("max", x, 2)))
        return self.mul(powers, self.reciprocal(self.reduce("sum", powers, 2)))

    def matmul(self, x, y):
        zero = self.number(0, [1])
        return self.op("matmul", [x, y, zero, zero], [*x.shape[:2], y.shape[2]])

    def convolve(self, x, weights, bias, stride):
        low, high = margins(x.shape[1], weights.shape[1], stride)
        if high < 0:
            kept = [1, x.shape[1] + high, x.shape[2] + high, x.shape[3]]
            x, high = self.op("slice", [x, self.sizes([0] * 4), self.sizes(kept)], kept), 0
        size, zero = (x.shape[1] + low + high - weights.shape[1]) // stride + 1, self.number(0, [1])
        attributes = (
            f"pad = {array([low, high] * 2)}, stride = {array([stride] * 2)}, "
            f"dilation = {array([1, 1])}, acc_type = f32"
        )
        shape = [1, size, size, weights.shape[0]]
        return self.op("conv2d", [x, weights, bias, zero, zero], shape, attributes)

    def max_pool(self, x):
        attributes = (
            f"kernel = {array([3, 3])}, stride = {array([2, 2])}, pad = {array([1, 0] * 2)}"
        )
        return self.op("max_pool2d", [x], [1, 56, 56, x.shape[3]], attributes)


class Jax:
    """The same ops, as JAX's users write them."""

    def __init__(self, arguments):
        self._arguments = iter(arguments)
        self.add, self.sub, self.mul = jax.numpy.add, jax.numpy.subtract, jax.numpy.multiply
        self.matmul, self.rsqrt, self.number = jax.numpy.matmul, lax.rsqrt, float
        self.reshape, self.transpose = jax.numpy.reshape, jax.numpy.transpose
        self.relu, self.sigmoid, self.softmax = jax.nn.relu, jax.nn.sigmoid, jax.nn.softmax
        self.mean = partial(jax.numpy.mean, keepdims=True)

    def weights(self, *_):
        return next(self._arguments)

    def convolve(self, x, weights, bias, stride):
        padding = [(weights.shape[1] // 2,) * 2] * 2
        layouts = "NHWC", "OHWI", "NHWC"
        return bias + lax.conv_general_dilated(
            x, weights, (stride, stride), padding, dimension_numbers=layouts
        )

    def max_pool(self, x):
        padding = (0, 0), (1, 0), (1, 0), (0, 0)
        return lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)


def measure(model):
    writer, random = Tosa(), np.random.default_rng(0)
    tosa = writer.text(model(writer))
    arguments = []
    for each in writer.arguments:
        fan_in = prod(each.shape[1:]) if len(each.shape) == 4 else max(each.shape[-2:][0], 1)
        arguments.append((random.random(each.shape, np.float32) - 0.5) * (3 / fan_in**0.5))
    lowered = subprocess.run(
        [MLIR_OPT, TO_LINALG], input=tosa, capture_output=True, text=True, check=True
    )
    stablehlo = jax.jit(lambda *all: model(Jax(all))).lower(*arguments).as_text()
    functions, loading, expected = {}, {}, None
    for form, text in (("linalg", lowered.stdout), ("TOSA", tosa), ("StableHLO", stablehlo)):
        start = time.process_time()
        functions[form] = partial(load(parse(text))["main"], *arguments)
        loading[form] = time.process_time() - start
        result = functions[form]()
        expected = result if expected is None else expected
        np.testing.assert_allclose(result, expected, atol=1e-3 * np.abs(expected).max())
    rounds = [{form: cpu_time(call) for form, call in functions.items()} for _ in range(ROUNDS)]
    best = {form: min(each[form] for each in rounds) for form in functions}
    for form, seconds in best.items():
        print(
            f"{model.__name__:8} {form:10} runs in {seconds:5.2f} s of CPU time, "
            f"{seconds / best['linalg']:.2f} x linalg; loads in {loading[form]:.2f} s"
        )


if __name__ == "__main__":
    for model in (resnet, encoder):
        if model.__name__ in (sys.argv[1:] or [model.__name__]):
            measure(model)
