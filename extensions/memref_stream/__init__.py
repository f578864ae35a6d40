"""xDSL's `memref_stream`: structured ops with static bounds, and streams of a memref's elements."""

from collections.abc import Sequence
from math import prod
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects import memref, memref_stream
from xdsl.dialects.builtin import MemRefType, UnregisteredOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

from ...semantics import AssumesNoAlias, CannotExpand, NeverOpaque, expands_to
from ...verifiers import attach
from ..toolkit.building import build_value, building_with, inline, insert
from ..toolkit.memrefs import Carried, fill_with, load, nest, store
from ..toolkit.scalars import INDEX, Index, Scalar, as_scalar, assert_that, constant

attach("memref_stream.", NeverOpaque())
attach("memref_stream.", AssumesNoAlias())

_OpenStream = UnregisteredOp.with_name("memref_stream.open")
"""Stands for a stream until its users are expanded: of a memref, a counter, and a pattern."""


def _value_of(expr: AffineExpr, position: Sequence[Index]) -> Index:
    match expr:
        case AffineConstantExpr():
            return expr.value
        case AffineDimExpr():
            return position[expr.position]
        case AffineBinaryOpExpr():
            left, right = as_scalar(_value_of(expr.lhs, position)), _value_of(expr.rhs, position)
            if expr.kind is AffineBinaryOpKind.Add:
                return left + right
            if expr.kind is AffineBinaryOpKind.Mul:
                return left * right
            if expr.kind is AffineBinaryOpKind.CeilDiv:
                return -(-left // right)
            quotient = left // right
            return left - quotient * right if expr.kind is AffineBinaryOpKind.Mod else quotient
        case _:
            raise CannotExpand("its map has symbols")


def _applied(map: AffineMap, position: Sequence[Index]) -> list[Index]:
    return [_value_of(expr, position) for expr in map.results]


def _next_element(stream: SSAValue) -> tuple[SSAValue, list[Index]]:
    """The stream's memref, and the position of its next element. The stream moves on."""
    opened = stream.owner
    if not isinstance(opened, _OpenStream):
        raise CannotExpand("its stream does not come from a streaming region")
    buffer, counter = opened.operands
    pattern = cast(Any, opened.attributes["pattern"])
    sizes = [bound.value.data for bound in pattern.ub]
    count = Scalar(load(counter, []), INDEX)
    assert_that(count < prod(sizes), f"the stream has only {prod(sizes)} elements")
    store((count + 1).value, counter, [])
    position = [count // prod(sizes[at + 1 :]) % size for at, size in enumerate(sizes)]
    return buffer, _applied(pattern.index_map.data, position)


def _is_stream(value: SSAValue) -> bool:
    streams = memref_stream.ReadableStreamType, memref_stream.WritableStreamType
    return isinstance(value.type, streams)


def _read(source: SSAValue, map: AffineMap, position: Sequence[Index], type: Attribute) -> SSAValue:
    if _is_stream(source):
        return load(*_next_element(source), type)
    if isinstance(source.type, MemRefType):
        return load(source, _applied(map, position), type)
    return source


@expands_to("memref_stream.generic")
def generic(op: memref_stream.GenericOp, builder: Builder) -> None:
    """Outputs are read before the inner loops, and written after them.

    An interleaved loop is unrolled in the body, which takes and yields each operand once per turn.
    """
    outer, inner = op.get_static_loop_ranges()
    is_interleaved = memref_stream.IteratorTypeAttr.interleaved() in op.iterator_types
    turns: list[list[int]] = [[]]
    if is_interleaved:
        turns = [[number] for number in range(op.bounds.data[-1].value.data)]
    maps = [each.data for each in op.indexing_maps]
    count = len(op.inputs)
    inputs = [(each, maps[n], turn) for n, each in enumerate(op.inputs) for turn in turns]
    outputs = [(n, each, turn) for n, each in enumerate(op.outputs) for turn in turns]
    types = op.body.block.arg_types
    inits = {at.data: value for at, value in zip(op.init_indices, op.inits, strict=True)}

    def one_output_element(position: Sequence[Scalar], _: Carried) -> Carried:
        def step(inside: Sequence[Scalar], carried: Carried) -> Carried:
            values = [
                _read(source, map, [*position, *inside, *turn], type)
                for (source, map, turn), type in zip(inputs, types, strict=False)
            ]
            return inline(op.body, [*values, *carried])

        starts: list[SSAValue] = []
        for (number, output, turn), type in zip(outputs, types[len(inputs) :], strict=True):
            if number in inits:
                starts.append(inits[number])
            elif _is_stream(output):
                starts.append(build_value("ub.poison", [], type))
            else:
                starts.append(_read(output, maps[count + number], [*position, *turn], type))
        results = nest([(0, size, 1) for size in inner], step, starts)
        for (number, output, turn), result in zip(outputs, results, strict=True):
            if _is_stream(output):
                store(result, *_next_element(output))
            else:
                store(result, output, _applied(maps[count + number], [*position, *turn]))
        return ()

    if any(_is_stream(each) and not isinstance(each.owner, _OpenStream) for each in op.operands):
        raise CannotExpand("its stream does not come from a streaming region")
    with building_with(builder):
        nest([(0, size, 1) for size in outer], one_output_element)


@expands_to("memref_stream.fill")
def fill(op: memref_stream.FillOp, builder: Builder) -> None:
    with building_with(builder):
        fill_with(op.value, op.memref)


@expands_to("memref_stream.streaming_region")
def streaming_region(op: memref_stream.StreamingRegionOp, builder: Builder) -> None:
    body = op.body.block
    with building_with(builder):
        for stream, buffer, pattern in zip(body.args, op.operands, op.patterns, strict=True):
            counter = insert(memref.AllocaOp.get(INDEX, None, [])).results[0]
            store(constant(0, INDEX).value, counter, [])
            opened = _OpenStream.create(
                operands=[buffer, counter],
                result_types=[stream.type],
                attributes={"pattern": pattern},
            )
            stream.replace_all_uses_with(insert(opened).results[0])
        for inner in list(body.ops):
            inner.detach()
            insert(inner)


@expands_to("memref_stream.open")
def closed(op: Operation, builder: Builder) -> Sequence[None]:
    if op.results[0].first_use is not None:
        raise CannotExpand("an op that we do not know uses its stream")
    return [None]


@expands_to("memref_stream.read")
def read(op: memref_stream.ReadOp, builder: Builder) -> Sequence[SSAValue]:
    with building_with(builder):
        return [load(*_next_element(op.stream), op.res.type)]


@expands_to("memref_stream.write")
def write(op: memref_stream.WriteOp, builder: Builder) -> None:
    with building_with(builder):
        store(op.value, *_next_element(op.stream))
