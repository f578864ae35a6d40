"""The options that `compare` and `audit` share, and the command that repeats a finding."""

import os
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .options import add_skip

if TYPE_CHECKING:
    from ...compare.functions import Options
    from ...compare.report.fault import Fault

_MOST_JOBS = 8


def at_least(least: int, kind: Callable[[str], Any]) -> Callable[[str], Any]:
    """The type of an option that takes a number."""

    def number(text: str) -> Any:
        if not (value := kind(text)) >= least:
            raise ArgumentTypeError(f"'{text}' is not {least} or more")
        return value

    return number


def _fastmath(text: str) -> list[str]:
    from ...compare.verdict.fastmath import fastmath_flags

    try:
        fastmath_flags([text])
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    return text.split(",")


def add_verdict_options(parser: ArgumentParser) -> None:
    """What a pass may do without being blamed."""
    add = parser.add_argument
    for name, measure in (("--rtol", "share"), ("--atol", "amount")):
        help = f"let floats differ by this {measure}, beyond rounding"
        add(name, type=at_least(0, float), default=0.0, help=help)
    add(
        "--fastmath",
        metavar="FLAG,...",
        type=_fastmath,
        action="extend",
        default=[],
        help="judge as if every float op of the original had these flags, such as nsz,nnan",
    )
    add("--no-alias", action="store_true", help="memref arguments never overlap")


def add_comparison_options(parser: ArgumentParser) -> None:
    """How hard to search, and what counts as the same."""
    add = parser.add_argument
    add("--seed", type=at_least(0, int), default=0, metavar="N", help="for other inputs")
    add(
        "--trials",
        type=at_least(0, int),
        metavar="N",
        help="generate this many inputs for each function (default: by their cost and coverage)",
    )
    add_verdict_options(parser)
    add("--prove", action="store_true", help="demand a proof of each function, and allow it longer")
    add(
        "--ignore",
        metavar="CODE",
        type=lambda codes: codes.split(","),
        action="extend",
        default=[],
        help="leave out static errors with this code; may be repeated",
    )
    add(
        "-j",
        "--jobs",
        type=at_least(1, int),
        metavar="N",
        help="processes (default: one for each core)",
    )
    add_skip(parser)


def cores() -> int:
    """Those on which this process may run."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def comparison_options(args: Namespace) -> "Options":
    """From `add_comparison_options` and `--time-budget`."""
    from ...compare.functions import Options

    return Options(
        seed=args.seed,
        trials=args.trials,
        time_budget=args.time_budget,
        rtol=args.rtol,
        atol=args.atol,
        fastmath=args.fastmath,
        no_alias=args.no_alias,
        prove=args.prove,
        skip=args.skip,
        ignore=args.ignore,
        jobs=args.jobs or min(cores(), _MOST_JOBS),
    )


def repeat_command(
    fault: "Fault",
    program: Sequence[str],
    tool: Sequence[str] | None,
    args: Namespace,
    saved: str | None = None,
) -> str:
    """A command that shows the fault again. `program` are the words that name the files."""
    words = ["xdsl-verify", "compare", *program]
    if fault.function is not None:
        words += ["--entry", fault.function]
    for name in ("load", "skip", "ignore", "fastmath"):
        words += (word for value in getattr(args, name) for word in (f"--{name}", value))
    words += (f"--{name}={value}" for name in ("rtol", "atol") if (value := getattr(args, name)))
    if args.no_alias:
        words.append("--no-alias")
    if args.read_with:
        words += ["--read-with", shlex.join(args.read_with)]
    words += _words_for_input(fault, args, saved)
    if tool is not None:
        words += ["--", *tool]
    return shlex.join(words)


def _words_for_input(fault: "Fault", args: Namespace, saved: str | None) -> list[str]:
    """The input itself if it can be given, and else what makes the search find it again."""
    from ...compare.report.fault import is_short
    from ...compare.verdict.values import literal

    input = fault.input
    if input is None or (input.variant.is_plain and not input.arguments):
        return []
    if input.variant.is_plain and saved is not None and saved.lower().endswith(".npz"):
        return ["--trials", "0", "--inputs", saved]
    if input.variant.is_plain and all(map(is_short, input.arguments)):
        return ["--trials", "0", "--inputs", *map(literal, input.arguments)]
    words = ["--seed", str(args.seed)]
    if args.trials is not None:
        words += ["--trials", str(args.trials)]
    if args.prove:
        words.append("--prove")
    for given in getattr(args, "inputs", ()):
        words += ["--inputs", *given]
    return words
