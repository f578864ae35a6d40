"""Conditions over unbounded integers, as `arith` and `scf` ops.

Each comparison is made at a width in which neither side can overflow: `index` where that is
enough, and i128 or wider where it is not. No emitted op can fault.
"""

from collections import ChainMap
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from math import prod

from xdsl.dialects import arith, memref, scf, tensor, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    StridedLayoutAttr,
    UnrankedMemRefType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ..dialects.check import ranges
from ..dialects.check.terms import (
    FUNCTIONS,
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Term,
    apply,
    ordering,
    sides,
    term,
)
from ..dialects.mlir.tensor import RankOp
from ..dialects.types import INDEX_MAX, element_type_of, is_memref, is_tensor, shape_of, width_of

_INDEX = IndexType()
_PREDICATES = {
    name: IntegerAttr(number, i64) for number, name in enumerate(arith.CMPI_COMPARISON_OPERATIONS)
}


@cache
def _integer_type(width: int) -> IntegerType | IndexType:
    return _INDEX if width == ranges.INDEX_WIDTH else IntegerType(width)


@lru_cache(maxsize=1024)
def _integer_attr(number: int, width: int) -> Attribute:
    return IntegerAttr(number, _integer_type(width))


@dataclass(frozen=True)
class OpBuilder:
    """Adds ops to a block. An op that is already there, in this scope or around it, is reused."""

    block: Block
    before: Operation | None
    known: ChainMap[Hashable, Operation]

    def add(self, op: Operation) -> Operation:
        """Insert the op, even if its like is there."""
        if self.before is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.before)
        return op

    def once(self, key: Hashable, make: Callable[[], Operation]) -> Operation:
        """The op known by `key`, or else a new one from `make`."""
        for scope in self.known.maps:
            if key in scope:
                return scope[key]
        op = self.known[key] = self.add(make())
        return op

    def op(self, op_class: type[Operation], type: Attribute, *operands: SSAValue) -> SSAValue:
        """The result of an op that has no properties."""

        def make() -> Operation:
            return op_class.create(operands=operands, result_types=(type,))

        return self.once((op_class, *operands, width_of(type)), make).results[0]

    def binary(self, op_class: type[Operation], left: SSAValue, right: SSAValue) -> SSAValue:
        """The result of an op whose type is that of its operands."""
        return self.op(op_class, left.type, left, right)

    def select(self, condition: SSAValue, chosen: SSAValue, other: SSAValue) -> SSAValue:
        """`chosen` if `condition` is true, and `other` if not."""
        return self.op(arith.SelectOp, chosen.type, condition, chosen, other)

    def constant(self, number: int, width: int = ranges.INDEX_WIDTH) -> SSAValue:
        """An integer of this width; at 64 bits, an index."""

        def make() -> Operation:
            properties = {"value": _integer_attr(ranges.wrapped(number, width), width)}
            return arith.ConstantOp.create(
                result_types=(_integer_type(width),), properties=properties
            )

        return self.once((number, width), make).results[0]

    def compare(self, predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
        """An `arith.cmpi` with a predicate such as `slt`."""

        def make() -> Operation:
            properties = {"predicate": _PREDICATES[predicate]}
            return arith.CmpiOp.create(
                operands=(left, right), result_types=(i1,), properties=properties
            )

        return self.once((predicate, left, right), make).results[0]

    def cast(self, value: SSAValue, width: int) -> SSAValue:
        """The value, sign-extended or truncated to this width."""
        target = _integer_type(width)
        if value.type is target or value.type == target:
            return value
        if target is _INDEX or isinstance(value.type, IndexType):
            return self.op(arith.IndexCastOp, target, value)
        extends = (width_of(value.type) or 0) < width
        return self.op(arith.ExtSIOp if extends else arith.TruncIOp, target, value)

    def nested(self, *argument_types: Attribute) -> "OpBuilder":
        """An emitter for a new block, which may use the ops of this one."""
        return type(self)(Block(arg_types=argument_types), None, self.known.new_child())

    def decide(
        self, known: SSAValue, goes_on_if: bool, rest: "Callable[[OpBuilder], SSAValue]"
    ) -> SSAValue:
        """The truth that `rest` computes if `known` is `goes_on_if`, and else `known` itself."""
        decided, undecided = self.nested(), self.nested()
        decided.add(scf.YieldOp(known))
        undecided.add(scf.YieldOp(rest(undecided)))
        branches = (undecided, decided) if goes_on_if else (decided, undecided)
        return self.add(scf.IfOp(known, [i1], [branches[0].block], [branches[1].block])).results[0]

    def fold(
        self,
        limits: Sequence[SSAValue],
        initial: SSAValue,
        step: "Callable[[OpBuilder, SSAValue, tuple[SSAValue, ...]], SSAValue]",
        position: tuple[SSAValue, ...] = (),
    ) -> SSAValue:
        """A loop nest that updates one value with `step(emitter, value, position)`."""
        if not limits:
            return step(self, initial, position)
        zero, one = self.constant(0), self.constant(1)
        body = self.nested(_INDEX, initial.type)
        index, carried = body.block.args
        body.add(scf.YieldOp(body.fold(limits[1:], carried, step, (*position, index))))
        return self.add(scf.ForOp(zero, limits[0], one, [initial], body.block)).results[0]


@dataclass(frozen=True)
class ConditionLowering:
    """Emits the ops that evaluate conditions over these operands."""

    emit: OpBuilder
    operands: Sequence[SSAValue]
    types: Sequence[Attribute]
    widths: ranges.Widths
    counters: Sequence[SSAValue] = ()

    def condition(self, condition: Condition) -> SSAValue:
        """An i1 that is true just when the condition holds."""
        match condition:
            case Compare(difference, ">="):
                smaller, relation, greater = ordering(difference)
                return self._compare("slt" if relation == "<" else "sle", smaller, greater)
            case Compare(difference, relation):
                return self._compare("eq" if relation == "==" else "ne", *sides(difference))
            case AllOf(parts) | AnyOf(parts):
                return self._join(parts, isinstance(condition, AllOf))
            case ForAll(limits, body):

                def step(
                    emit: OpBuilder, so_far: SSAValue, position: Sequence[SSAValue]
                ) -> SSAValue:
                    holds = replace(self, emit=emit, counters=position).condition(body)
                    return emit.binary(arith.AndIOp, so_far, holds)

                return self.emit.fold(self.limits(limits), self.emit.constant(1, 1), step)

    def _join(self, parts: Sequence[Condition], needs_all: bool) -> SSAValue:
        joined = None
        while parts:
            count = 2 if needs_all and len(parts) > 1 and ranges.index_test(*parts[:2]) else 1
            group, parts = parts[:count], parts[count:]
            if joined is None:
                joined = self._group(group)
            elif not any(ranges.must_be_guarded(part, self.types) for part in group):
                operation = arith.AndIOp if needs_all else arith.OrIOp
                joined = self.emit.binary(operation, joined, self._group(group))
            else:
                joined = self.emit.decide(
                    joined, needs_all, lambda emit, at=group: replace(self, emit=emit)._group(at)
                )
        return self.emit.constant(needs_all, 1) if joined is None else joined

    def _group(self, group: Sequence[Condition]) -> SSAValue:
        # As unsigned, a negative index is greater than any size.
        test = ranges.index_test(*group) if len(group) == 2 else None
        return self._compare("ult", *test) if test else self.condition(group[0])

    def _compare(self, predicate: str, left: Term, right: Term) -> SSAValue:
        width = self._width_for((left, right))
        return self.emit.compare(predicate, self.term(left, width), self.term(right, width))

    def _width_for(self, terms: Sequence[Term]) -> int:
        return ranges.width_for(terms, self.widths)

    def indices(self, terms: Sequence[Term]) -> list[SSAValue]:
        return [self.term(each, ranges.INDEX_WIDTH) for each in terms]

    def limits(self, terms: Sequence[Term]) -> list[SSAValue]:
        """The ends of loops from 0. One that may not fit in an index is clamped, not wrapped."""
        return self.indices(
            [
                each
                if ranges.width_for((each,), self.widths) == ranges.INDEX_WIDTH
                else apply("min", apply("max", each, term(0)), term(INDEX_MAX))
                for each in terms
            ]
        )

    def term(self, polynomial: Term, width: int) -> SSAValue:
        emit, total = self.emit, None
        for monomial, scale in reversed(polynomial.summands):
            factors = [emit.cast(self._atom(atom), width) for atom in monomial]
            subtracts = scale == -1 and total is not None
            if not monomial or (scale != 1 and not subtracts):
                factors.append(emit.constant(1 if subtracts else scale, width))
            summand = reduce(lambda a, b: emit.binary(arith.MuliOp, a, b), factors)
            operation = arith.SubiOp if subtracts else arith.AddiOp
            total = summand if total is None else emit.binary(operation, total, summand)
        return emit.constant(0, width) if total is None else total

    def _atom(self, atom: Atom) -> SSAValue:
        if atom.kind == "counter":
            return self.counters[atom.subject]
        if atom.kind in FUNCTIONS:
            return self._function(atom.kind, *atom.terms)
        value = self.operands[atom.subject]
        match atom.kind:
            case "value":
                return value
            case "dim":
                return _dim(self.emit, value, *self.indices(atom.terms))
            case "rank":
                return _rank(self.emit, value)
            case "pointer":
                return self.emit.op(memref.ExtractAlignedPointerAsIndexOp, _INDEX, value)
            case "offset" | "stride":
                numbers = [part.constant or 0 for part in atom.terms]
                layout = _strided_metadata(self.emit, value, numbers)
                return layout.offset if atom.kind == "offset" else layout.strides[numbers[-1]]
            case "element" if not (is_tensor(value.type) or is_memref(value.type)):
                return self._lane(value, atom.terms)
            case "element":
                return _element(self.emit, value, self.indices(atom.terms))
            case "repeat":
                return _first_repeat(self.emit, value)
            case _:
                return _saturated_product(self.emit, value, of_sizes=atom.kind == "count")

    def _lane(self, value: SSAValue, position: Sequence[Term]) -> SSAValue:
        """An element of a vector."""
        from ..dialects.mlir.vector.dimensions import Dimension, dimensions_of, vector_of
        from ..dialects.mlir.vector.reshaping import ShapeCastOp, VectorScaleOp

        emit, element = self.emit, element_type_of(value.type)
        if (width := width_of(element)) and element not in (_INDEX, IntegerType(width)):
            # A gather may have signed or unsigned indices, which `arith` does not take.
            element = IntegerType(width)
            value = emit.op(vector.BitcastOp, vector_of(element, dimensions_of(value.type)), value)
        fixed = [number for part in position if (number := part.constant) is not None]
        if len(fixed) == len(position):
            return emit.add(vector.ExtractOp(value, fixed, element)).results[0]
        (lane, *indices), dimensions = self.indices(position), dimensions_of(value.type)
        if sum(dimension.is_scalable for dimension in dimensions) > 1:
            # No vector of rank 1 has as many lanes.
            return emit.add(vector.ExtractOp(value, [lane, *indices], element)).results[0]
        # LLVM takes a position that is no constant only in a vector of rank 1.
        for index, (size, is_scalable) in zip(indices, dimensions[1:], strict=True):
            length = emit.constant(size)
            if is_scalable:
                length = emit.binary(arith.MuliOp, length, emit.op(VectorScaleOp, _INDEX))
            lane = emit.binary(arith.AddiOp, emit.binary(arith.MuliOp, lane, length), index)
        if indices:
            sizes, scalable = zip(*dimensions, strict=True)
            flat = vector_of(element, [Dimension(prod(sizes), any(scalable))])
            value = emit.op(ShapeCastOp, flat, value)
        return emit.add(vector.ExtractOp(value, [lane], element)).results[0]

    def _function(self, function: str, left: Term, right: Term) -> SSAValue:
        emit, width = self.emit, self._width_for((left, right))
        first, divisor = self.term(left, width), right.constant
        if function in ("min", "max"):
            operation = arith.MinSIOp if function == "min" else arith.MaxSIOp
            return emit.binary(operation, first, self.term(right, width))
        if divisor is not None and divisor.bit_count() == 1:
            if function == "mod":
                return emit.binary(arith.AndIOp, first, emit.constant(divisor - 1, width))
            return emit.binary(arith.ShRSIOp, first, emit.constant(divisor.bit_length() - 1, width))
        second = self.term(right, width)
        if divisor is None:
            second = emit.binary(arith.MaxSIOp, second, emit.constant(1, width))
        result = remainder = emit.binary(arith.RemSIOp, first, second)
        if function == "mod":
            rounded = emit.binary(arith.AddiOp, remainder, second)
        else:
            result = emit.binary(arith.DivSIOp, first, second)
            rounded = emit.binary(arith.SubiOp, result, emit.constant(1, width))
        return emit.select(emit.compare("slt", remainder, emit.constant(0, width)), rounded, result)


def _dim(emit: OpBuilder, value: SSAValue, dimension: SSAValue) -> SSAValue:
    return emit.op(
        memref.DimOp if is_memref(value.type) else tensor.DimOp, _INDEX, value, dimension
    )


def _rank(emit: OpBuilder, value: SSAValue) -> SSAValue:
    return emit.op(memref.RankOp if is_memref(value.type) else RankOp, _INDEX, value)


def _element(emit: OpBuilder, value: SSAValue, position: Sequence[SSAValue]) -> SSAValue:
    if is_memref(value.type):
        return emit.add(memref.LoadOp.get(value, position)).results[0]
    return emit.op(tensor.ExtractOp, element_type_of(value.type), value, *position)


def _strided_metadata(
    emit: OpBuilder, value: SSAValue, numbers: Sequence[int]
) -> memref.ExtractStridedMetaDataOp:
    if isa(type := value.type, UnrankedMemRefType):
        rank = numbers[0]
        layout = StridedLayoutAttr([None] * rank, None)
        ranked = MemRefType(type.element_type, [DYNAMIC_INDEX] * rank, layout, type.memory_space)
        source = value
        value = emit.once(
            ("ranked", value, rank), lambda: memref.CastOp.get(source, ranked)
        ).results[0]
    metadata = emit.once(("layout", value), lambda: memref.ExtractStridedMetaDataOp(value))
    assert isinstance(metadata, memref.ExtractStridedMetaDataOp)
    return metadata


def _saturated_product(emit: OpBuilder, value: SSAValue, *, of_sizes: bool) -> SSAValue:
    """Of the sizes or of the elements. A negative factor counts as 0; 2^63 - 1 is the limit."""
    width = 2 * ranges.INDEX_WIDTH

    def step(emit: OpBuilder, so_far: SSAValue, position: Sequence[SSAValue]) -> SSAValue:
        factor = _dim(emit, value, *position) if of_sizes else _element(emit, value, position)
        factor = emit.binary(arith.MaxSIOp, emit.cast(factor, width), emit.constant(0, width))
        exact = emit.binary(arith.MuliOp, so_far, factor)
        return emit.binary(arith.MinSIOp, exact, emit.constant(INDEX_MAX, width))

    length = _rank(emit, value) if of_sizes else _dim(emit, value, emit.constant(0))
    return emit.fold([length], emit.constant(1, width), step)


def _first_repeat(emit: OpBuilder, rows: SSAValue) -> SSAValue:
    """The row-major number of the first row that equals an earlier one, or -1."""
    shape = shape_of(rows.type)
    assert shape
    batch, components = shape[:-1], shape[-1]
    limits = [_dim(emit, rows, emit.constant(dimension)) for dimension in range(len(batch))]

    def number(emit: OpBuilder, position: Sequence[SSAValue]) -> SSAValue:
        total = emit.constant(0)
        for limit, index in zip(limits, position, strict=True):
            total = emit.binary(arith.AddiOp, emit.binary(arith.MuliOp, total, limit), index)
        return total

    def step(emit: OpBuilder, found: SSAValue, pair: Sequence[SSAValue]) -> SSAValue:
        later, earlier = pair[: len(batch)], pair[len(batch) :]
        repeats = emit.compare("slt", number(emit, earlier), number(emit, later))
        for component in map(emit.constant, range(components)):
            both = (_element(emit, rows, [*position, component]) for position in (later, earlier))
            repeats = emit.binary(arith.AndIOp, repeats, emit.compare("eq", *both))
        # As unsigned, -1 is the greatest number.
        return emit.select(repeats, emit.binary(arith.MinUIOp, found, number(emit, later)), found)

    return emit.fold(limits * 2, emit.constant(-1), step)
