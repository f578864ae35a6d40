"""Functions, calls and returns."""

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import RegionArguments, Yields, expect_parent
from ..rule import Violation, static_checks
from ..symbols import Calls, RefersTo

_WITHOUT_SYMBOL_TABLES = ("affine.", "func.", "linalg.", "memref.", "scf.", "tensor.")

add_rule(RegionArguments(lambda op: op.function_type.inputs), "func.func")
add_rule(Yields(func.ReturnOp, lambda op: op.function_type.outputs, exclusive=False), "func.func")
add_rule(Calls("callee", func.FuncOp), "func.call")


def _taken_as_another_type(op: Operation, function: func.FuncOp) -> str | None:
    if function.function_type == (taken := op.results[0].type):
        return None
    return f"has type {function.function_type}, but is taken as {taken}"


add_rule(RefersTo("value", func.FuncOp, mismatch=_taken_as_another_type), "func.constant")


def check_symbol(op: Operation) -> str:
    """The op stands where a symbol can, with a visibility that exists, which is returned."""
    expect_parent(op, lambda parent: not parent.name.startswith(_WITHOUT_SYMBOL_TABLES), "a module")
    written = op.get_attr_or_prop("sym_visibility")
    visibility = written.data if isinstance(written, StringAttr) else "public"
    if visibility not in ("public", "private", "nested"):
        message = f"visibility must be public, private or nested, not {written}"
        raise Violation(Code.SYMBOL_VISIBILITY, message)
    return visibility


@static_checks("func.func")
def function(op: func.FuncOp) -> None:
    """A declaration is not public, and each argument and result has its attributes."""
    if check_symbol(op) == "public" and not op.body.blocks:
        message = f"@{op.sym_name.data} has no body, so it cannot be public"
        raise Violation(Code.SYMBOL_VISIBILITY, message)
    for key, attributes, types in (
        ("arg_attrs", op.arg_attrs, op.function_type.inputs),
        ("res_attrs", op.res_attrs, op.function_type.outputs),
    ):
        if attributes is not None and len(attributes) != len(types):
            message = f"'{key}' has {len(attributes)} entries, but must have {len(types)}"
            raise Violation(Code.INVALID_ATTRIBUTE, message)
