"""Writes the code that carries each value's state along with it. See `runtime/shadows.py`.

The variable `x_1` has its state in `x_1_state`, but only if it can be undefined at all. Where an
emitter reads, moves or derives elements, the same code runs on the states. A memref's state is a
view of cells that belong to its buffer, so that its aliases see them too.
"""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, is_shaped
from ...semantics.conventions import HoldsOneOp
from ...semantics.table import rule_of
from ..codegen.holding import is_vector, new_lanes
from ..codegen.hooks import ElementAccess, Sanitizer
from ..codegen.outlining import free_values
from ..codegen.writer import Writer, tuple_of
from ..dtypes import dtype_of
from .observed import splits_elements


class States(Sanitizer):
    """Knows the state of each variable and expression. A subclass says where states begin."""

    def __init__(self, *, has_views: bool, suffix: str = "state") -> None:
        self._suffix = suffix
        self._has_planes = has_views
        """Whether the state of a memref has an axis of planes. See `runtime/cells.py`."""
        self._states: dict[str, str | None] = {}
        """By the text of an expression. None means that it is known to be defined."""
        self._declared: dict[str, SSAValue] = {}
        """The variables that are assigned in several places, and have a state in all of them."""
        self._makers: dict[str, Operation] = {}
        self._explained: set[str] = set()
        """The variables whose state an emitter has given."""
        self._carries: dict[Operation, bool] = {}

    def of(self, text: str) -> str | None:
        """The state of an expression, unless it is known to be defined."""
        return self._states.get(text)

    def track(self, name: str) -> str:
        """From now on the variable has a state. Gives the variable for that."""
        state = self._states[name] = f"{name}_{self._suffix}"
        return state

    def _is_tracked(self, name: str) -> bool:
        return self.of(name) == f"{name}_{self._suffix}"

    def merged(self, values: Sequence[SSAValue], w: Writer, *, on_arrays: bool) -> str | None:
        """The greatest of the values' states, element by element."""
        names = w.names(value for value in values if not is_memref(value.type))
        return greatest([self.of(name) for name in names], on_arrays=on_arrays)

    def set(self, value: SSAValue, state: str | None, w: Writer) -> str:
        """Give a value that was just defined this state, and return the state's variable."""
        name = w.name(value)
        if self._makers.get(name) is not w.place.op and not w.is_target(value):
            # The emitter gave it the variable of another value, or a literal.
            old, name = name, w.alias(value, w.fresh(value.name_hint))
            w.line(f"{name} = {old}")
            self._makers[name] = w.place.op
        variable = self.track(name)
        w.line(f"{variable} = {state or self._clean(value, name, w)}")
        return variable

    def spread(self, value: SSAValue, state: str, w: Writer) -> None:
        """As `set`, for a state that broadcasts."""
        if is_shaped(value.type):
            state = f"shadows.spread({state}, {w.name(value)})"
        self.set(value, state, w)

    def is_explained(self, value: SSAValue, w: Writer) -> bool:
        """Whether the emitter has said how the result's state comes about."""
        name = w.name(value)
        is_operand = name in w.names(w.place.op.operands)
        return name in self._explained or (is_operand and not w.is_target(value))

    def _clean(self, value: SSAValue, text: str, w: Writer) -> str:
        if not (is_shaped(value.type) or w.lanes):
            return "0"
        if w.is_native and is_vector(value.type):
            return new_lanes(value.type, "np.int32")
        return f"np.zeros({text}.shape, np.int32)" if w.is_native else f"shadows.clean({text})"

    def may_bring(self, op: Operation) -> bool:
        """Whether the op can give a value with a state, though its operands have none."""
        return False

    def carries(self, op: Operation, w: Writer) -> bool:
        """Whether anything undefined can be met inside the op."""
        # Compiled code inlines a function at each call, with other arguments.
        if op in self._carries and not w.is_native:
            return self._carries[op]
        # The loops of a masked op read the mask too.
        outer = op.parent_op() if w.is_native else None
        values = free_values(outer if outer and rule_of(outer, HoldsOneOp) else op)
        has_state = any(self.of(w.name(value)) for value in values)
        carries = has_state or any(map(self.may_bring, op.walk()))
        if not w.is_native:
            self._carries[op] = carries
        return carries

    def declared(self, value: SSAValue, name: str, w: Writer) -> None:
        if not is_memref(value.type) and self.carries(w.place.op, w):
            self._declared[name] = value
            self._makers[name] = w.place.op
            self.track(name)

    def assigned(self, targets: Sequence[str], sources: Sequence[str], w: Writer) -> None:
        moves: dict[str, str] = {}
        for target, source in zip(targets, sources, strict=True):
            self._makers.setdefault(target, w.place.op)
            state = self.of(source)
            if source in self._states or source.isidentifier():
                self._explained.add(target)
            if (value := self._declared.get(target)) is not None:
                moves[self.track(target)] = state or self._clean(value, target, w)
            elif state is not None and self._makers[target] is w.place.op:
                moves[self.track(target)] = state
        if moves:
            w.line(f"{', '.join(moves)} = {', '.join(moves.values())}")

    def derive(self, text: str, template: str, sources: Sequence[str], w: Writer) -> str:
        states = [self.of(source) for source in sources]
        if any(states):
            clean = "0" if w.lanes or w.is_native else "shadows.clean({})"
            rows = zip(states, sources, strict=True)
            states = [state or clean.format(source) for state, source in rows]
            self._states[text] = template.format(*states, dtype="np.int32")
        elif not text.isidentifier():
            self._states[text] = None
        return text

    def read(self, at: ElementAccess, text: str, otherwise: str, w: Writer) -> None:
        array, padding = self.of(name := w.name(at.value)), self.of(otherwise)
        if "{otherwise}" not in at.load:
            padding = None
        if text == name and not is_memref(at.value.type):
            return
        if array is None and padding is None:
            self._states[text] = None
            return
        is_planes = self._has_planes and array is not None and is_memref(at.value.type)
        array = array or f"shadows.clean({w.array(at.value)})"
        if padding is None:
            padding = f"shadows.clean({otherwise})" if otherwise.isidentifier() else "0"
        state = at.load.format(array="plane" if is_planes else array, otherwise=padding)
        if is_planes and (cells := _byte_cells(at, array)):
            state = f"max({', '.join(cells)})" if len(cells) > 1 else cells[0]
        elif is_planes and at.position is not None:
            state = f"worst_plane({array}, {tuple_of(at.position)})"
        elif is_planes:
            state = f"shadows.across([{state} for plane in {array}])"
        is_operand_of_body = structured(w.place.op) is not None
        if at.position is None and (w.lanes or is_operand_of_body) and "{otherwise}" not in at.load:
            state = f"({state} if shadows.worst({array}) else 0)"
        self._states[text] = state

    def write(self, at: ElementAccess, source: str, w: Writer) -> None:
        array, state = self.of(w.name(at.value)), self.of(source)
        if is_memref(at.value.type):
            if array is None:
                return
        elif array is None:
            if state is None:
                return
            array = self.set(at.value, f"np.zeros({w.name(at.value)}.shape, np.int32)", w)
            self._explained.add(w.name(at.value))
        elif not w.is_native:
            w.line(f"{array} = shadows.writable({array})")
        if not (self._has_planes and is_memref(at.value.type)):
            w.line(self._store(at, array, state, w))
        elif cells := _byte_cells(at, array):
            w.line(f"{' = '.join(cells)} = {state or 0}")
        elif at.position is not None:
            w.line(f"set_planes({array}, {tuple_of(at.position)}, {state or 0})")
        else:
            # The source may overlap the target, so it is read before the first plane is written.
            state = state and w.let("state", f"np.array({state})")
            with w.under(f"for plane in range(len({array})):"):
                # Iterating would give scalars for a memref of rank 0.
                w.line(self._store(at, f"{array}[plane, ...]", state, w))

    def _store(self, at: ElementAccess, array: str, state: str | None, w: Writer) -> str:
        if state is None and at.position is None:
            old = at.load.format(array=array, otherwise=0)
            state = f"np.zeros({old}.shape, np.int32)" if w.is_native else f"shadows.clean({old})"
        return at.store.format(array=array, source=state or 0)

    def attach(self, memref: SSAValue, cells: str, w: Writer) -> None:
        """Give a memref its state: `cells` are its planes."""
        state = self.track(w.name(memref))
        w.line(f"{state} = {cells}" if self._has_planes else f"{state} = {cells}[0, ...]")

    def elements_of(self, value: SSAValue, w: Writer) -> str | None:
        """The state of each element of a value of any type."""
        state = self.of(w.name(value))
        is_planes = state is not None and self._has_planes and is_memref(value.type)
        return f"shadows.across({state})" if is_planes else state

    def companions(self, names: Sequence[str], is_native: bool, w: Writer) -> dict[str, str]:
        is_wanted = w.unit.ownership.is_wanted
        written = {w.name(value) for value in free_values(w.place.op) if is_wanted(value)}
        written |= {n for n in names if n in self._declared and is_wanted(self._declared[n])}
        states: dict[str, str] = {}
        for name in filter(self._is_tracked, names):
            # Compiled code cannot copy a read-only state when it first writes.
            state, is_written = self.track(name), is_native and name in written
            states[state] = f"shadows.writable({state})" if is_written else state
        return states

    def returned(self, inner: Sequence[str], outer: Sequence[str], w: Writer) -> dict[str, str]:
        states: dict[str, str] = {}
        for old, new in zip(inner, outer, strict=True):
            self._makers[new] = w.place.op
            self._explained.add(new)
            if (state := self.of(old)) is not None:
                states[self.track(new)] = state
        return states

    def deleted(self, names: Sequence[str], w: Writer) -> None:
        if states := [self.track(name) for name in names if self._is_tracked(name)]:
            w.line(f"{' = '.join(states)} = None")


def _byte_cells(at: ElementAccess, planes: str) -> list[str]:
    """The cells of one element, if it is known to have one for each byte. A slice is slower."""
    owner = at.value.owner
    if at.position is None or not (isinstance(owner, Operation) and splits_elements(owner)):
        return []
    count = dtype_of(at.value.type).itemsize
    return [f"{planes}[{', '.join([str(byte), *at.position])}]" for byte in range(count)]


def greatest(states: Sequence[str | None], *, on_arrays: bool) -> str | None:
    """An expression for the greatest of some states."""
    present = list(dict.fromkeys(filter(None, states)))
    if not present or (len(present) == 1 and not on_arrays):
        return next(iter(present), None)
    return f"{'shadows.merge' if on_arrays else 'max'}({', '.join(present)})"
