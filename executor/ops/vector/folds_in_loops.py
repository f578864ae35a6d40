"""The vector ops that combine lanes, as loops for compiled code. They round as a `Fold` does."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ....dialects.mlir.shapes import element_of
from ....dialects.types import shape_of, width_of
from ....semantics.vector_access import masks_of
from ...codegen.holding import is_narrow, is_vector, lane_count
from ...codegen.lane_loops import each_lane, flat, lane_of, new_vector, set_lane
from ...codegen.writer import Writer
from ...runtime.folds import FoldStep
from ..arith import FLOAT_OPERATIONS, float_literal, scalar_operation
from ..formulas import as_signed

Factors = Sequence[tuple[SSAValue, Sequence[int]]]
"""Each value, with the loops along which it runs."""


def fused(operands: Sequence[str], result: SSAValue, w: Writer) -> str:
    """`left * right + addend`, rounded once. For f16, a double is as good as the exact sum."""
    if is_narrow(result.type):
        return w.rounded(f"fused({', '.join(f'f64({each})' for each in operands)})", result.type)
    return f"fused({', '.join(operands)})"


class _Steps:
    """The scalar code of a `FoldStep`, on numbers of the type of `result`."""

    def __init__(self, combiner: FoldStep, result: SSAValue, w: Writer) -> None:
        self._combiner, self._result, self._w = combiner, result, w
        self._width = width_of(element_of(result))

    def apply(self, kind: str, left: str, right: str) -> str:
        if self._width is None:
            template = FLOAT_OPERATIONS[kind if kind.endswith("f") else f"{kind}f"]
            return self._w.rounded(template.format(f"({left})", f"({right})"), self._result.type)
        operation = kind.removesuffix("i")
        return scalar_operation(operation, f"({left})", f"({right})", self._width, self._w)

    def converted(self, lane: str, source: SSAValue) -> str:
        """Integers are extended as signed."""
        element, target = element_of(source), element_of(self._result)
        if element == target:
            return lane
        number = as_signed(lane, width_of(element) or 0, on_arrays=False)
        if self._width is None:
            return f"{self._w.dtype(target)}({number})"
        return f"wrap(int({number}), {self._width})"

    def step(self, acc: str | None, factors: Sequence[str]) -> str:
        """`acc` combined with a number, or with the product of two."""
        if acc is not None and len(factors) == 2 and self._combiner.is_fused:
            return fused([*factors, acc], self._result, self._w)
        term = self.apply("mul", *factors) if len(factors) == 2 else factors[0]
        return term if acc is None else self.apply(self._combiner.kind, acc, term)

    def neutral(self) -> str:
        number = self._combiner.neutral().item()
        if self._width is None:
            return f"{self._w.dtype(self._result.type)}({float_literal(number)})"
        return str(number)


def fold(
    op: Operation,
    combiner: FoldStep,
    factors: Factors,
    kept: Sequence[int],
    acc: SSAValue | None,
    w: Writer,
) -> None:
    """Combine `acc` with the products of `factors`. The result runs along the loops `kept`."""
    [result], steps = op.results, _Steps(combiner, op.results[0], w)
    lengths = {
        loop: size
        for value, loops in factors
        for loop, size in zip(loops, shape_of(value.type) or (), strict=True)
    }
    reduced = [loop for loop in sorted(lengths) if loop not in kept]
    # Without `acc`, a reduction starts from its first lane that is set.
    started = w.fresh("started") if acc is None and reduced else None
    if is_vector(result.type):
        new_vector(result, w)
        if acc is not None:
            with each_lane([lane_count(result.type)], w) as [number]:
                set_lane(result, number, lane_of(acc, number, w), w)
    else:
        start = w.derived(steps.neutral(), "") if acc is None else w.name(acc)
        w.define_variable(result, start)
    if started:
        w.line(f"{started} = False")
    # With the kept loops inside, the steps do not wait for each other.
    with each_lane([lengths[loop] for loop in (*reduced, *kept)], w) as position:
        indices = dict(zip((*reduced, *kept), position, strict=True))

        def lane(loops: Sequence[int]) -> str:
            return flat([indices[loop] for loop in loops], [lengths[loop] for loop in loops])

        sources = [lane_of(value, lane(loops), w) for value, loops in factors]
        numbers = [steps.converted(s, v) for s, (v, _) in zip(sources, factors, strict=True)]
        old = lane_of(result, lane(kept), w)
        has_old = acc is not None or started is not None
        new = steps.step(old if has_old else None, numbers)
        if started:
            new = f"({new}) if {started} else {numbers[0]}"
        marks = f"max(0, {', '.join('{}' for _ in sources)})"
        is_set = "True"
        for mask in masks_of(op):
            is_set = lane_of(mask, lane(sorted(lengths)), w)
            if has_old:
                new = f"({new}) if {is_set} else {old}"
            # A lane that may or may not count taints the result.
            marks, sources = f"max({marks} if {is_set} else 0, {{}})", [*sources, is_set]
        new = w.derived(new, f"max({marks}, {{}})", *sources, old)
        if is_vector(result.type):
            set_lane(result, lane(kept), new, w)
        else:
            w.assign([old], [new])
        if started:
            w.line(f"{started} |= {is_set}")
