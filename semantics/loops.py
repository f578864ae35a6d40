"""The loops of a structured op."""

from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr

from ..dialects.mlir.structured import Structured


def loop_sources(view: Structured) -> list[tuple[SSAValue, int]]:
    """For each loop, the first operand and dimension that it indexes directly.

    As in MLIR, that dimension's size is the loop's length.
    """
    sources: dict[int, tuple[SSAValue, int]] = {}
    for operand, map in zip((*view.inputs, *view.outputs), view.maps, strict=True):
        for dimension, expr in enumerate(map.results):
            if isinstance(expr, AffineDimExpr):
                sources.setdefault(expr.position, (operand, dimension))
    return [sources[loop] for loop in range(len(view.iterators))]
