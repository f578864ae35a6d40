"""The emitters, a file for each dialect. Importing this package registers them."""

from importlib import import_module

for _dialect in (
    "affine",
    "arith",
    "bufferization",
    "builtin",
    "check",
    "complex",
    "func",
    "linalg",
    "math",
    "memref",
    "plan",
    "scf",
    "tensor",
    "ub",
    "vector",
):
    import_module(f".{_dialect}", __name__)
