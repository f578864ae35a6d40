"""Compares one part, in a process whose death or endless run costs only that part."""

import resource
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from ...compare.driver import Inquiry
from ...compare.functions import Options
from ...compare.pipeline.command import Command
from ...compare.pipeline.running import stages_of
from ...compare.pipeline.stages import NoProgram
from ...compare.report.comparison import Comparison
from ...compare.report.fault import Fault
from ...diagnostics import Diagnostic
from ...frontend.processes import ToolStopped
from ...frontend.workers import WorkerDied, Workers
from .results import Blame, PartResult
from .tasks import EXPECTS_ERROR, Task

Repeat = Callable[[Fault, Sequence[str], Sequence[str]], str]
"""Gives the command for a fault, from the words that name the program, and the tool's."""

_BUDGETS_UNTIL_KILLED = 4
"""The search has one, and shrinking another. This is for work that no budget interrupts."""
_SHOWN_NOTES = 2
_TOOL_FAILS = "the tool fails on it"
_OUT_OF_TIME = "time ran out"
_CAUSES = {
    "syntax": "we cannot read it",
    "no-function": "it has nothing to run",
    "no-valid-input": "no input was valid, or within our limits",
    "usage": _TOOL_FAILS,
    "pass-failed": _TOOL_FAILS,
    "killed": _TOOL_FAILS,
    "output-limit": _TOOL_FAILS,
    "too-large": "it is too large to run",
    "timeout": _OUT_OF_TIME,
    "internal": "an internal error",
}


class Judge:
    """Each of an audit's workers has its own copy, which keeps one child to do the work."""

    def __init__(self, options: Options, seconds: float, repeat: Repeat) -> None:
        self._options = replace(options, time_budget=seconds, jobs=1)
        self._seconds = seconds
        self._repeat = repeat
        self._child: Workers[Task, PartResult] | None = None

    def __call__(self, task: Task) -> PartResult:
        start = time.monotonic()
        if self._child is None:
            self._child = Workers(self._within_limits, 1).__enter__()
        try:
            [result] = self._child.map([task])
        except WorkerDied as death:
            self._child.__exit__()
            self._child = None
            message = str(death).partition(";")[0]
            result = task.result("not compared", cause="it passed a hard limit", message=message)
        return replace(result, seconds=round(time.monotonic() - start, 2))

    def _within_limits(self, task: Task) -> PartResult:
        allowed = ceil(time.process_time() + _BUDGETS_UNTIL_KILLED * min(self._seconds, 1e6)) + 10
        _, most = resource.getrlimit(resource.RLIMIT_CPU)
        if most == resource.RLIM_INFINITY or allowed < most:
            resource.setrlimit(resource.RLIMIT_CPU, (allowed, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        try:
            # Warnings about one part would only be noise among thousands.
            with TemporaryDirectory(prefix="xdsl-verify-") as folder, redirect_stderr(StringIO()):
                return self._judge(task, Path(folder))
        except ToolStopped as stop:
            return task.result("not compared", cause=_CAUSES[stop.code], message=stop.message)
        except Exception as error:
            message = f"{type(error).__name__}: {error}".partition("\n")[0]
            return task.result("not compared", cause=_CAUSES["internal"], message=message)

    def _judge(self, task: Task, folder: Path) -> PartResult:
        *earlier, command = (Command(each, self._seconds, folder=folder) for each in task.commands)
        text, name, line = task.part.text, task.file, task.part.line_offset
        for each in earlier:
            done = each.run(each.words, text)
            if done.returncode:
                message = f"{each} exited with status {done.returncode}"
                return task.result("not compared", cause=_TOOL_FAILS, message=message)
            text, name, line = done.stdout, f"<{task.file} after {Path(each.words[0]).name}>", 0

        stages = stages_of(command, text, name, line, self._options.ignore)
        comparison = Inquiry(stages, self._options).run()
        faults = [fault for fault in comparison.faults if fault.suspects]
        if task.may_fail:
            faults = [fault for fault in faults if fault.kind != "malformed"]
        opaque = tuple(comparison.opaque)
        if faults:
            blames = tuple(self._blame(task, fault) for fault in faults)
            return task.result("blamed", blames=blames, opaque=opaque)
        if comparison.ok:
            proved = all(each.proved for each in comparison.functions)
            return task.result(
                "cleared", proved=proved, opaque=opaque, left_out=_left_out(comparison)
            )

        error = comparison.errors[0]
        cause = "it is malformed" if comparison.faults else _cause_of(error, comparison)
        if task.may_fail and (comparison.faults or cause == _TOOL_FAILS):
            return task.result("passed over", cause=EXPECTS_ERROR)
        return task.result("not compared", cause=cause, message=_told(error), opaque=opaque)

    def _blame(self, task: Task, fault: Fault) -> Blame:
        *earlier, tool = task.typed
        part = task.part
        if earlier:
            source = ["cat", task.file]
            if not task.is_whole_file:
                first, last = part.line, part.line_offset + part.text.count(b"\n")
                end = last if part.text.endswith(b"\n") else "$"
                source = ["sed", "-n", f"{first},{end}p", task.file]
            feeders = (shlex.join(words) for words in (source, *earlier))
            repeat = " | ".join([*feeders, self._repeat(fault, ["-"], tool)])
        else:
            place = [] if task.is_whole_file else ["--part", str(part.line)]
            repeat = self._repeat(fault, [task.file, *place], [*tool, *task.split_flag])

        details: list[str] = []
        if fault.input is not None:
            given = [fault.arguments or "no arguments", *fault.input.variant.remarks()]
            details += [f"on {', '.join(given)}", fault.change]
        details += map(_told, fault.errors[:1])
        line = fault.line if fault.line and not earlier else part.line
        guilty = fault.suspects[-1].name
        return Blame(line, fault.kind, guilty, fault.function, fault.summary, details, repeat)


def _told(error: Diagnostic) -> str:
    return "; ".join([error.message, *(note.message for note in error.notes[:_SHOWN_NOTES])])


def _left_out(comparison: Comparison) -> tuple[str, ...]:
    sentences = [text for each in comparison.functions for text in each.tally.left_out]
    sentences += (f"{each.message} ({each.position})" for each in comparison.never_ran)
    return tuple(dict.fromkeys(sentences))


def _cause_of(error: Diagnostic, comparison: Comparison) -> str:
    if error.code in _CAUSES:
        return _CAUSES[error.code]
    if any(each.tally.ran_out_of_time for each in comparison.functions):
        return _OUT_OF_TIME
    if error.code != "not-compared":
        return "our verifier rejects what the tool accepts"
    if isinstance(comparison.last.program, NoProgram):
        return "we cannot read its result"
    if error.op_name is not None:
        return f"we cannot run one of its {error.op_name.partition('.')[0]} ops"
    return "the two ends cannot be matched"
