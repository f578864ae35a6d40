"""The math dialect's ops on floats. Those on integers run by their formulas, in `arith.py`."""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue

from ..codegen.emitters import emits
from ..codegen.writer import Writer
from ..runtime.libm import IN_PYTHON
from .arith import is_scalar, on_arrays, set_from_numpy

# NumPy and Numba agree on these to the last bit. `T` is the type of the result.
_EXACT = {
    "absf": "np.abs({0})",
    "ceil": "np.ceil({0})",
    "floor": "np.floor({0})",
    "trunc": "np.trunc({0})",
    "roundeven": "np.rint({0})",
    "sqrt": "np.sqrt({0})",
    "rsqrt": "{T}(1) / np.sqrt({0})",
    "copysign": "np.copysign({0}, {1})",
    "isfinite": "np.isfinite({0})",
    "isinf": "np.isinf({0})",
    "isnan": "np.isnan({0})",
}
_NUMPY_ONLY = {
    "fpowi": "elementwise.fpowi({0}, {1})",
    "isnormal": "elementwise.isnormal({0})",
}
_NOT_IN_NUMPY = {
    "erf": "elementwise.erf",
    "erfc": "elementwise.erfc",
    "fma": "elementwise.fma",
    "pow": "elementwise.powf",
    "round": "elementwise.round_half_away",
}


def _names(*tables: Iterable[str]) -> list[str]:
    return [f"math.{'powf' if name == 'pow' else name}" for table in tables for name in table]


@emits(*_names(_NUMPY_ONLY), lanes=is_scalar)
@emits(*_names(_EXACT), native=is_scalar, lanes=is_scalar)
def by_template(op: Operation, w: Writer) -> None:
    template, result = (_EXACT | _NUMPY_ONLY)[op.name.removeprefix("math.")], op.results[0]
    if op.name == "math.rsqrt":
        template = template.replace("np.sqrt({0})", w.rounded("np.sqrt({0})", result.type))
    set_from_numpy(result, template.format(*map(w.typed, op.operands), T=w.dtype(result.type)), w)


@emits("math.clampf", native=is_scalar, lanes=is_scalar)
def clamp(op: Operation, w: Writer) -> None:
    """MLIR 22 lowers it with the bounds swapped, which always gives the upper one."""
    (value, low, high), module = w.names(op.operands), "elementwise." * on_arrays(op, w)
    set_from_numpy(op.results[0], f"{module}minimumf({module}maximumf({value}, {low}), {high})", w)


def _transcendental(name: str, op: Operation, result: SSAValue, w: Writer) -> None:
    operands = w.names(op.operands)
    if on_arrays(op, w):
        function = _NOT_IN_NUMPY.get(name, f"np.{name}")
        set_from_numpy(result, f"{function}({', '.join(operands)})", w)
    else:
        # Rounding the double would round a second time.
        name = "fmaf" if name == "fma" and w.dtype(result.type) == "f32" else name
        doubles = ", ".join(f"f64({operand})" for operand in operands)
        w.define(result, f"{w.dtype(result.type)}(libm.{name}({doubles}))")


@emits(*_names(IN_PYTHON, ("cbrt", "exp2", "fma", "round")), native=is_scalar, lanes=is_scalar)
def transcendental(op: Operation, w: Writer) -> None:
    _transcendental(op.name.removeprefix("math.").replace("powf", "pow"), op, op.results[0], w)


@emits("math.sincos", native=is_scalar, lanes=is_scalar)
def sincos(op: Operation, w: Writer) -> None:
    for name, result in zip(("sin", "cos"), op.results, strict=True):
        _transcendental(name, op, result, w)
