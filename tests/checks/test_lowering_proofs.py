"""Z3 shows that the IR which `lower-checks` emits for a check is that check's meaning."""

import pytest
import z3
from checks.rule_cases import ALL_MLIR_CASES, CASES, module_text, op_name
from checks.smt import Machine, World, meaning
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from programs import after_pass
from support import mlir_opt, needs_mlir
from xdsl_verify.dialects.check import RequireOp
from xdsl_verify.frontend import parse
from xdsl_verify.passes.lower_checks import lower_checks


def alone(check):
    """The check in a function of its own, whose arguments are its operands."""
    function = func.FuncOp("check", (check.operand_types, ()))
    copy = check.clone(dict(zip(check.operands, function.args, strict=True)))
    function.body.block.add_ops([copy, func.ReturnOp()])
    return ModuleOp([function]), function


def counterexample(check, tamper=None):
    module, function = alone(check)
    lower_checks(module)
    module.verify()
    if tamper:
        tamper(function)
    world = World()
    expected = meaning(check.condition.data, function.args, world)
    machine = Machine(world)
    machine.block(function.body.block, z3.BoolVal(True))
    [actual] = machine.asserts
    solver = z3.Solver()
    solver.set(timeout=60_000)
    answer = solver.check(*world.facts, z3.Or(actual != expected, *machine.faults))
    assert answer != z3.unknown, str(check)
    return solver.model() if answer == z3.sat else None


def checks_in(module):
    return [op for op in module.walk() if isinstance(op, RequireOp)]


@pytest.mark.parametrize("case", CASES, ids=op_name)
def test_lowering_is_exact_and_cannot_fault(case):
    for check in checks_in(after_pass(module_text(case), "insert-checks")):
        assert counterexample(check) is None, str(check)


@pytest.mark.parametrize(
    "condition",
    [
        "floordiv(%i - 1, 64) * 64 + 63 < %j",
        "floordiv(%i + %j, 7) <= min(%i * 3, max(%j, 5))",
        "mod(%i * 5 - %j, 12) == 3 or mod(%i, 8) <> 0",
        "%i * %j <= 9223372036854775808",
    ],
)
def test_the_terms_of_hoisted_tests(condition):
    attributes = '{op = "none", kind = "bounds", reason = "r", detail = ""}'
    text = module_text(
        ("", f"check.require(%i: index, %j: index) {condition} else [] {attributes}")
    )
    [check] = checks_in(parse(text))
    assert counterexample(check) is None


def test_the_proof_notices_a_signed_compare():
    def make_signed(function):
        [compare] = [op for op in function.walk() if op.name == "arith.cmpi"]
        compare.properties["predicate"] = type(compare.predicate)(2, 64)

    case = next(case for case in CASES if op_name(case) == "memref.load")
    [check] = checks_in(after_pass(module_text(case), "insert-checks"))
    assert counterexample(check, make_signed) is not None


@needs_mlir
def test_mlir_accepts_every_lowering():
    assert "cf.assert" in mlir_opt(str(after_pass(ALL_MLIR_CASES, optimize=False)))
