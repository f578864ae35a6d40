"""Reads `dense<...>` and `sparse<...>`, keeping the exact bits of every element."""

import re
from contextlib import suppress
from dataclasses import dataclass
from math import copysign, inf, prod
from typing import cast

from xdsl.dialects.builtin import (
    AnyDenseElement,
    AnyFloat,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerType,
    RankedStructure,
    TensorType,
    i64,
)
from xdsl.ir import Attribute
from xdsl.irdl import base
from xdsl.parser import AttrParser, Parser
from xdsl.utils.hints import isa
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ..compat import OpenBaseParser
from .constants import Dense, SparseElementsAttr, is_stored_as_in_mlir, splat
from .nesting import check_nesting
from .resources import parse_resource

ConstantType = RankedStructure[AnyDenseElement]
_CONSTANT_TYPE = base(ConstantType)
Scalar = IntegerType | IndexType | AnyFloat
_NUMBER = r"-?(?:0x[0-9a-fA-F]+|[0-9]+(?:\.[0-9]*(?:[eE][+-]?[0-9]+)?)?)"
_NUMBERS = re.compile(rf"{_NUMBER}(?:\s*,\s*{_NUMBER}){{0,1000}}", re.ASCII)


@dataclass
class _Literal:
    """A hex string, or numbers as written: two for a complex element. A splat has no shape."""

    start: int
    content: Span[str] | list[str]
    shape: tuple[int, ...] = ()
    is_complex: bool = False


def _pack(word: str, type: Scalar) -> bytes:
    is_hex = "x" in word
    if isinstance(type, IntegerType | IndexType):
        integer = i64 if isinstance(type, IndexType) else type
        if word in ("true", "false") and integer.bitwidth != 1:
            raise ValueError("Boolean values are only allowed for i1 types")
        if "." in word:
            raise ValueError("Expected integer value")
        value = word == "true" if word.isalpha() else int(word, 16 if is_hex else 10)
        return integer.pack((integer.get_normalized_value(value),))
    if is_hex:
        if word.startswith("-") or int(word, 16).bit_length() > type.bitwidth:
            raise ValueError(f"{word} is no bit pattern of {type}")
        return int(word, 16).to_bytes(type.compile_time_size, "little")
    try:
        return type.pack((float(word),))
    except OverflowError:
        return type.pack((copysign(inf, float(word)),))


def _from_hex(string: Span[str]) -> bytes:
    text = string.input.content
    with suppress(ValueError):
        if text.startswith('"0x', string.start):
            return bytes.fromhex(text[string.start + 3 : string.end - 1])
    raise ValueError("Hex string in denseAttr is invalid")


def _widen(raw: bytes, type: IntegerType, count: int) -> bytes:
    """From MLIR's storage of integers of odd widths to xDSL's."""
    if type.bitwidth == 1:
        if len(raw) == -(-count // 8):
            bits = f"{int.from_bytes(raw, 'little'):0{count}b}"[::-1][:count]
            raw = bits.encode().replace(b"0", b"\0")
        return raw.translate(b"\0" + _pack("true", type) * 255)
    size = -(-type.bitwidth // 8)
    words = (int.from_bytes(raw[i : i + size], "little") for i in range(0, len(raw), size))
    return type.pack([type.get_normalized_value(word % (1 << type.bitwidth)) for word in words])


def _dense(literal: _Literal, type: ConstantType) -> Dense:
    element, shape = type.element_type, type.get_shape()
    scalar = cast(Scalar, element.element_type if isa(element, ComplexType) else element)
    count, size = prod(shape), element.compile_time_size
    if isinstance(literal.content, Span):
        data = _from_hex(literal.content)
        if isa(scalar, IntegerType) and not is_stored_as_in_mlir(scalar):
            data = _widen(data, scalar, count * size // scalar.compile_time_size)
        if len(data) not in (size, size * count):
            raise ValueError(
                f"Shape mismatch in dense literal. Expected {count} elements from the type, but "
                f"got {len(data) // size} elements."
            )
    else:
        if not literal.content and not literal.shape and count:
            raise ValueError("Expected at least one element in the dense literal, but got None")
        if literal.shape and literal.shape != shape:
            raise ValueError(
                f"Shape mismatch in dense literal. Expected {list(shape)} shape from the type, "
                f"but got {list(literal.shape)} shape."
            )
        packed = {word: _pack(word, scalar) for word in dict.fromkeys(literal.content)}
        data = b"".join(map(packed.__getitem__, literal.content))
        expected = count if literal.shape else min(1, len(data))
        if data and (literal.is_complex != (scalar is not element) or len(data) != size * expected):
            raise ValueError(f"the elements are not of type {element}")
    return splat(type, data) if len(data) == size else Dense(type, BytesAttr(data))


class _LiteralParser(OpenBaseParser):
    """Reads what stands in the angle brackets, before the type is known."""

    def __init__(self, parser: AttrParser):
        self.continue_from(parser)
        self._parser = parser

    def parse_literal(self) -> _Literal:
        literal = _Literal(self.pos, words := list[str]())
        if token := self.parse_optional_token(MLIRTokenKind.STRING_LIT):
            literal.content = token.span
        elif self.current_token.kind is MLIRTokenKind.L_SQUARE:
            literal.shape = self._parse_list(literal, words, 1)
        elif self.current_token.kind is not MLIRTokenKind.GREATER:
            self._parse_element(literal, words)
        return literal

    def _parse_list(self, literal: _Literal, words: list[str], depth: int) -> tuple[int, ...]:
        check_nesting(self, depth, "a constant is")
        length, inner = 0, set[tuple[int, ...]]()

        def parse_items() -> None:
            nonlocal length
            items = 1
            if self.current_token.kind is MLIRTokenKind.L_SQUARE:
                inner.add(self._parse_list(literal, words, depth + 1))
            else:
                inner.add(())
                if run := _NUMBERS.match(self.lexer.input.content, self.pos):
                    words.extend(numbers := "".join(run[0].split()).split(","))
                    items = len(numbers)
                    self.resume_from(run.end())
                else:
                    self._parse_element(literal, words)
            length += items

        self.parse_comma_separated_list(self.Delimiter.SQUARE, parse_items)
        if len(inner) > 1:
            self.raise_error("Tensor literal has inconsistent ranks between elements")
        return (length, *next(iter(inner), ()))

    def _parse_element(self, literal: _Literal, words: list[str]) -> None:
        if self.parse_optional_punctuation("("):
            literal.is_complex = True
            words.append(self._parse_number())
            self.parse_punctuation(",")
            words.append(self._parse_number())
            self.parse_punctuation(")")
        else:
            words.append(self._parse_number())

    def _parse_number(self) -> str:
        if truth := self.parse_optional_keyword_in(("true", "false")):
            return truth
        sign = self.parse_optional_punctuation("-") or ""
        token = self.current_token
        if token.kind not in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.FLOAT_LIT):
            self.raise_error("Expected either a float, integer, or complex literal")
        return sign + self.parse_token(token.kind, "").text

    def parse_type(self) -> ConstantType:
        self.parse_punctuation(":", " in dense attribute")
        start = self.pos
        type = self._parser.parse_type()
        if not _CONSTANT_TYPE.verifies(type):
            self.raise_error(
                "Expected memref, vector or tensor type of integer, index, float, or complex type",
                start,
            )
        if not type.has_static_shape():
            self.raise_error("Dense literal attribute should have a static shape.", start)
        return type

    def dense(self, literal: _Literal, type: ConstantType) -> Dense:
        try:
            return _dense(literal, type)
        except ValueError as error:
            self.raise_error(str(error), literal.start)
        except NotImplementedError:
            self.raise_error(f"constants of {type.element_type} are not supported", literal.start)


def parse_dense(parser: AttrParser, type: ConstantType | None) -> Dense:
    """What follows the keyword `dense`. The type is written too, unless it is given."""
    literals = _LiteralParser(parser)
    with parser.in_angle_brackets():
        literal = literals.parse_literal()
    return literals.dense(literal, type or literals.parse_type())


def parse_sparse(parser: AttrParser, type: ConstantType | None) -> SparseElementsAttr:
    """What follows the keyword `sparse`. The type is written too, unless it is given."""
    literals = _LiteralParser(parser)
    with parser.in_angle_brackets():
        indices = values = literals.parse_literal()
        if indices.content or indices.shape:
            parser.parse_punctuation(",")
            values = literals.parse_literal()
    type = type or literals.parse_type()
    rank = type.get_num_dims()
    count = indices.shape[0] if indices.shape else int(bool(indices.content))
    if rank == 1 and len(indices.shape) == 1:
        indices.shape = (count, 1)
    return SparseElementsAttr(
        type,
        cast(
            DenseIntOrFPElementsAttr[IntegerType],
            literals.dense(indices, TensorType(i64, [count, rank])),
        ),
        literals.dense(values, TensorType(type.element_type, [count])),
    )


def parse_elements(parser: Parser, type: TensorType[Attribute]) -> Attribute:
    """A constant whose type is known and is not written, as in `memref.global`."""
    if not _CONSTANT_TYPE.verifies(type):
        parser.raise_error(f"constants of {type.element_type} are not supported")
    if parser.parse_optional_keyword("dense"):
        return parse_dense(parser, type)
    if parser.parse_optional_keyword("sparse"):
        return parse_sparse(parser, type)
    if parser.parse_optional_keyword("dense_resource"):
        return parse_resource(parser, type)
    return parser.parse_attribute()
