"""What xDSL lacks of MLIR 22, in a module per dialect.

Importing a module patches xDSL's own classes in place. It adds the ops that it marks with
`@backport`, and its `ATTRIBUTES`. Nothing is imported until its dialect is used.

Printing differs in these ways from stock xDSL, whose output was wrong or lost something:

- Subscripts of `affine.load` and `store` are dimensions, unless written `symbol(%n)`.
- Attribute dictionaries are kept, and stand where MLIR expects them.
- The bodies of named linalg ops are MLIR's, casts included. `matmul` keeps its `indexing_maps`.
- `-0.0` is not merged into a splat of `0.0`, and long `i1` constants are bit-packed.
- A NaN keeps its bits.
- A product of constants that would not fit in 64 bits stays unfolded in an affine map.
- Two values or blocks never get one name.
- The data of a `dense_resource` belongs to its module, follows clones, and is part of
  `str(module)`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType

from xdsl.ir import Dialect

from .. import UnsupportedRelease
from ..compat import all_or_nothing, backported_ops, extended

__all__ = ["EXTENDED_DIALECTS", "Completed"]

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
