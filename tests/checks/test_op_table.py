"""Each op has each interface that it needs, and of two rules the later wins."""

import re
import sys
from fnmatch import fnmatch

import numpy as np
import pytest
from checks.op_table import EXEMPT, PAGE, exemption, gaps, op_classes, page
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoTerminator

from programs import function
from support import ROOT, output_of
from xdsl_verify.analysis import value_bounds
from xdsl_verify.analysis.bounds.check_outcomes import judge_checks
from xdsl_verify.dialects.check import RequireOp
from xdsl_verify.executor import executes, load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.insert_checks import insert_checks
from xdsl_verify.semantics import Like, Loop, Loops, ResultShape, Size
from xdsl_verify.semantics.buffer_rules import describe
from xdsl_verify.verifiers import (
    Access,
    Accesses,
    BufferEffects,
    OwnsResults,
    ViewOf,
    attach,
    needs_no_checks,
)

SOURCES = [path for mark in ROOT.glob("*/py.typed") for path in mark.parent.rglob("*.py")]


def test_every_gap_has_a_stated_reason():
    unexplained = [
        (op.name, each) for op in op_classes() for each in gaps(op) if not exemption(op, each)
    ]
    assert not unexplained, "add the rule, or a reason to EXEMPT in tests/checks/op_table.py"


@pytest.mark.parametrize("interface", EXEMPT)
def test_every_exemption_is_needed(interface):
    lacking = [op.name for op in op_classes() if interface in gaps(op)]
    patterns = " ".join(EXEMPT[interface].values()).split()
    assert [each for each in patterns if not any(fnmatch(name, each) for name in lacking)] == []


def test_the_manual_lists_the_ops():
    assert PAGE.read_text() == page(), "run: python tests/checks/op_table.py"


def test_one_op_stands_in_few_files():
    """Its syntax, static rules, meaning, emitter and symbolic rule. To build it is to state none."""
    stating = [
        p for p in SOURCES if not {"extensions", "generators"} & set(p.relative_to(ROOT).parts)
    ]
    mentions = [p for p in stating if "tensor.pad" in (text := p.read_text()) or "PadOp" in text]
    assert 0 < len(mentions) <= 5, mentions


def test_the_guide_to_adding_an_op_quotes_the_source():
    sources = "".join(path.read_text() for path in SOURCES)
    quotes = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/development.md").read_text(), re.DOTALL
    )
    assert quotes
    lines = [line for quote in quotes for line in quote.splitlines() if line.strip() != "..."]
    assert [line for line in lines if line not in sources] == []


@pytest.fixture
def own():
    """A new op class, and a parser for a function body that uses it."""

    @irdl_op_definition
    class OwnOp(IRDLOperation):
        name = "own.op"
        inputs = var_operand_def()
        outputs = var_result_def()
        body = region_def()
        traits = traits_def(NoTerminator())

    def parsed(body, result=None):
        context = new_context()
        context.load_dialect(Dialect("own", [OwnOp]))
        signature = "%a: tensor<?xf32>, %b: tensor<?xf32>, %n: index"
        return parse(function(signature, body, result), context=context)

    return OwnOp, parsed


def outcomes(module):
    insert_checks(module)
    judged = judge_checks(module).of
    return [str(judged[op]) for op in module.walk() if isinstance(op, RequireOp)]


T = "tensor<?xf32>"
ADDS_B = f'%o = "own.op"(%a, %b) ({{}}) : ({T}, {T}) -> {T}\n%r = arith.addf %o, %b : {T}'


@pytest.mark.parametrize(("order", "outcome"), [((0, 1), "proved"), ((1, 0), "run-time")])
def test_the_later_result_shape_wins(own, order, outcome):
    op_class, parsed = own
    for number in order:
        attach(op_class, ResultShape(lambda op, _, number=number: Like([op.operands[number]])))
    assert outcomes(parsed(ADDS_B)) == [outcome]


@pytest.mark.parametrize(("order", "outcome"), [((0, 1), "proved"), ((1, 0), "run-time")])
def test_the_later_value_bounds_win(own, order, outcome):
    op_class, parsed = own
    for number in order:

        @value_bounds(op_class)
        def bounds(op, facts, number=number):
            facts.define_shape(op.results[0], facts.shape(op.operands[number]))

    assert outcomes(parsed(ADDS_B)) == [outcome]


@pytest.mark.parametrize(("order", "outcome"), [((0, 1), "proved"), ((1, 0), "hoisted")])
def test_the_later_loops_win(own, order, outcome):
    op_class, parsed = own
    needs_no_checks(op_class)
    for number in order:
        attach(
            op_class,
            Loops(lambda op, k=number: [Loop(op.body.block.args, 0, Size(op.operands[k], 0))]),
        )
    body = f"^bb0(%i: index):\n%x = tensor.extract %b[%i] : {T}"
    assert outcomes(parsed(f'"own.op"(%a, %b) ({{\n{body}\n}}) : ({T}, {T}) -> ()')) == [outcome]


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_the_later_execution_wins(own, order):
    op_class, parsed = own
    needs_no_checks(op_class)
    for number in order:
        executes(op_class)(lambda op, number=number: number)
    module = parsed('%r = "own.op"() ({}) : () -> index', IndexType())
    assert load(module)["main"](*[np.zeros(1, np.float32)] * 2, 0) == order[-1]


@pytest.mark.parametrize("is_view", [True, False])
def test_the_later_buffer_effects_win(own, is_view):
    op_class, parsed = own
    owns = [OwnsResults(), Accesses(0, Access.READ)]
    for trait in [*owns, ViewOf()] if is_view else [ViewOf(), *owns]:
        attach(op_class, trait)
    op = next(op for op in parsed(ADDS_B).walk() if isinstance(op, op_class))
    describe(op, effects := BufferEffects(op))
    assert (op.results[0] in effects.views, op.results[0] in effects.origins) == (
        is_view,
        not is_view,
    )
    assert effects.accesses[0] is (Access.NONE if is_view else Access.READ)


def test_a_users_checks_come_after_ours_and_replace_none():
    script = """
from xdsl.dialects import tensor
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import needs_no_checks, requirements_of, runtime_checks

for reason in ("second", "first"):
    @runtime_checks(tensor.ExtractOp, tensor.EmptyOp)
    def rule(op, require, reason=reason):
        require.that(require.value(op.operands[-1]).differs(3), reason)
needs_no_checks(tensor.ExtractOp, tensor.EmptyOp)
for op in parse('''func.func @f(%i: index) {
  %t = tensor.empty(%i) : tensor<?xi8>
  %x = tensor.extract %t[%i] : tensor<?xi8>
  return
}''').walk():
    if op.name.startswith("tensor."):
        print(*(check.reason for check in requirements_of(op).checks), sep=", ")
"""
    assert output_of(sys.executable, "-c", script).splitlines() == [
        "negative size along dimension 0, second, first",
        "out-of-bounds access, second, first",
    ]
