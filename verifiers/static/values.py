"""Each operand is a live value that is in scope and dominates its use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Block, BlockArgument, ErasedSSAValue, Operation, OpResult, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, OpTrait

from ...analysis.dominance import DominatorTree
from ...diagnostics import Diagnostic, Note
from ...dialects.names import name_of
from .codes import Code
from .cycles import Cycles
from .rule import error

MOST_NOTES = 8
_GRAPH_OPS = {"builtin.module", "gpu.module", "hw.module", "equivalence.graph"}


@dataclass(frozen=True)
class GraphRegions(OpTrait):
    """In this op's single-block regions, a value may be used above its definition.

    With `acyclic`, no op may depend on itself.
    """

    acyclic: bool = True


@dataclass(frozen=True)
class _Misuse:
    """One bad use of a value."""

    code: Code
    problem: str
    user: Operation


def check_values(ops: Sequence[Operation]) -> Iterator[Diagnostic]:
    """One error for each misused value, at its first bad use, and one for each cycle."""
    uses = _Uses(ops)
    for op in ops:
        for value in op.operands:
            uses.check(op, value)
    for block, early_uses in uses.early.items():
        yield from uses.check_order(block, early_uses)
    for value, misuses in uses.misuses.items():
        yield _report(value, sorted(misuses, key=lambda misuse: uses.order[misuse.user]))


class _Uses:
    """Judges uses one by one. Those above their definition wait for `check_order`."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        self.root = ops[0]
        self.order = {op: index for index, op in enumerate(ops)}
        self.misuses: dict[SSAValue, list[_Misuse]] = defaultdict(list)
        self.early: dict[Block, list[tuple[Operation, Operation, OpResult]]] = defaultdict(list)
        self.dominators = cache(DominatorTree)
        self.reachable = cache(self._reachable)
        self.is_isolated = cache(_is_isolated)

    def check(self, user: Operation, value: SSAValue) -> None:
        block = self._defining_block(value)
        if block is None or block.parent is None:
            gone = "was erased" if isinstance(value, ErasedSSAValue) else "is not in the module"
            return self._reject(user, value, Code.DANGLING_OPERAND, gone)
        # `holder` is the user, or the op around it that stands in the value's region.
        holder, isolated = user, None
        while holder is not self.root and holder.parent_region() is not block.parent:
            holder = holder.parent_op() or self.root
            if isolated is None and self.is_isolated(type(holder)):
                isolated = holder
        if holder is self.root or holder.parent is None:
            problem = "is defined in a region that does not enclose this use"
            self._reject(user, value, Code.OUT_OF_SCOPE, problem)
        elif isolated is not None:
            problem = f"is defined outside '{name_of(isolated)}', which is isolated from above"
            self._reject(user, value, Code.CAPTURED_VALUE, problem)
        elif holder.parent is not block:
            dominates = self.dominators(block.parent).dominates(block, holder.parent)
            if not dominates and self._is_reachable(user):
                self._reject(user, value, Code.DOMINANCE, "is not defined on every path to here")
        elif (
            isinstance(value, OpResult)
            and self.order[value.op] >= self.order[holder]
            and self._is_reachable(user)
        ):
            self.early[block].append((user, holder, value))

    def check_order(
        self, block: Block, early_uses: Sequence[tuple[Operation, Operation, OpResult]]
    ) -> Iterator[Diagnostic]:
        graph = _graph_kind(block)
        if graph is not None and not graph.acyclic:
            return
        cycles = Cycles(block)
        for user, holder, value in early_uses:
            if cycles.joins(holder, value.op):
                if cycle := cycles.take(holder, value.op):
                    yield _report_cycle(cycle)
            elif graph is None:
                self._reject(user, value, Code.USE_BEFORE_DEF, "is used before it is defined")

    def _defining_block(self, value: SSAValue) -> Block | None:
        if isinstance(value, OpResult):
            op = value.op
            if op in self.order and op is not self.root and _holds(op.results, value):
                return op.parent
        elif isinstance(value, BlockArgument):
            block = value.block
            if block.parent_op() in self.order and _holds(block.args, value):
                return block
        return None

    def _reachable(self, region: Region) -> set[Block]:
        return set(self.dominators(region).reachable)

    def _is_reachable(self, op: Operation) -> bool:
        """As in MLIR, the order of definitions does not matter in a block that never runs."""
        region = op.parent_region()
        return region is None or op.parent in self.reachable(region)

    def _reject(self, user: Operation, value: SSAValue, code: Code, problem: str) -> None:
        self.misuses[value].append(_Misuse(code, problem, user))


def _holds(values: Sequence[SSAValue], value: OpResult | BlockArgument) -> bool:
    return value.index < len(values) and values[value.index] is value


def _is_isolated(op_class: type[Operation]) -> bool:
    return op_class.has_trait(IsolatedFromAbove, value_if_unregistered=False)


def _graph_kind(block: Block) -> GraphRegions | None:
    owner = block.parent_op()
    if owner is None or block.prev_block is not None or block.next_block is not None:
        return None
    if (declared := owner.get_trait(GraphRegions)) is not None:
        return declared
    if isinstance(owner, UnregisteredOp) or owner.name in _GRAPH_OPS:
        return GraphRegions(acyclic=False)
    return None


def _report(value: SSAValue, misuses: Sequence[_Misuse]) -> Diagnostic:
    first = misuses[0]
    original = value.old_value if isinstance(value, ErasedSSAValue) else value
    hint = f" (%{original.name_hint})" if original.name_hint else ""
    number = list(first.user.operands).index(value)
    notes: list[Note] = []
    if isinstance(original, OpResult):
        notes.append(Note.at(original.op, f"it is a result of this '{name_of(original.op)}'"))
    elif isinstance(original, BlockArgument) and (owner := original.block.parent_op()):
        notes.append(Note.at(owner, f"it is a block argument in this '{name_of(owner)}'"))
    others = list(dict.fromkeys(misuse.user for misuse in misuses))[1:]
    notes += [Note.at(user, f"'{name_of(user)}' uses it too") for user in others[:MOST_NOTES]]
    if len(others) > MOST_NOTES:
        notes.append(Note(f"and so do {len(others) - MOST_NOTES} more"))
    message = f"operand {number}{hint} of '{name_of(first.user)}' {first.problem}"
    return error(first.user, first.code, message, *notes)


def _report_cycle(cycle: Sequence[Operation]) -> Diagnostic:
    first, *rest = cycle
    names = [name_of(op) for op in cycle[: MOST_NOTES + 1]]
    if len(rest) > MOST_NOTES:
        names.append(f"({len(rest) - MOST_NOTES} more)")
    message = f"'{names[0]}' depends on its own result: {' -> '.join([*names, names[0]])}"
    notes = [Note.at(op, f"it depends on this '{name_of(op)}'") for op in rest[:MOST_NOTES]]
    return error(first, Code.CYCLE, message, *notes)
