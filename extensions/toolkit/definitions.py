"""Defines an op in one place: its signature, its attributes, its shape rule and its expansion."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl.builder import Builder
from xdsl.dialects.builtin import DYNAMIC_INDEX, ShapedType, TensorType, UnrankedTensorType, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.traits import OpTrait
from xdsl.utils.hints import isa

from ...dialects.check import FALSE
from ...dialects.names import name_of, name_of_class
from ...semantics import CannotExpand, expands_to
from ...verifiers import Code, Requirements, Violation, runtime_checks, static_checks
from .building import building_with
from .scalars import Index, Scalar, is_complex, is_float, is_integer
from .shapes import ShapeRule, element_of, evaluate, expect_rank, rank_of, result_has, shape_of
from .tensors import Tensor, cast_to

Expand = TypeVar("Expand", bound=Callable[..., Any])
_SLOT = re.compile(r"([A-Za-z_]+)(\d?)(\*?)")
_KINDS: dict[str, tuple[str, Callable[[Attribute], bool]]] = {
    "B": ("booleans", lambda element: element == i1),
    "I": ("integers", is_integer),
    "J": ("integers", is_integer),
    "F": ("floats", is_float),
    "C": ("floats or complex numbers", lambda element: is_float(element) or is_complex(element)),
}
_OPERANDS: ContextVar[dict[SSAValue, Tensor]] = ContextVar("operands")


@dataclass(frozen=True)
class TensorOpDefinition:
    """All that is known of an op but what it computes."""

    signature: str
    """Such as `B T T -> T`, with a slot for each operand and each result.

    A capital stands for a tensor, and equal capitals for equal element types, which `_KINDS` may
    narrow. `_` is any tensor, `any` is any value, and `shape` is a `!tosa.shape`. A digit gives
    the rank, and a star repeats the slot any number of times.
    """
    shape: ShapeRule | None
    attributes: str
    """Their names, with a `?` after each that may be left out."""
    regions: int | None
    """None for any number."""
    is_pure: bool


DEFINITIONS: dict[str, TensorOpDefinition] = {}


def defines(
    names: str,
    signature: str,
    shape: ShapeRule | None = None,
    attributes: str = "",
    *,
    regions: int | None = 0,
    is_pure: bool = True,
) -> Callable[[Expand], Expand]:
    """Define these ops by `expand(op, *operands)`, which gives a result or a list of them.

    Each operand that is a tensor comes as a `Tensor`. A result may be a `Tensor`, a `Scalar` or an
    `SSAValue`, and is cast to the type that the op states.
    """

    def register(expand: Expand) -> Expand:
        def expansion(op: Operation, builder: Builder) -> list[SSAValue | None]:
            with building_with(builder):
                return _expand(op, expand)

        declare(names, signature, shape, attributes, regions=regions, is_pure=is_pure)
        expands_to(*names.split())(expansion)
        return expand

    return register


def declare(
    names: str,
    signature: str,
    shape: ShapeRule | None = None,
    attributes: str = "",
    *,
    regions: int | None = 0,
    is_pure: bool = True,
) -> None:
    """As `defines`, for an op that has no expansion, such as a terminator."""
    for name in names.split():
        DEFINITIONS[name] = TensorOpDefinition(signature, shape, attributes, regions, is_pure)
        static_checks(name)(_verify)
        runtime_checks(name)(_state_demands)


def refuses(names: str, reason: str, attributes: str = "") -> None:
    """These ops are read and verified, and cannot be run, for this reason."""

    @defines(names, "any* -> any*", None, attributes, regions=None, is_pure=False)
    def refuse(*_: object) -> None:  # pyright: ignore[reportUnusedFunction]
        raise CannotExpand(reason)

    REFUSED.update(dict.fromkeys(names.split(), reason))


REFUSED: dict[str, str] = {}


def result_sizes(op: Operation) -> list[Index]:
    """In the expansion of `op`, the sizes that its shape rule gives."""
    result, rule = op.results[0], DEFINITIONS[name_of_class(type(op))].shape
    is_ranked = isinstance(result.type, ShapedType)
    if is_ranked and DYNAMIC_INDEX not in shape_of(result):
        return list(shape_of(result))
    assert rule is not None
    sizes = evaluate(lambda require: rule(op, require) or (), _OPERANDS.get())
    if is_ranked:
        pairs = zip(shape_of(result), sizes, strict=True)
        return [size if stated == DYNAMIC_INDEX else stated for stated, size in pairs]
    return sizes


def _expand(op: Operation, expand: Callable[..., Any]) -> list[SSAValue | None]:
    if (reason := _unsupported_type(op)) is not None:
        raise CannotExpand(reason)
    tensors = {
        value: Tensor.of(value)
        for value in dict.fromkeys(op.operands)
        if isinstance(value.type, TensorType)
    }
    outer = _OPERANDS.set(tensors)
    try:
        found = expand(op, *(tensors.get(value, value) for value in op.operands))
    finally:
        _OPERANDS.reset(outer)
    if found is None:
        return [None] * len(op.results)
    results: Any = [found] if isinstance(found, Tensor | Scalar | SSAValue) else found
    values = [each.value if isinstance(each, Tensor | Scalar) else each for each in results]
    return [cast_to(value, type) for value, type in zip(values, op.result_types, strict=True)]


def _unsupported_type(op: Operation) -> str | None:
    if any(isinstance(type, UnrankedTensorType) for type in op.operand_types):
        return "an operand is unranked"
    for value in (*op.operands, *op.results):
        if isinstance(value.type, TensorType) and not _is_number(element := element_of(value)):
            if str(element).startswith("!quant."):
                return f"quantized types such as {element} are not supported"
            return f"it has no meaning on {element}"
    return None


def _is_number(element: Attribute) -> bool:
    return is_integer(element) or is_float(element) or is_complex(element)


def _state_demands(op: Operation, require: Requirements) -> None:
    rule = DEFINITIONS[name_of_class(type(op))].shape
    if rule is None:
        return
    if (reason := _unsupported_type(op)) is not None:
        return require.cannot_check(reason)
    try:
        sizes = rule(op, require)
    except CannotExpand as refusal:
        return require.cannot_check(str(refusal))
    if sizes is not None:
        for number in range(len(op.results)):
            result_has(op, require, number, sizes)


def _verify(op: Operation) -> None:
    name = name_of(op)
    definition = DEFINITIONS[name_of_class(type(op))]
    operands, results = definition.signature.split("->")
    elements: dict[str, Attribute] = {}
    _match(op, "operand", op.operands, operands.split(), elements)
    _match(op, "result", op.results, results.split(), elements)
    if definition.regions not in (None, len(op.regions)):
        message = f"'{name}' has {len(op.regions)} regions, but must have {definition.regions}"
        raise Violation(Code.BLOCK_COUNT, message)
    if any(len(region.blocks) != 1 or not region.block.ops for region in op.regions):
        raise Violation(Code.BLOCK_COUNT, f"each region of '{name}' must be one block of ops")
    require = Requirements()
    _state_demands(op, require)
    for check in require.checks:
        # A demand of another kind is on values: an op that is never reached may break it.
        if check.condition == FALSE and check.kind == "shape":
            detail = f": {check.describe_statically()}" if check.detail else ""
            raise Violation(Code.SHAPE_MISMATCH, f"in '{name}', {check.reason}{detail}")


def _match(
    op: Operation,
    noun: str,
    values: Sequence[SSAValue],
    slots: list[str],
    elements: dict[str, Attribute],
) -> None:
    """Hold operands or results against their slots. `elements` has the type of each capital."""
    repeated = next((at for at, slot in enumerate(slots) if slot.endswith("*")), None)
    least = len(slots) if repeated is None else len(slots) - 1
    if len(values) < least or (repeated is None and len(values) > least):
        code = Code.OPERAND_COUNT if noun == "operand" else Code.RESULT_COUNT
        wanted = least if repeated is None else f"at least {least}"
        raise Violation(code, f"'{name_of(op)}' has {len(values)} {noun}s, but must have {wanted}")
    if repeated is not None:
        slots[repeated : repeated + 1] = [slots[repeated]] * (len(values) - least)
    for number, (value, slot) in enumerate(zip(values, slots, strict=True)):
        _match_slot(op, f"{noun} {number}", value, slot, elements)


def _match_slot(
    op: Operation, what: str, value: SSAValue, slot: str, elements: dict[str, Attribute]
) -> None:
    parts = _SLOT.fullmatch(slot)
    assert parts is not None
    kind, rank = parts[1], parts[2]
    subject = f"{what} of '{name_of(op)}'"
    if kind == "any":
        return
    if kind == "shape":
        if not str(value.type).startswith("!tosa.shape<"):
            raise Violation(Code.TYPE_MISMATCH, f"{subject} must be a shape, not {value.type}")
        return
    if not (isa(value.type, TensorType) or isa(value.type, UnrankedTensorType)):
        raise Violation(Code.NOT_A_TENSOR, f"{subject} must be a tensor, not {value.type}")
    if rank and isa(value.type, TensorType):
        expect_rank(op, what, rank_of(value), int(rank))
    element = element_of(value)
    if kind == "_" or not _is_number(element):
        return
    if kind in _KINDS and not _KINDS[kind][1](element):
        raise Violation(Code.ELEMENT_TYPE, f"{subject} must hold {_KINDS[kind][0]}, not {element}")
    if elements.setdefault(kind, element) != element:
        raise Violation(Code.ELEMENT_TYPE, f"{subject} must hold {elements[kind]}, not {element}")


def op_class(
    name: str, base: type[IRDLOperation], traits: Iterable[OpTrait] = ()
) -> type[IRDLOperation]:
    """A class for a defined op. It lets all through but the attributes: `_verify` does the rest."""
    fields: dict[str, Any] = {
        "name": name,
        "inputs": var_operand_def(),
        "outputs": var_result_def(),
        "bodies": var_region_def(),
        "traits": traits_def(*traits),
    }
    for attribute in DEFINITIONS[name].attributes.split():
        key = attribute.removesuffix("?")
        define = prop_def if key == attribute else opt_prop_def
        # Some, such as `name`, are called like a member of every op.
        fields[f"{key}_property"] = define(Attribute, prop_name=key)
    words = re.split("[_-]", name.partition(".")[2])
    title = "".join(word.capitalize() for word in words) + "Op"
    return irdl_op_definition(type(title, (base,), fields))
