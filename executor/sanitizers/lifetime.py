"""Finds a use of a buffer after its dealloc, and a dealloc of what cannot be freed."""

from xdsl.ir import Operation, SSAValue

from ...dialects.mlir.bufferization import DeallocOp
from ...dialects.types import is_memref
from ..codegen.hooks import Sanitizer
from ..codegen.writer import Writer
from ..ops.memref import buffers_to_free
from ..registry import accessed_operands

FREEING_OPS = ("memref.dealloc", "memref.realloc", "bufferization.dealloc")


class Lifetime(Sanitizer):
    """Checks an op's buffers once, before it starts, so that a failed op does nothing."""

    def before(self, op: Operation, w: Writer) -> None:
        if isinstance(op, DeallocOp):
            each = f"for buffer in {buffers_to_free(op, w)}"
            _require_freeable(
                f"not any(buffer.freed {each})", f"all(buffer.can_be_freed {each})", w
            )
        elif op.name in FREEING_OPS:
            buffer = f"{w.name(op.operands[0])}.buffer"
            _require_freeable(f"not {buffer}.freed", f"{buffer}.can_be_freed", w)
        elif memrefs := [each for each in accessed_operands(op, w) if is_memref(each.type)]:
            flag = "not {}_freed" if w.is_native else "not {}.buffer.freed"
            are_live = " and ".join(map(flag.format, dict.fromkeys(w.names(memrefs))))
            w.check(are_live, "lifetime", "use after dealloc")

    def native_arguments(self, value: SSAValue, w: Writer) -> dict[str, str]:
        return {f"{w.name(value)}_freed": f"{w.name(value)}.buffer.freed"}


def _require_freeable(is_live: str, is_on_heap: str, w: Writer) -> None:
    w.check(is_live, "lifetime", "buffer is deallocated twice")
    w.check(is_on_heap, "lifetime", "buffer is a global or lives on the stack")
