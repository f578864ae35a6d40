"""Where an op makes poison: the conditions of its `ScalarSemantics`, as Python."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...semantics.scalars import poison_of
from ...semantics.scalars.meaning import POISON_CAUSES
from ..codegen.writer import Writer
from ..ops.formulas import FormulaWriter
from ..runtime.shadows import compact


def causes(op: Operation) -> list[str]:
    """The causes, such as `nsw`, for which the op can make poison from defined operands."""
    meaning = poison_of(op)
    return [] if meaning is None else list(meaning.poison)


def conditions(op: Operation, w: Writer, *, on_arrays: bool) -> Iterator[tuple[str, str]]:
    """For each cause, its words and where it holds. The op's results are defined already."""
    if (meaning := poison_of(op)) is None:
        return
    writer = FormulaWriter.of(op, w, on_arrays=on_arrays)
    for formula, result in zip(meaning.values, op.results, strict=True):
        writer.computed[formula] = w.typed(result) if on_arrays else w.name(result)
    for cause, condition in meaning.poison.items():
        yield POISON_CAUSES.get(cause, cause), writer.text(condition)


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
