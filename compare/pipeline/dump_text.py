"""Cuts what a tool prints between its passes into single dumps.

MLIR's `--mlir-print-ir-after-all` and `--mlir-print-ir-before-all` write to standard error, or with
`--mlir-print-ir-tree-dir` to a folder. xDSL's `--print-between-passes` writes to standard output.
"""

import re
from dataclasses import dataclass, field, replace
from io import BytesIO, TextIOWrapper
from pathlib import Path

UNNAMED_PASS = "the last pass"

_HEADER = re.compile(
    r"^(?:// -----// IR Dump (?P<when>Before|After) (?P<title>.*?) //----- //"
    r"|IR after (?P<name>[\w.-]+):)[ \t]*$",
    re.MULTILINE,
)
_CUT_HEADER = re.compile(r"^// -----// IR.*(?<!//----- //)\Z", re.MULTILINE)
_NAMESPACE = re.compile(r"[({]anonymous(?: namespace)?[)}]::")
_PASS_ARGUMENT = re.compile(r"(?:\(|: )([\w.-]+)(?:[){ ]|$)")
_SCOPE = re.compile(r"\('(?!builtin\.module')[\w.]+' operation: @(.*)\)$")
_FIRST_OP = re.compile(r'^(?![#!]|//)"?([\w.]+).*', re.MULTILINE)
_SYMBOL = re.compile(r'(?:@|sym_name = )("[^"]*"|[\w$.-]+)')
_RESOURCES = re.compile(r"^\{-#(?s:.*?)#-\}", re.MULTILINE)
# What follows an op and belongs to it: its locations and resources.
_OP_END = re.compile(r"^\}.*\n?(?:#loc.*\n?|\n)*(?:\{-#(?s:.*?)#-\})?", re.MULTILINE)
_CRASH = re.compile(
    r"^(?:PLEASE submit a bug report|Stack dump:|Traceback \(most recent call last\)).*",
    re.MULTILINE,
)
_MODULE = ("module", "builtin.module")


@dataclass(frozen=True, eq=False)
class Dump:
    """One op, as it was printed before or after a pass."""

    name: str
    """The pass."""
    is_before: bool
    has_failed: bool
    symbol: str | None
    """The function on which the pass ran, if it did not run on a module."""
    is_module: bool
    text: str
    file: str
    line: int
    folders: tuple[str, ...] = ()
    """In a tree of dumps, those that stand for the ops around it, but the outermost module."""

    @property
    def target(self) -> tuple[str, ...] | None:
        """What tells its function from all others."""
        return None if self.symbol is None else (*self.folders, self.symbol)


@dataclass
class Log:
    """All the dumps of one run of a tool."""

    dumps: list[Dump] = field(default_factory=list[Dump])
    missing_pass: str | None = None
    """A pass that has run, and whose result should be there and is not."""
    crash: str | None = None
    """The line with which the tool's report of a crash begins."""


def text_of(content: bytes) -> str:
    """A log may hold any bytes between its dumps."""
    return TextIOWrapper(BytesIO(content), "utf-8-sig", "surrogateescape").read()


def is_dump(content: bytes) -> bool:
    """Whether the text has dumps in it, and is no plain program."""
    has_words = b"IR Dump " in content or b"IR after " in content
    return has_words and _HEADER.search(text_of(content)) is not None


def resources_in(text: str) -> str:
    """The section that holds the data of `dense_resource` attributes, or nothing."""
    found = _RESOURCES.search(text)
    return found[0] if found else ""


def _pass_name(header: re.Match[str]) -> str:
    if header["name"]:
        return header["name"]
    title = _NAMESPACE.sub("", header["title"])
    argument = _PASS_ARGUMENT.search(title)
    return argument[1] if argument else title.partition(" ")[0]


def _end_of_op(body: str, first_line: re.Match[str]) -> int | None:
    """None if the text is cut short."""
    if not first_line[0].rstrip().endswith("{"):
        return first_line.end()
    closing = _OP_END.search(body, first_line.end())
    return closing and closing.end()


def log_in_text(content: bytes, file: str) -> Log:
    """The dumps in one file, among whatever else the tool has printed."""
    text = text_of(content)
    headers = list(_HEADER.finditer(text))
    log = Log()
    if headers and (crash := _CRASH.search(text, headers[-1].end())):
        log.crash, text = crash[0], text[: crash.start()]
    line, counted = 0, 0
    for header, following in zip(headers, [*headers[1:], None], strict=True):
        line += text.count("\n", counted, header.end())
        counted = header.end()
        body = text[header.end() : following.start() if following else len(text)]
        first = _FIRST_OP.search(body)
        end = first and _end_of_op(body, first)
        if first is None or end is None:
            log.missing_pass = _pass_name(header)
            break
        title = header["title"] or ""
        is_module = first[1] in _MODULE
        symbol = _SCOPE.search(title) if is_module else _SYMBOL.search(first[0])
        dump = Dump(
            _pass_name(header),
            is_before=header["when"] == "Before",
            has_failed=" Failed" in title,
            symbol=symbol and symbol[1].strip('"'),
            is_module=is_module,
            text=body[:end],
            file=file,
            line=line,
        )
        log.dumps.append(dump)
        if following is None and header["name"]:
            # xDSL dumps nothing after its last pass: the tool's own output follows instead.
            if _FIRST_OP.search(body, end):
                rest = line + body.count("\n", 0, end)
                log.dumps.append(replace(dump, name=UNNAMED_PASS, text=body[end:], line=rest))
            else:
                log.missing_pass = UNNAMED_PASS
        elif following is None and _CUT_HEADER.search(body.rstrip()):
            log.missing_pass = UNNAMED_PASS
    return log


def log_in_folder(folder: Path) -> Log:
    """A file's name starts with a count for each op around it, and then one for its own op."""

    def place(path: Path) -> tuple[list[int], str]:
        counts = re.match(r"(?:\d+_)*", path.name)
        numbers = [int(each) for each in (counts[0] if counts else "").split("_")[:-1]]
        return numbers, str(path)

    log = Log()
    for path in sorted(folder.rglob("*.mlir"), key=place):
        own = log_in_text(path.read_bytes(), str(path))
        around = path.relative_to(folder).parts[1:-1]
        for dump in own.dumps:
            is_whole = dump.is_module and dump.symbol is not None
            log.dumps.append(dump if is_whole else replace(dump, folders=around))
        log.missing_pass = log.missing_pass or own.missing_pass
    return log
