"""The tensor dialect, and the ops of the bufferization dialect that only make tensors."""

from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import tensor
from xdsl.ir import Operation

from ....dialects.mlir.tensor import ParallelInsertSliceOp
from ....semantics.table import rule
from .. import memory
from ..run import SymbolicRule, SymbolicRun
from ..shapes import expect_shape, mixed_numbers, result_sizes, sliced
from ..values import Elements, NoProof, SymbolicScalar, Value, array_of, index, unwritten


@rule(SymbolicRule, "tensor.empty bufferization.alloc_tensor")
def empty(op: Operation, run: SymbolicRun, *operands: Any) -> list[Value]:
    """Uninitialized, unless it is given a tensor to copy."""
    for operand in operands:
        if not isinstance(operand, SymbolicScalar):
            return [operand]
    return [memory.filled(run, result_sizes(op, run), unwritten(op.results[0].type))]


@rule(SymbolicRule, "tensor.splat")
def splat(op: Operation, run: SymbolicRun, element: Any, *sizes: Value) -> list[Value]:
    return [memory.filled(run, result_sizes(op, run), element)]


@rule(SymbolicRule, "tensor.from_elements vector.from_elements")
def from_elements(op: Any, run: SymbolicRun, *elements: SymbolicScalar) -> list[Value]:
    return [array_of(elements, op.results[0].type.get_shape())]


@rule(SymbolicRule, "tensor.insert")
def insert(op: Operation, run: SymbolicRun, element: Any, into: Any, *indices: Any) -> list[Value]:
    copy = memory.as_memref(run, into)
    memory.store(run, copy, [run.defined(each) for each in indices], element)
    return [memory.as_tensor(copy)]


@rule(SymbolicRule, "tensor.extract_slice")
def extract_slice(
    op: tensor.ExtractSliceOp, run: SymbolicRun, source: Any, *rest: Value
) -> list[Value]:
    return [memory.load_all(run, sliced(op, run, memory.as_memref(run, source), op.result))]


@rule(SymbolicRule, "tensor.insert_slice tensor.parallel_insert_slice")
def insert_slice(
    op: tensor.InsertSliceOp | ParallelInsertSliceOp,
    run: SymbolicRun,
    source: Elements,
    into: Any,
    *rest: Value,
) -> list[Value]:
    """A parallel insert has no result, and its destination is a buffer already."""
    target = memory.as_memref(run, into)
    memory.store_all(run, sliced(op, run, target, op.source), source)
    return [memory.as_tensor(target)] if op.results else []


@rule(SymbolicRule, "tensor.collapse_shape tensor.expand_shape tensor.reshape")
def reshape(op: Operation, run: SymbolicRun, source: Elements, *rest: Value) -> list[Value]:
    return [source.reshape(result_sizes(op, run))]


@rule(SymbolicRule, "tensor.concat")
def concat(op: tensor.ConcatOp, run: SymbolicRun, *parts: Elements) -> list[Value]:
    run.spend(sum(part.size for part in parts) // 4)
    joined = np.concatenate(parts, op.dim.value.data)
    expect_shape(op.results[0], joined.shape)
    return [joined]


def _generated(op: Operation, run: SymbolicRun, position: tuple[int, ...]) -> SymbolicScalar:
    [element] = run.block(op.regions[0].block, map(index, position))
    return element


@rule(SymbolicRule, "tensor.generate")
def generate(op: Operation, run: SymbolicRun, *sizes: Value) -> list[Value]:
    shape = result_sizes(op, run)
    run.expect(prod(shape))
    with memory.read_only(run):
        return [array_of((_generated(op, run, at) for at in np.ndindex(shape)), shape)]


@rule(SymbolicRule, "tensor.pad")
def pad(op: tensor.PadOp, run: SymbolicRun, source: Elements, *amounts: Value) -> list[Value]:
    lows = mixed_numbers(run, op.static_low, op.low)
    if min([0, *lows, *mixed_numbers(run, op.static_high, op.high)]) < 0:
        raise NoProof("its padding is negative")
    shape = result_sizes(op, run)
    run.spend(prod(shape))

    def element(position: tuple[int, ...]) -> SymbolicScalar:
        inner = tuple(at - low for at, low in zip(position, lows, strict=True))
        if all(0 <= at < size for at, size in zip(inner, source.shape, strict=True)):
            return source[inner]
        return _generated(op, run, position)

    with memory.read_only(run):
        return [array_of(map(element, np.ndindex(shape)), shape)]
