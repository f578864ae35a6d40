"""Which operands an op observes: those that must be defined, since they decide what it does."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ...dialects.check import RequireOp
from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref
from ...semantics.flow import edges_of
from ...semantics.integer_ops import integer_operation
from ..codegen.writer import Writer
from ..registry import emitter_of, has_own_emitter
from ..runtime.printing import RUNNER_FUNCTIONS
from . import vector_lanes

PRINTED, DIVISOR = "is printed", "is a divisor"
_ARITHMETIC = ("arith.", "complex.", "index.", "math.")
_INDEX, _SIZE = "is an index or a size", "is a size"
_DECIDES = "decides the control flow"

_BY_POSITION = {
    "cf.assert": {0: "is the condition of an assert"},
    "memref.reshape": {1: _SIZE},
    "tensor.gather": {1: "is an index"},
    "tensor.reshape": {1: _SIZE},
    "tensor.scatter": {2: "is an index"},
}
_FIRST_IS_DATA = (
    *("affine.store", "memref.store", "memref.atomic_rmw", "tensor.insert", "tensor.splat"),
    *("vector.insert", "vector.broadcast"),
)
_ONLY_DATA = (
    *("check.", "plan.", "func.", "linalg.", "tensor.from_elements", "tensor.yield"),
    *("affine.yield", "scf.yield", "scf.reduce", "memref.atomic_yield", "memref.alloca_scope"),
    *("vector.from_elements", "vector.yield", "vector.reduction", "vector.multi_reduction"),
    *("vector.contract", "vector.outerproduct", "memref.prefetch", "affine.prefetch"),
    *("vector.create_mask", "builtin."),
)


def is_elementwise(op: Operation) -> bool:
    """Whether each element of the op's results comes from the same element of each operand."""
    emitter = emitter_of(op)
    return op.name.startswith(_ARITHMETIC) or (emitter is not None and emitter.elementwise)


def external_callee(op: Operation, w: Writer) -> str | None:
    """The name of the function without a body that the op calls."""
    if op.name == "func.call" and isinstance(callee := op.properties["callee"], SymbolRefAttr):
        name = callee.string_value()
        return name if w.unit.functions[name].is_declaration else None
    return None


def prints(op: Operation, w: Writer) -> bool:
    """Whether the op prints the elements of its operands."""
    name = external_callee(op, w) or ""
    is_ours = name in RUNNER_FUNCTIONS and name not in w.unit.externals
    return op.name == "vector.print" or (is_ours and "Shape" not in name)


def about_to_run(op: Operation, w: Writer) -> Operation | None:
    """The op whose operands are observed here. That is before the first of its checks.

    An undefined index or divisor is the cause of whatever those would find.
    """
    target = op.guarded_op() if isinstance(op, RequireOp) else op
    if isinstance(op.prev_op, RequireOp) and op.prev_op.guarded_op() is target:
        return None
    return target if target and all(map(w.is_named, target.operands)) else None


def subject_of(op: Operation, operand: SSAValue) -> str:
    """What a report calls the operand."""
    if operand.name_hint:
        return f"%{operand.name_hint}"
    operands = list(op.operands)
    # Only the mask of a `vector.mask` around the op is no operand of its own.
    return f"operand {operands.index(operand)}" if operand in operands else "the mask"


def observes_in_a_body(op: Operation) -> bool:
    """Whether a body that runs on whole arrays must keep the op, though nothing uses its result."""
    return _is_division(op) or op.name in ("tensor.extract", "memref.load", "affine.load")


def divisors_of(op: Operation) -> Sequence[SSAValue]:
    """The operands of a structured op by which its body divides."""
    if (view := structured(op)) is None:
        return ()
    divisors = {each.operands[1] for each in view.body.ops if _is_division(each)}
    rows = zip(op.operands, view.body.args, strict=False)
    return [operand for operand, argument in rows if argument in divisors]


def _is_division(op: Operation) -> bool:
    operation = integer_operation(op) or ""
    return "div" in operation or operation.startswith("rem")


def observed_operands(op: Operation, w: Writer) -> Sequence[tuple[SSAValue, str]]:
    """Each with what it does there, in words."""
    operands = op.operands
    if prints(op, w):
        return [(value, PRINTED) for value in operands]
    if is_elementwise(op):
        return [(operands[1], DIVISOR)] if _is_division(op) else []
    if op.name in _BY_POSITION:
        return [(operands[number], role) for number, role in _BY_POSITION[op.name].items()]
    if op.name == "bufferization.dealloc":
        return [(value, "decides a dealloc") for value in operands if not is_memref(value.type)]
    if op.name == "scf.condition":
        return [(operands[0], _DECIDES)]
    if op.name == "vector.mask":
        # The op inside observes the mask, if it accesses memory.
        return []
    if op.name.startswith(_ONLY_DATA) or not (has_own_emitter(op) or op.name.startswith("cf.")):
        return []
    if op.name in ("scf.parallel", "affine.parallel") or edges_of(op):
        steering = (operands[number] for number in _steering(op))
        return [(value, _DECIDES) for value in steering if not is_memref(value.type)]
    found = [
        (value, _INDEX)
        for value in operands[1 if op.name in _FIRST_IS_DATA else 0 :]
        if isinstance(value.type, IndexType)
    ]
    if op.name.startswith("vector."):
        if op.name == "vector.transfer_read" and isinstance(op.padding.type, IndexType):  # pyright: ignore
            found.pop()
        found += vector_lanes.observed_vectors(op)
    return found


def _steering(op: Operation) -> Sequence[int]:
    """The operands of a loop or branch that it does not just hand on."""
    if op.name == "scf.parallel":
        return range(len(op.operands) - len(op.results))
    handed_on = {
        number
        for edge in edges_of(op)
        if edge.source is None or op.successors
        for number in range(edge.start, edge.start + len(edge.moves))
    }
    return [number for number in range(len(op.operands)) if number not in handed_on]
