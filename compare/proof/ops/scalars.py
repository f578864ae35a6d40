"""Constants, selects, and every op that has `ScalarSemantics`, on scalars and on arrays."""

from collections.abc import Callable, Sequence
from math import isnan, prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ....dialects.mlir.constants import constant_bytes, splat_bytes
from ....dialects.types import element_type_of, is_memref, is_shaped, width_of
from ....executor.dtypes import dtype_of, storage_name
from ....semantics.integer_ops import ARITHMETIC_OPS
from ....semantics.scalars import ScalarSemantics, meaning_of
from ....semantics.scalars.meaning import flags_of
from ....semantics.table import rule, rule_of
from .. import values
from ..formulas import Evaluator
from ..memory import filled
from ..run import Step, SymbolicRule, SymbolicRun
from ..terms import FALSE, either, negated, number, some
from ..values import Elements, NoProof, SymbolicScalar, Value, array_of, as_array, element_width

_MAY_BE_UNWRITTEN = "it may compute with an uninitialized value"


def _float_function(op: Operation, position: int) -> tuple[str, int]:
    """The name and width of the unknown function that gives a result."""
    options = {**op.attributes, **op.properties}
    words = [op.name, str(position), *sorted(flags_of(op))]
    words += sorted(f"{name}={value}" for name, value in options.items() if name != "fastmath")
    words += (str(element_type_of(each)) for each in (*op.operand_types, *op.result_types))
    return " ".join(words), element_width(op.results[position].type)


def on_elements(op: Operation) -> Callable[..., list[SymbolicScalar]]:
    """The op's step for one element of each operand."""
    semantics, meaning = rule_of(op, ScalarSemantics), meaning_of(op)
    assert semantics is not None
    assert meaning is not None
    is_float = any(formula.operator == "float" for formula in meaning.values)
    floats = [_float_function(op, each.index) for each in op.results] if is_float else []
    preconditions = [each.holds for each in meaning.preconditions]
    evaluate = Evaluator([*meaning.values, *meaning.poison.values(), *preconditions], floats)
    first_poison, first_precondition = len(op.results), len(op.results) + len(meaning.poison)

    def step(run: SymbolicRun, *operands: SymbolicScalar) -> list[SymbolicScalar]:
        run.spend(len(evaluate) // 4)
        poison = FALSE
        for operand in operands:
            if operand.poison is not FALSE:
                poison = either(poison, operand.poison)
            # Testing follows such a value bit by bit, which this run does not.
            if operand.unwritten is not FALSE:
                run.inexact_if(operand.unwritten, _MAY_BE_UNWRITTEN)
        inputs = [operand.value for operand in operands]
        if semantics.commutes and inputs[0].order > inputs[1].order:
            inputs.reverse()
        terms = evaluate(inputs)
        if len(terms) > first_poison:
            poison = either(poison, some(terms[first_poison:first_precondition]))
            for holds in terms[first_precondition:]:
                run.undefined_if(negated(holds))
        if terms[0].width == 1:
            run.aim_at((op, True), terms[0])
            run.aim_at((op, False), negated(terms[0]))
        return [SymbolicScalar(term, poison) for term in terms[:first_poison]]

    return step


@rule(
    SymbolicRule,
    *(op.name for op in ARITHMETIC_OPS if rule_of(op, ScalarSemantics)),
    is_staged=True,
)
def by_formula(op: Operation) -> Step:
    """Each element is what the op's `ScalarSemantics` says."""
    if any(map(is_memref, op.operand_types)):
        raise NoProof("it casts a memref")
    step = on_elements(op)
    if not is_shaped(op.results[0].type):
        return step

    def on_arrays(run: SymbolicRun, *operands: Any) -> list[Elements]:
        arrays = np.broadcast_arrays(*map(as_array, operands))
        run.spend(arrays[0].size)
        rows = [step(run, *each) for each in zip(*(array.flat for array in arrays), strict=True)]
        columns = range(len(op.results))
        return [array_of((row[column] for row in rows), arrays[0].shape) for column in columns]

    return on_arrays


def _bits(floats: Any) -> Any:
    return floats.view(f"u{floats.itemsize}")


def constant_elements(run: SymbolicRun, attribute: Attribute, type: Attribute) -> Elements:
    """The elements of a dense, sparse or resource attribute."""
    shape, width = values.static_shape(type), element_width(type)
    splat = splat_bytes(attribute) if isa(attribute, DenseIntOrFPElementsAttr) else None
    run.spend(0 if splat else prod(shape))
    data = splat or constant_bytes(attribute)
    if data is None or storage_name(type) is None:
        raise NoProof("a constant has no data that can be read")
    numbers: list[int] = _bits(np.frombuffer(data, dtype_of(type))).tolist()
    if width == 1:
        numbers = [int(each != 0) for each in numbers]
    elements = [SymbolicScalar(number(each, width)) for each in numbers]
    return filled(run, shape, elements[0]) if splat else array_of(elements, shape)


def _constant_scalar(attribute: Attribute, type: Attribute) -> SymbolicScalar:
    width = element_width(type)
    if isa(attribute, IntegerAttr):
        return SymbolicScalar(number(attribute.value.data, width))
    if not isa(attribute, FloatAttr):
        raise NoProof(f"it has a constant of type {type}")
    double = np.array(attribute.value.data, np.float64)
    if isnan(double):
        # Converting it could lose the payload, by which two NaNs differ.
        return values.anything(type, f"NaN {_bits(double)} {type}")
    return SymbolicScalar(number(int(_bits(double.astype(dtype_of(type)))), width))


@rule(SymbolicRule, "arith.constant index.constant index.bool.constant", is_staged=True)
def constant(op: Operation) -> Step:
    """A float is its bits."""
    attribute, type = op.properties["value"], op.results[0].type
    scalar = None if is_shaped(type) else _constant_scalar(attribute, type)

    def step(run: SymbolicRun) -> list[Value]:
        return [scalar or constant_elements(run, attribute, type)]

    return step


@rule(SymbolicRule, "index.sizeof")
def size_of(op: Operation, run: SymbolicRun) -> list[Value]:
    return [values.index(64)]


@rule(SymbolicRule, "ub.poison")
def poison(op: Operation, run: SymbolicRun) -> list[Value]:
    type = op.results[0].type
    if is_memref(type):
        raise NoProof("it has a memref that is poison")
    element = values.poison(type)
    return [filled(run, values.static_shape(type), element) if is_shaped(type) else element]


@rule(SymbolicRule, "arith.select")
def select(op: Operation, run: SymbolicRun, condition: Any, first: Any, second: Any) -> list[Value]:
    """It is poison if the condition is, or the operand that it chooses."""

    def pick(bit: SymbolicScalar, left: SymbolicScalar, right: SymbolicScalar) -> SymbolicScalar:
        run.spend(1)
        run.inexact_if(bit.unwritten, _MAY_BE_UNWRITTEN)
        run.aim_at((op, True), bit.value)
        run.aim_at((op, False), negated(bit.value))
        picked = values.chosen_scalar(bit.value, left, right)
        return SymbolicScalar(picked.value, either(bit.poison, picked.poison), picked.unwritten)

    if isinstance(first, SymbolicScalar):
        return [pick(condition, first, second)]
    if is_memref(op.results[0].type) or first.shape != second.shape:
        return [values.chosen_value(run.defined(condition), first, second)]
    return [values.elementwise(pick, condition, first, second)]


@rule(SymbolicRule, "builtin.unrealized_conversion_cast")
def conversion_cast(op: Operation, run: SymbolicRun, *operands: Value) -> Sequence[Value]:
    """Only a cast that keeps every value as it is."""
    if len(operands) != len(op.results):
        raise NoProof("a conversion cast has no meaning of its own")
    for source, target in zip(op.operand_types, op.result_types, strict=True):
        is_signless = (storage_name(source) or "u") + (storage_name(target) or "u") == "i64i64"
        if source != target and not (is_signless and width_of(source) == width_of(target) == 64):
            raise NoProof("a conversion cast has no meaning of its own")
    return operands
