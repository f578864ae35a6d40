"""A user's ops are first class: checked, sanitized, given contracts and compared."""

import itertools
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnregisteredOp, i64

from support import BIN, ROOT, run
from xdsl_verify.compare import compare
from xdsl_verify.executor import CheckFailure, UnsupportedOp, executes, load
from xdsl_verify.executor.contracts import contract_of
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.generate_runtime_verification import GenerateRuntimeVerificationPass
from xdsl_verify.semantics import CannotExpand, expands_to

DIALECT_FILE = Path(__file__).with_name("my_dialect.py")
MINE = runpy.run_path(str(DIALECT_FILE))["Mine"]
TABLE = np.array([1, 2, 3], np.float32)


def read(text):
    context = new_context(allow_unregistered=True)
    context.load_dialect(MINE)
    return parse(text, "mine.mlir", context=context)


TWICE_AT = """func.func @f(%t: tensor<?xf32>, %i: index) -> f32 {
  %r = "loose.twice_at"(%t, %i) : (tensor<?xf32>, index) -> f32
  return %r : f32
}"""
LOWERED = """func.func @f(%t: tensor<?xf32>, %i: index) -> f32 {
  %two = arith.constant 2.0 : f32
  %e = tensor.extract %t[%i] : tensor<?xf32>
  %r = arith.mulf %e, %two : f32
  return %r : f32
}"""
REPEAT = """func.func @f(%t: tensor<?xf32>, %n: index, %i: index, %x: f32) -> f32 {
  %r = "mine.repeat"(%n, %x) ({
  ^body(%sum: f32):
    %e = mine.at %t[%i] : tensor<?xf32> -> f32
    %next = arith.addf %sum, %e : f32
    "mine.yield"(%next) : (f32) -> ()
  }) : (index, f32) -> f32
  return %r : f32
}"""


def failure_of(function, *arguments):
    with pytest.raises(CheckFailure) as caught:
        function(*arguments)
    return caught.value


def test_a_bad_index_names_the_op_that_was_written():
    module = read(TWICE_AT)
    text = str(module)
    function = load(module)["f"]
    assert function(TABLE, 2) == 6
    failure = failure_of(function, TABLE, 3)
    assert (failure.op_name, failure.location.line) == ("loose.twice_at", 2)
    assert "tensor.extract" not in str(failure)
    assert str(module) == text


def test_an_op_in_a_region_keeps_its_own_name_and_place():
    function = load(read(REPEAT))["f"]
    assert function(TABLE, 4, 1, 0.5) == 8.5
    failure = failure_of(function, TABLE, 4, 3, 0.5)
    assert (failure.op_name, failure.location.line) == ("mine.at", 4)
    assert "in mine.repeat" in str(failure)
    assert "scf.for" not in str(failure)


def test_what_an_op_demands_beyond_its_expansion_is_checked():
    function = load(read(REPEAT))["f"]
    assert function(TABLE, 10, 0, 0) == 10
    failure = failure_of(function, TABLE, 11, 0, 0)
    assert (failure.op_name, failure.reason) == ("mine.repeat", "too many turns")
    assert load(read(REPEAT), skip=["bounds"])["f"](TABLE, 11, 0, 0) == 11


UNWRITTEN = """func.func @f(%t: tensor<3xf32>, %i: index) -> f32 {
  %empty = tensor.empty() : tensor<3xf32>
  %sum = "mine.add"(%t, OTHER) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %r = "loose.twice_at"(%sum, %i) : (tensor<3xf32>, index) -> f32
  return %r : f32
}"""


def test_an_unwritten_value_is_followed_through_a_function_and_an_expansion():
    assert load(read(UNWRITTEN.replace("OTHER", "%t")))["f"](TABLE, 1) == 8
    function = load(read(UNWRITTEN.replace("OTHER", "%empty")))["f"]
    assert failure_of(function, TABLE, 1).kind == "uninitialized"


def test_a_nan_names_the_op_that_made_it():
    text = """func.func @f(%a: f32, %b: f32) -> f32 {
      %r = "mine.ratio"(%a, %b) : (f32, f32) -> f32
      return %r : f32
    }"""
    function = load(read(text), sanitize=["nan"])["f"]
    assert function(0.0, 1.0) == 0
    assert "mine.ratio" in str(failure_of(function, 0.0, 0.0))


def test_a_contract_follows_from_the_expansion():
    [condition] = contract_of(read(TWICE_AT)).conditions
    assert condition.text == "%i in 0..dim(%t, 0) - 1"


def test_a_right_lowering_is_cleared_and_a_wrong_one_blamed():
    assert compare(read(TWICE_AT), read(LOWERED), trials=30).verdict == "refines"
    wrong = read(LOWERED.replace("arith.mulf", "arith.addf"))
    assert compare(read(TWICE_AT), wrong, trials=30).verdict == "miscompiled"


def test_under_xdsl_opt_the_op_stays_behind_its_checks():
    module = read(TWICE_AT)
    GenerateRuntimeVerificationPass().apply(new_context(), module)
    text = str(module)
    assert text.index("cf.assert") < text.index('%r = "loose.twice_at"')
    assert "tensor.extract" not in text
    function = load(module, checks=False)["f"]
    assert function(TABLE, 2) == 6
    assert failure_of(function, TABLE, -1).op_name == "loose.twice_at"


def one_op(name):
    return read(f"""func.func @f(%x: i32) -> i32 {{
      %r = "{name}"(%x) : (i32) -> i32
      return %r : i32
    }}""")


def again_as(name):
    def expand(op, builder):
        new = UnregisteredOp.with_name(name).create(
            operands=op.operands, result_types=op.result_types
        )
        return builder.insert(new).results

    return expand


def refuses(op, builder):
    raise CannotExpand("only on Sundays")


expands_to("bad.ping")(again_as("bad.pong"))
expands_to("bad.pong")(again_as("bad.ping"))
expands_to("bad.wide")(lambda op, b: b.insert(arith.ExtSIOp(op.operands[0], i64)).results)
expands_to("bad.none")(lambda op, b: [])
expands_to("bad.raises")(lambda op, b: 1 / 0)
expands_to("bad.malformed")(lambda op, b: b.insert(arith.AddfOp(*op.operands[:1] * 2)).results)
expands_to("bad.refuses")(refuses)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("bad.ping", "does not end: bad.ping -> bad.pong -> bad.ping"),
        ("bad.wide", "gives i64 for result 0, of type i32"),
        ("bad.none", "gives 0 values for 1 results"),
        ("bad.raises", "raised ZeroDivisionError"),
        ("bad.malformed", "is malformed"),
        ("bad.refuses", "only on Sundays"),
    ],
)
def test_a_mistake_in_an_expansion_is_named_with_its_place(name, said):
    with pytest.raises(UnsupportedOp, match=said) as caught:
        load(one_op(name))
    assert (caught.value.op_name, caught.value.location.line) == (name, 2)


def test_a_mistake_in_an_expansion_blames_no_pass():
    assert compare(one_op("bad.wide"), one_op("bad.wide")).status == 2


def test_a_later_function_replaces_an_expansion():
    expands_to("late.op")(lambda op, builder: op.operands)
    assert load(one_op("late.op"))["f"](1) == 1
    executes("late.op")(lambda op, x: x + 1)
    assert load(one_op("late.op"))["f"](1) == 2


def test_a_function_of_another_dialect_runs_and_calls():
    text = """
    "util.func"() <{sym_name = "twice", sym_visibility = "private", function_type = (i32) -> i32}> ({
    ^entry(%x: i32):
      %r = arith.addi %x, %x : i32
      "util.return"(%r) : (i32) -> ()
    }) : () -> ()
    "util.func"() <{sym_name = "f", function_type = (i32) -> i32}> ({
    ^entry(%x: i32):
      %r = "util.call"(%x) <{callee = @twice}> : (i32) -> i32
      "util.END"(%r) : (i32) -> ()
    }) : () -> ()"""
    assert load(read(text.replace("END", "return"))).entry()(4) == 8
    with pytest.raises(UnsupportedOp, match=r"util\.leave"):
        load(read(text.replace("END", "leave")))

    @expands_to("util.ret")
    def ret(op, builder):
        builder.insert(func.ReturnOp(*op.operands))

    assert load(read(text.replace("END", "ret"))).entry()(4) == 8


def test_an_error_in_a_function_names_its_unregistered_op():
    executes("loose.broken")(lambda op, x: [][x])
    with pytest.raises(IndexError) as caught:
        load(one_op("loose.broken"))["f"](1)
    assert "loose.broken at mine.mlir:2" in caught.value.__notes__[0]


def test_a_region_that_is_checked_in_place_is_not_called_unchecked(caplog):
    module = read(REPEAT)
    GenerateRuntimeVerificationPass().apply(new_context(), module)
    assert "out-of-bounds" in str(module)
    assert "not checked" not in caplog.text


def test_the_command_loads_a_dialect_and_its_external_functions(tmp_path):
    (program := tmp_path / "f.mlir").write_text("""
    func.func private @mine_double(f32) -> f32
    func.func @f(%t: tensor<?xf32>, %i: index) -> f32 {
      %e = mine.at %t[%i] : tensor<?xf32> -> f32
      %r = func.call @mine_double(%e) : (f32) -> f32
      return %r : f32
    }""")
    command = BIN / "xdsl-verify", "run", program, "[1, 2.5]", "1"
    assert "f32 = 5." in run(*command, "--load", DIALECT_FILE).stdout
    assert run(*command).returncode == 2
    (broken := tmp_path / "broken.py").write_text("\nimport no_such_module\n")
    refused = run(*command, "--load", broken)
    assert refused.returncode == 2
    assert "broken.py:2: ModuleNotFoundError" in refused.stderr


def test_the_manuals_first_op_does_what_it_shows():
    page = (ROOT / "docs/your-own-dialect.md").read_text()
    command, shown = page.partition("```text\n$ xdsl-verify ")[2].split("\n")[:2]
    done = run(BIN / "xdsl-verify", *shlex.split(command), cwd=ROOT)
    assert (done.returncode, done.stderr.splitlines()[0]) == (1, shown)


def test_a_function_that_keeps_state_blames_no_pass():
    numbers = itertools.count()
    executes("loose.next")(lambda op, x: next(numbers))
    executes("loose.one")(lambda op, x: 1)
    comparison = compare(one_op("loose.next"), one_op("loose.next"), trials=5)
    assert comparison.status == 2
    assert "loose.next must depend on its operands alone" in str(comparison)
    assert compare(one_op("loose.one"), one_op("loose.next"), trials=5).verdict == "miscompiled"
