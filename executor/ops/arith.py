"""The arith and index dialects, on scalars, on arrays, and on all iterations of a body."""

from collections.abc import Sequence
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
from ...semantics.scalars import Bits, meaning_of
from ...semantics.scalars.definitions import INTEGER_FORMULAS
from ...semantics.scalars.meaning import bits_of as bits
from ..codegen.emitters import Storage, emits
from ..codegen.holding import array_for_numba, for_numba, is_narrow
from ..codegen.writer import Writer
from ..dtypes import dtype_of
from ..errors import unsupported
from ..runtime import rounding
from ..runtime.elementwise import Array, narrow
from .formulas import ONLY_IN_NUMPY, RELATIONS, FormulaWriter, as_signed, as_unsigned, narrowed

_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


def is_scalar(op: Operation) -> bool:
    return not any(is_shaped(result.type) for result in op.results)


def on_arrays(op: Operation, w: Writer) -> bool:
    return w.lanes is not None or not is_scalar(op)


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
    return as_signed(name, bits(value), on_arrays=arrays)


def _unsigned(value: SSAValue, w: Writer, arrays: bool) -> str:
    name = w.typed(value) if arrays else w.name(value)
    return as_unsigned(name, bits(value), on_arrays=arrays)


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
        w.define(result, w.unit.bind("nan", for_numba(nan) if w.is_native else nan))
    elif isa(value, FloatAttr):
        w.define(result, f"{w.dtype(result.type)}({float_literal(value.value.data)})")
    elif is_memref(result.type):
        unsupported(op, "it gives a memref")
    else:
        array = constant_array(value, result.type, op, w)
        if w.is_native:
            array = array_for_numba(array, result.type)
        w.alias(result, w.unit.bind("constant", array))


@emits("index.sizeof", native=True, lanes=True)
def size_of(op: Operation, w: Writer) -> None:
    w.alias(op.results[0], "64")


def scalar_operation(name: str, left: str, right: str, width: int, w: Writer) -> str:
    """A binary operator of `Bits`, on scalars as the program holds them."""
    formula = Bits("operand", width, (), 0).apply(name, Bits("operand", width, (), 1))
    return FormulaWriter([left, right], w, on_arrays=False).text(formula)


def _formulas(op: Operation) -> Sequence[Bits]:
    meaning = meaning_of(op)
    assert meaning is not None
    return meaning.values


def _needs_numpy(formulas: Sequence[Bits]) -> bool:
    return any(formula.operator in ONLY_IN_NUMPY for formula in formulas)


def _is_plain_python(op: Operation) -> bool:
    return is_scalar(op) and not _needs_numpy(_formulas(op))


@emits(*INTEGER_FORMULAS, native=_is_plain_python, lanes=is_scalar)
def by_formula(op: Operation, w: Writer) -> None:
    """An integer op computes what its `ScalarSemantics` says."""
    if is_memref(op.results[0].type):
        unsupported(op, "it casts a memref")
    formulas = _formulas(op)
    arrays = on_arrays(op, w) or _needs_numpy(formulas)
    writer = FormulaWriter.of(op, w, on_arrays=arrays)
    for result, formula in zip(op.results, formulas, strict=True):
        if arrays:
            set_from_numpy(result, writer.text(formula), w)
        else:
            w.define(result, writer.text(formula))
        writer.computed[formula] = w.typed(result) if arrays else w.name(result)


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
    **{name: f"{{0}} {symbol} {{1}}" for name, symbol in RELATIONS.items()},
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


def _casts_whole_words(op: Operation) -> bool:
    """Whether it is on scalars of 16 bits or more, of which at least one is a float."""
    types = (*op.operand_types, *op.result_types)
    return is_scalar(op) and any(type.name in _FRACTION_BITS for type in types)


def _native_bitcast(source: SSAValue, result: SSAValue, w: Writer) -> str:
    name, old, new = w.name(source), w.dtype(source.type), w.dtype(result.type)
    if source.type == result.type:
        return name
    if is_narrow(source.type):
        name = f"wrap({old}_bits({name}), 16)"
        if not is_narrow(result.type):
            return name
    if is_narrow(result.type):
        return f"{new}_from_bits({name})"
    return f"{old}({name}).view({new})"


@emits("arith.bitcast", native_only=_casts_whole_words, lanes=is_scalar)
def bitcast(op: Operation, w: Writer) -> None:
    result = op.results[0]
    if is_memref(result.type):
        unsupported(op, "it casts a memref")
    source, dtype = op.operands[0], w.dtype(result.type)
    if w.is_native:
        text = _native_bitcast(source, result, w)
        w.define(result, f"i64({text})" if width_of(result.type) else text)
        return
    # An integer of 4 or 6 bits is held with its sign, and a float of that width without.
    value = _unsigned(source, w, True) if 1 < bits(source) < 8 else w.typed(source)
    reinterpreted = f"np.array({value}).view({dtype})"
    if 1 < bits(result) < 8:
        reinterpreted = narrowed(reinterpreted, bits(result))
    set_from_numpy(result, f"{reinterpreted}[()]" if is_scalar(op) else reinterpreted, w)
