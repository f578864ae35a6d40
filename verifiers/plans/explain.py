"""Conflicts as diagnostics."""

from ...analysis.buffers.record import Buffer
from ...analysis.buffers.timeline import covers
from ...analysis.buffers.trace import READS
from ...diagnostics import Diagnostic, Note
from ...diagnostics.diagnostic import name_of
from .conflicts import Conflict
from .names import defining_op, value_name
from .placement import Placement


def explain(conflict: Conflict, placement: Placement) -> Diagnostic:
    point, op, writer, victim, holder = conflict
    name, where = value_name(victim.value), placement.cells[victim].space.name
    reads = [touch for touch in holder.touches if touch.access in READS] or holder.touches
    reads = [touch for touch in reads if touch.point >= point] or reads
    later = [touch for touch in reads if touch.point != point]
    needed = name + _extent(victim, placement)
    if holder is not victim:
        needed = f"{value_name(holder.value)}, which may be {needed},"
    code = "plan-overlap"
    if writer is None:
        message = f"{name_of(op)} may write anywhere in {where} while {needed} is live"
    elif writer is victim:
        code = "plan-carried-overlap"
        message = (
            f"{name} takes its place in {where} again while {value_name(holder.value)} "
            "still holds its value from an earlier iteration"
        )
    else:
        written = value_name(writer.value) + _extent(writer, placement)
        message = f"{written} is written to {where} while {needed} is live there"
        if any(t.point == point for t in reads) and not covers(holder.live, point + 1):
            code = "plan-not-in-place"
            message = (
                f"{name_of(op)} cannot write {written} in place over its operand "
                f"{needed.rstrip(',')} in {where}"
            )
        elif later and all(touch.value is not holder.value for touch in later):
            code = "plan-view-outlives-source"
            message = (
                f"the view {value_name(later[0].value)} outlives its source "
                f"{needed.rstrip(',')}: {written} takes its place in {where}"
            )
    notes = [Note.at(defining_op(victim.value), f"{name} is defined here")]
    if covers(holder.live, placement.storage.end):
        reason = "it is an argument that the function writes, or its address escapes"
        notes.append(Note(f"{value_name(holder.value)} lives to the end of the function: {reason}"))
    elif code != "plan-not-in-place":
        use = min(later or reads, key=lambda touch: touch.point)
        notes.append(Note.at(use.op, f"{value_name(use.value)} is still needed here"))
    return Diagnostic.at(op, code, message, notes)


def _extent(owner: Buffer, placement: Placement) -> str:
    cell, size = placement.cells[owner], placement.sizes[owner]
    amount = "size unknown" if size is None else f"{size} bytes"
    return f" ({amount}, offset {cell.start})" if cell.space.is_arena else f" ({amount})"
