"""What MLIR's ops allocate and observe. `affine.py` and `vector.py` add those of their dialects."""

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ...dialects.types import is_memref, is_shaped
from ..definedness import (
    DECIDES,
    DIVISOR,
    AccessesElement,
    Allocates,
    Elementwise,
    EndsStackBuffers,
    IsPoison,
    Observation,
    Observes,
    Prints,
    ReadOnlyWith,
    ReadsNoElements,
    indices_among,
)
from ..integer_ops import INTEGER_OPERATIONS
from ..table import add_rule, rule


def _has_no_contents(variable: Operation) -> bool:
    return isinstance(variable.properties.get("initial_value"), UnitAttr)


def _copies_nothing(op: Operation) -> bool:
    return not any(map(is_shaped, op.operand_types))


add_rule(Allocates("tensor"), "tensor.empty")
add_rule(Allocates("tensor", _copies_nothing), "bufferization.alloc_tensor")
add_rule(Allocates("heap"), "memref.alloc memref.realloc")
add_rule(Allocates("heap", is_uninitialized=False), "bufferization.clone")
add_rule(Allocates("stack"), "memref.alloca")
add_rule(Allocates("global", _has_no_contents), "memref.global")
add_rule(EndsStackBuffers(), "func.func memref.alloca_scope")
add_rule(ReadOnlyWith("constant"), "memref.global")
add_rule(ReadOnlyWith("read_only"), "bufferization.to_buffer")

add_rule(AccessesElement(0, "read"), "memref.load affine.load")
add_rule(AccessesElement(1, "write"), "memref.store affine.store")
add_rule(AccessesElement(1, "atomic"), "memref.atomic_rmw")
add_rule(AccessesElement(0, "atomic"), "memref.generic_atomic_rmw")

add_rule(Prints(), "vector.print printf.")
add_rule(IsPoison(), "ub.poison")
add_rule(
    Elementwise(),
    "arith. complex. index. math. vector.fma",
    "affine.apply affine.min affine.max affine.delinearize_index affine.linearize_index",
)
add_rule(
    ReadsNoElements(),
    "tensor.dim tensor.rank memref.dim memref.rank check.holds",
    "memref.extract_strided_metadata bufferization.dealloc",
)


@rule(Observes, "check. plan. builtin. tensor.from_elements memref.prefetch affine.prefetch")
def nothing(op: Operation) -> list[Observation]:
    """Its indices are only data, or a hint."""
    return []


@rule(Observes, "affine.store memref.store memref.atomic_rmw tensor.insert tensor.splat")
def after_the_data(op: Operation) -> list[Observation]:
    """The first operand is what it stores, even if that is an index."""
    return indices_among(op.operands[1:])


_DIVISIONS = [name for name, what in INTEGER_OPERATIONS.items() if "div" in what or "rem" in what]


@rule(Observes, *_DIVISIONS)
def divisor(op: Operation) -> list[Observation]:
    """An undefined divisor may be zero."""
    return [Observation(op.operands[1], DIVISOR)]


def _operand(number: int, role: str) -> Observes:
    return Observes(lambda op: [Observation(op.operands[number], role)])


add_rule(_operand(0, "is the condition of an assert"), "cf.assert")
add_rule(_operand(0, DECIDES), "scf.condition")
add_rule(_operand(1, "is a size"), "memref.reshape tensor.reshape")
add_rule(_operand(1, "is an index"), "tensor.gather")
add_rule(_operand(2, "is an index"), "tensor.scatter")


@rule(Observes, "scf.parallel")
def bounds(op: Operation) -> list[Observation]:
    """The last operands start its reductions."""
    count = len(op.operands) - len(op.results)
    return [Observation(value, DECIDES) for value in op.operands[:count]]


@rule(Observes, "bufferization.dealloc")
def ownership(op: Operation) -> list[Observation]:
    """Each condition decides whether a buffer is freed."""
    conditions = (value for value in op.operands if not is_memref(value.type))
    return [Observation(value, "decides a dealloc") for value in conditions]
