"""Works out what depends on a model's weights alone in the first call, and keeps it for the next.

Such an op, a transpose or a dequantization say, moves into a function without arguments whose
result is cached. Only what the rest of the program reads is kept, and never more elements than
the constants that it comes from have.
"""

from collections.abc import Iterator
from functools import partial
from math import prod

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ....dialects.mlir.constants import splat_bytes
from ....dialects.types import is_tensor, shape_of
from ..emitters import emitter_of
from ..outlining import free_values
from ..unit import Shortcut
from ..writer import Writer

_FEWEST_ELEMENTS = 256
_CHEAP_OPS = ("arith.constant", "tensor.empty", "linalg.fill")
"""They give no memory of their own, so they are written again wherever they are needed."""
_PURE_DIALECTS = ("arith.", "math.", "linalg.", "tensor.")


def _elements(value: SSAValue) -> int | None:
    shape = shape_of(value.type)
    is_static = is_tensor(value.type) and shape is not None and min(shape, default=0) >= 0
    return prod(shape or ()) if is_static else None


def _stored_elements(op: Operation) -> int:
    value = op.properties.get("value")
    is_splat = isa(value, DenseIntOrFPElementsAttr) and splat_bytes(value) is not None
    return 0 if value is None or is_splat else _elements(op.results[0]) or 0


def _is_pure(op: Operation) -> bool:
    return all(
        inner.name.startswith(_PURE_DIALECTS)
        and (emitter := emitter_of(inner)) is not None
        and emitter.updates is None
        for inner in op.walk()
    )


class ConstantOps:
    """The ops of a function's first block that need to run only once."""

    def __init__(self, block: Block) -> None:
        self._order: dict[Operation, int] = {}
        self._hoisted: dict[Operation, None] = {}
        self._kept: dict[Operation, str] = {}
        weights: dict[SSAValue, int] = {}
        for op in block.ops:
            if len(op.results) != 1 or not all(value in weights for value in op.operands):
                continue
            if not (_is_pure(op) and all(value in weights for value in free_values(op))):
                continue
            [result], weight = op.results, sum(weights[value] for value in free_values(op))
            self._order[op] = len(self._order)
            if op.name in _CHEAP_OPS and not weight:
                weights[result] = _stored_elements(op)
            elif weight >= _FEWEST_ELEMENTS and 0 < (size := _elements(result) or 0) <= weight:
                weights[result] = size
                self._hoisted[op] = None

    def shortcuts(self) -> Iterator[tuple[Operation, Shortcut]]:
        """How to write each of them."""
        return ((op, partial(self._write, op)) for op in self._hoisted)

    def _is_kept(self, op: Operation) -> bool:
        """Unless it is one step towards a single other constant."""
        users = {use.operation for use in op.results[0].uses}
        return len(users) > 1 or not users <= self._hoisted.keys()

    def _write(self, op: Operation, w: Writer) -> None:
        [result] = op.results
        if not self._is_kept(op):
            w.alias(result, "None")
            return
        function = w.unit.fresh("constant")
        kept = self._kept[op] = f"workspace.once({function})"
        inner = Writer(w.unit, op, {})
        inner.takes_shortcuts = False
        with inner.under(f"def {function}():"):
            for step in self._steps(op):
                if step is not op and step in self._kept:
                    inner.define(step.results[0], self._kept[step])
                else:
                    inner.op(step)
            inner.line(f"return {inner.name(result)}")
        w.unit.definitions.append(inner.lines)
        w.define(result, f"{kept}.copy()" if w.unit.ownership.is_wanted(result) else kept)

    def _steps(self, last: Operation) -> list[Operation]:
        """The ops that lead to `last`, back to the constants and to what is kept."""
        steps, pending = {last}, [last]
        while pending:
            for value in free_values(pending.pop()):
                assert isinstance(value.owner, Operation)
                if value.owner not in steps and value.owner not in self._kept:
                    pending.append(value.owner)
                steps.add(value.owner)
        return sorted(steps, key=self._order.__getitem__)
