"""Gives the ops that stand outside any function a function of their own."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ...semantics import NotProgram, function_of
from ...semantics.table import rule_of
from .unknown import is_unknown, symbols_in

MODULE_LEVEL = "(module)"
"""The name of that function."""


def drop_schedules(root: ModuleOp) -> None:
    """Erase what is no part of the program, such as a transform schedule."""
    for op in list(root.ops):
        if rule_of(op, NotProgram):
            Rewriter.erase_op(op, safe_erase=False)
        elif isinstance(op, ModuleOp):
            drop_schedules(op)


def open_containers(module: ModuleOp) -> None:
    """An unknown op that holds functions becomes a nested module, beside an empty copy of it."""
    for op in list(module.ops):
        if _holds_functions(op):
            name = op.get_attr_or_prop("sym_name")
            nested = ModuleOp(Region(), sym_name=name if isinstance(name, StringAttr) else None)
            op.regions[0].move_blocks(nested.body)
            nested.location = op.location
            Rewriter.insert_op(nested, InsertPoint.after(op))
            op = nested
        if isinstance(op, ModuleOp):
            open_containers(op)


def _holds_functions(op: Operation) -> bool:
    if len(op.regions) != 1 or len(op.regions[0].blocks) != 1 or not is_unknown(op):
        return False
    body = op.regions[0].block
    return not body.args and any(function_of(inner) for inner in body.ops)


def _symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def is_code(op: Operation) -> bool:
    """Whether the op does something when the module is run, and does not merely define a symbol."""
    if isinstance(op, ModuleOp):
        return False
    return is_unknown(op) or _symbol_name(op) is None


def wrap_module_level_ops(module: ModuleOp, *, even_none: bool) -> bool:
    """Move them into a function without arguments, and say whether there were any."""
    # A symbol that an op with a meaning refers to must stay where that op finds it.
    used = {name for op in module.walk() if not is_unknown(op) for name in symbols_in(op)}
    ops = [op for op in module.ops if is_code(op) and _symbol_name(op) not in used]
    if not ops and not even_none:
        return False
    for op in ops:
        op.detach()
    function = func.FuncOp(MODULE_LEVEL, ((), ()), Region(Block([*ops, func.ReturnOp()])))
    module.body.block.add_op(function)
    return bool(ops)
