"""A returned tensor is a contiguous copy of its own, bit for bit what a plain loop gives."""

import itertools
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

from programs import compiled, function
from xdsl_verify.executor.runtime import copying

TYPES = {
    "i8": np.int8,
    "i16": np.int16,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i64": np.int64,
    "f64": np.float64,
}


@pytest.fixture(params=["one thread", "threads"], autouse=True)
def threshold(request, monkeypatch):
    """Every test runs below and above the size from which threads share a copy."""
    if request.param == "threads":
        monkeypatch.setattr(copying, "THREADED_BYTES", 1)
        monkeypatch.setattr(copying, "CORES", 3)


def distinct(shape, element):
    """Neighbouring bytes all differ, so a swapped or torn element shows."""
    count = np.prod(shape, dtype=int) * np.dtype(TYPES[element]).itemsize
    return (np.arange(count) % 251).astype(np.uint8).view(TYPES[element]).reshape(shape)


def tensor(rank, element):
    return f"tensor<{'?x' * rank}{element}>"


def permute(order, element):
    type = tensor(len(order), element)
    dims = "\n".join(
        f"%c{k} = arith.constant {k} : index\n%d{k} = tensor.dim %a, %c{k} : {type}" for k in order
    )
    return (
        f"{dims}\n%e = tensor.empty({', '.join(f'%d{k}' for k in order)}) : {type}\n"
        f"%r = linalg.transpose ins(%a : {type}) outs(%e : {type}) permutation = {list(order)}"
    )


def permuter(order, element):
    type = tensor(len(order), element)
    return compiled(function(f"%a: {type}", permute(order, element), type))


def slow_permute(source, order):
    pieces = []
    for position in itertools.product(*(range(source.shape[k]) for k in order)):
        pieces.append(source[tuple(position[order.index(k)] for k in range(source.ndim))].tobytes())
    return b"".join(pieces)


def assert_own(result, *others):
    assert (result.flags.c_contiguous, result.flags.writeable, result.flags.owndata) == (True,) * 3
    assert not any(np.shares_memory(result, other) for other in others)


@pytest.mark.parametrize("element", ["i8", "i16", "f16", "i64", "f64"])
@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((2, 5, 3, 4), (0, 2, 1, 3)),
        ((1, 25, 1, 4), (0, 2, 1, 3)),
        ((3, 1, 1, 2), (3, 1, 2, 0)),
        ((2, 3, 4), (0, 1, 2)),
        ((1, 1), (1, 0)),
        ((0, 3), (1, 0)),
    ],
)
def test_permutes(shape, order, element):
    source = distinct(shape, element)
    result = permuter(order, element)(source)
    assert result.shape == tuple(shape[k] for k in order)
    assert result.tobytes() == slow_permute(source, order)
    assert_own(result, source)


@pytest.mark.parametrize("view", [np.s_[::2, 1::3], np.s_[::-1, ::-2], np.s_[:, :]])
def test_strided_reversed_and_read_only_arguments(view):
    source = distinct((6, 8), "i16")[view]
    source.flags.writeable = False
    result = permuter((1, 0), "i16")(source)
    assert result.tobytes() == slow_permute(source, (1, 0))
    assert_own(result, source)


@pytest.mark.parametrize("element", TYPES)
def test_reversed_slices(element):
    type = tensor(2, element)
    body = (
        f"%r = tensor.extract_slice %a[29, 5] [30, 3] [-1, -2] : {type} to tensor<30x3x{element}>"
    )
    source = distinct((30, 6), element)
    result = compiled(function(f"%a: {type}", body, f"tensor<30x3x{element}>"))(source)
    width = source.itemsize
    cells = [6 * (29 - i) + 5 - 2 * j for i in range(30) for j in range(3)]
    assert result.tobytes() == b"".join(source.tobytes()[k * width :][:width] for k in cells)
    assert_own(result, source)


@pytest.mark.parametrize(
    "make", [permute((1, 0), "i64"), "%r = arith.addi %a, %a : tensor<?x?xi64>"]
)
def test_one_value_returned_twice(make):
    type, source = tensor(2, "i64"), np.arange(12).reshape(3, 4)
    first, second = compiled(
        f"func.func @main(%a: {type}) -> ({type}, {type}) {{\n{make}\nreturn %r, %r : {type}, {type}\n}}"
    )(source)
    expected = (2 * source if "addi" in make else source.T).tolist()
    assert first.tolist() == expected
    first[:] = -1
    assert second.tolist() == expected
    assert_own(second, first, source)


def test_a_returned_constant_is_a_copy():
    run = compiled(function("", "%r = arith.constant dense<[1, 2]> : tensor<2xi8>", "tensor<2xi8>"))
    run()[:] = 0
    assert run().tolist() == [1, 2]


def test_a_large_chain_of_views_is_copied_once():
    whole, part = tensor(4, "i64"), "tensor<4x8x1024x64xi64>"
    body = permute((0, 2, 1, 3), "i64").replace("%r =", "%t =")
    body += f"\n%r = tensor.extract_slice %t[3, 0, 0, 0] [4, 8, 1024, 64] [-1, 1, 1, 1] : {whole} to {part}"
    run, source = (
        compiled(function(f"%a: {whole}", body, part)),
        np.arange(2**21).reshape(4, 1024, 8, 64),
    )
    assert source.nbytes >= copying.THREADED_BYTES
    tracemalloc.start()
    result = run(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * source.nbytes
    for b, h in np.ndindex(4, 8):
        assert (result[b, h] == source[3 - b, :, h]).all()
