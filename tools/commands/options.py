"""The options that several subcommands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...diagnostics.errors import CommandError
from ...dialects.check import KINDS
from ...dialects.types import MAX_VSCALE

if TYPE_CHECKING:
    from xdsl.passes import ModulePass


def add_format(parser: ArgumentParser, *others: str) -> None:
    parser.add_argument("--format", choices=("text", "json", *others), default="text")


def _kinds(text: str) -> list[str]:
    kinds = text.split(",")
    for kind in kinds:
        if kind not in KINDS:
            raise ArgumentTypeError(f"'{kind}' is none of {', '.join(KINDS)}")
    return kinds


def add_skip(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--skip",
        metavar="KIND",
        type=_kinds,
        action="extend",
        default=[],
        help=f"leave out a kind of check: {', '.join(KINDS)}",
    )


def _sanitizers(text: str) -> list[str]:
    from ...executor.sanitizers import kinds_of

    try:
        return sorted(kinds_of(text))
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def add_sanitize(parser: ArgumentParser) -> None:
    """`--sanitize KIND,...`, which `chosen_sanitizers` reads."""
    parser.add_argument(
        "--sanitize",
        metavar="KIND,...",
        type=_sanitizers,
        action="extend",
        help="what to look for: uninitialized, poison, race, leak, nan, all or none "
        "(default: uninitialized,poison,race)",
    )


def chosen_sanitizers(args: Namespace) -> Sequence[str]:
    """Those that `--sanitize` names, or else the default ones."""
    from ...executor.sanitizers import DEFAULT_SANITIZERS

    return DEFAULT_SANITIZERS if args.sanitize is None else args.sanitize


def _vscale(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_VSCALE):
        raise ArgumentTypeError(f"'{text}' is no number from 1 to {MAX_VSCALE}")
    return int(text)


def add_vscale(parser: ArgumentParser) -> None:
    """`--vscale N`."""
    parser.add_argument(
        "--vscale",
        metavar="N",
        type=_vscale,
        default=1,
        help="give a scalable dimension such as [4] N times that many lanes (default: 1)",
    )


def byte_count(text: str) -> int:
    if (parts := re.fullmatch(r"([1-9]\d*)([KMGT]?)", text.upper())) is None:
        raise ArgumentTypeError(f"'{text}' is no size such as 4096, 512M or 16G")
    return int(parts[1]) << 10 * " KMGT".index(parts[2] or " ")


def parse_pipeline(spec: str) -> "tuple[ModulePass, ...]":
    """The passes of `-p`: xDSL's, those of plugins and `--load`, and ours."""
    from xdsl.passes import PassPipeline
    from xdsl.universe import Universe
    from xdsl.utils.exceptions import ArgSpecParseError

    from ...passes import PASSES

    try:
        return PassPipeline.parse_spec(Universe.get_multiverse().all_passes | PASSES, spec).passes
    except (ArgSpecParseError, ValueError) as problem:
        raise CommandError(f"bad pipeline: {problem}") from None
