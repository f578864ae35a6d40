import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from xdsl.dialects.builtin import ModuleOp

from support import mlir_opt, needs_mlir
from xdsl_verify.dialects.mlir.constants import constant_bytes
from xdsl_verify.frontend import parse

TYPES = {"f16": "<f2", "f32": "<f4", "f64": "<f8", "i8": "i1", "ui16": "<u2", "index": "<i8"}


def data_of(module):
    return [constant_bytes(op.value) for op in module.walk() if op.name == "arith.constant"]


def constant(literal):
    return parse(f"%0 = arith.constant {literal}")


def listed(array, spell):
    return f"[{', '.join(listed(row, spell) for row in array)}]" if array.ndim else spell(array)


def in_hex(scalar):
    return f"0x{scalar.tobytes()[::-1].hex()}" if scalar.dtype.kind == "f" else str(scalar)


@given(st.sampled_from(sorted(TYPES)), st.data())
def test_every_bit_survives_reading_and_printing(element, data):
    array = data.draw(arrays(TYPES[element], array_shapes(min_dims=0, max_dims=3, max_side=6)))
    type = f"tensor<{''.join(f'{size}x' for size in array.shape)}{element}>"
    for literal in (listed(array, in_hex), f'"0x{array.tobytes().hex()}"'):
        module = constant(f"dense<{literal}> : {type}")
        assert data_of(module) == data_of(parse(str(module))) == [array.tobytes()]


@given(arrays(bool, st.integers(1, 300)))
def test_booleans_are_bit_packed_in_hex(array):
    packed = np.packbits(array, bitorder="little").tobytes()
    module = constant(f'dense<"0x{packed.hex()}"> : tensor<{len(array)}xi1>')
    assert data_of(module) == data_of(parse(str(module))) == [array.tobytes()]


@needs_mlir
@pytest.mark.parametrize("element", ["i1", "i4", "i24", "bf16", "f8E5M2", "f4E2M1FN", "tf32"])
def test_long_constants_pass_through_mlir_in_both_directions(element):
    words = {"i1": ["true", "false", "false"], "i": ["-3", "0", "7"]}
    values = (words.get(element) or words.get(element[0]) or ["-1.5", "0.0", "4.0"]) * 41
    text = f"%0 = arith.constant dense<[{', '.join(values)}]> : tensor<123x{element}>"
    in_mlir = mlir_opt(text)
    assert '"0x' in in_mlir
    assert data_of(parse(in_mlir)) == data_of(parse(text))
    assert mlir_opt(str(parse(text))) == in_mlir


def test_a_list_longer_than_one_run_of_the_reader():
    values = np.arange(-1500, 1500, dtype="<i4")
    text = str(values.tolist()).replace("7,", "7, // seven\n")
    assert data_of(constant(f"dense<{text}> : tensor<3000xi32>")) == [values.tobytes()]


def test_sparse_is_zero_elsewhere():
    module = constant("sparse<[[0, 2], [1, 0]], [5, -6]> : tensor<2x3xi16>")
    assert data_of(module) == [np.array([[0, 0, 5], [-6, 0, 0]], "<i2").tobytes()]


def test_a_large_splat_takes_no_memory_until_it_is_used():
    constant("dense<1.0> : tensor<1xf32>")
    tracemalloc.start()
    module = constant("dense<1.0> : tensor<100000x100000xf32>")
    module.verify()
    assert "dense<1.000000e+00>" in str(module.clone())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000
    assert data_of(constant("dense<3> : tensor<70000xi8>")) == [b"\3" * 70000]


def with_resource(digits):
    return parse(
        "%0 = arith.constant dense_resource<w> : tensor<1xi8>\n"
        "%1 = arith.constant dense_resource<absent> : tensor<1xi8>\n"
        f'{{-# dialect_resources: {{builtin: {{w: "0x01000000{digits}"}}}} #-}}'
    )


def test_resources_belong_to_their_module():
    first, second = with_resource("07"), with_resource("09")
    assert data_of(first.clone()) == data_of(parse(str(first))) == [b"\7", None]
    assert data_of(second) == [b"\x09", None]
    assert "dense_resource<w>" in str(second)


def test_resources_of_one_name_from_two_files_stay_apart():
    merged = ModuleOp([with_resource("07"), with_resource("09")])
    assert data_of(parse(str(merged))) == [b"\7", None, b"\x09", None]
