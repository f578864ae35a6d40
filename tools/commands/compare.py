"""Find the pass that miscompiles a program, and an input that shows it."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...diagnostics.errors import CommandError
from ...diagnostics.render import render_report
from ...frontend import new_context
from .compare_options import add_comparison_options, at_least, comparison_options
from .inputs import read_arguments, read_text, warn
from .options import add_format, parse_pipeline
from .progress import progress

if TYPE_CHECKING:
    from ...compare.functions import Options
    from ...compare.pipeline.command import Command
    from ...compare.pipeline.parts import Part
    from ...compare.pipeline.stages import Stage
    from ...compare.report.comparison import Comparison
    from ...compare.report.parts import Parts

_TOOL_SECONDS = 600.0
_FEWEST_TOOL_SECONDS = 5.0
"""A tool must be able to start, however small the budget."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [OPTION...] FILE -- COMMAND...\n"
        "       %(prog)s [OPTION...] FILE -p PIPELINE\n"
        "       %(prog)s [OPTION...] A B...\n"
        "       %(prog)s [OPTION...] [FILE] DUMP"
    )
    parser.epilog = (
        "COMMAND, such as mlir-opt or xdsl-opt with its passes, reads the program on standard "
        "input and prints the result. A DUMP is what --mlir-print-ir-after-all or "
        "--print-between-passes prints, or the folder of --mlir-print-ir-tree-dir."
    )
    parser.set_defaults(tool=None)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="an MLIR file, a dump, or - for standard input")
    add("-p", "--passes", metavar="PIPELINE", help="run these passes of xDSL's in this process")
    add("--split-input-file", action="store_true", help="compare each part between `// -----`")
    add("--part", type=at_least(1, int), metavar="LINE", help="only the part that holds this line")
    add(
        "--entry",
        metavar="NAME",
        type=lambda name: name.removeprefix("@"),
        help="the function (default: each public one)",
    )
    add(
        "--inputs",
        nargs="+",
        action="append",
        default=[],
        metavar="ARG",
        help="also try these arguments, given as for `run`; repeat it for more inputs",
    )
    add(
        "--time-budget",
        type=at_least(0, float),
        metavar="SECONDS",
        help="give up the search, or a run of COMMAND, after this long, with status 2 (default: "
        "100 for each function); shrinking and --reduce get as long again (default: 60)",
    )
    add("-o", "--output", metavar="IN.npz", help="save the failing input here")
    add(
        "--reduce",
        metavar="OUT.mlir",
        help="write the smallest program that the pass still gets wrong, and OUT.main.mlir, "
        "which runs it on the failing input",
    )
    add_comparison_options(parser)
    add_format(parser)


@dataclass(frozen=True)
class _Job:
    """The stages of a file, or of one part of it."""

    stages: "list[Stage]"
    line: int | None
    """Where the part begins, if the file has several."""


def _parts(content: bytes, marker: str | None, args: Namespace) -> "list[tuple[Part, int | None]]":
    from ...compare.pipeline.flags import SPLIT_MARKER
    from ...compare.pipeline.parts import parts_of

    if marker is None and (args.split_input_file or args.part):
        marker = SPLIT_MARKER
    parts = parts_of(content, marker)
    if len(parts) == 1:
        return [(parts[0], None)]
    if args.part is not None:
        parts = [part for part in parts if part.line_offset < args.part][-1:] or parts[:1]
    return [(part, part.line) for part in parts]


def _jobs_of_command(command: "Command", args: Namespace) -> list[_Job]:
    from ...compare.pipeline.running import stages_of

    content, name = read_text(args.files[0])
    parts = _parts(content, command.split_marker, args)
    command.start(parts[0][0].text)
    return [
        _Job(stages_of(command, part.text, name, part.line_offset, args.ignore), line)
        for part, line in parts
    ]


def _as_stage(part: "Part", name: str, number: int, args: Namespace) -> "Stage":
    from ...compare.pipeline.stages import Stage, read

    make = partial(read, part.text, name, None, part.line_offset, args.ignore)
    return Stage(number, name, make, is_pass=False)


def _jobs_of_passes(args: Namespace) -> list[_Job]:
    from ...compare.pipeline.stages import after_pass

    passes = parse_pipeline(args.passes)
    if not passes:
        raise CommandError("there is nothing to compare with: the pipeline is empty")
    content, name = read_text(args.files[0])
    context = new_context(allow_unregistered=True)
    jobs: list[_Job] = []
    for part, line in _parts(content, None, args):
        stages = [_as_stage(part, name, 0, args)]
        for module_pass in passes:
            stages.append(after_pass(stages[-1], module_pass, context, args.ignore))
        jobs.append(_Job(stages, line))
    return jobs


def _jobs_of_split_files(args: Namespace) -> list[_Job]:
    from ...compare.pipeline.flags import SPLIT_MARKER
    from ...compare.pipeline.parts import parts_of

    files = [read_text(file) for file in args.files]
    split = [parts_of(content, SPLIT_MARKER) for content, _ in files]
    if len({len(parts) for parts in split}) > 1:
        counts = (f"{name} has {len(each)}" for (_, name), each in zip(files, split, strict=True))
        raise CommandError(f"the files differ in their number of parts: {', '.join(counts)}")
    jobs: list[_Job] = []
    for part, line in _parts(files[0][0], None, args):
        at = split[0].index(part)
        stages = [_as_stage(split[n][at], name, n, args) for n, (_, name) in enumerate(files)]
        jobs.append(_Job(stages, line))
    return jobs


def _job_of_files_and_dumps(args: Namespace) -> _Job:
    from ...compare.pipeline.dump_text import is_dump, log_in_folder, log_in_text, text_of
    from ...compare.pipeline.dumps import of_dump
    from ...compare.pipeline.parts import Part

    stages: list[Stage] = []
    program = b""
    for file in args.files:
        if Path(file).is_dir():
            name, log = file, log_in_folder(Path(file))
            if not log.dumps:
                raise CommandError(f"the folder {file} holds no dump")
        else:
            content, name = read_text(file)
            if not is_dump(content):
                stages.append(_as_stage(Part(content), name, len(stages), args))
                program = content
                continue
            log = log_in_text(content, name)
        stages += of_dump(log, name, stages[-1] if stages else None, text_of(program), args.ignore)
    return _Job(stages, None)


def _jobs_of_files(args: Namespace) -> list[_Job]:
    is_split = args.split_input_file or args.part
    jobs = _jobs_of_split_files(args) if is_split else [_job_of_files_and_dumps(args)]
    if len(jobs[0].stages) < 2:
        raise CommandError(
            "there is nothing to compare with: give a second file, -p, or `-- COMMAND...`"
        )
    return jobs


def _command(args: Namespace) -> "Command | None":
    from ...compare.pipeline.command import Command

    if args.tool is None:
        return None
    seconds = _TOOL_SECONDS
    if args.time_budget is not None:
        seconds = max(args.time_budget, _FEWEST_TOOL_SECONDS)
    return Command(args.tool, seconds, file=args.files[0])


def _compare_each(jobs: list[_Job], options: "Options") -> "dict[int | None, Comparison]":
    """By the line of each part."""
    from ...compare.driver import Inquiry, NoSuchEntry

    budget, start = options.time_budget, time.monotonic()
    comparisons: dict[int | None, Comparison] = {}
    errors: list[Exception] = []
    for number, job in enumerate(jobs):
        if budget is not None:
            left = budget - (time.monotonic() - start)
            seconds = max(left / (len(jobs) - number), budget / len(jobs))
            options = replace(options, time_budget=seconds)
        try:
            comparisons[job.line] = Inquiry(job.stages, options).run()
        except Exception as error:
            errors.append(error)

    # An error in one part must not lose the fault of another. Nor need each part have the entry.
    grave = [error for error in errors if not isinstance(error, NoSuchEntry)]
    has_fault = any(each.faults for each in comparisons.values())
    if not comparisons or (grave and not has_fault):
        raise (grave or errors)[0]
    for error in grave:
        warn(f"a part was not compared: {type(error).__name__}: {error}")
    return comparisons


def _note_what_is_not_checked(comparison: "Comparison", command: "Command | None") -> None:
    notes = comparison.notes
    if comparison.first.is_pass:
        notes.append(
            f"{comparison.first} is not checked: give the program that it got before the dump"
        )
    if (unseen := comparison.last.next_pass) is not None:
        notes.append(f"the last pass ({unseen}) is not checked: the dump ends before its result")
    if command is not None and command.target is not None:
        notes.append(f"the target {command.target} is not checked, only the IR that it is given")


def _print(parts: "Parts") -> None:
    """Where the report goes to a file or a pipe, a finding is told on standard error too."""
    print(parts, file=sys.stderr if parts.status == 2 else sys.stdout, flush=True)
    if parts.worst.fault is not None and not _share_one_stream():
        print(*parts.worst.fault.headlines(), sep="\n", file=sys.stderr)


def _share_one_stream() -> bool:
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False


def run(args: Namespace) -> int:
    if args.tool is not None and (len(args.files) != 1 or not args.tool):
        raise CommandError("give one file before `--`, and a command after it")
    if args.passes is not None and (len(args.files) != 1 or args.tool is not None):
        raise CommandError("-p takes one file, and no `-- COMMAND...`")
    if args.reduce is not None and args.tool is None:
        raise CommandError("--reduce needs the command that miscompiles: give `FILE -- COMMAND...`")

    with progress("reading") as on_progress:
        # The tool starts first, and runs while we import the executor.
        if (command := _command(args)) is not None:
            jobs = _jobs_of_command(command, args)
        elif args.passes is not None:
            jobs = _jobs_of_passes(args)
        else:
            jobs = _jobs_of_files(args)
        from ...compare.report.parts import Parts
        from .compare_outputs import follow_up

        options = replace(
            comparison_options(args),
            entry=args.entry,
            inputs=[partial(read_arguments, words) for words in args.inputs],
            say=on_progress,
        )
        parts = Parts(_compare_each(jobs, options))
        for comparison in parts.comparisons.values():
            _note_what_is_not_checked(comparison, command)
        outputs = follow_up(parts, command, options, args)

    if args.format == "json":
        print(render_report(**parts.as_json(), **outputs))
    else:
        _print(parts)
    return parts.status
