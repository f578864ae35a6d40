"""Validate the buffer plans and arenas in a file, or make a plan with --create."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Generator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from importlib.util import find_spec
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...diagnostics import Diagnostic, as_json, position_of, render_text
from ...diagnostics.render import position_as_json, printable, render_report
from ...dialects.plan import Plan
from ...verifiers.plans import (
    ObservedSizes,
    PlanReport,
    Usage,
    insert_size_checks,
    plot_plan,
    validate_plan,
)
from ...verifiers.plans.names import defining_op, value_name
from ...verifiers.plans.plan import MAX_CAPACITY
from ...verifiers.plans.planner import DEFAULT_UNKNOWN_SIZE, plan_module
from ...verifiers.plans.validate import render_note
from ...verifiers.static import verify
from .inputs import CommandError, read_arguments, read_module, replacing
from .options import add_format, add_skip, byte_count

MAX_UNKNOWN_SIZES_SHOWN = 3


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="an MLIR file, or - for standard input")
    add("--create", action="store_true", help="make a new plan, in place of any in the file")
    add("-o", "--output", metavar="OUT", help="write the program with its valid plan (- prints it)")
    add("--plot", metavar="OUT.svg", help="draw live ranges against slots")
    add_format(parser)
    add("--include-arguments", action="store_true", help="arguments need slots too")
    add("--alignment", type=_power_of_two, default=1, metavar="BYTES", help="of every arena view")
    add("--allow-unregistered-dialect", action="store_true", help="accept unknown ops")
    add = parser.add_argument_group("dynamic sizes").add_argument
    add(
        "--inputs",
        nargs="*",
        action="append",
        default=[],
        metavar="ARG",
        help="take sizes from a run on these arguments, as for `run`; repeat it for more runs",
    )
    add("--entry", metavar="NAME", help="the function to run")
    add(
        "--unknown-size",
        type=_capacity,
        default=DEFAULT_UNKNOWN_SIZE,
        metavar="BYTES",
        help="what --create allows a value of unknown size (default: %(default)s)",
    )
    add_skip(parser)


def run(args: Namespace) -> int:
    if args.plot and find_spec("matplotlib") is None:
        raise CommandError("--plot needs matplotlib: install xdsl-verify[plot]")
    if args.output == "-" and args.format == "json":
        raise CommandError("the program and the JSON report cannot both go to standard output")
    module = read_module(args.file, allow_unregistered=args.allow_unregistered_dialect)
    if errors := verify(module, allow_unregistered=args.allow_unregistered_dialect):
        _show(PlanReport(errors), args)
        return 1
    sizes = ObservedSizes()
    if (args.inputs or args.entry) and (failure := _run_examples(module, sizes, args)):
        _show(PlanReport([failure]), args)
        return 1
    options: dict[str, Any] = {"sizes": sizes, "include_arguments": args.include_arguments}
    if args.create:
        plan_module(module, unknown_size=args.unknown_size, **options)
    report = validate_plan(module, alignment=args.alignment, **options)
    if not (report.usage or report.errors or args.create):
        raise CommandError(f"{args.file} has no plan and no arena; --create makes a plan")
    _show(report, args)
    if args.plot:
        with replacing(args.plot) as file:
            plot_plan(report, file)
    if report.errors:
        return 2 if report.is_undecided else 1
    if args.output:
        insert_size_checks(report.size_limits)
        _write_program(module, args.output)
    return 0


def _capacity(word: str) -> int:
    if (number := byte_count(word)) > MAX_CAPACITY:
        raise ArgumentTypeError(f"{word} is more than a slot can hold")
    return number


def _power_of_two(word: str) -> int:
    if (number := byte_count(word)).bit_count() != 1:
        raise ArgumentTypeError(f"{number} is no power of two")
    return number


def _run_examples(module: ModuleOp, sizes: ObservedSizes, args: Namespace) -> Diagnostic | None:
    from ...executor import CheckFailure, load

    # A slot that is too small must not cut the run short: the validator reports every one.
    with _without_plan(module), redirect_stdout(sys.stderr):
        function = load(module, skip=args.skip, observe=sizes.observe).entry(args.entry)
        runs: list[list[str]] = args.inputs or [[]]
        for words in runs:
            try:
                function(*read_arguments(words, function))
            except CheckFailure as failure:
                return failure.diagnostic
    return None


@contextmanager
def _without_plan(module: ModuleOp) -> Generator[None]:
    plan_ops = tuple(Plan.operations)
    places: list[tuple[Operation, InsertPoint]] = []
    for op in [op for op in module.walk() if isinstance(op, plan_ops)]:
        places.append((op, InsertPoint.after(op)))
        op.detach()
    try:
        yield
    finally:
        for op, place in reversed(places):
            Rewriter.insert_op(op, place)


def _write_program(module: ModuleOp, output: str) -> None:
    text = f"{module!s}\n"
    if output == "-":
        sys.stdout.write(text)
    else:
        with replacing(output) as file:
            file.write(text.encode())


def _show(report: PlanReport, args: Namespace) -> None:
    if args.format == "json":
        print(_as_json(report))
        return
    for line in (*map(render_text, report.errors), *map(render_note, report.notes)):
        print(line, file=sys.stderr)
    lines = [line for usage in report.usage for line in _usage_lines(usage)]
    if unknown := report.unknown_sizes:
        lines += map(str, unknown[:MAX_UNKNOWN_SIZES_SHOWN])
        lines.append(
            f"{_counted(len(unknown), 'size')} left to run-time checks, and counted at capacity; "
            "--inputs takes sizes from an example"
        )
    if report.usage:
        errors = _counted(len(report.errors), "error")
        lines.append(f"the plan has {errors}" if report.errors else "the plan is valid")
    elif not report.errors:
        lines.append("nothing needs a slot")
    for line in lines:
        print(printable(line), file=sys.stderr if args.output == "-" else sys.stdout)


def _usage_lines(usage: Usage) -> list[str]:
    homes = [_counted(n, noun) for n, noun in ((usage.slots, "slot"), (usage.arenas, "arena")) if n]
    name = f"@{usage.function}" if usage.function else "module"
    saved = usage.bytes_without_reuse - usage.bytes_used
    share = f" ({saved / usage.bytes_without_reuse:.0%} saved)" if saved > 0 else ""
    return [
        f"{name}: {_counted(usage.buffers, 'buffer')} in {' and '.join(homes) or 'no slot'}",
        f"  bytes used           {usage.bytes_used:>13,}{share}",
        f"  bytes without reuse  {usage.bytes_without_reuse:>13,}",
        f"  lower bound          {usage.peak_live_bytes:>13,} (peak live bytes)",
    ]


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _as_json(report: PlanReport) -> str:
    return render_report(
        ok=not report.errors,
        errors=[as_json(error) for error in report.errors],
        notes=[
            {"message": note.message, "location": position_as_json(note.position)}
            for note in report.notes
        ],
        functions=[asdict(usage) for usage in report.usage],
        unknown_sizes=[
            {
                "value": value_name(unknown.value),
                "capacity": unknown.capacity,
                "location": position_as_json(position_of(defining_op(unknown.value))),
            }
            for unknown in report.unknown_sizes
        ],
    )
