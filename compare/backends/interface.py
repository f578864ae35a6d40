"""A way to run a stage, and a function of that stage as something to call."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation

from ...diagnostics import Diagnostic
from ...dialects.types import is_memref
from ...executor import (
    ArgumentError,
)
from ...executor.boundary import Mismatch, Parameter
from ..verdict.outcomes import Input, Outcome, Output
from .costs import long_run_of
from .signatures import Signature, laid_out

Runner = Callable[[ModuleOp, str, Sequence[Any]], Any]
"""Runs a function of a module that the executor cannot run, on NumPy arrays and scalars.

It returns None, one value or a tuple, and writes into the arrays that stand for memrefs. It raises
`RunFailed` if the program fails, and `NotImplementedError` for a module that it cannot run either.
"""

_LIMITS = "allocation", "timeout", "work-limit"


class RunFailed(Exception):
    """What a `Runner` raises if the program is undefined on the arguments, as when it traps."""


class CannotRun(Exception):
    """A stage has no function that we can call as the original is called."""


class Stopped(Exception):
    """A run gave no outcome."""

    def __init__(
        self, diagnostic: Diagnostic, *, is_fault: bool, values: Mapping[str, int] = {}
    ) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.is_fault = is_fault
        """Whether the program is undefined on the input. If not, the stop is our doing."""
        self.is_limit = diagnostic.code in _LIMITS
        self.is_unspecified = diagnostic.code in ("unspecified", "map-overflow")
        """Whether MLIR gives an op no meaning on the input."""
        self.is_endless = diagnostic.code in ("step-limit", "call-depth")
        self.values = values
        """Those that a failed check reports."""


class Callee(ABC):
    """A function of one stage."""

    name: str
    signature: Signature
    argument_names: Sequence[str | None] = ()
    static_elements = 0
    """The elements of all its values whose shape is static."""
    ops: Sequence[Operation] = ()
    """All the ops that it may run, if we can see into it."""
    library_functions: frozenset[str] = frozenset()
    """The functions without a body that really compute, as those of libm do."""
    work = 0.0
    """About the microseconds that its runs have taken, reckoned the same on every machine."""

    @property
    def argument_types(self) -> Sequence[Attribute]:
        """As for the executor's `Function`."""
        return self.signature.arguments

    @property
    def result_types(self) -> Sequence[Attribute]:
        """As for the executor's `Function`."""
        return self.signature.results

    @cached_property
    def long_run(self) -> int:
        """From this many steps on, it pays to compile its loops."""
        return long_run_of(self.ops)

    @abstractmethod
    def run(self, input: Input, max_steps: int | None, *, is_long: bool = False) -> Outcome:
        """Call it on copies of the arguments. Raises `Stopped` or `CannotRun`."""

    def edited(self, edit: Callable[[ModuleOp], bool]) -> "Callee | None":
        """The same function, without sanitizers, in a copy of its module that `edit` has changed.

        None if `edit` says that it changed nothing, or if this backend runs no such copies.
        Raises `CannotRun`.
        """
        return None

    def with_fastmath(self, flags: frozenset[str]) -> "Callee":
        """As if each of its float ops had these flags."""
        return self


class Backend(ABC):
    """One way to run the functions of one stage."""

    @abstractmethod
    def function(
        self, name: str, original: Signature | None = None, refusal: CannotRun | None = None
    ) -> Callee:
        """Raises `CannotRun`.

        `original` is the function's type in the first stage, and `refusal` says why the backend
        before this one could not run it.
        """


def pick_function(backends: Sequence[Backend], name: str, original: Signature | None) -> Callee:
    """The function as the first backend that can runs it. Raises the last one's `CannotRun`."""
    refusal = None
    for backend in backends[:-1]:
        try:
            return backend.function(name, original, refusal)
        except CannotRun as reason:
            refusal = reason
    return backends[-1].function(name, original, refusal)


def as_input(arguments: Sequence[Any], callee: Callee) -> Input:
    """The user's arguments as arrays. Raises `ArgumentError` if they do not fit."""
    name, signature = callee.name, callee.signature
    if len(arguments) != (count := len(signature.arguments)):
        types = ", ".join(map(str, signature.arguments))
        noun = "argument" if count == 1 else "arguments"
        raise ArgumentError(f"@{name} takes {count} {noun} ({types}), but got {len(arguments)}")
    arrays: list[Any] = []
    for number, (value, type) in enumerate(zip(arguments, signature.arguments, strict=True)):
        parameter = Parameter(type)
        try:
            if is_memref(type):
                value = laid_out(parameter.from_lists(value), type)
            arrays.append(np.array(parameter.release(parameter.accept(value))))
        except Mismatch as mismatch:
            raise ArgumentError(f"argument {number} of @{name} ({type}): {mismatch}") from None
    return Input(tuple(arrays))


def functions_of(module: ModuleOp) -> dict[str, func.FuncOp]:
    """The functions that stand directly in the module, and have a body."""
    found = (op for op in module.ops if isinstance(op, func.FuncOp) and not op.is_declaration)
    return {op.sym_name.data: op for op in found}


def is_public(op: Operation) -> bool:
    """Whether code outside the module can use this symbol."""
    visibility = op.get_attr_or_prop("sym_visibility")
    return visibility is None or getattr(visibility, "data", None) == "public"


def signature_of(op: func.FuncOp) -> Signature:
    """The function's types."""
    return Signature(op.function_type.inputs.data, op.function_type.outputs.data)


def reason_of(error: Exception) -> str:
    """The first line of an error."""
    return str(error).partition("\n")[0]


def as_outputs(returned: Any) -> list[Output]:
    """Copies of what a function has returned."""
    several = cast("tuple[Any, ...]", returned) if isinstance(returned, tuple) else (returned,)
    return [] if returned is None else [Output(np.array(each)) for each in several]


def named(results: Sequence[Output], buffers: Mapping[int, Output]) -> dict[str, Output]:
    """By their names in an `Outcome`. `buffers` are the memref arguments, by their number."""
    outputs = {f"result {number}": result for number, result in enumerate(results)}
    return outputs | {f"argument {number}": buffer for number, buffer in buffers.items()}
