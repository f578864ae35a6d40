"""xDSL's `varith`: arithmetic with any number of operands."""

from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.dialects import varith
from xdsl.ir import Operation, SSAValue

from ...semantics import expands_to
from ..toolkit.building import build_value, building_with
from ..toolkit.scalars import Scalar, is_integer, select


@expands_to("varith.add varith.mul")
def fold(op: Operation, builder: Builder) -> Sequence[SSAValue]:
    """From left to right."""
    type = op.results[0].type
    kind = "i" if is_integer(getattr(type, "element_type", type)) else "f"
    name = f"arith.{op.name.removeprefix('varith.')}{kind}"
    total, *others = op.operands
    with building_with(builder):
        for other in others:
            total = build_value(name, [total, other], type)
    return [total]


@expands_to("varith.switch")
def switch(op: varith.VarithSwitchOp, builder: Builder) -> Sequence[SSAValue]:
    """The value of the first case that equals the flag, or else the default."""
    flag, chosen = Scalar(op.flag, op.flag.type), Scalar(op.default_arg, op.result.type)
    with building_with(builder):
        for case, value in reversed(list(zip(op.case_values.get_values(), op.args, strict=True))):
            chosen = select(flag.equals(case), Scalar(value, value.type), chosen)
    return [chosen.value]
