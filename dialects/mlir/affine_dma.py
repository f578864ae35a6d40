"""`affine.dma_start` and `affine.dma_wait`."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import AffineMapAttr, MemRefType
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import IRDLOperation, attr_def, var_operand_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from ..compat import after_creation, backport
from .affine_syntax import parse_subscripts, print_subscripts
from .shapes import expect
from .syntax import BARE, INDEX, parse_indices, print_types, print_values


class DmaTransfer(IRDLOperation):
    """The operands are, for each map, a memref and the map's inputs; then the counts."""

    MAPS: ClassVar[tuple[str, ...]]
    COUNTS: ClassVar[tuple[int, ...]]
    arguments = var_operand_def()
    tag_map = attr_def(AffineMapAttr)

    def _accesses(self) -> Iterator[tuple[AffineMap, Sequence[SSAValue]]]:
        start = 0
        for name in self.MAPS:
            map: AffineMap = getattr(self, name).data
            end = start + 1 + map.num_dims + map.num_symbols
            yield map, self.operands[start:end]
            start = end

    def _counts(self) -> Sequence[SSAValue]:
        return self.operands[sum(len(values) for _, values in self._accesses()) :]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names: list[UnresolvedOperand] = []
        subscripts: list[list[SSAValue]] = []
        maps: dict[str, Attribute] = {}
        for name in cls.MAPS:
            names.append(parser.parse_unresolved_operand())
            map, indices = parse_subscripts(parser)
            maps[name] = AffineMapAttr(map)
            subscripts.append(indices)
            parser.parse_punctuation(",")
        counts = parse_indices(parser, BARE)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(BARE, parser.parse_type)
        accesses = zip(parser.resolve_operands(names, types, start), subscripts, strict=True)
        operands = [value for buffer, indices in accesses for value in (buffer, *indices)]
        return cls.create(operands=operands + counts, attributes=maps)

    def print(self, printer: Printer) -> None:
        for map, (buffer, *indices) in self._accesses():
            print_values(printer, " ", [buffer], "")
            print_subscripts(printer, map, indices)
            printer.print_string(",")
        print_values(printer, " ", self._counts(), " : ")
        print_types(printer, "", (values[0].type for _, values in self._accesses()))

    def verify_(self) -> None:
        expect(len(self._counts()) in self.COUNTS, "wrong number of operands")
        for _, (buffer, *indices) in self._accesses():
            expect(isinstance(buffer.type, MemRefType), "expected a memref before its subscripts")
            expect(all(index.type == INDEX for index in indices), "subscripts must be indices")


@backport
class DmaStartOp(DmaTransfer):
    """Starts a copy between two memrefs, and names the tag that signals its end."""

    name = "affine.dma_start"
    MAPS: ClassVar = ("src_map", "dst_map", "tag_map")
    COUNTS: ClassVar = (1, 3)
    src_map = attr_def(AffineMapAttr)
    dst_map = attr_def(AffineMapAttr)


@backport
class DmaWaitOp(DmaTransfer):
    """Waits for the copy with this tag."""

    name = "affine.dma_wait"
    MAPS: ClassVar = ("tag_map",)
    COUNTS: ClassVar = (1,)


def _maps_as_attributes(op: DmaTransfer) -> None:
    """Releases after MLIR 22 print the maps as properties."""
    op.attributes |= {name: op.properties.pop(name) for name in op.MAPS if name in op.properties}


for _cls in (DmaStartOp, DmaWaitOp):
    after_creation(_cls)(_maps_as_attributes)
