"""Ways to change one of xDSL's classes in place, so that IR built by others is mended too."""

from collections.abc import Callable
from typing import Any, TypeVar

from xdsl.ir import Attribute, Operation, OpTraits
from xdsl.irdl import (
    IRDLAttrConstraint,
    IRDLOperation,
    OptPropertyDef,
    RangeOf,
    SingleOf,
    VariadicDef,
    irdl_to_attr_constraint,
)
from xdsl.irdl.declarative_assembly_format import CustomDirective, FormatProgram
from xdsl.irdl.operations import (
    OperandDef,
    OptionalPropertyAccessor,
    ParsePropInAttrDict,
    VarIRConstruct,
    irdl_op_arg_definition,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent
from xdsl.utils.exceptions import ParseError

Function = TypeVar("Function", bound=Callable[..., Any])
OpClass = type[IRDLOperation]


def replaces(name: str, *classes: type) -> Callable[[Function], Function]:
    """Make the decorated function the method `name` of each class."""

    def install(method: Function) -> Function:
        for cls in classes:
            setattr(cls, name, method)
        return method

    return install


def prints(*classes: OpClass) -> Callable[[Function], Function]:
    return replaces("print", *classes)


def parses(*classes: OpClass) -> Callable[[Function], Function]:
    """Make the decorated `(cls, parser)` function read the custom syntax of each class."""

    def install(parse: Function) -> Function:
        replaces("parse", *classes)(classmethod(parse))  # pyright: ignore[reportArgumentType]
        return parse

    return install


def verifies(*classes: OpClass) -> Callable[[Function], Function]:
    """Replace each class's hand-written verifier. Its declared constraints still come first."""

    def install(rule: Function) -> Function:
        @replaces("verify_", *classes)
        def _(op: IRDLOperation) -> None:
            op.get_irdl_definition().verify(op)
            rule(op)

        return rule

    return install


def retype(cls: OpClass, **constraints: IRDLAttrConstraint[Attribute]) -> None:
    """Give new constraints to the named operands, results and properties."""
    definition = cls.get_irdl_definition()
    values = dict([*definition.operands, *definition.results])
    for name, wanted in constraints.items():
        constraint = irdl_to_attr_constraint(wanted)
        if name in values:
            variadic = isinstance(values[name], VariadicDef)
            values[name].constr = RangeOf(constraint) if variadic else SingleOf(constraint)
        else:
            definition.properties[name].constr = constraint


def optional_property(
    cls: OpClass,
    name: str,
    constraint: IRDLAttrConstraint[Attribute],
    default: Attribute | None = None,
) -> None:
    """Add a property, or make one optional. Its accessor gives `default` where it is absent."""
    definition = cls.get_irdl_definition()
    definition.properties[name] = OptPropertyDef(irdl_to_attr_constraint(constraint))
    definition.accessor_names[name] = (name, "property")
    setattr(cls, name, OptionalPropertyAccessor(name, default))


def allow_parents(cls: OpClass, *parents: type[Operation]) -> None:
    kept = tuple(trait for trait in cls.traits if not isinstance(trait, HasParent))
    cls.traits = cls.get_irdl_definition().traits = OpTraits(lambda: (*kept, HasParent(*parents)))


def _compile(cls: OpClass, form: str, *directives: type[CustomDirective]) -> FormatProgram:
    definition = cls.get_irdl_definition()
    definition.options.append(ParsePropInAttrDict())
    definition.custom_directives |= {directive.__name__: directive for directive in directives}
    return FormatProgram.from_str(form, definition)


def reads_form(cls: OpClass, form: str, *directives: type[CustomDirective]) -> None:
    """Read this assembly format, for an op that xDSL prints in generic form. It still does."""
    program = _compile(cls, form, *directives)

    @parses(cls)
    def _(cls: OpClass, parser: Parser) -> IRDLOperation:
        return program.parse(parser, cls)


def has_form(cls: OpClass, form: str | None = None, *directives: type[CustomDirective]) -> None:
    """Read and print this assembly format: by default the op's own, with its new properties."""
    program = _compile(cls, form or cls.assembly_format or "", *directives)

    @parses(cls)
    def _(cls: OpClass, parser: Parser) -> IRDLOperation:
        return program.parse(parser, cls)

    @prints(cls)
    def _(op: IRDLOperation, printer: Printer) -> None:
        program.print(printer, op)


def moves_attributes(cls: OpClass, form: str) -> None:
    """As `has_form`, where xDSL has `attr-dict` in another place. That place is still read."""
    parse_stock = cls.parse
    has_form(cls, form)
    parse_mlir = cls.parse

    @parses(cls)
    def _(_cls: OpClass, parser: Parser) -> IRDLOperation:
        start = parser.pos
        try:
            return parse_mlir(parser)
        except ParseError as error:
            parser._resume_from(start)  # pyright: ignore[reportPrivateUsage]
            try:
                return parse_stock(parser)
            except ParseError:
                raise error from None


def redefine_operands(cls: OpClass, **operands: OperandDef) -> None:
    """Replace all the operand definitions of an op, and their accessors."""
    definition = cls.get_irdl_definition()
    definition.operands = list(operands.items())
    accessors: dict[str, Any] = {}
    irdl_op_arg_definition(accessors, VarIRConstruct.OPERAND, definition)
    for name, accessor in accessors.items():
        setattr(cls, name, accessor)
