"""What shape rules are written with.

A shape rule states what an op demands of sizes and attributes, and gives the sizes of its results,
as terms. The one rule serves three times: a demand that the types refute is a static error, one
that they leave open is a run-time check, and the expansion computes its sizes from the terms.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, ShapedType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.check import Term, term
from ...dialects.names import name_of
from ...verifiers import Code, Requirements, Violation
from .attributes import integer, integers, reject_attribute
from .scalars import INDEX, Index, as_scalar, at_least, maximum, minimum
from .tensors import Tensor

Sizes = Sequence[Term]
ShapeRule = Callable[[Operation, Requirements], Sizes | None]
"""It gives the sizes that all results have, or None if it has seen to the results itself."""


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """The sizes in the type of a ranked value."""
    return cast(ShapedType, value.type).get_shape()


def rank_of(value: SSAValue) -> int:
    return len(shape_of(value))


def element_of(value: SSAValue) -> Attribute:
    """The type of the elements, or of a scalar."""
    is_container = hasattr(value.type, "get_element_type")
    return cast(Any, value.type).get_element_type() if is_container else value.type


def expect_rank(op: Operation, what: str, rank: int, expected: int) -> None:
    if rank != expected:
        message = f"{what} of '{name_of(op)}' has rank {rank}, but must have rank {expected}"
        raise Violation(Code.RANK_MISMATCH, message)


def expect_axes(op: Operation, axes: Sequence[int], rank: int) -> None:
    """Each is an axis of a tensor of this rank, and none comes twice."""
    for axis in axes:
        if not 0 <= axis < rank:
            message = f"'{name_of(op)}' names axis {axis}, but the rank is {rank}"
            raise Violation(Code.AXIS_RANGE, message)
        if axes.count(axis) > 1:
            raise Violation(Code.REPEATED_AXIS, f"'{name_of(op)}' names axis {axis} twice")


def axis_in(op: Operation, name: str, rank: int) -> int:
    """The attribute `name`, which must be an axis."""
    axis = integer(op, name)
    expect_axes(op, [axis], rank)
    return axis


def same_sizes(op: Operation, require: Requirements, what: str, found: Sizes, sizes: Sizes) -> None:
    """`what`, such as "operand 1", has the `found` sizes, which must be these."""
    expect_rank(op, what, len(found), len(sizes))
    for dimension, (size, expected) in enumerate(zip(found, sizes, strict=True)):
        require.same_size(size, expected, f"{what} has the wrong size", dimension)


def result_has(op: Operation, require: Requirements, number: int, sizes: Sizes) -> None:
    """The type of this result allows these sizes."""
    result = op.results[number]
    if not isinstance(result.type, ShapedType):
        return
    what = "the result" if len(op.results) == 1 else f"result {number}"
    expect_rank(op, what, rank_of(result), len(sizes))
    for dimension, (stated, size) in enumerate(zip(shape_of(result), sizes, strict=True)):
        if stated != DYNAMIC_INDEX:
            require.same_size(term(stated), size, f"{what} has the wrong size", dimension)


def alike(op: Operation, require: Requirements, values: Sequence[SSAValue] = ()) -> Sizes:
    """The rule of an op whose operands, or these of them, all have the sizes of its results."""
    first, *others = values or op.operands
    sizes = require.shape(first)
    for other in others:
        what = f"operand {list(op.operands).index(other)}"
        found = require.shape(other)
        same_sizes(op, require, what, found, sizes)
        sizes = best_known(sizes, found)
    return sizes


def like_first(op: Operation, require: Requirements) -> Sizes:
    """The rule of an op whose results have the sizes of its first operand."""
    return require.shape(op.operands[0])


def static_result(op: Operation) -> Sizes:
    """The sizes in the type of the result, for an op that has them from nowhere else."""
    result = op.results[-1]
    if not isinstance(result.type, ShapedType) or DYNAMIC_INDEX in shape_of(result):
        message = f"the result of '{name_of(op)}' must have static sizes, but is {result.type}"
        raise Violation(Code.SHAPE_MISMATCH, message)
    return [term(size) for size in shape_of(result)]


def best_known(sizes: Sizes, equal: Sizes) -> list[Term]:
    """Of two lists of the same sizes, the static one for each dimension."""
    pairs = zip(sizes, equal, strict=True)
    return [first if second.constant is None else second for first, second in pairs]


def concatenation(op: Operation, require: Requirements, attribute: str) -> Sizes:
    """The operands agree in all dimensions but one, along which they add up."""
    if not op.operands:
        raise Violation(Code.OPERAND_COUNT, f"'{name_of(op)}' needs at least one operand")
    sizes = require.shape(op.operands[0])
    axis = axis_in(op, attribute, len(sizes))
    for number, other in enumerate(op.operands[1:], 1):
        found = require.shape(other)
        expect_rank(op, f"operand {number}", len(found), len(sizes))
        total, found[axis] = sizes[axis] + found[axis], sizes[axis]
        same_sizes(op, require, f"operand {number}", found, sizes)
        sizes = best_known(sizes, found)
        sizes[axis] = total
    return sizes


def transposition(op: Operation, require: Requirements, attribute: str) -> Sizes:
    sizes = require.shape(op.operands[0])
    order = integers(op, attribute, len(sizes))
    expect_axes(op, order, len(sizes))
    return [sizes[axis] for axis in order]


def same_count(require: Requirements, before: Sizes, after: Sizes) -> None:
    """A reshape keeps the number of elements."""
    old, new = require.product(before), require.product(after)
    detail = "{old} elements before, {new} after"
    require.that(old.equals(new), "the number of elements changes", detail, old=old, new=new)


def expect_fields(op: Operation, name: str, holds: bool, must: str) -> None:
    """A demand on the attribute `name` that no reader of attributes states."""
    if not holds:
        reject_attribute(op, name, must)


class _Evaluation(Requirements):
    """Builds the ops that compute terms."""

    def __init__(self) -> None:
        super().__init__()
        self._tensors: dict[int, Tensor] = {}
        self._known: dict[Any, Index] = {}

    def index(self, formula: Term) -> Index:
        total: Index = 0
        for factors, coefficient in formula.summands:
            product: Index = coefficient
            for atom in factors:
                if atom not in self._known:
                    arguments = [self.index(each) for each in atom.terms]
                    self._known[atom] = self._atom(atom.kind, atom.subject, arguments)
                product = self._known[atom] * product
            total = product + total
        return total

    def knows(self, value: SSAValue, tensor: Tensor) -> None:
        """Sizes of `value` are then the very scalars that `tensor` has, and so compare equal."""
        if value in self._numbers:
            self._tensors[self._numbers[value]] = tensor

    def _atom(self, kind: str, subject: int, arguments: Sequence[Index]) -> Index:
        if kind in ("dim", "element"):
            if subject not in self._tensors:
                self._tensors[subject] = Tensor.of(list(self._numbers)[subject])
            tensor = self._tensors[subject]
            if kind == "dim":
                return tensor.sizes[cast(int, arguments[0])]
            return tensor.at(*arguments).to(INDEX)
        left, right = as_scalar(arguments[0]), arguments[1]
        if kind in ("min", "max"):
            return minimum(left, right) if kind == "min" else maximum(left, right)
        divisor = at_least(right, 1)
        return left // divisor if kind == "floordiv" else left - left // divisor * divisor


def evaluate(
    formulas: Callable[[Requirements], Sizes], known: dict[SSAValue, Tensor] | None = None
) -> list[Index]:
    """In an expansion, the values of the terms that `formulas` gives."""
    evaluation = _Evaluation()
    terms = formulas(evaluation)
    for value, tensor in (known or {}).items():
        evaluation.knows(value, tensor)
    return [evaluation.index(each) for each in terms]
