"""A form of a nest for runs in which all that it accesses is defined, and stays so.

The variable `x_state` tells whether `x` is undefined; see `sanitizers/states.py`. In a correct
program the states of memory are nearly always 0, and yet to carry them costs more than the loops
do. If the nest can only store states that come from its arguments, and those are all 0, then each
state that it loads is 0, and no store changes one.
"""

import ast
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...runtime.shadows import worst
from ..tensor_graph import reach

_SUFFIX = "_state"
_UNDEFINED = "undefined"
"""It stands among the sources of a state for anything that may not be 0."""


def _sources(node: ast.expr) -> list[str]:
    """Variables such that the state `node` is 0 if they are."""
    match node:
        case ast.Constant(0) | ast.Call(ast.Name("on_stack") | ast.Attribute(attr="zeros")):
            return []
        case ast.Name(name) if name.endswith(_SUFFIX):
            return [name]
        case (
            ast.Subscript(inner)
            | ast.Call(ast.Attribute(inner, "copy"))
            | ast.Call(ast.Name("copy_on_stack" | "worst_plane" | "whole"), [inner, *_])
            | ast.IfExp(inner, ast.Call(ast.Name("result_state")), ast.Constant(0))
        ):
            return _sources(inner)
        case ast.Call(ast.Name("max"), parts) | ast.BoolOp(values=parts):
            return [name for part in parts for name in _sources(part)]
        case ast.IfExp(_, first, second):
            return [*_sources(first), *_sources(second)]
        case _:
            return [_UNDEFINED]


def _is_element(node: ast.AST) -> bool:
    if not (isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)):
        return False
    return not any(isinstance(each, ast.Slice) for each in ast.walk(node.slice))


def _assignments(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return list(zip(targets, values, strict=True))
        case ast.Assign(targets, value):
            return [(target, value) for target in targets]
        case ast.AugAssign(target, _, value):
            return [(target, value)]
        case ast.Call(ast.Name("set_planes") | ast.Attribute(attr="assign"), [target, *_, value]):
            return [(ast.Subscript(target, ast.Constant(0)), value)]
        case _:
            return []


def _views(node: ast.expr) -> list[str]:
    """The variables with which the state `node` may share memory."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Subscript(inner) if not _is_element(node):
            return _views(inner)
        case ast.IfExp(_, first, second):
            return [*_views(first), *_views(second)]
        case _:
            return []


def _inputs_of(arrays: Sequence[str], function: ast.FunctionDef) -> set[str]:
    """The states from which these arrays can get their contents, and the arrays themselves."""
    flows: dict[str, list[str]] = defaultdict(list)
    views: dict[str, list[str]] = defaultdict(list)
    for target, value in (each for node in ast.walk(function) for each in _assignments(node)):
        variable = target
        while isinstance(variable, ast.Subscript):
            variable = variable.value
        name = ast.unparse(variable)
        flows[name] += _sources(value)
        if variable is target:
            for viewed in _views(value):
                views[viewed].append(name)
    # What is stored into a view reaches its array too.
    return reach(arrays, lambda name: [*flows[name], *views[name]])


class _WithoutStates(ast.NodeTransformer):
    """It leaves out the loads and stores of these states. LLVM then drops the rest."""

    def __init__(self, states: set[str]) -> None:
        self._states = states

    def _is_access(self, node: ast.AST) -> bool:
        match node:
            case ast.Subscript(ast.Name(name)) if _is_element(node):
                return name in self._states
            case ast.Call(ast.Name("worst_plane" | "set_planes"), [ast.Name(name), *_]):
                return name in self._states
            case _:
                return False

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Assign) and all(map(self._is_access, node.targets)):
            return ast.copy_location(ast.Pass(), node)
        if self._is_access(node):
            return ast.copy_location(ast.Constant(0), node)
        return self.generic_visit(node)


class Stateless:
    """Of the nest with this source, whose arguments are of the kinds of `arguments`."""

    def __init__(self, source: str, arguments: Sequence[Any]) -> None:
        [function] = ast.parse(source).body
        assert isinstance(function, ast.FunctionDef)
        names = [parameter.arg for parameter in function.args.args]
        rows = zip(names, arguments, strict=True)
        arrays = [n for n, each in rows if n.endswith(_SUFFIX) and isinstance(each, np.ndarray)]
        self._states = _inputs_of(arrays, function)
        self._assumed = [number for number, name in enumerate(names) if name in self._states]
        self.exists = bool(arrays) and _UNDEFINED not in self._states
        """Whether the nest has such a form."""

    def elements(self, arguments: Sequence[Any]) -> int:
        """How many states `applies` has to look at."""
        return sum(np.size(arguments[number]) for number in self._assumed)

    def applies(self, arguments: Sequence[Any]) -> bool:
        """Whether a run on these arguments may take this form."""
        return not any(worst(np.asarray(arguments[number])) for number in self._assumed)

    def rewrite(self, tree: ast.Module) -> ast.Module:
        """The nest in this form. Its lines keep their numbers."""
        return _WithoutStates(self._states).visit(tree)
