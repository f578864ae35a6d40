"""The watcher names the first pass that breaks the IR or changes what the program does."""

from dataclasses import dataclass

import numpy as np
import pytest
from xdsl.dialects import arith, memref, test
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, f32
from xdsl.passes import ModulePass, PassPipeline
from xdsl.rewriter import Rewriter
from xdsl.transforms.canonicalize import CanonicalizePass

from xdsl_verify.executor import ArgumentError
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.tools.watch import PipelineFault, PipelineWatcher

PROGRAM = """\
func.func @f(%m: memref<?xf32>) -> f32 {
  %at = arith.constant 1 : index
  %scale = arith.constant 2.0 : f32
  %x = memref.load %m[%at] : memref<?xf32>
  %y = arith.mulf %x, %scale : f32
  memref.store %y, %m[%at] : memref<?xf32>
  return %y : f32
}"""


def editing(edit):
    """A pass, named after `edit`, that calls it with the function's ops."""

    @dataclass(frozen=True)
    class Edit(ModulePass):
        name = edit.__name__

        def apply(self, ctx, op):
            edit(*op.body.block.first_op.body.block.ops)

    return Edit()


def rescale(factor):
    def rescale(at, scale, *rest):
        scale.value = FloatAttr(factor, f32)

    return editing(rescale)


def watch(*passes, text=PROGRAM, **options):
    watcher = PipelineWatcher(**options)
    PassPipeline(passes, watcher).apply(new_context(), parse(text))
    return watcher


def fault_of(*passes, **options):
    with pytest.raises(PipelineFault) as raised:
        watch(*passes, **options)
    return raised.value


def inputs():
    return [np.array([1, 3], np.float32)]


def test_a_sound_pipeline_runs_at_every_seam_on_copies_of_the_inputs():
    arguments = inputs()
    watcher = watch(CanonicalizePass(), rescale(2.0), inputs=arguments)
    assert [seam.pass_name for seam in watcher.ran] == [None, "canonicalize", "rescale"]
    assert arguments[0].tolist() == [1, 3]


def test_the_first_guilty_pass_is_named_and_the_op_is_shown_before_and_after():
    @editing
    def drop_index(at, scale, load, *rest):
        load.operands = [load.memref]

    fault = fault_of(CanonicalizePass(), drop_index, rescale(3.0))
    assert fault.summary == "pass 2 (drop_index) broke the IR"
    assert [error.code for error in fault.errors] == ["index-count"]
    before, after = fault.changes[0]
    assert '"memref.load"(%m, %at)' in before
    assert '"memref.load"(%m)' in after


def test_a_new_op_is_shown_beside_the_op_that_it_replaced():
    @editing
    def to_integers(at, scale, load, multiply, *rest):
        Rewriter.replace_op(multiply, arith.MuliOp(*multiply.operands))

    before, after = fault_of(to_integers).changes[0]
    assert ('"arith.mulf"' in before, '"arith.muli"' in after) == (True, True)

    @editing
    def store_again(at, scale, load, multiply, store, end):
        end.parent.insert_op_before(memref.StoreOp.get(multiply, store.memref, []), end)

    assert fault_of(store_again).changes[0][0] is None


def test_an_erased_operand_and_a_corrupt_list_can_be_shown():
    @editing
    def erase(at, scale, *rest):
        Rewriter.erase_op(scale, safe_erase=False)

    @editing
    def tangle(at, *rest):
        rest[-1]._next_op = at

    assert "was erased [dangling-operand]" in str(fault_of(erase))
    assert "[broken-link]" in str(fault_of(tangle))


def test_a_fault_of_the_input_blames_no_pass():
    assert fault_of(CanonicalizePass(), text=PROGRAM.replace("-> f32", "")).suspects == []
    fault = fault_of(CanonicalizePass(), inputs=[np.ones(1, np.float32)])
    assert (fault.suspects, fault.errors[0].code) == ([], "bounds")


def test_a_result_may_move_within_the_tolerance():
    assert len(watch(rescale(2.0001), inputs=inputs(), rtol=1e-4).ran) == 2
    assert fault_of(rescale(2.0001), inputs=inputs()).errors[0].code == "changed-result"
    fault = fault_of(rescale(2.0001), rescale(2.001), inputs=inputs(), rtol=1e-4)
    assert fault.summary == "pass 2 (rescale) changed a result"
    assert fault.errors[0].code == "changed-result"
    assert "+    %scale = arith.constant 2.001" in fault.diff


def test_a_lost_write_to_an_argument_is_a_change():
    @editing
    def drop_store(*ops):
        Rewriter.erase_op(ops[-2])

    message = fault_of(drop_store, inputs=inputs()).errors[0].message
    assert message == "@f: argument 0 differs in 1 of 2 elements: [1] is 3.0, and was 6.0"


def test_a_printed_number_is_part_of_the_outcome():
    text = """func.func @main() {
      %at = arith.constant 1 : index
      %scale = arith.constant 2.0 : f32
      vector.print %scale : f32
      return
    }"""
    assert len(watch(rescale(2.0), text=text, inputs=[]).ran) == 2
    assert "what is printed" in fault_of(rescale(3.0), text=text, inputs=[]).errors[0].message


def test_a_pass_that_makes_a_check_fail():
    @editing
    def off_by_one(at, *rest):
        at.value = IntegerAttr(2, IndexType())

    fault = fault_of(off_by_one, inputs=inputs())
    assert fault.summary == "pass 1 (off_by_one) made the program fail"
    assert (fault.errors[0].op_name, fault.errors[0].code) == ("memref.load", "bounds")


def test_a_seam_that_cannot_run_is_listed_and_widens_the_blame():
    @editing
    def obscure(*ops):
        ops[0].parent.insert_op_before(test.TestOp(), ops[-1])

    @editing
    def reveal(at, scale, *rest):
        Rewriter.erase_op(rest[-2])
        scale.value = FloatAttr(3.0, f32)

    [(seam, reason)] = watch(obscure, inputs=inputs()).skipped.items()
    assert (seam.pass_name, "test.op" in reason) == ("obscure", True)
    fault = fault_of(obscure, reveal, inputs=inputs())
    assert fault.summary == "pass 1 (obscure) or pass 2 (reveal) changed a result"


def test_inputs_that_fit_no_seam_are_not_passed_over():
    with pytest.raises(ArgumentError):
        watch(CanonicalizePass(), inputs=[])
