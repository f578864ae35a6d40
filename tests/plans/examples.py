"""Short ways to write a function, a plan for it, and the verdict."""

from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.plans import (
    BufferPlan,
    validate_plan,
)

ALIASES = """
!T = tensor<4xf32>
!M = memref<4xf32>
!A = memref<64xi8>
"""
PROGRAM = """func.func @f(%n: index, %x: f32) -> tensor<?xf32> {
  %a = tensor.splat %x[%n] : tensor<?xf32>
  %b = math.exp %a : tensor<?xf32>
  %c = arith.addf %a, %b : tensor<?xf32>
  return %c : tensor<?xf32>
}"""


def function(body, arguments="", result="", others="", **options):
    arguments = ", ".join(filter(None, ["%x: f32, %i: index, %c: i1", arguments]))
    text = f"func.func @f({arguments}) -> ({result}) {{\n{body}\n}}"
    module = parse(f"{ALIASES}{text}\n{others}", allow_unregistered=True, **options)
    return module.body.block.first_op


def slots(layout, **more):
    """The layout "a b | c" puts %a and %b in one slot of 16 bytes, and %c in another."""
    groups = {f"s{n}": names.split() for n, names in enumerate(layout.split("|"))}
    assignments = {f"%{name}": slot for slot, names in groups.items() for name in names}
    return BufferPlan(dict.fromkeys(groups, 16), assignments, **more)


def codes(op, layout=None, **options):
    plan = slots(layout) if isinstance(layout, str) else layout
    return [error.code.removeprefix("plan-") for error in validate_plan(op, plan, **options).errors]
