"""The vector ops that combine lanes. Each is a `Fold` over loops, as a contraction is."""

from collections.abc import Sequence

from xdsl.dialects import vector
from xdsl.ir import Operation, SSAValue

from ....dialects.mlir.shapes import element_of, ranked_shape
from ....dialects.mlir.vector.reductions import (
    ContractionOp,
    MultiDimReductionOp,
    OuterProductOp,
    ScanOp,
)
from ....dialects.types import shape_of, width_of
from ....semantics.scalars.meaning import POISON_CAUSES, flags_of
from ....semantics.table import rule
from ....semantics.vector_access import masks_of
from ...codegen.emitters import PoisonLanes, emits
from ...codegen.writer import Writer
from ...dtypes import dtype_of
from ...errors import unsupported
from ...runtime import folds
from ...runtime.folds import Fold, FoldStep
from . import folds_in_loops
from .reshaping import as_held, bound, within_limit

_TESTS = {"nnan": "np.isnan({}).any()", "ninf": "np.isinf({}).any()"}
Combining = vector.ReductionOp | MultiDimReductionOp | ContractionOp | OuterProductOp | ScanOp


def _combiner(op: Combining) -> FoldStep:
    element = element_of(op.results[0])
    kind, width = op.kind.data.value, width_of(element)
    if kind not in ("add", "mul") and kind.endswith("f") != (width is None):
        unsupported(op, f"the kind <{kind}> does not apply to {element}")
    return FoldStep(kind, dtype_of(element), width, is_fused=isinstance(op, OuterProductOp))


def _fold(
    op: Combining,
    factors: Sequence[tuple[SSAValue, Sequence[int]]],
    kept: Sequence[int],
    acc: SSAValue | None,
    w: Writer,
) -> None:
    """Combine `acc` with the products of `factors`, each of which runs along some loops."""
    lengths = {
        loop: size
        for value, loops in factors
        for loop, size in zip(loops, shape_of(value.type) or (), strict=True)
    }
    if w.is_native:
        return folds_in_loops.fold(op, _combiner(op), factors, kept, acc, w)
    fold = w.unit.bind("fold", Fold([loops for _, loops in factors], kept, lengths, _combiner(op)))
    [mask] = w.names(masks_of(op)) or ["None"]
    sources = w.names(value for value, _ in factors)
    start = "None" if acc is None else w.name(acc)
    text = as_held(f"{fold}({start}, {mask}, {', '.join(sources)})", op.results[0])
    # The sanitizers also follow the mask, since a lane that may or may not count taints the result.
    given = {"acc": start, "of_mask": mask}
    keywords = [f"{key}={{}}" for key, name in given.items() if name != "None"]
    template = f"{fold}.greatest({', '.join([mask, *['{}'] * len(sources), *keywords])})"
    sources += [name for name in given.values() if name != "None"]
    w.define(op.results[0], w.derived(text, template, *sources))


def _promises(op: vector.ReductionOp) -> list[str]:
    """Those of `nnan` and `ninf` that a reduction of floats has."""
    return [] if width_of(op.dest.type) else sorted(flags_of(op) & _TESTS.keys())


def _fuses_natively(op: Operation) -> bool:
    """Compiled code fuses narrow floats as doubles, whose own rounding can show in a bf16."""
    return element_of(op.results[0]).name != "bf16"


@emits("vector.reduction", native_only=True)
def reduction(op: vector.ReductionOp, w: Writer) -> None:
    _fold(op, [(op.vector, range(len(ranked_shape(op.vector))))], [], op.acc, w)


@rule(PoisonLanes, "vector.reduction", applies=_promises)
def broken_promises(op: vector.ReductionOp, w: Writer) -> list[tuple[str, str]]:
    source, *others = w.names((*op.operands, *op.results))
    combined = source + "".join(f"[{mask}]" for mask in w.names(masks_of(op)))
    return [
        (POISON_CAUSES[flag], " or ".join(map(_TESTS[flag].format, (combined, *others))))
        for flag in _promises(op)
    ]


@emits("vector.multi_reduction", native_only=True)
def multi_reduction(op: MultiDimReductionOp, w: Writer) -> None:
    loops, reduced = range(len(ranked_shape(op.source))), op.reduction_dims.get_values()
    if not reduced:
        # MLIR folds it to its source, whatever the accumulator and the mask hold.
        w.define(op.dest, w.moved("{0}", w.name(op.source)))
        return
    _fold(op, [(op.source, loops)], [loop for loop in loops if loop not in reduced], op.acc, w)


@emits("vector.contract", native_only=True)
def contract(op: ContractionOp, w: Writer) -> None:
    left, right, kept = op.loops()
    _fold(op, [(op.lhs, left), (op.rhs, right)], kept if shape_of(op.acc.type) else [], op.acc, w)


@emits("vector.outerproduct", guards=within_limit, native_only=_fuses_natively)
def outer_product(op: OuterProductOp, w: Writer) -> None:
    loops = range(len(ranked_shape(op.result)))
    _fold(op, [(op.lhs, loops[:1]), (op.rhs, loops[1:])], loops, op.acc, w)


@emits("vector.scan")
def scan(op: ScanOp, w: Writer) -> None:
    combiner, axis = w.unit.bind("combiner", _combiner(op)), op.reduction_dim.value.data
    sources = w.names(op.operands[:1] if op.inclusive else op.operands)
    rest = ", ".join([str(axis), *["{}"] * len(sources)])
    running = bound(folds.scan, w)
    text = f"{running}({combiner}.combine, {rest.format(*sources)})"
    scanned = w.define(op.dest, w.derived(text, f"{running}(np.maximum, {rest})", *sources))
    w.define(op.accumulated_value, w.moved(f"np.asarray({{0}}.take(-1, {axis}))", scanned))


@emits("vector.fma", native_only=_fuses_natively)
def fma(op: Operation, w: Writer) -> None:
    if w.is_native:
        w.define(op.results[0], folds_in_loops.fused(w.names(op.operands), op.results[0], w))
        return
    text = f"{bound(folds.fma, w)}({', '.join(w.names(op.operands))})"
    w.define(op.results[0], as_held(text, op.results[0]))
