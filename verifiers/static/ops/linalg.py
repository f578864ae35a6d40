"""Structured linalg ops: operands, maps, loops, body and results agree with each other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntElementsAttr, MemRefType, TensorType, i64
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.utils.hints import isa

from ....dialects.mlir.linalg.named_ops import NAMED_OPS
from ....dialects.mlir.shapes import iterated_shape, per_iteration, ranked_shape
from ....dialects.mlir.structured import STRUCTURED_OPS, Structured, structured
from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import Yields, expect_arguments, expect_parent
from ..rule import (
    RuleStage,
    StaticVerifiable,
    Verification,
    Violation,
    counted,
    listed,
    static_checks,
)
from ..shapes import Shape, expect_rank
from ..types import expect_axes, expect_same_elements

# For each operand of a matrix product, the loops by which it may be indexed: "20" is (d2, d0).
_BATCHED_INPUTS = ("013 031 03 13 3", "032 023 03 32 3")
_MATMUL_MAPS = {
    "linalg.matmul": ("02 20 2", "21 12 2", ""),
    "linalg.batch_matmul": (*_BATCHED_INPUTS, "012"),
    "linalg.batch_reduce_matmul": (*_BATCHED_INPUTS, "12"),
}


def _view(op: Operation) -> Structured:
    view = structured(op)
    assert view is not None
    return view


@dataclass(frozen=True)
class _Axes(StaticVerifiable):
    """The axes from which a transpose, broadcast or reduction derives its maps."""

    stage = RuleStage.KINDS

    def check(self, op: Operation, verification: Verification) -> None:
        if not op.operands:
            raise Violation(Code.OPERAND_COUNT, f"'{op.name}' needs an input and an output")
        source, target = (len(ranked_shape(op.operands[end])) for end in (0, -1))
        if isinstance(op, linalg.TransposeOp):
            axes = op.permutation.get_values()
            expect_rank(op, "the input", source, len(axes))
            expect_axes(op, axes, source)
            expect_rank(op, "the output", target, source)
        elif isinstance(op, linalg.BroadcastOp):
            axes = op.dimensions.get_values()
            expect_axes(op, axes, target)
            expect_rank(op, "the output", target, source + len(axes))
        elif isinstance(op, linalg.ReduceOp):
            axes = op.dimensions.get_values()
            expect_axes(op, axes, source)
            if list(axes) != sorted(axes):
                message = f"the dimensions of '{op.name}' must be in increasing order"
                raise Violation(Code.INVALID_ATTRIBUTE, message)
            expect_rank(op, "the output", target, source - len(axes))


@dataclass(frozen=True)
class _Structured(StaticVerifiable):
    """The operands, maps, loop lengths, body and results agree."""

    stage = RuleStage.TYPES

    def check(self, op: Operation, verification: Verification) -> None:
        view = _view(op)
        types = [value.type for value in (*view.inputs, *view.outputs)]
        shapes = [iterated_shape(type_) for type_ in types]
        if "window" in view.iterators:
            message = "an iterator type is 'parallel' or 'reduction': MLIR has dropped 'window'"
            raise Violation(Code.INVALID_ATTRIBUTE, message)
        _check_results(op, view, types)
        _check_maps(op, view, shapes)
        if op.name in _MATMUL_MAPS:
            _check_matmul_maps(op, view.maps)
        _check_sizes(op, view.maps, shapes, len(view.iterators))
        expect_arguments(op, view.body, map(per_iteration, types))


def _check_results(op: Operation, view: Structured, types: Sequence[Attribute]) -> None:
    if {TensorType, MemRefType} <= set(map(type, types)):
        raise Violation(Code.TYPE_MISMATCH, f"'{op.name}' mixes tensors and memrefs")
    outputs = types[len(view.inputs) :]
    if not all(isa(type_, TensorType | MemRefType) for type_ in outputs):
        message = f"the outputs {listed(outputs)} must be ranked tensors or memrefs"
        raise Violation(Code.TYPE_MISMATCH, message)
    tensors = tuple(type_ for type_ in outputs if type(type_) is TensorType)
    if tuple(op.result_types) != tensors:
        code = Code.TYPE_MISMATCH if len(op.results) == len(tensors) else Code.RESULT_COUNT
        message = (
            f"'{op.name}' returns {listed(op.result_types)}, "
            f"but its tensor outputs are {listed(tensors)}"
        )
        raise Violation(code, message)


def _check_maps(op: Operation, view: Structured, shapes: Sequence[Shape]) -> None:
    if len(view.maps) != len(shapes):
        maps, operands = counted(len(view.maps), "indexing map"), counted(len(shapes), "operand")
        raise Violation(Code.INDEXING_MAP, f"'{op.name}' has {maps} for {operands}")
    loops = len(view.iterators)
    for number, (map, shape) in enumerate(zip(view.maps, shapes, strict=True)):
        if map.num_symbols:
            raise Violation(Code.INDEXING_MAP, f"indexing map {number} may not have symbols")
        if map.num_dims != loops:
            dimensions = counted(map.num_dims, "dimension")
            message = f"indexing map {number} has {dimensions} for {counted(loops, 'loop')}"
            raise Violation(Code.INDEXING_MAP, message)
        expect_rank(op, f"operand {number}", len(shape), len(map.results))


def _check_matmul_maps(op: Operation, maps: Sequence[AffineMap]) -> None:
    """Maps of its own may transpose or broadcast a matmul's operands, and no more."""
    for number, (map, orders) in enumerate(zip(maps, _MATMUL_MAPS[op.name], strict=False)):
        allowed = [", ".join(f"d{loop}" for loop in order) for order in orders.split()]
        if allowed and ", ".join(str(result) for result in map.results) not in allowed:
            wanted = " or ".join(f"({each})" for each in allowed)
            message = f"indexing map {number} of '{op.name}' must give {wanted}"
            raise Violation(Code.INDEXING_MAP, message)
        if not map.is_projected_permutation():
            message = f"indexing map {number} of '{op.name}' may only reorder or drop loops"
            raise Violation(Code.INDEXING_MAP, message)


def _check_sizes(
    op: Operation, maps: Sequence[AffineMap], shapes: Sequence[Shape], loops: int
) -> None:
    """As in MLIR, sizes are judged only if every loop's length is static, at its two ends."""
    accesses = [
        (number, dimension, expr, size)
        for number, (map, shape) in enumerate(zip(maps, shapes, strict=True))
        for dimension, (expr, size) in enumerate(zip(map.results, shape, strict=True))
    ]
    lengths: dict[int, int] = {}
    for _, _, expr, size in accesses:
        if isinstance(expr, AffineDimExpr):
            lengths.setdefault(expr.position, size)
    if len(lengths) < loops:
        loop = min(set(range(loops)) - set(lengths))
        raise Violation(Code.INDEXING_MAP, f"no operand gives the length of loop d{loop}")
    if DYNAMIC_INDEX in lengths.values():
        return
    ends = [0] * loops, [lengths[loop] - 1 for loop in range(loops)]
    for number, dimension, expr, size in accesses:
        if size in (0, DYNAMIC_INDEX):
            continue
        if isinstance(expr, AffineDimExpr):
            if size == (length := lengths[expr.position]):
                continue
            code, problem = Code.SHAPE_MISMATCH, f"loop {expr} has length {length}"
        else:
            reached = (expr.eval(point, []) for point in ends)
            if (index := next((i for i in reached if not 0 <= i < size), None)) is None:
                continue
            code, problem = Code.OUT_OF_BOUNDS, f"its index {expr} reaches {index}"
        place = f"dimension {dimension} of operand {number} of '{op.name}'"
        raise Violation(code, f"{place} has size {size}, but {problem}")


def _yielded(op: Operation) -> list[Attribute]:
    return [per_iteration(output.type) for output in _view(op).outputs]


add_rule(_Axes(), "linalg.transpose linalg.broadcast linalg.reduce")
add_rule(_Structured(), *(op.name for op in STRUCTURED_OPS))
add_rule(Yields(linalg.YieldOp, _yielded), *(op.name for op in STRUCTURED_OPS))


@dataclass(frozen=True)
class _Named(StaticVerifiable):
    """What the maps of a named op are derived from."""

    stage = RuleStage.KINDS

    def check(self, op: Operation, verification: Verification) -> None:
        assert isinstance(op, NamedOperation)
        if len(op.outputs) != 1:
            message = f"'{op.name}' takes 1 output, but has {len(op.outputs)}"
            raise Violation(Code.OPERAND_COUNT, message)
        for key in ("strides", "dilations"):
            if (steps := op.properties.get(key)) is not None:
                _check_window_steps(op, key, steps)


def _check_window_steps(op: Operation, key: str, steps: Attribute) -> None:
    # The name tells the window's rank, as in `conv_2d_nhwc_hwcf` and `pooling_nhwc_max`.
    digit = re.search(r"\d", op.name)
    rank = int(digit[0]) if digit else len(op.name.split("_")[1]) - 2
    if isa(steps, DenseIntElementsAttr):
        is_list = steps.get_shape() == (rank,) and steps.get_element_type() == i64
        if is_list and 0 not in steps.get_values():
            return
    message = f"'{key}' of '{op.name}' must hold {counted(rank, 'i64 value')}, none of them 0"
    raise Violation(Code.INVALID_ATTRIBUTE, message)


add_rule(_Named(), *NAMED_OPS)


@static_checks("linalg.fill")
def fill(op: linalg.FillOp) -> None:
    """The value has the output's element type."""
    # Only the lanes of vectors are compared here. The op's own verifier compares their sizes.
    expect_same_elements(op, *map(per_iteration, op.operand_types))


@static_checks("linalg.yield")
def yield_(op: linalg.YieldOp) -> None:
    """It stands in a linalg op."""
    expect_parent(op, lambda parent: parent.name.startswith("linalg."), "a linalg op")


@dataclass(frozen=True)
class _LoopExists(StaticVerifiable):
    """`linalg.index` names a loop of the op around it."""

    def check(self, op: Operation, verification: Verification) -> None:
        assert isinstance(op, linalg.IndexOp)
        parent = op.parent_op()
        if parent is None or parent in verification.malformed:
            return
        if (view := structured(parent)) is not None:
            expect_axes(op, [op.dim.value.data], len(view.iterators))


add_rule(_LoopExists(), "linalg.index")
