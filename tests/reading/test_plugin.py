"""Our dialects under stock drivers, and beside those of other people."""

import os
import re
import sys

from xdsl.context import Context
from xdsl.dialects import arith, builtin, tensor
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.parser import Parser

from support import BIN, ROOT, output_of, run
from xdsl_verify.diagnostics import position_of
from xdsl_verify.frontend import parse, register

NEEDS_MENDS = "%0 = arith.constant sparse<> : tensor<2xf32>\n%1 = tensor.rank %0 : tensor<2xf32>"


def test_register_completes_a_context_for_the_stock_parser():
    ctx = Context()
    for dialect in (builtin.Builtin, arith.Arith, tensor.Tensor):
        ctx.load_dialect(dialect)
    assert type(Parser(ctx, "")) is Parser
    register(ctx)
    register(ctx)
    module = Parser(ctx.clone(), f"{NEEDS_MENDS}\n%2 = index.add %1, %1", "in.mlir").parse_module()
    module.verify()
    assert str(position_of(module.ops.last)) == "in.mlir:3:6"
    assert ctx.get_op("tensor.cast") is tensor.CastOp
    assert ctx.get_op("check.require").name == "check.require"


def test_what_a_context_has_already_wins():
    @irdl_op_definition
    class Rank(IRDLOperation):
        name = "tensor.rank"

    ctx = Context()
    ctx.load_dialect(Dialect("tensor", [*tensor.Tensor.operations, Rank]))
    ctx.register_dialect("index", lambda: Dialect("index"))
    assert type(parse('"tensor.rank"() : () -> ()', context=ctx).ops.first) is Rank
    assert ctx.get_optional_op("index.add") is None
    assert ctx.get_optional_op("tensor.gather") is not None


OTHER_PLUGIN = """
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.universe import Universe

def dialect(name):
    op = type("TheirOp", (IRDLOperation,), {"name": f"{name}.theirs"})
    return lambda: Dialect(name, [irdl_op_definition(op)])

UNIVERSE = Universe(all_dialects={name: dialect(name) for name in ("index", "plan")})
"""


def test_another_plugin_wins(tmp_path):
    (tmp_path / "other.py").write_text(OTHER_PLUGIN)
    (metadata := tmp_path / "other-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: other\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[xdsl.universe]\nother = other:UNIVERSE\n")
    text = f'"index.theirs"() : () -> ()\n"plan.theirs"() : () -> ()\n{NEEDS_MENDS}'
    done = run(BIN / "xdsl-opt", stdin=text, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "index.theirs" in done.stdout, done.stderr


DRIVER = """
import sys
from xdsl.xdsl_opt_main import xDSLOptMain

class Driver(xDSLOptMain):
    def apply_passes(self, module):
        from xdsl_verify.diagnostics import position_of
        print("at", position_of(module.ops.first))

Driver(args=["--split-input-file"]).run()
print(*sys.modules)
"""


def test_xdsl_opt_has_positions_in_split_files_and_imports_only_what_it_uses():
    text = "\n%0 = arith.constant 1 : i8\n// -----\n\n  func.func private @f()\n"
    lines = output_of(sys.executable, "-c", DRIVER, stdin=text).splitlines()
    assert [line for line in lines if line.startswith("at ")] == ["at stdin:2:6", "at stdin:5:3"]
    unused = ("dialects.check", "dialects.plan", "dialects.mlir.linalg", "passes.", "verifiers")
    prefixes = ("numpy", *(f"xdsl_verify.{name}" for name in unused))
    assert not [module for module in lines[-1].split() if module.startswith(prefixes)]


def test_the_examples_in_the_manual_run():
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/reading.md").read_text("utf-8"))
    assert examples
    for example in examples:
        exec(example, {})
