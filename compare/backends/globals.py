"""The globals whose contents may vary: which count as output, and which as input too."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from ...executor.dtypes import storage_name
from ...semantics.buffer_effects import Access, BufferEffects
from ...semantics.buffer_rules import describe
from .interface import is_public

GETTER = "<globals>"

_WRITES = {Access.WRITE, Access.OVERWRITE, Access.UPDATE}
_READS = {Access.READ, Access.UPDATE}


def variables_of(module: ModuleOp) -> dict[str, memref.GlobalOp]:
    """The globals whose contents the module does not fix."""
    found = (op for op in module.ops if isinstance(op, memref.GlobalOp) and storage_name(op.type))
    return {op.sym_name.data: op for op in found if op.constant is None or is_imported(op)}


def is_imported(variable: memref.GlobalOp) -> bool:
    """Whether another module defines it."""
    return "initial_value" not in variable.properties


def is_uninitialized(variable: memref.GlobalOp) -> bool:
    """Whether it has no contents until some call writes it."""
    return isinstance(variable.properties.get("initial_value"), UnitAttr)


def getter(variables: Sequence[memref.GlobalOp]) -> func.FuncOp:
    """A function named `GETTER` that returns these globals."""
    gets = [memref.GetGlobalOp(op.sym_name.data, op.type) for op in variables]
    body = Region(Block([*gets, func.ReturnOp(*gets)]))
    return func.FuncOp(GETTER, ([], [op.type for op in variables]), body)


def _leaves_the_function(op: Operation) -> bool:
    """Whether the op is a call or a return, and so hands its operands to other code."""
    return op.dialect_name() == func.Func.name


def _accesses_through(buffer: SSAValue) -> Iterator[Access]:
    """What is done to a buffer and its views. `ESCAPE` stands for all that we cannot follow."""
    for use in buffer.uses:
        effects = BufferEffects(use.operation)
        is_known = describe(use.operation, effects) and not _leaves_the_function(use.operation)
        yield effects.accesses[use.index] if is_known else Access.ESCAPE
        for value, view in effects.views.items():
            if view.source is buffer:
                yield from _accesses_through(value)


def _accesses(module: ModuleOp) -> dict[str, set[Access]]:
    accesses = {name: set[Access]() for name in variables_of(module)}
    for op in module.walk():
        if isinstance(op, memref.GetGlobalOp) and (name := op.name_.string_value()) in accesses:
            accesses[name].update(_accesses_through(op.memref))
    return accesses


def outputs_among(module: ModuleOp) -> list[str]:
    """The globals whose contents a later call may see. Any other may lose its stores."""
    accesses = _accesses(module)
    return [
        name
        for name, op in variables_of(module).items()
        if is_public(op) or accesses[name] & {*_READS, Access.ESCAPE}
    ]


def inputs_among(module: ModuleOp) -> list[str]:
    """The globals in use that an earlier call or another module may have changed."""
    accesses = _accesses(module)
    names: list[str] = []
    for name, op in variables_of(module).items():
        is_read = bool(accesses[name] & {*_READS, Access.ESCAPE})
        is_written = bool(accesses[name] & _WRITES)
        is_shared = is_public(op) or is_imported(op)
        if (is_read and is_written) or (is_shared and (is_read or is_written)):
            names.append(name)
    return names
