"""Whether a program can tell where a memref lies, once it has taken its address.

Buffer deallocation compares addresses to learn which memrefs alias, and so which to free. Two
buffers that share bytes may then compare equal, but no result depends on it.
"""

from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from .flow import edges_of

_LOGIC = ("arith.andi", "arith.ori", "arith.xori")
_MEMORY_MANAGEMENT = ("memref.dealloc", "bufferization.clone", "scf.yield", "cf.br")


def only_decides_deallocation(address: SSAValue) -> bool:
    """Whether `address` is only compared, and the outcomes only choose what to free or clone."""
    if any(use.operation.name != "arith.cmpi" for use in address.uses):
        return False
    pending: list[SSAValue] = [use.operation.results[0] for use in address.uses]
    seen = set(pending)
    while pending:
        flag = pending.pop()
        for use in flag.uses:
            if (derived := _derived(flag, use.operation, use.index)) is None:
                return False
            pending += set(derived) - seen
            seen.update(derived)
    return True


def _derived(flag: SSAValue, op: Operation, operand: int) -> list[SSAValue] | None:
    """The flags that `op` makes of `flag`. None if it does more than manage memory with it."""
    if op.name in (*_LOGIC, "bufferization.dealloc") or (op.name == "arith.select" and operand):
        return list(op.results)
    if op.name == "scf.if":
        blocks = [block for region in op.regions for block in region.blocks]
        clones = [inner for inner in op.walk() if inner.name == "bufferization.clone"]
        return [] if all(map(_manages_memory, blocks)) and len(clones) == len(op.results) else None
    if op.name == "cf.cond_br" and operand == 0:
        then, otherwise = op.successors
        rejoins = then.last_op is not None and list(then.last_op.successors) == [otherwise]
        return [] if rejoins and _manages_memory(then) and not otherwise.args else None
    flow = op.parent_op() if op.get_trait(IsTerminator) and not op.successors else op
    edges = edges_of(flow) if flow and (op.name, operand) != ("scf.condition", 0) else ()
    return [to for edge in edges for value, to in edge.moves if value is flag] or None


def _manages_memory(block: Block) -> bool:
    return all(op.name in _MEMORY_MANAGEMENT for op in block.ops)
