"""The ops that take positions from tensors: dynamic slices, `gather` and `scatter`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation
from xdsl.ir.affine import AffineExpr

from ...dialects.check import Term, term
from ...semantics import is_for_comparison
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import flag, integer, integers
from ..toolkit.control import branch, repeat
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import overwritten, sliced
from ..toolkit.scalars import Index, Scalar, as_scalar, clamp, constant, select
from ..toolkit.shapes import (
    Sizes,
    alike,
    element_of,
    evaluate,
    expect_axes,
    expect_fields,
    expect_rank,
    like_first,
    rank_of,
    shape_of,
)
from ..toolkit.tensors import Tensor, converted, full, generate, generic, loops, positions
from .bodies import expect_combiner, run_body
from .common import as_index, entries, fields, operation, short_name
from .open_orders import is_same, overwrites, poisoned

_Entry = TypeVar("_Entry")


def _fits(require: Requirements, part: Term, whole: Term, dimension: int) -> None:
    require.that(
        (part >= 0) & (part <= whole),
        "the slice is larger than the operand",
        "size {part} in dimension {dimension} of size {whole}",
        part=part,
        dimension=dimension,
        whole=whole,
    )


def _part_fits(op: Operation, require: Requirements, sizes: Sizes, starts: int) -> None:
    whole = like_first(op, require)
    expect_rank(op, "the slice", len(sizes), len(whole))
    if starts != len(whole):
        message = f"'{op.name}' needs {len(whole)} start indices, but has {starts}"
        raise Violation(Code.INDEX_COUNT, message)
    for dimension, (part, size) in enumerate(zip(sizes, whole, strict=True)):
        _fits(require, part, size, dimension)


def _clamped(starts: Sequence[Tensor], whole: Tensor, sizes: Sequence[Index]) -> list[Index]:
    """A slice is moved until it lies inside."""
    rows = zip(starts, whole.sizes, sizes, strict=True)
    return [clamp(as_index(start.at()), 0, size - part) for start, size, part in rows]


def _dynamic_slice_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = [term(each) for each in integers(op, "slice_sizes")]
    _part_fits(op, require, sizes, len(op.operands) - 1)
    return sizes


@operation("dynamic_slice", "T I0* -> T", _dynamic_slice_shape, "slice_sizes")
def dynamic_slice(op: Operation, values: Tensor, *starts: Tensor) -> Tensor:
    sizes = integers(op, "slice_sizes")
    return sliced(values, _clamped(starts, values, sizes), sizes)


def _update_shape(op: Operation, require: Requirements) -> Sizes:
    _part_fits(op, require, require.shape(op.operands[1]), len(op.operands) - 2)
    return like_first(op, require)


@operation("dynamic_update_slice", "T T I0* -> T", _update_shape)
def dynamic_update_slice(op: Operation, values: Tensor, update: Tensor, *starts: Tensor) -> Tensor:
    return overwritten(values, update, _clamped(starts, values, update.sizes))


@dataclass(frozen=True)
class _Dimensions:
    """How the slices of a gather's result, or of a scatter's updates, lie in the operand."""

    offsets: dict[int, int]
    """From an axis of the slices that runs within a slice, to the operand's axis."""
    batches: dict[int, int]
    """From each other axis of the slices, to the axis of the indices."""
    shared: dict[int, int]
    """From an axis of the operand that is a batch, to the axis of the indices."""
    starts: Sequence[int]
    """The operand's axis for each component of an index vector."""
    vector_axis: int
    has_vector_axis: bool
    """If not, each index is a vector of one."""

    @property
    def rank(self) -> int:
        return len(self.offsets) + len(self.batches)

    def place_in_indices(self, place: Sequence[_Entry], component: _Entry) -> list[_Entry]:
        """Where a component of the index vector is, for the slices' element at `place`."""
        found = [place[axis] for axis in self.batches]
        if self.has_vector_axis:
            found.insert(self.vector_axis, component)
        return found

    def place_in_operand(
        self, place: Sequence[Scalar], starts: Sequence[Scalar], rank: int
    ) -> list[Index]:
        """Where the slices' element at `place` is, in a slice with these starts."""
        found: list[Index] = [0] * rank
        for axis, start in zip(self.starts, starts, strict=True):
            found[axis] = start
        for own, axis in self.offsets.items():
            found[axis] = place[own] + found[axis]
        own_axes = {axis: own for own, axis in self.batches.items()}
        for axis, index_axis in self.shared.items():
            found[axis] = place[own_axes[index_axis]]
        return found


_GATHER_FIELDS = (
    "dimension_numbers offset_dims collapsed_slice_dims operand_batching_dims "
    "start_indices_batching_dims start_index_map"
)
_SCATTER_FIELDS = (
    "scatter_dimension_numbers update_window_dims inserted_window_dims input_batching_dims "
    "scatter_indices_batching_dims scatter_dims_to_operand_dims"
)


def _dimensions(op: Operation, names: str, indices_at: int) -> _Dimensions:
    """The two ops have other names for the same fields."""
    attribute, *keys = names.split()
    numbers = fields(op, attribute)
    offsets, collapsed, batching, index_batching, starts = (numbers.get(key, []) for key in keys)
    [vector_axis] = numbers.get("index_vector_dim") or [0]
    rank, index_sizes = rank_of(op.operands[0]), shape_of(op.operands[indices_at])
    expect_axes(op, [vector_axis], len(index_sizes) + 1)
    index_axes = [axis for axis in range(len(index_sizes)) if axis != vector_axis]
    expect_axes(op, [*collapsed, *batching], rank)
    expect_axes(op, [*starts, *batching], rank)
    expect_axes(op, [*index_batching, vector_axis], len(index_sizes) + 1)
    expect_axes(op, index_batching, len(index_sizes))
    expect_axes(op, offsets, len(offsets) + len(index_axes))
    kept = [axis for axis in range(rank) if axis not in (*collapsed, *batching)]
    expect_fields(op, attribute, len(kept) == len(offsets), f"cover the operand's {rank} axes")
    expect_fields(op, attribute, offsets == sorted(offsets), f"have {keys[0]} in order")
    expect_fields(op, attribute, len(batching) == len(index_batching), "pair its batching axes")
    batches = [axis for axis in range(len(offsets) + len(index_axes)) if axis not in offsets]
    return _Dimensions(
        offsets=dict(zip(offsets, kept, strict=True)),
        batches=dict(zip(batches, index_axes, strict=True)),
        shared=dict(zip(batching, index_batching, strict=True)),
        starts=starts,
        vector_axis=vector_axis,
        has_vector_axis=vector_axis < len(index_sizes),
    )


def _indices_rule(require: Requirements, numbers: _Dimensions, whole: Sizes, sizes: Sizes) -> None:
    """`sizes` are those of the indices, and `whole` those of the operand."""
    length = sizes[numbers.vector_axis] if numbers.has_vector_axis else term(1)
    reason = "the index vectors have the wrong length"
    require.same_size(length, len(numbers.starts), reason, numbers.vector_axis)
    for axis, index_axis in numbers.shared.items():
        reason = "the indices and the operand have different batches"
        require.same_size(sizes[index_axis], whole[axis], reason, index_axis)


def _slice_sizes(op: Operation, require: Requirements) -> list[Term]:
    rank = rank_of(op.operands[0])
    if short_name(op) == "dynamic_gather":
        return entries(op, require, 2, rank)
    return [term(each) for each in integers(op, "slice_sizes", rank)]


def _gather_shape(op: Operation, require: Requirements) -> Sizes:
    numbers, parts = _dimensions(op, _GATHER_FIELDS, 1), _slice_sizes(op, require)
    whole, index_sizes = map(require.shape, op.operands[:2])
    _indices_rule(require, numbers, whole, index_sizes)
    for axis, part in enumerate(parts):
        _fits(require, part, whole[axis], axis)
        if axis not in numbers.offsets.values():
            _fits(require, part, term(1), axis)
    return [
        parts[numbers.offsets[axis]]
        if axis in numbers.offsets
        else index_sizes[numbers.batches[axis]]
        for axis in range(numbers.rank)
    ]


@operation("gather", "T I -> T", _gather_shape, "dimension_numbers slice_sizes indices_are_sorted?")
@operation("dynamic_gather", "T I J1 -> T", _gather_shape, "dimension_numbers indices_are_sorted?")
def gather(op: Operation, values: Tensor, indices: Tensor, *_: Tensor) -> Tensor:
    """Each slice is moved until it lies inside the operand."""
    numbers, sizes = _dimensions(op, _GATHER_FIELDS, 1), result_sizes(op)
    parts = evaluate(lambda require: _slice_sizes(op, require))
    lasts = [values.sizes[axis] - parts[axis] for axis in numbers.starts]

    def element(*vector: Scalar) -> Scalar:
        starts = [clamp(as_index(each), 0, last) for each, last in zip(vector, lasts, strict=True)]
        return values.at(*numbers.place_in_operand(positions(numbers.rank), starts, values.rank))

    every = loops(numbers.rank)
    components = [
        (indices, numbers.place_in_indices(every, AffineExpr.constant(component)))
        for component in range(len(numbers.starts))
    ]
    return generic(numbers.rank, components, sizes, every, element)[0]


def _scatter_shape(op: Operation, require: Requirements) -> Sizes:
    count = len(op.operands) // 2
    if len(op.operands) != 2 * count + 1:
        raise Violation(Code.OPERAND_COUNT, f"'{op.name}' needs an update for each input")
    expect_combiner(op, 0, count)
    numbers = _dimensions(op, _SCATTER_FIELDS, count)
    whole, index_sizes = alike(op, require, op.operands[:count]), require.shape(op.operands[count])
    _indices_rule(require, numbers, whole, index_sizes)
    sizes = alike(op, require, op.operands[count + 1 :])
    expect_rank(op, "an update", len(sizes), numbers.rank)
    for own, axis in numbers.offsets.items():
        _fits(require, sizes[own], whole[axis], axis)
    for own, axis in numbers.batches.items():
        require.same_size(sizes[own], index_sizes[axis], "updates and indices differ in size", own)
    return whole


def for_each_position(
    sizes: Sequence[Index],
    tensors: Sequence[Tensor],
    step: Callable[[list[Scalar], Sequence[Tensor]], Sequence[Tensor]],
    outer: Sequence[Scalar] = (),
) -> Sequence[Tensor]:
    """Update the tensors at each position within `sizes`, in row-major order."""
    if len(outer) == len(sizes):
        return step(list(outer), tensors)

    def inner(index: Scalar, *carried: Tensor) -> Sequence[Tensor]:
        return for_each_position(sizes, carried, step, [*outer, index])

    return repeat(sizes[len(outer)], tensors, inner)


@operation(
    "scatter",
    "_* -> _*",
    _scatter_shape,
    "scatter_dimension_numbers indices_are_sorted? unique_indices?",
    regions=1,
)
def scatter(op: Operation, *operands: Tensor) -> Sequence[Tensor]:
    """An update that falls outside the operand is dropped."""
    count = len(op.results)
    types = [element_of(result) for result in op.results]
    inputs = list(map(converted, operands[:count], types))
    indices, updates = operands[count], list(map(converted, operands[count + 1 :], types))

    def combine(olds: Sequence[Scalar], news: Sequence[Scalar]) -> list[Scalar]:
        return run_body(op.regions[0], *olds, *news)

    results = _scattered(op, inputs, indices, updates, combine)
    if is_for_comparison() and (flag(op, "unique_indices") or overwrites(op.regions[0])):
        clashes = _clashes(op, inputs[0].sizes, indices, updates)
        return [poisoned(each, clashes) for each in results]
    return results


def _clashes(
    op: Operation, sizes: Sequence[Index], indices: Tensor, updates: Sequence[Tensor]
) -> Tensor:
    """Which elements get two updates that differ, or any two in spite of `unique_indices`."""

    def note(olds: Sequence[Scalar], news: Sequence[Scalar]) -> list[Scalar]:
        has_clashed, is_taken, *lasts = olds
        is_repeat = constant(not flag(op, "unique_indices"), i1)
        for last, new in zip(lasts, news, strict=True):
            is_repeat &= is_same(last, new)
        return [has_clashed | select(is_taken, ~is_repeat, False), constant(True, i1), *news]

    elements = [i1, i1, *(each.element for each in updates)]
    starts = [full(constant(0, element), sizes) for element in elements]
    return _scattered(op, starts, indices, updates, note)[0]


def _scattered(
    op: Operation,
    inputs: Sequence[Tensor],
    indices: Tensor,
    updates: Sequence[Tensor],
    combine: Callable[[Sequence[Scalar], Sequence[Scalar]], Sequence[Scalar]],
) -> Sequence[Tensor]:
    """`combine` gives new elements from those at an update's target, and the update's own."""
    numbers, sizes = _dimensions(op, _SCATTER_FIELDS, len(op.results)), inputs[0].sizes

    def update(place: list[Scalar], results: Sequence[Tensor]) -> Sequence[Tensor]:
        vector = (numbers.place_in_indices(place, each) for each in range(len(numbers.starts)))
        starts = [as_index(indices.at(*each)) for each in vector]
        target = numbers.place_in_operand(place, starts, len(sizes))
        is_inside = constant(True, i1)
        for index, size in zip(map(as_scalar, target), sizes, strict=True):
            is_inside &= (index >= 0) & (index < size)

        def combined() -> list[Tensor]:
            olds, news = [each.at(*target) for each in results], [u.at(*place) for u in updates]
            pairs = zip(results, combine(olds, news), strict=True)
            return [result.updated(target, element) for result, element in pairs]

        return branch(is_inside, combined, lambda: results)

    return for_each_position(updates[0].sizes, inputs, update)


def _selection_axes(op: Operation) -> tuple[int, int]:
    """The indexed axis, and how many axes lead both operands. Each may count from the end."""
    axis, batches = integer(op, "dim"), integer(op, "batch_dims")
    axis += rank_of(op.operands[0]) if axis < 0 else 0
    batches += rank_of(op.operands[1]) if batches < 0 else 0
    expect_axes(op, [axis], rank_of(op.operands[0]))
    expect_axes(op, [batches], min(axis, rank_of(op.operands[1])) + 1)
    return axis, batches


def _selection_shape(op: Operation, require: Requirements) -> Sizes:
    (whole, picks), (axis, batches) = map(require.shape, op.operands), _selection_axes(op)
    for each in range(batches):
        require.same_size(picks[each], whole[each], "the operands have different batches", each)
    return [*whole[:axis], *picks[batches:], *whole[axis + 1 :]]


@operation("torch_index_select", "T I -> T", _selection_shape, "dim batch_dims")
def torch_index_select(op: Operation, values: Tensor, indices: Tensor) -> Tensor:
    (axis, batches), sizes = _selection_axes(op), result_sizes(op)
    end = axis + indices.rank - batches

    def element() -> Scalar:
        place = positions(len(sizes))
        index = as_index(indices.at(*place[:batches], *place[axis:end]))
        return values.at(*place[:axis], index, *place[end:])

    return generate(sizes, element)
