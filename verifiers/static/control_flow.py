"""Blocks end in the right terminator, which hands on values of the types that are awaited."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter
from typing import Any

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator, NoTerminator

from ...diagnostics import Diagnostic, Note
from ...dialects.names import name_of
from .codes import Code
from .rule import (
    RuleStage,
    StaticVerifiable,
    TypesOf,
    Verification,
    Violation,
    error,
    is_of_mlir,
    listed,
)


def is_terminator(op: Operation) -> bool:
    """An unregistered op counts only if it has successors."""
    return op.has_trait(IsTerminator, value_if_unregistered=False) or bool(op.successors)


def unterminated_blocks(op: Operation) -> Iterator[Block]:
    """The op's blocks that need a terminator and do not end in one."""
    for region in op.regions:
        if region.first_block is region.last_block and op.has_trait(NoTerminator):
            continue
        for block in region.blocks:
            if block.last_op is None or not block.last_op.has_trait(IsTerminator):
                yield block


def missing_terminator(op: Operation, block: Block) -> Iterator[Diagnostic]:
    """The error for one of the `unterminated_blocks`."""
    if (last := block.last_op) is None:
        message = f"'{name_of(op)}' has an empty block, which needs a terminator"
        yield error(op, Code.MISSING_TERMINATOR, message)
    # A terminator further up is the same fault, and is reported where it stands.
    elif not any(is_terminator(child) for child in block.ops if child is not last):
        message = f"a block of '{name_of(op)}' ends with '{name_of(last)}', not with a terminator"
        yield error(last, Code.MISSING_TERMINATOR, message)


def check_terminator(op: Operation) -> None:
    """A terminator is last in its block, and branches within its region, never to the entry."""
    if op.next_op is not None:
        raise Violation(
            Code.MISPLACED_TERMINATOR,
            f"'{name_of(op)}' must be the last op of its block",
            Note.at(op.next_op, f"'{name_of(op.next_op)}' follows it"),
        )
    region = op.parent_region()
    for number, target in enumerate(op.successors):
        if region is None or target.parent is not region:
            problem = "is not a block of its region"
        elif target is region.first_block:
            problem = "is the entry block, which nothing may branch to"
        else:
            continue
        raise Violation(Code.BAD_SUCCESSOR, f"successor {number} of '{name_of(op)}' {problem}")


@dataclass(frozen=True)
class BranchArguments(StaticVerifiable):
    """`passed(op)` gives, for each successor, the values that become its block arguments."""

    passed: Callable[[Any], Iterable[Sequence[SSAValue]]]

    def check(self, op: Operation, verification: Verification) -> Iterator[Diagnostic]:
        for number, (block, values) in enumerate(zip(op.successors, self.passed(op), strict=True)):
            types = tuple(value.type for value in values)
            if types != block.arg_types:
                message = (
                    f"'{op.name}' passes {listed(types)} to successor {number}, "
                    f"which takes {listed(block.arg_types)}"
                )
                yield error(op, Code.BRANCH_ARGUMENTS, message)


@dataclass(frozen=True)
class RegionArguments(StaticVerifiable):
    """The entry block of region number `region`, or of each region, takes `types(op)`."""

    types: TypesOf
    _: KW_ONLY
    region: int | None = None

    stage = RuleStage.TYPES

    def check(self, op: Operation, verification: Verification) -> None:
        for number, region in _chosen(op, self.region):
            if region.first_block is not None:
                expect_arguments(op, region.first_block, self.types(op), number)


def expect_arguments(
    op: Operation, block: Block, types: Iterable[Attribute], region: int = 0
) -> None:
    """`block`, the entry of the op's region number `region`, takes these types."""
    if block.arg_types != (expected := tuple(types)):
        which = f"region {region}" if len(op.regions) > 1 else "the body"
        raise Violation(
            Code.REGION_ARGUMENTS,
            f"{which} of '{op.name}' takes {listed(block.arg_types)}, "
            f"but must take {listed(expected)}",
        )


@dataclass(frozen=True)
class Yields(StaticVerifiable):
    """Region number `region`, or each region, is left by a `terminator` that yields `types(op)`.

    The terminator's first `skip` operands are not yielded. Unless `exclusive`, other terminators
    may leave the region too.
    """

    terminator: type[Operation]
    types: TypesOf = attrgetter("result_types")
    _: KW_ONLY
    region: int | None = None
    skip: int = 0
    exclusive: bool = True

    def check(self, op: Operation, verification: Verification) -> Iterator[Diagnostic]:
        for _, region in _chosen(op, self.region):
            for block in region.blocks:
                last = block.last_op
                if last is not None and last not in verification.malformed:
                    yield from self._check_exit(op, last)

    def _check_exit(self, op: Operation, last: Operation) -> Iterator[Diagnostic]:
        if isinstance(last, self.terminator):
            types = tuple(last.operand_types)[self.skip :]
            if types == (expected := tuple(self.types(op))):
                return
            code = Code.YIELD_MISMATCH
            message = (
                f"'{last.name}' gives {listed(types)}, but '{op.name}' expects {listed(expected)}"
            )
        elif self.exclusive and is_terminator(last) and not last.successors:
            code = Code.WRONG_TERMINATOR
            message = f"'{op.name}' must be left by '{self.terminator.name}', not by '{last.name}'"
        else:
            return
        yield error(last, code, message, Note.at(op, f"this is the '{op.name}'"))


@dataclass(frozen=True)
class SingleBlocks(StaticVerifiable):
    """Each region has one block. A region whose number is in `optional` may have none."""

    optional: tuple[int, ...] = ()

    stage = RuleStage.COUNTS

    def check(self, op: Operation, verification: Verification) -> None:
        for number, region in enumerate(op.regions):
            count = len(region.blocks)
            if count > 1 or (count == 0 and number not in self.optional):
                message = f"region {number} of '{op.name}' must have one block, but has {count}"
                raise Violation(Code.BLOCK_COUNT, message)


def expect_parent(op: Operation, fits: Callable[[Operation], bool], wanted: str) -> None:
    """The op stands in one that `fits`, or in one of another dialect, which may borrow it."""
    parent = op.parent_op()
    if parent is not None and is_of_mlir(parent) and not fits(parent):
        message = f"'{op.name}' must stand in {wanted}, not in '{parent.name}'"
        raise Violation(Code.WRONG_PARENT, message)


def _chosen(op: Operation, region: int | None) -> Iterable[tuple[int, Region]]:
    return enumerate(op.regions) if region is None else [(region, op.regions[region])]
