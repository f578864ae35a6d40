"""Keeps a syntax error short, where xDSL would quote a line that holds a model's weights."""

from typing import cast

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span

from ..diagnostics.render import printable

_CONTEXT = 120


class _ClippedError(ParseError):
    """A syntax error that quotes only the text around its place."""

    def __str__(self) -> str:
        span = cast(Span[str], self.span)
        start = max(span.input.get_start_of_line(span.start), span.start - _CONTEXT)
        end = min(span.input.get_end_of_line(span.start), span.start + _CONTEXT)
        before = printable(Span(start, span.start, span.input).text)
        after = printable(Span(span.start, end, span.input).text)
        margin = " " * len(before)
        message = printable(self.msg[: 4 * _CONTEXT])
        return f"{span.get_location()}\n{before}{after}\n{margin}^\n{margin}{message}\n"


def brief(error: ParseError) -> ParseError:
    """`error`, clipped if it quotes a very long line, or one that a terminal would obey."""
    span = cast(Span[str], error.span)
    start = span.input.get_start_of_line(span.start)
    end = span.input.get_end_of_line(max(span.start, span.end - 1))
    if end - start < 8 * _CONTEXT:
        lines = Span(start, end, span.input).text.splitlines()
        if all(printable(line) == line for line in lines):
            return error
    return _ClippedError(span, error.msg)
