"""An op that runs a body at every point of a box, and the plain loops that can always run it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby

from xdsl.dialects.builtin import ShapedType, VectorType
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineMap

from ....dialects.mlir.structured import structured
from ....semantics.loops import loop_sources, racing_loops
from ...codegen.emitters import emits
from ...codegen.hooks import ElementAccess
from ...codegen.writer import Writer
from ...reports import LoopVariable
from ..affine import expression
from ..scf import loops, range_of


@dataclass(frozen=True)
class BodyOperand:
    """An operand of the body. `array` is None for a scalar, which every iteration gets whole."""

    value: SSAValue
    array: str | None
    map: AffineMap
    argument: SSAValue | None
    result: SSAValue | None = None


@dataclass(frozen=True)
class Iteration:
    op: Operation
    body: Block
    lengths: Sequence[str]
    inputs: Sequence[BodyOperand]
    outputs: Sequence[BodyOperand]
    positions: Sequence[SSAValue] = ()
    """The arguments of the body that are its loop indices, where it has such."""

    def indices(self) -> list[tuple[SSAValue, int]]:
        """Each value that is the index of a loop, with that loop."""
        asked = [(op.result, op.dim.value.data) for op in self.body.ops if isinstance(op, IndexOp)]
        return [*asked, *((value, loop) for loop, value in enumerate(self.positions))]

    def racing_loops(self, w: Writer) -> set[int]:
        """The parallel loops, if the run looks for races and the op can have one."""
        return racing_loops(self.op) if "race" in w.unit.sanitized else set()

    def variables(self, w: Writer) -> list[LoopVariable]:
        return [
            LoopVariable(self.op, f"d{k}", w.unit.fresh(f"d{k}")) for k in range(len(self.lengths))
        ]


def is_array(value: SSAValue) -> bool:
    """Whether a body gets the operand element by element."""
    return isinstance(value.type, ShapedType) and not isinstance(value.type, VectorType)


def iteration_of(
    op: Operation, array: Callable[[SSAValue], str], dim: Callable[[SSAValue, int], str]
) -> Iteration | None:
    """Of a structured op, given the code for an operand's array and for one of its sizes."""
    if (view := structured(op)) is None:
        return None
    split, arguments, results = len(view.inputs), iter(view.body.args), iter(op.results)
    operands = [
        BodyOperand(
            value,
            array(value) if is_array(value) else None,
            map,
            next(arguments, None),
            next(results, None) if number >= split else None,
        )
        for number, (value, map) in enumerate(
            zip((*view.inputs, *view.outputs), view.maps, strict=True)
        )
    ]
    lengths = [dim(*source) for source in loop_sources(view)]
    return Iteration(op, view.body, lengths, operands[:split], operands[split:])


@emits("linalg.index", native=True, lanes=True)
def index(op: Operation, w: Writer) -> None:
    """The op around it has named it already."""


def write_loops(
    iteration: Iteration, w: Writer, skips: Callable[[list[str]], str] | None = None
) -> None:
    """Iterations in order, one element at a time; but none at a position where `skips` holds."""
    for output in iteration.outputs:
        if output.array is not None and output.result is not None:
            w.define_variable(output.result, w.moved("{}.copy()", output.array))
    variables = iteration.variables(w)
    names = [variable.name for variable in variables]

    def element(access: BodyOperand) -> ElementAccess:
        position = [expression(result, names, (), wraps=False) for result in access.map.results]
        return ElementAccess.element(access.result or access.value, position)

    racing = iteration.racing_loops(w)
    with ExitStack() as nest:
        for is_parallel, group in groupby(range(len(variables)), racing.__contains__):
            numbers = list(group)
            ranges = [range_of("0", iteration.lengths[k]) for k in numbers]
            some = [variables[k] for k in numbers]
            nest.enter_context(loops(w, some, ranges, is_parallel=is_parallel))
        if skips is not None:
            with w.under(f"if {skips(names)}:"):
                w.line("continue")
        for value, loop in iteration.indices():
            w.alias(value, names[loop])
        for access in (*iteration.inputs, *iteration.outputs):
            if (argument := access.argument) is not None and argument.first_use:
                value = w.read(element(access)) if access.array else w.name(access.value)
                w.define(argument, value)
        yielded = w.names(w.body(iteration.body).operands)
        for output, value in zip(iteration.outputs, yielded, strict=True):
            w.write(element(output), value)
