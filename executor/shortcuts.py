"""Decides which ops of a plain run are fused with others, and which run only once."""

from .codegen.fusion.blocks import Blocks
from .codegen.fusion.constants import ConstantOps
from .codegen.unit import Unit


def plan_shortcuts(unit: Unit, jit: bool | None) -> None:
    """Only for a run whose checks are all on, and which looks at no value on the way."""
    unit.namespace["blocks"] = Blocks(unit.namespace["workspace"], jit)
    for function in unit.functions.values():
        if (entry := function.body.first_block) is not None:
            unit.shortcuts.update(ConstantOps(entry).shortcuts())
        for block in function.walk_blocks():
            if not any(op.name.startswith("linalg.") for op in block.ops):
                continue
            from .ops.linalg.fusion import fused_ops

            unit.shortcuts.update(list(fused_ops(block, unit.shortcuts)))
