"""What came of one part of a test under one pipeline. Workers send these, so they hold no IR."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["cleared", "blamed", "not compared", "passed over"]


@dataclass
class Blame:
    """One fault of a pass."""

    line: int
    verdict: str
    blamed: str
    """The name of the pass."""
    function: str | None
    summary: str
    details: list[str]
    repeat: str
    is_known: bool = False
    """Whether the baseline has it."""


@dataclass(frozen=True)
class PartResult:
    """The verdict on a part."""

    file: str
    line: int
    command: str
    status: Status
    cause: str = ""
    """Why it was not compared, in words that are the same for all such parts."""
    message: str = ""
    """The same for this part alone."""
    blames: tuple[Blame, ...] = ()
    proved: bool = False
    """Whether each of its functions was proved."""
    opaque: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """What the search did not try."""
    digest: str = ""
    """Of its text without comments."""
    seconds: float = 0.0

    @property
    def new_blames(self) -> list[Blame]:
        """Those that fail the audit."""
        return [each for each in self.blames if not each.is_known]
