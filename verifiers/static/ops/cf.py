"""Branches."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from xdsl.dialects import cf
from xdsl.dialects.builtin import DenseArrayBase, IntegerType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import BranchArguments
from ..rule import Violation, static_checks


def _switch_arguments(op: cf.SwitchOp) -> Iterator[Sequence[SSAValue]]:
    counts = op.case_operand_segments.get_values()
    if len(counts) != len(op.case_blocks) or sum(counts) != len(op.case_operands):
        message = "'case_operand_segments' must share the case operands out among the cases"
        raise Violation(Code.INVALID_ATTRIBUTE, message)
    yield op.default_operands
    for start, end in pairwise(accumulate(counts, initial=0)):
        yield op.case_operands[start:end]


add_rule(BranchArguments(lambda op: [op.arguments]), "cf.br")
add_rule(BranchArguments(lambda op: [op.then_arguments, op.else_arguments]), "cf.cond_br")
add_rule(BranchArguments(_switch_arguments), "cf.switch")


@static_checks("cf.cond_br")
def weighted(op: cf.ConditionalBranchOp) -> None:
    """Weights, if there are any, are one for each successor, and not both 0."""
    stated = op.properties.get("branch_weights")
    weights = stated.get_values() if isa(stated, DenseArrayBase[IntegerType]) else ()
    if weights and (len(weights) != 2 or not any(weights)):
        message = f"'{op.name}' needs 2 weights that are not both 0, but has {list(weights)}"
        raise Violation(Code.INVALID_ATTRIBUTE, message)
