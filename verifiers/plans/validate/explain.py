"""Conflicts as diagnostics."""

from ....analysis.buffers.record import READS, Certainty, Hold, Purpose, TracedBuffer
from ....analysis.buffers.timeline import covers
from ....diagnostics import Diagnostic, Note
from ....diagnostics.diagnostic import symbol_around
from ....dialects.names import name_of
from ..names import defining_op, value_name
from .conflicts import Conflict
from .placement import Placement

# For each kind of hold: why the victim is needed, and what the op of the hold does.
_HOLDS = {
    Purpose.ESCAPED: ("its address escapes", "its address escapes here"),
    Purpose.IN_TRANSFER: ("a DMA uses it", "the DMA starts here"),
    Purpose.INPUT: (
        "it reads elements that it is not known to write first",
        "it may read them here; a write to all of it before would settle that",
    ),
    Purpose.STATE: (
        "the next call looks for what it holds",
        "it uses what the last call left here",
    ),
    Purpose.OUTPUT: ("what was written to it has not been read", "it is written here"),
}


def explain(conflict: Conflict, placement: Placement) -> Diagnostic:
    """The error for a conflict, with the code of its most specific kind."""
    point, op, writer, victim, holder, _ = conflict
    if holder.hold:
        return _explain_hold(conflict, holder.hold, placement)
    if not conflict.is_seen:
        return _explain_doubt(conflict, placement)
    name, where = value_name(victim.value), placement.cells[victim].space.name
    reads = [touch for touch in holder.touches if touch.access in READS] or holder.touches
    reads = [touch for touch in reads if touch.point >= point] or reads
    later = [touch for touch in reads if touch.point != point]
    needed = _described(victim, placement)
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
        written = _described(writer, placement)
        message = f"{written} is written to {where} while {needed} is live there"
        is_operand = any(t.point == point for t in reads) and not (writer.call or victim.call)
        if is_operand and not covers(holder.live, point + 1):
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
    if victim.place and victim.place.is_input is Certainty.YES:
        notes.append(Note(f"{name} is read before it is written: it is an input, or state"))
    if covers(holder.live, placement.storage.end):
        reason = "it is an argument that the function writes"
        notes.append(Note(f"{value_name(holder.value)} lives to the end of the function: {reason}"))
    elif code != "plan-not-in-place":
        use = min(later or reads, key=lambda touch: touch.point)
        notes.append(Note.at(use.op, f"{value_name(use.value)} is still needed here"))
    return Diagnostic.at(op, code, message, notes)


def _explain_doubt(conflict: Conflict, placement: Placement) -> Diagnostic:
    victim = conflict.victim
    assert conflict.writer is not None
    name, where = value_name(victim.value), placement.cells[victim].space.name
    message = (
        f"cannot validate {name_of(conflict.op)}: {_described(conflict.writer, placement)} is "
        f"written to {where} while {_described(victim, placement)} may be live there: it is not "
        "known whether those bytes are read before they are written again"
    )
    notes = [Note.at(defining_op(victim.value), f"{name} is defined here")]
    reads = [touch for touch in conflict.holder.touches if touch.access in READS]
    if reads:
        read = next((touch for touch in reads if touch.point >= conflict.point), reads[0])
        notes.append(Note.at(read.op, "it may be read here"))
    return Diagnostic.at(conflict.op, "plan-unknown-contents", message, notes)


def _explain_hold(conflict: Conflict, hold: Hold, placement: Placement) -> Diagnostic:
    _, op, writer, victim, _, _ = conflict
    name, where = value_name(victim.value), placement.cells[victim].space.name
    reason, remark = _HOLDS[hold.purpose]
    state = "is live" if conflict.is_certain else "may be live"
    needed = f"{_described(victim, placement)} {state} there: {reason}"
    code = "plan-overlap"
    if writer is None:
        message = f"{name_of(op)} may write anywhere in {where} while {needed}"
    elif writer is victim:
        code = "plan-carried-overlap"
        message = f"{name} takes its place in {where} again while an earlier {needed}"
    else:
        message = f"{_described(writer, placement)} is written to {where} while {needed}"
    if not conflict.is_certain:
        code, message = "plan-unknown-contents", f"cannot validate {name_of(op)}: {message}"
    notes = [
        Note.at(defining_op(victim.value), f"{name} is defined here"),
        Note.at(hold.op, remark),
    ]
    return Diagnostic.at(op, code, message, notes)


def _described(owner: TracedBuffer, placement: Placement) -> str:
    cell, size = placement.cells[owner], placement.sizes[owner]
    name = value_name(owner.value)
    if owner.call:
        name += f" of @{symbol_around(defining_op(owner.value))}"
    amount = "size unknown" if size is None else f"{size} bytes"
    return (
        f"{name} ({amount}, offset {cell.start})" if cell.space.is_arena else f"{name} ({amount})"
    )
