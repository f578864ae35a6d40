"""A function of one stage as something to call, and one that the user's own runner runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from io import StringIO
from typing import Any, cast

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation

from ...diagnostics import Diagnostic
from ...dialects.types import is_memref, is_tensor
from ...executor import (
    ArgumentError,
    CheckFailure,
    ExecutorError,
)
from ...executor.boundary import Mismatch, Parameter
from ...executor.dtypes import dtype_of, storage_name
from ..verdict.outcomes import Input, Outcome, Output
from .printed import printed_numbers
from .signatures import Signature, laid_out

Runner = Callable[[ModuleOp, str, Sequence[Any]], Any]
"""Runs a function of a module that the executor cannot run, on NumPy arrays and scalars.

It returns None, one value or a tuple, and writes into the arrays that stand for memrefs. It raises
`RunFailed` if the program fails, and `NotImplementedError` for a module that it cannot run either.
"""

_RUNNER_WORK = 20_000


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
        """If not, it met a limit."""
        self.is_endless = diagnostic.code in ("step-limit", "call-depth")
        self.values = values
        """Those that a failed check reports."""


class Callee(ABC):
    """A function of one stage."""

    name: str
    signature: Signature
    static_elements = 0
    """The elements of all its values whose shape is static."""
    work = 0.0
    """About the microseconds that its runs have taken, reckoned the same on every machine."""

    @property
    def argument_types(self) -> Sequence[Attribute]:
        """As for the executor's `Function`."""
        return self.signature.arguments

    @abstractmethod
    def run(self, input: Input, max_steps: int | None, *, is_long: bool = False) -> Outcome:
        """Call it on copies of the arguments. Raises `Stopped` or `CannotRun`."""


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


class RunByUser(Callee):
    """A function that the user's runner runs, since the executor cannot, for the reason `why`."""

    def __init__(
        self,
        runner: Runner,
        module: ModuleOp,
        name: str,
        signature: Signature,
        why: ExecutorError,
        *,
        is_unordered: bool,
    ) -> None:
        self.name, self.signature = name, signature
        self._runner, self._module, self._why = runner, module, why
        self._is_unordered = is_unordered

    def run(self, input: Input, max_steps: int | None, *, is_long: bool = False) -> Outcome:
        types, with_gaps = self.signature.arguments, input.variant.has_gaps
        arguments = [
            laid_out(array, type, with_gaps=with_gaps)
            if is_memref(type) or is_tensor(type)
            else array[()]
            for array, type in zip(input.arguments, types, strict=True)
        ]
        self.work += _RUNNER_WORK
        try:
            with redirect_stdout(StringIO()) as printed:
                returned = self._runner(self._module, self.name, arguments)
        except NotImplementedError as error:
            raise CannotRun(str(error) or reason_of(self._why)) from (
                None if str(error) else self._why
            )
        except CheckFailure as failure:
            raise Stopped(failure.diagnostic, is_fault=True) from None
        except RunFailed as failure:
            diagnostic = Diagnostic("run-failed", str(failure), function=self.name)
            raise Stopped(diagnostic, is_fault=True) from None
        results = self._checked(as_outputs(returned))
        buffers = {n: Output(arguments[n]) for n, type in enumerate(types) if is_memref(type)}
        numbers = printed_numbers(printed.getvalue(), (), self._is_unordered)
        return Outcome(named(results, buffers) | numbers)

    def _checked(self, results: list[Output]) -> list[Output]:
        """A runner's own mistake must pass neither for a miscompile nor for a result."""
        types = self.signature.results
        if len(results) != len(types):
            raise CannotRun(
                f"the runner returned {len(results)} values, and the function has {len(types)}: "
                "it must return None, one value or a tuple"
            )
        for number, (result, type) in enumerate(zip(results, types, strict=True)):
            if not storage_name(type):
                continue
            array, dtype = result.array, dtype_of(type)
            kinds = "biu" if dtype.kind in "biu" else "biufVc" if dtype.kind == "c" else "biufV"
            if array.dtype.kind not in kinds:
                raise CannotRun(f"the runner returned {array.dtype} for result {number} ({type})")
            if not array.ndim:  # An emulator may well give a plain Python number.
                results[number] = Output(array.astype(dtype))
        return results


def as_outputs(returned: Any) -> list[Output]:
    """Copies of what a function has returned."""
    several = cast("tuple[Any, ...]", returned) if isinstance(returned, tuple) else (returned,)
    return [] if returned is None else [Output(np.array(each)) for each in several]


def named(results: Sequence[Output], buffers: Mapping[int, Output]) -> dict[str, Output]:
    """By their names in an `Outcome`. `buffers` are the memref arguments, by their number."""
    outputs = {f"result {number}": result for number, result in enumerate(results)}
    return outputs | {f"argument {number}": buffer for number, buffer in buffers.items()}
