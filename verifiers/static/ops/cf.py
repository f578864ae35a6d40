"""Branches."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from xdsl.dialects import cf
from xdsl.ir import SSAValue

from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import BranchArguments
from ..rule import Violation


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
