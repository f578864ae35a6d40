"""`uninitialized` and `poison`: where undefined values begin, and where they are a fault.

`States` carries them in between. A module in which none can begin gets no code at all.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.check import RequireOp
from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, is_shaped, shape_of, width_of
from ...semantics.definedness import DIVISOR, Observation, Observes, is_uninitialized
from ...semantics.functions import MakesCall, function_of
from ...semantics.table import rule_of
from ..codegen.emitters import has_own_emitter
from ..codegen.holding import is_vector, new_lanes
from ..codegen.hooks import ArrayReduction
from ..codegen.unit import Unit
from ..codegen.writer import Writer, tuple_of
from ..reports import Finding, Place
from ..runtime import shadows
from ..runtime.memrefs import MemRef
from ..runtime.shadows import UNREPORTED
from . import poison
from .observed import (
    about_to_run,
    divisors_of,
    external_callee,
    is_elementwise,
    observed_by,
    observes_in_a_body,
    prints,
    runner_function,
    subject_of,
)
from .python_ops import PythonOps
from .results import ResultStates


class Undefined(ResultStates):
    """Reports the `kinds` among the two. For `nan`, it follows the others without a report."""

    def __init__(self, kinds: Collection[str], module: ModuleOp, unit: Unit) -> None:
        super().__init__(kinds, module, unit)
        self._python_ops = PythonOps(self, self._record, unit)
        self._has_globals = any(function_of(op) is None for op in unit.symbols.values())
        self._called = {symbol for op in module.walk() for symbol in self._symbols_named_by(op)}

    def _symbols_named_by(self, op: Operation) -> list[Operation]:
        references = (each for each in op.properties.values() if isinstance(each, SymbolRefAttr))
        symbols = (self._unit.symbols.get(each.string_value()) for each in references)
        return [symbol for symbol in symbols if symbol is not None]

    def may_bring(self, op: Operation) -> bool:
        if op in self.beginnings or rule_of(op, MakesCall) or function_of(op):
            return True
        buffered = self._unit.ownership.buffered.tensors
        values = (*op.operands, *op.results)
        return any(is_memref(value.type) or value in buffered for value in values)

    def watches(self, op: Operation) -> bool:
        return op in self.beginnings.poison_makers or (
            self.follows_values and observes_in_a_body(op)
        )

    def declared(self, value: SSAValue, name: str, w: Writer) -> None:
        if self.beginnings.reached is not None and value not in self.beginnings.reached:
            return
        function = function_of(w.place.op)
        # What comes from Python is defined.
        if function is None or function.op in self._called or value not in function.args:
            super().declared(value, name, w)

    def allows_native_form(self, op: Operation) -> bool:
        return not self._has_planes or not self.follows_values

    def allows_two_forms(self, nest: Operation) -> bool:
        """With planes, compiled code accesses a memref only element by element."""
        copies = (op for op in nest.walk() if sum(map(is_memref, op.operand_types)) > 1)
        return not self._has_planes or all(map(structured, copies))

    def entered(self, block: Block, w: Writer) -> None:
        op = w.place.op
        if not self.is_needed or block.parent is None or block is not block.parent.first_block:
            return
        if function_of(op) is not None:
            if op in self._called and self.beginnings.reach_memory:
                self._receive(block.args, "arguments({})", w)
        elif not has_own_emitter(op):
            self._python_ops.enter(op, block, w)

    def settled(self, values: Sequence[SSAValue], w: Writer) -> None:
        if not self.beginnings.reach_memory or w.is_native or w.lanes:
            return
        self._attach(values, w)
        for value in values:
            if value in w.unit.ownership.buffered.tensors and (name := w.name(value)) != "None":
                self.set(value, f"{self._record}.in_buffer({name}, {self.of(name)})", w)

    def _receive(self, values: Sequence[SSAValue], call: str, w: Writer) -> None:
        states = ["_" if is_memref(each.type) else f"{w.name(each)}_state" for each in values]
        call = f"{self._record}.{call.format(', '.join(w.names(values)))}"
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

    def before_native_form(self, op: Operation, w: Writer) -> None:
        if self.is_needed and (target := about_to_run(op, w)):
            for observation in {each.value: each for each in observed_by(target)}.values():
                self._observe(target, observation, w)

    def before(self, op: Operation, w: Writer) -> None:
        if prints(op, w):
            self._observe_prints(op, w)
        self.before_native_form(op, w)
        self.require_no_overflow(op, w)
        if not self.is_needed:
            return
        call = rule_of(op, MakesCall)
        if call is not None and external_callee(op, w) is not None:
            self._observe_library_call(op, w)
        elif call is not None and self.beginnings.reach_memory:
            passed = self._handed_over(op, call.first_argument, w)
            w.line(f"{self._record}.passed, {self._record}.returned = {passed}, None")
        elif not has_own_emitter(op):
            self._python_ops.start(op, w, has_memory=self.beginnings.reach_memory)

    def leaving(self, terminator: Operation, w: Writer) -> None:
        if not self.is_needed:
            return
        owner = terminator.parent_op()
        assert owner is not None
        if (function := function_of(owner)) is not None and function.is_return(terminator):
            # In compiled code the function is inlined, and its states go on by their names.
            if w.is_native or not self.beginnings.reach_memory:
                return
            site = self._unit.reporter.add_finding(Place(terminator, ()), 2, self._describe_result)
            returned = self._handed_over(terminator, 0, w)
            w.line(f"{self._record}.exit, {self._record}.returned = {site}, {returned}")
        elif terminator.successors or rule_of(terminator, Observes):
            if about_to_run(terminator, w):
                for observation in observed_by(terminator):
                    self._observe(terminator, observation, w)
        elif function is None and not has_own_emitter(owner):
            self._python_ops.leave(owner, terminator, w)

    def failing(self, w: Writer) -> None:
        if not isinstance(op := w.place.op, RequireOp):
            return
        if (guarded := op.guarded_op()) is not None:
            # A named op's divisors are checked before its body can observe them.
            for value in divisors_of(guarded) if op.kind.data == "arithmetic" else ():
                self._observe(guarded, Observation(value, DIVISOR), w)
            return
        # A check that was hoisted fails before its op can observe the operand.
        for value in op.operands:
            if not is_shaped(value.type):
                self._observe(op, Observation(value, f"fails the check of {op.op_name.data}"), w)

    def _observe(self, op: Operation, observation: Observation, w: Writer, part: str = "") -> None:
        """`part` is a subscript, if only some elements count."""
        value, role, masks = observation
        if (state := self.elements_of(value, w)) is None:
            return
        if is_vector(value.type) and w.is_native:
            return self._observe_lanes(op, observation, state, w)
        if is_shaped(value.type) and not w.lanes:
            if masks:
                state = f"shadows.where({' & '.join(w.names(masks))}, {state}, 0)"
            state = w.let("state", f"{self._record}.look({state}{part})")
        self._report(op, value, role, state, w)

    def _observe_lanes(self, op: Operation, seen: Observation, state: str, w: Writer) -> None:
        """A failure carries only integers, so compiled code leaves the lanes in a table."""
        value, role, masks = seen
        subject, shape = subject_of(op, value), shape_of(value.type) or ()
        with w.under(f"if shadows.worst({state}) > {UNREPORTED}:"):
            if masks:
                state = f"np.where({' & '.join(w.names(masks))}, {state}, 0)"
            first = w.let("state", f"shadows.look({state}, {self._lanes_seen})")
            describe = partial(self.origins.describe_lanes, subject, role, shape)
            w.report(f"{first} > {UNREPORTED}", describe, [first], op)

    def _observe_prints(self, op: Operation, w: Writer) -> None:
        for value in op.operands:
            state = self.elements_of(value, w) or 0
            first = w.let("state", f"{self._record}.print({w.array(value)}, {state})")
            self._report(op, value, "is printed", first, w)

    def _observe_library_call(self, op: Operation, w: Writer) -> None:
        function = runner_function(op, w)
        if function is not None and function.does == "read":
            for value in op.operands:
                self._observe(op, Observation(value, "is read by MLIR's runner library"), w)
        elif function is not None and function.does == "sort":
            count, values = op.operands
            self._observe(op, Observation(count, "is a size"), w)
            self._observe(op, Observation(values, "is sorted"), w, f"[: {w.name(count)}]")

    def _report(self, op: Operation, value: SSAValue, role: str, state: str, w: Writer) -> None:
        subject = subject_of(op, value)
        describe = partial(self.origins.describe, subject, role, is_shaped(value.type))
        w.report(f"{state} > {UNREPORTED}", describe, [state], op)

    def _describe_result(self, number: int, state: int) -> Finding:
        return self.origins.describe(f"result {number}", "is returned", True, state)

    def allocated(self, value: SSAValue, is_initialized: bool, w: Writer) -> None:
        op = w.place.op
        if w.is_native and self.beginnings.reach_memory:
            state = self.origin(op, "uninitialized") if op in self.beginnings.unwritten else 0
            name = w.name(value)
            if is_vector(value.type):
                w.line(f"{self.track(name)} = {new_lanes(value.type, 'np.int32')}")
                w.line(f"{self.track(name)}[:] = {state}")
            else:
                w.line(f"{self.track(name)} = np.full({name}.shape, {state}, np.int32)")
        elif op in self.beginnings.unwritten:
            self.undefine(value, self.origin(op, "uninitialized"), w)
        elif self.beginnings.reach_memory:
            self._attach([value], w)

    def after(self, op: Operation, w: Writer) -> None:
        if not self.is_needed:
            return
        if not has_own_emitter(op):
            self._python_ops.finish(op, w)
            self.make_own_poison(op, w)
        elif external_callee(op, w):
            self._after_external(op, w)
        elif rule_of(op, MakesCall):
            if self.beginnings.reach_memory:
                self._receive(op.results, f"results({tuple_of(w.names(op.operands))}, {{}})", w)
        elif is_elementwise(op):
            self.after_elementwise(op, w)
        elif not (op.regions or is_uninitialized(op)):
            self._start_global(op, w)
            self.after_other(op, w)

    def _start_global(self, op: Operation, w: Writer) -> None:
        for definition in self._symbols_named_by(op):
            if definition in self.beginnings.unwritten:
                state = self.origin(definition, "uninitialized")
                w.line(f"{self._record}.undefine({w.name(op.results[0])}, {state})")

    def _after_external(self, op: Operation, w: Writer) -> None:
        """Its results depend on its scalar operands. What it does with arrays, we cannot see."""
        function = runner_function(op, w)
        memrefs = [value for value in op.operands if is_memref(value.type)]
        may_write = function is None or function.does == "write"
        if memrefs and may_write and self.beginnings.reach_memory:
            w.line(f"{self._record}.written({', '.join(w.names(memrefs))})")
        scalars = [value for value in op.operands if not is_shaped(value.type)]
        state = self.computed_from(self.merged(scalars, w, on_arrays=False), on_arrays=False)
        for result in op.results:
            if not is_memref(result.type) and (state or self.of(w.name(result))):
                self.spread(result, state or "0", w)

    def reduced(self, reduction: ArrayReduction, w: Writer) -> None:
        makers = [op for op in reduction.ops if op in self.beginnings.poison_makers]
        if flags := [cause for op in makers for cause in poison.causes(op)]:
            is_odd = width_of(reduction.ops[-1].results[0].type) == 1
            w.doubt("True" if is_odd else f"poison.may_be_made({flags}, {reduction.arguments()})")

    def start(self, arguments: Sequence[Any]) -> None:
        if self.follows_values:
            self.origins.start(arguments, keeps_records=self._has_globals)

    def states_of(self, values: Sequence[Any], states: Sequence[Any] | None = None) -> list[Any]:
        """After a call, the state of each of these values; None where it has none."""
        return [
            shadows.across(self.origins.planes(value))
            if isinstance(value, MemRef) and self.beginnings.reach_memory
            else state
            for value, state in zip(values, states or [None] * len(values), strict=True)
        ]

    def finish(self, results: Sequence[Any]) -> None:
        if self.beginnings.reach_memory and self.origins.printed is None:
            site = self.origins.exit
            for number, state in enumerate(self.states_of(results, self.origins.returned)):
                if state is not None and (first := self.origins.look(state)):
                    self._unit.reporter.fail(site, number, first)
