"""Run a function on NumPy arrays, with checks."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from typing import TYPE_CHECKING

from ...diagnostics import as_json
from ...diagnostics.render import printable, render_report
from .inputs import read_arguments, read_module, replacing
from .options import add_format, add_skip, byte_count
from .progress import progress

if TYPE_CHECKING:
    from ...executor import ExecutionError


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
    parser.add_argument("-o", "--output", metavar="OUT.npz", help="save the results here")
    parser.add_argument("--expect", metavar="OUT.npz", help="compare the results with these")
    parser.add_argument("--rtol", type=float, default=1e-4, help="for --expect (default: 1e-4)")
    parser.add_argument("--atol", type=float, default=1e-5, help="for --expect (default: 1e-5)")
    parser.add_argument("--keep-going", action="store_true", help="report every failure")
    add_skip(parser)
    parser.add_argument("--no-checks", action="store_true", help="the IR holds its checks already")
    parser.add_argument("--no-optimize", action="store_true", help="prove and hoist no check")
    parser.add_argument("--no-jit", action="store_true", help="compile no loop with Numba")
    parser.add_argument(
        "--max-allocation",
        metavar="BYTES",
        type=byte_count,
        help="refuse a larger allocation, such as 512M or 16G (default: 4G)",
    )
    parser.add_argument(
        "--emit-python", action="store_true", help="print the generated code, and stop"
    )
    add_format(parser)


def status_of(error: "ExecutionError") -> int:
    """A fault is the program's; a limit is not."""
    return 1 if error.diagnostic.code == "unchecked-fault" else 2


def run(args: Namespace) -> int:
    from ...executor import CheckFailure, ExecutionError, load
    from ...executor.program import DEFAULT_MAX_ALLOCATION
    from . import results as outcome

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
            on_failure=report if args.keep_going else None,
            max_allocation=args.max_allocation or DEFAULT_MAX_ALLOCATION,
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
    expected = [] if args.expect is None else outcome.read_expected(args.expect, function)
    # What the program prints must not break the JSON document.
    printed = StringIO()
    results, errors = None, list[ExecutionError]()
    try:
        with (
            redirect_stdout(printed) if args.format == "json" else nullcontext(),
            progress(f"running @{function.name}"),
        ):
            results = outcome.as_arrays(function(*arguments), function)
    except CheckFailure as failure:
        report(failure)
    except ExecutionError as error:
        if args.format == "text":
            raise
        errors.append(error)

    differences: list[str] = []
    if results is not None and not failures:
        if args.expect:
            differences = outcome.differences(results, expected, args.rtol, args.atol)
        if args.output is not None:
            with replacing(args.output) as file:
                outcome.save(results, file)
    if args.format == "json":
        print(
            render_report(
                ok=not (failures or differences or errors),
                function=function.name,
                failures=list(map(outcome.failure_as_json, failures)),
                results=results and list(map(outcome.result_as_json, results)),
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
        if results is not None and not (failures or differences):
            if args.expect:
                print(printable(f"ok: the results match {args.expect}"))
            elif not args.output:
                outcome.show(results, arguments, function)
    if errors:
        return status_of(errors[0])
    return 1 if failures or differences else 0
