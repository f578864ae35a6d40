"""Writes the states of what an op computes, with the poison that it makes itself."""

from collections.abc import Collection, Sequence
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...dialects.types import element_type_of, is_memref, is_shaped, width_of
from ...semantics.definedness import MAP_OVERFLOWS, IsPoison, PoisonUnless, ReadsNoElements
from ...semantics.integer_ops import integer_operation
from ...semantics.table import rule_of
from ..codegen.emitters import PoisonLanes, emitter_of
from ..codegen.holding import is_vector
from ..codegen.unit import Unit
from ..codegen.writer import Writer
from ..ops.check import condition_text
from ..reports import Finding
from ..runtime import shadows
from ..runtime.shadows import RECORDS, UNREPORTED
from . import poison
from .beginnings import Beginnings
from .bitwise import Bitwise, is_followed
from .observed import changes_element_size, splits_elements
from .origins import MOST_OPERANDS, STOPS_AT_OVERFLOW, Origins, UndefinedOrigin
from .states import States, greatest


class ResultStates(States):
    """The half of `Undefined` that tells the state of each result."""

    def __init__(self, kinds: Collection[str], module: ModuleOp, unit: Unit) -> None:
        self._kinds = kinds
        self._unit = unit
        self.origins = Origins(by_bytes=any(map(splits_elements, module.walk())))
        self._record = unit.bind("origins", self.origins)
        self._integers = unit.bind("integers", self.origins.integers)
        self._floats = unit.bind("floats", self.origins.floats)
        self._lanes_seen = unit.bind("lanes_seen", self.origins.lanes_seen)
        unit.namespace |= {"shadows": shadows, "poison": poison}
        unit.namespace |= {helper.__name__: helper for helper in shadows.NATIVE_HELPERS}
        followed = ("uninitialized", "poison") if "nan" in kinds else kinds
        self.beginnings = Beginnings(followed, module)
        self.is_needed = bool(self.beginnings)
        """Whether any undefined value can begin."""
        self.follows_values = self.is_needed and not self.beginnings.stay_in_scalars
        self._bitwise = Bitwise(unit) if self.beginnings.may_be_partial else None
        has_views = self.is_needed and any(map(changes_element_size, module.walk()))
        super().__init__(has_views=has_views)

    def origin(self, op: Operation, kind: str, cause: str | None = None) -> int:
        """The state of what the op makes."""
        return (
            self.origins.add(UndefinedOrigin(op, kind, cause))
            if kind in self._kinds
            else UNREPORTED
        )

    def _attach(self, values: Sequence[SSAValue], w: Writer) -> None:
        for value in values:
            if is_memref(value.type):
                self.attach(value, f"{self._record}.planes({w.name(value)})", w)

    def undefine(self, value: SSAValue, state: int, w: Writer) -> None:
        """Give all elements of a new value this state."""
        if is_memref(value.type):
            w.line(f"{self._record}.undefine({w.name(value)}, {state})")
            self._attach([value], w)
        else:
            self.spread(value, str(state), w)

    def computed_from(self, state: str | None, *, on_arrays: bool) -> str | None:
        """The state after a computation that may mix the bits of an integer."""
        if state is None or self._bitwise is None:
            return state
        return self._bitwise.whole(state, on_arrays=on_arrays)

    def derive(self, text: str, template: str, sources: Sequence[str], w: Writer) -> str:
        super().derive(text, template, sources, w)
        is_moved = "{dtype}" in template or template.format(*sources) in text
        if not is_moved and self._bitwise is not None and (state := self.of(text)):
            self._states[text] = self._bitwise.whole(state, on_arrays=not w.is_native)
        return text

    def combined(
        self, operation: str, width: int, text: str, sources: Sequence[str], w: Writer
    ) -> None:
        states = [self.of(source) for source in sources]
        if self._bitwise is not None and any(states) and is_followed(operation, (width, width)):
            # A true i1 counts as -1.
            values = [f"-int({source})" if width == 1 else source for source in sources]
            widths = width, width
            state = self._bitwise.result(operation, widths, values, states, on_arrays=False)
            self._states[text] = state

    def after_elementwise(self, op: Operation, w: Writer) -> None:
        """Each element gets the worst state of those that it is computed from, or is poison."""
        on_arrays = bool(w.lanes) or any(is_shaped(result.type) for result in op.results)
        results = [result for result in op.results if not is_memref(result.type)]
        is_select = integer_operation(op) == "select"
        state = self.merged(op.operands, w, on_arrays=on_arrays)
        if state and results and is_select:
            state = self._selected(op, w, on_arrays=on_arrays)
        elif state and results and self._bitwise is not None:
            states = [self.of(name) for name in w.names(op.operands)]
            state = self._bitwise.of_op(op, states, state, w, on_arrays)
        conditions = self._conditions(op, w, on_arrays=on_arrays)
        for cause, condition in conditions if on_arrays else ():
            operands = ", ".join(map(w.typed, op.operands[:MOST_OPERANDS]))
            origin = self.origin(op, "poison", cause)
            state = f"{self._record}.make_poison({state or 0}, {condition}, {origin}, {operands})"
        for result in results if state or conditions else ():
            if conditions and not on_arrays:
                self._make_scalar_poison(op, self.set(result, state, w), conditions, w)
            elif is_select and not is_shaped(op.operands[0].type) and not w.lanes:
                self.set(result, state, w)
            else:
                self.spread(result, state or "0", w)

    def _conditions(self, op: Operation, w: Writer, *, on_arrays: bool) -> list[tuple[str, str]]:
        """For each cause of poison, its words and where it holds."""
        if op not in self.beginnings.poison_makers:
            return []
        conditions = list(poison.conditions(op, w, on_arrays=on_arrays))
        for cause, is_broken in self._open_conditions(op, w):
            is_broken = w.let("is_poison", is_broken)
            if cause == MAP_OVERFLOWS:
                stops = f"{is_broken} & ({self._integers}[0, {STOPS_AT_OVERFLOW}] != 0)"
                w.report(stops, partial(_describe_broken, cause), [])
            conditions.append((cause, is_broken))
        return conditions

    def _open_conditions(self, op: Operation, w: Writer) -> list[tuple[str, str]]:
        """Those of its `PoisonUnless`. All that have the same words become one."""
        if (open := self.beginnings.open.get(op)) is None:
            return []
        by_cause: dict[str, list[str]] = {}
        for condition, cause in open.conditions:
            text = condition_text(condition, open.operands, w)
            by_cause.setdefault(cause, []).append(f"({text})")
        template, joiner = ("np.logical_not({})", " & ") if w.lanes else ("(not ({}))", " and ")
        return [(cause, template.format(joiner.join(each))) for cause, each in by_cause.items()]

    def require_no_overflow(self, op: Operation, w: Writer) -> None:
        """Report the poison that an op would observe as soon as it has made it."""
        open = self.beginnings.open.get(op)
        if open is not None and open.is_observed and "poison" in self._kinds:
            for cause, is_broken in self._open_conditions(op, w):
                w.report(is_broken, partial(_describe_broken, cause), [], op)

    def _selected(self, op: Operation, w: Writer, *, on_arrays: bool) -> str | None:
        """The state of the condition, and of the operand that it chooses."""
        condition, first, second = op.operands
        states = [self.of(w.name(value)) or "0" for value in (first, second)]
        chosen = f"shadows.where({w.name(condition)}, {', '.join(states)})"
        if not (w.lanes or is_shaped(condition.type)):
            chosen = f"({states[0]} if {w.name(condition)} else {states[1]})"
        of_condition = self.of(w.name(condition))
        state = greatest([of_condition, chosen], on_arrays=on_arrays)
        if of_condition and self._bitwise is not None:
            # An undefined condition leaves no bit defined.
            mixed = self.computed_from(state, on_arrays=on_arrays)
            if on_arrays:
                state = f"shadows.where({of_condition}, {mixed}, {chosen})"
            else:
                state = f"({mixed} if {of_condition} else {chosen})"
        if on_arrays and not (w.lanes or is_shaped(condition.type)):
            return f"shadows.spread({state}, {w.name(op.results[0])})"
        return state

    def _make_scalar_poison(
        self, op: Operation, state: str, conditions: Sequence[tuple[str, str]], w: Writer
    ) -> None:
        count = f"{self._integers}[0, {MOST_OPERANDS}]"
        for cause, condition in conditions:
            origin = self.origin(op, "poison", cause)
            with w.under(f"if ({condition}) and not {state}:"):
                w.line(f"{state} = {origin}")
                if origin == UNREPORTED or not all(map(_fits_a_record, op.operands)):
                    continue
                with w.under(f"if {count} < {RECORDS - 1}:"):
                    w.line(f"{count} += 1")
                    w.line(f"{state} += int({count})")
                    for column, operand in enumerate(op.operands[:MOST_OPERANDS]):
                        table = self._integers if width_of(operand.type) else self._floats
                        w.line(f"{table}[{count}, {column}] = {w.name(operand)}")

    def after_other(self, op: Operation, w: Writer) -> None:
        """Where the emitter has not said how elements flow, each result depends on all of them."""
        if rule_of(op, ReadsNoElements):
            return
        emitter = emitter_of(op)
        accesses = emitter is not None and emitter.accesses
        read = [value for value in op.operands if accesses or not is_memref(value.type)]
        states = [f"shadows.worst({state})" for name in w.names(read) if (state := self.of(name))]
        worst = self.computed_from(greatest(states, on_arrays=False), on_arrays=False)
        for result in op.results:
            if worst and not is_memref(result.type) and not self.is_explained(result, w):
                self.spread(result, worst, w)
        self.make_own_poison(op, w)

    def make_own_poison(self, op: Operation, w: Writer) -> None:
        """Of an op that is not elementwise: in some lanes, or in the whole of its results."""
        if op in self.beginnings and rule_of(op, IsPoison):
            return self.undefine(op.results[0], self.origin(op, "poison"), w)
        conditions = self._open_conditions(op, w)
        if (trait := rule_of(op, PoisonUnless)) is not None and trait.observes:
            return
        if op in self.beginnings and (lanes := rule_of(op, PoisonLanes)) and lanes.applies(op):
            conditions += lanes.conditions(op, w)
        # An undefined position may be any, so it leaves no lane defined.
        positions = self.merged(self.beginnings.read_by.get(op, ()), w, on_arrays=False)
        for result in op.results:
            if positions:
                states = [positions, self.of(w.name(result))]
                mixed = greatest(states, on_arrays=True)
                self.spread(result, self.computed_from(mixed, on_arrays=True) or "0", w)
            for cause, where in conditions:
                origin, state = self.origin(op, "poison", cause), self.of(w.name(result)) or 0
                if is_shaped(result.type):
                    self.spread(result, f"shadows.where({where}, {origin}, {state})", w)
                else:
                    self.set(result, f"{origin} if {where} else {state}", w)

    def companions(self, names: Sequence[str], is_native: bool, w: Writer) -> dict[str, str]:
        tables: list[str] = []
        if is_native and self.beginnings.poison_makers:
            tables += [self._integers, self._floats]
        if is_native and self._bitwise is not None:
            tables.append(self._bitwise.table)
        types = (type for op in w.place.op.walk() for type in op.operand_types)
        if is_native and self.is_needed and any(map(is_vector, types)):
            tables.append(self._lanes_seen)
        return super().companions(names, is_native, w) | {name: name for name in tables}


def _describe_broken(cause: str) -> Finding:
    return Finding("poison", cause, "")


def _fits_a_record(value: SSAValue) -> bool:
    type = element_type_of(value.type)
    return (width_of(type) or 0) <= 64 and type.name != "complex"
