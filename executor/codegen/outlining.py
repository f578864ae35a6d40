"""Writes an op as a function of its own: for Numba, or where Python could not nest it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from xdsl.ir import Operation, SSAValue

from ...dialects.types import element_type_of, is_memref, is_shaped, width_of

if TYPE_CHECKING:
    from .writer import Writer


def free_values(op: Operation) -> list[SSAValue]:
    """What an op and the ops inside it read from outside."""
    inside: set[SSAValue] = {value for block in op.walk_blocks() for value in block.args}
    inside.update(result for inner in op.walk() for result in inner.results)
    used = (operand for inner in op.walk() for operand in inner.operands)
    return [value for value in dict.fromkeys(used) if value not in inside]


def arguments_for(values: Iterable[SSAValue], w: "Writer", *, is_native: bool) -> dict[str, str]:
    """The parameters through which an outlined function gets these values, and what to pass."""
    arguments: dict[str, str] = {}
    for value in values:
        if (name := w.name(value)).isidentifier() and name not in ("True", "False"):
            arguments[name] = w.array(value) if is_native else name
            is_buffered = value in w.unit.ownership.buffered.tensors
            if is_native and (is_memref(value.type) or is_buffered):
                for sanitizer in w.unit.sanitizers:
                    arguments |= sanitizer.native_arguments(value, w)
    return arguments


def outline(
    op: Operation,
    w: "Writer",
    emit: "Callable[[Writer], None]",
    work: str | None = None,
    given: Sequence[str] = (),
) -> None:
    """Write `op` as a function of its own: a nest for Numba, if `work` estimates its steps.

    With `given`, it starts from these variables, and takes none of the op's operands.
    """
    inner = w.nested(is_native=work is not None)
    arguments = {name: name for name in (*given, *(each.name for each in w.place.loops))}
    if w.scope and not inner.is_native:
        inner.scope, arguments[w.scope.buffers] = w.scope, w.scope.buffers
    for index in () if given else range(len(op.operands)):
        if w.unit.ownership.must_copy(op, index):
            name = inner.taken[op, index] = w.let("copy", w.take(op, index))
            arguments[name] = name
    arguments |= arguments_for(free_values(op), w, is_native=inner.is_native)
    for sanitizer in w.unit.sanitizers:
        arguments |= sanitizer.companions(list(arguments), inner.is_native, w)
    function = w.unit.fresh("nest" if inner.is_native else op.name.partition(".")[2])
    with inner.under(f"def {function}({', '.join(arguments)}):"):
        emit(inner)
        names = inner.names(op.results)
        results = [w.alias(each, w.fresh(each.name_hint)) for each in op.results]
        returned = dict(zip(results, names, strict=True))
        for sanitizer in w.unit.sanitizers:
            returned |= sanitizer.returned(names, results, w)
        inner.line(f"return {', '.join(returned.values())}".rstrip())
    w.unit.definitions.append(inner.lines)
    if work is not None:
        w.unit.nests.append(function)
        function = f"{function}.sized({work})"
    call = f"{function}({', '.join(arguments.values())})"
    w.line(f"{', '.join(returned)} = {call}" if returned else call)
    for result in op.results if inner.is_native else ():
        if not is_shaped(result.type) and not width_of(element_type_of(result.type)):
            # Numba returns every float as a Python float.
            w.line(f"{w.name(result)} = {w.dtype(result.type)}({w.name(result)})")
