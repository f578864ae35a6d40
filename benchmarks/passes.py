"""What `generate-runtime-verification` adds to the models, and how long it takes."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from timing import cpu_time
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser

from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.generate_runtime_verification import GenerateRuntimeVerificationPass

MODELS = sorted((Path(__file__).parent.parent / "examples/models").glob("*/program.mlir"))
MLIR_BIN = Path(os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"))
T = "tensor<?x?xf32>"
HEAD = (
    f"(%t: {T}, %u: {T}, %n: index, %x: f32) {{\n"
    "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
)


def accesses(k: int) -> str:
    """Three ops, with checks that must stay."""
    previous = f"%j{k - 1}" if k else "%n"
    return (
        f"%j{k} = arith.addi {previous}, %n : index\n"
        f"%e{k} = tensor.extract %t[%j{k}, {previous}] : {T}\n"
        f"%f{k} = arith.addf %e{k}, %x : f32\n"
    )


def slices(k: int) -> str:
    """Five ops, with the largest conditions."""
    return (
        f"%k{k} = arith.constant {k} : index\n"
        f"%o{k} = arith.muli %k{k}, %n : index\n"
        f"%s{k} = tensor.extract_slice %t[%o{k}, 0] [%n, 4] [1, 1] : {T} to tensor<?x4xf32>\n"
        f"%d{k} = tensor.dim %s{k}, %c0 : tensor<?x4xf32>\n"
        f"%e{k} = tensor.extract %s{k}[%k{k}, %c1] : tensor<?x4xf32>\n"
    )


def loops(k: int) -> str:
    """Seven ops, in a loop that gets versioned."""
    return (
        f"%k{k} = arith.constant {k} : index\n"
        f"%r{k} = scf.for %i = %c0 to %n step %c1 iter_args(%a = %u) -> ({T}) {{\n"
        f"%j = arith.addi %i, %k{k} : index\n"
        f"%e = tensor.extract %t[%j, %c1] : {T}\n"
        f"%f = arith.addf %e, %x : f32\n"
        f"%w = tensor.insert %f into %a[%i, %c0] : {T}\n"
        f"scf.yield %w : {T}\n}}\n"
    )


def program(piece: Callable[[int], str], ops: int, pieces_per_function: int | None) -> str:
    pieces = ops // sum(not line.startswith("}") for line in piece(0).splitlines())
    count = pieces_per_function or pieces
    body = "".join(map(piece, range(count)))
    return "".join(f"func.func @f{k}{HEAD}{body}return\n}}\n" for k in range(pieces // count))


def pass_time(text: str) -> float:
    module, context = parse(text), new_context()
    return cpu_time(lambda: GenerateRuntimeVerificationPass().apply(context, module))


def stock_parse_time(text: str) -> float:
    context = Context()
    for name, dialect in get_all_dialects().items():
        context.register_dialect(name, dialect)
    return cpu_time(Parser(context, text).parse_module)


def asserts_added(text: str, *, optimize: bool) -> int:
    module = parse(text)
    before = sum(op.name == "cf.assert" for op in module.walk())
    GenerateRuntimeVerificationPass(optimize=optimize).apply(new_context(), module)
    return sum(op.name == "cf.assert" for op in module.walk()) - before


def asserts_added_by_mlir(text: str) -> int:
    command = [MLIR_BIN / "mlir-opt", "--generate-runtime-verification"]
    checked = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return checked.stdout.count("Runtime op verification failed")


def main() -> None:
    texts = [path.read_text() for path in MODELS]
    ours, unoptimized = (
        sum(asserts_added(t, optimize=flag) for t in texts) for flag in (True, False)
    )
    print(
        f"asserts added to {len(texts)} models: {ours}; without optimize-checks {unoptimized}; "
        f"by MLIR {sum(map(asserts_added_by_mlir, texts))}"
    )
    ratios = [
        min(pass_time(t) for _ in range(3)) / min(cpu_time(lambda t=t: parse(t)) for _ in range(3))
        for t in texts
    ]
    print(f"pass time / parse time on the models: at most {max(ratios):.2f}")
    for piece in (accesses, slices, loops):
        for layout, count in (("one function", None), ("many functions", 5)):
            small, large = (program(piece, ops, count) for ops in (3_000, 30_000))
            passing, parsing = (
                min(f(small) for _ in range(3)) for f in (pass_time, stock_parse_time)
            )
            growth = min(pass_time(large) for _ in range(2)) / passing
            print(
                f"{piece.__name__:9}{layout:15} {passing / parsing:.2f}x xDSL's parse time; "
                f"10x the ops take {growth:.1f}x as long"
            )


if __name__ == "__main__":
    main()
