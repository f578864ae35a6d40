"""Writes a planned body as NumPy calls on arrays that have one axis for each loop."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap
from xdsl.utils.hints import isa

from ....analysis.comparisons import comparisons_in
from ....dialects.types import is_memref
from ....semantics.layouts import has_identity_layout
from ...codegen.hooks import ArrayReduction, ElementAccess
from ...codegen.source import Lanes
from ...codegen.writer import Writer, tuple_of
from ..affine import expression
from .iteration import BodyOperand, Iteration
from .recurrences import READS, Plan, Recurrence, has_checks, linear_form


def _permuted_loops(map: AffineMap) -> list[int] | None:
    """The loop of each dimension, if the map is a selection of loops in some order."""
    loops = [result.position for result in map.results if isinstance(result, AffineDimExpr)]
    return loops if len(set(loops)) == len(map.results) else None


def _transposed(array: str, order: list[int]) -> str:
    return array if order == sorted(order) else f"{array}.transpose({', '.join(map(str, order))})"


def _indexed(array: str, picks: list[str]) -> str:
    """A view, even where `picks` leave no axis."""
    if all(pick == ":" for pick in picks):
        return array
    return f"{array}[{', '.join(picks if ':' in picks or 'None' in picks else [*picks, '...'])}]"


def on_loops(array: str, map: AffineMap, lengths: list[str]) -> str:
    """A view of `array` with one axis for each loop; a copy only if an index divides."""
    rank = len(lengths)
    varying = tuple(e for e in map.results if not isinstance(e, AffineConstantExpr))
    if (loops := _permuted_loops(AffineMap(rank, 0, varying))) is not None:
        if len(varying) < len(map.results):
            picks = [
                str(e.value) if isinstance(e, AffineConstantExpr) else ":" for e in map.results
            ]
            array = _indexed(array, picks)
        array = _transposed(array, sorted(range(len(loops)), key=loops.__getitem__))
        return _indexed(array, [":" if loop in loops else "None" for loop in range(rank)])
    forms = [linear_form(result, rank) for result in map.results]
    if None not in forms:
        return f"lanes.window({array}, {tuple_of(lengths)}, {forms})"
    indices = [f"lanes.iota({k}, range({length}), {rank})" for k, length in enumerate(lengths)]
    positions = tuple_of(expression(result, indices, (), wraps=False) for result in map.results)
    return f"lanes.gather({array}, {positions}, {rank}, lenient=False)"


class WholeArrays:
    def __init__(self, iteration: Iteration, plan: Plan, w: Writer) -> None:
        self._iteration = iteration
        self._plan = plan
        self._w = w
        self._lengths = list(iteration.lengths)
        self._totals: dict[Recurrence, str] = {}
        self._last_users = {value: op for op in plan.ops() for value in op.operands}
        for recurrence in plan.recurrences:
            for value in recurrence.values:
                self._last_users.pop(value, None)
        for op in (
            inner for each in plan.ops() for inner in each.walk() if inner.name == "cf.assert"
        ):
            # A failed assert shows what its condition compared.
            for comparison in comparisons_in(op.operands[0]):
                for value in comparison.values:
                    self._last_users.pop(value, None)
        self._has_checks = any(has_checks(op) for stage in plan.stages for op in stage.ops)
        read = (op.operands[0] for op in plan.ops() if op.name in READS)
        self._loaded = [value for value in read if self._is_in_buffer(value)]

    def _is_in_buffer(self, value: SSAValue) -> bool:
        return is_memref(value.type) or value in self._w.unit.ownership.buffered.tensors

    def write(self, loops: Callable[[], None]) -> None:
        """`loops` writes the fallback, for the cases in which the order of iterations shows."""
        w, iteration = self._w, self._iteration
        results = iteration.op.results
        has_buffers = any(output.result is None for output in iteration.outputs)
        if self._loaded and "lifetime" not in w.unit.skipped_checks:
            self._has_checks = True
        # A sanitizer that doubts an op of the body has the loops look closer.
        is_watched = w.unit.is_sanitized and iteration.body.first_op is not iteration.body.last_op
        self._has_checks = self._has_checks or is_watched
        demands = [*self._independence(), *self._freedom_from_races()]
        if self._plan.swept:
            demands.append(f"lanes.is_wide({tuple_of(self._lengths)}, {self._plan.swept})")
        may_fall_back = demands or (
            self._has_checks and (w.unit.keeps_going or has_buffers or is_watched)
        )
        conditions = [n for n in self._lengths if not n.isdigit() or n == "0"] * (
            not self._is_total()
        ) + demands
        if may_fall_back:
            done = w.fresh("done")
            w.line(f"{done} = False")
            with w.under(f"if {' and '.join(conditions)}:") if conditions else nullcontext():
                failures = self._compute()
                w.line(f"{done} = not {failures}" if failures else f"{done} = True")
            w.either(results, f"if {done}:", self._store, loops)
        elif conditions:
            w.either(
                results,
                f"if {' and '.join(conditions)}:",
                self._compute_and_store,
                self._keep_outputs,
            )
        else:
            self._compute_and_store()

    def _independence(self) -> Iterator[str]:
        """The conditions under which no iteration touches memory that another one writes."""
        inputs = [each for each in self._iteration.inputs if each.argument in self._plan.used]
        written = [each for each in self._plan.recurrences if each.output.result is None]
        for number, recurrence in enumerate(written):
            output = recurrence.output
            others = [
                *map(self._w.array, self._loaded),
                *(r.output.array for r in written[:number]),
            ]
            if not (isa(type := output.value.type, MemRefType) and has_identity_layout(type)):
                yield f"not memrefs.overlaps_itself({output.array})"
            yield from (f"not lanes.overlap({other}, {output.array})" for other in others)
            for access in (each for each in inputs if self._is_in_buffer(each.value)):
                is_own_element = access.map == output.map and not recurrence.axes
                test = "overlap_askew" if is_own_element else "overlap"
                yield f"not lanes.{test}({access.array}, {output.array})"

    def _freedom_from_races(self) -> Iterator[str]:
        """The conditions under which parallel iterations write different elements."""
        racing = self._iteration.racing_loops(self._w)
        for recurrence in self._plan.recurrences if racing else ():
            yield from (f"{self._lengths[k]} <= 1" for k in recurrence.axes if k in racing)
            if recurrence.output.result is None:
                yield f"not memrefs.overlaps_itself({recurrence.output.array})"

    def _is_total(self) -> bool:
        """Whether the code is also right when some loop is empty."""
        accesses = (*self._iteration.inputs, *self._iteration.outputs)
        rank = len(self._lengths)
        return (
            not self._has_checks
            and all(_permuted_loops(access.map) is not None for access in accesses)
            and all(len(output.map.results) == rank for output in self._iteration.outputs)
            and not any(op.name in READS for op in self._plan.ops())
        )

    def _keep_outputs(self) -> None:
        for output in self._iteration.outputs:
            if output.array is not None and output.result is not None:
                self._w.define(output.result, self._w.moved("{}.copy()", output.array))

    def _compute_and_store(self) -> None:
        if failures := self._compute():
            with self._w.under(f"if {failures}:"):
                self._w.line(f"fail(*{failures}.first())")
        self._store()

    def _is_larger_than_operands(self) -> bool:
        """Whether a temporary could have more elements than any input or output."""
        recurrences, rank = self._plan.recurrences, len(self._lengths)
        if not recurrences or not all(each.axes for each in recurrences):
            return False
        if any(len(_permuted_loops(each.map) or ()) == rank for each in self._iteration.inputs):
            return False
        casts = ("arith.ext", "arith.trunc", "arith.sitofp", "arith.uitofp", "arith.constant")
        mixes = (op for op in self._plan.ops() if not op.name.startswith(casts))
        varying = {each.argument for each in self._iteration.inputs if each.array}
        varying.update(value for value, _ in self._iteration.indices())
        for op in self._plan.ops():
            if not varying.isdisjoint(op.operands):
                varying.update(op.results)
        return any(len(varying.intersection(op.operands)) > 1 for op in mixes)

    def _compute(self) -> str | None:
        w, iteration, plan = self._w, self._iteration, self._plan
        rank, in_boxes = len(self._lengths), bool(plan.swept) or self._is_larger_than_operands()
        failures = w.let("failures", "lanes.Failures()") if self._has_checks else None
        views: dict[SSAValue, str] = {}
        for access in (*iteration.inputs, *iteration.outputs):
            if access.argument is not None and access.argument in plan.used:
                if access.array is None:
                    w.alias(access.argument, w.name(access.value))
                else:
                    views[access.argument] = self._view(access)
        self._totals = {each: self._view(each.output) for each in plan.recurrences if each.axes}
        box, lengths = f"lanes.whole({tuple_of(self._lengths)})", tuple_of(self._lengths)
        if in_boxes:
            for each, view in self._totals.items():
                total = self._totals[each] = w.variable(each.values[0])
                w.assign([total], [w.derived(f"{view}.copy()", "shadows.merge({})", view)])
            box = w.fresh("box")
            views = {value: self._part(w.let("view", view), box) for value, view in views.items()}
        boxes = f"lanes.sweep({lengths}, {plan.swept})" if plan.swept else f"lanes.boxes({lengths})"
        with w.under(f"for {box} in {boxes}:") if in_boxes else nullcontext():
            w.lanes = Lanes(box, rank, failures, tuple(iteration.variables(w)))
            accumulators = {each.output.argument for each in self._totals}
            for value, view in views.items():
                if value not in accumulators:
                    w.compute(value, view)
            for recurrence, total in self._totals.items() if plan.swept else ():
                assert recurrence.output.argument is not None
                w.compute(recurrence.output.argument, w.moved("np.asarray({})", total))
            for value, loop in iteration.indices():
                if value in plan.used:
                    span = f"{box}[{loop}]" if in_boxes else f"range({self._lengths[loop]})"
                    w.compute(value, f"lanes.iota({loop}, {span}, {rank})")
            for stage in plan.stages:
                for op in stage.ops:
                    w.op(op)
                    self._release_after(op)
                for recurrence in stage.recurrences:
                    self._accumulate(recurrence, box if in_boxes else None)
            w.lanes = None
        return failures

    def _release_after(self, op: Operation) -> None:
        """Free each temporary at its last use, so that the next one reuses its warm memory."""
        w = self._w
        assert w.lanes is not None
        dead = [
            w.name(value)
            for value in dict.fromkeys(op.operands)
            if isinstance(value, OpResult)
            and value in w.lanes.values
            and self._last_users.get(value) is op
        ]
        if dead:
            w.delete(dead)

    def _elements(self, value: SSAValue, map: AffineMap) -> ElementAccess:
        view = on_loops("{array}", map, self._lengths)
        return ElementAccess(value, view, f"{view}[...] = {{source}}")

    def _view(self, access: BodyOperand) -> str:
        return self._w.read(self._elements(access.value, access.map))

    def _part(self, array: str, box: str) -> str:
        return self._w.derived(f"lanes.part({array}, {box})", f"shadows.part({{}}, {box})", array)

    def _accumulate(self, recurrence: Recurrence, box: str | None) -> None:
        w = self._w
        sources = [w.derived(w.typed(each), "{}", w.name(each)) for each in recurrence.values]
        values = ", ".join(sources)
        if self._plan.swept:
            return w.assign([self._totals[recurrence]], [values])
        if recurrence.combiner is None:
            self._totals[recurrence] = values
            return
        initial, lengths = self._totals[recurrence], tuple_of(self._lengths)
        if box is not None:
            initial, lengths = self._part(initial, box), f"tuple(map(len, {box}))"
        arguments = f"{initial}, {values}, {lengths}, {tuple_of(recurrence.axes)}"
        if recurrence.combiner == "contract":
            total = f"contractions.contract(workspace, {arguments})"
        elif recurrence.combiner == "last_where":
            total = f"reductions.last_where({arguments})"
        else:
            total = f"reductions.reduce({recurrence.combiner!r}, {arguments})"
        along = f"{lengths}, {tuple_of(recurrence.axes)}"
        if (argument := recurrence.output.argument) is not None and argument in self._plan.used:
            running = f"reductions.running({recurrence.combiner!r}, {arguments})"
            states = f"shadows.running({{}}, {{}}, {along})"
            w.compute(argument, w.derived(running, states, initial, *sources))
        each = ", ".join("{}" for _ in (initial, *sources))
        states = f"shadows.reduced({tuple_of(recurrence.axes)}, {each})"
        if recurrence.combiner == "last_where":
            states = f"shadows.last_where({sources[0]}, {along}, {each})"
        total = w.let("total", w.derived(total, states, initial, *sources))
        if w.unit.is_sanitized:
            count = " * ".join(self._lengths[axis] for axis in recurrence.axes)
            ops = self._combining_ops(recurrence)
            reduction = ArrayReduction(ops, recurrence.combiner, count, total, [initial, *sources])
            for sanitizer in w.unit.sanitizers:
                sanitizer.reduced(reduction, w)
        if box is None:
            self._totals[recurrence] = total
        else:
            whole = self._totals[recurrence]
            put = f"lanes.put({whole}, {box}, {total})"
            states = f"shadows.put({{}}, {whole}.shape, {box}, {{}})"
            w.assign([whole], [w.derived(put, states, whole, total)])

    def _combining_ops(self, recurrence: Recurrence) -> list[Operation]:
        """Those that the combiner stands for: the op that is yielded, last, and what feeds it."""
        terminator = self._iteration.body.last_op
        assert terminator is not None
        last = terminator.operands[self._iteration.outputs.index(recurrence.output)].owner
        assert isinstance(last, Operation)
        feeding = (each for each in last.operands if each not in recurrence.values)
        return [*(each.op for each in feeding if isinstance(each, OpResult)), last]

    def _store(self) -> None:
        w, totals = self._w, {each.output: total for each, total in self._totals.items()}
        if self._plan.swept or sum(output.result is None for output in totals) > 1:
            # A total may be a view of an input, or of another buffer's old contents.
            totals = {
                output: w.let("total", w.moved("np.array({})", total))
                for output, total in totals.items()
            }
        stored: set[str] = set()
        for output in self._iteration.outputs:
            if output not in totals:
                assert output.result is not None
                w.alias(output.result, "None")
            elif output.result is not None and (loops := _permuted_loops(output.map)) is not None:
                total = (
                    w.moved("np.array({})", totals[output])
                    if totals[output] in stored
                    else totals[output]
                )
                stored.add(total)
                w.define(output.result, self._as_result(total, loops, output.result))
            else:
                if output.array is not None and output.result is not None:
                    w.define(output.result, w.moved("{}.copy()", output.array))
                w.write(self._elements(output.result or output.value, output.map), totals[output])

    def _as_result(self, total: str, loops: list[int], result: SSAValue) -> str:
        w = self._w
        shape = tuple_of(length if k in loops else 1 for k, length in enumerate(self._lengths))
        function = "filled" if w.unit.ownership.is_wanted(result) else "spread"
        picks = [":" if k in loops else "0" for k in range(len(self._lengths))]
        order = [sorted(loops).index(loop) for loop in loops]
        array = f"lanes.{function}({total}, {shape}, {w.dtype(result.type)})"
        states = f"lanes.spread({{}}, {shape}, np.int32)"
        array, states = (_transposed(_indexed(each, picks), order) for each in (array, states))
        return w.derived(array, states, total)
