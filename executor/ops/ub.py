"""The ub dialect. `ub.unreachable` ends a block, and is written with its region."""

from xdsl.ir import Operation

from ...dialects.types import is_memref, is_shaped, shape_of
from ..codegen.emitters import Storage, emits
from ..codegen.writer import Writer, tuple_of


def _is_scalar(op: Operation) -> bool:
    return not is_shaped(op.results[0].type)


@emits("ub.poison", native=_is_scalar, lanes=_is_scalar, storage=Storage.CONSTANT)
def poison(op: Operation, w: Writer) -> None:
    """Any value would do, and this one is zero. A dynamic size is 0 too."""
    [result] = op.results
    if _is_scalar(op) or is_memref(result.type):
        return w.define_zeros(op)
    sizes = tuple_of(max(size, 0) for size in shape_of(result.type) or ())
    w.define(result, f"memory.splat(0, {sizes}, {w.dtype(result.type)})")


@emits("ub.unreachable")
def unreachable(op: Operation, w: Writer) -> None:
    """Its check has failed already. Not even a run that keeps going has anywhere to go."""
    w.line("raise ValueError('the program has reached what it calls unreachable')")
