"""The one table of rules: which interfaces each op has.

A rule is a trait. An op gets one in four ways, which count in this order:

1. from our own table, by the op's name;
2. from `attach` with its name;
3. from the `traits` of its class;
4. from `attach` with its class.

A rule by name holds whichever class defines the op, and for an unregistered op too. The rules that
users give come after ours, however late ours are imported.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, TypeVar

from xdsl.ir import Operation, OpTraits
from xdsl.irdl import IRDLOperation
from xdsl.traits import OpTrait

from ..dialects import extensions
from ..dialects.mlir import EXTENDED_DIALECTS, extend
from ..dialects.names import name_of_class

Interface = TypeVar("Interface", bound=OpTrait)
RuleT = TypeVar("RuleT", bound=Callable[..., Any])

_BY_NAME: dict[str, list[OpTrait]] = {}
# xDSL keeps traits in a set, which forgets their order.
_ATTACHED: dict[type, list[OpTrait]] = {}
_ATTACHED_BY_NAME: dict[str, list[OpTrait]] = {}
_ON_USE: dict[str, tuple[str, ...]] = {}


def load_on_use(module: str, *op_names: str) -> None:
    """Import a module of rules once those of one of these ops are asked for: dialects load slowly.

    A name that ends in a dot, such as `linalg.`, stands for all the ops of that dialect.
    """
    _ON_USE[module] = op_names
    _load_rules_of.cache_clear()


@cache
def _load_rules_of(op_name: str) -> None:
    dialect = op_name.partition(".")[0]
    for module, names in list(_ON_USE.items()):
        if op_name in names or f"{dialect}." in names:
            if dialect in EXTENDED_DIALECTS:
                extend(dialect)
            import_module(module)
    extensions.load_rules(dialect)


def add_rule(trait: OpTrait, *op_names: str) -> None:
    """Give `trait` to every op with one of these names, as one of our own rules.

    A string may list several names, with spaces. One that ends in a dot stands for a dialect.
    """
    for name in " ".join(op_names).split():
        _BY_NAME.setdefault(name, []).append(trait)
    _rules_of_class.cache_clear()


def rule(
    interface: Callable[..., OpTrait], *op_names: str, **options: object
) -> Callable[[RuleT], RuleT]:
    """Give `interface(function, **options)` to the ops with these names."""

    def register(function: RuleT) -> RuleT:
        add_rule(interface(function, **options), *op_names)
        return function

    return register


def attach(op: type[Operation] | str, trait: OpTrait) -> None:
    """Add `trait` to this class alone, or to every op with one of the names in this string."""
    _expect_ops([op])
    if isinstance(trait, type):
        raise TypeError(f"attach takes a trait, not its class: write {trait.__name__}(...)")
    if isinstance(op, str):
        for name in op.split():
            # An extension attaches its rules as users do, and must do so before them.
            extensions.load_rules(name.partition(".")[0])
            _ATTACHED_BY_NAME.setdefault(name, []).append(trait)
    else:
        _add_to_class(op, trait)
    _rules_of_class.cache_clear()


def attaches(
    interface: Callable[..., OpTrait], *ops: type[Operation] | str
) -> Callable[[RuleT], RuleT]:
    """Attach `interface(function)` to these ops, each given by its class or by its name."""
    _expect_ops(ops)

    def register(function: RuleT) -> RuleT:
        for op in ops:
            attach(op, interface(function))
        return function

    return register


def _add_to_class(op_class: type[Operation], trait: OpTrait) -> None:
    """`add_trait` would not do: some xDSL ops share one traits object."""
    inherited = op_class.traits
    op_class.traits = OpTraits(lambda: (*inherited, trait))
    if issubclass(op_class, IRDLOperation):
        op_class.get_irdl_definition().traits = op_class.traits
    _ATTACHED.setdefault(op_class, []).append(trait)


def _expect_ops(given: Iterable[object]) -> None:
    """A decorator that lacks its `(OpClass)` gets the function here, and would attach nothing."""
    for each in given:
        is_class = isinstance(each, type) and issubclass(each, Operation)
        if not (is_class or isinstance(each, str)):
            raise TypeError(f"expected the class of an op or its name, got {each!r}")


def rules(op: Operation | type[Operation], interface: type[Interface]) -> tuple[Interface, ...]:
    """All the rules of one interface that an op has, the earliest first."""
    op_class = op if isinstance(op, type) else type(op)
    _load_rules_of(name_of_class(op_class))
    # `add_trait` replaces the set, so with the set in the key the answer is never stale.
    return _rules_of_class(op_class, op_class.traits.traits, interface)


def rule_of(op: Operation | type[Operation], interface: type[Interface]) -> Interface | None:
    """The op's rule for an interface that takes one: of several, the latest wins."""
    found = rules(op, interface)
    return found[-1] if found else None


def has_rule_by_name(name: str, interface: type[OpTrait]) -> bool:
    """Whether ops of this name have such a rule, whatever their class."""
    _load_rules_of(name)
    return any(isinstance(trait, interface) for trait in _rules_by_name(name))


def _rules_by_name(name: str) -> list[OpTrait]:
    keys = f"{name.partition('.')[0]}.", name
    tables = _BY_NAME, _ATTACHED_BY_NAME
    return [trait for table in tables for key in keys for trait in table.get(key, ())]


@lru_cache(maxsize=1 << 15)
def _rules_of_class(
    op_class: type[Operation], traits: frozenset[OpTrait], interface: type[OpTrait]
) -> tuple[Any, ...]:
    attached = [
        trait
        for base in reversed(op_class.__mro__)
        for trait in _ATTACHED.get(base, ())
        if trait in traits
    ]
    declared = sorted((trait for trait in traits if trait not in attached), key=_stable_order)
    every = (*_rules_by_name(name_of_class(op_class)), *declared, *attached)
    found = [trait for trait in every if isinstance(trait, interface)]
    # A rule that was given twice stands once, at its later place.
    return tuple(trait for at, trait in enumerate(found) if trait not in found[at + 1 :])


def _stable_order(trait: OpTrait) -> list[str]:
    """The same in every process, which a hash or an address is not."""
    fields = getattr(trait, "__dict__", {}).values()
    return [type(trait).__name__, *(getattr(each, "__qualname__", "") for each in fields)]
