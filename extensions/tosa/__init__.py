"""TOSA, as MLIR 22 has it, with the meaning that its specification gives.

An `ERROR_IF` of the specification is a demand of the op's shape rule. A `REQUIRE` gives poison,
except where a broken one would make a lowered program fault: there it is a check.
"""

from . import control as control
from . import elementwise as elementwise
from . import layout as layout
from . import quantization as quantization
from . import reductions as reductions
from . import resize as resize
from . import shape_values as shape_values
from . import windows as windows
