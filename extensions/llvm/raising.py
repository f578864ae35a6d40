"""Turns a module that has ops of the llvm dialect into one that has only those of the core.

Each function is copied op by op, with structs taken apart and pointers as integers. Then its loops
are recovered and its addresses moved out of them, so it runs as if it had never been lowered.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from ...dialects.extending import is_memref, name_of, name_of_class, standing_for
from ...passes.lift_branches import lift_branches
from ...semantics import CannotExpand
from .bodies import ADDRESS_AS_INDEX, RaisedBody, Refused, has_llvm_types
from .code import CoreBuilder, Leaves, words_of
from .constants import constant_leaves
from .conventions import Convention, convention_from, grouped, guessed_convention, has_pointers
from .descriptors import from_leaves, to_leaves
from .globals import filler_of
from .heap_ops import heap_op
from .layout import is_llvm_type, layout_of, leaf_types, members_of
from .memory import load, on_stack, store
from .pointers import compute_addresses
from .symbols import (
    C_INTERFACE,
    ModuleSymbols,
    Routine,
    address_function,
    is_visible,
    static,
    symbol_name,
)
from .tidy import tidy

_NO_PART_OF_A_RUN = ("llvm.mlir.global_ctors", "llvm.module_flags", "llvm.linker_options")


def raise_modules(root: Operation) -> None:
    """In place. A function that cannot be raised gets a body that tells why when it is loaded."""
    for module in [op for op in root.walk() if isinstance(op, ModuleOp)]:
        if any(_has_llvm(op) for op in module.ops if not isinstance(op, ModuleOp)):
            _Raiser(module).run()


def _has_llvm(root: Operation) -> bool:
    return any(
        name_of_class(type(op)).startswith("llvm.")
        or op.name == ADDRESS_AS_INDEX
        or has_llvm_types(op)
        for op in root.walk()
    )


def _function(
    origin: Operation,
    name: str,
    type: FunctionType,
    is_public: bool,
    fill: Callable[[CoreBuilder], None],
) -> func.FuncOp:
    """A function whose body `fill` builds."""
    location = standing_for(name_of(origin), origin.location)
    code = CoreBuilder(Block(arg_types=type.inputs), location)
    made = func.FuncOp(name, type, Region(code.entry), None if is_public else "private")
    made.location = location
    try:
        fill(code)
        compute_addresses(code, made)
    except CannotExpand as reason:
        return _refusal(origin, name, type, is_public, Refused(origin, str(reason)))
    except Refused as refused:
        return _refusal(origin, name, type, is_public, refused)
    for op in list(made.walk()):
        if op.name in ("func.func", "scf.execute_region"):
            lift_branches(op.regions[0])
    tidy(made, code.made)
    return made


def _refusal(
    origin: Operation, name: str, type: FunctionType, is_public: bool, refused: Refused
) -> func.FuncOp:
    def fill(code: CoreBuilder) -> None:
        code.location = standing_for(name_of(refused.op), refused.op.location)
        reason = StringAttr(str(refused))
        code.add(func.ReturnOp(*heap_op(code, "refused", [], *type.outputs, reason=reason)))

    return _function(origin, name, type, is_public, fill)


def _leaf_type(function: Routine) -> FunctionType:
    return FunctionType.from_lists(leaf_types(*function.inputs), leaf_types(*function.outputs))


class _Raiser:
    def __init__(self, module: ModuleOp) -> None:
        self._module, self._symbols = module, ModuleSymbols(module)
        users = (
            op
            for each in module.ops
            if not (isinstance(each, ModuleOp) or self._is_interface(each))
            for op in each.walk()
        )
        callees = (op.get_attr_or_prop("callee") for op in users)
        self._called = {each.string_value() for each in callees if isinstance(each, SymbolRefAttr)}
        self._called.update(each.name for each in self._symbols.address_taken)
        self._called.update(self._symbols.constructors)

    def _is_interface(self, op: Operation) -> bool:
        """Whether it is the `_mlir_ciface_` function of another."""
        name = symbol_name(op) if op.name == "llvm.func" else ""
        return name.startswith(C_INTERFACE) and name[len(C_INTERFACE) :] in self._symbols.functions

    def _interface_of(self, function: Routine) -> Routine | None:
        return self._symbols.functions.get(C_INTERFACE + function.name)

    def run(self) -> None:
        symbols = self._symbols
        entries = {name for name, each in symbols.functions.items() if self._needs_entry(each)}
        for name in entries:
            symbols.functions[name].called_as = f"{name}.lowered"
        replacements: dict[Operation, Sequence[Operation]] = {}
        for name, function in symbols.functions.items():
            if self._is_interface(function.op) and name not in self._called:
                replacements[function.op] = []
            elif name in entries:
                replacements[function.op] = list(self._with_entry(function))
            elif function.is_external and (
                function.op.name == "llvm.func" or self._is_changed(function)
            ):
                replacements[function.op] = self._declaration(function)
            elif self._is_changed(function):
                replacements[function.op] = [self._with_leaves(function, is_visible(function.op))]
        for name, variable in symbols.variables.items():
            replacements[variable] = [symbols.memrefs.get(name) or self._variable(name, variable)]
        replacements |= {op: [] for op in self._module.ops if op.name in _NO_PART_OF_A_RUN}
        for old, new in replacements.items():
            Rewriter.insert_op(new, InsertPoint.before(old))
            old.detach()

    def _is_changed(self, function: Routine) -> bool:
        return _has_llvm(function.op) or any(
            map(is_llvm_type, (*function.inputs, *function.outputs))
        )

    def _needs_entry(self, function: Routine) -> bool:
        """Whether a caller from outside needs other types than the function's leaves."""
        if function.is_external or self._is_interface(function.op):
            return False
        if function.name in self._called and not is_visible(function.op):
            return False
        types = (*function.inputs, *function.outputs)
        if function.op.name == "func.func" and not any(map(is_llvm_type, types)):
            return False
        try:
            is_as_it_was = function.lowered_from in (None, _leaf_type(function))
            return has_pointers(types) or not is_as_it_was or bool(self._interface_of(function))
        except CannotExpand:
            return False

    def _declaration(self, function: Routine) -> list[Operation]:
        try:
            if function.is_in_library:
                return []
            type = function.imported_as.type if function.imported_as else _leaf_type(function)
        except CannotExpand:
            return []  # Each call of it says why.
        made = func.FuncOp.external(function.name, type.inputs.data, type.outputs.data)
        made.location = standing_for(name_of(function.op), function.op.location)
        effects = set(words_of(function.op, "memory_effects"))
        if effects and effects.isdisjoint(("read", "write", "readwrite")):
            made.attributes["llvm.readnone"] = UnitAttr()
        return [made]

    def _copy(
        self,
        code: CoreBuilder,
        function: Routine,
        enter: Callable[[], Leaves],
        leave: Callable[[Leaves], Leaves],
    ) -> None:
        """The body, between code that gives its arguments and code that takes its results."""
        has_stack = self._is_interface(function.op) or any(
            op.name == "llvm.alloca" for op in function.body.walk()
        )
        depth = heap_op(code, "depth", [], i64) if has_stack else ()

        def leave_frame(leaves: Leaves) -> Leaves:
            results = leave(leaves)
            if depth:
                heap_op(code, "pop", depth)
            return results

        def construct() -> None:
            for name in self._symbols.constructors:
                self._symbols.call(code, self._symbols.functions[name], [])

        if self._symbols.constructors:
            code.branch(static(code, "constructors", 0)[1], construct)
        RaisedBody(code, self._symbols, leave_frame).copy_into(function.body, code.entry, enter())

    def _with_leaves(self, function: Routine, is_public: bool) -> func.FuncOp:
        def fill(code: CoreBuilder) -> None:
            self._copy(code, function, lambda: code.entry.args, lambda leaves: leaves)

        try:
            type = _leaf_type(function)
        except CannotExpand as reason:
            return self._uncallable(function, function.called_as, reason)
        made = _function(function.op, function.called_as, type, is_public, fill)
        made.attributes |= function.op.attributes if function.op.name == "func.func" else {}
        annotations = function.op.get_attr_or_prop("arg_attrs")
        if annotations is not None and len(type.inputs) == len(function.inputs):
            made.properties["arg_attrs"] = annotations
        return made

    def _uncallable(self, function: Routine, name: str, reason: CannotExpand) -> func.FuncOp:
        refused, nothing = Refused(function.op, str(reason)), FunctionType.from_lists([], [])
        return _refusal(function.op, name, nothing, is_visible(function.op), refused)

    def _with_entry(self, function: Routine) -> Iterator[func.FuncOp]:
        """It keeps its name for callers from outside, and gets another for those in the module."""
        interface = self._interface_of(function)
        if function.name in self._called or interface:
            yield self._with_leaves(function, is_public=False)
        try:
            if (old := function.lowered_from) is not None:
                convention = convention_from(old, function.inputs, function.outputs, is_ours=True)
            elif not (convention := guessed_convention(function.body)).fits(
                function.inputs, function.outputs
            ):
                raise CannotExpand("we cannot tell what its pointers stand for")
        except CannotExpand as reason:
            yield self._uncallable(function, function.name, reason)
            return
        enter = self._enter_directly if interface is None else self._enter_from_c
        fill = partial(enter, interface or function, convention)
        made = _function(function.op, function.name, convention.type, is_visible(function.op), fill)
        made.properties["arg_attrs"] = _aliasing(function, convention)
        yield made

    def _enter_directly(self, function: Routine, convention: Convention, code: CoreBuilder) -> None:
        def enter() -> Leaves:
            return [leaf for leaves in _arguments(code, convention) for leaf in leaves]

        self._copy(code, function, enter, partial(_results, code, convention))

    def _enter_from_c(self, interface: Routine, convention: Convention, code: CoreBuilder) -> None:
        """A descriptor is passed by its address, and so is room for a struct that is returned."""
        [packed] = self._symbols.functions[interface.name[len(C_INTERFACE) :]].outputs or [None]
        room: list[SSAValue] = []

        def new_variable(type: Attribute) -> SSAValue:
            return on_stack(code, code.constant(layout_of(type).size, i64))

        def enter() -> Leaves:
            if packed is not None and not interface.outputs:
                room.append(new_variable(packed))
            given = list(room)
            rows = zip(
                _arguments(code, convention),
                convention.lowered_inputs(),
                convention.type.inputs,
                strict=True,
            )
            for leaves, type, builtin in rows:
                if is_memref(builtin) and members_of(type) is not None:
                    given.append(new_variable(type))
                    store(code, leaves, given[-1], type)
                else:
                    given += leaves
            if [each.type for each in given] != leaf_types(*interface.inputs):
                raise CannotExpand(f"the type of @{interface.name} does not follow from its own")
            return given

        def leave(leaves: Leaves) -> Leaves:
            if packed is not None and room:
                leaves = load(code, room[0], packed)
            return _results(code, convention, leaves)

        self._copy(code, interface, enter, leave)

    def _variable(self, name: str, variable: Operation) -> func.FuncOp:
        """A function that gives the global's address, and on its first call its contents."""

        def fill(code: CoreBuilder) -> None:
            type, value = map(variable.get_attr_or_prop, ("global_type", "value"))
            initializer = variable.regions[0]
            if type is None or (value is None and initializer.first_block is None):
                raise CannotExpand(f"@{name} is defined in another module")
            size = layout_of(type).size
            is_constant = variable.get_attr_or_prop("constant") is not None
            marks = {} if is_constant else {"is_variable": UnitAttr()}
            address, is_new = static(code, f"@{name}", size, **marks)
            known, first = Block(), Block()
            assert code.entry.parent is not None
            code.entry.parent.add_block([known, first])
            code.add(cf.ConditionalBranchOp(is_new, first, [], known, []))
            with code.inside(known):
                code.add(func.ReturnOp(address))

            def initialize(leaves: Leaves) -> Leaves:
                store(code, leaves, address, type)
                return [address]

            with code.inside(first):
                if filler_of(variable) == "zero":
                    code.add(func.ReturnOp(address))
                elif value is None:
                    RaisedBody(code, self._symbols, initialize).copy_into(initializer, first, [])
                else:
                    code.add(func.ReturnOp(*initialize(constant_leaves(code, value, type))))

        signature = FunctionType.from_lists([], [i64])
        return _function(variable, address_function(name), signature, False, fill)


def _arguments(code: CoreBuilder, convention: Convention) -> list[Leaves]:
    bare = convention.bare_inputs
    return [to_leaves(code, each, is_bare=each.index in bare) for each in code.entry.args]


def _results(code: CoreBuilder, convention: Convention, leaves: Leaves) -> Leaves:
    results: list[SSAValue] = []
    groups = grouped(leaves, convention.lowered_outputs())
    for group, type in zip(groups, convention.type.outputs, strict=True):
        results.append(from_leaves(code, group, type))
        if isa(type, MemRefType) and len(group) > 1:
            [can_be_freed] = heap_op(code, "frees", group[:2], i1)
            code.require(can_be_freed, "a result's allocated pointer is not what malloc gave")
    return results


def _aliasing(function: Routine, convention: Convention) -> Attribute:
    """`llvm.noalias` for each argument of which a pointer has it."""
    written = function.op.get_attr_or_prop("arg_attrs")
    marks: list[bool] = []
    if isa(written, ArrayAttr):
        for type, annotation in zip(function.inputs, written, strict=False):
            marks += ["llvm.noalias" in str(annotation)] * len(leaf_types(type))
    annotations: list[DictionaryAttr] = []
    for type in convention.lowered_inputs():
        count = len(leaf_types(type))
        annotations.append(
            DictionaryAttr({"llvm.noalias": UnitAttr()} if any(marks[:count]) else {})
        )
        del marks[:count]
    return ArrayAttr(annotations)
