"""Gives every field and temporary its bounds, and then the type of a memref.

An op keeps the types that it had in an attribute, since they say where each grid's origin lies.
"""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects import func, stencil
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    FunctionType,
    MemRefType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ...semantics import CannotExpand, expansion_of

Box = Sequence[tuple[int, int]]
"""For each dimension, the first position and the one past the last."""

_TYPES = "stencil.types"
_GRIDS = (stencil.FieldType, stencil.TempType)


def box_in(bounds: Attribute | None) -> Box | None:
    if not isinstance(bounds, stencil.StencilBoundsAttr):
        return None
    return list(zip(bounds.lb, bounds.ub, strict=True))


def box_of(type: Attribute) -> Box | None:
    """None for a type that is no grid, or states only its rank."""
    return box_in(cast(Any, type).bounds) if isinstance(type, _GRIDS) else None


def boxes_of(op: Operation) -> list[Box | None]:
    """Those of its operands, and then of its results."""
    if _TYPES not in op.attributes:
        raise CannotExpand("only the executor follows its accesses")
    return [box_of(type) for type in cast(Any, op.attributes[_TYPES])]


def axes_of(access: Operation, rank: int) -> list[int]:
    """For each dimension of the accessed grid, the loop that moves along it."""
    mapping = access.get_attr_or_prop("offset_mapping")
    return list(range(rank) if mapping is None else cast(Any, mapping))


def to_memrefs(root: Operation) -> None:
    ops = [op for op in root.walk() if op.name.startswith("stencil.")]
    if any(expansion_of(op) is None for op in ops if op.name in ("stencil.load", "stencil.store")):
        return  # The user has given them another meaning, on their own types.
    _infer_bounds(ops)
    for op in ops:
        op.attributes[_TYPES] = ArrayAttr([*op.operand_types, *op.result_types])
    for op in root.walk():
        if isinstance(op, func.FuncOp):
            _retype_signature(op)
        arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
        for value in (*op.results, *arguments):
            if (type := _as_memref(value.type)) is not value.type:
                Rewriter.replace_value_with_new_type(value, type)


def _as_memref(type: Attribute) -> Attribute:
    if isinstance(type, stencil.ResultType):
        return cast(Any, type).elem
    if not isinstance(type, _GRIDS):
        return type
    grid = cast(Any, type)
    box = box_of(grid)
    shape = [DYNAMIC_INDEX] * grid.get_num_dims() if box is None else [b - a for a, b in box]
    return MemRefType(grid.element_type, shape)


def _retype_signature(function: func.FuncOp) -> None:
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    types = list(map(_as_memref, inputs)), list(map(_as_memref, outputs))
    function.function_type = FunctionType.from_lists(*types)


def _infer_bounds(ops: Sequence[Operation]) -> None:
    """A temporary that states no bounds gets the smallest that serve its users."""
    needed: dict[SSAValue, Box] = {}

    def need(value: SSAValue, box: Box) -> None:
        old = needed.get(value, box)
        needed[value] = [(min(a, c), max(b, d)) for (a, b), (c, d) in zip(old, box, strict=True)]

    for op in reversed(ops):
        temps = [each for each in op.results if isinstance(each.type, stencil.TempType)]
        if isinstance(op, stencil.ApplyOp):
            # All of its results have one domain.
            for box in [needed[each] for each in temps if each in needed]:
                for each in temps:
                    need(each, box)
        for each in temps:
            if box_of(each.type) is None:
                unused = [(0, 0)] * cast(Any, each.type).get_num_dims()
                element = cast(Any, each.type).element_type
                type = stencil.TempType(needed.get(each) or unused, element)
                Rewriter.replace_value_with_new_type(each, type)
        for operand, box in _reads_of(op):
            need(operand, box)
    for op in ops:
        if isinstance(op, stencil.ApplyOp):
            for argument, operand in zip(op.region.block.args, op.args, strict=True):
                Rewriter.replace_value_with_new_type(argument, operand.type)


def domain_of(op: stencil.ApplyOp) -> Box:
    return (box_of(op.res[0].type) if op.res else box_in(op.bounds)) or ()


def _reads_of(op: Operation) -> list[tuple[SSAValue, Box]]:
    """The part of each operand that the op reads."""
    match op:
        case stencil.StoreOp():
            return [(op.temp, box_in(op.bounds) or ())]
        case stencil.BufferOp():
            return [(op.temp, box_of(op.res.type) or ())]
        case stencil.CombineOp():
            return [(operand, box) for _, operand, box in pieces_of(op, op.result_types)]
        case stencil.ApplyOp() if domain := domain_of(op):
            pairs = zip(op.region.block.args, op.args, strict=True)
            return [
                (operand, _reach(use.operation, domain))
                for argument, operand in pairs
                for use in argument.uses
                if isinstance(use.operation, stencil.AccessOp | stencil.DynAccessOp)
            ]
        case _:
            return []


def _reach(access: stencil.AccessOp | stencil.DynAccessOp, domain: Box) -> Box:
    if isinstance(access, stencil.AccessOp):
        lows = highs = list(access.offset)
    else:
        lows, highs = list(access.lb), list(access.ub)
    rows = zip(axes_of(access, len(lows)), lows, highs, strict=True)
    return [(domain[axis][0] + low, domain[axis][1] + high) for axis, low, high in rows]


def pieces_of(op: stencil.CombineOp, types: Sequence[Attribute]) -> list[tuple[int, SSAValue, Box]]:
    """Each operand, with the number of the result and the part of it that it gives."""
    axis, split = op.dim.value.data, op.index.value.data
    both, extra = len(op.lower), len(op.lowerext)
    sources = [
        *((number, each, True) for number, each in enumerate([*op.lower, *op.lowerext])),
        *((number, each, False) for number, each in enumerate(op.upper)),
        *((number, each, False) for number, each in enumerate(op.upperext, both + extra)),
    ]
    pieces: list[tuple[int, SSAValue, Box]] = []
    for number, operand, is_lower in sources:
        box = list(box_of(types[number]) or ())
        low, end = box[axis]
        middle = min(max(split, low), end)
        box[axis] = (low, middle) if is_lower else (middle, end)
        pieces.append((number, operand, box))
    return pieces


def result_types_of(op: Operation) -> Sequence[Attribute]:
    """As they were before they became memrefs."""
    return cast(Any, op.attributes[_TYPES]).data[len(op.operands) :]
