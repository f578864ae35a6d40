"""What xDSL lacks of MLIR 22, in a module per dialect.

Importing a module patches xDSL's own classes in place. It adds the ops that it marks with
`@backport`, and its `ATTRIBUTES`. Nothing is imported until its dialect is used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType

from xdsl.ir import Dialect

from .. import UnsupportedRelease
from ..compat import all_or_nothing, backported_ops, extended

__all__ = ["EXTENDED_DIALECTS", "MENDED_DIALECTS", "Completed"]

EXTENDED_DIALECTS = (
    "affine",
    "amdgpu",
    "arith",
    "bufferization",
    "builtin",
    "cf",
    "complex",
    "func",
    "gpu",
    "index",
    "linalg",
    "math",
    "memref",
    "scf",
    "tensor",
    "vector",
)
"""The dialects that have a module here, whether or not xDSL has them."""
MENDED_DIALECTS = EXTENDED_DIALECTS  # Its name in release 0.1.


@cache
def extend(dialect: str) -> ModuleType:
    """Import our module for one of the `EXTENDED_DIALECTS`, or raise `UnsupportedRelease`."""
    with all_or_nothing():
        return import_module(f"{__name__}.{dialect}")


@dataclass(frozen=True)
class Completed:
    """A factory for the dialect of `factory`, plus those of our definitions that it lacks."""

    factory: Callable[[], Dialect]

    def __call__(self) -> Dialect:
        dialect = self.factory()
        try:
            ours = vars(extend(dialect.name))
        except UnsupportedRelease:
            return dialect  # xDSL's tools go on as without us. Our own rules refuse the dialect.
        return extended(dialect, backported_ops(dialect.name), ours.get("ATTRIBUTES", ()))
