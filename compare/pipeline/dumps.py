"""The stages in what a tool dumps between its passes.

MLIR's `--mlir-print-ir-after-all` and `--mlir-print-ir-before-all` write to standard error, or with
`--mlir-print-ir-tree-dir` to a folder. A pass on functions dumps each function alone, which is put
back into the module that was dumped last. xDSL's `--print-between-passes` dumps whole modules.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from io import BytesIO, TextIOWrapper
from itertools import pairwise
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ...diagnostics import Diagnostic
from ...verifiers.static import Code, verify
from .stages import Made, NoProgram, Stage, read

_HEADER = re.compile(
    r"^(?:// -----// IR Dump (?P<when>Before|After) (?P<title>.*?) //----- //"
    r"|IR after (?P<name>[\w.-]+):)[ \t]*$",
    re.MULTILINE,
)
_PASS_ARGUMENT = re.compile(r"(?:\(|: )([\w.-]+)(?:[){ ]|$)")
_SCOPE = re.compile(r"\('(?!builtin\.module')[\w.]+' operation: (@.*)\)$")
_FIRST_OP = re.compile(r'^(?![#!]|//)"?([\w.]+).*', re.MULTILINE)
_SYMBOL = re.compile(r'@("[^"]*"|[\w$.-]+)|sym_name = ("[^"]*")')
# What follows an op and belongs to it: its locations and resources.
_OP_END = re.compile(r"^\}.*\n?(?:#loc.*\n?|\n)*(?:\{-#(?s:.*?)#-\})?", re.MULTILINE)
_MODULE = ("module", "builtin.module")


@dataclass(frozen=True)
class _Dump:
    name: str
    """The pass."""
    is_before: bool
    has_failed: bool
    symbol: str | None
    """The function on which the pass ran, if it did not run on the module."""
    is_module: bool
    text: str
    file: str
    line: int
    context: Context | None

    @cached_property
    def made(self) -> Made:
        return read(self.text, self.file, self.context, self.line)


def is_dump(content: bytes) -> bool:
    """Whether the text has dumps in it, and is no plain program."""
    has_words = b"IR Dump " in content or b"IR after " in content
    return has_words and _HEADER.search(_text_of(content)) is not None


def _text_of(content: bytes) -> str:
    return TextIOWrapper(BytesIO(content), "utf-8-sig", "surrogateescape").read()


def _dumps_in(content: bytes, file: str, context: Context | None) -> Iterator[_Dump]:
    text = _text_of(content)
    headers = list(_HEADER.finditer(text))
    line, counted = 0, 0
    for header, following in zip(headers, [*headers[1:], None], strict=True):
        line, counted = line + text.count("\n", counted, header.end()), header.end()
        body = text[header.end() : following.start() if following else len(text)]
        if (first := _FIRST_OP.search(body)) is None:
            continue
        if first[0].rstrip().endswith("{") and (closing := _OP_END.search(body, first.end())):
            end = closing.end()
        else:
            end = first.end()
        title, is_module = header["title"] or "", first[1] in _MODULE
        argument = _PASS_ARGUMENT.search(title)
        name = header["name"] or (argument[1] if argument else title.partition(" ")[0])
        symbol = _SCOPE.search(title) if is_module else _SYMBOL.search(first[0])
        dump = _Dump(
            name,
            header["when"] == "Before",
            " Failed" in title,
            symbol and symbol[0],
            is_module,
            body[:end],
            file,
            line,
            context,
        )
        yield dump
        # xDSL dumps nothing after its last pass: the tool's own output follows instead.
        if following is None and header["name"] and _FIRST_OP.search(body, end):
            rest = line + body.count("\n", 0, end)
            yield replace(dump, name="the last pass", text=body[end:], line=rest)


def _in_folder(folder: Path, context: Context | None) -> list[_Dump]:
    """A file's name starts with a count for each op around it, and then one for its own op."""

    def place(path: Path) -> tuple[list[int], str]:
        counts = re.match(r"(?:\d+_)*", path.name)
        numbers = [int(each) for each in (counts[0] if counts else "").split("_")[:-1]]
        return numbers, str(path)

    return [
        dump
        for path in sorted(folder.rglob("*.mlir"), key=place)
        for dump in _dumps_in(path.read_bytes(), str(path), context)
    ]


def _results_of_passes(dumps: Sequence[_Dump]) -> list[_Dump]:
    """What is dumped before a pass is the result of the pass that came before."""
    if any(not dump.is_before for dump in dumps):
        return [dump for at, dump in enumerate(dumps) if at == 0 or not dump.is_before]
    results = list(dumps[:1])
    latest: dict[str | None, str] = {}
    for previous, dump in pairwise(dumps):
        if previous.symbol is None:
            latest.clear()
        latest[previous.symbol] = previous.name
        name = latest.get(dump.symbol) or latest.get(None) or previous.name
        if dump.symbol is None or dump.symbol in latest or None in latest:
            results.append(replace(dump, name=previous.name if not dump.symbol else name))
    return results


def of_dump(
    dump: bytes | Path, file: str, original: Stage | None, context: Context | None = None
) -> list[Stage]:
    """The stages in a dump's text or folder. `original` is the program that the tool was given."""
    found = _in_folder(dump, context) if isinstance(dump, Path) else _dumps_in(dump, file, context)
    printed = list(found)
    # Other threads may go on for a while after a pass has failed.
    failures = [at for at, each in enumerate(printed) if each.has_failed]
    dumps = _results_of_passes(printed[: failures[0] + 1] if failures else printed)
    stages: list[Stage] = []
    whole, functions = original, dict[str | None, _Dump]()
    on_module, on_function = 0, Counter[str | None]()
    for at, each in enumerate(dumps):
        is_input = at == 0 and each.is_before
        if is_input:
            number = 0
        elif each.symbol is None:
            number = on_module = on_module + max(on_function.values(), default=0) + 1
            on_function.clear()
        else:
            on_function[each.symbol] += 1
            number = on_module + on_function[each.symbol]
        functions = {} if each.is_module else {**functions, each.symbol: each}
        if each.is_module:
            make = partial(_as_dumped, each)
        else:
            make = partial(_spliced, whole, list(functions.values()))
        if each.has_failed:
            make = partial(_after_failure, make)
        stages.append(Stage(number, file if is_input else each.name, make, is_pass=not is_input))
        if each.is_module:
            whole = stages[-1]
    if stages and not failures and printed[-1].is_before:
        stages[-1].next_pass = printed[-1].name
    return stages


def _after_failure(make: Callable[[], Made]) -> Made:
    """A pass that has failed leaves no result to compare, but it may have broken the IR."""
    made = make()
    if isinstance(made, ModuleOp) and (errors := verify(made, allow_unregistered=True)):
        return NoProgram("malformed", errors)
    return NoProgram("refused", [Diagnostic("pass-failed", "the dump says so")])


def _as_dumped(dump: _Dump) -> Made:
    return dump.made


def _symbol_of(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _spliced(whole: Stage | None, functions: Sequence[_Dump]) -> Made:
    """The module with these functions in place of its own."""
    around = ModuleOp([]) if whole is None else whole.program
    if isinstance(around, NoProgram):
        return around
    module = around.clone()
    for dump in functions:
        if isinstance(dump.made, NoProgram):
            return dump.made
        for op in dump.made.ops:
            for old in [each for each in module.ops if _symbol_of(each) == _symbol_of(op)]:
                module.body.block.erase_op(old)
            module.body.block.add_op(op.clone())
    # The pass may have added a symbol beside the function, which its dump does not show.
    for error in verify(module, allow_unregistered=True):
        if error.code == Code.UNRESOLVED_SYMBOL:
            hint = f"{error.message}; dump with --mlir-print-ir-module-scope"
            return NoProgram("unreadable", [Diagnostic(error.code, hint, error.position)])
    return module
