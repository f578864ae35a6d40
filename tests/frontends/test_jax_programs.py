"""What JAX prints, against what JAX computes: the ops that the reference interpreter lacks too."""

import sys

import numpy as np
import pytest
from xdsl.utils.exceptions import ParseError

from support import BIN, run
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse

jax = pytest.importorskip("jax")
jnp, lax = jax.numpy, jax.lax
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def assert_runs_as_in_jax(function, *arguments, text=None, tolerance=1e-4):
    jitted = jax.jit(function)
    program = load(parse(text or jitted.lower(*arguments).as_text()), jit=False)
    found = jax.tree.leaves(program["main"](*arguments))
    for number, (got, want) in enumerate(
        zip(found, jax.tree.leaves(jitted(*arguments)), strict=True)
    ):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if want.dtype.kind in "biu":
            np.testing.assert_array_equal(got, want, f"result {number}")
        else:
            got, want = (np.asarray(each).astype(np.complex128) for each in (got, want))
            np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=f"result {number}")


def test_control_flow():
    def function(x, index):
        chosen = [lax.switch(index + n, [jnp.sin, jnp.cos, jnp.negative], x) for n in (-2, 0, 5)]
        doubled = lax.while_loop(lambda y: y.max() < 50, lambda y: y * 2, jnp.abs(x))
        return chosen, doubled, lax.scan(lambda total, row: (total + row, total), x[0], x)

    assert_runs_as_in_jax(function, normal(3, 2), np.array(1, np.int32))


def test_sorting_and_chlo():
    def function(x):
        smooth = jnp.nan_to_num(x, posinf=3)
        ordered = jnp.sort(x), jnp.argsort(x, 0), jnp.argmax(x, 1), lax.top_k(smooth, 3)
        return ordered, lax.erf(smooth), jnp.arcsinh(smooth), jnp.cumsum(smooth, 1)

    x = normal(3, 37)
    x[1, 3:7] = np.nan, np.inf, -0.0, 0.0
    assert_runs_as_in_jax(function, x)


def test_what_the_specification_leaves_to_the_implementation():
    def function(x, y, floats):
        unsigned = x.astype(np.uint32), y.astype(np.uint32)
        casts = [floats.astype(each) for each in (np.int8, np.uint8, np.int32, np.uint32)]
        return lax.div(x, y), lax.rem(x, y), lax.div(*unsigned), lax.rem(*unsigned), casts

    x, y = np.int32([5, -5, -(2**31), 7]), np.int32([0, 0, -1, -2])
    assert_runs_as_in_jax(function, x, y, np.float32([np.nan, np.inf, -3e9, 200.7, -1.5]))


def test_fourier_transforms():
    def function(x, long):
        spectrum = jnp.fft.rfftn(x)
        inverses = (
            jnp.fft.irfftn(spectrum, x.shape),
            jnp.fft.irfft(spectrum),
            jnp.fft.ifft2(spectrum),
        )
        return spectrum, inverses, jnp.fft.fft(long)

    assert_runs_as_in_jax(function, normal(2, 3, 7), normal(2, 210))


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm))
def test_random_bits(algorithm):
    def function(key):
        forms = [((), np.uint32), ((3, 5), np.uint32), ((3, 4), np.uint8), ((3,), np.uint64)]
        return [lax.rng_bit_generator(key, *form, algorithm) for form in forms]

    with jax.enable_x64():
        assert_runs_as_in_jax(function, np.uint32([1, 2, 2**32 - 2, 2**32 - 1]))


def test_the_gradient_of_a_convolutional_network():
    def loss(weights, table, tokens):
        image = table[tokens].reshape(2, 4, 6, 6)
        features = lax.conv_general_dilated(image, weights, (2, 1), "SAME", feature_group_count=2)
        pooled = lax.reduce_window(features, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 1, 2), "SAME")
        return jax.nn.logsumexp(pooled)

    tokens = RANDOM.integers(0, 5, 48, np.int32)
    assert_runs_as_in_jax(jax.grad(loss, (0, 1)), normal(4, 2, 3, 3), normal(5, 6), tokens)


def test_narrow_floats_are_summed_in_f32():
    x = jnp.ones((2, 1000), jnp.bfloat16)
    assert_runs_as_in_jax(lambda x: x @ x.T, np.asarray(x), tolerance=0)


def any_size(x, y):
    joined = jnp.concatenate([x, y + jnp.arange(y.shape[0])[:, None]])
    return jnp.pad(joined, ((1, x.shape[0]), (0, 0)))[1::2].reshape(-1), jnp.sort(x, 0)[::-1]


@pytest.fixture(scope="module")
def exported():
    shapes = jax.export.symbolic_args_specs([normal(2, 3)] * 2, ["n, 3"] * 2)
    return jax.export.export(jax.jit(any_size))(*shapes).mlir_module()


def test_an_exported_function_takes_any_size(exported):
    for size in (1, 4):
        assert_runs_as_in_jax(any_size, normal(size, 3), normal(size, 3), text=exported)


def test_the_custom_calls_that_stand_for_dynamic_ops():
    def function(x):
        pooled = lax.reduce_window(x, -jnp.inf, lax.max, (2, 2), (2, 1), "SAME")
        bits = jax.random.bits(jax.random.key(1, impl="rbg"), x.shape)
        return pooled, jnp.cumsum(x, 0), jnp.cumsum(bits, 0), lax.top_k(x.reshape(-1), x.shape[0])

    shapes = jax.export.symbolic_args_specs([normal(2, 3)], ["n, 3"])
    text = jax.export.export(jax.jit(function))(*shapes).mlir_module()
    assert_runs_as_in_jax(function, normal(5, 3), text=text)


def test_a_shape_assertion_fails_at_its_line_of_the_file(exported):
    with pytest.raises(CheckFailure, match=r"args\[1\].shape\[0\] and the specification") as caught:
        load(parse(exported, "model.mlir"))["main"](normal(2, 3), normal(3, 3))
    position = caught.value.diagnostic.position
    assert (caught.value.kind, position.file) == ("assert", "model.mlir")
    assert "Found inconsistency" in exported.splitlines()[position.line - 1]


def test_requires_states_the_tied_sizes(exported):
    done = run(BIN / "xdsl-verify", "requires", "-", stdin=exported)
    assert done.returncode == 0
    assert "dim(%arg1, 0) == dim(%arg0, 0)" in done.stdout


CUSTOM = """// stablehlo.negate is not read here
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.add %x, %x : tensor<2xf32>
  return %y : tensor<2xf32>
}"""


def test_an_error_of_jaxlib_has_its_place():
    with pytest.raises(ParseError, match=r"(?s)model.mlir:13:.*expected ','"):
        parse(CUSTOM.replace("%x, %x", "%x"), "model.mlir", line_offset=10)


def test_a_quantized_type_is_refused_by_name():
    with pytest.raises(ParseError, match=r"quantized types such as !quant\.uniform"):
        parse(
            CUSTOM.replace("add %x, %x", "uniform_quantize %x").replace(
                "f32", "!quant.uniform<i8:f32, 0.5>"
            )
        )


def test_without_jaxlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxlib.mlir.ir", None)
    with pytest.raises(ParseError, match=r"(?s)model.mlir:3:.*xdsl-verify\[stablehlo\]"):
        parse(CUSTOM, "model.mlir")
    generic = '"stablehlo.add"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) ->'
    text = CUSTOM.replace("stablehlo.add %x, %x :", generic)
    assert load(parse(text))["main"](np.float32([1, 2])).tolist() == [2, 4]
