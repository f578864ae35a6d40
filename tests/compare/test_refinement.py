"""What counts as a difference, what does not, and that inputs are found which show one."""

from dataclasses import dataclass

import numpy as np
import pytest
from xdsl.dialects import arith, test
from xdsl.passes import ModulePass, PassPipeline
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.transforms.canonicalize import CanonicalizePass

from support import ROOT
from xdsl_verify.compare import assert_refines, compare
from xdsl_verify.executor import ArgumentError
from xdsl_verify.frontend import parse


def edited(text, old, new, **options):
    assert old in text
    return compare(parse(text), parse(text.replace(old, new)), **options)


DIVIDE = """func.func @f(%a: i32, %b: i32) -> i32 {
  %unused = arith.divsi %a, %b : i32
  return %a : i32
}"""


UNINITIALIZED = """func.func @f(%x: i32) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %start = tensor.empty() : tensor<2xi32>
  %r = tensor.insert %x into %start[%c0] : tensor<2xi32>
  return %r : tensor<2xi32>
}"""
ZEROS = "arith.constant dense<0>"
POISON = """func.func @f(%a: i8) -> i8 {
  %r = arith.addi %a, %a overflow<nsw> : i8
  return %r : i8
}"""
RACE = """func.func @f(%m: memref<1xi32>, %x: i32) {
  affine.parallel (%i) = (0) to (2) {
    affine.store %x, %m[0] : memref<1xi32>
  }
  return
}"""


@pytest.mark.parametrize(
    ("text", "old", "new", "said"),
    [
        (DIVIDE, "divsi", "addi", "division by zero"),
        (
            UNINITIALIZED,
            "tensor.empty()",
            ZEROS,
            "result 0 at [1] is uninitialized or poison, and was 0",
        ),
        (POISON, "overflow<nsw>", "", "is uninitialized or poison, and was"),
        (RACE, "affine.parallel (%i) = (0) to (2)", "affine.for %i = 0 to 2", "[race]"),
    ],
    ids=["check", "uninitialized", "poison", "race"],
)
def test_a_program_may_become_more_defined_but_not_less(text, old, new, said):
    undefined, defined = parse(text), parse(text.replace(old, new))
    assert compare(undefined, defined, trials=40).status == (2 if text is RACE else 0)
    comparison = compare(defined, undefined)
    assert (comparison.status, said in str(comparison)) == (1, True), str(comparison)


def test_an_input_counts_though_no_element_is_defined():
    text = UNINITIALIZED.replace("return %r", "return %start")
    comparison = edited(text, "tensor.empty()", ZEROS, trials=3)
    assert comparison.ok
    assert "the original defines no element" in str(comparison)


def test_an_undefined_number_that_is_printed_may_change():
    text = """func.func @f(%x: i32) {
      %u = ub.poison : i32
      vector.print %u : i32
      vector.print %x : i32
      return
    }"""
    assert edited(text, "print %u", "print %x", trials=3).ok
    assert "what is printed at [1]" in edited(text, "print %x", "print %u").fault.change


LOOP = """func.func @f(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %r = scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  return %r : index
}"""


def test_only_a_loop_that_becomes_endless_is_a_fault():
    assert "the original passes the budget" in str(edited(LOOP, "%c7", "%c8", trials=30))
    assert (
        edited(LOOP, "addi %i, %c1", "addi %i, %c0", trials=1, time_budget=600).errors[0].code
        == "step-limit"
    )


def test_a_long_program_without_arguments_gets_the_steps_that_it_needs():
    text = LOOP.replace("(%n: index)", "()").replace(
        "%c7 = arith.constant 7", "%n = arith.constant 20000"
    )
    assert edited(text, "slt", "ne").ok
    assert edited(text, "slt", "sle").fault.change == "result 0 is 20001, and was 20000"


TILED = """func.func @f(%t: tensor<?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %tile = arith.constant 48 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %is_tiled = arith.cmpi sgt, %n, %tile : index
  %r = scf.if %is_tiled -> i32 {
    %x = tensor.extract %t[%tile] : tensor<?xi32>
    scf.yield %x : i32
  } else {
    %zero = arith.constant 0 : i32
    scf.yield %zero : i32
  }
  return %r : i32
}"""


def test_sizes_around_a_constant_are_tried_and_the_input_is_shrunk():
    [array] = edited(TILED, "%t[%tile]", "%t[%c0]").fault.input.arguments
    assert (array.shape, np.abs(array).sum()) == ((49,), 1)
    assert edited(TILED, "sgt", "sge").fault.input.arguments[0].shape == (48,)


def test_code_that_never_ran_is_named():
    comparison = edited(TILED.replace("48", "4800"), "%t[%tile]", "%t[%c0]", trials=10)
    assert [each.position.line for each in comparison.never_ran] == [7, 7]
    assert "tensor.extract never ran" in str(comparison)


def test_tied_sizes_and_indices_come_from_the_contract():
    text = """func.func @f(%a: tensor<?xi32>, %b: tensor<?xi32>, %at: tensor<3xindex>) -> i32 {
      %c0 = arith.constant 0 : index
      %c1000 = arith.constant 1000 : index
      %n = tensor.dim %a, %c0 : tensor<?xi32>
      %m = tensor.dim %b, %c0 : tensor<?xi32>
      %wanted = affine.apply affine_map<(d) -> (d * 7 + 5)>(%n)
      %fits = arith.cmpi eq, %m, %wanted : index
      cf.assert %fits, "sizes"
      %i = tensor.extract %at[%c0] : tensor<3xindex>
      %k = arith.subi %i, %c1000 : index
      %x = tensor.extract %b[%k] : tensor<?xi32>
      return %x : i32
    }"""
    assert edited(text, "%wanted", "%size", trials=12).functions[0].tally.compared >= 6


def test_no_valid_input_is_no_verdict():
    comparison = edited(
        DIVIDE.replace("%unused =", "%z = arith.constant 0 : i32\n%u =").replace(
            "%a, %b", "%a, %z"
        ),
        "%u",
        "%v",
        trials=5,
    )
    assert (comparison.status, comparison.errors[0].code) == (2, "no-valid-input")
    assert "division by zero" in comparison.errors[0].notes[0].message


def test_runs_are_repeatable_and_depend_on_the_seed():
    reports = [edited(TILED, "%zero", "%z", seed=seed, trials=20).as_json() for seed in (1, 1)]
    assert reports[0] == reports[1]
    seen = []
    text = "func.func private @log(f32)\nfunc.func @f(%x: f32) {\ncall @log(%x) : (f32) -> ()\nreturn\n}"
    for seed in (1, 1, 2):
        edited(text, "%x", "%y", seed=seed, trials=1, externals={"log": seen.append})
    assert seen[0] == seen[2] != seen[4]


TENSORS = """func.func @f(%t: tensor<?xi32>) -> (tensor<?xi32>, i32) {
  %r = arith.addi %t, %t : tensor<?xi32>
  %one = arith.constant 1 : i32
  return %r, %one : tensor<?xi32>, i32
}"""
STRIDED = "memref<?xi32, strided<[?], offset: ?>>"


@pytest.mark.parametrize(
    ("signature", "out", "returned"),
    [
        (f"(%t: {STRIDED}) -> ({STRIDED}, i32)", "%t", f"%t, %one : {STRIDED}, i32"),
        (f"(%t: {STRIDED}, %out: {STRIDED}) -> i32", "%out", "%one : i32"),
        (f"(%t: {STRIDED}) -> i32", "%t", "%one : i32"),
    ],
    ids=["in place", "out-parameter", "dropped result"],
)
def test_signatures_that_bufferization_makes(signature, out, returned):
    add = f"linalg.add ins(%t, %t : {STRIDED}, {STRIDED}) outs({out} : {STRIDED})"
    text = (
        f"func.func @f{signature} {{\n{add}\n%one = arith.constant 1 : i32\nreturn {returned}\n}}"
    )
    assert_refines(parse(TENSORS), parse(text), trials=10)
    for wrong in (text.replace("add ins", "mul ins"), text.replace(add, "")):
        assert compare(parse(TENSORS), parse(wrong)).fault.change.startswith("result 0 at [0]")


def test_a_stride_that_the_type_leaves_open_is_not_always_one():
    text = f"func.func @f(%m: {STRIDED}) {{\n%v = memref.cast %m : {STRIDED} to memref<?xi32, strided<[?], offset: 0>>\nreturn\n}}"
    assert "with gaps" in str(edited(text, "[?], offset: 0", "[1], offset: 0"))


EXTERNAL = """func.func private @g(f32) -> f32
func.func private @fill(memref<1xf32>)
func.func private @sink(f32)
func.func @f(%a: f32, %b: f32, %c: f32, %m: memref<1xf32>) -> (f32, f32) {
  %s = arith.addf %a, %b : f32
  %t = arith.addf %s, %c : f32
  %r = func.call @g(%t) : (f32) -> f32
  func.call @sink(%a) : (f32) -> ()
  %early = affine.load %m[0] : memref<1xf32>
  func.call @fill(%m) : (memref<1xf32>) -> ()
  %late = affine.load %m[0] : memref<1xf32>
  return %r, %late : f32, f32
}"""


def test_an_external_function_is_unknown_but_fixed():
    reordered = "%s = arith.addf %c, %b : f32\n  %t = arith.addf %s, %a"
    assert edited(
        EXTERNAL, "%s = arith.addf %a, %b : f32\n  %t = arith.addf %s, %c", reordered, trials=30
    ).ok
    for old, new in (("@g(%t)", "@g(%s)"), ("@sink(%a)", "@sink(%b)"), ("%r, %late", "%r, %early")):
        assert edited(EXTERNAL, old, new).verdict == "miscompiled", new
    # One that only the new program has may well be the right one.
    assert edited(EXTERNAL, "@g", "@h").verdict == "inconclusive"


def test_globals_and_what_is_printed_count():
    text = """memref.global @count : memref<i64> = dense<0>
    func.func @f(%x: i64) {
      %g = memref.get_global @count : memref<i64>
      %old = memref.load %g[] : memref<i64>
      %new = arith.addi %old, %x : i64
      memref.store %new, %g[] : memref<i64>
      %large = arith.constant 9007199254740992 : i64
      vector.print %large : i64
      return
    }"""
    assert edited(text, "%old, %x", "%x, %old", trials=10).ok
    assert edited(text, "store %new", "store %old").fault.change.startswith("@count is 0")
    declared = text.replace(" = dense<0>", "")
    assert edited(declared, "%old, %x", "%x, %old", trials=3).ok
    assert not edited(declared, "%old, %x", "%x, %x").ok
    assert "printed" in edited(text, "992", "993").fault.change
    assert "is -1, and was 255" in str(edited(text.replace("9007199254740992", "255"), "255", "-1"))


def test_every_public_function_is_compared_in_nested_modules_too():
    text = f"{DIVIDE}\nmodule @inner {{\n{DIVIDE}\n}}"
    inner = "return %a : i32\n}\n}", "return %b : i32\n}\n}"
    assert edited(text, *inner, trials=5).fault.function == "inner::f"
    assert edited(text, *inner, entry="f", trials=5).ok
    assert edited(text, "@inner", "@other", trials=5).status == 2
    with pytest.raises(ArgumentError, match="no function @g"):
        edited(text, "%a", "%z", entry="g")


SUBTRACT = (
    "func.func @f(%a: i32, %b: i32) -> i32 {\n%r = arith.subi %a, %b : i32\nreturn %r : i32\n}"
)


@dataclass(frozen=True)
class Edit(ModulePass):
    name = "edit"
    how: str

    def apply(self, ctx, op):
        [found] = [each for each in op.walk() if isinstance(each, arith.SubiOp)]
        if self.how == "obscure":
            Rewriter.insert_op(test.TestOp(), InsertPoint.before(found))
        elif self.how == "reveal":
            Rewriter.erase_op(found.prev_op)
        else:
            kind = {"swap": arith.SubiOp, "float": arith.SubfOp}[self.how]
            Rewriter.replace_op(found, kind(found.rhs, found.lhs))


@pytest.mark.parametrize(
    ("edits", "verdict", "suspects"),
    [
        ("swap", "miscompiled", [2]),
        ("float", "malformed", [2]),
        ("crash", "crashed", [2]),
        ("swap crash", "miscompiled", [2]),
        ("obscure swap reveal", "miscompiled", [2, 3, 4]),
        ("swap obscure", "miscompiled", [2]),
        ("obscure reveal", "refines", None),
        ("obscure", "inconclusive", None),
    ],
)
def test_the_pass_at_fault(edits, verdict, suspects):
    module = parse(SUBTRACT)
    comparison = compare(
        module, CanonicalizePass(), *map(Edit, edits.split()), CanonicalizePass(), trials=5
    )
    assert comparison.verdict == verdict
    assert (comparison.fault and [each.number for each in comparison.fault.suspects]) == suspects
    assert module.is_structurally_equivalent(parse(SUBTRACT))
    assert ("up to pass 1 (canonicalize)" in str(comparison)) == (verdict == "inconclusive")


def test_a_runner_takes_the_stages_that_we_cannot_run():
    def emulate(module, name, arguments):
        [op] = [each for each in module.walk() if isinstance(each, arith.SubiOp)]
        difference = int(arguments[op.lhs.index]) - int(arguments[op.rhs.index])
        return (difference + 2**31) % 2**32 - 2**31

    def decline(module, name, arguments):
        raise NotImplementedError("no emulator for this")

    assert compare(parse(SUBTRACT), Edit("obscure"), runner=emulate, trials=20).ok
    assert (
        compare(parse(SUBTRACT), Edit("obscure"), Edit("swap"), runner=emulate).blamed.number == 2
    )
    assert "no emulator for this" in str(compare(parse(SUBTRACT), Edit("obscure"), runner=decline))


def test_one_changed_line_of_a_model_is_found_and_shown():
    text = (ROOT / "examples/models/embedding/program.mlir").read_text()
    fault = edited(text, "arith.addf", "arith.subf").fault
    assert "arith.addf" in fault.divergence.before.text
    assert "arith.subf" in fault.divergence.after.text
    assert fault.input.arguments[0].tolist() == [[0]]


@pytest.mark.parametrize(
    ("returned", "said"),
    [(None, "0 values"), ((1, 2), "2 values"), (2.25, "float64 for result 0"), ("1", "<U1")],
)
def test_a_runners_own_mistake_is_no_verdict(returned, said):
    comparison = compare(parse(SUBTRACT), Edit("obscure"), runner=lambda *_: returned)
    assert (comparison.status, f"the runner returned {said}" in str(comparison)) == (2, True)


def test_a_pass_pipeline_stands_for_its_passes():
    passes = CanonicalizePass(), Edit("swap")
    assert compare(parse(SUBTRACT), PassPipeline(passes)).blamed.number == 2
    with pytest.raises(TypeError, match="expected a module, a path, a pass or a PassPipeline"):
        compare(parse(SUBTRACT), CanonicalizePass)
