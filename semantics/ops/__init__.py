"""The result shapes, loops and control flow of MLIR's ops. Importing a file adds its rules."""

from importlib import import_module

for _dialect in (
    "affine",
    "arith",
    "bufferization",
    "cf",
    "linalg",
    "memref",
    "scf",
    "tensor",
    "vector",
):
    import_module(f".{_dialect}", __name__)
