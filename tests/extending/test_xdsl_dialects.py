"""xDSL's own dialects run, and its own passes on them are judged."""

import numpy as np
import pytest
from xdsl.passes import PassPipeline
from xdsl.transforms import get_all_passes

from support import newest_xdsl_only
from xdsl_verify.compare import compare
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes import PASSES

pytestmark = newest_xdsl_only

FIELD = "!stencil.field<[-1,7]xf64>"
STENCIL = f"""func.func @smooth(%in: {FIELD}, %out: {FIELD}) {{
  %t = stencil.load %in : {FIELD} -> !stencil.temp<?xf64>
  %r = stencil.apply(%u = %t : !stencil.temp<?xf64>) -> (!stencil.temp<?xf64>) {{
    %left = stencil.access %u[-1] : !stencil.temp<?xf64>
    %right = stencil.access %u[1] : !stencil.temp<?xf64>
    %d = arith.subf %right, %left : f64
    stencil.return %d : f64
  }}
  stencil.store %r to %out(<[0], [6]>) : !stencil.temp<?xf64> to {FIELD}
  func.return
}}"""
STREAMS = """func.func @rows(%a: memref<3x4xi32>, %sums: memref<3xi32>) {
  %zero = arith.constant 0 : i32
  memref_stream.generic {
    bounds = [3, 4],
    indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0) -> (d0)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%a : memref<3x4xi32>) outs(%sums : memref<3xi32>) inits(%zero : i32) {
  ^body(%e: i32, %sum: i32):
    %next = arith.addi %e, %sum : i32
    memref_stream.yield %next : i32
  }
  func.return
}"""
ACCESS = """func.func public @f(%m: memref<4x4xi32>, %i: index, %x: i32) -> i32 {
  %e = memref.load %m[%i, %i] : memref<4x4xi32>
  %r = arith.addi %e, %x : i32
  memref.store %r, %m[%i, %i] : memref<4x4xi32>
  func.return %r : i32
}"""
SUM = """func.func @f(%a: i32, %b: i32, %c: i32) -> i32 {
  %r = varith.add %a, %b, %a, %c : i32
  func.return %r : i32
}"""
TO_RISCV = "convert-func-to-riscv-func,convert-memref-to-riscv,convert-arith-to-riscv,reconcile-unrealized-casts"


def lowered_by(text, pipeline):
    module = parse(text)
    PassPipeline.parse_spec(get_all_passes() | PASSES, pipeline).apply(new_context(), module)
    return str(module)


def test_a_stencil_runs_within_its_field():
    field, out = np.arange(8.0) ** 2, np.zeros(8)
    load(parse(STENCIL))["smooth"](field, out)
    assert out.tolist() == [0, *(field[2:] - field[:-2]), 0]
    with pytest.raises(CheckFailure, match=r"stencil\.load: out-of-bounds"):
        load(parse(STENCIL.replace("%u[1]", "%u[2]")))["smooth"](field, out)


def test_a_stream_op_reduces_from_its_initial_value():
    values, sums = np.arange(12, dtype=np.int32).reshape(3, 4), np.ones(3, np.int32)
    load(parse(STREAMS))["rows"](values, sums)
    assert sums.tolist() == values.sum(1).tolist()


def test_a_pointer_stays_in_its_buffer():
    function = load(parse(lowered_by(ACCESS, "convert-memref-to-ptr")))["f"]
    assert function(np.eye(4, dtype=np.int32), 3, 1) == 2
    with pytest.raises(CheckFailure, match=r"ptr_xdsl\.load"):
        function(np.eye(4, dtype=np.int32), 4, 1)


def test_printf_takes_its_format_for_text(capsys):
    text = """func.func @f(%x: i32, %y: f64) {
      printf.print_format "{} and {}, {0.real}", %x : i32, %y : f64
      func.return
    }"""
    load(parse(text))["f"](3, 1.5)
    assert capsys.readouterr().out == "3 and 1.5, {0.real}"


@pytest.mark.parametrize(
    ("text", "pipeline", "right", "wrong"),
    [
        (
            STENCIL.replace("[-1] :", "[0] :"),
            "shape-inference,convert-stencil-to-ll-mlir",
            "arith.subf",
            "arith.addf",
        ),
        (STENCIL, "shape-inference,stencil-bufferize", "[-1] :", "[0] :"),
        (STENCIL, "shape-inference,stencil-unroll{unroll-factor=2}", "[2] :", "[1] :"),
        (STREAMS, "memref-streamify", "arith.addi", "arith.subi"),
        (STREAMS, "memref-streamify,convert-memref-stream-to-loops", "arith.addi", "arith.subi"),
        (ACCESS, "convert-memref-to-ptr", "constant 4", "constant 3"),
        (ACCESS, TO_RISCV, "riscv.mul", "riscv.sub"),
        (SUM, "convert-varith-to-arith", "arith.addi", "arith.muli"),
    ],
)
def test_a_lowering_is_cleared_and_a_change_to_it_blamed(text, pipeline, right, wrong):
    lowered = lowered_by(text, pipeline)
    cleared = compare(parse(text), parse(lowered), trials=15)
    assert cleared.verdict == "refines", str(cleared)
    assert right in lowered
    changed = compare(parse(text), parse(lowered.replace(right, wrong, 1)), trials=15)
    assert changed.verdict == "miscompiled", str(changed)


def test_an_instruction_that_the_interpreter_lacks_is_named():
    text = ACCESS.replace("arith.addi", "arith.remui")
    result = compare(parse(text), parse(lowered_by(text, TO_RISCV)), trials=5)
    assert result.status == 2
    assert "riscv.remu" in str(result)


def test_checks_in_riscv_pass_what_is_defined_and_a_failing_one_is_blamed():
    text = SUM.replace("varith.add %a, %b, %a, %c", "arith.divsi %a, %b")
    pipeline = f"generate-runtime-verification{{form=riscv}},convert-scf-to-riscv-scf,{TO_RISCV}"
    lowered, inputs = parse(lowered_by(text, pipeline)), [[6, -1, 0], [-(2**31), 2**31 - 1, 0]]
    assert compare(parse(text), lowered, inputs=inputs, trials=10).verdict == "refines"
    total = parse(SUM.replace("varith.add %a, %b, %a, %c", "arith.muli %a, %b"))
    stopped = compare(total, lowered, inputs=[[0, 0, 0]], trials=0)
    assert stopped.verdict == "miscompiled"
    assert "division by zero" in str(stopped)


@pytest.mark.parametrize(("type", "status"), [("i32", 0), ("f32", 2)])
def test_the_digits_of_a_printed_register_blame_no_pass(type, status):
    text = f"""func.func @f(%x: {type}) {{
      printf.print_format "{{}}", %x : {type}
      func.return
    }}"""
    lowered = lowered_by(text, "convert-print-format-to-riscv-debug")
    assert compare(parse(text), parse(lowered), trials=10).status == status
