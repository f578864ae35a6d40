"""`linalg`: `map`, and the syntax of `generic`, `reduce`, `transpose` and `broadcast`."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    StringAttr,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    SameVariadicOperandSize,
    VarOperandDef,
    base,
    operand_def,
    region_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from ...compat import (
    after_creation,
    allow_parents,
    backport,
    parses,
    prints,
    redefine_operands,
    replaces,
    verifies,
)
from ..shapes import RANKED, element_of, expect, ranked_shape, tensor_types
from ..syntax import BARE, PAREN, SQUARE, parse_arrow_types, with_attributes
from .named_ops import NAMED_OPS, ElementwiseKindAttr, TypeFnAttr
from .syntax import parse_extra_attributes, parse_ins_and_outs, print_ins_and_outs

_MAPS = base(ArrayAttr[AffineMapAttr])
Payload = tuple[type[Operation], dict[str, Attribute]]


def _parse_payload(parser: Parser) -> Payload | None:
    """The `{ arith.addf }` of a short form."""
    if not parser.parse_optional_punctuation("{"):
        return None
    start = parser.pos
    name = parser.parse_identifier_or_str_literal()
    if (cls := parser.ctx.get_optional_op(name)) is None:
        parser.raise_error(f"Operation {name} is not registered", start)
    entries = parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    return cls, entries


def _expand(payload: Payload, operands: Sequence[SSAValue], order: Sequence[int]) -> Region:
    """The body that a short form stands for: its op, on the block arguments in `order`."""
    cls, entries = payload
    block = Block(arg_types=[element_of(operand) for operand in operands])
    op = cls.create(operands=[block.args[n] for n in order], result_types=block.arg_types[-1:])
    if isinstance(op, IRDLOperation):
        with_attributes(op, entries)
    else:
        op.attributes.update(entries)
    block.add_ops([op, ops.YieldOp(op)])
    return Region(block)


def _parse_body(parser: Parser) -> Region:
    def parse_argument() -> Parser.Argument:
        argument = parser.parse_argument()
        argument.location = parser.parse_optional_location()
        return argument

    return parser.parse_region(parser.parse_comma_separated_list(PAREN, parse_argument))


def _print_body(printer: Printer, body: Region) -> None:
    """Always the long form, which holds whatever a pass has put into the body."""
    printer.print_string("\n")
    with printer.in_parens():
        printer.print_list(body.block.args, printer.print_block_argument)
    printer.print_string(" ")
    printer.print_region(body, print_entry_block_args=False)


def _verify_body(op: Operation, outputs: Sequence[SSAValue]) -> None:
    block = op.regions[0].block
    expect(
        block.arg_types == tuple(map(element_of, op.operands)),
        "the body must take an element of each input, then of each output",
    )
    expect(
        isinstance(block.last_op, ops.YieldOp)
        and block.last_op.operand_types == tuple(map(element_of, outputs)),
        "the body must yield an element of each output",
    )
    expect(op.result_types == tensor_types(outputs), "expected a result for each tensor output")
    expect(len(tensor_types(op.operands)) in (0, len(op.operands)), "mixes tensors and memrefs")


@backport
class MapOp(IRDLOperation):
    """Applies its body at each index of operands that have one shape."""

    name = "linalg.map"
    inputs = var_operand_def(RANKED)
    init = operand_def(RANKED)
    result = var_result_def(TensorType)
    mapper = region_def("single_block")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs, outputs, attributes = parse_ins_and_outs(parser)
        if len(outputs) != 1:
            parser.raise_error("expected one output")
        attributes |= parser.parse_optional_attr_dict()
        operands = [*inputs, *outputs]
        body = _expand(payload, operands, range(len(inputs))) if payload else _parse_body(parser)
        return cls.create(
            operands=operands,
            result_types=tensor_types(outputs),
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        print_ins_and_outs(printer, self.inputs, [self.init])
        printer.print_op_attributes(self.attributes)
        _print_body(printer, self.mapper)

    def verify_(self) -> None:
        shapes = {ranked_shape(operand) for operand in self.operands}
        expect(len(shapes) == 1, "every input must have the output's shape")
        _verify_body(self, [self.init])


@after_creation(MapOp)
def add_output_argument(op: MapOp) -> None:
    """Before MLIR 22, the body took no element of the output."""
    block = op.regions[0].first_block if op.regions else None
    if block is not None and op.operands and len(block.args) == len(op.operands) - 1:
        block.insert_arg(element_of(op.operands[-1]), len(block.args))


ATTRIBUTES = (ElementwiseKindAttr, TypeFnAttr)


allow_parents(ops.IndexOp, MapOp, ops.ReduceOp, NAMED_OPS["linalg.fill_rng_2d"])


def _iterator(parser: Parser, kind: Attribute) -> Attribute:
    if isinstance(kind, StringAttr) and kind.data in tuple(IteratorType):
        return IteratorTypeAttr(IteratorType(kind.data))
    if not isinstance(kind, IteratorTypeAttr):
        parser.raise_error(f"Unknown iterator type {kind}")
    return kind


@parses(ops.GenericOp)
def parse_generic(cls: type[ops.GenericOp], parser: Parser) -> ops.GenericOp:
    """The dictionary may be an alias, and iterator types may be strings."""
    start = parser.pos
    if not isinstance(trait := parser.parse_attribute(), DictionaryAttr):
        parser.raise_error("expected a dictionary of indexing_maps and iterator_types", start)
    entries = dict(trait.data)
    maps, kinds = entries.pop("indexing_maps", None), entries.pop("iterator_types", None)
    if maps is None or not _MAPS.verifies(maps):
        parser.raise_error("Expected indexing_maps for linalg.generic", start, parser.pos)
    if not isa(kinds, ArrayAttr):
        parser.raise_error("Expected iterator_types for linalg.generic", start, parser.pos)
    iterators = [_iterator(parser, kind) for kind in kinds]
    inputs, outputs, leading = parse_ins_and_outs(parser)
    entries |= leading | parse_extra_attributes(parser)
    body = parser.parse_region()
    types = list(parse_arrow_types(parser))
    if parser.parse_optional_punctuation(","):  # xDSL's own `-> A, B`.
        types += parser.parse_comma_separated_list(BARE, parser.parse_type)
    texts = {name: entries.pop(name, None) for name in ("doc", "library_call")}
    return cls.build(
        operands=[inputs, outputs],
        result_types=[types],
        properties={"indexing_maps": maps, "iterator_types": ArrayAttr(iterators), **texts},
        attributes=entries,
        regions=[body],
    )


def _parse_dimensions(parser: Parser, keyword: str) -> dict[str, Attribute]:
    """`keyword = [0, 1]`, and the attributes after it."""
    parser.parse_keyword(keyword)
    parser.parse_punctuation("=")
    values = parser.parse_comma_separated_list(SQUARE, parser.parse_integer)
    return {keyword: DenseArrayBase.from_list(i64, values), **parser.parse_optional_attr_dict()}


Rearrangement = ops.TransposeOp | ops.BroadcastOp


@parses(ops.TransposeOp, ops.BroadcastOp)
def parse_rearrangement(cls: type[Rearrangement], parser: Parser) -> Rearrangement:
    """`ins(...) outs(...)`, then the permutation or the dimensions."""
    inputs, outputs, entries = parse_ins_and_outs(parser)
    if len(inputs) != 1 or len(outputs) != 1:
        parser.raise_error("expected one input and one output")
    keyword = "permutation" if cls is ops.TransposeOp else "dimensions"
    entries |= _parse_dimensions(parser, keyword)
    return with_attributes(cls(inputs[0], outputs[0], entries[keyword]), entries)


@prints(ops.TransposeOp, ops.BroadcastOp, ops.ReduceOp)
def print_with_dimensions(op: Rearrangement | ops.ReduceOp, printer: Printer) -> None:
    """The counterpart of `parse_rearrangement` and `parse_reduce`."""
    half = len(op.operands) // 2
    print_ins_and_outs(printer, op.operands[:half], op.operands[half:], ":")
    if isinstance(op, ops.TransposeOp):
        printer.print_string(f" permutation = {list(op.permutation.get_values())}")
    else:
        printer.print_string(f" dimensions = {list(op.dimensions.get_values())}")
    printer.print_op_attributes(op.attributes)
    if isinstance(op, ops.ReduceOp):
        _print_body(printer, op.region)


# `reduce` takes any number of `inputs`, and as many `inits`. xDSL's `input` and `init` stay, as
# the first of each.
redefine_operands(
    ops.ReduceOp,
    SameVariadicOperandSize(),
    inputs=VarOperandDef(RANKED),
    inits=VarOperandDef(RANKED),
)


@replaces("init", ops.ReduceOp)
@property
def first_init(op: ops.ReduceOp) -> SSAValue:
    """xDSL's accessor, from when the op had one input."""
    return op.operands[len(op.operands) // 2]


@parses(ops.ReduceOp)
def parse_reduce(cls: type[ops.ReduceOp], parser: Parser) -> ops.ReduceOp:
    """With several inputs, and in the short form `{ arith.addf }`."""
    payload = _parse_payload(parser)
    inputs, outputs, entries = parse_ins_and_outs(parser)
    if not inputs or len(inputs) != len(outputs):
        parser.raise_error("expected as many outputs as inputs")
    entries |= _parse_dimensions(parser, "dimensions")
    operands = [*inputs, *outputs]
    output_first = range(-1, len(operands) - 1)
    body = _expand(payload, operands, output_first) if payload else _parse_body(parser)
    op = cls.create(operands=operands, result_types=tensor_types(outputs), regions=[body])
    return with_attributes(op, entries)


@verifies(ops.ReduceOp)
def verify_reduce(op: ops.ReduceOp) -> None:
    """Each output has the inputs' shape, less the reduced dimensions."""
    expect(op.operands, "expected at least one input")
    half = len(op.operands) // 2
    inputs, outputs = op.operands[:half], op.operands[half:]
    shape, reduced = ranked_shape(inputs[0]), op.dimensions.get_values()
    for group, values in (("inputs", inputs), ("outputs", outputs)):
        expect(len(set(map(ranked_shape, values))) == 1, f"all {group} must have the same shape")
    result = ranked_shape(outputs[0])
    expect(
        len(result) == len(shape) - len(reduced),
        "Output rank must equal input rank minus number of dimensions being reduced over",
    )
    expect(
        list(reduced) == sorted(set(reduced) & set(range(len(shape)))),
        f"dimensions must be strictly increasing, and in [0, {len(shape)})",
    )
    for position, dim in enumerate(dim for dim in range(len(shape)) if dim not in reduced):
        expect(
            shape[dim] == result[position],
            f"Non-reduced input dimension {dim} must equal output dimension {position}",
        )
    _verify_body(op, outputs)
