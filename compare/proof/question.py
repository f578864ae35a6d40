"""Whether one function refines another on every input, as a question for a solver.

It is the question of `verdict/refinement.py`. Wherever the original is defined, the later function
must be defined too, and give each element that the original defines.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, permutations
from random import Random
from typing import Any, Literal, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ...dialects.types import element_type_of, is_memref, is_shaped, shape_of, width_of
from ...executor.dtypes import storage_name
from ...semantics.functions import Function, functions_in
from ..backends.signatures import Home, Signature, matchings
from . import memory
from . import ops as ops
from .arguments import SymbolicArguments
from .regions import call
from .run import PathEnds, SymbolicRun
from .solver import Solver
from .terms import FALSE, TRUE, BitVector, binary, both, either, negated, some, substituted
from .values import Elements, NoProof, SymbolicMemRef, Unmodelled, Value, as_array

_MOST_MATCHINGS = 4


class Budget(NamedTuple):
    """How much a proof may take. Neither part is a time, so a verdict repeats."""

    steps: int
    """Of the symbolic run of each function."""
    solver_work: int


SMALL_BUDGET = Budget(150_000, 1000)
LARGE_BUDGET = Budget(3_000_000, 30_000)


@dataclass(frozen=True)
class Pair:
    """A function in two modules, whose ops are expanded already."""

    original: ModuleOp
    later: ModuleOp
    name: str
    overlaps: Collection[tuple[int, int]] | None = None
    """The memref arguments that may overlap. By default all may."""


@dataclass(frozen=True)
class Decision:
    """What the symbolic runs and the solver say. The executor has confirmed none of it."""

    status: Literal["proved", "refuted", "open"]
    arguments: Sequence[Any] | None = None
    """If proved, the original is defined on these. Else they do, or may, show a difference."""
    obstacle: NoProof | None = None
    """If it is open, what stood in the way."""


def _signature(function: Function) -> Signature:
    return Signature(function.argument_types, function.result_types)


class _Side:
    """One function, after its run."""

    def __init__(
        self, module: ModuleOp, pair: Pair, arguments: SymbolicArguments, budget: Budget
    ) -> None:
        self.run = run = SymbolicRun(module, budget.steps)
        self.signature = _signature(run.function(pair.name))
        self.arguments = arguments.values(run, self.signature.arguments)
        self.results: list[Value] | None = None
        """None if no input gets to the end."""
        with suppress(PathEnds):
            self.results = call(run, pair.name, self.arguments)

    def elements(self, value: Value) -> Elements:
        """What the caller sees of a result or an argument."""
        if isinstance(value, Unmodelled):
            raise NoProof(value.reason)
        if not isinstance(value, SymbolicMemRef):
            return as_array(value)
        if value.buffer.freed is not FALSE:
            raise NoProof("it may return a buffer that is freed")
        return memory.load_all(self.run, value)


def _holds_the_same(old: Attribute, new: Attribute) -> bool:
    """Whether the bits of an element mean the same in both, and the sizes can agree."""
    first, second = element_type_of(old), element_type_of(new)
    is_alike = width_of(first) == width_of(second) and storage_name(old) == storage_name(new)
    return is_alike and is_shaped(old) == is_shaped(new) and (is_memref(new) or not is_memref(old))


def _expect_same_call(old: Signature, new: Signature) -> None:
    for first, second in zip(old.arguments, new.arguments, strict=False):
        if not _holds_the_same(first, second) or shape_of(first) != shape_of(second):
            raise NoProof("the types of its arguments have changed")
        # The caller could lay it out in a way that the new type does not allow.
        if is_memref(first) and first != second:
            raise NoProof("the types of its arguments have changed")


def _expect_no_overlap(side: _Side, pair: Pair, old: Signature) -> None:
    """The run gave each argument a buffer of its own, which is right unless one sees a write."""
    buffers = {
        at: value.buffer
        for at, (value, type) in enumerate(zip(side.arguments, old.arguments, strict=False))
        if isinstance(value, SymbolicMemRef) and is_memref(type)
    }
    for first, second in permutations(buffers, 2):
        if pair.overlaps is not None and (first, second) not in pair.overlaps:
            continue
        if buffers[first].is_written and (buffers[second].is_read or buffers[second].is_written):
            raise NoProof(f"the memref arguments {first} and {second} may overlap")


def _expect_same_memory(old: _Side, new: _Side, found: Sequence[Value]) -> None:
    """A returned memref is fresh in both, or the same part of the same argument."""

    def place(side: _Side, value: Value, results: Sequence[Value]) -> object:
        assert isinstance(value, SymbolicMemRef)
        buffers = [getattr(each, "buffer", None) for each in (*side.arguments, *results)]
        owner = buffers.index(value.buffer)
        if owner >= len(side.arguments):
            owner -= len(side.arguments) - len(old.arguments)
        is_shared = buffers.count(value.buffer) > 1
        return value.buffer.origin, owner, is_shared and (value.offset, value.strides)

    assert old.results is not None
    for expected, value in zip(old.results, found, strict=True):
        if not isinstance(expected, SymbolicMemRef):
            continue
        is_memory = isinstance(value, SymbolicMemRef)
        if not is_memory or place(old, expected, old.results) != place(new, value, found):
            raise NoProof("a returned memref may lie elsewhere than before")


class _Question:
    """Both runs, and the conditions that follow from them."""

    def __init__(self, pair: Pair, budget: Budget, seed: int) -> None:
        old, new = (functions_in(each).get(pair.name) for each in (pair.original, pair.later))
        if old is None or new is None:
            raise NoProof("the function is gone")
        old, new = _signature(old), _signature(new)
        self._matchings = [each for each in matchings(old, new) if len(each) == len(old.results)]
        if not self._matchings:
            raise NoProof("the types of its results have changed")
        _expect_same_call(old, new)
        # What an out-parameter holds before the call is an input too.
        types = [*old.arguments, *new.arguments[len(old.arguments) :]]
        self._arguments = SymbolicArguments(types, budget.steps // 8, is_exact=True)
        self._old = _Side(pair.original, pair, self._arguments, budget)
        self._new = _Side(pair.later, pair, self._arguments, budget)
        for side in (self._old, self._new):
            _expect_no_overlap(side, pair, old)
        self._solver, self._random = Solver(budget.solver_work), Random(seed)

    def decide(self) -> Decision:
        """A result may have gone to any of several places, and one of those must be right."""
        first = None
        for homes in islice(self._matchings, _MOST_MATCHINGS):
            decision = self._decide(homes)
            if decision.status == "proved":
                return decision
            first = first or decision
        assert first is not None
        return first

    def _outputs(self, homes: Sequence[Home]) -> Iterator[tuple[Attribute, Elements, Elements]]:
        """Each result and each memref argument, in the original and in the later function."""
        old, new = self._old, self._new
        if old.results is None or new.results is None:
            return
        found = [(new.arguments if h.is_argument else new.results)[h.number] for h in homes]
        for at, (type, home) in enumerate(zip(old.signature.results, homes, strict=True)):
            types = new.signature.arguments if home.is_argument else new.signature.results
            if not _holds_the_same(type, types[home.number]):
                raise NoProof("the types of its results have changed")
            yield type, old.elements(old.results[at]), new.elements(found[at])
        _expect_same_memory(old, new, found)
        for at, type in enumerate(old.signature.arguments):
            if is_memref(type):
                yield type, old.elements(old.arguments[at]), new.elements(new.arguments[at])

    def _decide(self, homes: Sequence[Home]) -> Decision:
        old, new = self._old.run, self._new.run
        # A fault that the original has too is none, and that needs no solver.
        differences = {fault: True for fault in new.faults if fault not in old.faults}
        defined_outputs: list[BitVector] = []
        for type, expected, found in self._outputs(homes):
            if expected.shape != found.shape:
                raise NoProof("the shape of a result has changed")
            is_integer = width_of(element_type_of(type)) is not None
            for was, now in zip(expected.flat, found.flat, strict=True):
                defined_outputs.append(negated(either(was.poison, was.unwritten)))
                is_lost = both(defined_outputs[-1], either(now.poison, now.unwritten))
                is_other = both(defined_outputs[-1], negated(binary("eq", was.value, now.value)))
                differences |= {is_lost: True, is_other: is_integer}
        differences.pop(FALSE, None)

        old_ends = negated(either(some(old.faults), old.dropped))
        counts = both(old_ends, negated(new.dropped))
        gaps = old.gaps | {both(old_ends, gap): why for gap, why in new.gaps.items()}
        is_exact = negated(some(gaps))
        if decision := self._find_difference(both(counts, is_exact), differences):
            return decision
        if decision := self._find_gap(gaps):
            return decision
        return self._find_witness(both(counts, some(defined_outputs or [TRUE])))

    def _find_difference(
        self, counts: BitVector, differences: dict[BitVector, bool]
    ) -> Decision | None:
        """`differences` tells for each whether it lies in an integer. Those go first."""
        certain = [each for each, is_integer in differences.items() if is_integer]
        certain = dict.fromkeys(each for each in certain if not each.is_opaque)
        possible = [each for each in differences if each not in certain]
        for group in (certain, possible):
            condition = both(counts, some(group))
            answer = self._solver.solve(condition)
            if answer.status == "unknown":
                return Decision("open", obstacle=NoProof("it is too hard for the solver"))
            if answer.status == "unsat":
                continue
            if group is possible or condition.is_opaque:
                return self._open(answer.model, NoProof("its floats are computed in another way"))
            if len(self._matchings) > 1 or len(self._new.arguments) > len(self._old.arguments):
                return self._open(answer.model, NoProof("its results have moved"))
            return Decision("refuted", self._input(answer.model))
        return None

    def _find_gap(self, gaps: dict[BitVector, NoProof]) -> Decision | None:
        answer = self._solver.solve(some(gaps))
        if answer.status == "unsat":
            return None
        holding = zip(substituted(list(gaps), answer.model), gaps.values(), strict=True)
        obstacle = next(why for holds, why in holding if holds is not FALSE)
        # Such an input may run for ever, so it is left to the search, which has its limits.
        return Decision("open", obstacle=obstacle)

    def _find_witness(self, shows_something: BitVector) -> Decision:
        """A function that is undefined on every input is refined by any, which proves nothing."""
        drawn = self._arguments.drawn(self._random)
        if shows_something is TRUE or substituted([shows_something], drawn) == [TRUE]:
            return Decision("proved", self._input(drawn))
        answer = self._solver.solve(shows_something)
        if answer.status == "sat":
            return Decision("proved", self._input(answer.model))
        return Decision("open", obstacle=NoProof("no input is known on which it is defined"))

    def _open(self, model: dict[BitVector, int], obstacle: NoProof) -> Decision:
        return Decision("open", self._input(model), obstacle)

    def _input(self, model: dict[BitVector, int]) -> list[Any]:
        return self._arguments.concrete(model, self._random)[: len(self._old.arguments)]


def decide(pair: Pair, budget: Budget = SMALL_BUDGET, seed: int = 0) -> Decision:
    """Prove or refute that the later function refines the original, without running either."""
    try:
        return _Question(pair, budget, seed).decide()
    except NoProof as obstacle:
        return Decision("open", obstacle=obstacle)
    except PathEnds:
        return Decision("open", obstacle=NoProof("a result may lie outside its buffer"))
    except RecursionError:
        return Decision("open", obstacle=NoProof("it nests too deeply"))
