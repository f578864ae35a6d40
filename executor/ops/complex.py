"""The complex dialect. A complex number is a NumPy scalar, or in a body an array."""

from xdsl.dialects.builtin import ArrayAttr, FloatAttr
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ..codegen.emitters import Storage, emits
from ..codegen.writer import Writer
from .arith import float_literal, set_from_numpy

# Python, NumPy and Numba agree on these to the last bit. `T` is the type of the result.
_EXACT = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "neg": "-{0}",
    "conj": "np.conj({0})",
    "re": "{0}.real",
    "im": "{0}.imag",
    "eq": "{0} == {1}",
    "neq": "{0} != {1}",
    "mul": "{0} * {1}",
    "create": "{T}(complex({0}, {1}))",
}
# A part of an array would be a view, where a body's ops must give arrays of their own.
_IN_A_BODY = {
    "re": "{0}.real.copy()",
    "im": "{0}.imag.copy()",
    "mul": "complexes.mul({0}, {1})",
    "create": "complexes.create({0}, {1})",
}
_NUMPY_ONLY = {
    **{name: f"np.{name}({{0}})" for name in ("cos", "exp", "expm1", "log", "sin", "sqrt")},
    **{name: f"np.{name}({{0}})" for name in ("angle", "tan", "tanh")},
    **{name: f"complexes.{name}({{0}})" for name in ("log1p", "rsqrt", "sign")},
    "abs": "np.hypot({0}.real, {0}.imag)",
    "atan2": "complexes.atan2({0}, {1})",
    "div": "complexes.div({0}, {1})",
    "pow": "complexes.power({0}, {1})",
    "powi": "complexes.power({0}, {1})",
    "bitcast": "np.array({0}).view({T})[()]",
}


@emits(
    *(f"complex.{name}" for name in _NUMPY_ONLY),
    lanes=True,
    elementwise=True,
    storage=Storage.SHARED,
)
@emits(*(f"complex.{name}" for name in _EXACT), native=True, lanes=True, elementwise=True)
def by_template(op: Operation, w: Writer) -> None:
    name, result = op.name.removeprefix("complex."), op.results[0]
    if name == "bitcast" and op.operands[0].type == result.type and not w.lanes:
        w.alias(result, w.name(op.operands[0]))
        return
    template = (_EXACT | _NUMPY_ONLY | (_IN_A_BODY if w.lanes else {}))[name]
    set_from_numpy(result, template.format(*map(w.typed, op.operands), T=w.dtype(result.type)), w)


@emits("complex.constant", native=True, lanes=True)
def constant(op: Operation, w: Writer) -> None:
    result, parts = op.results[0], op.properties["value"]
    dtype = w.dtype(result.type)
    assert isa(parts, ArrayAttr[FloatAttr])
    real, imaginary = (float_literal(part.value.data) for part in parts)
    w.define(result, f"{dtype}(complex({real}, {imaginary}))")
