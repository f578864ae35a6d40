"""The vector ops that move lanes, read and write blocks, and reduce. None under `vector.mask`."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import arith, vector
from xdsl.ir import Attribute, Block, Operation

from ....dialects.mlir.shapes import element_of, ranked_shape
from ....dialects.mlir.vector.dimensions import integers
from ....dialects.mlir.vector.masks import ConstantMaskOp
from ....dialects.mlir.vector.positions import ExtractStridedSliceOp, InsertStridedSliceOp
from ....dialects.mlir.vector.reductions import ContractionOp, MultiDimReductionOp
from ....dialects.mlir.vector.reshaping import TransposeOp
from ....dialects.types import is_shaped, is_tensor, width_of
from ....semantics.scalars.meaning import flags_of
from ....semantics.table import rule
from ....semantics.vector_access import BLOCK_READS, BLOCK_WRITES, block_access
from .. import memory
from ..run import SymbolicRule, SymbolicRun
from ..shapes import mixed_terms
from ..terms import FALSE, TRUE, BitVector, binary, both, every, negated, number
from ..values import (
    Elements,
    NoProof,
    SymbolicMemRef,
    SymbolicScalar,
    Value,
    array_of,
    as_array,
    element_width,
    index,
    poison,
    static_shape,
)
from .scalars import on_elements


def _shape(op: Operation, run: SymbolicRun) -> tuple[int, ...]:
    """Of the op's result, which must not be scalable."""
    type = op.results[0].type
    element_width(type)
    shape = static_shape(type) if is_shaped(type) else ()
    run.spend(prod(shape) // 4)
    return shape


def _held(op: Operation, run: SymbolicRun, lanes: Elements) -> list[Value]:
    """The lanes in the shape of the op's result, which may be a scalar."""
    lanes = lanes.reshape(_shape(op, run))
    return [lanes if is_shaped(op.results[0].type) else lanes[()]]


def _is_below(position: BitVector, size: int) -> BitVector:
    """0 <= position < size."""
    return binary("ult", position, number(size, 64))


@rule(SymbolicRule, "vector.broadcast")
def broadcast(op: Operation, run: SymbolicRun, source: Any) -> list[Value]:
    return [np.broadcast_to(as_array(source), _shape(op, run))]


@rule(SymbolicRule, "vector.shape_cast")
def shape_cast(op: Operation, run: SymbolicRun, source: Elements) -> list[Value]:
    return _held(op, run, source)


@rule(SymbolicRule, "vector.transpose")
def transpose(op: TransposeOp, run: SymbolicRun, source: Elements) -> list[Value]:
    return [source.transpose(op.permutation.get_values())]


@rule(SymbolicRule, "vector.to_elements")
def to_elements(op: Operation, run: SymbolicRun, source: Elements) -> list[Value]:
    return list(source.flat)


@rule(SymbolicRule, "vector.step")
def step(op: Operation, run: SymbolicRun) -> list[Value]:
    shape = _shape(op, run)
    return [array_of(map(index, range(shape[0])), shape)]


@rule(SymbolicRule, "vector.create_mask vector.constant_mask")
def box_mask(op: Operation, run: SymbolicRun, *operands: SymbolicScalar) -> list[Value]:
    """A lane is set if each of its coordinates is below the size for that dimension."""
    if isinstance(op, ConstantMaskOp):
        sizes = [number(size, 64) for size in op.mask_dim_sizes.get_values()]
    else:
        sizes = [run.defined(each) for each in operands]
    shape = _shape(op, run)
    lanes = (
        every(binary("slt", number(at, 64), size) for at, size in zip(lane, sizes, strict=True))
        for lane in np.ndindex(shape or (1,))
    )
    return [array_of(map(SymbolicScalar, lanes), shape)]


def _part(op: Any, run: SymbolicRun, whole: SymbolicMemRef) -> SymbolicMemRef:
    """The lanes at the position of a `vector.extract` or `vector.insert`, which is in range."""
    position = mixed_terms(run, op.static_position, op.dynamic_position)
    count = len(position)
    start = memory.address(whole, [*position, *[0] * (len(whole.shape) - count)])
    offset = memory.as_term(start)
    return SymbolicMemRef(whole.buffer, offset, whole.shape[count:], whole.strides[count:])


@rule(SymbolicRule, "vector.extract")
def extract(op: Operation, run: SymbolicRun, source: Elements, *position: Value) -> list[Value]:
    return _held(op, run, memory.load_all(run, _part(op, run, memory.as_memref(run, source))))


@rule(SymbolicRule, "vector.insert")
def insert(op: Operation, run: SymbolicRun, lanes: Any, into: Any, *position: Value) -> list[Value]:
    copy = memory.as_memref(run, into)
    part = _part(op, run, copy)
    memory.store_all(run, part, as_array(lanes).reshape(part.shape))
    return [memory.as_tensor(copy)]


@rule(SymbolicRule, "vector.extract_strided_slice")
def extract_slice(op: ExtractStridedSliceOp, run: SymbolicRun, source: Elements) -> list[Value]:
    runs = zip(integers(op.offsets), _shape(op, run), strict=False)
    return [source[(*(slice(start, start + size) for start, size in runs), ...)]]


@rule(SymbolicRule, "vector.insert_strided_slice")
def insert_slice(
    op: InsertStridedSliceOp, run: SymbolicRun, lanes: Elements, into: Elements
) -> list[Value]:
    sizes = (1,) * (into.ndim - lanes.ndim) + lanes.shape
    runs = zip(integers(op.offsets), sizes, strict=True)
    result = into.reshape(_shape(op, run)).copy()
    result[(*(slice(start, start + size) for start, size in runs), ...)] = lanes
    return [result]


@rule(SymbolicRule, "vector.shuffle")
def shuffle(op: vector.ShuffleOp, run: SymbolicRun, first: Any, second: Any) -> list[Value]:
    """-1 in the mask gives poison, which stands last here."""
    rows = [np.atleast_1d(first), np.atleast_1d(second)]
    rows.append(memory.filled(run, (1, *rows[0].shape[1:]), poison(op.results[0].type)))
    return _held(op, run, np.concatenate(rows)[list(op.mask.get_values())])


@rule(SymbolicRule, "vector.interleave")
def interleave(op: Operation, run: SymbolicRun, first: Elements, second: Elements) -> list[Value]:
    return _held(op, run, np.stack((first, second), -1))


@rule(SymbolicRule, "vector.deinterleave")
def deinterleave(op: Operation, run: SymbolicRun, source: Elements) -> list[Value]:
    return [source[..., 0::2], source[..., 1::2]]


def _accessed_lanes(
    op: Operation, run: SymbolicRun, base: SymbolicMemRef
) -> Iterator[tuple[tuple[int, ...], list[BitVector], BitVector]]:
    """Each lane of a block access, with its position in `base`, and whether it is accessed."""
    access = block_access(op)
    element_width(access.vector.type)
    if access.obstacle or is_shaped(element_of(access.base)):
        raise NoProof("the lanes of an access are not elements of its base")
    starts = [run.defined(run.value_of(each)) for each in access.indices]
    moving = sorted(
        (axis.along, at) for at, axis in enumerate(access.axes) if axis.along is not None
    )
    memory.touch_lifetime(run, base)
    shape = ranked_shape(access.vector)
    run.spend(4 * prod(shape))
    for lane in np.ndindex(shape):
        position, is_accessed = list(starts), TRUE
        for mask in access.masks:
            is_accessed = both(is_accessed, run.defined(_mask_bit(run, mask, lane, moving)))
        for along, at in moving:
            position[along] = binary("add", starts[along], number(lane[at], 64))
            if access.axes[at].is_padded:
                is_negative = binary("slt", starts[along], number(0, 64))
                run.inexact_if(is_negative, "a transfer may start at a negative index")
                is_accessed = both(is_accessed, _is_below(position[along], base.shape[along]))
        is_outside = negated(every(map(_is_below, position, base.shape)))
        run.inexact_if(both(is_accessed, is_outside), "a lane may lie in another row")
        yield lane, position, is_accessed


def _mask_bit(
    run: SymbolicRun, mask: Any, lane: Sequence[int], moving: Sequence[tuple[int, int]]
) -> SymbolicScalar:
    bits: Elements = run.value_of(mask)
    if bits.ndim != len(moving):
        raise NoProof("a mask does not have the rank of its access")
    return bits[tuple(lane[at] for _, at in moving)]


@rule(SymbolicRule, BLOCK_READS)
def read_block(op: Operation, run: SymbolicRun, source: Any, *rest: Value) -> list[Value]:
    base, shape = memory.as_memref(run, source), _shape(op, run)
    lanes = memory.filled(run, shape, poison(op.results[0].type))
    if isinstance(op, vector.TransferReadOp | vector.MaskedLoadOp):
        lanes[...] = run.value_of(
            op.padding if isinstance(op, vector.TransferReadOp) else op.pass_thru
        )

    def read(position: Sequence[BitVector]) -> list[Value]:
        return [memory.load(run, base, position)]

    for lane, position, is_accessed in _accessed_lanes(op, run, base):
        if is_accessed is not FALSE:
            otherwise = partial(list[Value], [lanes[lane]])
            cases = [(is_accessed, partial(read, position)), (negated(is_accessed), otherwise)]
            [lanes[lane]] = run.choose(cases)
    return [lanes]


@rule(SymbolicRule, BLOCK_WRITES)
def write_block(op: Operation, run: SymbolicRun, *operands: Value) -> list[Value]:
    access = block_access(op)
    base, lanes = memory.as_memref(run, run.value_of(access.base)), run.value_of(access.vector)

    def write(position: Sequence[BitVector], element: SymbolicScalar) -> list[Value]:
        memory.store(run, base, position, element)
        return []

    for lane, position, is_accessed in _accessed_lanes(op, run, base):
        writes = partial(write, position, lanes[lane])
        run.choose([(is_accessed, writes), (negated(is_accessed), list[Value])])
    return [memory.as_tensor(base)] if is_tensor(access.base.type) else []


@cache
def _combiner(kind: str, type: Attribute) -> Callable[..., list[SymbolicScalar]]:
    """The step of the arith op that a combining kind stands for."""
    if kind in ("add", "mul", "and", "or", "xor"):
        kind += "i" if width_of(type) else "f"
    [op_class] = (each for each in arith.Arith.operations if each.name.endswith(f".{kind}"))
    return on_elements(
        op_class.create(operands=Block(arg_types=[type] * 2).args, result_types=[type])
    )


def _fold(
    op: Any,
    run: SymbolicRun,
    factors: Sequence[tuple[Elements, Sequence[int]]],
    kept: Sequence[int],
    start: Any,
) -> list[Value]:
    """Combine `start` with the products of `factors`, each of which runs along some loops."""
    type = element_of(op.results[0])
    if flags_of(op) or any(element_of(each) != type for each in op.operands):
        raise NoProof("a reduction converts its lanes, or may reorder them")
    lengths = {
        loop: size
        for lanes, loops in factors
        for loop, size in zip(loops, lanes.shape, strict=True)
    }
    points = [lengths[loop] for loop in range(len(lengths))]
    run.spend(2 * prod(points))
    totals: Any = np.full((), None, object) if start is None else as_array(start).copy()
    combine, multiply = _combiner(op.kind.data.value, type), _combiner("mul", type)
    for point in np.ndindex(*points):
        lane, *others = (lanes[tuple(point[loop] for loop in loops)] for lanes, loops in factors)
        if others:
            [lane] = multiply(run, lane, *others)
        at = tuple(point[loop] for loop in kept)
        totals[at] = lane if totals[at] is None else combine(run, totals[at], lane)[0]
    return _held(op, run, totals)


@rule(SymbolicRule, "vector.reduction")
def reduction(op: Operation, run: SymbolicRun, source: Elements, start: Any = None) -> list[Value]:
    return _fold(op, run, [(source, range(source.ndim))], [], start)


@rule(SymbolicRule, "vector.multi_reduction")
def multi_reduction(
    op: MultiDimReductionOp, run: SymbolicRun, source: Elements, start: Any
) -> list[Value]:
    loops, reduced = range(source.ndim), op.reduction_dims.get_values()
    if not reduced:
        # MLIR folds it to its source, whatever the accumulator holds.
        return [source]
    return _fold(op, run, [(source, loops)], [each for each in loops if each not in reduced], start)


@rule(SymbolicRule, "vector.contract")
def contract(op: ContractionOp, run: SymbolicRun, left: Any, right: Any, start: Any) -> list[Value]:
    left_loops, right_loops, kept = op.loops()
    factors = [(as_array(left), left_loops), (as_array(right), right_loops)]
    return _fold(op, run, factors, kept if as_array(start).ndim else [], start)
