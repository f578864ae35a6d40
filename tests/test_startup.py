"""A run imports only what its file needs, and rules that load late are all found."""

import sys

from support import ROOT, output_of

RUN = f"""
import sys
from xdsl_verify.tools.cli import main

main(["run", {str(ROOT / "examples/sum.mlir")!r}, "[3, 1, 4]", "3"])
print(*sys.modules)
"""
UNUSED = (
    *("matplotlib", "ml_dtypes", "numba", "rich", "scipy", "z3", "xdsl.interpreter"),
    *(f"xdsl.dialects.{name}" for name in ("complex", "linalg", "vector")),
    *(
        f"xdsl_verify.dialects.mlir.{name}"
        for name in ("affine_dma", "complex", "linalg", "vector")
    ),
    *(f"xdsl_verify.tools.commands.{name}" for name in ("check", "compare", "explain", "plan")),
    *("xdsl_verify.dialects.plan", "xdsl_verify.verifiers.plans", "xdsl_verify.tools.watch"),
)


def test_a_small_run_leaves_the_rest_unimported():
    result, modules = output_of(sys.executable, "-c", RUN).splitlines()
    assert result.endswith("= 8")
    assert [module for module in modules.split() if module.startswith(UNUSED)] == []


# Prints each op that gets a rule from a late module which that op would not have loaded.
LATE_RULES = """
import sys
from importlib import import_module

import xdsl_verify.executor
import xdsl_verify.passes.optimize_checks
from xdsl_verify.semantics import table

class Watched(dict):
    def setdefault(self, name, default):
        frame = sys._getframe()
        while not any(f"{frame.f_globals['__name__']}.".startswith(f"{m}.") for m in table._ON_USE):
            frame = frame.f_back
        (owner,) = (m for m in table._ON_USE if f"{frame.f_globals['__name__']}.".startswith(f"{m}."))
        if {name, name.partition(".")[0] + "."}.isdisjoint(table._ON_USE[owner]):
            print(name, owner)
        return super().setdefault(name, default)

table._BY_NAME = Watched()
for module in table._ON_USE:
    import_module(module)
print("linalg.generic" in table._BY_NAME)
"""


def test_a_late_module_holds_only_the_rules_that_it_declares():
    assert output_of(sys.executable, "-c", LATE_RULES) == "True\n"
