"""Find the bugs of a pass, with no program at all."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ...diagnostics.errors import CommandError
from ...diagnostics.render import render_report
from .compare_options import add_verdict_options, at_least, cores
from .options import add_format
from .progress import progress

if TYPE_CHECKING:
    from ...hunt import HuntReport

_INTERRUPTED = 130


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] -- COMMAND..."
    parser.epilog = (
        "COMMAND, such as mlir-opt or xdsl-opt with its passes, reads a program on standard input "
        "and prints the result."
    )
    parser.set_defaults(tool=None)
    add = parser.add_argument
    add(
        "--time-budget",
        type=at_least(0, float),
        metavar="SECONDS",
        help="hunt for this long (default: 60, or no limit with --programs)",
    )
    add("--programs", type=at_least(1, int), metavar="N", help="stop after this many programs")
    add(
        "--seed",
        type=at_least(0, int),
        default=0,
        metavar="N",
        help="for other programs (default: 0)",
    )
    add(
        "--seeds",
        action="append",
        default=[],
        metavar="PATH",
        help="also mutate the functions in this file or folder; repeat it for more",
    )
    add(
        "-o",
        "--output",
        dest="folder",
        default="findings",
        metavar="FOLDER",
        help="write a file for each finding here, beside any that are there (default: findings)",
    )
    add("--show", type=at_least(0, int), metavar="N", help="only print the program of this number")
    add("-j", "--jobs", type=at_least(1, int), metavar="N", help="processes (default: one a core)")
    add_verdict_options(parser)
    add_format(parser)


def _activity(report: "HuntReport") -> str:
    tried, found = report.statuses.total(), len(report.findings)
    return f"tried {tried:,} programs, compared {report.compared:,}, found {found}"


def _show(args: Namespace) -> None:
    from ...hunt.api import target_of
    from ...hunt.corpus import Corpus
    from ...hunt.seeds import read_seeds

    seeds = []
    if args.seeds:
        seeds, _ = read_seeds(list(map(Path, args.seeds)), target_of([args.tool]))
    sys.stdout.write(Corpus(args.seed, seeds).text(args.show))


def run(args: Namespace) -> int:
    if not args.tool and (args.show is None or args.seeds):
        raise CommandError("give the command to hunt in after `--`, as in `-- mlir-opt --cse`")
    if args.show is not None:
        _show(args)
        return 0
    from ...hunt import hunt

    with progress("starting") as say:
        report = hunt(
            args.tool,
            time_budget=args.time_budget,
            programs=args.programs,
            seed=args.seed,
            seeds=args.seeds,
            output=args.folder,
            jobs=args.jobs or cores(),
            rtol=args.rtol,
            atol=args.atol,
            fastmath=args.fastmath,
            no_alias=args.no_alias,
            on_progress=lambda report: say(_activity(report)),
        )
    print(render_report(**report.as_json()) if args.format == "json" else report)
    # A hunt that was cut short has cleared nothing.
    return _INTERRUPTED if report.was_interrupted and not report.findings else report.status
