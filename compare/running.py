"""Calls a function of one stage, and gathers all that can be seen of the run."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import StringIO
from math import prod
from typing import Any, cast

import numpy as np
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region

from ..analysis.bounds.contracts import Sampler, derive_contract
from ..diagnostics import Diagnostic
from ..dialects.types import is_memref, is_tensor, shape_of
from ..executor import (
    ArgumentError,
    CheckFailure,
    ExecutionError,
    ExecutorError,
    Function,
    Program,
    load,
)
from ..executor.boundary import Mismatch, Parameter
from ..executor.dtypes import dtype_of, storage_name
from ..executor.program import DEFAULT_MAX_ALLOCATION
from ..passes.insert_checks import insert_checks
from ..semantics.loops import loops_of
from .coverage import Coverage
from .externals import UnknownFunctions, define_globals
from .outcomes import Input, Outcome, Output
from .printed import as_sequence, printed_numbers
from .signatures import Signature, laid_out

Runner = Callable[[ModuleOp, str, Sequence[Any]], Any]
"""Runs a function of a module that the executor cannot run, on NumPy arrays and scalars.

It returns None, one value or a tuple, and writes into the arrays that stand for memrefs. It raises
`RunFailed` if the program fails, and `NotImplementedError` for a module that it cannot run either.
"""

_GLOBALS = "<globals>"
_SMALL_ALLOCATION = 1 << 26
_RUNNER_WORK = 20_000
_CLOCKS: dict[str, Callable[..., Any]] = {
    "rtclock": lambda: 0.0,
    "nanoTime": lambda: 0,
    "printFlops": float,
}
"""Time stands still, or no two runs would agree."""


_Outputs = tuple[list[Output], dict[int, Output], list[Output]]
"""The results, the memref arguments by number, and the values that were printed."""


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


@dataclass(frozen=True)
class RunOptions:
    """How each stage is run."""

    skip: Collection[str] = ()
    sanitize: Collection[str] = ()
    allows_undefined_outputs: bool = True
    runs_long: bool = False
    """Whether every run is worth compiling, as one on the user's own input may be."""
    limits_memory: bool = False
    """Whether to refuse allocations far larger than any size in the program."""
    externals: Mapping[str, Callable[..., Any]] = field(default_factory=lambda: {})
    unknown: UnknownFunctions | None = None
    globals: Collection[str] = ()
    """Those whose contents after a call count as output."""
    is_unordered: bool = False
    """Whether what is printed may come in any order."""
    runner: Runner | None = None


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

    def _copies(self, input: Input) -> list[Any]:
        types, with_gaps = self.signature.arguments, input.variant % 2 == 1
        return [
            laid_out(array, type, with_gaps=with_gaps) if is_memref(type) else array
            for array, type in zip(input.arguments, types, strict=True)
        ]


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


def variables_of(module: ModuleOp) -> dict[str, memref.GlobalOp]:
    """The globals that a function can change."""
    found = (op for op in module.ops if isinstance(op, memref.GlobalOp) and op.constant is None)
    return {op.sym_name.data: op for op in found if storage_name(op.type)}


def options_for(original: ModuleOp, options: RunOptions) -> RunOptions:
    """With what the original says of its outputs."""
    ops = list(original.walk())
    # A private global that nothing reads may lose its stores.
    read = {
        op.name_.string_value()
        for op in ops
        if isinstance(op, memref.GetGlobalOp)
        and any(use.operation.name.endswith("load") for use in op.memref.uses)
    }
    globals = [
        name
        for name, op in variables_of(original).items()
        if (is_public(op) or name in read)
        and (options.unknown is not None or "initial_value" in op.properties)
    ]
    loops = (
        op
        for op in ops
        if op.name in ("scf.parallel", "scf.forall", "affine.parallel", "linalg.generic")
    )
    is_unordered = any(
        inner.name in ("vector.print", "func.call") for op in loops for inner in op.walk()
    )
    return replace(options, globals=globals, is_unordered=is_unordered)


def is_public(op: Operation) -> bool:
    """Whether code outside the module can use this symbol."""
    visibility = op.get_attr_or_prop("sym_visibility")
    return visibility is None or getattr(visibility, "data", None) == "public"


class Loaded:
    """The module of one stage, compiled when it is first run."""

    def __init__(self, module: ModuleOp, options: RunOptions) -> None:
        self.module = module
        self.options = options
        self._programs: dict[bool, Program] = {}
        self._functions: dict[str, Callee] = {}
        self.coverage = Coverage(module)
        variables = variables_of(module)
        self.visible = [variables[name] for name in options.globals if name in variables]
        sizes = [
            prod(shape)
            for op in module.walk()
            for result in op.results
            if (shape := shape_of(result.type)) and min(shape) > 0
        ]
        self.static_elements, self._largest = sum(sizes), max(sizes, default=0)

    def program(self, is_long: bool = False) -> Program:
        """For long runs, loops are compiled."""
        is_long |= self.options.runs_long
        if is_long not in self._programs:
            options, module = self.options, self.module.clone()
            self.coverage.mark_blocks(module, may_be_compiled=is_long)
            if options.unknown is not None:
                define_globals(module)
            if self.visible:
                module.body.block.add_op(_getter(self.visible))
            unknown = options.unknown.for_stage(module) if options.unknown else {}
            limit = max(_SMALL_ALLOCATION, 32 * self._largest)
            self._programs[is_long] = load(
                module,
                optimize=is_long,
                skip=options.skip,
                sanitize=options.sanitize,
                externals={**unknown, **_CLOCKS, **options.externals},
                max_allocation=limit if options.limits_memory else DEFAULT_MAX_ALLOCATION,
                max_steps=1,
                jit=None if is_long else False,
            )
        return self._programs[is_long]

    def function(self, name: str, original: Signature | None = None) -> Callee:
        """Raises `CannotRun`. A stage for the user's runner keeps the `original` signature."""
        if name not in self._functions:
            try:
                self._functions[name] = LoadedFunction(self, name)
            except ExecutorError as error:
                op = functions_of(self.module).get(name)
                signature = original if op is None else signature_of(op)
                if self.options.runner is None or signature is None:
                    raise CannotRun(reason_of(error)) from error
                self._functions[name] = _RunByUser(self, name, signature, error)
        return self._functions[name]


def signature_of(op: func.FuncOp) -> Signature:
    """The function's types."""
    return Signature(op.function_type.inputs.data, op.function_type.outputs.data)


def reason_of(error: Exception) -> str:
    """The first line of an error."""
    return str(error).partition("\n")[0]


def _getter(variables: Sequence[memref.GlobalOp]) -> func.FuncOp:
    """A function that returns these globals."""
    gets = [memref.GetGlobalOp(op.sym_name.data, op.type) for op in variables]
    body = Region(Block([*gets, func.ReturnOp(*gets)]))
    return func.FuncOp(_GLOBALS, ([], [op.type for op in variables]), body)


class LoadedFunction(Callee):
    """A function that the executor runs."""

    def __init__(self, loaded: Loaded, name: str) -> None:
        function = loaded.program()[name]
        self.name, self.loaded, self.module = name, loaded, loaded.module
        self.signature = Signature(function.argument_types, function.result_types)
        self.static_elements = loaded.static_elements

    def contract(self) -> Sampler | None:
        """What draws the sizes and integers that its checks allow, if they ask for anything."""
        copy = self.module.clone()
        unchecked = insert_checks(copy, self.loaded.options.skip)
        contract = derive_contract(functions_of(copy)[self.name], unchecked)
        return contract.sampler() if contract.conditions else None

    def probed(self, module: ModuleOp) -> Callee:
        """The same function in a copy of the module that has probes."""
        return Loaded(module, replace(self.loaded.options, sanitize=())).function(self.name)

    @cached_property
    def _costs(self) -> tuple[float, float]:
        """The work of a call, and of a step."""

        def cost(op: Operation) -> int:
            if not any(shape_of(value.type) is not None for value in op.results):
                return 100 if op.name.startswith("linalg.") and op.regions else 1
            return 100 if op.regions else 15

        functions = functions_of(self.module)
        ops = list(functions[self.name].walk())
        if any(op.name.startswith("func.call") for op in ops):
            ops = [op for each in functions.values() for op in each.walk()]
        loops = (
            op for op in ops if op.name.startswith(("scf.", "affine.")) and loops_of(op) is not None
        )
        bodies = [sum(map(cost, op.regions[0].blocks[0].ops)) for op in loops]
        return 200 + sum(map(cost, ops)), 2 + (sum(bodies) / len(bodies) if bodies else 6)

    def run(self, input: Input, max_steps: int | None, *, is_long: bool = False) -> Outcome:
        loaded, outcome = self.loaded, Outcome()
        program = loaded.program(is_long)
        program.max_steps = max_steps or sys.maxsize
        program.reset()
        self._call(program, input, outcome, is_long)
        if loaded.visible:
            contents, *_ = self._outputs(program[_GLOBALS], [])
            for op, output in zip(loaded.visible, contents, strict=True):
                outcome.outputs[f"@{op.sym_name.data}"] = output
        return outcome

    def _call(self, program: Program, input: Input, outcome: Outcome, is_long: bool) -> None:
        unknown, arguments = self.loaded.options.unknown, self._copies(input)
        if unknown is not None:
            unknown.start(input.variant)
        try:
            with redirect_stdout(StringIO()) as printed:
                results, buffers, values = self._outputs(program[self.name], arguments)
        except CheckFailure as failure:
            raise Stopped(failure.diagnostic, is_fault=True, values=failure.values) from None
        except ExecutionError as error:
            is_fault = error.diagnostic.code == "unchecked-fault"
            raise Stopped(error.diagnostic, is_fault=is_fault) from error
        except ArgumentError as error:
            raise CannotRun(reason_of(error)) from error
        finally:
            call, step = self._costs
            loops = program.steps * (0.01 if is_long else step)
            self.work += call + loops + program.array_steps / 200 + input.elements / 50
        outcome.steps, outcome.array_steps = program.steps, program.array_steps
        outcome.outputs |= _named(results, buffers)
        outcome.outputs |= printed_numbers(
            printed.getvalue(), values, self.loaded.options.is_unordered
        )
        for name, values in unknown.calls.items() if unknown is not None else ():
            outcome.outputs |= as_sequence(
                f"what @{name} is given", values, self.loaded.options.is_unordered
            )

    def _outputs(self, function: Function, arguments: list[Any]) -> _Outputs:
        options = self.loaded.options
        if not (options.sanitize and options.allows_undefined_outputs):
            return *_as_outputs(function(*arguments), arguments, function.argument_types), []
        returned, masks = function.with_masks(*arguments)
        results, buffers = _as_outputs(returned, arguments, function.argument_types)
        return (
            [Output(each.array, mask) for each, mask in zip(results, masks.results, strict=True)],
            {n: Output(each.array, masks.arguments[n]) for n, each in buffers.items()},
            [Output(np.asarray(array), mask) for array, mask in masks.printed],
        )


class _RunByUser(Callee):
    """A function that the user's runner runs."""

    def __init__(self, loaded: Loaded, name: str, signature: Signature, why: ExecutorError) -> None:
        self.name, self.signature = name, signature
        self._loaded, self._why = loaded, why

    def run(self, input: Input, max_steps: int | None, *, is_long: bool = False) -> Outcome:
        runner = self._loaded.options.runner
        assert runner is not None
        arguments = [
            array.copy() if is_tensor(type) else array if is_memref(type) else array[()]
            for array, type in zip(self._copies(input), self.signature.arguments, strict=True)
        ]
        self.work += _RUNNER_WORK
        try:
            with redirect_stdout(StringIO()) as printed:
                returned = runner(self._loaded.module, self.name, arguments)
        except NotImplementedError as error:
            raise CannotRun(str(error) or reason_of(self._why)) from (
                None if str(error) else self._why
            )
        except CheckFailure as failure:
            raise Stopped(failure.diagnostic, is_fault=True) from None
        except RunFailed as failure:
            diagnostic = Diagnostic("run-failed", str(failure), function=self.name)
            raise Stopped(diagnostic, is_fault=True) from None
        results, buffers = _as_outputs(returned, arguments, self.signature.arguments)
        # An emulator may well give a plain Python number.
        for at, (result, type) in enumerate(zip(results, self.signature.results, strict=False)):
            if storage_name(type) and not result.array.ndim:
                results[at] = Output(result.array.astype(dtype_of(type)))
        return Outcome(
            _named(results, buffers)
            | printed_numbers(printed.getvalue(), (), self._loaded.options.is_unordered)
        )


def _as_outputs(
    returned: Any, arguments: Sequence[Any], types: Sequence[Attribute]
) -> tuple[list[Output], dict[int, Output]]:
    several = cast("tuple[Any, ...]", returned) if isinstance(returned, tuple) else (returned,)
    results = [] if returned is None else [Output(np.array(each)) for each in several]
    return results, {n: Output(arguments[n]) for n, type in enumerate(types) if is_memref(type)}


def _named(results: Sequence[Output], buffers: Mapping[int, Output]) -> dict[str, Output]:
    named = {f"result {number}": result for number, result in enumerate(results)}
    return named | {f"argument {number}": buffer for number, buffer in buffers.items()}
