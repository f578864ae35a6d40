"""What a scalar op means: its value, when it is undefined, and when it gives poison.

`definitions.py` states the three together, once for each op, as formulas over `Bits`. The
executor writes code from them, the poison sanitizer and the run-time checks take their conditions
from them, and a proof reads them as bit vectors. On a tensor or a vector, an op means the same in
each element.

A test holds the executor's scalar ops against `mlir-runner`. They differ from MLIR 22's lowering in
these cases, each given as ours and then MLIR's:

- `truncf` with a rounding mode: follows the mode; rounds to nearest on x86.
- `truncf` from `f64` to `bf16`: rounds once; rounds twice.
- `math.clampf`: clamps; gives the upper bound.
- `maxnumf`, `minnumf`: take -0 as less than +0; take either zero.
- `remf`, `fptosi` on floats of 8 bits or fewer: truncate, as on `f32`; round to nearest, through
  APFloat.
- Infinity in a float of 4 or 6 bits: saturates; gives 0, through APFloat.
- `scaling_truncf` on a tie: rounds to even; rounds away from zero.
- The least `f8E8M0FNU`: is 2^-127; is 0.
- Complex functions: follow C; lose digits near zero.
"""

from . import definitions as definitions
from .bits import Bits, constant, select
from .derived import DERIVED
from .meaning import DefinedWhere, ScalarMeaning, ScalarSemantics, meaning_of, poison_of

__all__ = [
    "DERIVED",
    "Bits",
    "DefinedWhere",
    "ScalarMeaning",
    "ScalarSemantics",
    "constant",
    "meaning_of",
    "poison_of",
    "select",
]
