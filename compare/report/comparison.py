"""What a comparison found, as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any, Literal

from ...diagnostics import Diagnostic, as_json, render_text
from ...diagnostics.render import position_as_json, printable
from ..pipeline.stages import Stage
from ..search.loop import Tally
from ..verdict.outcomes import Difference, Input
from ..verdict.values import Array, literal
from .first_difference import Divergence, Excerpt

_SHOWN_ELEMENTS = 64
_SHOWN_ERRORS = 10
_SHOWN_PLACES = 5


def is_short(array: Array) -> bool:
    """Whether the array is best shown in full, and can be typed."""
    return 0 < array.size <= _SHOWN_ELEMENTS or array.shape == (0,)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


@dataclass(frozen=True)
class Fault:
    """A pass that is at fault, or an input program that is malformed."""

    kind: Literal["miscompiled", "malformed", "crashed"]
    suspects: Sequence[Stage]
    """The guilty pass; or several, if the stages between them cannot run. None for the input."""
    errors: Sequence[Diagnostic] = ()
    function: str | None = None
    input: Input | None = None
    argument_names: Sequence[str] = ()
    difference: Difference | None = None
    divergence: Divergence | None = None
    diff: str = ""
    """What the pass did to the function."""

    @property
    def summary(self) -> str:
        """Such as "pass 2 (cse) miscompiles @main"."""
        who = " or ".join(map(str, self.suspects))
        if not self.suspects:
            return "the input is malformed"
        if not self.suspects[-1].is_pass:
            return (
                f"{who} is malformed"
                if self.function is None
                else f"{who} changes what @{self.function} does"
            )
        deeds = {"miscompiled": f"miscompiles @{self.function}", "malformed": "makes malformed IR"}
        return f"{who} {deeds.get(self.kind, 'crashes')}"

    @property
    def arguments(self) -> str:
        """Such as "%x = [5, 6], %n = 0"."""
        arrays = self.input.arguments if self.input else ()
        return ", ".join(
            f"{name} = {literal(array) if is_short(array) else f'an array of shape {array.shape}'}"
            for name, array in zip(self.argument_names, arrays, strict=True)
        )

    @property
    def change(self) -> str:
        """Such as "%out[2] is 0, and was 6"."""
        if (difference := self.difference) is None or difference.output is None:
            return "the original is defined on this input, and the new program is not"
        kind, _, number = difference.output.partition(" ")
        name = self.argument_names[int(number)] if kind == "argument" else difference.output
        if not difference.index:
            return f"{name} {difference.change}"
        place = (
            f"{name}{list(difference.index)}"
            if name[0] in "%@"
            else f"{name} at {list(difference.index)}"
        )
        others = "" if difference.count.startswith("1 of") else f" ({difference.count} differ)"
        return f"{place} {difference.change}{others}"

    def lines(self) -> Iterator[str]:
        """The report, whose first line is the summary."""
        yield printable(self.summary)
        if self.input is not None:
            given = [f"on {self.arguments}"] if self.arguments else []
            if circumstances := ", ".join([*given, *self.input.variant.remarks()]):
                yield printable(f"  {circumstances}")
            yield printable(f"  {self.change}")
        yield from (indent(render_text(error), "  ") for error in self.errors[:_SHOWN_ERRORS])
        if len(self.errors) > _SHOWN_ERRORS:
            yield f"  and {len(self.errors) - _SHOWN_ERRORS} more errors"
        if (divergence := self.divergence) is not None:
            yield f"  the first value that differs: {divergence.change}"
            for label, excerpt in (("before", divergence.before), ("after", divergence.after)):
                if excerpt is not None:
                    yield printable(
                        f"  {label}, at {excerpt.position}:" if excerpt.position else f"  {label}:"
                    )
                    yield indent(excerpt.text, "    ")
        if self.diff:
            yield "  what changed:"
            yield indent(self.diff, "    ")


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

    def lines(self, is_whole: bool) -> Iterator[str]:
        """`is_whole` is whether that was the whole pipeline."""
        tally = self.tally
        if tally.compared:
            amount = _count(tally.compared, "input")
            amount = f"every valid input ({tally.compared})" if tally.is_exhaustive else amount
            span = "" if is_whole else f"all is well from {self.first} up to {self.last}, "
            details = [f"@{self.function}: {span}compared on {amount}"]
            if tally.rounded:
                details.append(f"on {tally.rounded}, floats differ by rounding")
            if tally.all_undefined:
                details.append(f"on {tally.all_undefined}, the original defines no element")
            yield "; ".join(details)
        elif tally.dropped:
            yield f"@{self.function}: compared on no input"
        for reason, number in tally.dropped.most_common():
            yield f"  {_count(number, 'input')} dropped: {reason}"


@dataclass
class Comparison:
    """The verdict on a pipeline. `str` gives the report."""

    first: Stage
    last: Stage
    fault: Fault | None = None
    functions: list[Compared] = field(default_factory=list[Compared])
    problems: list[Diagnostic] = field(default_factory=list[Diagnostic])
    """What kept it from a verdict, beside the problems of single functions."""
    never_ran: list[Diagnostic] = field(default_factory=list[Diagnostic])
    notes: list[str] = field(default_factory=list[str])

    @property
    def errors(self) -> list[Diagnostic]:
        """The fault's errors, or else all problems."""
        if self.fault is not None:
            return list(self.fault.errors)
        return list(
            dict.fromkeys([*self.problems, *(e for f in self.functions for e in f.problems)])
        )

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
        return 0 if self.ok else 2 if self.fault is None else 1

    @property
    def blamed(self) -> Stage | None:
        """The first stage at which the fault shows, with its `number` and `name`."""
        return self.fault.suspects[-1] if self.fault and self.fault.suspects else None

    def __str__(self) -> str:
        if self.fault is not None:
            return "\n".join(
                [*self.fault.lines(), *(printable(f"  {note}") for note in self.notes)]
            )
        subject = (
            f"the result of {_count(self.last.number, 'pass').replace('passs', 'passes')}"
            if self.last.is_pass
            else self.last
        )
        lines = [
            f"ok: {subject} refines {self.first}"
            if self.ok
            else f"cannot tell whether {subject} refines {self.first}"
        ]
        for each in self.functions:
            lines += (
                f"  {line}"
                for line in each.lines((each.first, each.last) == (self.first, self.last))
            )
        for missed in self.never_ran[:_SHOWN_PLACES]:
            lines.append(f"  {missed.position or f'@{missed.function}'}: {missed.message}")
        if len(self.never_ran) > _SHOWN_PLACES:
            lines.append(
                f"  and {_count(len(self.never_ran) - _SHOWN_PLACES, 'more place')} that never ran"
            )
        lines += (f"  {note}" for note in self.notes)
        return "\n".join([*map(printable, lines), *map(render_text, self.errors[:_SHOWN_ERRORS])])

    def as_json(self) -> dict[str, Any]:
        """The fields of the JSON report."""
        fault = self.fault
        difference, divergence = fault and fault.difference, fault and fault.divergence
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "summary": str(self).partition("\n")[0],
            "blamed": _stage_as_json(self.blamed),
            "suspects": [_stage_as_json(each) for each in fault.suspects] if fault else [],
            "function": fault and fault.function,
            "input": fault
            and fault.input
            and [
                {
                    "name": name,
                    "dtype": str(array.dtype),
                    "shape": array.shape,
                    "literal": literal(array) if is_short(array) else None,
                }
                for name, array in zip(fault.argument_names, fault.input.arguments, strict=True)
            ],
            "difference": fault
            and difference
            and {"message": fault.change, "output": difference.output, "index": difference.index},
            "first_value": divergence
            and {
                "change": divergence.change,
                "before": _excerpt_as_json(divergence.before),
                "after": _excerpt_as_json(divergence.after),
            },
            "diff": fault and fault.diff,
            "functions": [
                {
                    "name": each.function,
                    "from": _stage_as_json(each.first),
                    "up_to": _stage_as_json(each.last),
                    "compared": each.tally.compared,
                    "rounded": each.tally.rounded,
                    "all_undefined": each.tally.all_undefined,
                    "dropped": each.tally.dropped,
                    "exhaustive": each.tally.is_exhaustive,
                    "out_of_time": each.tally.ran_out_of_time,
                }
                for each in self.functions
            ],
            "never_ran": list(map(as_json, self.never_ran)),
            "notes": self.notes,
            "errors": list(map(as_json, self.errors)),
        }


def _stage_as_json(stage: Stage | None) -> dict[str, Any] | None:
    return stage and {"number": stage.number, "name": stage.name}


def _excerpt_as_json(excerpt: Excerpt | None) -> dict[str, Any] | None:
    return excerpt and {"location": position_as_json(excerpt.position), "op": excerpt.text}
