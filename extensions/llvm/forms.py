"""Reads the custom forms of the llvm dialect's ops, into the properties of their generic forms.

A form is a list of words. A word is one of `_STEPS`, a flag such as `exact?isExact` (the keyword,
and the property that it sets), or else a literal.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    IntAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    VectorType,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Region
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.hints import isa

from ...dialects.extending import wrapped
from .enums import (
    ATOMIC_OPERATIONS,
    DYNAMIC,
    FLOAT_PREDICATES,
    GEP_FLAGS,
    INTEGER_PREDICATES,
    LINKAGES,
    ORDERINGS,
    OVERFLOW_FLAGS,
    ROUNDING_MODES,
)
from .types import ATTRIBUTES, SignatureType, VoidType, array_of, string_bytes

_VISIBILITIES = {"hidden": 1, "protected": 2}
_UNNAMED_ADDRESSES = {"local_unnamed_addr": 1, "unnamed_addr": 2}
_TAIL_CALL_KINDS = ("tail", "musttail", "notail", "none")


@dataclass
class Reading:
    """The parts of one op, as far as they have been read."""

    parser: Parser
    operands: list[UnresolvedOperand] = field(default_factory=list[UnresolvedOperand])
    types: list[Attribute] = field(default_factory=list[Attribute])
    """In the order of the text."""
    properties: dict[str, Attribute] = field(default_factory=dict[str, Attribute])
    attributes: dict[str, Attribute] = field(default_factory=dict[str, Attribute])
    successors: list[Block] = field(default_factory=list[Block])
    segments: list[int] = field(default_factory=list[int])
    """The number of operands that each successor gets."""
    regions: list[Region] = field(default_factory=list[Region])

    def read(self, words: Sequence[str]) -> None:
        for word in words:
            if step := _STEPS.get(word):
                step(self)
            elif "?" in word:
                keyword, _, name = word.partition("?")
                if self.parser.parse_optional_keyword(keyword):
                    self.properties[name] = UnitAttr()
            elif word.startswith("$"):
                self.properties[word[1:]] = self.parser.parse_attribute()
            else:
                self.parser.parse_characters(word)

    def numbers(self, name: str) -> Sequence[int]:
        """Those of a property that has been read as an array."""
        array: Any = self.properties[name]
        return array.get_values()

    def choice(self, choices: Sequence[str] | dict[str, int], word: str | None = None) -> int:
        """The number of the next word, or of `word`, among the choices."""
        word = self.parser.parse_identifier() if word is None else word
        if word not in choices:
            self.parser.raise_error(f"expected one of {', '.join(choices)}, but got '{word}'")
        return choices[word] if isinstance(choices, dict) else choices.index(word)

    def optional_word(self, choices: Sequence[str] | dict[str, int]) -> str | None:
        return next((each for each in choices if self.parser.parse_optional_keyword(each)), None)

    def operand(self) -> None:
        self.operands.append(self.parser.parse_unresolved_operand())

    def operand_list(self) -> None:
        while (operand := self.parser.parse_optional_unresolved_operand()) is not None:
            self.operands.append(operand)
            if not self.parser.parse_optional_punctuation(","):
                break

    def type(self) -> None:
        self.types.append(self.parser.parse_type())

    def typed_operands(self) -> int:
        """`%a, %b : i32, i32`, or nothing. Gives their number."""
        before = len(self.operands)
        self.operand_list()
        if len(self.operands) > before:
            self.parser.parse_punctuation(":")
            self.parser.parse_comma_separated_list(self.parser.Delimiter.NONE, self.type)
        return len(self.operands) - before

    def functional_type(self) -> None:
        """A call may have attributes after each type. They promise, and change no result."""

        def annotated_type() -> None:
            self.type()
            self.parser.parse_optional_dictionary_attr_dict()

        parser = self.parser
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, annotated_type)
        parser.parse_punctuation("->")
        if (
            parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, annotated_type)
            is None
        ):
            self.type()

    def dictionary(self) -> None:
        self.attributes |= self.parser.parse_optional_attr_dict()

    def overflow(self) -> None:
        parser, flags = self.parser, 0
        if parser.parse_optional_keyword("overflow"):
            words = parser.parse_comma_separated_list(
                parser.Delimiter.ANGLE, parser.parse_identifier
            )
            for word in words:
                flags |= self.choice(OVERFLOW_FLAGS, word)
        self.properties["overflowFlags"] = IntegerAttr(flags, i32)

    def predicate(self, choices: Sequence[str]) -> None:
        number = self.choice(choices, self.parser.parse_str_literal())
        self.properties["predicate"] = IntegerAttr(number, i64)

    def enum(self, name: str, choices: Sequence[str] | dict[str, int]) -> None:
        self.properties[name] = IntegerAttr(self.choice(choices), i64)

    def rounding(self) -> None:
        self.enum("roundingmode", ROUNDING_MODES)
        self.enum("fpExceptionBehavior", ("ignore", "maytrap", "strict"))

    def scope(self) -> None:
        if self.parser.parse_optional_keyword("syncscope"):
            self.read(["(", "$syncscope", ")"])

    def atomic(self) -> None:
        if self.parser.parse_optional_keyword("atomic"):
            self.read(["scope", "ordering"])

    def array(self, name: str, element: IntegerType) -> None:
        parser = self.parser
        numbers = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        self.properties[name] = DenseArrayBase.from_list(element, numbers)

    def gep_flags(self) -> None:
        flags = 0
        while word := self.optional_word(GEP_FLAGS):
            flags |= GEP_FLAGS[word]
            self.parser.parse_optional_punctuation("|")
        self.properties["noWrapFlags"] = IntegerAttr(flags, i32)

    def gep_indices(self) -> None:
        def index() -> int:
            if (number := self.parser.parse_optional_integer()) is not None:
                return number
            self.operand()
            return DYNAMIC

        numbers = self.parser.parse_comma_separated_list(self.parser.Delimiter.SQUARE, index)
        self.properties["rawConstantIndices"] = DenseArrayBase.from_list(i32, numbers)

    def successor(self) -> None:
        self.successors.append(self.parser.parse_successor())
        count = 0
        if self.parser.parse_optional_punctuation("("):
            count = self.typed_operands()
            self.parser.parse_punctuation(")")
        self.segments.append(count)

    def weights(self) -> None:
        if self.parser.parse_optional_keyword("weights"):
            with self.parser.in_parens():
                self.array("branch_weights", i32)

    def segment_sizes(self, *sizes: int) -> None:
        self.properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, sizes)

    def cases(self) -> None:
        def case() -> int:
            value = self.parser.parse_integer()
            self.read([":", "successor"])
            return value

        values = self.parser.parse_comma_separated_list(self.parser.Delimiter.SQUARE, case)
        if not isa(flag := self.types[0], IntegerType):
            self.parser.raise_error(f"expected an integer to switch on, but got {flag}")
        if values:
            values = [wrapped(value, flag.bitwidth) for value in values]
            vector = VectorType(flag, [len(values)])
            self.properties["case_values"] = DenseIntOrFPElementsAttr.from_list(vector, values)
        default, *others = self.segments
        self.properties["case_operand_segments"] = DenseArrayBase.from_list(i32, others)
        self.segment_sizes(1, default, sum(others))

    def bundles(self) -> None:
        """`["align"(%p, %n : !llvm.ptr, i64)]`. Their types are read before the others."""
        tags: list[StringAttr] = []

        def bundle() -> int:
            tags.append(StringAttr(self.parser.parse_str_literal()))
            with self.parser.in_parens():
                return self.typed_operands()

        square = self.parser.Delimiter.SQUARE
        sizes = self.parser.parse_optional_comma_separated_list(square, bundle) or []
        self.properties["op_bundle_sizes"] = DenseArrayBase.from_list(i32, sizes)
        if tags:
            self.properties["op_bundle_tags"] = ArrayAttr(tags)

    def spelled(self, name: str, attribute: str, word: str | None) -> None:
        if word is not None:
            self.properties[name] = ATTRIBUTES[attribute](word)

    def callee(self) -> None:
        parser = self.parser
        while word := parser.parse_optional_identifier():
            if word in _TAIL_CALL_KINDS:
                self.spelled("TailCallKind", "tailcallkind", word)
            else:
                self.spelled("CConv", "cconv", word)
        if (name := parser.parse_optional_symbol_name()) is None:
            self.operand()
        else:
            self.properties["callee"] = SymbolRefAttr(name)

    def call_types(self) -> None:
        if self.parser.parse_optional_keyword("vararg"):
            self.read(["(", "$var_callee_type", ")"])
        self.read(["attrs", ":"])
        if "callee" not in self.properties and "intrin" not in self.properties:
            self.read(["T", ","])
        self.functional_type()
        self.properties["op_bundle_sizes"] = DenseArrayBase.from_list(i32, [])
        self.segment_sizes(len(self.operands), 0)

    def symbol_keywords(self) -> None:
        self.spelled("linkage", "linkage", self.optional_word(LINKAGES) or "external")
        if word := self.optional_word(_VISIBILITIES):
            self.properties["visibility_"] = IntegerAttr(_VISIBILITIES[word], i64)
        self.read(["thread_local?thread_local_"])
        if word := self.optional_word(_UNNAMED_ADDRESSES):
            self.properties["unnamed_addr"] = IntegerAttr(_UNNAMED_ADDRESSES[word], i64)

    def comdat(self) -> None:
        if self.parser.parse_optional_keyword("comdat"):
            self.read(["(", "$comdat", ")"])

    def global_(self) -> None:
        parser = self.parser
        self.symbol_keywords()
        self.read(["thread_local?thread_local_", "constant?constant"])
        self.properties["sym_name"] = parser.parse_symbol_name()
        with parser.in_parens():
            value = parser.parse_optional_attribute()
        if value is not None:
            self.properties["value"] = value
        self.comdat()
        self.dictionary()
        if (text := string_bytes(value)) is not None and not parser.parse_optional_punctuation(":"):
            self.properties["global_type"] = array_of(len(text), i8)
        else:
            if text is None:
                parser.parse_punctuation(":")
            self.properties["global_type"] = parser.parse_type()
        self.regions.append(parser.parse_optional_region() or Region())

    def function(self) -> None:
        parser = self.parser
        self.symbol_keywords()
        self.spelled("CConv", "cconv", parser.parse_optional_identifier())
        self.properties["sym_name"] = parser.parse_symbol_name()
        arguments: list[Parser.Argument] = []
        annotations: list[DictionaryAttr] = []

        def parameter() -> Attribute | None:
            if parser.parse_optional_characters("..."):
                return None
            argument = parser.parse_optional_argument()
            type = parser.parse_type() if argument is None else argument.type
            if argument is not None:
                arguments.append(argument)
            annotations.append(DictionaryAttr(parser.parse_optional_dictionary_attr_dict()))
            parser.parse_optional_location()
            return type

        entries = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parameter)
        inputs = [each for each in entries if each is not None]
        if any(each.data for each in annotations):
            self.properties["arg_attrs"] = ArrayAttr(annotations)
        is_variadic = IntAttr(int(len(inputs) < len(entries)))
        signature = SignatureType(self._function_result(), ArrayAttr(inputs), is_variadic)
        self.properties["function_type"] = signature
        if parser.parse_optional_keyword("vscale_range"):
            bounds = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_integer)
            text = f"minRange = {bounds[0]} : i32, maxRange = {bounds[-1]} : i32"
            self.spelled("vscale_range", "vscale_range", text)
        self.comdat()
        if parser.parse_optional_keyword("attributes"):
            self.dictionary()
        self.regions.append(parser.parse_optional_region(arguments) or Region())

    def _function_result(self) -> Attribute:
        parser = self.parser
        if not parser.parse_optional_punctuation("->"):
            return VoidType()
        if not parser.parse_optional_punctuation("("):
            return parser.parse_type()
        result = parser.parse_optional_type() or VoidType()
        if annotations := parser.parse_optional_dictionary_attr_dict():
            self.properties["res_attrs"] = ArrayAttr([DictionaryAttr(annotations)])
        parser.parse_punctuation(")")
        return result


_STEPS: dict[str, Callable[[Reading], object]] = {
    "%": Reading.operand,
    "%...": Reading.operand_list,
    "%...:T": Reading.typed_operands,
    "T": Reading.type,
    "(T)->T": Reading.functional_type,
    "attrs": Reading.dictionary,
    "overflow": Reading.overflow,
    "integer-predicate": lambda op: op.predicate(INTEGER_PREDICATES),
    "float-predicate": lambda op: op.predicate(FLOAT_PREDICATES),
    "rounding": Reading.rounding,
    "scope": Reading.scope,
    "atomic": Reading.atomic,
    "ordering": lambda op: op.enum("ordering", ORDERINGS),
    "success-ordering": lambda op: op.enum("success_ordering", ORDERINGS),
    "failure-ordering": lambda op: op.enum("failure_ordering", ORDERINGS),
    "atomic-operation": lambda op: op.enum("bin_op", ATOMIC_OPERATIONS),
    "position": lambda op: op.array("position", i64),
    "mask": lambda op: op.array("mask", i32),
    "gep-flags": Reading.gep_flags,
    "gep-indices": Reading.gep_indices,
    "successor": Reading.successor,
    "weights": Reading.weights,
    "segments": lambda op: op.segment_sizes(1, *op.segments),
    "cases": Reading.cases,
    "bundles": Reading.bundles,
    "callee": Reading.callee,
    "call-types": Reading.call_types,
    "global": Reading.global_,
    "function": Reading.function,
}
