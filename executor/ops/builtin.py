"""`builtin.unrealized_conversion_cast`, which passes its value through.

An integer wraps to the new width, and a tensor and a memref get a copy of each other. Values that
are cast to a user's own type come back from the opposite cast. An `@impl_cast` for the two types
goes first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation

from ...diagnostics import Diagnostic
from ...dialects.types import element_type_of, is_memref, is_shaped, shape_of, width_of
from ..boundary import Mismatch, is_opaque
from ..codegen.emitters import Storage, emits
from ..codegen.unit import Unit
from ..codegen.writer import Writer
from ..dtypes import dtype_of, storage_name
from ..errors import ExecutionError, unsupported
from ..exchange import Disguised, Exchange, Types, parameter
from ..runtime.scalars import wrap
from .func import write_call


def _is_held_alike(source: Attribute, target: Attribute) -> bool:
    def holder(type: Attribute) -> object:
        kind = is_shaped(type), is_memref(type), shape_of(type)
        return kind, storage_name(type), width_of(element_type_of(type))

    return source == target or (
        storage_name(source) is not None and holder(source) == holder(target)
    )


def _only_renames(op: Operation) -> bool:
    return len(op.operands) == len(op.results) and all(
        map(_is_held_alike, op.operand_types, op.result_types)
    )


@emits("builtin.unrealized_conversion_cast", native=_only_renames, storage=Storage.SHARED)
def conversion_cast(op: Operation, w: Writer) -> None:
    sources, targets = op.operand_types, op.result_types
    if _only_renames(op):
        for result, operand in zip(op.results, op.operands, strict=True):
            w.alias(result, w.name(operand))
        return
    is_bundle = any(len(types) == 1 and is_opaque(types[0]) for types in (sources, targets))
    if not sources or not (is_bundle or len(sources) == len(targets)):
        unsupported(op, "its operands do not correspond to its results")
    unit = w.unit

    def cast(*values: Any) -> Any:
        try:
            results = _cast_all(values, sources, targets, op, unit)
        except Mismatch as mismatch:
            message = f"{op.name}: cannot pass the value through: {mismatch}"
            raise ExecutionError(Diagnostic.at(op, "cast", message)) from None
        return results[0] if len(results) == 1 else results

    write_call(op, unit.bind("cast", cast), w.names(op.operands), w)


def _cast_all(
    values: Sequence[Any], sources: Types, targets: Types, op: Operation, unit: Unit
) -> list[Any]:
    if len(values) != len(targets):
        if len(targets) == 1 and is_opaque(targets[0]):
            return [Disguised(values, sources)]
        if not (isinstance(bundle := values[0], Disguised) and len(bundle.values) == len(targets)):
            raise Mismatch(f"it was not made from {len(targets)} values")
        values, sources = bundle.values, bundle.types
    return [_cast(*row, op, unit) for row in zip(values, sources, targets, strict=True)]


def _cast(value: Any, source: Attribute, target: Attribute, op: Operation, unit: Unit) -> Any:
    if isinstance(value, Disguised) and len(value.values) == 1:
        value, source = value.values[0], value.types[0]
    if source == target:
        return value
    if not (is_opaque(source) or is_opaque(target)):
        return _between_known_types(value, source, target)
    interpreter = unit.interpreter()
    if interpreter.implements_cast(source, target):
        return interpreter.adapted(
            op,
            lambda values: (interpreter.cast_value(source, target, *values),),
            [source],
            [target],
        )(value)
    if is_opaque(target):
        return value if is_opaque(source) else Disguised([value], [source])
    return interpreter.take(value, target)


def _between_known_types(value: Any, source: Attribute, target: Attribute) -> Any:
    """Integers wrap to the target's width, and a tensor and a memref get a copy of each other."""
    if (width := width_of(target)) and width_of(source):
        return parameter(target).accept(wrap(int(value), width))
    exchange = Exchange()
    given = exchange.give(value, source)
    if is_shaped(source) and storage_name(target):
        widths = {width_of(element_type_of(type)) for type in (source, target)}
        if widths == {8 * given.itemsize}:
            given = given.view(dtype_of(target))
        if is_memref(target) and not is_memref(source):
            given = parameter(target).laid_out(np.asarray(given))
    return exchange.take(given, target)
