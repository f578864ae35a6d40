"""What the rules of the shaped dialects ask of ranks, sizes and layouts."""

from collections.abc import Iterable, Sequence, Sized

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
)
from xdsl.ir import Attribute, Operation

from ...dialects.types import shape_of
from .codes import Code
from .rule import Violation, counted

Shape = Sequence[int]


def spelled(shape: Iterable[int]) -> str:
    """`[4, ?]`."""
    return f"[{', '.join('?' if size == DYNAMIC_INDEX else str(size) for size in shape)}]"


def may_equal(first: int, second: int) -> bool:
    """Whether two sizes, of which either may be dynamic, can be equal at run time."""
    return first == second or DYNAMIC_INDEX in (first, second)


def expect_rank(op: Operation, what: str, rank: int, expected: int) -> None:
    """`what`, such as "the result", has the expected rank."""
    if rank != expected:
        message = f"{what} of '{op.name}' has rank {rank}, but must have rank {expected}"
        raise Violation(Code.RANK_MISMATCH, message)


def expect_shape(
    op: Operation, what: str, shape: Shape, expected: Shape, *, exactly: bool = False
) -> None:
    """Equal ranks and sizes. Unless `exactly`, a dynamic size fits any."""
    expect_rank(op, what, len(shape), len(expected))
    if tuple(shape) != tuple(expected) and (exactly or not all(map(may_equal, shape, expected))):
        message = (
            f"{what} of '{op.name}' has shape {spelled(shape)}, but must have {spelled(expected)}"
        )
        raise Violation(Code.SHAPE_MISMATCH, message)


def expect_type(op: Operation, what: str, found: Attribute, expected: Attribute) -> None:
    """`what`, such as "the result", has the expected type."""
    if found != expected:
        message = f"{what} of '{op.name}' has type {found}, but must have {expected}"
        raise Violation(Code.TYPE_MISMATCH, message)


def expect_indices(op: Operation, indices: Sized, indexed: Attribute) -> None:
    """There is an index for each dimension of `indexed`."""
    if len(indices) != (rank := len(shape_of(indexed) or ())):
        wanted = counted(rank, "index", "indices")
        message = f"'{op.name}' needs {wanted} for {indexed}, but has {len(indices)}"
        raise Violation(Code.INDEX_COUNT, message)


def expect_operands(op: Operation, noun: str, operands: Sized, static: Shape) -> None:
    """One operand for each dynamic entry of `static`."""
    if len(operands) != (dynamic := static.count(DYNAMIC_INDEX)):
        wanted = counted(dynamic, f"dynamic {noun}")
        message = f"'{op.name}' needs {wanted} for {spelled(static)}, but has {len(operands)}"
        raise Violation(Code.OPERAND_COUNT, message)
