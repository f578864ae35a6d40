"""`compare` follows a program through MLIR's conversions to the llvm dialect."""

import numpy as np
import pytest

from support import mlir_opt, needs_mlir
from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse

pytestmark = needs_mlir

REST = "--convert-vector-to-llvm --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts"
CONVERSIONS = {
    "descriptors": REST,
    "bare pointers": f"--convert-func-to-llvm=use-bare-ptr-memref-call-conv {REST}",
    "C interfaces": f"--llvm-request-c-wrappers {REST}",
    "only functions": "--convert-func-to-llvm",
    "only bodies": "--finalize-memref-to-llvm --convert-vector-to-llvm --convert-arith-to-llvm --convert-complex-to-llvm",
}
PROGRAM = """
memref.global @seen : memref<2xi32> = dense<[1, 2]>
func.func private @outside(memref<4xf32>, index) -> f32
func.func @scaled(%m: memref<4xf32>, %by: f32) -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = memref.alloc() : memref<4xf32>
  scf.for %i = %c0 to %c4 step %c1 {
    %x = memref.load %m[%i] : memref<4xf32>
    %y = arith.mulf %x, %by : f32
    memref.store %y, %r[%i] : memref<4xf32>
  }
  return %r : memref<4xf32>
}
func.func @main(%m: memref<4xf32>, %n: index, %z: complex<f32>, %v: vector<2x3xi32>) -> (memref<4xf32>, complex<f32>, vector<2x3xi32>) {
  %c1 = arith.constant 1 : index
  %by = func.call @outside(%m, %n) : (memref<4xf32>, index) -> f32
  %r = func.call @scaled(%m, %by) : (memref<4xf32>, f32) -> memref<4xf32>
  %g = memref.get_global @seen : memref<2xi32>
  %k = vector.extract %v[1, 2] : i32 from vector<2x3xi32>
  memref.store %k, %g[%c1] : memref<2xi32>
  %zz = complex.add %z, %z : complex<f32>
  %vv = arith.muli %v, %v : vector<2x3xi32>
  return %r, %zz, %vv : memref<4xf32>, complex<f32>, vector<2x3xi32>
}"""
MUTATIONS = {
    "arith.mulf": "arith.addf",
    "%g[%c1]": "%g[%c1]\n: memref<2xi32>\n%o = arith.constant 0 : index\nmemref.store %k, %g[%o]",
    "@outside(%m, %n)": "@outside(%m, %c1)",
    "complex.add": "complex.sub",
    "arith.muli": "arith.addi",
}


def after(original, changed, flags):
    return compare(parse(original), parse(mlir_opt(changed, *flags.split())), trials=8)


@pytest.mark.parametrize(("name", "old"), list(zip(CONVERSIONS, MUTATIONS, strict=True)))
def test_each_convention_is_cleared_and_hides_no_change(name, old):
    comparison = after(PROGRAM, PROGRAM, CONVERSIONS[name])
    assert comparison.ok, comparison
    assert after(PROGRAM, PROGRAM.replace(old, MUTATIONS[old]), CONVERSIONS[name]).status == 1


TENSORS = """func.func @f(%t: tensor<4x6xi16>) -> (tensor<2x3xi16>, i16) {
  %c1 = arith.constant 1 : index
  %s = tensor.extract_slice %t[1, 0] [2, 3] [1, 2] : tensor<4x6xi16> to tensor<2x3xi16>
  %x = tensor.extract %t[%c1, %c1] : tensor<4x6xi16>
  return %s, %x : tensor<2x3xi16>, i16
}"""


@pytest.mark.parametrize("results", ["", "--buffer-results-to-out-params=modify-public-functions"])
def test_tensors_are_followed_through_bufferization(results):
    bufferize = "--one-shot-bufferize=bufferize-function-boundaries"
    if results:
        bufferize = f"{bufferize}\0function-boundary-type-conversion=identity-layout-map"
    flags = [
        bufferize.replace("\0", " "),
        *f"{results} --expand-strided-metadata --lower-affine {REST}".split(),
    ]
    for text, status in ((TENSORS, 0), (TENSORS.replace("[1, 0]", "[2, 0]"), 1)):
        comparison = compare(parse(TENSORS), parse(mlir_opt(text, *flags)), trials=4)
        assert comparison.status == status, comparison


PRINTS = """func.func private @printMemrefF32(memref<*xf32>) ATTRIBUTES
func.func @f(%m: memref<?x2xf32, strided<[?, ?], offset: ?>>, %ok: i1, %x: index) {
  cf.assert %ok, "it is not ok"
  %u = memref.cast %m : memref<?x2xf32, strided<[?, ?], offset: ?>> to memref<*xf32>
  func.call @printMemrefF32(%u) : (memref<*xf32>) -> ()
  vector.print str "and"
  vector.print %x : index
  return
}"""


@pytest.mark.parametrize("attributes", ["", "attributes {llvm.emit_c_interface}"])
def test_what_the_runner_library_prints_is_compared(attributes):
    text = PRINTS.replace("ATTRIBUTES", attributes)
    comparison = after(text, text, REST)
    assert comparison.ok, comparison
    assert after(text, text.replace("func.call", "// "), REST).status == 1


ODD_ONES = {
    "half floats are printed by their bits": "func.func @f(%x: f16) {\nvector.print %x : f16\nreturn\n}",
    "a descriptor is written after its cast": """func.func @f(%m: memref<2x3xf32>, %s: memref<?xindex>) -> memref<*xf32> {
      %r = memref.reshape %m(%s) : (memref<2x3xf32>, memref<?xindex>) -> memref<*xf32>
      return %r : memref<*xf32>
    }""",
}


@pytest.mark.parametrize("name", ODD_ONES)
def test_no_pass_is_blamed_where(name):
    text = ODD_ONES[name]
    lowered = parse(mlir_opt(text, *CONVERSIONS["only bodies"].split()))
    shape = [np.zeros((2, 3), np.float32), np.array([3, 1, 2])]
    comparison = compare(
        parse(text), lowered, inputs=[shape if "reshape" in text else [1.5]], trials=0
    )
    assert comparison.ok, comparison


def test_a_lowered_assert_keeps_its_message():
    text = PRINTS.replace("ATTRIBUTES", "")
    assert "it is not ok" in str(after(text.replace("cf.assert", "// "), text, REST))


def test_a_program_that_starts_in_the_llvm_dialect_is_compared():
    text = PROGRAM.partition("func.func @main")[0]
    lowered = mlir_opt(text, *REST.split())
    comparison = after(lowered, lowered, "--canonicalize --cse")
    assert comparison.ok, comparison
    assert after(lowered, lowered.replace("fmul", "fadd"), "--cse").status == 1


def test_indices_of_32_bits_are_neither_cleared_nor_blamed():
    text = "func.func @f(%x: index) -> index {\nreturn %x : index\n}"
    comparison = after(text, text, "--convert-func-to-llvm=index-bitwidth=32")
    assert comparison.status == 2
    assert "64-bit indices" in str(comparison)


def test_a_returned_pointer_is_not_compared_as_a_number():
    text = """llvm.func @malloc(i64) -> !llvm.ptr
    llvm.func @f(%n: i64) -> !llvm.ptr {
      %p = llvm.call @malloc(%n) : (i64) -> !llvm.ptr
      llvm.return %p : !llvm.ptr
    }"""
    assert compare(parse(text), parse(text), trials=2).status == 2


def test_an_unsigned_argument_leaves_nothing_unchecked(monkeypatch):
    unchecked = []
    monkeypatch.setattr("xdsl_verify.executor.program.warn_of", unchecked.extend)
    before = parse("func.func @main(%x: ui8) -> ui8 { return %x : ui8 }")
    after = parse("llvm.func @main(%x: i8) -> i8 { llvm.return %x : i8 }")
    assert compare(before, after, trials=2).ok
    assert unchecked == []


@pytest.mark.parametrize(
    ("room", "allocated", "is_right"),
    [(68, "%p", True), (4, "%p", False), (68, "%aligned", False)],
)
def test_memory_that_is_aligned_by_hand_needs_padding_and_its_first_pointer(
    room, allocated, is_right
):
    before = """func.func @main(%x: f32) -> memref<f32> {
      %m = memref.alloc() {alignment = 64} : memref<f32>
      memref.store %x, %m[] : memref<f32>
      return %m : memref<f32>
    }"""
    descriptor = "!llvm.struct<(ptr, ptr, i64)>"
    after = f"""llvm.func @malloc(i64) -> !llvm.ptr
    llvm.func @main(%x: f32) -> {descriptor} {{
      %room = llvm.mlir.constant({room} : i64) : i64
      %low = llvm.mlir.constant(63 : i64) : i64
      %high = llvm.mlir.constant(-64 : i64) : i64
      %p = llvm.call @malloc(%room) : (i64) -> !llvm.ptr
      %address = llvm.ptrtoint %p : !llvm.ptr to i64
      %past = llvm.add %address, %low : i64
      %rounded = llvm.and %past, %high : i64
      %aligned = llvm.inttoptr %rounded : i64 to !llvm.ptr
      llvm.store %x, %aligned : f32, !llvm.ptr
      %empty = llvm.mlir.zero : {descriptor}
      %half = llvm.insertvalue {allocated}, %empty[0] : {descriptor}
      %whole = llvm.insertvalue %aligned, %half[1] : {descriptor}
      llvm.return %whole : {descriptor}
    }}"""
    assert compare(parse(before), parse(after), trials=3).status == (0 if is_right else 1)
