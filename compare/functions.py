"""A function as it goes through the stages of a pipeline, and the options of a comparison."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from ..diagnostics import Diagnostic
from ..executor.c_library import is_in_c_library
from ..executor.registry import EXTERNALS
from ..executor.runtime.runner_library import RUNNER_FUNCTIONS
from .backends.executor import Loaded, LoadedFunction, RunOptions, options_for
from .backends.externals import UnknownFunctions
from .backends.interface import (
    Backend,
    Callee,
    CannotRun,
    Runner,
    functions_of,
    pick_function,
    signature_of,
)
from .backends.runner import EmulatorBackend, RunnerBackend
from .backends.signatures import Signature
from .foreign.prepare import CannotPrepare, Prepared, prepared, scopes_of
from .inputs.circumstances import variants_for
from .inputs.elements import ProgramConstants
from .inputs.generator import Inputs
from .pipeline.stages import NoProgram, Stage
from .verdict.fastmath import fastmath_flags
from .verdict.outcomes import Tolerance

SANITIZERS = ("uninitialized", "poison", "race")
"""A leak changes no result, and a NaN is a value like any other."""
_FOLLOW_UP_SECONDS = 60.0


Arguments = Sequence[Any] | Callable[[Callee], Sequence[Any]]


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to compare. docs/compare.md describes each field."""

    entry: str | None = None
    inputs: Sequence[Arguments] = ()
    seed: int = 0
    trials: int | None = None
    time_budget: float | None = None
    rtol: float = 0.0
    atol: float = 0.0
    fastmath: Collection[str] = ()
    no_alias: bool = False
    prove: bool = False
    skip: Collection[str] = ()
    ignore: Collection[str] = ()
    externals: Mapping[str, Callable[..., Any]] = field(default_factory=lambda: {})
    runner: Runner | None = None
    sanitize: Collection[str] = SANITIZERS
    explains: bool = True
    """Whether to shrink a failing input, and to look for the first value that differs."""
    refutes: bool = True
    """Whether a solver looks for a difference that the given number of `trials` has missed."""
    jobs: int = 1
    effort: float = 1.0
    """The share of the usual work that goes into the search for each function."""
    say: Callable[[str], object] = lambda activity: None
    """Is told what is going on."""

    @property
    def tolerance(self) -> Tolerance:
        """What floats may differ by. Raises `ValueError` for a flag that MLIR does not have."""
        return Tolerance(self.rtol, self.atol, fastmath_flags(self.fastmath))

    @property
    def follow_up_seconds(self) -> float:
        """For shrinking a failing input, and again for reducing the program."""
        return _FOLLOW_UP_SECONDS if self.time_budget is None else self.time_budget


class Programs:
    """The stages of one pipeline as they are run, each prepared when it is first asked for."""

    def __init__(self, original: ModuleOp, options: Options) -> None:
        """Raises `CannotPrepare`."""
        self._options = options
        self.original = self._prepare(original, None)
        self._later: dict[ModuleOp, Prepared] = {original: self.original}
        self._scopes: dict[ModuleOp, dict[str, ModuleOp]] = {}

    def _prepare(self, module: ModuleOp, original: Prepared | None) -> Prepared:
        # A user's runner knows the ops that we do not.
        runs_unknown_ops = self._options.runner is None
        skip = {*self._options.skip, "empty-slice"}
        return prepared(module, skip, original, runs_unknown_ops=runs_unknown_ops)

    def at(self, stage: Stage) -> Prepared:
        """Raises `CannotRun`."""
        if isinstance(stage.program, NoProgram):
            raise CannotRun(stage.program.errors[0].message)
        if stage.program not in self._later:
            try:
                self._later[stage.program] = self._prepare(stage.program, self.original)
            except CannotPrepare as reason:
                raise CannotRun(str(reason)) from reason
        return self._later[stage.program]

    def scope_at(self, stage: Stage, prefix: str) -> ModuleOp:
        """The module with this prefix. Raises `CannotRun`."""
        root = self.at(stage).module
        if root not in self._scopes:
            self._scopes[root] = dict(scopes_of(root))
        if prefix not in self._scopes[root]:
            raise CannotRun(f"the module @{prefix.removesuffix('::')} is gone")
        return self._scopes[root][prefix]

    def subjects(self) -> "list[Subject]":
        """Each function of the original that has a body."""
        subjects: list[Subject] = []
        for prefix, module in scopes_of(self.original.module):
            if functions := functions_of(module):
                scope = Scope(prefix, module, self._options, self)
                subjects += (Subject(scope, op) for op in functions.values())
        return subjects


class Subject:
    """One function through the stages of a pipeline."""

    def __init__(self, scope: "Scope", op: func.FuncOp) -> None:
        """`op` is the function in the first stage that has it."""
        self.scope, self.op, self.name = scope, op, op.sym_name.data
        self.title = scope.prefix + self.name

    @property
    def argument_names(self) -> list[str]:
        """As in the text, where that has named them."""
        hints = (None if each.name_hint == "arg" else each.name_hint for each in self.op.args)
        return [f"%{hint or f'arg{number}'}" for number, hint in enumerate(hints)]

    def at(self, stage: Stage) -> Callee:
        """Raises `CannotRun`."""
        return self.scope.function(stage, self.name, signature_of(self.op))

    def inputs(self, original: Callee, later: Callee) -> Inputs:
        """The generator of its inputs."""
        contract = original.contract if isinstance(original, LoadedFunction) else lambda: None
        constants = ProgramConstants.of([*original.ops, *later.ops])
        variants = variants_for(self.op, original, later, no_alias=self.scope.no_alias)
        return Inputs(original.signature.arguments, constants, contract, variants)


class Scope:
    """One module through the stages, which share its unknown externals and its globals."""

    def __init__(
        self, prefix: str, original: ModuleOp, options: Options, programs: Programs
    ) -> None:
        self.programs, self.no_alias, self._runner = programs, options.no_alias, options.runner
        self._backends: dict[Stage, list[Backend]] = {}
        self.prefix, self._loaded = prefix, dict[Stage, Loaded]()
        supplied = {*RUNNER_FUNCTIONS, *EXTERNALS, *options.externals}
        unknown = UnknownFunctions(
            original, lambda op: op.sym_name.data in supplied or is_in_c_library(op)
        )
        run_options = RunOptions(
            skip={*options.skip, "empty-slice"},
            ignore=options.ignore,
            sanitize=options.sanitize,
            has_limits=not options.inputs,
            externals=options.externals,
            unknown=unknown,
        )
        self.options = options_for(original, run_options)

    def loaded(self, stage: Stage) -> Loaded:
        """Raises `CannotRun`."""
        if stage not in self._loaded:
            module = self.programs.scope_at(stage, self.prefix)
            self._loaded[stage] = Loaded(module, self.options)
        return self._loaded[stage]

    def function(self, stage: Stage, name: str, original: Signature) -> Callee:
        """As the first of the backends that can runs it. Raises `CannotRun`."""
        if stage not in self._backends:
            backends: list[Backend] = [self.loaded(stage)]
            source = dict(scopes_of(self.programs.at(stage).source)).get(self.prefix)
            is_unordered = self.options.unordered.prints
            if source is not None and self._runner is None:
                backends.insert(0, EmulatorBackend(source, is_unordered=is_unordered))
            elif source is not None and self._runner is not None:
                backends.append(RunnerBackend(self._runner, source, is_unordered=is_unordered))
            self._backends[stage] = backends
        return pick_function(self._backends[stage], name, original)

    def never_ran(self) -> list[Diagnostic]:
        """In each stage that was compared."""
        return [missed for each in self._loaded.values() for missed in each.coverage.never_ran()]
