"""Compare each lit test of a compiler under the pipeline of its own RUN lines."""

import gc
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...diagnostics.errors import CommandError
from ...diagnostics.render import render_report
from ...frontend.outputs import replacing
from .compare_options import (
    add_comparison_options,
    at_least,
    comparison_options,
    cores,
    repeat_command,
)
from .inputs import mlir_files_in, warn
from .options import add_format
from .progress import progress

if TYPE_CHECKING:
    from ...compare.report.fault import Fault
    from ..audit.results import PartResult
    from ..audit.tasks import Task

_SECONDS_PER_PART = 30.0
_EFFORT = 0.15
"""Of the search that `compare` gives a function. A suite has thousands, and most are tiny."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Exits with 1 for a blame that is not in the baseline, with 2 if nothing could be "
        "compared, and else with 0."
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="PATH", help="a lit test, or a folder with .mlir files")
    add(
        "--tool",
        dest="tools",
        action="append",
        default=[],
        metavar="NAME",
        help="also run this tool where a RUN line names it; NAME, PATH or NAME=PATH",
    )
    add("--junit", metavar="OUT.xml", help="write a test case for each part")
    add("--baseline", metavar="IN.json", help="fail only on blames that are not in this file")
    add("--write-baseline", metavar="OUT.json", help="save all blames as known")
    add("-v", "--verbose", action="store_true", help="say what was not compared, part by part")
    add(
        "--time-budget",
        type=at_least(0, float),
        default=_SECONDS_PER_PART,
        metavar="SECONDS",
        help="give up a part after this long (default: %(default)g)",
    )
    add_comparison_options(parser)
    add_format(parser, "github")


def _judge_all(
    tasks: "list[Task]", args: Namespace, on_progress: Callable[[str], None]
) -> "list[PartResult]":
    from ...frontend.workers import Workers
    from ..audit.judging import Judge

    def repeat(fault: "Fault", program: Sequence[str], tool: Sequence[str]) -> str:
        return repeat_command(fault, program, tool, args)

    judge = Judge(replace(comparison_options(args), effort=_EFFORT), args.time_budget, repeat)
    results: list[PartResult] = []
    blamed = 0
    # The workers share what is imported, for as long as no collection touches it.
    gc.freeze()
    with Workers(judge, min(args.jobs or cores(), len(tasks))) as workers:
        # The longest first, so that none is left to run alone in the end.
        for result in workers.as_completed(sorted(tasks, key=lambda task: -len(task.part.text))):
            results.append(result)
            blamed += result.status == "blamed"
            on_progress(f"{len(results)} of {len(tasks)} parts, {blamed} blamed")
    gc.unfreeze()
    return results


def run(args: Namespace) -> int:
    from ..audit.baseline import Baseline, baseline_text
    from ..audit.reports import Audit
    from ..audit.tasks import Suite, tools_named

    for path in args.files:
        # A mistyped folder must not pass for a test that could not be compared.
        os.stat(path)
    baseline = None if args.baseline is None else Baseline(args.baseline)
    suite = Suite(tools_named(args.tools), args.time_budget)
    with progress("reading the tests") as on_progress:
        for file in mlir_files_in(args.files):
            suite.add(file)
        results = [*suite.settled, *_judge_all(suite.tasks, args, on_progress)]
    results.sort(key=lambda each: (each.file, each.line, each.command))
    unused_entries = 0 if baseline is None else baseline.mark_known(results)
    audit = Audit(results, suite.files_without_pipeline, unused_entries)

    # The report comes first, so that a file that cannot be written does not lose it.
    if args.format == "json":
        print(render_report(**audit.as_json()))
    else:
        lines = [*audit.reasons()] if args.verbose or audit.status == 2 else []
        if args.format == "github" or os.environ.get("GITHUB_ACTIONS") == "true":
            lines += audit.annotations()
        print(*lines, audit, sep="\n")
    try:
        if args.junit is not None:
            with replacing(args.junit) as file:
                file.write(audit.as_junit())
        if args.write_baseline is not None:
            with replacing(args.write_baseline) as file:
                file.write(baseline_text(results, args.write_baseline).encode())
    except CommandError as error:
        warn(str(error))
        return audit.status or 2
    return audit.status
