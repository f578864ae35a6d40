"""Reading an op's operands as terms: what run-time rules and value-bounds rules share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, DenseArrayBase, IntegerAttr, IntegerType
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from ..dialects.check import Term
from ..dialects.check.terms import (
    TooManySummands,
    compound,
    is_huge_product,
    product,
    term,
    variable,
)
from ..dialects.mlir.tensor import ParallelInsertSliceOp
from ..dialects.types import shape_of

SliceOp = (
    tensor.ExtractSliceOp
    | tensor.InsertSliceOp
    | ParallelInsertSliceOp
    | memref.SubviewOp
    | memref.ReinterpretCastOp
)
_AFFINE_OPERATIONS = {
    AffineBinaryOpKind.Add: Term.__add__,
    AffineBinaryOpKind.Mod: Term.__mod__,
    AffineBinaryOpKind.FloorDiv: Term.__floordiv__,
    AffineBinaryOpKind.CeilDiv: Term.ceil_div,
}
StaticList: TypeAlias = "DenseArrayBase[IntegerType] | Sequence[int]"


def mixed_list(static: StaticList, dynamic: Iterable[SSAValue]) -> list[SSAValue | int]:
    """The static entries, with the next operand in place of each dynamic one."""
    entries = static if isinstance(static, Sequence) else static.get_values()
    operands = iter(dynamic)
    return [next(operands) if entry == DYNAMIC_INDEX else entry for entry in entries]


class Symbols(ABC):
    """Gives the terms for values and their sizes. A rule needs no more to state a formula."""

    @abstractmethod
    def value(self, value: SSAValue) -> Term:
        """An integer or index value, read as signed."""

    @abstractmethod
    def read(self, kind: str, value: SSAValue, *arguments: Term) -> Term:
        """Something about a shaped value that its type does not tell."""

    def values(self, values: Iterable[SSAValue]) -> list[Term]:
        """A term for each integer value."""
        return [self.value(value) for value in values]

    def mixed(self, static: StaticList, dynamic: Iterable[SSAValue]) -> list[Term]:
        """A list such as `[%a, 4]`: the static entries, with an operand for each dynamic one."""
        entries = mixed_list(static, dynamic)
        return [term(each) if isinstance(each, int) else self.value(each) for each in entries]

    def sizes_of(self, result: SSAValue, dynamic: Iterable[SSAValue]) -> list[Term]:
        """The sizes in the type of `result`, with an operand for each dynamic one."""
        return self.mixed(shape_of(result.type) or (), dynamic)

    def rank(self, value: SSAValue) -> Term:
        """The rank of a shaped value."""
        shape = shape_of(value.type)
        return self.read("rank", value) if shape is None else term(len(shape))

    def dim(self, value: SSAValue, dimension: Term | int) -> Term:
        """The size of a shaped value in one dimension."""
        dimension = term(dimension)
        shape, known = shape_of(value.type), dimension.constant
        if shape is not None and known is not None and shape[known] >= 0:
            return term(shape[known])
        return self.read("dim", value, dimension)

    def shape(self, value: SSAValue) -> list[Term]:
        """The sizes of a ranked value; none for a scalar."""
        return [
            term(size) if size >= 0 else self.read("dim", value, term(dimension))
            for dimension, size in enumerate(shape_of(value.type) or ())
        ]

    def element(self, value: SSAValue, indices: Iterable[Term | int]) -> Term:
        """An element of a ranked value that holds integers."""
        return self.read("element", value, *map(term, indices))

    def product(self, factors: Iterable[Term]) -> Term:
        """For factors that may be sums, of which too many cannot be multiplied out."""
        if is_huge_product(factors := list(factors)):
            raise TooManySummands
        return product(factors)

    def affine_map(self, map: AffineMap, operands: Iterable[SSAValue]) -> list[Term]:
        """The results of a map on these operands."""
        inputs = self.values(operands)
        dims, symbols = inputs[: map.num_dims], inputs[map.num_dims :]
        return [self.affine(result, dims, symbols) for result in map.results]

    def affine(self, expr: AffineExpr, dims: Sequence[Term], symbols: Sequence[Term] = ()) -> Term:
        """The value of an affine expression."""
        match expr:
            case AffineDimExpr():
                return dims[expr.position]
            case AffineSymExpr():
                return symbols[expr.position]
            case AffineBinaryOpExpr():
                left, right = (self.affine(side, dims, symbols) for side in (expr.lhs, expr.rhs))
                return self.affine_operation(expr.kind, left, right)
            case _:
                assert isinstance(expr, AffineConstantExpr)
                return term(expr.value)

    def affine_operation(self, kind: AffineBinaryOpKind, left: Term, right: Term) -> Term:
        """One step of an affine expression, over unbounded integers."""
        if kind is AffineBinaryOpKind.Mul:
            return self.product((left, right))
        return _AFFINE_OPERATIONS[kind](left, right)


class NumberedSymbols(Symbols):
    """Knows only what types say, and numbers the values in the order in which they are read."""

    def __init__(self) -> None:
        self._numbers: dict[SSAValue, int] = {}

    def value(self, value: SSAValue) -> Term:
        return _variable(self._numbers.setdefault(value, len(self._numbers)))

    def read(self, kind: str, value: SSAValue, *arguments: Term) -> Term:
        return _compound(kind, self._numbers.setdefault(value, len(self._numbers)), *arguments)


# Ops of one kind and rank give the same terms again and again.
_variable = lru_cache(maxsize=256)(variable)
_compound = lru_cache(maxsize=1024)(compound)


def kept_dimensions(sizes: Sequence[int], reduced: Sequence[int]) -> list[int]:
    """Which of a slice's static `sizes` remain in its `reduced` shape: unit ones may be dropped."""
    kept: list[int] = []
    for dimension, size in enumerate(sizes):
        needed = len(reduced) - len(kept)
        if needed and (size != 1 or reduced[len(kept)] == 1 or len(sizes) - dimension == needed):
            kept.append(dimension)
    return kept


def groups_of(reassociation: ArrayAttr[ArrayAttr[IntegerAttr]]) -> list[list[int]]:
    """The dimensions in each group of a reassociation."""
    return [[index.value.data for index in group] for group in reassociation]
