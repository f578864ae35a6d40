"""Calls a `riscv_func.func` on xDSL's interpreter, as a 32-bit machine, for `compare`."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import IndexType, ModuleOp, f64, i32
from xdsl.interpreter import Interpreter
from xdsl.interpreters import register_implementations
from xdsl.interpreters.utils.ptr import RawPtr
from xdsl.ir import Attribute, Operation

from ...diagnostics import Diagnostic
from ...dialects.compat.interpreter import interpreter_scalar, is_implemented
from ...executor import CheckFailure, Emulated, OutOfRange
from ...executor.interpreted_checks import add_check_functions
from ...semantics import Function, function_of
from ...verifiers import attach

_GREATEST_INDEX = 1 << 15
"""The original's index has 64 bits. Below this, a product of two is the same in 32."""


def _machine(module: ModuleOp) -> Interpreter:
    interpreter = Interpreter(module, index_bitwidth=32)
    register_implementations(interpreter, Context())
    add_check_functions(interpreter)
    for op in module.walk():
        is_code = op.parent_op() is not None and op.parent_op() is not module
        if is_code and not is_implemented(interpreter, type(op)):
            raise NotImplementedError(f"xDSL's interpreter has no {op.name}")
        if op.name.startswith("riscv.f") and op.name.endswith(".s"):
            raise NotImplementedError(f"xDSL's interpreter does not round {op.name} to f32")
    return interpreter


def _in_register(value: Any, type: Attribute) -> Any:
    array: Any = np.asarray(value)
    if array.dtype.kind in "iu" and array.itemsize == 8 and not isinstance(type, IndexType):
        raise NotImplementedError(f"a register of 32 bits cannot hold the integers of {type}")
    if hasattr(type, "element_type"):
        if not array.flags.c_contiguous:
            raise OutOfRange("a register holds no strides")
        return RawPtr(array.reshape(-1).view(np.uint8).data)
    if array.dtype.kind == "f":
        return interpreter_scalar(float(array), f64)
    if isinstance(type, IndexType) and abs(int(array)) >= _GREATEST_INDEX:
        raise OutOfRange("an index of the machine has 32 bits")
    return interpreter_scalar(int(array), i32)


def _number(value: Any) -> Any:
    if isinstance(value, RawPtr):
        raise NotImplementedError("it returns a pointer")
    return np.asarray(getattr(getattr(value, "value", None), "data", value))


def _run(op: Operation, arguments: Sequence[Any], types: Sequence[Attribute]) -> Any:
    function = cast(Function, function_of(op))
    if len(function.argument_types) != len(arguments):
        raise NotImplementedError("it takes other arguments than the original")
    interpreter = _machine(cast(ModuleOp, op.parent_op()))
    registers = tuple(map(_in_register, arguments, types))
    try:
        results = interpreter.call_op(op, registers)
    except SystemExit as stop:
        # That is how our checks end a run on the interpreter.
        diagnostic = Diagnostic.at(op, "assert", str(stop))
        raise CheckFailure(diagnostic, str(stop), "", {}, ()) from None
    except Exception as error:
        # Its errors do not tell a fault of the program from a gap of its own.
        reason = str(error).partition("\n")[0]
        raise NotImplementedError(f"xDSL's interpreter stopped: {reason}") from None
    return tuple(map(_number, results)) or None


attach("riscv_func.func", Emulated(_run))
