"""`scf`: `forall`, the syntax of `parallel`, and the forms of the others that xDSL lacks."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    TensorType,
    UnitAttr,
    i1,
    i64,
)
from xdsl.dialects.utils import get_dynamic_index_list, print_assignment
from xdsl.ir import Block, BlockArgument, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    lazy_traits_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsTerminator,
    NoTerminator,
    RecursiveMemoryEffect,
    SingleBlockImplicitTerminator,
)

from ..compat import backport, optional_property, parses, prints
from .shapes import expect, expect_operand_per_marker
from .syntax import (
    INDEX,
    PAREN,
    parse_arrow_types,
    parse_assignments,
    parse_indices,
    parse_induction_variables,
    parse_mixed_list,
    parse_typed_operands,
    print_attributes,
    print_mixed_list,
    print_typed_operands,
    print_types,
    print_values,
    resolve_assignments,
    terminate,
    with_attributes,
)
from .tensor import ParallelInsertSliceOp


@backport
class InParallelOp(IRDLOperation):
    """The terminator of `scf.forall`: it holds the slices that an iteration contributes."""

    name = "scf.forall.in_parallel"
    region = region_def("single_block")
    traits = lazy_traits_def(
        lambda: (IsTerminator(), NoTerminator(), HasParent(ForallOp), RecursiveMemoryEffect())
    )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        region = parser.parse_region(())
        return cls.create(regions=[region], attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.region, print_empty_block=False)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        loop = self.parent_op()
        for op in self.region.block.ops:
            expect(isinstance(op, ParallelInsertSliceOp), "may hold only parallel_insert_slice ops")
            if isinstance(loop, ForallOp):
                shared = op.operands[1] in loop.shared_outputs
                expect(shared, "may insert only into an argument of shared_outs")


@backport
class ForallOp(IRDLOperation):
    """A nest of parallel loops, whose iterations insert slices into `shared_outs`."""

    name = "scf.forall"
    dynamicLowerBound = var_operand_def(IndexType)
    dynamicUpperBound = var_operand_def(IndexType)
    dynamicStep = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    staticLowerBound = prop_def(DenseArrayBase.constr(i64))
    staticUpperBound = prop_def(DenseArrayBase.constr(i64))
    staticStep = prop_def(DenseArrayBase.constr(i64))
    mapping = opt_prop_def(ArrayAttr)
    res = var_result_def()
    region = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(SingleBlockImplicitTerminator(InParallelOp), RecursiveMemoryEffect())

    @property
    def induction_variables(self) -> Sequence[BlockArgument]:
        return self.region.block.args[: len(self.staticStep)]

    @property
    def shared_outputs(self) -> Sequence[BlockArgument]:
        return self.region.block.args[len(self.staticStep) :]

    @property
    def ranges(self) -> list[tuple[SSAValue | int, SSAValue | int, SSAValue | int]]:
        """The lower bound, upper bound and step of each induction variable."""
        lower, upper, step = (
            get_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX)
            for dynamic, static in self._bounds()
        )
        return list(zip(lower, upper, step, strict=True))

    def _bounds(self):
        return (
            (self.dynamicLowerBound, self.staticLowerBound),
            (self.dynamicUpperBound, self.staticUpperBound),
            (self.dynamicStep, self.staticStep),
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        variables = parse_induction_variables(parser)
        if parser.parse_optional_keyword("in"):
            upper = parse_mixed_list(parser)
            lower, step = (
                (list[SSAValue](), DenseArrayBase.from_list(i64, [n] * len(variables)))
                for n in (0, 1)
            )
        else:
            parser.parse_punctuation("=")
            lower = parse_mixed_list(parser)
            parser.parse_keyword("to")
            upper = parse_mixed_list(parser)
            parser.parse_keyword("step")
            step = parse_mixed_list(parser)
        shared = parse_assignments(parser) if parser.parse_optional_keyword("shared_outs") else ()
        types = parse_arrow_types(parser)
        arguments, outputs = resolve_assignments(parser, shared, types)
        region = parser.parse_region([*variables, *arguments])
        op = cls.build(
            operands=[lower[0], upper[0], step[0], outputs],
            result_types=[types],
            properties={
                "staticLowerBound": lower[1],
                "staticUpperBound": upper[1],
                "staticStep": step[1],
            },
            regions=[terminate(region, lambda: InParallelOp.create(regions=[Region(Block())]))],
        )
        return with_attributes(op, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        print_values(printer, " (", self.induction_variables, ")")
        lower, upper, step = self._bounds()
        if all(start == 0 and stride == 1 for start, _, stride in self.ranges):
            clauses = [(" in ", upper)]
        else:
            clauses = [(" = ", lower), (" to ", upper), (" step ", step)]
        for keyword, bound in clauses:
            printer.print_string(keyword)
            print_mixed_list(printer, *bound)
        if self.outputs:
            printer.print_string(" shared_outs(")
            pairs = zip(self.shared_outputs, self.outputs, strict=True)
            printer.print_list(pairs, lambda pair: print_assignment(printer, *pair))
            print_types(printer, ") -> (", self.result_types, ")")
        printer.print_string(" ")
        last = self.region.block.last_op
        implied = isinstance(last, InParallelOp) and not (last.region.block.ops or last.attributes)
        printer.print_region(self.region, False, print_block_terminators=not implied)
        print_attributes(printer, self, "mapping")

    def verify_(self) -> None:
        rank = len(self.staticStep)
        for dynamic, static in self._bounds():
            expect(len(static) == rank, "expected as many lower bounds, upper bounds and steps")
            expect_operand_per_marker(static.get_values(), dynamic, "bounds")
        expect(self.result_types == self.outputs.types, "results must match shared_outs")
        expect(
            self.region.block.arg_types == (*[INDEX] * rank, *self.outputs.types),
            "the body must take an index per dimension, then the types of shared_outs",
        )
        expect(not self.mapping or len(self.mapping) == rank, "expected a mapping per dimension")


optional_property(scf.ForOp, "unsignedCmp", UnitAttr)
optional_property(scf.ExecuteRegionOp, "no_inline", UnitAttr)


@parses(scf.ForOp)
def parse_for(cls: type[scf.ForOp], parser: Parser) -> scf.ForOp:
    """With `unsigned`, and with one result type outside parentheses."""
    unsigned = parser.parse_optional_keyword("unsigned")
    variable = parser.parse_argument(expect_type=False)
    bounds: list[UnresolvedOperand] = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        bounds.append(parser.parse_unresolved_operand())
    carried = parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else ()
    arguments, initial = resolve_assignments(parser, carried, parse_arrow_types(parser))
    type = parser.parse_type() if parser.parse_optional_punctuation(":") else INDEX
    lower, upper, step = (parser.resolve_operand(bound, type) for bound in bounds)
    body = parser.parse_region([variable.resolve(type), *arguments])
    op = cls(lower, upper, step, initial, terminate(body, scf.YieldOp))
    if unsigned:
        op.properties["unsignedCmp"] = UnitAttr()
    return with_attributes(op, parser.parse_optional_attr_dict())


def _tagged_loop() -> scf.ForOp:
    body = Block([scf.YieldOp()], arg_types=[INDEX])
    loop = scf.ForOp(body.args[0], body.args[0], body.args[0], (), body)
    return with_attributes(loop, {"tag": UnitAttr()})


_print_signed_for = scf.ForOp.print
_DROPS_ATTRIBUTES = "tag" not in str(_tagged_loop())  # Older releases do.


@prints(scf.ForOp)
def print_for(op: scf.ForOp, printer: Printer) -> None:
    """As xDSL prints it, and `unsigned`."""
    if "unsignedCmp" in op.properties:
        printer.print_string(" unsigned")
    _print_signed_for(op, printer)
    if _DROPS_ATTRIBUTES:
        printer.print_op_attributes(op.attributes)


@parses(scf.IfOp)
def parse_if(cls: type[scf.IfOp], parser: Parser) -> scf.IfOp:
    """With one result type outside parentheses."""
    condition = parser.parse_operand(i1)
    types = parse_arrow_types(parser)
    then, otherwise = terminate(parser.parse_region(), scf.YieldOp), Region()
    if parser.parse_optional_keyword("else"):
        otherwise = terminate(parser.parse_region(), scf.YieldOp)
    return cls(condition, types, then, otherwise, parser.parse_optional_attr_dict())


@parses(scf.WhileOp)
def parse_while(cls: type[scf.WhileOp], parser: Parser) -> scf.WhileOp:
    """With no carried values, too."""
    carried = parse_assignments(parser)
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    arguments, initial = resolve_assignments(parser, carried, type.inputs.data)
    before = parser.parse_region(arguments or None)
    parser.parse_keyword("do")
    op = cls(initial, type.outputs.data, before, parser.parse_region())
    attributes = parser.parse_optional_attr_dict_with_keyword()
    return with_attributes(op, dict(attributes.data) if attributes else {})


@prints(scf.WhileOp)
def print_while(op: scf.WhileOp, printer: Printer) -> None:
    """With debug information, xDSL puts a location in the middle of the op."""
    pairs = zip(op.before_region.block.args, op.arguments, strict=True)
    with printer.delimited(" (", ") : "):
        printer.print_list(pairs, lambda pair: print_assignment(printer, *pair))
    printer.print_function_type(op.operand_types, op.result_types)
    printer.print_string(" ")
    printer.print_region(op.before_region, print_entry_block_args=False)
    printer.print_string(" do ")
    printer.print_region(op.after_region)
    printer.print_op_attributes(op.attributes, print_keyword=True)


@parses(scf.ParallelOp)
def parse_parallel(cls: type[scf.ParallelOp], parser: Parser) -> scf.ParallelOp:
    """`(%i) = (%a) to (%b) step (%c) init (%x) -> T {...}`."""
    variables = parse_induction_variables(parser)
    bounds: list[list[SSAValue]] = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        bounds.append(parse_indices(parser, PAREN))
    start = parser.pos
    names = parser.parse_op_args_list() if parser.parse_optional_keyword("init") else []
    types = parse_arrow_types(parser)
    return cls.build(
        operands=[*bounds, parser.resolve_operands(names, types, start)],
        result_types=[types],
        regions=[terminate(parser.parse_region(variables), scf.ReduceOp.create)],
        attributes=parser.parse_optional_attr_dict(),
    )


@parses(scf.ExecuteRegionOp)
def parse_execute_region(cls: type[scf.ExecuteRegionOp], parser: Parser) -> scf.ExecuteRegionOp:
    """With `no_inline`."""
    types = parse_arrow_types(parser)
    properties = {"no_inline": UnitAttr()} if parser.parse_optional_keyword("no_inline") else {}
    op = cls.create(result_types=types, properties=properties, regions=[parser.parse_region()])
    return with_attributes(op, parser.parse_optional_attr_dict())


@prints(scf.ExecuteRegionOp)
def print_execute_region(op: scf.ExecuteRegionOp, printer: Printer) -> None:
    """xDSL leaves out every terminator, branches too, when the op has no results."""
    if op.results:
        print_types(printer, " -> (", op.result_types, ")")
    printer.print_string(" no_inline " if "no_inline" in op.properties else " ")
    printer.print_region(op.region)
    if op.attributes:
        printer.print_attr_dict(op.attributes)


_parse_stock_switch = scf.IndexSwitchOp.parse


@parses(scf.IndexSwitchOp)
def parse_index_switch(_cls: type[scf.IndexSwitchOp], parser: Parser) -> scf.IndexSwitchOp:
    """A case may leave out its `scf.yield`."""
    op = _parse_stock_switch(parser)
    for region in op.regions:
        terminate(region, scf.YieldOp)
    return op


# Older releases leave out the commas between the regions, and cannot read them.
if "}, {" not in str(scf.ReduceOp.create(regions=[Region(), Region()])):

    @parses(scf.ReduceOp)
    def _(cls: type[scf.ReduceOp], parser: Parser) -> scf.ReduceOp:
        operands, regions = parse_typed_operands(parser), list[Region]()
        for _operand in operands:
            parser.parse_optional_punctuation(",")
            regions.append(parser.parse_region())
        attributes = parser.parse_optional_attr_dict()
        return cls.create(operands=operands, regions=regions, attributes=attributes)

    @prints(scf.ReduceOp)
    def _(op: scf.ReduceOp, printer: Printer) -> None:
        print_typed_operands(printer, "", op.operands)
        printer.print_string(" " if op.regions else "")
        printer.print_list(op.regions, printer.print_region)
        printer.print_op_attributes(op.attributes)
