"""Lets an expansion call a function that the program does not declare.

The expansion builds only the call, since it may be working beside the user's own module. The
declaration follows once all is expanded.
"""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import SymbolOpInterface

_UNDECLARED = "xdsl_verify.undeclared"
_WITH_TYPE = " of type "


def call_external(name: str, operands: Sequence[SSAValue], types: Sequence[Attribute]) -> Operation:
    """A call of the external function `name`, which other calls may give other types."""
    call = func.CallOp(name, operands, types)
    call.attributes[_UNDECLARED] = UnitAttr()
    return call


def external_name(symbol: str) -> str:
    """The name under which a user supplies the function that is declared as `symbol`."""
    return symbol.partition(_WITH_TYPE)[0]


def _declares(op: Operation | None, type: FunctionType) -> bool:
    return isinstance(op, func.FuncOp) and op.is_declaration and op.function_type == type


def declare_externals(module: ModuleOp) -> None:
    """Declare what `call_external` calls. A symbol has one type, so a name may need several."""
    calls: dict[str, dict[FunctionType, list[func.CallOp]]] = {}
    taken: dict[str, Operation] = {}
    for op in module.ops:
        if (trait := op.get_trait(SymbolOpInterface)) and (name := trait.get_sym_attr_name(op)):
            taken[name.data] = op
        if isinstance(op, ModuleOp):
            continue
        for call in op.walk():
            if isinstance(call, func.CallOp) and call.attributes.pop(_UNDECLARED, None) is not None:
                type = FunctionType.from_lists(call.operand_types, call.result_types)
                calls.setdefault(call.callee.string_value(), {}).setdefault(type, []).append(call)
    for name, by_type in calls.items():
        for type, alike in by_type.items():
            other = taken.get(name)
            if _declares(other, type):
                continue
            is_free = len(by_type) == 1 and other is None
            symbol = name if is_free else f"{name}{_WITH_TYPE}{type}"
            declaration = func.FuncOp.external(symbol, type.inputs.data, type.outputs.data)
            module.body.block.add_op(declaration)
            for call in alike:
                call.properties["callee"] = SymbolRefAttr(symbol)
