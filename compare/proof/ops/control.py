"""Checks, calls, branches and loops."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from xdsl.dialects import cf, scf, tensor
from xdsl.ir import Operation, Region

from ....dialects.check import RequireOp
from ....dialects.mlir.tensor import ParallelInsertSliceOp
from ....semantics.definedness import DIVISION_OVERFLOWS
from ....semantics.functions import callee_name
from ....semantics.scalars import meaning_of
from ....semantics.table import rule
from .. import loops, memory
from ..conditions import failure_of
from ..regions import call, run_region, run_until_exit, stack_scope
from ..run import SKIPPED_CHECKS, Step, SymbolicRule, SymbolicRun
from ..terms import FALSE, TRUE, BitVector, binary, negated, number, some
from ..values import NoProof, SymbolicScalar, Value

_IN_ANY_ORDER = ("add", "mul", "and", "or", "xor", "mins", "maxs", "minu", "maxu")


@rule(SymbolicRule, "check.require", is_staged=True)
def require(op: RequireOp) -> Step:
    """The program is undefined unless the condition holds."""
    fails, kind = failure_of(op.condition.data), op.kind.data
    # MLIR rearranges affine maps freely, so an overflow in one says nothing about a pass.
    drops_the_input = op.reason.data == DIVISION_OVERFLOWS

    def step(run: SymbolicRun, *operands: Any) -> None:
        if kind in SKIPPED_CHECKS:
            return
        if not drops_the_input:
            return run.undefined_if(fails(run, operands))
        for operand in operands:
            if isinstance(operand, SymbolicScalar):
                run.defined(operand)
        run.dropped_if(fails(run, operands))

    return step


@rule(SymbolicRule, "cf.assert")
def assertion(op: Operation, run: SymbolicRun, holds: SymbolicScalar) -> None:
    run.undefined_if(negated(run.defined(holds)))


@rule(SymbolicRule, "ub.unreachable")
def unreachable(op: Operation, run: SymbolicRun) -> None:
    """Its check has ended the path already."""
    raise NoProof("it reaches what it calls unreachable")


@rule(SymbolicRule, "func.call")
def direct_call(op: Operation, run: SymbolicRun, *arguments: Value) -> list[Value]:
    return call(run, callee_name(op) or "", arguments)


@rule(
    SymbolicRule,
    "func.return scf.yield scf.condition scf.reduce scf.reduce.return",
    "affine.yield linalg.yield tensor.yield memref.alloca_scope.return",
)
def hand_on(op: Operation, run: SymbolicRun, *operands: Value) -> list[Value]:
    return list(operands)


@rule(SymbolicRule, "cf.br")
def jump(op: Operation, run: SymbolicRun, *operands: Value) -> list[BitVector]:
    return [TRUE]


@rule(SymbolicRule, "cf.cond_br")
def branch(op: Operation, run: SymbolicRun, flag: SymbolicScalar, *rest: Value) -> list[BitVector]:
    return [run.defined(flag), negated(flag.value)]


def _cases(flag: BitVector, keys: Sequence[int]) -> list[BitVector]:
    """The condition for the default, and then for each key. Of equal keys, the first wins."""
    hits: list[BitVector] = []
    for key in keys:
        hit = binary("eq", flag, number(key, flag.width))
        hits.append(FALSE if hit in hits else hit)
    return [negated(some(hits)), *hits]


@rule(SymbolicRule, "cf.switch")
def switch(
    op: cf.SwitchOp, run: SymbolicRun, flag: SymbolicScalar, *rest: Value
) -> list[BitVector]:
    keys = () if op.case_values is None else op.case_values.get_values()
    return _cases(run.defined(flag), [int(key) for key in keys])


def run_one_of(
    run: SymbolicRun, conditions: Sequence[BitVector], regions: Sequence[Region]
) -> list[Value]:
    """What the region gives whose condition holds."""
    cases = [partial(run_region, run, region) for region in regions]
    return run.choose(list(zip(conditions, cases, strict=True)))


@rule(SymbolicRule, "scf.if")
def if_else(op: Operation, run: SymbolicRun, flag: SymbolicScalar) -> list[Value]:
    return run_one_of(run, [run.defined(flag), negated(flag.value)], op.regions)


@rule(SymbolicRule, "scf.index_switch")
def index_switch(op: scf.IndexSwitchOp, run: SymbolicRun, flag: SymbolicScalar) -> list[Value]:
    conditions = _cases(run.defined(flag), op.cases.get_values())
    return run_one_of(run, conditions, [op.default_region, *op.case_regions])


@rule(SymbolicRule, "scf.execute_region")
def execute_region(op: Operation, run: SymbolicRun) -> list[Value]:
    return run_region(run, op.regions[0])


@rule(SymbolicRule, "memref.alloca_scope")
def alloca_scope(op: Operation, run: SymbolicRun) -> list[Value]:
    with stack_scope(run):
        return run_region(run, op.regions[0])


@rule(SymbolicRule, "scf.for affine.for")
def counted_loop(op: Operation, run: SymbolicRun, *operands: Value) -> list[Value]:
    """The last operands start the values that the body carries."""
    return loops.run_counted(op, run, list(operands[len(operands) - len(op.results) :]))


@rule(SymbolicRule, "scf.while")
def while_loop(op: scf.WhileOp, run: SymbolicRun, *initial: Value) -> list[Value]:
    def turns(state: Sequence[Value]) -> Iterator[tuple[BitVector, list[Value]]]:
        while True:
            flag, *passed = run.block(op.before_region.block, state)
            yield run.defined(flag), passed
            state = run.block(op.after_region.block, passed)

    return run_until_exit(run, turns(initial))


def _gives_the_same_in_any_order(reduction: Region) -> bool:
    combiner, *rest = reduction.ops
    meaning = meaning_of(combiner)
    if meaning is None or meaning.poison or meaning.values[0].operator not in _IN_ANY_ORDER:
        return False
    takes_both = set(combiner.operands) == set(reduction.block.args)
    return takes_both and len(rest) == 1 and tuple(rest[0].operands) == tuple(combiner.results)


@rule(SymbolicRule, "scf.parallel affine.parallel")
def parallel_loop(op: Operation, run: SymbolicRun, *operands: Value) -> list[Value]:
    body = op.regions[0].block
    reductions = body.last_op.regions if body.last_op else ()
    if len(reductions) != len(op.results) or not all(map(_gives_the_same_in_any_order, reductions)):
        raise NoProof("the order of a parallel reduction is open")
    totals = list(operands[len(operands) - len(op.results) :])

    def turn(position: Sequence[Value]) -> None:
        for at, value in enumerate(run.block(body, position)):
            [totals[at]] = run.block(reductions[at].block, [totals[at], value])

    loops.run_parallel(op, run, turn)
    return totals


@rule(SymbolicRule, "scf.forall")
def forall(op: Operation, run: SymbolicRun, *operands: Any) -> list[Value]:
    """In the body a shared output is a buffer, so that a race for it shows."""
    body, count = op.regions[0].block, len(op.results)
    for shared in body.args[len(body.args) - count :]:
        for use in shared.uses:
            is_insert = isinstance(use.operation, ParallelInsertSliceOp) and use.index == 1
            if not (is_insert or isinstance(use.operation, tensor.ExtractSliceOp | RequireOp)):
                raise NoProof("an iteration uses all of a shared output")
    outputs = [memory.as_memref(run, each) for each in operands[len(operands) - count :]]
    for output in outputs:
        output.buffer.origin = "heap"
    loops.run_parallel(op, run, lambda position: run.block(body, [*position, *outputs]))
    return [memory.as_tensor(each) for each in outputs]


@rule(SymbolicRule, "scf.forall.in_parallel")
def in_parallel(op: Operation, run: SymbolicRun) -> None:
    run.block(op.regions[0].block)
