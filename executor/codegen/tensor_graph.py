"""Where each tensor of a module comes from, which tensors may share memory, and who updates them.

This is a survey of facts. `ownership.py` and `buffered.py` make decisions from it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from xdsl.dialects import func
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects.types import is_tensor
from ...semantics.flow import carried_values, edges_of, is_choice
from ...semantics.loops import is_parallel_loop
from .emitters import Storage, emitter_of

Operand = tuple[Operation, int]
Node = TypeVar("Node", bound=Hashable)

MATERIALIZE = "bufferization.materialize_in_destination"
_BRIDGES = ("bufferization.to_tensor", "bufferization.to_buffer", "bufferization.dealloc_tensor")


def reach(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The starts, and all that repeated steps lead to."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        for node in step(pending.pop()):
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return seen


def spread(
    labelled: Iterable[tuple[Node, int]], step: Callable[[Node], Iterable[Node]]
) -> dict[Node, int]:
    """For each node, the label of the first start that reaches it. It visits each node once."""
    labels: dict[Node, int] = {}

    def unlabelled(node: Node) -> Iterator[Node]:
        return (each for each in step(node) if each not in labels)

    for start, label in labelled:
        if start not in labels:
            labels.update(dict.fromkeys(reach([start], unlabelled), label))
    return labels


class TensorGraph:
    """The tensors of all functions. A *receiver* gets its value from control flow or a call."""

    def __init__(self, functions: Mapping[str, func.FuncOp]) -> None:
        self.functions = functions
        ops = [op for function in functions.values() for op in function.walk()]
        self.order = {op: number for number, op in enumerate(ops)}
        self.meets_buffers = any(op.name in _BRIDGES for op in ops)
        """Whether the module is partly bufferized."""
        self.incoming: dict[SSAValue, list[Operand]] = defaultdict(list)
        """For each receiver, the operands that it gets."""
        self.twin: dict[SSAValue, SSAValue] = {}
        """For each result of a loop, the block argument whose last value it is."""
        self.storage: dict[SSAValue, Storage] = {}
        """For each result that is no receiver."""
        self.views: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        """For each tensor, the later ones that may be made from its memory."""
        self.updates: list[Operand] = []
        """The operands that ops write into."""
        self.shared_outputs: set[SSAValue] = set()
        """The block arguments into which a parallel loop's inserts write until it ends."""
        self.call_results: list[OpResult] = []
        for op in ops:
            self._survey(op)

    def _survey(self, op: Operation) -> None:
        twins = dict(carried_values(op))
        for operand, receiver in self._handed_on(op):
            if is_tensor(receiver.type) and receiver not in twins:
                self.incoming[receiver].append(operand)
        for result, argument in twins.items():
            self.twin[result] = argument
            self.views[argument].append(result)
            if is_parallel_loop(op) and is_tensor(result.type):
                self.shared_outputs.add(argument)
                self.updates.append(self.incoming[argument][0])
        emitter = emitter_of(op)
        if emitter and emitter.updates is not None and is_tensor(op.operands[emitter.updates].type):
            self.updates.append((op, emitter.updates))
        for result in op.results:
            if is_tensor(result.type) and result not in twins and not is_choice(op):
                self._survey_result(result)

    def _handed_on(self, op: Operation) -> Iterator[tuple[Operand, SSAValue]]:
        """Each operand that a call or the op's control flow hands on, with what receives it."""
        if callee := self.callee(op):
            yield from (((op, argument.index), argument) for argument in callee.args)
        for edge in edges_of(op):
            sender = (edge.source and edge.source.last_op) or op
            yield from (((sender, n), to) for n, (_, to) in enumerate(edge.moves, edge.start))

    def callee(self, op: Operation) -> func.FuncOp | None:
        """The function that the op calls directly, if that has a body."""
        function = (
            self.functions.get(op.callee.string_value()) if isinstance(op, func.CallOp) else None
        )
        return function if function and not function.is_declaration else None

    def _survey_result(self, result: OpResult) -> None:
        op, emitter = result.op, emitter_of(result.op)
        if callee := self.callee(op):
            exits = (block.last_op for block in callee.body.blocks)
            self.incoming[result] += [
                (each, result.index) for each in exits if isinstance(each, func.ReturnOp)
            ]
            self.call_results.append(result)
            return
        storage = emitter.storage if emitter else Storage.SHARED
        storage = storage if isinstance(storage, Storage) else storage(result)
        if op.name == MATERIALIZE and not self.meets_buffers:
            # No memref can show the destination, so the result can simply be the source.
            storage = Storage.RESHAPED
        self.storage[result] = storage if isinstance(storage, Storage) else Storage.SHARED
        if not isinstance(storage, Storage):
            self.views[storage].append(result)
        elif storage is Storage.RESHAPED:
            self.views[op.operands[0]].append(result)
        elif storage is Storage.SHARED:
            for inner in op.walk():
                for operand in inner.operands:
                    if is_tensor(operand.type):
                        self.views[operand].append(result)

    def with_views(self, value: SSAValue) -> set[SSAValue]:
        """The tensor, its views, their views, and so on."""
        return reach([value], lambda each: self.views.get(each, ()))

    def view_through_calls(self, results: Iterable[OpResult]) -> None:
        """Make each of these results a view of each operand of which its callee can return one."""
        returned_to: dict[SSAValue, list[OpResult]] = defaultdict(list)
        for result in results:
            for op, index in self.incoming[result]:
                returned_to[op.operands[index]].append(result)
        callees = {callee for result in self.call_results if (callee := self.callee(result.op))}
        # For each value, the numbers of the arguments of its function of which it may be a view.
        sources: dict[SSAValue, set[int]] = defaultdict(set)
        pending: list[tuple[SSAValue, int]] = [
            (each, each.index) for callee in callees for each in callee.args if is_tensor(each.type)
        ]
        while pending:
            value, number = pending.pop()
            if number in sources[value]:
                continue
            sources[value].add(number)
            pending += ((view, number) for view in self.views.get(value, ()))
            for result in returned_to.get(value, ()):
                operand = result.op.operands[number]
                self.views[operand].append(result)
                pending += ((result, each) for each in sources[operand])
