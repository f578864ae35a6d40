"""The results of affine maps, in the 64 bits in which lowered code computes them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from ...semantics.loops import AppliedMap
from ...semantics.scalars import Bits, select
from .formulas import Evaluator
from .run import SymbolicRun
from .terms import BitVector, number

_OPERATORS = {
    AffineBinaryOpKind.Add: "add",
    AffineBinaryOpKind.Mul: "mul",
    AffineBinaryOpKind.FloorDiv: "floordivs",
    AffineBinaryOpKind.CeilDiv: "ceildivs",
    AffineBinaryOpKind.Mod: "mod",
}


@cache
def on_indices(operator: str) -> Callable[[BitVector, BitVector], BitVector]:
    """An operator of `Bits` on two indices, or the `mod` of a map, which is never negative."""
    left, right = Bits("operand", 64, (), 0), Bits("operand", 64, (), 1)
    if operator == "mod":
        remainder = left.apply("rems", right)
        formula = select(remainder.compare("slt", 0), remainder + right, remainder)
    else:
        formula = left.apply(operator, right)
    evaluate = Evaluator([formula])
    return lambda first, second: evaluate((first, second))[0]


def extreme(which: str) -> Callable[[BitVector, BitVector], BitVector]:
    """The "min" or the "max" of two indices."""
    return on_indices(f"{which}s")


def applied_to(map: AffineMap, inputs: Sequence[BitVector]) -> list[BitVector]:
    """`inputs` are the dimensions, and then the symbols."""

    def result(expression: AffineExpr) -> BitVector:
        if isinstance(expression, AffineDimExpr):
            return inputs[expression.position]
        if isinstance(expression, AffineSymExpr):
            return inputs[map.num_dims + expression.position]
        if isinstance(expression, AffineBinaryOpExpr):
            operation = on_indices(_OPERATORS[expression.kind])
            return operation(result(expression.lhs), result(expression.rhs))
        assert isinstance(expression, AffineConstantExpr)
        return number(expression.value, 64)

    return [result(expression) for expression in map.results]


def map_results(run: SymbolicRun, applied: AppliedMap) -> list[BitVector]:
    """Of a map that decides what an op does, so that its operands must be defined."""
    operands: list[Any] = [run.value_of(each) for each in applied.operands]
    return applied_to(applied.map, [run.defined(each) for each in operands])
