"""The name by which users know an op, which is not always that of its class."""

from copy import copy
from typing import TypeVar
from weakref import WeakKeyDictionary

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Attribute, Operation

LocationT = TypeVar("LocationT", bound=Attribute)

_STANDS_FOR = "_xdsl_verify_stands_for"
# Each context makes its own class for an unregistered op, so these must be free to go.
_UNREGISTERED_NAMES: WeakKeyDictionary[type[Operation], str] = WeakKeyDictionary()


def name_of_class(op_class: type[Operation]) -> str:
    """The name that the ops of this class have in text, for an unknown dialect too."""
    if op_class.name != UnregisteredOp.name or op_class is UnregisteredOp:
        return op_class.name
    if op_class not in _UNREGISTERED_NAMES:
        sample = op_class.create()
        assert isinstance(sample, UnregisteredOp)
        _UNREGISTERED_NAMES[op_class] = sample.op_name.data
    return _UNREGISTERED_NAMES[op_class]


def name_of(op: Operation) -> str:
    """The op's name as written. An op that an expansion made has that of the op that it defines."""
    if (written := stands_for(op)) is not None:
        return written
    if isinstance(op, UnregisteredOp):
        return op.op_name.data
    return op.name


def stands_for(op: Operation) -> str | None:
    """The name of the op whose expansion made this one, if any did."""
    return vars(op.location).get(_STANDS_FOR)


def standing_for(name: str, location: LocationT) -> LocationT:
    """A copy of `location` for the ops that replace one named `name`.

    Like a source position, the name follows an op through `clone`, and is never printed.
    """
    marked = copy(location)
    vars(marked)[_STANDS_FOR] = name
    return marked
