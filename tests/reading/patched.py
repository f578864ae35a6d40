"""Prints what changes in xDSL's classes when all of our code is imported, a class to a line."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from xdsl.dialects import get_all_dialects
from xdsl.irdl import IRDLOperation

ROOT = Path(__file__).parents[2]


def members(cls):
    found = dict(vars(cls))
    if issubclass(cls, IRDLOperation) and (definition := cls.get_irdl_definition()):
        fields = [*definition.operands, *definition.results, *definition.properties.items()]
        found |= {f"${name}": field.constr for name, field in fields}
    return found


for dialect in ROOT.glob("dialects/mlir/*"):
    get_all_dialects().get(dialect.stem, bool)()
import_module("xdsl.xdsl_opt_main")
before = {
    cls: members(cls)
    for name, module in list(sys.modules.items())
    for cls in vars(module).values()
    if name.startswith("xdsl.") and isinstance(cls, type) and cls.__module__ == name
}
for package in ROOT.glob("*/py.typed"):
    prefix = f"xdsl_verify.{package.parent.name}."
    for module in pkgutil.walk_packages([str(package.parent)], prefix):
        if not module.name.endswith(("native", "plot")):  # Slow to import, and they know no xDSL.
            import_module(module.name)
for cls in sorted(before, key=lambda cls: (cls.__module__, cls.__name__)):
    changed = [name for name, now in members(cls).items() if before[cls].get(name, cls) is not now]
    if changed := sorted(set(changed) - {"__annotations__", "__slotnames__"}):
        print(f"{cls.__module__.removeprefix('xdsl.')}.{cls.__name__}:", *changed)
