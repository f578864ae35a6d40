"""Live ranges as MiniMalloc's CSV: `id,lower,upper,size,offset`, with `upper` exclusive."""

import csv
import io
from collections.abc import Sequence

from ..create.offset_packing import aligned
from ..create.offsets import LiveRange

COLUMNS = ("id", "lower", "upper", "size", "offset")


def ranges_to_csv(ranges: Sequence[LiveRange]) -> str:
    """Ranges without offsets are a problem for a planner, and have no `offset` column.

    The format has no alignment, so their sizes are rounded up to the largest one. A planner that
    leaves no needless gaps then gives aligned offsets.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if any(each.offset is not None for each in ranges):
        writer.writerow(COLUMNS)
        writer.writerows((r.id, r.lower, r.upper, r.size, r.offset) for r in ranges)
    else:
        unit = max((each.alignment for each in ranges), default=1)
        writer.writerow(COLUMNS[:-1])
        writer.writerows((r.id, r.lower, r.upper, aligned(r.size, unit)) for r in ranges)
    return text.getvalue()


def ranges_from_csv(text: str) -> list[LiveRange]:
    """Columns may come in any order, among others. Raises ValueError with the line at fault."""
    reader = csv.DictReader(io.StringIO(text, newline=""), restval="", skipinitialspace=True)
    ranges: list[LiveRange] = []
    try:
        reader.fieldnames = [name.strip() for name in reader.fieldnames or ()]
        if missing := [name for name in COLUMNS[:-1] if name not in reader.fieldnames]:
            raise ValueError(f"there is no column '{missing[0]}': expected {','.join(COLUMNS)}")
        for row in reader:
            if None in row:
                raise ValueError("there are more fields than columns")
            if any(field.strip() for field in row.values()):
                lower, upper, size = (_number(row, name) for name in ("lower", "upper", "size"))
                offset = _number(row, "offset") if row.get("offset", "").strip() else None
                ranges.append(LiveRange(row["id"].strip(), lower, upper, size, offset))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"line {max(reader.line_num, 1)}: {error}") from None
    return ranges


def _number(row: dict[str, str], column: str) -> int:
    if not row[column].strip().isdecimal():
        raise ValueError(
            f"the {column} of {row['id']} is {row[column]!r}, no whole number from 0 on"
        )
    return int(row[column])
