"""Builds ops by name, at the place where the current expansion or region is being written."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from xdsl.builder import Builder
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...frontend import new_context

_BUILDER: ContextVar[Builder] = ContextVar("builder")
_context = cache(new_context)


@contextmanager
def building_with(builder: Builder) -> Generator[None]:
    """Within it, new ops go where `builder` puts them."""
    outer = _BUILDER.set(builder)
    try:
        yield
    finally:
        _BUILDER.reset(outer)


def insert(op: Operation) -> Operation:
    """Add an op that is made already."""
    return _BUILDER.get().insert(op)


@cache
def _op_class(name: str) -> type[Operation]:
    return _context().get_op(name)


def build(
    name: str,
    operands: Sequence[SSAValue] = (),
    types: Sequence[Attribute] = (),
    regions: Sequence[Region] = (),
    /,
    **properties: Attribute,
) -> Operation:
    """Add an op, given as in MLIR's generic form."""
    return insert(
        _op_class(name).create(
            operands=operands, result_types=types, regions=regions, properties=properties
        )
    )


def build_value(
    name: str, operands: Sequence[SSAValue], type: Attribute, /, **properties: Attribute
) -> SSAValue:
    """Add an op with one result and no region, and give that result."""
    return build(name, operands, [type], (), **properties).results[0]


def segments(*counts: int) -> Attribute:
    """The property `operandSegmentSizes`."""
    return DenseArrayBase.from_list(i32, counts)


def build_region(
    types: Sequence[Attribute],
    terminator: str,
    body: Callable[[Sequence[SSAValue]], Sequence[SSAValue]],
) -> Region:
    """A region of one block: `body` gets its arguments, and gives the terminator's operands."""
    block = Block(arg_types=types)
    with building_with(Builder(InsertPoint.at_end(block))):
        build(terminator, body(block.args))
    return Region(block)


def inline(region: Region, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
    """Move the ops of a region here, to run on these arguments, and give what it yields."""
    block = region.block
    for parameter, argument in zip(block.args, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    *ops, terminator = block.ops
    for op in ops:
        op.detach()
        insert(op)
    return tuple(terminator.operands)
