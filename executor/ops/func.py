"""The func and cf dialects, and the ops that bring their own Python function."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, cast

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...analysis.dominance import DominatorTree
from ...dialects.check.ranges import wrapped
from ...dialects.types import is_tensor, width_of
from ...semantics.flow import branch_targets
from ...semantics.table import rule_of
from ..boundary import Mismatch, Parameter
from ..codegen.writer import Writer, unsupported
from ..registry import Executable, Storage, emits
from ..reports import call_out
from ..runtime.memrefs import MemRef
from ..runtime.printing import RUNNER_FUNCTIONS
from .arith import signed


def write_function(op: func.FuncOp, w: Writer) -> None:
    def leave(terminator: Operation) -> None:
        w.line(f"return {', '.join(w.take_all(terminator))}".rstrip())

    with w.under(f"def {w.unit.global_names[op]}({', '.join(w.declare(op.args))}):"):
        write_region(op.body, w, leave)


def write_region(region: Region, w: Writer, leave: Callable[[Operation], None]) -> None:
    """Write a region of any number of blocks. `leave` writes a terminator that ends it."""
    blocks = DominatorTree(region).reachable
    if len(blocks) == 1:
        return leave(w.body(blocks[0]))
    numbers = {block: number for number, block in enumerate(blocks)}
    for block in blocks[1:]:
        w.declare(block.args)
    state = w.fresh("block")
    w.line(f"{state} = 0")
    with w.under("while True:"):
        for block in blocks:
            with w.under(f"if {state} == {numbers[block]}:"):
                terminator = w.body(block)
                if not terminator.successors:
                    leave(terminator)
                    w.line("break")
                    continue
                for header, (target, start) in _choices(terminator, w):
                    with w.under(header) if header else nullcontext():
                        if numbers[target] <= numbers[block]:
                            w.step()
                        sources = w.take_all(terminator, start, len(target.args))
                        w.assign([state, *w.names(target.args)], [str(numbers[target]), *sources])


def _choices(branch: Operation, w: Writer) -> list[tuple[str | None, tuple[Block, int]]]:
    targets = branch_targets(branch)
    match branch:
        case cf.ConditionalBranchOp():
            return [(f"if {w.name(branch.cond)}:", targets[0]), ("else:", targets[1])]
        case cf.SwitchOp() if branch.case_values is not None:
            width = width_of(branch.flag.type) or 64
            flag, values = signed(branch.flag, w, False), branch.case_values.get_values()
            headers = [
                f"{'elif' if n else 'if'} {flag} == {wrapped(int(v), width)}:"
                for n, v in enumerate(values)
            ]
            return [
                *zip(headers, targets[1:], strict=True),
                ("else:" if headers else None, targets[0]),
            ]
        case cf.BranchOp() | cf.SwitchOp():
            return [(None, targets[0])]
        case _:
            unsupported(branch, "the executor has no implementation of it")


def _adapted(
    function: Callable[..., Any],
    name: str,
    inputs: Sequence[Attribute],
    outputs: Sequence[Attribute],
) -> Callable[..., Any]:
    """A Python function as generated code calls it. Tensors are copied both ways."""
    arguments, results = [Parameter(type) for type in inputs], [Parameter(type) for type in outputs]

    def call(*values: Any) -> Any:
        given = (
            value.copy() if is_tensor(parameter.type) else parameter.release(value)
            for parameter, value in zip(arguments, values, strict=True)
        )
        returned: Any = call_out(function, *given)

        def accept(parameter: Parameter, result: Any) -> Any:
            value = parameter.accept(result)
            if isinstance(value, MemRef):
                # An argument that comes back keeps its buffer, and so its lifetime.
                memrefs = (each for each in values if isinstance(each, MemRef))
                return next((each for each in memrefs if each.array is result), value)
            return value.copy() if is_tensor(parameter.type) else value

        try:
            if len(results) == 1:
                return accept(results[0], returned)
            several = cast("Sequence[Any]", returned) if isinstance(returned, tuple | list) else ()
            if results and len(several) != len(results):
                raise Mismatch(f"expected a tuple of {len(results)} values")
            return tuple(map(accept, results, several))
        except Mismatch as mismatch:
            raise ValueError(f"{name} returned a wrong result: {mismatch}") from None

    return call


def _callee(op: Operation, reference: Attribute, w: Writer) -> str:
    assert isinstance(reference, SymbolRefAttr)
    unit, name = w.unit, reference.string_value()
    callee = unit.functions[name]
    if callee.is_declaration and callee not in unit.global_names:
        inputs, outputs = callee.function_type.inputs.data, callee.function_type.outputs.data
        if name in unit.externals:
            function = _adapted(unit.externals[name], f"@{name}", inputs, outputs)
        elif (function := RUNNER_FUNCTIONS.get(name)) is None:
            unsupported(op, f"@{name} has no body; pass it to load() in `externals`")
        unit.global_names[callee] = unit.bind(name, function)
    unit.callees.append(callee)
    return unit.global_names[callee]


def _call(op: Operation, function: str, arguments: Sequence[str], w: Writer) -> None:
    w.step()
    call = f"{function}({', '.join(arguments)})"
    w.line(f"{', '.join(w.declare(op.results))} = {call}" if op.results else call)


def _given_to_external(op: func.CallOp, w: Writer) -> Sequence[SSAValue]:
    return op.operands if w.unit.functions[op.callee.string_value()].is_declaration else ()


@emits("func.call", storage=Storage.SHARED, accesses=_given_to_external)
def call(op: func.CallOp, w: Writer) -> None:
    _call(op, _callee(op, op.callee, w), w.take_all(op), w)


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
            p + ".copy()" * w.unit.ownership.is_wanted(a)
            for p, a in zip(parameters, callee.args, strict=True)
        )
        w.define(op.results[0], f"lambda {', '.join(parameters)}: {name}({', '.join(copies)})")


@emits("func.call_indirect", storage=Storage.SHARED)
def call_indirect(op: Operation, w: Writer) -> None:
    function, *arguments = w.names(op.operands)
    _call(op, function, arguments, w)


def by_interface(op: Operation, w: Writer) -> None:
    """Call the Python function that a user gave the op."""
    trait = rule_of(op, Executable)
    assert trait is not None
    function = _adapted(partial(trait.function, op), op.name, op.operand_types, op.result_types)
    _call(op, w.unit.bind(op.name, function), w.names(op.operands), w)
