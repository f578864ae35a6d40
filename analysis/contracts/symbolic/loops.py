"""Walks a loop once, for a general iteration, and works out the values that it leaves behind."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce

from xdsl.ir import Operation, SSAValue

from ....dialects.check.ranges import signed_range
from ....dialects.check.terms import TRUE, ZERO, Atom, Condition, Term, of_atom, term
from ....dialects.mlir.structured import Structured, structured
from ....dialects.types import INDEX_MAX, INDEX_WIDTH, is_memref, width_of
from ....semantics.flow import carried_values, edges_of
from ....semantics.loops import AppliedMap, Bound, GeneratesElements, Loop, Size
from ....semantics.table import rule_of
from ..formulas import ContractSignature, atom_of, rewrite, signed_width
from . import elements
from .contents import Contents
from .elements import Elements, Position
from .memory import SymbolicMemory
from .sweeps import Sweep, is_sweep


@dataclass(frozen=True)
class Path:
    """An op runs once for each value of the counters, below their limits, that meets the guards."""

    counters: tuple[tuple[Atom, Term], ...] = ()
    guards: tuple[Condition, ...] = ()


class LoopWalk(Contents):
    """With `steps_wrap`, a loop whose last step may overflow starts over, as in native code."""

    def __init__(
        self,
        signature: ContractSignature,
        memory: SymbolicMemory,
        *,
        is_trusted: Callable[[Term], bool],
        steps_wrap: bool,
    ) -> None:
        super().__init__(signature, memory, is_trusted=is_trusted)
        self.path: Path = Path()
        self.carried: dict[Atom, Term] = {}
        """The formulas of loop-carried values. They are found only after the walk has used them."""
        self.unknown_guards: dict[Atom, Operation] = {}
        self._steps_wrap = steps_wrap
        self._sweeps: list[Sweep] = []

    @contextmanager
    def scope(self) -> Generator[None]:
        """Counters, guards and facts that are added inside end with it."""
        path = self.path
        with self.prover.scope():
            yield
        self.path = path

    def add_guard(self, guard: Condition) -> None:
        if guard is not TRUE:
            self.path = replace(self.path, guards=(*self.path.guards, guard))
            self.assume(guard)

    def add_unknown_guard(self, op: Operation) -> None:
        """What follows runs on some inputs, and we cannot tell on which."""
        flag = self.unknown(1)
        self.unknown_guards[atom_of(flag)] = op
        self.add_guard(flag < 0)

    def with_carried(self, formula: Term) -> Term:
        """The formula, with what is known by now of the loop-carried values in it."""
        while any(atom in self.carried for atom in formula.atoms()):
            formula = rewrite(formula, self.carried.get)
        return formula

    def walk_loop(self, op: Operation, loops: Sequence[Loop]) -> None:
        """Walk the body, and define the results. The op's own operands have been looked at."""
        body, view, memory = op.regions[0].block, structured(op), self.memory
        self._carried_shapes.define(op)
        writes = memory.writes_in(op.regions[0].walk())
        outputs = [each for each in (view.outputs if view else ()) if is_memref(each.type)]
        # The body's stores and the op's own may come in any order, so neither tells what is left.
        writes_twice = bool(outputs and writes)
        sweeps = [
            Sweep(store, buffer, buffer.elements, len(self.path.counters), len(self.origins))
            for buffer, (store, *others) in writes.items()
            if buffer and not (others or writes_twice) and is_sweep(store, op, self)
            if memory.stand_apart(writes)
        ]
        memory.forget(writes)
        operands = self._operand_elements(view) if view else []
        around = {each: self.contents_around(each) for each in (view.outputs if view else ())}
        memory.use(op)
        state, first = memory.state(), len(self.origins)
        self._sweeps += sweeps
        self._walked.add(op.regions[0])
        with self.scope():
            counters = [self._enter(op, loop) for loop in loops]
            for argument in body.args:
                self.number(argument)
            if view:
                self._define_elements(view, operands, counters)
            limits = [limit for _, limit in self.path.counters[::-1][: len(loops)]]
            self._walk_block(body)
            computed = [] if writes_twice else self._computed_elements(op, view, counters, first)
            results = self._carry(op, counters[0], first) if len(loops) == 1 else {}
        del self._sweeps[len(self._sweeps) - len(sweeps) :]
        memory.restore(state)
        for value, contents in computed:
            self.define_contents(value, contents, around.get(value))
        for sweep in sweeps:
            memory.set_elements(sweep.buffer, sweep.new)
        for result, parts in results.items():
            trips = self.apply("max", limits[0], ZERO)
            rows = zip(parts, self.parts_of(result), strict=True)
            self.define_parts(result, [after(trips) if after else own for after, own in rows])

    def follow_sweeps(self, op: Operation) -> None:
        """Take note of a load or store that belongs to a sweep."""
        for sweep in self._sweeps:
            if op is sweep.store:
                sweep.record(self.path.counters, self)
                sweep.old = None
            elif sweep.old is not None and sweep.rereads(op):
                position = sweep.position(self)
                if sweep.counters_by_dimension(position, self.path.counters) is not None:
                    self.define(op.results[0], self.element_at(sweep.old, position, op.operands[0]))

    def _enter(self, op: Operation, loop: Loop) -> Term:
        """Define the loop's variables by a new counter."""
        low, end = self._extreme_of(loop.lower, "max"), self._extreme_of(loop.upper, "min")
        step = self._extreme_of(loop.step, "min")
        width = next((width_of(each.type) for each in loop.variables), None) or INDEX_WIDTH
        if loop.is_unsigned:
            low, end, step = (self._unsigned(each, width) for each in (low, end, step))
        limit = self.prover.resolve(self.apply("floordiv", end - low + step - 1, step))
        is_exact = not self._steps_wrap or self._step_fits(low, end, step, width) is TRUE
        if not is_exact:
            self.add_unknown_guard(op)
        counter = self.counter(limit if is_exact else term(INDEX_MAX))
        counters = *self.path.counters, (atom_of(counter), limit if is_exact else term(INDEX_MAX))
        self.path = replace(self.path, counters=counters)
        position = low + counter * step if is_exact else self.unknown(width)
        self.assume(position < end)
        for variable in loop.variables:
            self.define(variable, self.wrap(position, width) if loop.is_unsigned else position)
        return counter

    def _extreme_of(self, bound: Bound, function: str) -> Term:
        match bound:
            case int():
                return term(bound)
            case AppliedMap():
                results = map(self.wrap, self.affine_map(*bound))
                return reduce(lambda a, b: self.apply(function, a, b), results)
            case Size():
                return self.dim(*bound)
            case _:
                return self.value(bound)

    def _operand_elements(self, view: Structured) -> list[Elements | None]:
        """What the body of a structured op reads, where no other iteration writes it first."""
        operands = (*view.inputs, *view.outputs)
        rows = list(zip(operands, view.maps, strict=True))
        written = [row for row in rows[len(view.inputs) :] if is_memref(row[0].type)]

        def is_untouched(number: int) -> bool:
            operand, map = rows[number]
            if number >= len(view.inputs) and not _visits_each_once(view, number):
                return False
            return all(
                _visits_each_once(view, number) and not self.memory.overlaps_itself(operand)
                if row == (operand, map)
                else not self.memory.may_overlap(operand, row[0])
                for row in written
            )

        contents = enumerate(map(self.elements_of, operands))
        return [held if held and is_untouched(number) else None for number, held in contents]

    def _define_elements(
        self, view: Structured, contents: Sequence[Elements | None], counters: Position
    ) -> None:
        rows = zip(view.body.args, (*view.inputs, *view.outputs), view.maps, contents, strict=False)
        for argument, operand, map, held in rows:
            if width_of(argument.type) and argument.first_use is not None:
                position = [self.affine(index, counters) for index in map.results]
                self.define(argument, self.element_at(held, position, operand))

    def _computed_elements(
        self, op: Operation, view: Structured | None, counters: Position, first: int
    ) -> list[tuple[SSAValue, Elements]]:
        """What the op leaves in each integer output that it writes element for element."""
        terminator = op.regions[0].block.last_op
        yielded = list(terminator.operands) if terminator else []
        outputs: list[tuple[SSAValue, SSAValue, Position]] = []
        if rule_of(op, GeneratesElements):
            outputs.append((op.results[0], yielded[0], counters))
        elif view is not None and (op.results or len(view.outputs) == 1):
            rows = enumerate(
                zip(op.results or view.outputs, yielded, strict=False), len(view.inputs)
            )
            outputs += [
                (output, value, [self.affine(each, counters) for each in view.maps[number].results])
                for number, (output, value) in rows
                if _visits_each_once(view, number)
            ]
        return [
            (output, elements.tabulated(self.value(value), position, first, width, self))
            for output, value, position in outputs
            if (width := signed_width(output.type)) and width_of(value.type)
        ]

    def parts_of(self, value: SSAValue) -> list[Term]:
        """An integer itself, or the sizes of a ranked value."""
        return [self.value(value)] if width_of(value.type) else self.shape(value)

    def define_parts(self, value: SSAValue, parts: Sequence[Term]) -> None:
        if width_of(value.type):
            self.define(value, parts[0])
        elif parts:
            self.define_shape(value, parts)

    def _carry(
        self, op: Operation, counter: Term, first: int
    ) -> dict[SSAValue, list[Callable[[Term], Term] | None]]:
        """For each part of each result, its value after a number of trips, if that is known."""
        sources: dict[SSAValue, list[SSAValue]] = {}
        for value, receiver in (move for edge in edges_of(op) for move in edge.moves):
            sources.setdefault(receiver, []).append(value)
        results: dict[SSAValue, list[Callable[[Term], Term] | None]] = {}
        for result, argument in carried_values(op):
            if len(sources.get(argument, ())) != 2:
                continue
            results[result] = []
            for own, start, next in zip(
                *map(self.parts_of, (argument, *sources[argument])), strict=True
            ):
                after = None
                if own.atom is not None and own.atom.subject == self.number(argument):
                    after = self._recurrence(own, start, next, counter, first, argument)
                    if after is not None:
                        self.carried[own.atom] = self.closed(after(counter))
                results[result].append(after)
        return results

    def _recurrence(
        self, own: Term, start: Term, next: Term, counter: Term, first: int, argument: SSAValue
    ) -> Callable[[Term], Term] | None:
        """A carried value grows by a fixed amount, or does not depend on what it was."""
        width = width_of(argument.type)
        limits = signed_range(width) if width else (0, INDEX_MAX)
        unwrapped = next.replace(lambda atom: self._unwrapped(atom, width or INDEX_WIDTH))
        growth = self.with_carried(self.closed(unwrapped - own))
        if all(atom.subject < first for atom in growth.atoms()):
            steps = -INDEX_MAX << 2, INDEX_MAX << 2
            return lambda trips: self.wrap(
                start + trips * self.named(growth, steps), width or INDEX_WIDTH
            )
        formula = self.with_carried(self.closed(self.prover.resolve(next)))
        if any(atom.subject >= first and of_atom(atom) != counter for atom in formula.atoms()):
            return None

        def after(trips: Term) -> Term:
            previous = rewrite(formula, {atom_of(counter): self.closed(trips) - 1}.get)
            return self.select(trips <= 0, start, self.named(previous, limits))

        return after


def _visits_each_once(view: Structured, operand: int) -> bool:
    """Whether the operand's map is a permutation of the loops."""
    map = view.maps[operand]
    return len(map.results) == map.num_dims and map.is_projected_permutation()
