"""Runs a function on terms in place of numbers, and so on all inputs at once.

Both sides of a branch run, one after the other, each under its `path`: the condition on the inputs
under which control gets there. Loops are unrolled. On the way, the run gathers the conditions under
which the function is undefined, and those under which the run itself is not exact.

It knows no op. A `SymbolicRule` says what one does, and undefined behaviour comes from the checks
that `insert-checks` puts before it, and from what it observes, just as in the executor.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import OpTrait

from ...dialects.names import name_of
from ...dialects.types import is_memref, is_shaped
from ...executor.codegen.emitters import has_own_emitter
from ...passes.insert_checks import insert_checks
from ...semantics.definedness import observations_of
from ...semantics.functions import Function, function_of, functions_in
from ...semantics.table import rule_of
from .conditions import with_poison_conditions
from .terms import FALSE, TRUE, BitVector, both, either, negated
from .values import (
    NoProof,
    SymbolicBuffer,
    SymbolicScalar,
    Unmodelled,
    Value,
    anything,
    array_of,
    as_array,
    chosen_value,
    static_shape,
)

SKIPPED_CHECKS = ("empty-slice",)
"""As in testing, where a slice without elements may start anywhere."""

Step = Callable[..., Any]
"""`step(run, *operands)` gives a list with the value of each result, or None if there is none."""


@dataclass(frozen=True)
class SymbolicRule(OpTrait):
    """`rule(op, run, *operands)` is the op's `Step`. It raises `NoProof` for what it cannot model.

    A terminator gives the values that it hands on, and a branch the condition for each successor.
    """

    rule: Callable[..., Any]
    is_staged: bool = False
    """If so, `rule(op)` gives the step, and reads the op only once however often it runs."""


class PathEnds(Exception):
    """Control does not get past this point."""


class OutOfSteps(NoProof):
    """The budget of steps is spent."""


class _Prepared(NamedTuple):
    op: Operation
    step: Step
    operands: tuple[SSAValue, ...]
    results: tuple[SSAValue, ...]
    observed: tuple[SSAValue, ...]


class SymbolicRun:
    """One call of a function of `module`.

    A run that is not `is_exact` goes on past an op that it cannot model, and proves nothing.
    """

    def __init__(self, module: ModuleOp, steps: int, *, is_exact: bool = True) -> None:
        self.module, self.is_exact = module, is_exact
        self.steps_left = steps
        self.path = TRUE
        self.values: dict[SSAValue, Value] = {}
        self.faults: dict[BitVector, None] = {}
        """The function is undefined where one of these holds."""
        self.dropped = FALSE
        """Where `compare` drops the input, though the function is defined."""
        self.gaps: dict[BitVector, NoProof] = {}
        """Where the run stops being exact, before any fault."""
        self.goals: dict[object, BitVector] = {}
        """For each way that a condition in the program can go, where it does."""
        self.stack: list[SymbolicBuffer] = []
        """The buffers that end with the innermost function or scope."""
        self.accesses: list[tuple[SymbolicBuffer, Iterable[int], bool]] | None = None
        """In a parallel loop, the cells that this iteration has touched, and whether it wrote."""
        self.overlapping_writes: list[tuple[int, BitVector, BitVector, BitVector]] = []
        """Each write to an argument that may overlap: its number, the path, the cell, the value."""
        self.positions: dict[SSAValue, int] = {}
        """The results of ops that give a loop's position, as `linalg.index` does."""
        self.globals: dict[str, Value] = {}
        self.depth = 0
        self._op: Operation | None = None
        self._stopped = FALSE
        self._functions = functions_in(module)
        self._checked: dict[str, Function] = {}
        self._blocks: dict[Block, list[_Prepared]] = {}
        self._unchecked: dict[Operation, str] = {}

    def spend(self, steps: int) -> None:
        """Take steps from the budget. One is about the time of a scalar op."""
        self.steps_left -= steps
        if self.steps_left < 0:
            raise OutOfSteps("it takes too many steps")

    def expect(self, steps: int) -> None:
        """Give up now, if an exact run is sure to need more steps than are left."""
        if self.is_exact and steps > self.steps_left:
            raise OutOfSteps("it takes too many steps")

    def undefined_if(self, condition: BitVector) -> None:
        """On this path, the program has undefined behaviour where the condition holds."""
        if condition is not FALSE:
            self.faults[both(self.path, condition)] = None
            self._stop(condition)

    def dropped_if(self, condition: BitVector) -> None:
        """On this path, the input proves nothing where the condition holds."""
        if condition is not FALSE:
            self.dropped = either(self.dropped, self._is_first(condition))
            self._stop(condition)

    def inexact_if(self, condition: BitVector, reason: str) -> None:
        """There is no proof, unless the condition never holds on this path."""
        if condition is not FALSE:
            self.gaps.setdefault(self._is_first(condition), NoProof(reason, self._op))
            self._stop(condition)

    def _is_first(self, condition: BitVector) -> BitVector:
        return both(negated(self._stopped), both(self.path, condition))

    def _stop(self, condition: BitVector) -> None:
        self._stopped = either(self._stopped, both(self.path, condition))
        if condition is TRUE:
            raise PathEnds

    def value_of(self, value: SSAValue) -> Any:
        """What the run has for an operand of the op that it is at."""
        return self.values[value]

    def defined(self, scalar: SymbolicScalar) -> BitVector:
        """The term of a scalar that decides what an op does, as an index or a condition does."""
        if scalar.poison is not FALSE or scalar.unwritten is not FALSE:
            undefined = either(scalar.poison, scalar.unwritten)
            # Mostly the op has observed it, so that the program is undefined there already.
            if both(self.path, undefined) not in self.faults:
                self.inexact_if(undefined, "an undefined value may decide what an op does")
        return scalar.value

    def known(self, scalar: SymbolicScalar, role: str = "a size") -> int:
        """The value of an integer that must not depend on the input."""
        value = self.defined(scalar).known
        if value is None:
            raise NoProof(f"{role} depends on the input")
        return value

    def aim_at(self, key: object, condition: BitVector) -> None:
        """Note a way that the program can go, for which an input may be sought."""
        if not self.is_exact and self.goals.get(key, FALSE) is FALSE:
            self.goals[key] = both(self.path, condition)

    def function(self, name: str) -> Function:
        """A copy of the function, with its checks."""
        if name not in self._checked:
            written = self._functions.get(name)
            if written is None or written.is_declaration:
                raise NoProof(f"it calls @{name}, which has no body")
            self.spend(sum(1 for _ in written.op.walk()))
            copy = function_of(written.op.clone())
            assert copy is not None
            self._unchecked.update(insert_checks(copy.op, SKIPPED_CHECKS))
            self._checked[name] = copy
        return self._checked[name]

    def block(self, block: Block, arguments: Iterable[Value] = ()) -> Any:
        """Run the block, and give what its terminator gives."""
        steps = self._blocks.get(block)
        if steps is None:
            steps = self._blocks[block] = [self._prepare(op) for op in block.ops]
        self.spend(len(steps))
        values, given = self.values, None
        values.update(zip(block.args, arguments, strict=True))
        for prepared in steps:
            try:
                given = self._step(prepared)
            except NoProof as obstacle:
                obstacle.op = obstacle.op or prepared.op
                if self.is_exact or isinstance(obstacle, OutOfSteps) or prepared is steps[-1]:
                    raise
                given = [self._guess(result, obstacle) for result in prepared.results]
            if prepared.results:
                values.update(zip(prepared.results, given, strict=True))
        return given

    def _step(self, prepared: _Prepared) -> Any:
        self._op, values = prepared.op, self.values
        operands = [values[each] for each in prepared.operands]
        for operand in operands:
            if type(operand) is Unmodelled:
                raise NoProof(operand.reason)
        for each in prepared.observed:
            self._observe(values[each])
        return prepared.step(self, *operands)

    def _observe(self, value: Value) -> None:
        if isinstance(value, SymbolicScalar):
            if value.poison is not FALSE or value.unwritten is not FALSE:
                self.undefined_if(either(value.poison, value.unwritten))
        elif isinstance(value, np.ndarray):
            for element in as_array(value).flat:
                self._observe(element)
        else:
            raise NoProof("it observes what a memref holds")

    def _guess(self, result: SSAValue, obstacle: NoProof) -> Value:
        try:
            if is_memref(result.type):
                return Unmodelled(obstacle.reason)
            scalar = anything(result.type, f"result {self.steps_left} {result.type}")
            if not is_shaped(result.type):
                return scalar
            shape = static_shape(result.type)
        except NoProof:
            return Unmodelled(obstacle.reason)
        self.spend(prod(shape))
        return array_of([scalar] * prod(shape), shape)

    def _prepare(self, op: Operation) -> _Prepared:
        try:
            step, observed = self._step_of(op), _observed_operands(op)
        except NoProof as obstacle:
            obstacle.op = op
            if self.is_exact:
                raise
            step, observed = _refusal(obstacle), ()
        return _Prepared(op, step, tuple(op.operands), tuple(op.results), tuple(observed))

    def _step_of(self, op: Operation) -> Step:
        found = rule_of(op, SymbolicRule)
        # A user may have given one of our ops another meaning.
        if found is None or not (op.next_op is None or has_own_emitter(op)):
            raise NoProof(f"proofs do not cover {name_of(op)}")
        if op in self._unchecked:
            raise NoProof(f"{name_of(op)} is not fully checked")
        step = found.rule(op) if found.is_staged else partial(found.rule, op)
        return with_poison_conditions(op, step)

    def choose(self, cases: Sequence[tuple[BitVector, Callable[[], list[Value]]]]) -> list[Value]:
        """Run each case under its condition, and join what they give. Just one condition holds."""
        outer, op, joined = self.path, self._op, None
        for position, (condition, case) in enumerate(cases):
            self.aim_at((op, position), condition)
            self.path = both(outer, condition)
            try:
                if self.path is not FALSE:
                    joined = self.joined(condition, case(), joined)
            except PathEnds:
                continue
            finally:
                self.path = outer
        if joined is None:
            raise PathEnds
        return joined

    def joined(
        self, condition: BitVector, values: list[Value], others: list[Value] | None
    ) -> list[Value]:
        """`values` where the condition holds, and else `others`, if there are any."""
        if others is None:
            return values
        self.spend(sum(each.size for each in values if isinstance(each, np.ndarray)))
        return [chosen_value(condition, *pair) for pair in zip(values, others, strict=True)]


def _observed_operands(op: Operation) -> list[SSAValue]:
    observations = observations_of(op)
    if any(each.masks for each in observations):
        raise NoProof(f"{name_of(op)} observes only some lanes")
    return list(dict.fromkeys(each.value for each in observations))


def _refusal(obstacle: NoProof) -> Step:
    def refuse(*operands: object) -> None:
        raise NoProof(obstacle.reason, obstacle.op)

    return refuse
