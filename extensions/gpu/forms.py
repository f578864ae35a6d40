"""Reads the custom form of each `gpu` op into the parts of its generic form."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.dialects import gpu
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FunctionType,
    IndexType,
    IntegerAttr,
    StringAttr,
    UnitAttr,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand

INDEX = IndexType()
TOKEN = gpu.AsyncTokenType()
_PAREN, _SQUARE, _BARE = Parser.Delimiter.PAREN, Parser.Delimiter.SQUARE, Parser.Delimiter.NONE


class OpParts:
    """One op, as far as it has been read."""

    def __init__(self, parser: Parser, words: Mapping[str, Any]) -> None:
        self.parser, self._words = parser, words
        self.operands: list[SSAValue] = []
        self.results: list[Attribute] = []
        self.properties: dict[str, Attribute] = {}
        self.attributes: dict[str, Attribute] = {}
        self.regions: list[Region] = []

    def word(self, key: str, kind: str) -> None:
        """A keyword, if one follows, as the property `key`."""
        if (word := self.parser.parse_optional_identifier()) is not None:
            self.properties[key] = self._words[kind](word)

    def flag(self, keyword: str, key: str = "") -> None:
        if self.parser.parse_optional_keyword(keyword):
            self.properties[key or keyword] = UnitAttr()

    def dictionary(self) -> None:
        self.attributes |= self.parser.parse_optional_attr_dict()

    def segments(self, *counts: int) -> None:
        self.properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, counts)

    def names(self) -> list[UnresolvedOperand]:
        """Operands with commas between them, whose types come later."""
        return self.parser.parse_comma_separated_list(_BARE, self.parser.parse_unresolved_operand)

    def resolve(self, names: Sequence[UnresolvedOperand], types: Sequence[Attribute]) -> None:
        self.operands += self.parser.resolve_operands(names, types, self.parser.pos)

    def values_in(self, delimiter: Parser.Delimiter, type: Attribute) -> int:
        """An optional list of operands of one type. Gives their number."""
        parser = self.parser
        values = parser.parse_optional_comma_separated_list(
            delimiter, lambda: parser.parse_operand(type)
        )
        self.operands += values or ()
        return len(values or ())

    def types(self) -> list[Attribute]:
        """`: a, b`, or nothing."""
        if not self.parser.parse_optional_punctuation(":"):
            return []
        return list(self.parser.parse_comma_separated_list(_BARE, self.parser.parse_type))

    def dependencies(self) -> int:
        """`async [%token]`, of which either half may be left out."""
        if self.parser.parse_optional_keyword("async"):
            self.results.append(TOKEN)
        return self.values_in(_SQUARE, TOKEN)

    def shared_memory_size(self) -> int:
        if not self.parser.parse_optional_keyword("dynamic_shared_memory_size"):
            return 0
        self.resolve(self.names(), [i32])
        return 1

    def attributions(self) -> list[Parser.Argument]:
        """The workgroup's buffers, then the private ones."""
        parser, found = self.parser, dict[str, list[Parser.Argument]]()
        for keyword in ("workgroup", "private"):
            has_list = parser.parse_optional_keyword(keyword)
            found[keyword] = self.arguments() if has_list else []
        self.attributes["workgroup_attributions"] = IntegerAttr(len(found["workgroup"]), i64)
        return [*found["workgroup"], *found["private"]]

    def arguments(self) -> list[Parser.Argument]:
        def argument() -> Parser.Argument:
            read = self.parser.parse_argument()
            self.parser.parse_optional_dictionary_attr_dict()
            self.parser.parse_optional_location()
            return read

        return self.parser.parse_comma_separated_list(_PAREN, argument)


def _index(parts: OpParts) -> None:
    if not parts.parser.parse_optional_keyword("upper_bound"):
        parts.word("dimension", "dim")
        has_bound = parts.parser.parse_optional_keyword("upper_bound")
    else:
        has_bound = True
    if has_bound:
        parts.properties["upper_bound"] = IntegerAttr(parts.parser.parse_integer(), INDEX)
    parts.dictionary()
    parts.types()
    parts.results.append(INDEX)


def _plain(parts: OpParts) -> None:
    """Operands, then their types."""
    parts.dictionary()
    if (first := parts.parser.parse_optional_unresolved_operand()) is not None:
        others = parts.names() if parts.parser.parse_optional_punctuation(",") else []
        parts.dictionary()
        parts.resolve([first, *others], parts.types() or [i32])


def _wait(parts: OpParts) -> None:
    parts.dependencies()
    parts.dictionary()


def _asynchronous(parts: OpParts) -> None:
    parts.dependencies()
    _plain(parts)


def _with_result(parts: OpParts) -> None:
    parts.dictionary()
    parts.results += parts.types()


def _alloc(parts: OpParts) -> None:
    dependencies = parts.dependencies()
    parts.flag("host_shared", "hostShared")
    parts.segments(dependencies, parts.values_in(_PAREN, INDEX), parts.values_in(_SQUARE, INDEX))
    parts.dictionary()
    parts.results[:0] = parts.types()


def _shuffle(parts: OpParts) -> None:
    parts.word("mode", "shuffle_mode")
    names = parts.names()
    parts.dictionary()
    types = parts.types()
    parts.resolve(names, [*types, i32, i32])
    parts.results += [*types, i1]


def _rotate(parts: OpParts) -> None:
    name_of_value = parts.parser.parse_unresolved_operand()
    for name in ("offset", "width"):
        parts.parser.parse_punctuation(",")
        parts.properties[name] = IntegerAttr(parts.parser.parse_integer(), i32)
    parts.dictionary()
    types = parts.types()
    parts.resolve([name_of_value], types)
    parts.results += [*types, i1]


def _reduction(parts: OpParts, *, has_region: bool) -> None:
    parser = parts.parser
    parts.word("op", "all_reduce_op")
    names = parts.names()
    parts.flag("uniform")
    if parser.parse_optional_keyword("cluster"):

        def entry() -> None:
            name = parser.parse_identifier()
            parser.parse_punctuation("=")
            parts.properties[f"cluster_{name}"] = IntegerAttr(parser.parse_integer(), i32)

        parser.parse_comma_separated_list(_PAREN, entry)
    if has_region:
        parts.regions.append(parser.parse_region())
    parts.dictionary()
    parser.parse_punctuation(":")
    signature = parser.parse_function_type()
    parts.resolve(names, signature.inputs.data)
    parts.results += signature.outputs


def _printf(parts: OpParts) -> None:
    parts.properties["format"] = StringAttr(parts.parser.parse_str_literal())
    parts.dictionary()
    if parts.parser.parse_optional_punctuation(","):
        _plain(parts)


def _launch(parts: OpParts) -> None:
    parser, dependencies = parts.parser, parts.dependencies()
    ids: dict[str, list[Parser.Argument]] = {}
    sizes: dict[str, list[Parser.Argument]] = {}
    counts: dict[str, list[SSAValue]] = {}

    def index() -> Parser.Argument:
        return parser.parse_argument(expect_type=False).resolve(INDEX)

    def size() -> tuple[Parser.Argument, SSAValue]:
        name = index()
        parser.parse_punctuation("=")
        return name, parser.parse_operand(INDEX)

    for level in ("clusters", "blocks", "threads"):
        if parser.parse_optional_keyword(level):
            ids[level] = parser.parse_comma_separated_list(_PAREN, index)
            parser.parse_keyword("in")
            pairs = parser.parse_comma_separated_list(_PAREN, size)
            sizes[level], counts[level] = [p[0] for p in pairs], [p[1] for p in pairs]
    clusters = counts.get("clusters", [])
    parts.operands += [*counts["blocks"], *counts["threads"], *clusters]
    parts.segments(dependencies, *[1] * 6, *[int(bool(clusters))] * 3, parts.shared_memory_size())
    for keyword in ("module", "function"):
        if parser.parse_optional_keyword(keyword):
            with parser.in_parens():
                parts.properties[keyword] = parser.parse_attribute()
    arguments = [*ids["blocks"], *ids["threads"], *sizes["blocks"], *sizes["threads"]]
    arguments += [*ids.get("clusters", ()), *sizes.get("clusters", ()), *parts.attributions()]
    parts.regions.append(parser.parse_region(arguments))
    parts.dictionary()


def _launch_func(parts: OpParts) -> None:
    parser, dependencies = parts.parser, parts.dependencies()
    parts.properties["kernel"] = parser.parse_attribute()
    counts: dict[str, Sequence[UnresolvedOperand]] = {}
    for level in ("clusters", "blocks", "threads"):
        if parser.parse_optional_keyword(level):
            parser.parse_keyword("in")
            counts[level] = parser.parse_comma_separated_list(
                _PAREN, parser.parse_unresolved_operand
            )
    clusters = counts.get("clusters", ())
    names = [*counts["blocks"], *counts["threads"], *clusters]
    parts.resolve(names, (parts.types() or [INDEX]) * len(names))
    has_size = parts.shared_memory_size()

    def argument() -> SSAValue:
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        return parser.resolve_operand(name, parser.parse_type())

    has_arguments = parser.parse_optional_keyword("args")
    arguments = parser.parse_comma_separated_list(_PAREN, argument) if has_arguments else []
    parts.operands += arguments
    of_clusters = [int(bool(clusters))] * 3
    parts.segments(dependencies, *[1] * 6, *of_clusters, has_size, len(arguments), 0)
    parts.dictionary()


def _func(parts: OpParts) -> None:
    parser = parts.parser
    parts.attributes["sym_name"] = parser.parse_symbol_name()
    arguments = parts.arguments()
    results: Sequence[Attribute] = ()
    if parser.parse_optional_punctuation("->"):
        several = parser.parse_optional_comma_separated_list(_PAREN, parser.parse_type)
        results = [parser.parse_type()] if several is None else several
    signature = FunctionType.from_lists([each.type for each in arguments], results)
    parts.properties["function_type"] = signature
    arguments += parts.attributions()
    if parser.parse_optional_keyword("kernel"):
        parts.attributes["gpu.kernel"] = UnitAttr()
    if parser.parse_optional_keyword("attributes"):
        parts.dictionary()
    parts.regions.append(parser.parse_region(arguments))


def _module(parts: OpParts) -> None:
    parser = parts.parser
    parts.properties["sym_name"] = parser.parse_symbol_name()
    if parser.parse_optional_punctuation("<"):
        parts.properties["offloadingHandler"] = parser.parse_attribute()
        parser.parse_punctuation(">")
    if targets := parser.parse_optional_comma_separated_list(_SQUARE, parser.parse_attribute):
        parts.properties["targets"] = ArrayAttr(targets)
    if parser.parse_optional_keyword("attributes"):
        parts.dictionary()
    body = parser.parse_region()
    parts.regions.append(body if body.blocks else Region(Block()))


INDEX_OPS = [
    "thread_id",
    "block_id",
    "block_dim",
    "grid_dim",
    "global_id",
    "lane_id",
    "subgroup_id",
    "num_subgroups",
    "subgroup_size",
]

FORMS: dict[str, Callable[[OpParts], None]] = {
    **dict.fromkeys(INDEX_OPS, _index),
    **dict.fromkeys(("barrier", "terminator"), OpParts.dictionary),
    **dict.fromkeys(("return", "yield", "set_default_device"), _plain),
    **dict.fromkeys(("host_register", "host_unregister"), _plain),
    **dict.fromkeys(("dealloc", "memcpy", "memset"), _asynchronous),
    "all_reduce": lambda parts: _reduction(parts, has_region=True),
    "subgroup_reduce": lambda parts: _reduction(parts, has_region=False),
    "alloc": _alloc,
    "dynamic_shared_memory": _with_result,
    "func": _func,
    "launch": _launch,
    "launch_func": _launch_func,
    "module": _module,
    "printf": _printf,
    "rotate": _rotate,
    "shuffle": _shuffle,
    "wait": _wait,
}
