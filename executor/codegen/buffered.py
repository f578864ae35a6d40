"""Finds the tensors that live in a buffer, in a partly bufferized program.

`to_tensor`, `to_buffer` and `materialize_in_destination` name the same memory as their operand, so
a store can change a tensor, and a dealloc can end one. Three rules keep that exact:

1. A tensor that can reach such an op is moved into a buffer where it is made.
2. No tensor op updates a tensor that lives in a buffer: it gets a copy.
3. Where MLIR's op gives a new tensor and ours gives a view, as for a transpose, the view is copied.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from xdsl.dialects import func
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ...dialects.types import is_tensor
from .tensor_graph import MATERIALIZE, TensorGraph, reach

if TYPE_CHECKING:
    from .writer import Writer

VIEW_OPS = (
    *("tensor.cast", "tensor.bitcast", "tensor.extract_slice", "tensor.reshape"),
    *("tensor.collapse_shape", "tensor.expand_shape", "builtin.unrealized_conversion_cast"),
    *("arith.select", "func.call_indirect"),
)
"""The ops whose result is the same memory as an operand, once MLIR has bufferized them."""


def _needs_buffer(op: Operation) -> SSAValue | None:
    """The tensor whose memory the op writes, frees or lets others write."""
    if op.name == MATERIALIZE and op.results:
        return op.operands[1]
    is_writable = op.name == "bufferization.to_buffer" and "read_only" not in op.properties
    return op.operands[0] if is_writable or op.name == "bufferization.dealloc_tensor" else None


class Buffered:
    """`is_wanted` tells which receivers own their memory, since each way into them copies."""

    def __init__(self, graph: TensorGraph, is_wanted: Callable[[SSAValue], bool]) -> None:
        self.tensors: set[SSAValue] = set()
        """The tensors that may live in a buffer."""
        self.moved_in: set[SSAValue] = set()
        """Those that get a buffer where they are defined, by the first rule."""
        self.copied_out: set[SSAValue] = set()
        """The views that are copied where they are defined, by the third rule."""
        if not graph.meets_buffers:
            return
        sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        aliases: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for source, alias in _aliases(graph, is_wanted):
            sources[alias].append(source)
            aliases[source].append(alias)
        needy = (tensor for op in graph.order if (tensor := _needs_buffer(op)))
        self.moved_in = {
            tensor
            for tensor in reach(needy, lambda each: sources.get(each, ()))
            if tensor not in sources or _comes_from_anywhere(tensor)
        }
        made = [op.results[0] for op in graph.order if op.name == "bufferization.to_tensor"]
        self.moved_in.difference_update(made)
        starts = [*made, *self.moved_in, *_passed_indirectly(graph)]
        self.tensors = reach(starts, lambda each: aliases.get(each, ()))
        self.copied_out = {
            view
            for tensor in self.tensors
            for view in graph.views.get(tensor, ())
            # A result that nothing uses may not be computed at all.
            if view in graph.storage and view not in sources and view.first_use
        }


def _aliases(
    graph: TensorGraph, is_wanted: Callable[[SSAValue], bool]
) -> Iterator[tuple[SSAValue, SSAValue]]:
    """Each tensor, with a later one that names its memory."""
    for receiver, operands in graph.incoming.items():
        if not is_wanted(receiver):
            yield from ((op.operands[index], receiver) for op, index in operands)
    yield from (
        (argument, result) for result, argument in graph.twin.items() if not is_wanted(result)
    )
    for source, views in graph.views.items():
        for view in views:
            if (
                view in graph.storage
                and isinstance(view, OpResult)
                and view.op.name in (*VIEW_OPS, MATERIALIZE)
            ):
                yield source, view


def _comes_from_anywhere(tensor: SSAValue) -> bool:
    """Whether Python code or an indirect call may give the tensor, whatever else does."""
    if isinstance(owner := tensor.owner, Operation):
        return owner.name == "func.call_indirect"
    return (
        isinstance(function := owner.parent_op(), func.FuncOp)
        and owner is function.body.first_block
    )


def _passed_indirectly(graph: TensorGraph) -> Iterator[SSAValue]:
    """The tensors that an indirect call may pass in or out."""
    for op in graph.order:
        if op.name == "func.call_indirect":
            yield from (result for result in op.results if is_tensor(result.type))
        elif op.name == "func.constant":
            callee = graph.functions.get(str(op.properties["value"]).removeprefix("@"))
            if callee and not callee.is_declaration:
                yield from (each for each in callee.args if is_tensor(each.type))


def settle(values: Sequence[SSAValue], w: "Writer") -> None:
    """Copy the new tensors that must leave or enter a buffer."""
    buffered = w.unit.ownership.buffered
    for value in values if buffered.tensors else ():
        template = "{}.copy()" if value in buffered.copied_out else "{}"
        if value in buffered.moved_in:
            template = f"aliases.in_buffer(memory, {template})"
        if template == "{}" or (name := w.name(value)) == "None":
            continue
        states = "{}.copy()" if value in buffered.copied_out else "{}"
        text = w.derived(template.format(name), states, name)
        if isinstance(value.owner, Block):
            w.assign([name], [text])
        else:
            w.define(value, text)
    for sanitizer in w.unit.sanitizers:
        sanitizer.settled(values, w)
