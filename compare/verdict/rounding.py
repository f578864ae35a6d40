"""Puts the probes of `noise` and `sums` into a program, where its ops' `Rounding` rules say."""

from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ...dialects.mlir.structured import Structured, structured
from ...dialects.types import element_type_of, is_memref, width_of
from ...executor.boundary import is_opaque
from ...executor.codegen.emitters import FOREIGN, emitter_of
from ...executor.dtypes import dtype_of, storage_name
from ...semantics.functions import callee_name, function_of
from ...semantics.loops import loops_of
from ...semantics.rounding import Contraction, FloatBehaviour, FloatStep, Product, rounding_of
from ..backends.probes import Probe, probe_after, probe_operand
from .fastmath import REWRITING_FLAGS, flags_of
from .noise import ULPS, Noise, Precision, precision_of
from .sums import Accumulation, Addition, WholeSum, unknown_terms
from .values import Array, is_float_array, unequal

_APPROXIMATE_ULPS = 1024.0
"""For a function under `fastmath<afn>`."""
_ADDING = FloatStep.ADD, FloatStep.MULTIPLY_ADD
_PASSING_A_SUM_ON = *_ADDING, FloatStep.MOVE, FloatStep.CONVERT, FloatStep.ACCUMULATE


def precision_in(type: Attribute) -> Precision | None:
    """Of the floats or complex numbers that a value of this type holds, if it holds any."""
    element = element_type_of(element_type_of(type))
    if storage_name(element) and width_of(element) is None:
        return precision_of(dtype_of(element))
    return None


def _step_of(owner: object) -> FloatBehaviour:
    """Of the op that gives or uses a value. A block hands its arguments on."""
    behaviour = rounding_of(owner) if isinstance(owner, Operation) else None
    return FloatStep.MOVE if behaviour is None else behaviour


def _ends_a_sum(owner: object) -> bool:
    step = _step_of(owner)
    return isinstance(step, FloatStep) and step not in _PASSING_A_SUM_ON


def _is_alone(add: Operation) -> bool:
    """Whether this addition is no part of a longer sum."""
    parent = add.parent_op()
    function = parent and function_of(parent)
    arguments = function.args if function else ()
    for operand in add.operands:
        if operand not in arguments and not _ends_a_sum(operand.owner):
            return False
    users = (use.operation for use in add.results[0].uses)
    return all(_ends_a_sum(user) or (function and function.is_return(user)) for user in users)


def _is_constant(value: SSAValue) -> bool:
    owner = value.owner
    return isinstance(owner, Operation) and not owner.operands and not owner.regions


def _carried_operand(op: Operation) -> int | None:
    """The operand that is the op's own result from the iteration before, as far as shows nearby."""
    block, loop = op.parent, op.parent_op()
    if block is None or loop is None or loops_of(loop) is None or structured(loop):
        return None
    users = [use.operation for use in op.results[0].uses]
    stored_in = {each for user in users for each in user.operands if is_memref(each.type)}
    for number, operand in enumerate(op.operands):
        owner = operand.owner
        is_yielded = owner is block and block.last_op in users
        is_loaded = isinstance(owner, Operation) and not stored_in.isdisjoint(owner.operands)
        if is_yielded or is_loaded:
            return number
    return None


def _in_place(probe: Probe, array: Array) -> None:
    array[...] = probe(array)


class _WrittenBuffer:
    """The probes of a buffer that an op may write in a way that we do not know."""

    def __init__(self, noise: Noise) -> None:
        self._noise = noise
        self._before: Array | None = None

    def before(self, buffer: Any) -> Any:
        self._before = buffer.copy() if is_float_array(buffer) else None
        return buffer

    def after(self, buffer: Any) -> Any:
        if self._before is not None and (is_new := unequal(self._before, buffer)).any():
            buffer[is_new] = _unknown_result(self._noise, buffer)[is_new]
        return buffer


def _unknown_result(noise: Noise, value: Any) -> Any:
    """The result of an op that may be any function, or a sum."""
    if not is_float_array(value):
        return value
    precision = noise.precision_for(value)
    moved = noise.approximated(precision, 2 * ULPS, True, unknown_terms(noise, precision, value))
    return noise.either_zero(moved) if np.ndim(value) else moved


class _Placement:
    """Puts the probes of one `Noise` into a module."""

    def __init__(
        self, noise: Noise, flags: frozenset[str], rounding_calls: frozenset[str], coarsest: float
    ) -> None:
        self._noise, self._flags = noise, flags
        self._rounding_calls, self._coarsest = rounding_calls, coarsest
        self._done: set[Operation] = set()
        """The ops in the body of a reduction that are probed from outside it."""

    def _precision(self, value: SSAValue) -> Precision | None:
        precision = precision_in(value.type)
        if precision is None or precision.eps <= self._coarsest:
            return precision
        return Precision(self._coarsest, 0.0, precision.most)

    def place(self, op: Operation, is_alone: bool) -> None:
        """`is_alone` is what `_is_alone` said of the op, before there were any probes."""
        if op in self._done:
            return
        if (view := structured(op)) is not None:
            self._place_reductions(op, view)
            return
        behaviour = rounding_of(op)
        if behaviour is None:
            if emitter_of(op) is FOREIGN or (emitter_of(op) is None and op.operands):
                self._place_unknown(op)
                return
            is_library = callee_name(op) in self._rounding_calls
            behaviour = FloatStep.APPROXIMATE_WITH_ROOTS if is_library else FloatStep.MOVE
        flags = flags_of(op)
        if behaviour is not FloatStep.MOVE and op.operands:
            flags |= self._flags
        self._place_flags(op, flags)
        self._place_results(op, behaviour, flags, is_alone)
        self._place_operands(op, behaviour)

    def _float_operands(self, op: Operation) -> list[tuple[int, Precision]]:
        rows = ((n, self._precision(v)) for n, v in enumerate(op.operands) if not is_memref(v.type))
        return [(number, precision) for number, precision in rows if precision is not None]

    def _place_flags(self, op: Operation, flags: set[str]) -> None:
        for number, _ in self._float_operands(op):
            if not flags.isdisjoint(REWRITING_FLAGS):
                probe_operand(op, number, self._noise.under_fastmath)
            if "nsz" in flags:
                probe_operand(op, number, self._noise.either_zero)
        for result in op.results:
            if "nsz" in flags and precision_in(result.type):
                probe_after(op, result, self._noise.either_zero)

    def _place_operands(self, op: Operation, behaviour: FloatBehaviour) -> None:
        """For the ops whose noise cannot go on a result."""
        for number, precision in self._float_operands(op):
            if isinstance(behaviour, Product) and number in behaviour.operands:
                probe_operand(op, number, partial(self._noise.factor, precision))
            elif behaviour is FloatStep.ACCUMULATE:
                accumulation = Accumulation(self._noise, precision)
                probe_operand(op, number, accumulation.term)
                for result in op.results:
                    probe_after(op, result, accumulation.total)

    def _place_results(
        self, op: Operation, behaviour: FloatBehaviour, flags: set[str], is_alone: bool
    ) -> None:
        if behaviour in (FloatStep.APPROXIMATE, FloatStep.APPROXIMATE_WITH_ROOTS):
            for buffer in op.operands:
                if is_memref(buffer.type):
                    self._place_written(op, buffer)
        for result in op.results:
            precision = self._precision(result)
            if precision is None or is_memref(result.type):
                continue
            if behaviour in _ADDING:
                self._place_addition(op, precision, is_alone and "reassoc" not in flags)
            elif (probe := self._exactness_probe(op, behaviour, precision, flags)) is not None:
                probe_after(op, result, probe, list(op.operands))
            elif (probe := self._result_probe(behaviour, precision, flags)) is not None:
                probe_after(op, result, probe)

    def _place_addition(self, op: Operation, precision: Precision, is_alone: bool) -> None:
        addition, operands = Addition(self._noise, precision), list(op.operands)
        if is_alone:
            probe_after(op, op.results[0], addition.alone, operands)
            return
        # With a constant, as in `x + 0.0`, a zero's sign is the very thing that a fold changes.
        if not any(map(_is_constant, operands)):
            probe_after(op, op.results[0], self._noise.either_zero)
        probe = addition.step if len(operands) == 2 else addition.fused
        probe_after(op, op.results[0], probe, operands)

    def _exactness_probe(
        self, op: Operation, behaviour: FloatBehaviour, precision: Precision, flags: set[str]
    ) -> Probe | None:
        """One that needs the op's operands too, to tell how far it has rounded."""
        noise = self._noise
        if isinstance(behaviour, Contraction):
            return partial(WholeSum(noise, precision, behaviour.kept).contracted, behaviour)
        if behaviour is FloatStep.MULTIPLY:
            if (carried := _carried_operand(op)) is not None:
                probe_operand(op, 1 - carried, partial(noise.running_factor, precision))
            is_term = any(_step_of(use.operation) in _ADDING for use in op.results[0].uses)
            return partial(noise.product_in_a_sum if is_term else noise.product, precision)
        if behaviour is FloatStep.DIVIDE:
            return partial(noise.quotient, precision)
        if behaviour is FloatStep.SQUARE_ROOT and "afn" not in flags:
            return partial(noise.square_root, precision)
        if behaviour is FloatStep.CONVERT:
            return partial(noise.converted, precision)
        return None

    def _result_probe(
        self, behaviour: FloatBehaviour, precision: Precision, flags: set[str]
    ) -> Probe | None:
        if behaviour is FloatStep.EITHER_ZERO:
            return self._noise.either_zero
        has_roots = behaviour is FloatStep.APPROXIMATE_WITH_ROOTS
        if has_roots or behaviour in (FloatStep.APPROXIMATE, FloatStep.SQUARE_ROOT):
            ulps = _APPROXIMATE_ULPS if "afn" in flags else 2 * ULPS
            return partial(self._noise.approximated, precision, ulps, has_roots)
        return None

    def _place_written(self, op: Operation, buffer: SSAValue) -> None:
        written = _WrittenBuffer(self._noise)
        probe_operand(op, list(op.operands).index(buffer), written.before)
        probe_after(op, buffer, written.after)

    def _place_unknown(self, op: Operation) -> None:
        """An op that runs as a Python function may round, and may be a sum."""
        if op.parent is not None and op is op.parent.last_op and not op.results:
            return  # A terminator only hands values on.
        for number, precision in self._float_operands(op):
            if not is_opaque(op.operands[number].type):
                probe_operand(op, number, partial(unknown_terms, self._noise, precision))
        for operand in list(op.operands):
            if is_memref(operand.type) or is_opaque(operand.type):
                self._place_written(op, operand)
        for result in op.results:
            if not is_memref(result.type) and (is_opaque(result.type) or precision_in(result.type)):
                probe_after(op, result, partial(_unknown_result, self._noise))

    def _place_reductions(self, op: Operation, view: Structured) -> None:
        """Leave each accumulator alone, so that the op still runs as one `matmul` or `sum`."""
        accumulators = view.body.args[len(view.inputs) :]
        for number, accumulator in enumerate(accumulators, len(view.inputs)):
            results = view.maps[number].results
            loops = [each.position for each in results if isinstance(each, AffineDimExpr)]
            precision = self._precision(accumulator)
            if precision is None or len(set(loops)) == len(view.iterators):
                continue
            if (step := _only_step(accumulator)) is None:
                continue
            kept = loops if len(set(loops)) == len(results) else None
            probe = self._place_step(op, number, step, accumulator, precision, kept)
            if probe is None:
                continue
            self._done.add(step)
            output = op.operands[number]
            if is_memref(output.type):
                probe_after(op, output, partial(_in_place, probe))
            else:
                probe_after(op, op.results[number - len(view.inputs)], probe)

    def _place_step(
        self,
        op: Operation,
        output: int,
        step: Operation,
        accumulator: BlockArgument,
        precision: Precision,
        kept: list[int] | None,
    ) -> Probe | None:
        """Probe what the step of a reduction takes. Gives the probe of the finished result."""
        noise, behaviour = self._noise, _step_of(step)
        others = [number for number, each in enumerate(step.operands) if each is not accumulator]
        if behaviour is FloatStep.EITHER_ZERO:
            return noise.either_zero
        if behaviour is FloatStep.MULTIPLY:
            probe_operand(step, others[0], partial(noise.factor, precision))
            return noise.either_zero
        if behaviour is FloatStep.MULTIPLY_ADD and others == [0, 1]:
            multiplication = step
        elif behaviour is FloatStep.ADD:
            multiplication = _only_product(step.operands[others[0]])
        else:
            return None
        whole = WholeSum(noise, precision, kept)
        probe_operand(op, output, whole.start)
        if multiplication is None:
            probe_operand(step, others[0], whole.term, takes_box=True)
        else:
            self._done.add(multiplication)
            probe_operand(multiplication, 0, whole.first_factor)
            probe_operand(multiplication, 1, whole.term, takes_box=True)
        return whole.finish


def _only_step(accumulator: BlockArgument) -> Operation | None:
    """The op that makes an accumulator's next value of it, if nothing else sees either."""
    uses = list(accumulator.uses)
    if len(uses) != 1 or len((step := uses[0].operation).results) != 1:
        return None
    users = [use.operation for use in step.results[0].uses]
    return step if users == [accumulator.block.last_op] else None


def _only_product(term: SSAValue) -> Operation | None:
    """The multiplication that gives a term, if nothing else uses it."""
    owner = term.owner
    if not isinstance(owner, Operation) or _step_of(owner) is not FloatStep.MULTIPLY:
        return None
    users = [use.operation for use in term.uses]
    return owner if len(users) == 1 and users[0].parent is owner.parent else None


def add_noise(
    module: ModuleOp,
    noise: Noise,
    flags: frozenset[str],
    rounding_calls: frozenset[str],
    coarsest: float = 1.0,
) -> bool:
    """Put in the probes of `noise`, and say whether anything in the module needs one.

    Each op is taken to have the fastmath `flags`. `rounding_calls` names the functions without a
    body that compute floats. No op gets more noise than a type whose `eps` is `coarsest`.
    """
    ops = list(module.walk())
    alone = {op for op in ops if _step_of(op) is FloatStep.ADD and _is_alone(op)}
    placement = _Placement(noise, flags, rounding_calls, coarsest)
    for op in ops:
        placement.place(op, op in alone)
    return sum(1 for _ in module.walk()) > len(ops)
