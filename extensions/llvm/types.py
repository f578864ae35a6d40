"""The types and attributes of the llvm dialect."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, BytesAttr, IntAttr, NoneAttr, StringAttr
from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...dialects.extending import OpenParser


def parse_inner_type(parser: AttrParser) -> Attribute:
    """A type inside another of the dialect, where `!llvm.` may be left out."""
    for type_class in TYPES:
        if parser.parse_optional_keyword(type_class.name.removeprefix("llvm.")):
            return type_class.new(type_class.parse_parameters(parser))
    return parser.parse_type()


def _print_inner_type(printer: Printer, type: Attribute) -> None:
    if isinstance(type, TYPES):
        printer.print_string(type.name.removeprefix("llvm."))
        type.print_parameters(printer)
    else:
        printer.print_attribute(type)


@irdl_attr_definition
class VoidType(ParametrizedAttribute, TypeAttribute):
    name = "llvm.void"


@irdl_attr_definition
class PointerType(ParametrizedAttribute, TypeAttribute):
    name = "llvm.ptr"

    address_space: IntAttr

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        if not parser.parse_optional_punctuation("<"):
            return [IntAttr(0)]
        address_space = parser.parse_integer()
        parser.parse_punctuation(">")
        return [IntAttr(address_space)]

    def print_parameters(self, printer: Printer) -> None:
        if self.address_space.data:
            printer.print_string(f"<{self.address_space.data}>")


@irdl_attr_definition
class ArrayType(ParametrizedAttribute, TypeAttribute):
    name = "llvm.array"

    length: IntAttr
    element: Attribute

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            length = parser.parse_integer(allow_boolean=False, allow_negative=False)
            parser.parse_shape_delimiter()
            return [IntAttr(length), parse_inner_type(parser)]

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f"{self.length.data} x ")
            _print_inner_type(printer, self.element)


@irdl_attr_definition
class StructType(ParametrizedAttribute, TypeAttribute):
    name = "llvm.struct"

    identifier: StringAttr | NoneAttr
    keyword: StringAttr
    """Empty, "packed" or "opaque"."""
    members: ArrayAttr[Attribute]

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        identifier: Attribute = NoneAttr()
        members: list[Attribute] = []
        with parser.in_angle_brackets():
            if (text := parser.parse_optional_str_literal()) is not None:
                identifier = StringAttr(text)
                parser.parse_punctuation(",")
            keyword = parser.parse_optional_keyword("opaque")
            if keyword is None:
                keyword = parser.parse_optional_keyword("packed")
                members = parser.parse_comma_separated_list(
                    parser.Delimiter.PAREN, lambda: parse_inner_type(parser)
                )
        return [identifier, StringAttr(keyword or ""), ArrayAttr(members)]

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            if isinstance(self.identifier, StringAttr):
                printer.print_attribute(self.identifier)
                printer.print_string(", ")
            if self.keyword.data == "opaque":
                printer.print_string("opaque")
                return
            printer.print_string("packed (" if self.keyword.data else "(")
            printer.print_list(self.members, lambda each: _print_inner_type(printer, each))
            printer.print_string(")")


@irdl_attr_definition
class SignatureType(ParametrizedAttribute, TypeAttribute):
    """`!llvm.func<i32 (ptr, ...)>`."""

    name = "llvm.func"

    result: Attribute
    inputs: ArrayAttr[Attribute]
    is_variadic: IntAttr

    @property
    def outputs(self) -> list[Attribute]:
        return [] if isinstance(self.result, VoidType) else [self.result]

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        def parse_input() -> Attribute | None:
            return None if parser.parse_optional_characters("...") else parse_inner_type(parser)

        with parser.in_angle_brackets():
            result = parse_inner_type(parser)
            entries = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_input)
        inputs = [each for each in entries if each is not None]
        return [result, ArrayAttr(inputs), IntAttr(int(len(inputs) < len(entries)))]

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            _print_inner_type(printer, self.result)
            printer.print_string(" (")
            printer.print_list(self.inputs, lambda each: _print_inner_type(printer, each))
            if self.is_variadic.data:
                printer.print_string(", ..." if self.inputs.data else "...")
            printer.print_string(")")


TYPES = (PointerType, ArrayType, StructType, SignatureType, VoidType)
POINTER = PointerType(IntAttr(0))


def struct_of(*members: Attribute) -> StructType:
    return StructType(NoneAttr(), StringAttr(""), ArrayAttr(members))


def array_of(length: int, element: Attribute) -> ArrayType:
    return ArrayType(IntAttr(length), element)


def member_at(type: Attribute, position: Sequence[int]) -> Attribute | None:
    """The type at this position of nested structs and arrays, if there is one."""
    for number in position:
        if isinstance(type, ArrayType) and 0 <= number < type.length.data:
            type = type.element
        elif isinstance(type, StructType) and 0 <= number < len(type.members):
            type = type.members.data[number]
        else:
            return None
    return type


class Spelled(Data[str]):
    """An attribute or type that is kept as the text between its angle brackets."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if not parser.lexer.input.content.startswith("<", parser.pos):
            return ""
        return OpenParser.parse_dialect_symbol_body(cast(OpenParser, parser))

    def print_parameter(self, printer: Printer) -> None:
        if self.data:
            printer.print_string(f"<{self.data}>", indent=0)


def _spelled(names: str, *bases: type) -> dict[str, type[Spelled]]:
    classes: dict[str, type[Spelled]] = {}
    for name in names.split():
        made = type(f"Llvm_{name}", (Spelled, *bases), {"name": f"llvm.{name}"})
        classes[name] = irdl_attr_definition(made)
    return classes


ATTRIBUTES = _spelled(
    """access_group address_space alias_scope alias_scope_domain blockaddress blocktag cconv
    cgprofile_entry comdat constant_range dependent_libraries dereferenceable di_annotation
    di_basic_type di_common_block di_compile_unit di_composite_type di_derived_type di_expression
    di_expression_elem di_file di_generic_subrange di_global_variable di_global_variable_expression
    di_imported_entity di_label di_lexical_block di_lexical_block_file di_local_variable di_module
    di_namespace di_null_type di_string_type di_subprogram di_subrange di_subroutine_type
    dso_local_equivalent fastmath framePointerKind linkage loop_annotation loop_distribute
    loop_interleave loop_licm loop_peeled loop_pipeline loop_unroll loop_unroll_and_jam
    loop_unswitch loop_vectorize memory_effects mlir.module_flag mlir.workgroup_attribution
    mmra_tag overflow poison profile_summary profile_summary_detailed tailcallkind target
    target_features tbaa_member tbaa_root tbaa_tag tbaa_type_desc undef uwtableKind vec_type_hint
    vscale_range zero"""
)
OTHER_TYPES = _spelled("label metadata ppc_fp128 target token x86_amx", TypeAttribute)
"""No program with one of these runs."""


def string_bytes(attribute: Attribute | None) -> bytes | None:
    """The bytes of a string. xDSL reads one that is not UTF-8 as a `BytesAttr`."""
    if isinstance(attribute, StringAttr):
        return attribute.data.encode()
    return attribute.data if isinstance(attribute, BytesAttr) else None
