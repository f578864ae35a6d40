"""Offsets for blocks of bytes, so that two that are in use at once never overlap."""

from collections.abc import Collection, Sequence
from heapq import heappop, heappush
from importlib import import_module
from itertools import accumulate
from typing import NamedTuple

from ....analysis.buffers.timeline import Segment
from .packing import Request, pack

SOLVERS = ("greedy", "omnimalloc")
DEFAULT_TIME_BUDGET = 10.0
# The greedy packer looks at about this many pairs of blocks in all.
MAX_PAIRS = 2_000_000
MAX_RETRIES = 30


class ByteBlock(NamedTuple):
    """`size` bytes that are in use during `busy`, which is sorted and not empty.

    It may also start at the very byte of one of its `partners`, by number: an op works in place.
    """

    busy: Sequence[Segment]
    size: int
    alignment: int
    partners: Collection[int] = ()


def aligned(number: int, alignment: int) -> int:
    """`number`, rounded up to a multiple of `alignment`."""
    return -(-number // alignment) * alignment


def pack_greedily(blocks: Sequence[ByteBlock]) -> list[int]:
    """An offset for each block."""
    return min(_greedy_answers(blocks), key=lambda offsets: _height(blocks, offsets))


def _height(blocks: Sequence[ByteBlock], offsets: Sequence[int]) -> int:
    return max((at + block.size for block, at in zip(blocks, offsets, strict=True)), default=0)


def _greedy_answers(blocks: Sequence[ByteBlock]) -> list[list[int]]:
    """First fit, in a few orders. Each is tried again with its highest block moved to the front."""
    if not blocks or (rivals := _rivals(blocks)) is None:
        return [_slots_in_a_row(blocks)]
    numbers = range(len(blocks))
    times = [sum(last - first + 1 for first, last in block.busy) for block in blocks]
    orders = [
        sorted(numbers, key=lambda n: (-blocks[n].size, -times[n])),
        sorted(numbers, key=lambda n: -blocks[n].size * times[n]),
        sorted(numbers, key=lambda n: -times[n]),
        sorted(numbers, key=lambda n: blocks[n].busy[0]),
    ]
    work = len(orders) * (sum(map(len, rivals)) + 10 * len(blocks))
    answers: list[list[int]] = []
    for order in orders:
        for _ in range(1 + min(MAX_RETRIES, MAX_PAIRS // work)):
            answers.append(offsets := _first_fit(blocks, rivals, order))
            highest = max(order, key=lambda n, at=offsets: at[n] + blocks[n].size)
            if highest == order[0]:
                break
            order.remove(highest)
            order.insert(0, highest)
    return answers


def _rivals(blocks: Sequence[ByteBlock]) -> list[set[int]] | None:
    """For each block, those that are in use at the same time. None if there are too many."""
    rivals = [set[int]() for _ in blocks]
    active: list[tuple[int, int]] = []
    pairs = 0
    for (first, last), number in sorted((s, n) for n, b in enumerate(blocks) for s in b.busy):
        while active and active[0][0] < first:
            heappop(active)
        if (pairs := pairs + len(active)) > MAX_PAIRS // 4:
            return None
        for _, other in active:
            rivals[number].add(other)
            rivals[other].add(number)
        heappush(active, (last, number))
    return rivals


def _first_fit(blocks: Sequence[ByteBlock], rivals: list[set[int]], order: list[int]) -> list[int]:
    placed: dict[int, tuple[int, int]] = {}
    for number in order:
        _, size, alignment, partners = blocks[number]
        taken = sorted((*placed[other], other) for other in rivals[number] if other in placed)
        shared = (
            at
            for at, _, other in taken
            if other in partners and at % alignment == 0
            if all(
                end <= at or at + size <= start or (start == at and n in partners)
                for start, end, n in taken
            )
        )
        if (offset := next(shared, None)) is None:
            offset = 0
            for start, end, _ in taken:
                if offset + size <= start:
                    break
                offset = max(offset, aligned(end, alignment))
        placed[number] = offset, offset + size
    return [placed[number][0] for number in range(len(blocks))]


def _slots_in_a_row(blocks: Sequence[ByteBlock]) -> list[int]:
    """Less tight, but it takes O(n log n) time however many blocks are in use at once."""
    alignment = max((block.alignment for block in blocks), default=1)
    order = sorted(range(len(blocks)), key=lambda number: blocks[number].busy[0])
    requests = [Request(blocks[n].busy[0][0], blocks[n].busy[-1][1], blocks[n].size) for n in order]
    capacities, slots = pack(requests)
    starts = [0, *accumulate(aligned(capacity, alignment) for capacity in capacities)]
    return [starts[slot] for _, slot in sorted(zip(order, slots, strict=True))]


def pack_by_omnimalloc(blocks: Sequence[ByteBlock], time_budget: float) -> list[int]:
    """The best offsets that OmniMalloc's branch and bound finds in `time_budget` seconds.

    It knows no partners, gaps in time or alignment, so sizes count in units of the largest one.
    """
    omnimalloc = import_module("omnimalloc")
    unit = max((block.alignment for block in blocks), default=1)
    problem = tuple(
        omnimalloc.Allocation(id=n, size=-(-size // unit), start=busy[0][0], end=busy[-1][1] + 1)
        for n, (busy, size, _, _) in enumerate(blocks)
        if size
    )
    solver = import_module("omnimalloc.allocators").SupermallocAllocator(timeout=time_budget)
    offsets = {placed.id: placed.offset * unit for placed in solver.allocate(problem)}
    return [offsets.get(number, 0) for number in range(len(blocks))]
