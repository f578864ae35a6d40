"""One batch of programs through the target, and `compare`'s quick verdict on those that changed."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from xdsl.dialects.builtin import AnyFloat, ModuleOp

from ..compare.driver import Inquiry
from ..compare.functions import Options
from ..compare.pipeline.stages import Stage
from ..compare.proof.question import Budget, Decision, Pair, decide
from ..compare.report.comparison import Comparison
from ..compare.report.fault import Fault
from ..dialects.types import element_type_of
from ..executor import ArgumentError
from ..semantics import functions_in
from ..semantics.conventions import AssumesNoAlias
from ..semantics.table import rule_of
from .changes import NO_CHANGE, Change
from .corpus import Corpus
from .edge_inputs import edge_inputs
from .targets import Rewrite, Target

KINDS = ("wrong value", "undefined behaviour", "invalid IR", "crash")
"""Of findings, the worst first."""
WRONG_CODE = KINDS[:2]

_TRIALS = 7
_TRIALS_FOR_A_NEW_CHANGE = 20
_TIMES_NEW = 3
"""A change counts as new until that many programs with it were compared."""
_SECONDS_PER_PROGRAM = 5.0
_PROOF_BUDGET = Budget(steps=3000, solver_work=30)
_ONE_IN = 8
"""Of the programs that are rewritten as in a finding, one in so many is judged all the same."""

Status = Literal[
    "unread", "failed", "unchanged", "skipped", "compared", "suspect", "undefined", "undecided"
]


@dataclass(frozen=True)
class Judged:
    """What came of one program."""

    number: int
    status: Status
    change: Change = NO_CHANGE
    remark: str = ""
    """For a suspect, its kind. For one that is undecided, why."""
    is_proved: bool = False


@dataclass(frozen=True)
class Batch:
    """Programs to try, with what the hunt knows so far."""

    numbers: Sequence[int]
    deadline: float
    causes: Collection[Change] = ()
    """Those of the wrong code that has been found."""
    compared: Mapping[Change, int] | None = None


def kind_of(fault: Fault) -> str:
    """One of `KINDS`."""
    if fault.kind != "miscompiled":
        return "invalid IR" if fault.kind == "malformed" else "crash"
    is_defined = fault.difference is not None and fault.difference.output is not None
    return "wrong value" if is_defined else "undefined behaviour"


def summary_of(error: Exception) -> str:
    """One line on an error of ours."""
    return f"internal error: {type(error).__name__}: {error}".partition("\n")[0]


def quick_comparison(stages: Sequence[Stage], options: Options) -> Comparison | None:
    """A verdict alone, with no time spent on making a fault plain. None if a proof clears it."""
    options = replace(options, time_budget=_SECONDS_PER_PROGRAM, explains=False, refutes=False)
    before, after, inputs = stages[0].program, stages[-1].program, list(options.inputs)
    if isinstance(before, ModuleOp) and isinstance(after, ModuleOp):
        functions = functions_in(before).values()
        public = [each for each in functions if each.is_public and not each.is_declaration]
        if len(public) == 1:
            decision = _decision(before, after, public[0].name)
            if decision.status == "proved":
                return None
            if decision.arguments is not None:
                inputs.append(decision.arguments)
            inputs += edge_inputs(public[0].argument_types, options.seed)
    try:
        return Inquiry(stages, replace(options, inputs=inputs)).run()
    except ArgumentError:
        # An input that was made without the executor need not fit every type.
        return Inquiry(stages, replace(options, inputs=())).run()


def _decision(before: ModuleOp, after: ModuleOp, name: str) -> Decision:
    """A small proof costs a fifth of loading both programs, and misses no rare input."""
    ops = list(before.walk())
    # Floats that are computed in another way are never proved, and the attempt is slow.
    types = (element_type_of(result.type) for op in ops for result in op.results)
    if any(isinstance(each, AnyFloat) for each in types):
        return Decision("open")
    overlaps = () if any(rule_of(op, AssumesNoAlias) for op in ops) else None
    try:
        return decide(Pair(before, after, name, overlaps), _PROOF_BUDGET)
    except Exception:
        # Testing can still give the verdict.
        return Decision("open")


def judge_batch(batch: Batch, corpus: Corpus, target: Target) -> Iterator[Judged]:
    """As many of the programs as there is time for."""
    texts = [corpus.text(number) for number in batch.numbers]
    for number, rewrite in zip(batch.numbers, target.rewrite(texts, batch.deadline), strict=False):
        change, turn = rewrite.change, number // len(corpus.foci)
        is_known = any(change.includes(cause) for cause in batch.causes)
        if rewrite.fate != "changed":
            yield Judged(number, rewrite.fate)
        elif is_known and (number + turn) % _ONE_IN:
            yield Judged(number, "skipped", change)
        else:
            is_new = batch.compared is not None and batch.compared.get(change, 0) < _TIMES_NEW
            trials = _TRIALS_FOR_A_NEW_CHANGE if is_new else _TRIALS
            # Each program gets inputs of its own, so that many like it add up to a long search.
            yield _judge(number, rewrite, replace(target.options, seed=number, trials=trials))
            if time.monotonic() > batch.deadline:
                return


def _judge(number: int, rewrite: Rewrite, options: Options) -> Judged:
    change = rewrite.change
    try:
        comparison = quick_comparison(rewrite.ends, options)
    except Exception as error:
        # One program that is too much for us must not end the hunt. The report names it.
        return Judged(number, "undecided", change, summary_of(error))
    if comparison is None or comparison.ok:
        return Judged(number, "compared", change, is_proved=comparison is None)
    if (fault := comparison.fault) is not None:
        if not fault.suspects:
            return Judged(number, "unread")
        return Judged(number, "suspect", change, kind_of(fault))
    errors = comparison.errors
    if errors and errors[0].code == "no-valid-input":
        return Judged(number, "undefined", change)
    return Judged(number, "undecided", change, errors[0].message if errors else "")
