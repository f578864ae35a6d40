"""Lets `xdsl-run` run our checks: `cf.assert`, and the ops of their conditions that it lacks."""

from collections.abc import Callable
from typing import Any

from xdsl.dialects import arith, cf, memref, riscv
from xdsl.dialects.builtin import IntegerAttr, IntegerType
from xdsl.interpreter import (
    Interpreter,
    InterpreterFunctions,
    PythonValues,
    impl,
    impl_external,
    register_impls,
)
from xdsl.interpreters.riscv import RiscvFunctions
from xdsl.ir import Attribute

from ..diagnostics.render import printable
from ..dialects.check.ranges import wrapped
from ..dialects.compat.interpreter import interpreter_scalar, is_implemented
from ..passes.failure_calls import HANDLER, TABLE


def _number(value: Any) -> int:
    return int(value.value.data if isinstance(value, IntegerAttr) else value)


def _stop(message: str) -> SystemExit:
    """Unlike an exception, it reaches the user without the interpreter's print of the module."""
    return SystemExit("\n".join(map(printable, message.split("\n"))))


def _unsigned(value: int) -> int:
    """It orders signed numbers of any width as their bits are ordered."""
    return value % (1 << 512)


def _least_unsigned(left: int, right: int) -> int:
    return min(left, right, key=_unsigned)


def _shifted(value: int, amount: int) -> int:
    return value >> (amount & 63)


def _remainder(dividend: int, divisor: int) -> int:
    """It has the sign of the dividend, and RISC-V makes that the remainder by zero."""
    if divisor == 0:
        return dividend
    magnitude = abs(dividend) % abs(divisor)
    return -magnitude if dividend < 0 else magnitude


_ON_INTEGERS: dict[str, Callable[..., int]] = {
    "arith.extsi": int,
    "arith.trunci": int,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.minui": _least_unsigned,
}
_ON_REGISTERS: dict[str, Callable[..., int]] = {
    "riscv.and": int.__and__,
    "riscv.andi": int.__and__,
    "riscv.or": int.__or__,
    "riscv.ori": int.__or__,
    "riscv.xor": int.__xor__,
    "riscv.xori": int.__xor__,
    "riscv.sra": _shifted,
    "riscv.rem": _remainder,
}


def _on_integers(self: Any, interpreter: Interpreter, op: Any, args: PythonValues) -> PythonValues:
    type: Attribute = op.results[0].type
    width: int = getattr(type, "bitwidth", interpreter.index_bitwidth)
    result = _ON_INTEGERS[op.name](*map(_number, args))
    return (interpreter_scalar(wrapped(result, width), type),)


def _on_registers(self: Any, interpreter: Interpreter, op: Any, args: PythonValues) -> PythonValues:
    numbers = list(map(_number, RiscvFunctions.get_reg_values(interpreter, op.operands, args)))
    if len(numbers) == 1:
        numbers.append(_number(op.immediate))
    width = interpreter.index_bitwidth
    result = interpreter_scalar(
        wrapped(_ON_REGISTERS[op.name](*numbers), width), IntegerType(width)
    )
    return RiscvFunctions.set_reg_values(interpreter, op.results, (result,))


def _assert(self: Any, interpreter: Interpreter, op: Any, args: PythonValues) -> PythonValues:
    if not _number(args[0]):
        raise _stop(op.properties["msg"].data)
    return ()


def _dim(self: Any, interpreter: Interpreter, op: Any, args: PythonValues) -> PythonValues:
    return (interpreter_scalar(args[0].shape[_number(args[1])], op.results[0].type),)


def _failed(self: Any, interpreter: Interpreter, op: Any, args: PythonValues) -> PythonValues:
    messages: Any = interpreter.module.attributes[TABLE]
    raise _stop(messages.data[_number(args[0])].data)


def _jump(self: Any, interpreter: Interpreter, op: Any, args: PythonValues) -> PythonValues:
    if getattr(op.value, "data", None) != HANDLER:
        raise NotImplementedError(f"xDSL's interpreter has no {op.name}")
    number = RiscvFunctions.registers(interpreter)[riscv.Registers.A0.register_name]
    return _failed(self, interpreter, op, (number,))


def add_check_functions(interpreter: Interpreter) -> None:
    """Register those that the interpreter's release does not have."""
    functions = {
        **dict.fromkeys(_ON_INTEGERS, _on_integers),
        **dict.fromkeys(_ON_REGISTERS, _on_registers),
        "cf.assert": _assert,
        "memref.dim": _dim,
        "riscv.directive": _jump,
    }
    methods: dict[str, Any] = {"failed": impl_external(HANDLER)(_failed)}
    for dialect in (arith.Arith, cf.Cf, memref.MemRef, riscv.RISCV):
        for op_class in dialect.operations:
            if op_class.name in functions and not is_implemented(interpreter, op_class):
                methods[op_class.name] = impl(op_class)(functions[op_class.name])
    check_functions = register_impls(type("CheckFunctions", (InterpreterFunctions,), methods))
    interpreter.register_implementations(check_functions())
