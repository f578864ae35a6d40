"""`uninitialized` and `poison`: where undefined values begin, and where they are a fault.

`States` carries them in between. A module in which none can begin gets no code at all.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.check import RequireOp
from ...dialects.types import element_type_of, is_memref, is_shaped, width_of
from ..codegen.hooks import Reduction
from ..codegen.unit import Unit
from ..codegen.writer import Writer, tuple_of
from ..ops.foreign import written_operands
from ..registry import emitter_of, has_own_emitter
from ..reports import Finding, Place
from ..runtime import shadows
from ..runtime.memrefs import MemRef
from ..runtime.shadows import RECORDS, UNREPORTED
from . import poison, vector_lanes
from .observed import (
    DIVISOR,
    PRINTED,
    about_to_run,
    divisors_of,
    external_callee,
    is_elementwise,
    observed_operands,
    observes_in_a_body,
    prints,
    subject_of,
)
from .origins import MOST_OPERANDS, Origin, Origins
from .overwritten import Overwrites
from .states import States, greatest

_ALLOCATIONS = ("tensor.empty", "memref.alloc", "memref.alloca", "memref.realloc")
_CALLS = ("func.call", "func.call_indirect")
_OF_THE_SHAPE = (
    *("tensor.dim", "tensor.rank", "memref.dim", "memref.rank", "check.holds"),
    *("memref.extract_strided_metadata", "bufferization.dealloc"),
)
WIDENING_OPS = ("memref.view", "vector.type_cast")
"""After these, one element of a memref can cover several of its buffer."""


class Undefined(States):
    """Reports the `kinds` among the two. For `nan`, it follows the others without a report."""

    def __init__(self, kinds: Collection[str], module: ModuleOp, unit: Unit) -> None:
        self._kinds = kinds
        self._unit = unit
        self.origins = Origins()
        self._name = unit.bind("origins", self.origins)
        self._integers = unit.bind("integers", self.origins.integers)
        self._floats = unit.bind("floats", self.origins.floats)
        unit.namespace |= {"shadows": shadows, "poison": poison}
        ops = list(module.walk())
        names = {op.name for op in ops}
        overwrites = Overwrites()
        self._unwritten = {
            op
            for op in filter(_is_uninitialized, ops)
            if not (op.results and overwrites.is_written_first(op.results[0]))
        }
        """The allocations and globals whose first contents may be read."""
        self.follows_values = any(map(self._begins, ops))
        self._has_globals = "memref.global" in names
        self._called = {
            unit.symbols.get(symbol.string_value())
            for op in ops
            for symbol in op.properties.values()
            if isinstance(symbol, SymbolRefAttr)
        }
        super().__init__(self._may_bring, has_views=not names.isdisjoint(WIDENING_OPS))

    def _follows(self, kind: str) -> bool:
        return kind in self._kinds or "nan" in self._kinds

    def _begins(self, op: Operation) -> bool:
        if self._follows("poison") and (op.name == "ub.poison" or vector_lanes.may_make_poison(op)):
            return True
        return self._makes_poison(op) or (self._follows("uninitialized") and op in self._unwritten)

    def _may_bring(self, op: Operation) -> bool:
        """Whether the op can give an undefined value though its operands are defined."""
        if not self.follows_values:
            return False
        buffered = self._unit.ownership.buffered.tensors
        values = (*op.operands, *op.results)
        has_memory = any(is_memref(value.type) or value in buffered for value in values)
        return has_memory or op.name in (*_CALLS, "func.func") or self._begins(op)

    def carries(self, op: Operation, w: Writer) -> bool:
        return self.follows_values and (op.name == "func.func" or super().carries(op, w))

    def watches(self, op: Operation) -> bool:
        return self._makes_poison(op) or (self.follows_values and observes_in_a_body(op))

    def _makes_poison(self, op: Operation) -> bool:
        return self._follows("poison") and bool(poison.causes(op))

    def origin(self, op: Operation, kind: str, cause: str | None = None) -> int:
        """The state of what the op makes."""
        return self.origins.add(Origin(op, kind, cause)) if kind in self._kinds else UNREPORTED

    def declared(self, value: SSAValue, name: str, w: Writer) -> None:
        # What comes from Python is defined.
        op = w.place.op
        if op.name != "func.func" or op in self._called or value.owner is not _entry(op):
            super().declared(value, name, w)

    def entered(self, block: Block, w: Writer) -> None:
        if not self.follows_values:
            return
        op = w.place.op
        if block.parent is None or block is not block.parent.first_block:
            return
        if op.name == "func.func":
            if op in self._called:
                self._receive(block.args, "arguments({})", w)
        elif not has_own_emitter(op):
            for argument in block.args:
                if self.of(w.name(argument)):
                    self.set(argument, None, w)

    def settled(self, values: Sequence[SSAValue], w: Writer) -> None:
        if not self.follows_values or w.is_native or w.lanes:
            return
        self._attach(values, w)
        for value in values:
            if value in w.unit.ownership.buffered.tensors and (name := w.name(value)) != "None":
                self.set(value, f"{self._name}.in_buffer({name}, {self.of(name)})", w)

    def _attach(self, values: Sequence[SSAValue], w: Writer) -> None:
        for value in values:
            if is_memref(value.type):
                self.attach(value, f"{self._name}.planes({w.name(value)})", w)

    def _receive(self, values: Sequence[SSAValue], call: str, w: Writer) -> None:
        states = ["_" if is_memref(each.type) else f"{w.name(each)}_state" for each in values]
        call = f"{self._name}.{call.format(', '.join(w.names(values)))}"
        w.line(f"[{', '.join(states)}] = {call}")

    def _handed_over(self, op: Operation, start: int, w: Writer) -> str:
        """The states of the operands, as a call or a return passes them."""
        states: list[str | None] = []
        for index, operand in list(enumerate(op.operands))[start:]:
            state = None if is_memref(operand.type) else self.of(w.take(op, index))
            # An indirect call cannot tell whether its callee writes into a tensor.
            is_copied = state and start and is_shaped(operand.type)
            states.append(f"{state}.copy()" if is_copied else state)
        return tuple_of(states)

    def before(self, op: Operation, w: Writer) -> None:
        if prints(op, w):
            for value in op.operands:
                self._observe(op, value, PRINTED, w)
        if not self.follows_values:
            return
        if (target := about_to_run(op, w)) and not prints(target, w):
            for value, role in dict.fromkeys(observed_operands(target, w)):
                self._observe(target, value, role, w)
        if op.name == "func.return":
            site = self._unit.reporter.add_finding(Place(op, ()), 2, self._describe_result)
            returned = self._handed_over(op, 0, w)
            w.line(f"{self._name}.exit, {self._name}.returned = {site}, {returned}")
        elif op.name in _CALLS and external_callee(op, w) is None:
            passed = self._handed_over(op, _CALLS.index(op.name), w)
            w.line(f"{self._name}.passed, {self._name}.returned = {passed}, None")

    def leaving(self, terminator: Operation, w: Writer) -> None:
        self.before(terminator, w)

    def failing(self, w: Writer) -> None:
        if not isinstance(op := w.place.op, RequireOp):
            return
        if (guarded := op.guarded_op()) is not None:
            # A named op's divisors are checked before its body can observe them.
            for value in divisors_of(guarded) if op.kind.data == "arithmetic" else ():
                self._observe(guarded, value, DIVISOR, w)
            return
        # A check that was hoisted fails before its op can observe the operand.
        for value in op.operands:
            if not is_shaped(value.type):
                self._observe(op, value, f"fails the check of {op.op_name.data}", w)

    def _observe(self, op: Operation, value: SSAValue, role: str, w: Writer) -> None:
        state, is_array = self.elements_of(value, w), is_shaped(value.type)
        if role == PRINTED:
            state = w.let("state", f"{self._name}.print({w.array(value)}, {state or 0})")
        elif state is None:
            return
        elif is_array and not w.lanes:
            if lanes := vector_lanes.observed_lanes(op, value, w):
                state = f"shadows.where({lanes}, {state}, 0)"
            state = w.let("state", f"{self._name}.look({state})")
        describe = partial(self.origins.describe, subject_of(op, value), role, is_array)
        w.report(f"{state} > {UNREPORTED}", describe, [state], op)

    def _describe_result(self, number: int, state: int) -> Finding:
        return self.origins.describe(f"result {number}", "is returned", True, state)

    def allocated(self, value: SSAValue, is_initialized: bool, w: Writer) -> None:
        op = w.place.op
        if self._follows("uninitialized") and op in self._unwritten:
            self._undefine(value, self.origin(op, "uninitialized"), w)
        elif self.follows_values:
            self._attach([value], w)

    def _undefine(self, value: SSAValue, state: int, w: Writer) -> None:
        if is_memref(value.type):
            w.line(f"{self._name}.undefine({w.name(value)}, {state})")
            self._attach([value], w)
        else:
            self._set_spread(value, str(state), w)

    def _set_spread(self, value: SSAValue, state: str, w: Writer) -> None:
        if is_shaped(value.type):
            state = f"shadows.spread({state}, {w.name(value)})"
        self.set(value, state, w)

    def after(self, op: Operation, w: Writer) -> None:
        if not self.follows_values:
            return
        if op.name == "ub.poison":
            if self._follows("poison"):
                self._undefine(op.results[0], self.origin(op, "poison"), w)
        elif op.name == "memref.get_global":
            self._start_global(op, w)
        elif not has_own_emitter(op) or external_callee(op, w):
            self._after_external(op, w)
        elif op.name in _CALLS:
            self._receive(op.results, f"results({tuple_of(w.names(op.operands))}, {{}})", w)
        elif is_elementwise(op):
            self._after_elementwise(op, w)
        elif not (op.regions or op.name in _OF_THE_SHAPE or _is_uninitialized(op)):
            self._after_other(op, w)
            if self._follows("poison") and vector_lanes.may_make_poison(op):
                self._make_vector_poison(op, w)

    def _start_global(self, op: Operation, w: Writer) -> None:
        symbol = op.properties["name"]
        assert isinstance(symbol, SymbolRefAttr)
        definition = self._unit.symbols[symbol.string_value()]
        if self._follows("uninitialized") and _is_uninitialized(definition):
            state = self.origin(definition, "uninitialized")
            w.line(f"{self._name}.undefine({w.name(op.results[0])}, {state})")

    def _after_external(self, op: Operation, w: Writer) -> None:
        """Its results depend on its scalar operands. What it does with arrays, we cannot see."""
        written = op.operands if has_own_emitter(op) else written_operands(op)
        memrefs = [value for value in written if is_memref(value.type)]
        if memrefs and not prints(op, w) and "Shape" not in _runner_function(op, w):
            w.line(f"{self._name}.written({', '.join(w.names(memrefs))})")
        scalars = [value for value in op.operands if not is_shaped(value.type)]
        for result in op.results:
            state = self.merged(scalars, w, on_arrays=False)
            if not is_memref(result.type) and (state or self.of(w.name(result))):
                self._set_spread(result, state or "0", w)

    def _after_elementwise(self, op: Operation, w: Writer) -> None:
        on_arrays = bool(w.lanes) or any(is_shaped(result.type) for result in op.results)
        results = [result for result in op.results if not is_memref(result.type)]
        state = self.merged(op.operands, w, on_arrays=on_arrays)
        if op.name == "arith.select" and state and results:
            state = self._selected(op, w, on_arrays=on_arrays)
        is_followed = self._follows("poison")
        conditions = list(poison.conditions(op, w, on_arrays=on_arrays)) if is_followed else []
        for cause, condition in conditions if on_arrays else ():
            operands = ", ".join(map(w.typed, op.operands[:MOST_OPERANDS]))
            origin = self.origin(op, "poison", cause)
            state = f"{self._name}.make_poison({state or 0}, {condition}, {origin}, {operands})"
        for result in results if state or conditions else ():
            if conditions and not on_arrays:
                self._make_scalar_poison(op, self.set(result, state, w), conditions, w)
            elif op.name == "arith.select" and not is_shaped(op.operands[0].type) and not w.lanes:
                self.set(result, state, w)
            else:
                self._set_spread(result, state or "0", w)

    def _selected(self, op: Operation, w: Writer, *, on_arrays: bool) -> str | None:
        """The state of the condition, and of the operand that it chooses."""
        condition, first, second = op.operands
        states = [self.of(w.name(value)) or "0" for value in (first, second)]
        chosen = f"shadows.where({w.name(condition)}, {', '.join(states)})"
        if not (w.lanes or is_shaped(condition.type)):
            chosen = f"({states[0]} if {w.name(condition)} else {states[1]})"
        state = greatest([self.of(w.name(condition)), chosen], on_arrays=on_arrays)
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

    def _after_other(self, op: Operation, w: Writer) -> None:
        """Where the emitter has not said how elements flow, each result depends on all of them."""
        states = [self.of(w.name(value)) for value in op.operands if not is_memref(value.type)]
        emitter = emitter_of(op)
        if emitter is not None and emitter.accesses:
            states += [self.of(w.name(value)) for value in op.operands if is_memref(value.type)]
        worst = greatest([s and f"shadows.worst({s})" for s in states], on_arrays=False)
        for result in op.results:
            if worst and not is_memref(result.type) and not self.is_explained(result, w):
                self._set_spread(result, worst, w)

    def _make_vector_poison(self, op: Operation, w: Writer) -> None:
        [result] = op.results
        for cause, where in vector_lanes.poison_conditions(op, w):
            origin, state = self.origin(op, "poison", cause), self.of(w.name(result)) or 0
            if is_shaped(result.type):
                self._set_spread(result, f"shadows.where({where}, {origin}, {state})", w)
            else:
                self.set(result, f"{state} or ({origin} if {where} else 0)", w)

    def reduced(self, reduction: Reduction, w: Writer) -> None:
        flags = [cause for op in reduction.ops for cause in poison.causes(op)]
        if flags and self._follows("poison"):
            is_odd = width_of(reduction.ops[-1].results[0].type) == 1
            w.doubt("True" if is_odd else f"poison.may_be_made({flags}, {reduction.arguments()})")

    def companions(self, names: Sequence[str], is_native: bool, w: Writer) -> dict[str, str]:
        is_recording = is_native and any(map(self._makes_poison, w.place.op.walk()))
        records = [self._integers, self._floats] if is_recording else []
        return super().companions(names, is_native, w) | {name: name for name in records}

    def start(self, arguments: Sequence[Any]) -> None:
        if self.follows_values:
            self.origins.start(arguments, keeps_records=self._has_globals)

    def states_of(self, values: Sequence[Any], states: Sequence[Any] | None = None) -> list[Any]:
        """After a call, the state of each of these values; None where it has none."""
        return [
            shadows.across(self.origins.planes(value))
            if isinstance(value, MemRef) and self.follows_values
            else state
            for value, state in zip(values, states or [None] * len(values), strict=True)
        ]

    def finish(self, results: Sequence[Any]) -> None:
        if self.follows_values and self.origins.printed is None:
            site = self.origins.exit
            for number, state in enumerate(self.states_of(results, self.origins.returned)):
                if state is not None and (first := self.origins.look(state)):
                    self._unit.reporter.fail(site, number, first)


def _is_uninitialized(op: Operation) -> bool:
    if op.name == "bufferization.alloc_tensor":
        return getattr(op, "copy", None) is None
    if op.name == "memref.global":
        return isinstance(op.properties.get("initial_value"), UnitAttr)
    return op.name in _ALLOCATIONS


def _entry(function: Operation) -> Block | None:
    return function.regions[0].first_block


def _runner_function(op: Operation, w: Writer) -> str:
    name = external_callee(op, w) or ""
    return "" if name in w.unit.externals else name


def _fits_a_record(value: SSAValue) -> bool:
    type = element_type_of(value.type)
    return (width_of(type) or 0) <= 64 and type.name != "complex"
