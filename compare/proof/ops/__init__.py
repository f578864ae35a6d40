"""The `SymbolicRule`s of MLIR's ops. Importing a file adds its rules."""

from ....semantics.table import load_on_use
from . import control as control
from . import memref as memref
from . import scalars as scalars
from . import tensor as tensor

for _dialect in ("affine", "linalg", "vector"):
    load_on_use(f"{__name__}.{_dialect}", f"{_dialect}.")
