"""How far rounding and the order of sums can move a program's results, on one input.

No fixed tolerance can tell. Cancellation makes one rounding error as large as the result, a later
comparison turns it into another branch, and yet a wrong constant may change only the fourth digit.
So the original is run again with noise of a few units in the last place wherever it rounds, as in
Monte Carlo arithmetic. The noise goes on the *terms* of a sum, whose error in any order is in
proportion to them, and on the *result* of any other inexact op. An element may differ by a few
times what the noise moves it. Exact ops get no noise, so what they compute must stay exact.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod, sqrt
from typing import Any

import numpy as np
from xdsl.dialects.builtin import AnyFloat, ComplexType, ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ..dialects.mlir.structured import Structured, structured
from ..dialects.types import element_type_of, is_memref, shape_of
from .externals import declarations
from .probes import Probe, probe_after, probe_operand
from .values import Array, float_info, is_integral, widened

_ULPS = 2.0
"""The noise, in units in the last place. One rounding is off by a half at most."""
_APPROXIMATE_ULPS = 1024.0
"""For a function under `fastmath<afn>`."""
_LONG_SUM = 16

_ADDS = {"arith.addf", "arith.subf", "complex.add", "complex.sub"}
_PASS_A_SUM_ON = {*_ADDS, "arith.negf", "arith.extf", "arith.truncf", "arith.select"}
_CORRECTLY_ROUNDED = {"arith.mulf", "arith.divf", "math.sqrt"}
_SUMS = {"vector.reduction", "vector.multi_reduction", "vector.scan", "memref.atomic_rmw"}
_SUMS_OF_PRODUCTS = {"vector.contract", "vector.outerproduct", "vector.fma", "math.fma"}
_EITHER_ZERO = {"arith.maxnumf", "arith.minnumf"}
_EXACT_MATH = {"absf", "ceil", "floor", "trunc", "round", "roundeven", "copysign", "clampf"}
_EXACT_COMPLEX = {"constant", "create", "re", "im", "neg", "conj", "bitcast"}
_WITHOUT_ROOTS = {"math.exp", "math.exp2", "math.powf", "math.fpowi", "math.rsqrt", "math.cbrt"}
_MOVE_OR_ARE_EXACT = {
    *("affine", "arith", "bufferization", "builtin", "cf", "check", "compare", "func", "index"),
    *("linalg", "memref", "plan", "scf", "tensor", "ub", "vector"),
}
"""The dialects whose ops do not round, but for those named above."""


@dataclass
class Survey:
    """What one run without noise saw of the values that are summed."""

    sums_are_exact: bool = True
    """All terms are small multiples of a quarter, so any order gives the same."""
    may_overflow: bool = False
    """In some order, finite terms add up to an infinity."""
    may_underflow: bool = False
    """A product may round to zero, and has the sign of a fused or an unfused one."""
    fastmath_is_free: bool = False
    """An op that may be rewritten by the laws of real numbers met a value that breaks them."""


class Noise:
    """The probes of one program. They survey a run if `random` is None, and else add noise."""

    def __init__(self) -> None:
        self.random: np.random.Generator | None = None
        self.survey = Survey()
        self._upward = True
        self.longest = 1
        """The length to assume of a sum over a dynamic dimension."""

    def _uniform(self, shape: tuple[int, ...]) -> Any:
        assert self.random is not None
        return self.random.uniform(-1, 1, shape)

    def term(self, length: Callable[[], int], power: int, value: Any) -> Any:
        """A term of a sum of `length()` terms; or, if `power` is 2, a factor of such a term."""
        count, info = length(), float_info(value.dtype)
        if self.random is None:
            self._survey_terms(value, power, count)
            return value
        if self.survey.sums_are_exact:
            return value
        # The errors of a long sum add up as a random walk; with like terms, in one direction.
        ulps = _ULPS * sqrt(count) * self._uniform(value.shape) + (count - 1) / 8 * self._uniform(
            ()
        )
        return _like(value, widened(value) * (1 + np.clip(ulps * float(info.eps), -0.9, 0.9)))

    def _survey_terms(self, value: Any, power: int, count: int) -> None:
        info, sizes, survey = float_info(value.dtype), _finite_sizes(value), self.survey
        if not sizes.size:
            return
        greatest = sizes.max() ** power
        survey.may_overflow |= greatest > float(info.max) / max(count, _LONG_SUM)
        survey.may_underflow |= power == 2 and sizes.min() ** 2 < float(info.tiny)
        if survey.sums_are_exact:
            fits = greatest * max(count, _LONG_SUM) * 16 <= 2.0**info.nmant
            survey.sums_are_exact = fits and not (sizes * 4 % 1).any()

    def addend(self, value: Any) -> Any:
        """One of just two terms: they have no order."""
        if self.random is None:
            limit = float(float_info(value.dtype).max) / 2
            self.survey.may_overflow |= bool((_finite_sizes(value) > limit).any())
        return value

    def rounded(self, value: Any) -> Any:
        """A correctly rounded result. One with few digits is taken to be exact."""
        if self.random is None:
            return value
        info, wide = float_info(value.dtype), widened(value)
        is_short = np.frexp(abs(wide))[0] * 2.0 ** (info.nmant // 2) % 1 == 0
        moved = wide * (1 + _ULPS * float(info.eps) * self._uniform(value.shape))
        return _like(value, np.where(is_short, wide, moved))

    def converted(self, value: Any) -> Any:
        """A value in a narrower type. Equal values stay equal: all move by the same factor."""
        if self.random is None:
            return value
        direction = 1 if self._upward else -1
        return _like(value, widened(value) * (1 + direction * float(float_info(value.dtype).eps)))

    def approximated(self, ulps: float, has_roots: bool, value: Any) -> Any:
        """The result of a function such as `exp`, for which no rounding is prescribed."""
        if self.random is None:
            return value
        wide = widened(value)
        size = np.where(np.isfinite(wide), abs(wide), 0)
        # An exponential loses as many digits as its exponent has; near a root, all are lost.
        scale = size * (1 + abs(np.log(np.where(size > 0, size, 1))))
        scale = np.maximum(scale, size > 0) if has_roots else scale
        error = ulps * float(float_info(value.dtype).eps) * scale * self._uniform(value.shape)
        if wide.dtype.kind == "c":
            error = error + 1j * abs(error) * self._uniform(value.shape)
        return _like(value, np.where(size > 0, wide + error, wide))

    def either_zero(self, value: Any) -> Any:
        """A value whose sign, if it is zero, is not specified."""
        if self.random is None:
            return value
        return _like(
            value, np.where((value == 0) & (self._uniform(value.shape) < 0), -value, value)
        )

    def under_fastmath(self, value: Any) -> Any:
        """An operand of an op that may be rewritten as if floats were real numbers."""
        if self.random is None:
            self.survey.fastmath_is_free |= not is_tame(np.asarray(value))
        return value

    def start(self, sample: int | None) -> None:
        """Begin a survey, or the noisy run with this number."""
        if sample is None:
            self.random, self.survey = None, Survey()
        else:
            self.random, self._upward = np.random.default_rng(sample), sample % 2 == 0


def is_tame(array: Array) -> bool:
    """Whether each element is zero, or so far from both ends of its type that products are too."""
    if is_integral(array):
        return True
    info, size = float_info(array.dtype), abs(widened(array))
    least, greatest = float(info.tiny) ** 0.25, float(info.max) ** 0.25
    # A half-precision type has so few exponents that everyday values would not pass.
    least, greatest = min(least, 2.0**-11), max(greatest, 16.0)
    return bool((((size >= least) & (size <= greatest)) | (size == 0)).all())


def _like(original: Any, values: Any) -> Any:
    array = np.asarray(values).astype(original.dtype)
    return array if isinstance(original, np.ndarray) else array[()]


def _finite_sizes(value: Any) -> Array:
    """The magnitudes that are neither zero, infinite nor NaN."""
    sizes = np.atleast_1d(abs(widened(value)))
    return sizes[(sizes > 0) & (sizes < np.inf)]


def _in_place(probe: Probe, array: Array) -> None:
    array[...] = probe(array)


def _is_float(value: SSAValue) -> bool:
    return isinstance(element_type_of(value.type), AnyFloat | ComplexType) or isinstance(
        value.type, ComplexType
    )


def _fastmath(op: Operation) -> set[str]:
    flags = getattr(op.get_attr_or_prop("fastmath"), "data", ())
    return {flag.value for flag in flags}


def _is_arithmetic(op: object) -> bool:
    """Whether the op computes, so that no sum goes on through it."""
    return (
        isinstance(op, Operation)
        and op.name.startswith(("arith.", "math."))
        and op.name not in _PASS_A_SUM_ON
    )


def _is_alone(add: Operation) -> bool:
    """Whether this addition is no part of a longer sum."""

    def is_argument(value: SSAValue) -> bool:
        function = value.block.parent_op() if isinstance(value, BlockArgument) else None
        return (
            function is not None
            and function.name == "func.func"
            and len(function.regions[0].blocks) == 1
        )

    users = [use.operation for use in add.results[0].uses]
    return all(is_argument(v) or _is_arithmetic(v.owner) for v in add.operands) and all(
        _is_arithmetic(user) or user.name == "func.return" for user in users
    )


class _Placement:
    """Puts the probes of a `Noise` into a module."""

    def __init__(self, noise: Noise, declared: set[str]) -> None:
        self._noise = noise
        self._declared = declared
        self._done: set[Operation] = set()

    def _terms(self, op: Operation, length: Callable[[], int], factors: int = 0) -> None:
        for index, operand in enumerate(op.operands):
            if _is_float(operand) and not is_memref(operand.type):
                power = 2 if index < factors else 1
                probe_operand(op, index, partial(self._noise.term, length, power))

    def _reduction(self, view: Structured) -> None:
        """Leave the accumulator alone, so that the op still runs as one `matmul` or `sum`."""
        sizes = {
            expr.position: size
            for operand, map in zip(view.inputs, view.maps, strict=False)
            for expr, size in zip(map.results, shape_of(operand.type) or (), strict=False)
            if isinstance(expr, AffineDimExpr) and view.iterators[expr.position] != "parallel"
        }

        def length() -> int:
            return prod(max(n if n >= 0 else self._noise.longest, 1) for n in sizes.values())

        for accumulator in view.body.args[len(view.inputs) :] if sizes else ():
            for use in list(accumulator.uses):
                step = use.operation
                if step.name not in (*_ADDS, "arith.mulf") or step in self._done:
                    continue
                self._done.add(step)
                other = step.operands[1 - use.index].owner
                is_sum = step.name in _ADDS
                if is_sum and isinstance(other, Operation) and other.name == "arith.mulf":
                    self._done.add(other)
                    self._terms(other, length, factors=2)
                else:
                    probe = partial(self._noise.term, length, 1 if is_sum else 2)
                    probe_operand(step, 1 - use.index, probe)

    def _result_probe(self, op: Operation) -> Probe | None:
        noise, (dialect, _, name) = self._noise, op.name.partition(".")
        if op.name in _CORRECTLY_ROUNDED:
            return noise.rounded
        if op.name == "arith.truncf":
            return noise.converted
        is_external = op.name == "func.call" and str(op.properties["callee"]) in self._declared
        exact = {"math": _EXACT_MATH, "complex": _EXACT_COMPLEX}.get(dialect, ())
        if (
            is_external
            or op.name == "linalg.softmax"
            or not (dialect in _MOVE_OR_ARE_EXACT or name in exact)
        ):
            ulps = _APPROXIMATE_ULPS if "afn" in _fastmath(op) else 2 * _ULPS
            return partial(noise.approximated, ulps, op.name not in _WITHOUT_ROOTS)
        return None

    def place(self, op: Operation, is_alone: bool) -> None:
        noise, flags, parent = self._noise, _fastmath(op), op.parent_op()
        probes: list[Probe] = []
        longest = max((n for v in op.operands for n in shape_of(v.type) or ()), default=1)
        if (view := structured(op)) is not None:
            self._reduction(view)
        elif op in self._done:
            pass
        elif is_alone:
            probe_operand(op, 0, noise.addend)
            probe_operand(op, 1, noise.addend)
            probes.append(noise.rounded)
        elif op.name in _ADDS or (
            op.name == "affine.yield" and parent and parent.name == "affine.parallel"
        ):
            self._terms(op, lambda: 1)
        elif op.name in _SUMS | _SUMS_OF_PRODUCTS:
            if not re.search("m(in|ax)|assign", str(op.properties.get("kind"))):
                count = 1 if op.name.endswith(("fma", "rmw", "outerproduct")) else max(longest, 1)
                self._terms(op, lambda: count, factors=2 if op.name in _SUMS_OF_PRODUCTS else 0)
        elif (probe := self._result_probe(op)) is not None:
            probes.append(probe)
            if op.name == "linalg.softmax" and not op.results:
                probe_after(op, op.operands[1], partial(_in_place, probe))
            elif op.dialect_name() not in (*_MOVE_OR_ARE_EXACT, "math", "complex"):
                # An op of the user's may be a sum.
                self._terms(op, lambda: max(longest, noise.longest))
        floats = [index for index, operand in enumerate(op.operands) if _is_float(operand)]
        for index in floats if flags & {"reassoc", "arcp", "contract", "afn"} else ():
            probe_operand(op, index, noise.under_fastmath)
        for index in floats if "nsz" in flags else ():
            probe_operand(op, index, noise.either_zero)
        if "nsz" in flags or op.name in _EITHER_ZERO or "numf" in str(op.properties.get("kind")):
            probes.append(noise.either_zero)
        for result in filter(_is_float, op.results):
            for probe in probes if not is_memref(result.type) else ():
                probe_after(op, result, probe)


def with_noise(module: ModuleOp, noise: Noise) -> ModuleOp | None:
    """A copy of the module with the probes of `noise`, or None if nothing in it rounds."""
    copy = module.clone()
    ops = list(copy.walk())
    declared = {f"@{name}" for name in declarations(copy)}
    alone = {op for op in ops if op.name in _ADDS and _is_alone(op)}
    placement = _Placement(noise, declared)
    for op in ops:
        placement.place(op, op in alone)
    return copy if sum(1 for _ in copy.walk()) > len(ops) else None
