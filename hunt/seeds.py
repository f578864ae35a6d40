"""The user's own tests as a source of programs: each function by itself."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..compare.reduce.structure import entry_points
from ..diagnostics.errors import CommandError
from ..frontend.outputs import protect
from .targets import Target

_SEPARATOR = re.compile(rb"^// -{5,}.*$", re.MULTILINE)
_SYMBOL = re.compile(r'@"?([\w$.-]+)')


@dataclass(frozen=True)
class Seed:
    """One function, with the symbols that it needs."""

    name: str
    module: ModuleOp


def read_seeds(paths: Sequence[Path], target: Target) -> tuple[list[Seed], int]:
    """The seeds in these files and folders, and the number of parts that cannot be read."""
    seeds: list[Seed] = []
    unread = 0
    for path in paths:
        count_before = len(seeds)
        for file in sorted(path.rglob("*.mlir")) if path.is_dir() else [path]:
            protect(file)
            for part in _SEPARATOR.split(file.read_bytes()):
                module = target.stages(part.decode(errors="surrogateescape"))[0].program
                if isinstance(module, ModuleOp):
                    seeds += (Seed(str(file), each) for each in _by_function(module))
                else:
                    unread += 1
        if len(seeds) == count_before:
            raise CommandError(f"{path} holds no valid function to mutate")
    return seeds, unread


def _by_function(module: ModuleOp) -> Iterator[ModuleOp]:
    functions = [op for op in entry_points(module) if op.parent_op() is module]
    if not functions and module.body.block.first_op is not None:
        yield module
    symbols = {_name_of(op): op for op in module.ops}
    for function in functions:
        needed = [function]
        for user in needed:
            mentioned = (symbols.get(name) for name in _SYMBOL.findall(str(user)))
            needed += [op for op in dict.fromkeys(mentioned) if op and op not in needed]
        yield ModuleOp([op.clone() for op in needed], module.attributes)


def _name_of(op: Operation) -> str:
    return str(op.get_attr_or_prop("sym_name")).strip('"')
