"""`vector.transfer_read` and `vector.transfer_write`: the syntax and the rules of MLIR 22."""

from math import prod
from typing import cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    FixedBitwidthType,
    MemRefType,
    TensorType,
    VectorType,
    i1,
    i32,
)
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from ...compat import parses, prints, verifies
from ...types import INDEX_WIDTH
from ..memref_ops import expect_full_index
from ..shapes import element_of, expect
from ..syntax import SQUARE, parse_indices, print_types, print_values, with_attributes
from .dimensions import Dimension, dimensions_of, expect_type, lane_type, vector_of

Transfer = vector.TransferReadOp | vector.TransferWriteOp
_TRANSFERS = (vector.TransferReadOp, vector.TransferWriteOp)


def vector_type(op: Transfer) -> VectorType:
    """The type of the vector that is read or written."""
    value = op.result if isinstance(op, vector.TransferReadOp) else op.vector
    return cast(VectorType, value.type)


def source_dimensions(map: AffineMap) -> list[int | None]:
    """For each dimension of the vector, the one of the source along which it runs, if any."""
    return [each.position if isinstance(each, AffineDimExpr) else None for each in map.results]


def mask_type(type: VectorType, map: AffineMap) -> VectorType:
    """A transfer's mask has the dimensions that are not broadcast, in the order of the source."""
    pairs = zip(source_dimensions(map), dimensions_of(type), strict=False)
    kept = sorted((along, dimension) for along, dimension in pairs if along is not None)
    return vector_of(i1, [dimension for _, dimension in kept] or [Dimension(1)])


def _default_map(source: MemRefType | TensorType, type: VectorType) -> AffineMap | None:
    """The vector runs along the last dimensions, if the source has that many."""
    rank = source.get_num_dims()
    results = type.get_num_dims() - len(dimensions_of(source.element_type))
    return AffineMap.minor_identity(rank, results) if 0 <= results <= rank else None


@parses(*_TRANSFERS)
def parse_transfer(cls: type[Transfer], parser: Parser) -> Transfer:
    reads = cls is vector.TransferReadOp
    names = [parser.parse_unresolved_operand()]
    if not reads:
        parser.parse_punctuation(",")
        names.append(parser.parse_unresolved_operand())
    indices = parse_indices(parser, SQUARE)
    if reads:
        parser.parse_punctuation(",")
        names.append(parser.parse_unresolved_operand())
    mask_name = parser.parse_optional_punctuation(",") and parser.parse_unresolved_operand()
    entries = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    start, first = parser.pos, parser.parse_type()
    parser.parse_punctuation(",")
    source, type = (first, parser.parse_type()) if reads else (parser.parse_type(), first)
    if not isa(source, MemRefType | TensorType) or not isa(type, VectorType):
        parser.raise_error("expected a vector, and a memref or a ranked tensor", start)
    given = entries.get("permutation_map")
    map = given.data if isinstance(given, AffineMapAttr) else _default_map(source, type)
    if map is None:
        parser.raise_error(f"expected a permutation_map from {source} to {type}", start)
    masks = [parser.resolve_operand(mask_name, mask_type(type, map))] if mask_name else []
    if reads:
        base, padding = parser.resolve_operands(names, [source, source.element_type], start)
        operands, sizes, results = [base, *indices, padding], [1, len(indices), 1], [type]
    else:
        operands = [*parser.resolve_operands(names, [type, source], start), *indices]
        sizes, results = [1, 1, len(indices)], [source] if isa(source, TensorType) else []
    properties: dict[str, Attribute] = {
        "in_bounds": ArrayAttr([BoolAttr.from_bool(False) for _ in map.results]),
        "permutation_map": AffineMapAttr(map),
        "operandSegmentSizes": DenseArrayBase.from_list(i32, [*sizes, len(masks)]),
    }
    op = cls.create(operands=[*operands, *masks], result_types=results, properties=properties)
    return with_attributes(op, entries)


@prints(*_TRANSFERS)
def print_transfer(op: Transfer, printer: Printer) -> None:
    source, type = cast(MemRefType, op.source.type), vector_type(op)
    leading = 1 if isinstance(op, vector.TransferReadOp) else 2
    print_values(printer, " ", op.operands[:leading], "")
    print_values(printer, "[", op.indices, "]")
    if trailing := op.operands[leading + len(op.indices) :]:
        print_values(printer, ", ", trailing, "")
    shown: dict[str, Attribute] = {}
    if any(op.in_bounds):
        shown["in_bounds"] = op.in_bounds
    if op.permutation_map.data != _default_map(source, type):
        shown["permutation_map"] = op.permutation_map
    printer.print_op_attributes(op.attributes | shown)
    print_types(printer, " : ", [source, type] if leading == 1 else [type, source])


def bits_of(type: Attribute) -> int:
    """The width of a number, or that of an index for what has none of its own."""
    return type.bitwidth if isinstance(type, FixedBitwidthType) else INDEX_WIDTH


def _minor_bits(type: Attribute) -> int:
    return bits_of(lane_type(type)) * prod(each.size for each in dimensions_of(type)[-1:])


@verifies(*_TRANSFERS)
def verify_transfer(op: Transfer) -> None:
    type, element, map = vector_type(op), element_of(op.source), op.permutation_map.data
    expect_full_index(op.source, op.indices)
    expect(
        _minor_bits(type) % max(_minor_bits(element), 1) == 0,
        "the vector's last dimension must span a whole number of the source's elements",
    )
    rank = type.get_num_dims() - len(dimensions_of(element))
    expect(
        (map.num_dims, map.num_symbols, len(map.results)) == (len(op.indices), 0, rank),
        f"expected a permutation_map from {len(op.indices)} to {rank} dimensions, without symbols",
    )
    expect(len(op.in_bounds) == rank, f"expected {rank} entries in in_bounds")
    used = [each for each in map.results if each != AffineConstantExpr(0)]
    expect(
        all(isinstance(each, AffineDimExpr) for each in used) and len(set(used)) == len(used),
        "each result of the permutation_map must be 0, or a dimension that no other result is",
    )
    if op.mask is not None:
        expect(not isinstance(element, VectorType), "a source of vectors takes no mask")
        expect_type(op.mask, mask_type(type, map), "a mask")
    if isinstance(op, vector.TransferReadOp):
        expect_type(op.padding, element, "a padding")
    else:
        expect(len(used) == rank, "a write cannot have broadcast dimensions")
        if op.result is not None:
            expect_type(op.result, op.source.type, "a result")
