"""The functions and globals of a module, as the bodies that use them see them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import (
    FunctionType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    i1,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue

from ...semantics import LOWERED_FROM, CannotExpand
from .code import CoreBuilder, Leaves, numbers_of, words_of
from .constants import bytes_of
from .conventions import Convention, convention_from, grouped, has_pointers
from .descriptors import from_leaves, to_leaves
from .globals import as_memref_global
from .heap_ops import heap_op
from .layout import as_ours, leaf_types
from .library import LIBRARY, PRINTS_BITS, type_before_lowering
from .types import SignatureType

C_INTERFACE = "_mlir_ciface_"
_LETTERS: dict[str, Attribute] = {"p": i64, "l": i64, "i": i32}


def symbol_name(op: Operation, key: str = "sym_name") -> str:
    name = op.get_attr_or_prop(key)
    if isinstance(name, SymbolRefAttr):
        return name.string_value()
    if not isinstance(name, StringAttr):
        raise CannotExpand(f"it has no `{key}`")
    return name.data


def is_visible(op: Operation) -> bool:
    """Whether another module can use the symbol."""
    is_private = op.get_attr_or_prop("sym_visibility") not in (None, StringAttr("public"))
    return not is_private and not {"private", "internal"} & set(words_of(op, "linkage"))


@dataclass
class Routine:
    """An `llvm.func` or a `func.func`."""

    op: Operation
    name: str
    inputs: Sequence[Attribute]
    outputs: Sequence[Attribute]
    is_external: bool
    called_as: str
    """The name of the function that takes and gives its leaves."""

    @property
    def body(self) -> Region:
        return self.op.regions[0]

    @property
    def lowered_from(self) -> FunctionType | None:
        old = self.op.attributes.get(LOWERED_FROM)
        return old if isinstance(old, FunctionType) else None

    @cached_property
    def imported_as(self) -> Convention | None:
        """For an external one: the function of builtin types that is called in its place."""
        if self.name in PRINTS_BITS and list(self.inputs) == [i16]:
            return Convention(FunctionType.from_lists([PRINTS_BITS[self.name]], []))
        old = self.lowered_from or type_before_lowering(self.name, self.inputs, self.outputs)
        if old is not None:
            return convention_from(old, self.inputs, self.outputs, is_ours=False)
        if has_pointers([*self.inputs, *self.outputs]):
            raise CannotExpand(f"@{self.name} has no body, and takes or gives a pointer")
        return None

    @property
    def is_in_library(self) -> bool:
        if not self.is_external or self.name not in LIBRARY:
            return False
        return leaf_types(*self.inputs) == [
            _LETTERS[each] for each in LIBRARY[self.name].parameters
        ]


def _routine(op: Operation) -> Routine | None:
    type = op.get_attr_or_prop("function_type")
    if op.name not in ("llvm.func", "func.func") or type is None:
        return None
    type = as_ours(type)
    if not isinstance(type, SignatureType | FunctionType):
        return None
    name, is_external = symbol_name(op), op.regions[0].first_block is None
    return Routine(op, name, list(type.inputs), list(type.outputs), is_external, name)


class ModuleSymbols:
    """What is directly in one module."""

    def __init__(self, module: ModuleOp) -> None:
        routines = filter(None, map(_routine, module.ops))
        self.functions = {each.name: each for each in routines}
        for name, function in self.functions.items():
            # Such a function only passes its arguments on to the external one, in another form.
            interface = self.functions.get(C_INTERFACE + name)
            function.is_external |= interface is not None and interface.is_external
        self.variables = {symbol_name(op): op for op in module.ops if op.name == "llvm.mlir.global"}
        self.memrefs: dict[str, memref.GlobalOp] = {}
        """The globals that become those of the core. The others get a function that makes them."""
        for name, variable in self.variables.items():
            # If it cannot be expanded, its function will say why.
            with suppress(CannotExpand):
                if made := as_memref_global(variable, name, is_visible(variable)):
                    self.memrefs[name] = made
        self.constructors = _constructors(module)
        ops = [op for each in module.ops if not isinstance(each, ModuleOp) for op in each.walk()]
        taken = (symbol_name(op, "global_name") for op in ops if op.name == "llvm.mlir.addressof")
        self.address_taken = [
            self.functions[n] for n in dict.fromkeys(taken) if n in self.functions
        ]

    def address_of(self, code: CoreBuilder, name: str) -> SSAValue:
        if name in self.functions:
            return static(code, f"@{name}", 0)[0]
        if name in self.memrefs:
            whole = code.add(memref.GetGlobalOp(name, self.memrefs[name].type))
            return heap_op(code, "addresses", whole.results, i64, i64)[1]
        if name not in self.variables:
            raise CannotExpand(f"@{name} is neither a function nor an llvm.mlir.global")
        return code.add(func.CallOp(address_function(name), [], [i64])).results[0]

    def call(self, code: CoreBuilder, callee: Routine, leaves: Leaves) -> Leaves:
        """The leaves of the results."""
        results, parameters = leaf_types(*callee.outputs), leaf_types(*callee.inputs)
        if [leaf.type for leaf in leaves[: len(parameters)]] != parameters:
            raise CannotExpand(f"its operands are not what @{callee.name} takes")
        if callee.is_in_library:
            # MLIR declares `puts` without its result.
            return (LIBRARY[callee.name].build(code, *leaves) or ())[: len(results)]
        if callee.is_external and (convention := callee.imported_as):
            pairs = zip(
                grouped(leaves, convention.lowered_inputs()), convention.type.inputs, strict=True
            )
            arguments = [from_leaves(code, each, type) for each, type in pairs]
            call = code.add(func.CallOp(callee.name, arguments, convention.type.outputs.data))
            is_bare = convention.has_bare_results
            return [
                leaf for each in call.results for leaf in to_leaves(code, each, is_bare=is_bare)
            ]
        if "llvm.byval" in str(callee.op.get_attr_or_prop("arg_attrs")):
            raise CannotExpand(f"@{callee.name} takes a copy of what a pointer points to")
        fixed = leaves[: len(parameters)]
        return code.add(func.CallOp(callee.called_as, fixed, results)).results

    def call_through(
        self, code: CoreBuilder, op: Operation, pointer: SSAValue, leaves: Leaves
    ) -> Leaves:
        """Call whichever function of the right type has this address."""
        inputs, outputs = leaf_types(*op.operand_types[1:]), leaf_types(*op.result_types)
        results = [code.constant(0, type) for type in outputs]
        is_found = code.compare("ne", pointer, pointer)
        for callee in self.address_taken:
            if (leaf_types(*callee.inputs), leaf_types(*callee.outputs)) == (inputs, outputs):
                is_it = code.compare("eq", pointer, self.address_of(code, callee.name))
                is_found = code.arith("ori", is_found, is_it)
                results = code.branch(
                    is_it,
                    partial(self.call, code, callee, leaves),
                    partial(list[SSAValue], results),
                )
        code.require(is_found, "the pointer is not to a function of this type")
        return results

    def string_at(self, pointer: SSAValue) -> str | None:
        """The text of the constant to whose start the pointer, as written, points."""
        op = pointer.owner
        if isinstance(op, Operation) and op.name == "llvm.getelementptr":
            if not any(numbers_of(op, "rawConstantIndices")):
                return self.string_at(op.operands[0])
        elif isinstance(op, Operation) and op.name == "llvm.mlir.addressof":
            variable = self.variables.get(symbol_name(op, "global_name"))
            if variable and variable.get_attr_or_prop("constant") is not None:
                value = variable.get_attr_or_prop("value")
                if value is not None and (data := bytes_of(value)) is not None:
                    return data.partition(b"\0")[0].decode(errors="backslashreplace")
        return None


def address_function(name: str) -> str:
    return f"{name}.address"


def static(code: CoreBuilder, name: str, size: int, **properties: Attribute) -> Leaves:
    """The address of the memory with this name, and whether this is its first use."""
    sizes = [code.constant(size, i64)]
    return heap_op(code, "static", sizes, i64, i1, name=StringAttr(name), **properties)


def _constructors(module: ModuleOp) -> list[str]:
    """In the order in which they run."""
    rows: list[tuple[int, str]] = []
    for op in module.ops:
        if op.name == "llvm.mlir.global_ctors":
            priorities, names = (cast(Any, op.get_attr_or_prop(k)) for k in ("priorities", "ctors"))
            rows += (
                (p.value.data, n.string_value()) for p, n in zip(priorities, names, strict=True)
            )
    return [name for _, name in sorted(rows, key=lambda row: row[0])]
