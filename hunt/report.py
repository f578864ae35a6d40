"""What a hunt found and what it covered, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..diagnostics.render import printable
from .changes import Change
from .judging import KINDS, WRONG_CODE, Judged, Status

_SHOWN_OPS = 8
_LONGEST_EVIDENCE = 150
_NOT_COMPARED: dict[Status, str] = {
    "unchanged": "came back unchanged",
    "skipped": "were rewritten as in a finding, and skipped",
    "unread": "could not be read by the tool, or by us",
    "failed": "made the tool fail",
    "undefined": "had no valid input",
    "undecided": "could not be judged",
}


@dataclass(frozen=True)
class HuntFinding:
    """A small program that a pass gets wrong."""

    kind: str
    """One of "wrong value", "undefined behaviour", "invalid IR" and "crash"."""
    verdict: str
    """That of `compare`."""
    blamed: str
    """The name of the pass."""
    summary: str
    evidence: str
    """Such as "result 0 is 4, and was 0, on %n = 0"."""
    text: str
    ops: int
    number: int
    """Of the program from which it was reduced."""
    input_seed: int
    """The `--seed` with which `compare` shows it."""
    cause: Change
    file: str | None = None

    @property
    def is_wrong_code(self) -> bool:
        return self.kind in WRONG_CODE

    @property
    def rank(self) -> tuple[bool, int, int]:
        """Lower for a better report."""
        return self.input_seed != 0, KINDS.index(self.kind), self.ops

    def has_cause_of(self, other: "HuntFinding") -> bool:
        """Whether the two are likely to show the same bug."""
        is_alike = (self.verdict, self.blamed) == (other.verdict, other.blamed)
        return is_alike and (self.cause.includes(other.cause) or other.cause.includes(self.cause))


def _counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


@dataclass
class HuntReport:
    """The result of a hunt. `str` gives the report."""

    seed: int
    findings: list[HuntFinding] = field(default_factory=list[HuntFinding])
    """The worst first."""
    seconds: float = 0.0
    was_interrupted: bool = False
    notes: list[str] = field(default_factory=list[str])
    statuses: Counter[Status] = field(default_factory=Counter[Status])
    families: Counter[str] = field(default_factory=Counter[str])
    """The programs that were compared, by family."""
    rewritten: Counter[str] = field(default_factory=Counter[str])
    """For each op, the compared programs in which the target replaced or removed one."""
    first_undecided: Judged | None = None
    untriaged: list[int] = field(default_factory=list[int])
    """The numbers of programs that showed wrong code like no finding's, and were not confirmed."""

    def count(self, judged: Judged, family: str) -> None:
        """Add one program."""
        self.statuses[judged.status] += 1
        if judged.status in ("compared", "suspect"):
            self.families[family] += 1
            self.rewritten.update(judged.change.rewritten)
        elif judged.status == "undecided" and self.first_undecided is None:
            self.first_undecided = judged

    @property
    def compared(self) -> int:
        """The programs that the target changed, and that got a verdict."""
        return self.families.total()

    @property
    def ok(self) -> bool:
        """Whether programs were compared, and nothing was found."""
        return self.compared > 0 and not self.findings and not self.untriaged

    def __bool__(self) -> bool:
        return self.ok

    @property
    def status(self) -> int:
        """The command's exit status."""
        if self.findings:
            return 1
        return 0 if self.ok else 2

    @property
    def summary(self) -> str:
        """Such as "2 miscompiles in 3,140 programs, 60 s"."""
        verdicts = Counter(each.verdict for each in self.findings)
        nouns = {
            "miscompiled": ("miscompile",),
            "malformed": ("case of invalid IR", "cases of invalid IR"),
            "crashed": ("crash", "crashes"),
        }
        found = [_counted(verdicts[each], *noun) for each, noun in nouns.items() if verdicts[each]]
        ending = f"{self.seconds:.0f} s" + (", interrupted" if self.was_interrupted else "")
        if not found and not self.compared:
            return f"no program could be compared, {ending}"
        nothing = "nothing confirmed" if self.untriaged else "nothing found"
        return f"{', '.join(found) or nothing} in {_counted(self.compared, 'program')}, {ending}"

    def _lines(self) -> Iterator[str]:
        yield self.summary
        for each in self.findings:
            evidence = each.evidence
            if len(evidence) > _LONGEST_EVIDENCE:
                evidence = evidence[:_LONGEST_EVIDENCE] + " ..."
            yield f"  {each.file or f'program {each.number}'}   {each.ops} ops   {evidence}"
        if self.untriaged:
            numbers = ", ".join(map(str, self.untriaged[:_SHOWN_OPS]))
            yield f"  these programs seem to go wrong, and were not confirmed: {numbers}"
        yield f"tried {_counted(self.statuses.total(), 'program')} with seed {self.seed}"
        if self.families:
            yield f"  compared: {_by_count(self.families)}"
        if self.rewritten:
            yield f"  ops that were rewritten: {_by_count(self.rewritten, _SHOWN_OPS)}"
        for status, why in _NOT_COMPARED.items():
            if self.statuses[status]:
                yield f"  {self.statuses[status]:,} {why}"
        if (first := self.first_undecided) is not None:
            yield f"    such as program {first.number}: {first.remark}"
        yield from (f"  {note}" for note in self.notes)

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def as_json(self) -> dict[str, Any]:
        """The fields of the JSON report."""
        findings = [
            {
                "file": each.file,
                "verdict": each.verdict,
                "kind": each.kind,
                "blamed": each.blamed,
                "evidence": each.evidence,
                "ops": each.ops,
                "program": each.number,
            }
            for each in self.findings
        ]
        return {
            "ok": self.ok,
            "summary": self.summary,
            "compared": self.compared,
            "findings": findings,
            "unconfirmed": self.untriaged,
            "seed": self.seed,
            "seconds": round(self.seconds, 1),
            "interrupted": self.was_interrupted,
            "tried": self.statuses.total(),
            "not_compared": {status: self.statuses[status] for status in _NOT_COMPARED},
            "families": dict(self.families.most_common()),
            "rewritten": dict(self.rewritten.most_common()),
            "notes": self.notes,
            "errors": [],
        }


def _by_count(counts: Counter[str], most: int | None = None) -> str:
    shown = ", ".join(f"{name} {count:,}" for name, count in counts.most_common(most))
    if most is not None and len(counts) > most:
        shown += f", and {len(counts) - most} more"
    return shown
