"""All that a caller can see of a call is compared, and only that can blame a pass."""

import numpy as np
import pytest

from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse


def edited(text, old, new, trials=12, **options):
    assert old in text
    return compare(parse(text), parse(text.replace(old, new)), trials=trials, **options)


CALLS = """func.func private @next(i32) -> i32
func.func @f(%x: i32) -> i32 {
  %a = func.call @next(%x) : (i32) -> i32
  %b = func.call @next(%x) : (i32) -> i32
  return %b : i32
}"""
FIRST_CALL = "%a = func.call @next(%x) : (i32) -> i32"


@pytest.mark.parametrize(("old", "new"), [(FIRST_CALL, ""), ("return %b", "return %a")])
def test_each_call_counts_and_has_its_own_result_unless_the_function_is_pure(old, new):
    assert edited(CALLS, old, new).verdict == "miscompiled"
    pure = CALLS.replace("(i32) -> i32\nfunc", "(i32) -> i32 attributes {llvm.readnone}\nfunc")
    assert edited(pure, old, new).ok


def test_a_call_must_not_start_to_get_undefined_contents():
    text = """func.func private @add_to(memref<2xi32>)
    func.func @f() {
      %zero = arith.constant 0 : i32
      %m = memref.alloca() : memref<2xi32>
      linalg.fill ins(%zero : i32) outs(%m : memref<2xi32>)
      call @add_to(%m) : (memref<2xi32>) -> ()
      return
    }"""
    unfilled = text.replace("linalg.fill", "//")
    assert "is uninitialized or poison" in edited(text, "linalg.fill", "//").fault.change
    assert edited(unfilled, "//", "linalg.fill").ok


def calls_in(loop, index, element="%k"):
    return parse(f"""func.func private @log(index, i32) -> i32
    func.func @f(%m: memref<3xi32>, %out: memref<3xi32>) {{
      {loop} {{
        %k = affine.apply affine_map<(i) -> ({index})>(%i)
        %x = affine.load %m[{element}] : memref<3xi32>
        %y = func.call @log(%k, %x) : (index, i32) -> i32
        affine.store %y, %out[%k] : memref<3xi32>
      }}
      return
    }}""")


def test_the_calls_of_a_parallel_loop_come_in_any_order_but_keep_their_arguments():
    parallel, serial = "affine.parallel (%i) = (0) to (3)", "affine.for %i = 0 to 3"
    backwards = calls_in(serial, "2 - i")
    assert compare(calls_in(parallel, "i"), backwards, trials=8).ok
    assert compare(calls_in(serial, "i"), backwards, trials=8).status == 1
    assert compare(calls_in(parallel, "i"), calls_in(serial, "2 - i", "%i"), trials=8).status == 1


RETURNS = """memref.global "private" constant @table : memref<2xi32> = dense<7>
func.func @f(%x: memref<2xi32>) -> (memref<2xi32>, memref<2xi32>, memref<2xi32>) {
  %table = memref.get_global @table : memref<2xi32>
  %a = bufferization.clone %x : memref<2xi32> to memref<2xi32>
  %b = bufferization.clone %x : memref<2xi32> to memref<2xi32>
  %c = bufferization.clone %table : memref<2xi32> to memref<2xi32>
  return %a, %b, %c : memref<2xi32>, memref<2xi32>, memref<2xi32>
}"""


@pytest.mark.parametrize(
    ("returned", "holder"),
    [("%x, %b, %c", "argument 0"), ("%a, %a, %c", "result 1"), ("%a, %b, %table", "a constant")],
)
def test_a_fresh_result_stays_fresh_and_another_may_become_so(returned, holder):
    assert (
        f"shares its memory with {holder}" in edited(RETURNS, "%a, %b, %c", returned).fault.change
    )
    assert edited(RETURNS.replace("%a, %b, %c", returned), returned, "%a, %b, %c").ok


STORE, LOAD = "memref.store %v, %b[%c0] : memref<2xi32>", "%r = memref.load %a[%at] : memref<2xi32>"
OVERLAP = f"""func.func @f(%a: memref<2xi32>, %b: memref<2xi32>, %v: i32) -> i32 {{
%c0 = arith.constant 0 : index
%at = arith.constant 0 : index
{STORE}
{LOAD}
return %r : i32
}}"""
SWAP = f"{STORE}\n{LOAD}", f"{LOAD}\n{STORE}"


@pytest.mark.parametrize("at", ["0", "1"])
def test_arguments_may_overlap(at):
    text = OVERLAP.replace("%at = arith.constant 0", f"%at = arith.constant {at}")
    assert "in the same memory" in str(edited(text, *SWAP, trials=40))
    assert edited(text, *SWAP, no_alias=True).ok
    assert edited(text.replace("%b: memref<2xi32>", "%b: memref<2xi32> {llvm.noalias}"), *SWAP).ok


def test_affine_ops_take_arguments_as_disjoint_and_the_report_says_so():
    text = OVERLAP.replace("return", "%unused = affine.load %a[0] : memref<2xi32>\nreturn")
    comparison = edited(text, *SWAP)
    assert comparison.ok
    assert "never overlapped, since the passes on affine.load" in str(comparison)


def test_a_copy_onto_its_own_source_proves_nothing():
    text = """func.func @f(%a: memref<3xi32>, %b: memref<3xi32>) {
      memref.copy %a, %b : memref<3xi32> to memref<3xi32>
      return
    }"""
    loop = """%c0 = index.constant 0
      %c1 = index.constant 1
      %c3 = index.constant 3
      scf.for %i = %c0 to %c3 step %c1 {
        %x = memref.load %a[%i] : memref<3xi32>
        memref.store %x, %b[%i] : memref<3xi32>
      } //"""
    comparison = edited(text, "memref.copy", loop, trials=16)
    assert comparison.ok
    assert "MLIR gives an op no meaning" in str(comparison)


def test_what_one_call_leaves_for_the_next_is_seen():
    plain = parse("func.func @f(%x: i32) -> i32 {\nreturn %x : i32\n}")
    cached = """memref.global "private" @last : memref<i32> = dense<0>
    func.func @f(%x: i32) -> i32 {
      %last = memref.get_global @last : memref<i32>
      %zero = arith.constant 0 : i32
      // memref.store %zero, %last[] : memref<i32>
      %old = memref.load %last[] : memref<i32>
      %is_new = arith.cmpi eq, %old, %zero : i32
      %r = arith.select %is_new, %x, %old : i32
      memref.store %r, %last[] : memref<i32>
      return %r : i32
    }"""
    assert "after a call with other elements" in str(compare(plain, parse(cached), trials=12))
    assert compare(plain, parse(cached.replace("// ", "")), trials=12).ok


PRINTS = """func.func private @printF32(f32)
func.func private @printMemrefI32(memref<*xi32>)
memref.global "private" constant @m : memref<2x3xi32> = dense<1>
func.func @f() {
  %a = arith.constant 1.5 : f32
  %b = arith.constant 2.25 : f32
  call @printF32(%a) : (f32) -> ()
  call @printF32(%b) : (f32) -> ()
  %n = arith.constant 15 : i32
  vector.print %n : i32 punctuation <no_punctuation>
  vector.print str "mm"
  %m = memref.get_global @m : memref<2x3xi32>
  %any = memref.cast %m : memref<2x3xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}"""


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("2.25", "2.75", 1), ("15", "16", 1), ("2x3", "3x2", 1), ("mm", "cm", 1), ("%any", "%u", 0)],
)
def test_every_digit_that_is_printed_counts(old, new, status):
    assert edited(PRINTS, old, new).status == status


def test_a_result_in_another_type_is_no_evidence():
    text = """func.func @f(%x: i8) -> i16 {
      %r = arith.extsi %x : i8 to i16
      return %r : i16
    }"""
    other = parse(text.replace("extsi", "extui").replace("i16", "i32"))
    comparison = compare(parse(text), other)
    assert (comparison.status, "the type of @f changed" in str(comparison)) == (2, True)
    assert edited(text, "extsi", "extui", trials=None).status == 1


def test_a_failure_that_no_check_found_is_no_evidence():
    text = """func.func @f(%t: tensor<2xi32>) -> i32 {
      %i = arith.constant 1 : index
      %r = tensor.extract %t[%i] : tensor<2xi32>
      return %r : i32
    }"""
    assert edited(text, "constant 1", "constant 2").status == 1
    assert edited(text, "constant 1", "constant 2", skip=["bounds"]).status == 2


@pytest.mark.parametrize(("value", "status"), [(2**31 - 1, 0), (2**31, 2)])
def test_a_lossy_cast_has_no_meaning(value, status):
    text = """func.func @f(%i: index) -> index {
      %n = builtin.unrealized_conversion_cast %i : index to i32
      %w = builtin.unrealized_conversion_cast %n : i32 to index
      return %w : index
    }"""
    assert edited(text, "return %w", "return %i", inputs=[[value]], trials=0).status == status


@pytest.mark.parametrize(("low", "status"), [(0, 1), (-1, 2)])
def test_negative_padding_has_no_meaning(low, status):
    text = """func.func @f(%t: tensor<?xi8>, %low: index) -> tensor<?xi8> {
      %fill = arith.constant 5 : i8
      %r = tensor.pad %t low[%low] high[1] {
      ^bb0(%i: index):
        tensor.yield %fill : i8
      } : tensor<?xi8> to tensor<?xi8>
      return %r : tensor<?xi8>
    }"""
    inputs = [[np.ones(3, np.int8), low]]
    assert edited(text, "constant 5", "constant 6", inputs=inputs, trials=0).status == status


def test_a_long_loop_that_ends_is_not_called_endless():
    closed = parse("""func.func @f(%n: i32) -> i32 {
      %c0 = arith.constant 0 : i32
      %r = arith.maxsi %n, %c0 : i32
      return %r : i32
    }""")
    counting = parse("""func.func @f(%n: i32) -> i32 {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> i32 : i32 {
        %t = arith.addi %s, %c1 : i32
        scf.yield %t : i32
      }
      return %r : i32
    }""")
    assert compare(closed, counting, trials=14).status != 1


def test_a_memref_of_vectors_may_be_partly_undefined():
    text = """func.func @f(%v: vector<4xf32>) -> memref<2xvector<4xf32>> {
      %m = memref.alloc() : memref<2xvector<4xf32>>
      affine.store %v, %m[0] : memref<2xvector<4xf32>>
      return %m : memref<2xvector<4xf32>>
    }"""
    assert edited(text, "%m", "%n").ok
    assert "is uninitialized or poison" in edited(text, "%m[0]", "%m[1]").fault.change


@pytest.mark.parametrize(("step", "status"), [(2**62 - 1, 0), (2**62, 2)])
def test_a_counter_that_wraps_has_no_meaning(step, status):
    text = """func.func @f(%lower: index, %upper: index, %step: index) {
      scf.for %i = %lower to %upper step %step {
        vector.print %i : index
      }
      return
    }"""
    assert edited(text, "%i", "%k", inputs=[[0, step + 1, step]], trials=0).status == status


AROUND_A_CALL = """memref.global @flag : memref<i32> = dense<0>
func.func private @work()
func.func @f(%x: i32) -> i32 {
  %flag = memref.get_global @flag : memref<i32>
  BODY
  return %r : i32
}"""
LOAD = "%r = memref.load %flag[] : memref<i32>"
STORE = "memref.store %x, %flag[] : memref<i32>"
WORK = "func.call @work() : () -> ()"
OTHER_RESULT = "%r = arith.addi %x, %x : i32"
PURE_WORK = "private @work() attributes {llvm.readnone}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((WORK, LOAD), (LOAD, WORK)),
        ((STORE, WORK, STORE, OTHER_RESULT), (WORK, STORE, OTHER_RESULT)),
    ],
    ids=["a load is moved", "a store is dropped"],
)
def test_an_external_function_uses_the_public_globals(old, new):
    def verdict(text):
        pair = (parse(text.replace("BODY", "\n".join(body))) for body in (old, new))
        return compare(*pair, trials=12).verdict

    assert verdict(AROUND_A_CALL) == "miscompiled"
    assert verdict(AROUND_A_CALL.replace("memref.global", 'memref.global "private"')) == "refines"
    assert verdict(AROUND_A_CALL.replace("private @work()", PURE_WORK)) == "refines"


@pytest.mark.parametrize(("imaginary", "status"), [(1.0, 1), (np.nan, 2)])
def test_the_length_of_an_infinity_beside_a_nan_has_no_meaning(imaginary, status):
    text = """func.func @f(%z: complex<f32>) -> f32 {
      %r = complex.abs %z : complex<f32>
      return %r : f32
    }"""
    inputs = [[np.complex64(complex(np.inf, imaginary))]]
    assert edited(text, "complex.abs", "complex.im", inputs=inputs, trials=0).status == status
