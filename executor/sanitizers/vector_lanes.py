"""What `uninitialized` and `poison` must know of vector ops, beyond how their lanes move."""

from collections.abc import Iterator

import numpy as np
from xdsl.dialects import vector
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation, SSAValue

from ...dialects.mlir.shapes import ranked_shape
from ...dialects.mlir.vector.memory import GatherOp, ScatterOp
from ...dialects.mlir.vector.positions import POISON_INDEX
from ...dialects.types import width_of
from ...semantics.scalars.meaning import POISON_CAUSES
from ...semantics.vector_access import masks_of
from ..codegen.writer import Writer
from .poison import causes


def observed_vectors(op: Operation) -> list[tuple[SSAValue, str]]:
    """The masks and index vectors of an access, each with what it does there."""
    found = [(mask, "is a mask") for mask in masks_of(op)]
    return [*found, (op.indices, "is an index")] if isinstance(op, GatherOp | ScatterOp) else found


def observed_lanes(op: Operation, value: SSAValue, w: Writer) -> str | None:
    """Which lanes of an observed operand count, if not all: an index counts only if it is set."""
    if isinstance(op, GatherOp | ScatterOp) and value is op.indices:
        return " & ".join(w.names(masks_of(op)))
    return None


def may_make_poison(op: Operation) -> bool:
    """Whether the op has a position that can be -1, or is a reduction under nnan or ninf."""
    if isinstance(op, vector.ShuffleOp):
        return POISON_INDEX in op.mask.get_values()
    if isinstance(op, vector.ExtractOp | vector.InsertOp):
        return not {POISON_INDEX, DYNAMIC_INDEX}.isdisjoint(op.static_position.get_values())
    return isinstance(op, vector.ReductionOp) and bool(causes(op)) and not width_of(op.dest.type)


def poison_conditions(op: Operation, w: Writer) -> Iterator[tuple[str, str]]:
    """For such an op, the words for each cause, and on which lanes of the result it holds."""
    if isinstance(op, vector.ShuffleOp):
        rows = np.array(op.mask.get_values()) == POISON_INDEX
        lanes = rows.reshape(-1, *[1] * len(ranked_shape(op.result)[1:]))
        yield "its mask has -1 for that lane", w.unit.bind("lanes", lanes)
    elif isinstance(op, vector.ExtractOp | vector.InsertOp):
        position = w.mixed(op.static_position.get_values(), op.dynamic_position)
        yield "its position is -1", " or ".join(f"{index} == {POISON_INDEX}" for index in position)
    else:
        source, *others = w.names((*op.operands, *op.results))
        combined = source + "".join(f"[{mask}]" for mask in w.names(masks_of(op)))
        for cause in causes(op):
            test = "np.isnan({}).any()" if cause == "nnan" else "np.isinf({}).any()"
            yield POISON_CAUSES[cause], " or ".join(map(test.format, (combined, *others)))
