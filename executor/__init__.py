"""Runs IR on NumPy arrays, with checks."""

from .errors import (
    ArgumentError,
    CheckFailure,
    ExecutionError,
    ExecutorError,
    MalformedProgram,
    UndefinedBehavior,
    UnsupportedOp,
)
from .function import Function
from .program import Program, load
from .registry import (
    Emulated,
    Executable,
    OutOfRange,
    executes,
    external,
    register_interpreter_functions,
)

__all__ = [
    "ArgumentError",
    "CheckFailure",
    "Emulated",
    "Executable",
    "ExecutionError",
    "ExecutorError",
    "Function",
    "MalformedProgram",
    "OutOfRange",
    "Program",
    "UndefinedBehavior",
    "UnsupportedOp",
    "executes",
    "external",
    "load",
    "register_interpreter_functions",
]
