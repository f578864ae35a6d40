"""Finds two iterations of a parallel loop that touch one element, one of them writing.

Iterations still run in order. Each access leaves a stamp on its elements, which later ones
compare with the clock; see `runtime/races.py`. Beside an array that can be shared stand its
*numbers*: for each element, the row of its stamps. An access finds its rows by running on those.

Of the tensors, only those that a parallel loop writes in place are shared.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...diagnostics import Note
from ...diagnostics.diagnostic import name_of
from ...dialects.types import is_memref, is_tensor, shape_of
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.loops import loops_of
from ..codegen.hooks import Access, Sanitizer
from ..codegen.writer import Unit, Writer, free_values, tuple_of
from ..reports import Finding, LoopVariable
from ..runtime import races
from ..runtime.cells import Cells
from ..runtime.elementwise import Array
from ..runtime.memrefs import MemRef
from .observed import is_elementwise, prints
from .undefined import WIDENING_OPS

_VERBS = ("reads", "atomically updates", "writes")
_VIEWS = ("tensor.extract_slice", "tensor.expand_shape", "tensor.collapse_shape", "tensor.cast")


class Races(Sanitizer):
    """Stamps the accesses that can run inside a parallel loop."""

    def __init__(self, module: ModuleOp, unit: Unit) -> None:
        self._clock = races.new_clock()
        self._clock_name = unit.bind("clock", self._clock)
        self._name = unit.bind("races", self)
        unit.namespace |= {helper.__name__: helper for helper in races.NATIVE_HELPERS}
        unit.namespace["touch_each"] = races.touch_all
        ops = list(module.walk())
        calls = (op for op in ops if op.name.startswith("func.call"))
        self._calls_in_parallel = any(_is_in_parallel(op.parent_op()) for op in calls)
        self._has_planes = any(op.name in WIDENING_OPS for op in ops)
        self._cells = Cells(lambda count: np.zeros((count, 3), np.int64))
        self._counting = np.arange(0)
        self._around: list[Operation] = []
        """The parallel loops around the code that is being written."""
        self._tensors: dict[SSAValue, tuple[str, str]] = {}
        """For each shared tensor and view of one, the variables of its stamps and numbers."""
        self._view = "{}"
        self._accesses: list[tuple[Operation, int]] = []
        self._loops: list[Sequence[LoopVariable]] = []
        self._position: list[int] = []

    def parallel(self, stage: str, variables: Sequence[LoopVariable], w: Writer) -> None:
        if not variables:
            return
        if stage == "start":
            op = variables[0].loop
            is_forall = op.name == "scf.forall"
            outputs = op.regions[0].block.args[len(variables) :] if is_forall else ()
            for tensor in op.results if op.name.startswith("linalg.") else outputs:
                if op not in self._around:
                    self._share(tensor, w)
            self._loops.append(variables)
            self._around.append(op)
            w.line(f"start_loop({self._clock_name}, {len(self._loops) - 1})")
        elif stage == "iteration":
            w.line(f"start_iteration({self._clock_name}, {tuple_of(v.name for v in variables)})")
        else:
            self._around.pop()
            w.line(f"end_loop({self._clock_name})")

    def _share(self, tensor: SSAValue, w: Writer) -> None:
        name = w.name(tensor)
        stamps = w.let("stamps", f"np.zeros(({name}.size, 3), np.int64)")
        numbers = w.let("numbers", f"np.arange({name}.size).reshape({name}.shape)")
        self._tensors[tensor] = stamps, numbers

    def derive(self, text: str, template: str, sources: Sequence[str], w: Writer) -> str:
        self._view = template
        return text

    def before(self, op: Operation, w: Writer) -> None:
        self._view = "{}"
        if op.name == "memref.view":
            # The first memref to ask sets the size of a buffer's cells, and this one has bytes.
            w.line(f"{self._name}.stamps({w.name(op.operands[0])})")
        is_computed = is_elementwise(op) and not picks_a_whole_value(op)
        if prints(op, w) or (is_computed and not w.lanes):
            for value in op.operands:
                self._touch(Access.part(value), races.READ, w)

    def after(self, op: Operation, w: Writer) -> None:
        if op.name in _VIEWS and op.operands[0] in self._tensors:
            stamps, numbers = self._tensors[op.operands[0]]
            if w.is_target(op.results[0]):
                # Its check may have failed, and then there is no view.
                return
            self._tensors[op.results[0]] = stamps, w.let("numbers", self._view.format(numbers))
        elif op.name.startswith("linalg."):
            for result in op.results:
                self._tensors.pop(result, None)

    def read(self, at: Access, text: str, otherwise: str, w: Writer) -> None:
        self._touch(at, races.READ, w)

    def write(self, at: Access, source: str, w: Writer) -> None:
        self._touch(at, races.WRITE, w)

    def _touch(self, at: Access, kind: int, w: Writer) -> None:
        if (record := self._record_of(at.value, w)) is None:
            return
        stamps, numbers = record
        kind = races.ATOMIC if at.is_atomic else kind
        self._accesses.append((w.place.op, kind))
        access = len(self._accesses) - 1
        describe, earlier = partial(self._describe, access), w.fresh("earlier")
        if at.position is None and w.is_native:
            # A nest has slices of tensors only.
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
            planes = numbers if is_memref(at.value.type) else f"{numbers}[None]"
            arguments = f"{stamps}, {planes}, lambda plane: {cells}, {kind}, {access}"
            w.line(f"{earlier} = {self._name}.touch_all({arguments})")
            lanes, w.lanes = w.lanes, None
            w.report(earlier, describe, [earlier])
            w.lanes = lanes
            return

        def touch(*plane: str) -> None:
            cell = f"{numbers}[{', '.join([*plane, *(at.position or ())]) or '()'}]"
            w.line(f"{earlier} = touch({self._clock_name}, {stamps}, {cell}, {kind}, {access})")
            w.report(earlier, describe, [earlier, *(at.position or ())])

        if not is_memref(at.value.type):
            touch()
        elif not self._has_planes:
            touch("0")
        else:
            with w.under(f"for plane in range(len({numbers})):"):
                touch("plane")

    def _record_of(self, value: SSAValue, w: Writer) -> tuple[str, str] | None:
        if is_tensor(value.type):
            return self._tensors.get(value) if self._around else None
        if not is_memref(value.type) or not (self._around or self._calls_in_parallel):
            return None
        name = w.name(value)
        if w.is_native:
            return f"{name}_stamps", f"{name}_numbers"
        return f"{self._name}.stamps({name})", f"{self._name}.numbers({name})"

    def _is_active(self, op: Operation) -> bool:
        return bool(self._around) or self._calls_in_parallel or any(map(_is_parallel, op.walk()))

    def native_arguments(self, value: SSAValue, w: Writer) -> dict[str, str]:
        name = w.name(value)
        parts = (
            ("stamps", "numbers") if is_memref(value.type) and self._is_active(w.place.op) else ()
        )
        return {f"{name}_{part}": f"{self._name}.{part}({name})" for part in parts}

    def companions(self, names: Sequence[str], is_native: bool, w: Writer) -> dict[str, str]:
        op = w.place.op
        shared = [name for value in free_values(op) for name in self._tensors.get(value, ())]
        if is_native and self._is_active(op):
            shared.append(self._clock_name)
        return {name: name for name in shared}

    def start(self, arguments: Sequence[Any]) -> None:
        races.reset(self._clock)
        if self._loops:
            self._cells.join_overlapping(arguments)

    def stamps(self, memref: MemRef) -> Array:
        """Those of its whole buffer."""
        return self._cells.region(memref).cells

    def numbers(self, memref: MemRef) -> Array:
        """With a leading axis of planes; see `runtime/cells.py`."""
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

    def _describe_at_place(self, access: int, stamp: int, place: int, *shape: int) -> Finding:
        return self._describe(access, stamp, *map(int, np.unravel_index(place, shape)))

    def _describe(self, access: int, stamp: int, *indices: int) -> Finding:
        position, self._position = list(indices) or self._position, []
        earlier = stamp & (1 << races.SITE_BITS) - 1
        (_, kind), (other, other_kind) = self._accesses[access], self._accesses[earlier]
        variables = self._loops[races.loop_of(self._clock, stamp)]
        loop = variables[0].loop
        where = "an earlier iteration"
        if (iteration := races.iteration_of(self._clock, stamp, len(variables))) is not None:
            rows = zip(variables, iteration, strict=True)
            where = f"the iteration {', '.join(f'{each.label} = {at}' for each, at in rows)}"
        note = Note.at(other, f"{name_of(other)} {_VERBS[other_kind]} it in {where} of {loop.name}")
        detail = f"it {_VERBS[kind]} element {position}, which another iteration "
        values = {f"index{d}": index for d, index in enumerate(position)}
        return Finding("race", "data race", detail + _VERBS[other_kind], values, [note], key=other)


def _is_parallel(op: Operation) -> bool:
    return any(loop.is_parallel for loop in loops_of(op) or ())


def _is_in_parallel(op: Operation | None) -> bool:
    return op is not None and (_is_parallel(op) or _is_in_parallel(op.parent_op()))
