"""The rules of MLIR's dialects that xDSL's own verifiers omit, in a file for each dialect.

A file is imported when `verify` first meets an op of its dialect.
"""

from importlib import import_module

from xdsl.ir import Operation

from ....dialects import mlir

_DIALECTS = {
    "affine",
    "arith",
    "bufferization",
    "cf",
    "func",
    "linalg",
    "math",
    "memref",
    "ml_program",
    "mpi",
    "scf",
    "tensor",
}


def load_rules(op_class: type[Operation]) -> None:
    """Import the rules of the op's dialect."""
    dialect = op_class.name.partition(".")[0]
    # Unpatched, xDSL's verifiers reject some valid MLIR.
    if dialect in mlir.EXTENDED_DIALECTS:
        mlir.extend(dialect)
    if dialect in _DIALECTS:
        import_module(f".{dialect}", __name__)
