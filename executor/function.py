"""One function of a loaded program, as Python code calls it."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import VectorType

from ..diagnostics import Diagnostic
from ..dialects.recursion import recursion_limit
from ..dialects.types import is_memref, is_tensor
from .assertions import ArgumentTerms
from .boundary import Mismatch, Parameter
from .compiler import Compiled
from .entry import quick_entry
from .errors import (
    ArgumentError,
    CheckFailure,
    ExecutionError,
)
from .runtime.aliases import freed
from .runtime.copying import contiguous_copy
from .runtime.elementwise import Array
from .runtime.limits import LimitReached
from .runtime.memrefs import MemRef, share_buffers
from .runtime.tensors import Memory

if TYPE_CHECKING:
    from .sanitizers.runs import Masks

_DEEPEST_CALL = 100_000
_FAULTS = ArithmeticError, IndexError, MemoryError, RecursionError, TypeError, ValueError


def _is_own(tensor: Array) -> bool:
    """Whether it can be a result, which is contiguous and shares memory with nothing.

    Arguments and constants that could be returned reach the program as views, so they never are.
    """
    flags = tensor.flags
    return flags.owndata and flags.writeable and flags.c_contiguous


def _ignoring_float_errors(run: Callable[..., Any], calls_back: bool) -> Callable[..., Any]:
    """NumPy keeps its error state in a context variable, which is slow to set on each call."""
    if calls_back:
        # The user's code must see the caller's other context variables.
        return np.errstate(all="ignore")(run)
    with np.errstate(all="ignore"):
        context = copy_context()
    return lambda *values: context.copy().run(run, *values)


class Function:
    """One function of a program. Call it with NumPy arrays and scalars."""

    def __init__(
        self, op: func.FuncOp, compiled: Compiled, quick: "Function | None" = None
    ) -> None:
        self._quick = quick
        self.name = op.sym_name.data
        self.argument_types = op.function_type.inputs.data
        self.argument_names = [argument.name_hint for argument in op.args]
        self.result_types = op.function_type.outputs.data
        self._run = _ignoring_float_errors(compiled.python_function(op), compiled.calls_back)
        self._enter = quick_entry(op, compiled.unit)
        if compiled.has_calls:
            # Calls between Python functions take no C stack, so the limit can be this high.
            self._run = recursion_limit.raised_to(_DEEPEST_CALL)(self._run)
        self._op = op
        self._memory = Memory(compiled.unit.max_allocation)
        self._compiled = compiled
        self._argument_terms = ArgumentTerms(op)
        self._parameters = [Parameter(type) for type in self.argument_types]
        self._results = [Parameter(type) for type in self.result_types]
        tensors = [argument for argument in op.args if is_tensor(argument.type)]
        buffers = [argument.index for argument in op.args if is_memref(argument.type)]
        self._written_tensors = [t.index for t in tensors if compiled.unit.ownership.is_wanted(t)]
        self._may_overlap = [(tensor.index, buffer) for tensor in tensors for buffer in buffers]
        self._may_free_an_alias = (
            len(buffers) > 1 and "lifetime" not in compiled.unit.skipped_checks
        )
        self._returned_tensors = [
            number
            for number, type in enumerate(self.result_types)
            if is_tensor(type) or isinstance(type, VectorType)
        ]
        self._returns_one_tensor = len(self._results) == len(self._returned_tensors) == 1
        self._dangling = {
            number: compiled.reporter.add_site(op, "lifetime", f"result {number} is deallocated")
            for number, type in enumerate(self.result_types)
            if (is_memref(type) or is_tensor(type))
            and "lifetime" not in compiled.unit.skipped_checks
        }
        """For each returned array, the check that Python code does not get a freed buffer."""

    def __call__(self, *arguments: Any) -> Any:
        if self._quick is not None:
            with suppress(CheckFailure):
                return self._quick(*arguments)
        return self._call(arguments, with_masks=False)[0]

    def with_masks(self, *arguments: Any) -> "tuple[Any, Masks]":
        """Call it, and give its results with the masks of what it left undefined.

        To return or print an undefined value is no fault in this call.
        """
        if {"uninitialized", "poison"}.isdisjoint(self._compiled.unit.sanitized):
            raise ValueError("masks need load(..., sanitize=['uninitialized', 'poison'])")
        results, masks = self._call(arguments, with_masks=True)
        assert masks is not None
        return results, masks

    def left_undefined(self) -> dict[int, int]:
        """How many undefined elements the program's last call left in which memref arguments."""
        masks = runs.argument_masks if (runs := self._compiled.runs) else ()
        return {number: int(mask.sum()) for number, mask in enumerate(masks) if mask is not None}

    def _call(self, arguments: tuple[Any, ...], *, with_masks: bool) -> "tuple[Any, Masks | None]":
        values = self._enter(arguments) or self._accept(arguments)
        if self._may_free_an_alias:
            share_buffers(values)
        if steps := self._compiled.steps:
            steps.taken = steps.on_arrays = 0
        try:
            if (runs := self._compiled.runs) is None:
                returned, masks = self._run(*values), None
            else:
                returned, masks = runs.call(self._run, len(self._results), values, masks=with_masks)
        except CheckFailure as failure:
            arrays = [each.array if isinstance(each, MemRef) else each for each in arguments]
            raise self._argument_terms.restated(failure, arrays) from None
        except (LimitReached, *_FAULTS) as error:
            if (explained := self._compiled.reporter.explain(error)) is None:
                raise
            raise explained from None
        return self._release(returned) if self._results else None, masks

    def _release(self, returned: Any) -> Any:
        if self._returns_one_tensor and _is_own(returned):
            return returned
        results = [returned] if len(self._results) == 1 else list(returned)
        for number, site in self._dangling.items():
            result = results[number]
            if (
                note := result.buffer.freed
                if is_memref(self.result_types[number])
                else freed(result)
            ):
                self._compiled.reporter.fail(site, note)
        if any(isinstance(result, MemRef) and result.overhangs for result in results):
            message = f"@{self.name} returns a view that reaches outside its buffer"
            raise ExecutionError(Diagnostic.at(self._op, "unsupported", message))
        results = list(map(Parameter.release, self._results, results))
        seen: set[int] = set()
        for number in self._returned_tensors:
            tensor = results[number]
            if not _is_own(tensor) or id(tensor) in seen:
                results[number] = self._copy(tensor, None)
            seen.add(id(results[number]))
        return results[0] if len(results) == 1 else tuple(results)

    def _copy(self, tensor: Array, argument: int | None) -> Array:
        """A copy of that argument or else of a result, within the allocation limit."""
        try:
            if tensor.nbytes > self._memory.limit:
                self._memory.admit(tensor.shape, tensor.dtype)
            return contiguous_copy(tensor)
        except MemoryError as error:
            what = "a result" if argument is None else f"a copy of argument {argument}"
            message = f"{what} of @{self.name}: {str(error) or 'out of memory'}"
            raise ExecutionError(Diagnostic.at(self._op, "allocation", message)) from None

    def _accept(self, arguments: tuple[Any, ...]) -> list[Any]:
        if len(arguments) != (count := len(self._parameters)):
            types = ", ".join(map(str, self.argument_types))
            raise ArgumentError(
                f"@{self.name} takes {count} argument{'s' * (count != 1)} ({types}), "
                f"but got {len(arguments)}"
            )
        values: list[Any] = []
        try:
            values.extend(map(Parameter.accept, self._parameters, arguments))
        except Mismatch as mismatch:
            place = f"argument {len(values)} of @{self.name} ({self.argument_types[len(values)]})"
            raise ArgumentError(f"{place}: {mismatch}") from None
        for number in self._written_tensors:
            values[number] = self._copy(values[number], number)
        for number, buffer in self._may_overlap:
            if np.may_share_memory(values[number], values[buffer].array):
                values[number] = self._copy(values[number], number)
        return values
