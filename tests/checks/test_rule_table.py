"""The table of rules in docs/checks.md says what the rules do, and what MLIR 22 does."""

import re
from functools import cache

from checks.op_table import op_classes
from checks.rule_cases import CASES, MLIR_CASES, module_text, op_name

from support import ROOT, mlir_opt, needs_mlir
from xdsl_verify.frontend import parse
from xdsl_verify.semantics import ResultShape
from xdsl_verify.semantics.table import rules as rules_of
from xdsl_verify.verifiers import RuntimeVerifiable, requirements_of

DIALECTS = "affine arith bufferization cf func index linalg math memref scf tensor"


def general(reason, op):
    reason = re.sub(r"\d+|\bn(?=-th)", "N", reason)
    is_slice = "runs out-of-bounds along" in reason
    return reason.replace(op.partition(".")[2], "OP") if is_slice else reason


@cache
def table():
    """By (op, kind, reason): whether MLIR has that check."""
    text = (ROOT / "docs/checks.md").read_text().partition("## Rules")[2].partition("\n## ")[0]
    rows = [
        line.strip("| ").split(" | ") for line in text.splitlines() if re.match(r"\| \**`", line)
    ]
    return {
        (op, kind.strip("`"), reason): bool(bold)
        for ops, _, kind, reason in rows
        for bold, op in re.findall(r"(\**)`(.+?)`\**", ops)
    }


def checked_op(case):
    return next(op for op in parse(module_text(case)).walk() if op.name == op_name(case))


def entries(case):
    op = checked_op(case)
    return {
        (op.name, check.kind, general(check.reason, op.name))
        for check in requirements_of(op).checks
    }


def rules(op_class):
    shapes = [shape for shape in rules_of(op_class, ResultShape) if shape.checked_as]
    return {trait.rule for trait in (*shapes, *rules_of(op_class, RuntimeVerifiable))}


def test_the_table_lists_each_check_and_no_other():
    found = {entry for case in CASES for entry in entries(case)}
    assert not found - table().keys()
    assert {entry[1:] for entry in table()} == {entry[1:] for entry in found}
    assert {entry[0] for entry in table()} == {op_name(case) for case in CASES}


def test_every_rule_has_a_case():
    classes = [op for op in op_classes() if op.name.partition(".")[0] in DIALECTS.split()]
    tried = {rule for case in CASES for rule in rules(type(checked_op(case)))}
    untried = {rule.__name__ for op in classes for rule in rules(op) - tried}
    # tests/vector/ has the cases of `vector_access`.
    assert untried <= {"_nothing", "vector_access"}


@needs_mlir
def test_the_bold_ops_are_those_that_mlir_checks():
    found, by_mlir = set(), set()
    for case in MLIR_CASES:
        # MLIR's pass crashes unless the file has made it load the dialects that it emits.
        text = (
            module_text(case)
            + "\nfunc.func @g(%c: i1) { scf.if %c {}\n%0 = arith.andi %c, %c : i1\nreturn }"
        )
        reasons = re.findall(r"\\0A\^ (.*?)\\0A", mlir_opt(text, "--generate-runtime-verification"))
        theirs = {general(reason, op_name(case)) for reason in reasons}
        found |= entries(case)
        by_mlir |= {entry for entry in entries(case) if entry[2] in theirs}
    assert by_mlir == {entry for entry in found if table()[entry]}
