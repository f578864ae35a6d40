"""The affine dialect, but for its loops, which run as those of scf do."""

from functools import reduce
from typing import Any

from xdsl.dialects import affine
from xdsl.ir import Operation

from ....dialects.mlir.affine_bases import DelinearizeIndexOp, LinearizeIndexOp
from ....semantics.affine_ops import applied_map
from ....semantics.table import rule
from .. import memory
from ..affine_maps import applied_to, extreme, map_results, on_indices
from ..run import Step, SymbolicRule, SymbolicRun
from ..shapes import mixed_terms
from ..terms import comparison, every, negated
from ..values import INDEX_ZERO, SymbolicMemRef, SymbolicScalar, Value
from .control import run_one_of

_PREDICATES = {">=": "sge", "<=": "sle", "==": "eq"}


@rule(SymbolicRule, "affine.apply affine.min affine.max")
def apply(op: Operation, run: SymbolicRun, *operands: Value) -> list[Value]:
    """The map's one result, or the least or greatest of them."""
    pick = extreme("min" if op.name.endswith("min") else "max")
    return [SymbolicScalar(reduce(pick, map_results(run, applied_map(op))))]


@rule(SymbolicRule, "affine.load", is_staged=True)
def load(op: Operation) -> Step:
    map = applied_map(op).map

    def step(run: SymbolicRun, memref: SymbolicMemRef, *inputs: SymbolicScalar) -> list[Value]:
        position = applied_to(map, [run.defined(each) for each in inputs])
        return [memory.load(run, memref, position)]

    return step


@rule(SymbolicRule, "affine.store", is_staged=True)
def store(op: Operation) -> Step:
    map = applied_map(op).map

    def step(run: SymbolicRun, element: Any, memref: Any, *inputs: SymbolicScalar) -> None:
        position = applied_to(map, [run.defined(each) for each in inputs])
        memory.store(run, memref, position, element)

    return step


@rule(SymbolicRule, "affine.if")
def if_else(op: affine.IfOp, run: SymbolicRun, *operands: Value) -> list[Value]:
    rows = zip(map_results(run, applied_map(op)), op.condition.data.constraints, strict=True)
    holds = every(comparison(_PREDICATES[each.kind.value], side, INDEX_ZERO) for side, each in rows)
    return run_one_of(run, [holds, negated(holds)], op.regions)


@rule(SymbolicRule, "affine.delinearize_index")
def delinearize(op: DelinearizeIndexOp, run: SymbolicRun, *operands: Any) -> list[Value]:
    """From the last, each result is a remainder. The first is the quotient that is left."""
    basis = mixed_terms(run, op.static_basis, op.dynamic_basis)
    rest, results = run.defined(operands[0]), list[Value]()
    for size in basis[::-1][: len(op.results) - 1]:
        results.append(SymbolicScalar(on_indices("mod")(rest, size)))
        rest = on_indices("floordivs")(rest, size)
    return [SymbolicScalar(rest), *reversed(results)]


@rule(SymbolicRule, "affine.linearize_index")
def linearize(op: LinearizeIndexOp, run: SymbolicRun, *operands: Any) -> list[Value]:
    """The row-major position."""
    total, *rest = (run.defined(each) for each in operands[: len(op.multi_index)])
    basis = mixed_terms(run, op.static_basis, op.dynamic_basis)
    for position, size in zip(rest, basis[len(basis) - len(rest) :], strict=True):
        total = on_indices("add")(on_indices("mul")(total, size), position)
    return [SymbolicScalar(total)]
