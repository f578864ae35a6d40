"""Buffer plans: the bytes that the planner saves on each model, and how validation time grows."""

import gc
import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, func, memref, scf, tensor
from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    TensorType,
    f32,
    i1,
    i8,
)
from xdsl.ir import Block, Region, SSAValue

from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.plans import (
    ObservedSizes,
    OffsetProblem,
    create_plan,
    validate_plan,
    write_plan,
)

MODELS = Path(__file__).parent.parent / "examples" / "models"
SMALL, LARGE = 5_000, 50_000
MLIR_OPT = Path(os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"), "mlir-opt")
BUFFERIZE = (
    "--eliminate-empty-tensors",
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map",
    "--canonicalize",
)
INDEX, TENSOR, MEMREF = IndexType(), TensorType(f32, [4]), MemRefType(f32, [4])


def _measured(folder: Path, text: bytes) -> tuple[ModuleOp, ObservedSizes]:
    from xdsl_verify.executor import load

    case = json.loads((folder / "case.json").read_text())
    module, sizes = parse(text), ObservedSizes()
    program = load(module, skip=case.get("skip", ()), observe=sizes.observe)
    for run in case["runs"]:
        program[case["entry"]](*np.load(folder / run["inputs"]).values())
    return module, sizes


def arenas() -> None:
    """Slots against offsets, on the models that `mlir-opt` can bufferize."""
    print(f"{'bufferized model':<34}{'slots':>9}{'arena':>9}{'bound':>9}")
    totals = np.zeros(3, int)
    for folder in sorted(path.parent for path in MODELS.glob("*/case.json")):
        done = subprocess.run([MLIR_OPT, folder / "program.mlir", *BUFFERIZE], capture_output=True)
        if done.returncode == 0:
            module, sizes = _measured(folder, done.stdout)
            [slots] = validate_plan(module, create_plan(module, sizes=sizes), sizes=sizes).usage
            problem = OffsetProblem(module, sizes=sizes)
            report = problem.validate(problem.solve())
            assert not report.errors, report.errors
            figures = slots.bytes_used, report.usage[0].bytes_used, report.usage[0].peak_live_bytes
            totals += figures
            print(f"{folder.name:<34}" + "".join(f"{figure:>9,}" for figure in figures))
    print(f"{'all':<34}" + "".join(f"{total:>9,}" for total in totals))


def savings() -> None:
    print(f"{'model':<34}{'buffers':>8}{'slots':>6}{'used':>9}{'no reuse':>10}{'bound':>9}  saved")
    totals = np.zeros(3, int)
    for folder in sorted(path.parent for path in MODELS.glob("*/case.json")):
        module, sizes = _measured(folder, (folder / "program.mlir").read_bytes())
        report = validate_plan(module, create_plan(module, sizes=sizes), sizes=sizes)
        assert not report.errors, report.errors
        [usage] = report.usage
        figures = usage.bytes_used, usage.bytes_without_reuse, usage.peak_live_bytes
        totals += figures
        print(f"{folder.name:<34}{usage.buffers:>8}{usage.slots:>6}{_figures(*figures)}")
    print(f"{'all':<48}{_figures(*totals)}")


def _figures(used: int, without_reuse: int, bound: int) -> str:
    return f"{used:>9,}{without_reuse:>10,}{bound:>9,}{1 - used / without_reuse:>7.0%}"


def _index(number: int) -> SSAValue:
    return arith.ConstantOp(IntegerAttr(number, INDEX)).result


def chain(count: int, value: SSAValue, flag: SSAValue, trips: SSAValue) -> SSAValue:
    """Each buffer is needed by the next two."""
    previous = value
    for _ in range(count):
        previous, value = value, arith.AddfOp(previous, value).result
    return value


def all_live(count: int, value: SSAValue, flag: SSAValue, trips: SSAValue) -> SSAValue:
    """Half of the buffers are live at once."""
    for term in [arith.NegfOp(value).result for _ in range(count // 2)]:
        value = arith.AddfOp(value, term).result
    return value


def views(count: int, value: SSAValue, flag: SSAValue, trips: SSAValue) -> SSAValue:
    """Each buffer is read through a view, and one chain of views spans the function."""
    first = value = arith.NegfOp(value).result
    for _ in range(count - 1):
        first = tensor.CastOp(first, TENSOR).dest
        value = arith.AddfOp(tensor.CastOp(value, TENSOR).dest, first).result
    return value


def loops(count: int, value: SSAValue, flag: SSAValue, trips: SSAValue) -> SSAValue:
    """A chain of loops that may not run, while a third of the buffers live through all of them."""
    zero, one = _index(0), _index(1)
    terms = [arith.NegfOp(value).result for _ in range(count // 3)]
    for _ in range(count // 3):
        body = Block(arg_types=[INDEX, TENSOR])
        with ImplicitBuilder(body):
            scf.YieldOp(arith.NegfOp(body.args[1]))
        value = scf.ForOp(zero, trips, one, [value], body).results[0]
    for term in terms:
        value = arith.AddfOp(value, term).result
    return value


def branches(count: int, value: SSAValue, flag: SSAValue, trips: SSAValue) -> SSAValue:
    """A chain of branches, each of which computes a buffer or hands on the last one."""
    for _ in range(count):
        computes, hands_on = Block(), Block()
        with ImplicitBuilder(computes):
            scf.YieldOp(arith.NegfOp(value))
        with ImplicitBuilder(hands_on):
            scf.YieldOp(value)
        value = scf.IfOp(flag, [TENSOR], Region(computes), Region(hands_on)).results[0]
    return value


def arena(count: int, value: SSAValue, flag: SSAValue, trips: SSAValue) -> SSAValue:
    """Views at scattered offsets of one arena, half of them live at once."""
    half = count // 2
    storage = memref.AllocOp.get(i8, shape=[16 * half]).memref
    zero = _index(0)
    element = tensor.ExtractOp(value, zero, f32).result
    for _ in range(2):
        offsets = [_index(16 * (number * 7919 % half)) for number in range(half)]
        parts = [memref.ViewOp(storage, offset, [], MEMREF).result for offset in offsets]
        for part in parts:
            memref.StoreOp.get(element, part, [zero])
        for part in parts:
            memref.LoadOp.get(part, [zero])
    return value


def planned(shape: Callable[..., SSAValue], count: int) -> ModuleOp:
    function = func.FuncOp("f", ([TENSOR, i1, INDEX], [TENSOR]))
    with ImplicitBuilder(function.body):
        func.ReturnOp(shape(count, *function.args))
    module = ModuleOp([function])
    write_plan(module, create_plan(module))
    return module


def seconds(module: ModuleOp) -> float:
    gc.collect()
    start = time.process_time()
    assert not validate_plan(module).errors
    return time.process_time() - start


def growth() -> None:
    print(f"{'validation, CPU seconds':<26}{SMALL:>8,}{LARGE:>9,}  ratio")
    for shape in (chain, all_live, views, loops, branches, arena):
        modules = planned(shape, SMALL), planned(shape, LARGE)
        small, large = np.min([list(map(seconds, modules)) for _ in range(3)], axis=0)
        print(f"{shape.__name__:<26}{small:>8.2f}{large:>9.2f}{large / small:>7.1f}", flush=True)


def main() -> None:
    savings()
    if MLIR_OPT.exists():
        arenas()
    print()
    growth()


if __name__ == "__main__":
    main()
