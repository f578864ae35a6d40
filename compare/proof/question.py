"""Whether one function refines another on every input, as a question for a solver.

It is the question of `verdict/refinement.py`. Wherever the original is defined, the later function
must be defined too, and give each element that the original defines.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, permutations
from random import Random
from typing import Any, Literal, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ...dialects.types import element_type_of, is_memref, width_of
from ...semantics.functions import functions_in
from ..backends.signatures import Home, matchings
from .arguments import SymbolicArguments
from .calls import FinishedCall, expect_same_call, expect_same_memory, holds_the_same, signature_of
from .run import PathEnds
from .solver import Answer, Solver
from .terms import FALSE, TRUE, BitVector, binary, both, either, negated, some, substituted
from .values import Elements, NoProof

_MOST_MATCHINGS = 4
_OTHER_FLOATS = "its floats are computed in another way"


class Budget(NamedTuple):
    """How much a proof may take. Neither part is a time, so a verdict repeats."""

    steps: int
    """Of the symbolic run of each function."""
    solver_work: int


SMALL_BUDGET = Budget(150_000, 1500)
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
    drops_inputs: bool = False
    """Whether a proof may leave out inputs on which an affine map overflows, as testing does."""


class _Question:
    """Both runs, and the conditions that follow from them."""

    def __init__(
        self, pair: Pair, budget: Budget, seed: int, overlapping: Collection[int] = ()
    ) -> None:
        old, new = (functions_in(each).get(pair.name) for each in (pair.original, pair.later))
        if old is None or new is None:
            raise NoProof("the function is gone")
        old, new = signature_of(old), signature_of(new)
        self._matchings = [each for each in matchings(old, new) if len(each) == len(old.results)]
        if not self._matchings:
            raise NoProof("the types of its results have changed")
        expect_same_call(old, new)
        self.argument_types = old.arguments
        # What an out-parameter holds before the call is an input too.
        types = [*old.arguments, *new.arguments[len(old.arguments) :]]
        self._arguments = SymbolicArguments(types, budget.steps // 8, is_exact=True)
        self._old, self._new = (
            FinishedCall(module, pair.name, self._arguments, budget.steps, overlapping)
            for module in (pair.original, pair.later)
        )
        self._takes_overlap = bool(overlapping)
        self._solver, self._random = Solver(budget.solver_work), Random(seed)

    def overlaps_that_matter(
        self, possible: Collection[tuple[int, int]] | None
    ) -> list[tuple[int, int]]:
        """The pairs of arguments for which it matters that each had a buffer of its own."""
        return [
            pair
            for pair in permutations(self._old.buffers, 2)
            if possible is None or pair in possible
            if self._old.would_see_overlap(*pair) or self._new.would_see_overlap(*pair)
        ]

    def _other_writes(self) -> Iterator[BitVector]:
        """Where arguments may overlap in any way, both must make the same writes in one order.

        Then the same memory stands behind the loads of both, up to the first write that differs.
        """
        old, new = self._old.run.overlapping_writes, self._new.run.overlapping_writes
        is_aligned = [write[0] for write in old] == [write[0] for write in new]
        # What the later function drops after that write would follow from loads that are not real.
        if not is_aligned or self._new.run.dropped is not FALSE:
            raise NoProof("it writes in another order")
        for (_, path, *old_terms), (_, new_path, *new_terms) in zip(old, new, strict=True):
            yield binary("xor", path, new_path)
            for was, now in zip(old_terms, new_terms, strict=True):
                yield both(path, negated(binary("eq", was, now)))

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
            if not holds_the_same(type, types[home.number]):
                raise NoProof("the types of its results have changed")
            yield type, old.elements(old.results[at]), new.elements(found[at])
        expect_same_memory(old, new, found)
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
        if self._takes_overlap:
            differences |= dict.fromkeys(self._other_writes(), True)
        differences.pop(FALSE, None)

        old_ends = negated(either(some(old.faults), old.dropped))
        counts = both(old_ends, negated(new.dropped))
        gaps = old.gaps | {both(old_ends, gap): why for gap, why in new.gaps.items()}
        is_exact = negated(some(gaps))
        if decision := self._find_difference(both(counts, is_exact), differences):
            return decision
        if decision := self._find_gap(gaps):
            return decision
        decision = self._find_witness(both(counts, some(defined_outputs or [TRUE])))
        return replace(decision, drops_inputs=either(old.dropped, new.dropped) is not FALSE)

    def _find_difference(
        self, counts: BitVector, differences: dict[BitVector, bool]
    ) -> Decision | None:
        """`differences` tells for each whether it lies in an integer. Those go first."""
        certain = [each for each, is_integer in differences.items() if is_integer]
        certain = dict.fromkeys(each for each in certain if not each.is_opaque)
        possible = [each for each in differences if each not in certain]
        for group in (certain, possible):
            condition = both(counts, some(group))
            answer = self._solve(condition)
            if answer.status == "unknown" and group is possible:
                return self._open({}, NoProof(_OTHER_FLOATS))
            if answer.status == "unknown":
                return Decision("open", obstacle=NoProof("it is too hard for the solver"))
            if answer.status == "unsat":
                continue
            if group is possible or condition.is_opaque:
                return self._open(answer.model, NoProof(_OTHER_FLOATS))
            if len(self._matchings) > 1 or len(self._new.arguments) > len(self._old.arguments):
                return self._open(answer.model, NoProof("its results have moved"))
            return Decision("refuted", self._input(answer.model))
        return None

    def _solve(self, condition: BitVector) -> Answer:
        """Most conditions that can hold do so on a plain input, which spares the solver."""
        if condition.known is None:
            drawn = self._arguments.drawn(self._random)
            if substituted([condition], drawn) == [TRUE]:
                return Answer("sat", drawn)
        return self._solver.solve(condition)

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
        answer = self._solve(shows_something)
        if answer.status == "sat":
            return Decision("proved", self._input(answer.model))
        return Decision("open", obstacle=NoProof("no input is known on which it is defined"))

    def _open(self, model: dict[BitVector, int], obstacle: NoProof) -> Decision:
        return Decision("open", self._input(model), obstacle)

    def _input(self, model: dict[BitVector, int]) -> list[Any]:
        return self._arguments.concrete(model, self._random)[: len(self._old.arguments)]


def _decide_with_overlap(pair: Pair, budget: Budget, seed: int) -> Decision:
    disjoint = _Question(pair, budget, seed)
    overlaps = disjoint.overlaps_that_matter(pair.overlaps)
    decision = disjoint.decide()
    if decision.status != "proved" or not overlaps:
        return decision
    with suppress(NoProof):
        memrefs = [at for at, type in enumerate(disjoint.argument_types) if is_memref(type)]
        if _Question(pair, budget, seed, memrefs).decide().status == "proved":
            return decision
    first, second = sorted(overlaps[0])
    raise NoProof(f"the memref arguments {first} and {second} may overlap")


def decide(pair: Pair, budget: Budget = SMALL_BUDGET, seed: int = 0) -> Decision:
    """Prove or refute that the later function refines the original, without running either."""
    try:
        return _decide_with_overlap(pair, budget, seed)
    except NoProof as obstacle:
        return Decision("open", obstacle=obstacle)
    except PathEnds:
        return Decision("open", obstacle=NoProof("a result may lie outside its buffer"))
    except RecursionError:
        return Decision("open", obstacle=NoProof("it nests too deeply"))
