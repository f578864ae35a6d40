"""What a comparison found, as text and as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ...diagnostics import Diagnostic, as_json, render_text
from ...diagnostics.render import printable
from ..pipeline.stages import Stage
from ..search.loop import Tally
from .fault import SHOWN_ERRORS, Fault, fault_as_json, stage_as_json

_SHOWN_PLACES = 5


def counted(number: int, noun: str) -> str:
    """Such as "1 input" or "2 passes"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}es" if noun.endswith("s") else f"{number} {noun}s"


@dataclass
class Compared:
    """How far one function was compared without a difference."""

    function: str
    tally: Tally = field(default_factory=Tally)
    first: Stage | None = None
    last: Stage | None = None
    """The stages that were compared."""
    problems: list[Diagnostic] = field(default_factory=list[Diagnostic])
    """Why these are not the two ends, or why no input was compared."""
    proved: bool = False
    """Whether `last` refines `first` on every input, and not only on those that were tried."""
    undefined_by: Diagnostic | None = None
    """What leaves the original without a defined element, if that is so on every input."""

    def lines(self, is_whole: bool) -> Iterator[str]:
        """`is_whole` is whether that was the whole pipeline."""
        tally = self.tally
        if self.proved or tally.compared:
            span = "" if is_whole else f"all is well from {self.first} up to {self.last}, "
            yield f"@{self.function}: {span}{self._evidence()}"
        elif tally.dropped:
            yield f"@{self.function}: compared on no input"
        if (cause := self.undefined_by) is not None:
            for remark in (cause, *cause.notes):
                place = f"{remark.position}: " if remark.position else ""
                yield f"  {place}{remark.message}"
        if not self.proved:
            for reason, number in tally.dropped.most_common():
                yield f"  {counted(number, 'input')} dropped: {reason}"
        for sentence in tally.left_out:
            yield f"  {sentence}"

    def _evidence(self) -> str:
        tally = self.tally
        if self.proved:
            details = ["proved"]
        elif tally.is_exhaustive:
            details = [f"tested on every valid input ({tally.compared})"]
        else:
            details = [f"tested on {counted(tally.compared, 'input')}"]
        if tally.rounded:
            details.append(f"on {tally.rounded}, floats differ by rounding")
        if tally.all_undefined:
            details.append(f"on {tally.all_undefined}, the original defines no element")
        return "; ".join(details)

    def as_json(self) -> dict[str, Any]:
        """One of the report's `functions`."""
        return {
            "name": self.function,
            "from": stage_as_json(self.first),
            "up_to": stage_as_json(self.last),
            "proved": self.proved,
            "compared": self.tally.compared,
            "rounded": self.tally.rounded,
            "all_undefined": self.tally.all_undefined,
            "undefined_by": self.undefined_by and as_json(self.undefined_by),
            "dropped": self.tally.dropped,
            "left_out": self.tally.left_out,
            "exhaustive": self.tally.is_exhaustive,
            "out_of_time": self.tally.ran_out_of_time,
        }


@dataclass
class Comparison:
    """The verdict on a pipeline. `str` gives the report."""

    first: Stage
    last: Stage
    faults: list[Fault] = field(default_factory=list[Fault])
    """One for each function that is miscompiled, and one for a pass that gave no program."""
    functions: list[Compared] = field(default_factory=list[Compared])
    """Those without a fault."""
    problems: list[Diagnostic] = field(default_factory=list[Diagnostic])
    """What kept it from a verdict, beside the problems of single functions."""
    never_ran: list[Diagnostic] = field(default_factory=list[Diagnostic])
    opaque: list[str] = field(default_factory=list[str])
    """The names of the ops that have no meaning for us, and were taken as external calls."""
    notes: list[str] = field(default_factory=list[str])

    @property
    def fault(self) -> Fault | None:
        """The first of the faults."""
        return self.faults[0] if self.faults else None

    @property
    def doubts(self) -> list[Diagnostic]:
        """All that was not compared, and why."""
        of_functions = (problem for each in self.functions for problem in each.problems)
        return list(dict.fromkeys([*self.problems, *of_functions]))

    @property
    def errors(self) -> list[Diagnostic]:
        """The fault's errors, or else all problems."""
        return self.doubts if self.fault is None else list(self.fault.errors)

    @property
    def verdict(self) -> Literal["refines", "miscompiled", "malformed", "crashed", "inconclusive"]:
        """ "refines" only if every function was compared from end to end."""
        if self.fault is not None:
            return self.fault.kind
        return "inconclusive" if self.errors or not self.functions else "refines"

    @property
    def ok(self) -> bool:
        """Whether the verdict is "refines"."""
        return self.verdict == "refines"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def status(self) -> int:
        """The command's exit status."""
        if self.faults:
            return 1
        return 0 if self.ok else 2

    @property
    def blamed(self) -> Stage | None:
        """The first stage at which the fault shows, with its `number` and `name`."""
        return self.fault.suspects[-1] if self.fault and self.fault.suspects else None

    @property
    def summary(self) -> str:
        """The report's first line."""
        if self.fault is not None:
            return printable(self.fault.summary)
        subject = str(self.last)
        if self.last.is_pass:
            subject = f"the result of {counted(self.last.number, 'pass')}"
        opening = "ok:" if self.ok else "cannot tell whether"
        return printable(f"{opening} {subject} refines {self.first}")

    def __str__(self) -> str:
        lines = [line for fault in self.faults for line in fault.lines()]
        details: list[str] = []
        if not self.faults:
            lines.append(self.summary)
            details += self._coverage()
        if self.opaque:
            details.append(f"taken as opaque: {', '.join(self.opaque)}")
        lines += (printable(f"  {line}") for line in (*details, *self.notes))
        doubts = self.doubts
        lines += map(render_text, doubts[:SHOWN_ERRORS])
        if len(doubts) > SHOWN_ERRORS:
            lines.append(f"and {counted(len(doubts) - SHOWN_ERRORS, 'more error')}")
        return "\n".join(lines)

    def _coverage(self) -> Iterator[str]:
        for each in self.functions:
            yield from each.lines(is_whole=(each.first, each.last) == (self.first, self.last))
        for missed in self.never_ran[:_SHOWN_PLACES]:
            yield f"{missed.position or f'@{missed.function}'}: {missed.message}"
        if (more := len(self.never_ran) - _SHOWN_PLACES) > 0:
            yield f"and {counted(more, 'more place')} that never ran"

    def as_json(self) -> dict[str, Any]:
        """The fields of the JSON report."""
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "summary": self.summary,
            **fault_as_json(self.fault),
            "faults": [
                {
                    "verdict": each.kind,
                    "summary": each.summary,
                    **fault_as_json(each),
                    "errors": list(map(as_json, each.errors)),
                    "repeat": each.repeat,
                }
                for each in self.faults
            ],
            "functions": [each.as_json() for each in self.functions],
            "never_ran": list(map(as_json, self.never_ran)),
            "opaque": self.opaque,
            "notes": self.notes,
            "errors": list(map(as_json, self.errors)),
        }
