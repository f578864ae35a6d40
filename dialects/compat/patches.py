"""Ways to change one of xDSL's classes in place, so that IR built by others gains too.

A patch holds for the whole process. `tests/reading/patches.txt` lists them all.
"""

import sys
from abc import ABCMeta
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from inspect import getattr_static
from itertools import takewhile
from typing import Any, TypeVar, cast

from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import TensorType, UnrankedTensorType
from xdsl.ir import Attribute, Dialect, Operation, OpTraits, SSAValue
from xdsl.irdl import (
    AttrConstraint,
    IRDLAttrConstraint,
    IRDLOperation,
    IRDLOption,
    OptPropertyDef,
    ParamAttrConstraint,
    RangeOf,
    VarConstraint,
    VariadicDef,
    irdl_op_definition,
    irdl_to_attr_constraint,
    single_range_constr_coercion,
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
from xdsl.utils.exceptions import ParseError, VerifyException

from .private import rewind
from .undo import change

Function = TypeVar("Function")
Rule = TypeVar("Rule", bound=Callable[..., None])
Op = TypeVar("Op", bound=IRDLOperation)
OpClass = type[IRDLOperation]

BACKPORTED: dict[str, type[Operation]] = {}
"""The ops that we define for MLIR's dialects, by name."""


def stock_dialect(name: str) -> Dialect:
    """xDSL's own dialect of this name, which is empty if xDSL has none."""
    return get_all_dialects().get(name, lambda: Dialect(name))()


def backport(ours: type[Op]) -> type[Op]:
    """`irdl_op_definition` for an op of MLIR's that xDSL lacks, or lacks in some releases.

    Where xDSL defines the op, the result is xDSL's class, since its passes know no other. That
    class then gets our accessors, properties, verifier and any syntax that it lacks, and counts
    as a subclass of our bases, so the rest of our code need not care which it has.
    """
    defined = stock_dialect(ours.name.partition(".")[0]).operations
    stock = next((cls for cls in defined if cls.name == ours.name), None)
    has_verifier = _overrides(ours, "verify_")
    ours = irdl_op_definition(ours)
    if stock is None or not issubclass(stock, IRDLOperation):
        BACKPORTED[ours.name] = ours
        return ours
    for name, wanted in ours.get_irdl_definition().properties.items():
        if name not in stock.get_irdl_definition().properties:
            optional_property(stock, name, wanted.constr, wanted.default_value)
    for base in takewhile(lambda base: base not in IRDLOperation.__mro__, ours.__mro__):
        cast(ABCMeta, base).register(stock)
        for name, member in vars(base).items():
            lacks_syntax = name in ("parse", "print") and not _overrides(stock, name)
            if lacks_syntax or not (name.startswith("__") or name in dir(stock)):
                replaces(name, stock)(member)
    if has_verifier:
        verify_stock = stock.verify_

        @replaces("verify_", stock)
        def _(op: Op) -> None:
            verify_stock(op)
            ours.verify_(op)

    BACKPORTED[ours.name] = stock
    return cast(type[Op], stock)


def backported_ops(*dialects: str) -> list[type[Operation]]:
    """Those of `BACKPORTED` that are in these dialects, whose modules must have been imported."""
    return [op for name, op in BACKPORTED.items() if name.partition(".")[0] in dialects]


def without_syntax(*classes: OpClass) -> list[OpClass]:
    """Those of the classes that this release of xDSL reads only in generic form."""
    return [cls for cls in classes if not _overrides(cls, "parse")]


def is_optional(cls: OpClass, name: str) -> bool:
    """Whether this release of xDSL lets an op leave out the property."""
    return isinstance(cls.get_irdl_definition().properties[name], OptPropertyDef)


def _is_stock(cls: OpClass) -> bool:
    return cls.__module__.startswith("xdsl.")


def _overrides(cls: OpClass, name: str) -> bool:
    return getattr_static(cls, name) is not getattr_static(IRDLOperation, name)


def replaces(name: str, *classes: type) -> Callable[[Function], Function]:
    """Make the decorated function the method `name` of each class."""

    def install(method: Function) -> Function:
        for cls in classes:
            change(cls, name, method)
        return method

    return install


def prints(*classes: OpClass) -> Callable[[Function], Function]:
    """Make the decorated `(op, printer)` function print the custom syntax of each class.

    An op that xDSL prints in generic form stays so, since its users' tests expect that.
    """
    custom = (cls for cls in classes if _overrides(cls, "print") or not _is_stock(cls))
    return replaces("print", *custom)


def parses(*classes: OpClass) -> Callable[[Function], Function]:
    """Make the decorated `(cls, parser)` function read the custom syntax of each class."""

    def install(parse: Function) -> Function:
        replaces("parse", *classes)(classmethod(cast(Callable[..., Any], parse)))
        return parse

    return install


class BothReject(VerifyException):
    """xDSL's complaint about an op, followed by ours, which is the cause."""


def verifies(*classes: OpClass) -> Callable[[Rule], Rule]:
    """Replace each class's hand-written verifier. Its declared constraints still come first.

    An op that xDSL rejects too keeps xDSL's words, since its users' tests expect them.
    """

    def install(rule: Rule) -> Rule:
        for cls in classes:
            replaces("verify_", cls)(_in_place_of(cls.verify_, rule))
        return rule

    return install


def _in_place_of(stock: Callable[..., None], rule: Callable[..., None]) -> Callable[..., None]:
    def verify(op: IRDLOperation) -> None:
        op.get_irdl_definition().verify(op)
        try:
            rule(op)
        except VerifyException as ours:
            try:
                stock(op)
            except Exception as theirs:
                if isinstance(theirs, VerifyException) and str(theirs) != str(ours):
                    raise BothReject(f"{theirs} ({ours})") from ours
            raise

    return verify


def retype(cls: OpClass, **constraints: IRDLAttrConstraint[Attribute]) -> None:
    """Give new constraints to the named operands, results and properties."""
    definition = cls.get_irdl_definition()
    values = dict([*definition.operands, *definition.results])
    for name, wanted in constraints.items():
        constraint = irdl_to_attr_constraint(wanted)
        if name in values:
            variadic = isinstance(values[name], VariadicDef)
            whole = RangeOf(constraint) if variadic else single_range_constr_coercion(constraint)
            change(values[name], "constr", whole)
        else:
            change(definition.properties[name], "constr", constraint)


def optional_property(
    cls: OpClass,
    name: str,
    constraint: IRDLAttrConstraint[Attribute],
    default: Attribute | None = None,
) -> None:
    """Add a property, or make one optional. Its accessor gives `default` where it is absent."""
    definition = cls.get_irdl_definition()
    added = OptPropertyDef(irdl_to_attr_constraint(constraint))
    change(definition, "properties", definition.properties | {name: added})
    change(definition, "accessor_names", definition.accessor_names | {name: (name, "property")})
    change(cls, name, OptionalPropertyAccessor(name, default))


class _HasOtherParents(HasParent):
    """xDSL's rule, and its message, except in some further ops."""

    def __init__(self, stock: HasParent, others: tuple[type[Operation], ...]) -> None:
        super().__init__(*stock.op_types, *others)
        vars(self)["stock"] = stock

    def verify(self, op: Operation) -> None:
        if not isinstance(op.parent_op(), self.op_types):
            vars(self)["stock"].verify(op)


def allow_parents(cls: OpClass, *parents: type[Operation]) -> None:
    """Let `cls` stand in these ops too."""
    traits = [_HasOtherParents(t, parents) if isinstance(t, HasParent) else t for t in cls.traits]
    change(cls, "traits", OpTraits(lambda: tuple(traits)))
    change(cls.get_irdl_definition(), "traits", cls.traits)


def _compile(cls: OpClass, form: str, *directives: type[CustomDirective]) -> FormatProgram:
    definition = cls.get_irdl_definition()
    named = {directive.__name__: directive for directive in directives}
    change(definition, "options", [*definition.options, ParsePropInAttrDict()])
    change(definition, "custom_directives", definition.custom_directives | named)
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


def also_reads(cls: OpClass, parse_other: Callable[[Parser], IRDLOperation]) -> None:
    """Try a second syntax where the op's own fails. If both do, the error is that of its own."""
    parse_own = cls.parse

    @parses(cls)
    def _(_cls: OpClass, parser: Parser) -> IRDLOperation:
        start = parser.pos
        try:
            return parse_own(parser)
        except ParseError as error:
            rewind(parser, start)
            try:
                return parse_other(parser)
            except ParseError:
                raise error from None


def moves_attributes(cls: OpClass, form: str) -> None:
    """As `has_form`, where xDSL has `attr-dict` in another place. That place is still read."""
    parse_stock = cls.parse
    has_form(cls, form)
    also_reads(cls, parse_stock)


def redefine_operands(cls: OpClass, *options: IRDLOption, **operands: OperandDef) -> None:
    """Replace all the operand definitions of an op, and their accessors."""
    definition = cls.get_irdl_definition()
    change(definition, "options", [*definition.options, *options])
    change(definition, "operands", list(operands.items()))
    accessors: dict[str, Any] = {}
    irdl_op_arg_definition(accessors, VarIRConstruct.OPERAND, definition)
    for name, accessor in accessors.items():
        change(cls, name, accessor)


def allow_unranked(*classes: type[Operation]) -> None:
    """Elementwise ops take unranked tensors wherever they take ranked ones."""

    def widened(constraint: AttrConstraint) -> AttrConstraint:
        if isinstance(constraint, VarConstraint):
            return VarConstraint(constraint.name, widened(constraint.constraint))
        bases = constraint.get_bases() or ()
        if TensorType not in bases or UnrankedTensorType in bases:
            return constraint
        return constraint | ParamAttrConstraint(UnrankedTensorType, (constraint,))

    for cls in classes:
        definition = cast(OpClass, cls).get_irdl_definition()
        for _, value in (*definition.operands, *definition.results):
            # A range of length 1, which older releases state with a class of its own.
            elements = getattr(value.constr, "constraint", value.constr)
            if not isinstance(value, VariadicDef) and (one := getattr(elements, "constr", None)):
                change(value, "constr", single_range_constr_coercion(widened(one)))


def after_creation(cls: OpClass) -> Callable[[Rule], Rule]:
    """Run the decorated function on each op that is read in generic form, or cloned."""
    create = cls.create

    def install(adjust: Rule) -> Rule:
        @replaces("create", cls)
        @staticmethod
        def _(**parts: Any) -> IRDLOperation:
            adjust(op := create(**parts))
            return op

        return adjust

    return install


Printed = tuple[Sequence[SSAValue], dict[str, Attribute]]
View = TypeVar("View", bound=Callable[..., Printed])


def compared_as(*classes: OpClass) -> Callable[[View], View]:
    """Judge structural equivalence by the operands and entries that the decorated function gives.

    It is for ops whose custom syntax leaves out, or renumbers, what their generic form shows.
    """

    def install(view: View) -> View:
        @replaces("is_structurally_equivalent", *classes)
        def _(op: Operation, other: object, context: dict[Any, Any] | None = None) -> bool:
            context = {} if context is None else context
            if not isinstance(other, type(op)) or op.result_types != other.result_types:
                return False
            if op.parent and other.parent and context.get(op.parent) is not other.parent:
                return False
            (operands, entries), (other_operands, other_entries) = view(op), view(other)
            context.update(zip(op.results, other.results, strict=True))
            mapped = [context.get(value, value) for value in operands]
            return mapped == list(other_operands) and entries == other_entries

        return view

    return install


@contextmanager
def speculating_by(motion: type, test: Callable[[Operation], bool]) -> Generator[None]:
    """Have one of xDSL's passes ask `test`, where it would ask `is_speculatable`."""
    names = vars(sys.modules[motion.__module__])
    stock, names["is_speculatable"] = names["is_speculatable"], test
    try:
        yield
    finally:
        names["is_speculatable"] = stock
