"""Finds chains of structured ops on tensors that one pass over memory can compute.

A chain has one box of loops. Each of its values is *full*, with an element at every point, or has
one element for each *row*, as the result of a reduction along the last loop does. So a softmax or
a layer norm is one chain, and so is a bias with its activation.

The whole chain runs at its last op. That changes no outcome, since a link has no checks left, and
since the chain ends before any other op reads its elements or could overwrite its inputs. The
checks before each link have made sure that the sizes agree.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from math import prod
from typing import cast

from xdsl.dialects.tensor import ExpandShapeOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr

from ....dialects.check import RequireOp
from ....dialects.types import is_memref, is_tensor, shape_of
from ....semantics.symbols import groups_of
from ...codegen.emitters import emitter_of
from ...codegen.outlining import free_values
from ...runtime.reductions import COMBINERS
from .iteration import BodyOperand, Iteration, iteration_of
from .recurrences import READS, Recurrence, has_checks, plan_lanes

_FEWEST_ELEMENTS = 1 << 15
"""Smaller tensors stay in the cache anyway."""


class Extent(Enum):
    FULL = auto()
    ROW = auto()


@dataclass(frozen=True, eq=False)
class Link:
    """An op that maps elements, or reduces along its last loop."""

    iteration: Iteration
    ops: list[Operation]
    """The part of its body that the result needs."""
    reads: list[BodyOperand]
    recurrence: Recurrence

    @property
    def result(self) -> SSAValue:
        assert self.recurrence.output.result is not None
        return self.recurrence.output.result


@dataclass(eq=False)
class Chain:
    rank: int
    links: list[Link] = field(default_factory=list[Link])
    extents: dict[SSAValue, Extent] = field(default_factory=dict[SSAValue, Extent])
    """Of each value that the chain computes."""
    renamed: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])
    """Each row value that is another one with a last dimension of size 1 added."""
    full_inputs: set[SSAValue] = field(default_factory=set[SSAValue])

    def exports(self) -> list[SSAValue]:
        """The values whose elements an op outside the chain reads."""
        inside = {link.iteration.op for link in self.links} | {v.owner for v in self.renamed}
        return [
            value
            for value in self.extents
            if any(u.operation not in inside and _reads_elements(u.operation) for u in value.uses)
        ]


def _reads_elements(op: Operation) -> bool:
    if isinstance(op, RequireOp):
        return any(atom.kind in ("element", "repeat", "product") for atom in op.requirement.atoms())
    return op.name not in ("tensor.dim", "tensor.rank")


def _extent(access: BodyOperand, iteration: Iteration) -> Extent | None:
    """Whether the operand lies along the loops in their order: all of them, or all but the last."""
    sizes, lengths = shape_of(access.value.type) or (), iteration.lengths
    is_unit = [
        e == AffineConstantExpr(0) and n == 1
        for e, n in zip(access.map.results, sizes, strict=True)
    ]
    follows = [
        index == AffineDimExpr(k) or (is_unit[k] and lengths[k : k + 1] == ["1"])
        for k, index in enumerate(access.map.results)
    ]
    if len(sizes) == len(lengths) and all(follows):
        return Extent.FULL
    rows = len(lengths) - 1
    is_row = len(sizes) in (rows, rows + 1) and all(follows[:rows]) and all(is_unit[rows:])
    return Extent.ROW if is_row else None


def _loops_of(access: BodyOperand) -> set[int] | None:
    """The loops along which the operand varies, if it is a plain view for any lengths."""
    loops: set[int] = set()
    for index, size in zip(access.map.results, shape_of(access.value.type) or (), strict=True):
        if isinstance(index, AffineDimExpr) and index.position not in loops:
            loops.add(index.position)
        elif not (isinstance(index, AffineConstantExpr) and 0 <= index.value < size):
            return None
    return loops


def _link(op: Operation) -> Link | None:
    if not (op.name.startswith("linalg.") and op.results) or any(
        is_memref(value.type) for value in op.operands
    ):
        return None
    iteration = iteration_of(op, lambda _: "array", _static_length)
    if iteration is None or not iteration.lengths:
        return None
    plan = plan_lanes(iteration, skips_unused=True)
    if plan is None or plan.swept or len(plan.stages) != 1 or len(plan.recurrences) != 1:
        return None
    [recurrence], ops = plan.recurrences, list(plan.ops())
    reads = [a for a in (*iteration.inputs, *iteration.outputs) if a.argument in plan.used]
    if recurrence.axes:
        is_plain = (
            recurrence.combiner in COMBINERS
            and _extent(recurrence.output, iteration) is Extent.ROW
            and recurrence.output not in reads
        )
        reads.append(recurrence.output)
    else:
        # An op that only passes elements on gives a view, which costs nothing.
        is_plain = recurrence.values[0].owner in ops and (
            _extent(recurrence.output, iteration) is Extent.FULL
        )
    loops = [_loops_of(access) for access in reads]
    varying = {k for k, length in enumerate(iteration.lengths) if length != "1"}
    is_link = (
        is_plain
        and None not in loops
        and any(each is not None and each >= varying for each in loops)
        and not any(each.regions or each.name in READS or has_checks(each) for each in ops)
        and not any(value in plan.used for value, _ in iteration.indices())
        and not any(is_tensor(value.type) for each in ops for value in each.operands)
    )
    return Link(iteration, ops, reads, recurrence) if is_link else None


def _static_length(value: SSAValue, dimension: int) -> str:
    size = (shape_of(value.type) or ())[dimension]
    return str(size) if size >= 0 else "dynamic"


def _fit(link: Link, chain: Chain) -> Extent | None:
    """Whether the link's loops are the chain's, or those of its rows."""
    iteration = link.iteration
    pairs = {
        (chain.extents[access.value], _extent(access, iteration))
        for access in link.reads
        if access.value in chain.extents
    }
    if pairs == {(Extent.ROW, Extent.FULL)}:
        return None if link.recurrence.axes else Extent.ROW
    has_same_rows = (Extent.FULL, Extent.FULL) in pairs or any(
        access.value in chain.full_inputs and _extent(access, iteration) is Extent.FULL
        for access in link.reads
    )
    is_aligned = pairs <= {(Extent.FULL, Extent.FULL), (Extent.ROW, Extent.ROW)}
    return Extent.FULL if has_same_rows and is_aligned else None


def _adds_unit_dimension(op: Operation, chain: Chain) -> bool:
    if op.name != "tensor.expand_shape" or chain.extents.get(op.operands[0]) is not Extent.ROW:
        return False
    before, after = shape_of(op.operands[0].type), shape_of(op.results[0].type)
    # Were the new dimension not the last, a dynamic size could be split in two.
    groups = groups_of(cast(ExpandShapeOp, op).reassociation)
    return (
        before is not None
        and after == (*before, 1)
        and len(before) + 1 == chain.rank
        and all(len(group) == 1 for group in groups[:-1])
    )


def _may_overwrite_tensors(op: Operation) -> bool:
    """An update in place does, and so may whatever is handed a tensor or a buffer's memory."""
    if op.regions and iteration_of(op, lambda _: "array", _static_length) is None:
        return True
    return any(
        inner.name.startswith("func.")
        or any(is_memref(value.type) for value in inner.operands)
        or (emitter := emitter_of(inner)) is None
        or emitter.updates is not None
        for inner in op.walk()
    )


class _Finder:
    def __init__(self) -> None:
        self.chains: list[Chain] = []
        self._open: dict[SSAValue, Chain] = {}
        self.order: dict[Operation | Block, int] = {}

    def visit(self, op: Operation) -> None:
        self.order[op] = len(self.order)
        if (link := _link(op)) is not None:
            self._add(link)
        elif (
            op.operands
            and (chain := self._open.get(op.operands[0]))
            and _adds_unit_dimension(op, chain)
        ):
            chain.renamed[op.results[0]] = op.operands[0]
            chain.extents[op.results[0]] = Extent.ROW
            self._open[op.results[0]] = chain
        elif self._open and _may_overwrite_tensors(op):
            self._open.clear()
        elif self._open and _reads_elements(op):
            self._close(self._chains_of(free_values(op)))

    def _chains_of(self, values: Iterable[SSAValue]) -> list[Chain]:
        return list(dict.fromkeys(self._open[value] for value in values if value in self._open))

    def _close(self, chains: Iterable[Chain]) -> None:
        for chain in chains:
            for value in chain.extents:
                del self._open[value]

    def _add(self, link: Link) -> None:
        fits = {chain: _fit(link, chain) for chain in self._chains_of(a.value for a in link.reads)}
        joined = [chain for chain, fit in fits.items() if fit is Extent.FULL]
        joined = joined or [chain for chain, fit in fits.items() if fit is Extent.ROW][:1]
        self._close(c for c in self._chains_of(link.iteration.op.operands) if c not in joined)
        if joined:
            chain, *others = sorted(joined, key=lambda each: -len(each.links))
        else:
            chain, others = Chain(len(link.iteration.lengths)), []
            self.chains.append(chain)
        for other in others:
            chain.links += other.links
            chain.extents |= other.extents
            chain.renamed |= other.renamed
            chain.full_inputs |= other.full_inputs
            self._open |= dict.fromkeys(other.extents, chain)
            other.links = []
        is_full = fits.get(chain, Extent.FULL) is Extent.FULL
        if is_full:
            chain.full_inputs.update(
                a.value for a in link.reads if _extent(a, link.iteration) is Extent.FULL
            )
        chain.links.append(link)
        chain.extents[link.result] = (
            Extent.FULL if is_full and not link.recurrence.axes else Extent.ROW
        )
        self._open[link.result] = chain


def find_chains(block: Block, taken: Collection[Operation]) -> Iterator[Chain]:
    """The chains among the block's ops that are worth a pass of their own."""
    finder = _Finder()
    for op in block.ops:
        if op not in taken:
            finder.visit(op)
    for chain in finder.chains:
        if all(link.recurrence.axes for link in chain.links):
            continue
        end = finder.order[chain.links[-1].iteration.op]
        for value in [each for each in chain.renamed if finder.order[each.owner] > end]:
            del chain.renamed[value], chain.extents[value]
        lengths = chain.links[0].iteration.lengths
        if "dynamic" in lengths or prod(map(int, lengths)) >= _FEWEST_ELEMENTS:
            yield chain
