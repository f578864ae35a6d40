"""Follows the elements of a tensor that a parallel loop writes in place, for `race`.

An iteration takes a slice of such a tensor, pads it, updates some elements and hands it to an inner
loop. None of that reads an element yet. So each element carries, as its state, the number of the
shared element that it still is, and 0 once it is the iteration's own. A read touches those numbers.
"""

from collections.abc import Callable, Sequence

from xdsl.ir import Operation, SSAValue

from ...dialects.mlir.structured import structured
from ...dialects.types import is_tensor
from ...semantics.functions import MakesCall
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.nans import CombinesFloats
from ...semantics.table import rule_of
from ..codegen.emitters import has_own_emitter
from ..codegen.hooks import ElementAccess
from ..codegen.writer import Writer
from ..runtime.races import READ, WRITE
from .states import States

Touch = Callable[[ElementAccess, int, str, str, Writer], None]
"""Writes the code for an access of some kind, given the variables of the stamps and the numbers."""


class SharedTensor(States):
    """It is among the sanitizers while the body of its loop is written."""

    def __init__(self, tensor: SSAValue, touch: Touch, w: Writer) -> None:
        super().__init__(has_views=False, suffix=w.fresh("numbers"))
        self._tensor = tensor
        self._touch = touch
        name = w.name(tensor)
        # Nothing writes row 0, so the reads of an iteration's own elements race with nothing.
        self._stamps = w.let("stamps", f"np.zeros(({name}.size + 1, 3), np.int64)")
        numbers = f"np.arange(1, {name}.size + 1).astype(np.int32).reshape({name}.shape)"
        w.line(f"{self.track(name)} = {numbers}")

    def read(self, at: ElementAccess, text: str, otherwise: str, w: Writer) -> None:
        if is_tensor(at.value.type) and (numbers := self.of(w.name(at.value))):
            self._touch(at, READ, self._stamps, numbers, w)

    def write(self, at: ElementAccess, source: str, w: Writer) -> None:
        if at.value is not self._tensor:
            super().write(at, "0", w)
        elif numbers := self.of(w.name(at.value)):
            self._touch(at, WRITE, self._stamps, numbers, w)

    def declared(self, value: SSAValue, name: str, w: Writer) -> None:
        op = w.place.op
        if is_tensor(value.type) and has_own_emitter(op) and not rule_of(op, MakesCall):
            super().declared(value, name, w)

    def derive(self, text: str, template: str, sources: Sequence[str], w: Writer) -> str:
        """What a body computes is the iteration's own. A copy of its output is not, yet."""
        op = w.place.op
        is_softmax = rule_of(op, CombinesFloats) and any(map(is_tensor, op.operand_types))
        computes = (structured(op) or is_softmax) and template != "{}.copy()"
        return text if computes or w.lanes else super().derive(text, template, sources, w)

    def after(self, op: Operation, w: Writer) -> None:
        if picks_a_whole_value(op) and is_tensor(op.results[0].type):
            condition, *choices = w.names(op.operands)
            template = f"({{}} if {condition} else {{}})"
            text = self.derive(template.format(*choices), template, choices, w)
            if numbers := self.of(text):
                self.set(op.results[0], numbers, w)

    def companions(self, names: Sequence[str], is_native: bool, w: Writer) -> dict[str, str]:
        numbers = super().companions(names, is_native, w)
        return numbers and numbers | {self._stamps: self._stamps}
