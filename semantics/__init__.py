"""What ops mean: the table of rules, and the interfaces that every later layer reads.

An op states its result's shape, its loops and its control flow once. `ops/` does so for MLIR's
ops; for your own, list the interface among its traits, or `attach` it.
"""

from ..dialects.names import standing_for
from . import ops as ops
from .conventions import AssumesNoAlias, Gap, Unspecified
from .definedness import (
    Allocates,
    Elementwise,
    EndsStackBuffers,
    IsPoison,
    Observation,
    Observes,
    PoisonUnless,
    Prints,
    ReadOnlyWith,
    observations_of,
)
from .expansions import (
    LOWERED_FROM,
    CannotExpand,
    ExpandsModule,
    Expansion,
    NeverOpaque,
    expands_to,
    expansion_of,
    is_for_comparison,
    replace_op,
)
from .external_calls import call_external
from .flow import Edge, Flow
from .functions import Function, NotProgram, callee_name, function_of, functions_in
from .layouts import has_identity_layout, strided_layout
from .loops import Loop, Loops, Size
from .rounding import FloatStep, Rounding
from .shapes import Like, ResultShape
from .symbols import Symbols
from .unstated import CheckedByRun, WaitsForOthers

__all__ = [
    "LOWERED_FROM",
    "Allocates",
    "AssumesNoAlias",
    "CannotExpand",
    "CheckedByRun",
    "Edge",
    "Elementwise",
    "EndsStackBuffers",
    "ExpandsModule",
    "Expansion",
    "FloatStep",
    "Flow",
    "Function",
    "Gap",
    "IsPoison",
    "Like",
    "Loop",
    "Loops",
    "NeverOpaque",
    "NotProgram",
    "Observation",
    "Observes",
    "PoisonUnless",
    "Prints",
    "ReadOnlyWith",
    "ResultShape",
    "Rounding",
    "Size",
    "Symbols",
    "Unspecified",
    "WaitsForOthers",
    "call_external",
    "callee_name",
    "expands_to",
    "expansion_of",
    "function_of",
    "functions_in",
    "has_identity_layout",
    "is_for_comparison",
    "observations_of",
    "replace_op",
    "standing_for",
    "strided_layout",
]
