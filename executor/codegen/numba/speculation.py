"""Lets a compiled nest look for NaNs and still be vectorized.

A loop that may stop at any element cannot be vectorized. So the nest first runs in a form that
only notes whether it met a NaN. If it did, or failed in any way, the arrays that it wrote get their
old contents back, and the exact form runs.
"""

import ast
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import numpy as np

Run = Callable[..., Any]
Compiler = Callable[[str, Callable[..., bool]], Run]


class _Doubt(Exception):
    """The quick form cannot tell what happened."""


def _doubt(*arguments: int) -> NoReturn:
    raise _Doubt


class _Quick(ast.NodeTransformer):
    """Rewrites each `if x != x and ...: fail(...)`, which is how `nan` tests a scalar."""

    def __init__(self) -> None:
        self.count = 0

    def visit_If(self, node: ast.If) -> ast.AST:
        test = node.test.values[0] if isinstance(node.test, ast.BoolOp) else node.test
        match test, node.body:
            case (
                ast.Compare(ast.Name(left), [ast.NotEq()], [ast.Name(right)]),
                [ast.Expr(ast.Call(ast.Name("fail")))],
            ) if left == right:
                self.count += 1
                return ast.parse(f"met_nan |= {left} != {left}").body[0]
            case _:
                return self.generic_visit(node)


def _rules_out(node: ast.AST) -> bool:
    """A NaN could keep a while loop from ending, and a loop that looks for races stops anyway."""
    match node:
        case ast.While() | ast.Call(ast.Name("touch" | "touch_each" | "start_loop")):
            return True
        case _:
            return False


def _written_parameters(function: ast.FunctionDef) -> list[int]:
    """Those into which the nest may write, directly or through a view."""
    flows: list[tuple[str, str]] = []
    written: set[str] = set()
    for node in ast.walk(function):
        match node:
            case ast.Subscript(target, ctx=ast.Store()) | ast.Call(
                ast.Attribute(attr="assign"), [target, _]
            ):
                written.update(_arrays_in(target))
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                for target, source in zip(targets, sources, strict=True):
                    flows += [(ast.unparse(target), name) for name in _arrays_in(source)]
            case ast.Assign([ast.Name(target)], source):
                flows += [(target, name) for name in _arrays_in(source)]
            case _:
                pass
    while viewed := {source for target, source in flows if target in written} - written:
        written |= viewed
    return [number for number, each in enumerate(function.args.args) if each.arg in written]


def _arrays_in(node: ast.expr) -> list[str]:
    """The variables of which an expression may be a view."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Subscript(array) | ast.Call(ast.Attribute(array, "reshape")):
            return _arrays_in(array)
        case ast.IfExp(_, first, second):
            return [*_arrays_in(first), *_arrays_in(second)]
        case _:
            return []


class Speculation:
    """The two forms of one nest. Each is compiled when it first runs."""

    def __init__(self, source: str, compile: Compiler, fail: Callable[..., bool]) -> None:
        self._exact = cache(lambda: compile(source, fail))
        self._quick: Callable[[], Run] | None = None
        [function] = ast.parse(source).body
        assert isinstance(function, ast.FunctionDef)
        self._written = _written_parameters(function)
        (rewriter := _Quick()).visit(function)
        if rewriter.count and not any(map(_rules_out, ast.walk(function))):
            function.body[:0] = ast.parse("met_nan = False").body
            function.body[-1:-1] = ast.parse("if met_nan: fail(-1)").body
            self._quick = cache(lambda: compile(ast.unparse(function), _doubt))

    def run(self, work: float, *arguments: Any) -> Any:
        """Run about `work` ops. Where saving the arrays would cost more, the exact form does."""
        written = [arguments[number] for number in self._written]
        arrays = [each for each in written if each.__class__ is np.ndarray and each.flags.writeable]
        if self._quick is not None and sum(array.size for array in arrays) <= work:
            saved = [array.copy() for array in arrays]
            try:
                return self._quick()(*arguments)
            except (_Doubt, ArithmeticError, IndexError, ValueError):
                # A program that has one NaN will have more.
                self._quick = None
                for array, contents in zip(arrays, saved, strict=True):
                    array[...] = contents
        return self._exact()(*arguments)
