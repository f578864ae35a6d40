"""What `compare` adds to a finding: the files that it writes, and how to repeat it.

The finding stands whatever happens here, so a failure is only a warning.
"""

from argparse import Namespace
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...compare.functions import Options
from ...compare.pipeline.command import Command
from ...compare.report.comparison import Comparison
from ...compare.report.fault import Fault
from ...compare.report.parts import Parts
from ...compare.verdict.outcomes import Input
from ...diagnostics.errors import CommandError
from ...frontend.outputs import replacing
from .compare_options import repeat_command
from .inputs import warn


def follow_up(
    parts: Parts, command: Command | None, options: Options, args: Namespace
) -> dict[str, Any]:
    """Act on the first fault, and give the keys of the JSON report that say what was done."""
    outputs: dict[str, Any] = {"repeat": None, "saved": None, "reduced": None, "driver": None}
    comparison = parts.worst
    fault = comparison.fault
    if args.output is not None:
        with _only_warning(args.output):
            if fault is None or fault.input is None:
                raise CommandError("there is no failing input")
            _save(fault.input, args.output)
            outputs["saved"] = args.output
            comparison.notes.append(f"the input is saved in {args.output}")

    for line, each in parts.comparisons.items():
        program = list(args.files)
        if args.passes is not None:
            program += ["-p", args.passes]
        if line is not None:
            program += ["--part", str(line)]
        for found in (found for found in each.faults if found.suspects):
            saved = outputs["saved"] if found is fault else None
            found.repeat = repeat_command(found, program, args.tool, args, saved)
    outputs["repeat"] = fault and fault.repeat

    if args.reduce is not None:
        with _only_warning(args.reduce):
            if fault is None or not fault.suspects or command is None:
                raise CommandError("no pass is at fault")
            _reduce(comparison, fault, command, options, args, outputs)
    return outputs


@contextmanager
def _only_warning(path: str) -> Generator[None]:
    try:
        yield
    except CommandError as error:
        warn(f"{error}, so {path} is not written")
    except Exception as error:
        warn(f"internal error: {type(error).__name__}: {error}, so {path} is not written")


def _save(input: Input, path: str) -> None:
    arrays: dict[str, Any] = {}
    for number, array in enumerate(input.arguments):
        if array.dtype == object:
            raise CommandError("a .npz file holds no integer past 64 bits")
        # NumPy's files have no name for bf16 and f8.
        is_named = array.dtype.isbuiltin != 2
        arrays[f"arg{number}"] = array if is_named else array.view(f"V{array.itemsize}")
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def _write(path: str, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="surrogateescape"))


def _reduce(
    comparison: Comparison,
    fault: Fault,
    command: Command,
    options: Options,
    args: Namespace,
    outputs: dict[str, Any],
) -> None:
    from ...compare.reduce.findings import reduce_fault
    from ...compare.report.reproducer import NoDriver, reproducer, with_driver

    reduced = reduce_fault(comparison.first, command, fault, options)
    if reduced is None:
        raise CommandError("the fault does not show once we have printed the program again")
    repeat = repeat_command(reduced.fault, [args.reduce], reduced.command.words, args)
    _write(args.reduce, reproducer(reduced, repeat))
    outputs["reduced"] = args.reduce
    late = ", as far as the time budget allowed" if reduced.ran_out_of_time else ""
    comparison.notes.append(
        f"reduced from {reduced.ops_before} ops to {reduced.ops}{late}: {args.reduce}"
    )

    # Nothing belongs beside /dev/stdout.
    if reduced.fault.input is None or args.reduce.startswith("/dev/"):
        return
    path = args.reduce.removesuffix(".mlir") + ".main.mlir"
    with _only_warning(path):
        try:
            _write(path, with_driver(reduced, path))
        except NoDriver as reason:
            raise CommandError(str(reason)) from None
        outputs["driver"] = path
        comparison.notes.append(f"with a driver for mlir-runner: {path}")
