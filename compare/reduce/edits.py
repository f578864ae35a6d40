"""The ways in which the reducer makes a program smaller. None needs to keep its meaning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ...dialects.types import is_memref, shape_of
from ...executor.dtypes import storage_name
from ..verdict.outcomes import Input

_EFFECTS = ("store", "write", "copy", "print", "call", "assert", "dealloc", "atomic", "scatter")


@dataclass
class Candidate:
    """A copy to edit, with the input that must follow its arguments."""

    module: ModuleOp
    function: func.FuncOp | None
    input: Input | None

    @property
    def ops(self) -> list[Operation]:
        """All that may be deleted."""
        return [
            op
            for op in self.module.walk()
            if op.parent is not None
            and op is not self.function
            and not op.has_trait(IsTerminator)
            and not is_symbol(op)
        ]


Edit = Callable[[Candidate], bool]
"""Changes a candidate, or says that it does not apply."""


def is_symbol(op: Operation) -> bool:
    """Whether it is a function, a global or a module."""
    return isinstance(op.get_attr_or_prop("sym_name"), StringAttr) or isinstance(op, ModuleOp)


def is_unused(op: Operation) -> bool:
    """Whether no op uses its results, if it has any."""
    return all(result.first_use is None for result in op.results)


def _is_dead(op: Operation) -> bool:
    """A guess suffices, as every edit is tested."""
    has_effect = any(word in inner.name for inner in op.walk() for word in _EFFECTS)
    return bool(op.results) and is_unused(op) and not has_effect


def _erase(op: Operation) -> None:
    Rewriter.erase_op(op, safe_erase=False)


def drop_dead_ops(candidate: Candidate) -> bool:
    """All whose results are unused, and that seem to have no effect."""
    count = 0
    for op in reversed(candidate.ops):
        if _is_dead(op):
            _erase(op)
            count += 1
    return count > 0


def drop_unused_symbols(candidate: Candidate) -> bool:
    """All but the function, and what it refers to."""
    if candidate.function is None or (block := candidate.function.parent) is None:
        return False
    symbols = {
        name.data: op
        for op in block.ops
        if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr)
    }
    needed: list[Operation] = [candidate.function]
    for user in needed:
        for op in user.walk():
            for attribute in (*op.properties.values(), *op.attributes.values()):
                target = (
                    symbols.get(attribute.root_reference.data)
                    if isinstance(attribute, SymbolRefAttr)
                    else None
                )
                if target is not None and target not in needed:
                    needed.append(target)
    unused = [op for op in symbols.values() if op not in needed]
    for op in unused:
        _erase(op)
    return bool(unused)


def drop_symbol(number: int, candidate: Candidate) -> bool:
    """One function, global or module."""
    symbols = [op for op in candidate.module.walk() if is_symbol(op) and op.parent is not None]
    if number >= len(symbols) or (
        candidate.function and symbols[number].is_ancestor(candidate.function)
    ):
        return False
    _erase(symbols[number])
    return True


def drop(numbers: Sequence[int], sweeps: bool, candidate: Candidate) -> bool:
    """Those of these ops whose results nobody uses; with `sweeps`, also all that is then dead."""
    ops, count = candidate.ops, 0
    for op in (ops[number] for number in reversed(numbers)):
        if is_unused(op):
            _erase(op)
            count += 1
    return count > 0 and (not sweeps or drop_dead_ops(candidate))


def forward(number: int, operand: int, candidate: Candidate) -> bool:
    """Use an operand in place of the op's result: for a loop, the value that it starts from."""
    op = candidate.ops[number]
    if not op.results or operand + len(op.results) > len(op.operands):
        return False
    sources = op.operands[operand : operand + len(op.results)]
    if [each.type for each in sources] != list(op.result_types):
        return False
    Rewriter.replace_op(op, [], sources)
    drop_dead_ops(candidate)
    return True


def unwrap(number: int, region: int, candidate: Candidate) -> bool:
    """Put one branch of an `if`, or the first iteration of a loop, in the op's place."""
    op = candidate.ops[number]
    if region >= len(op.regions) or len(op.regions[region].blocks) != 1:
        return False
    body = op.regions[region].block
    starts = [op.operands[0], *op.operands[3:]] if op.name == "scf.for" else []
    end = body.last_op
    is_plain = op.name.startswith(("scf.", "affine.")) and len(body.args) == len(starts)
    if not is_plain or end is None or list(end.operand_types) != list(op.result_types):
        return False
    Rewriter.inline_block(body, InsertPoint.before(op), starts)
    Rewriter.replace_op(op, [], list(end.operands))
    _erase(end)
    drop_dead_ops(candidate)
    return True


def _retype(function: func.FuncOp, results: Sequence[SSAValue] | None = None) -> None:
    outputs = function.function_type.outputs.data if results is None else [r.type for r in results]
    function.function_type = FunctionType.from_lists(function.body.blocks[0].arg_types, outputs)
    for name in ("arg_attrs", "res_attrs"):
        function.properties.pop(name, None)


def as_arguments(number: int, candidate: Candidate) -> bool:
    """Take the op's results as new arguments."""
    op, function = candidate.ops[number], candidate.function
    is_scalar_constant = "constant" in op.name and shape_of(op.results[0].type) is None
    if function is None or not function.is_ancestor(op) or is_unused(op) or is_scalar_constant:
        return False
    if not all(map(storage_name, op.result_types)):
        return False
    entry = function.body.blocks[0]
    Rewriter.replace_op(
        op, [], [entry.insert_arg(type, len(entry.args)) for type in op.result_types]
    )
    _retype(function)
    drop_dead_ops(candidate)
    candidate.input = None
    return True


def return_instead(
    values: Callable[[Candidate, Operation], Sequence[SSAValue]], candidate: Candidate
) -> bool:
    """Return other values, and drop what then is dead."""
    function = candidate.function
    end = function.body.blocks[0].last_op if function and len(function.body.blocks) == 1 else None
    if (
        function is None
        or end is None
        or not (results := values(candidate, end))
        or list(results) == list(end.operands)
    ):
        return False
    end.operands = results
    _retype(function, results)
    drop_dead_ops(candidate)
    return True


def one_result(number: int, candidate: Candidate, end: Operation) -> Sequence[SSAValue]:
    """For `return_instead`: one of the values that are returned."""
    return end.operands[number : number + 1]


def results_of(number: int, candidate: Candidate, end: Operation) -> Sequence[SSAValue]:
    """For `return_instead`: the results of an op in the function's own block."""
    op = candidate.ops[number]
    return [
        each
        for each in op.results
        if op.parent is end.parent and storage_name(each.type) and not is_memref(each.type)
    ]


def drop_unused_arguments(candidate: Candidate) -> bool:
    """From the function and from the input."""
    if (function := candidate.function) is None:
        return False
    unused = [each.index for each in function.args if each.first_use is None]
    for number in reversed(unused):
        function.body.blocks[0].erase_arg(function.args[number])
    if (input := candidate.input) is not None:
        kept = tuple(each for number, each in enumerate(input.arguments) if number not in unused)
        candidate.input = Input(kept, input.variant)
    if unused:
        _retype(function)
    return bool(unused)
