"""Cuts a program down to the smallest that the same pass still gets wrong.

Each edit is tried on a copy, and kept if the tool still blames that pass and the original is still
defined on the input that shows it. Coarse edits come first, since a run of the tool is the cost.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO

from xdsl.dialects import func
from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.ir import Operation
from xdsl.printer import Printer

from ...executor.runtime.limits import LimitReached
from ...verifiers.static import verify
from ..backends.interface import CannotRun, functions_of
from ..driver import Inquiry
from ..functions import Options, Scope, Subject, scopes_of
from ..pipeline.bisecting import verdict_at
from ..pipeline.command import Command
from ..pipeline.stages import NoProgram, Stage, of_command, read
from ..report.comparison import Fault
from ..search.loop import Effort, Search
from ..search.trials import limited_to
from ..verdict.outcomes import Difference, Input, Tolerance
from ..verdict.refinement import Agreement, Dropped, Original
from . import edits
from .edits import Edit

_MOST_STEPS = 1 << 20
_TRIALS_AFTER_DELETING, _TRIALS_WITH_NEW_ARGUMENTS = 8, 64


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
        is_careful: bool,
    ) -> None:
        self._is_careful = is_careful
        self.text: str | None = None
        """None until a program as we print it has shown the fault."""
        self.input = fault.input
        self.ran_out_of_time = False
        self.module, self._command, self._fault = module, command, fault
        self._options = replace(options, inputs=(), entry=fault.function)
        self._deadline = time.monotonic() + options.follow_up_seconds
        self._is_generic = False
        self._rejected: set[str] = set()

    def run(self) -> None:
        """Edit until no edit is kept, or the time is up."""
        for self._is_generic in (False, True):
            if self._try(edits.drop_unused_symbols) or self._try(lambda _: True, must_shrink=False):
                break
        else:
            return
        size = 0, 0
        while size != _size(self.module) and not self.ran_out_of_time:
            size = _size(self.module)
            self._try(edits.drop_dead_ops)
            self._each_symbol()
            self._drop_in_chunks()
            for number in range(
                self._most(lambda op: len(op.operands) if op.name == "func.return" else 0)
            ):
                self._try(partial(edits.return_instead, partial(edits.one_result, number)))
            self._cut_long_chains()
            self._each_op()
            self._try(edits.drop_unused_symbols)
            self._try(edits.drop_unused_arguments)

    def _most(self, measure: Callable[[Operation], int]) -> int:
        return max(map(measure, self.module.walk()))

    def _copy(self) -> edits.Candidate:
        copy = self.module.clone()
        functions = {
            prefix + name: op
            for prefix, each in scopes_of(copy)
            for name, op in functions_of(each).items()
        }
        function = functions.get(self._fault.function or "")
        if self._fault.function is None and len(functions) == 1:
            [function] = functions.values()
        return edits.Candidate(copy, function, self.input)

    def _each_symbol(self) -> None:
        for number in reversed(range(sum(map(edits.is_symbol, self.module.walk())) - 1)):
            self._try(partial(edits.drop_symbol, number))

    def _drop_in_chunks(self) -> None:
        """Delta debugging on the ops that are there for their effect: by kind, then by place."""
        for name in dict.fromkeys(op.name for op in self._copy().ops if edits.is_unused(op)):
            self._drop([number for number, op in enumerate(self._copy().ops) if op.name == name])
        length = None
        while length != 1:
            roots = [number for number, op in enumerate(self._copy().ops) if edits.is_unused(op)]
            length = max((length or len(roots)) // 2, 1)
            # From the end, so that the numbers of the ops before a chunk may stay as they are.
            for end in range(len(roots), 0, -length):
                now = [number for number, op in enumerate(self._copy().ops) if edits.is_unused(op)]
                self._drop(now[max(end - length, 0) : end])

    def _drop(self, numbers: Sequence[int]) -> None:
        if not self._try(partial(edits.drop, numbers, True)):
            self._try(partial(edits.drop, numbers, False))

    def _cut_long_chains(self) -> None:
        """Halve a long function: return a value from its middle, or start from one."""

        def ending_at(number: int) -> Edit:
            return partial(edits.return_instead, partial(edits.results_of, number))

        def starting_from(number: int) -> Edit:
            return partial(edits.as_arguments, number)

        for edit in (ending_at, starting_from):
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
        while not self.ran_out_of_time:
            ops = self._copy().ops
            if (number := min(number, len(ops)) - 1) < 0:
                return
            op = ops[number]
            choices: list[Edit] = [
                *(partial(edits.unwrap, number, each) for each in range(len(op.regions))),
                partial(edits.return_instead, partial(edits.results_of, number)),
                *(partial(edits.forward, number, each) for each in range(len(op.operands))),
                partial(edits.as_arguments, number),
            ]
            any(map(self._try, choices))

    def _try(self, edit: Edit, *, must_shrink: bool = True) -> bool:
        self.ran_out_of_time = time.monotonic() > self._deadline
        if self.ran_out_of_time and self.text is not None:
            return False
        self._options.say(f"reducing: {_size(self.module)[0]} ops left")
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
        with (
            suppress(CannotRun, LimitReached),
            limited_to(self._deadline + self._options.follow_up_seconds),
        ):
            found = self._failing_input(original, sound, guilty, stages[-1], input)
            return found is not None, found
        return False, None

    def _failing_input(
        self, first: Stage, sound: Stage, guilty: Stage, last: Stage, input: Input | None
    ) -> Input | None:
        """The given one, or a generated one."""
        if isinstance(first.program, NoProgram):
            return None
        options = self._options
        [subject] = (
            Subject(Scope(prefix, module, options), op)
            for prefix, module in scopes_of(first.program)
            for name, op in functions_of(module).items()
            if prefix + name == self._fault.function
        )
        original = Original(subject.at(first), Tolerance(options.rtol, options.atol), _MOST_STEPS)
        # An edit that leaves the original undefined is refused without a run of the tool.
        if input is not None and isinstance(original.run(input), Dropped):
            return None
        after = subject.at(guilty)
        if input is None or not isinstance(original.judge(after, input), Difference):
            trials = _TRIALS_WITH_NEW_ARGUMENTS if input is None else _TRIALS_AFTER_DELETING
            search = Search(original, after, Effort(options.seed, trials))
            if (found := search.try_generated(subject.inputs(original.callee, after))) is None:
                return None
            input = found[0]
        if self._is_careful:
            judge = partial(verdict_at, subject=subject, original=original, input=input)
            # The end of a pipeline may be past what we can run, but must not hide the fault.
            if not isinstance(judge(sound), Agreement) or isinstance(judge(last), Agreement):
                return None
        return input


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
    # Most edits leave the other passes sound. Only if one has not are they run after each edit.
    for is_careful in (False, True):
        reducer = _Reducer(original.program, command, fault, options, is_careful)
        reducer.run()
        if (text := reducer.text) is None:
            return None
        input = reducer.input
        inputs = [input.arguments] if input is not None and input.variant.is_plain else []
        again = Inquiry(
            _stages(text, command), replace(options, entry=fault.function, inputs=inputs)
        ).run()
        if again.fault and again.blamed and again.blamed.number == fault.suspects[-1].number:
            sizes = _size(original.program)[0], _size(reducer.module)[0]
            return Reduced(text, again.fault, *sizes, reducer.ran_out_of_time)
    return None
