"""Follows an uninitialized integer by the bit, since packed elements are written that way.

The record in its state (see `shadows.py`) is 0 while all bits are undefined. Any other record is
a row of a table that holds the undefined bits, and the width for which they count. Only bitwise
ops keep a record: every other op that computes makes the state `whole` again.

Numba compiles `NATIVE_HELPERS`, so the table is one array of integers.
"""

from typing import Any

import numpy as np

from .elementwise import Array
from .shadows import DTYPE, POISON, RECORDS, compact, worst

OPERATIONS = AND, OR, XOR, SHL, SHRS, SHRU, CASTS, CASTU = range(8)
NAMES = ("and", "or", "xor", "shl", "shrs", "shru", "casts", "castu")
WIDEST = 64
_PROBES = 64


def new_table() -> Array:
    """For each record, its bits and their width. A row of width 0 is free."""
    return np.zeros((RECORDS, 2), np.int64)


def whole(state: int) -> int:
    """The state with all its bits undefined, if any is."""
    return state - state % RECORDS if RECORDS <= state < POISON else state


def undefined_bits(table: Array, state: int, width: int) -> int:
    """As a signed integer of this width."""
    if state == 0:
        return 0
    record = state % RECORDS
    return int(table[record, 0]) if record and table[record, 1] == width else -1


def record_for(table: Array, bits: int, width: int) -> int:
    """Their row, or a free one. If the table is too full, all bits count as undefined."""
    start = (bits % 8179 + width) % RECORDS
    for probe in range(_PROBES):
        record = 1 + (start + probe) % (RECORDS - 1)
        if table[record, 1] == 0:
            table[record, 0], table[record, 1] = bits, width
        if table[record, 0] == bits and table[record, 1] == width:
            return record
    return 0


def low_bits(bits: int, width: int) -> int:
    """The signed integer of this width with the same low bits. No step overflows 64 bits."""
    if width == WIDEST:
        return bits
    sign = 1 << width - 1
    return (bits & sign - 1) - (bits & sign)


def result_state(
    table: Array,
    operation: int,
    widths: tuple[int, int],
    left: int,
    left_state: int,
    right: int,
    right_state: int,
) -> int:
    """That of a bitwise op, from its operands as signed integers. A cast has no `right`.

    `widths` are those of the operands and of the result.
    """
    width, result_width = widths
    state = max(left_state, right_state)
    is_shift = SHL <= operation <= SHRU
    if not RECORDS <= state < POISON or (is_shift and (right_state or not 0 <= right < width)):
        return whole(state)
    bits = undefined_bits(table, left_state, width)
    other = undefined_bits(table, right_state, width)
    if operation == AND:
        # A defined 0 on either side decides the bit, and for `or` a defined 1.
        bits = (bits & other) | (bits & right) | (other & left)
    elif operation == OR:
        bits = (bits & other) | (bits & ~right) | (other & ~left)
    elif operation == XOR:
        bits |= other
    elif operation == SHL:
        bits = low_bits(bits, width - right) << right
    elif operation == SHRS:
        bits >>= right
    elif operation == SHRU and right > 0:
        bits = bits >> right & ~(-1 << width - right)
    elif operation == CASTU and result_width > width:
        bits &= ~(-1 << width)
    bits = low_bits(bits, result_width)
    if bits == 0:
        return 0
    return whole(state) + (0 if bits == -1 else record_for(table, bits, result_width))


NATIVE_HELPERS = (whole, undefined_bits, record_for, low_bits, result_state)


def all_whole(states: Any) -> Any:
    """`whole`, for the state of a scalar or an array."""
    if np.ndim(states) == 0:
        return whole(int(states))
    distinct: Array = compact(states)
    is_partial = (distinct >= RECORDS) & (distinct < POISON) & (distinct % RECORDS != 0)
    if not is_partial.any():
        return states
    widened: Array = states - states % RECORDS
    return np.where(is_partial, widened, states)


def result_states(table: Array, operation: int, widths: tuple[int, int], *columns: Any) -> Any:
    """`result_state` for each element. It runs once for each distinct undefined case."""
    if not (worst(columns[1]) or worst(columns[3])):
        return 0
    arrays = np.broadcast_arrays(*columns)
    is_undefined = (arrays[1] != 0) | (arrays[3] != 0)
    rows = np.stack([each[is_undefined].astype(np.int64) for each in arrays], axis=-1)
    cases, numbers = np.unique(rows, axis=0, return_inverse=True)
    found = [result_state(table, operation, widths, *case) for case in cases.tolist()]
    states = np.zeros(is_undefined.shape, DTYPE)
    states[is_undefined] = np.array(found, DTYPE)[numbers.ravel()]
    return states
