"""Run-time rules of the complex dialect. As with floats, every op is defined on every value."""

from ...semantics.table import add_rule
from .interface import CANNOT_FAIL

_OPS = """abs add angle atan2 bitcast conj constant cos create div eq exp expm1 im log log1p mul neg
    neq pow powi re rsqrt sign sin sqrt sub tan tanh"""

add_rule(CANNOT_FAIL, *(f"complex.{name}" for name in _OPS.split()))
