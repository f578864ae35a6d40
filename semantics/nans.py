"""The interfaces that tell which ops can make a NaN, and their rules for MLIR's ops."""

from dataclasses import dataclass

from xdsl.traits import OpTrait

from .table import add_rule


@dataclass(frozen=True)
class MakesNoNaN(OpTrait):
    """An elementwise op that gives a NaN only where it gets one. Any other may make one."""


@dataclass(frozen=True)
class OnlyRounds(OpTrait):
    """A conversion, which makes a NaN only in a format without infinities."""


@dataclass(frozen=True)
class KeepsNaNs(OpTrait):
    """If an operand of the op holds a NaN, then so does its result."""


@dataclass(frozen=True)
class CombinesFloats(OpTrait):
    """The op computes an element from several others, with no body that shows how."""

    on_scalars: bool = False


add_rule(
    MakesNoNaN(),
    "arith.constant arith.select arith.negf arith.extf complex.constant",
    "arith.maximumf arith.minimumf arith.maxnumf arith.minnumf",
    "math.absf math.ceil math.floor math.trunc math.round math.roundeven math.copysign math.clampf",
    "math.exp math.exp2 math.expm1 math.erf math.erfc math.tanh math.atan math.fpowi",
)
add_rule(OnlyRounds(), "arith.truncf arith.sitofp arith.uitofp")
add_rule(
    KeepsNaNs(),
    "arith.addf arith.subf arith.mulf arith.divf arith.negf arith.extf arith.truncf",
    "arith.maximumf arith.minimumf math.absf math.erf math.exp math.fma",
    "math.log math.rsqrt math.sqrt math.tanh",
    "tensor.cast tensor.collapse_shape tensor.expand_shape tensor.reshape",
)
add_rule(CombinesFloats(), "linalg.softmax vector.")
add_rule(CombinesFloats(on_scalars=True), "memref.atomic_rmw affine.parallel")
