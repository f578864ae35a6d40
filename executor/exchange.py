"""Hands values between generated code and the Python functions that it calls.

Those functions see what the caller of a program sees: NumPy arrays and scalars. A tensor is copied
both ways. A memref is not, and one that comes back keeps the buffer, and so the lifetime, of the
memref whose memory it names. A value of a type that we do not know passes as it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import numpy as np
from xdsl.ir import Attribute

from ..dialects.types import shape_of
from .boundary import Mismatch, Parameter, is_opaque
from .errors import ArgumentError, BadResult, CheckFailure
from .reports import call_out
from .runtime.elementwise import Array
from .runtime.memrefs import MemRef, within

Types = Sequence[Attribute]
parameter = cache(Parameter)


@dataclass(frozen=True)
class Disguised:
    """Values that a cast has given a type that we do not know. A second cast gets them back."""

    values: Sequence[Any]
    types: Types


class Exchange:
    """The conversions of one call."""

    def __init__(self) -> None:
        self._memrefs: list[MemRef] = []
        self._failure: CheckFailure | None = None
        """A check that failed in a region. It ends the run, even if the caller caught it."""

    def give(self, value: Any, type: Attribute) -> Any:
        """A value of generated code, as Python code gets it."""
        if isinstance(value, Disguised):
            given = tuple(map(self.give, value.values, value.types))
            return given[0] if len(given) == 1 else given
        if isinstance(value, MemRef):
            value.require_inside()
            self._memrefs.append(value)
        elif isinstance(value, np.ndarray) and not is_opaque(type):
            return cast(Array, value).copy()
        return parameter(type).release(value)

    def take(self, given: Any, type: Attribute) -> Any:
        """A value from Python code, as generated code holds it. It may raise `Mismatch`."""
        value = parameter(type).accept(given)
        if isinstance(value, MemRef):
            return self._in_known_buffer(given, value)
        if isinstance(value, np.ndarray) and not is_opaque(type):
            return cast(Array, value).copy()
        return cast(Any, value)

    def _in_known_buffer(self, given: Array, memref: MemRef) -> MemRef:
        if same := [known for known in self._memrefs if known.array is given]:
            return same[0]
        for known in self._memrefs:
            if np.may_share_memory(given, known.buffer.bytes):
                return within(known, given, None).with_strides(memref.strides)
        return memref

    def take_results(self, returned: Any, types: Types, name: str) -> Any:
        """None, one value or a tuple, as there are types."""
        if self._failure is not None:
            raise self._failure
        try:
            if len(types) == 1:
                return self.take(_sole_result(returned, types[0]), types[0])
            several = cast("Sequence[Any]", returned) if isinstance(returned, tuple | list) else ()
            if types and len(several) != len(types):
                raise Mismatch(f"expected a tuple of {len(types)} values")
            return tuple(map(self.take, several, types))
        except Mismatch as mismatch:
            raise BadResult(f"{name} returned a wrong result: {mismatch}") from None

    def call_back(self, body: "Body", arguments: Sequence[Any]) -> tuple[Any, ...]:
        """Run generated code on values from Python code."""
        try:
            if len(arguments) != len(body.inputs):
                raise Mismatch(f"got {len(arguments)} arguments, expected {len(body.inputs)}")
            values = list(map(self.take, arguments, body.inputs))
        except Mismatch as mismatch:
            raise ArgumentError(f"{body.name}: {mismatch}") from None
        try:
            returned = body.run(*values)
        except CheckFailure as failure:
            self._failure = self._failure or failure
            raise
        results = [returned] if len(body.outputs) == 1 else returned or ()
        return tuple(map(self.give, results, body.outputs))


def _sole_result(returned: Any, type: Attribute) -> Any:
    """One result may come in a tuple too. Other tuples are a tensor's elements, or of any type."""
    several = cast("tuple[Any, ...]", returned) if isinstance(returned, tuple) else ()
    if len(several) != 1 or is_opaque(type):
        return cast(Any, returned)
    is_element = shape_of(type) and not isinstance(several[0], np.ndarray)
    return cast(Any, several if is_element else several[0])


@dataclass(frozen=True)
class Body:
    """The generated code of a region or function, which returns None, one value or a tuple."""

    name: str
    inputs: Types
    outputs: Types
    run: Callable[..., Any]


def adapted(
    function: Callable[..., Any], name: str, inputs: Types, outputs: Types
) -> Callable[..., Any]:
    """A Python function as generated code calls it. Given `bodies`, it gets them as `regions`."""

    def call(*values: Any, bodies: Sequence[Body] | None = None) -> Any:
        exchange = Exchange()

        def region(body: Body) -> Callable[..., Any]:
            def run(*arguments: Any) -> Any:
                results = exchange.call_back(body, arguments)
                return results[0] if len(results) == 1 else results or None

            return run

        given = map(exchange.give, values, inputs)
        options = {} if bodies is None else {"regions": tuple(map(region, bodies))}
        return exchange.take_results(call_out(function, *given, **options), outputs, name)

    return call
