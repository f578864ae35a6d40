"""The C library's math functions, for programs that declare and call them.

`--convert-math-to-libm` and `--convert-complex-to-libm` leave such calls. Most stand for an op,
and become that op again, so they run on whole arrays and in compiled loops as it does.
"""

import ctypes
import sys
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ComplexType, ModuleOp, f32, f64, i32, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ..frontend import new_context
from .runtime.libm import c_function

_UNARY = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log
    log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""
_OF_COMPLEX = "cos exp log sin sqrt tan tanh"

# In a signature, the result comes first. `r` is a real number, `c` a complex one, `i` an i32 and
# `l` an i64. The names are those for f64; those for f32 end in `f`.
_FUNCTIONS: dict[str, tuple[str, str | None]] = {
    **{name: ("rr", f"math.{name}") for name in _UNARY.split()},
    "fabs": ("rr", "math.absf"),
    "rint": ("rr", "math.roundeven"),
    "nearbyint": ("rr", "math.roundeven"),
    "atan2": ("rrr", "math.atan2"),
    "copysign": ("rrr", "math.copysign"),
    "pow": ("rrr", "math.powf"),
    "fmod": ("rrr", "arith.remf"),
    "fmax": ("rrr", "arith.maxnumf"),
    "fmin": ("rrr", "arith.minnumf"),
    "fma": ("rrrr", "math.fma"),
    **{f"c{name}": ("cc", f"complex.{name}") for name in _OF_COMPLEX.split()},
    "conj": ("cc", "complex.conj"),
    "cabs": ("rc", "complex.abs"),
    "carg": ("rc", "complex.angle"),
    "creal": ("rc", "complex.re"),
    "cimag": ("rc", "complex.im"),
    "cpow": ("ccc", "complex.pow"),
    **dict.fromkeys(("lgamma", "logb", "tgamma"), ("rr", None)),
    **dict.fromkeys(("fdim", "hypot", "nextafter", "remainder"), ("rrr", None)),
    **dict.fromkeys(("ldexp", "scalbn"), ("rri", None)),
    **dict.fromkeys(("llrint", "llround", "lrint", "lround"), ("lr", None)),
    "ilogb": ("ir", None),
}
"""The signature of each function, and the op that it stands for, if there is one."""

_C_TYPES: dict[Attribute, Any] = {
    f32: ctypes.c_float,
    f64: ctypes.c_double,
    i32: ctypes.c_int32,
    i64: ctypes.c_int64,
}


def _types(function: func.FuncOp) -> list[Attribute]:
    return [*function.function_type.outputs, *function.function_type.inputs]


def _generic_name(function: func.FuncOp) -> str | None:
    """The key in `_FUNCTIONS`, if the function is declared as the C library has it."""
    if not function.is_declaration or len(function.function_type.outputs) != 1:
        return None
    name = function.sym_name.data
    name, real = (name, f64) if name in _FUNCTIONS else (name.removesuffix("f"), f32)
    if name not in _FUNCTIONS:
        return None
    types = {"r": real, "c": ComplexType(real), "i": i32, "l": i64}
    return name if _types(function) == [types[letter] for letter in _FUNCTIONS[name][0]] else None


def _put_character(character: int) -> int:
    """A byte outside ASCII is written as it is, if the stream takes bytes."""
    byte = bytes([character & 0xFF])
    if byte.isascii() or not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(byte.decode("latin-1"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(byte)
    return byte[0]


def _flush(stream: int) -> int:
    sys.stdout.flush()
    return 0


_OUTPUT = {"putchar": ([i32, i32], _put_character), "fflush": ([i32, i64], _flush)}
"""What checks call that were lowered with `verbose-level=2`."""


def _prints(function: func.FuncOp) -> bool:
    known = _OUTPUT.get(function.sym_name.data)
    return function.is_declaration and known is not None and _types(function) == known[0]


def is_in_c_library(function: func.FuncOp) -> bool:
    """Whether this is a declaration of one of the functions, with its right type."""
    return _generic_name(function) is not None or _prints(function)


def link_c_library(module: ModuleOp, taken: Container[str]) -> Mapping[str, Callable[..., Any]]:
    """Turn calls into ops, and give the other functions as externals. `taken` names are left."""
    externals: dict[str, Callable[..., Any]] = {}
    op_names: dict[str, str] = {}
    for function in module.ops:
        if isinstance(function, func.FuncOp) and _prints(function):
            externals[function.sym_name.data] = _OUTPUT[function.sym_name.data][1]
        elif isinstance(function, func.FuncOp) and (generic := _generic_name(function)):
            if (name := function.sym_name.data) in taken:
                continue
            if op_name := _FUNCTIONS[generic][1]:
                op_names[name] = op_name
            else:
                externals[name] = c_function(name, *map(_C_TYPES.__getitem__, _types(function)))
    if op_names:
        _replace_calls(module, op_names)
    return externals


def _replace_calls(module: ModuleOp, op_names: Mapping[str, str]) -> None:
    context = new_context()
    functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}

    def as_op(name: str, operands: Sequence[SSAValue], place: Operation) -> Operation:
        types = functions[name].function_type.outputs.data
        op_class = context.get_op(op_names[name])
        return op_class.create(operands=operands, result_types=types, location=place.location)

    for op in [inner for function in functions.values() for inner in function.walk()]:
        if isinstance(op, func.CallOp) and (name := op.callee.string_value()) in op_names:
            Rewriter.replace_op(op, as_op(name, op.operands, op))
        elif op.name == "func.constant":
            name = str(op.properties["value"]).removeprefix("@")
            if name in op_names and (function := functions[name]).is_declaration:
                # For indirect calls, the function gets a body.
                body = Block(arg_types=function.function_type.inputs)
                inner = as_op(name, body.args, function)
                body.add_ops([inner, func.ReturnOp(inner)])
                function.body.add_block(body)
