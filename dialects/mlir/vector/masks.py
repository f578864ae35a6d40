"""The `vector` ops that make masks, and `vector.mask`, which applies one to the op inside it."""

from typing import Self

from xdsl.dialects import vector
from xdsl.dialects.builtin import DenseArrayBase, VectorType, i1, i64
from xdsl.ir import Block, Operation, Region
from xdsl.irdl import (
    IRDLOperation,
    operand_def,
    opt_operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from ...compat import backport, verifies
from ..shapes import expect
from ..syntax import BARE, parse_arrow_types, print_types, print_values, with_attributes
from .dimensions import MASK, dimensions_of, expect_dimensions, expect_type, vector_of
from .memory import GatherOp
from .reductions import ContractionOp, MultiDimReductionOp, OuterProductOp
from .transfers import mask_type, vector_type


@verifies(vector.CreateMaskOp)
def verify_create_mask(op: vector.CreateMaskOp) -> None:
    count = max(len(dimensions_of(op.mask_vector.type)), 1)
    expect(len(op.operands) == count, f"expected {count} sizes, got {len(op.operands)}")


@backport
class ConstantMaskOp(IRDLOperation):
    """Sets the first lanes of each dimension. A scalable one is set in full, or not at all."""

    name = "vector.constant_mask"
    mask_dim_sizes = prop_def(DenseArrayBase.constr(i64))
    result = result_def(MASK)
    traits = traits_def(Pure())
    assembly_format = "$mask_dim_sizes attr-dict `:` type($result)"

    def verify_(self) -> None:
        sizes = self.mask_dim_sizes.get_values()
        dimensions = dimensions_of(self.result.type) or [(1, False)]
        expect(len(sizes) == len(dimensions), f"expected {len(dimensions)} sizes, got {len(sizes)}")
        for size, (length, is_scalable) in zip(sizes, dimensions, strict=True):
            expect(0 <= size <= length, f"size {size} is outside a dimension of size {length}")
            expect(size in (0, length) or not is_scalable, "a scalable dimension is set in part")
        expect(all(sizes) or not any(sizes), "if one size is 0, all must be")


@backport
class YieldOp(IRDLOperation):
    """Ends the region of a `vector.mask`."""

    name = "vector.yield"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "attr-dict ($arguments^ `:` type($arguments))?"


_MASKABLE = (
    vector.TransferReadOp,
    vector.TransferWriteOp,
    vector.ReductionOp,
    MultiDimReductionOp,
    ContractionOp,
    GatherOp,
    OuterProductOp,
)


def _mask_for(op: Operation) -> VectorType:
    """The type of the mask that `vector.mask` must give a maskable op."""
    match op:
        case vector.TransferReadOp() | vector.TransferWriteOp():
            return mask_type(vector_type(op), op.permutation_map.data)
        case GatherOp():
            return vector_of(i1, dimensions_of(op.indices.type))
        case OuterProductOp():
            return vector_of(i1, dimensions_of(op.result.type))
        case ContractionOp():
            return vector_of(i1, op.loop_dimensions().values())
        case _:
            return vector_of(i1, dimensions_of(op.operands[0].type))


@backport
class MaskOp(IRDLOperation):
    """Runs the one op in its region on the lanes that the mask sets."""

    name = "vector.mask"
    mask = operand_def(MASK)
    passthru = opt_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    @property
    def masked_op(self) -> Operation | None:
        """None if the region only yields, as it does once its op is folded away."""
        first = self.body.block.first_op
        return None if isinstance(first, YieldOp) else first

    def verify_(self) -> None:
        block, inner = self.body.block, self.masked_op
        expect_dimensions(self.mask)
        expect(not block.args, "the region takes no arguments")
        expect(len(block.ops) <= 2, "expected only one op to mask")
        last = block.last_op
        expect(isinstance(last, YieldOp), "the region must end with 'vector.yield'")
        assert last is not None
        expect(last.operand_types == self.result_types, "the results are not what is yielded")
        if inner is None:
            return
        expect(isinstance(inner, _MASKABLE), f"'{inner.name}' cannot be masked")
        try:
            inner.verify_()
        except VerifyException:
            # It reports that itself, and its mask cannot be told.
            return
        expect(tuple(last.operands) == inner.results, "must yield the results of the masked op")
        expect_type(self.mask, _mask_for(inner), "a mask")
        if self.passthru is not None:
            expect(isinstance(inner, vector.TransferReadOp), f"'{inner.name}' takes no passthru")
            expect_type(self.passthru, inner.results[0].type, "a passthru")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names = parser.parse_comma_separated_list(BARE, parser.parse_unresolved_operand)
        body, entries = _terminated(parser.parse_region()), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        mask, results = parser.parse_type(), parse_arrow_types(parser)
        operands = parser.resolve_operands(names, [mask, *results[:1]][: len(names)], start)
        op = cls.create(operands=operands, result_types=results, regions=[body])
        return with_attributes(op, entries)

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", self.operands, " ")
        inner, last = self.masked_op, self.body.block.last_op
        # The short form has no place for a location, nor for anything that fails to verify.
        if (
            isinstance(inner, _MASKABLE)
            and isinstance(last, YieldOp)
            and last is inner.next_op
            and tuple(last.operands) == inner.results
            and not printer.print_debuginfo
        ):
            printer.print_string(f"{{ {inner.name}")
            inner.print(printer)
            printer.print_string(" }")
        else:
            printer.print_region(self.body)
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", [self.mask.type])
        if len(self.results) > 1:
            print_types(printer, " -> (", self.result_types, ")")
        elif self.results:
            print_types(printer, " -> ", self.result_types)


def _terminated(region: Region) -> Region:
    """Custom syntax leaves out the yield of the masked op's results."""
    if (block := region.last_block) is None:
        region.add_block(block := Block())
    if not isinstance(last := block.last_op, YieldOp):
        block.add_op(YieldOp.create(operands=() if last is None else last.results))
    return region


def mask_around(op: Operation) -> MaskOp | None:
    """The `vector.mask` that masks this op, if there is one."""
    parent = op.parent_op()
    return parent if isinstance(parent, MaskOp) else None
