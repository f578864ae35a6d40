"""Symbols have distinct names, and each reference finds a symbol of the right kind and type."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    StringAttr,
    SymbolRefAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, BuiltinAttribute, Operation, ParametrizedAttribute
from xdsl.irdl import IRDLOperation
from xdsl.traits import CallableOpInterface, SymbolOpInterface, SymbolTable

from ...diagnostics import Diagnostic, Note
from ...dialects.mlir.history import replacement_hint
from ...dialects.names import name_of
from .codes import Code
from .rule import StaticVerifiable, Verification, Violation, error, is_of_mlir, listed, values_named


class SymbolTables:
    """The symbols of each table by name: xDSL's own look-up scans the table on each call."""

    def __init__(self, verification: Verification) -> None:
        self.symbols_in = cache(_symbols_in)
        self._is_table = cache(_is_table)

    def around(self, op: Operation | None) -> Iterator[Operation]:
        """The ops from `op` outwards that can hold symbols, `op` included.

        Those are the symbol tables, and the ops of other dialects than MLIR's: xDSL's
        `csl.module`, for one, holds symbols without saying so.
        """
        while op is not None:
            if op.regions and (self._is_table(type(op)) or not is_of_mlir(op)):
                yield op
            op = op.parent_op()

    def find_nearest(self, op: Operation, reference: SymbolRefAttr) -> list[Operation]:
        """What `reference` names, going out from `op` as far as the first symbol table."""
        for table in self.around(op):
            if (found := self.find(table, reference)) or self._is_table(type(table)):
                return found
        return []

    def find(self, table: Operation, reference: SymbolRefAttr) -> list[Operation]:
        """The ops that `reference` names: more than one if a name is defined twice."""
        found = self.symbols_in(table).get(reference.root_reference.data, [])
        for name in reference.nested_references:
            found = [inner for op in found for inner in self.symbols_in(op).get(name.data, [])]
        return found


def _is_table(op_class: type[Operation]) -> bool:
    return op_class.has_trait(SymbolTable, value_if_unregistered=False)


def _children(op: Operation) -> Iterator[Operation]:
    return (child for region in op.regions for block in region.blocks for child in block.ops)


def _symbols_in(table: Operation) -> dict[str, list[Operation]]:
    symbols: dict[str, list[Operation]] = {}
    for op in _children(table):
        if (name := _symbol_name(op)) is not None:
            symbols.setdefault(name.data, []).append(op)
    return symbols


def _symbol_name(op: Operation) -> StringAttr | None:
    """Some dialects write `sym_name` as a reference, and some keep the name elsewhere."""
    name = op.get_attr_or_prop("sym_name")
    if name is None and not is_of_mlir(op) and (trait := op.get_trait(SymbolOpInterface)):
        with suppress(Exception):  # The op's own verifier reports what is wrong with it.
            name = trait.get_sym_attr_name(op)
    if isinstance(name, SymbolRefAttr):
        return name.root_reference
    return name if isinstance(name, StringAttr) else None


def duplicate_symbols(table: Operation, verification: Verification) -> Iterator[Diagnostic]:
    """An error for each symbol of `table` whose name is already taken."""
    for name, (first, *others) in verification.analysis(SymbolTables).symbols_in(table).items():
        for op in others:
            note = Note.at(first, "it is first defined here")
            yield error(op, Code.DUPLICATE_SYMBOL, f"@{name} is defined twice", note)


def referring_fields(op_class: type[Operation]) -> list[str]:
    """The properties and attributes that an op class declares. As in MLIR, others are opaque."""
    # The names in xDSL's `symref` dialect are local variables, not symbols.
    if not issubclass(op_class, IRDLOperation) or op_class.name.startswith("symref."):
        return []
    definition = op_class.get_irdl_definition()
    return [*definition.properties, *definition.attributes]


def unresolved_references(
    op: Operation, keys: Iterable[str], verification: Verification
) -> Iterator[Diagnostic]:
    """Each reference under one of these `keys` names something in a table around the op."""
    for key in keys:
        attribute = op.get_attr_or_prop(key)
        if attribute is None or not _may_refer(type(attribute)):
            continue
        for reference in _references(attribute):
            tables = verification.analysis(SymbolTables)
            if not any(tables.find(table, reference) for table in tables.around(op)):
                yield error(op, Code.UNRESOLVED_SYMBOL, _not_found(op, key, reference))


@cache
def _may_refer(kind: type[Attribute]) -> bool:
    if issubclass(kind, SymbolRefAttr | ArrayAttr | DictionaryAttr):
        return True
    return issubclass(kind, ParametrizedAttribute) and not issubclass(kind, BuiltinAttribute)


def _references(attribute: Attribute) -> Iterator[SymbolRefAttr]:
    pending, seen = [attribute], set[int]()
    for attribute in pending:
        # Through aliases, a short text can hold one attribute exponentially often.
        if not _may_refer(type(attribute)) or id(attribute) in seen:
            continue
        seen.add(id(attribute))
        if isinstance(attribute, SymbolRefAttr):
            yield attribute
        elif isinstance(attribute, ArrayAttr):
            pending += cast(ArrayAttr[Attribute], attribute).data
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()
        else:
            pending += cast(ParametrizedAttribute, attribute).parameters


def _not_found(op: Operation, key: str, reference: SymbolRefAttr) -> str:
    return f"'{key}' of '{name_of(op)}' refers to {reference}, which is not defined"


@dataclass(frozen=True)
class RefersTo(StaticVerifiable):
    """The `attribute` names an op of class `kind` in the nearest symbol table.

    `mismatch(op, symbol)` may return what is wrong with the symbol's type. Unless `required`,
    the attribute may be absent.
    """

    attribute: str
    kind: type[Operation] | tuple[type[Operation], ...] = Operation
    _: KW_ONLY
    mismatch: Callable[[Any, Any], str | None] | None = None
    required: bool = True

    def check(self, op: Operation, verification: Verification) -> None:
        reference = op.get_attr_or_prop(self.attribute)
        if reference is None and not self.required:
            return
        if not isinstance(reference, SymbolRefAttr):
            message = f"'{name_of(op)}' needs a symbol reference named '{self.attribute}'"
            raise Violation(Code.INVALID_ATTRIBUTE, message)
        symbols = verification.analysis(SymbolTables).find_nearest(op, reference)
        if not symbols:
            raise Violation(Code.UNRESOLVED_SYMBOL, _not_found(op, self.attribute, reference))
        symbol = symbols[0]
        if len(symbols) > 1 or symbol in verification.malformed:
            return
        if wanted := self._wanted_instead(symbol):
            code, message = Code.SYMBOL_KIND, f"{reference} is a '{name_of(symbol)}', not {wanted}"
        elif problem := self._type_problem(op, symbol):
            code, message = Code.SYMBOL_TYPE, f"{reference} {problem}"
        else:
            return
        raise Violation(code, message, Note.at(symbol, f"{reference} is defined here"))

    def _wanted_instead(self, symbol: Operation) -> str | None:
        if isinstance(symbol, self.kind):
            return None
        kinds = self.kind if isinstance(self.kind, tuple) else (self.kind,)
        return " or ".join(f"a '{getattr(kind, 'name', kind.__name__)}'" for kind in kinds)

    def _type_problem(self, op: Operation, symbol: Operation) -> str | None:
        return self.mismatch(op, symbol) if self.mismatch else None


@dataclass(frozen=True)
class Calls(RefersTo):
    """The `attribute` names a callable op whose signature is the op's operand and result types.

    `arguments` names the operand field that is passed, where that is not every operand.
    """

    _: KW_ONLY
    arguments: str | None = None

    def _wanted_instead(self, symbol: Operation) -> str | None:
        wanted = super()._wanted_instead(symbol)
        return wanted or (None if symbol.has_trait(CallableOpInterface) else "callable")

    def _type_problem(self, op: Operation, symbol: Operation) -> str | None:
        if (callee := symbol.get_trait(CallableOpInterface)) is None:
            return None
        passed = op.operands if self.arguments is None else values_named(op, [self.arguments])
        call = tuple(value.type for value in passed), tuple(op.result_types)
        signature = tuple(callee.get_argument_types(symbol)), tuple(callee.get_result_types(symbol))
        if call == signature:
            return super()._type_problem(op, symbol)
        has, used = (" -> ".join(map(listed, types)) for types in (signature, call))
        return f"has type {has}, but is called as {used}"


@dataclass(frozen=True)
class HasFunction(StaticVerifiable):
    """The op, usually the module, holds a callable op with a body."""

    def check(self, op: Operation, verification: Verification) -> None:
        for inner in verification.ops:
            if inner.regions and inner is not op and _is_function(inner) and op.is_ancestor(inner):
                return
        raise Violation(Code.NO_FUNCTION, f"'{name_of(op)}' defines no function")


def _is_function(op: Operation) -> bool:
    return op.get_trait(CallableOpInterface) is not None and any(r.blocks for r in op.regions)


@dataclass(frozen=True, kw_only=True)
class GraphPorts(StaticVerifiable):
    """A graph has an output, and its inputs and outputs exist.

    The attributes `inputs` and `outputs` are arrays of strings. Each string is the `node_name`
    attribute of one op in the graph. With `outputs=None`, the outputs are the results of the
    graph's `CallableOpInterface`.
    """

    inputs: str | None = None
    outputs: str | None = None
    node_name: str = "name"

    def check(self, op: Operation, verification: Verification) -> Iterator[Diagnostic]:
        nodes: dict[Attribute, Operation] = {}
        for node in _children(op):
            name = node.get_attr_or_prop(self.node_name)
            if name is not None and (first := nodes.setdefault(name, node)) is not node:
                note = Note.at(first, "the name is first used here")
                yield error(node, Code.DUPLICATE_SYMBOL, f"two nodes are named {name}", note)
        for role, key in (("input", self.inputs), ("output", self.outputs)):
            for name in _ports(op, key):
                if name not in nodes:
                    message = f"{role} {name} of '{name_of(op)}' is not the name of a node in it"
                    yield error(op, Code.UNKNOWN_PORT, message)
        if self.outputs is None and (graph := op.get_trait(CallableOpInterface)):
            outputs = graph.get_result_types(op)
        else:
            outputs = _ports(op, self.outputs)
        if not outputs:
            yield error(op, Code.NO_OUTPUTS, f"'{name_of(op)}' has no outputs")


def _ports(op: Operation, key: str | None) -> tuple[Attribute, ...]:
    if key is None or (names := op.get_attr_or_prop(key)) is None:
        return ()
    if not isinstance(names, ArrayAttr):
        raise Violation(Code.INVALID_ATTRIBUTE, f"'{key}' of '{name_of(op)}' must be an array")
    return cast(ArrayAttr[Attribute], names).data


def check_name(op: Operation, allow_unregistered: bool) -> None:
    """The op has a name, which some dialect defines."""
    if not (name := name_of(op)):
        raise Violation(Code.EMPTY_OP_NAME, "an op has an empty name")
    if isinstance(op, UnregisteredOp) and not allow_unregistered:
        raise Violation(
            Code.UNKNOWN_OP, f"no loaded dialect defines '{name}'{replacement_hint(name)}"
        )
