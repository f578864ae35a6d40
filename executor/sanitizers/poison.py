"""When an op makes poison, as MLIR defines it. Each condition is Python, for scalars or arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ...dialects.types import element_type_of, width_of
from ...semantics.integer_ops import integer_operation
from ..codegen.writer import Writer
from ..ops.arith import bits, signed
from ..runtime.shadows import compact

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*"}
_SHIFTS = ("shl", "shrs", "shru")
_FLOAT_TO_INTEGER = ("arith.fptosi", "arith.fptoui")
REASONS = {
    "shift": "the shift is by the width or more",
    "range": "the integer cannot hold the number",
    "nsw": "it overflows under nsw",
    "nuw": "it overflows under nuw",
    "exact": "it is not exact",
    "nnan": "an operand or the result is NaN under nnan",
    "ninf": "an operand or the result is infinite under ninf",
}


def causes(op: Operation) -> list[str]:
    """The keys of `REASONS` for which the op can make poison from defined operands."""
    flags = {
        str(flag.value)
        for name in ("overflowFlags", "fastmath")
        for flag in getattr(op.properties.get(name), "data", ())
    }
    if "isExact" in op.properties:
        flags.add("exact")
    if op.name in _FLOAT_TO_INTEGER:
        flags.add("range")
    if integer_operation(op) in _SHIFTS and not _is_small_constant(op.operands[1]):
        flags.add("shift")
    return [cause for cause in REASONS if cause in flags]


def _is_small_constant(amount: SSAValue) -> bool:
    owner = amount.owner
    if not isinstance(owner, Operation) or not owner.name.endswith(".constant"):
        return False
    value = owner.properties["value"]
    return isa(value, IntegerAttr) and 0 <= value.value.data < bits(amount)


def conditions(op: Operation, w: Writer, *, on_arrays: bool) -> Iterator[tuple[str, str]]:
    """For each cause, its words and where it holds. The op's results are defined already."""
    for cause in causes(op):
        if cause in ("nnan", "ninf"):
            values = (*op.operands, *op.results)
            floats = [w.name(each) for each in values if not width_of(element_type_of(each.type))]
            test = "({0} != {0})" if cause == "nnan" else "np.isinf({0})"
            condition = " | ".join(map(test.format, dict.fromkeys(floats)))
        elif cause == "range":
            condition = _out_of_range(op, w, on_arrays)
        else:
            condition = _on_integers(cause, op, w, on_arrays)
        yield REASONS[cause], condition


def _out_of_range(op: Operation, w: Writer, on_arrays: bool) -> str:
    count, source = 2.0 ** bits(op.results[0]), w.name(op.operands[0])
    low = -count / 2 if op.name == "arith.fptosi" else 0.0
    whole = f"np.trunc({source}.astype(f64))" if on_arrays else f"np.trunc(f64({source}))"
    return f"np.logical_not(({whole} >= {low}) & ({whole} < {low + count}))"


def _on_integers(cause: str, op: Operation, w: Writer, on_arrays: bool) -> str:
    operation, width = integer_operation(op) or "", bits(op.operands[0])
    values = (*op.operands, op.results[0])
    *operands, result = (signed(value, w, on_arrays) for value in values)

    def apply(name: str, left: str) -> str:
        call = f"{name}({left}, {operands[1]}, {width})"
        return f"elementwise.narrow(elementwise.{call}, {max(width, 2)})" if on_arrays else call

    if cause == "shift":
        return f"({operands[1]} < 0) | ({operands[1]} >= {width})"
    if operation in _SHIFTS:
        # Nothing was lost if the opposite shift gives the operand back.
        back = {"exact": "shl", "nsw": "shrs", "nuw": "shru"}[cause]
        return "False" if width == 1 else f"{apply(back, result)} != {operands[0]}"
    if cause == "exact":
        return f"{apply('rem' + operation[-1], operands[0])} != 0"
    numbers = [*operands, result]
    if on_arrays:
        widen = "indices" if width <= 32 else "unbounded"
        numbers = [f"elementwise.{widen}({number})" for number in numbers]
    if cause == "nuw":
        rows = zip(numbers, values, strict=True)
        numbers = [f"({number} % {1 << bits(value)})" for number, value in rows]
    differs = f"{f' {_SYMBOLS.get(operation)} '.join(numbers[:-1])} != {numbers[-1]}"
    return f"exact({differs}, 192)" if w.is_native and not on_arrays else differs


def may_be_made(flags: Sequence[str], combiner: str, count: int, total: Any, *sources: Any) -> bool:
    """Whether some step of a reduction of `count` steps may have met one of these causes.

    `sources` are the initial values, then what was combined, or for a contraction its factors.
    """
    arrays = [compact(np.asarray(each)) for each in (total, *sources)]
    if arrays[0].dtype.kind not in "biu":
        return not all(np.isfinite(each).all() for each in arrays)
    if combiner not in ("add", "contract") or ("nuw" in flags and min(map(np.min, arrays)) < 0):
        return True
    _, initial, *factors = (max(int(each.max()), -int(each.min())) for each in arrays)
    return initial + count * np.prod(factors, dtype=object) >= 1 << 8 * arrays[0].itemsize - 1
