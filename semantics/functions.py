"""The `Function` interface: a symbol with a signature and a body, in whichever dialect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, BlockArgument, Operation, Region
from xdsl.traits import CallableOpInterface, OpTrait

from ..dialects.names import name_of_class
from .table import add_rule, rule_of

_SHOWN_CHOICES = 20


@dataclass(frozen=True)
class NotProgram(OpTrait):
    """An op that tells tools what to do with the program beside it, and never runs."""


@dataclass(frozen=True)
class MakesCall(OpTrait):
    """An op that calls a function, with its operands from `first_argument` on."""

    first_argument: int = 0


add_rule(NotProgram(), "transform.")
add_rule(MakesCall(), "func.call")
add_rule(MakesCall(first_argument=1), "func.call_indirect")


@dataclass(frozen=True)
class Function:
    """What drivers need to know of a function."""

    op: Operation
    name: str
    body: Region
    argument_types: Sequence[Attribute]
    result_types: Sequence[Attribute]

    @property
    def is_declaration(self) -> bool:
        return self.body.first_block is None

    @property
    def is_public(self) -> bool:
        visibility = self.op.get_attr_or_prop("sym_visibility")
        return visibility in (None, StringAttr("public"))

    @property
    def args(self) -> Sequence[BlockArgument]:
        """The arguments of its body. A declaration has none."""
        entry = self.body.first_block
        return () if entry is None else entry.args

    def is_return(self, op: Operation) -> bool:
        """Whether `op` ends a block of the body by handing its operands to the caller."""
        block = op.parent
        if block is None or block.parent is not self.body or op is not block.last_op:
            return False
        is_named_so = name_of_class(type(op)).rpartition(".")[2] == "return"
        return is_named_so and tuple(op.operand_types) == tuple(self.result_types)

    def is_called_by(self, op: Operation) -> bool:
        """Whether `op` names this function as its `callee`, and has its signature."""
        return (
            callee_name(op) == self.name
            and tuple(op.operand_types) == tuple(self.argument_types)
            and tuple(op.result_types) == tuple(self.result_types)
        )


def callee_name(op: Operation) -> str | None:
    """The function that a direct call names. An op is one if it is named so and has a `callee`."""
    callee = op.get_attr_or_prop("callee")
    if not isinstance(callee, SymbolRefAttr) or op.regions:
        return None
    return callee.string_value() if name_of_class(type(op)).endswith("call") else None


def body_of(op: Operation) -> Region | None:
    """The body of a function: a symbol with xDSL's `CallableOpInterface`, or a `function_type`.

    It does not ask for the signature, which an op may read off a body that we have rewritten.
    """
    if not isinstance(op.get_attr_or_prop("sym_name"), StringAttr) or rule_of(op, NotProgram):
        return None
    if (interface := rule_of(op, CallableOpInterface)) is not None:
        return interface.get_callable_region(op)
    if isinstance(op.get_attr_or_prop("function_type"), FunctionType) and len(op.regions) == 1:
        return op.regions[0]
    return None


def function_of(op: Operation) -> Function | None:
    """The op as a function, if `body_of` takes it for one."""
    body = body_of(op)
    if body is None:
        return None
    name = cast(StringAttr, op.get_attr_or_prop("sym_name")).data
    if (interface := rule_of(op, CallableOpInterface)) is not None:
        types = interface.get_argument_types(op), interface.get_result_types(op)
        return Function(op, name, body, *types)
    signature = cast(FunctionType, op.get_attr_or_prop("function_type"))
    return Function(op, name, body, signature.inputs.data, signature.outputs.data)


def functions_in(module: Operation) -> dict[str, Function]:
    """The functions directly in `module` by name, declarations included."""
    found = (function_of(op) for region in module.regions for op in region.ops)
    return {function.name: function for function in found if function is not None}


def entry_among(functions: Sequence[Function], name: str | None = None) -> Function:
    """The function `name`; by default `main`, or the only public one. Raises `LookupError`.

    The error is a `KeyError` if `name` was given.
    """
    defined = {each.name: each for each in functions if not each.is_declaration}
    if name is not None:
        if name not in defined:
            raise KeyError(f"there is no function @{name} with a body; {_choices(list(defined))}")
        return defined[name]
    if "main" in defined:
        return defined["main"]
    candidates = [each for each in defined.values() if each.is_public] or list(defined.values())
    if len(candidates) != 1:
        raise LookupError(f"cannot tell which function to run; {_choices(list(defined))}")
    return candidates[0]


def _choices(names: Sequence[str]) -> str:
    shown = [f"@{name}" for name in names[:_SHOWN_CHOICES]]
    if len(names) > _SHOWN_CHOICES:
        shown.append(f"and {len(names) - _SHOWN_CHOICES} more")
    return f"the module has {', '.join(shown) or 'none'}"
