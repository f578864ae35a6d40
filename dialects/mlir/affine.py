"""`affine`: the ops that apply a map, and accesses, whose dimensions xDSL reads as symbols."""

from collections.abc import Sequence

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    IndexType,
    MemRefType,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from ..compat import (
    Printed,
    backport,
    compared_as,
    is_optional,
    parses,
    prints,
    replaces,
)
from . import affine_bases as affine_bases
from . import affine_control as affine_control
from . import affine_dma as affine_dma
from . import builtin as builtin
from .affine_syntax import (
    arity,
    parse_inputs,
    parse_subscripts,
    print_subscripts,
    renumbered,
)
from .memref_ops import Prefetch
from .shapes import expect, ranked_shape
from .syntax import (
    INDEX,
    print_types,
    print_values,
)


@backport
class MaxOp(IRDLOperation):
    """Its operands are `arguments`, as those of xDSL's `MinOp` are."""

    name = "affine.max"
    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        expect(len(self.arguments) == arity(self.map.data), "expected an operand per map input")
        expect(self.map.data.results, "the map must have at least one result")


@backport
class PrefetchOp(Prefetch):
    """A hint that the element at these subscripts is about to be used."""

    name = "affine.prefetch"
    map = prop_def(AffineMapAttr)

    @classmethod
    def parse_position(cls, parser: Parser) -> tuple[Sequence[SSAValue], dict[str, Attribute]]:
        map, indices = parse_subscripts(parser)
        return indices, {"map": AffineMapAttr(map)}

    def print_position(self, printer: Printer) -> None:
        print_subscripts(printer, self.map.data, self.indices)

    def verify_(self) -> None:
        super().verify_()
        expect(len(self.indices) == arity(self.map.data), "expected an operand per map input")
        rank = len(ranked_shape(self.memref))
        expect(len(self.map.data.results) == rank, f"expected {rank} subscripts")


_ELEMENT = VarConstraint("T", AnyAttr())


@backport
class VectorLoadOp(IRDLOperation):
    """Reads a vector that starts at these subscripts."""

    name = "affine.vector_load"
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(VectorType.constr(_ELEMENT))


@backport
class VectorStoreOp(IRDLOperation):
    """Writes a vector that starts at these subscripts."""

    name = "affine.vector_store"
    value = operand_def(VectorType.constr(_ELEMENT))
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)


Application = affine.ApplyOp | affine.MinOp | MaxOp
Access = affine.LoadOp | affine.StoreOp | VectorLoadOp | VectorStoreOp
_ACCESSES = (affine.LoadOp, affine.StoreOp, VectorLoadOp, VectorStoreOp)


@parses(affine.ApplyOp, affine.MinOp, MaxOp)
def parse_application(cls: type[Application], parser: Parser) -> Application:
    """`#map(%dimension)[%symbol] {attributes}`."""
    start = parser.pos
    if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
        parser.raise_error("Expected affine map attr", start)
    return cls.create(
        operands=parse_inputs(parser, map.data),
        result_types=[INDEX],
        properties={"map": map},
        attributes=parser.parse_optional_attr_dict(),
    )


@prints(affine.ApplyOp, affine.MinOp, MaxOp)
def print_application(op: Application, printer: Printer) -> None:
    """The counterpart of `parse_application`."""
    dims = op.map.data.num_dims
    print_types(printer, " ", [op.map])
    print_values(printer, " (", op.operands[:dims], ")")
    if op.map.data.num_symbols:
        print_values(printer, "[", op.operands[dims:], "]")
    printer.print_op_attributes(op.attributes)


@parses(*_ACCESSES)
def parse_access(cls: type[Access], parser: Parser) -> Access:
    """A value in a subscript is a dimension, unless it is written `symbol(%n)`."""
    stored = None
    if cls in (affine.StoreOp, VectorStoreOp):
        stored = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
    name = parser.parse_unresolved_operand()
    map, indices = parse_subscripts(parser)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    start = parser.pos
    if not isa(buffer_type := parser.parse_type(), MemRefType):
        parser.raise_error("Expected memref type", start)
    type = buffer_type.element_type
    if cls in (VectorLoadOp, VectorStoreOp):
        parser.parse_punctuation(",")
        start = parser.pos
        if (type := parser.parse_type()).name != VectorType.name and not stored:
            parser.raise_error(f"Expected {cls.name} to return a vector, but found: {type}", start)
    value = [parser.resolve_operand(stored, type)] if stored else []
    return cls.create(
        operands=[*value, parser.resolve_operand(name, buffer_type), *indices],
        result_types=[] if stored else [type],
        properties={"map": AffineMapAttr(map)},
        attributes=attributes,
    )


@prints(*_ACCESSES)
def print_access(op: Access, printer: Printer) -> None:
    """The counterpart of `parse_access`."""
    print_values(printer, " ", op.operands[: 1 if op.results else 2], "")
    print_subscripts(printer, op.map.data, op.indices)
    printer.print_op_attributes(op.attributes)
    print_types(printer, " : ", [op.memref.type])
    if isinstance(op, VectorLoadOp | VectorStoreOp):
        print_types(printer, ", ", [(op.results or op.operands)[0].type])


@compared_as(*_ACCESSES)
def with_inputs_in_order_of_use(op: Access) -> Printed:
    """Custom syntax numbers the map's inputs as the subscripts use them."""
    map, indices = renumbered(op.map.data, op.indices)
    return [*op.operands[: 1 if op.results else 2], *indices], op.attributes | {
        "map": AffineMapAttr(map)
    }


@replaces("map", *(cls for cls in (affine.LoadOp, affine.StoreOp) if is_optional(cls, "map")))
@property
def map_or_identity(op: Access) -> Attribute:
    """Older releases let an access leave out its map."""
    return op.properties.get("map") or AffineMapAttr(AffineMap.identity(len(op.indices)))
