"""The hunt itself: hands out batches and suspects to the workers, and keeps what comes back.

All that is learnt lives in this process. A task takes along what its worker needs to know.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from pathlib import Path

from ..diagnostics.render import printable
from ..frontend.outputs import replacing
from ..frontend.workers import WorkerDied, Workers
from .changes import Change
from .corpus import Corpus
from .judging import KINDS, WRONG_CODE, Batch, Judged, judge_batch, summary_of
from .report import HuntFinding, HuntReport
from .steering import Steering
from .targets import Target
from .triage import Suspect, triage

_FIRST_BATCH, _FIXED_BATCH, _LARGEST_BATCH = 24, 100, 400
_SECONDS_PER_BATCH = 0.7
_START_UPS_PER_BATCH = 8
"""A batch is to take that many times as long as starting the tool."""
_SHARE_FOR_URGENT, _SHARE_FOR_OTHERS = 0.5, 0.12
"""Of the time, the most that triage may take: of new wrong code, and of all else."""
_SECONDS_TO_REDUCE = 15.0
_OVERTIME = 8.0
"""A suspect that turns up in the last moment is still reduced, for so many seconds."""
_MOST_SUSPECTS, _MOST_NOTES = 500, 5


@dataclass(frozen=True)
class _Answer:
    """What a worker sends back."""

    task: Batch | Suspect
    seconds: float
    judged: list[Judged] = field(default_factory=list[Judged])
    finding: HuntFinding | None = None
    error: str | None = None
    """One of ours, which ended a triage and must not end the hunt."""


class Campaign:
    """One hunt."""

    def __init__(
        self,
        target: Target,
        corpus: Corpus,
        folder: Path | None,
        on_progress: Callable[[HuntReport], object],
    ) -> None:
        """Findings are written to `folder` as they come."""
        self._target = target
        self._corpus = corpus
        self._folder = folder
        self._on_progress = on_progress
        self.report = HuntReport(corpus.seed)
        self._steering = Steering(corpus.foci, corpus.seed, str(target))
        self._batch_size = _FIRST_BATCH
        self._programs_left = inf
        self._suspects: list[Judged] = []
        self._unconfirmed: list[Judged] = []
        self._in_triage: dict[int, Judged] = {}
        self._triaged = Counter[int | Change]()
        """How often in vain: by the known cause that a suspect is like, or else by its focus."""
        self._seconds = {"batches": 0.0, "urgent": 0.0, "others": 0.0}

    def run(self, seconds: float, programs: int | None, jobs: int) -> HuntReport:
        """Hunt for that long, or through that many programs. Ctrl-C ends it early."""
        start = time.monotonic()
        if programs is not None:
            self._programs_left = programs
        try:
            with ExitStack() as cleanup:
                if jobs > 1:
                    answers_to = cleanup.enter_context(Workers(self._work, jobs)).as_completed
                else:
                    answers_to = self._work_here
                for answer in answers_to(self._tasks(start + seconds)):
                    self._take(answer)
                # What the last batches have shown must not go unreported.
                end = time.monotonic() + _OVERTIME if seconds < inf else inf
                while time.monotonic() < end and (suspect := self._next_suspect(end, is_last=True)):
                    self._take(self._work(suspect))
        except KeyboardInterrupt:
            self.report.was_interrupted = True
        except WorkerDied as death:
            if not self.report.findings:
                raise
            self.report.notes.append(f"the hunt ended early: {death}")
        left = [*self._unconfirmed, *self._in_triage.values(), *self._suspects]
        self.report.untriaged = [each.number for each in left if self._is_urgent(each)]
        self.report.seconds = time.monotonic() - start
        return self.report

    def _work(self, task: Batch | Suspect) -> _Answer:
        start = time.monotonic()
        if isinstance(task, Batch):
            judged = list(judge_batch(task, self._corpus, self._target))
            return _Answer(task, time.monotonic() - start, judged)
        try:
            finding = triage(task, self._corpus.text(task.number), self._target)
        except Exception as error:
            return _Answer(task, time.monotonic() - start, error=summary_of(error))
        return _Answer(task, time.monotonic() - start, finding=finding)

    def _work_here(self, tasks: Iterator[Batch | Suspect]) -> Iterator[_Answer]:
        return map(self._work, tasks)

    def _tasks(self, deadline: float) -> Iterator[Batch | Suspect]:
        is_first = True
        while self._programs_left > 0 and (is_first or time.monotonic() < deadline):
            is_first = False
            if suspect := self._next_suspect(deadline + _OVERTIME):
                yield suspect
                continue
            numbers = self._steering.choose(int(min(self._batch_size, self._programs_left)))
            self._programs_left -= len(numbers)
            yield Batch(numbers, deadline, self._causes(), self._steering.compared)

    def _causes(self) -> list[Change]:
        """Those to steer away from. One that needs a `--seed` may yet get a better report."""
        findings = self.report.findings
        return [each.cause for each in findings if each.is_wrong_code and not each.input_seed]

    def _known_cause(self, suspect: Judged) -> Change | None:
        return next((cause for cause in self._causes() if suspect.change.includes(cause)), None)

    def _group_of(self, suspect: Judged) -> int | Change:
        return self._known_cause(suspect) or suspect.number % len(self._corpus.foci)

    def _is_urgent(self, suspect: Judged) -> bool:
        """Whether it shows wrong code that is like no finding's."""
        return suspect.remark in WRONG_CODE and not self._known_cause(suspect)

    def _next_suspect(self, deadline: float, *, is_last: bool = False) -> Suspect | None:
        """The most promising, if triage is within its share of the time."""
        spent, total = self._seconds, sum(self._seconds.values())
        # Suspects that come together mostly share their cause, which the first will reveal.
        busy = {self._is_urgent(each) for each in self._in_triage.values()}

        def is_due(suspect: Judged) -> bool:
            if self._is_urgent(suspect):
                has_time = is_last or spent["urgent"] <= _SHARE_FOR_URGENT * total
                return has_time and True not in busy
            if is_last:
                return not self.report.findings and spent["others"] < _OVERTIME / 2
            # Each try that brought nothing new makes the next one wait longer.
            wait = 2.0 ** self._triaged[self._group_of(suspect)]
            return not busy and spent["others"] + wait <= _SHARE_FOR_OTHERS * total

        def priority(suspect: Judged) -> tuple[object, ...]:
            kind = KINDS.index(suspect.remark) if suspect.remark else len(KINDS)
            in_vain = self._triaged[self._group_of(suspect)]
            return not self._is_urgent(suspect), in_vain, kind, len(suspect.change.ops)

        if not (due := [each for each in self._suspects if is_due(each)]):
            return None
        chosen = min(due, key=priority)
        self._suspects.remove(chosen)
        self._in_triage[chosen.number] = chosen
        if deadline == inf:
            return Suspect(chosen.number, deadline)
        seconds = _SECONDS_TO_REDUCE
        if not self._is_urgent(chosen):
            seconds = min(seconds, max(_SHARE_FOR_OTHERS * total, _OVERTIME / 4))
        return Suspect(chosen.number, min(time.monotonic() + seconds, deadline))

    def _take(self, answer: _Answer) -> None:
        if isinstance(answer.task, Batch):
            self._take_batch(answer)
        else:
            suspect = self._in_triage[answer.task.number]
            self._seconds["urgent" if self._is_urgent(suspect) else "others"] += answer.seconds
            self._triaged[self._group_of(suspect)] += 1
            if answer.finding is not None:
                self._keep(answer.finding)
            elif answer.error is not None or self._is_urgent(suspect):
                self._note_unconfirmed(suspect, answer.error)
            del self._in_triage[suspect.number]
        self._on_progress(self.report)

    def _note_unconfirmed(self, suspect: Judged, error: str | None) -> None:
        if error is not None and suspect.remark in WRONG_CODE:
            self._unconfirmed.append(suspect)
        if len(self.report.notes) < _MOST_NOTES:
            why = error or "it seemed to go wrong in a batch, but did not by itself"
            self.report.notes.append(f"program {suspect.number}: {why}")

    def _take_batch(self, answer: _Answer) -> None:
        self._seconds["batches"] += answer.seconds
        foci = self._corpus.foci
        for each in answer.judged:
            self.report.count(each, foci[each.number % len(foci)].family)
            self._steering.learn(each)
            has_room = self._is_urgent(each) or len(self._suspects) < _MOST_SUSPECTS
            if each.status in ("suspect", "failed") and has_room:
                self._suspects.append(each)
        wanted = max(_SECONDS_PER_BATCH, _START_UPS_PER_BATCH * self._target.start_up_seconds)
        size = len(answer.judged) * wanted / max(answer.seconds, 1e-3)
        if self._programs_left < inf:
            # A hunt of a fixed length is to be repeatable, so the clock has no say.
            size = _FIXED_BATCH
        self._batch_size = int(min(max(size, _FIRST_BATCH), 3 * self._batch_size, _LARGEST_BATCH))

    def _keep(self, finding: HuntFinding) -> None:
        """Add it, unless there is one with the same cause that is as good."""
        findings = self.report.findings
        same = next((each for each in findings if each.has_cause_of(finding)), None)
        if same is not None and same.rank <= finding.rank:
            return
        if self._folder is not None:
            finding = replace(finding, file=same.file if same else self._new_file(self._folder))
            self._write(finding)
        findings[:] = sorted(
            [*(f for f in findings if f is not same), finding], key=lambda f: f.rank[1:]
        )

    def _new_file(self, folder: Path) -> str:
        """The files of earlier hunts stay, and so do those of one that runs beside us."""
        folder.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            try:
                (path := folder / f"{number}.mlir").touch(exist_ok=False)
            except FileExistsError:
                continue
            return str(path)
        raise AssertionError

    def _write(self, finding: HuntFinding) -> None:
        assert finding.file is not None
        header = [
            finding.summary,
            finding.evidence,
            *self._target.header(),
            f"reduced from program {finding.number} of a hunt with seed {self._corpus.seed}",
            f"to repeat: {self._target.repetition(finding.file, finding.input_seed)}",
        ]
        comments = "".join(f"// {printable(line)}\n" for line in header)
        with replacing(finding.file) as file:
            file.write((comments + finding.text).encode(errors="surrogateescape"))
