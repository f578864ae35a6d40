"""Reads a lit test's RUN lines, and finds the tools in them that are given the test's own file.

Nothing is run here, and no shell ever sees these lines. They are cut into words by lit's lexer
before paths are put in, so a path stays one word whatever it holds.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from lit.ShUtil import ShParser  # pyright: ignore[reportMissingTypeStubs]

_DIRECTIVE = re.compile(r"(RUN|DEFINE|REDEFINE|END)(?::|(?<=END)\.)(.*)")
_DEFINITION = re.compile(r"(%\{[\w:-]+\})\s*=\s*(.*)")
_DEFINED_NAME = re.compile(r"%\{[\w:-]+\}")
_SUBSTITUTION = re.compile(r"%(%|/?[sSpt](?![A-Za-z_])|/?T\b|\{[\w:-]+\}|[A-Za-z_]\w*)")
_CONDITIONAL = re.compile(r"%if\s[^%]*%\{\s(.*?)%\}(?:\s*%else\s*%\{\s.*?%\})?")
_DEEPEST_DEFINITION = 10
_LONGEST_LINE = 1 << 16

Words = tuple[str, ...]


class UnreadableRunLine(Exception):
    """Why we cannot tell what a RUN line does."""


@dataclass(frozen=True)
class CommandChain:
    """Tools of which the first reads the test, and each later one what the one before prints."""

    commands: tuple[Words, ...]
    """As written, with `%s` and the like."""
    expects_failure: bool
    """Whether one of them stands behind lit's `not`."""


def run_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each RUN line with its number, joined with its continuations, and with DEFINEs put in."""
    definitions: dict[str, str] = {}
    pending, first_line = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if (directive := _DIRECTIVE.search(line)) is None:
            continue
        keyword, rest = directive[1], directive[2].strip()
        if keyword == "END":
            if rest:
                continue
            return
        if not pending:
            first_line = number
        if rest.endswith("\\"):
            pending += rest[:-1] + " "
            continue
        whole, pending = pending + rest, ""
        if keyword == "RUN":
            yield first_line, _with_definitions(whole, definitions)
        elif definition := _DEFINITION.match(whole):
            definitions[definition[1]] = definition[2]
    if pending:
        yield first_line, _with_definitions(pending, definitions)


def _with_definitions(line: str, definitions: dict[str, str]) -> str:
    for _ in range(_DEEPEST_DEFINITION):
        if len(line) < _LONGEST_LINE:
            line = _DEFINED_NAME.sub(lambda name: definitions.get(name[0], name[0]), line)
    return line


def _pipelines(node: Any) -> Iterator[list[Any]]:
    """The commands of each pipeline, in a line that may join several by `&&`, `||` or `;`."""
    if hasattr(node, "commands"):
        yield node.commands
    else:
        yield from _pipelines(node.lhs)
        yield from _pipelines(node.rhs)


def chains_in(line: str, tools: Collection[str]) -> Iterator[CommandChain]:
    """Raises `UnreadableRunLine` for a line that names a tool, if we cannot run that as it does."""
    if not any(tool in line for tool in tools):
        return
    # As with REQUIRES, every feature is taken to be there.
    line = _CONDITIONAL.sub(r"\1", line)
    try:
        parsed = cast(Any, ShParser(line)).parse()
    except (ValueError, AssertionError) as error:
        raise UnreadableRunLine(str(error)) from None
    for pipeline in _pipelines(parsed):
        commands: list[Words] = []
        has_file = expects_failure = False
        for command in pipeline:
            words = tuple(map(str, command.args))
            if words == ("cat", "%s") and not has_file:
                has_file = True
                continue
            is_negated = words[0] == "not"
            if is_negated:
                words = tuple(word for word in words[1:] if word != "--crash")
            redirected = any(op == ("<",) and str(file) == "%s" for op, file in command.redirects)
            has_file |= "%s" in words or redirected
            if "%s" in words and words[0] not in tools and not set(words).isdisjoint(tools):
                raise UnreadableRunLine(f"its tool stands behind {words[0]}, which we do not run")
            if not (words and words[0] in tools and has_file):
                break
            expects_failure |= is_negated
            commands.append(tuple(word for word in words if word != "%s"))
        if commands:
            yield CommandChain(tuple(commands), expects_failure)


def substituted(words: Words, file: Path) -> Words:
    """With lit's own substitutions. Temporary files lie in the folder in which the tool runs."""
    meanings = {"%": "%", "s": str(file), "S": str(file.parent), "p": str(file.parent)}
    meanings |= {"t": "lit.tmp", "T": "."}

    def meaning(found: re.Match[str]) -> str:
        if (name := found[1].removeprefix("/")) not in meanings:
            raise UnreadableRunLine(f"{found[0]} is a substitution of the suite's own")
        return meanings[name]

    return tuple(_SUBSTITUTION.sub(meaning, word) for word in words)
