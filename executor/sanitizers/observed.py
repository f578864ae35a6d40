"""What a run observes: by the rules in `semantics/definedness.py`, and by what it prints."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.ir import Operation, SSAValue

from ...dialects.check import RequireOp
from ...dialects.mlir.structured import structured
from ...dialects.types import element_type_of, is_memref
from ...semantics.definedness import (
    DIVISOR,
    MASK,
    AccessesElement,
    Elementwise,
    Observation,
    Observes,
    Prints,
    observations_of,
)
from ...semantics.functions import MakesCall, callee_name
from ...semantics.table import rule_of
from ..codegen.emitters import emitter_of, has_own_emitter
from ..codegen.writer import Writer
from ..runtime.runner_library import RUNNER_FUNCTIONS, RunnerFunction


def is_elementwise(op: Operation) -> bool:
    """Whether each element of the op's results comes from the same element of each operand."""
    emitter = emitter_of(op)
    return rule_of(op, Elementwise) is not None or (emitter is not None and emitter.elementwise)


def splits_elements(op: Operation) -> bool:
    """Whether, with this op in a module, each byte of its buffers needs a record of its own."""
    emitter = emitter_of(op)
    return emitter is not None and emitter.splits_elements


def changes_element_size(op: Operation) -> bool:
    """Whether the op gives a view of which one element can cover several of its buffer."""
    if splits_elements(op):
        return True
    if not (op.operands and op.results and has_own_emitter(op)) or rule_of(op, MakesCall):
        return False
    source, view = op.operands[0].type, op.results[0].type
    is_view = is_memref(source) and is_memref(view)
    # A memref of vectors is accessed lane by lane.
    source_lane, view_lane = (element_type_of(element_type_of(each)) for each in (source, view))
    return is_view and source_lane != view_lane


def external_callee(op: Operation, w: Writer) -> str | None:
    """The name of the function without a body that the op calls."""
    name = callee_name(op) if rule_of(op, MakesCall) else None
    return name if name is not None and w.unit.functions[name].is_declaration else None


def runner_function(op: Operation, w: Writer) -> RunnerFunction | None:
    """The function of MLIR's runner library that the op calls."""
    name = external_callee(op, w)
    return None if name is None or name in w.unit.externals else RUNNER_FUNCTIONS.get(name)


def prints(op: Operation, w: Writer) -> bool:
    """Whether the op prints the elements of its operands."""
    function = runner_function(op, w)
    if function is not None:
        return function.does == "print"
    return rule_of(op, Prints) is not None and has_own_emitter(op)


def observed_by(op: Operation) -> Sequence[Observation]:
    """An op that runs as a user's function observes only what a rule of its own says."""
    if rule_of(op, Observes) or op.successors:
        return observations_of(op)
    return observations_of(op) if has_own_emitter(op) and not is_elementwise(op) else ()


def accesses_nothing(op: Operation, w: Writer) -> str | None:
    """For an access with masks, the condition that they set no lane."""
    masks = [each.value for each in observed_by(op) if each.role == MASK]
    return f"not ({' & '.join(w.names(masks))}).any()" if masks else None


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
    access = rule_of(op, AccessesElement)
    reads = isinstance(op, tensor.ExtractOp) or (access is not None and access.how == "read")
    return reads or bool(_divisors(op))


def divisors_of(op: Operation) -> Sequence[SSAValue]:
    """The operands of a structured op by which its body divides."""
    if (view := structured(op)) is None:
        return ()
    divisors = {value for inner in view.body.ops for value in _divisors(inner)}
    rows = zip(op.operands, view.body.args, strict=False)
    return [operand for operand, argument in rows if argument in divisors]


def _divisors(op: Operation) -> list[SSAValue]:
    return [each.value for each in observed_by(op) if each.role == DIVISOR]
