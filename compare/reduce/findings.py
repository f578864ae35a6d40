"""Reduces a program to a small one that the same pass of a command still gets wrong."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product
from string import ascii_lowercase

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, BlockArgument

from ...diagnostics.errors import CommandError
from ...executor.runtime.limits import LimitReached, limited_to
from ...semantics import functions_in
from ..backends.interface import CannotRun
from ..driver import Inquiry
from ..foreign.prepare import CannotPrepare
from ..functions import Options, Programs, Subject
from ..pipeline.bisecting import verdict_at
from ..pipeline.command import Command
from ..pipeline.running import stages_of
from ..pipeline.stages import NoProgram, Stage
from ..report.fault import Fault
from ..search.loop import Effort, Search
from ..verdict.outcomes import Difference, Input
from ..verdict.refinement import Agreement, Dropped, Original
from ..verdict.values import Array
from .reducer import reduce, text_of

_MOST_STEPS = 1 << 20
_TRIALS_AFTER_DELETING = 8
_TRIALS_WITH_NEW_ARGUMENTS = 64


@dataclass(frozen=True)
class Reduced:
    """A small program, and the fault as it shows there."""

    text: str
    is_generic: bool
    """Whether the text is in generic form, as the tool cannot read the other."""
    fault: Fault
    command: Command
    """The blamed pass alone if that shows the fault, and else the whole command."""
    ops_before: int
    ops: int
    ran_out_of_time: bool


def reduce_fault(
    original: Stage, command: Command, fault: Fault, options: Options
) -> Reduced | None:
    """None if the fault does not survive our printing the program."""
    assert isinstance(original.program, ModuleOp)
    options = replace(options, inputs=(), entry=fault.function)
    if not _reads_its_input(command, options):
        raise CommandError("the command does not take its program from standard input")
    # Most edits leave the other passes sound. Only if one has not are they run after each edit.
    for is_careful in (False, True):
        module = original.program.clone()
        shows_fault = _ShowsFault(module, command, fault, options, is_careful)
        if not shows_fault(module):
            shows_fault.is_generic = True
            if not shows_fault(module):
                return None
        reduction = reduce(
            module,
            shows_fault,
            seconds=options.follow_up_seconds,
            on_progress=lambda ops: options.say(f"reducing: {ops} ops left"),
        )
        text, guilty = shows_fault.text, fault.suspects[-1]
        again = _fault_in(text, command, shows_fault.input, options)
        if again is None or [each.number for each in again.suspects[-1:]] != [guilty.number]:
            continue
        if len(command.passes) > 1:
            alone = command.with_only(guilty.number)
            by_itself = _fault_in(text, alone, again.input, options)
            if by_itself is not None and by_itself.kind == again.kind and by_itself.suspects:
                again, command = by_itself, alone
        sizes = reduction.ops_before, reduction.ops
        return Reduced(
            text, shows_fault.is_generic, again, command, *sizes, reduction.ran_out_of_time
        )
    return None


def _stages(text: str, command: Command, options: Options) -> list[Stage]:
    content = text.encode(errors="surrogateescape")
    return stages_of(command, content, "<reduced>", ignore=options.ignore)


def _fault_in(text: str, command: Command, input: Input | None, options: Options) -> Fault | None:
    """By a whole comparison, which tries this input first."""
    inputs = [input.arguments] if input is not None and input.variant.is_plain else []
    return Inquiry(_stages(text, command, options), replace(options, inputs=inputs)).run().fault


def _reads_its_input(command: Command, options: Options) -> bool:
    """A script may name a file itself, and then gives the same for every candidate."""
    made = _stages("", command, options)[-1].program
    return isinstance(made, NoProgram) or not functions_in(made)


class _ShowsFault:
    """The reducer's predicate. It remembers the last text that passed, and the input for it."""

    def __init__(
        self, module: ModuleOp, command: Command, fault: Fault, options: Options, is_careful: bool
    ) -> None:
        self.text = ""
        self.input = fault.input
        self.is_generic = False
        self._command = command
        self._fault = fault
        self._options = options
        self._is_careful = is_careful
        self._deadline = time.monotonic() + 2 * options.follow_up_seconds
        self._values: dict[tuple[str | None, Attribute], Array] = {}
        """The input by the names and types of the arguments, of which edits drop and add some."""
        self._remember(self._named_arguments(module) or [])

    def __call__(self, module: ModuleOp) -> bool:
        arguments = self._named_arguments(module)
        is_miscompile = self._fault.kind == "miscompiled"
        if is_miscompile and arguments is None:
            return False
        text = text_of(module, is_generic=self.is_generic)
        stages = _stages(text, self._command, self._options)
        sound = stages[self._fault.suspects[0].number - 1]
        guilty = stages[self._fault.suspects[-1].number]
        if is_miscompile:
            found = None
            with suppress(CannotRun, LimitReached), limited_to(self._deadline):
                known = self._known_input(arguments or [])
                found = self._failing_input(stages[0], sound, guilty, stages[-1], known)
            if found is None:
                return False
            self.input = found
            self._remember(arguments or [])
        elif not (
            isinstance(guilty.program, NoProgram)
            and guilty.program.kind == self._fault.kind
            and isinstance(sound.program, ModuleOp)
        ):
            return False
        self.text = text
        return True

    def _subject(self, module: ModuleOp) -> Subject | None:
        with suppress(CannotPrepare):
            for subject in Programs(module, self._options).subjects():
                if subject.title == self._fault.function:
                    return subject
        return None

    def _named_arguments(self, module: ModuleOp) -> list[BlockArgument] | None:
        """Those of the function at fault, each with a name of its own. None if it is gone."""
        if (subject := self._subject(module)) is None:
            return None
        arguments = list(subject.op.args)
        taken = {each.name_hint for each in arguments} | {name for name, _ in self._values}
        words = ("".join(w) for size in count(1) for w in product(ascii_lowercase, repeat=size))
        free_names = (word for word in words if word not in taken)
        seen: set[str | None] = {None, "arg"}
        for argument in arguments:
            if argument.name_hint in seen:
                argument.name_hint = next(free_names)
            seen.add(argument.name_hint)
        return arguments

    def _remember(self, arguments: list[BlockArgument]) -> None:
        if self.input is not None:
            keys = [(each.name_hint, each.type) for each in arguments]
            self._values = dict(zip(keys, self.input.arguments, strict=True))

    def _known_input(self, arguments: list[BlockArgument]) -> Input | None:
        keys = [(each.name_hint, each.type) for each in arguments]
        if self.input is None or any(key not in self._values for key in keys):
            return None
        return replace(self.input, arguments=tuple(self._values[key] for key in keys))

    def _failing_input(
        self, first: Stage, sound: Stage, guilty: Stage, last: Stage, input: Input | None
    ) -> Input | None:
        """The given one, or a generated one."""
        if isinstance(first.program, NoProgram) or not (subject := self._subject(first.program)):
            return None
        options = self._options
        original = Original(subject.at(first), options.tolerance, _MOST_STEPS)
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
