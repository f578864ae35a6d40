"""Convolutions and matmuls of any layout in memory, reused buffers, and constants that are kept."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdsl_verify.executor import load
from xdsl_verify.executor.runtime import contractions, workspace
from xdsl_verify.frontend import parse


def shuffled(draw, random, *shape):
    """Small integers, with the axes in any order in memory."""
    order = draw(st.permutations(range(len(shape))))
    stored = random.integers(-3, 4, [shape[axis] for axis in order]).astype(np.float32)
    return stored.transpose(np.argsort(order))


def named(op, ranks, attributes=""):
    a, b, c = (f"tensor<{'?x' * rank}f32>" for rank in ranks)
    text = f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.{op} {attributes} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    return load(parse(text))["main"]


@pytest.fixture
def small_thresholds(monkeypatch):
    monkeypatch.setattr(contractions, "_SMALL_OPERAND", 1)
    monkeypatch.setattr(contractions, "_UNFOLDED_ELEMENTS", 40)
    monkeypatch.setattr(contractions, "_FEWEST_UNFOLDED_ROWS", 2)
    monkeypatch.setattr(contractions, "_SUMS_IN_CACHE", 7)
    monkeypatch.setattr(workspace, "_SMALLEST_KEPT_BYTES", 8)


@settings(max_examples=60)
@given(data=st.data(), depthwise=st.booleans(), stride=st.integers(1, 2), side=st.integers(1, 3))
def test_convolutions(small_thresholds, data, depthwise, stride, side):
    random = np.random.default_rng(0)
    n, c, f, h, w = (data.draw(st.integers(1, 4)) for _ in range(5))
    image = shuffled(data.draw, random, n, c, (h - 1) * stride + side, (w - 1) * stride + side)
    kernel = shuffled(data.draw, random, *([c] if depthwise else [f, c]), side, side)
    start = shuffled(data.draw, random, n, len(kernel), h, w)
    expected = start.copy()
    for batch, channel, y, x in np.ndindex(start.shape):
        window = image[batch, channel if depthwise else ...][..., y * stride :, x * stride :]
        expected[batch, channel, y, x] += (window[..., :side, :side] * kernel[channel]).sum()
    op = "depthwise_conv_2d_nchw_chw" if depthwise else "conv_2d_nchw_fchw"
    attributes = (
        f"{{strides = dense<{stride}> : vector<2xi64>, dilations = dense<1> : vector<2xi64>}}"
    )
    run = named(op, (4, kernel.ndim, 4), attributes)
    np.testing.assert_array_equal(run(image, kernel, start), expected)


def test_a_buffer_is_reused_only_when_no_view_of_it_is_left():
    space = workspace.Workspace()
    first = space.empty((300, 300), np.float32)
    address, view = first.ctypes.data, first[5:].T
    del first
    assert not np.may_share_memory(space.empty((300, 300), np.float32), view)
    held = space.empty((300, 300), np.float32)
    del view
    assert space.empty((300, 300), np.float32).ctypes.data == address != held.ctypes.data


def test_results_of_earlier_calls_stay():
    run, ones = named("matmul", (2, 2, 2)), np.ones((200, 200), np.float32)
    first, second = run(ones, ones, 0 * ones), run(ones, 2 * ones, 0 * ones)
    assert (first == 200).all()
    assert (second == 400).all()


def test_what_depends_on_weights_alone_is_computed_once_and_never_changes(monkeypatch):
    weights, T = np.arange(400, dtype=np.float32).reshape(20, 20), "tensor<20x20xf32>"
    run = load(parse(f"""func.func @main(%x: f32, %i: index) -> ({T}, {T}) {{
      %w = arith.constant dense<{weights.tolist()}> : {T}
      %e = tensor.empty() : {T}
      %t = linalg.transpose ins(%w : {T}) outs(%e : {T}) permutation = [1, 0]
      %r = linalg.sqrt ins(%t : {T}) outs(%e : {T}) -> {T}
      %s = linalg.add ins(%r, %w : {T}, {T}) outs(%e : {T}) -> {T}
      %u = tensor.insert %x into %s[%i, %i] : {T}
      return %r, %u : {T}, {T}
    }}"""))["main"]  # fmt: skip
    roots, calls, sqrt = np.sqrt(weights.T), [], np.sqrt
    monkeypatch.setattr(np, "sqrt", lambda values: calls.append(values) or sqrt(values))
    for position in range(3):
        expected = roots + weights
        expected[position, position] = -1
        kept, updated = run(-1.0, position)
        np.testing.assert_array_equal(kept, roots)
        np.testing.assert_array_equal(updated, expected)
        kept[...] = updated[...] = 0
    assert len(calls) == 1
