"""The arith and index dialects, on scalars, on arrays, and on all iterations of a body."""

from math import isfinite, prod

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from ...dialects.check.ranges import wrapped
from ...dialects.mlir.arith import ROUNDING_MODES
from ...dialects.mlir.constants import constant_bytes, splat_bytes
from ...dialects.types import element_type_of, is_memref, is_shaped, shape_of, width_of
from ...semantics.integer_ops import BINARY_OPERATIONS, INTEGER_OPERATIONS, predicate_of
from ..codegen.writer import Writer
from ..dtypes import dtype_of
from ..errors import unsupported
from ..registry import Storage, emits
from ..runtime import rounding
from ..runtime.elementwise import Array, narrow

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _ops_for(*operations: str) -> list[str]:
    return [name for name, operation in INTEGER_OPERATIONS.items() if operation in operations]


def is_scalar(op: Operation) -> bool:
    return not any(is_shaped(result.type) for result in op.results)


def on_arrays(op: Operation, w: Writer) -> bool:
    return w.lanes is not None or not is_scalar(op)


def bits(value: SSAValue) -> int:
    return width_of(element_type_of(value.type)) or 0


def narrowed(expression: str, width: int) -> str:
    return expression if width in (8, 16, 32, 64) else f"elementwise.narrow({expression}, {width})"


def set_from_numpy(result: SSAValue, expression: str, w: Writer) -> None:
    """Define a result as what NumPy computes, held the way that its type demands."""
    if w.lanes is None and is_shaped(result.type) and not shape_of(result.type):
        expression = f"np.asarray({expression})"
    elif w.lanes is None and (width := width_of(result.type)):
        expression = f"{'bool' if width == 1 else 'int'}({expression})"
    w.compute(result, expression)


def signed(value: SSAValue, w: Writer, arrays: bool) -> str:
    """An operand for arithmetic, where a true i1 is -1."""
    name = w.typed(value) if arrays else w.name(value)
    if bits(value) != 1:
        return name
    return f"elementwise.signed({name})" if arrays else f"(-1 if {name} else 0)"


def _unsigned(value: SSAValue, w: Writer, arrays: bool) -> str:
    return f"{'elementwise.' if arrays else ''}unsigned({signed(value, w, arrays)}, {bits(value)})"


def _wrapped(expression: str, width: int) -> str:
    if width == 1:
        return f"wrap({expression}, 1) != 0"
    return f"wrap({expression})" if width == 64 else f"wrap({expression}, {width})"


def float_literal(number: float) -> str:
    """An expression for the number, with its sign even if it is NaN."""
    if isfinite(number):
        return repr(number)
    return f"{'-' if np.signbit(number) else ''}np.{abs(number)}"


def _nan_with_payload(attribute: FloatAttr) -> object:
    """The NumPy scalar with the bits of this NaN, unless `np.nan` gives those too."""
    number = np.float64(attribute.value.data)
    payload = int(number.view(np.uint64)) % 2**52
    if not np.isnan(number) or payload == 2**51 or attribute.type.name not in _FRACTION_BITS:
        return None
    dtype, fraction = dtype_of(attribute.type), _FRACTION_BITS[attribute.type.name]
    infinity = np.array(np.copysign(np.inf, number), dtype).view(f"u{dtype.itemsize}")
    return np.array(infinity | payload >> 52 - fraction).view(dtype)[()]


def constant_array(attribute: Attribute, type: Attribute, op: Operation, w: Writer) -> Array:
    """The elements of a dense, sparse or resource attribute, as a read-only view."""
    w.dtype(type)
    splat = splat_bytes(attribute) if isa(attribute, DenseIntOrFPElementsAttr) else None
    shape = shape_of(type) or ()
    if (data := splat or constant_bytes(attribute)) is None:
        unsupported(op, "the file holds no data for its constant")
    if splat is None and len(data) != prod(shape) * dtype_of(type).itemsize:
        unsupported(op, f"its constant has {len(data)} bytes, which does not fit {type}")
    if splat is not None and prod(shape) * len(splat) > w.unit.max_allocation:
        unsupported(op, f"{type} is larger than max_allocation, {w.unit.max_allocation} bytes")
    array = np.frombuffer(data, dtype_of(type))
    width = width_of(element_type_of(type))
    if width not in (None, 1, 8, 16, 32, 64) and array.dtype.kind == "i":
        array = narrow(array, width)
    return np.broadcast_to(array.reshape(shape if splat is None else ()), shape)


@emits(
    "arith.constant",
    "index.constant",
    "index.bool.constant",
    native=True,
    lanes=is_scalar,
    storage=Storage.CONSTANT,
)
def constant(op: Operation, w: Writer) -> None:
    value, result = op.properties["value"], op.results[0]
    if isa(value, IntegerAttr):
        number = wrapped(value.value.data, bits(result))
        w.alias(result, str(number != 0 if bits(result) == 1 else number))
    elif isa(value, FloatAttr) and (nan := _nan_with_payload(value)) is not None:
        w.define(result, w.unit.bind("nan", nan))
    elif isa(value, FloatAttr):
        w.define(result, f"{w.dtype(result.type)}({float_literal(value.value.data)})")
    elif is_memref(result.type):
        unsupported(op, "it gives a memref")
    else:
        w.alias(result, w.unit.bind("constant", constant_array(value, result.type, op, w)))


@emits("index.sizeof", native=True, lanes=True)
def size_of(op: Operation, w: Writer) -> None:
    w.alias(op.results[0], "64")


def scalar_operation(name: str, left: str, right: str, width: int) -> str:
    """One of `BINARY_OPERATIONS` on scalars as the program holds them."""
    if name in ("and", "or", "xor"):
        return f"{left} {_SYMBOLS[name]} {right}"
    if width == 1:
        left, right = (f"(-1 if {side} else 0)" for side in (left, right))
    if name in _SYMBOLS:
        return _wrapped(f"{left} {_SYMBOLS[name]} {right}", width)
    call = (
        f"{name[:3]}({left}, {right})"
        if name in ("mins", "maxs")
        else f"{name}({left}, {right}, {width})"
    )
    return f"{call} != 0" if width == 1 else call


@emits(*_ops_for(*BINARY_OPERATIONS), native=is_scalar, lanes=is_scalar)
def integer_binary(op: Operation, w: Writer) -> None:
    name, result = INTEGER_OPERATIONS[op.name], op.results[0]
    width = bits(result)
    if not on_arrays(op, w):
        left, right = w.names(op.operands)
        w.define(result, scalar_operation(name, left, right, width))
    elif name in ("and", "or", "xor"):
        set_from_numpy(result, f" {_SYMBOLS[name]} ".join(map(w.typed, op.operands)), w)
    else:
        left, right = (signed(operand, w, True) for operand in op.operands)
        if name in _SYMBOLS:
            expression = f"{left} {_SYMBOLS[name]} {right}"
        elif name in ("mins", "maxs"):
            expression = f"np.{name[:3]}imum({left}, {right})"
        else:
            expression = f"elementwise.{name}({left}, {right}, {width})"
        set_from_numpy(result, narrowed(expression, width), w)


@emits(*_ops_for("cmp"), native=is_scalar, lanes=is_scalar)
def compare_integers(op: Operation, w: Writer) -> None:
    predicate, arrays = predicate_of(op), on_arrays(op, w)
    read = _unsigned if predicate[0] == "u" else signed
    expression = f" {_RELATIONS[predicate[-2:]]} ".join(
        read(side, w, arrays) for side in op.operands
    )
    if arrays:
        set_from_numpy(op.results[0], expression, w)
    else:
        w.define(op.results[0], expression)


@emits(*_ops_for("casts", "castu"), native=is_scalar, lanes=is_scalar)
def cast_integer(op: Operation, w: Writer) -> None:
    source, result, arrays = op.operands[0], op.results[0], on_arrays(op, w)
    if is_memref(result.type):
        unsupported(op, "it casts a memref")
    is_signed, width = INTEGER_OPERATIONS[op.name] == "casts", bits(result)
    value = (signed if is_signed else _unsigned)(source, w, arrays)
    if arrays:
        converted = value if width == 1 else f"{value}.astype({w.dtype(result.type)})"
        set_from_numpy(result, narrowed(converted, width), w)
    else:
        w.define(
            result, value if is_signed and width >= max(bits(source), 2) else _wrapped(value, width)
        )


def _selected_storage(result: OpResult) -> Storage:
    return Storage.NEW if is_shaped(result.op.operands[0].type) else Storage.SHARED


@emits("arith.select", native=is_scalar, lanes=is_scalar, storage=_selected_storage)
def select(op: arith.SelectOp, w: Writer) -> None:
    if w.lanes or is_shaped(op.cond.type):
        set_from_numpy(op.result, f"np.where({', '.join(map(w.typed, op.operands))})", w)
    else:
        w.define(op.result, "{1} if {0} else {2}".format(*w.names(op.operands)))


FLOAT_OPERATIONS = {
    "addf": "{} + {}",
    "subf": "{} - {}",
    "mulf": "{} * {}",
    "divf": "{} / {}",
    "negf": "-{}",
    "remf": "np.fmod({}, {})",
    "maximumf": "maximumf({}, {})",
    "minimumf": "minimumf({}, {})",
    "maxnumf": "maxnumf({}, {})",
    "minnumf": "minnumf({}, {})",
}


@emits(*(f"arith.{name}" for name in FLOAT_OPERATIONS), native=is_scalar, lanes=is_scalar)
def float_arithmetic(op: Operation, w: Writer) -> None:
    name = op.name.removeprefix("arith.")
    prefix = "elementwise." if name.startswith(("max", "min")) and on_arrays(op, w) else ""
    set_from_numpy(op.results[0], prefix + FLOAT_OPERATIONS[name].format(*w.names(op.operands)), w)


_ORDERED = {
    **{name: f"{{0}} {symbol} {{1}}" for name, symbol in _RELATIONS.items()},
    "ne": "({0} < {1}) | ({0} > {1})",
    "rd": "({0} == {0}) & ({1} == {1})",
    "false": "({0} < {1}) & ({0} > {1})",
}
_OPPOSITES = {
    "ueq": "ne",
    "une": "eq",
    "ult": "ge",
    "ule": "gt",
    "ugt": "le",
    "uge": "lt",
    "uno": "rd",
    "true": "false",
}


@emits("arith.cmpf", native=is_scalar, lanes=is_scalar)
def compare_floats(op: arith.CmpfOp, w: Writer) -> None:
    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if predicate in _OPPOSITES:
        template = f"np.logical_not({_ORDERED[_OPPOSITES[predicate]]})"
    else:
        template = _ORDERED[predicate.removeprefix("o")]
    set_from_numpy(op.result, template.format(*w.names(op.operands)), w)


def _rounding_mode(op: Operation) -> str | None:
    """None for the default, to the nearest even number."""
    mode = op.properties.get("roundingmode")
    return ROUNDING_MODES[mode.value.data] if isa(mode, IntegerAttr) and mode.value.data else None


def _takes_the_exponent(truncation: Operation) -> bool:
    """MLIR's lowering makes a block scale so: without rounding, and with no NaN for 0 or -1."""
    target = element_type_of(truncation.results[0].type)
    return target.name == "f8E8M0FNU" and "roundingmode" not in truncation.properties


def _is_plain_conversion(op: Operation) -> bool:
    return is_scalar(op) and not _rounding_mode(op)


@emits("arith.scaling_extf", "arith.scaling_truncf", lanes=is_scalar)
def scaling_cast(op: Operation, w: Writer) -> None:
    """The scale is applied in the wider type."""
    (value, scale), result = w.names(op.operands), op.results[0]
    source, target = w.dtype(op.operands[0].type), w.dtype(result.type)
    truncate, power = (
        w.unit.bind("truncate", rounding.truncate),
        w.unit.bind("scale", rounding.scale),
    )
    if op.name == "arith.scaling_extf":
        scaled = f"{value}.astype({target}) * {power}({scale}, {target})"
    else:
        mode = _rounding_mode(op) or ROUNDING_MODES[0]
        scaled = f"{truncate}({value} / {power}({scale}, {source}), {target}, {mode!r})"
    set_from_numpy(result, scaled, w)


@emits(
    *("arith.extf", "arith.truncf", "arith.sitofp", "arith.uitofp"),
    native=_is_plain_conversion,
    lanes=is_scalar,
)
def to_float(op: Operation, w: Writer) -> None:
    source, result, arrays = op.operands[0], op.results[0], on_arrays(op, w)
    if mode := _rounding_mode(op):
        truncate = w.unit.bind("truncate", rounding.truncate)
        rounded = f"{truncate}({w.name(source)}, {w.dtype(result.type)}, {mode!r})"
        return set_from_numpy(result, rounded, w)
    if op.name == "arith.truncf" and _takes_the_exponent(op):
        scale = w.unit.bind("scale", rounding.scale)
        return set_from_numpy(result, f"{scale}({w.name(source)}, {w.dtype(result.type)})[()]", w)
    value = (_unsigned if op.name == "arith.uitofp" else signed)(source, w, arrays)
    if arrays:
        return set_from_numpy(result, f"{value}.astype({w.dtype(result.type)})", w)
    if bits(source) > 64:
        convert = w.unit.bind("convert", rounding.from_wide_integer)
        value = f"{convert}({value}, {w.dtype(result.type)})"
    elif bits(source):
        # A Python int would be rounded twice, on its way through a double.
        value = f"{'ui64' if op.name == 'arith.uitofp' else 'i64'}({value})"
    w.define(result, f"{w.dtype(result.type)}({value})")


@emits("arith.fptosi", "arith.fptoui", native=is_scalar, lanes=is_scalar)
def to_integer(op: Operation, w: Writer) -> None:
    source, result, width = w.name(op.operands[0]), op.results[0], bits(op.results[0])
    if on_arrays(op, w):
        dtype = "i8" if width == 1 else w.dtype(result.type)
        set_from_numpy(result, narrowed(f"elementwise.fptoi({source}, {dtype}, {width})", width), w)
    elif width > 64:
        w.define(result, f"wrap(int(f64({source})), {width}) if np.isfinite({source}) else 0")
    else:
        number = f"fptoi(f64({source}), {width})"
        w.define(result, f"{number} != 0" if width == 1 else number)


@emits("arith.bitcast", lanes=is_scalar)
def bitcast(op: Operation, w: Writer) -> None:
    result = op.results[0]
    if is_memref(result.type):
        unsupported(op, "it casts a memref")
    source, dtype = op.operands[0], w.dtype(result.type)
    # An integer of 4 or 6 bits is held with its sign, and a float of that width without.
    value = _unsigned(source, w, True) if 1 < bits(source) < 8 else w.typed(source)
    reinterpreted = f"np.array({value}).view({dtype})"
    if 1 < bits(result) < 8:
        reinterpreted = narrowed(reinterpreted, bits(result))
    set_from_numpy(result, f"{reinterpreted}[()]" if is_scalar(op) else reinterpreted, w)


@emits("arith.addui_extended", "arith.mulsi_extended", "arith.mului_extended", lanes=is_scalar)
def extended(op: Operation, w: Writer) -> None:
    (low, high), width = op.results, bits(op.results[0])
    left, right = (signed(operand, w, True) for operand in op.operands)
    if op.name == "arith.addui_extended":
        set_from_numpy(low, narrowed(f"{left} + {right}", width), w)
        upper = f"{_unsigned(low, w, True)} < {_unsigned(op.operands[0], w, True)}"
    else:
        set_from_numpy(low, narrowed(f"{left} * {right}", width), w)
        if op.name == "arith.mului_extended":
            left, right = (_unsigned(operand, w, True) for operand in op.operands)
        dtype = "i8" if width == 1 else w.dtype(high.type)
        upper = narrowed(f"elementwise.high_half({left}, {right}, {width}, {dtype})", width)
    set_from_numpy(high, upper, w)
