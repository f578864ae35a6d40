"""Finds an access outside its buffer, through a `reinterpret_cast` that reaches there.

Such a cast is no fault yet. It gives a memref that *overhangs*: it has the right sizes and strides,
but a stand-in for its array, since NumPy cannot hold the real one. A view of it that lies inside
the buffer is an ordinary memref again. An access first gets a memref for just what it touches.
"""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.traits import IsTerminator

from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, is_tensor, shape_of
from ...semantics.definedness import Allocates
from ...semantics.functions import MakesCall
from ...semantics.table import rule_of
from ..codegen.emitters import FOREIGN, accessed_operands, emitter_of, has_own_emitter
from ..codegen.hooks import Sanitizer
from ..codegen.outlining import free_values
from ..codegen.writer import Writer, tuple_of
from .observed import prints

_REASON = "access outside the buffer"


def overhanging_values(ops: Iterable[Operation]) -> set[SSAValue]:
    """The memrefs that may overhang. A module without any needs no `Overhangs`."""
    ops = list(ops)
    pending: list[SSAValue] = [op.results[0] for op in ops if (emitter_of(op) or FOREIGN).overhangs]
    found = set(pending)
    while pending:
        for use in pending.pop().uses:
            user = use.operation
            if user.has_trait(IsTerminator) or rule_of(user, MakesCall):
                # Nearly any memref may receive it.
                return {value for op in ops for value in _memrefs_given_by(op)}
            new = set(_memrefs_given_by(user)) - found
            found |= new
            pending += new
    return found


def _memrefs_given_by(op: Operation) -> list[SSAValue]:
    if rule_of(op, Allocates):
        return []
    arguments = [each for region in op.regions for block in region.blocks for each in block.args]
    return [value for value in (*op.results, *arguments) if is_memref(value.type)]


class Overhangs(Sanitizer):
    """It comes early, so that `Undefined` and `Races` see the memref that an access really uses."""

    follows_values = False

    def __init__(self, values: set[SSAValue]) -> None:
        self._values = values
        self._replaced: dict[Operation, tuple[SSAValue, str]] = {}
        """The memref that an access was given, and its own variable."""

    def needs_python(self, nest: Operation, w: Writer) -> str | None:
        names = w.names(value for value in free_values(nest) if value in self._values)
        return " or ".join(f"{name}.overhangs" for name in dict.fromkeys(names)) or None

    def entering_compiled_code(self, values: Iterable[SSAValue], w: Writer) -> None:
        for value in values:
            if value in self._values:
                w.line(f"{w.name(value)}.require_inside()")

    def before(self, op: Operation, w: Writer) -> None:
        if w.is_native or w.lanes:
            return
        if structured(op) is not None or any(map(is_tensor, op.result_types)):
            touched = [value for value in free_values(op) if value in self._values]
        else:
            touched = [value for value in accessed_operands(op, w) if value in self._values]
        emitter = emitter_of(op) or FOREIGN
        for value in dict.fromkeys(touched):
            name = w.name(value)
            if emitter.position is not None:
                self._narrow(op, value, emitter.position(op, w), w)
            elif emitter.rows is not None:
                self._replace(op, value, f"{name}.first_rows({emitter.rows(op, w)})", w)
            elif _touches_all(op, value, w):
                span = f"{name}.own_span()"
                self._require(f"not {name}.overhangs", span, name, w)
            elif not op.regions or structured(op) is not None:
                w.line(f"{name}.require_inside()")

    def _narrow(self, op: Operation, value: SSAValue, position: list[str], w: Writer) -> None:
        name, indices = w.name(value), tuple_of(position)
        holds = f"not {name}.overhangs or {name}.has_element({indices})"
        self._require(holds, f"{name}.element_span({indices})", name, w)
        self._replace(op, value, f"{name}.element({indices}, {w.unit.keeps_going})", w)

    def _require(self, holds: str, span: str, name: str, w: Writer) -> None:
        detail = "bytes {start} to {end} of a buffer of {size} bytes"
        size = f"{name}.buffer.bytes.size"
        w.check(holds, "bounds", _REASON, detail, start=f"{span}[0]", end=f"{span}[1]", size=size)

    def _replace(self, op: Operation, value: SSAValue, part: str, w: Writer) -> None:
        """Until the op has run, the value is `part` if it overhangs."""
        name, variable = w.name(value), w.fresh("part")
        self._replaced[op] = value, name
        w.assign([variable], [name])
        w.alias(value, variable)
        with w.under(f"if {name}.overhangs:"):
            w.line(f"{variable} = {part}")
            for sanitizer in w.unit.sanitizers:
                sanitizer.settled([value], w)

    def after(self, op: Operation, w: Writer) -> None:
        if op in self._replaced:
            w.alias(*self._replaced.pop(op))


def _touches_all(op: Operation, value: SSAValue, w: Writer) -> bool:
    """Whether the op is sure to access each element of this memref."""
    if (view := structured(op)) is None:
        is_ours = has_own_emitter(op) and not rule_of(op, MakesCall)
        return prints(op, w) or (is_ours and value in accessed_operands(op, w))
    # An empty loop, or an argument that the body ignores, would touch nothing.
    if value not in op.operands or shape_of(value.type) is None:
        return False
    number = list(op.operands).index(value)
    loops = {each.position for each in view.maps[number].results if isinstance(each, AffineDimExpr)}
    is_used = number >= len(view.inputs) or view.body.args[number].first_use is not None
    return is_used and len(loops) == len(view.maps[number].results) == len(view.iterators)
