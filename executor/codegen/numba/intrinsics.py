"""What only compiled code calls: vectors on the stack, and floats that Numba has no type for."""

# Numba and llvmlite ship no usable types.
# pyright: basic, reportAttributeAccessIssue=false, reportCallIssue=false, reportArgumentType=false

from types import ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable
from numba.np.arrayobj import populate_array

from ...runtime.shadows import UNREPORTED

f32, f64, u32, u64 = np.float32, np.float64, np.uint32, np.uint64


def _stack_array(context: Any, builder: ir.IRBuilder, type: Any, count: int) -> Any:
    """Each place in the code has memory of its own, the same each time that it runs."""
    element = context.get_data_type(type.dtype)
    size = context.get_constant(types.intp, context.get_abi_sizeof(element))
    with builder.goto_entry_block():
        memory = builder.alloca(ir.ArrayType(element, count))
    array = context.make_array(type)(context, builder)
    shape = [context.get_constant(types.intp, count)]
    data = builder.bitcast(memory, element.as_pointer())
    populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
    return array


@intrinsic(prefer_literal=True)
def on_stack(typing_context: Any, count: Any, dtype: Any) -> Any:
    """`np.zeros(count, dtype)`, which LLVM can keep in registers."""
    type = types.Array(dtype.instance_type, 1, "C")

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        array = _stack_array(context, builder, type, count.literal_value)
        cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0)
        return array._getvalue()

    return type(count, dtype), generate


@intrinsic(prefer_literal=True)
def copy_on_stack(typing_context: Any, lanes: Any, count: Any) -> Any:
    """`lanes.copy()`, of a contiguous array with `count` elements."""
    type = types.Array(lanes.dtype, 1, "C")

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        array = _stack_array(context, builder, type, count.literal_value)
        source = context.make_array(lanes)(context, builder, arguments[0])
        cgutils.raw_memmove(builder, array.data, source.data, array.nitems, array.itemsize)
        return array._getvalue()

    return type(lanes, count), generate


@intrinsic
def fused(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, rounded once."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return left(left, left, left), generate


@register_jitable
def _nearest(number: Any, fraction_bits: int, least_power: float, greatest: float) -> Any:
    """Among the floats with such a fraction, whose normal numbers lie between these two."""
    size = abs(number)
    power = u64(f64(size).view(u64) & u64(0x7FF << 52)).view(f64)
    # Adding this pushes out the bits that the fraction has no room for.
    rounder = min(max(power, least_power), 2.0**128) * f64(1 << 52 - fraction_bits)
    rounded = (size + rounder) - rounder
    return f32(np.copysign(np.inf if rounded > greatest else rounded, number))


@register_jitable
def f16(number: Any) -> Any:
    """The nearest f16, as an f32."""
    return _nearest(f64(number), 10, 2.0**-14, 65504.0)


@register_jitable
def f16_from_bits(bits: Any) -> Any:
    rest = (bits & 0x7FFF) << 13
    finite = f32(u32(rest).view(f32) * f32(2.0**112)).view(u32)
    size = rest | 0x7F800000 if rest >= 0x7C00 << 13 else np.int64(finite)
    return u32(size | (bits & 0x8000) << 16).view(f32)


@register_jitable
def f16_bits(number: Any) -> Any:
    """Of an f32 that is an f16."""
    bits = np.int64(f32(number).view(u32))
    finite = np.int64(f32(abs(number) * f32(2.0**-112)).view(u32))
    size = bits if bits & 0x7F800000 == 0x7F800000 else finite
    return np.uint16(size >> 13 & 0x7FFF | bits >> 16 & 0x8000)


@register_jitable
def bf16(number: Any) -> Any:
    """The nearest bf16, as an f32."""
    wide = f64(number)
    if isinstance(number, (np.int64, np.uint64)):  # noqa: SIM102
        if abs(wide) >= 2.0**53:
            # A long integer must not round to a tie on its way, so its low bits become one.
            low = number & type(number)(0x7FF)
            wide = f64((number - low) | type(number)(0x800 if low else 0))
    return _nearest(wide, 7, 2.0**-126, 255 * 2.0**120)


@register_jitable
def bf16_from_bits(bits: Any) -> Any:
    return u32((bits & 0xFFFF) << 16).view(f32)


@register_jitable
def bf16_bits(number: Any) -> Any:
    """Of an f32 that is a bf16."""
    return np.uint16(f32(number).view(u32) >> 16)


@register_jitable
def worst(states: Any) -> Any:
    greatest = 0
    for lane in range(len(states)):
        greatest = max(greatest, states[lane])
    return greatest


@register_jitable
def look(states: Any, seen: Any) -> Any:
    """As `Origins.look`, which finds the states in `seen` if it has to describe them."""
    first = 0
    for lane in range(len(states)):
        seen[lane] = states[lane]
        if not first and states[lane] > UNREPORTED:
            first = states[lane]
    return first


@register_jitable
def spread(state: Any, vector: Any) -> Any:
    return (np.zeros(len(vector), np.int32) + state).astype(np.int32)


@register_jitable
def merge(first: Any, second: Any = 0) -> Any:
    return np.maximum(first, second)


@register_jitable
def where(condition: Any, first: Any, second: Any) -> Any:
    return np.where(condition, first, second)


_shadows = ModuleType("native_shadows")
vars(_shadows).update(worst=worst, look=look, spread=spread, merge=merge, where=where)

NAMES: dict[str, Any] = {
    "shadows": _shadows,
    "word": numba.uint64,
    **{each.__name__: each for each in (on_stack, copy_on_stack, fused)},
    **{each.__name__: each for each in (f16, f16_from_bits, f16_bits)},
    **{each.__name__: each for each in (bf16, bf16_from_bits, bf16_bits)},
}
"""`shadows` has what `runtime/shadows.py` has, for the states of flat vectors."""
