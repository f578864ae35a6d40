"""The func dialect."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ...passes.expand import refusal_of
from ...semantics.external_calls import external_name
from ..codegen.emitters import Storage, emits
from ..codegen.limits import require_supported
from ..codegen.writer import Writer
from ..errors import unsupported
from ..exchange import adapted
from ..runtime.runner_library import RUNNER_FUNCTIONS
from .branches import write_region

_NO_RETURN = "it ends a function, and is no return; if it is one, expand it to func.return"
_HOW_TO_SUPPLY = "pass it to load() in `externals`, or define it with `external` in a --load file"


def write_function(op: func.FuncOp, w: Writer) -> None:
    def leave(terminator: Operation) -> None:
        if not isinstance(terminator, func.ReturnOp):
            unsupported(terminator, refusal_of(terminator) or _NO_RETURN)
        w.end_scope()
        w.line(f"return {', '.join(w.take_all(terminator))}".rstrip())

    for argument in op.args:
        require_supported(argument.type, w)
    header = f"def {w.unit.global_names[op]}({', '.join(w.declare(op.args))}):"
    with w.under(header), w.stack_scope(op):
        write_region(op.body, w, leave)


def _callee(op: Operation, reference: Attribute, w: Writer) -> str:
    assert isinstance(reference, SymbolRefAttr)
    unit, name = w.unit, reference.string_value()
    callee = unit.functions[name]
    if callee.is_declaration and callee not in unit.global_names:
        inputs, outputs = callee.function_type.inputs.data, callee.function_type.outputs.data
        if name not in unit.externals:
            name = external_name(name)
        if name in unit.externals:
            function = adapted(unit.externals[name], f"@{name}", inputs, outputs)
        elif unit.has_interpreter_functions and unit.interpreter().implements_external(name):
            run = partial(unit.interpreter().call_external, name, callee)
            function = unit.interpreter().adapted(callee, run, inputs, outputs)
        elif name in RUNNER_FUNCTIONS:
            function = RUNNER_FUNCTIONS[name].run
        else:
            unsupported(op, f"@{name} has no body; {_HOW_TO_SUPPLY}")
        unit.global_names[callee] = unit.bind(name, function)
    unit.callees.append(callee)
    return unit.global_names[callee]


def write_call(op: Operation, function: str, arguments: Sequence[str], w: Writer) -> None:
    """Define the op's results as what the function returns."""
    w.step()
    call = f"{function}({', '.join(arguments)})"
    w.line(f"{', '.join(w.declare(op.results))} = {call}" if op.results else call)


def _given_to_external(op: func.CallOp, w: Writer) -> Sequence[SSAValue]:
    return op.operands if w.unit.functions[op.callee.string_value()].is_declaration else ()


@emits("func.call", storage=Storage.SHARED, accesses=_given_to_external)
def call(op: func.CallOp, w: Writer) -> None:
    write_call(op, _callee(op, op.callee, w), w.take_all(op), w)


@emits("func.constant")
def function_value(op: Operation, w: Writer) -> None:
    reference = op.properties["value"]
    name, callee = _callee(op, reference, w), w.unit.callees[-1]
    # An indirect call does not know which arguments its callee writes into.
    if callee.is_declaration or not any(map(w.unit.ownership.is_wanted, callee.args)):
        w.alias(op.results[0], name)
    else:
        parameters = [f"a{number}" for number in range(len(callee.args))]
        copies = (
            f"{p}.copy()" if w.unit.ownership.is_wanted(a) else p
            for p, a in zip(parameters, callee.args, strict=True)
        )
        w.define(op.results[0], f"lambda {', '.join(parameters)}: {name}({', '.join(copies)})")


@emits("func.call_indirect", storage=Storage.SHARED)
def call_indirect(op: Operation, w: Writer) -> None:
    function, *arguments = w.names(op.operands)
    write_call(op, function, arguments, w)
