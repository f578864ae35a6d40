"""Writes an op as a function of its own: for Numba, or where Python could not nest it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from ...dialects.types import element_type_of, is_memref, is_shaped, width_of

if TYPE_CHECKING:
    from .writer import Writer


def free_values(op: Operation) -> list[SSAValue]:
    """What an op and the ops inside it read from outside."""
    if op.get_trait(IsolatedFromAbove):
        return []  # A function with many loops of branches is spared a walk for each.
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


class Outlined(NamedTuple):
    """A function that has been written for an op."""

    function: str
    arguments: str
    targets: str
    """The variables for what it returns. The op's results have their names already."""


def define_function(
    op: Operation,
    w: "Writer",
    emit: "Callable[[Writer], None]",
    given: Sequence[str] = (),
    *,
    is_native: bool,
) -> Outlined:
    """With `given`, it starts from these variables, and takes none of the op's operands."""
    inner = w.nested(is_native=is_native)
    arguments = {name: name for name in (*given, *(each.name for each in w.place.loops))}
    if w.scope and not is_native:
        inner.scope, arguments[w.scope.buffers] = w.scope, w.scope.buffers
    for index in () if given else range(len(op.operands)):
        if w.unit.ownership.must_copy(op, index):
            name = inner.taken[op, index] = w.let("copy", w.take(op, index))
            arguments[name] = name
    arguments |= arguments_for(free_values(op), w, is_native=is_native)
    for sanitizer in w.unit.sanitizers:
        arguments |= sanitizer.companions(list(arguments), is_native, w)
    function = w.unit.fresh("nest" if is_native else op.name.partition(".")[2])
    with inner.under(f"def {function}({', '.join(arguments)}):"):
        emit(inner)
        names = inner.names(op.results)
        results = [w.alias(each, w.fresh(each.name_hint)) for each in op.results]
        returned = dict(zip(results, names, strict=True))
        for sanitizer in w.unit.sanitizers:
            returned |= sanitizer.returned(names, results, w)
        inner.line(f"return {', '.join(returned.values())}".rstrip())
    w.unit.definitions.append(inner.lines)
    if is_native:
        w.unit.nests.append(function)
    return Outlined(function, ", ".join(arguments.values()), ", ".join(returned))


def outline(
    op: Operation,
    w: "Writer",
    emit: "Callable[[Writer], None]",
    method: str | None = None,
    given: Sequence[str] = (),
) -> None:
    """Write `op` as a function of its own: a nest for Numba, if it has a `method` of `Nest`."""
    function, arguments, targets = define_function(op, w, emit, given, is_native=bool(method))
    call = f"{function}.{method}({arguments})" if method else f"{function}({arguments})"
    w.line(f"{targets} = {call}" if targets else call)
    if method:
        restore_floats(op.results, w)


def restore_floats(values: Iterable[SSAValue], w: "Writer") -> None:
    """Numba returns every float as a Python float."""
    for value in values:
        if not is_shaped(value.type) and not width_of(element_type_of(value.type)):
            w.line(f"{w.name(value)} = {w.dtype(value.type)}({w.name(value)})")
