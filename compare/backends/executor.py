"""Runs a function of one stage on the executor, and gathers all that can be seen of the run."""

import sys
from collections.abc import Callable, Collection, Mapping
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
from ...diagnostics.diagnostic import name_of
from ...dialects.types import is_memref, shape_of
from ...executor import (
    ArgumentError,
    CheckFailure,
    ExecutionError,
    ExecutorError,
    Function,
    Program,
    load,
)
from ...executor.boundary import Mismatch
from ...executor.errors import NoSuchFunction
from ...executor.program import DEFAULT_MAX_ALLOCATION
from ...executor.sanitizers.runs import Masks
from ...passes.insert_checks import insert_checks
from ...semantics.loops import loops_of
from ..verdict.outcomes import Input, Outcome, Output
from ..verdict.rounding import may_round
from .buffers import Lent
from .coverage import Coverage
from .externals import UnknownFunctions, define_globals, unknown_contents
from .globals import GETTER, getter, inputs_among, outputs_among, variables_of
from .interface import (
    Callee,
    CannotRun,
    RunByUser,
    Runner,
    Stopped,
    as_outputs,
    functions_of,
    named,
    reason_of,
    signature_of,
)
from .printed import as_sequence, printed_numbers, printed_words
from .signatures import Signature

_SMALL_ALLOCATION = 1 << 26
_PROBE_WORK = 15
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
    state: Collection[str] = ()
    """Those of them that an earlier call may have changed."""
    is_unordered: bool = False
    """Whether what is printed may come in any order."""
    runner: Runner | None = None


def options_for(original: ModuleOp, options: RunOptions) -> RunOptions:
    """With what the original says of its inputs and outputs."""
    variables = variables_of(original)
    globals = [
        name
        for name in outputs_among(original)
        if options.unknown is not None or "initial_value" in variables[name].properties
    ]
    loops = (
        op
        for op in original.walk()
        if op.name in ("scf.parallel", "scf.forall", "affine.parallel", "linalg.generic")
    )
    is_unordered = any(
        inner.name in ("vector.print", "func.call") for op in loops for inner in op.walk()
    )
    return replace(
        options, globals=globals, state=inputs_among(original), is_unordered=is_unordered
    )


class Loaded:
    """The module of one stage, compiled when it is first run."""

    def __init__(self, module: ModuleOp, options: RunOptions) -> None:
        self.module = module
        self.options = options
        self._programs: dict[tuple[bool, int], Program] = {}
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

    @cached_property
    def may_round(self) -> bool:
        """If not, it only moves floats about, and they must stay the same to the bit."""
        return any(map(may_round, self.module.walk()))

    def program(self, is_long: bool = False, vscale: int = 1) -> Program:
        """For long runs, loops are compiled."""
        is_long |= self.options.runs_long
        if (is_long, vscale) not in self._programs:
            options, module = self.options, self.module.clone()
            self.coverage.mark_blocks(module, may_be_compiled=is_long)
            if options.unknown is not None:
                define_globals(module)
            if self.visible:
                module.body.block.add_op(getter(self.visible))
            unknown = options.unknown.for_stage(module) if options.unknown else {}
            limit = max(_SMALL_ALLOCATION, 32 * self._largest)
            self._programs[is_long, vscale] = load(
                module,
                optimize=is_long,
                skip=options.skip,
                sanitize=options.sanitize,
                externals={**unknown, **_CLOCKS, **options.externals},
                max_allocation=limit if options.limits_memory else DEFAULT_MAX_ALLOCATION,
                max_steps=1,
                vscale=vscale,
                jit=None if is_long else False,
            )
        return self._programs[is_long, vscale]

    def function(self, name: str, original: Signature | None = None) -> Callee:
        """Raises `CannotRun`. A stage for the user's runner keeps the `original` signature."""
        if name not in self._functions:
            op = functions_of(self.module).get(name)
            try:
                if op is None:
                    raise NoSuchFunction(_what_became_of(name, self.module))
                self._functions[name] = LoadedFunction(self, name)
            except ExecutorError as error:
                signature = original if op is None else signature_of(op)
                if self.options.runner is None or signature is None:
                    raise CannotRun(reason_of(error)) from error
                self._functions[name] = RunByUser(
                    self.options.runner,
                    self.module,
                    name,
                    signature,
                    error,
                    is_unordered=self.options.is_unordered,
                )
        return self._functions[name]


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
            if op.name == "compare.probe":
                return _PROBE_WORK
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
        loaded, variant = self.loaded, input.variant
        try:
            program = loaded.program(is_long, variant.vscale)
            function = program[self.name]
        except ExecutorError as error:
            raise CannotRun(reason_of(error)) from error
        program.max_steps = max_steps or sys.maxsize
        program.reset()
        if variant.globals and loaded.visible:
            self._change_globals(program, variant.globals)
        try:
            outcome = self._call(function, input)
        finally:
            call, step = self._costs
            loops = program.steps * (0.01 if is_long else step)
            self.work += call + loops + program.array_steps / 200 + input.elements / 50
        outcome.steps, outcome.array_steps = program.steps, program.array_steps
        if loaded.visible:
            contents, _ = self._results(program[GETTER], [])
            for op, output in zip(loaded.visible, contents, strict=True):
                outcome.outputs[f"@{op.sym_name.data}"] = output
        return outcome

    def _change_globals(self, program: Program, seed: int) -> None:
        loaded = self.loaded
        # A global may be uninitialized, which a sanitized plain call would refuse to return.
        function = program[GETTER]
        returned = function.with_masks()[0] if loaded.options.sanitize else function()
        arrays = returned if len(loaded.visible) > 1 else [returned]
        for op, array in zip(loaded.visible, arrays, strict=True):
            if op.sym_name.data in loaded.options.state:
                array[...] = unknown_contents(op, seed)

    def _arguments(self, input: Input) -> tuple[list[Any], dict[int, Lent]]:
        arguments: list[Any] = list(input.arguments)
        lent: dict[int, Lent] = {}
        for number, type in enumerate(self.signature.arguments):
            try:
                if is_memref(type):
                    lent[number] = Lent(arguments[number], type, input.variant)
                    arguments[number] = lent[number].memref
            except Mismatch as mismatch:
                raise CannotRun(f"argument {number} of @{self.name} ({type}): {mismatch}") from None
        return arguments, lent

    def _call(self, function: Function, input: Input) -> Outcome:
        unknown, is_unordered = self.loaded.options.unknown, self.loaded.options.is_unordered
        arguments, lent = self._arguments(input)
        if unknown is not None:
            unknown.start(input.variant.externals)
        try:
            with redirect_stdout(StringIO()) as printed:
                results, masks = self._results(function, arguments)
        except CheckFailure as failure:
            raise Stopped(failure.diagnostic, is_fault=True, values=failure.values) from None
        except ExecutionError as error:
            is_fault = error.diagnostic.code == "unchecked-fault"
            raise Stopped(error.diagnostic, is_fault=is_fault) from error
        except ArgumentError as error:
            raise CannotRun(reason_of(error)) from error
        outcome, buffers = Outcome(), dict[int, Output]()
        for number, each in lent.items():
            contents, undefined = each.contents(), masks and masks.arguments[number]
            if each.is_freed:
                undefined = np.ones(contents.shape, np.bool_)
            buffers[number] = Output(contents, undefined)
            if deed := each.trespass():
                outcome.trespasses[f"argument {number}"] = deed
        text = printed.getvalue()
        values = [Output(np.asarray(each), mask) for each, mask in masks.printed] if masks else []
        outcome.outputs = named(results, buffers) | printed_numbers(text, values, is_unordered)
        outcome.words = printed_words(text, is_unordered)
        for name, given in unknown.calls.items() if unknown is not None else ():
            outcome.outputs |= as_sequence(f"what @{name} is given", given, is_unordered)
        return outcome

    def _results(
        self, function: Function, arguments: list[Any]
    ) -> tuple[list[Output], Masks | None]:
        options = self.loaded.options
        if not (options.sanitize and options.allows_undefined_outputs):
            return as_outputs(function(*arguments)), None
        returned, masks = function.with_masks(*arguments)
        pairs = zip(as_outputs(returned), masks.results, strict=True)
        return [Output(each.array, mask) for each, mask in pairs], masks
