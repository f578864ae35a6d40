"""For an extension that reads a dialect's syntax, or builds ops: types, constants and names."""

from .check.ranges import wrapped
from .compat import OpenParser
from .mlir.arith import ROUNDING_MODES
from .mlir.constants import constant_bytes, splat
from .names import name_of, name_of_class, standing_for
from .types import (
    INDEX_WIDTH,
    element_type_of,
    is_memref,
    is_shaped,
    is_tensor,
    shape_of,
    width_of,
)

__all__ = [
    "INDEX_WIDTH",
    "ROUNDING_MODES",
    "OpenParser",
    "constant_bytes",
    "element_type_of",
    "is_memref",
    "is_shaped",
    "is_tensor",
    "name_of",
    "name_of_class",
    "shape_of",
    "splat",
    "standing_for",
    "width_of",
    "wrapped",
]
