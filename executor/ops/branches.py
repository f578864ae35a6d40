"""Regions of several blocks, as a loop that picks the next block by its number.

A `cf` loop whose ops Numba can compile becomes a function of its own. Its length is unknown, so
that function runs a limited number of turns, and gives back all its variables to go on with.
Python runs the first turns, and compiled code takes over once the loop has proved long.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext

from xdsl.dialects import cf
from xdsl.ir import Block, Operation, Region, SSAValue

from ...analysis.dominance import DominatorTree, successors
from ...dialects.check.ranges import wrapped
from ...dialects.types import width_of
from ...semantics.flow import branch_targets
from ...semantics.loops import loops_of
from ..codegen.numba.nests import can_run_in_nest, is_native_scalar
from ..codegen.outlining import arguments_for, free_values
from ..codegen.writer import Writer, tuple_of
from ..errors import unsupported
from .arith import signed

_TESTS_IN_A_ROW = 12
_TURNS_OF_A_CALL = 20_000
_OPS_OF_A_TURN = 12
_TRUTHS = ("True", "False")


def write_region(region: Region, w: Writer, leave: Callable[[Operation], None]) -> None:
    """Write a region of any number of blocks. `leave` writes a terminator that ends it."""

    def end(terminator: Operation) -> None:
        if terminator.name == "ub.unreachable":
            w.op(terminator)
        else:
            leave(terminator)

    tree = DominatorTree(region)
    if len(tree.reachable) == 1:
        return end(w.body(tree.reachable[0]))
    for block in tree.reachable[1:]:
        w.declare(block.args)
    dispatch = _Dispatch(tree, w.fresh("block"), end, dict(_compilable_loops(tree, w)))
    inside = {block for loop in dispatch.loops.values() for block in loop[1:]}
    w.line(f"{dispatch.state} = 0")
    with w.under("while True:"):
        dispatch.write([block for block in tree.reachable if block not in inside], w)


class _Dispatch:
    def __init__(
        self,
        tree: DominatorTree,
        state: str,
        end: Callable[[Operation], None],
        loops: dict[Block, list[Block]],
    ) -> None:
        self.state = state
        self.loops = loops
        """The blocks of each loop that is a function of its own, by its header."""
        self._tree = tree
        self._numbers = {block: number for number, block in enumerate(tree.reachable)}
        self._end = end

    def write(self, blocks: Sequence[Block], w: Writer) -> None:
        """A forward branch falls through. Groups spare a backward one the test of every block."""
        size = -(-len(blocks) // _TESTS_IN_A_ROW)
        for part in (blocks[start : start + size] for start in range(0, len(blocks), size)):
            first, last = self._numbers[part[0]], self._numbers[part[-1]]
            if len(part) > 1:
                with w.under(f"if {first} <= {self.state} <= {last}:"):
                    self.write(part, w)
            else:
                with w.under(f"if {self.state} == {first}:"):
                    if part[0] in self.loops and not w.is_native:
                        self._write_loop(self.loops[part[0]], w)
                    else:
                        self._write_block(part[0], w)

    def _write_block(self, block: Block, w: Writer) -> None:
        terminator = w.body(block)
        if not terminator.successors:
            self._end(terminator)
            return w.line("break")
        for header, (target, start) in _choices(terminator, w):
            with w.under(header) if header else nullcontext():
                if self._numbers[target] <= self._numbers[block]:
                    w.step()
                sources = w.take_all(terminator, start, len(target.args))
                w.assign(
                    [self.state, *w.names(target.args)], [str(self._numbers[target]), *sources]
                )

    def _write_loop(self, loop: list[Block], w: Writer) -> None:
        inner, turn = w.nested(is_native=True), w.fresh("turn")
        is_inside = f"{self.state} in {tuple_of(self._numbers[block] for block in loop)}"
        # The parameters are known only once the body has named its values.
        with inner.under("def"):
            with inner.under(f"for {turn} in range({_TURNS_OF_A_CALL}):"):
                self.write(loop, inner)
                with inner.under(f"if not {is_inside}:"):
                    inner.line("break")
            outside = arguments_for(_read_from_outside(loop), w, is_native=True)
            carried = {w.name(value): value for value in _carried(loop)}
            carried = {n: v for n, v in carried.items() if n.isidentifier() and n not in _TRUTHS}
            states: dict[str, str] = {}
            for sanitizer in w.unit.sanitizers:
                states |= sanitizer.returned(list(carried), list(carried), w)
            variables = ", ".join([self.state, *carried, *states])
            inner.line(f"return {turn}, {variables}")
        arguments = {name: name for name in (self.state, *carried)}
        arguments |= {each.name: each.name for each in w.place.loops} | outside
        for sanitizer in w.unit.sanitizers:
            arguments |= sanitizer.companions(list(arguments), True, w)
        function = w.unit.fresh("nest")
        inner.lines[0] = f"def {function}({', '.join(arguments)}):", w.place
        w.unit.definitions.append(inner.lines)
        w.unit.nests.append(function)
        # Compiled code needs a value of the right type in each variable from the start.
        live = {*outside, *w.names(a for b in self._dominators(loop) for a in b.args)}
        for name, value in carried.items():
            if name not in live:
                w.line(f"{name} = {_zero(value, w)}")
                for sanitizer in w.unit.sanitizers:
                    for state in sanitizer.returned([name], [name], w):
                        w.line(f"{state} = 0")
        for sanitizer in w.unit.sanitizers:
            sanitizer.entering_compiled_code(_read_from_outside(loop), w)
        w.line(f"{turn} = 0")
        with w.under(f"while {is_inside}:"):
            w.line(f"{turn}, {variables} = {function}.sized(0)({', '.join(arguments.values())})")
            w.line(f"{function}.sized({turn} * {_OPS_OF_A_TURN})")
            for name, value in carried.items():
                if not width_of(value.type):
                    # Numba returns every float as a Python float.
                    w.line(f"{name} = {w.dtype(value.type)}({name})")

    def _dominators(self, loop: list[Block]) -> list[Block]:
        """The header, and the targets of the loop's exits that have run before it."""
        targets = {loop[0], *(target for block in loop for target in successors(block))}
        return [block for block in targets if self._tree.dominates(block, loop[0])]


def _zero(value: SSAValue, w: Writer) -> str:
    width = width_of(value.type)
    return f"{w.dtype(value.type)}(0)" if width is None else "False" if width == 1 else "0"


def _block_of(op: Operation, region: Region | None) -> Block | None:
    """The block of `region` that holds the op."""
    block = op.parent
    while block is not None and block.parent is not region:
        block = block.parent_block()
    return block


def _carried(loop: Sequence[Block]) -> list[SSAValue]:
    """What the loop hands from block to block, or to the code after it."""
    targets = dict.fromkeys([*loop, *(target for block in loop for target in successors(block))])
    results = (
        result
        for block in loop
        for op in block.ops
        for result in op.results
        if any(_block_of(use.operation, block.parent) is not block for use in result.uses)
    )
    return [*(argument for block in targets for argument in block.args), *results]


def _read_from_outside(loop: Sequence[Block]) -> list[SSAValue]:
    ops = [op for block in loop for op in block.ops]
    inside = {*(a for block in loop for a in block.args), *(r for op in ops for r in op.results)}
    return [v for v in dict.fromkeys(v for op in ops for v in free_values(op)) if v not in inside]


def _is_one_step(op: Operation, w: Writer) -> bool:
    """Whether Numba can compile it, and it hides no loop, whose work no turn would count."""
    has_loop = any(loops_of(each) is not None or each.name == "scf.while" for each in op.walk())
    return op.name in ("cf.br", "cf.cond_br") or (can_run_in_nest(op, w) and not has_loop)


def _compilable_loops(tree: DominatorTree, w: Writer) -> Iterator[tuple[Block, list[Block]]]:
    """The outermost ones, each with its blocks in order."""
    taken: set[Block] = set()
    if not w.unit.allows_native_form(w.place.op):
        return
    for header in tree.reachable:
        if header in taken or not (loop := tree.loop_of(header)):
            continue
        ops = (op for block in loop for op in block.ops)
        if all(_is_one_step(op, w) for op in ops) and all(
            is_native_scalar(value.type) for value in _carried(loop)
        ):
            taken.update(loop)
            yield header, loop


def _choices(branch: Operation, w: Writer) -> list[tuple[str | None, tuple[Block, int]]]:
    targets = branch_targets(branch)
    match branch:
        case cf.ConditionalBranchOp():
            return [(f"if {w.name(branch.cond)}:", targets[0]), ("else:", targets[1])]
        case cf.SwitchOp() if branch.case_values is not None:
            width = width_of(branch.flag.type) or 64
            values = [wrapped(int(value), width) for value in branch.case_values.get_values()]
            # Of two cases with one value, the first counts.
            numbers = {value: number for number, value in reversed(list(enumerate(values, 1)))}
            table, case = w.unit.bind("cases", numbers), w.fresh("case")
            w.line(f"{case} = {table}.get({signed(branch.flag, w, False)}, 0)")
            # Python nests each `elif` in the one before, and cannot compile thousands of them.
            return [(f"if {case} == {number}:", target) for number, target in enumerate(targets)]
        case cf.BranchOp() | cf.SwitchOp():
            return [(None, targets[0])]
        case _:
            unsupported(branch, "the executor has no implementation of it")
