"""Scalar floats that xDSL reads or prints wrongly: NaNs with a payload, and wide types.

xDSL holds every float as an f64. A NaN's payload fits into the top of that one's, as long as
nothing converts it, since a conversion sets the quiet bit.
"""

from math import isfinite, isnan

from xdsl.dialects.builtin import AnyFloat, FloatAttr, FloatData
from xdsl.printer import Printer
from xdsl.utils.bitwise_casts import convert_f64_to_u64, convert_u64_to_f64

from ..compat import replaces

_FRACTION_BITS = {
    "f8E5M2": 2,
    "f8E4M3": 3,
    "f8E3M4": 4,
    "bf16": 7,
    "f16": 10,
    "tf32": 10,
    "f32": 23,
}


def exact_nan(bits: int, type: AnyFloat) -> FloatAttr | None:
    """The NaN with these bits, or None for a type whose NaNs xDSL cannot confuse."""
    if (width := _FRACTION_BITS.get(type.name)) is None:
        return None
    sign, payload = bits >> (type.bitwidth - 1), bits % (1 << width)
    value = convert_u64_to_f64(sign << 63 | 0x7FF << 52 | payload << (52 - width))
    return FloatAttr[AnyFloat].new((FloatData(value), type))


_print_float = Printer.print_float


@replaces("print_float", Printer)
def print_float(printer: Printer, value: float, type: AnyFloat) -> None:
    """A NaN keeps its payload. An f80 or f128, which xDSL fails to print, shows its f64."""
    if isnan(value) and (width := _FRACTION_BITS.get(type.name)):
        wide = convert_f64_to_u64(value)
        if payload := wide % (1 << 52) >> (52 - width):
            sign_bit = 1 << (type.bitwidth - 1)
            bits = (sign_bit if wide >> 63 else 0) | sign_bit - (1 << width) | payload
            return printer.print_string(f"0x{bits:0{2 * type.compile_time_size}x}")
    if type.bitwidth > 64 and isfinite(value):
        digits, marker, exponent = repr(value).partition("e")
        return printer.print_string(f"{digits}{'' if '.' in digits else '.0'}{marker}{exponent}")
    _print_float(printer, value, type)
