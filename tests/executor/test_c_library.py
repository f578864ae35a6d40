"""Calls of the C library's math functions, as `--convert-math-to-libm` leaves them."""

import math

import numpy as np
import pytest

from programs import compiled, function
from support import mlir_opt, needs_mlir
from xdsl_verify.executor import UnsupportedOp


def calling(name, result, *types):
    signature = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types))
    operands, listed = ", ".join(f"%a{n}" for n in range(len(types))), ", ".join(types)
    call = f"%r = func.call @{name}({operands}) : ({listed}) -> {result}"
    return f"func.func private @{name}({listed}) -> {result}\n" + function(signature, call, result)


@pytest.mark.parametrize(
    ("name", "types", "arguments", "expected"),
    [
        ("tanhf", "f32 f32", [0.5], math.tanh(0.5)),
        ("erf", "f64 f64", [0.5], math.erf(0.5)),
        ("erff", "f32 f32", [0.5], math.erf(0.5)),
        ("rsqrtf", "f32 f32", [4], 0.5),
        ("fmodf", "f32 f32 f32", [-7, 4], -3),
        ("hypotf", "f32 f32 f32", [3, 4], 5),
        ("tgamma", "f64 f64", [5], 24),
        ("ldexp", "f64 f64 i32", [3, 4], 48),
        ("lroundf", "i64 f32", [-2.5], -3),
    ],
)
def test_values(name, types, arguments, expected):
    assert compiled(calling(name, *types.split()))(*arguments) == pytest.approx(expected, 1e-7)


def test_a_wrong_type_is_not_the_library_function():
    with pytest.raises(UnsupportedOp, match="@tanhf has no body"):
        compiled(calling("tanhf", "f64", "f64"))


def test_an_external_of_the_user_wins():
    assert compiled(calling("tanh", "f64", "f64"), externals={"tanh": lambda x: x + 1})(1.0) == 2


def test_an_indirect_call():
    body = "%f = func.constant @sqrt : (f64) -> f64\n%r = func.call_indirect %f(%x) : (f64) -> f64"
    text = "func.func private @sqrt(f64) -> f64\n" + function("%x: f64", body, "f64")
    assert compiled(text)(9.0) == 3


@needs_mlir
@pytest.mark.parametrize("type", ["f32", "f64"])
def test_every_function_that_mlir_calls(type):
    unary = [
        "absf",
        "acos",
        "acosh",
        "asin",
        "asinh",
        "atan",
        "atanh",
        "cbrt",
        "ceil",
        "cos",
        "cosh",
        "erf",
        "erfc",
        "exp",
        "exp2",
        "expm1",
        "floor",
        "log",
        "log10",
        "log1p",
        "log2",
        "round",
        "roundeven",
        "rsqrt",
        "sin",
        "sinh",
        "sqrt",
        "tan",
        "tanh",
        "trunc",
    ]
    uses = [*(f"{name} %x" for name in unary), "atan2 %x, %y", "powf %x, %y", "fma %x, %y, %y"]
    body = "\n".join(f"%v{n} = math.{use} : {type}" for n, use in enumerate(uses))
    result = f"tensor<{len(uses)}x{type}>"
    body += (
        f"\n%r = tensor.from_elements {', '.join(f'%v{n}' for n in range(len(uses)))} : {result}"
    )
    text = function(f"%x: {type}, %y: {type}", body, result)
    lowered = mlir_opt(text, "--convert-math-to-libm")
    assert "math." not in lowered
    before, after = compiled(text), compiled(lowered)
    for x in (0.3, -2.5, 2.5):
        np.testing.assert_array_equal(after(x, 1.7), before(x, 1.7))
