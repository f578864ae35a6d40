"""Other releases of MLIR and of xDSL, and the switch that turns the plugin off."""

import os
import re
import sys

import pytest
from reading.cases import in_function
from xdsl.utils.exceptions import ParseError

from support import output_of, run, xdsl_opt
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

TILES = "inner_dims_pos = [0] inner_tiles = [1] into"
UNARY = "ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>)"
# What another release prints, and what MLIR 22 does, as `«theirs¦ours»`.
SPELLINGS = [
    f"%0 = tensor.empty() : tensor<4x1xf32>\n%1 = «tensor¦linalg».pack %t {TILES} %0 : tensor<4xf32> -> tensor<4x1xf32>",
    f"%0 = tensor.empty() : tensor<4x1xf32>\n%1 = «tensor¦linalg».unpack %0 {TILES} %t : tensor<4x1xf32> -> tensor<4xf32>",
    "%0 = bufferization.to_«memref¦buffer» %t read_only : «¦tensor<4xf32> to »memref<4xf32>",
    "%0 = bufferization.to_«memref¦buffer» %t : tensor<4xf32> to memref<4xf32>",
    '%0 = "bufferization.to_«memref¦buffer»"(%t) : (tensor<4xf32>) -> memref<4xf32>',
    "%0 = bufferization.to_tensor %m restrict : memref<4xf32>«¦ to tensor<4xf32>»",
    f"%0 = linalg.map {UNARY} (%x: f32«¦, %y: f32») {{ linalg.yield %x : f32 }}",
    '"memref.assume_alignment"(%m) <{alignment = 8 : i32}> : (memref<4xf32>) -> «()¦memref<4xf32>»',
    '%0 = "affine.delinearize_index"(%i, %i) «¦<{static_basis = array<i64: -9223372036854775808>}>» : (index, index) -> index',
    "%0 = memref.alloc() «alignment = 64 {¦{alignment = 64, »tag} : memref<4xf32>",
    "%0 = memref.load %m[%i] «alignment(8) nontemporal(true)¦{alignment = 8, nontemporal = true}» : memref<4xf32>",
    "%0 = bufferization.alloc_tensor() «<{memory_space = 1}>¦{memory_space = 1}» : tensor<4xf32>",
    f"%0 = linalg.elementwise «¦kind=#linalg.elementwise_kind»<exp> {UNARY} -> tensor<4xf32>",
    "%0 = math.isinf %f «fastmath<nnan>¦{fastmath = #arith.fastmath<nnan>}» : f32",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_another_release_of_mlir_reads_as_the_same_op(text):
    theirs, ours = (
        parse(in_function(re.sub("«(.*?)¦(.*?)»", side, text))) for side in (r"\1", r"\2")
    )
    assert verify(theirs) == []
    assert theirs.is_structurally_equivalent(ours)


def test_an_op_that_is_gone_names_its_replacement():
    with pytest.raises(ParseError, match=r"replaced it by vector\.broadcast"):
        parse(in_function("%0 = vector.splat %f : vector<4xf32>"), allow_unregistered=True)
    module = parse('"linalg.elemwise_unary"() : () -> ()', allow_unregistered=True)
    assert "replaced it by linalg.elementwise" in verify(module)[0].message


def test_xdsl_opt_passes_along_what_it_did_without_us():
    lines = [
        '%0 = "test.op"() : () -> tensor<2xf32>',
        '%1 = "tensor.rank"(%0) : (tensor<2xf32>) -> index',
        '%2 = "tensor.pack"(%0) : (tensor<2xf32>) -> index',
        "%3 = affine.apply affine_map<(d0) -> ((d0 floordiv 1))> (%1)",
    ]
    printed = xdsl_opt("\n".join(lines), "--allow-unregistered-dialect")
    assert [line.strip() for line in printed.splitlines()[1:5]] == lines


def opt(*flags, sabotage="", **variables):
    """`xdsl-opt` on a small file, beside an xDSL that `sabotage` has changed."""
    code = f"{sabotage}\nfrom xdsl.xdsl_opt_main import xDSLOptMain\nxDSLOptMain().run()"
    text = in_function('%0 = "test.op"() : () -> f32\n%1 = tensor.extract %t[%i] : tensor<4xf32>')
    environment = os.environ | variables
    return run(sys.executable, "-c", code, *flags, stdin=text, env=environment)


MISFITS = {
    "a private name is gone": "from xdsl.parser import AffineParser; del AffineParser._parse_primary",
    "the parser has changed": """
from xdsl.parser import Parser
def parse_region_list(self, parse=Parser.parse_region_list):
    assert type(self) is Parser
    return parse(self)
Parser.parse_region_list = parse_region_list""",
    "an op has changed": "from xdsl.dialects import tensor; del tensor.PadOp",
}


@pytest.fixture(scope="module")
def stock_output():
    done = opt(XDSL_VERIFY_DISABLE="1")
    assert "tensor.extract" in done.stdout, done.stderr
    return done.stdout


@pytest.mark.parametrize("sabotage", MISFITS.values(), ids=MISFITS)
def test_the_plugin_stands_aside(sabotage, stock_output):
    assert opt(sabotage=sabotage).stdout == stock_output
    refused = opt("-p", "insert-checks", sabotage=sabotage)
    assert refused.returncode == 1
    assert "xdsl-verify does not fit xDSL" in refused.stderr


@pytest.mark.parametrize("sabotage", MISFITS.values(), ids=MISFITS)
def test_the_command_refuses_a_release_that_does_not_fit(sabotage):
    code = f"{sabotage}\nfrom xdsl_verify.tools.cli import main\nraise SystemExit(main())"
    text = in_function("%1 = tensor.extract %t[%i] : tensor<4xf32>")
    done = run(sys.executable, "-c", code, "check", "-", stdin=text)
    assert done.returncode == 2
    assert done.stderr.startswith("error: xdsl-verify does not fit xDSL"), done.stderr


UNDONE = """
from xdsl.dialects import tensor
from xdsl_verify.frontend import new_context

def state():
    return dict(vars(tensor.ReshapeOp)), repr(tensor.ReshapeOp.get_irdl_definition().operands)

del tensor.PadOp
before = state()
print(new_context().get_optional_op("tensor.rank"), state() == before)
"""


def test_patches_that_were_made_before_the_misfit_are_undone():
    assert output_of(sys.executable, "-c", UNDONE).split() == ["None", "True"]


def test_the_switch_leaves_xdsl_untouched():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    done = opt("-p", "insert-checks", sabotage=report, XDSL_VERIFY_DISABLE="1")
    assert "insert-checks" in done.stderr
    assert "xdsl_verify.tools.plugin" in done.stdout
    assert "xdsl_verify.dialects.compat" not in done.stdout
