"""The backend that runs a stage on the executor, and gathers all that can be seen of a run."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import StringIO
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ...analysis.contracts import Sampler, derive_contract
from ...dialects.names import name_of
from ...dialects.types import is_memref, is_tensor, shape_of
from ...executor import (
    ArgumentError,
    CheckFailure,
    ExecutionError,
    ExecutorError,
    Function,
    Program,
    load,
)
from ...executor.boundary import Mismatch, is_opaque
from ...executor.program import DEFAULT_MAX_ALLOCATION
from ...executor.sanitizers.runs import Masks
from ...passes.insert_checks import insert_checks
from ..inputs.elements import NO_CONSTANTS, ProgramConstants
from ..verdict.fastmath import add_flags
from ..verdict.outcomes import Input, Outcome, Output
from ..verdict.values import Array
from .buffers import Lent, overlap, sharing
from .costs import Costs, costs_of
from .coverage import Coverage
from .externals import UnknownFunctions, declarations, define_globals, unknown_contents
from .gaps import stop_at_gaps
from .globals import GETTER, getter, inputs_among, is_uninitialized, outputs_among, variables_of
from .interface import (
    Backend,
    Callee,
    CannotRun,
    Stopped,
    functions_of,
    named,
    reason_of,
)
from .orders import Unordered, unordered_in
from .printed import printed_numbers, printed_words
from .signatures import Signature
from .symbols import SymbolUses

_SMALL_ALLOCATION = 1 << 26
_MOST_WORK_IN_PYTHON = 2e7
"""Of one run. `costs.py` gives the unit."""
_CLOCKS: dict[str, Callable[..., Any]] = {
    "rtclock": lambda: 0.0,
    "nanoTime": lambda: 0,
    "printFlops": float,
}
"""Time stands still, or no two runs would agree."""


@dataclass(frozen=True)
class RunOptions:
    """How each stage is run."""

    skip: Collection[str] = ()
    ignore: Collection[str] = ()
    """The codes of static errors that do not keep it from running."""
    sanitize: Collection[str] = ()
    allows_undefined_outputs: bool = True
    has_limits: bool = False
    """Whether to refuse allocations far larger than any size in the program, and very slow runs."""
    externals: Mapping[str, Callable[..., Any]] = field(default_factory=lambda: {})
    unknown: UnknownFunctions | None = None
    globals: Collection[str] = ()
    """Those whose contents after a call count as output."""
    state: Collection[str] = ()
    """Those of them that an earlier call may have changed."""
    constants: ProgramConstants = NO_CONSTANTS
    """The original's, near which those may lie."""
    unordered: Unordered = field(default_factory=Unordered)
    fastmath: frozenset[str] = frozenset()
    """The flags to give to every op that can have any."""

    @property
    def has_masks(self) -> bool:
        """Whether a run knows which elements are undefined."""
        return not {"uninitialized", "poison"}.isdisjoint(self.sanitize)


def options_for(original: ModuleOp, options: RunOptions) -> RunOptions:
    """With what the original says of its inputs and outputs."""
    unknown = set(options.unknown.declared if options.unknown else ())
    state = inputs_among(original)
    return replace(
        options,
        globals=outputs_among(original),
        state=state,
        constants=ProgramConstants.of(original.walk()) if state else NO_CONSTANTS,
        unordered=unordered_in(original, unknown),
    )


class Loaded(Backend):
    """The module of one stage, compiled when it is first run."""

    def __init__(
        self, module: ModuleOp, options: RunOptions, coverage: Coverage | None = None
    ) -> None:
        self.module = module
        self.options = options
        self.coverage = coverage or Coverage(module)
        self.symbols = SymbolUses(module)
        self.functions = functions_of(module)
        self.variables = variables_of(module)
        unwritten = (name for name, op in self.variables.items() if is_uninitialized(op))
        self._unwritten_state = frozenset(unwritten).intersection(options.state)
        self.has_state = not all(isinstance(op, func.FuncOp | ModuleOp) for op in module.ops)
        """Whether it has anything that could last from one call to the next."""
        unknown = options.unknown.declared if options.unknown else {}
        self.library_functions = frozenset(declarations(module).keys() - unknown.keys())
        self._programs: dict[tuple[bool, int, frozenset[str]], Program] = {}
        self._callees: dict[str, LoadedFunction] = {}
        self._with_fastmath: dict[frozenset[str], Loaded] = {options.fastmath: self}

    def with_fastmath(self, flags: frozenset[str]) -> "Loaded":
        """The same stage, as if each of its float ops had these flags."""
        if flags not in self._with_fastmath:
            options = replace(self.options, fastmath=flags)
            self._with_fastmath[flags] = Loaded(self.module, options, self.coverage)
        return self._with_fastmath[flags]

    def program(self, is_long: bool = False, vscale: int = 1, has_past: bool = False) -> Program:
        """For long runs, loops are compiled. With a past, other calls have written the globals."""
        key = is_long, vscale, self._unwritten_state if has_past else frozenset[str]()
        if key not in self._programs:
            self._programs[key] = self._load(*key)
        return self._programs[key]

    def _load(self, is_long: bool, vscale: int, written: Collection[str]) -> Program:
        options, module = self.options, self.module.clone()
        self.coverage.mark_blocks(module, may_be_compiled=is_long)
        if options.fastmath:
            add_flags(module, options.fastmath)
        stop_at_gaps(module)
        define_globals(module, written)
        if self.variables:
            module.body.block.add_op(getter(list(self.variables.values())))
        unknown = options.unknown.link(module) if options.unknown else {}
        limit = max(_SMALL_ALLOCATION, 32 * max(_static_sizes(self.module.walk()), default=0))
        return load(
            module,
            optimize=is_long,
            skip=options.skip,
            ignore=options.ignore,
            sanitize=options.sanitize,
            externals={**unknown, **_CLOCKS, **options.externals},
            max_allocation=min(limit, DEFAULT_MAX_ALLOCATION)
            if options.has_limits
            else DEFAULT_MAX_ALLOCATION,
            max_steps=1,
            vscale=vscale,
            jit=None if is_long else False,
            in_place=True,
        )

    def function(
        self, name: str, original: Signature | None = None, refusal: CannotRun | None = None
    ) -> "LoadedFunction":
        if name not in self._callees:
            if name not in self.functions:
                raise CannotRun(_what_became_of(name, self.module))
            try:
                self._callees[name] = LoadedFunction(self, name)
            except ExecutorError as error:
                raise CannotRun(reason_of(error)) from error
        return self._callees[name]


def _static_sizes(ops: Iterable[Operation]) -> list[int]:
    """The number of elements in each of their results whose shape is static."""
    shapes = (shape_of(result.type) for op in ops for result in op.results)
    return [prod(shape) for shape in shapes if shape and min(shape) > 0]


def _what_became_of(name: str, module: ModuleOp) -> str:
    for op in module.ops:
        if op.get_attr_or_prop("sym_name") == StringAttr(name):
            is_function = isinstance(op, func.FuncOp)
            return f"@{name} has no body" if is_function else f"@{name} is a '{name_of(op)}' there"
    choices = ", ".join(f"@{each}" for each in functions_of(module)) or "none"
    return f"there is no function @{name} with a body; the module has {choices}"


class LoadedFunction(Callee):
    """A function that the executor runs."""

    def __init__(self, loaded: Loaded, name: str) -> None:
        function = loaded.program()[name]
        self.name, self.loaded, self.module = name, loaded, loaded.module
        self.signature = Signature(function.argument_types, function.result_types)
        self.argument_names = function.argument_names
        self.symbols = loaded.symbols.reachable([name])
        """The function, and all the functions and globals that it may use."""
        self.ops = [op for symbol in self.symbols.values() for op in symbol.walk()]
        self.static_elements = sum(_static_sizes(self.ops))
        self.library_functions = loaded.library_functions

    def contract(self) -> Sampler | None:
        """What draws the sizes and integers that its checks allow, if they ask for anything."""
        copy = self.loaded.symbols.copy_of([self.name])
        unchecked = insert_checks(copy, self.loaded.options.skip)
        contract = derive_contract(functions_of(copy)[self.name], unchecked)
        return contract.sampler() if contract.conditions else None

    def probed(self, module: ModuleOp) -> Callee:
        """The same function in a copy of the module that has probes."""
        options = replace(self.loaded.options, sanitize=(), fastmath=frozenset[str]())
        return Loaded(module, options).function(self.name)

    def edited(self, edit: Callable[[ModuleOp], bool]) -> Callee | None:
        copy = self.loaded.symbols.copy_of([self.name, *self.loaded.variables])
        return self.probed(copy) if edit(copy) else None

    def with_fastmath(self, flags: frozenset[str]) -> Callee:
        return self.loaded.with_fastmath(flags).function(self.name)

    @cached_property
    def costs(self) -> Costs:
        """Of its runs."""
        unknown = self.loaded.options.unknown
        externals = unknown.declared if unknown else ()
        return costs_of(self.ops, externals)

    @cached_property
    def _knows_fresh_buffers(self) -> bool:
        """Not if it makes a memref of a tensor, which may be the tensor's own memory or a copy."""
        return not any(
            any(map(is_tensor, op.operand_types)) and any(map(is_memref, op.result_types))
            for op in self.ops
        )

    def run(self, input: Input, max_steps: int | None, *, is_long: bool = False) -> Outcome:
        loaded, variant = self.loaded, input.variant
        try:
            program = loaded.program(is_long, variant.vscale, has_past=variant.globals > 0)
            function = program[self.name]
        except ExecutorError as error:
            raise CannotRun(reason_of(error)) from error
        program.max_steps = max_steps or sys.maxsize
        if loaded.has_state:
            program.reset()
        if variant.globals:
            for name, contents in self._globals(program).items():
                if name in loaded.options.state:
                    variable, near = loaded.variables[name], loaded.options.constants
                    contents.array[...] = unknown_contents(variable, variant.globals, near)
        if variant.earlier_call:
            self._counted_call(program, function, input.earlier(), is_long)
        outcome, returned, holders = self._counted_call(program, function, input, is_long)
        for name, contents in self._globals(program).items():
            holders[f"@{name}"] = contents.array
            if name in loaded.options.globals:
                outcome.outputs[f"@{name}"] = Output(contents.array.copy(), contents.undefined)
        if self._knows_fresh_buffers:
            outcome.sharing = sharing(returned, holders)
        return outcome

    def _globals(self, program: Program) -> dict[str, Output]:
        """The very memory of each global that a function can change."""
        if not self.loaded.variables:
            return {}
        # One may be uninitialized, which a sanitized plain call would refuse to return.
        arrays, masks = _call(program[GETTER], [], with_masks=self.loaded.options.has_masks)
        undefined = masks.results if masks else [None] * len(arrays)
        return dict(zip(self.loaded.variables, map(Output, arrays, undefined), strict=True))

    def _counted_call(
        self, program: Program, function: Function, input: Input, is_long: bool
    ) -> tuple[Outcome, dict[str, Array], dict[str, Array]]:
        coverage, options = self.loaded.coverage, self.loaded.options
        coverage.interpreted = 0
        if options.has_limits:
            coverage.most_interpreted = int(_MOST_WORK_IN_PYTHON / self.costs.step)
        try:
            outcome, returned, holders = self._observed_call(function, input)
        finally:
            interpreted = coverage.interpreted if is_long else program.steps
            self.work += self.costs.of_run(
                interpreted, program.steps, program.array_steps, input.elements
            )
        outcome.steps, outcome.array_steps = program.steps, program.array_steps
        return outcome, returned, holders

    def _arguments(self, input: Input) -> tuple[list[Any], dict[int, Lent]]:
        arguments: list[Any] = list(input.arguments)
        lent: dict[int, Lent] = {}
        for number, type in enumerate(self.signature.arguments):
            try:
                if is_memref(type):
                    lent[number] = Lent(arguments[number], type, input.variant)
                elif is_opaque(type):
                    arguments[number] = arguments[number].copy()
            except Mismatch as mismatch:
                raise CannotRun(f"argument {number} of @{self.name} ({type}): {mismatch}") from None
        if (pair := input.variant.overlap) and {pair.first, pair.second} <= lent.keys():
            overlap(lent[pair.first], lent[pair.second], pair.shift)
        for number, each in lent.items():
            arguments[number] = each.memref
        return arguments, lent

    def _observed_call(
        self, function: Function, input: Input
    ) -> tuple[Outcome, dict[str, Array], dict[str, Array]]:
        """The outcome, and the very arrays of the memref results and of the memref arguments."""
        options = self.loaded.options
        arguments, lent = self._arguments(input)
        if options.unknown is not None:
            options.unknown.start(input.variant, options.unordered.calls)
        with_masks = options.has_masks and options.allows_undefined_outputs
        with redirect_stdout(StringIO()) as printed:
            results, masks = _call(function, arguments, with_masks=with_masks)
        outcome = Outcome()
        undefined = masks.results if masks else [None] * len(results)
        copies = [Output(np.array(r), mask) for r, mask in zip(results, undefined, strict=True)]
        outcome.outputs = named(copies, self._buffers(arguments, lent, masks))
        for number, each in lent.items():
            if deed := each.trespass():
                outcome.trespasses[f"argument {number}"] = deed
        text = printed.getvalue()
        values = [Output(np.asarray(each), mask) for each, mask in masks.printed] if masks else []
        outcome.outputs |= printed_numbers(text, values, options.unordered.prints)
        outcome.words = printed_words(text, options.unordered)
        if options.unknown is not None:
            outcome.outputs |= options.unknown.outputs()
        rows = enumerate(zip(results, self.signature.results, strict=True))
        returned = {f"result {n}": result for n, (result, type) in rows if is_memref(type)}
        return outcome, returned, {f"argument {n}": each.memref.array for n, each in lent.items()}

    def _buffers(
        self, arguments: list[Any], lent: dict[int, Lent], masks: Masks | None
    ) -> dict[int, Output]:
        """What the arguments hold after the call. One of an unknown type may be a buffer too."""
        buffers: dict[int, Output] = {}
        for number, type in enumerate(self.signature.arguments):
            if number in lent:
                contents, undefined = lent[number].contents(), masks and masks.arguments[number]
                if lent[number].is_freed:
                    undefined = np.ones(contents.shape, np.bool_)
                buffers[number] = Output(contents, undefined)
            elif is_opaque(type):
                buffers[number] = Output(arguments[number])
        return buffers


def _call(
    function: Function, arguments: list[Any], *, with_masks: bool
) -> tuple[list[Any], Masks | None]:
    """Raises `Stopped` or `CannotRun`."""
    try:
        returned, masks = (
            function.with_masks(*arguments) if with_masks else (function(*arguments), None)
        )
    except CheckFailure as failure:
        raise Stopped(failure.diagnostic, is_fault=True, values=failure.values) from None
    except ExecutionError as error:
        # No check has failed, so this may as well be an error of ours.
        raise Stopped(error.diagnostic, is_fault=False) from error
    except ArgumentError as error:
        raise CannotRun(reason_of(error)) from error
    return [returned] if len(function.result_types) == 1 else list(returned or ()), masks
