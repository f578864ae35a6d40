"""A function after its symbolic run: what its caller sees, and whether two are called alike."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ...dialects.types import element_type_of, is_memref, is_shaped, shape_of, width_of
from ...executor.dtypes import storage_name
from ...semantics.functions import Function
from ..backends.signatures import Signature
from . import memory
from . import ops as ops
from .arguments import SymbolicArguments
from .regions import call
from .run import PathEnds, SymbolicRun
from .terms import FALSE
from .values import Elements, NoProof, SymbolicMemRef, Unmodelled, Value, as_array


def signature_of(function: Function) -> Signature:
    return Signature(function.argument_types, function.result_types)


class FinishedCall:
    """One function, after its run."""

    def __init__(
        self,
        module: ModuleOp,
        name: str,
        arguments: SymbolicArguments,
        steps: int,
        overlapping: Collection[int],
    ) -> None:
        """The run takes the `overlapping` arguments to share memory in any way."""
        self.run = run = SymbolicRun(module, steps)
        self.signature = signature_of(run.function(name))
        self.arguments = arguments.values(run, self.signature.arguments)
        self.buffers = {
            at: value.buffer
            for at, value in enumerate(self.arguments)
            if isinstance(value, SymbolicMemRef)
        }
        for at in overlapping:
            self.buffers[at].overlapping = at
        self.results: list[Value] | None = None
        """None if no input gets to the end."""
        with suppress(PathEnds):
            self.results = call(run, name, self.arguments)

    def would_see_overlap(self, first: int, second: int) -> bool:
        """Whether it writes the first of these memref arguments, and uses the second."""
        other = self.buffers[second]
        return self.buffers[first].is_written and (other.is_read or other.is_written)

    def elements(self, value: Value) -> Elements:
        """What the caller sees of a result or an argument."""
        if isinstance(value, Unmodelled):
            raise NoProof(value.reason)
        if not isinstance(value, SymbolicMemRef):
            return as_array(value)
        if value.buffer.freed is not FALSE:
            raise NoProof("it may return a buffer that is freed")
        return memory.load_all(self.run, value)


def holds_the_same(old: Attribute, new: Attribute) -> bool:
    """Whether the bits of an element mean the same in both, and the sizes can agree."""
    first, second = element_type_of(old), element_type_of(new)
    is_alike = width_of(first) == width_of(second) and storage_name(old) == storage_name(new)
    return is_alike and is_shaped(old) == is_shaped(new) and (is_memref(new) or not is_memref(old))


def expect_same_call(old: Signature, new: Signature) -> None:
    for first, second in zip(old.arguments, new.arguments, strict=False):
        if not holds_the_same(first, second) or shape_of(first) != shape_of(second):
            raise NoProof("the types of its arguments have changed")
        # The caller could lay it out in a way that the new type does not allow.
        if is_memref(first) and first != second:
            raise NoProof("the types of its arguments have changed")


def expect_same_memory(old: FinishedCall, new: FinishedCall, found: Sequence[Value]) -> None:
    """A returned memref is fresh in both, or the same part of the same argument."""

    def place(side: FinishedCall, value: Value, results: Sequence[Value]) -> object:
        assert isinstance(value, SymbolicMemRef)
        buffers = [getattr(each, "buffer", None) for each in (*side.arguments, *results)]
        owner = buffers.index(value.buffer)
        if owner >= len(side.arguments):
            owner -= len(side.arguments) - len(old.arguments)
        is_shared = buffers.count(value.buffer) > 1
        return value.buffer.origin, owner, is_shared and (value.offset, value.strides)

    assert old.results is not None
    for expected, value in zip(old.results, found, strict=True):
        if not isinstance(expected, SymbolicMemRef):
            continue
        is_memory = isinstance(value, SymbolicMemRef)
        if not is_memory or place(old, expected, old.results) != place(new, value, found):
            raise NoProof("a returned memref may lie elsewhere than before")
