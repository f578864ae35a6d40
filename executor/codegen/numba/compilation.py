"""Compiles the source of a loop nest with Numba.

The source is the one that Python runs. Some spellings in it mean more to a compiler:
- `range(a, b, step)` counts its turns on unsigned words, since `b - a` can overflow;
- `wrap(a + b)` is computed on unsigned words, since Numba assumes that signed ones never overflow;
- `exact(a * b < c, bits)` is computed with that many bits;
- an index that a check has covered is unsigned, which spares the test for a negative one.
"""

# Numba and llvmlite ship no usable types.
# pyright: basic, reportAttributeAccessIssue=false, reportCallIssue=false

import ast
import math
import warnings
from collections.abc import Callable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core.cgutils import get_or_insert_function
from numba.core.errors import NumbaError
from numba.extending import intrinsic, overload, register_jitable

from ...dtypes import SCALAR_TYPES
from ...runtime import libm, partial_bits, races, scalars, shadows, tensors
from ...runtime.limits import LimitReached, Steps
from . import intrinsics
from .code_cache import compiled
from .copies import without_copies
from .polling import Polling
from .rehearsal import is_priced

_POLLED_LINE = np.zeros(1, np.int64)
"""The line of the loop that a signal stopped. Only the main thread gets signals."""
# Code from the cache finds it by name, since its address differs from process to process.
binding.add_symbol("xdsl_verify_polled_line", _POLLED_LINE.ctypes.data)


class _Failed(Exception):
    """Carries the arguments of `fail` out of native code."""


class _OutOfSteps(Exception):
    """Carries the line at which the budget ran out."""


# Unlike `njit`, this does not compile a helper anew for each literal that it is given.
@register_jitable
def _wrap(number: int, width: int = 64) -> Any:
    return numba.int64(number) << (64 - width) >> (64 - width)


@register_jitable
def _unsigned(number: int, width: int = 64) -> Any:
    spare = numba.uint64(64 - width)
    return numba.uint64(number) << spare >> spare


@register_jitable
def _turns(low: int, end: int, step: int) -> Any:
    if end <= low:
        return 0
    one = numba.uint64(1)
    turns = (numba.uint64(end) - numba.uint64(low) - one) // numba.uint64(step) + one
    return numba.int64(min(turns, numba.uint64(2**63 - 1)))


@intrinsic
def _poll(typing_context: Any, line: Any) -> Any:
    """Lets Python's signal handlers run, so that Ctrl-C or a timeout stops a loop."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        python, type = context.get_python_api(builder), ir.FunctionType(ir.IntType(32), [])
        lock = python.gil_ensure()
        status = builder.call(
            get_or_insert_function(builder.module, type, "PyErr_CheckSignals"), []
        )
        python.gil_release(lock)
        with builder.if_then(builder.trunc(status, ir.IntType(1)), likely=False):
            name = "xdsl_verify_polled_line"
            known = builder.module.globals.get(name)
            cell = known or ir.GlobalVariable(builder.module, ir.IntType(64), name)
            builder.store(arguments[0], cell)
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return numba.none(numba.int64), generate


@overload(tensors.assign)
def _assign(target: Any, source: Any) -> Callable[[Any, Any], None]:
    def assign(target: Any, source: Any) -> None:
        if target.shape != source.shape:
            raise ValueError("the shapes of the slice and its source differ")
        if target.ctypes.data != source.ctypes.data or target.strides != source.strides:
            for position in np.ndindex(target.shape):
                target[position] = source[position]

    return assign


@cache
def _shared_namespace() -> dict[str, Any]:
    native_libm = ModuleType("native_libm")
    vars(native_libm).update({name: getattr(math, name) for name in libm.IN_PYTHON})
    vars(native_libm).update({name: getattr(libm, name) for name in libm.IN_C})
    namespace: dict[str, Any] = {
        **SCALAR_TYPES,
        **intrinsics.NAMES,
        "np": np,
        "libm": native_libm,
        "tensors": tensors,
        "wrap": _wrap,
        "unsigned": _unsigned,
        "Failed": _Failed,
        "OutOfSteps": _OutOfSteps,
        "turns": _turns,
        "poll": _poll,
    }
    for helper in scalars.NATIVE_HELPERS:
        namespace[helper.__name__] = register_jitable(FunctionType(helper.__code__, namespace))
    # These allocate nothing. To count references to their arrays would be most of their time.
    inlined = register_jitable(_nrt=False, forceinline=True)
    for module in (races, partial_bits, shadows):
        constants = dict(vars(module))
        for helper in module.NATIVE_HELPERS:
            native = inlined(FunctionType(helper.__code__, constants))
            namespace[helper.__name__] = constants[helper.__name__] = native
    return namespace


def _call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


def _callee(node: ast.AST) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


class _ForNumba(ast.NodeTransformer):
    def __init__(self, namespace: dict[str, Any], is_checked: bool) -> None:
        self._namespace = namespace
        self._is_checked = is_checked

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if ast.unparse(node) == "steps.take()":
            return ast.parse(
                f"if steps_left[0] <= 0: raise OutOfSteps({node.lineno})\nsteps_left[0] -= 1"
            ).body
        if _callee(node.value) == "fail":
            return ast.Raise(_call("Failed", ast.Tuple(node.value.args, ast.Load())))
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if ast.unparse(node.target) == "steps.on_arrays":
            return ast.parse(f"steps_left[1] += {ast.unparse(node.value)}").body
        return node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.body if is_priced(node) else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if self._is_checked:
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            if not any(isinstance(part, ast.Slice) for part in parts):
                words = [p if isinstance(p, ast.Constant) else _call("word", p) for p in parts]
                node.slice = words[0] if len(words) == 1 else ast.Tuple([*words], ast.Load())
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if _callee(node) == "wrap":
            node.args[0] = _on_words(node.args[0])
        elif _callee(node) == "exact":
            name, leaves = f"exact{node.lineno}_{node.col_offset}", []
            self._namespace[name] = _comparison(
                node.args[0], ast.literal_eval(node.args[1]), leaves
            )
            return _call(name, ast.Tuple([_call("i64", leaf) for leaf in leaves], ast.Load()))
        return node


def _on_words(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult):
        return ast.BinOp(_on_words(node.left), node.op, _on_words(node.right))
    return _call("word", node)


_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!="}
Build = Callable[[ir.IRBuilder, list[ir.Value]], Any]


def _comparison(root: ast.expr, width: int, leaves: list[ast.expr]) -> Any:
    """An intrinsic that evaluates `root` with `width` bits, from a tuple of its `leaves`."""
    wide = ir.IntType(width)

    def plan(node: ast.expr) -> Build:
        match node:
            case ast.Constant(value=int(number)):
                return lambda builder, values: wide(number)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return plan(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.BinOp(left, operator, right):
                operation, sides = type(operator).__name__, [plan(left), plan(right)]
            case ast.Call(func=ast.Name(id="min" | "max" as operation), args=arguments):
                sides = [plan(argument) for argument in arguments]
            case ast.Compare(left, relations, others):
                operation = [_RELATIONS[type(relation)] for relation in relations]
                sides = [plan(side) for side in (left, *others)]
            case _:
                leaves.append(node)
                position = len(leaves) - 1
                return lambda builder, values: builder.sext(values[position], wide)
        return lambda builder, values: _apply(
            builder, operation, [side(builder, values) for side in sides]
        )

    build = plan(root)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return build(builder, [builder.extract_value(arguments[0], k) for k in range(len(leaves))])

    return intrinsic(lambda typing_context, values: (numba.boolean(values), generate))


def _apply(builder: ir.IRBuilder, operation: str | list[str], sides: list[Any]) -> Any:
    if isinstance(operation, list):
        holds = ir.IntType(1)(1)
        for relation, left, right in zip(operation, sides, sides[1:], strict=False):
            holds = builder.and_(holds, builder.icmp_signed(relation, left, right))
        return holds
    left, right = sides
    if operation in ("Add", "Sub", "Mult"):
        return getattr(builder, operation[:3].lower())(left, right)
    if operation in ("min", "max"):
        return builder.select(
            builder.icmp_signed("<" if operation == "min" else ">", left, right), left, right
        )
    # A check's divisor is positive.
    if operation == "Mod" and isinstance(right, ir.Constant) and right.constant.bit_count() == 1:
        return builder.and_(left, right.type(right.constant - 1))
    remainder = builder.srem(left, right)
    rounds = builder.icmp_signed("<", remainder, left.type(0))
    if operation == "Mod":
        return builder.select(rounds, builder.add(remainder, right), remainder)
    return builder.sub(builder.sdiv(left, right), builder.zext(rounds, left.type))


def _counting(run: Callable[..., Any], steps: Steps, first_line: int) -> Callable[..., Any]:
    """Lends the native code what is left of the budget, in an array beside `on_arrays`."""

    def call(*arguments: Any) -> Any:
        lent = min(steps.limit - steps.taken, 2**63 - 1)
        left = np.array([lent, 0], np.int64)
        try:
            return run(*arguments, left)
        except _OutOfSteps as stop:
            limit = steps.exceeded()
            limit.line = first_line + stop.args[0] - 1
            raise limit from None
        finally:
            steps.taken += lent - int(left[0])
            steps.on_arrays += int(left[1])

    return call


def compile_nest(
    source: str,
    python: Callable[..., Any],
    otherwise: Callable[..., Any],
    fail: Callable[..., bool],
    *,
    is_checked: bool,
    rewrite: Callable[[ast.Module], ast.Module] | None = None,
) -> Callable[..., Any]:
    """`python`, as native code; or `otherwise`, if it turns out that Numba cannot compile it.

    Unless `is_checked`, Numba tests every index itself.
    """
    namespace = {**python.__globals__, **_shared_namespace()}
    tree = ast.parse(source)
    if rewrite is not None:
        tree = rewrite(tree)
    key = ast.dump(tree, include_attributes=True)
    tree = _ForNumba(namespace, is_checked).visit(Polling().visit(without_copies(tree)))
    steps: Steps | None = namespace["steps"]
    if steps:
        tree.body[0].args.args.append(ast.arg("steps_left"))
    ast.fix_missing_locations(tree)
    exec(compile(tree, "<nest>", "exec"), namespace)
    options = {"error_model": "numpy", "boundscheck": not is_checked, "nogil": True}
    run = compiled(namespace[python.__name__], (key, steps is None), **options)
    first_line = python.__code__.co_firstlineno
    if steps:
        run = _counting(run, steps, first_line)

    def call(*arguments: Any) -> Any:
        nonlocal run
        try:
            return run(*arguments)
        except _Failed as failed:
            [report] = failed.args
        except LimitReached as limit:
            if _POLLED_LINE[0]:
                limit.line = first_line + int(_POLLED_LINE[0]) - 1
                _POLLED_LINE[0] = 0
            raise
        except NumbaError as error:
            # Nothing has run yet. A store to a read-only array is the program's fault, if reached.
            if "Cannot modify readonly array" not in str(error):
                warnings.warn(f"a loop stays in Python: {error}", RuntimeWarning, stacklevel=2)
            run = otherwise
            return run(*arguments)
        return fail(*report)

    return call
