"""The llvm dialect, as MLIR 22 defines it. It runs as ops of the core: see `raising.py`."""

from xdsl.ir import Operation

from ...semantics import ExpandsModule, NeverOpaque
from ...verifiers import attach
from . import verifier as verifier


def _raise_modules(root: Operation) -> None:
    # Reading and verifying a file should not wait for the executor to be imported.
    from .raising import raise_modules

    raise_modules(root)


attach("llvm.", ExpandsModule(_raise_modules, is_last=True))
attach("llvm.", NeverOpaque())
