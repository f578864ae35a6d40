"""One walk over a function, which notes every definition of a buffer and every access to one."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator

from ...dialects import plan
from ...semantics.buffer_effects import Access, BufferEffects, Origin, is_buffer, is_memref
from ...semantics.flow import Edge, edges_of, exit_blocks
from ...semantics.loops import is_parallel_loop
from .. import control_flow
from .record import Buffer, Handover, Reference, Storage, Touch, Write, WriteKind
from .timeline import Construct, Scope

Describe = Callable[[Operation, BufferEffects], bool]

WRITES = frozenset((Access.WRITE, Access.OVERWRITE, Access.UPDATE, Access.ESCAPE))
READS = frozenset((Access.READ, Access.UPDATE, Access.ESCAPE))
_STATEMENTS = (plan.SlotOp, plan.AssignOp, plan.ExternalOp, plan.LimitOp)


def is_function(op: Operation) -> bool:
    """Whether `op` has a body that is planned apart from the ops around it."""
    return bool(op.regions) and op.get_trait(IsolatedFromAbove) is not None


class Tracer:
    """`stored` names values that get storage of their own although they could do without:
    arguments, constants, and tensors that control flow hands on, which are then copied.
    `releases` lists the values that are released after an op.
    """

    def __init__(
        self,
        function: Operation,
        describe: Describe,
        stored: Collection[SSAValue],
        releases: Mapping[Operation, Sequence[SSAValue]],
    ) -> None:
        self.storage = Storage(function)
        self.timeline = self.storage.timeline
        self.describe = describe
        self.stored = stored
        self.releases = releases
        self.defined: set[SSAValue] = set()

    def trace(self) -> Storage:
        function = self.storage.function
        scope = self.timeline.open(None)
        entries = [region.first_block for region in function.regions if region.first_block]
        point = self._step(function, scope)
        for argument in (arg for entry in entries for arg in entry.args if is_buffer(arg)):
            self._define(argument, Origin.OUTSIDE, function, point)
        edges = [Edge(None, entry) for entry in entries]
        edges += [Edge(block, None) for block in exit_blocks(function)]
        self._construct(function, scope, edges, follows_terminators=False)
        self.storage.end = self._moment(scope)
        self.timeline.close(scope)
        return self.storage

    def _moment(self, scope: Scope) -> int:
        """A point for some accesses. The next point stands for the time right after them."""
        point = self.timeline.point(scope)
        self.timeline.point(scope)
        return point

    def _step(self, op: Operation, scope: Scope) -> int:
        self.storage.steps.append((point := self._moment(scope), op))
        return point

    def _construct(
        self, op: Operation, outer: Scope, edges: list[Edge], *, follows_terminators: bool
    ) -> None:
        construct = Construct(outer, self.timeline.point(outer))
        leaving: dict[Block | None, list[Edge]] = {}
        for edge in edges:
            leaving.setdefault(edge.source, []).append(edge)
        scopes: dict[Block | None, Scope | None] = {None: None}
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

    def _block(self, block: Block, construct: Construct, follows_terminator: bool) -> Scope:
        scope = self.timeline.open(construct)
        self.defined.update(block.args)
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
                self._touch(value, Access.RELEASE, op, self._step(op, scope))
        self.timeline.close(scope)
        return scope

    def _edge(self, edge: Edge, op: Operation, construct: Construct) -> tuple[Edge, Scope | None]:
        """Hand on the edge's values: first all are read, then all are defined."""
        moves = [(value, to) for value, to in edge.moves if is_buffer(value) and is_buffer(to)]
        if not moves:
            return edge, None
        scope = self.timeline.open(construct)
        before, after = self._moment(scope), self._moment(scope)
        for value, to in moves:
            if to not in self.storage.references:
                is_copy = to in self.stored and not is_memref(to)
                self._add(to, Origin.COMPUTED if is_copy else Origin.CHOSEN)
            self._move(value, self.storage.references[to].buffer, op, before, after)
        self.timeline.close(scope)
        return edge, scope

    def _move(
        self, value: SSAValue, target: Buffer, op: Operation, before: int, after: int
    ) -> None:
        source, same_bytes = self._reference(value)
        target.definitions.append(after)
        if target.origin is Origin.CHOSEN:
            self._alias(value, target, op, before)
        else:
            self._touch(value, Access.READ, op, before)
            in_place = (source,) if same_bytes else ()
            self.storage.writes.append(Write(after, op, target, WriteKind.COPY, in_place))

    def _alias(self, value: SSAValue, target: Buffer, op: Operation, point: int) -> None:
        source, same_bytes = self._reference(value)
        # What an op or a callee returns may be any part of its operand.
        is_passed_on = op.name == "arith.select" or control_flow.is_followed(op)
        is_passed_on |= op.get_trait(IsTerminator) is not None
        target.may_be(source, same_bytes=same_bytes and is_passed_on)
        self.storage.handovers.append(
            Handover(source, target, Touch(point, op, value, Access.READ))
        )

    def _op(self, op: Operation, scope: Scope) -> None:
        if isinstance(op, _STATEMENTS):
            pass
        elif not op.regions:
            if _has_buffers(op) or isinstance(op, CallOp):
                self._apply(self._effects(op), (), scope)
        elif control_flow.is_followed(op):
            self._construct(op, scope, edges_of(op), follows_terminators=True)
        elif isinstance(op, ModuleOp) or (is_function(op) and not _has_buffers(op)):
            pass
        elif (inner := self._inner_accesses(op)) is not None:
            if inner or _has_buffers(op):
                self._apply(self._effects(op), inner, scope)
        else:
            self._opaque(op, scope)

    def _effects(self, op: Operation) -> BufferEffects:
        effects = BufferEffects(op)
        if not self.describe(op, effects) and _has_buffers(op):
            self.storage.unknown_ops.append(op)
        return effects

    def _inner_accesses(self, op: Operation) -> list[tuple[SSAValue, Access]] | None:
        """What a body of scalar code does to buffers from outside. None for any other body."""
        if is_parallel_loop(op):
            return None
        users: list[Operation] = []
        for inner in op.walk():
            blocks = (block for region in inner.regions for block in region.blocks)
            if any(is_buffer(argument) for block in blocks for argument in block.args):
                return None
            if inner is not op:
                if inner in self.releases or any(map(is_buffer, inner.results)):
                    return None
                if any(map(is_buffer, inner.operands)) and not isinstance(inner, _STATEMENTS):
                    users.append(inner)
        accesses = [
            # The body may run never, or often.
            (user.operands[index], Access.WRITE if access is Access.OVERWRITE else access)
            for user in users
            for index, access in self._effects(user).accesses.items()
        ]
        return None if any(access is Access.RELEASE for _, access in accesses) else accesses

    def _opaque(self, op: Operation, scope: Scope) -> None:
        """The regions run in any order, while the op's operands and results are all in use."""
        effects = self._effects(op)
        edges = control_flow.any_order_edges(op)
        if op.name == "scf.forall":
            self._apply(effects, (), scope)
            edges = [Edge(edge.source, edge.target) for edge in edges]
            self._construct(op, scope, edges, follows_terminators=False)
            return
        effects.in_place_pairs.clear()
        self._apply(effects, (), scope)
        self._construct(op, scope, edges, follows_terminators=False)
        point = self._moment(scope)
        for value in filter(is_buffer, (*op.operands, *op.results)):
            self._touch(value, Access.READ, op, point)
        yields = [block.last_op for block in exit_blocks(op) if block.last_op]
        for result in filter(is_memref, op.results):
            target = self._reference(result).buffer
            for value in (v for last in yields for v in last.operands if is_memref(v)):
                target.may_be(self._reference(value).buffer, same_bytes=False)

    def _apply(
        self, effects: BufferEffects, inner: Iterable[tuple[SSAValue, Access]], scope: Scope
    ) -> None:
        op = effects.op
        point = self._step(op, scope)
        operands = op.operands
        accesses = [(index, operands[index], access) for index, access in effects.accesses.items()]
        accesses += [(-1, value, access) for value, access in inner]
        for _, value, access in accesses:
            self._touch(value, access, op, point)

        def in_place(target: SSAValue) -> tuple[Buffer, ...]:
            """The buffers of which every access agrees with writing `target` over them."""
            if not effects.in_place_pairs:
                return ()
            agrees: dict[Buffer, bool] = {}
            for index, value, access in accesses:
                if access is not Access.NONE:
                    buffer, same_bytes = self._reference(value)
                    allowed = same_bytes and (index, target) in effects.in_place_pairs
                    agrees[buffer] = allowed and agrees.get(buffer, True)
            return tuple([buffer for buffer, allowed in agrees.items() if allowed])

        for _, value, access in accesses:
            if access in WRITES:
                buffer, same_bytes = self._reference(value)
                over = in_place(value) if same_bytes else ()
                self.storage.writes.append(Write(point, op, buffer, WriteKind.UPDATE, over))
        for result, origin in effects.origins.items():
            aliases = effects.aliases.get(result, ())
            if origin is Origin.CHOSEN:
                is_copy = result in self.stored and not is_memref(result)
                buffer = self._add(result, Origin.COMPUTED if is_copy else origin)
                after = self._moment(scope)
                for alias in aliases:
                    self._move(alias, buffer, op, point, after)
            else:
                buffer = self._define(result, origin, op, point, in_place(result))
                for alias in aliases:
                    self._alias(alias, buffer, op, point)
        for value, (source, same_bytes) in effects.views.items():
            root = self._reference(source)
            if op.name == "memref.view":
                self._arena_view(value, root.buffer, op, point)
            else:
                self.storage.references[value] = Reference(
                    root.buffer, same_bytes and root.same_bytes
                )

    def _arena_view(self, value: SSAValue, source: Buffer, op: Operation, point: int) -> None:
        view = self._define(value, Origin.UNINITIALIZED, op, point)
        view.arena = source.arena or source
        view.arena.arena_views.append(view)
        view.may_be(view.arena, same_bytes=True)

    def _define(
        self,
        value: SSAValue,
        origin: Origin,
        op: Operation,
        point: int,
        in_place: tuple[Buffer, ...] = (),
    ) -> Buffer:
        # A global is one object for all its users: a plan cannot move it.
        if origin is Origin.OUTSIDE and value in self.stored and op.name != "memref.get_global":
            origin = Origin.COMPUTED
        buffer = self._add(value, origin)
        buffer.definitions.append(point)
        if origin is not Origin.OUTSIDE:
            kind = WriteKind.DEFINE if origin is Origin.COMPUTED else WriteKind.ALLOCATE
            self.storage.writes.append(Write(point, op, buffer, kind, in_place))
        return buffer

    def _add(self, value: SSAValue, origin: Origin) -> Buffer:
        buffer = Buffer(value, origin)
        self.storage.buffers.append(buffer)
        self.storage.references[value] = Reference(buffer, True)
        return buffer

    def _reference(self, value: SSAValue) -> Reference:
        if value not in self.storage.references:
            self._add(value, Origin.OUTSIDE)
        return self.storage.references[value]

    def _touch(self, value: SSAValue, access: Access, op: Operation, point: int) -> None:
        if access is Access.NONE:
            return
        buffer, same_bytes = self._reference(value)
        if access is Access.OVERWRITE and not same_bytes:
            access = Access.WRITE
        touches = self.storage.releases if access is Access.RELEASE else buffer.touches
        touches.append(Touch(point, op, value, access))


def _has_buffers(op: Operation) -> bool:
    return any(map(is_buffer, op.operands)) or any(map(is_buffer, op.results))
