"""`func`: function values, `no_inline`, and the attributes of calls and declarations."""

from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FlatSymbolRefAttrConstr,
    FunctionType,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, Region
from xdsl.irdl import (
    IRDLOperation,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure, SymbolTable, SymbolUserOpInterface

from ..compat import backport, has_form, optional_property, parses, prints
from .shapes import expect
from .syntax import PAREN, print_attributes, print_types, print_values, with_attributes

Dictionaries = ArrayAttr[DictionaryAttr]


class _NamesAFunction(SymbolUserOpInterface):
    """A trait, so that `verify` can put its own quicker look-up in the place of this one."""

    def verify(self, op: Operation) -> None:
        name, type = cast(SymbolRefAttr, op.properties["value"]), op.results[0].type
        target = SymbolTable.lookup_symbol(op, name)
        fits = isinstance(target, func.FuncOp) and target.function_type == type
        expect(fits, f"{name} is no function of type {type}")


@backport
class ConstantOp(IRDLOperation):
    """A function, as a value."""

    name = "func.constant"
    value = prop_def(FlatSymbolRefAttrConstr)
    result = result_def(FunctionType)
    traits = traits_def(Pure(), _NamesAFunction())
    assembly_format = "attr-dict $value `:` type($result)"


@backport
class CallIndirectOp(IRDLOperation):
    """A call of a function value."""

    name = "func.call_indirect"
    callee = operand_def(FunctionType)
    callee_operands = var_operand_def()
    res = var_result_def()
    arg_attrs = opt_prop_def(Dictionaries)
    res_attrs = opt_prop_def(Dictionaries)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names = [parser.parse_unresolved_operand(), *parser.parse_op_args_list()]
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        operands = parser.resolve_operands(names, [type, *type.inputs], start)
        op = cls.create(operands=operands, result_types=type.outputs.data)
        return with_attributes(op, attributes)

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", [self.callee], "")
        printer.print_operands(self.callee_operands)
        print_attributes(printer, self, "arg_attrs", "res_attrs")
        print_types(printer, " : ", [self.callee.type])

    def verify_(self) -> None:
        called_as = FunctionType.from_lists(self.callee_operands.types, self.result_types)
        expect(self.callee.type == called_as, "operands and results must match the callee's type")


optional_property(func.FuncOp, "no_inline", UnitAttr)
optional_property(func.CallOp, "no_inline", UnitAttr)
optional_property(func.CallOp, "arg_attrs", Dictionaries)
optional_property(func.CallOp, "res_attrs", Dictionaries)
has_form(func.CallOp)


def _dictionaries(entries: Sequence[dict[str, Attribute]]) -> Dictionaries | None:
    return ArrayAttr(map(DictionaryAttr, entries)) if any(entries) else None


@parses(func.FuncOp)
def parse_function(cls: type[func.FuncOp], parser: Parser) -> func.FuncOp:
    """Unlike xDSL's, it keeps the attributes of a declaration's arguments."""
    named: list[Parser.Argument] = []

    def parse_input() -> tuple[Attribute, dict[str, Attribute]]:
        argument = parser.parse_optional_argument()
        type = (
            argument.type
            if argument
            else parser.expect(parser.parse_optional_type, "Expected argument or type")
        )
        attributes = parser.parse_optional_attr_dict()
        location = parser.parse_optional_location()
        if location and parser.parse_optional_punctuation("{"):
            parser.raise_error("Expected function argument attributes before location.")
        if argument:
            argument.location = location
            named.append(argument)
        elif location:
            return type, {}  # MLIR never prints this form, and xDSL's tests expect the bare type.
        return type, attributes

    def parse_output() -> tuple[Attribute, dict[str, Attribute]]:
        return parser.parse_type(), parser.parse_optional_attr_dict()

    visibility = parser.parse_optional_visibility_keyword()
    name = parser.parse_symbol_name().data
    inputs = parser.parse_comma_separated_list(PAREN, parse_input)
    if named and len(named) != len(inputs):
        parser.raise_error("Expected all arguments to be named or all arguments to be unnamed.")
    outputs: list[tuple[Attribute, dict[str, Attribute]]] | None = []
    if parser.parse_optional_punctuation("->"):
        outputs = parser.parse_optional_comma_separated_list(PAREN, parse_output)
    if outputs is None:
        outputs = [(parser.parse_type(), {})]
    attributes = parser.parse_optional_attr_dict_with_keyword(
        ("sym_name", "function_type", "sym_visibility")
    )
    op = cls(
        name,
        ([type for type, _ in inputs], [type for type, _ in outputs]),
        parser.parse_optional_region(named or None) or Region(),
        visibility,
        arg_attrs=_dictionaries([entries for _, entries in inputs]),
        res_attrs=_dictionaries([entries for _, entries in outputs]),
    )
    return with_attributes(op, dict(attributes.data) if attributes else {})


@prints(func.FuncOp)
def print_function(op: func.FuncOp, printer: Printer) -> None:
    """The counterpart of `parse_function`."""

    def print_entries(dictionaries: Dictionaries | None, position: int) -> None:
        if dictionaries and position < len(dictionaries):
            printer.print_op_attributes(dictionaries.data[position].data)

    def print_input(position: int) -> None:
        argument = entry.args[position] if entry else None
        if argument:
            print_values(printer, "", [argument], ": ")
        printer.print_attribute(argument.type if argument else inputs[position])
        print_entries(op.arg_attrs, position)
        if argument and printer.print_debuginfo:
            print_types(printer, " ", [argument.location])

    def print_output(position: int) -> None:
        printer.print_attribute(outputs[position])
        print_entries(op.res_attrs, position)

    entry = op.body.first_block
    inputs, outputs = op.function_type.inputs.data, op.function_type.outputs.data
    printer.print_string(f" {op.sym_visibility.data} " if op.sym_visibility else " ")
    printer.print_symbol_name(op.sym_name.data)
    with printer.in_parens():
        printer.print_list(range(len(entry.args if entry else inputs)), print_input)
    if outputs or not entry:
        bare = len(outputs) == 1 and not op.res_attrs and not isinstance(outputs[0], FunctionType)
        with printer.delimited(" -> " if bare else " -> (", "" if bare else ")"):
            printer.print_list(range(len(outputs)), print_output)
    no_inline = {"no_inline": UnitAttr()} if "no_inline" in op.properties else {}
    printer.print_op_attributes(
        op.attributes | no_inline,
        reserved_attr_names=("sym_name", "function_type", "sym_visibility", "arg_attrs"),
        print_keyword=True,
    )
    if entry:
        printer.print_string(" ")
        printer.print_region(op.body, False, False)
