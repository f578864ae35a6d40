"""Compiles the source of a chain, which is written for whole blocks, as loops over elements.

The loops take one row at a time. What is the same along the row is computed before the innermost
loop. A reduction ends that loop, and the next one starts from the values kept in row buffers.
"""

# Numba ships no usable types.
# pyright: basic

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np

from . import scalar_forms
from .code_cache import compiled

_TYPES = {"i1": np.bool_, "f32": np.float32, "f64": np.float64}
_TYPES |= {f"i{width}": np.dtype(f"int{width}").type for width in (8, 16, 32, 64)}


class Operand(NamedTuple):
    """What compiled code knows of an argument or a result."""

    dtype: np.dtype[Any]
    varies: tuple[bool, ...]
    """For each axis; a scalar has none."""


class _NotCompilable(Exception):
    pass


class _OnElements(ast.NodeTransformer):
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = ast.unparse(node.func)
        arguments = [self.visit(argument) for argument in node.args]
        if callee == "np.where":
            return ast.IfExp(*arguments)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "astype":
            return ast.Call(arguments[0], [self.visit(node.func.value)], [])
        if (function := scalar_forms.ELEMENTWISE.get(callee, _TYPES.get(callee))) is None:
            raise _NotCompilable
        self._namespace[name := callee.replace(".", "_")] = function
        return ast.Call(ast.Name(name), arguments, [])


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


class _Loops:
    """The lines that compute one row."""

    def __init__(self, dtypes: Mapping[str, str]) -> None:
        self.namespace: dict[str, Any] = {**_TYPES, "np": np}
        self.buffers: list[str] = []
        self.lines: list[str] = []
        self.along_row: dict[str, str | None] = {}
        """Each value that varies along the row, with how to load it where it is in memory."""
        self._dtypes = dtypes
        self._inner: list[str] = []
        self._loaded: set[str] = set()

    def add(self, target: str, value: ast.expr, read_later: set[str]) -> None:
        if self._dtypes.get(target) not in ("i1", "f32", "f64"):
            # Numba widens integers, and so would not wrap them.
            raise _NotCompilable
        match value:
            case ast.Call(
                ast.Attribute(attr="rows"), [ast.Constant(name), initial, ast.Name(row), _]
            ):
                if name not in scalar_forms.ROW_REDUCTIONS or self._dtypes[target] == "i1":
                    raise _NotCompilable
                self.namespace[f"reduce_{name}"] = scalar_forms.ROW_REDUCTIONS[name]
                self._keep(row, self._dtypes[target])
                for later in sorted(read_later):
                    if self.along_row.get(later, "") is None:
                        self._keep(later, self._dtypes[later])
                self.end_inner_loop()
                arguments = f"{ast.unparse(initial)}, {row}_row, {row}_bits"
                self.lines.append(f"{target} = reduce_{name}({arguments})")
            case _:
                self.assign(target, _OnElements(self.namespace).visit(value))

    def assign(self, target: str, value: ast.expr, *, along_row: bool = False) -> None:
        if not along_row and _names(value).isdisjoint(self.along_row):
            return self.lines.append(f"{target} = {ast.unparse(value)}")
        for name in sorted(_names(value) - self._loaded):
            if load := self.along_row.get(name):
                self._inner.append(f"{name} = {load}")
        self._inner.append(f"{target} = {ast.unparse(value)}")
        self._loaded |= {target, *_names(value)}
        self.along_row[target] = None

    def _keep(self, name: str, dtype: str) -> None:
        if (buffer := f"{name}_row = np.empty(j_stop, {dtype})") not in self.buffers:
            self.buffers.append(buffer)
            if dtype != "i1":
                self.buffers.append(f"{name}_bits = {name}_row.view(i{dtype[1:]})")
            self.assign(f"{name}_row[j]", ast.Name(name), along_row=True)
            if name in self.along_row:
                self.along_row[name] = f"{name}_row[j]"

    def end_inner_loop(self) -> None:
        if self._inner:
            self.lines += [
                "for j in range(j_start, j_stop):",
                *(f"    {line}" for line in self._inner),
            ]
        self._inner, self._loaded = [], set()


def _loop_source(
    source: str, loops: _Loops, inputs: Sequence[Operand], outputs: Sequence[Operand]
) -> str:
    [function] = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef)
    counters = [*(f"row{k}" for k in range(len(outputs[0].varies) - 1)), "j"]

    def element(array: str, operand: Operand) -> str:
        position = [
            c if varies else "0" for c, varies in zip(counters, operand.varies, strict=False)
        ]
        return f"{array}[{', '.join(position)}]" if position else array

    names = [argument.arg for argument in function.args.args[1:]]
    for name, operand in zip(names, inputs, strict=True):
        if operand.varies[-1:] == (True,):
            loops.along_row[name] = element(f"{name}_in", operand)
        else:
            loops.lines.append(f"{name} = {element(f'{name}_in', operand)}")
    *statements, returned = function.body
    assert isinstance(returned, ast.Return)
    assert isinstance(returned.value, ast.Tuple)
    assignments = [each for each in statements if isinstance(each, ast.Assign)]
    for number, statement in enumerate(assignments):
        read_later = _names(ast.Module([*assignments[number + 1 :], returned], []))
        loops.add(ast.unparse(statement.targets[0]), statement.value, read_later)
    for number, (value, operand) in enumerate(zip(returned.value.elts, outputs, strict=True)):
        loops.assign(element(f"out{number}", operand), value, along_row=operand.varies[-1])
    loops.end_inner_loop()
    parameters = [
        *(f"{counter}_start, {counter}_stop" for counter in counters),
        *(f"{name}_in" for name in names),
        *(f"out{number}" for number in range(len(outputs))),
    ]
    lines = [f"def chain({', '.join(parameters)}):", *(f"    {line}" for line in loops.buffers)]
    for depth, counter in enumerate(counters[:-1], 1):
        lines.append(f"{'    ' * depth}for {counter} in range({counter}_start, {counter}_stop):")
    return "\n".join([*lines, *("    " * len(counters) + line for line in loops.lines)])


def _numba_type(operand: Operand, *, readonly: bool) -> Any:
    element = numba.from_dtype(operand.dtype)
    rank = len(operand.varies)
    return numba.types.Array(element, rank, "C", readonly=readonly) if rank else element


@lru_cache(maxsize=256)
def compile_chain(
    source: str,
    dtypes: tuple[tuple[str, str], ...],
    inputs: tuple[Operand, ...],
    outputs: tuple[Operand, ...],
) -> Callable[..., None] | None:
    """A function of each loop's bounds, the inputs and the outputs; None if NumPy must do it."""
    loops = _Loops(dict(dtypes))
    if any(operand.dtype.type not in _TYPES.values() for operand in inputs):
        return None
    try:
        text = _loop_source(source, loops, inputs, outputs)
    except _NotCompilable:
        return None
    signature = (
        # An unsigned index spares the test for a negative one, which no vector loop could make.
        *[numba.uint64] * (2 * len(outputs[0].varies)),
        *(_numba_type(operand, readonly=True) for operand in inputs),
        *(_numba_type(operand, readonly=False) for operand in outputs),
    )
    exec(text, loops.namespace)
    function = compiled(loops.namespace["chain"], text, error_model="numpy", nogil=True)
    return function.compile(signature)
