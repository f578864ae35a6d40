"""Solves for inputs that take a function where drawn inputs hardly go.

This serves functions that cannot be proved. The run need not be exact, since an input is only a
suggestion: it goes on past the ops that it cannot model, and stops when its steps are spent.
"""

from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from . import ops as ops
from .arguments import SymbolicArguments
from .regions import call
from .run import SymbolicRun
from .solver import Solver
from .terms import FALSE, TRUE, BitVector, both, negated, some, substituted
from .values import NoProof

_STEPS = 12_000
_SOLVER_WORK = 200
_WORK_OF_A_GOAL = 50
_DRAWS = 4


def reaching_inputs(module: ModuleOp, name: str, seed: int) -> Iterator[list[Any]]:
    """Arguments on which a branch, a select or a comparison goes the rare way."""
    run = SymbolicRun(module, _STEPS, is_exact=False)
    try:
        types = run.function(name).argument_types
        arguments = SymbolicArguments(types, _STEPS, is_exact=False)
    except NoProof:
        return
    # Whatever ends the run, the goals that it has met so far stand.
    with suppress(Exception):
        call(run, name, arguments.values(run, types))

    random, solver = Random(seed), Solver(_SOLVER_WORK)
    goals = [each for each in run.goals.values() if each.known is None and not each.is_opaque]
    goals = list(dict.fromkeys(goals))
    for draw in range(_DRAWS if goals else 0):
        goals = _missed_by(arguments.drawn(random, is_small=draw % 2 == 0), goals)
    is_defined = negated(some(each for each in run.faults if not each.is_opaque))
    while goals and is_defined is not FALSE:
        answer = solver.solve(both(is_defined, goals.pop(0)), _WORK_OF_A_GOAL)
        if answer.status == "sat":
            model = arguments.drawn(random) | answer.model
            goals = _missed_by(model, goals)
            yield arguments.concrete(model, random)
        if solver.work <= 0:
            return


def _missed_by(model: dict[BitVector, int], goals: list[BitVector]) -> list[BitVector]:
    rows = zip(goals, substituted(goals, model), strict=True)
    return [goal for goal, holds in rows if holds is not TRUE]
