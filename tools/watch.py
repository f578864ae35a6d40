"""A `PassPipeline` callback that names the first pass to break the IR or change its results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from textwrap import indent
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException

from ..compare.report.excerpts import OpTexts
from ..diagnostics import Diagnostic, render_text
from ..diagnostics.once import warning_once
from ..semantics.functions import entry_among, functions_in
from ..verifiers.static import Code, StaticVerifiable, verify
from .snapshot import Snapshot

if TYPE_CHECKING:
    from ..compare import Comparison, Runner
    from ..compare.backends.interface import Callee

__all__ = ["PipelineFault", "PipelineWatcher", "Seam"]

SHOWN_OPS = 20

Inputs = Sequence[object] | Callable[["Callee"], Sequence[object]]


class NotCompared(Exception):
    """Why `compare` cannot tell whether a seam is right."""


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

    Given `inputs` (the arguments, or a function from the loaded entry to them), it also has
    `compare` hold the function `entry` at each seam against the first, on that input. `ran` lists
    the seams where it did, and `skipped` says why it could not at the others. If no seam can run,
    the last one raises the executor's error. `rtol`, `atol` and `runner` are as for `compare`.
    `rules`, `allow_unregistered` and `ignore` go to `verify`, and `skip` and `sanitize` to `load`.
    """

    rules: Sequence[StaticVerifiable] = ()
    allow_unregistered: bool = False
    ignore: Sequence[str] = ()
    inputs: Inputs | None = None
    entry: str | None = None
    skip: Sequence[str] = ()
    rtol: float = 0.0
    atol: float = 0.0
    sanitize: Sequence[str] = ("uninitialized", "poison", "race")
    runner: "Runner | None" = None

    seams: list[Seam] = field(init=False, default_factory=list[Seam])
    ran: list[Seam] = field(init=False, default_factory=list[Seam])
    skipped: dict[Seam, str] = field(init=False, default_factory=dict[Seam, str])
    _before: Snapshot | None = field(init=False, default=None, repr=False)
    _warned: set[str] = field(init=False, default_factory=set[str], repr=False)
    _first: ModuleOp | None = field(init=False, default=None, repr=False)

    def __call__(
        self, previous: ModulePass | None, module: ModuleOp, following: ModulePass | None
    ) -> None:
        if previous is None:
            self.seams, self.ran, self.skipped = [], [], {}
            self._before = self._first = None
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
        # The first seam that can run is held against itself. Later passes change the module.
        first = module.clone() if self._first is None else self._first
        try:
            with warning_once(self._warned):
                error = self.difference(first, first if self._first is None else module)
        except NotCompared as reason:
            self.skipped[seam] = str(reason)
            if is_last and not self.ran:
                raise reason.__cause__ or reason from None
            return None
        if error is None:
            self._first = first
            self.ran.append(seam)
        return error

    def difference(self, original: ModuleOp, later: ModuleOp) -> Diagnostic | None:
        """What `compare` finds wrong with `later`, on the inputs. Raises `NotCompared`."""
        # Only a watcher with inputs pays for importing the executor.
        from ..compare.driver import Inquiry
        from ..compare.functions import Options
        from ..compare.pipeline.stages import Stage, of_module
        from ..executor import ArgumentError

        stages = [
            Stage(0, "the first program", partial(of_module, original, self.ignore), is_pass=False),
            Stage(1, "this program", partial(of_module, later, self.ignore), is_pass=False),
        ]
        try:
            options = Options(
                entry=self.entry or _default_entry(original),
                inputs=[() if self.inputs is None else self.inputs],
                trials=0,
                rtol=self.rtol,
                atol=self.atol,
                skip=self.skip,
                ignore=self.ignore,
                runner=self.runner,
                sanitize=self.sanitize,
                explains=False,
            )
            return _error_in(Inquiry(stages, options).run())
        except ArgumentError as error:
            raise NotCompared(str(error).partition("\n")[0]) from error

    def _miscompile(self, seam: Seam, module: ModuleOp, error: Diagnostic) -> PipelineFault:
        if not self.ran:
            where = f"after {seam}, the first seam that can run" if seam.number else "on its inputs"
            return PipelineFault(f"the program fails {where}", seam, self.seams[1:], [error])
        suspects = self.seams[self.ran[-1].number + 1 :]
        deed = "changed a result" if error.code == "changed-result" else "made the program fail"
        diff = self._before.difference(module) if self._before else ""
        summary = f"{' or '.join(map(str, suspects))} {deed}"
        return PipelineFault(summary, seam, suspects, [error], diff=diff)


def _default_entry(module: ModuleOp) -> str:
    from ..executor import ArgumentError

    try:
        return entry_among(list(functions_in(module).values())).name
    except LookupError as error:
        raise ArgumentError(error.args[0]) from None


def _error_in(comparison: "Comparison") -> Diagnostic | None:
    """For a comparison of one function on one input. Raises `NotCompared`."""
    from ..compare.verdict.refinement import UNDEFINED
    from ..executor import ExecutionError, UnsupportedOp

    if (fault := comparison.fault) is not None:
        if fault.errors or fault.difference is None:
            return fault.errors[0]
        message = f"@{fault.function}: {fault.difference.message}"
        return Diagnostic("changed-result", message, function=fault.function)
    if comparison.ok:
        return None
    for tally in (each.tally for each in comparison.functions if each.tally.dropped):
        if tally.dropped[UNDEFINED]:
            return tally.first_stop
        if tally.first_stop is not None:
            raise NotCompared(str(tally.first_stop)) from ExecutionError(tally.first_stop)
        raise NotCompared(f"not compared, since {next(iter(tally.dropped))}")
    problem = comparison.errors[0]
    raise NotCompared(problem.message) from UnsupportedOp(problem)
