"""Cuts a program down to the smallest that the same pass still gets wrong.

Each edit is tried on a copy, and kept if the tool still blames that pass and the original is still
defined on the input that shows it. Coarse edits come first, since a run of the tool is the cost.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO

from xdsl.dialects import func
from xdsl.dialects.builtin import Builtin, FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation, SSAValue
from xdsl.printer import Printer
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ..dialects.types import is_memref, shape_of
from ..executor.dtypes import storage_name
from ..verifiers.static import verify
from .blame import Inquiry, Options, scopes_of, still_shows
from .commands import Command
from .outcomes import Input
from .report import Fault
from .running import functions_of
from .stages import NoProgram, Stage, of_command, read

_EFFECTS = ("store", "write", "copy", "print", "call", "assert", "dealloc", "atomic", "scatter")


@dataclass
class _Candidate:
    """A copy to edit, with the input that must follow its arguments."""

    module: ModuleOp
    function: func.FuncOp | None
    input: Input | None

    @property
    def ops(self) -> list[Operation]:
        """All that may be deleted."""
        return [
            op
            for op in self.module.walk()
            if op.parent is not None
            and op is not self.function
            and not op.has_trait(IsTerminator)
            and not _is_symbol(op)
        ]


Edit = Callable[[_Candidate], bool]
"""Changes a candidate, or says that it does not apply."""


def _is_symbol(op: Operation) -> bool:
    return isinstance(op.get_attr_or_prop("sym_name"), StringAttr) or isinstance(op, ModuleOp)


def _is_unused(op: Operation) -> bool:
    return all(result.first_use is None for result in op.results)


def _is_dead(op: Operation) -> bool:
    """A guess suffices, as every edit is tested."""
    has_effect = any(word in inner.name for inner in op.walk() for word in _EFFECTS)
    return bool(op.results) and _is_unused(op) and not has_effect


def _erase(op: Operation) -> None:
    Rewriter.erase_op(op, safe_erase=False)


def _drop_dead_ops(candidate: _Candidate) -> bool:
    count = 0
    for op in reversed(candidate.ops):
        if _is_dead(op):
            _erase(op)
            count += 1
    return count > 0


def _drop_unused_symbols(candidate: _Candidate) -> bool:
    """All but the function, and what it refers to."""
    if candidate.function is None or (block := candidate.function.parent) is None:
        return False
    symbols = {
        name.data: op
        for op in block.ops
        if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr)
    }
    needed: list[Operation] = [candidate.function]
    for user in needed:
        for op in user.walk():
            for attribute in (*op.properties.values(), *op.attributes.values()):
                target = (
                    symbols.get(attribute.root_reference.data)
                    if isinstance(attribute, SymbolRefAttr)
                    else None
                )
                if target is not None and target not in needed:
                    needed.append(target)
    unused = [op for op in symbols.values() if op not in needed]
    for op in unused:
        _erase(op)
    return bool(unused)


def _drop_symbol(number: int, candidate: _Candidate) -> bool:
    symbols = [op for op in candidate.module.walk() if _is_symbol(op) and op.parent is not None]
    if number >= len(symbols) or (
        candidate.function and symbols[number].is_ancestor(candidate.function)
    ):
        return False
    _erase(symbols[number])
    return True


def _drop(numbers: Sequence[int], sweeps: bool, candidate: _Candidate) -> bool:
    """Those of these ops whose results nobody uses; with `sweeps`, also all that is then dead."""
    ops, count = candidate.ops, 0
    for op in (ops[number] for number in reversed(numbers)):
        if _is_unused(op):
            _erase(op)
            count += 1
    return count > 0 and (not sweeps or _drop_dead_ops(candidate))


def _forward(number: int, operand: int, candidate: _Candidate) -> bool:
    """Use an operand in place of the op's result: for a loop, the value that it starts from."""
    op = candidate.ops[number]
    if not op.results or operand + len(op.results) > len(op.operands):
        return False
    sources = op.operands[operand : operand + len(op.results)]
    if [each.type for each in sources] != list(op.result_types):
        return False
    Rewriter.replace_op(op, [], sources)
    _drop_dead_ops(candidate)
    return True


def _unwrap(number: int, region: int, candidate: _Candidate) -> bool:
    """Put one branch of an `if`, or the first iteration of a loop, in the op's place."""
    op = candidate.ops[number]
    if region >= len(op.regions) or len(op.regions[region].blocks) != 1:
        return False
    body = op.regions[region].block
    starts = [op.operands[0], *op.operands[3:]] if op.name == "scf.for" else []
    end = body.last_op
    is_plain = op.name.startswith(("scf.", "affine.")) and len(body.args) == len(starts)
    if not is_plain or end is None or list(end.operand_types) != list(op.result_types):
        return False
    Rewriter.inline_block(body, InsertPoint.before(op), starts)
    Rewriter.replace_op(op, [], list(end.operands))
    _erase(end)
    _drop_dead_ops(candidate)
    return True


def _retype(function: func.FuncOp, results: Sequence[SSAValue] | None = None) -> None:
    outputs = function.function_type.outputs.data if results is None else [r.type for r in results]
    function.function_type = FunctionType.from_lists(function.body.blocks[0].arg_types, outputs)
    for name in ("arg_attrs", "res_attrs"):
        function.properties.pop(name, None)


def _as_arguments(number: int, candidate: _Candidate) -> bool:
    """Take the op's results as new arguments."""
    op, function = candidate.ops[number], candidate.function
    is_scalar_constant = "constant" in op.name and shape_of(op.results[0].type) is None
    if function is None or not function.is_ancestor(op) or _is_unused(op) or is_scalar_constant:
        return False
    if not all(map(storage_name, op.result_types)):
        return False
    entry = function.body.blocks[0]
    Rewriter.replace_op(
        op, [], [entry.insert_arg(type, len(entry.args)) for type in op.result_types]
    )
    _retype(function)
    _drop_dead_ops(candidate)
    candidate.input = None
    return True


def _return(
    values: Callable[[_Candidate, Operation], Sequence[SSAValue]], candidate: _Candidate
) -> bool:
    """Return other values, and drop what then is dead."""
    function = candidate.function
    end = function.body.blocks[0].last_op if function and len(function.body.blocks) == 1 else None
    if (
        function is None
        or end is None
        or not (results := values(candidate, end))
        or list(results) == list(end.operands)
    ):
        return False
    end.operands = results
    _retype(function, results)
    _drop_dead_ops(candidate)
    return True


def _one_result(number: int, candidate: _Candidate, end: Operation) -> Sequence[SSAValue]:
    return end.operands[number : number + 1]


def _results_of(number: int, candidate: _Candidate, end: Operation) -> Sequence[SSAValue]:
    op = candidate.ops[number]
    return [
        each
        for each in op.results
        if op.parent is end.parent and storage_name(each.type) and not is_memref(each.type)
    ]


def _drop_unused_arguments(candidate: _Candidate) -> bool:
    if (function := candidate.function) is None:
        return False
    unused = [each.index for each in function.args if each.first_use is None]
    for number in reversed(unused):
        function.body.blocks[0].erase_arg(function.args[number])
    if (input := candidate.input) is not None:
        kept = tuple(each for number, each in enumerate(input.arguments) if number not in unused)
        candidate.input = Input(kept, input.variant)
    if unused:
        _retype(function)
    return bool(unused)


def _size(module: ModuleOp) -> tuple[int, int]:
    ops = list(module.walk())
    values = sum(
        len(op.operands) + sum(len(b.args) for r in op.regions for b in r.blocks) for op in ops
    )
    return len(ops), values


class _Reducer:
    """The smallest program so far, as `text`, and the input on which it shows the fault."""

    def __init__(
        self,
        module: ModuleOp,
        command: Command,
        fault: Fault,
        options: Options,
    ) -> None:
        self.text: str | None = None
        """None until a program as we print it has shown the fault."""
        self.input = fault.input
        self.ran_out_of_time = False
        self.module, self._command, self._fault = module, command, fault
        self._options = replace(options, inputs=(), entry=fault.function)
        self._deadline = time.monotonic() + options.time_budget
        self._is_generic = False
        self._rejected: set[str] = set()

    def run(self) -> None:
        """Edit until no edit is kept, or the time is up."""
        for self._is_generic in (False, True):
            if self._try(_drop_unused_symbols) or self._try(lambda _: True, must_shrink=False):
                break
        else:
            return
        size = None
        while size != (size := _size(self.module)) and not self.ran_out_of_time:
            self._try(_drop_dead_ops)
            self._each_symbol()
            self._drop_in_chunks()
            for number in range(
                self._most(lambda op: len(op.operands) if op.name == "func.return" else 0)
            ):
                self._try(partial(_return, partial(_one_result, number)))
            self._cut_long_chains()
            self._each_op()
            self._try(_drop_unused_symbols)
            self._try(_drop_unused_arguments)

    def _most(self, measure: Callable[[Operation], int]) -> int:
        return max(map(measure, self.module.walk()))

    def _copy(self) -> _Candidate:
        copy = self.module.clone()
        functions = {
            prefix + name: op
            for prefix, each in scopes_of(copy)
            for name, op in functions_of(each).items()
        }
        function = functions.get(self._fault.function or "")
        if self._fault.function is None and len(functions) == 1:
            [function] = functions.values()
        return _Candidate(copy, function, self.input)

    def _each_symbol(self) -> None:
        for number in reversed(range(sum(map(_is_symbol, self.module.walk())) - 1)):
            self._try(partial(_drop_symbol, number))

    def _drop_in_chunks(self) -> None:
        """Delta debugging on the ops that are there for their effect: by kind, then by place."""
        for name in dict.fromkeys(op.name for op in self._copy().ops if _is_unused(op)):
            self._drop([number for number, op in enumerate(self._copy().ops) if op.name == name])
        length = None
        while length != 1:
            roots = [number for number, op in enumerate(self._copy().ops) if _is_unused(op)]
            length = max((length or len(roots)) // 2, 1)
            # From the end, so that the numbers of the ops before a chunk may stay as they are.
            for end in range(len(roots), 0, -length):
                now = [number for number, op in enumerate(self._copy().ops) if _is_unused(op)]
                self._drop(now[max(end - length, 0) : end])

    def _drop(self, numbers: Sequence[int]) -> None:
        if not self._try(partial(_drop, numbers, True)):
            self._try(partial(_drop, numbers, False))

    def _cut_long_chains(self) -> None:
        """Halve a long function: return a value from its middle, or start from one."""
        for edit in (
            lambda n: partial(_return, partial(_results_of, n)),
            lambda n: partial(_as_arguments, n),
        ):
            is_shorter = True
            while is_shorter:
                ops = self._copy().ops
                places = [
                    n
                    for n, op in enumerate(ops)
                    if op.results and op.regions and isinstance(op.parent_op(), func.FuncOp)
                ]
                picks = (
                    dict.fromkeys(
                        places[len(places) * eighth // 8] for eighth in (4, 2, 6, 1, 7, 3, 5)
                    )
                    if len(places) > 2
                    else ()
                )
                is_shorter = any(self._try(edit(number)) for number in picks)

    def _each_op(self) -> None:
        number = len(self._copy().ops)
        while (
            number := min(number, len(ops := self._copy().ops)) - 1
        ) >= 0 and not self.ran_out_of_time:
            op = ops[number]
            edits: list[Edit] = [partial(_unwrap, number, each) for each in range(len(op.regions))]
            edits += [partial(_return, partial(_results_of, number))]
            edits += [partial(_forward, number, each) for each in range(len(op.operands))]
            any(map(self._try, [*edits, partial(_as_arguments, number)]))

    def _try(self, edit: Edit, *, must_shrink: bool = True) -> bool:
        self.ran_out_of_time = time.monotonic() > self._deadline
        if self.ran_out_of_time and self.text is not None:
            return False
        if self._options.on_progress is not None:
            self._options.on_progress(f"reducing: {_size(self.module)[0]} ops left")
        candidate = self._copy()
        if not edit(candidate) or (must_shrink and _size(candidate.module) >= _size(self.module)):
            return False
        if verify(candidate.module, allow_unregistered=True):
            return False
        printer = Printer(stream := StringIO(), print_generic_format=self._is_generic)
        printer.print_op(candidate.module)
        printer.print_metadata([Builtin])
        if (text := stream.getvalue() + "\n") in self._rejected:
            return False
        is_shown, input = self._shows(text, candidate.input)
        if is_shown:
            self.module, self.text, self.input = candidate.module, text, input
        else:
            self._rejected.add(text)
        return is_shown

    def _shows(self, text: str, input: Input | None) -> tuple[bool, Input | None]:
        original, *_ = stages = _stages(text, self._command)
        suspects = self._fault.suspects
        sound, guilty = stages[suspects[0].number - 1], stages[suspects[-1].number]
        if self._fault.kind != "miscompiled":
            is_same = (
                isinstance(guilty.program, NoProgram) and guilty.program.kind == self._fault.kind
            )
            return is_same and isinstance(sound.program, ModuleOp), None
        found = still_shows((original, sound, guilty, stages[-1]), input, self._options)
        return found is not None, found


def _stages(text: str, command: Command) -> list[Stage]:
    original = Stage(0, "the reduced program", partial(read, text, "<reduced>"), is_pass=False)
    return [original, *of_command(command, text.encode(errors="surrogateescape"))]


@dataclass(frozen=True)
class Reduced:
    """A small program, and the fault as it shows there."""

    text: str
    fault: Fault
    ops_before: int
    ops: int
    ran_out_of_time: bool


def reduce(original: Stage, command: Command, fault: Fault, options: Options) -> Reduced | None:
    """None if the fault does not survive our printing the program."""
    assert isinstance(original.program, ModuleOp)
    reducer = _Reducer(original.program, command, fault, options)
    reducer.run()
    if reducer.text is None:
        return None
    input = reducer.input
    inputs = [input.arguments] if input is not None and not input.variant else []
    options = replace(options, entry=fault.function, inputs=inputs)
    small = Inquiry(_stages(reducer.text, command), options).run().fault or replace(
        fault, input=None
    )
    sizes = _size(original.program)[0], _size(reducer.module)[0]
    return Reduced(reducer.text, small, *sizes, reducer.ran_out_of_time)
