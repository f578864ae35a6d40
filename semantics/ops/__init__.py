"""The result shapes, loops and control flow of MLIR's ops. Importing a file adds its rules."""

import sys
from importlib import import_module

from ...dialects.mlir import extend
from ..table import load_on_use

for _dialect in ("arith", "cf", "memref", "scf", "structure", "tensor", "definedness"):
    import_module(f".{_dialect}", __name__)
for _dialect in ("affine", "bufferization", "linalg", "threads", "vector"):
    load_on_use(f"{__name__}.{_dialect}", f"{_dialect}.")

# Ops that a user builds in Python take their bodies from xDSL's classes, so patch those now.
if "xdsl.dialects.linalg" in sys.modules:
    extend("linalg")
