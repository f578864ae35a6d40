"""A function's control flow, laid out on one line of numbered points.

A *scope* is a stretch that runs from its first point to its last: a block, or an edge between
blocks. A *construct* is an op with regions. It stands in one scope and holds others. A walk jumps
over every construct in which nothing happens to its subject, so its cost depends on that subject's
uses, not on the length of the function.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

# Points from the first to the last, both included.
Segment = tuple[int, int]


@dataclass(eq=False, slots=True)
class TimeScope:
    construct: "Construct | None"
    first: int = 0
    last: int = 0
    predecessors: list[int] = field(default_factory=list[int])
    successors: list[int] = field(default_factory=list[int])


@dataclass(eq=False, slots=True)
class Construct:
    """Control goes from `begin` to one of `entries`, and from one of `exits` to `end`."""

    scope: TimeScope
    begin: int
    end: int = 0
    is_loop: bool = False
    entries: list[int] = field(default_factory=list[int])
    exits: list[int] = field(default_factory=list[int])

    def link(self, source: TimeScope | None, target: TimeScope | None) -> None:
        """Let control pass between two finished scopes. None is the construct's begin or end."""
        (source.successors if source else self.entries).append(target.first if target else self.end)
        (target.predecessors if target else self.exits).append(
            source.last if source else self.begin
        )


class Timeline:
    def __init__(self) -> None:
        self._scopes: list[TimeScope] = []

    def __len__(self) -> int:
        return len(self._scopes)

    def point(self, scope: TimeScope) -> int:
        self._scopes.append(scope)
        return len(self._scopes) - 1

    def open(self, construct: Construct | None) -> TimeScope:
        scope = TimeScope(construct)
        scope.first = self.point(scope)
        return scope

    def close(self, scope: TimeScope) -> None:
        scope.last = self.point(scope)

    def leading_to(self, goals: Iterable[int], barriers: Iterable[int]) -> list[Segment]:
        """The points from which a goal is reached with no barrier in between."""
        goals = set(goals)
        stops = sorted(goals.union(barriers))
        segments = [(goal, goal) for goal in goals]
        pending = [goal - 1 for goal in goals]
        seen: set[int] = set()
        while pending:
            if (point := pending.pop()) in seen:
                continue
            seen.add(point)
            scope = self._scopes[point]
            index = bisect_right(stops, point) - 1
            if index < 0 or stops[index] < scope.first:
                segments.append((scope.first, point))
                pending += scope.predecessors
            elif construct := self._construct_around(stops[index], scope):
                segments.append((construct.end, point))
                pending += construct.exits
            else:
                segments.append((stops[index], point))
        return merged(segments)

    def following(self, origins: Iterable[int], barriers: Iterable[int]) -> list[Segment]:
        """The points that are reached from an origin with no barrier in between."""
        origins = set(origins)
        stops = sorted(origins.union(barriers))
        segments = [(origin, origin) for origin in origins]
        pending = [origin + 1 for origin in origins]
        seen: set[int] = set()
        while pending:
            if (point := pending.pop()) in seen:
                continue
            seen.add(point)
            scope = self._scopes[point]
            index = bisect_left(stops, point)
            if index == len(stops) or stops[index] > scope.last:
                segments.append((point, scope.last))
                pending += scope.successors
            elif construct := self._construct_around(stops[index], scope):
                segments.append((point, construct.begin))
                pending += construct.entries
            elif point < stops[index]:
                segments.append((point, stops[index] - 1))
        return merged(segments)

    def constructs_around(self, point: int) -> Iterator[Construct]:
        """From the innermost on."""
        construct = self._scopes[point].construct
        while construct is not None:
            yield construct
            construct = construct.scope.construct

    def _construct_around(self, point: int, scope: TimeScope) -> Construct | None:
        """The construct of `scope` that holds `point`; None if the point is the scope's own."""
        construct, inner = None, self._scopes[point]
        while inner is not scope:
            construct = inner.construct
            assert construct is not None
            inner = construct.scope
        return construct


def merged(segments: Iterable[Segment]) -> list[Segment]:
    """The same points as sorted segments with gaps between them."""
    result: list[Segment] = []
    for first, last in sorted(segments):
        if not result or first > result[-1][1] + 1:
            result.append((first, last))
        elif last > result[-1][1]:
            result[-1] = (result[-1][0], last)
    return result


def intersection(left: Sequence[Segment], right: Sequence[Segment]) -> list[Segment]:
    result: list[Segment] = []
    i = j = 0
    while i < len(left) and j < len(right):
        first, last = max(left[i][0], right[j][0]), min(left[i][1], right[j][1])
        if first <= last:
            result.append((first, last))
        if left[i][1] == last:
            i += 1
        else:
            j += 1
    return result


def covers(segments: Sequence[Segment], point: int) -> bool:
    index = bisect_left(segments, (point + 1,)) - 1
    return index >= 0 and point <= segments[index][1]
