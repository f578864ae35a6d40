"""From a suspect to a finding: reduce it, confirm it as `compare` would, and name its cause."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from xdsl.dialects.builtin import ModuleOp

from ..compare.driver import Inquiry
from ..compare.functions import Options
from ..compare.pipeline.stages import NoProgram, Stage
from ..compare.reduce import edits
from ..compare.reduce.edits import Edit
from ..compare.reduce.reducer import edits_of_op, text_of
from ..compare.reduce.structure import entry_points, is_unused, plain_ops, size_of, unused_symbols
from ..compare.report.fault import Fault
from .changes import Change, op_names
from .judging import KINDS, WRONG_CODE, kind_of, quick_comparison
from .report import HuntFinding
from .targets import Rewrite, Target

_TRIALS_TO_FIND_AGAIN = 64
_TRIALS_WHILE_REDUCING = 16
_SECONDS_TO_CONFIRM = 30.0
_CANDIDATES_AT_ONCE = 32


@dataclass(frozen=True)
class Suspect:
    """A program that went wrong in a batch."""

    number: int
    deadline: float
    """For reducing it."""


def triage(suspect: Suspect, text: str, target: Target) -> HuntFinding | None:
    """None if the program, tried alone, shows no fault: a tool may refuse what it likes."""
    stages = target.quick_stages(text)
    options = replace(target.options, seed=suspect.number, trials=_TRIALS_TO_FIND_AGAIN)
    fault, module = _quick_fault(stages, options), stages[0].program
    if fault is None or not fault.suspects or not isinstance(module, ModuleOp):
        return None
    reducer = _BatchReducer(module, fault, target, suspect)
    reducer.run()
    reduced = _without_module(target.printed(text_of(reducer.best)))
    # Seed 0 is what `compare FILE -- COMMAND` uses. The program as it was is the last resort.
    for seed, candidate in product((0, suspect.number), (reduced, text)):
        stages = target.stages(candidate)
        options = replace(target.options, seed=seed, time_budget=_SECONDS_TO_CONFIRM)
        confirmed = Inquiry(stages, options).run().fault
        if confirmed and confirmed.kind == fault.kind and isinstance(stages[0].program, ModuleOp):
            return HuntFinding(
                kind=kind_of(confirmed),
                verdict=confirmed.kind,
                blamed=confirmed.suspects[-1].name,
                summary=confirmed.summary,
                evidence=_evidence(confirmed),
                text=candidate,
                ops=size_of(stages[0].program)[0] - 1,
                number=suspect.number,
                input_seed=seed,
                cause=_cause(confirmed, candidate, target),
            )
    return None


def _quick_fault(stages: Sequence[Stage], options: Options) -> Fault | None:
    # An edit may give a program that is too much for us. That is no reason to lose the fault.
    with suppress(Exception):
        if (comparison := quick_comparison(stages, options)) is not None:
            return comparison.fault
    return None


def _without_module(text: str) -> str:
    """A file needs no `builtin.module` around it, and reads better without."""
    lines = text.strip().splitlines()
    if lines[0] not in ("builtin.module {", "module {") or lines[-1] != "}":
        return text
    return "".join(f"{line.removeprefix('  ')}\n" for line in lines[1:-1])


def _evidence(fault: Fault) -> str:
    if fault.input is None:
        error = fault.errors[0]
        said = [
            note.message for note in error.notes if re.search("error|Error|Exception", note.message)
        ]
        line = (said[-1] if said else error.message).partition("\n")[0]
        return re.sub(r"^\S+:\d+:\d+: error: ", "", line)
    change = fault.change
    if fault.errors:
        change = f"the new program fails: {fault.errors[0].message}"
    given = ", ".join(filter(None, [fault.arguments, *fault.input.variant.remarks()]))
    return f"{change}, on {given}" if given else change


def _cause(fault: Fault, text: str, target: Target) -> Change:
    if kind_of(fault) in WRONG_CODE:
        return next(target.rewrite([text], float("inf"))).change
    # There is no result to look at. The ops that it takes must do, and what the tool says.
    message = re.sub(r"\d+|%\w+|<[^>]*>", "", _evidence(fault))
    says_why = "the tool died" not in message
    return Change(frozenset(op_names(text)), frozenset([message] if says_why else []))


def _edited_copies(module: ModuleOp) -> Iterator[ModuleOp]:
    """Each smaller program that one edit makes. Those that are not valid the target will reject."""
    choices: list[Edit] = [lambda _: True]
    choices += (partial(edits.drop_symbols, [at]) for at in range(len(unused_symbols(module))))
    for at, function in enumerate(entry_points(module)):
        end = edits.only_exit(function)
        results = range(len(end.operands) if end else 0)
        choices += (partial(edits.drop_results, at, [result]) for result in results)
    for number, op in enumerate(plain_ops(module)):
        if is_unused(op):
            choices.append(partial(edits.drop_ops, [number], sweeps=False))
        choices += edits_of_op(number, op)
    size = size_of(module)
    for edit in choices:
        copy = module.clone()
        if not edit(copy):
            continue
        # With and without what is dead, since a pass may stumble over just that.
        swept = copy.clone()
        for each in (swept, copy) if edits.drop_dead_ops(swept) else (copy,):
            edits.drop_unused_arguments(each)
            if size_of(each) < size and entry_points(each):
                yield each


class _BatchReducer:
    """Takes the smallest of all edits that keeps the fault, again and again.

    `reduce` is made for large programs, and would start the tool once for each edit. These are so
    small that the tool can get all their edits in one batch.
    """

    def __init__(self, module: ModuleOp, fault: Fault, target: Target, suspect: Suspect) -> None:
        self.best = module
        self._fault = fault
        self._target = target
        self._suspect = suspect
        self._tried: set[str] = set()

    def run(self) -> None:
        while time.monotonic() < self._suspect.deadline:
            for candidate, text, rewrite in self._rewritten_edits():
                self._tried.add(text)
                if fault := self._fault_in(candidate, text, rewrite):
                    self.best, self._fault = candidate, fault
                    break
                if time.monotonic() > self._suspect.deadline:
                    return
            else:
                return

    def _rewritten_edits(self) -> Iterator[tuple[ModuleOp, str, Rewrite]]:
        candidates = sorted(_edited_copies(self.best), key=size_of)
        for start in range(0, len(candidates), _CANDIDATES_AT_ONCE):
            batch = {
                text_of(each): each for each in candidates[start : start + _CANDIDATES_AT_ONCE]
            }
            texts = [text for text in batch if text not in self._tried]
            rewrites = self._target.rewrite(texts, self._suspect.deadline)
            for text, rewrite in zip(texts, rewrites, strict=False):
                yield batch[text], text, rewrite

    def _fault_in(self, candidate: ModuleOp, text: str, rewrite: Rewrite) -> Fault | None:
        """One that is no milder than the fault so far."""
        if self._fault.kind != "miscompiled":
            if rewrite.fate in ("unread", "unchanged"):
                return None
            made = (rewrite.ends or self._target.quick_stages(text))[-1].program
            is_same = isinstance(made, NoProgram) and made.kind == self._fault.kind
            return self._fault if is_same else None
        if rewrite.fate != "changed":
            return None
        options = replace(
            self._target.options,
            seed=self._suspect.number,
            trials=_TRIALS_WHILE_REDUCING,
            inputs=self._known_input(candidate),
        )
        fault = _quick_fault(rewrite.ends, options)
        if fault and KINDS.index(kind_of(fault)) <= KINDS.index(kind_of(self._fault)):
            return fault
        return None

    def _known_input(self, candidate: ModuleOp) -> list[list[object]]:
        """The failing input, if the candidate has no new argument. It may be one among billions."""
        functions = entry_points(candidate)
        if self._fault.input is None or not functions:
            return []
        known = dict(zip(self._fault.argument_names, self._fault.input.arguments, strict=True))
        names = [f"%{each.name_hint}" for each in functions[-1].regions[0].blocks[0].args]
        return [[known[name] for name in names]] if known.keys() >= set(names) else []
