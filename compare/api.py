"""`compare` and `assert_refines`, for modules, files and xDSL passes."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline

from ..frontend import new_context
from ..passes.insert_checks import validate_kinds
from .backends.interface import Runner
from .driver import Inquiry
from .functions import Options
from .pipeline.stages import Stage, after_pass, of_module, read
from .report.comparison import Comparison
from .verdict.fastmath import fastmath_flags

Program = ModuleOp | str | os.PathLike[str]
Later = Program | ModulePass | PassPipeline


def _as_stage(
    program: Program, number: int, context: Context | None, ignore: Collection[str]
) -> Stage:
    if isinstance(program, ModuleOp):
        name = f"module {number}" if number else "the original"
        return Stage(number, name, partial(of_module, program, ignore), is_pass=False)
    if not isinstance(cast(object, program), str | os.PathLike):
        raise TypeError(f"expected a module, a path, a pass or a PassPipeline, got {program!r}")
    path = os.fspath(program)
    make = partial(read, Path(path).read_bytes(), path, context, ignore=ignore)
    return Stage(number, path, make, is_pass=False)


def _words(given: Collection[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def compare(
    original: Program,
    *later: Later,
    context: Context | None = None,
    entry: str | None = None,
    inputs: Sequence[Sequence[Any]] = (),
    seed: int = 0,
    trials: int | None = None,
    time_budget: float | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    fastmath: Collection[str] = (),
    no_alias: bool = False,
    prove: bool = False,
    skip: Collection[str] = (),
    ignore: Collection[str] = (),
    externals: Mapping[str, Callable[..., Any]] | None = None,
    runner: Runner | None = None,
) -> Comparison:
    """Whether each later program refines the original, by a proof or on generated inputs.

    >>> print(compare(module, CanonicalizePass(), MyPass()))
    pass 2 (my-pass) miscompiles @main ...

    A program is a module or a path. A pass stands for what it makes of the program before it, and
    a `PassPipeline` for its passes. The modules stay unchanged. docs/compare.md has the options.
    """
    skip, ignore, fastmath = _words(skip), _words(ignore), _words(fastmath)
    fastmath_flags(fastmath)
    validate_kinds(skip)
    stages = [_as_stage(original, 0, context, ignore)]
    for each in later:
        if isinstance(each, ModulePass | PassPipeline):
            for module_pass in each.passes if isinstance(each, PassPipeline) else (each,):
                stages.append(after_pass(stages[-1], module_pass, context or new_context(), ignore))
        else:
            stages.append(_as_stage(each, len(stages), context, ignore))
    if len(stages) < 2:
        raise TypeError("compare() needs a second program, or a pass")
    options = Options(
        entry=entry,
        inputs=inputs,
        seed=seed,
        trials=trials,
        time_budget=time_budget,
        rtol=rtol,
        atol=atol,
        fastmath=fastmath,
        no_alias=no_alias,
        prove=prove,
        skip=skip,
        ignore=ignore,
        externals=externals or {},
        runner=runner,
    )
    return Inquiry(stages, options).run()


def assert_refines(original: Program, *later: Later, **options: Any) -> Comparison:
    """As `compare`, but raises `AssertionError` with the report unless the verdict is "refines"."""
    __tracebackhide__ = True  # pytest then shows the caller's line.
    if not (comparison := compare(original, *later, **options)).ok:
        raise AssertionError(str(comparison))
    return comparison
