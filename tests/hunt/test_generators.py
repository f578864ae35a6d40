"""The generated programs are valid, defined and repeatable, and between them hold every op."""

import os
import re
import sys
from fnmatch import fnmatch

from support import mlir_opt, needs_mlir, run
from xdsl_verify.compare import compare
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.hunt.generators import FOCI, generate
from xdsl_verify.hunt.generators.mutants import mutant

EXAMPLES = int(os.environ.get("EXAMPLES", 0))
DIALECTS = (
    "affine arith bufferization cf complex func index linalg math memref scf tensor ub vector tosa "
    "stablehlo llvm"
)
NEVER_GENERATED = {
    "We do not run them": """*.dma_start *.dma_wait tosa.*block_scaled tosa.custom stablehlo.all_*
        stablehlo.async_* stablehlo.collective_* stablehlo.cross-replica-sum stablehlo.infeed
        stablehlo.outfeed stablehlo.recv stablehlo.send stablehlo.reduce_scatter stablehlo.rng
        stablehlo.uniform_*""",
    "MLIR 22 has dropped them": "vector.extractelement vector.insertelement",
    "The syntax of their parent implies them": "vector.yield",
    "They give shapes, tokens or tuples, or keep state": """tosa.dim tosa.*_shape tosa.variable*
        stablehlo.tuple stablehlo.get_tuple_element stablehlo.create_token stablehlo.after_all
        stablehlo.partition_id stablehlo.replica_id stablehlo.optimization_barrier
        stablehlo.custom_call stablehlo.composite""",
    "They take their sizes as operands": """stablehlo.dynamic_broadcast_in_dim stablehlo.dynamic_conv
        stablehlo.dynamic_gather stablehlo.dynamic_iota stablehlo.dynamic_pad
        stablehlo.dynamic_reshape stablehlo.real_dynamic_slice stablehlo.set_dimension_size""",
    "They have no recipe yet": """tosa.while_loop stablehlo.*einsum stablehlo.torch_index_select
        stablehlo.cholesky stablehlo.triangular_solve stablehlo.fft stablehlo.batch_norm_*
        stablehlo.rng_bit_generator stablehlo.select_and_scatter""",
    "Only scalar arithmetic is generated, and lowering the other families makes the rest": "llvm.*",
}


def programs(turns, *, without=()):
    numbers = range(max(turns * len(FOCI), EXAMPLES))
    return [generate(0, n) for n in numbers if FOCI[n % len(FOCI)].family not in without]


def test_every_op_turns_up_or_has_a_reason():
    context = new_context()
    parse("%0 = index.sizeof", context=context)
    known = {op.name for name in DIALECTS.split() for op in context.get_dialect(name).operations}
    seen = {"func.return", *re.findall(r"\b[a-z]+\.[\w.]+", "".join(programs(8)))}
    patterns = " ".join(NEVER_GENERATED.values()).split()
    missing = known - seen
    assert {op for op in missing if not any(fnmatch(op, each) for each in patterns)} == set()


@needs_mlir
def test_mlir_accepts_them():
    texts = programs(4, without=["stablehlo"])
    printed = mlir_opt("// -----\n".join(texts), "--split-input-file")
    assert printed.count("func.func @main") == len(texts)


def test_nearly_all_have_an_input_on_which_they_are_defined():
    context = new_context()
    texts = programs(1)[:: 1 if EXAMPLES else 5]
    undefined = []
    for text in texts:
        module = parse(text, context=context)
        if not (compare(module, module, trials=2) or compare(module, module, trials=32)):
            undefined.append(text)
    assert len(undefined) <= len(texts) // 100, undefined[0]


def test_a_seed_and_a_number_give_the_same_program_in_any_process():
    code = (
        "from xdsl_verify.hunt.generators import *; print(*(generate(7, n) for n in range(2000)))"
    )
    other = run(sys.executable, "-c", code, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert other.stdout == " ".join(generate(7, n) for n in range(2000)) + "\n"
    assert [generate(8, n) for n in range(50)] != [generate(7, n) for n in range(50)]


def test_mutants_reach_the_ends_of_a_type_and_another_order():
    module = parse("""func.func @f(%m: memref<8xi32>, %i: index, %j: index, %v: i32) -> i32 {
      %c = arith.constant 5 : i32
      %x = memref.load %m[%i] : memref<8xi32>
      memref.store %v, %m[%j] : memref<8xi32>
      %r = arith.subi %x, %c overflow<nsw> : i32
      return %r : i32
    }""")
    texts = [mutant(module, 0, number) for number in range(300)]
    assert any("%c = arith.constant -2147483648 : i32" in text for text in texts)
    assert any(text.index("memref.store") < text.index("memref.load") for text in texts)


def test_a_store_is_read_back_after_one_that_may_overwrite_it():
    [first] = (at for at, focus in enumerate(FOCI) if focus.name == "memref.load/again")
    texts = [generate(0, first + turn * len(FOCI)) for turn in range(40)]
    idiom = r"store %\w+, (%\w+)(\[.*\]) .*\nmemref.store %\w+, \1(?!\2).*\n.*load \1\2"
    assert sum(bool(re.search(idiom, text)) for text in texts) >= 4
