"""xDSL's `printf`, which prints as xDSL's own interpreter does."""

import sys
from typing import Any

import numpy as np
from xdsl.dialects import printf

from ...executor import executes
from ...semantics import Prints
from ...verifiers import attach, needs_no_checks

_OPS = "printf.print_format printf.print_char printf.print_int"
needs_no_checks(_OPS)
attach(_OPS, Prints())


def _shown(value: Any) -> object:
    """A float has the digits of its own type, not those of the double that holds it."""
    array = np.asarray(value)
    if array.dtype.kind == "f" and not array.ndim:
        return float(str(array))
    return array.tolist()


@executes("printf.print_format")
def print_format(op: printf.PrintFormatOp, *values: Any) -> None:
    """Each `{}` stands for a value. The rest of the text is only text."""
    first, *pieces = op.format_str.data.split("{}")
    shown = map(_shown, values)
    rest = (f"{value}{piece}" for value, piece in zip(shown, pieces, strict=True))
    sys.stdout.write("".join([first, *rest]))


@executes("printf.print_char")
def print_char(op: printf.PrintCharOp, code: Any) -> None:
    sys.stdout.write(chr(int(code) & 0xFF))


@executes("printf.print_int")
def print_int(op: printf.PrintIntOp, value: Any) -> None:
    sys.stdout.write(str(int(value)))
