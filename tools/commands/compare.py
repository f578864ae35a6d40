"""Find the pass that miscompiles a program, and an input that shows it."""

import os
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ...diagnostics.render import printable, render_report
from ...frontend.outputs import replacing
from .inputs import CommandError, read_arguments, read_text, warn
from .options import add_format, add_skip
from .progress import progress

if TYPE_CHECKING:
    from ...compare.backends.interface import Callee
    from ...compare.functions import Options
    from ...compare.pipeline.command import Command
    from ...compare.pipeline.stages import Stage
    from ...compare.report.comparison import Comparison
    from ...compare.report.fault import Fault
    from ...compare.verdict.outcomes import Input
    from ...executor import Function

_TOOL_SECONDS = 600.0


def _at_least(least: int, kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not (value := kind(text)) >= least:
            raise ArgumentTypeError(f"'{text}' is not {least} or more")
        return value

    return number


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [OPTION...] FILE -- COMMAND...\n"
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
        "--seed",
        type=_at_least(0, int),
        default=0,
        metavar="N",
        help="for other inputs (default: 0)",
    )
    add(
        "--trials",
        type=_at_least(0, int),
        metavar="N",
        help="generate this many inputs for each function (default: by their cost and coverage)",
    )
    add(
        "--time-budget",
        type=_at_least(0, float),
        metavar="SECONDS",
        help="give up the search after this long, with status 2 (default: 100 for each function); "
        "shrinking and --reduce get as long again (default: 60)",
    )
    add("-o", "--output", metavar="IN.npz", help="save the failing input here")
    add(
        "--reduce",
        metavar="OUT.mlir",
        help="write the smallest program that the pass still gets wrong",
    )
    add(
        "--rtol",
        type=_at_least(0, float),
        default=0.0,
        help="let floats differ by this share, beyond rounding",
    )
    add(
        "--atol",
        type=_at_least(0, float),
        default=0.0,
        help="let floats differ by this amount, beyond rounding",
    )
    add(
        "-j",
        "--jobs",
        type=_at_least(1, int),
        metavar="N",
        help="processes (default: one for each core, up to 8)",
    )
    add_skip(parser)
    add_format(parser)


def _read_stages(files: list[str]) -> "list[Stage]":
    from ...compare.pipeline.dumps import is_dump, of_dump
    from ...compare.pipeline.stages import Stage, read

    stages: list[Stage] = []
    for file in files:
        previous = stages[-1] if stages else None
        if Path(file).is_dir():
            if not (dumped := of_dump(Path(file), file, previous)):
                raise CommandError(f"the folder {file} holds no dump")
            stages += dumped
            continue
        content, name = read_text(file)
        if is_dump(content):
            stages += of_dump(content, name, previous)
        else:
            stages.append(Stage(len(stages), name, partial(read, content, name), is_pass=False))
    if len(stages) < 2:
        raise CommandError(
            "there is nothing to compare with: give a second file, or `-- COMMAND...`"
        )
    return stages


def _arguments(words: list[str], callee: "Callee") -> list[Any]:
    # Of a function, `read_arguments` needs only the name and the types of the arguments.
    return read_arguments(words, cast("Function", callee))


def _options(args: Namespace, on_progress: Callable[[str], object]) -> "Options":
    from ...compare.functions import Options

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return Options(
        entry=args.entry,
        inputs=[partial(_arguments, words) for words in args.inputs],
        seed=args.seed,
        trials=args.trials,
        time_budget=args.time_budget,
        rtol=args.rtol,
        atol=args.atol,
        skip=args.skip,
        jobs=args.jobs or min(cores, 8),
        say=on_progress,
    )


def run(args: Namespace) -> int:
    if args.tool is not None and (len(args.files) != 1 or not args.tool):
        raise CommandError("give one file before `--`, and a command after it")
    if args.reduce is not None and args.tool is None:
        raise CommandError("--reduce needs the command that miscompiles: give `FILE -- COMMAND...`")
    from ...compare.driver import Inquiry
    from ...compare.pipeline.command import Command
    from ...compare.pipeline.stages import Stage, of_command, read

    with progress("reading") as on_progress:
        options, command = _options(args, on_progress), None
        if args.tool is None:
            stages = _read_stages(args.files)
        else:
            content, name = read_text(args.files[0])
            # The tool gets the program on standard input, since --reduce changes it.
            words = [args.tool[0], *(word for word in args.tool[1:] if word != args.files[0])]
            command = Command(words, max(_TOOL_SECONDS, args.time_budget or 0))
            command.start(content)
            stages = [Stage(0, name, partial(read, content, name), is_pass=False)]
            stages += of_command(command, content)
        comparison = Inquiry(stages, options).run()
        if stages[0].is_pass:
            comparison.notes.append(
                f"{stages[0]} is not checked: give the program that it got before the dump"
            )
        if (unseen := stages[-1].next_pass) is not None:
            comparison.notes.append(
                f"the last pass ({unseen}) is not checked: the dump ends before its result"
            )
        extra = _follow_up(comparison, command, options, args)
    if args.format == "json":
        print(render_report(**comparison.as_json(), **extra))
    else:
        print(comparison, file=sys.stdout if comparison.ok else sys.stderr)
    return comparison.status


def _follow_up(
    comparison: "Comparison", command: "Command | None", options: "Options", args: Namespace
) -> dict[str, Any]:
    """Save the input and the reduced program, and say how to repeat a fault."""
    fault, notes = comparison.fault, comparison.notes
    extra: dict[str, Any] = {"repeat": None, "saved": None, "reduced": None}
    if args.output is not None:
        if fault and fault.input:
            _save(fault.input, args.output)
            extra["saved"] = args.output
            notes.append(f"the input is saved in {args.output}")
        else:
            warn(f"there is no failing input, so {args.output} is not written")
    if fault and fault.suspects:
        extra["repeat"] = _repetition(fault, args.files, extra["saved"], args)
        notes.append(f"to repeat: {extra['repeat']}")
    if args.reduce is not None:
        if fault and fault.suspects and command:
            extra["reduced"] = _reduce(comparison, fault, command, options, args)
        else:
            warn(f"no pass is at fault, so {args.reduce} is not written")
    return extra


def _save(input: "Input", path: str) -> None:
    import numpy as np

    if any(each.dtype == object for each in input.arguments):
        raise CommandError(f"cannot write {path}: a .npz file holds no integer past 64 bits")
    # NumPy's files have no name for bf16 and f8.
    plain = (a.view(f"V{a.itemsize}") if a.dtype.isbuiltin == 2 else a for a in input.arguments)
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **{f"arg{n}": array for n, array in enumerate(plain)})


def _repetition(fault: "Fault", files: list[str], saved: str | None, args: Namespace) -> str:
    """A command that shows the fault again: on its input if that can be given, else by its seed."""
    from ...compare.report.fault import is_short
    from ...compare.verdict.values import literal

    words = ["xdsl-verify", "compare", *files]
    if fault.function is not None:
        words += ["--entry", fault.function]
    words += [word for kind in args.skip for word in ("--skip", kind)]
    words += [f"--{name}={value}" for name in ("rtol", "atol") if (value := getattr(args, name))]
    if (input := fault.input) is not None and (input.arguments or not input.variant.is_plain):
        if input.variant.is_plain and (saved or all(map(is_short, input.arguments))):
            words += [
                "--trials",
                "0",
                "--inputs",
                *([saved] if saved else map(literal, input.arguments)),
            ]
        else:
            words += ["--seed", str(args.seed)]
            words += [] if args.trials is None else ["--trials", str(args.trials)]
            words += [word for given in args.inputs for word in ("--inputs", *given)]
    return shlex.join(words if args.tool is None else [*words, "--", *args.tool])


def _reduce(
    comparison: "Comparison",
    fault: "Fault",
    command: "Command",
    options: "Options",
    args: Namespace,
) -> str | None:
    from ...compare.reduce.findings import reduce_fault

    if (reduced := reduce_fault(comparison.first, command, fault, options)) is None:
        raise CommandError(
            f"{fault.summary}, but not once we have printed the program again, "
            f"so {args.reduce} is not written"
        )
    header = [
        reduced.fault.summary,
        f"command: {command}",
        *(
            [f"input: {reduced.fault.arguments or 'none'}", reduced.fault.change]
            if reduced.fault.input
            else []
        ),
        *(error.message for error in reduced.fault.errors[:1]),
        f"to repeat: {_repetition(reduced.fault, [args.reduce], None, args)}",
    ]
    with replacing(args.reduce) as file:
        comments = "".join(f"// {printable(line)}\n" for line in header)
        file.write((comments + reduced.text).encode(errors="surrogateescape"))
    late = ", as far as the time budget allowed" if reduced.ran_out_of_time else ""
    comparison.notes.append(
        f"reduced from {reduced.ops_before} ops to {reduced.ops}{late}: {args.reduce}"
    )
    return args.reduce
