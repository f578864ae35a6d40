"""A `PassPipeline` callback that names the first pass to break the IR or change its results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import indent
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException

from ..compare.report.excerpts import OpTexts
from ..diagnostics import Diagnostic, render_text
from ..diagnostics.once import warning_once
from ..verifiers.static import Code, StaticVerifiable, verify
from .snapshot import Snapshot

if TYPE_CHECKING:
    from ..compare import Runner
    from ..compare.seams import Baseline
    from ..executor import Function

__all__ = ["PipelineFault", "PipelineWatcher", "Seam"]

SHOWN_OPS = 20

Inputs = Sequence[object] | Callable[["Function"], Sequence[object]]


@dataclass(frozen=True)
class Seam:
    """The place after pass number `number`, counted from 1. Seam 0 is the input."""

    number: int
    pass_name: str | None

    def __str__(self) -> str:
        return "the input" if self.pass_name is None else f"pass {self.number} ({self.pass_name})"


@dataclass(eq=False)
class PipelineFault(DiagnosticException):
    """The first fault in a pipeline, seen at `seam`.

    `suspects` is the guilty pass alone, unless the seams before it could not run, and is empty
    for a fault of the input. `changes` maps the index of an error to its op's text before (None
    if the pass made the op) and after. `diff` shows what a miscompiling pass did.
    """

    summary: str
    seam: Seam
    suspects: Sequence[Seam]
    errors: Sequence[Diagnostic]
    changes: Mapping[int, tuple[str | None, str]] = field(default_factory=lambda: {})
    diff: str = ""

    def __str__(self) -> str:
        lines = [self.summary]
        for index, error in enumerate(self.errors):
            lines.append(render_text(error))
            if index in self.changes:
                before, after = self.changes[index]
                lines += ["  before:", indent(before or "(the pass made this op)", "    ")]
                lines += ["  after:", indent(after, "    ")]
        if self.diff:
            lines += [f"  {self.seam} changed:", indent(self.diff, "    ")]
        return "\n".join(lines)


@dataclass(eq=False, kw_only=True)
class PipelineWatcher:
    """Verifies the module at every seam, and raises a `PipelineFault` at the first fault.

        PassPipeline(passes, PipelineWatcher(inputs=[array])).apply(context, module)

    Given `inputs` (the arguments, or a function from the loaded entry to them), it also calls the
    function `entry` at each seam, and requires that the outcome refine the first, within `rtol` and
    `atol`. `ran` lists the seams where it did, and `skipped` says why it could not at the others.
    If no seam can run, the last one raises the executor's error. `runner` runs the seams that the
    executor cannot, as for `compare`.
    `rules`, `allow_unregistered` and `ignore` go to `verify`, and `skip` and `sanitize` to `load`.
    """

    rules: Sequence[StaticVerifiable] = ()
    allow_unregistered: bool = False
    ignore: Sequence[str] = ()
    inputs: Inputs | None = None
    entry: str | None = None
    skip: Sequence[str] = ()
    rtol: float = 1e-4
    atol: float = 1e-6
    sanitize: Sequence[str] = ("uninitialized", "poison", "race")
    runner: "Runner | None" = None

    seams: list[Seam] = field(init=False, default_factory=list[Seam])
    ran: list[Seam] = field(init=False, default_factory=list[Seam])
    skipped: dict[Seam, str] = field(init=False, default_factory=dict[Seam, str])
    _before: Snapshot | None = field(init=False, default=None, repr=False)
    _warned: set[str] = field(init=False, default_factory=set[str], repr=False)
    _baseline: "Baseline | None" = field(init=False, default=None, repr=False)

    def __call__(
        self, previous: ModulePass | None, module: ModuleOp, following: ModulePass | None
    ) -> None:
        if previous is None:
            self.seams, self.ran, self.skipped = [], [], {}
            self._before = self._baseline = None
        seam = Seam(len(self.seams), None if previous is None else previous.name)
        self.seams.append(seam)
        errors = verify(
            module, rules=self.rules, allow_unregistered=self.allow_unregistered, ignore=self.ignore
        )
        if errors:
            if previous is None:
                raise PipelineFault("the input is malformed", seam, [], errors)
            changes = self._changes(module, errors)
            raise PipelineFault(f"{seam} broke the IR", seam, [seam], errors, changes)
        if self.inputs is not None and (error := self._run(seam, module, following is None)):
            raise self._miscompile(seam, module, error)
        self._before = None if following is None else Snapshot(module)

    def _changes(
        self, module: ModuleOp, errors: Sequence[Diagnostic]
    ) -> dict[int, tuple[str | None, str]]:
        if self._before is None or errors[0].code == Code.BROKEN_LINK:
            return {}
        before, after = (OpTexts(each, is_generic=True) for each in (self._before.module, module))
        changes: dict[int, tuple[str | None, str]] = {}
        for index, error in enumerate(errors[:SHOWN_OPS]):
            if error.op is not None:
                old = self._before.counterpart(error.op)
                changes[index] = old and before.of(old), after.of(error.op)
        return changes

    def _run(self, seam: Seam, module: ModuleOp, is_last: bool) -> Diagnostic | None:
        # Only a watcher with inputs pays for importing the executor.
        from ..compare.backends.interface import CannotRun

        self._baseline = self._baseline or self.baseline()
        try:
            with warning_once(self._warned):
                error = self._baseline.check(module)
        except CannotRun as reason:
            self.skipped[seam] = str(reason)
            if is_last and not self.ran:
                raise reason.__cause__ or reason from None
            return None
        if error is None:
            self.ran.append(seam)
        return error

    def baseline(self) -> "Baseline":
        """What holds one run after another against the first, with this watcher's options."""
        from ..compare.seams import Baseline
        from ..compare.verdict.outcomes import Tolerance

        # Who asks for less than the default tolerance does not want rounding to pass.
        is_tight = self.rtol < PipelineWatcher.rtol or self.atol < PipelineWatcher.atol
        tolerance = Tolerance(self.rtol, self.atol, allows_rounding=not is_tight)
        inputs = () if self.inputs is None else self.inputs
        return Baseline(inputs, self.entry, tolerance, self.skip, self.sanitize, self.runner)

    def _miscompile(self, seam: Seam, module: ModuleOp, error: Diagnostic) -> PipelineFault:
        if not self.ran:
            where = f"after {seam}, the first seam that can run" if seam.number else "on its inputs"
            return PipelineFault(f"the program fails {where}", seam, self.seams[1:], [error])
        suspects = self.seams[self.ran[-1].number + 1 :]
        deed = "changed a result" if error.code == "changed-result" else "made the program fail"
        diff = self._before.difference(module) if self._before else ""
        summary = f"{' or '.join(map(str, suspects))} {deed}"
        return PipelineFault(summary, seam, suspects, [error], diff=diff)
