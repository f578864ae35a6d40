"""Validate the buffer plans and arenas in a file, or make a plan with --create."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Generator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from importlib.util import find_spec
from math import inf
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...diagnostics import Diagnostic, Note, as_json, position_of, render_text
from ...diagnostics.errors import CommandError
from ...diagnostics.render import position_as_json, printable, render_report
from ...dialects.plan import Plan
from ...frontend.outputs import replacing
from ...verifiers.plans import (
    LiveRange,
    ObservedSizes,
    OffsetProblem,
    PlanReport,
    Usage,
    insert_size_checks,
    plot_plan,
    ranges_from_csv,
    ranges_to_csv,
    validate_plan,
    write_arenas,
)
from ...verifiers.plans.create.arena import require_bufferized
from ...verifiers.plans.create.needs import DEFAULT_UNKNOWN_SIZE
from ...verifiers.plans.create.offset_packing import DEFAULT_TIME_BUDGET, SOLVERS
from ...verifiers.plans.create.planner import plan_module
from ...verifiers.plans.formats.plot import picture_format
from ...verifiers.plans.names import defining_op, value_name
from ...verifiers.plans.plan import MAX_CAPACITY
from ...verifiers.plans.validate.validator import render_note
from ...verifiers.static import verify
from .inputs import read_arguments, read_module, read_text
from .options import add_format, add_skip, byte_count

MAX_UNKNOWN_SIZES_SHOWN = 3


def add_arguments(parser: ArgumentParser) -> None:
    """The options of `xdsl-verify plan`."""
    add = parser.add_argument
    add("file", metavar="FILE", help="an MLIR file, or - for standard input")
    add("--create", action="store_true", help="make a new plan, in place of any in the file")
    add(
        "--arena", action="store_true", help="with --create: turn the allocations into views of one"
    )
    add("-o", "--output", metavar="OUT", help="write the program with its valid plan (- prints it)")
    add("--plot", metavar="OUT.svg", help="draw live ranges against memory, as SVG, PNG or PDF")
    add_format(parser)
    add("--include-arguments", action="store_true", help="arguments need slots too")
    add("--alignment", type=_power_of_two, default=1, metavar="BYTES", help="of every arena view")
    add(
        "--capacity",
        type=_capacity,
        metavar="BYTES",
        help="fail if an arena, or a function's slots together, take more",
    )
    add("--packed", action="store_true", help="elements below 8 bits share bytes")
    add("--allow-unregistered-dialect", action="store_true", help="accept unknown ops")
    add = parser.add_argument_group("offsets").add_argument
    add(
        "--ranges",
        metavar="OUT.csv",
        help="write live ranges and sizes; with --create, offsets too",
    )
    add("--offsets", metavar="IN.csv", help="validate these offsets; -o moves the buffers there")
    add("--solver", choices=SOLVERS, default="greedy", help="what finds offsets (default: greedy)")
    add(
        "--time-budget",
        type=_seconds,
        default=DEFAULT_TIME_BUDGET,
        metavar="SECONDS",
        help="how long omnimalloc may search (default: %(default)s)",
    )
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
    """Validate or make a plan, report on it, and return the exit status."""
    _check_options(args)
    module = read_module(args.file, allow_unregistered=args.allow_unregistered_dialect)
    if errors := verify(module, allow_unregistered=args.allow_unregistered_dialect):
        _show(PlanReport(errors), args)
        return 1
    sizes = ObservedSizes(packed=args.packed)
    if (args.inputs or args.entry) and (failure := _run_examples(module, sizes, args)):
        _show(PlanReport([failure]), args)
        return 1
    try:
        has_offsets = args.arena or args.ranges or args.offsets
        report = (_plan_offsets if has_offsets else _plan_slots)(module, sizes, args)
    except ValueError as error:
        raise CommandError(str(error)) from None
    if report is None:
        return 0
    if not (report.usage or report.errors or args.create or args.offsets):
        raise CommandError(f"{args.file} has no plan and no arena; --create makes a plan")
    _show(report, args)
    if args.plot:
        with replacing(args.plot) as file:
            plot_plan(report, file, format=picture_format(args.plot))
    if report.errors:
        return 2 if report.is_undecided else 1
    if args.output:
        insert_size_checks(report.size_limits)
        _write(f"{module!s}\n", args.output)
    return 0


def _check_options(args: Namespace) -> None:
    has_offsets = args.arena or args.ranges or args.offsets
    only_exports = args.ranges and not (args.create or args.offsets)
    if args.plot and find_spec("matplotlib") is None:
        raise CommandError("--plot needs matplotlib: install xdsl-verify[plot]")
    if args.solver == "omnimalloc" and not (args.create and has_offsets):
        raise CommandError("--solver finds offsets: it needs --create --arena")
    if args.solver == "omnimalloc" and find_spec("omnimalloc") is None:
        raise CommandError("--solver omnimalloc needs OmniMalloc: install xdsl-verify[omnimalloc]")
    if args.output == "-" and args.format == "json":
        raise CommandError("the program and the JSON report cannot both go to standard output")
    if args.ranges == "-" and (args.output == "-" or args.format == "json"):
        raise CommandError("the ranges cannot share standard output: give --ranges a file")
    if args.arena and not (args.create or args.offsets):
        raise CommandError("--arena needs --create, or --offsets")
    if args.offsets and args.create:
        raise CommandError("--offsets gives a plan, and --create would make another")
    if has_offsets and args.include_arguments:
        raise CommandError("--include-arguments is for slots: arguments get no offsets")
    if only_exports and (args.output or args.plot or args.capacity):
        raise CommandError("--ranges alone makes no plan: add --create, or --offsets")
    if args.plot:
        try:
            picture_format(args.plot)
        except ValueError as error:
            raise CommandError(str(error)) from None


def _plan_slots(module: ModuleOp, sizes: ObservedSizes, args: Namespace) -> PlanReport:
    options: dict[str, Any] = {"include_arguments": args.include_arguments, "packed": args.packed}
    if args.create:
        plan_module(module, sizes=sizes, unknown_size=args.unknown_size, **options)
    return validate_plan(
        module, sizes=sizes, alignment=args.alignment, capacity=args.capacity, **options
    )


def _plan_offsets(module: ModuleOp, sizes: ObservedSizes, args: Namespace) -> PlanReport | None:
    """None if all that is asked for is the live ranges."""
    options: dict[str, Any] = {"alignment": args.alignment, "packed": args.packed}
    problem = OffsetProblem(module, sizes=sizes, unknown_size=args.unknown_size, **options)
    if rewrites := args.arena or args.output:
        require_bufferized(problem)
    if args.offsets:
        ranges = _read_offsets(args.offsets)
    elif args.create:
        ranges = problem.solve(args.solver, args.time_budget)
    else:
        _write(ranges_to_csv(problem.live_ranges()), args.ranges)
        if args.format == "json":
            print(_as_json(PlanReport()))
        return None
    report = problem.validate(ranges, capacity=args.capacity)
    is_too_large = any(error.code == "plan-over-capacity" for error in report.errors)
    fits_in_theory = is_too_large and all(u.peak_live_bytes <= args.capacity for u in report.usage)
    if fits_in_theory and args.create and args.solver == "greedy":
        report.notes.append(Note("--solver omnimalloc searches for tighter offsets"))
    if rewrites and not report.errors:
        unknown = {position_of(defining_op(size.value)) for size in report.unknown_sizes}
        notes = write_arenas(problem, ranges)
        # What is written out is validated once more, as its next reader would.
        report = validate_plan(module, capacity=args.capacity, **options)
        report.notes = notes + report.notes
        report.unknown_sizes = [
            size for size in report.unknown_sizes if position_of(defining_op(size.value)) in unknown
        ]
    if args.ranges and not report.errors:
        _write(ranges_to_csv(ranges), args.ranges)
    return report


def _read_offsets(file: str) -> list[LiveRange]:
    contents, name = read_text(file)
    try:
        return ranges_from_csv(contents.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise CommandError(f"cannot read {name}: it is no text in UTF-8; save it as that") from None
    except ValueError as error:
        raise CommandError(f"cannot read {name}: {error}") from None


def _seconds(word: str) -> float:
    if not 0 < (number := float(word)) < inf:
        raise ArgumentTypeError(f"{word} is no positive number of seconds")
    return number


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
        program = load(module, skip=args.skip, observe=sizes.observe, sanitize=())
        function = program.entry(args.entry)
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


def _write(text: str, output: str) -> None:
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
        lines.append(_verdict(report))
    elif not report.errors:
        lines.append("nothing can move into an arena" if args.arena else "nothing needs a slot")
    for line in lines:
        print(printable(line), file=sys.stderr if "-" in (args.output, args.ranges) else sys.stdout)


def _verdict(report: PlanReport) -> str:
    if report.is_undecided:
        return f"the plan cannot be validated, for {_counted(len(report.errors), 'reason')}"
    if report.errors:
        return f"the plan has {_counted(len(report.errors), 'error')}"
    if report.notes:
        return f"the plan is valid, subject to {_counted(len(report.notes), 'note')}"
    return "the plan is valid"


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
