"""xDSL's interpreter. It takes long to import, so the package does not export these names."""

# pyright: reportPrivateUsage=false

from typing import Any

from xdsl.interpreter import Interpreter
from xdsl.interpreters import builtin
from xdsl.ir import Attribute, Operation

from ..types import INDEX_WIDTH


class OpenInterpreter(Interpreter):
    """An interpreter that tells what it can run."""

    run_with_flow = Interpreter._run_op

    def implements(self, op: Operation) -> bool:
        """Whether some `@impl` is for the op."""
        return is_implemented(self, type(op))

    def implements_cast(self, source: Attribute, target: Attribute) -> bool:
        """Whether some `@impl_cast` is for these types."""
        return (type(source), type(target)) in self._impls._cast_impl_dict

    def implements_external(self, name: str) -> bool:
        """Whether some `@impl_external` is for the function."""
        return name in self._impls._external_funcs_dict


def is_implemented(interpreter: Interpreter, op_class: type[Operation]) -> bool:
    """Whether the interpreter has an `@impl` for the class."""
    return op_class in interpreter._impls._impl_dict


def interpreter_scalar(number: int | float, type: Attribute) -> Any:
    """The number as the interpreter holds it: as an attribute in some releases, bare in others."""
    as_attribute = getattr(builtin, "scalar_attr", None)
    return as_attribute(number, type, INDEX_WIDTH) if as_attribute else number
