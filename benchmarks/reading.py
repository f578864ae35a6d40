"""Parsing time against stock xDSL's, and how it grows with the file.

`python benchmarks/reading.py FILE` reports the time and peak memory of parsing FILE instead.
"""

import gc
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser

from xdsl_verify.frontend import parse


def many_functions(count: int) -> str:
    return "\n".join(
        f"func.func @f{n}(%t: tensor<4x?xf32>) -> tensor<4x?xf32> {{\n"
        "  %0 = linalg.add ins(%t, %t : tensor<4x?xf32>, tensor<4x?xf32>)"
        " outs(%t : tensor<4x?xf32>) -> tensor<4x?xf32>\n"
        "  return %0 : tensor<4x?xf32>\n}"
        for n in range(count)
    )


def many_regions(count: int) -> str:
    steps = "\n".join(
        f"%v{n + 1} = scf.for %i = %n to %n step %n iter_args(%s = %v{n}) -> (f32) {{\n"
        "  scf.yield %s : f32\n}"
        for n in range(count)
    )
    return f"func.func @f(%n: index, %v0: f32) {{\n{steps}\nreturn\n}}"


def listed_constant(count: int) -> str:
    values = ", ".join(f"{n}.5" for n in range(count * 25))
    return f"%0 = arith.constant dense<[{values}]> : tensor<{count * 25}xf32>"


def hex_constant(count: int) -> str:
    digits = "0000803F00000040" * count * 500
    return f'%0 = arith.constant dense<"0x{digits}"> : tensor<{count * 1000}xf32>'


def parse_with_stock_parser(text: str) -> object:
    ctx = Context()
    for name, factory in get_all_dialects().items():
        ctx.register_dialect(name, factory)
    return Parser(ctx, text).parse_module()


def seconds(read: Callable[[str], object], text: str) -> float:
    """The best CPU time of three."""
    times: list[float] = []
    for _ in range(3):
        gc.collect()
        start = time.process_time()
        read(text)
        times.append(time.process_time() - start)
    return min(times)


def measure_file(path: Path) -> None:
    start = time.process_time()
    parse(path.read_bytes(), str(path))
    elapsed = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{path.stat().st_size / 1e6:.0f} MB: {elapsed:.1f} s of CPU, {peak:.0f} MiB at the peak")


def main() -> None:
    print(f"{'input':16} {'time / stock parser':>20} {'time at 4x the size':>20}")
    for make in (many_functions, many_regions, listed_constant, hex_constant):
        small, large = make(1000), make(4000)
        ours = seconds(parse, large)
        against_stock = ours / seconds(parse_with_stock_parser, large)
        print(f"{make.__name__:16} {against_stock:20.2f} {ours / seconds(parse, small):19.1f}x")


if __name__ == "__main__":
    measure_file(Path(sys.argv[1])) if sys.argv[1:] else main()
