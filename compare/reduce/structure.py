"""What the reducer needs to know of a program, from traits and rules alone."""

from collections.abc import Iterator

from xdsl.dialects.builtin import (
    ArrayAttr,
    FunctionType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.traits import IsTerminator, is_side_effect_free
from xdsl.utils.hints import isa

from ...semantics.buffer_effects import Access, BufferEffects
from ...semantics.buffer_rules import describe


def size_of(module: ModuleOp) -> tuple[int, int]:
    """The ops, and then the operands and block arguments. Every edit that is kept lowers it."""
    ops = values = 0
    for op in module.walk():
        ops += 1
        values += len(op.operands)
        values += sum(len(block.args) for region in op.regions for block in region.blocks)
    return ops, values


def _symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _is_symbol(op: Operation) -> bool:
    return _symbol_name(op) is not None or isinstance(op, ModuleOp)


def _is_terminator(op: Operation) -> bool:
    """An unknown op may be one if it ends a block that needs one."""
    if op.has_trait(IsTerminator, value_if_unregistered=False):
        return True
    may_be_one = op.has_trait(IsTerminator, value_if_unregistered=True)
    return may_be_one and op.next_op is None and not isinstance(op.parent_op(), ModuleOp)


def plain_ops(module: ModuleOp) -> list[Operation]:
    """All ops but symbols and terminators, in the order of the text."""
    return [op for op in module.walk() if not _is_symbol(op) and not _is_terminator(op)]


def _names_in(attribute: Attribute) -> Iterator[str]:
    if isinstance(attribute, SymbolRefAttr):
        yield attribute.root_reference.data
        yield from (each.data for each in attribute.nested_references)
    elif isa(attribute, ArrayAttr):
        for each in attribute:
            yield from _names_in(each)


def _references_of(op: Operation) -> Iterator[str]:
    for attribute in (*op.properties.values(), *op.attributes.values()):
        yield from _names_in(attribute)


def unused_symbols(module: ModuleOp) -> list[Operation]:
    """The functions, globals and inner modules to which nothing refers."""
    used = {name for op in module.walk() for name in _references_of(op)}
    symbols = (op for op in module.walk() if op is not module and _is_symbol(op))
    return [op for op in symbols if _symbol_name(op) not in used]


def entry_points(module: ModuleOp) -> list[Operation]:
    """The functions with a body that nothing calls, and whose types are thus free to change."""
    return [
        op
        for op in unused_symbols(module)
        if isinstance(op.get_attr_or_prop("function_type"), FunctionType)
        and op.regions
        and op.regions[0].blocks
    ]


def is_unused(op: Operation) -> bool:
    """Whether no op uses its results, if it has any."""
    return all(result.first_use is None for result in op.results)


def is_dead(op: Operation) -> bool:
    """Whether it is unused, and seems to have no effect. A guess suffices: each edit is tested."""
    return bool(op.results) and is_unused(op) and not _seems_to_have_effect(op)


def _seems_to_have_effect(op: Operation) -> bool:
    if _is_terminator(op) or (not op.regions and is_side_effect_free(op)):
        return False
    # An op that gives nothing is there for its effect, and one that names a symbol may call it.
    if not (op.results or op.regions) or any(_references_of(op)):
        return True
    effects = BufferEffects(op)
    describe(op, effects)
    if any(access not in (Access.NONE, Access.READ) for access in effects.accesses.values()):
        return True
    blocks = (block for region in op.regions for block in region.blocks)
    return any(_seems_to_have_effect(inner) for block in blocks for inner in block.ops)
