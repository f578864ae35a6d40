"""Show what becomes of each check and assert: proved, hoisted, left to run time, or failing."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from textwrap import shorten
from typing import Any

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from ...diagnostics import position_of
from ...diagnostics.assert_messages import AssertMessage
from ...diagnostics.diagnostic import symbol_around
from ...diagnostics.positions import source_name_of
from ...diagnostics.render import EXCERPT_WIDTH, position_as_json, printable, render_report
from ...dialects.check import RequireOp
from ...dialects.check.syntax import TermFormatter
from ...dialects.names import name_of, stands_for
from .inputs import read_module
from .options import add_format, add_skip
from .progress import progress

_WORDS = {
    "proved": "proved",
    "hoisted": "hoisted",
    "run-time": "left to run time",
    "fails": "certain to fail if reached",
}


def _outcomes(text: str) -> list[str]:
    outcomes = text.split(",")
    for outcome in outcomes:
        if outcome not in _WORDS:
            raise ArgumentTypeError(f"'{outcome}' is none of {', '.join(_WORDS)}")
    return outcomes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument(
        "--only",
        metavar="OUTCOME,...",
        type=_outcomes,
        action="extend",
        help=f"list only the checks with these outcomes: {', '.join(_WORDS)}",
    )
    add_skip(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    from ...analysis.bounds.check_outcomes import judge_checks
    from ...executor import MalformedProgram
    from ...executor.program import expand_ops
    from ...passes.insert_checks import insert_checks
    from ...verifiers import verify

    with progress(f"loading {args.file}"):
        module = read_module(args.file, allow_unregistered=True)
        if diagnostics := verify(module, allow_unregistered=True):
            raise MalformedProgram(diagnostics)
        expand_ops(module, args.skip)
        unchecked = insert_checks(module, args.skip)
        judged = judge_checks(module, seeks_failures=True)
    outcomes = {**judged.asserts, **judged.of}
    checks: dict[Operation, list[dict[str, Any]]] = {}
    expansions: dict[object, Operation] = {}
    for check in module.walk():
        if check in outcomes and outcomes[check] in (args.only or _WORDS):
            op = check.guarded_op() if isinstance(check, RequireOp) else None
            op = op or check
            if stands_for(op) is not None:
                # All ops of one expansion are listed as the op that the user wrote.
                op = expansions.setdefault((name_of(op), position_of(op)), op)
            checks.setdefault(op, []).append(_describe(check, outcomes[check]))
    totals = Counter(dict.fromkeys(_WORDS, 0))
    totals.update(map(str, outcomes.values()))
    if args.format == "json":
        ops = [{**_place(op), "checks": entries} for op, entries in checks.items()]
        gaps = [{**_place(op), "why": why} for op, why in unchecked]
        print(render_report(ops=ops, unchecked=gaps, totals=totals))
    else:
        for op, entries in checks.items():
            print(_heading(op))
            proved = [entry for entry in entries if entry["outcome"] == "proved"]
            if stands_for(op) is not None and len(proved) > 1 and not args.only:
                # Most are about the expansion's own values, which the user has never seen.
                print(f"    {'proved':<8}  {len(proved)} checks, which --only proved lists")
                entries = [entry for entry in entries if entry["outcome"] != "proved"]
            for entry in entries:
                print(
                    printable(f"    {entry['outcome']:<8}  {entry['reason']}: {entry['condition']}")
                )
        if unchecked:
            print("not covered by a rule:")
            for op, why in unchecked:
                print(printable(f"    {position_of(op) or '<unknown>'}: {name_of(op)} ({why})"))
        counts = ", ".join(f"{totals[outcome]} {words}" for outcome, words in _WORDS.items())
        print(f"{totals.total()} check{'s' * (totals.total() != 1)}: {counts}")
    return 0


def _describe(check: Operation, outcome: str) -> dict[str, Any]:
    if not isinstance(check, RequireOp):
        from ...analysis.comparisons import condition_text

        message = check.properties["msg"]
        assert isinstance(message, StringAttr)
        lowered = AssertMessage.read(message.data)
        return {
            "outcome": str(outcome),
            "kind": "assert",
            "reason": message.data if lowered is None else lowered.reason,
            "condition": condition_text(check.operands[0]),
        }
    names = [source_name_of(operand) for operand in check.operands]
    return {
        "outcome": str(outcome),
        "kind": check.kind.data,
        "reason": check.reason.data,
        "condition": TermFormatter(names.__getitem__).condition(check.condition.data),
    }


def _place(op: Operation) -> dict[str, Any]:
    return {
        "op": name_of(op),
        "function": symbol_around(op),
        "location": position_as_json(position_of(op)),
    }


def _heading(op: Operation) -> str:
    position = position_of(op)
    line = (position and position.source_line) or name_of(op)
    excerpt = shorten(line[: 2 * EXCERPT_WIDTH], EXCERPT_WIDTH, placeholder=" ...")
    return printable(f"{position or '<unknown>'}: {excerpt}")
