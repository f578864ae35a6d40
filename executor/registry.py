"""What users register: ops that run as Python functions, and the bodies of external functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.ir import Attribute, Operation
from xdsl.traits import OpTrait

from ..semantics.expansions import Meaning
from ..semantics.table import attaches

if TYPE_CHECKING:
    from xdsl.interpreter import InterpreterFunctions


@dataclass(frozen=True)
class Executable(Meaning):
    """An op that runs as `function(op, *operands)`, on NumPy arrays and scalars.

    The function returns None, one value or a tuple, as the op has results. If it has a parameter
    `regions`, that gets a function for each region, from its arguments to what it yields.
    """

    function: Callable[..., Any]


FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def executes(*op_classes: type[Operation] | str) -> Callable[[FunctionT], FunctionT]:
    """Attach the decorated function to these op classes as their `Executable` interface."""
    return attaches(Executable, *op_classes)


@dataclass(frozen=True)
class Emulated(OpTrait):
    """A function op that `compare` runs whole, as `run(op, arguments, their types)`.

    The arguments and their types are the original's. It returns and raises as a `Runner` does, and
    raises `OutOfRange` for an input that its machine cannot hold.
    """

    run: Callable[[Any, Sequence[Any], Sequence[Attribute]], Any]


class OutOfRange(Exception):
    """An input has no counterpart on an emulated machine, so it is left out."""


INTERPRETER_FUNCTIONS: "list[InterpreterFunctions]" = []


def register_interpreter_functions(*functions: "InterpreterFunctions") -> None:
    """Give these to every later `load`, before its own `interpreter_functions`."""
    INTERPRETER_FUNCTIONS.extend(functions)


EXTERNALS: dict[str, Callable[..., Any]] = {}


def external(name: str) -> Callable[[FunctionT], FunctionT]:
    """Make the decorated function the body of `@name`, wherever a program only declares that."""

    def register(function: FunctionT) -> FunctionT:
        EXTERNALS[name] = function
        return function

    return register
