"""Report every static error, or name the first pass of a pipeline that breaks a program."""

import re
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from io import BytesIO, TextIOWrapper
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import ParseError, VerifyException

from ...diagnostics import Diagnostic, Note, as_json, render_text
from ...diagnostics.errors import CommandError
from ...diagnostics.positions import Source
from ...diagnostics.render import printable, render_report
from ...frontend import new_context, parse
from ...verifiers.static import Code, HasFunction
from ..markers import markers_in, surprises
from ..watch import NotCompared, PipelineFault, PipelineWatcher
from .inputs import mlir_files_in, read_arguments, read_text, warn
from .options import add_format, add_sanitize, add_skip, chosen_sanitizers, parse_pipeline

_HOW_TO_ACCEPT = Note("--allow-unregistered-dialect accepts it, with any rules for its name")
_SPLIT = re.compile(r"^[ \t]*// -----[ \t\r]*$", re.MULTILINE)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        metavar="FILE",
        help="an MLIR file, a folder of them, or - for standard input",
    )
    add_format(parser)
    add("--split-input-file", action="store_true", help="check each part between `// -----` alone")
    add(
        "--verify-diagnostics",
        action=BooleanOptionalAction,
        help="require just the errors that `// expected-error` marks (default: if any is marked)",
    )
    add("--allow-unregistered-dialect", action="store_true", help="accept unknown ops")
    add("--require-function", action="store_true", help="reject a module with no function")
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="CODE",
        help="leave out errors with this code; may be repeated",
    )
    add("-p", "--passes", metavar="PIPELINE", help="run these passes, and verify after each")
    add_skip(parser)
    add_sanitize(parser)
    add = parser.add_argument_group("running the function at each seam").add_argument
    add(
        "--inputs",
        nargs="*",
        metavar="ARG",
        help="its arguments, as for `run`: .npy and .npz files, and literals",
    )
    add(
        "--entry",
        metavar="NAME",
        type=lambda name: name.removeprefix("@"),
        help="the function to run",
    )
    add("--rtol", type=float, help="as for `compare`")
    add("--atol", type=float, help="as for `compare`")


@dataclass
class _Report:
    """What came of one file, or of one part of a split file."""

    file: str
    line: int = 1
    errors: Sequence[Diagnostic] = ()
    fault: PipelineFault | None = None
    watcher: PipelineWatcher = field(default_factory=PipelineWatcher)
    gave_up: bool = False
    module: ModuleOp | None = None

    @property
    def status(self) -> int:
        return 2 if self.gave_up else 1 if self.errors else 0


def run(args: Namespace) -> int:
    passes = parse_pipeline(args.passes) if args.passes else ()
    if args.entry is not None and args.inputs is None:
        args.inputs = ()
    args.ignore = [code for codes in args.ignore for code in codes.split(",")]
    for code in sorted(set(args.ignore) - set(Code)):
        warn(f"--ignore {code}: none of the built-in static errors has this code")
    _review_options(args)
    # The files of one program's stages may repeat, and are taken as they are given.
    files = args.files if _compares_files(args) else mlir_files_in(args.files)
    reports: list[_Report] = []
    for file in files:
        for report in _check_file(file, passes, args):
            reports.append(report)
            if args.format == "text":
                _print(report)
    if _compares_files(args) and not any(report.errors for report in reports):
        _compare_files(reports)
        for report in reports if args.format == "text" else ():
            _print(report)
    if args.format == "json":
        errors = [as_json(error) for report in reports for error in report.errors]
        watched = reports if passes or args.inputs is not None else []
        print(
            render_report(
                ok=not errors, errors=errors, pipelines=list(map(_pipeline_json, watched))
            )
        )
    return max(report.status for report in reports)


def _compares_files(args: Namespace) -> bool:
    """With inputs and no passes, several files are the stages of one program."""
    return args.inputs is not None and len(args.files) > 1 and not args.passes


def _review_options(args: Namespace) -> None:
    """Warn of each option that has no effect, and refuse one that promises what is not done."""
    if _compares_files(args) and args.split_input_file:
        raise CommandError("--inputs compares whole files, so it cannot go with --split-input-file")
    if args.inputs is None and args.sanitize:
        raise CommandError("--sanitize looks at runs, so it needs --inputs")
    if args.inputs is None and args.skip:
        warn("--skip has no effect without --inputs")
    if args.inputs is None or not (args.passes or _compares_files(args)):
        lack = "--inputs" if args.inputs is None else "-p or a second file"
        for name in ("rtol", "atol"):
            if vars(args)[name] is not None:
                warn(f"--{name} has no effect without {lack}")


def _compare_files(reports: Sequence[_Report]) -> None:
    """Give each report the way in which its file differs from the first."""
    watcher, original, first = reports[0].watcher, reports[0].module, reports[0].file
    for report in reports[1:]:
        try:
            assert original is not None
            if report.module is not None and (error := watcher.difference(original, report.module)):
                message = f"{report.file} differs from {first}: {error.message}"
                report.errors = [replace(error, message=message)]
        except NotCompared as reason:
            message = f"{report.file} was not compared with {first}: {reason}"
            report.errors, report.gave_up = [Diagnostic("not-compared", message)], True


def _check_file(file: str, passes: tuple[ModulePass, ...], args: Namespace) -> Iterator[_Report]:
    try:
        content, name = read_text(file)
    except OSError as problem:
        yield _Report(
            file, errors=[Diagnostic("file", f"{file}: {problem.strerror}")], gave_up=True
        )
        return
    # Bytecode, which --read-with takes, must reach the tool with its bytes unchanged.
    newline = "" if content.startswith(b"ML\xefR") else None
    text = TextIOWrapper(BytesIO(content), "utf-8", "surrogateescape", newline).read()
    line_offset = 0
    for part in _SPLIT.split(text) if args.split_input_file else [text]:
        source = Source(name, part, line_offset)
        report = _check_source(source, passes, args)
        if args.verify_diagnostics is not False:
            _apply_markers(report, source, always=bool(args.verify_diagnostics))
        yield report
        line_offset += part.count("\n")


def _check_source(source: Source, passes: tuple[ModulePass, ...], args: Namespace) -> _Report:
    watcher = PipelineWatcher(
        rules=[HasFunction()] if args.require_function else [],
        allow_unregistered=args.allow_unregistered_dialect,
        ignore=args.ignore,
        entry=args.entry,
        skip=args.skip,
        sanitize=chosen_sanitizers(args),
        rtol=args.rtol or 0.0,
        atol=args.atol or 0.0,
    )
    report = _Report(source.name, source.line_offset + 1, watcher=watcher)
    context = new_context(allow_unregistered=args.allow_unregistered_dialect)
    try:
        module = parse(source.text, source.name, context=context, line_offset=source.line_offset)
    except ParseError as problem:
        position = source.position(min(problem.span.start, len(source.text)))
        notes = (_HOW_TO_ACCEPT,) if problem.msg.endswith("is not registered") else ()
        report.errors = [Diagnostic("syntax", problem.msg, position, notes=notes)]
        report.gave_up = True
        return report
    if args.inputs is not None:
        # Of a function, `read_arguments` needs only its name and its arguments' names and types.
        watcher.inputs = lambda callee: read_arguments(args.inputs, cast(Any, callee))
    _run_pipeline(report, context, module, passes)
    report.module = module if _compares_files(args) else None
    return report


def _run_pipeline(
    report: _Report, context: Context, module: ModuleOp, passes: tuple[ModulePass, ...]
) -> None:
    watcher = report.watcher
    try:
        for previous, following in zip((None, *passes), (*passes, None), strict=True):
            watcher(previous, module, following)
            if following is not None and (error := _apply(following, context, module, report)):
                # As for `compare`, a crash is the pass's fault, and a refusal leaves us no verdict.
                report.errors, report.gave_up = [error], error.code == "pass-failed"
                return
        if passes and watcher.inputs is not None and (error := _lack_of_evidence(report)):
            report.errors, report.gave_up = [error], True
    except PipelineFault as fault:
        report.errors, report.fault = fault.errors, fault
    except Exception:
        # The watcher passes the executor's error on, once it has recorded that nothing ran.
        if watcher.ran or len(watcher.skipped) <= len(passes):
            raise
        message = f"the function of {report.file} could not run at any seam"
        report.errors, report.gave_up = [Diagnostic("not-run", message)], True


def _lack_of_evidence(report: _Report) -> Diagnostic | None:
    """The passes are cleared only if the last seam was compared with an earlier one."""
    ran, last = report.watcher.ran, report.watcher.seams[-1]
    if len(ran) == 1:
        why = f"nothing was compared, since the function ran only after {ran[0]}"
        why = why if ran[0].number else "nothing was compared, since no pass's result can run"
    elif ran[-1] != last:
        why = f"all is well up to {ran[-1]}, but the result of {last} was not compared"
    else:
        return None
    return Diagnostic("not-compared", f"{report.file}: {why}")


def _apply(
    module_pass: ModulePass, context: Context, module: ModuleOp, report: _Report
) -> Diagnostic | None:
    name = f"{report.file}: pass {len(report.watcher.seams)} ({module_pass.name})"
    try:
        # What a pass prints must not end up in the JSON.
        with redirect_stdout(sys.stderr):
            module_pass.apply(context, module)
    except VerifyException as problem:
        return Diagnostic("pass-failed", f"{name} rejected the program: {problem}")
    except Exception as problem:
        return Diagnostic("pass-crashed", f"{name} raised {type(problem).__name__}: {problem}")
    return None


def _apply_markers(report: _Report, source: Source, always: bool) -> None:
    try:
        markers = markers_in(source)
    except re.error as problem:
        raise CommandError(f"{source.name}: bad pattern in a marker: {problem}") from None
    if markers or always:
        report.errors, report.fault = list(surprises(markers, report.errors)), None
        report.gave_up &= bool(report.errors)


def _print(report: _Report) -> None:
    for seam, reason in report.watcher.skipped.items():
        place = f"after {seam}" if seam.number else "on the input"
        print(printable(f"{report.file}: note: not run {place}: {reason}"), file=sys.stderr)
    if report.fault is not None and report.fault.suspects:
        print(f"{printable(report.file)}: {report.fault}", file=sys.stderr)
    else:
        for error in report.errors:
            print(render_text(error), file=sys.stderr)


def _pipeline_json(report: _Report) -> dict[str, Any]:
    fault, watcher = report.fault, report.watcher
    return {
        "file": report.file,
        "line": report.line,
        "seams": [
            {
                "after": seam.pass_name,
                "ran": seam in watcher.ran,
                "why_not": watcher.skipped.get(seam),
            }
            for seam in watcher.seams
        ],
        "fault": fault
        and {
            "summary": fault.summary,
            "suspects": [
                {"number": seam.number, "pass": seam.pass_name} for seam in fault.suspects
            ],
            "changes": [
                {"error": as_json(fault.errors[index]), "before": before, "after": after}
                for index, (before, after) in fault.changes.items()
            ],
            "diff": fault.diff,
        },
    }
