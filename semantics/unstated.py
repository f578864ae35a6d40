"""What ops demand or do that no run-time rule can state, and a contract must still allow for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation
from xdsl.traits import OpTrait


@dataclass(frozen=True)
class CheckedByRun(OpTrait):
    """The executor checks the op by itself, with a failure of this `kind`."""

    kind: str
    question: str
    """What only a run tells, such as "whether all threads reach it"."""
    surely_passes: Callable[[Any], bool] | None = None


@dataclass(frozen=True)
class NeedsDistinctOperands(OpTrait):
    """It fails if two of its memrefs share an element."""


@dataclass(frozen=True)
class WaitsForOthers(OpTrait):
    """While the op waits, other threads run the code inside `around(op)`."""

    around: Callable[[Any], Operation]
