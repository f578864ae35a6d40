"""What we do to xDSL's own classes, and that all of it goes through `dialects/compat/`."""

import ast
import re
import sys
from pathlib import Path

import xdsl

from support import ROOT, newest_xdsl_only, output_of
from xdsl_verify.frontend import parse

HERE = Path(__file__).parent
SOURCES = [
    path
    for package in ROOT.glob("*/py.typed")
    for path in package.parent.rglob("*.py")
    if "compat" not in path.parts
]


@newest_xdsl_only
def test_the_list_of_patches():
    """After a change that is meant: `python tests/reading/patched.py > tests/reading/patches.txt`."""
    patched = output_of(sys.executable, HERE / "patched.py")
    assert patched.splitlines() == (HERE / "patches.txt").read_text().splitlines()


def test_no_other_module_uses_a_private_name_of_xdsl():
    core = ("parser/*.py", "ir/*.py", "irdl/*.py", "utils/*lexer.py", "context.py", "printer.py")
    texts = [path.read_text() for glob in core for path in Path(xdsl.__file__).parent.glob(glob)]
    private = set(re.findall(r"(?:def |self\.)(_[a-z]\w+)", "".join(texts)))
    assert {"_resume_from", "_loaded_ops"} <= private
    for path in SOURCES:
        text = path.read_text()
        nodes = list(ast.walk(ast.parse(text)))
        own = set(re.findall(r"(?m)(?:def |^    )(_\w+)[(:]", text))
        own |= {n.attr for n in nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store}
        for node in nodes:
            if isinstance(node, ast.Attribute) and node.attr in private:
                assert node.attr in own, (path, node.attr)
                assert ast.unparse(node.value) != "super()", (path, node.attr)
        assert "setattr(" not in text.replace("object.__setattr__(", ""), path


def test_a_written_identity_layout_makes_no_other_type():
    written = "memref<4xf32, affine_map<(d0) -> (d0)>, 0 : i32>"
    module = parse(f"func.func private @f({written}, memref<4xf32>, memref<4xf32, 1>)")
    first, plain, elsewhere = module.ops.first.function_type.inputs
    assert {first} == {plain} != {elsewhere}
    assert str(first) == written


XDSL_WITH_GATHER = """
from xdsl.dialects import builtin, tensor
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def

@irdl_op_definition
class GatherOp(IRDLOperation):
    name = "tensor.gather"
    table = operand_def(builtin.TensorType)
    coordinates = operand_def(builtin.TensorType)
    gather_dims = prop_def(builtin.DenseArrayBase)
    output = result_def(builtin.TensorType)

tensor.Tensor = Dialect("tensor", [*tensor.Tensor.operations, GatherOp])

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

TEXT = '''
func.func @main(%t: tensor<?xi32>, %i: tensor<1x1xindex>) -> tensor<1xi32> {
  %0 = tensor.gather %t[%i] gather_dims([0]) unique : (tensor<?xi32>, tensor<1x1xindex>) -> tensor<1xi32>
  return %0 : tensor<1xi32>
}'''
module = parse(TEXT)
assert any(type(op) is GatherOp for op in module.walk())
main = load(module)["main"]
print(main([4, 5, 6], [[2]]))
try:
    main([4, 5, 6], [[-1]])
except CheckFailure as failure:
    print(failure.kind)
print(*(error.code for error in verify(parse(TEXT.replace("dims([0])", "dims([1])")))))
"""


def test_an_op_keeps_our_rules_once_xdsl_defines_it():
    assert output_of(sys.executable, "-c", XDSL_WITH_GATHER).split() == [
        "[6]",
        "bounds",
        "invalid-op",
    ]
