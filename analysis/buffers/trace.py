"""One walk over a function, which lays its ops out on the timeline in the order that they run."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from ...dialects import plan
from ...dialects.names import name_of
from ...semantics import buffer_rules
from ...semantics.buffer_effects import Access, BufferEffects, Origin, is_buffer, is_memref
from ...semantics.flow import Edge, edges_of, exit_blocks, is_choice, terminators_of
from ...semantics.functions import function_of
from ...semantics.loops import is_parallel_loop, loops_of
from ...semantics.memory_ops import NamesFunction
from ...semantics.table import rule_of
from .. import control_flow
from .calls import Summary, is_call, record_call
from .record import Certainty, Concurrency, FunctionStorage, Reference, Touch
from .recorder import Recorder
from .timeline import Construct, TimeScope

_STATEMENTS = (plan.SlotOp, plan.AssignOp, plan.ExternalOp, plan.LimitOp)


def is_function(op: Operation) -> bool:
    """Whether `op` has a body that is planned apart from the ops around it."""
    if not op.regions:
        return False
    return op.get_trait(IsolatedFromAbove) is not None or function_of(op) is not None


class Module(Protocol):
    """What the walk needs to know of the world outside its function."""

    def summary_of(self, call: Operation) -> Summary: ...

    def global_of(self, op: Operation) -> Operation | None: ...


class BufferTracer:
    """Walks the function of `recorder`. `releases` lists the values released after an op."""

    def __init__(
        self, recorder: Recorder, module: Module, releases: Mapping[Operation, Sequence[SSAValue]]
    ) -> None:
        self.recorder = recorder
        self.storage = recorder.storage
        self.timeline = recorder.timeline
        self.module = module
        self.releases = releases
        self.defined: set[SSAValue] = set()

    def trace(self) -> FunctionStorage:
        """The function's record, without live ranges."""
        function = self.storage.function
        scope = self.timeline.open(None)
        entries = [region.first_block for region in function.regions if region.first_block]
        point = self.recorder.step(function, scope)
        for argument in (arg for entry in entries for arg in entry.args if is_buffer(arg)):
            self.recorder.define(argument, Origin.OUTSIDE, function, point)
        edges = [Edge(None, entry) for entry in entries]
        edges += [Edge(block, None) for block in exit_blocks(function)]
        self._construct(function, scope, edges, follows_terminators=False)
        self.storage.end = self.recorder.moment(scope)
        self.timeline.close(scope)
        return self.storage

    def _construct(
        self, op: Operation, outer: TimeScope, edges: Sequence[Edge], *, follows_terminators: bool
    ) -> Construct:
        before = self.recorder.moment(outer)
        construct = Construct(outer, self.timeline.point(outer), is_loop=not is_choice(op))
        leaving: dict[Block | None, list[Edge]] = {}
        for edge in edges:
            leaving.setdefault(edge.source, []).append(edge)
        scopes: dict[Block | None, TimeScope | None] = {None: None}
        routes = [self._edge(edge, op, construct) for edge in leaving.get(None, ())]
        for region in op.regions:
            for block in control_flow.block_order(region):
                scopes[block] = self._block(block, construct, follows_terminators)
                for edge in (*leaving.get(block, ()), *control_flow.branch_edges(block)):
                    routes.append(self._edge(edge, block.last_op or op, construct))
        construct.end = self.timeline.point(outer)
        for edge, between in routes:
            source, target = scopes[edge.source], scopes.get(edge.target)
            if between is None:
                construct.link(source, target)
            else:
                construct.link(source, between)
                construct.link(between, target)
        if self.recorder.tiles and loops_of(op):
            self.recorder.finish_loop(op, before, outer)
        return construct

    def _block(self, block: Block, construct: Construct, follows_terminator: bool) -> TimeScope:
        recorder, scope = self.recorder, self.timeline.open(construct)
        self.defined.update(block.args)
        outer, recorder.written = recorder.written, recorder.written.new_child()
        for op in block.ops:
            for operand in op.operands:
                if operand not in self.defined:
                    self.storage.early_uses.append((op, operand))
            is_followed = op.next_op is None and (
                control_flow.is_followed(op) if op.successors else follows_terminator
            )
            if not is_followed:
                self._op(op, scope)
            self.defined.update(op.results)
            for value in self.releases.get(op, ()):
                recorder.reference(value)
                release = Touch(recorder.step(op, scope), op, value, Access.RELEASE)
                self.storage.releases.append(release)
        recorder.written = outer
        self.timeline.close(scope)
        return scope

    def _edge(
        self, edge: Edge, op: Operation, construct: Construct
    ) -> tuple[Edge, TimeScope | None]:
        """Hand on the edge's values: first all are read, then all are defined."""
        moves = [(value, to) for value, to in edge.moves if is_buffer(value) and is_buffer(to)]
        if not moves:
            return edge, None
        recorder, scope = self.recorder, self.timeline.open(construct)
        before, after = recorder.moment(scope), recorder.moment(scope)
        for value, to in moves:
            if to not in self.storage.references:
                is_copy = to in recorder.stored and not is_memref(to)
                recorder.add(to, Origin.COMPUTED if is_copy else Origin.CHOSEN)
            target = self.storage.references[to].buffer
            target.definitions.append(after)
            recorder.move(value, target, op, before, after)
        self.timeline.close(scope)
        return edge, scope

    def _op(self, op: Operation, scope: TimeScope) -> None:
        if isinstance(op, _STATEMENTS):
            pass
        elif is_call(op):
            record_call(self.recorder, op, self.module.summary_of(op), scope)
        elif symbol := self.module.global_of(op):
            buffer = self.recorder.global_buffer(symbol, op.results[0])
            self.storage.references[op.results[0]] = Reference(buffer, True)
        elif not op.regions:
            if _has_buffers(op):
                self._apply(op, scope)
            elif _names_a_symbol(op):
                self._effects(op)
        elif control_flow.is_followed(op):
            self._construct(op, scope, edges_of(op), follows_terminators=True)
        elif isinstance(op, ModuleOp) or (is_function(op) and not _has_buffers(op)):
            pass
        elif (inner := self._inner_accesses(op)) is not None:
            if inner or _has_buffers(op):
                self._apply(op, scope, inner)
        else:
            self._in_any_order(op, scope)

    def _effects(self, op: Operation) -> tuple[BufferEffects, bool]:
        """The effects of `op`, and whether they are known rather than assumed."""
        effects = BufferEffects(op)
        is_known = buffer_rules.describe(op, effects) or is_parallel_loop(op)
        if not is_known:
            self.storage.unknown_ops.setdefault(name_of(op), op)
        return effects, is_known

    def _apply(
        self,
        op: Operation,
        scope: TimeScope,
        inner: Sequence[tuple[SSAValue, Access]] = (),
        *,
        may_work_in_place: bool = True,
    ) -> None:
        effects, is_known = self._effects(op)
        if not may_work_in_place:
            effects.in_place_pairs.clear()
        certainties = None if is_known else dict.fromkeys(effects.accesses, Certainty.MAYBE)
        point = self.recorder.apply(effects, scope, inner, certainties)
        if not is_known:
            self.storage.unknown_points.add(point)
            for result in filter(is_memref, op.results):
                self.recorder.reference(result).buffer.is_opaque = True

    def _inner_accesses(self, op: Operation) -> list[tuple[SSAValue, Access]] | None:
        """What a body of scalar code does to buffers from outside. None for any other body."""
        if is_parallel_loop(op):
            return None
        users: list[Operation] = []
        for inner in op.walk():
            blocks = (block for region in inner.regions for block in region.blocks)
            if any(is_buffer(argument) for block in blocks for argument in block.args):
                return None
            if inner is op or isinstance(inner, _STATEMENTS):
                continue
            if inner in self.releases or any(map(is_buffer, inner.results)):
                return None
            if is_call(inner):
                summary = self.module.summary_of(inner)
                if _has_buffers(inner) or summary.regions or summary.globals:
                    return None
                summary.pass_gaps_to(self.storage)
            elif any(map(is_buffer, inner.operands)) or _names_a_symbol(inner):
                users.append(inner)
        accesses: list[tuple[SSAValue, Access]] = []
        for user in users:
            effects, _ = self._effects(user)
            if effects.tag or effects.freed or Access.RELEASE in effects.accesses.values():
                return None
            # The body may run never, or often.
            accesses += [
                (user.operands[index], Access.WRITE if access is Access.OVERWRITE else access)
                for index, access in effects.accesses.items()
            ]
        return accesses

    def _in_any_order(self, op: Operation, scope: TimeScope) -> None:
        """The regions run in any order, or at once, while operands and results are all in use."""
        recorder, edges = self.recorder, control_flow.any_order_edges(op)
        # A parallel loop that states its flow updates its shared outputs in place.
        states_flow = bool(edges_of(op))
        self._apply(op, scope, may_work_in_place=states_flow)
        if states_flow:
            edges = [Edge(edge.source, edge.target) for edge in edges]
        recorder.concurrent.append({})
        construct = self._construct(op, scope, edges, follows_terminators=False)
        memrefs = [buffer for buffer in recorder.concurrent.pop() if is_memref(buffer.value)]
        self.storage.concurrency.append(Concurrency(op, (construct.begin, construct.end), memrefs))
        if states_flow:
            return
        point = recorder.moment(scope)
        for value in filter(is_buffer, (*op.operands, *op.results)):
            recorder.touch(value, Access.READ, op, point, Certainty.NO)
        yields = terminators_of(op)
        for result in filter(is_memref, op.results):
            target = recorder.reference(result).buffer
            for value in (v for last in yields for v in last.operands if is_memref(v)):
                target.may_be(recorder.reference(value).buffer, same_bytes=False)


def _has_buffers(op: Operation) -> bool:
    return any(map(is_buffer, op.operands)) or any(map(is_buffer, op.results))


def _names_a_symbol(op: Operation) -> bool:
    """Whether the op may call a function, or take a global, in a way of its own."""
    attributes = (*op.properties.values(), *op.attributes.values())
    has_reference = any(type(each) is SymbolRefAttr for each in attributes)
    return has_reference and rule_of(op, NamesFunction) is None
