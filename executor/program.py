"""`load`, and the program that it gives."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ..dialects.check import KINDS
from ..dialects.types import MAX_VSCALE
from ..frontend import parse
from ..passes.expand import ExpansionError
from ..passes.insert_checks import expand_with_checks, insert_checks, validate_kinds, warn_of
from ..passes.optimize_checks import optimize_checks
from ..semantics import functions
from ..verifiers import verify
from .c_library import link_c_library
from .compiler import Compiled, CompilerOptions
from .errors import (
    ArgumentError,
    CheckFailure,
    MalformedProgram,
    NoSuchFunction,
    UnsupportedOp,
)
from .function import Function
from .registry import EXTERNALS, INTERPRETER_FUNCTIONS
from .runtime.limits import Steps
from .sanitizers import DEFAULT_SANITIZERS, kinds_of
from .scalable import fix_vscale

if TYPE_CHECKING:
    from xdsl.interpreter import InterpreterFunctions


DEFAULT_MAX_ALLOCATION = 4 << 30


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
    options = CompilerOptions(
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


def _quick_program(module: ModuleOp, options: CompilerOptions) -> Program | None:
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
