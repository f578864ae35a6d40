"""Which prints and calls of a program stand in a parallel loop, and so may come in any order."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.traits import IsTerminator

from ...executor.codegen.emitters import has_own_emitter
from ...semantics.definedness import Prints
from ...semantics.functions import function_of
from ...semantics.loops import loops_of
from ...semantics.table import rule_of
from .symbols import SymbolUses, names_used_in


@dataclass(frozen=True)
class Unordered:
    """What has no fixed order."""

    prints: bool = False
    calls: frozenset[str] = frozenset()
    """Of these unknown functions."""


def _may_print(op: Operation) -> bool:
    """An op without results that runs as a Python function may do anything."""
    is_foreign = not (op.results or has_own_emitter(op) or op.has_trait(IsTerminator))
    return rule_of(op, Prints) is not None or (is_foreign and not op.regions)


def unordered_in(module: ModuleOp, unknown: set[str]) -> Unordered:
    """`unknown` names the externals that we stand in for. Any other one may print."""
    loops = [op for op in module.walk() if any(each.is_parallel for each in loops_of(op) or ())]
    if not loops:
        return Unordered()
    symbols = SymbolUses(module).reachable({name for op in loops for name in names_used_in(op)})
    functions = (function_of(op) for op in symbols.values())
    declared = {each.name for each in functions if each is not None and each.is_declaration}
    ops = (op for root in (*loops, *symbols.values()) for op in root.walk())
    prints = bool(declared - unknown) or any(map(_may_print, ops))
    return Unordered(prints, frozenset(declared & unknown))
