"""One report for all the parts of a split file."""

from collections import Counter
from dataclasses import dataclass
from textwrap import indent
from typing import Any

from .comparison import Comparison, counted

_JOINED_KEYS = ("faults", "functions", "never_ran", "notes")


@dataclass(frozen=True)
class Parts:
    """The comparisons by the line at which each part begins; by None for a file of one part."""

    comparisons: dict[int | None, Comparison]

    @property
    def worst(self) -> Comparison:
        """The first with a fault; or else the first that is not cleared."""
        return min(self.comparisons.values(), key=lambda each: (each.status != 1, each.ok))

    @property
    def status(self) -> int:
        """The command's exit status."""
        return self.worst.status

    def __str__(self) -> str:
        if None in self.comparisons:
            return str(self.worst)
        lines: list[str] = []
        for line, each in self.comparisons.items():
            lines += [f"the part at line {line}:", indent(str(each), "  ")]
        statuses = Counter(each.status for each in self.comparisons.values())
        lines.append(
            f"{counted(len(self.comparisons), 'part')}: {statuses[0]} cleared, "
            f"{statuses[1]} at fault, {statuses[2]} not compared"
        )
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        """That of the worst part, with the lists of all, and each one's own under `parts`."""
        fields = self.worst.as_json()
        if None in self.comparisons:
            return fields
        parts: list[dict[str, Any]] = [
            {"line": line, **each.as_json()} for line, each in self.comparisons.items()
        ]
        for key in _JOINED_KEYS:
            fields[key] = [item for part in parts for item in part[key]]
        fields["opaque"] = sorted({name for part in parts for name in part["opaque"]})
        return fields | {"parts": parts}
