"""What a scalar op means: its value, when it is undefined, and when it gives poison.

`definitions.py` states the three together, once for each op, as formulas over `Bits`. The
executor writes code from them, the poison sanitizer and the run-time checks take their conditions
from them, and a proof reads them as bit vectors. On a tensor or a vector, an op means the same in
each element.
"""

from . import definitions as definitions
from .bits import Bits, constant, select
from .derived import DERIVED
from .meaning import Precondition, ScalarMeaning, ScalarSemantics, meaning_of, poison_of

__all__ = [
    "DERIVED",
    "Bits",
    "Precondition",
    "ScalarMeaning",
    "ScalarSemantics",
    "constant",
    "meaning_of",
    "poison_of",
    "select",
]
