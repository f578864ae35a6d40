"""Complex numbers in tensors, memrefs, linalg ops, compiled loops and the command."""

import json

import numpy as np
import pytest
from xdsl.utils.exceptions import ParseError

from programs import compiled, failure_of, function
from support import mlir_opt, needs_mlir
from xdsl_verify.executor import UnsupportedOp
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

C = "complex<f32>"
MATRIX, ROW = f"tensor<?x?x{C}>", f"tensor<?x{C}>"
A = np.complex64([[1 + 2j, 3 - 1j], [-2j, 0.5]])
B = np.complex64([[2, 1j], [1 - 1j, -4]])


@pytest.mark.parametrize(
    ("name", "expected"),
    [("matmul", A + A @ B), ("add", A + B), ("sub", A - B), ("mul", A * B), ("div", A / B)],
)
def test_named_ops(name, expected):
    body = f"%r = linalg.{name} ins(%a, %b : {MATRIX}, {MATRIX}) outs(%a : {MATRIX}) -> {MATRIX}"
    result = compiled(function(f"%a: {MATRIX}, %b: {MATRIX}", body, MATRIX))(A, B)
    np.testing.assert_allclose(result, expected, 1e-6, strict=True)


def test_constants_fill_pad_and_bounds():
    body = f"""%z = complex.constant [0.5 : f32, -1.0 : f32] : {C}
      %k = arith.constant dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2x{C}>
      %p = tensor.pad %k low[1] high[0] {{ ^bb0(%j: index): tensor.yield %z : {C} }}
        : tensor<2x{C}> to tensor<3x{C}>
      %x = tensor.extract %p[%i] : tensor<3x{C}>
      linalg.fill ins(%x : {C}) outs(%m : memref<2x{C}>)
      %r = complex.im %x : {C}"""
    run, buffer = compiled(function(f"%m: memref<2x{C}>, %i: index", body, "f32")), A[0].copy()
    assert [run(buffer, 0), run(buffer, 2), *buffer] == [-1, 4, 3 + 4j, 3 + 4j]
    assert failure_of(run, buffer, 3).kind == "bounds"


@pytest.mark.parametrize("jit", [False, True])
def test_a_loop_of_scalars(jit):
    body = f"""%z = complex.constant [0.0 : f32, 1.0 : f32] : {C}
      %r = affine.for %i = 0 to 2 iter_args(%s = %z) -> {C} {{
        %x = tensor.extract %t[%i] : {ROW}
        %re = complex.re %x : {C}
        %im = complex.im %x : {C}
        %swapped = complex.create %im, %re : {C}
        %c = complex.conj %swapped : {C}
        %n = complex.neg %c : {C}
        %p = complex.mul %n, %s : {C}
        %same = complex.eq %p, %x : {C}
        %sum = complex.add %p, %x : {C}
        %next = arith.select %same, %z, %sum : {C}
        affine.yield %next : {C}
      }}"""
    expected = 1j
    for x in A[0]:
        expected = -complex(x.imag, -x.real) * expected + x
    result = compiled(function(f"%t: {ROW}", body, C), jit=jit)(A[0])
    assert (result, result.dtype) == (expected, np.complex64)


def test_the_parts_of_a_tensor_are_tensors_of_their_own():
    real = "tensor<2xf32>"
    body = f"""%e = tensor.empty() : {real}
      %p = linalg.map {{ complex.re }} ins(%t : tensor<2x{C}>) outs(%e : {real})
      %r = tensor.insert %x into %p[%i] : {real}"""
    row = A[0].copy()
    run = compiled(function(f"%t: tensor<2x{C}>, %x: f32, %i: index", body, real))
    assert (run(row, 9, 0).tolist(), row.tolist()) == ([9, 3], A[0].tolist())


def test_bitcasts():
    run = compiled(function(f"%z: {C}", f"%r = complex.bitcast %z : {C} to i64", "i64"))
    assert run(1 - 2j) == np.complex64([1 - 2j]).view(np.int64)[0]
    back = compiled(function("%n: i64", f"%r = complex.bitcast %n : i64 to {C}", C))
    assert back(run(1 - 2j)) == 1 - 2j


def test_the_command(run_text):
    text = function(f"%r: {ROW}", "", ROW)
    np.save("a.npy", [1 + 2j])
    assert run_text(text, "a.npy") == (0, f"result 0: {ROW} of shape (1,) = [1.+2.j]\n")
    assert json.loads(run_text(text, "[1+2j]", "--format=json")[1])["results"][0]["values"] == [
        [1, 2]
    ]
    assert run_text(text, "[1+2j]", "--expect", "a.npy")[0] == 0
    assert run_text(text, "[1+3j]", "--expect", "a.npy")[0] == 1
    assert run_text(function("%x: f32", ""), "1j")[0] == 2


def test_other_element_types_are_refused():
    with pytest.raises(UnsupportedOp, match="complex<f16>"):
        compiled(function("%x: f16", "%z = complex.create %x, %x : complex<f16>"))


@needs_mlir
def test_mlir_reads_what_we_print_and_we_run_its_library_calls():
    body = f"""%p = complex.powi %z, %n fastmath<nnan> {{a = #complex.number<:f32 1.0, 2.0>}} : {C}, i32
      %s = complex.sqrt %p : {C}
      %r = complex.abs %s : {C}"""
    module = parse(function(f"%z: {C}, %n: i32", body, "f32"))
    assert verify(module) == []
    lowered = mlir_opt(str(module), "--convert-complex-to-libm")
    assert "@csqrtf" in lowered
    assert compiled(lowered)(3 + 4j, 2) == pytest.approx(5)


@pytest.mark.parametrize("infinity", ["0xFF800000", "0xFFF0000000000000"])
def test_a_part_of_a_number_in_hex(infinity):
    text = "module attributes {{t.a = #complex.number<:f32 {}, -2.0>}} {{}}"
    number = parse(text.format(infinity)).attributes["t.a"]
    assert (number.real.data, number.imag.data) == (-np.inf, -2)
    assert parse(str(parse(text.format(infinity)))).attributes["t.a"] == number
    with pytest.raises(ParseError, match="Expected float literal"):
        parse(text.format(1))
