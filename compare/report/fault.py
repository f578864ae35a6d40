"""A pass that is at fault, with its evidence, as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import Any, Literal

from ...diagnostics import Diagnostic, render_text
from ...diagnostics.render import position_as_json, printable
from ..pipeline.stages import Stage
from ..verdict.outcomes import Difference, Input
from ..verdict.values import Array, literal
from .first_difference import Divergence, Excerpt

_SHOWN_ELEMENTS = 64
SHOWN_ERRORS = 10


def is_short(array: Array) -> bool:
    """Whether the array is best shown in full, and can be typed."""
    return 0 < array.size <= _SHOWN_ELEMENTS or array.shape == (0,)


@dataclass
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
    line: int | None = None
    """Where the function stands in the original."""
    repeat: str | None = None
    """A command that shows it again."""

    @property
    def summary(self) -> str:
        """Such as "pass 2 (cse) miscompiles @main"."""
        if not self.suspects:
            return "the input is malformed"
        who = " or ".join(map(str, self.suspects))
        is_pass = self.suspects[-1].is_pass
        if self.kind == "crashed":
            return f"{who} crashes"
        if self.kind == "malformed":
            return f"{who} makes malformed IR" if is_pass else f"{who} is malformed"
        if is_pass:
            return f"{who} miscompiles @{self.function}"
        return f"{who} changes what @{self.function} does"

    @property
    def arguments(self) -> str:
        """Such as "%x = [5, 6], %n = 0"."""
        shown: list[str] = []
        for name, array in self._named_arguments():
            value = literal(array) if is_short(array) else f"an array of shape {array.shape}"
            shown.append(f"{name} = {value}")
        return ", ".join(shown)

    def _named_arguments(self) -> list[tuple[str, Array]]:
        if self.input is None:
            return []
        return list(zip(self.argument_names, self.input.arguments, strict=True))

    @property
    def change(self) -> str:
        """Such as "%out[2] is 0, and was 6"."""
        difference = self.difference
        if difference is None or difference.output is None:
            return "the original is defined on this input, and the new program is not"
        place = difference.output
        kind, _, number = place.partition(" ")
        if kind == "argument" and number.isdecimal():
            place = self.argument_names[int(number)]
        if not difference.index:
            return f"{place} {difference.change}"
        if place[0] not in "%@":
            place += " at "
        change = f"{place}{list(difference.index)} {difference.change}"
        if difference.count.startswith("1 of"):
            return change
        return f"{change} ({difference.count} differ)"

    def headlines(self) -> Iterator[str]:
        """The summary, the input, and what differs on it."""
        yield printable(self.summary)
        if self.input is not None:
            given = [f"on {self.arguments}"] if self.arguments else []
            if circumstances := ", ".join([*given, *self.input.variant.remarks()]):
                yield printable(f"  {circumstances}")
            yield printable(f"  {self.change}")

    def lines(self) -> Iterator[str]:
        """The whole report."""
        yield from self.headlines()
        for error in self.errors[:SHOWN_ERRORS]:
            yield indent(render_text(error), "  ")
        if len(self.errors) > SHOWN_ERRORS:
            yield f"  and {len(self.errors) - SHOWN_ERRORS} more errors"
        if (divergence := self.divergence) is not None:
            yield f"  the first value that differs: {divergence.change}"
            for label, excerpt in (("before", divergence.before), ("after", divergence.after)):
                if excerpt is not None:
                    place = f", at {excerpt.position}" if excerpt.position else ""
                    yield printable(f"  {label}{place}:")
                    yield indent(excerpt.text, "    ")
        if self.diff:
            yield "  what changed:"
            yield indent(self.diff, "    ")
        if self.repeat is not None:
            yield printable(f"  to repeat: {self.repeat}")


def fault_as_json(fault: Fault | None) -> dict[str, Any]:
    """The keys of a report that describe its fault. Without one they are there, and empty."""
    fields: dict[str, Any] = dict.fromkeys(
        ("blamed", "suspects", "function", "input", "difference", "first_value", "diff")
    )
    if fault is None:
        return fields | {"suspects": []}
    fields["suspects"] = [stage_as_json(each) for each in fault.suspects]
    fields["function"] = fault.function
    fields["diff"] = fault.diff
    if fault.suspects:
        fields["blamed"] = stage_as_json(fault.suspects[-1])
    if fault.input is not None:
        fields["input"] = list(map(_argument_as_json, fault.argument_names, fault.input.arguments))
    if (difference := fault.difference) is not None:
        fields["difference"] = {
            "message": fault.change,
            "output": difference.output,
            "index": difference.index,
        }
    if (divergence := fault.divergence) is not None:
        fields["first_value"] = {
            "change": divergence.change,
            "before": _excerpt_as_json(divergence.before),
            "after": _excerpt_as_json(divergence.after),
        }
    return fields


def stage_as_json(stage: Stage | None) -> dict[str, Any] | None:
    """Its number and name."""
    return stage and {"number": stage.number, "name": stage.name}


def _argument_as_json(name: str, array: Array) -> dict[str, Any]:
    return {
        "name": name,
        "dtype": str(array.dtype),
        "shape": array.shape,
        "literal": literal(array) if is_short(array) else None,
    }


def _excerpt_as_json(excerpt: Excerpt | None) -> dict[str, Any] | None:
    return excerpt and {"location": position_as_json(excerpt.position), "op": excerpt.text}
