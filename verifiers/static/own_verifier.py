"""An op's own xDSL verifier, run on that op alone and turned into an error with a code."""

from collections.abc import Callable
from copy import copy
from textwrap import shorten

from xdsl.ir import Operation, OpTraits
from xdsl.irdl import (
    IRDLOperation,
    OpDef,
    VarIRConstruct,
    irdl_op_verify_arg_list,
    irdl_op_verify_regions,
    verify_variadic_size,
)
from xdsl.traits import (
    HasAncestor,
    HasParent,
    IsolatedFromAbove,
    OpTrait,
    SingleBlockImplicitTerminator,
    SymbolTable,
    SymbolUserOpInterface,
)
from xdsl.utils.exceptions import DiagnosticException

from ...diagnostics import Diagnostic
from ...dialects.compat import BothReject, VerificationContext, verifier_parts
from ...dialects.names import name_of
from ...semantics.table import rules
from .codes import Code
from .rule import error
from .symbols import RefersTo

LONGEST_MESSAGE = 400
_TRAIT_CODES: dict[type[OpTrait], Code] = {
    HasParent: Code.WRONG_PARENT,
    HasAncestor: Code.WRONG_PARENT,
    SingleBlockImplicitTerminator: Code.WRONG_TERMINATOR,
}


def own_verifier(op_class: type[Operation]) -> Callable[[Operation], None]:
    """`op_class.verify_`, less the traits that scan other ops for what our rules report."""
    definition, custom = verifier_parts(op_class)
    if definition is None:
        return op_class.verify_
    replaced: tuple[type[OpTrait], ...] = (IsolatedFromAbove, SymbolTable)
    if rules(op_class, RefersTo):
        replaced += (SymbolUserOpInterface,)
    kept = [trait for trait in definition.traits if not isinstance(trait, replaced)]
    # A frozenset orders traits by address, and the same fault must always give the same error.
    kept.sort(key=lambda trait: type(trait).__name__)
    bare = _without_traits(definition)
    steps: list[Callable[[Operation], None]] = [bare.verify]
    steps += [trait.verify for trait in kept if type(trait).verify is not OpTrait.verify]
    if custom is not None:
        steps.append(custom)

    def verify(op: Operation) -> None:
        for step in steps:
            step(op)

    return verify


def _without_traits(definition: OpDef) -> OpDef:
    bare = copy(definition)
    bare.traits = OpTraits(tuple)
    return bare


def definition_error(op: Operation) -> Diagnostic | None:
    """How the op's operands, results, regions or properties break its definition, if they do."""
    if not isinstance(op, IRDLOperation):
        return None
    definition, types = op.get_irdl_definition(), VerificationContext()
    code = Code.OPERAND_COUNT
    try:
        verify_variadic_size(op, definition, VarIRConstruct.OPERAND)
        code = Code.RESULT_COUNT
        verify_variadic_size(op, definition, VarIRConstruct.RESULT)
        code = Code.TYPE_MISMATCH
        irdl_op_verify_arg_list(op, definition, VarIRConstruct.OPERAND, types)
        irdl_op_verify_arg_list(op, definition, VarIRConstruct.RESULT, types)
        code = Code.BLOCK_COUNT
        verify_variadic_size(op, definition, VarIRConstruct.REGION)
        if all(len(region.blocks) == 1 for region in op.regions):
            code = Code.REGION_ARGUMENTS
        irdl_op_verify_regions(op, definition, types)
        code = Code.BAD_SUCCESSOR
        verify_variadic_size(op, definition, VarIRConstruct.SUCCESSOR)
        code = Code.REASSOCIATION
        if (key := "reassociation") in definition.properties and key in op.properties:
            definition.properties[key].constr.verify(op.properties[key], types)
        code = Code.INVALID_ATTRIBUTE
        _without_traits(definition).verify(op)
    except Exception as failure:
        return error(op, code, _describe(op, failure))
    return None


def failure_error(op: Operation, failure: Exception) -> Diagnostic:
    """What the op's own verifier raised, where no rule has a better word for it."""
    if not isinstance(failure, DiagnosticException):
        return crash_error(op, failure)
    for kind, code in _TRAIT_CODES.items():
        for trait in op.get_traits_of_type(kind):
            try:
                trait.verify(op)
            except DiagnosticException as reason:
                return error(op, code, _describe(op, reason))
    return error(op, Code.INVALID_OP, _describe(op, failure))


def crash_error(op: Operation, failure: Exception) -> Diagnostic:
    """A verifier raised something that is no report of an error."""
    reason = shorten(f"{type(failure).__name__}: {failure}", LONGEST_MESSAGE)
    return error(op, Code.VERIFIER_CRASH, f"a verifier of '{name_of(op)}' raised {reason}")


def _describe(op: Operation, failure: Exception) -> str:
    cause = failure.__cause__ if isinstance(failure, BothReject) else failure
    reason = shorten(str(cause)[: 2 * LONGEST_MESSAGE], LONGEST_MESSAGE)
    return reason if name_of(op) in reason else f"'{name_of(op)}': {reason}"
