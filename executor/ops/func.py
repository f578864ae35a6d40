"""The func and cf dialects, and the ops that bring their own Python function."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...analysis.dominance import DominatorTree
from ...dialects.check.ranges import wrapped
from ...dialects.types import width_of
from ...semantics.flow import branch_targets
from ..codegen.writer import Writer, unsupported
from ..exchange import adapted
from ..registry import Storage, emits
from ..runtime.printing import RUNNER_FUNCTIONS
from .arith import signed

_TESTS_IN_A_ROW = 12


def write_function(op: func.FuncOp, w: Writer) -> None:
    def leave(terminator: Operation) -> None:
        w.end_scope()
        w.line(f"return {', '.join(w.take_all(terminator))}".rstrip())

    for argument in op.args:
        w.require_supported(argument.type)
    header = f"def {w.unit.global_names[op]}({', '.join(w.declare(op.args))}):"
    with w.under(header), w.stack_scope(op):
        write_region(op.body, w, leave)


def write_region(region: Region, w: Writer, leave: Callable[[Operation], None]) -> None:
    """Write a region of any number of blocks. `leave` writes a terminator that ends it."""

    def end(terminator: Operation) -> None:
        if terminator.name == "ub.unreachable":
            w.op(terminator)
        else:
            leave(terminator)

    blocks = DominatorTree(region).reachable
    if len(blocks) == 1:
        return end(w.body(blocks[0]))
    numbers = {block: number for number, block in enumerate(blocks)}
    for block in blocks[1:]:
        w.declare(block.args)
    state = w.fresh("block")
    w.line(f"{state} = 0")

    def write_block(block: Block) -> None:
        terminator = w.body(block)
        if not terminator.successors:
            end(terminator)
            return w.line("break")
        for header, (target, start) in _choices(terminator, w):
            with w.under(header) if header else nullcontext():
                if numbers[target] <= numbers[block]:
                    w.step()
                sources = w.take_all(terminator, start, len(target.args))
                w.assign([state, *w.names(target.args)], [str(numbers[target]), *sources])

    def write_span(span: range) -> None:
        """A forward branch falls through. Groups spare a backward one the test of every block."""
        size = -(-len(span) // _TESTS_IN_A_ROW)
        for part in (span[start : start + size] for start in range(0, len(span), size)):
            if len(part) == 1:
                with w.under(f"if {state} == {part.start}:"):
                    write_block(blocks[part.start])
            else:
                with w.under(f"if {part.start} <= {state} < {part.stop}:"):
                    write_span(part)

    with w.under("while True:"):
        write_span(range(len(blocks)))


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


def _callee(op: Operation, reference: Attribute, w: Writer) -> str:
    assert isinstance(reference, SymbolRefAttr)
    unit, name = w.unit, reference.string_value()
    callee = unit.functions[name]
    if callee.is_declaration and callee not in unit.global_names:
        inputs, outputs = callee.function_type.inputs.data, callee.function_type.outputs.data
        if name in unit.externals:
            function = adapted(unit.externals[name], f"@{name}", inputs, outputs)
        elif unit.has_interpreter_functions and unit.interpreter().implements_external(name):
            run = partial(unit.interpreter().call_external, name, callee)
            function = unit.interpreter().adapted(callee, run, inputs, outputs)
        elif (function := RUNNER_FUNCTIONS.get(name)) is None:
            unsupported(op, f"@{name} has no body; pass it to load() in `externals`")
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
