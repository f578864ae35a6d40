"""Code that prints a failed check with its values, for `lower-checks{verbose-level=2}`.

It calls only `putchar` and `fflush` of the C library, and needs no memory: text is passed as
64-bit integers, eight bytes at a time. So it asks of a backend only `arith`, `scf` and `func`.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import FunctionType, IntegerType, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import PassFailedException

from ..diagnostics.render import printable
from ..dialects.check import RequireOp
from ..dialects.check.ops import DETAIL_SLOT
from ..dialects.check.ranges import width_for
from ..dialects.check.terms import ForAll, subconditions
from ..frontend import parse
from .condition_lowering import ConditionLowering, OpBuilder

_TEXT = "__check_print_text"
_INTEGER = "__check_print_i{width}"

_PRINT_TEXT = f"""
func.func private @putchar(i32) -> i32
func.func private @fflush(i64) -> i32
func.func private @{_TEXT}(%text: i64) {{
  %zero = arith.constant 0 : i64
  %is_left = arith.cmpi ne, %text, %zero : i64
  scf.if %is_left {{
    %byte = arith.trunci %text : i64 to i8
    %character = arith.extui %byte : i8 to i32
    %written = func.call @putchar(%character) : (i32) -> i32
    %eight = arith.constant 8 : i64
    %rest = arith.shrui %text, %eight : i64
    func.call @{_TEXT}(%rest) : (i64) -> ()
  }}
  return
}}
"""

# The digits come from the magnitude as an unsigned number, which the least integer has too.
_PRINT_INTEGER = """
func.func private @putchar(i32) -> i32
func.func private @NAME(%number: TYPE) {
  %zero = arith.constant 0 : TYPE
  %is_negative = arith.cmpi slt, %number, %zero : TYPE
  scf.if %is_negative {
    %minus = arith.constant 45 : i32
    %written = func.call @putchar(%minus) : (i32) -> i32
  }
  %negated = arith.subi %zero, %number : TYPE
  %magnitude = arith.select %is_negative, %negated, %number : TYPE
  %ten = arith.constant 10 : TYPE
  %tens = arith.divui %magnitude, %ten : TYPE
  %has_tens = arith.cmpi ne, %tens, %zero : TYPE
  scf.if %has_tens {
    func.call @NAME(%tens) : (TYPE) -> ()
  }
  %ones = arith.remui %magnitude, %ten : TYPE
  %digit = arith.trunci %ones : TYPE to i32
  %character_zero = arith.constant 48 : i32
  %character = arith.addi %character_zero, %digit : i32
  %written = func.call @putchar(%character) : (i32) -> i32
  return
}
"""


class FailurePrinter:
    """Adds the code that prints, and at `finish` the functions that it calls."""

    def __init__(self) -> None:
        self._needed: dict[tuple[ModuleOp, str], None] = {}

    def print_if(
        self, fails: SSAValue, check: RequireOp, heading: str, lowering: ConditionLowering
    ) -> None:
        """Print `heading` and the check's values on one line, where `fails` is true."""
        module = check.parent_op()
        while module is not None and not isinstance(module, ModuleOp):
            module = module.parent_op()
        if module is None:
            raise PassFailedException("verbose-level=2 needs a module to put its functions in")
        self._needed[module, _PRINT_TEXT] = None
        counts = any(atom.kind == "counter" for atom in check.requirement.atoms())
        loops = [part for part in subconditions(check.condition.data) if isinstance(part, ForAll)]

        def line_if(condition: SSAValue, emit: OpBuilder, position: Sequence[SSAValue]) -> None:
            inner = emit.nested()
            self._line(check, heading, replace(lowering, emit=inner, counters=position), module)
            _add_if(condition, emit, inner)

        def step(emit: OpBuilder, is_sought: SSAValue, position: Sequence[SSAValue]) -> SSAValue:
            holds = replace(lowering, emit=emit, counters=position).condition(loops[0].body)
            goes_on = emit.binary(arith.AndIOp, is_sought, holds)
            line_if(emit.binary(arith.XOrIOp, is_sought, goes_on), emit, position)
            return goes_on

        if not (counts and loops):
            return line_if(fails, lowering.emit, ())
        # Only a run that fails looks for the first position at which it does.
        search = lowering.emit.nested()
        limits = replace(lowering, emit=search).limits(loops[0].limits)
        search.fold(limits, search.constant(1, 1), step)
        _add_if(fails, lowering.emit, search)

    def _line(
        self, check: RequireOp, heading: str, lowering: ConditionLowering, module: ModuleOp
    ) -> None:
        emit, values, detail = lowering.emit, dict(check.values.data), check.detail.data
        text, done = heading + (": " if detail else ""), 0
        for slot in DETAIL_SLOT.finditer(detail):
            name, noun = slot.groups()
            text, done = text + detail[done : slot.start()], slot.end()
            value = values.get(name)
            if value is None or value.constant is not None:
                text += replace(check.requirement, detail=slot[0]).describe_statically()
                continue
            _print_text(printable(text), emit)
            width = width_for((value,), lowering.widths)
            number, type = lowering.term(value, width), IntegerType(width)
            as_integer = emit.op(arith.IndexCastOp, type, number) if width == 64 else number
            function = _INTEGER.format(width=width)
            source = _PRINT_INTEGER.replace("NAME", function).replace("TYPE", str(type))
            self._needed[module, source] = None
            emit.add(func.CallOp(function, [as_integer], []))
            text = ""
            if noun:
                _print_text(noun, emit)
                is_one = emit.compare("eq", number, emit.constant(1, width))
                ending = emit.select(is_one, _packed(b"", emit), _packed(b"s", emit))
                emit.add(func.CallOp(_TEXT, [ending], []))
        _print_text(printable(text + detail[done:]) + "\n", emit)
        # The abort that follows would lose what is still buffered, as it is for a pipe.
        emit.add(func.CallOp("fflush", [_packed(b"", emit)], [IntegerType(32)]))

    def finish(self) -> None:
        for module, source in self._needed:
            for function in list(parse(source, "<lower-checks>").ops):
                assert isinstance(function, func.FuncOp)
                present = SymbolTable.lookup_symbol(module, function.sym_name)
                if present is None:
                    function.detach()
                    module.body.block.add_op(function)
                elif _type_of(present) != function.function_type:
                    raise PassFailedException(
                        f"verbose-level=2 calls @{function.sym_name.data} as a func.func of type "
                        f"{function.function_type}, but the module has another symbol of that name"
                    )


def _type_of(op: Operation) -> FunctionType | None:
    return op.function_type if isinstance(op, func.FuncOp) else None


def _add_if(condition: SSAValue, emit: OpBuilder, body: OpBuilder) -> None:
    body.add(scf.YieldOp())
    emit.add(scf.IfOp(condition, [], [body.block]))


def _packed(data: bytes, emit: OpBuilder) -> SSAValue:
    number = int.from_bytes(data, "little", signed=len(data) == 8)
    return emit.once(data, lambda: arith.ConstantOp.from_int_and_width(number, i64)).results[0]


def _print_text(text: str, emit: OpBuilder) -> None:
    data = text.encode(errors="backslashreplace")
    for start in range(0, len(data), 8):
        emit.add(func.CallOp(_TEXT, [_packed(data[start : start + 8], emit)], []))
