"""Affine expressions as MLIR reads them: semi-affine, and over SSA values (`%i + symbol(%n)`)."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import cast

from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
    AffineSymExpr,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRToken

from ..compat import OpenAffineParser
from ..types import INDEX_MAX
from .nesting import check_nesting
from .syntax import INDEX, PAREN, SQUARE

Leaf = Callable[[], AffineExpr | None]


def _height(expr: AffineExpr) -> int:
    height, level = 0, [expr]
    while level := [
        side for e in level if isinstance(e, AffineBinaryOpExpr) for side in (e.lhs, e.rhs)
    ]:
        height += 1
    return height


def is_strict(parser: AttrParser) -> bool:
    """Whether to read as MLIR does even where that differs from what xDSL's own tools accept."""
    return getattr(parser, "is_strict", False)


def _fits_64_bits(expr: AffineExpr) -> bool:
    return all(abs(e.value) <= INDEX_MAX for e in expr.dfs() if isinstance(e, AffineConstantExpr))


def _folded(lhs: AffineExpr, operator: str, rhs: AffineExpr) -> AffineExpr | None:
    """What MLIR folds as it reads and xDSL does not, so that `i floordiv 1` is the loop `i`."""
    zero, one = AffineConstantExpr(0), AffineConstantExpr(1)
    if operator in ("floordiv", "ceildiv"):
        is_product = isinstance(lhs, AffineBinaryOpExpr) and lhs.kind is AffineBinaryOpKind.Mul
        if is_product and isinstance(rhs, AffineConstantExpr) and rhs.value > 0:
            product = cast(AffineBinaryOpExpr, lhs)
            if isinstance(product.rhs, AffineConstantExpr) and product.rhs.value % rhs.value == 0:
                return product.lhs * (product.rhs.value // rhs.value)
        return lhs if rhs == one else None
    is_zero = {"mod": rhs == one, "*": zero in (lhs, rhs), "-": lhs == rhs}.get(operator)
    return zero if is_zero else None


class ExpressionParser(OpenAffineParser):
    """Continues from where `parser` stands, and leaves it after what it has read."""

    def __init__(self, parser: AttrParser):
        self.continue_from(parser)
        self._depth = 0
        self._is_strict = is_strict(parser)

    def parse_affine_space(self) -> tuple[list[str], list[str]]:
        start = self.pos
        dims, symbols = super().parse_affine_space()
        for name, count in Counter([*dims, *symbols]).items():
            if count > 1:
                self.raise_error(f"'{name}' is declared twice", start)
        return dims, symbols

    def parse_primary(self, parse_optional_bare_id: Leaf) -> AffineExpr:
        check_nesting(self, self._depth, "an affine expression is")
        self._depth += 1
        start = self.pos
        expr = super().parse_primary(parse_optional_bare_id)
        if self._is_strict and isinstance(expr, AffineConstantExpr) and expr.value > INDEX_MAX:
            self.raise_error("a constant must be less than 2^63", start)
        self._depth -= 1
        return expr

    def create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        if binop.text not in "+-" and rhs.used_dims() and (binop.text != "*" or lhs.used_dims()):
            side = "one operand" if binop.text == "*" else "the right operand"
            self.raise_error(f"{side} of '{binop.text}' must be constant or symbolic", binop.span)
        if self._is_strict and (folded := _folded(lhs, binop.text, rhs)) is not None:
            return folded
        expr = super().create_binop_expr(lhs, rhs, binop)
        if binop.text in "+-*" and not _fits_64_bits(expr):  # MLIR could not read the folded one.
            kind = AffineBinaryOpKind.Mul if binop.text == "*" else AffineBinaryOpKind.Add
            expr = AffineBinaryOpExpr(kind, lhs, -rhs if binop.text == "-" else rhs)
        # A negative constant prints one level deeper than it stands.
        check_nesting(self, _height(expr) + 1, "an affine expression is")
        return expr


class MapOfValues:
    """Reads expressions over SSA values, and numbers those in the order of their first use."""

    def __init__(self, parser: Parser):
        self._parser = parser
        self._dims: list[SSAValue] = []
        self._symbols: list[SSAValue] = []

    @property
    def operands(self) -> list[SSAValue]:
        return self._dims + self._symbols

    def map(self, results: Sequence[AffineExpr]) -> AffineMap:
        return AffineMap(len(self._dims), len(self._symbols), tuple(results))

    def parse_expression(self) -> AffineExpr:
        return ExpressionParser(self._parser).parse_affine_expr(self._parse_leaf)

    def _parse_leaf(self) -> AffineExpr | None:
        if self._parser.parse_optional_keyword("symbol"):
            with self._parser.in_parens():
                return AffineSymExpr(_number(self._symbols, self._parser.parse_operand(INDEX)))
        value = self._parser.parse_optional_operand(INDEX)
        return None if value is None else AffineDimExpr(_number(self._dims, value))


def _number(values: list[SSAValue], value: SSAValue) -> int:
    if value not in values:
        values.append(value)
    return values.index(value)


def renumbered(map: AffineMap, operands: Sequence[SSAValue]) -> tuple[AffineMap, list[SSAValue]]:
    """The map and operands that `parse_subscripts` gives for what `print_subscripts` prints."""
    dims: list[SSAValue] = []
    symbols: list[SSAValue] = []

    def rebuild(expr: AffineExpr) -> AffineExpr:
        if isinstance(expr, AffineDimExpr):
            return AffineDimExpr(_number(dims, operands[expr.position]))
        if isinstance(expr, AffineSymExpr):
            return AffineSymExpr(_number(symbols, operands[map.num_dims + expr.position]))
        if isinstance(expr, AffineBinaryOpExpr):
            return AffineExpr.binary(expr.kind, rebuild(expr.lhs), rebuild(expr.rhs))
        return expr

    results = tuple(rebuild(result) for result in map.results)
    return AffineMap(len(dims), len(symbols), results), dims + symbols


def parse_subscripts(parser: Parser) -> tuple[AffineMap, list[SSAValue]]:
    """`[%i + 1, symbol(%n)]`."""
    values = MapOfValues(parser)
    results = parser.parse_comma_separated_list(SQUARE, values.parse_expression)
    return values.map(results), values.operands


def print_subscripts(printer: Printer, map: AffineMap, operands: Sequence[SSAValue]) -> None:
    """The map's results, with each dimension and symbol replaced by its operand."""

    def print_expression(expr: AffineExpr, context: int = 0) -> None:
        if isinstance(expr, AffineDimExpr):
            printer.print_ssa_value(operands[expr.position])
        elif isinstance(expr, AffineSymExpr):
            with printer.delimited("symbol(", ")"):
                printer.print_ssa_value(operands[map.num_dims + expr.position])
        elif isinstance(expr, AffineBinaryOpExpr):
            is_sum = expr.kind is AffineBinaryOpKind.Add
            binding = 1 if is_sum else 2
            with printer.delimited(*("()" if binding < context else ("", ""))):
                print_expression(expr.lhs, binding)
                printer.print_string(f" {expr.kind.get_token()} ")
                print_expression(expr.rhs, binding if is_sum else binding + 1)
        else:
            printer.print_string(str(expr))

    with printer.in_square_brackets():
        printer.print_list(map.results, print_expression)


def arity(space: AffineMap | AffineSet) -> int:
    """The number of operands that it takes."""
    return space.num_dims + space.num_symbols


def parse_inputs(parser: Parser, space: AffineMap | AffineSet) -> list[SSAValue]:
    """`(%dimension, ...)[%symbol, ...]`."""
    start = parser.pos
    dims, symbols = (
        parser.parse_optional_comma_separated_list(brackets, lambda: parser.parse_operand(INDEX))
        or []
        for brackets in (PAREN, SQUARE)
    )
    is_misplaced = len(dims) != space.num_dims and is_strict(parser)
    if is_misplaced or len(dims) + len(symbols) != arity(space):
        parser.raise_error(
            f"expected {space.num_dims} dimension and {space.num_symbols} symbol operands", start
        )
    return [*dims, *symbols]
