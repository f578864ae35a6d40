"""The `Expansion` interface: an op that is defined by simpler ones."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl.builder import Builder
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.traits import OpTrait

from ..dialects.names import name_of, standing_for
from .table import attaches, rule_of

Expand = Callable[[Any, Builder], Sequence[SSAValue | None] | None]
ExpandT = TypeVar("ExpandT", bound=Expand)

_FOR_COMPARISON = ContextVar("for_comparison", default=False)


class Meaning(OpTrait):
    """A rule that says what an op computes. Of several, the latest counts."""


@dataclass(frozen=True)
class Expansion(Meaning):
    """`expand(op, builder)` builds ops that mean what `op` does, and gives its results.

    It works on a copy of the user's module, so it may take over the op's regions. It may build ops
    that have expansions themselves. Users are expanded before the ops that define their operands,
    so it sees those as they were written. For a result that nothing uses, it may give None.
    """

    expand: Expand


@dataclass(frozen=True)
class ExpandsModule(OpTrait):
    """For ops that cannot be expanded one by one, such as a launch of another module's kernel.

    `rewrite(root)` runs once on a module that holds such an op, before any `Expansion`. One that
    `is_last` runs after them, so expansions may make its ops.
    """

    rewrite: Callable[[Any], None]
    is_last: bool = False


LOWERED_FROM = "check.lowered_from"
"""`compare` gives a symbol with `ExpandsModule` this attribute: its type in the original."""


class CannotExpand(Exception):
    """Raised by an expansion for a form of its op that it does not define, with the reason.

    Raise it before changing the op or its regions. The op then stays, and cannot be run.
    """


def replace_op(op: Operation, new: Operation) -> None:
    """Put `new` in the place of `op`. Reports still give the name and the position of `op`."""
    new.location = standing_for(name_of(op), op.location)
    Rewriter.replace_op(op, new, safe_erase=False)


def is_for_comparison() -> bool:
    """Whether a pass will be judged by the expansion that is being built.

    Where a specification leaves a result to the implementation, a run wants a useful one. A pass
    may choose another, so for a comparison give poison, or the coarsest rounding that is allowed.
    """
    return _FOR_COMPARISON.get()


@contextmanager
def expanding_for_comparison() -> Generator[None]:
    """Within it, `is_for_comparison` holds."""
    outer = _FOR_COMPARISON.set(True)
    try:
        yield
    finally:
        _FOR_COMPARISON.reset(outer)


def expansion_of(op: Operation) -> Expansion | None:
    """The op's expansion, unless a later rule gives it another meaning."""
    meaning = rule_of(op, Meaning)
    return meaning if isinstance(meaning, Expansion) else None


def expands_to(*ops: type[Operation] | str) -> Callable[[ExpandT], ExpandT]:
    """Define these ops, given by class or by name, with the decorated function."""
    return attaches(Expansion, *ops)


@dataclass(frozen=True)
class NeverOpaque(OpTrait):
    """An op that `compare` must not take for an arbitrary one where it cannot be run."""
