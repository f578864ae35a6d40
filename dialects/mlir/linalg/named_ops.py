"""A class for each row of the table. xDSL's own named ops take their body and syntax from it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntElementsAttr,
    ShapedType,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import Linalg, ops
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation, NamedOperation
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import irdl_attr_definition, irdl_op_definition
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from ...compat import (
    BACKPORTED,
    EnumAttribute,
    Printed,
    compared_as,
    optional_property,
    parses,
    prints,
    replaces,
    verifies,
)
from ...types import shape_of
from ..shapes import element_of, expect, iterated_shape, per_iteration, tensor_types
from ..syntax import InAngleBrackets, parse_arrow_types, print_types
from .named_table import TABLE, Description, indexing_maps
from .scalar_bodies import ARITY, ScalarBody, elementwise
from .syntax import parse_assigned, parse_extra_attributes, parse_ins_and_outs, print_ins_and_outs

_MEMO = "linalg.memoized_indexing_maps"
_MATMULS = ("linalg.matmul", "linalg.batch_matmul", "linalg.batch_reduce_matmul")
_CONTRACT, _ELEMENTWISE = "linalg.contract", "linalg.elementwise"
Maps = ArrayAttr[AffineMapAttr]


class TypeFn(StrEnum):
    """How a named op casts its inputs to the output's type."""

    CAST_SIGNED = "cast_signed"
    CAST_UNSIGNED = "cast_unsigned"


@irdl_attr_definition
class TypeFnAttr(InAngleBrackets, EnumAttribute[TypeFn]):
    """A `TypeFn`, as an attribute."""

    name = "linalg.type_fn"


ElementwiseKind = StrEnum("ElementwiseKind", {function.upper(): function for function in ARITY})


@irdl_attr_definition
class ElementwiseKindAttr(InAngleBrackets, EnumAttribute[ElementwiseKind]):
    """The function that `linalg.elementwise` applies."""

    name = "linalg.elementwise_kind"


def _description(name: str, properties: Mapping[str, Attribute]) -> Description:
    if name != _ELEMENTWISE:
        return TABLE[name]
    kind = properties.get("kind")
    expect(isinstance(kind, ElementwiseKindAttr), "expected kind=#linalg.elementwise_kind<...>")
    function = str(cast(ElementwiseKindAttr, kind).data)
    return Description(elementwise(function), ARITY[function])


def _expect_operands(description: Description, inputs: int, outputs: int) -> None:
    expect(
        (inputs, outputs) == (description.input_count, 1),
        f"expected {description.input_count} input(s) and 1 output, got {inputs} and {outputs}",
    )


def _body(
    name: str,
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    properties: Mapping[str, Attribute],
) -> Region:
    description = _description(name, properties)
    _expect_operands(description, len(inputs), len(outputs))
    # MLIR 22 reads the `cast` of batch_reduce_matmul, and then casts as signed all the same.
    cast_kind = None if name == "linalg.batch_reduce_matmul" else properties.get("cast")
    unsigned = description.unsigned or cast_kind == TypeFnAttr(TypeFn.CAST_UNSIGNED)
    body = ScalarBody(
        [per_iteration(value.type) for value in (*inputs, *outputs)], unsigned=unsigned
    )
    return body.yielding(description.formula(body))


@cache
def identity_map(rank: int) -> AffineMap:
    """Cached, since building a map is slow."""
    return AffineMap.identity(rank)


def _steps(op: Operation, name: str, count: int) -> tuple[int, ...]:
    given = cast(DenseIntElementsAttr | None, op.properties.get(name))
    return (1,) * count if given is None else given.get_values()


def _default_maps(op: Operation) -> tuple[AffineMap, ...]:
    description = TABLE.get(op.name)
    if description and description.loops:
        windows = description.window_count
        strides, dilations = _steps(op, "strides", windows), _steps(op, "dilations", windows)
        return indexing_maps(description, strides, dilations)
    identity = identity_map(rank := len(shape_of(op.operands[-1].type) or ()))
    if op.name in (_ELEMENTWISE, _CONTRACT):
        return (identity,) * len(op.operands)
    # A scalar, or an operand of rank 0, is the same at every point.
    return tuple(
        identity if iterated_shape(type) else AffineMap(rank, 0, ()) for type in op.operand_types
    )


def maps_of(op: Operation) -> tuple[AffineMap, ...]:
    """A named op's indexing maps: those that it states, or else those of its row."""
    given = cast(Maps | None, op.properties.get("indexing_maps"))
    return _default_maps(op) if given is None else tuple(map.data for map in given.data)


def iterators_of(op: Operation, maps: Sequence[AffineMap]) -> tuple[str, ...]:
    """For each loop of a named op, "parallel" or "reduction"."""
    description, output = TABLE.get(op.name), maps[-1]
    if description and description.loops:
        return tuple("reduction" if loop.isupper() else "parallel" for loop in description.loops)
    if op.name != _CONTRACT:
        return ("parallel",) * output.num_dims
    kept = {dim for result in output.results for dim in result.used_dims()}
    return tuple("parallel" if dim in kept else "reduction" for dim in range(output.num_dims))


class _TableOperation(NamedOperation):
    """A named op that takes its body, maps and loops from the table."""

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        properties: Mapping[str, Attribute] = {},
    ):
        results = tensor_types(outputs)
        body = _body(self.name, inputs, outputs, properties)
        super().__init__(inputs, outputs, [results], properties, hidden_region=body)

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        return _body(cls.name, inputs, outputs, {})

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        return maps_of(self)

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        kinds = iterators_of(self, maps_of(self))
        return ArrayAttr(IteratorTypeAttr(IteratorType(kind)) for kind in kinds)


def _define(name: str) -> type[NamedOperation]:
    title = name.removeprefix("linalg.").title().replace("_", "")
    title = {"Negf": "NegF", "Powf": "PowF"}.get(title, title)
    namespace = {"name": name, "__module__": __name__}
    return irdl_op_definition(type(f"{title}Op", (_TableOperation,), namespace))


_STOCK = {op.name: op for op in Linalg.operations if issubclass(op, NamedOperation)}
NAMED_OPS = {name: _STOCK.get(name) or _define(name) for name in (*TABLE, _ELEMENTWISE)}
"""Every named op's class, by the op's name."""
BACKPORTED.update(NAMED_OPS)

for _name, _cls in NAMED_OPS.items():
    if _name in _STOCK:
        for _method in ("get_hidden_region", "get_default_indexing_maps"):
            replaces(_method, _cls)(vars(_TableOperation)[_method])
    if _name in (*_MATMULS, _CONTRACT, "linalg.copy"):
        optional_property(_cls, "cast", TypeFnAttr)
    if _name in (*_MATMULS, _CONTRACT, _ELEMENTWISE) and _cls is not ops.MatmulOp:
        optional_property(_cls, "indexing_maps", Maps)
    if _name == _ELEMENTWISE:
        optional_property(_cls, "kind", ElementwiseKindAttr)
    elif (_windows := TABLE[_name].window_count) and _name.count("_") > 1:
        _ones = DenseIntElementsAttr.from_list(TensorType(i64, [_windows]), [1])
        optional_property(_cls, "strides", DenseIntElementsAttr, _ones)
        optional_property(_cls, "dilations", DenseIntElementsAttr, _ones)


@parses(*NAMED_OPS.values())
def parse_named(cls: type[NamedOperation], parser: Parser) -> NamedOperation:
    """The syntax that all named ops share. The body is built from the table."""
    entries = parse_assigned(parser, "kind")
    if cls.name == _ELEMENTWISE and not entries:  # `<add>`, as releases after MLIR 22 print it.
        entries["kind"] = ElementwiseKindAttr(ElementwiseKindAttr.parse_parameter(parser))
    entries |= parse_assigned(parser, "indexing_maps")
    inputs, outputs, leading = parse_ins_and_outs(parser)
    entries |= leading | parser.parse_optional_attr_dict() | parse_extra_attributes(parser)
    known = cls.get_irdl_definition().properties
    op = cls.build(
        operands=[inputs, outputs],
        result_types=[parse_arrow_types(parser)],
        properties={name: value for name, value in entries.items() if name in known},
        attributes={name: value for name, value in entries.items() if name not in known},
        regions=[_body(cls.name, inputs, outputs, entries)],
    )
    if "indexing_maps" in known and cls.name != _CONTRACT:
        op.properties.setdefault("indexing_maps", ArrayAttr(map(AffineMapAttr, _default_maps(op))))
    return op


@prints(*NAMED_OPS.values())
def print_named(op: NamedOperation, printer: Printer) -> None:
    """The counterpart of `parse_named`."""
    if op.name == _ELEMENTWISE:
        print_types(printer, " kind=", [op.properties["kind"]])
    maps = op.properties.get("indexing_maps")
    if maps is not None and (op.name == _CONTRACT or maps_of(op) != _default_maps(op)):
        print_types(printer, " indexing_maps = ", [maps])
    hidden = ("kind", "indexing_maps", "operandSegmentSizes")
    shown = {name: value for name, value in op.properties.items() if name not in hidden}
    printer.print_op_attributes(op.attributes | shown, reserved_attr_names=(_MEMO,))
    print_ins_and_outs(printer, op.inputs, op.outputs)
    if op.results:
        before, after = (" -> ", "") if len(op.results) == 1 else (" -> (", ")")
        print_types(printer, before, op.result_types, after)


def _verify_contraction_maps(op: Operation) -> None:
    maps = maps_of(op)
    expect("indexing_maps" in op.properties or op.name != _CONTRACT, "expected indexing_maps")
    for position, (map, default) in enumerate(zip(maps, _default_maps(op), strict=True)):
        dims = set(map.results)
        expect(
            len(dims) == len(map.results) and all(isinstance(d, AffineDimExpr) for d in dims),
            f"indexing map #{position} must use distinct loops, and nothing else",
        )
        expect(
            op.name == _CONTRACT or dims <= set(default.results),
            f"indexing map #{position} may only transpose or broadcast {default}",
        )
    if op.name == _CONTRACT:
        lhs, rhs, output = (set(map.results) for map in maps)
        expect((lhs & rhs) - output, "expected at least one loop to contract over")
        expect(lhs ^ rhs <= output, "a loop of only one input must appear in the output")


@verifies(*(cls for name, cls in NAMED_OPS.items() if name not in _STOCK))
def verify_named(op: NamedOperation) -> None:
    """The operands, strides, maps and body fit the op's row."""
    description = _description(op.name, op.properties)
    _expect_operands(description, len(op.inputs), len(op.outputs))
    for name in ("strides", "dilations"):
        if (given := op.properties.get(name)) is not None:
            steps, count = cast(DenseIntElementsAttr, given), description.window_count
            fits = steps.get_shape() == (count,) and steps.get_element_type() == i64
            expect(fits, f"{name} must be {count} integer(s) of type i64")
    LinalgStructuredOperation.verify_(op)
    if op.name in (*_MATMULS, _CONTRACT):
        _verify_contraction_maps(op)
    tensors = tensor_types(op.outputs)
    expect(op.result_types == tensors, "expected a result of each tensor output's type")
    last = op.body.block.last_op
    expect(
        isinstance(last, ops.YieldOp) and last.operand_types == (element_of(op.outputs[0]),),
        "the computed value must have the output's element type",
    )


@verifies(ops.FillOp)
def verify_fill(op: ops.FillOp) -> None:
    """xDSL refuses index and complex values."""
    for value in op.inputs:
        expect(
            not isinstance(value.type, ShapedType) or value.type == element_of(op.outputs[0]),
            f"Input type is {value.type} but must be an instance of AnyFloat or IntegerType.",
        )


@replaces("body_arg_types", NamedOperation)
@staticmethod
def element_types(operands: Sequence[SSAValue]) -> Sequence[Attribute]:
    """xDSL refuses index and complex elements."""
    return [per_iteration(operand.type) for operand in operands]


@compared_as(*NAMED_OPS.values())
def without_what_is_derived(op: NamedOperation) -> Printed:
    """The body and the memoized maps follow from the rest, and MLIR's differ in form from ours."""
    entries = op.attributes | op.properties
    entries.pop(_MEMO, None)
    return op.operands, entries
