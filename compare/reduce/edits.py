"""The ways in which the reducer makes a program smaller.

An edit changes a copy of the module in place, and says whether it applied. It need not keep the
program's meaning, or even keep it well formed, since every result is tested. Ops are named by their
place in a list, as that is the same in every copy.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import ConstantLike

from ...dialects.types import is_memref, shape_of
from ...executor.dtypes import storage_name
from ...semantics.flow import edges_of
from ...semantics.loops import loops_of
from .structure import (
    entry_points,
    is_dead,
    is_unused,
    plain_ops,
    unused_symbols,
)

Edit = Callable[[ModuleOp], bool]


def _erase(op: Operation) -> None:
    Rewriter.erase_op(op, safe_erase=False)


def drop_dead_ops(module: ModuleOp) -> bool:
    """Erase the ops whose results are unused, and that seem to have no effect."""
    has_changed = False
    for op in reversed(plain_ops(module)):
        if is_dead(op):
            _erase(op)
            has_changed = True
    return has_changed


def drop_symbols(numbers: Sequence[int], module: ModuleOp) -> bool:
    """Erase these of the `unused_symbols`."""
    symbols = unused_symbols(module)
    for number in reversed(numbers):
        _erase(symbols[number])
    return bool(numbers)


def drop_ops(numbers: Sequence[int], module: ModuleOp, *, sweeps: bool) -> bool:
    """Erase those of these ops that nobody uses; with `sweeps`, also all that is then dead."""
    ops = plain_ops(module)
    has_changed = False
    for number in reversed(numbers):
        if is_unused(ops[number]):
            _erase(ops[number])
            has_changed = True
    if has_changed and sweeps:
        return drop_dead_ops(module)
    return has_changed


def _operands_for_results(op: Operation, start: int) -> Sequence[SSAValue] | None:
    """The operands from `start` on, if they can stand in for the results."""
    sources = op.operands[start : start + len(op.results)]
    if op.results and [each.type for each in sources] == list(op.result_types):
        return sources
    return None


def forward(number: int, operand: int, module: ModuleOp) -> bool:
    """Use an operand in place of the op's result: for a loop, the value that it starts from."""
    op = plain_ops(module)[number]
    sources = _operands_for_results(op, operand)
    if sources is None:
        return False
    Rewriter.replace_op(op, [], sources)
    drop_dead_ops(module)
    return True


def bypass(numbers: Sequence[int], module: ModuleOp) -> bool:
    """`forward` each of these ops, which takes a whole stretch out of a chain."""
    ops = plain_ops(module)
    has_changed = False
    for number in numbers:
        op = ops[number]
        starts = range(len(op.operands))
        choices = list(filter(None, (_operands_for_results(op, start) for start in starts)))
        if choices and not op.regions:
            # The chain goes on through a computed value, not through a constant at its side.
            computed = [each for each in choices if not _is_leaf(each[0])]
            Rewriter.replace_op(op, [], (computed or choices)[0])
            has_changed = True
    drop_dead_ops(module)
    return has_changed


def _is_leaf(value: SSAValue) -> bool:
    return not isinstance(value.owner, Operation) or not value.owner.operands


def unwrap(number: int, region: int, module: ModuleOp) -> bool:
    """Put one branch of an `if`, or the first iteration of a loop, in the op's place."""
    op = plain_ops(module)[number]
    body = op.regions[region].first_block
    if body is None or len(op.regions[region].blocks) > 1:
        return False
    entries = [each for each in edges_of(op) if each.source is None and each.target is body]
    end = body.last_op
    if not entries or end is None or list(end.operand_types) != list(op.result_types):
        return False

    first_values = {receiver: value for value, receiver in entries[0].moves}
    for loop in loops_of(op) or ():
        if isinstance(loop.lower, SSAValue):
            first_values.update(dict.fromkeys(loop.variables, loop.lower))
    if any(argument not in first_values for argument in body.args):
        return False

    Rewriter.inline_block(body, InsertPoint.before(op), [first_values[a] for a in body.args])
    Rewriter.replace_op(op, [], list(end.operands))
    _erase(end)
    drop_dead_ops(module)
    return True


def _retype(function: Operation, results: Sequence[SSAValue] | None = None) -> None:
    """Make the function's type fit its arguments, and these results if they are new."""
    fields = function.properties if "function_type" in function.properties else function.attributes
    old = fields["function_type"]
    assert isinstance(old, FunctionType)
    outputs = old.outputs.data if results is None else [each.type for each in results]
    inputs = function.regions[0].blocks[0].arg_types
    fields["function_type"] = FunctionType.from_lists(inputs, outputs)
    for name in ("arg_attrs", "res_attrs"):
        fields.pop(name, None)


def _entry_point_around(op: Operation, module: ModuleOp) -> Operation | None:
    return next((each for each in entry_points(module) if each.is_ancestor(op)), None)


def as_arguments(number: int, module: ModuleOp) -> bool:
    """Take the op's results as new arguments."""
    op = plain_ops(module)[number]
    function = _entry_point_around(op, module)
    if function is None or is_unused(op) or not all(map(storage_name, op.result_types)):
        return False
    # A scalar constant tells a reader more than an argument does.
    if op.has_trait(ConstantLike) and shape_of(op.results[0].type) is None:
        return False
    entry = function.regions[0].blocks[0]
    arguments = [entry.insert_arg(type, len(entry.args)) for type in op.result_types]
    Rewriter.replace_op(op, [], arguments)
    _retype(function)
    drop_dead_ops(module)
    return True


def only_exit(function: Operation) -> Operation | None:
    """The op that returns, in a function of one block."""
    blocks = function.regions[0].blocks
    return blocks[0].last_op if len(blocks) == 1 else None


def _return(values: Sequence[SSAValue], function: Operation, module: ModuleOp) -> bool:
    end = only_exit(function)
    if end is None or list(values) == list(end.operands):
        return False
    end.operands = values
    _retype(function, values)
    drop_dead_ops(module)
    return True


def drop_results(function_number: int, numbers: Sequence[int], module: ModuleOp) -> bool:
    """Return fewer values from one of the `entry_points`, but at least one."""
    function = entry_points(module)[function_number]
    if (end := only_exit(function)) is None:
        return False
    dropped = set(numbers)
    kept = [value for number, value in enumerate(end.operands) if number not in dropped]
    return bool(kept) and _return(kept, function, module)


def return_results_of(number: int, module: ModuleOp) -> bool:
    """End the function at an op in its own block."""
    op = plain_ops(module)[number]
    function = _entry_point_around(op, module)
    if function is None or op.parent_op() is not function:
        return False
    values = [each for each in op.results if storage_name(each.type) and not is_memref(each.type)]
    return bool(values) and _return(values, function, module)


def drop_unused_arguments(module: ModuleOp) -> bool:
    """Of each function that nothing calls."""
    has_changed = False
    for function in entry_points(module):
        entry = function.regions[0].blocks[0]
        unused = [each for each in entry.args if each.first_use is None]
        for argument in reversed(unused):
            entry.erase_arg(argument)
        if unused:
            _retype(function)
            has_changed = True
    return has_changed
