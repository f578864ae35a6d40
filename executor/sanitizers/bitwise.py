"""Writes the calls that follow an uninitialized integer by the bit."""

from collections.abc import Sequence

from xdsl.ir import Operation

from ...dialects.types import element_type_of, width_of
from ...semantics.integer_ops import integer_operation
from ..codegen.unit import Unit
from ..codegen.writer import Writer
from ..ops.arith import bits, signed
from ..runtime import partial_bits


class Bitwise:
    """Only a module in which some bits of such an integer can get defined has one."""

    def __init__(self, unit: Unit) -> None:
        self.table = unit.bind("bits", partial_bits.new_table())
        unit.namespace |= {helper.__name__: helper for helper in partial_bits.NATIVE_HELPERS}
        unit.namespace["partial_bits"] = partial_bits

    def of_op(
        self, op: Operation, states: Sequence[str | None], merged: str, w: Writer, on_arrays: bool
    ) -> str:
        """The state of an elementwise op's results. `merged` is the greatest of `states`."""
        if not any(width_of(element_type_of(type)) for type in op.operand_types):
            return merged
        operation, widths = integer_operation(op), (bits(op.operands[0]), bits(op.results[0]))
        if not is_followed(operation, widths):
            return self.whole(merged, on_arrays=on_arrays)
        values = [signed(operand, w, on_arrays) for operand in op.operands]
        return self.result(operation, widths, values, states, on_arrays=on_arrays)

    def result(
        self,
        operation: str | None,
        widths: tuple[int, int],
        values: Sequence[str],
        states: Sequence[str | None],
        *,
        on_arrays: bool,
    ) -> str:
        """The state of an operation that `is_followed`, on one or two signed integers."""
        columns = [f"{value}, {state or 0}" for value, state in zip(values, states, strict=True)]
        if len(columns) == 1:
            columns.append("0, 0")
        number = partial_bits.NAMES.index(operation)
        arguments = f"{self.table}, {number}, {widths}, {', '.join(columns)}"
        if on_arrays:
            return f"partial_bits.result_states({arguments})"
        return f"(result_state({arguments}) if {' or '.join(filter(None, states))} else 0)"

    def whole(self, state: str, *, on_arrays: bool) -> str:
        """The state, after a computation that may mix the bits."""
        return f"partial_bits.all_whole({state})" if on_arrays else f"whole({state})"


def is_followed(operation: str | None, widths: tuple[int, int]) -> bool:
    """Whether each bit of the result comes from one bit of each operand."""
    return operation in partial_bits.NAMES and max(widths) <= partial_bits.WIDEST
