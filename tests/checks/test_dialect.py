"""Check ops print, parse and verify, and the interface serves an op of any dialect."""

import pytest
from checks.rule_cases import ALL_MLIR_CASES, CASES, module_text, op_name
from xdsl.dialects import func
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.ir import Block, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, traits_def
from xdsl.utils.exceptions import ParseError

from programs import after_pass, failure_of, function
from support import ROOT, mlir_opt, needs_mlir, xdsl_opt
from xdsl_verify.executor import Executable, load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.generate_runtime_verification import GenerateRuntimeVerificationPass
from xdsl_verify.verifiers import RuntimeVerifiable, verify


@pytest.mark.parametrize("case", CASES, ids=op_name)
def test_checks_survive_printing(case):
    module = after_pass(module_text(case), "insert-checks")
    again = parse(str(module))
    assert again.is_structurally_equivalent(module)
    assert all(
        op.guarded_op().name == op_name(case) for op in again.walk() if op.name == "check.require"
    )


@needs_mlir
def test_the_generic_form_passes_through_mlir_opt():
    generic = xdsl_opt(ALL_MLIR_CASES, "-p", "insert-checks", "--print-op-generic")
    checks = [
        [op.requirement for op in parse(text).walk() if op.name == "check.require"]
        for text in (generic, mlir_opt(generic, "--allow-unregistered-dialect"))
    ]
    assert checks[0] == checks[1] != []


def test_stored_files_still_open_and_fail_alike():
    for path in (ROOT / "tests/cases/stored").glob("checks-*.mlir"):
        run = load(path, checks=False)["main"]
        assert run([3, 1, 4], 3) == 8
        failure = failure_of(run, [3, 1, 4], 4)
        assert (str(failure.location), failure.detail) == (
            "examples/sum.mlir:7:14",
            "index 3 in dimension 0 of size 3",
        )


def require(condition, kind="bounds"):
    attributes = f'{{op = "x", kind = "{kind}", reason = "r", detail = ""}}'
    operands = "%t: tensor<?xf32>, %i: index"
    return function(
        operands + ", %j: index", f"check.require({operands}) {condition} else [] {attributes}"
    )


@pytest.mark.parametrize(
    ("good", "bad", "complaint"),
    [
        (require("%i < dim(%t, 0)"), require("%i < dim(%t, 1)"), "'dim' does not apply"),
        (require("0 <= %i"), require("0 <= %t"), "'value' does not apply"),
        (require("rank(%t) <= 1"), require("offset(%t) <= 1"), "'offset' does not apply"),
        (require("all [k0 < %i] (k0 < 3)"), require("all [k0 < %i] (k1 < 3)"), "counter k1"),
        (require("true", "shape"), require("true", "size"), "none of the kinds"),
    ],
)
def test_verifier(good, bad, complaint):
    assert verify(parse(good)) == []
    [error] = verify(parse(bad))
    assert complaint in error.message


@pytest.mark.parametrize(
    ("condition", "complaint"),
    [
        ("0 <= %j", "only the operands that it lists"),
        ("size(%t) < 1", "no function"),
        ("min(1) < 1", "wrong arguments"),
    ],
)
def test_parser(condition, complaint):
    with pytest.raises(ParseError, match=complaint):
        parse(require(condition))


def is_even(op, require):
    number = require.value(op.number)
    require.that((number % 2).equals(0), "the number is odd", "{number}", number=number)


@irdl_op_definition
class EvenOp(IRDLOperation):
    name = "mine.even"
    number = operand_def(IndexType)
    traits = traits_def(RuntimeVerifiable(is_even), Executable(lambda op, number: None))


def test_an_op_that_lists_the_interface_among_its_traits():
    block = Block(arg_types=[IndexType()])
    block.add_ops([EvenOp(operands=block.args), func.ReturnOp()])
    module = ModuleOp([func.FuncOp("main", ([IndexType()], []), Region(block))])
    run = load(module)["main"]
    assert (failure_of(run, -4), failure_of(run, -3).values) == (None, {"number": -3})
    GenerateRuntimeVerificationPass().apply(new_context(), module)
    run = load(module, checks=False)["main"]
    assert (failure_of(run, -4), failure_of(run, -3).op_name) == (None, "mine.even")
