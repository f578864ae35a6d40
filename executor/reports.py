"""From a failure in generated code back to the IR: the op, its loops and the calls that led there.

Nothing is recorded while the program runs. The Python stack holds all that a report needs.
"""

import re
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from types import FrameType, TracebackType
from typing import NamedTuple

from xdsl.ir import Operation

from ..analysis.comparisons import AssertedComparison
from ..diagnostics import Diagnostic, Note, Position, position_of
from ..diagnostics.diagnostic import symbol_around
from ..dialects.check import TRUE, Requirement, Term
from ..dialects.check.terms import Atom, apply, term, variable
from ..dialects.names import name_of
from .assertions import describe_comparisons
from .errors import BadResult, CheckFailure, ExecutionError, Frame
from .runtime.limits import LimitReached

_CALLS_SHOWN = 12
_TOO_MANY_DIMENSIONS = re.compile(
    r"maximum supported dimension|up to \d+ dimensions|dimensions must be within|advanced indices"
)
_LOOPS = ("scf.for", "scf.forall", "scf.parallel", "scf.while", "affine.for", "affine.parallel")
_HOW_TO_ALLOW_EMPTY_SLICES = (
    'it touches no element; to allow it, pass --skip empty-slice or skip=["empty-slice"]'
)


class LoopVariable(NamedTuple):
    loop: Operation
    label: str
    name: str


class Place(NamedTuple):
    """What a line of generated code belongs to."""

    op: Operation
    loops: tuple[LoopVariable, ...]


@dataclass(frozen=True)
class Finding:
    """What a sanitizer has found at an op. A call reports it once for each `key`."""

    kind: str
    reason: str
    detail: str
    values: dict[str, int] = field(default_factory=dict[str, int])
    notes: Sequence[Note] = ()
    key: Hashable = None


@dataclass(frozen=True)
class Site:
    """A check in generated code. It reports the values of `leaves`, then of its loop variables."""

    place: Place
    requirement: Requirement
    leaves: Sequence[Atom] = ()
    op_name: str | None = None
    position: Position | None = None
    """Where the op stood before the IR was printed, if the check remembers that."""
    origin: Position | None = None
    describe: Callable[..., Finding] | None = None
    """For a sanitizer: makes the report, from the values of the leaves."""
    comparisons: Sequence[AssertedComparison] = ()
    """For a `cf.assert`, in place of `leaves`: it reports the result and operands of each."""
    note: Atom | None = None
    """The leaf whose value is the number of a note to show, from `Reporter.add_note`."""


@dataclass
class Reporter:
    filename: str
    on_failure: Callable[[CheckFailure], object] | None
    is_checked: bool = False
    """Whether the checks keep every access in bounds, at its right rank."""
    sites: list[Site] = field(default_factory=list[Site])
    places: list[Place | None] = field(default_factory=list[Place | None])
    """By line of the generated code, from 0."""

    notes: list[tuple[Operation, str]] = field(default_factory=list[tuple[Operation, str]])
    reported: set[Hashable] = field(default_factory=set[Hashable])
    """The findings of the current call."""

    def add_finding(self, place: Place, count: int, describe: Callable[..., Finding]) -> int:
        """A site at which a sanitizer passes `count` integers to `describe`."""
        leaves = [atom for number in range(count) for atom in variable(number).atoms()]
        self.sites.append(Site(place, Requirement(TRUE, "", ""), leaves, describe=describe))
        return len(self.sites) - 1

    def add_site(self, op: Operation, kind: str, reason: str) -> int:
        """A check that stands outside generated code. It fails with the number of a note."""
        [note] = variable(0).atoms()
        self.sites.append(Site(Place(op, ()), Requirement(TRUE, kind, reason), [note], note=note))
        return len(self.sites) - 1

    def add_note(self, op: Operation, message: str) -> int:
        """A number above 0, by which a later failure can point at this op."""
        self.notes.append((op, message))
        return len(self.notes)

    def fail(self, number: int, *arguments: int) -> bool:
        """What generated code calls. It returns only if the run keeps going."""
        site, integers = self.sites[number], [int(argument) for argument in arguments]
        finding = site.describe and site.describe(*integers[: len(site.leaves)])
        if finding is not None:
            if (key := (site.place.op, finding.kind, finding.key)) in self.reported:
                return True
            self.reported.add(key)
            site = replace(site, requirement=Requirement(TRUE, finding.kind, finding.reason))
        failure = self._failure(site, integers, finding)
        if self.on_failure is None:
            raise failure
        call_out(self.on_failure, failure)
        return True

    def _failure(self, site: Site, arguments: list[int], finding: Finding | None) -> CheckFailure:
        requirement, known = site.requirement, dict(zip(site.leaves, arguments, strict=False))

        def evaluate(atom: Atom) -> Term:
            if atom in known:
                return term(known[atom])
            return apply(atom.kind, *(part.replace(evaluate) for part in atom.terms))

        values = {name: value.replace(evaluate).constant or 0 for name, value in requirement.values}
        detail = requirement.describe(values)
        if site.comparisons:
            detail, values = describe_comparisons(site.comparisons, arguments)
        iteration = arguments[len(site.leaves) + 3 * len(site.comparisons) :]
        # A call that fails itself is not among those that led to it.
        calls = self._calls(_frames())[1 if site.place.op.name.startswith("func.call") else 0 :]
        trail = [(site.place, iteration), *calls]
        notes = _notes(trail)
        if finding is not None:
            values, detail, notes = finding.values, finding.detail, [*notes, *finding.notes]
        if site.note and (number := known[site.note]):
            notes.insert(0, Note.at(*self.notes[number - 1]))
        if requirement.kind == "empty-slice":
            notes.append(Note(_HOW_TO_ALLOW_EMPTY_SLICES))
        if site.origin not in (None, site.position):
            notes.insert(0, Note("the op comes from here", site.origin))
        op_name = site.op_name or name_of(site.place.op)
        message = f"{op_name}: {requirement.reason}" + (f": {detail}" if detail else "")
        diagnostic = replace(
            Diagnostic.at(site.place.op, requirement.kind, message, notes), op_name=op_name
        )
        if site.position not in (None, diagnostic.position):
            diagnostic = replace(diagnostic, position=site.position)
        stack = [
            Frame(
                symbol_around(place.op),
                diagnostic.position if place is site.place else position_of(place.op),
                tuple((each.label, value) for each, value in zip(place.loops, values, strict=True)),
            )
            for place, values in trail
        ]
        return CheckFailure(diagnostic, requirement.reason, detail, values, stack)

    def _places(self, frames: Iterator[tuple[FrameType, int]]) -> Iterator[tuple[Place, list[int]]]:
        for frame, line in frames:
            if frame.f_code.co_filename == self.filename and (place := self.places[line - 1]):
                variables = frame.f_locals
                loops = tuple(each for each in place.loops if each.name in variables)
                yield Place(place.op, loops), [int(variables[each.name]) for each in loops]

    def _calls(self, frames: Iterator[tuple[FrameType, int]]) -> list[tuple[Place, list[int]]]:
        return [each for each in self._places(frames) if each[0].op.name.startswith("func.call")]

    def explain(self, error: BaseException) -> ExecutionError | None:
        """What a Python error in generated code means for the program."""
        if isinstance(error, TypeError) and self.is_checked and self.on_failure is None:
            # No checked program can cause one, so it is a bug of ours.
            return None
        frames: list[tuple[FrameType, int]] = []
        traceback = error.__traceback__
        while traceback is not None:
            frames.append((traceback.tb_frame, _line_of(traceback)))
            traceback = traceback.tb_next
        ours = (
            f.f_code
            for f, _ in reversed(frames)
            if f.f_code.co_filename == self.filename or f.f_code is call_out.__code__
        )
        if next(ours, None) is call_out.__code__ and not isinstance(error, LimitReached):
            return None
        frames.reverse()
        if (innermost := next(self._places(iter(frames)), None)) is None:
            return None
        calls = self._calls(iter(frames))
        trail = [innermost, *calls[calls[:1] == [innermost] :]]
        op = innermost[0].op
        if isinstance(error, LimitReached):
            compiled = None if error.line is None else self.places[error.line - 1]
            op = _loop_around(op if compiled is None else compiled.op)
            code, cause = error.code, str(error)
        elif isinstance(error, RecursionError):
            code, cause = "call-depth", f"calls are nested more than {len(calls)} deep"
        elif isinstance(error, MemoryError):
            code, cause = "allocation", str(error) or "out of memory"
        elif isinstance(error, BadResult):
            code, cause = "bad-result", str(error)
        elif _TOO_MANY_DIMENSIONS.search(str(error)):
            code, cause = "rank", f"NumPy cannot work at this rank: {error}"
        else:
            code, cause = "unchecked-fault", f"cannot go on: {error}"
        return ExecutionError(Diagnostic.at(op, code, f"{name_of(op)}: {cause}", _notes(trail)))


def _line_of(traceback: TracebackType) -> int:
    """A signal can arrive at a loop's closing jump, to which Python gives no line."""
    lines = traceback.tb_frame.f_code.co_lines()
    return traceback.tb_lineno or max(
        (line for start, _, line in lines if line and start <= traceback.tb_lasti), default=1
    )


def _loop_around(op: Operation) -> Operation:
    """The innermost loop that is or holds the op, or else the op."""
    outer: Operation | None = op
    while outer is not None and outer.name not in _LOOPS:
        outer = outer.parent_op()
    return outer or op


def call_out(function: Callable[..., object], *arguments: object, **options: object) -> object:
    """Call the user's code. Whatever it raises reaches the user unchanged."""
    return function(*arguments, **options)


def _frames() -> Iterator[tuple[FrameType, int]]:
    frame: FrameType | None = sys._getframe()  # pyright: ignore[reportPrivateUsage]
    while frame is not None:
        yield frame, frame.f_lineno
        frame = frame.f_back


def _notes(trail: Sequence[tuple[Place, Sequence[int]]]) -> list[Note]:
    notes: list[Note] = []
    for depth, (place, values) in enumerate(trail[: _CALLS_SHOWN + 1]):
        if depth:
            callee, caller = symbol_around(trail[depth - 1][0].op), symbol_around(place.op)
            notes.append(Note.at(place.op, f"in @{callee}, called from @{caller}"))
        by_loop: dict[Operation, list[str]] = {}
        for each, value in zip(place.loops, values, strict=True):
            by_loop.setdefault(each.loop, []).append(f"{each.label} = {value}")
        notes += (
            Note.at(loop, f"in {name_of(loop)}, at {', '.join(positions)}")
            for loop, positions in reversed(by_loop.items())
            # A loop that we have made of branches has no variable that the user would know.
            if not name_of(loop).endswith("br")
        )
    if len(trail) > _CALLS_SHOWN + 1:
        notes.append(Note(f"and {len(trail) - _CALLS_SHOWN - 1} more calls"))
    return notes
