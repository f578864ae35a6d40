"""Replaces each `cf.assert` by a call with the number of its message, for backends without one."""

from collections import ChainMap

from xdsl.dialects import cf, func, scf
from xdsl.dialects.builtin import ArrayAttr, IndexType, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter
from xdsl.traits import SymbolTable
from xdsl.utils.hints import isa

from .portable_conditions import PortableEmitter

HANDLER = "check_failed"
"""The user's runtime supplies it. It gets an index into the table, and must not return."""
TABLE = "check.messages"
"""The module's attribute that holds the messages."""


def _jump_to_handler(number: int) -> list[Operation]:
    """A call that is known not to return.

    xDSL's allocator takes every register for lost at a `riscv_func.call`, and then has none left.
    Its `riscv.jal` has no effects, and would be erased. A directive is printed as it stands.
    """
    from xdsl.dialects import riscv, rv32
    from xdsl.dialects.riscv.ops import DirectiveOp

    return [rv32.LiOp(number, rd=riscv.Registers.A0), DirectiveOp("call", HANDLER)]


def call_on_failure(module: ModuleOp, *, in_riscv: bool) -> None:
    """The call stands in a loop of one turn or none, which is the only branch that some have."""
    known = module.attributes.get(TABLE)
    messages: list[Attribute] = list(known) if isa(known, ArrayAttr) else []
    asserts = [op for op in module.walk() if isinstance(op, cf.AssertOp)]
    scopes: dict[ModuleOp, None] = {}
    for op in asserts:
        assert op.parent is not None
        emit = PortableEmitter(op.parent, op, ChainMap())
        turns = emit.bit(emit.negated(op.operands[0]))
        body = emit.nested(IndexType())
        if in_riscv:
            body.block.add_ops(_jump_to_handler(len(messages)))
        else:
            body.add(func.CallOp(HANDLER, [body.constant(len(messages))], []))
        body.add(scf.YieldOp())
        emit.add(scf.ForOp(emit.constant(0), turns, emit.constant(1), [], body.block))
        messages.append(op.properties["msg"])
        scope = op.parent_op()
        while not isinstance(scope, ModuleOp):
            assert scope is not None
            scope = scope.parent_op()
        scopes[scope] = None
        Rewriter.erase_op(op)
    for scope in scopes:
        if not in_riscv and SymbolTable.lookup_symbol(scope, StringAttr(HANDLER)) is None:
            scope.body.block.add_op(func.FuncOp.external(HANDLER, [IndexType()], []))
    if messages:
        module.attributes[TABLE] = ArrayAttr(messages)
