"""Finds a use of a buffer after its end, and a dealloc of what cannot be freed.

A buffer ends with a dealloc, or if it is on the stack with its function or `alloca_scope`. A tensor
ends with the buffer in which it lives. `Buffer.freed` numbers the note that tells what ended it.
"""

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from ...diagnostics.diagnostic import symbol_around
from ...dialects.types import is_memref, is_shaped, width_of
from ...semantics.buffer_effects import BufferEffects
from ...semantics.buffer_rules import describe
from ...semantics.definedness import EndsStackBuffers, allocates_on
from ...semantics.flow import exit_blocks
from ...semantics.functions import MakesCall, function_of
from ...semantics.table import rule_of
from ..codegen.buffered import VIEW_OPS
from ..codegen.emitters import accessed_operands, emitter_of, has_own_emitter
from ..codegen.hooks import Sanitizer
from ..codegen.ownership import IGNORE_ELEMENTS
from ..codegen.writer import Writer
from ..dtypes import storage_name
from ..ops.foreign import released_operands
from ..reports import Place
from .observed import accesses_nothing


def can_end_a_buffer(op: Operation) -> bool:
    """Whether a module with this op needs the checks."""
    if (emitter := emitter_of(op)) is not None and emitter.ends_buffers:
        return True
    return _frees(op) is not None or _leaves_its_scope(op) or bool(released_operands(op))


def _frees(op: Operation) -> Callable[[Operation, Writer], str] | None:
    emitter = emitter_of(op)
    return None if emitter is None else emitter.frees


def _leaves_its_scope(op: Operation) -> bool:
    """Whether the op is an alloca, in a scope that gives something other than numbers."""
    scope = op.parent_op() if allocates_on(op, "stack") else None
    while scope is not None and not rule_of(scope, EndsStackBuffers):
        scope = scope.parent_op()
    exits = (block.last_op for block in (exit_blocks(scope) if scope else ()))
    types = (type for each in exits if each for type in each.operand_types)
    return any(is_shaped(type) or not (width_of(type) or storage_name(type)) for type in types)


class Lifetime(Sanitizer):
    """Checks an op's buffers once, before it starts, so that a failed op does nothing."""

    follows_values = False

    def before(self, op: Operation, w: Writer) -> None:
        if (buffers := _frees(op)) is not None:
            _require_freeable(buffers(op, w), w)
        elif freed := released_operands(op):
            _require_freeable(f"[{', '.join(f'{name}.buffer' for name in w.names(freed))}]", w)
        else:
            memrefs = [each for each in accessed_operands(op, w) if is_memref(each.type)]
            require_live([*memrefs, *_tensors_read(op, w)], w, unless=accesses_nothing(op, w))
        if (call := rule_of(op, MakesCall)) is not None and call.first_argument:
            # A function of the program checks its own accesses, but an external one cannot.
            is_ours = f"getattr({w.name(op.operands[0])}, '__globals__', None) is globals()"
            require_live((each for each in op.operands if is_memref(each.type)), w, unless=is_ours)

    def leaving(self, terminator: Operation, w: Writer) -> None:
        """A tensor that is copied on its way out is read."""
        ownership, place = w.unit.ownership, w.place
        w.place = Place(terminator, place.loops)
        buffered = [
            each for each in enumerate(terminator.operands) if each[1] in ownership.buffered.tensors
        ]
        require_live(
            (tensor for index, tensor in buffered if ownership.must_copy(terminator, index)), w
        )
        w.place = place

    def allocated(self, value: SSAValue, is_initialized: bool, w: Writer) -> None:
        if _leaves_its_scope(op := w.place.op) and (scope := w.scope):
            is_function = function_of(scope.op) is not None
            end = f"@{symbol_around(op)} returned" if is_function else "its alloca_scope ended"
            note = w.unit.reporter.add_note(op, f"the buffer was on the stack, until {end}")
            w.line(f"{scope.buffers}[{w.name(value)}.buffer] = {note}")

    def native_arguments(self, value: SSAValue, w: Writer) -> dict[str, str]:
        return {f"{w.name(value)}_freed": _freed(value, w)}


def _tensors_read(op: Operation, w: Writer) -> Sequence[SSAValue]:
    """Those in buffers. To hand a tensor on, or to make a view of it, is not to read it."""
    ownership = w.unit.ownership
    if not ownership.buffered.tensors or op.name in IGNORE_ELEMENTS:
        return ()
    hands_on = op.name in VIEW_OPS or _names_the_buffer(op) or ownership.hands_on(op)
    return [
        operand
        for index, operand in enumerate(op.operands)
        if operand in ownership.buffered.tensors
        and (not hands_on or ownership.must_copy(op, index))
    ]


def _names_the_buffer(op: Operation) -> bool:
    """Whether it gives a memref for the memory of a tensor."""
    describe(op, effects := BufferEffects(op))
    return has_own_emitter(op) and any(is_memref(view.type) for view in effects.views)


def _freed(value: SSAValue, w: Writer) -> str:
    if w.is_native:
        return f"{w.name(value)}_freed"
    return (
        f"{w.name(value)}.buffer.freed"
        if is_memref(value.type)
        else f"aliases.freed({w.name(value)})"
    )


def require_live(values: Iterable[SSAValue], w: Writer, unless: str | None = None) -> None:
    """Check that none of these memrefs and tensors has ended, `unless` a condition holds."""
    if flags := list(dict.fromkeys(_freed(value, w) for value in values)):
        are_live = " and ".join(f"not {flag}" for flag in flags)
        if unless is not None:
            are_live += f" or {unless}"
        lanes = w.lanes
        if lanes and lanes.failures is None:
            # The body has no other check, so one for all of its iterations will do.
            w.lanes = None
            are_live += f" or not np.any({lanes.mask})" if lanes.mask else ""
        w.check(are_live, "lifetime", "use after dealloc", note=" or ".join(flags))
        w.lanes = lanes


def _require_freeable(buffers: str, w: Writer) -> None:
    freed = f"max([buffer.freed for buffer in {buffers}], default=0)"
    w.check(f"not {freed}", "lifetime", "buffer is deallocated twice", note=freed)
    is_on_heap = f"all([buffer.can_be_freed for buffer in {buffers}])"
    w.check(is_on_heap, "lifetime", "buffer is a global or lives on the stack")
