"""Live ranges as MiniMalloc's CSV: `id,lower,upper,size`, and maybe `offset` and `alignment`.

`upper` is exclusive. Offsets often come back by way of a spreadsheet, so the reader takes the
separators, capitals and numbers that those write.
"""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from ..create.offsets import LiveRange

_REQUIRED = ("id", "lower", "upper", "size")
_COLUMNS = (*_REQUIRED, "offset", "alignment")
_SEPARATORS = ",;\t|"
_DECIMAL = re.compile(r"\+?\d{1,30}([.,]\d{0,30})?([eE][+-]?\d{1,2})?")
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,'\s])\d{3}(?:\2\d{3}){0,8})(?:(?!\2)[.,]0+)?")


def ranges_to_csv(ranges: Sequence[LiveRange]) -> str:
    """Ranges without offsets are a problem for a planner, and have no `offset` column."""
    has_offsets = any(each.offset is not None for each in ranges)
    columns = [name for name in _COLUMNS if has_offsets or name != "offset"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for each in ranges:
        writer.writerow(getattr(each, name) for name in columns)
    return text.getvalue()


def ranges_from_csv(text: str) -> list[LiveRange]:
    """Columns may come in any order, among others. Raises ValueError with the line at fault."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None).readlines()
    header_line, separator, header = _find_header(lines)
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    ranges: list[LiveRange] = []
    try:
        for row in reader:
            fields = [field.strip() for field in row]
            if not any(fields) or fields[0].startswith("#"):
                continue
            if any(fields[len(header) :]):
                raise ValueError("there are more fields than columns")
            ranges.append(_range_of(dict(zip(header, fields, strict=False))))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"line {header_line + reader.line_num}: {error}") from None
    return ranges


def _find_header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of the first line with a column `id`, its separator, and its columns."""
    expected = f"expected {','.join(_COLUMNS[:-1])}"
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            names = [name.strip().strip('"').strip().lower() for name in line.split(separator)]
            if "id" not in names or len(set(names) & set(_COLUMNS)) < 2:
                continue
            for name in _COLUMNS:
                if name in _REQUIRED and name not in names:
                    raise ValueError(f"line {number}: there is no column '{name}': {expected}")
                if names.count(name) > 1:
                    raise ValueError(f"line {number}: there are two columns '{name}'")
            [fields] = csv.reader([line], delimiter=separator, skipinitialspace=True)
            return number, separator, [field.strip().lower() for field in fields]
    raise ValueError(f"line 1: there is no column 'id': {expected}")


def _range_of(row: Mapping[str, str]) -> LiveRange:
    id = row.get("id", "")
    if not id:
        raise ValueError("the id is empty")
    lower, upper, size = (_number(row, name) for name in ("lower", "upper", "size"))
    offset = _number(row, "offset") if row.get("offset") else None
    alignment = _number(row, "alignment") if row.get("alignment") else 1
    return LiveRange(id, lower, upper, size, offset, alignment)


def _number(row: Mapping[str, str], column: str) -> int:
    """A whole number, such as `1024`, `1024.0`, `1,024` or `1.024E+03`."""
    text = row.get(column, "")
    readings: set[int] = set()
    if _DECIMAL.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number == int(number):
            readings.add(int(number))
    if grouped := _GROUPED.fullmatch(text):
        readings.add(int(grouped[1].replace(grouped[2], "")))
    if len(readings) == 1:
        return readings.pop()
    fault = "no whole number from 0 on"
    if readings:
        fault = f"which may be {min(readings)} or {max(readings)}: write it in plain digits"
    raise ValueError(f"the {column} of {row['id']} is {text!r}, {fault}")
