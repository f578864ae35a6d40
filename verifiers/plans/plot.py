"""A picture of live ranges against slots and arenas. It needs matplotlib: the `plot` extra."""

from bisect import bisect_right
from collections.abc import Sequence
from os import PathLike
from typing import IO, Any, NamedTuple, cast

from ...analysis.buffers.record import Buffer, WriteKind, reachable
from ...analysis.buffers.timeline import Segment, merged
from ...diagnostics import position_of
from ...diagnostics.diagnostic import function_of
from ...diagnostics.render import printable
from .conflicts import Conflict
from .memory import Cell, Space
from .names import value_name
from .placement import Placement
from .usage import counted_size
from .validate import PlanReport

COLORS = ("#9ecae1", "#a1d99b", "#fdd0a2", "#bcbddc", "#d9d9d9", "#c7e9c0")
CONFLICT = "#d62728"
WIDTH_INCHES = 12
CHARACTERS_ACROSS = 150
MAX_LABELED_ROWS = 60
# Text from the input is never markup, and equal plans give equal files.
STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "plan", "font.size": 8}


class _Panel(NamedTuple):
    """All the slots of a function, or one of its arenas."""

    placement: Placement
    conflicts: list[Conflict]
    spaces: list[Space]


def plot_plan(report: PlanReport, file: str | PathLike[str] | IO[bytes]) -> None:
    """Draw the report's plans as SVG: time across, memory down, and each conflict in red."""
    import matplotlib
    from matplotlib.figure import Figure

    panels = [
        _Panel(placement, conflicts, spaces)
        for placement, conflicts in report.layouts
        for spaces in ([*placement.slots.values()], *([a] for a in placement.arenas.values()))
        if spaces
    ]
    heights = [
        4 if panel.spaces[0].is_arena else 1.2 + 0.35 * min(len(panel.spaces), MAX_LABELED_ROWS)
        for panel in panels
    ]
    with cast(Any, matplotlib).rc_context(STYLE):
        figure: Any = Figure(figsize=(WIDTH_INCHES, sum(heights) or 1), layout="constrained")
        if panels:
            grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
            for (axes,), panel in zip(grid, panels, strict=True):
                _Drawing(axes, panel).draw()
        figure.savefig(file, format="svg", metadata={"Date": None})


class _Drawing:
    def __init__(self, axes: Any, panel: _Panel) -> None:
        self.axes = axes
        self.placement = panel.placement
        self.steps = panel.placement.storage.steps
        self.rows = {space: row for row, space in enumerate(panel.spaces)}
        self.owners = [
            owner for owner, cell in self.placement.cells.items() if cell.space in self.rows
        ]
        self.conflicts = [
            conflict
            for conflict in panel.conflicts
            if self.placement.cells[conflict.victim].space in self.rows
        ]

    def draw(self) -> None:
        self._bars()
        for number, conflict in enumerate(self.conflicts):
            top, height = self._band(conflict.victim)
            if conflict.writer is not None:
                other, other_height = self._band(conflict.writer)
                height = min(top + height, other + other_height) - max(top, other)
                top = max(top, other)
            self.axes.plot(
                self._x(conflict.point),
                top + height / 2,
                marker="X",
                markersize=10,
                color=CONFLICT,
                markeredgecolor="white",
                gid=f"conflict-{number}",
            )
        self._frame()

    def _bars(self) -> None:
        from matplotlib.collections import PolyCollection

        written: dict[Buffer, list[Segment]] = {}
        for write in self.placement.storage.writes:
            if write.kind is not WriteKind.ALLOCATE:
                written.setdefault(write.buffer, []).append((write.point, write.point))
        at_fault = {b for conflict in self.conflicts for b in (conflict.writer, conflict.victim)}
        boxes: list[list[tuple[float, float]]] = []
        faces: list[str] = []
        edges: list[str] = []
        turns: dict[Space, int] = {}
        drawn: dict[Cell, set[Buffer]] = {}
        for owner in self.owners:
            cell, name = self.placement.cells[owner], printable(value_name(owner.value))
            turns[cell.space] = turn = turns.get(cell.space, self.rows[cell.space]) + 1
            # What control flow hands on may be several owners of one slot. It is drawn once.
            seen = drawn.setdefault(cell, set())
            holders = reachable([owner], lambda b, seen=seen: [s for s in b.sinks if s not in seen])
            seen.update(holders)
            spans = self._spans([s for h in holders for s in (*h.live, *written.get(h, ()))])
            top, height = self._band(owner)
            end = cell.start + counted_size(owner, self.placement)
            sticks_out = cell.start < 0 or end > (cell.space.capacity or end)
            for left, right in spans:
                boxes.append(
                    [(left, top), (right, top), (right, top + height), (left, top + height)]
                )
                faces.append(COLORS[turn % len(COLORS)] + "b0")
                edges.append(CONFLICT if sticks_out or owner in at_fault else "#555555")
            left, right = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
            if (right - left) * CHARACTERS_ACROSS >= len(name) * len(self.steps):
                self.axes.text((left + right) / 2, top + height / 2, name, ha="center", va="center")
        widths = [1.6 if edge == CONFLICT else 0.5 for edge in edges]
        self.axes.add_collection(
            PolyCollection(boxes, facecolors=faces, edgecolors=edges, linewidths=widths)
        )

    def _spans(self, segments: Sequence[Segment]) -> list[tuple[float, float]]:
        spans: list[tuple[float, float]] = []
        for first, last in merged(segments):
            # A gap in which no op runs has no width.
            left = spans.pop()[0] if spans and spans[-1][1] >= self._x(first) else self._x(first)
            spans.append((left, self._x(last)))
        return [(left, max(right, left + 0.3)) for left, right in spans]

    def _x(self, point: int) -> float:
        """The number of the op at `point`, or halfway to the next one."""
        index = max(bisect_right(self.steps, point, key=lambda step: step[0]) - 1, 0)
        return index if self.steps[index][0] == point else index + 0.5

    def _band(self, owner: Buffer) -> tuple[float, float]:
        """Top and height: bytes in an arena, and else the share of its row that the owner fills."""
        cell, size = self.placement.cells[owner], counted_size(owner, self.placement)
        if cell.space.is_arena:
            return cell.start, size
        share = min(max(size / (cell.space.capacity or 1), 0.35), 1.2)
        return self.rows[cell.space] - 0.4, 0.8 * share

    def _frame(self) -> None:
        axes, first = self.axes, next(iter(self.rows))
        count = len(self.conflicts)
        name = function_of(self.placement.storage.function)
        subject = f"{f'@{name}: ' if name else ''}{first.name if first.is_arena else 'slots'}"
        verdict = f"{count or 'no'} conflict{'' if count == 1 else 's'}"
        axes.set_title(printable(f"{subject}, {verdict}"), loc="left", fontsize=10)
        ticks = range(0, len(self.steps), -(-len(self.steps) // 24))
        positions = [position_of(self.steps[tick][1]) for tick in ticks]
        lines = [position.line for position in positions if position]
        has_lines = len(lines) == len(ticks)
        axes.set_xticks(ticks, lines if has_lines else ticks)
        axes.set_xlabel("ops on buffers, in order" + (", by source line" if has_lines else ""))
        axes.set_xlim(-0.5, len(self.steps))
        if first.is_arena:
            bands = [self._band(owner) for owner in self.owners]
            end = max([first.capacity or 1, *(top + height for top, height in bands)])
            axes.set_ylim(end * 1.02, min([0, *(top for top, _ in bands)]) - end * 0.02)
            axes.set_ylabel("offset in bytes")
            if first.capacity is not None:
                axes.axhline(first.capacity, color="#555555", linestyle="--", linewidth=0.8)
        else:
            shown = list(self.rows)[:: -(-len(self.rows) // MAX_LABELED_ROWS)]
            labels = [printable(f"{space.name}, {space.capacity:,} bytes") for space in shown]
            axes.set_yticks([self.rows[space] for space in shown], labels)
            axes.set_ylim(len(self.rows) - 0.4, -0.6)
