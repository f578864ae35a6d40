"""The attributes, types and locations that xDSL's parser misreads or lacks."""

import re
from collections.abc import Callable
from math import inf, isnan
from typing import Any, TypeVar, cast

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    DenseResourceAttr,
    FileLineColLoc,
    FloatAttr,
    FusedLoc,
    IntAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnregisteredAttr,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ..dialects.compat import OpenParser
from ..dialects.mlir.affine_syntax import ExpressionParser
from ..dialects.mlir.builtin import AnyMemRef, canonical_memref
from ..dialects.mlir.constants import Dense
from ..dialects.mlir.floats import exact_nan
from ..dialects.mlir.literals import ConstantType, parse_dense, parse_sparse
from ..dialects.mlir.nesting import check_nesting
from ..dialects.mlir.resources import blob_named, parse_resource
from ..dialects.mlir.verbatim import VerbatimAttr, VerbatimType

Result = TypeVar("Result")
_WIDEST_INTEGER = (1 << 24) - 1
_PLAIN_SHAPED_TYPE = re.compile(
    r"(?:tensor|memref|vector)<[\w?*]+>|!llvm\.struct<\((?:[\w ,]|<[\w ]*>)*\)>", re.ASCII
)
_PLAIN_MAP = re.compile(r"affine_map<\([\w, ]*\) -> \([\w, ]*\)>", re.ASCII)
_NAMELESS_BODY = re.compile(r"<\s*[^a-zA-Z_\s]")
_BLOB = re.compile(r'"0x[0-9a-fA-F]{8,}"')
# Strings and comments are matched only so that nothing inside them is.
_ALIAS_DEFINITION = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|//.*|([#!][\w$.-]+)\s*=(?!=)')


class AttributeReader(OpenParser):
    """The half of `Reader` that reads attributes, types and locations."""

    def _start_attributes(self) -> None:
        self._attribute_depth = 0
        self._read_before: dict[str, Any] = {}
        self._aliases_read_early: dict[int, int] | None = None

    def _nested(self, parse: Callable[[], Result]) -> Result:
        check_nesting(self, self._attribute_depth, "an attribute or type is")
        self._attribute_depth += 1
        try:
            return parse()
        finally:
            self._attribute_depth -= 1

    def _cached(self, plain: re.Pattern[str], parse: Callable[[], Result]) -> Result:
        """Building a shaped type or a map is slow, and a model repeats a few of them all over."""
        found = plain.match(self.lexer.input.content, self.pos)
        if found is None:
            return self._nested(parse)
        if found[0] in self._read_before:
            self.resume_from(found.end())
        else:
            self._read_before[found[0]] = parse()
        return self._read_before[found[0]]

    def parse_optional_attribute(self) -> Attribute | None:
        return self._cached(_PLAIN_MAP, super().parse_optional_attribute)

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._cached(_PLAIN_SHAPED_TYPE, super().parse_optional_type)

    def parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        text, name = self.lexer.input.content, attr_or_dialect_name
        is_unknown = self.ctx.allow_unregistered and name not in self.ctx.registered_dialect_names
        if not (is_unknown and "." not in name and _NAMELESS_BODY.match(text, self.pos)):
            return super().parse_extended_type_or_attribute(name, is_type)
        body = self.parse_dialect_symbol_body()
        return VerbatimType(f"!{name}<{body}>") if is_type else VerbatimAttr(f"#{name}<{body}>")

    def parse_attribute_entry(self) -> tuple[str, Attribute]:
        name, value = super().parse_attribute_entry()
        may_have_type = isinstance(value, UnregisteredAttr | VerbatimAttr | StringAttr)
        if may_have_type and self.parse_optional_punctuation(":"):
            return name, VerbatimAttr(f"{value} : {self.parse_type()}")
        return name, value

    def parse_dimension_list(self) -> list[int]:
        """xDSL loses the last `x` of `tensor<4 x f32>`."""
        sizes: list[int] = []
        while self.current_token.kind in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
            start = self.pos
            sizes.append(self.parse_shape_dimension())
            if sizes[-1].bit_length() > 63 and sizes[-1] != DYNAMIC_INDEX:
                self.raise_error("a size must be less than 2^63", start)
            delimiter = self.pos
            if not self.parse_optional_shape_delimiter():
                break
            if self.current_token.kind not in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
                self.resume_from(delimiter)
        return sizes

    def parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        start = self.pos
        type = super().parse_optional_integer_or_float_type()
        if isinstance(type, IntegerType) and type.bitwidth > _WIDEST_INTEGER:
            self.raise_error(f"an integer type has at most {_WIDEST_INTEGER} bits", start)
        return cast(TypeAttribute | None, type)

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        first = self.current_token
        try:
            attr = super().parse_optional_builtin_int_or_float_attr()
        except OverflowError:  # Older releases do not round to infinity.
            self.resume_from(first.span.start)
            value = inf if self.parse_number() > 0 else -inf
            self.parse_punctuation(":")
            return FloatAttr(value, cast(AnyFloat, self.parse_type()))
        if isinstance(attr, FloatAttr) and isnan(attr.value.data):
            return exact_nan(int(first.text, 16), attr.type) or attr
        return attr

    def parse_memref_attrs(self) -> AnyMemRef:
        return canonical_memref(super().parse_memref_attrs())

    def parse_affine_map(self) -> AffineMap:
        return ExpressionParser(self).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return ExpressionParser(self).parse_affine_set()

    def parse_dense_int_or_fp_elements_attr(self, type: ConstantType | None) -> Dense:
        return parse_dense(self, type)

    def parse_optional_builtin_parametrized_attr(self) -> Attribute | None:
        if self.parse_optional_keyword("sparse"):
            return parse_sparse(self, None)
        return super().parse_optional_builtin_parametrized_attr()

    def parse_builtin_dense_resource_attr(self) -> DenseResourceAttr:
        return parse_resource(self, None)

    def parse_resource(self, dialect_name: str, interface: OpAsmDialectInterface) -> None:
        if dialect_name != "builtin":
            return super().parse_resource(dialect_name, interface)
        key = self.parse_identifier_or_str_literal(" for resource handle")
        self.parse_punctuation(":")
        span = self.parse_token(MLIRTokenKind.STRING_LIT, "expected a hex string").span
        if span.len % 2 or not _BLOB.fullmatch(span.input.content, span.start, span.end):
            complaint = "a resource must be 0x, 4 bytes of alignment and its data, all in hex"
            self.raise_error(complaint, span.start)
        blob_named(self, key).literal = span

    def parse_external_resources(self) -> None:
        """They belong to tools, such as the pipeline of a crash reproducer: skip them."""

        def skip_entry() -> None:
            self.parse_identifier_or_str_literal()
            self.parse_punctuation(":")
            if self.current_token.kind is MLIRTokenKind.L_BRACE:
                self._nested(self.parse_external_resources)
            else:
                self.parse_attribute()

        self.parse_comma_separated_list(self.Delimiter.BRACES, skip_entry)

    def _read_later_aliases(self) -> None:
        """MLIR prints location aliases after the module that uses them."""
        here, self._aliases_read_early = self.pos, {}
        for found in _ALIAS_DEFINITION.finditer(self.lexer.input.content, here):
            if found[1]:
                self.resume_from(found.start())
                super().parse_alias_def()
                self._aliases_read_early[found.start()] = self.pos
        self.resume_from(here)

    def parse_alias_def(self) -> None:
        if self._aliases_read_early and self.pos in self._aliases_read_early:
            self.resume_from(self._aliases_read_early[self.pos])
        else:
            super().parse_alias_def()

    def parse_location(self) -> LocationAttr:
        token = self.current_token
        is_unknown_alias = (
            token.kind is MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases
        )
        if is_unknown_alias and self._aliases_read_early is None:
            self._read_later_aliases()
        if is_unknown_alias and token.text not in self.attribute_aliases and "." not in token.text:
            self.raise_error(f"undefined symbol alias '{token.text}': is the file cut short?")
        if self.parse_optional_keyword("fused"):
            return self._nested(self._parse_fused_location)
        if (raw := self.parse_optional_bytes_literal()) is not None:  # A path that is not UTF-8.
            name = raw.decode(errors="backslashreplace")
            if self.parse_optional_punctuation(":"):
                return self._parse_file_position(name)
            inner = self.parse_optional_comma_separated_list(
                self.Delimiter.PAREN, self.parse_location
            )
            return NameLoc(StringAttr(name), inner[0] if inner else NoneAttr())
        if (file := self.parse_optional_str_literal()) is not None:
            if self.parse_optional_punctuation(":"):
                return self._parse_file_position(file)
            self.resume_from(token.span.start)
        return self._nested(super().parse_location)

    def _parse_fused_location(self) -> FusedLoc:
        metadata: Attribute = NoneAttr()
        if self.parse_optional_punctuation("<"):
            metadata = self.parse_attribute()
            self.parse_punctuation(">")
        parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self.parse_location)
        return FusedLoc(tuple(parts), metadata)

    def _parse_file_position(self, file: str) -> FileLineColLoc:
        """`3`, `3:5`, `3:5 to :9` or `3:5 to 4:9`. Of a range, the start is kept."""
        line = self.parse_integer(False, False)
        column = self.parse_integer(False, False) if self.parse_optional_punctuation(":") else 0
        if self.parse_optional_keyword("to"):
            self.parse_optional_integer(False, False)
            self.parse_punctuation(":")
            self.parse_integer(False, False)
        return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))
