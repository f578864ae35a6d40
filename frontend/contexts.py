"""Puts our dialects and patches into a `Context`, and lets whatever is there already win."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect
from xdsl.universe import Universe

from ..dialects import extensions
from ..dialects.compat import dialect_factories, extended, reload_dialect, stock_dialect
from ..dialects.mlir import EXTENDED_DIALECTS, Completed

Factories = dict[str, Callable[[], Dialect]]


def _lazy(module: str, name: str) -> Callable[[], Dialect]:
    return lambda: getattr(import_module(f"..dialects.{module}", __package__), name)


OWN_DIALECTS: Factories = {"check": _lazy("check", "Check"), "plan": _lazy("plan", "Plan")}
_STOCK = get_all_dialects()
_MLIR: Factories = {name: Completed(partial(stock_dialect, name)) for name in EXTENDED_DIALECTS}
_NOT_IN_XDSL = {name: factory for name, factory in _MLIR.items() if name not in _STOCK}


def complete(factories: Factories) -> None:
    """Make the factories of MLIR's dialects bring our additions along.

    A dialect that xDSL lacks and another project supplies is that project's, and is left alone.
    """
    for name in EXTENDED_DIALECTS:
        if name in _STOCK and name in factories and not isinstance(factories[name], Completed):
            factories[name] = Completed(factories[name])


def complete_tosa(factories: Factories) -> None:
    """Give xDSL's tools the TOSA ops that it lacks. Its own classes stay, for users' passes."""
    stock = factories["tosa"]

    def completed() -> Dialect:
        ours = extensions.load_syntax("tosa")
        return extended(stock(), list(ours.operations), list(ours.attributes))

    factories["tosa"] = completed


def is_registered(ctx: Context) -> bool:
    """Whether `ctx` has our additions."""
    return isinstance(dialect_factories(ctx).get("builtin"), Completed)


def add_missing_dialects(ctx: Context, factories: Factories = _NOT_IN_XDSL) -> None:
    """Register those of `factories` whose names are free."""
    for name, factory in factories.items():
        if name not in ctx.registered_dialect_names:
            ctx.register_dialect(name, factory)


def register(ctx: Context) -> None:
    """Let `ctx`, and xDSL's `Parser` on it, read all that `parse` reads.

    Call it after registering your own dialects: they, and the ops in them, win over ours.
    """
    add_missing_dialects(ctx, _MLIR | OWN_DIALECTS)
    complete(dialect_factories(ctx))
    for name in EXTENDED_DIALECTS:
        reload_dialect(ctx, name)


@cache
def _installed_dialects() -> Factories:
    """An extension's syntax replaces xDSL's, but not that of another plugin."""
    installed = _STOCK | Universe.get_multiverse().all_dialects
    for name in extensions.WITH_SYNTAX:
        if name in _STOCK or name not in installed:
            installed[name] = partial(extensions.load_syntax, name)
    return installed


def install_dialect(dialect: Dialect) -> None:
    """Give a dialect to every later `new_context`, unless its name is taken."""
    _installed_dialects().setdefault(dialect.name, lambda: dialect)


def new_context(*, allow_unregistered: bool = False) -> Context:
    """A context with the dialects of xDSL, of every installed plugin, and ours."""
    ctx = Context(allow_unregistered)
    add_missing_dialects(ctx, _installed_dialects())
    register(ctx)
    return ctx
