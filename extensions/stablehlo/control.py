"""Control flow, calls, tuples and tokens, and the ops that need more than one device."""

import re
from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import SymbolRefAttr, TupleType, i1
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute

from ...semantics import call_external, function_of
from ...verifiers import Code, RefersTo, Requirements, Violation, attach
from ..toolkit.attributes import integer, text
from ..toolkit.building import build, insert
from ..toolkit.control import choose_region, repeat_while
from ..toolkit.definitions import declare, refuses
from ..toolkit.regions import expect_region, expect_types
from ..toolkit.scalars import assert_that, constant
from ..toolkit.shapes import Sizes, element_of, expect_fields
from ..toolkit.tensors import Tensor, from_elements
from .bodies import scalar_in, scalar_types
from .common import operation, short_name
from .dynamic_calls import DYNAMIC_CALLS

_RETURN = "stablehlo.return"
_ADVICE = re.compile(r" Using the following polymorphic shapes.*", re.DOTALL)
_PLACEHOLDER = re.compile(r" \(= \{\d+\}\)|(\{\d+\})")

declare(_RETURN, "any* ->")


def _branches_rule(op: Operation, require: Requirements) -> None:
    if not op.regions:
        raise Violation(Code.BLOCK_COUNT, f"'{op.name}' needs at least one region")
    for number in range(len(op.regions)):
        expect_region(op, number, [], op.result_types, _RETURN)


@operation("if", "B0 -> any*", _branches_rule, regions=2, is_pure=False)
def if_(op: Operation, condition: Tensor) -> Sequence[SSAValue]:
    return choose_region(op, [condition.at()])


@operation("case", "I0 -> any*", _branches_rule, regions=None, is_pure=False)
def case(op: Operation, index: Tensor) -> Sequence[SSAValue]:
    """An index that is out of range takes the last branch."""
    chosen = index.at()
    return choose_region(op, [chosen.equals(number) for number in range(len(op.regions) - 1)])


def _while_rule(op: Operation, require: Requirements) -> None:
    expect_types(op, "its results", op.result_types, op.operand_types)
    expect_region(op, 0, op.operand_types, scalar_types([i1]), _RETURN)
    expect_region(op, 1, op.operand_types, op.operand_types, _RETURN)


@operation("while", "any* -> any*", _while_rule, regions=2, is_pure=False)
def while_(op: Operation, *_: object) -> Sequence[SSAValue]:
    return repeat_while(op)


def _barrier_rule(op: Operation, require: Requirements) -> None:
    expect_types(op, "its results", op.result_types, op.operand_types)


@operation("optimization_barrier", "any* -> any*", _barrier_rule)
def optimization_barrier(op: Operation, *_: object) -> Sequence[SSAValue]:
    return list(op.operands)


def _custom_call_rule(op: Operation, require: Requirements) -> Sizes | None:
    name = text(op, "call_target_name")
    if name in DYNAMIC_CALLS:
        return DYNAMIC_CALLS[name].shape(op, require)
    if name == "shape_assertion":
        text(op, "error_message")
        expect_types(op, "the condition", op.operand_types[:1], scalar_types([i1]))
        expect_types(op, "its results", op.result_types, [])
    return None


@operation(
    "custom_call",
    "any* -> any*",
    _custom_call_rule,
    "call_target_name has_side_effect? backend_config? api_version? called_computations? "
    "operand_layouts? result_layouts? output_operand_aliases? result_tilings?",
    is_pure=False,
)
def custom_call(op: Operation, *operands: object) -> Sequence[SSAValue | Tensor]:
    """It calls the external function of that name, unless `jax.export` gives it a meaning."""
    name = text(op, "call_target_name")
    if name in DYNAMIC_CALLS:
        return DYNAMIC_CALLS[name].expand(op, *operands)
    if name != "shape_assertion":
        return insert(call_external(name, op.operands, op.result_types)).results
    # A failed assert shows the values that were compared, so the message need not.
    message = _ADVICE.sub("", text(op, "error_message"))
    message = _PLACEHOLDER.sub(lambda found: "?" if found[1] else "", message)
    assert_that(scalar_in(op.operands[0]), message.removesuffix("."))
    return []


def _other_signature(op: Operation, symbol: Operation) -> str | None:
    function = function_of(symbol)
    if function is None:
        return "is no function"
    stated = tuple(function.argument_types), tuple(function.result_types)
    if stated != (tuple(op.operand_types), tuple(op.result_types)):
        return "has other argument or result types"
    return None


attach("stablehlo.composite", RefersTo("decomposition", mismatch=_other_signature))


@operation(
    "composite",
    "any* -> any*",
    None,
    "name composite_attributes? decomposition version?",
    regions=None,
    is_pure=False,
)
def composite(op: Operation, *_: object) -> Sequence[SSAValue]:
    callee = SymbolRefAttr(text(op, "decomposition"))
    return build("func.call", op.operands, op.result_types, callee=callee).results


def _bundle(values: Sequence[SSAValue], type: Attribute) -> Sequence[SSAValue]:
    """A value that only holds others. A flag comes first, so that even a token holds something."""
    held = [constant(0, i1).value, *values]
    return build("builtin.unrealized_conversion_cast", held, [type]).results


def _tuple_rule(op: Operation, require: Requirements) -> None:
    members = cast("tuple[TypeAttribute, ...]", tuple(op.operand_types))
    expect_types(op, "its result", op.result_types, [TupleType(members)])


@operation("tuple", "any* -> any", _tuple_rule)
def tuple_(op: Operation, *_: object) -> Sequence[SSAValue] | None:
    is_used = op.results[0].first_use is not None
    return _bundle(op.operands, op.results[0].type) if is_used else None


def _members(op: Operation) -> Sequence[Attribute]:
    type = op.operands[0].type
    if not isinstance(type, TupleType):
        raise Violation(Code.TYPE_MISMATCH, f"'{op.name}' needs a tuple, not {type}")
    return type.types.data


def _element_rule(op: Operation, require: Requirements) -> None:
    members, index = _members(op), integer(op, "index")
    expect_fields(op, "index", 0 <= index < len(members), f"be an index of {len(members)} members")
    expect_types(op, "its result", op.result_types, [members[index]])


@operation("get_tuple_element", "any -> any", _element_rule, "index")
def get_tuple_element(op: Operation, bundle: SSAValue) -> SSAValue:
    maker, index = bundle.owner, integer(op, "index")
    if isinstance(maker, Operation) and short_name(maker) == "tuple":
        return maker.operands[index]
    return build("builtin.unrealized_conversion_cast", [bundle], [i1, *_members(op)]).results[
        index + 1
    ]


@operation("after_all", "any* -> any")
@operation("create_token", "-> any")
def token(op: Operation, *_: object) -> Sequence[SSAValue]:
    """Ops run in order anyway."""
    return _bundle([], op.results[0].type)


@operation("partition_id replica_id", "-> I0")
def device_id(op: Operation) -> Tensor:
    return from_elements([constant(0, element_of(op.results[0]))])


def _refuse(names: str, reason: str, attributes: str = "") -> None:
    optional = " ".join(f"{attribute}?" for attribute in attributes.split())
    refuses(" ".join(f"stablehlo.{name}" for name in names.split()), reason, optional)


_refuse(
    "all_gather all_reduce all_to_all async_done async_start collective_broadcast "
    "collective_permute cross-replica-sum reduce_scatter",
    "collectives are not supported",
    "all_gather_dim channel_handle concat_dimension replica_groups scatter_dimension "
    "source_target_pairs split_count split_dimension use_global_device_ids",
)
_refuse(
    "infeed outfeed recv send",
    "transfers from and to the device are not supported",
    "channel_handle infeed_config is_host_transfer layout outfeed_config source_target_pairs",
)
_refuse("uniform_dequantize uniform_quantize", "quantized types are not supported")
_refuse("rng", "its numbers come from a hidden state", "rng_distribution")
