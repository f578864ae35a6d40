"""Verdicts agree with oracles that try every position, in the executor and once lowered."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from checks.rule_cases import M1, M2, S1, S2, T1, T2, T3, generic
from hypothesis import given, settings
from hypothesis import strategies as st

from programs import MAX, MIN, compiled, failure_of, function, lowered

EXTREMES = [MIN, MIN + 1, -(2**62), -(2**32), 2**32, 2**62, 2**62 + 1, MAX - 1, MAX]
numbers = st.integers(-2, 7) | st.integers(0, 3) | st.sampled_from(EXTREMES)
sizes = st.integers(0, 6)
quick = settings(max_examples=150)


@cache
def runners(text):
    return compiled(text, optimize=False), compiled(text), lowered(text)


def passes(text, *arguments):
    [verdict] = {failure_of(run, *arguments) is None for run in runners(text)}
    return verdict


def floats(*shape):
    return np.arange(math.prod(shape), dtype=np.float32).reshape(shape)


@quick
@given(sizes, sizes, numbers, numbers)
def test_accesses(rows, columns, i, j):
    exists = (i, j) in itertools.product(range(rows), range(columns))
    for type, access in ((T2, "tensor.extract"), (M2, "memref.load")):
        text = function(f"%a: {type}, %i: index, %j: index", f"%r = {access} %a[%i, %j] : {type}")
        assert passes(text, floats(rows, columns), i, j) == exists


def slice_fits(extent, offset, size, stride):
    if size <= 0:
        return size == 0 and offset in range(extent + 1)
    # More than `extent` positions in a row must leave the range, unless they stand still.
    return all(offset + k * stride in range(extent) for k in range(min(size, extent + 2)))


@settings(max_examples=400)
@given(sizes, numbers, numbers, numbers)
def test_slices(extent, offset, size, stride):
    fits, array = slice_fits(extent, offset, size, stride), floats(extent)
    if fits and size > 7:
        return
    signature = "%a: {}, %i: index, %j: index, %k: index"
    extract = function(
        signature.format(T1), f"%r = tensor.extract_slice %a[%i] [%j] [%k] : {T1} to {T1}", T1
    )
    subview = function(
        signature.format(M1), f"%r = memref.subview %a[%i] [%j] [%k] : {M1} to {S1}", S1
    )
    for text in (extract, subview):
        assert passes(text, array, offset, size, stride) == fits
        if fits:
            part = runners(text)[0](array, offset, size, stride)
            assert part.tolist() == [offset + k * stride for k in range(size)]


@quick
@given(sizes, sizes, numbers, numbers, numbers)
def test_insert_slice(extent, given_size, offset, size, stride):
    text = function(
        f"%a: {T1}, %b: {T1}, %i: index, %j: index, %k: index",
        f"%r = tensor.insert_slice %b into %a[%i] [%j] [%k] : {T1} into {T1}",
        T1,
    )
    arguments = floats(extent), -1 - floats(given_size), offset, size, stride
    fits = size == given_size and slice_fits(extent, offset, size, stride)
    assert passes(text, *arguments) == fits
    if fits and stride:
        expected = list(range(extent))
        for k in range(size):
            expected[offset + k * stride] = -1 - k
        assert runners(text)[0](*arguments).tolist() == expected


@quick
@given(st.integers(0, 8), numbers, numbers, numbers)
def test_reshapes(count, i, j, k):
    fits = min(i, j, k) >= 0 and i * j * k == count
    if fits and max(i, j, k) > 8:
        return
    signature = f"%a: {T1}, %i: index, %j: index, %k: index"
    expand = f"%r = tensor.expand_shape %a [[0, 1, 2]] output_shape [%i, %j, %k] : {T1} into {T3}"
    reshape = (
        "%s = tensor.from_elements %i, %j, %k : tensor<3xindex>\n"
        f"%r = tensor.reshape %a(%s) : ({T1}, tensor<3xindex>) -> {T3}"
    )
    for body in (expand, reshape):
        assert passes(function(signature, body), floats(count), i, j, k) == fits


@quick
@given(
    st.lists(st.integers(1, 3) | st.just(0), min_size=3, max_size=3),
    st.lists(st.integers(1, 2), min_size=3, max_size=3),
    st.lists(st.integers(0, 1), min_size=3, max_size=3),
)
def test_collapse_needs_evenly_spaced_elements(shape, steps, margins):
    strided = "memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>"
    text = function(
        f"%a: {strided}", f"%r = memref.collapse_shape %a [[0, 1, 2]] : {strided} into {S1}", S1
    )
    whole = floats(
        *(n * step + margin for n, step, margin in zip(shape, steps, margins, strict=True))
    )
    view = whole[tuple(slice(0, n * step, step) for n, step in zip(shape, steps, strict=True))]
    addresses = view.ravel().tolist()
    is_even = len(set(np.diff(addresses))) <= 1
    assert passes(text, view) == is_even
    if is_even:
        assert runners(text)[0](view).tolist() == addresses


INDEX_EXPRESSIONS = {
    "d0 + d1": lambda a, b: a + b,
    "d0 * 2 - d1 + 1": lambda a, b: 2 * a - b + 1,
    "3 - d0": lambda a, b: 3 - a,
    "2": lambda a, b: 2,
    "d0 mod 3": lambda a, b: a % 3,
    "(d0 + d1) floordiv 2": lambda a, b: (a + b) // 2,
    "(d0 - d1) ceildiv 2": lambda a, b: -((b - a) // 2),
    "d0 - (d0 floordiv 2) * 2 + d1": lambda a, b: a % 2 + b,
    "d0 mod 2 + (d0 + 1) mod 2 - (d1 * 2) mod 4": lambda a, b: 1 - 2 * b % 4,
}


@pytest.mark.parametrize("expression", INDEX_EXPRESSIONS)
def test_computed_indices(expression):
    text = function(*generic(expression, "d0, d1", T2), T2)
    for size, rows, columns in itertools.product(range(6), range(5), range(4)):
        taken = [INDEX_EXPRESSIONS[expression](a, b) for a in range(rows) for b in range(columns)]
        fits = all(index in range(size) for index in taken)
        assert passes(text, floats(size), floats(rows, columns)) == fits
        if fits:
            assert runners(text)[1](floats(size), floats(rows, columns)).ravel().tolist() == taken


@quick
@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 3)), max_size=4), st.booleans())
def test_gather(coordinates, unique):
    text = function(
        f"%a: {T2}, %c: tensor<?x2xi32>",
        f"%r = tensor.gather %a[%c] gather_dims([0, 1]) {'unique' * unique} : ({T2}, tensor<?x2xi32>) -> {T1}",
        T1,
    )
    fits = all(i in range(2) and j in range(3) for i, j in coordinates)
    fits &= not unique or len(set(coordinates)) == len(coordinates)
    arguments = floats(2, 3), np.array(coordinates, np.int32).reshape(-1, 2)
    assert passes(text, *arguments) == fits
    if fits:
        assert runners(text)[0](*arguments).tolist() == [3 * i + j for i, j in coordinates]


@quick
@given(sizes, st.integers(-7, 3), st.integers(-7, 3))
def test_pad(size, low, high):
    body = "^bb0(%p: index):\ntensor.yield %x : f32"
    text = function(
        f"%a: {T1}, %i: index, %j: index, %x: f32",
        f"%r = tensor.pad %a low[%i] high[%j] {{\n{body}\n}} : {T1} to {T1}",
        T1,
    )
    assert passes(text, floats(size), low, high, -1) == (low + size + high >= 0)
    if low + size + high >= 0:
        expected = [k if k in range(size) else -1 for k in range(-low, size + high)]
        assert runners(text)[0](floats(size), low, high, -1).tolist() == expected


@pytest.mark.parametrize("op", ["pack", "padded pack", "unpack"])
def test_tiles(op):
    operands = f"%b inner_dims_pos = [0] inner_tiles = [%i] into %a : {T2} -> {T1}"
    if op != "unpack":
        padding = "padding_value(%x : f32)" * (op != "pack")
        operands = f"%a {padding} inner_dims_pos = [0] inner_tiles = [%i] into %b : {T1} -> {T2}"
    text = function(
        f"%a: {T1}, %b: {T2}, %i: index, %x: f32", f"%r = linalg.{op.split()[-1]} {operands}"
    )
    for size, count, width, tile in itertools.product(range(6), range(4), range(3), range(-1, 3)):
        tiles = [range(size)[k : k + tile] for k in range(0, size, tile)] if tile > 0 else None
        fits = tiles is not None and (len(tiles), tile) == (count, width)
        fits = fits and (op != "pack" or all(len(each) == tile for each in tiles))
        assert passes(text, floats(size), floats(count, width), tile, 0) == fits


@quick
@given(st.integers(0, 20), numbers, numbers)
def test_view(size, shift, count):
    text = function(
        "%a: memref<?xi8>, %i: index, %j: index",
        f"%r = memref.view %a[%i][%j] : memref<?xi8> to {M1}",
    )
    fits = count >= 0 and shift in range(size + 1) and shift + 4 * count in range(size + 1)
    assert passes(text, np.zeros(size, np.int8), shift, count) == fits


@pytest.mark.parametrize(
    "op", ["divsi", "ceildivsi", "floordivsi", "remsi", "divui", "ceildivui", "remui"]
)
@pytest.mark.parametrize("type", ["i8", "vector<1xi8>", "tensor<?xi8>"])
def test_divisions(op, type):
    text = function(f"%a: {type}, %b: {type}", f"%r = arith.{op} %a, %b : {type}")
    for pair in itertools.product([-128, -127, -1, 0, 1, 127], repeat=2):
        overflows = pair == (-128, -1) and op.endswith("si")
        arguments = pair if type == "i8" else [np.array([n], np.int8) for n in pair]
        assert passes(text, *arguments) == (pair[1] != 0 and not overflows)


def test_a_cast_to_the_identity_layout_needs_rows_without_gaps():
    text = function(f"%a: {S2}", f"%r = memref.cast %a : {S2} to {M2}")
    assert passes(text, floats(3, 4))
    assert not passes(text, floats(3, 4)[:, :3])


def test_elementwise_operands_are_not_broadcast():
    text = function(f"%a: {T1}, %b: {T1}", f"%r = arith.addf %a, %b : {T1}")
    assert passes(text, floats(3), floats(3))
    assert not passes(text, floats(3), floats(1))


@pytest.mark.parametrize(
    ("in_bounds", "start", "fits"),
    [("true", 2, True), ("true", 3, False), ("false", 5, True), ("false", -1, False)],
)
def test_transfer_read(in_bounds, start, fits):
    read = (
        f"%r = vector.transfer_read %a[%i], %x {{in_bounds = [{in_bounds}]}} : {M1}, vector<4xf32>"
    )
    assert passes(function(f"%a: {M1}, %i: index, %x: f32", read), floats(6), start, 0) == fits
