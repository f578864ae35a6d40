"""Sizes, which must not depend on the input, and the views that slices and reshapes take."""

from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from ...dialects.check import Term
from ...dialects.check.terms import term
from ...dialects.types import shape_of
from ...semantics.shapes import result_shape
from ...semantics.symbols import SliceOp, StaticList, Symbols, kept_dimensions, mixed_list
from . import memory
from .run import SymbolicRun
from .terms import BitVector, number
from .values import NoProof, SymbolicMemRef


class _KnownSymbols(Symbols):
    """Gives a `ResultShape` rule the numbers that the run has."""

    def __init__(self, run: SymbolicRun) -> None:
        self._run = run

    def value(self, value: SSAValue) -> Term:
        return term(self._run.known(self._run.value_of(value)))

    def read(self, kind: str, value: SSAValue, *arguments: Term) -> Term:
        subject: Any = self._run.value_of(value)
        position = [each.constant or 0 for each in arguments]
        if kind == "dim":
            return term(subject.shape[position[0]])
        if kind == "element":
            return term(self._run.known(memory.load(self._run, subject, position)))
        raise NoProof(f"a size comes from the {kind} of a value")


def result_sizes(op: Operation, run: SymbolicRun) -> tuple[int, ...]:
    """What the op's `ResultShape` gives."""
    shape = result_shape(op, _KnownSymbols(run))
    if not isinstance(shape, Sequence):
        raise NoProof("a result has no static size")
    sizes = tuple(-1 if size.constant is None else size.constant for size in shape)
    expect_shape(op.results[0], sizes)
    return sizes


def expect_shape(value: SSAValue, sizes: Sequence[int]) -> None:
    """No check has let a value through whose sizes its type denies."""
    stated = shape_of(value.type)
    fits = stated is None or (
        len(stated) == len(sizes)
        and all(want < 0 or want == size for want, size in zip(stated, sizes, strict=True))
    )
    if not fits or any(size < 0 for size in sizes):
        raise NoProof("a value does not have the sizes that its type states")


def mixed_terms(
    run: SymbolicRun, static: StaticList, dynamic: Iterable[SSAValue]
) -> list[BitVector]:
    """A list such as `[%a, 4]`."""
    return [
        number(each, 64) if isinstance(each, int) else run.defined(run.value_of(each))
        for each in mixed_list(static, dynamic)
    ]


def mixed_numbers(run: SymbolicRun, static: StaticList, dynamic: Iterable[SSAValue]) -> list[int]:
    """Such a list, which must not depend on the input."""
    return [
        each if isinstance(each, int) else run.known(run.value_of(each), "a size or a stride")
        for each in mixed_list(static, dynamic)
    ]


def sliced(op: SliceOp, run: SymbolicRun, whole: SymbolicMemRef, part: SSAValue) -> SymbolicMemRef:
    """The view that the op's offsets, sizes and strides select, with the rank of `part`."""
    offset = memory.address(whole, mixed_terms(run, op.static_offsets, op.offsets))
    sizes = mixed_numbers(run, op.static_sizes, op.sizes)
    steps = mixed_numbers(run, op.static_strides, op.strides)
    if any(size < 0 or (size > 1 and step <= 0) for size, step in zip(sizes, steps, strict=True)):
        raise NoProof("a slice has a stride that is not positive")
    kept = kept_dimensions(op.static_sizes.get_values(), shape_of(part.type) or ())
    return SymbolicMemRef(
        whole.buffer,
        memory.as_term(offset),
        tuple(sizes[dimension] for dimension in kept),
        tuple(steps[dimension] * whole.strides[dimension] for dimension in kept),
    )
