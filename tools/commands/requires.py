"""Say which inputs a function accepts, without running it."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from io import StringIO
from typing import TYPE_CHECKING, Any

from ...diagnostics import as_json
from ...diagnostics.errors import CommandError
from ...diagnostics.render import position_as_json, printable, render_report
from ...frontend.outputs import replacing
from .inputs import read_module
from .options import add_format, add_skip
from .progress import progress

if TYPE_CHECKING:
    from ...analysis.contracts import CheckSource, Contract, OpenCheck, Precondition
    from ...executor.contracts import Safety

_WIDEST_COLUMN = 56
_MOST_OPEN_SHOWN = 20
_MOST_ELEMENTS_SHOWN = 24


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument(
        "--entry",
        type=lambda name: name.removeprefix("@"),
        help="the function (default: main, or the only public one)",
    )
    parser.add_argument(
        "--assume",
        metavar="CONDITION",
        action="append",
        help="prove that all inputs that meet this are safe, or find one that fails; "
        "such as 'arg0.shape[0] <= 8' or 'np.all((0 <= arg0) & (arg0 < 50))'",
    )
    parser.add_argument("-o", "--output", metavar="IN.npz", help="save the input that fails here")
    add_skip(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    from ...executor.contracts import UnreadableAssumption, contract_of, safety_under

    if args.output is not None and args.assume is None:
        raise CommandError("-o saves the input that --assume finds, so it needs --assume")
    with progress(f"loading {args.file}"):
        module = read_module(args.file, allow_unregistered=True)
    if args.assume is None:
        with progress("working out the contract"):
            contract = contract_of(module, args.entry, skip=args.skip)
        if args.format == "json":
            print(render_report(**_contract_as_json(contract)))
        else:
            _print(_contract_lines(contract))
        return 0
    try:
        # What the program prints while inputs are tried is no part of the answer.
        with progress("looking for a proof"), redirect_stdout(StringIO()):
            safety = safety_under(module, args.assume, args.entry, skip=args.skip)
    except UnreadableAssumption as error:
        raise CommandError(str(error)) from None
    if args.output is not None and safety.arguments is not None:
        import numpy as np

        with replacing(args.output) as file:
            np.savez(file, **{f"arg{n}": array for n, array in enumerate(safety.arguments)})
    if args.format == "json":
        print(render_report(**_safety_as_json(safety)))
    else:
        _print(_safety_lines(safety, args.output))
        if not safety.is_proved and (error := safety.failure or safety.cannot_run):
            sys.stdout.flush()
            print(error, file=sys.stderr)
    if safety.is_proved:
        return 0
    return 2 if safety.failure is None else 1


def _print(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)))


def _heading(contract: "Contract") -> str:
    signature = contract.signature
    arguments = map("{}: {}".format, signature.names, signature.types)
    return f"@{contract.name}({', '.join(arguments)})"


def _place(source: "CheckSource") -> str:
    position = source.position
    return source.op_name + ("" if position is None else f", {position.file}:{position.line}")


def _condition_lines(conditions: "Sequence[Precondition]") -> list[str]:
    width = max((n for each in conditions if (n := len(each.text)) <= _WIDEST_COLUMN), default=0)
    lines: list[str] = []
    for each in conditions:
        first, *others = dict.fromkeys(map(_place, each.sources))
        more = f", and {len(others)} more" if others else ""
        lines.append(f"  {each.text:<{width}}    {first}{more}")
    return lines


def _open_lines(checks: "Sequence[OpenCheck]") -> list[str]:
    entries = Counter(
        ": ".join(filter(None, (_place(each.source), each.source.reason, each.why)))
        for each in checks
    )
    lines = [f"  {entry}" for entry in entries]
    if len(lines) > _MOST_OPEN_SHOWN + 1:
        lines[_MOST_OPEN_SHOWN:] = [
            f"  and {len(lines) - _MOST_OPEN_SHOWN} more; see --format json"
        ]
    return lines


def _scope(contract: "Contract") -> list[str]:
    """What the conditions take for granted."""
    signature = contract.signature
    is_dynamic = any(signature.dynamic_sizes()) or any(
        map(signature.is_unranked, range(len(signature.types)))
    )
    scope = ["each dynamic size is at least 1"] if is_dynamic and signature.least_size else []
    scope += ["every tensor fits in memory"] if is_dynamic else []
    if contract.takes_arguments_apart:
        scope.append("no memref argument overlaps another or a global")
    return scope


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def _contract_lines(contract: "Contract") -> list[str]:
    if contract.conditions:
        verb = "requires"
    elif contract.open:
        verb = "has no conditions"
    else:
        verb = "requires nothing"
    lines = [f"{_heading(contract)} {verb}", *_condition_lines(contract.conditions)]
    if contract.open:
        lines += ["These checks are open, and may still fail:", *_open_lines(contract.open)]
    if scope := _scope(contract):
        lines.append(f"This is exact where {_listed(scope)}.")
    return lines


def _safety_lines(safety: "Safety", output: str | None) -> list[str]:
    name = f"@{safety.contract.name}"
    if safety.is_proved:
        scope = _scope(safety.contract)
        proviso = f", as long as {_listed(scope)}" if scope else ""
        return [
            f"proved: {name} passes its checks on every input that meets the assumptions{proviso}",
            "What only the sanitizers find is not part of the proof.",
        ]
    if safety.arguments is None:
        lines = [f"unknown: found neither a proof for {name} nor an input that fails"]
        if safety.unproved:
            lines += ["These were not shown to follow:", *_condition_lines(safety.unproved)]
        if safety.open:
            lines += ["These checks are open:", *_open_lines(safety.open)]
        return lines
    lines = [f"{name} fails on an input that meets the assumptions:"]
    rows = zip(safety.contract.signature.names, safety.arguments, strict=True)
    lines += [f"  {argument} = {_shown(array)}" for argument, array in rows]
    if broken := safety.contract.broken_by(*safety.arguments):
        lines += ["It breaks:", *_condition_lines(broken)]
    if empty := [number for number, array in enumerate(safety.arguments) if not array.size]:
        lines.append(f"To leave out empty inputs, add --assume 'arg{empty[0]}.size > 0'.")
    return lines if output is None else [*lines, f"It is saved in {output}."]


def _shown(array: Any) -> str:
    if 0 < array.size <= _MOST_ELEMENTS_SHOWN:
        return str(array.tolist())
    shape = f"{array.dtype} of shape {list(array.shape)}"
    if not array.size:
        return shape
    least, most = array.min(), array.max()
    return f"{shape}, all {least}" if least == most else f"{shape}, from {least} to {most}"


def _source_as_json(source: "CheckSource") -> dict[str, Any]:
    return {
        "op": source.op_name,
        "location": position_as_json(source.position),
        "kind": source.kind or None,
        "reason": source.reason or None,
    }


def _conditions_as_json(conditions: "Iterable[Precondition]") -> list[dict[str, Any]]:
    return [
        {"text": each.text, "python": each.python, "sources": [*map(_source_as_json, each.sources)]}
        for each in conditions
    ]


def _open_as_json(checks: "Iterable[OpenCheck]") -> list[dict[str, Any]]:
    return [{**_source_as_json(each.source), "why": each.why} for each in dict.fromkeys(checks)]


def _contract_as_json(contract: "Contract") -> dict[str, Any]:
    return {
        "function": contract.name,
        "conditions": _conditions_as_json(contract.conditions),
        "open": _open_as_json(contract.open),
        "exact_where": _scope(contract),
    }


def _safety_as_json(safety: "Safety") -> dict[str, Any]:
    from .results import failure_as_json

    arguments = [
        {"dtype": str(array.dtype), "shape": list(array.shape), "summary": _shown(array)}
        for array in safety.arguments or ()
    ]
    diagnostic = None if safety.is_proved else getattr(safety.cannot_run, "diagnostic", None)
    return {
        "ok": safety.is_proved,
        "verdict": "proved" if safety.is_proved else "fails" if safety.failure else "unknown",
        **_contract_as_json(safety.contract),
        "unproved": _conditions_as_json(safety.unproved),
        "open": _open_as_json(safety.open),
        "input": arguments if safety.failure else None,
        "failure": safety.failure and failure_as_json(safety.failure),
        "errors": [] if diagnostic is None else [as_json(diagnostic)],
    }
