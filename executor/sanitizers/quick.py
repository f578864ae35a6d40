"""A form of a model that is as fast as a plain run, and fails wherever a sanitizer would.

Most models are one block of ops on tensors, in which nothing undefined is ever read and nothing
can race or leak. Only a NaN can be found there. And most ops hand a NaN on, so it is enough to look
at the few values after which one could vanish. Such a function has no effects: if its quick form
fails, the sanitized one runs from the start, and gives the verdict.
"""

from collections.abc import Collection, Iterator

from xdsl.dialects import arith, cf, math, tensor
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ...dialects.mlir.structured import Structured, structured
from ...dialects.types import element_type_of, is_memref, is_shaped, is_tensor, shape_of
from ...semantics.definedness import Prints
from ...semantics.functions import MakesCall, function_of
from ...semantics.integer_ops import constant_of
from ...semantics.loops import loop_sources, racing_loops
from ...semantics.nans import CombinesFloats, KeepsNaNs
from ...semantics.table import rule_of
from ..codegen.emitters import emits, has_own_emitter
from ..codegen.writer import Writer
from .beginnings import Beginnings
from .nan import has_nan, may_make_nan

_NO_NAN = ("f4", "f6")
"""The floats of 4 and 6 bits have none."""
_TRUE_OF_NAN = ("ueq", "ugt", "uge", "ult", "ule", "une", "uno")


@irdl_op_definition
class NoNaNOp(IRDLOperation):
    """Fails if its operand holds a NaN."""

    name = "sanitize.no_nan"
    value = operand_def()


@emits(NoNaNOp.name)
def no_nan(op: NoNaNOp, w: Writer) -> None:
    w.check(f"not {w.unit.bind('has_nan', has_nan)}({w.name(op.value)})", "nan", "there is a NaN")


def quick_form(module: ModuleOp, kinds: Collection[str]) -> ModuleOp | None:
    """A copy of the module that needs no sanitizer; None if it is not such a model."""
    if not all(map(_is_model, module.ops)):
        return None
    beginnings = Beginnings(("uninitialized", "poison"), module)
    if beginnings or beginnings.open:
        return None
    quick = module.clone()
    for function in quick.ops if "nan" in kinds else ():
        _watch_nans(list(function.regions[0].block.ops))
    return quick


def _is_model(op: Operation) -> bool:
    function = function_of(op)
    if function is None or len(function.body.blocks) != 1:
        return False
    *ops, last = function.body.block.ops
    return (
        function.is_return(last)
        and any(map(structured, ops))
        and not any(is_memref(argument.type) for argument in function.args)
        and all(_is_harmless(inner) for each in ops for inner in each.walk())
    )


def _is_harmless(op: Operation) -> bool:
    """Whether the op has no effect, no race, and no NaN that gets lost."""
    types = (*op.operand_types, *op.result_types)
    if not all(is_tensor(type) or not is_shaped(type) for type in types):
        return False
    is_known = has_own_emitter(op) or op.has_trait(IsTerminator)
    if not is_known or rule_of(op, MakesCall) or rule_of(op, Prints) or racing_loops(op):
        return False
    if (view := structured(op)) is None:
        inside = (inner for inner in op.walk() if inner is not op)
        return not any(may_make_nan(each) or rule_of(each, CombinesFloats) for each in inside)
    makers = (inner for inner in op.walk() if may_make_nan(inner))
    return all(_outputs_reached(result, view) for maker in makers for result in maker.results)


def _loops(map: AffineMap) -> set[int] | None:
    """The loops of an operand of which the op visits each element, given that none is empty."""
    loops = {index.position for index in map.results if isinstance(index, AffineDimExpr)}
    return loops if len(loops) == len(map.results) else None


def _hands_on(op: Operation, index: int) -> bool:
    """Whether a NaN in this operand of an elementwise op is one in its result."""
    if isinstance(op, math.FPowIOp):
        return bool(constant_of(op.operands[1]))
    if isinstance(op, arith.SelectOp) and isinstance(test := op.cond.owner, arith.CmpfOp):
        predicate = arith.CMPF_COMPARISON_OPERATIONS[test.predicate.value.data]
        return index == 1 and predicate in _TRUE_OF_NAN and op.lhs in test.operands
    if rule_of(op, KeepsNaNs) is None:
        return False
    return not element_type_of(op.results[0].type).name.startswith(_NO_NAN)


def _yielded_as(value: SSAValue, view: Structured) -> set[int]:
    """The outputs for which an iteration yields NaN, if this value of the body is NaN."""
    outputs: set[int] = set()
    pending, seen = [value], {value}
    while pending:
        for use in pending.pop().uses:
            if (user := use.operation) is view.body.last_op:
                outputs.add(use.index)
            elif _hands_on(user, use.index) and user.results[0] not in seen:
                seen.add(user.results[0])
                pending.append(user.results[0])
    return outputs


def _outputs_reached(value: SSAValue, view: Structured) -> list[int]:
    """Those of `_yielded_as` in which no later iteration can replace the NaN."""
    split, every = len(view.inputs), set(range(len(view.iterators)))
    return [
        number
        for number in sorted(_yielded_as(value, view))
        if _loops(view.maps[split + number]) == every
        or (
            split + number < len(view.body.args)
            and number in _yielded_as(view.body.args[split + number], view)
        )
    ]


def _heirs(value: SSAValue) -> Iterator[tuple[SSAValue, int]]:
    """Each result that has a NaN if `value` has one, with the operand that `value` is there."""
    for use in value.uses:
        op, index = use.operation, use.index
        if (view := structured(op)) is not None:
            if _loops(view.maps[index]) is not None and index < len(view.body.args):
                reached = _outputs_reached(view.body.args[index], view)
                yield from ((op.results[number], index) for number in reached)
        elif op.parent is value.owner.parent and _hands_on(op, index):
            yield op.results[0], index


def _watch_nans(ops: list[Operation]) -> None:
    """Follow each NaN that an op may make as far as it surely gets, and look for it there."""
    suspects: set[SSAValue] = set()
    for op in ops:
        if (view := structured(op)) is not None:
            makers = (inner for inner in op.walk() if may_make_nan(inner))
            made = (result for maker in makers for result in maker.results)
            suspects.update(op.results[_outputs_reached(each, view)[0]] for each in made)
        elif may_make_nan(op) or rule_of(op, CombinesFloats):
            suspects.update(op.results)
        for result in (result for result in op.results if result in suspects):
            heirs = [(heir, index) for heir, index in _heirs(result) if heir.first_use]
            if not heirs:
                Rewriter.insert_op(NoNaNOp.create(operands=[result]), InsertPoint.after(op))
                continue
            # An op that computes has to be watched anyway.
            heir, index = max(heirs, key=lambda each: _computes(each[0]))
            suspects.add(heir)
            _require_iterations(heir, index)


def _computes(result: SSAValue) -> bool:
    return any(map(may_make_nan, result.owner.walk()))


def _require_iterations(heir: SSAValue, index: int) -> None:
    """An empty loop along which an operand is broadcast would lose that operand's NaN."""
    op = heir.owner
    if not isinstance(op, Operation) or (view := structured(op)) is None:
        return
    own = _loops(view.maps[index]) or set()
    for loop, (source, dimension) in enumerate(loop_sources(view)):
        if loop not in own and (shape_of(source.type) or ())[dimension] <= 0:
            zero, at = (arith.ConstantOp.from_int_and_width(n, IndexType()) for n in (0, dimension))
            length = tensor.DimOp(source, at.result)
            runs = arith.CmpiOp(length, zero, "ne")
            checks = [zero, at, length, runs, cf.AssertOp(runs, "a loop is empty")]
            Rewriter.insert_op(checks, InsertPoint.before(op))
