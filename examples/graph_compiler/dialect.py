"""The `graph` dialect. Its ops have no hand-written verifier: each rule is a trait."""

from xdsl.dialects.builtin import (
    ArrayAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    SymbolNameConstraint,
    SymbolRefAttr,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Dialect, Operation, Region
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import (
    CallableOpInterface,
    HasParent,
    IsolatedFromAbove,
    IsTerminator,
    NoTerminator,
    SymbolOpInterface,
)

from xdsl_verify.verifiers import (
    AxesInRange,
    Calls,
    GraphPorts,
    GraphRegions,
    HasFunction,
    OperandCount,
    Receives,
    RefersTo,
    SameElementType,
    Sends,
    Tensors,
    Violation,
    static_checks,
)


class Signature(CallableOpInterface):
    """A graph's signature is the types of the nodes that it lists as inputs and outputs."""

    @classmethod
    def get_callable_region(cls, op: Operation) -> Region:
        return op.regions[0]

    @classmethod
    def get_argument_types(cls, op: Operation) -> tuple[Attribute, ...]:
        assert isinstance(op, GraphOp)
        return tuple(value.type for value in op.values_of(op.inputs))

    @classmethod
    def get_result_types(cls, op: Operation) -> tuple[Attribute, ...]:
        assert isinstance(op, GraphOp)
        return tuple(value.type for value in op.values_of(op.outputs))


@irdl_op_definition
class GraphOp(IRDLOperation):
    """Nodes in any order, with no cycle. `inputs` and `outputs` hold labels of nodes."""

    name = "graph.graph"
    sym_name = prop_def(SymbolNameConstraint())
    inputs = prop_def(ArrayAttr[StringAttr])
    outputs = prop_def(ArrayAttr[StringAttr])
    body = region_def("single_block")
    assembly_format = "$sym_name `inputs` $inputs `outputs` $outputs attr-dict-with-keyword $body"
    traits = traits_def(
        IsolatedFromAbove(),
        NoTerminator(),
        SymbolOpInterface(),
        Signature(),
        GraphRegions(acyclic=True),
        GraphPorts(inputs="inputs", outputs="outputs", node_name="label"),
    )

    def values_of(self, labels: ArrayAttr[StringAttr]):
        nodes = {node.properties.get("label"): node for node in self.body.ops}
        return [nodes[label].results[0] for label in labels]


class Node(IRDLOperation):
    """An op with one result, which a `label` can make an input or an output of its graph."""

    label = opt_prop_def(StringAttr)
    result = result_def()


_LABEL = "(`as` $label^)? attr-dict"
_TYPES = "`:` functional-type(operands, results)"


@irdl_op_definition
class ParameterOp(Node):
    name = "graph.parameter"
    assembly_format = f"{_LABEL} `:` type($result)"
    traits = traits_def(HasParent(GraphOp), Tensors())


class Elementwise(Node):
    inputs = var_operand_def()
    assembly_format = f"$inputs {_LABEL} {_TYPES}"


@irdl_op_definition
class AddOp(Elementwise):
    name = "graph.add"
    traits = traits_def(OperandCount(2), Tensors(), SameElementType())


@irdl_op_definition
class MulOp(Elementwise):
    name = "graph.mul"
    traits = traits_def(OperandCount(2), Tensors(), SameElementType())


@irdl_op_definition
class SoftmaxOp(Node):
    name = "graph.softmax"
    input = operand_def()
    axis = prop_def(IntegerAttr)
    assembly_format = f"$input `axis` `(` $axis `)` {_LABEL} {_TYPES}"
    traits = traits_def(
        Tensors(), SameElementType(), AxesInRange("axis", of="input", allow_negative=True)
    )


@irdl_op_definition
class SumOp(Node):
    """The sum over `axes`, which the result no longer has."""

    name = "graph.sum"
    input = operand_def()
    axes = prop_def(ArrayAttr[IntegerAttr])
    assembly_format = f"$input `axes` $axes {_LABEL} {_TYPES}"
    traits = traits_def(Tensors(), SameElementType(), AxesInRange("axes", of="input"))

    @property
    def summed(self) -> list[int]:
        return [axis.value.data for axis in self.axes]


@irdl_op_definition
class HeadOp(Node):
    """The first `count` rows."""

    name = "graph.head"
    input = operand_def()
    count = operand_def(IndexType)
    assembly_format = f"$input `,` $count {_LABEL} {_TYPES}"
    traits = traits_def(Tensors("input", "result"), SameElementType("input", "result"))


@irdl_op_definition
class MapOp(Node):
    """What its body yields for each element."""

    name = "graph.map"
    input = operand_def()
    body = region_def("single_block")
    assembly_format = f"$input {_LABEL} {_TYPES} $body"
    traits = traits_def(Tensors(), SameElementType(), IsolatedFromAbove())


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "graph.yield"
    element = operand_def()
    assembly_format = "$element attr-dict `:` type($element)"
    traits = traits_def(IsTerminator(), HasParent(MapOp))


@irdl_op_definition
class SendOp(IRDLOperation):
    name = "graph.send"
    input = operand_def()
    channel = prop_def(StringAttr)
    assembly_format = "$input `to` $channel attr-dict `:` type($input)"
    traits = traits_def(Tensors(), Sends("channel", scope=GraphOp))


@irdl_op_definition
class ReceiveOp(Node):
    name = "graph.receive"
    channel = prop_def(StringAttr)
    assembly_format = f"$channel {_LABEL} `:` type($result)"
    traits = traits_def(Tensors(), Receives("channel", scope=GraphOp))


@irdl_op_definition
class CallOp(IRDLOperation):
    name = "graph.call"
    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def()
    outputs = var_result_def()
    assembly_format = f"$callee `(` $arguments `)` attr-dict {_TYPES}"
    traits = traits_def(Calls("callee"))


@static_checks(AddOp, MulOp, SoftmaxOp, SumOp)
def result_rank(op: Node) -> None:
    """A rule of our own. It runs once the traits above have passed, so it can rely on them."""
    dropped = len(op.axes) if isinstance(op, SumOp) else 0
    for operand in op.operands:
        rank, found = len(operand.type.shape) - dropped, len(op.result.type.shape)
        if found != rank:
            message = f"'{op.name}' of {operand.type} has rank {rank}, not {found}"
            raise Violation("graph-rank", message)


Graph = Dialect(
    "graph",
    [
        *(GraphOp, ParameterOp, SendOp, ReceiveOp, CallOp),
        *(AddOp, MulOp, SoftmaxOp, SumOp, HeadOp, MapOp, YieldOp),
    ],
)


def _is_not_a_loss(module: Operation, function: Operation) -> str | None:
    results = function.get_trait(CallableOpInterface).get_result_types(function)
    is_loss = len(results) == 1 and not results[0].get_shape()
    return None if is_loss else "must give one tensor of rank 0, the loss"


# `builtin.module` is not ours, so its rules are passed to `verify` and not attached.
MODULE_RULES = (
    HasFunction(),
    RefersTo("graph.inference", (GraphOp, FuncOp)),
    RefersTo("graph.training", (GraphOp, FuncOp), mismatch=_is_not_a_loss, required=False),
)
