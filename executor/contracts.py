"""Which inputs a function accepts, and whether all inputs of some kind are safe.

>>> contract = contract_of("model.mlir")
>>> [condition.text for condition in contract.conditions]
['every element of %arg0 in -50..49', 'dim(%arg0, 1) <= 16']
"""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ..analysis.contracts import (
    Contract,
    OpenCheck,
    Precondition,
    Sample,
    Sampler,
    derive_contract,
)
from ..analysis.contracts.contract import is_settled, precondition
from ..analysis.contracts.formulas import ContractSignature, opposite, within
from ..analysis.contracts.known import KnownClauses
from ..analysis.contracts.solver import FormulaSolver, at_first_position, violation
from ..analysis.contracts.text.assumptions import UnreadableAssumption, read_assumption
from ..dialects.check.terms import FALSE, TRUE, Condition, ForAll, all_of, of_atom
from ..dialects.types import is_memref
from ..frontend import parse
from ..passes.insert_checks import insert_checks
from ..verifiers import verify
from .boundary import Parameter
from .dtypes import dtype_of, storage_name
from .errors import CheckFailure, ExecutionError, ExecutorError, MalformedProgram
from .program import Program, entry_of, expand_ops, load
from .runtime.limits import LimitReached, limited_to

__all__ = [
    "Contract",
    "OpenCheck",
    "Precondition",
    "Safety",
    "Sample",
    "Sampler",
    "UnreadableAssumption",
    "contract_of",
    "safety_under",
]

_MOST_ELEMENTS = 1 << 24
_STEPS_BY_ROUND = (2_000, 2_000_000)
_SECONDS = 8.0
"""For all runs together. Steps alone bound no time: each may copy a tensor that grows."""
_MOST_OPEN_CHECKS_TRIED = 8
_WISHES = ((1, 0), (2, 1), (3, -1), (5, 7))
"""The sizes and scalars of the inputs that are tried on open checks."""
_WISH_AFTER_PROOF = (2, 1)

ProgramSource = str | os.PathLike[str] | ModuleOp


def contract_of(
    source: ProgramSource,
    entry: str | None = None,
    *,
    skip: Collection[str] = (),
    least_size: int = 1,
) -> Contract:
    """The contract of `entry`; by default, of `main` or the only public function.

    It is exact where each dynamic size is at least `least_size`. With 0 it covers empty inputs
    too, and is often longer. A module that is passed in stays unchanged.
    """
    if isinstance(source, ModuleOp):
        module = source
    else:
        module = parse(Path(source).read_bytes(), os.fspath(source))
    if diagnostics := verify(module, allow_unregistered=True):
        raise MalformedProgram(diagnostics)
    module = module.clone() if module is source else module
    skip = (skip,) if isinstance(skip, str) else skip
    expand_ops(module, skip)
    function = entry_of(module.walk(), entry).op
    return derive_contract(function, insert_checks(module, skip), skip=skip, least_size=least_size)


@dataclass(frozen=True)
class Safety:
    """Whether every input that meets some assumptions runs: proved, refuted, or neither."""

    contract: Contract
    """The one that covers empty inputs too."""
    unproved: tuple[Precondition, ...]
    """The conditions that were not shown to follow from the assumptions."""
    open: tuple[OpenCheck, ...]
    arguments: tuple[Any, ...] | None = None
    """A small input that meets the assumptions, and fails with `failure`."""
    failure: CheckFailure | None = None
    cannot_run: ExecutorError | None = None
    """What kept an input that might fail from running to its end."""

    @property
    def is_proved(self) -> bool:
        return not self.unproved and not self.open and self.failure is None


def safety_under(
    source: ProgramSource,
    assumptions: str | Iterable[str],
    entry: str | None = None,
    *,
    skip: Collection[str] = (),
) -> Safety:
    """Prove that each input that meets the assumptions runs, or find one that fails, and run it.

    An assumption is written like a condition's `python`. Empty inputs count too.
    """
    contract = contract_of(source, entry, skip=skip, least_size=0)
    signature, texts = (
        contract.signature,
        [assumptions] if isinstance(assumptions, str) else assumptions,
    )
    assumed = [condition for text in texts for condition in read_assumption(text, signature)]
    solver = FormulaSolver(signature, contract.unknowns, uses_all=True)
    _refuse_contradictions(assumed, solver)
    solver.known = KnownClauses(assumed)
    unproved = tuple(each for each in contract.conditions if not solver.implies([], each.formula))
    solver.known = KnownClauses([*assumed, *(each.formula for each in contract.conditions)])
    open = tuple(each for each in contract.open if not is_settled(each.obligation, solver))
    checkers = [precondition(each, (), signature) for each in assumed]
    samples = _suspects(Sampler(signature, assumed, solver), signature, unproved, open)
    inputs = (
        arguments
        for sample in samples
        for arguments in _inputs(sample, signature)
        if all(each.holds(*arguments) for each in checkers)
    )
    search = _Search(contract, skip)
    search.try_all(inputs)
    return Safety(contract, unproved, open, search.arguments, search.failure, search.cannot_run)


class _Search:
    """Runs inputs until one fails, or the time is up."""

    def __init__(self, contract: Contract, skip: Collection[str]) -> None:
        self._contract, self._skip = contract, skip
        self._program: Program | None = None
        self._seconds_left = _SECONDS
        self.arguments: tuple[Any, ...] | None = None
        self.failure: CheckFailure | None = None
        self.cannot_run: ExecutorError | None = None

    def try_all(self, inputs: Iterable[list[Any]]) -> None:
        """An input that runs for long waits until the others have had their turn."""
        for max_steps in _STEPS_BY_ROUND:
            postponed: list[list[Any]] = []
            for arguments in inputs:
                error = self._run(arguments, max_steps)
                if isinstance(error, CheckFailure):
                    self.arguments, self.failure = tuple(arguments), error
                    self.cannot_run = None
                    return
                is_long = (
                    isinstance(error, ExecutionError) and error.diagnostic.code == "step-limit"
                )
                if is_long and max_steps != _STEPS_BY_ROUND[-1]:
                    postponed.append(arguments)
                else:
                    self.cannot_run = self.cannot_run or error
                if self._program is None or self._seconds_left <= 0:
                    return
            inputs = postponed

    def _run(self, arguments: list[Any], max_steps: int) -> ExecutorError | None:
        try:
            program = self._program = self._program or self._load()
        except ExecutorError as error:
            return error
        program.reset()
        program.max_steps = max_steps
        passed = list(map(_as_passed, arguments, self._contract.signature.types))
        start = time.monotonic()
        try:
            with limited_to(start + self._seconds_left):
                program[self._contract.name](*passed)
        except ExecutorError as error:
            return error
        except LimitReached:
            pass  # The time ran out between the program's ops and us.
        finally:
            self._seconds_left -= time.monotonic() - start
        return None

    def _load(self) -> Program:
        module = self._contract.function.get_toplevel_object()
        assert isinstance(module, ModuleOp)
        return load(module, skip=self._skip, jit=False, max_steps=_STEPS_BY_ROUND[0])


def _refuse_contradictions(assumed: list[Condition], solver: FormulaSolver) -> None:
    """Anything follows from a contradiction, and a slip of the pen should not end in a proof."""
    solver.known = KnownClauses(assumed)
    first_elements = list(map(at_first_position, assumed))
    if solver.implies(first_elements, FALSE):
        raise UnreadableAssumption("no input meets all the assumptions")
    is_filled = _is_filled(solver.signature)
    if solver.implies([*first_elements, is_filled], FALSE):
        solver.known = KnownClauses(each for each in assumed if not isinstance(each, ForAll))
        if not solver.implies([is_filled], FALSE):
            raise UnreadableAssumption(
                "only empty inputs meet all the assumptions, since no element does"
            )


def _is_filled(signature: ContractSignature) -> Condition:
    return all_of(of_atom(size) >= 1 for size in signature.dynamic_sizes())


def _suspects(
    sampler: Sampler,
    signature: ContractSignature,
    unproved: Collection[Precondition],
    open: Collection[OpenCheck],
) -> Iterator[Sample]:
    """Samples that may fail. Those without a size of 0 come first, since they tell more."""
    aims: list[Condition] = [violation(each.formula) for each in unproved]
    obligations = [each.obligation for each in open if each.obligation is not None]
    aims += (
        all_of([*within(each.limits), opposite(each.condition)])
        for each in obligations[:_MOST_OPEN_CHECKS_TRIED]
    )
    for domain, least in ((_is_filled(signature), 1), (TRUE, 0)):
        aimed = (sampler.draw(1, 0, also=aim & domain) for aim in aims)
        # No contract covers what the sanitizers find, so one input runs even after a proof.
        wishes = _WISHES if open else [_WISH_AFTER_PROOF]
        blind = (sampler.draw(size * least, scalar, also=domain) for size, scalar in wishes)
        yield from filter(None, chain(aimed, blind))


def _inputs(sample: Sample, signature: ContractSignature) -> Iterator[list[Any]]:
    """Arguments with the sample's integers: first with elements near 0, then far from it."""
    too_large = sum(map(prod, sample.shapes.values())) > _MOST_ELEMENTS
    if too_large or not all(map(storage_name, signature.types)):
        return
    for wish in (0, 1 << 20, -1 << 20):
        arguments: list[Any] = []
        for number, type in enumerate(signature.types):
            nearest = (min(max(wish, low), high) for low, high in sample.ranges.get(number, ()))
            value = min(nearest, key=lambda each, wish=wish: abs(each - wish), default=wish or 1)
            array = np.full(sample.shapes.get(number, ()), sample.scalars.get(number, value))
            for position, element in sample.elements.get(number, {}).items():
                array[position] = element
            with np.errstate(all="ignore"):
                arguments.append(array.astype(dtype_of(type)))
        yield arguments


def _as_passed(array: Any, type: Any) -> Any:
    """A copy, since the function may write to it, with the layout that the type asks for."""
    return Parameter(type).laid_out(array.copy()) if is_memref(type) else array
