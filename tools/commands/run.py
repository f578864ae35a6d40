"""Run a function on NumPy arrays, with checks."""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from typing import TYPE_CHECKING

from ...diagnostics import Diagnostic, as_json
from ...diagnostics.errors import CommandError
from ...diagnostics.render import printable, render_report
from .inputs import read_arguments, read_module, warn
from .options import add_format, add_sanitize, add_skip, add_vscale, byte_count, chosen_sanitizers
from .progress import progress

if TYPE_CHECKING:
    from ...executor import ExecutionError

_RTOL, _ATOL = 1e-4, 1e-5
_LONGEST_TIMEOUT = 1e8


def _tolerance(text: str) -> float:
    if not 0 <= (number := _number(text)) < math.inf:
        raise ArgumentTypeError(f"'{text}' is no finite number of 0 or more")
    return number


def _seconds(text: str) -> float:
    if not (number := _number(text)) > 0:
        raise ArgumentTypeError(f"'{text}' is no positive number of seconds")
    return min(number, _LONGEST_TIMEOUT)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument(
        "arguments",
        metavar="ARG",
        nargs="*",
        help="a .npy file, a .npz file (one argument for each array in it), "
        "or a literal such as 3, 0.5, true or [[1, 2], [3, 4]]",
    )
    parser.add_argument(
        "--entry",
        type=lambda name: name.removeprefix("@"),
        help="the function (default: main, or the only public one)",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT.npz",
        help="save the results as out0, out1..., and each memref argument N as argN; "
        "a .npy file takes a single one",
    )
    parser.add_argument(
        "--expect", metavar="OUT.npz", help="compare results and memref arguments with these"
    )
    parser.add_argument("--rtol", type=_tolerance, help="for --expect (default: 1e-4)")
    parser.add_argument("--atol", type=_tolerance, help="for --expect (default: 1e-5)")
    parser.add_argument("--keep-going", action="store_true", help="report every failure")
    add_skip(parser)
    add_sanitize(parser)
    parser.add_argument("--no-checks", action="store_true", help="the IR holds its checks already")
    parser.add_argument("--no-optimize", action="store_true", help="prove and hoist no check")
    parser.add_argument("--no-jit", action="store_true", help="compile no loop with Numba")
    parser.add_argument(
        "--max-allocation",
        metavar="BYTES",
        type=byte_count,
        help="refuse a larger allocation, such as 512M or 16G (default: 4G)",
    )
    add_vscale(parser)
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=_seconds, help="stop a run that takes longer"
    )
    parser.add_argument(
        "--emit-python", action="store_true", help="print the generated code, and stop"
    )
    add_format(parser)


def status_of(error: "ExecutionError") -> int:
    """A fault is the program's; a limit is not."""
    return 1 if error.diagnostic.code == "unchecked-fault" else 2


def _review_options(args: Namespace) -> None:
    """Warn of each option that has no effect, and refuse one that promises a comparison."""
    if args.emit_python and args.expect is not None:
        raise CommandError("--emit-python runs nothing, so --expect would compare nothing")
    idle: list[tuple[str, object, str]] = []
    if args.expect is None:
        idle += [(f"--{name}", vars(args)[name], "without --expect") for name in ("rtol", "atol")]
    if args.no_checks:
        idle.append(("--no-optimize", args.no_optimize or None, "with --no-checks"))
    if args.emit_python:
        for_a_run = {
            "an ARG": args.arguments or None,
            "--output": args.output,
            "--timeout": args.timeout,
            "--no-jit": args.no_jit or None,
        }
        idle += [(name, value, "with --emit-python") for name, value in for_a_run.items()]
    for name, value, when in idle:
        if value is not None:
            warn(f"{name} has no effect {when}")


def run(args: Namespace) -> int:
    from ...executor import CheckFailure, ExecutionError, load
    from ...executor.program import DEFAULT_MAX_ALLOCATION
    from ...executor.runtime.limits import LimitReached, time_limit
    from . import results as outcome

    _review_options(args)
    failures: list[CheckFailure] = []

    def report(failure: CheckFailure) -> None:
        failures.append(failure)
        if args.format == "text":
            print(failure, file=sys.stderr)

    with progress(f"loading {args.file}"):
        program = load(
            read_module(args.file, allow_unregistered=True),
            checks=not args.no_checks,
            optimize=not args.no_optimize,
            skip=args.skip,
            sanitize=chosen_sanitizers(args),
            on_failure=report if args.keep_going else None,
            max_allocation=args.max_allocation or DEFAULT_MAX_ALLOCATION,
            vscale=args.vscale,
            jit=False if args.no_jit else None,
        )
    if args.emit_python:
        if args.entry:
            program.entry(args.entry)
        print(program.source, end="")
        return 0
    function = program.entry(args.entry)
    arguments = read_arguments(args.arguments, function)
    if args.output is not None or args.expect is not None:
        outcome.require_storable(function)
    expected = None if args.expect is None else outcome.read_expected(args.expect, function)
    if args.output is not None:
        outcome.review_output(args.output, function)
    kinds = {array.dtype.kind for array in expected.arrays.values()} if expected else set[str]()
    if kinds and kinds <= set("biu") and (args.rtol, args.atol) != (None, None):
        warn("--rtol and --atol have no effect on integers, which must be equal")
    # What the program prints must not break the JSON document.
    printed = StringIO()
    outputs, errors = None, list[ExecutionError]()
    try:
        with (
            redirect_stdout(printed) if args.format == "json" else nullcontext(),
            progress(f"running @{function.name}"),
            time_limit(args.timeout) if args.timeout else nullcontext(),
        ):
            outputs = outcome.collect(function(*arguments), arguments, function)
    except LimitReached as limit:
        # The time ran out before or after the program's own ops.
        errors.append(ExecutionError(Diagnostic(limit.code, f"@{function.name}: {limit}")))
    except CheckFailure as failure:
        report(failure)
    except ExecutionError as error:
        errors.append(error)
    if errors and args.format == "text":
        raise errors[0]

    differences: list[str] = []
    if outputs is not None and not failures:
        # It may be scratch memory, so this is no fault. But it may also be the output.
        for number, count in function.left_undefined().items():
            warn(f"argument {number} is left uninitialized or poison in {count} of its elements")
        if expected is not None:
            rtol = _RTOL if args.rtol is None else args.rtol
            atol = _ATOL if args.atol is None else args.atol
            differences = outcome.differences(outputs, expected, rtol, atol)
        if args.output is not None:
            outcome.save(outputs, args.output)
    if args.format == "json":
        print(
            render_report(
                ok=not (failures or differences or errors),
                function=function.name,
                failures=list(map(outcome.failure_as_json, failures)),
                results=outcome.as_json_list(outputs, are_results=True),
                memrefs=outcome.as_json_list(outputs, are_results=False),
                differences=differences,
                output=printed.getvalue(),
                errors=[as_json(error.diagnostic) for error in errors],
            )
        )
    else:
        for difference in differences:
            print(printable(f"{args.expect}: error: {difference}"), file=sys.stderr)
        if len(failures) > 1:
            print(f"{len(failures)} checks failed", file=sys.stderr)
        if outputs is not None and not (failures or differences):
            if args.expect:
                print(printable(f"ok: the results match {args.expect}"))
            elif not args.output:
                outcome.show(outputs)
    if errors:
        return status_of(errors[0])
    return 1 if failures or differences else 0
