"""How branches, loops and calls hand values on."""

from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects import affine, cf, func, scf
from xdsl.ir import Block, Operation, SSAValue

from ..dialects.mlir.scf import ForallOp


def branch_targets(op: Operation) -> list[tuple[Block, int]]:
    """Each successor of a `cf` terminator, with the first operand that it receives."""
    start = 0 if isinstance(op, cf.BranchOp) else 1
    targets: list[tuple[Block, int]] = []
    for block in op.successors:
        targets.append((block, start))
        start += len(block.args)
    return targets


def edges(
    op: Operation, functions: Mapping[str, func.FuncOp]
) -> Iterator[tuple[int, Sequence[SSAValue]]]:
    """Each run of operands that control flow hands on: its start, and who receives it."""
    parent = op.parent_op()
    if op.successors:
        yield from ((start, block.args) for block, start in branch_targets(op))
    elif isinstance(op, func.CallOp):
        if entry := functions[op.callee.string_value()].body.first_block:
            yield 0, entry.args
    elif isinstance(op, scf.ForOp | affine.ForOp | scf.WhileOp | ForallOp):
        arguments = op.regions[0].block.args
        carried = (
            arguments
            if isinstance(op, scf.WhileOp)
            else arguments[len(arguments) - len(op.results) :]
        )
        yield len(op.operands) - len(carried), carried
    elif isinstance(op, scf.ConditionOp) and isinstance(parent, scf.WhileOp):
        yield 1, parent.after_region.block.args
    elif op.name in ("scf.yield", "affine.yield", "memref.alloca_scope.return") and parent:
        if isinstance(parent, scf.ForOp | affine.ForOp | scf.WhileOp):
            arguments = parent.regions[0].block.args
            yield 0, arguments[len(arguments) - len(op.operands) :]
        elif not isinstance(parent, affine.ParallelOp):
            yield 0, parent.results


def same_variable(op: Operation) -> Iterator[tuple[SSAValue, SSAValue]]:
    """Each result of a loop, with the block argument whose last value it is."""
    if isinstance(op, scf.ForOp | affine.ForOp | scf.WhileOp | ForallOp):
        yield from zip(op.results[::-1], op.regions[-1].block.args[::-1], strict=False)
