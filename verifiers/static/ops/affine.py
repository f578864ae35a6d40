"""Affine ops: maps fit their operands, and the operands are valid dimensions and symbols."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, IndexType, IntegerAttr, i32
from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import ConstantLike, is_side_effect_free
from xdsl.utils.hints import isa

from ....dialects.mlir.affine import Access
from ....dialects.mlir.shapes import ranked_shape
from ....dialects.names import stands_for
from ....semantics.affine_ops import AppliedMap, affine_loops
from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import RegionArguments, SingleBlocks, Yields, expect_parent
from ..rule import StaticVerifiable, Verification, Violation, counted, static_checks
from ..shapes import expect_indices
from .memref import expect_reducible
from .scf import expect_carried, has_else, no_types

# An op of any other dialect is taken to open an affine scope, which errs on the side of valid.
_INSIDE_A_SCOPE = ("affine.", "linalg.", "memref.", "scf.", "tensor.")
_INDEX_MAPS = ("affine.apply", "affine.delinearize_index", "affine.linearize_index")

add_rule(SingleBlocks(), "affine.for")
add_rule(RegionArguments(lambda op: [IndexType(), *op.inits.types]), "affine.for")
add_rule(Yields(affine.YieldOp, lambda op: op.inits.types), "affine.for")
add_rule(SingleBlocks(optional=(1,)), "affine.if")
add_rule(RegionArguments(no_types), "affine.if")
add_rule(Yields(affine.YieldOp), "affine.if")
add_rule(RegionArguments(lambda op: [IndexType()] * len(op.steps)), "affine.parallel")
add_rule(Yields(affine.YieldOp), "affine.parallel")
static_checks("affine.if")(has_else)


@static_checks("affine.yield")
def yield_(op: affine.YieldOp) -> None:
    """It stands in an affine op with a body."""
    parents = affine.ForOp, affine.IfOp, affine.ParallelOp
    expect_parent(op, lambda parent: isinstance(parent, parents), "an affine for, if or parallel")


def _expect_inputs(op: Operation, what: str, inputs: int, operands: Sequence[SSAValue]) -> None:
    if len(operands) != inputs:
        wanted = counted(inputs, "operand")
        message = f"{what} of '{op.name}' takes {wanted}, but is given {len(operands)}"
        raise Violation(Code.OPERAND_COUNT, message)


def _applied(op: Operation, what: str, map: AffineMapAttr, to: Sequence[SSAValue]) -> AppliedMap:
    _expect_inputs(op, what, map.data.num_dims + map.data.num_symbols, to)
    return AppliedMap(map.data, to)


def _expect_results(op: Operation, what: str, applied: AppliedMap) -> None:
    if not applied.map.results:
        raise Violation(Code.INDEXING_MAP, f"{what} of '{op.name}' has no result")


@static_checks("affine.min affine.max")
def extreme(op: affine.MinOp) -> None:
    """The map fits the operands, and has a result to choose."""
    _expect_results(op, "the map", _applied(op, "the map", op.map, op.operands))


def _loop_bounds(op: affine.ForOp | affine.ParallelOp) -> Iterator[AppliedMap]:
    if isinstance(op, affine.ForOp):
        _applied(op, "the lower bound", op.lowerBoundMap, op.lowerBoundOperands)
        _applied(op, "the upper bound", op.upperBoundMap, op.upperBoundOperands)
        expect_carried(op, op.inits.types)
    else:
        _check_parallel(op)
    for loop in affine_loops(op):
        if loop.step <= 0:
            message = f"the step of '{op.name}' must be positive, but is {loop.step}"
            raise Violation(Code.INVALID_ATTRIBUTE, message)
        for bound in (loop.lower, loop.upper):
            _expect_results(op, "a bound", bound)
            yield bound


def _check_parallel(op: affine.ParallelOp) -> None:
    maps = op.lowerBoundsMap.data, op.upperBoundsMap.data
    _expect_inputs(op, "the bounds", sum(m.num_dims + m.num_symbols for m in maps), op.operands)
    for map, groups in zip(maps, (op.lowerBoundsGroups, op.upperBoundsGroups), strict=True):
        counts = groups.get_values()
        if groups.get_element_type() != i32:
            raise Violation(Code.INVALID_ATTRIBUTE, "the groups of bounds must be counted in i32")
        if len(counts) != len(op.steps) or sum(counts) != len(map.results):
            message = "'affine.parallel' needs one group of lower and of upper bounds for each step"
            raise Violation(Code.INVALID_ATTRIBUTE, message)
    if len(op.reductions) != len(op.results):
        raise Violation(Code.RESULT_COUNT, "'affine.parallel' needs a reduction for each result")
    for kind, result in zip(op.reductions, op.results, strict=True):
        if isa(kind, IntegerAttr):
            expect_reducible(op, kind.value.data, result.type)


def _inputs(op: Operation) -> Iterator[tuple[int, Sequence[SSAValue]]]:
    """For each map or set that the op applies, how many of its operands are dimensions."""
    if isinstance(op, affine.ForOp | affine.ParallelOp):
        yield from ((bound.map.num_dims, bound.operands) for bound in _loop_bounds(op))
    elif isinstance(op, affine.IfOp):
        condition = op.condition.data
        _expect_inputs(op, "the condition", condition.num_dims + condition.num_symbols, op.args)
        yield condition.num_dims, op.args
    elif isinstance(op, Access):
        expect_indices(op, op.map.data.results, op.memref.type)
        yield _applied(op, "the map", op.map, op.indices).map.num_dims, op.indices


@dataclass(frozen=True)
class _AffineOperands(StaticVerifiable):
    """Each operand of a map or set is valid as the dimension or symbol that it is."""

    def check(self, op: Operation, verification: Verification) -> None:
        validity, scope = verification.analysis(_Validity), _scope_of(op)
        for dimensions, operands in _inputs(op):
            for number, value in enumerate(operands):
                is_dimension = number < dimensions
                if not validity.holds(value, is_dimension, scope):
                    raise Violation(
                        Code.AFFINE_OPERAND,
                        f"operand {list(op.operands).index(value)} of '{op.name}' is not a valid "
                        f"affine {'dimension' if is_dimension else 'symbol'}: "
                        "it varies inside the function's loops or regions",
                    )


add_rule(_AffineOperands(), "affine.for affine.parallel affine.if affine.load affine.store")
add_rule(_AffineOperands(), "affine.vector_load affine.vector_store")


@dataclass(frozen=True)
class _ApplyOperands(StaticVerifiable):
    """`affine.apply` takes any index, except a dimension in the place of a symbol."""

    def check(self, op: Operation, verification: Verification) -> None:
        assert isinstance(op, affine.ApplyOp)
        dimensions = _applied(op, "the map", op.map, op.operands).map.num_dims
        validity, scope = verification.analysis(_Validity), _scope_of(op)
        for number, value in enumerate(op.operands[dimensions:], dimensions):
            if validity.holds(value, True, scope) and not validity.holds(value, False, scope):
                message = f"operand {number} of '{op.name}' is a dimension, but is used as a symbol"
                raise Violation(Code.AFFINE_OPERAND, message)


add_rule(_ApplyOperands(), "affine.apply")


def _is_inside_a_scope(op: Operation) -> bool:
    """An op of an expansion opens a scope, as the op that it stands for is taken to."""
    return op.name.startswith(_INSIDE_A_SCOPE) and stands_for(op) is None


def _scope_of(op: Operation) -> Region | None:
    while (parent := op.parent_op()) is not None and _is_inside_a_scope(parent):
        op = parent
    return op.parent_region()


class _Validity:
    """MLIR's `isValidDim` and `isValidSymbol`, without recursion and remembered."""

    def __init__(self, verification: Verification) -> None:
        self._known: dict[tuple[SSAValue, bool], bool] = {}

    def holds(self, value: SSAValue, as_dimension: bool, scope: Region | None) -> bool:
        pending = [(value, as_dimension)]
        entered: set[tuple[SSAValue, bool]] = set()
        while pending:
            if (question := pending[-1]) in self._known:
                pending.pop()
                continue
            premises = _premises(*question, scope)
            if question in entered or not premises:
                # A cycle is reported elsewhere: a premise that is still open counts as true.
                self._known[question] = premises is not None and all(
                    self._known.get(premise, True) for premise in premises
                )
            else:
                entered.add(question)
                pending += [premise for premise in premises if premise not in entered]
        return self._known[value, as_dimension]


def _premises(
    value: SSAValue, as_dimension: bool, scope: Region | None
) -> list[tuple[SSAValue, bool]] | None:
    """What else must be valid for `value` to be, or None if it cannot be."""
    owner = value.owner
    region = owner.parent_region()
    if not isinstance(value.type, IndexType):
        return None
    if region is None or region is scope or region.parent is None:
        return []
    if not _is_inside_a_scope(region.parent) or _scope_of(region.parent) is not scope:
        return []
    if not isinstance(owner, Operation):
        loop = region.parent
        is_counter = isinstance(loop, affine.ParallelOp) or (
            isinstance(loop, affine.ForOp) and value is owner.args[0]
        )
        return [] if as_dimension and is_counter else None
    if owner.has_trait(ConstantLike) or owner.name in ("memref.dim", "tensor.dim"):
        return []
    if owner.name in _INDEX_MAPS:
        return [(operand, as_dimension) for operand in owner.operands]
    if owner.name.startswith(("arith.", "index.", "affine.m")) or is_side_effect_free(owner):
        return [(operand, False) for operand in owner.operands]
    return None


@static_checks("affine.vector_load affine.vector_store")
def vector_access(op: Operation) -> None:
    """The vector has at least one dimension."""
    if not ranked_shape((op.results or op.operands)[0]):
        raise Violation(Code.RANK_MISMATCH, f"'{op.name}' cannot move a vector of rank 0")
