"""Rounding modes, block scales, and the floats of 8 bits and fewer."""

import ml_dtypes
import numpy as np
import pytest

from programs import compiled, function


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("to_nearest_even", [2048, 2048, 2052, -2048, 2050, np.inf, 0]),
        ("to_nearest_away", [2048, 2050, 2052, -2050, 2050, np.inf, 0]),
        ("downward", [2048, 2048, 2050, -2050, 2050, 65504, 0]),
        ("upward", [2050, 2050, 2052, -2048, 2050, np.inf, 2.0**-24]),
        ("toward_zero", [2048, 2048, 2050, -2048, 2050, 65504, 0]),
    ],
)
def test_rounding_modes(mode, expected):
    numbers = [2048.5, 2049, 2051, -2049, 2050, 1e6, 1e-9]

    def truncation(source, target):
        body = f"%r = arith.truncf %a {mode} : {source} to {target}"
        return compiled(function(f"%a: {source}", body, target))

    assert truncation("tensor<?xf32>", "tensor<?xf16>")(numbers).tolist() == expected
    assert list(map(truncation("f32", "f16"), numbers)) == expected


@pytest.mark.parametrize("type", ["f8E4M3FN", "f8E5M2FNUZ", "f8E3M4", "f4E2M1FN", "f8E8M0FNU"])
def test_each_mode_picks_the_right_neighbour_among_small_floats(type):
    dtype = getattr(ml_dtypes, f"float{type[1]}_{type[2:].lower()}")
    every = np.arange(1 << int(type[1]), dtype=np.uint8).view(dtype).astype(np.float64)
    every = np.unique(every[np.isfinite(every)])
    low, high = every[:-1], every[1:]

    def rounded(mode, numbers):
        body = f"%r = arith.truncf %a {mode} : tensor<?xf64> to tensor<?x{type}>"
        run = compiled(function("%a: tensor<?xf64>", body, f"tensor<?x{type}>"))
        return run(numbers).astype(np.float64).tolist()

    ties = (low + high) / 2
    assert rounded("downward", [*ties, *every, 1e300]) == [*low, *every, every[-1]]
    assert rounded("upward", [*ties, *every]) == [*high, *every]
    assert rounded("toward_zero", [*ties, 1e300]) == [*np.where(ties > 0, low, high), every[-1]]
    assert rounded("to_nearest_away", ties) == [*np.where(ties > 0, high, low)]


def test_block_scales():
    small, scales, wide = (f"tensor<3x{each}>" for each in ("f4E2M1FN", "f8E8M0FNU", "f32"))
    body = f"""%q = arith.scaling_truncf %a, %s : {wide}, {scales} to {small}
      %r = arith.scaling_extf %q, %s : {small}, {scales} to {wide}"""
    run = compiled(function(f"%a: {wide}, %s: {scales}", body, wide))
    assert run([24, -13, 0.4], [4, 4, 0.25]).tolist() == [24, -12, 0.375]


def test_a_scale_counts_by_its_exponent():
    body = "%r = arith.scaling_extf %a, %s : f8E5M2, f32 to f32"
    assert compiled(function("%a: f8E5M2, %s: f32", body, "f32"))(1.5, 7.9) == 6


def test_a_scale_is_rounded_only_in_a_stated_mode():
    def scale(mode):
        body = f"%r = arith.truncf %a {mode} : f32 to f8E8M0FNU"
        return compiled(function("%a: f32", body, "f8E8M0FNU"))

    assert [float(scale("")(each)) for each in (3.9, -3.9, 0)] == [2, 2, 2.0**-127]
    assert [float(scale(mode)(3.9)) for mode in ("to_nearest_even", "downward")] == [4, 2]


def test_the_bits_of_a_float_of_four():
    integers, floats = "tensor<?xi4>", "tensor<?xf4E2M1FN>"
    run = compiled(
        function(f"%a: {integers}", f"%r = arith.bitcast %a : {integers} to {floats}", floats)
    )
    back = compiled(
        function(f"%a: {floats}", f"%r = arith.bitcast %a : {floats} to {integers}", integers)
    )
    assert run([1, 7, -1]).tolist() == [0.5, 6, -6]
    assert back(np.array([0.5, 6, -6], ml_dtypes.float4_e2m1fn)).tolist() == [1, 7, -1]


@pytest.mark.parametrize(
    ("type", "number", "expected"),
    [
        ("f32", 2**100 + 2**76, 2**100),
        ("f32", -(2**100 + 2**76 + 1), -(2**100 + 2**77)),
        ("f64", 2**100 + 2**47 + 1, 2**100 + 2**48),
        ("f64", 0, 0),
        ("f64", 2**1024 - 1, np.inf),
        ("f64", -(2**1500), -np.inf),
    ],
)
def test_wide_integers_round_once(type, number, expected):
    there = compiled(function("%a: i2000", f"%r = arith.sitofp %a : i2000 to {type}", type))
    back = compiled(function(f"%a: {type}", f"%r = arith.fptosi %a : {type} to i2000", "i2000"))
    assert float(there(number)) == expected
    assert np.isinf(float(expected)) or back(there(number)) == expected


@pytest.mark.parametrize(
    ("type", "bits"), [("f32", 0x7FC00123), ("f32", 0xFF800001), ("f16", 0x7E01), ("bf16", 0x7FC1)]
)
def test_a_constant_nan_keeps_its_bits(type, bits):
    width = int(type[-2:])
    body = f"%c = arith.constant {bits:#x} : {type}\n%r = arith.bitcast %c : {type} to i{width}"
    assert int(compiled(function("", body, f"i{width}"))()) % 2**width == bits
