"""Finds the op that makes a NaN from operands that are neither NaN nor undefined."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.types import element_type_of, is_memref, is_shaped, width_of
from ...semantics.nans import CombinesFloats, MakesNoNaN, OnlyRounds
from ...semantics.table import rule_of
from ..codegen.hooks import ArrayReduction, Sanitizer
from ..codegen.unit import Unit
from ..codegen.writer import Writer, tuple_of
from ..reports import Finding
from ..runtime.elementwise import Array
from ..runtime.shadows import compact
from .observed import is_elementwise
from .states import States


def may_make_nan(op: Operation) -> bool:
    """Whether an elementwise op can give a NaN though no operand is one."""
    if not (op.results and op.operands and _is_float(op.results[0]) and is_elementwise(op)):
        return False
    # A format without infinities gives NaN for what is too large.
    has_infinity = not element_type_of(op.results[0].type).name.endswith(("FN", "FNUZ"))
    return not has_infinity if rule_of(op, OnlyRounds) else not rule_of(op, MakesNoNaN)


def has_nan(values: Any) -> bool:
    """Whether one of the elements is NaN."""
    values = compact(values)
    return bool(np.any(values != values))


class NaNs(Sanitizer):
    """Looks at each result for a NaN, and only if there is one, at the operands."""

    def __init__(self, states: States, unit: Unit) -> None:
        self._states = states
        self._name = unit.bind("nans", self)
        self._found: tuple[list[int], int, list[Any]] = [], 0, []

    def watches(self, op: Operation) -> bool:
        return may_make_nan(op)

    def after(self, op: Operation, w: Writer) -> None:
        for result in op.results if self.watches(op) else ():
            name, values = w.name(result), (*op.operands, result)
            on_arrays = bool(w.lanes) or any(_needs_numpy(value) for value in values)
            state = self._states.merged(op.operands, w, on_arrays=on_arrays)
            if not on_arrays:
                self._check_scalar(name, w.names(op.operands), op.operands, state, w)
                continue
            operands = tuple_of(map(w.typed, op.operands))
            with w.under(f"if {self._name}.any({name}):"):
                is_new = f"{self._name}.new({name}, {state or 0}, *{operands})"
                if w.lanes:
                    w.doubt(is_new)
                else:
                    w.report(f"{self._name}.note({is_new}, *{operands})", self._describe_array, [])

    def _check_scalar(
        self,
        result: str,
        names: Sequence[str],
        operands: Sequence[SSAValue],
        state: str | None,
        w: Writer,
    ) -> None:
        are_floats = [_is_float(operand) for operand in operands]
        rows = list(zip(names, are_floats, strict=True))
        tests = [
            f"{result} != {result}",
            *dict.fromkeys(f"{name} == {name}" for name, is_float in rows if is_float),
            *([f"not {state}"] if state else []),
        ]
        # A report takes integers, so a float goes as its bits.
        values = [f"np.float64({n}).view(np.int64)" if is_float else n for n, is_float in rows]
        w.report(" and ".join(tests), partial(_describe_scalar, are_floats), values)

    def derive(self, text: str, template: str, sources: Sequence[str], w: Writer) -> str:
        """A result that depends on several elements has a NaN of its own if none of them is one."""
        op = w.place.op
        values = [each for each in (*op.results, *op.operands) if _is_float(each, in_memory=True)]
        is_computed = text != template.format(*sources, dtype="") and "{dtype}" not in template
        if not (values and is_computed) or w.lanes:
            return text
        combines = rule_of(op, CombinesFloats)
        if combines is not None and combines.on_scalars:
            text = w.let("combined", text)
            self._check_scalar(text, sources, values[:1] * 2, self._states.of(text), w)
        elif combines is not None:
            text = w.let("result", text)
            marks = (f"{self._name}.marks({source})" for source in sources)
            excused = f"({self._states.of(text) or 0}) | {template.format(*marks)}"
            with w.under(f"if {self._name}.any({text}):"):
                is_new = f"{self._name}.new({text}, {excused})"
                w.report(f"{self._name}.note({is_new})", self._describe_array, [])
        return text

    def reduced(self, reduction: ArrayReduction, w: Writer) -> None:
        if any(map(self.watches, reduction.ops)):
            w.doubt(f"{self._name}.may_be_new({reduction.arguments()})")

    any = staticmethod(has_nan)

    @staticmethod
    def marks(values: Any) -> Array:
        """1 for each NaN, and 0 for the rest."""
        return np.asarray(values != values, np.int32)

    @staticmethod
    def new(result: Any, state: Any, *operands: Any) -> Array:
        """Where `result` is NaN though it is defined, and no operand is NaN."""
        is_new = (result != result) & (state == 0)
        for operand in operands:
            is_new = is_new & (operand == operand)
        return np.asarray(is_new)

    def may_be_new(self, combiner: str, count: int, total: Any, *sources: Any) -> bool:
        """Whether a reduction may have made a NaN. A sum needs an infinity for that."""
        if not self.any(total):
            return False
        sizes = (np.abs(compact(np.asarray(each))).astype(np.float64) for each in sources)
        initial, *factors = (np.fmax.reduce(each, None, initial=0) for each in sizes)
        bound = np.asarray(2 * (initial + count * np.prod(factors))).astype(total.dtype)
        return combiner == "mul" or not np.isfinite(bound)

    def note(self, is_new: Array, *operands: Any) -> bool:
        """Whether there is a new NaN. The report will show the first."""
        if not is_new.any():
            return False
        position = np.unravel_index(is_new.argmax(), is_new.shape)
        values = [np.broadcast_to(operand, is_new.shape)[position] for operand in operands]
        self._found = list(map(int, position)), int(is_new.sum()), values
        return True

    def _describe_array(self) -> Finding:
        position, count, operands = self._found
        parts = [f"element {position}"] if position else []
        if operands:
            parts.append(_from(operands))
        if count > 1:
            parts.append(f"and {count - 1} more")
        values = {"count": count, **{f"index{d}": index for d, index in enumerate(position)}}
        return Finding("nan", "a NaN is made", ", ".join(parts), values)


def _describe_scalar(are_floats: Sequence[bool], *words: int) -> Finding:
    rows = zip(words, are_floats, strict=True)
    operands = [np.int64(word).view(np.float64) if is_float else word for word, is_float in rows]
    return Finding("nan", "a NaN is made", _from(operands))


def _from(operands: Sequence[Any]) -> str:
    numbers = (np.asarray(operand).item() for operand in operands)
    texts = (str(n) if isinstance(n, int) else f"{n:.9g}" for n in numbers)
    return f"from {' and '.join(texts)}"


def _is_float(value: SSAValue, *, in_memory: bool = False) -> bool:
    type = element_type_of(value.type)
    is_number = width_of(type) is None and type.name != "function"
    return is_number and (in_memory or not is_memref(value.type))


def _needs_numpy(value: SSAValue) -> bool:
    return is_shaped(value.type) or value.type.name == "complex"
