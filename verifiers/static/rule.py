"""The interface that every static rule implements, and what a rule may ask of the module."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, ClassVar, TypeVar, cast

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import OpTrait

from ...diagnostics import Diagnostic, Note, position_of
from ...dialects.mlir import EXTENDED_DIALECTS
from ...semantics.table import attaches

T = TypeVar("T")
Rule = TypeVar("Rule", bound=Callable[[Any], None])
TypesOf = Callable[[Any], Iterable[Attribute]]


class Violation(Exception):
    """A rule raises this to report an error at its op, and so skips the rest of its checks."""

    def __init__(self, code: str, message: str, *notes: Note) -> None:
        super().__init__(message)
        self.code, self.message, self.notes = code, message, notes

    def at(self, op: Operation) -> Diagnostic:
        """The error that it stands for, at this op."""
        return error(op, self.code, self.message, *self.notes)


def error(op: Operation, code: str, message: str, *notes: Note) -> Diagnostic:
    """An op with no position, which a pass or a parser made, takes that of an op around it."""
    found = Diagnostic.at(op, str(code), message, notes)
    around = op.parent_op()
    while found.position is None and around is not None:
        if (position := position_of(around)) is not None:
            note = Note(f"the '{found.op_name}' has no position, and is in this '{around.name}'")
            return replace(found, position=position, notes=(*found.notes, note))
        around = around.parent_op()
    return found


@dataclass(eq=False)
class Verification:
    """One run of `verify`, as a rule sees it."""

    ops: Sequence[Operation]
    """Every op, in the order of the text."""
    malformed: set[Operation] = field(default_factory=set[Operation])
    """Ops that break their definition, and symbols with an error: reported, and not to be read."""
    _analyses: dict[object, object] = field(default_factory=dict[object, object])

    def analysis(self, compute: Callable[["Verification"], T]) -> T:
        """`compute(self)`, worked out once in this run: it keeps a module-wide rule linear."""
        if compute not in self._analyses:
            self._analyses[compute] = compute(self)
        return cast(T, self._analyses[compute])


class RuleStage(IntEnum):
    """An op's rules run stage by stage, and an error ends them with its stage."""

    COUNTS = 0
    KINDS = 1
    TYPES = 2
    REST = 3


@dataclass(frozen=True)
class StaticVerifiable(OpTrait, ABC):
    """A rule that `verify` applies to each op that has it as a trait.

    It runs only if the op's operands, results, regions and properties fit the op's definition.
    """

    stage: ClassVar[RuleStage] = RuleStage.REST

    @abstractmethod
    def check(self, op: Operation, verification: Verification) -> Iterable[Diagnostic] | None:
        """Raise a `Violation`, or yield any number of errors."""


@dataclass(frozen=True)
class _FunctionRule(StaticVerifiable):
    """A rule that was given to `static_checks`."""

    function: Callable[[Any], object]

    def check(self, op: Operation, verification: Verification) -> Iterable[Diagnostic] | None:
        if (found := self.function(op)) is None:
            return None
        # An error that a rule hands over in place of raising it must not pass for success.
        if found is False:
            raise TypeError("a rule reports an error by raising a Violation, and not by False")
        several = cast("Iterable[object]", found) if isinstance(found, Iterable) else [found]
        return [
            each.at(op) if isinstance(each, Violation) else each
            for each in several
            if isinstance(each, Violation | Diagnostic)
        ]


def static_checks(*op_classes: type[Operation] | str) -> Callable[[Rule], Rule]:
    """Attach a function, which takes the op and may raise a `Violation`, as a rule.

    An op is given by its class, or by its name.
    """
    return attaches(_FunctionRule, *op_classes)


def is_of_mlir(op: Operation) -> bool:
    """Whether the op is of one of MLIR's dialects, all of whose rules we know."""
    return op.name.partition(".")[0] in EXTENDED_DIALECTS and not isinstance(op, UnregisteredOp)


def values_named(op: Operation, names: Iterable[str]) -> list[SSAValue]:
    """The operands and results that these fields of the op's definition hold."""
    values: list[SSAValue] = []
    for name in names:
        held: SSAValue | Sequence[SSAValue] | None = getattr(op, name)
        if isinstance(held, SSAValue):
            values.append(held)
        elif held is not None:
            values.extend(held)
    return values


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 index`, `2 indices`."""
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def listed(types: Iterable[Attribute]) -> str:
    """`(i32, f32)`."""
    return f"({', '.join(map(str, types))})"
