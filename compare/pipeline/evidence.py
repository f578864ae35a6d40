"""Which of our static errors show that a program is malformed, and which may be gaps of ours."""

from functools import cache

from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ArrayAttr, UnregisteredAttr, UnregisteredOp
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.utils.hints import isa

from ...diagnostics import Diagnostic
from ...dialects import extensions
from ...dialects.mlir import EXTENDED_DIALECTS
from ...verifiers.static import Code

_OF_THE_REGION = (Code.USE_BEFORE_DEF, Code.DOMINANCE, Code.CYCLE)
"""These break a rule of the op around, whatever the op itself is."""


@cache
def _partial_dialects() -> frozenset[str]:
    """Those that xDSL or an extension defines in part, and of which we do not own the verifier."""
    whole = set(EXTENDED_DIALECTS) - {"amdgpu", "gpu"}
    return frozenset({*get_all_dialects(), *extensions.WITH_SYNTAX} - whole)


def is_no_crash(error: Diagnostic) -> bool:
    """A verifier that raises an exception has not judged the op."""
    return error.code != Code.VERIFIER_CRASH


def is_evidence(error: Diagnostic) -> bool:
    """Whether the error is against a rule that we know in full, in text that a tool has printed."""
    op = error.op
    if op is not None and error.code in _OF_THE_REGION:
        op = op.parent_op()
    if op is None:
        return is_no_crash(error)
    if isinstance(op, UnregisteredOp) or op.dialect_name() in _partial_dialects():
        return False
    return is_no_crash(error) and not _has_unknown_type(op)


def _has_unknown_type(op: Operation) -> bool:
    """An unknown attribute may be a layout, say, where we take it for a memory space."""
    return any(map(_holds_unknown, (*op.operand_types, *op.result_types)))


def _holds_unknown(attribute: Attribute) -> bool:
    if isinstance(attribute, UnregisteredAttr):
        return True
    if isinstance(attribute, ParametrizedAttribute):
        return any(map(_holds_unknown, attribute.parameters))
    return isa(attribute, ArrayAttr) and any(map(_holds_unknown, attribute))
