"""xDSL's `riscv_debug` runs on xDSL's interpreter, which prints every float as a double."""

from xdsl.ir import Operation

from ...semantics import Gap, Unspecified
from ...verifiers import attach


def _always(value: object) -> bool:
    return True


def _digits_are_open(op: Operation) -> list[Gap]:
    """A register does not tell whether it holds an `f32`, and so how many digits are meant."""
    floats = [n for n, each in enumerate(op.operands) if each.type.name == "riscv.freg"]
    return [Gap("prints a float register", (number,), _always) for number in floats]


attach("riscv_debug.printf", Unspecified(_digits_are_open))
