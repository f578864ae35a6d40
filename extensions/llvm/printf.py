"""What C's `printf` writes."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

_CONVERSION = re.compile(rb"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|j|z|t)?(.?)", re.DOTALL)
_WIDTHS = {"": 32, "hh": 8, "h": 16}
_WIDEST_FIELD = 1 << 20
Strings = Callable[[int, int | None], bytes | None]
"""Reads the string at an address, up to a length."""


class BadFormat(Exception):
    """Why the call is undefined."""


def _next(arguments: Iterator[Any], *, is_float: bool = False) -> Any:
    value = next(arguments, None)
    if value is None:
        raise BadFormat("its format asks for more arguments than it gets")
    if isinstance(value, np.floating) != is_float:
        raise BadFormat(f"its format asks for {'a double' if is_float else 'an integer'}")
    return float(value) if is_float else int(value)


def _integer(number: int, letter: str, flags: str, width: int, precision: int | None) -> str:
    digits = format(abs(number), letter if letter in "oxX" else "d")
    if precision is not None:
        digits = (digits if number else "").zfill(precision)
    prefix = ""
    if letter in "di":
        prefix = "-" if number < 0 else "+" if "+" in flags else " " if " " in flags else ""
    elif "#" in flags and letter == "o" and not digits.startswith("0"):
        prefix = "0"
    elif "#" in flags and letter in "xX" and number:
        prefix = f"0{letter}"
    if "0" in flags and "-" not in flags and precision is None:
        digits = digits.zfill(width - len(prefix))
    return prefix + digits


def _float(number: float, letter: str, flags: str, width: int, precision: int | None) -> str:
    if np.isfinite(number):
        return f"%{flags}{width or ''}.{6 if precision is None else precision}{letter}" % number
    sign = "-" if np.signbit(number) else "+" if "+" in flags else " " if " " in flags else ""
    text = sign + str(abs(number))
    return text.upper() if letter.isupper() else text


def _converted(match: re.Match[bytes], arguments: Iterator[Any], strings: Strings) -> bytes:
    flags, least, _, length, letter = (part.decode("latin-1") for part in match.groups(b""))
    width = _next(arguments) if least == "*" else int(least or 0)
    if width < 0:
        flags, width = f"{flags}-", -width
    precision = None
    if match[3] is not None:
        given = _next(arguments) if match[3] == b"*" else int(match[3] or 0)
        precision = given if given >= 0 else None
    if max(width, precision or 0) > _WIDEST_FIELD:
        raise MemoryError(f"a field of printf is wider than {_WIDEST_FIELD} characters")
    if letter == "%":
        return b"%"
    if letter == "s":
        if (text := strings(_next(arguments), precision)) is None:
            raise BadFormat("a string does not end inside a live allocation")
    elif letter == "c":
        text = bytes([_next(arguments) % 256])
    elif letter == "p":
        text = hex(address).encode() if (address := _next(arguments) % (1 << 64)) else b"(nil)"
    elif letter and letter in "diuoxX":
        count = 1 << _WIDTHS.get(length, 64)
        number = _next(arguments) % count
        if letter in "di" and number >= count // 2:
            number -= count
        text = _integer(number, letter, flags, width, precision).encode()
    elif letter and letter in "eEfFgG":
        text = _float(_next(arguments, is_float=True), letter, flags, width, precision).encode()
    else:
        raise NotImplementedError(f"the conversion %{letter} of printf")
    return text.ljust(width) if "-" in flags else text.rjust(width)


def formatted(template: bytes, arguments: Sequence[Any], strings: Strings) -> bytes:
    """Raises `BadFormat`."""
    remaining = iter(arguments)
    return _CONVERSION.sub(lambda match: _converted(match, remaining, strings), template)
