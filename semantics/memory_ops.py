"""The interfaces of ops that name, copy and free memory as a whole, and of single accesses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.traits import OpTrait

from .definedness import AccessesElement
from .table import rule_of


@dataclass(frozen=True)
class Deallocates(OpTrait):
    """All that the op does is to free its memrefs; without `is_certain`, only on some condition."""

    is_certain: bool = True


@dataclass(frozen=True)
class Copies(OpTrait):
    """The op's result gets the elements of its first operand. Without one, its second operand."""


@dataclass(frozen=True)
class ExposesTensor(OpTrait):
    """The op lets a tensor's own memory be written: later, or at once as the operand `written`."""

    written: int | None = None


@dataclass(frozen=True)
class NamesGlobal(OpTrait):
    """The op's result is the global memref that this property refers to."""

    property: str


@dataclass(frozen=True)
class NamesFunction(OpTrait):
    """The op's result is the function that this property refers to."""

    property: str


class ElementAccess(NamedTuple):
    """A load or a store of one element."""

    memref: SSAValue
    indices: Sequence[SSAValue]
    """With a `map`, its inputs."""
    map: AffineMap | None
    stored: SSAValue | None
    """None for a load."""


def element_access(op: Operation) -> ElementAccess | None:
    """None for any op but a plain load or store."""
    trait = rule_of(op, AccessesElement)
    if trait is None or trait.how == "atomic":
        return None
    map = op.properties.get("map")
    return ElementAccess(
        op.operands[trait.memref],
        op.operands[trait.memref + 1 :],
        map.data if isinstance(map, AffineMapAttr) else None,
        op.operands[0] if trait.how == "write" else None,
    )


def only_deallocates(op: Operation) -> bool:
    """Whether the op frees its memref for certain, and does nothing else."""
    trait = rule_of(op, Deallocates)
    return trait is not None and trait.is_certain
