"""Static verifiers: `verify`, and the interfaces through which a dialect states its rules."""

from .channels import Receives, Sends
from .codes import Code
from .control_flow import BranchArguments, RegionArguments, Yields
from .driver import verify
from .rule import StaticVerifiable, Verification, Violation, static_checks
from .symbols import Calls, GraphPorts, HasFunction, RefersTo
from .types import AxesInRange, OperandCount, SameElementType, Tensors
from .values import GraphRegions

__all__ = [
    "AxesInRange",
    "BranchArguments",
    "Calls",
    "Code",
    "GraphPorts",
    "GraphRegions",
    "HasFunction",
    "OperandCount",
    "Receives",
    "RefersTo",
    "RegionArguments",
    "SameElementType",
    "Sends",
    "StaticVerifiable",
    "Tensors",
    "Verification",
    "Violation",
    "Yields",
    "static_checks",
    "verify",
]
