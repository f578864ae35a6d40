"""Writes the code that follows states through an op that runs as a user's function."""

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation

from ...dialects.types import is_memref
from ...semantics.buffer_effects import Access, Accesses, BufferEffects
from ...semantics.buffer_rules import describe
from ...semantics.table import rules
from ..codegen.unit import Unit
from ..codegen.writer import Writer, tuple_of
from ..runtime.python_ops import GivenMemref, PythonOp
from .states import States

_READS = (Access.READ, Access.UPDATE)
_WRITES = (Access.WRITE, Access.OVERWRITE, Access.UPDATE, Access.ESCAPE)


class PythonOps:
    """See `runtime/python_ops.py`. `origins` is the variable of the run's `Origins`."""

    def __init__(self, states: States, origins: str, unit: Unit) -> None:
        self._states = states
        self._origins = origins
        self._runs: dict[Operation, str] = {}
        """The variable of each op's `PythonOp`."""
        unit.namespace |= {"PythonOp": PythonOp, "GivenMemref": GivenMemref}

    def start(self, op: Operation, w: Writer, *, has_memory: bool) -> None:
        """Before the op, note what it may read. Without `has_memory`, all memrefs are defined."""
        describe(op, effects := BufferEffects(op))
        declared = {trait.operand for trait in rules(op, Accesses)}
        viewed = {view.source for view in effects.views.values()}
        states: list[str | None] = []
        memrefs: list[str] = []
        for index, value in enumerate(op.operands):
            access, name = effects.accesses.get(index, Access.READ), w.name(value)
            if not is_memref(value.type):
                if access is not Access.NONE or value in viewed:
                    states.append(self._states.of(name))
            elif has_memory and access is not Access.NONE:
                # `UPDATE` is also what an op has that says nothing.
                is_told = access is not Access.UPDATE or index in declared
                is_read = access in _READS if is_told else None
                planes = f"{self._origins}.planes({name})"
                memrefs.append(
                    f"GivenMemref({name}.array, {planes}, {is_read}, {access in _WRITES})"
                )
        if any(states) or memrefs or op.regions:
            run = self._runs[op] = w.fresh("python_op")
            w.line(f"{run} = PythonOp({tuple_of(filter(None, states))}, {tuple_of(memrefs)})")

    def enter(self, op: Operation, block: Block, w: Writer) -> None:
        """The function passes a region what it has read. An index is a position of its own."""
        for argument in block.args:
            if self._states.of(w.name(argument)):
                is_position = isinstance(argument.type, IndexType)
                self._states.spread(argument, "0" if is_position else f"{self._runs[op]}.state", w)

    def leave(self, op: Operation, terminator: Operation, w: Writer) -> None:
        """It reads what a region yields."""
        yielded = (value for value in terminator.operands if not is_memref(value.type))
        states = [state for value in yielded if (state := self._states.of(w.name(value)))]
        if states:
            w.line(f"{self._runs[op]}.read({', '.join(states)})")

    def finish(self, op: Operation, w: Writer) -> None:
        """After the op, its results get their state."""
        run = self._runs.pop(op, None)
        state = "0" if run is None else w.let("state", f"{run}.finish()")
        describe(op, effects := BufferEffects(op))
        for result in op.results:
            if not is_memref(result.type):
                if run is not None or self._states.of(w.name(result)):
                    self._states.spread(result, state, w)
            elif run is not None and result not in effects.views:
                w.line(f"{self._origins}.undefine({w.name(result)}, {state})")
