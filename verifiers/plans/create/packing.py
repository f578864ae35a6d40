"""Greedy best fit of requests, each for some bytes over some time, into slots."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

# Packing by size tries each request against each slot.
MAX_TRIALS = 2_000_000


class Request(NamedTuple):
    """`size` bytes from the point `start` to the point `end`, both included."""

    start: int
    end: int
    size: int


class Packing(NamedTuple):
    """The bytes of each slot, and the number of each request's slot."""

    capacities: list[int]
    slots: list[int]


def pack(requests: Sequence[Request]) -> Packing:
    """The smaller of two greedy packings. The requests come sorted by start."""
    packings = [_by_start(requests)]
    if len(requests) * len(packings[0].capacities) <= MAX_TRIALS:
        packings.append(_by_size(requests))
    return min(packings, key=lambda packing: sum(packing.capacities))


def _by_start(requests: Sequence[Request]) -> Packing:
    """Take the smallest free slot that fits, or else enlarge the largest free one."""
    capacities: list[int] = []
    slots: list[int] = []
    free: list[tuple[int, int]] = []  # Capacity and slot, sorted.
    busy: list[tuple[int, int]] = []  # A heap of end and slot.
    for start, end, size in requests:
        while busy and busy[0][0] < start:
            _, slot = heappop(busy)
            insort(free, (capacities[slot], slot))
        if free:
            _, slot = free.pop(min(bisect_left(free, (size, 0)), len(free) - 1))
        else:
            slot = len(capacities)
            capacities.append(0)
        capacities[slot] = max(capacities[slot], size)
        heappush(busy, (end, slot))
        slots.append(slot)
    return Packing(capacities, slots)


def _by_size(requests: Sequence[Request]) -> Packing:
    """Largest request first, each into the smallest slot that is free for all of its time."""
    capacities: list[int] = []
    slots = [0] * len(requests)
    bookings: list[list[Request]] = []
    for index, request in sorted(enumerate(requests), key=lambda pair: -pair[1].size):
        for slot in reversed(range(len(bookings))):
            before = bisect_left(bookings[slot], (request.end + 1,))
            if not before or bookings[slot][before - 1].end < request.start:
                break
        else:
            slot = len(bookings)
            bookings.append([])
            capacities.append(request.size)
        insort(bookings[slot], request)
        slots[index] = slot
    return Packing(capacities, slots)
