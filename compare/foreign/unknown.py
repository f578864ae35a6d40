"""Which ops have no meaning that we know, and what tells one of them from another."""

from functools import cache

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    MemRefType,
    ModuleOp,
    SymbolRefAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ...dialects.mlir import EXTENDED_DIALECTS
from ...dialects.names import name_of_class
from ...executor import ops as _emitters  # noqa: F401  # pyright: ignore[reportUnusedImport]
from ...executor.codegen.emitters import emitter_of
from ...executor.registry import INTERPRETER_FUNCTIONS
from ...semantics import NeverOpaque
from ...semantics.layouts import strided_layout
from ...semantics.table import rule_of

CORE_DIALECTS = frozenset(
    {*EXTENDED_DIALECTS, "check", "plan", "threads", "ub"} - {"amdgpu", "gpu"}
)
"""Passes know what these mean. Where we cannot run an op of theirs, that is a gap of ours."""


def dialect_of(op: Operation) -> str:
    return name_of_class(type(op)).partition(".")[0]


def is_unknown(op: Operation) -> bool:
    """Whether nothing says what the op does."""
    if emitter_of(op) is not None or rule_of(op, NeverOpaque):
        return False
    if isinstance(op, UnregisteredOp):
        return not _ends_region_of_a_function(op)
    if dialect_of(op) in CORE_DIALECTS or _is_interpreted(type(op), len(INTERPRETER_FUNCTIONS)):
        return False
    return not _ends_region_of_a_function(op)


def _ends_region_of_a_function(op: Operation) -> bool:
    """Whether it hands its operands to the Python function that runs the op around it."""
    parent = op.parent_op()
    if parent is None or op.next_op is not None or not op.has_trait(IsTerminator):
        return False
    return dialect_of(parent) not in CORE_DIALECTS and not is_unknown(parent)


@cache
def _is_interpreted(op_class: type[Operation], registered: int) -> bool:
    """Whether xDSL's interpreter runs it. The answer holds until more are `registered`."""
    if op_class.name.startswith("test.") and not registered:
        return False  # The commonest case is spared the slow import.
    from ...executor.interpreter import Fallback

    interpreter = Fallback(ModuleOp([]), INTERPRETER_FUNCTIONS, lambda op: None)
    return interpreter.implements(op_class.create())


def identity_of(op: Operation) -> str:
    """Equal for two ops that do the same: their name, attributes, and what their types hold."""
    attributes = sorted(
        f"{name} = {value}"
        for name, value in (op.attributes | op.properties).items()
        if name != "op_name__"
    )
    operands = ", ".join(map(_without_layout, op.operand_types))
    results = ", ".join(map(str, op.result_types))
    regions = [
        region.first_block and ", ".join(map(str, region.first_block.arg_types))
        for region in op.regions
    ]
    name = name_of_class(type(op))
    return f"{name} {attributes} {regions} [{len(op.successors)}] ({operands}) -> ({results})"


def _without_layout(type: Attribute) -> str:
    """A pass may hand an op the same elements in another layout."""
    if isa(type, MemRefType) and strided_layout(type) is not None:
        return str(MemRefType(type.element_type, type.shape, memory_space=type.memory_space))
    return str(type)


def symbols_in(op: Operation) -> list[str]:
    """The names that the op's attributes refer to."""
    found: list[str] = []
    pending: list[Attribute] = [*op.attributes.values(), *op.properties.values()]
    while pending:
        attribute = pending.pop()
        if isinstance(attribute, SymbolRefAttr):
            found.append(attribute.root_reference.data)
        elif isa(attribute, ArrayAttr):
            pending += attribute.data
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()
    return found
