"""Finds two iterations of a parallel loop that touch one element, one of them writing.

Iterations still run in order. Each access leaves a stamp on its elements, which later ones
compare with the clock; see `runtime/races.py`. Beside an array that can be shared stand its
*numbers*: for each element, the row of its stamps. An access finds its rows by running on those.

A tensor is shared if it lives in a buffer, or if a parallel loop writes it in place; see
`shared_tensors.py` for the latter.
"""

from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...diagnostics import Note
from ...dialects.mlir.structured import structured
from ...dialects.names import name_of
from ...dialects.types import is_memref, is_tensor, shape_of
from ...semantics import buffer_effects
from ...semantics.buffer_rules import describe
from ...semantics.functions import MakesCall, function_of
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.table import rule_of
from ..codegen.emitters import accessed_operands
from ..codegen.hooks import ElementAccess, Sanitizer
from ..codegen.unit import Unit
from ..codegen.writer import Writer, tuple_of
from ..reports import Finding, LoopVariable
from ..runtime import aliases, races, shadows
from ..runtime.cells import Cells
from ..runtime.elementwise import Array
from ..runtime.memrefs import Buffer, MemRef
from ..runtime.python_ops import bytes_of
from .independence import are_apart, independent_memrefs
from .observed import changes_element_size, is_elementwise, prints, splits_elements
from .shared_tensors import SharedTensor

_VERBS = ("reads", "atomically updates", "writes")


class Races(Sanitizer):
    """Stamps the accesses that can run inside a parallel loop."""

    def __init__(self, module: ModuleOp, racing: Collection[Operation], unit: Unit) -> None:
        self._racing = racing
        """The parallel loops that are not proved free of races."""
        self._clock = races.new_clock()
        self._clock_name = unit.bind("clock", self._clock)
        self._name = unit.bind("races", self)
        unit.namespace |= {helper.__name__: helper for helper in races.NATIVE_HELPERS}
        unit.namespace |= {"touch_each": races.touch_all, "shadows": shadows}
        ops = list(module.walk())
        calls = (op for op in ops if rule_of(op, MakesCall))
        self._calls_in_parallel = any(_is_inside(op, racing) for op in calls)
        self._has_planes = any(map(changes_element_size, ops))
        by_bytes = any(map(splits_elements, ops))
        self._cells = Cells(lambda count: np.zeros((count, 3), np.int64), by_bytes=by_bytes)
        self._counting = np.arange(0)
        self._around: list[Operation] = []
        """The parallel loops around the code that is being written."""
        self._outside: list[Sequence[Sanitizer]] = []
        """For each of those, the sanitizers without the ones that follow its tensors."""
        self._accesses: list[tuple[Operation, int]] = []
        self._loops: list[Sequence[LoopVariable]] = []
        self._position: list[int] = []

    @property
    def _is_in_parallel_code(self) -> bool:
        """Whether the code that is being written can run inside a parallel loop."""
        return bool(self._around) or self._calls_in_parallel

    def parallel(self, stage: str, variables: Sequence[LoopVariable], w: Writer) -> None:
        if not variables or variables[0].loop not in self._racing:
            return
        if stage == "start":
            op = variables[0].loop
            # The arguments of a loop's body after its variables are its shared outputs.
            tensors = op.results if structured(op) else op.regions[0].block.args[len(variables) :]
            self._outside.append(w.unit.sanitizers)
            if op not in self._around:
                shared = [SharedTensor(tensor, self._touch, w) for tensor in tensors]
                w.unit.sanitizers = [*w.unit.sanitizers, *shared]
            self._loops.append(variables)
            self._around.append(op)
            w.line(f"start_loop({self._clock_name}, {len(self._loops) - 1})")
        elif stage == "iteration":
            w.line(f"start_iteration({self._clock_name}, {tuple_of(v.name for v in variables)})")
        else:
            self._around.pop()
            w.unit.sanitizers = self._outside.pop()
            w.line(f"end_loop({self._clock_name})")

    def is_needless(self, nest: Operation, w: Writer) -> str | None:
        if self._around or (memrefs := independent_memrefs(nest)) is None:
            return None
        arrays = ", ".join(tuple_of(map(w.array, each)) for each in memrefs)
        # A caller's parallel loop needs the stamps all the same.
        return f"not {self._clock_name}[1] and {w.unit.bind('are_apart', are_apart)}({arrays})"

    def before(self, op: Operation, w: Writer) -> None:
        if changes_element_size(op) and not splits_elements(op):
            # The first memref to ask sets the size of a buffer's cells, so the narrower one must.
            w.line(f"{self._name}.stamps({w.name(op.operands[0])})")
        is_computed = is_elementwise(op) and not picks_a_whole_value(op)
        if prints(op, w) or (is_computed and not w.lanes):
            shared = (each for each in w.unit.sanitizers if isinstance(each, SharedTensor))
            for reader, value in product((self, *shared), op.operands):
                reader.read(ElementAccess.part(value), "", "0", w)

    def derive(self, text: str, template: str, sources: Sequence[str], w: Writer) -> str:
        """An op that moves a tensor's elements into new memory reads them all."""
        op = w.place.op
        # An emitter that declares its accesses has already told `read` of them.
        if not self._is_in_parallel_code or accessed_operands(op, w):
            return text
        if not describe(op, effects := buffer_effects.BufferEffects(op)):
            return text
        for index, access in effects.accesses.items():
            value = op.operands[index]
            is_read = access is buffer_effects.Access.READ and index not in effects.destinations
            if is_read and is_tensor(value.type) and w.name(value) in sources:
                self.read(ElementAccess.part(value), "", "0", w)
        return text

    def read(self, at: ElementAccess, text: str, otherwise: str, w: Writer) -> None:
        self._touch_buffer(at, races.READ, w)

    def write(self, at: ElementAccess, source: str, w: Writer) -> None:
        self._touch_buffer(at, races.WRITE, w)

    @contextmanager
    def calling_python(self, op: Operation, w: Writer) -> Generator[None]:
        """We cannot see what a user's function accesses, but what it has changed, it wrote."""
        # The accesses in a region have their own stamps.
        is_watched = self._is_in_parallel_code and not op.regions
        memrefs = [each for each in accessed_operands(op, w) if is_watched and is_memref(each.type)]
        as_bytes = w.unit.bind("bytes_of", bytes_of) if memrefs else ""
        copies = [w.let("before", f"{as_bytes}({w.array(each)})") for each in memrefs]
        yield
        for memref, copy in zip(memrefs, copies, strict=True):
            changed = w.let("changed", f"({as_bytes}({w.array(memref)}) != {copy}).any(-1)")
            self._touch_buffer(ElementAccess.part(memref, f"{{array}}[{changed}]"), races.WRITE, w)

    def free(self, buffer: str, w: Writer) -> None:
        if self._is_in_parallel_code:
            earlier = w.let("earlier", f"{self._name}.last_racing({buffer})")
            w.report(earlier, self._describe_free, [earlier])

    def _touch_buffer(self, at: ElementAccess, kind: int, w: Writer) -> None:
        if not (_has_buffer(at.value, w) and self._is_in_parallel_code):
            return
        name = w.name(at.value)
        stamps, numbers = f"{self._name}.stamps({name})", f"{self._name}.numbers({name})"
        if w.is_native:
            stamps, numbers = f"{name}_stamps", f"{name}_numbers"
        self._touch(at, kind, stamps, numbers, w, has_planes=True)

    def _touch(
        self,
        at: ElementAccess,
        kind: int,
        stamps: str,
        numbers: str,
        w: Writer,
        *,
        has_planes: bool = False,
    ) -> None:
        kind = races.ATOMIC if at.is_atomic else kind
        self._accesses.append((w.place.op, kind))
        access = len(self._accesses) - 1
        report, earlier = partial(self._describe, access), w.fresh("earlier")
        if at.position is None and w.is_native:
            # A nest has slices of tensors only.
            numbers = f"{numbers}[0]" if has_planes else numbers
            cells, cell = at.load.format(array=numbers), w.fresh("cell")
            arguments = f"{self._clock_name}, {stamps}, {cells}, {kind}, {access}"
            w.line(f"{earlier}, {cell} = touch_each({arguments})")
            sizes = [w.dim(at.value, d) for d in range(len(shape_of(at.value.type) or ()))]
            values = [earlier, f"place_of({numbers}, {cell})", *sizes]
            w.report(earlier, partial(self._describe_at_place, access), values)
            return
        if at.position is None:
            cells = at.load.format(array="plane", otherwise=-1)
            if w.lanes and w.lanes.mask:
                cells = f"np.where({w.lanes.mask}, {cells}, -1)"
            planes = numbers if has_planes else f"{numbers}[None]"
            arguments = f"{stamps}, {planes}, lambda plane: {cells}, {kind}, {access}"
            w.line(f"{earlier} = {self._name}.touch_all({arguments})")
            lanes, w.lanes = w.lanes, None
            w.report(earlier, report, [earlier])
            w.lanes = lanes
            return

        def touch(*plane: str) -> None:
            cell = f"{numbers}[{', '.join([*plane, *(at.position or ())]) or '()'}]"
            w.line(f"{earlier} = touch({self._clock_name}, {stamps}, {cell}, {kind}, {access})")
            w.report(earlier, report, [earlier, *(at.position or ())])

        if not has_planes:
            touch()
        elif not self._has_planes:
            touch("0")
        else:
            with w.under(f"for plane in range(len({numbers})):"):
                touch("plane")

    def _is_active(self, op: Operation) -> bool:
        return self._is_in_parallel_code or any(inner in self._racing for inner in op.walk())

    def allows_native_form(self, op: Operation) -> bool:
        """Such a form gives a memref no stamps, so no parallel loop may share a nest with it."""
        if function_of(op) is not None:
            return not self._calls_in_parallel
        while (outer := op.parent_op()) is not None and function_of(outer) is None:
            op = outer
        return not self._is_active(op)

    def allows_two_forms(self, nest: Operation) -> bool:
        """The second form has no stamps."""
        return not self._is_active(nest)

    def native_arguments(self, value: SSAValue, w: Writer) -> dict[str, str]:
        name = w.name(value)
        parts = ("stamps", "numbers") if self._is_active(w.place.op) else ()
        return {f"{name}_{part}": f"{self._name}.{part}({name})" for part in parts}

    def companions(self, names: Sequence[str], is_native: bool, w: Writer) -> dict[str, str]:
        is_needed = is_native and self._is_active(w.place.op)
        return {self._clock_name: self._clock_name} if is_needed else {}

    def start(self, arguments: Sequence[Any]) -> None:
        races.reset(self._clock)
        if self._loops:
            self._cells.join_overlapping(arguments)

    def finish(self, results: Sequence[Any]) -> None:
        self._cells.forget_arguments()

    def stamps(self, value: MemRef | Array) -> Array:
        """Those of its whole buffer. A tensor without one is only read, and gets a single row."""
        memref = _as_memref(value)
        return self._cells.region(memref).cells if memref else np.zeros((1, 3), np.int64)

    def numbers(self, value: MemRef | Array) -> Array:
        """With a leading axis of planes; see `runtime/cells.py`."""
        if (memref := _as_memref(value)) is None:
            assert isinstance(value, np.ndarray)
            return np.zeros((1, *value.shape), np.int64)
        region = self._cells.region(memref)
        if len(self._counting) < len(region.cells):
            self._counting = np.arange(len(region.cells))
        return region.planes(memref.array, self._counting)

    def touch_all(self, stamps: Array, planes: Array, pick: Any, kind: int, access: int) -> int:
        """Note an access to the elements that `pick` takes from each plane. See `races.touch`."""
        found = 0
        for number in range(len(planes)) if self._clock[1] else ():
            plane = planes[number, ...]
            stamp, cell = races.touch_all(self._clock, stamps, pick(plane), kind, access)
            if stamp and not found:
                found, self._position = stamp, np.argwhere(plane == cell)[0].tolist()
        return found

    def last_racing(self, buffer: Buffer | None) -> int:
        """The stamp of an access to the buffer by another iteration, or 0."""
        region = self._cells.existing(buffer) if self._clock[1] else None
        if region is None:
            return 0
        return int(
            region.cells.max(initial=0, where=races.are_concurrent(self._clock, region.cells))
        )

    def _describe_free(self, stamp: int) -> Finding:
        return self._finding("it frees the buffer", stamp, {})

    def _describe_at_place(self, access: int, stamp: int, place: int, *shape: int) -> Finding:
        return self._describe(access, stamp, *map(int, np.unravel_index(place, shape)))

    def _describe(self, access: int, stamp: int, *indices: int) -> Finding:
        position, self._position = list(indices) or self._position, []
        values = {f"index{d}": index for d, index in enumerate(position)}
        verb = _VERBS[self._accesses[access][1]]
        return self._finding(f"it {verb} element {position}", stamp, values)

    def _finding(self, deed: str, stamp: int, values: dict[str, int]) -> Finding:
        other, other_kind = self._accesses[stamp & (1 << races.SITE_BITS) - 1]
        variables = self._loops[races.loop_of(self._clock, stamp)]
        loop = variables[0].loop
        where = "an earlier iteration"
        if (iteration := races.iteration_of(self._clock, stamp, len(variables))) is not None:
            rows = zip(variables, iteration, strict=True)
            where = f"the iteration {', '.join(f'{each.label} = {at}' for each, at in rows)}"
        where += f" of {name_of(loop)}"
        note = Note.at(other, f"{name_of(other)} {_VERBS[other_kind]} it in {where}")
        detail = f"{deed}, which another iteration {_VERBS[other_kind]}"
        return Finding("race", "data race", detail, values, [note], key=other)


def _has_buffer(value: SSAValue, w: Writer) -> bool:
    """A result gets its buffer only when its op has ended."""
    is_made = isinstance(value.owner, Operation) and value.owner.is_ancestor(w.place.op)
    return is_memref(value.type) or (value in w.unit.ownership.buffered.tensors and not is_made)


def _as_memref(value: MemRef | Array) -> MemRef | None:
    if isinstance(value, MemRef):
        return value
    return aliases.memref_of(value, None, (None,) * value.ndim)


def _is_inside(op: Operation, loops: Collection[Operation]) -> bool:
    outer = op.parent_op()
    while outer is not None and outer not in loops:
        outer = outer.parent_op()
    return outer is not None
