"""A picture of live ranges against slots and arenas. It needs matplotlib: the `plot` extra."""

import warnings
from bisect import bisect_right
from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, cast
from xml.etree import ElementTree

from ....analysis.buffers.record import TracedBuffer, WriteKind, reachable
from ....analysis.buffers.timeline import Segment, merged
from ....diagnostics import position_of
from ....diagnostics.diagnostic import symbol_around
from ....diagnostics.render import printable
from ....dialects.names import name_of
from ....frontend.outputs import replacing
from ..names import value_name
from ..validate.capacity import memories_of
from ..validate.conflicts import Conflict
from ..validate.memory import Cell, Space
from ..validate.placement import Placement
from ..validate.usage import counted_size, own_sizes, peak_of
from ..validate.validator import PlanReport

COLORS = ("#9ecae1", "#a1d99b", "#fdd0a2", "#bcbddc", "#d9d9d9", "#c7e9c0")
FORMATS = ("svg", "png", "pdf")
PEAK = "#08519c"
CONFLICT = "#d62728"
WIDTH_INCHES = 12
CHARACTERS_ACROSS = 150
MAX_LABELED_ROWS = 60
ARENA_INCHES = 4.5
# How many lines of text fit above one another in the panel of an arena.
LINES_DOWN = 32
SVG = "http://www.w3.org/2000/svg"
# Text from the input is never markup, and equal plans give equal files.
STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "plan", "font.size": 8}


class _Panel(NamedTuple):
    """All the slots of a function, or one of its arenas."""

    placement: Placement
    conflicts: list[Conflict]
    spaces: list[Space]


def picture_format(name: str | PathLike[str]) -> str:
    """The format that a file's name asks for: SVG if it has no suffix. Raises ValueError."""
    if (format := Path(name).suffix[1:].lower() or "svg") not in FORMATS:
        raise ValueError(f"cannot draw {name}: the name must end in .svg, .png or .pdf")
    return format


def plot_plan(
    report: PlanReport, file: str | PathLike[str] | IO[bytes], *, format: str | None = None
) -> None:
    """Draw the report's plans: time across, memory down, and each conflict in red.

    The format is that of the file's name, and SVG for an open file. In SVG, each buffer has a
    tooltip.
    """
    if isinstance(file, str | PathLike):
        with replacing(Path(file)) as opened:
            opened.write(_picture(report, format or picture_format(file)))
    else:
        file.write(_picture(report, format or "svg"))


def _picture(report: PlanReport, format: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    panels = [
        _Panel(placement, conflicts, spaces)
        for placement, conflicts in report.layouts
        for spaces in memories_of(placement)
    ]
    heights = [
        ARENA_INCHES
        if panel.spaces[0].is_arena
        else 1.5 + 0.35 * min(len(panel.spaces), MAX_LABELED_ROWS)
        for panel in panels
    ]
    tooltips: dict[str, list[str]] = {}
    with cast(Any, matplotlib).rc_context(STYLE), warnings.catch_warnings():
        # An SVG's viewer has fonts of its own, and elsewhere a box stands for the character.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure: Any = Figure(figsize=(WIDTH_INCHES, sum(heights) or 1), layout="constrained")
        if panels:
            grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
            for (axes,), panel in zip(grid, panels, strict=True):
                _Drawing(axes, panel, tooltips).draw()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
        figure.savefig(picture := BytesIO(), format=format, metadata=undated.get(format))
    return _with_tooltips(picture.getvalue(), tooltips) if format == "svg" else picture.getvalue()


def _with_tooltips(svg: bytes, tooltips: dict[str, list[str]]) -> bytes:
    """Give each shape of the named groups its `title`, which matplotlib cannot write."""
    ElementTree.register_namespace("", SVG)
    ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")
    root = ElementTree.fromstring(svg)
    for group in root.iter(f"{{{SVG}}}g"):
        shapes = (shape for shape in group if shape.tag != f"{{{SVG}}}defs")
        for shape, text in zip(shapes, tooltips.get(group.get("id", ""), ()), strict=False):
            ElementTree.SubElement(shape, f"{{{SVG}}}title").text = text
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)


def _as_text(text: str) -> str:
    """With an escape for each character that XML forbids or that shows nothing."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in printable(text))


class _Drawing:
    """Draws one panel, and adds the texts of its bars to `tooltips`."""

    def __init__(self, axes: Any, panel: _Panel, tooltips: dict[str, list[str]]) -> None:
        self.id = f"buffers-{len(tooltips)}"
        self.tooltips = tooltips[self.id] = []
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
        self._peak()

    def _peak(self) -> None:
        """Mark the op at which the most is live, and in an arena, that many bytes."""
        peak = peak_of(self.placement.storage, own_sizes(self.placement, self.rows))
        if peak.op is None or not peak.size:
            return
        position = position_of(peak.op)
        where = name_of(peak.op) + (f", line {position.line}" if position else "")
        self.axes.axvline(self._x(peak.point), color=PEAK, linestyle=":", gid=f"peak-{self.id}")
        if next(iter(self.rows)).is_arena:
            self.axes.axhline(peak.size, color=PEAK, linestyle=":")
        text = f"lower bound {peak.size:,} bytes, at the peak: {where}"
        self.axes.set_title(_as_text(text), loc="right", color=PEAK, fontsize=10)

    def _bars(self) -> None:
        from matplotlib.collections import PolyCollection

        written: dict[TracedBuffer, list[Segment]] = {}
        for write in self.placement.storage.writes:
            if write.kind is not WriteKind.ALLOCATE:
                written.setdefault(write.buffer, []).append((write.point, write.point))
        at_fault = {b for conflict in self.conflicts for b in (conflict.writer, conflict.victim)}
        boxes: list[list[tuple[float, float]]] = []
        faces: list[str] = []
        edges: list[str] = []
        turns: dict[Space, int] = {}
        drawn: dict[Cell, set[TracedBuffer]] = {}
        bottom = self._bottom()
        for owner in self.owners:
            cell, name = self.placement.cells[owner], _as_text(value_name(owner.value))
            turns[cell.space] = turn = turns.get(cell.space, self.rows[cell.space]) + 1
            # What control flow hands on may be several owners of one slot. It is drawn once.
            seen = drawn.setdefault(cell, set())
            holders = reachable(
                [owner],
                lambda b, seen=seen: [
                    s
                    for s in b.sinks
                    if s not in seen and (s.hold is None or s.hold.is_certain or b in at_fault)
                ],
            )
            seen.update(holders)
            spans = self._spans([s for h in holders for s in (*h.live, *written.get(h, ()))])
            top, height = self._band(owner)
            end = cell.start + counted_size(owner, self.placement)
            sticks_out = cell.start < 0 or end > (cell.space.capacity or end)
            where = f"at offset {cell.start:,}" if cell.space.is_arena else f"in {cell.space.name}"
            tooltip = _as_text(f"{name}: {end - cell.start:,} bytes {where}")
            for left, right in spans:
                self.tooltips.append(tooltip)
                boxes.append(
                    [(left, top), (right, top), (right, top + height), (left, top + height)]
                )
                faces.append(COLORS[turn % len(COLORS)] + "b0")
                edges.append(CONFLICT if sticks_out or owner in at_fault else "#555555")
            left, right = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
            # The bar's width in characters, and its height in lines.
            across = (right - left) * CHARACTERS_ACROSS / len(self.steps)
            down = height * LINES_DOWN / bottom if cell.space.is_arena else 1
            lies = across >= len(name) and down >= 1
            if lies or (across >= 1.8 and down * 1.5 >= len(name)):
                middle, angle = ((left + right) / 2, top + height / 2), 0 if lies else 90
                self.axes.text(
                    *middle, name, ha="center", va="center", rotation=angle, in_layout=False
                )
        widths = [1.6 if edge == CONFLICT else 0.5 for edge in edges]
        self.axes.add_collection(
            PolyCollection(
                boxes, facecolors=faces, edgecolors=edges, linewidths=widths, gid=self.id
            )
        )

    def _spans(self, segments: Sequence[Segment]) -> list[tuple[float, float]]:
        spans: list[tuple[float, float]] = []
        for first, last in merged(segments):
            # A gap in which no op runs has no width.
            left = (
                spans.pop()[0] if spans and spans[-1][1] >= int(self._x(first)) else self._x(first)
            )
            spans.append((left, self._x(last)))
        return [(left, max(right, left + 0.3)) for left, right in spans]

    def _x(self, point: int) -> float:
        """The number of the op at `point`, or halfway to the next one."""
        index = max(bisect_right(self.steps, point, key=lambda step: step[0]) - 1, 0)
        return index if self.steps[index][0] == point else index + 0.5

    def _band(self, owner: TracedBuffer) -> tuple[float, float]:
        """Top and height: bytes in an arena, and else the share of its row that the owner fills."""
        cell, size = self.placement.cells[owner], counted_size(owner, self.placement)
        if cell.space.is_arena:
            return cell.start, size
        share = min(max(size / (cell.space.capacity or 1), 0.35), 1.2)
        return self.rows[cell.space] - 0.4, 0.8 * share

    def _bottom(self) -> float:
        """The highest offset that the panel of an arena shows."""
        ends = (sum(self._band(owner)) for owner in self.owners)
        return max([next(iter(self.rows)).capacity or 1, *ends])

    def _frame(self) -> None:
        axes, first = self.axes, next(iter(self.rows))
        count = len(self.conflicts)
        name = symbol_around(self.placement.storage.function)
        subject = f"{f'@{name}: ' if name else ''}{first.name if first.is_arena else 'slots'}"
        verdict = f"{count or 'no'} conflict{'' if count == 1 else 's'}"
        axes.set_title(_as_text(f"{subject}, {verdict}"), loc="left", fontsize=10)
        ticks = range(0, len(self.steps), -(-len(self.steps) // 24))
        positions = [position_of(self.steps[tick][1]) for tick in ticks]
        lines = [position.line for position in positions if position]
        has_lines = len(lines) == len(ticks)
        axes.set_xticks(ticks, lines if has_lines else ticks)
        axes.set_xlabel("ops on buffers, in order" + (", by source line" if has_lines else ""))
        axes.set_xlim(-0.5, len(self.steps))
        if first.is_arena:
            bands = [self._band(owner) for owner in self.owners]
            end = self._bottom()
            axes.set_ylim(end * 1.02, min([0, *(top for top, _ in bands)]) - end * 0.02)
            axes.set_ylabel("offset in bytes")
            if first.capacity is not None:
                axes.axhline(first.capacity, color="#555555", linestyle="--", linewidth=0.8)
        else:
            shown = list(self.rows)[:: -(-len(self.rows) // MAX_LABELED_ROWS)]
            labels = [_as_text(f"{space.name}, {space.capacity:,} bytes") for space in shown]
            axes.set_yticks([self.rows[space] for space in shown], labels)
            axes.set_ylim(len(self.rows) - 0.4, -0.6)
