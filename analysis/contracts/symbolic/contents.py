"""Follows integers into and out of tensors and memrefs, through the ops that have no region."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import SymbolTable
from xdsl.utils.hints import isa

from ....dialects.check.terms import ONE, Term, product, term
from ....dialects.types import INDEX_MAX, element_type_of, is_memref, is_tensor, shape_of, width_of
from ....semantics.buffer_rules import effects_of
from ....semantics.integer_ops import integer_operation, picks_a_whole_value
from ....semantics.layouts import has_identity_layout
from ....semantics.memory_ops import Copies, ElementAccess, NamesGlobal, element_access
from ....semantics.shapes import GivesSize
from ....semantics.table import rule_of
from ....semantics.views import Rearranges, ViewKind, kept_by, view_kind
from ..formulas import ContractSignature, signed_width
from . import elements
from .elements import Elements, Position
from .exact import ExactFacts
from .memory import (
    SymbolicBuffer,
    SymbolicMemory,
    SymbolicSlice,
    SymbolicStorage,
    SymbolicView,
    is_read_only,
    storage_made_by,
)
from .tensor_contents import TensorContents

_OVERLAYS_FOR_EACH_READ = 2


class Contents(ExactFacts):
    """Exact facts that include the elements of shaped values."""

    def __init__(
        self,
        signature: ContractSignature,
        memory: SymbolicMemory,
        *,
        is_trusted: Callable[[Term], bool],
    ) -> None:
        super().__init__(signature, is_trusted=is_trusted)
        self.memory = memory
        self._tensors: dict[SSAValue, Elements | None] = {}

    def renew(self, values: Iterable[SSAValue]) -> None:
        for value in values:
            super().renew([value])
            self._tensors.pop(value, None)
            self.memory.views.pop(value, None)

    def elements_of(self, value: SSAValue) -> Elements | None:
        """What a shaped value holds now. A scalar is the same at every position."""
        if width_of(value.type):
            scalar = self.value(value)
            return Elements(lambda _: scalar)
        if signed_width(value.type) is None:
            return None
        if value in self.memory.views:
            return self.memory.elements(value)
        return None if self.memory.tensors_changed else self._tensors.get(value)

    def contents_around(self, value: SSAValue) -> Elements | None:
        """What the whole buffer of a memref holds now."""
        view = self.memory.views.get(value)
        return view and view.buffer.elements

    def define_contents(
        self, value: SSAValue, contents: Elements | None, around: Elements | None = None
    ) -> None:
        """State what a tensor holds, or a memref written in a buffer that held `around`."""
        if is_tensor(value.type):
            self._tensors[value] = contents
        elif (view := self.memory.views.get(value)) is not None and view.is_whole:
            self.memory.set_elements(view.buffer, contents)
        elif view and (block := view.block) and (width := signed_width(value.type)):
            part = contents and contents.through(lambda at: [at[d] for d in block.kept])
            whole = elements.with_block(around, part, block.starts, block.sizes, width, self)
            self.memory.set_elements(view.buffer, whole)

    def hand_on(self, value: SSAValue, receiver: SSAValue) -> None:
        """State that `receiver` is `value`, as a callee's argument is."""
        if value in self._conditions:
            self.define_condition(receiver, self._conditions[value])
        elif width_of(value.type):
            self.define(receiver, self.value(value))
        elif (shape := self.known_shape(value)) is not None:
            self.define_shape(receiver, shape)
        self._tensors[receiver] = self._tensors.get(value)
        if value in self.memory.views:
            self.memory.views[receiver] = self.memory.views[value]

    def read(self, kind: str, value: SSAValue, *arguments: Term) -> Term:
        if kind == "element":
            return self.element_at(self.elements_of(value), arguments, value)
        shape = self.known_shape(value)
        if kind == "count" and shape is not None:
            return product(shape)
        if kind == "dim" and arguments[0].constant is None:
            if shape is None:
                return self.symbol((0, INDEX_MAX), origin=value)
            return elements.listed(shape, [len(shape)], self).at(arguments)
        if kind in ("count", "product", "repeat"):
            return self.symbol((-INDEX_MAX - 1, INDEX_MAX), origin=value)
        return super().read(kind, value, *arguments)

    def known_shape(self, value: SSAValue) -> Sequence[Term] | None:
        if (shape := shape_of(value.type)) is None:
            return super().known_shape(value)
        # `Facts.read` is called directly, since ours asks for the shape.
        read = super().read
        return [term(n) if n >= 0 else read("dim", value, term(d)) for d, n in enumerate(shape)]

    def element_at(self, contents: Elements | None, position: Position, of: SSAValue) -> Term:
        """The element there. What is unknown about it is put down to the value `of`."""
        first, width = len(self.origins), width_of(element_type_of(of.type))
        self.overlays_left += _OVERLAYS_FOR_EACH_READ
        try:
            element = self.unknown(width) if contents is None else contents.at(position)
        except elements.TooManyOverlays:
            element = self.unknown(width)
        self.origins[first:] = [of if each is None else each for each in self.origins[first:]]
        return element

    def position_of(self, access: ElementAccess) -> Position:
        """Where a load or store goes."""
        if access.map is None:
            return self.values(access.indices)
        return [self.wrap(index) for index in self.affine_map(access.map, access.indices)]

    def tabulate(self, value: SSAValue, element: Callable[[Position], Term]) -> Elements:
        """Elements for `value`, from the one at a general position."""
        first, width = len(self.origins), signed_width(value.type) or 0
        with self.prover.scope():
            counters = [self.counter(size) for size in self.shape(value)]
            return elements.tabulated(element(counters), counters, first, width, self)

    def follow(self, op: Operation) -> None:
        """State what an op without regions does to memory, and what its results hold."""
        if (access := element_access(op)) is not None:
            return self._follow_access(op, access)
        # The op may free or overwrite what it copies, so that is read first.
        is_copy = rule_of(op, Copies) is not None
        copied = self.elements_of(op.operands[0]) if is_copy else None
        if not op.results:
            around = self.contents_around(op.operands[1]) if is_copy else None
            self.memory.use(op)
            if is_copy:
                self.define_contents(op.operands[1], copied, around)
            return
        result = op.results[0]
        shape = shape_of(result.type)
        if is_memref(result.type) and shape is not None and view_kind(op) is ViewKind.RESHAPE:
            sizes = [self.element(op.operands[1], [d]) for d in range(len(shape))]
            self.define_shape(result, sizes)
        self.memory.use(op)
        if rule_of(op, GivesSize):
            self.define(result, self.read("dim", op.operands[0], self.value(op.operands[1])))
        elif (named := rule_of(op, NamesGlobal)) is not None:
            self.memory.allocate(result, self._global(op, named))
        elif (storage := storage_made_by(op)) is not None:
            self._allocate(op, storage, copied)
        elif any(operand in self.memory.views for operand in op.operands):
            self._add_views(op)
        if is_tensor(result.type) and signed_width(result.type) and shape is not None:
            self._tensors[result] = self._tensor_contents(op)

    def _follow_access(self, op: Operation, access: ElementAccess) -> None:
        old = self.contents_around(access.memref)
        self.memory.use(op)
        if access.stored is None:
            if width_of(op.results[0].type):
                self.define(op.results[0], self.element(access.memref, self.position_of(access)))
            return
        view, width = self.memory.views.get(access.memref), signed_width(access.memref.type)
        if view and width and (view.is_whole or view.place):
            position = self.position_of(access)
            if view.place:
                position = view.place(position)
            contents = elements.with_element(old, position, self.value(access.stored), width, self)
            self.memory.set_elements(view.buffer, contents)

    def _global(self, op: Operation, named: NamesGlobal) -> SymbolicBuffer:
        definition = SymbolTable.lookup_symbol(op, cast("Any", op.properties[named.property]))
        sizes = self.row_major_sizes(op.results[0])
        if definition is None or not is_read_only(definition):
            return SymbolicBuffer(SymbolicStorage.GLOBAL, sizes=sizes)
        initial = definition.properties.get("initial_value", UnitAttr())
        contents = elements.of_constant(initial, op.result_types[0], self)
        return SymbolicBuffer(
            SymbolicStorage.CONSTANT, None, contents, is_read_only=True, sizes=sizes
        )

    def _allocate(self, op: Operation, storage: SymbolicStorage, contents: Elements | None) -> None:
        result, sizes = op.results[0], None
        if storage is SymbolicStorage.TENSOR:
            self.memory.lose(op.operands)
        else:
            sizes = self.row_major_sizes(result)
        self.memory.allocate(
            result, SymbolicBuffer(storage, op.parent, contents, is_read_only(op), sizes)
        )

    def row_major_sizes(self, value: SSAValue) -> Position | None:
        is_plain = isa(value.type, MemRefType) and has_identity_layout(value.type)
        return self.shape(value) if is_plain else None

    def sizes_around(self, cast_op: Operation) -> Position | None:
        """The shape of the row-major buffer that a `memref.reinterpret_cast` indexes, if known."""
        view = self.memory.views.get(cast_op.operands[0])
        return view.buffer.sizes if view is not None and view.keeps_base else None

    def _view(self, op: Operation, value: SSAValue, source: SymbolicView) -> SymbolicView:
        buffer, is_integer = source.buffer, signed_width(value.type) is not None
        trait, kind = rule_of(op, Rearranges), view_kind(op)
        keeps_base = source.keeps_base and trait is not None and trait.keeps_base
        if value is not op.results[0] or not is_integer:
            return SymbolicView(buffer, keeps_base=keeps_base)
        if kind is ViewKind.STRIDED and (sizes := self.sizes_around(op)) is not None:
            starts, lengths, strides = elements.slice_of(op, self)
            block = (
                SymbolicSlice(starts, lengths, [0])
                if len(sizes) == 1 and strides == [ONE]
                else None
            )
            return SymbolicView(buffer, elements.place_by_strides(op, sizes, self), block=block)
        if (place := elements.place_in_source(op, self)) is None:
            return SymbolicView(buffer, keeps_base=keeps_base)
        if kind is ViewKind.SAME:
            return source
        if (outer := source.place) is not None:
            return SymbolicView(
                buffer, lambda position: outer(place(position)), keeps_base=keeps_base
            )
        block = None
        if kind is ViewKind.SLICE and is_memref(value.type) and source.is_whole:
            starts, lengths, strides = elements.slice_of(op, self)
            if all(stride == ONE for stride in strides):
                block = SymbolicSlice(starts, lengths, kept_by(op, value))
        return SymbolicView(buffer, place if source.is_whole else None, False, block, keeps_base)

    def _add_views(self, op: Operation) -> None:
        for value, (source, _) in effects_of(op).views.items():
            if source in self.memory.views:
                self.memory.views[value] = self._view(op, value, self.memory.views[source])
        if any(is_memref(each.type) and each not in self.memory.views for each in op.results):
            self.memory.lose(op.operands)

    def _tensor_contents(self, op: Operation) -> Elements | None:
        if (trait := rule_of(op, TensorContents)) is not None:
            return trait.rule(op, self)
        if integer_operation(op) and not picks_a_whole_value(op):
            return self.tabulate(op.results[0], lambda position: self._on_scalars(op, position))
        source = self.elements_of(op.operands[0]) if op.operands else None
        if source is None:
            return None
        place = elements.place_in_source(op, self)
        return None if place is None else source.through(place)

    def _on_scalars(self, op: Operation, position: Position) -> Term:
        """One element of an elementwise op, by the rule of its scalar form."""
        scalars = Block(arg_types=map(element_type_of, op.operand_types)).args
        for scalar, operand in zip(scalars, op.operands, strict=True):
            self.define(scalar, self.element(operand, position))
        types = [element_type_of(type) for type in op.result_types]
        twin = type(op).create(operands=scalars, result_types=types, properties=op.properties)
        self._learn_from(twin)
        self.complete(twin)
        return self.value(twin.results[0])
