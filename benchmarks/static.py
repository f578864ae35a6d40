"""The CPU time of `verify`: against xDSL's own verifier, and as modules and errors grow."""

import gc
import time
from pathlib import Path

from xdsl.dialects.func import FuncOp

from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.static import verify

MODELS = Path(__file__).parent.parent / "examples" / "models"
SIZES = (10_000, 100_000)
ERRORS = 1_000

# Four sound ops, then a faulty form of each, which gives one error.
TEMPLATE = """
func.func private @callee(index) -> index
func.func @f(%i: index, %t: tensor<8x8xindex>, %m: memref<8xindex>, %last: index) {
  %0 = arith.addi %last, %i : index
  %1 = tensor.extract %t[%last, %i] : tensor<8x8xindex>
  %2 = func.call @callee(%last) : (index) -> index
  %3 = memref.load %m[%last] : memref<8xindex>
  %4 = arith.addi %last, %4 : index
  %5 = tensor.extract %t[%last] : tensor<8x8xindex>
  %6 = func.call @absent(%last) : (index) -> index
  %7 = "arith.addi"(%last) : (index) -> index
  return
}
"""


def program(ops, errors, per_function):
    """A chain of `ops` ops, in functions of `per_function` ops, with `errors` faults among them."""
    module = parse(TEMPLATE)
    template = module.body.block.detach_op(module.body.block.last_op)
    *kinds, end = template.body.block.ops
    spacing = ops // errors if errors else 0
    for start in range(0, ops, per_function):
        function = FuncOp(f"f{start}", template.function_type)
        values = dict(zip(template.args, function.args, strict=True))
        for n in range(start, start + per_function):
            kind = 4 + n // spacing % 4 if errors and n % spacing == 0 else n % 4
            function.body.block.add_op(op := kinds[kind].clone(values))
            values[template.args[-1]] = op.results[0]
        function.body.block.add_op(end.clone())
        module.body.block.add_op(function)
    return module


def best(call, repeats=3):
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def models():
    ratios, totals = {}, [0.0, 0.0]
    for path in sorted(MODELS.glob("*/program.mlir")):
        module = parse(path.read_text())
        assert not verify(module)
        ours, theirs = best(lambda m=module: verify(m)), best(module.verify)
        ratios[path.parent.name] = ours / theirs
        totals = [totals[0] + ours, totals[1] + theirs]
    worst = max(ratios, key=ratios.get)
    print(
        f"{len(ratios)} models: {totals[0] / totals[1]:.2f}x xDSL's verify() in all, "
        f"at worst {ratios[worst]:.2f}x ({worst})"
    )


def growth(shape, per_function):
    for errors in (0, ERRORS):
        times = []
        for ops in SIZES:
            module = program(ops, errors, per_function or ops)
            assert len(verify(module)) == errors
            times.append(best(lambda m=module: verify(m), repeats=2))
        line = (
            f"{shape}, {errors} errors: {SIZES[1]} ops take {times[1]:.2f} s, "
            f"{times[1] / times[0]:.1f}x the time of {SIZES[0]}"
        )
        if errors == 0:
            clean = times[1]
            print(f"{line}, {clean / best(module.verify, repeats=1):.2f}x xDSL's verify()")
        else:
            print(f"{line}, {times[1] / clean:.2f}x the time with none")


def main():
    models()
    growth("one function", None)
    growth("functions of 100 ops", 100)


if __name__ == "__main__":
    main()
