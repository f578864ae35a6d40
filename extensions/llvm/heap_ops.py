"""The few ops through which a raised program reaches the `Heap`. No user's file has them."""

import sys
from typing import Any

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, OpTraits

from ...executor.extending import ElementAccess, LimitReached, Place, Writer, emits, unsupported
from ...semantics import CheckedByRun, Gap, Observation, Observes, Unspecified
from ...verifiers import attach, needs_no_checks
from .code import CoreBuilder, Leaves, number_of
from .heap import Heap
from .printf import BadFormat, formatted

_NAMES = """addresses copy depth describe elements forget frees freeze origin place_loosely pop
    print push refused require static unranked whole"""
_CLASSES: dict[str, type[Operation]] = {
    name: type(f"Heap_{name}", (Operation,), {"name": f"heap.{name}", "traits": OpTraits(tuple)})
    for name in _NAMES.split()
}
needs_no_checks(*_CLASSES.values())
attach(_CLASSES["require"], CheckedByRun("bounds", "whether the pointer is valid and aligned"))
attach(_CLASSES["whole"], CheckedByRun("lifetime", "whether the pointer starts an allocation"))
attach(_CLASSES["unranked"], CheckedByRun("bounds", "what the descriptor points to"))
attach(_CLASSES["copy"], CheckedByRun("shape", "whether the two shapes agree"))


def _observe(names: str, role: str, count: int | None = None) -> None:
    """The first `count` operands of these ops must be defined."""

    def rule(op: Operation) -> list[Observation]:
        return [Observation(value, role) for value in op.operands[:count]]

    for name in names.split():
        attach(_CLASSES[name], Observes(rule))


def _always(*operands: object) -> bool:
    return True


def _hidden_state(op: Operation) -> list[Gap]:
    if "is_variable" not in op.properties:
        return []
    return [Gap("uses a global whose contents cannot be compared", (0,), _always)]


attach(_CLASSES["static"], Unspecified(_hidden_state))
_observe("require", "is an address", 1)
_observe("whole unranked pop", "is an address")
_observe("print", "is printed")


def heap_op(
    code: CoreBuilder, name: str, operands: Leaves, /, *types: Attribute, **properties: Attribute
) -> Leaves:
    made = _CLASSES[name].create(operands=operands, result_types=types, properties=properties)
    return code.add(made).results


def _heap(op: Operation, w: Writer) -> str:
    """The variable of the module's heap. It is made anew when the globals are."""
    module = op.get_toplevel_object()
    assert isinstance(module, Operation)
    if module not in w.unit.global_names:
        name = w.unit.global_names[module] = w.unit.fresh("HEAP")
        w.unit.definitions.append([(f"{name} = {w.unit.bind('new_heap', Heap)}()", Place(op, ()))])
    return w.unit.global_names[module]


def _call(op: Operation, method: str, w: Writer, *more: str) -> str:
    return f"{_heap(op, w)}.{method}({', '.join([*w.names(op.operands), *more])})"


def _define_all(op: Operation, call: str, w: Writer) -> None:
    names = [w.fresh("heap") for _ in op.results]
    w.line(f"{', '.join(names)} = {call}" if names else call)
    for result, name in zip(op.results, names, strict=True):
        w.define(result, f"({name})")


def _text_of(op: Operation, name: str) -> str:
    text = op.properties[name]
    assert isinstance(text, StringAttr)
    return text.data


@emits(
    "heap.addresses heap.depth heap.describe heap.forget heap.frees heap.place_loosely heap.push"
)
def plain_call(op: Operation, w: Writer) -> None:
    _define_all(op, _call(op, op.name.removeprefix("heap."), w), w)


@emits("heap.elements heap.origin", splits_elements=True)
def view(op: Operation, w: Writer) -> None:
    dtype = w.dtype(op.results[0].type)
    _define_all(op, _call(op, op.name.removeprefix("heap."), w, dtype), w)


@emits("heap.require", native=True)
def require(op: Operation, w: Writer) -> None:
    """Its operands are a position and a count from `heap.elements`, and any address to align."""
    _, count, *address = w.names(op.operands)
    w.check(f"{count} >= 0", "bounds", "the pointer is null, or points into no allocation")
    if address:
        alignment = number_of(op, "alignment")
        past = f"{address[0]} % {alignment}"
        detail = f"it is {{bytes}} bytes past a multiple of {alignment}"
        w.check(f"{past} == 0", "layout", "the pointer is misaligned", detail, bytes=past)


def _define_if_given(op: Operation, call: str, kind: str, reason: str, w: Writer) -> None:
    given = w.let("memref", call)
    w.check(f"{given} is not None", kind, reason)
    w.define(op.results[0], f"{given} or {w.zeros(op.results[0].type)}")


@emits("heap.whole", splits_elements=True)
def whole(op: Operation, w: Writer) -> None:
    reason = "the pointer is not the start of an allocation"
    _define_if_given(op, _call(op, "whole", w), "lifetime", reason, w)


@emits("heap.unranked", splits_elements=True)
def unranked(op: Operation, w: Writer) -> None:
    rank, pointer, *width = w.names(op.operands)
    arguments = ", ".join([rank, pointer, w.dtype(op.results[0].type), *width])
    reason = "the descriptor, or the memref that it describes, is not inside an allocation"
    _define_if_given(op, f"{_heap(op, w)}.unranked({arguments})", "bounds", reason, w)


@emits("heap.copy", accesses=True)
def copy(op: Operation, w: Writer) -> None:
    """`memref.copy`, whose own rule has no words for the sizes of unranked memrefs."""
    source, target = op.operands
    are_alike = f"{w.array(source)}.shape == {w.array(target)}.shape"
    w.check(are_alike, "shape", "the source and the target differ in shape")
    with w.under(f"if {are_alike}:"):
        w.write(ElementAccess.part(target), w.read(ElementAccess.part(source)))


@emits("heap.pop", ends_buffers=True)
def pop(op: Operation, w: Writer) -> None:
    note = w.unit.reporter.add_note(op, "the buffer was on the stack, until here")
    w.line(_call(op, "pop_to", w, str(note)))


@emits("heap.static")
def static(op: Operation, w: Writer) -> None:
    _define_all(op, _call(op, "static", w, w.unit.bind("name", _text_of(op, "name"))), w)


@emits("heap.freeze", native=True)
def freeze(op: Operation, w: Writer) -> None:
    """Whatever an undefined value holds becomes its value."""
    [operand] = w.names(op.operands)
    w.define(op.results[0], w.derived(f"({operand})", "{0} * 0", operand))


@emits("heap.refused")
def refused(op: Operation, w: Writer) -> None:
    unsupported(op, _text_of(op, "reason"))


def _print(heap: Heap, is_format: bool, end: str, pointer: int, *arguments: Any) -> int:
    """The number of bytes that were written, or -1 if the call is undefined."""
    if (text := heap.string(pointer)) is None:
        return -1
    if is_format:
        try:
            text = formatted(text, arguments, heap.string)
        except BadFormat:
            return -1
        except NotImplementedError as gap:
            raise LimitReached("unsupported", f"cannot run {gap}") from None
    sys.stdout.write(text.decode(errors="backslashreplace") + end)
    return len(text) + len(end)


@emits("heap.print")
def print_string(op: Operation, w: Writer) -> None:
    end = "\n" if "ends_line" in op.properties else ""
    arguments = [_heap(op, w), str("is_format" in op.properties), repr(end), *w.names(op.operands)]
    count = w.define(op.results[0], f"{w.unit.bind('print', _print)}({', '.join(arguments)})")
    reason = (
        "a string does not end inside a live allocation, or the arguments do not fit the format"
    )
    w.check(f"{count} >= 0", "bounds", reason)
