"""The facts that follow from an op's `ResultShape`, `Loops` and `Flow`. They know no op."""

from collections.abc import Sequence

from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects.check import Term, all_of
from ...dialects.check.terms import term
from ...dialects.types import INDEX_MAX, INDEX_WIDTH, shape_of, width_of
from ...semantics.flow import carried_values, edges_of, is_choice
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.loops import AppliedMap, Bound, Loop, Loops, Size
from ...semantics.shapes import Like, result_shape
from ...semantics.table import rule_of
from .facts import Facts


def define_result_shapes(op: Operation, facts: Facts) -> None:
    """State the sizes that the op's `ResultShape` gives. Like any size, each fits in an index."""
    shape = result_shape(op, facts)
    if isinstance(shape, Like):
        for result, source in zip(op.results, shape.values, strict=False):
            sizes, declared = facts.known_shape(source), shape_of(result.type)
            if sizes is not None and (declared is None or len(declared) == len(sizes)):
                facts.define_shape(result, sizes)
    elif shape is not None:
        facts.define_shape(op.results[0], shape)
        for size in () if op.regions else shape:
            if size.atom is None and size.constant is None:
                facts.assume(size <= INDEX_MAX)


def define_loop_variables(op: Operation, loops: Sequence[Loop], facts: Facts) -> None:
    """State the range of each variable. The facts must be those inside the op's body."""

    def terms_of(bound: Bound) -> list[Term]:
        match bound:
            case int():
                return [term(bound)]
            case AppliedMap():
                return [facts.wrap(result) for result in facts.affine_map(*bound)]
            case Size(value) if value.owner is op and not facts.has_shape(value):
                # The size of the op's own result cannot be read before the op.
                return [facts.symbol((0, INDEX_MAX))]
            case Size():
                return [facts.dim(*bound)]
            case _:
                return [facts.value(bound)]

    for loop in loops:
        if not loop.variables:
            continue
        lows, ends, [step] = map(terms_of, (loop.lower, loop.upper, loop.step))
        if not loop.is_unsigned or facts.proves(all_of(b >= 0 for b in (*lows, *ends, step))):
            width = width_of(loop.variables[0].type) or INDEX_WIDTH
            position = facts.induction(lows, ends, step, width)
            for variable in loop.variables:
                facts.define(variable, position)


class CarriedShapes:
    """Finds the values that a loop carries whose shape no iteration changes."""

    def __init__(self, facts: Facts, *, keep_going: bool) -> None:
        self._facts = facts
        self._keep_going = keep_going
        self._always_kept: dict[SSAValue, bool] = {}
        self._surveyed: set[Operation] = set()
        self._twins: dict[SSAValue, SSAValue] = {}
        self._incoming: dict[SSAValue, list[SSAValue]] = {}

    def define(self, loop: Operation) -> None:
        """Give each such argument and result of `loop` the shape that it starts with."""
        for result, argument in carried_values(loop):
            if shape_of(argument.type):
                self._survey(loop)
                initial, *yielded = self._incoming[argument]
                if self._keeps(argument, yielded, shape := self._facts.shape(initial)):
                    self._facts.define_shape(argument, shape)
                    self._facts.define_shape(result, shape)

    def _keeps(
        self, argument: SSAValue, yielded: list[SSAValue], shape: Sequence[Term] | None = None
    ) -> bool:
        """Whether what is yielded always takes its shape from `argument`.

        Given the argument's `shape`, values from before the loop count too, if they have it.
        """
        facts = self._facts

        def has_shape(value: SSAValue) -> bool:
            if shape is None or not facts.comes_before(value, len(facts.origins)):
                return False
            sizes = facts.shape(value)
            return len(sizes) == len(shape) and all(
                facts.proves(a.equals(b)) for a, b in zip(sizes, shape, strict=True)
            )

        pending, seen = list(yielded), {argument}
        while pending:
            if (value := pending.pop()) not in seen and not has_shape(value):
                if (sources := self._sources(value)) is None:
                    return False
                seen.add(value)
                pending += sources
        return True

    def _sources(self, value: SSAValue) -> Sequence[SSAValue] | None:
        """The values whose shape `value` takes over, if that is certain."""
        # An op that fails yields an empty tensor when the run keeps going.
        if self._keep_going or not isinstance(value, OpResult):
            return None
        op = value.op
        self._survey(op)
        if (argument := self._twins.get(value)) is not None:
            initial, *yielded = self._incoming[argument]
            if argument not in self._always_kept:
                self._always_kept[argument] = self._keeps(argument, yielded)
            return [initial] if self._always_kept[argument] else None
        if value in self._incoming:
            return self._incoming[value]
        if picks_a_whole_value(op):
            return op.operands[1:]
        shape = result_shape(op)
        return [shape.values[value.index]] if isinstance(shape, Like) else None

    def _survey(self, op: Operation) -> None:
        """Note what the edges of a choice or a counted loop hand to each value, in their order."""
        if not op.regions or op in self._surveyed:
            return
        self._surveyed.add(op)
        if rule_of(op, Loops) or is_choice(op):
            self._twins.update(carried_values(op))
            for value, receiver in (move for edge in edges_of(op) for move in edge.moves):
                self._incoming.setdefault(receiver, []).append(value)
