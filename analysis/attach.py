"""Attaching an interface to an op class from outside."""

from xdsl.ir import Operation, OpTraits
from xdsl.irdl import IRDLOperation
from xdsl.traits import OpTrait


def attach(op_class: type[Operation], trait: OpTrait) -> None:
    """Add `trait` to this class alone.

    `add_trait` would not do: some xDSL ops share one traits object.
    """
    inherited = op_class.traits
    op_class.traits = OpTraits(lambda: (*inherited, trait))
    if issubclass(op_class, IRDLOperation):
        op_class.get_irdl_definition().traits = op_class.traits
