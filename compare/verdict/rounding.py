"""Which ops round, and where in a program the probes of `noise` therefore go."""

import re
from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from xdsl.dialects.builtin import AnyFloat, ComplexType, ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ...dialects.mlir.structured import Structured, structured
from ...dialects.types import element_type_of, is_memref, shape_of
from ..backends.externals import declarations
from ..backends.probes import Probe, probe_after, probe_operand
from .noise import ULPS, Noise
from .values import Array

_APPROXIMATE_ULPS = 1024.0
"""For a function under `fastmath<afn>`."""

_ADDS = {"arith.addf", "arith.subf", "complex.add", "complex.sub"}
_PASS_A_SUM_ON = {*_ADDS, "arith.negf", "arith.extf", "arith.truncf", "arith.select"}
_CORRECTLY_ROUNDED = {"arith.mulf", "arith.divf", "math.sqrt"}
_SUMS = {"vector.reduction", "vector.multi_reduction", "vector.scan", "memref.atomic_rmw"}
_SUMS_OF_PRODUCTS = {"vector.contract", "vector.outerproduct", "vector.fma", "math.fma"}
_EITHER_ZERO = {"arith.maxnumf", "arith.minnumf"}
_EXACT_ARITH = {"constant", "bitcast", "cmpf", "extf", "negf", "select", "maximumf", "minimumf"}
_EXACT_MATH = {"absf", "ceil", "floor", "trunc", "round", "roundeven", "copysign", "clampf"}
_EXACT_COMPLEX = {"constant", "create", "re", "im", "neg", "conj", "bitcast"}
_WITHOUT_ROOTS = {"math.exp", "math.exp2", "math.powf", "math.fpowi", "math.rsqrt", "math.cbrt"}
_MOVE_OR_ARE_EXACT = {
    *("affine", "arith", "bufferization", "builtin", "cf", "check", "compare", "func", "index"),
    *("linalg", "memref", "plan", "scf", "tensor", "ub", "vector"),
}
"""The dialects whose ops do not round, but for those named above."""


def _in_place(probe: Probe, array: Array) -> None:
    array[...] = probe(array)


def _noted(values: dict[int, Any], key: int, value: Any) -> Any:
    values[key] = value
    return value


def _carried_operand(op: Operation) -> int | None:
    """The operand that is the op's own result from the iteration before, as far as shows nearby."""
    if any(use.operation.name in ("scf.yield", "affine.yield") for use in op.results[0].uses):
        for index, operand in enumerate(op.operands):
            if operand.owner is op.parent:
                return index
    return None


def may_round(op: Operation) -> bool:
    """Whether the op may give a float that is only near the true result."""
    dialect, _, name = op.name.partition(".")
    if not any(map(_is_float, (*op.results, *op.operands))):
        return False
    if dialect == "arith":
        return name not in _EXACT_ARITH
    known = (*_CORRECTLY_ROUNDED, *_SUMS, *_SUMS_OF_PRODUCTS, "affine.parallel", "func.call")
    return op.name in known or dialect == "linalg" or dialect not in _MOVE_OR_ARE_EXACT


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
        if op.name == "arith.mulf" and any(u.operation.name in _ADDS for u in op.results[0].uses):
            # Fused with the addition, it keeps the digits that a short result may have lost.
            factors: dict[int, Any] = {}
            for index in range(2):
                probe_operand(op, index, partial(_noted, factors, index))
            return partial(noise.rounded, factors=factors.values())
        if op.name == "arith.mulf" and (carried := _carried_operand(op)) is not None:
            probe_operand(op, 1 - carried, noise.factor)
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
            ulps = _APPROXIMATE_ULPS if "afn" in _fastmath(op) else 2 * ULPS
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
