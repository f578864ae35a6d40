"""xDSL's lexer, with strings that may hold UTF-8 or be cut short, and a quick way for the rest."""

import re
from io import BytesIO, TextIOWrapper

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Position, Span, Token
from xdsl.utils.mlir_lexer import (
    KIND_BY_PUNCTUATION_SPELLING,
    MLIRToken,
    MLIRTokenKind,
    StringLiteral,
)

from ..dialects.compat import OpenLexer
from .errors import brief

_BYTECODE = b"ML\xefR"
_COMMON_TOKEN = re.compile(
    r"\s*(?:([a-zA-Z_][\w$.]*)|(%(?:\d+|[a-zA-Z$._-][\w$.-]*))|(->|[:,()}\[\]<>=?]))", re.ASCII
)
_PLAIN_CHARACTERS = re.compile(r'[^"\\\n\v\f]*')
_ESCAPE = re.compile(r'\\(?:["nt\\]|[0-9A-Fa-f]{2})')


def decode(content: str | bytes, name: str) -> str:
    """The text of an input, without its byte-order mark."""
    if isinstance(content, str):
        return content.removeprefix("\ufeff")
    if content.startswith(_BYTECODE):
        complaint = "this is MLIR bytecode, and only text is read: convert it with mlir-opt"
        raise ParseError(Span(0, 0, Input("", name)), complaint)
    try:
        return TextIOWrapper(BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        complaint = f"this is not UTF-8 text: byte 0x{error.object[error.start]:02X} is invalid"
        span = Span(len(before), len(before), Input(before, name))
        raise brief(ParseError(span, complaint)) from None


class Lexer(OpenLexer):
    """It finds the commonest tokens with one regular expression, and leaves the rest to xDSL."""

    previous_end = 0
    """Where the token before the latest one ends."""

    def lex(self) -> MLIRToken:
        self.previous_end = self.pos
        found = _COMMON_TOKEN.match(self.input.content, self.pos)
        if found is None:
            return self._lex_rare_token()
        start, self.pos = found.span(group := found.lastindex or 0)
        if group == 3:
            kind = KIND_BY_PUNCTUATION_SPELLING[found[3]]
        else:
            kind = MLIRTokenKind.BARE_IDENT if group == 1 else MLIRTokenKind.PERCENT_IDENT
        return Token(kind, Span(start, self.pos, self.input))

    def _lex_rare_token(self) -> MLIRToken:
        try:
            return super().lex()
        except ParseError as error:
            if len(character := error.span.text) == 1 and character < " ":
                error.msg = f"this is not text: it holds the byte 0x{ord(character):02X}"
            raise

    def lex_string_literal(self, start_pos: Position) -> MLIRToken:
        text = self.input.content
        self.pos, has_escapes = start_pos + 1, False
        # `find` crosses a model's weights many times faster than a regular expression does.
        end = text.find('"', self.pos)
        if end > 0 and all(text.find(special, self.pos, end) < 0 for special in "\\\n\v\f"):
            self.pos = end
        self.consume_regex(_PLAIN_CHARACTERS)
        while self.consume_regex(_ESCAPE):
            has_escapes = True
            self.consume_regex(_PLAIN_CHARACTERS)
        if (last := self.get_chars()) != '"':
            if last == "\\" and self.pos + 1 < self.input.len:
                raise ParseError(Span(self.pos - 1, self.pos, self.input), "unknown escape")
            complaint = (
                f"End of {'line' if last else 'file'} reached before closing string literal."
            )
            raise ParseError(Span(start_pos, start_pos + 1, self.input), complaint)
        span = Span(start_pos, self.pos, self.input)
        if has_escapes:
            try:
                StringLiteral.from_span(span).bytes_contents.decode()
            except UnicodeDecodeError:
                return Token(MLIRTokenKind.BYTES_LIT, span)
        return Token(MLIRTokenKind.STRING_LIT, span)
