"""Which symbols of a module each function uses. Nothing done for one function looks at the rest."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa


def _names_in(attributes: Iterable[Attribute]) -> Iterator[str]:
    for attribute in attributes:
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.root_reference.data
        elif isa(attribute, ArrayAttr):
            yield from _names_in(attribute.data)


def names_used_in(root: Operation) -> set[str]:
    """The symbols that the op, or one inside it, refers to."""
    tables = (table for op in root.walk() for table in (op.properties, op.attributes))
    return {name for table in tables for name in _names_in(table.values())}


class SymbolUses:
    """The symbols of one module, which must not change any more."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._uses: dict[str, set[str]] = {}

    @cached_property
    def by_name(self) -> dict[str, Operation]:
        """In the order of the module."""
        named = ((op.get_attr_or_prop("sym_name"), op) for op in self._module.ops)
        return {name.data: op for name, op in named if isinstance(name, StringAttr)}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.by_name)}

    def reachable(self, names: Iterable[str]) -> dict[str, Operation]:
        """These symbols and all that they use, directly or not, in the order of the module."""
        pending = [name for name in names if name in self.by_name]
        found = set(pending)
        while pending:
            name = pending.pop()
            if name not in self._uses:
                self._uses[name] = names_used_in(self.by_name[name]) & self.by_name.keys()
            pending += self._uses[name] - found
            found |= self._uses[name]
        return {name: self.by_name[name] for name in sorted(found, key=self._places.__getitem__)}

    def copy_of(self, names: Iterable[str]) -> ModuleOp:
        """A module with only what `reachable` gives."""
        ops = [op.clone() for op in self.reachable(names).values()]
        return ModuleOp(ops, dict(self._module.attributes))
