"""`load`, and the program and functions that it gives."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, VectorType
from xdsl.ir import Operation, SSAValue

from ..diagnostics import Diagnostic
from ..dialects.check import KINDS
from ..dialects.recursion import recursion_limit
from ..dialects.types import MAX_VSCALE, is_memref, is_tensor
from ..frontend import parse
from ..passes.expand import ExpansionError
from ..passes.insert_checks import expand_with_checks, insert_checks, validate_kinds, warn_of
from ..passes.optimize_checks import optimize_checks
from ..semantics import functions
from ..verifiers import verify
from .assertions import ArgumentTerms
from .boundary import Mismatch, Parameter
from .c_library import link_c_library
from .compiler import Compiled, Options
from .entry import quick_entry
from .errors import (
    ArgumentError,
    CheckFailure,
    ExecutionError,
    MalformedProgram,
    NoSuchFunction,
    UnsupportedOp,
)
from .registry import EXTERNALS, INTERPRETER_FUNCTIONS
from .runtime.aliases import freed
from .runtime.copying import contiguous_copy
from .runtime.elementwise import Array
from .runtime.limits import LimitReached, Steps
from .runtime.memrefs import MemRef, share_buffers
from .runtime.tensors import Memory
from .sanitizers import DEFAULT_SANITIZERS, kinds_of
from .scalable import fix_vscale

if TYPE_CHECKING:
    from xdsl.interpreter import InterpreterFunctions

    from .sanitizers.runs import Masks

DEFAULT_MAX_ALLOCATION = 4 << 30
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


class Program(Mapping[str, Function]):
    """The functions of a module that have a body, by name."""

    def __init__(self, compiled: Compiled, quick: "Program | None" = None) -> None:
        self._quick = quick
        """What a sanitized model runs first. See `sanitizers/quick.py`."""
        self._compiled = compiled
        self._ops = {name: op for name, op in compiled.functions.items() if not op.is_declaration}
        self._functions: dict[str, Function] = {}
        self._public = [
            name
            for name, op in self._ops.items()
            if op.sym_visibility is None or op.sym_visibility.data == "public"
        ]
        errors = [compiled.unsupported.get(self._ops[name]) for name in self._public or self._ops]
        if errors and errors[0] is not None and None not in errors:
            raise errors[0]

    @property
    def source(self) -> str:
        """The generated Python."""
        return self._compiled.source

    @property
    def max_steps(self) -> int:
        """The budget of each call, if `load` was given one. It can be changed between calls."""
        return self._counter().limit

    @max_steps.setter
    def max_steps(self, limit: int) -> None:
        self._counter().limit = limit

    @property
    def steps(self) -> int:
        """The loop iterations and calls that the last call took."""
        return self._counter().taken

    @property
    def array_steps(self) -> int:
        """The iterations that its structured ops ran at once, which the budget does not limit."""
        return self._counter().on_arrays

    def _counter(self) -> Steps:
        if self._compiled.steps is None:
            raise AttributeError("steps are counted only if load() is given max_steps")
        return self._compiled.steps

    def reset(self) -> None:
        """Give the globals their initial contents again."""
        self._compiled.reset()

    def __getitem__(self, name: str) -> Function:
        if name not in self._ops:
            entry_of(self._ops.values(), name)  # It raises, and names the choices.
        if name not in self._functions:
            quick = None if self._quick is None else self._quick[name]
            self._functions[name] = Function(self._ops[name], self._compiled, quick)
        return self._functions[name]

    def __contains__(self, name: object) -> bool:
        return name in self._ops

    def __iter__(self) -> Iterator[str]:
        return iter(self._ops)

    def __len__(self) -> int:
        return len(self._ops)

    def entry(self, name: str | None = None) -> Function:
        """The function `name`; by default `main`, or the only public function."""
        return self[entry_of(self._ops.values(), name).name]


def entry_of(ops: Iterable[Operation], name: str | None) -> functions.Function:
    """The function among `ops` that a command is about. Raises `ArgumentError`."""
    found = [function for op in ops if (function := functions.function_of(op))]
    try:
        return functions.entry_among(found, name)
    except KeyError as error:
        raise NoSuchFunction(*error.args) from None
    except LookupError as error:
        raise ArgumentError(*error.args) from None


def load(
    source: str | os.PathLike[str] | ModuleOp,
    *,
    checks: bool = True,
    optimize: bool = True,
    skip: Collection[str] = (),
    on_failure: Callable[[CheckFailure], object] | None = None,
    externals: Mapping[str, Callable[..., Any]] | None = None,
    max_allocation: int = DEFAULT_MAX_ALLOCATION,
    jit: bool | None = None,
    observe: Callable[[SSAValue, Any], object] | None = None,
    max_steps: int | None = None,
    interpreter_functions: "Iterable[InterpreterFunctions]" = (),
    vscale: int = 1,
    sanitize: Collection[str] = DEFAULT_SANITIZERS,
    ignore: Collection[str] = (),
    in_place: bool = False,
) -> Program:
    """Compile the functions of a file or module, with checks, to Python over NumPy.

    >>> program = load("model.mlir")
    >>> program["main"](np.array([3, 50]))
    CheckFailure: model.mlir:6:8: error: tensor.extract: out-of-bounds access: index 50 in ...

    docs/running.md describes the options. A module that is passed in stays unchanged, unless
    `in_place` says that it is a verified copy which nobody else needs.
    """
    skip = (skip,) if isinstance(skip, str) else tuple(skip)
    validate_kinds(skip)
    sanitize = kinds_of(sanitize)
    if not 1 <= vscale <= MAX_VSCALE:
        raise ValueError(f"vscale must be from 1 to {MAX_VSCALE}, not {vscale}")
    if jit and find_spec("numba") is None:
        raise ModuleNotFoundError("jit=True needs Numba: install xdsl-verify with its `jit` extra")
    if isinstance(source, ModuleOp):
        module = source
    else:
        module = parse(Path(source).read_bytes(), os.fspath(source))
    if not in_place and (diagnostics := verify(module, allow_unregistered=True, ignore=ignore)):
        raise MalformedProgram(diagnostics)
    copies: dict[SSAValue, SSAValue] = {}
    if module is source and not in_place:
        module = module.clone(copies)
    expand_ops(module, skip if checks else KINDS)
    fix_vscale(module, vscale)
    externals = {**EXTERNALS, **(externals or {})}
    externals = {**link_c_library(module, externals), **externals}
    if checks:
        unchecked = insert_checks(module, skip)
        if optimize and observe is None:
            optimize_checks(module, keep_going=on_failure is not None)
    else:
        unchecked = []
    if checks and sanitize and jit is not False and observe is None and on_failure is None:
        _recover_loops(module)
    options = Options(
        skip,
        checks and {"bounds", "shape"}.isdisjoint(skip),
        on_failure,
        externals,
        max_allocation,
        jit,
        observe and _on_originals(observe, copies),
        steps=None if max_steps is None else Steps(max_steps),
        sanitize=sanitize,
        interpreter_functions=[*INTERPRETER_FUNCTIONS, *interpreter_functions],
    )
    program = Program(Compiled(module, options), _quick_program(module, options))
    warn_of(unchecked)
    return program


def expand_ops(module: ModuleOp, skip: Collection[str]) -> None:
    """Leave only the core of ops in `module`. A faulty expansion raises `UnsupportedOp`."""
    try:
        expand_with_checks(module, skip)
    except ExpansionError as error:
        raise UnsupportedOp(error.diagnostic) from error


def _recover_loops(module: ModuleOp) -> None:
    """With the sanitizers' states, only loops that are ops can be compiled."""
    bodies = [op.body for op in module.ops if isinstance(op, func.FuncOp)]
    if branching := [body for body in bodies if body.first_block is not body.last_block]:
        from ..passes.lift_branches import lift_branches

        for body in branching:
            lift_branches(body)


def _quick_program(module: ModuleOp, options: Options) -> Program | None:
    """Not where a second run would show: to a callback, or in the count of steps."""
    if "nan" not in options.sanitize or options.on_failure or options.observe or options.steps:
        return None
    from .sanitizers.quick import quick_form

    quick = quick_form(module, options.sanitize)
    return None if quick is None else Program(Compiled(quick, replace(options, sanitize=())))


def _on_originals(
    observe: Callable[[SSAValue, Any], object], copies: Mapping[SSAValue, SSAValue]
) -> Callable[[SSAValue, Any], object]:
    originals = {copy: original for original, copy in copies.items()}
    return lambda value, array: observe(originals.get(value, value), array)
