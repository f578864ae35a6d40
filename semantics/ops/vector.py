"""The result shapes and control flow of the vector dialect, and what its ops observe."""

from collections.abc import Iterator

from xdsl.dialects import vector
from xdsl.ir import Operation

from ...dialects.check import Condition
from ...dialects.mlir.shapes import ranked_shape
from ...dialects.mlir.vector.memory import GatherOp, ScatterOp
from ..definedness import MASK, Observation, Observes, PoisonUnless, indices_among
from ..flow import Edge, Flow, edge
from ..shapes import like_operand
from ..symbols import Symbols
from ..table import add_rule, rule
from ..vector_access import BLOCK_READS, BLOCK_WRITES, masks_of

add_rule(like_operand(1), "vector.transfer_write")
add_rule(like_operand(0), "vector.scatter")


@rule(Flow, "vector.mask")
def mask(op: Operation) -> list[Edge]:
    """The region runs once, and gives the results."""
    body = op.regions[0].block
    return [Edge(None, body), edge(op, body, None, op.results)]


@rule(Observes, "vector.")
def nothing(op: Operation) -> list[Observation]:
    """Only an access observes. Inside a `vector.mask`, it observes that mask too."""
    return []


@rule(Observes, BLOCK_READS, BLOCK_WRITES, "vector.expandload vector.compressstore")
def access(op: vector.LoadOp) -> list[Observation]:
    """Its indices and its masks."""
    return [*indices_among(op.indices), *_masks(op)]


@rule(Observes, "vector.gather vector.scatter")
def indexed_access(op: GatherOp | ScatterOp) -> list[Observation]:
    """Of its vector of indices, only the lanes that are set count."""
    distances = Observation(op.indices, "is an index", masks_of(op))
    return [*indices_among(op.offsets), *_masks(op), distances]


def _masks(op: Operation) -> list[Observation]:
    return [Observation(mask, MASK) for mask in masks_of(op)]


@rule(PoisonUnless, "vector.extract vector.insert")
def position_is_inside(
    op: vector.ExtractOp | vector.InsertOp, terms: Symbols
) -> Iterator[tuple[Condition, str]]:
    """0 <= position < size. A scalable vector has its sizes by the time that this is asked."""
    whole = op.vector if isinstance(op, vector.ExtractOp) else op.dest
    position = terms.mixed(op.static_position, op.dynamic_position)
    for index, size in zip(position, ranked_shape(whole), strict=False):
        yield index.is_index_of(size), "its position is out of range"
