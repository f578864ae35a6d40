"""Fixtures for the tests of a compiler: that a module verifies, and that a pass refines it.

pytest loads this file in every project beside which we are installed, so it imports nothing of ours
or of xDSL's until a test asks for a fixture.
"""

from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp

    from ..compare import Comparison
    from ..hunt import HuntReport

__all__ = ["assert_no_findings", "assert_refines", "assert_verifies", "xdsl_context"]

_PROGRAMS_IN_A_TEST = 2000


def _module(program: "ModuleOp | str | PathLike[str]", context: "Context") -> "ModuleOp":
    from ..frontend import parse

    if isinstance(program, str):
        return parse(program, context=context)
    if isinstance(program, PathLike):
        return parse(Path(program).read_bytes(), fspath(program), context=context)
    return program


@pytest.fixture
def xdsl_context() -> "Context":
    """The context in which text is read and passes run. Override it to load your own dialects."""
    from ..frontend import new_context

    return new_context()


@pytest.fixture
def assert_verifies(xdsl_context: "Context") -> Callable[..., "ModuleOp"]:
    """`assert_verifies(program, **options)` fails with every static error, or gives the module.

    A program is a module, MLIR text or a `Path`. The options are those of `verify`.
    """
    from ..diagnostics import render_text
    from ..verifiers import verify

    def check(program: "ModuleOp | str | PathLike[str]", **options: Any) -> "ModuleOp":
        __tracebackhide__ = True
        context = xdsl_context
        if options.get("allow_unregistered"):
            context = context.clone()
            context.allow_unregistered = True
        module = _module(program, context)
        if errors := verify(module, **options):
            raise AssertionError("\n".join(map(render_text, errors)))
        return module

    return check


@pytest.fixture
def assert_refines(xdsl_context: "Context") -> Callable[..., "Comparison"]:
    """`assert_refines(program, *passes, **options)` fails with the report of `compare`.

    A program is a module, MLIR text or a `Path`, and may also stand in place of a pass. It fails
    too if nothing could be compared. The options are those of `compare`.
    """
    from xdsl.passes import ModulePass

    from ..compare import assert_refines as refines

    def check(
        *stages: "ModuleOp | str | PathLike[str] | ModulePass", **options: Any
    ) -> "Comparison":
        __tracebackhide__ = True
        read: list[Any] = [
            each if isinstance(each, ModulePass) else _module(each, xdsl_context) for each in stages
        ]
        return refines(*read, context=xdsl_context, **options)

    return check


@pytest.fixture
def assert_no_findings(xdsl_context: "Context") -> Callable[..., "HuntReport"]:
    """`assert_no_findings(*passes, **options)` hunts for programs that the passes get wrong.

    It fails with the reduced programs, or if the passes changed none. The options are those of
    `hunt`. By default it tries a fixed number of programs, so that the test is repeatable.
    """
    from ..hunt import assert_no_findings as no_findings

    def check(*passes: Any, **options: Any) -> "HuntReport":
        __tracebackhide__ = True
        if "time_budget" not in options:
            options.setdefault("programs", _PROGRAMS_IN_A_TEST)
        return no_findings(*passes, context=xdsl_context, **options)

    return check
