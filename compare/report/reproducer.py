"""The files for a bug report: the reduced program, and the same with a function that runs it."""

import shlex
from collections.abc import Sequence

from ...diagnostics.render import printable
from ...semantics import functions_in
from ..pipeline.stages import NoProgram, parsed, verified
from ..reduce.findings import Reduced
from ..reduce.reducer import text_of
from .main_function import NoDriver, main_function

__all__ = ["NoDriver", "reproducer", "with_driver"]

LOWERING = (
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--convert-vector-to-scf",
    "--scf-forall-to-for",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
)
_RUNNER_LIBRARY = "libmlir_c_runner_utils.so"


def _commented(lines: Sequence[str], text: str) -> str:
    return "".join(f"// {printable(line)}\n" for line in lines) + text


def reproducer(reduced: Reduced, repeat: str) -> str:
    """The reduced program, under comments that say what goes wrong and how to see it."""
    fault = reduced.fault
    header = [fault.summary]
    if (version := reduced.command.version) is not None:
        header.append(f"tool: {version}")
    header.append(f"command: {reduced.command}")
    if fault.input is not None:
        given = ", ".join([fault.arguments or "none", *fault.input.variant.remarks()])
        header += [f"input: {given}", fault.change]
    header += (error.message for error in fault.errors[:1])
    header.append(f"to repeat: {repeat}")
    return _commented(header, reduced.text)


def with_driver(reduced: Reduced, path: str) -> str:
    """The program with a function that calls it on the failing input. Raises `NoDriver`."""
    fault = reduced.fault
    module = parsed(reduced.text, path)
    if isinstance(module, NoProgram) or fault.input is None:
        raise NoDriver("there is no program to call")
    if not fault.input.variant.is_plain:
        remarks = ", ".join(fault.input.variant.remarks())
        raise NoDriver(f"arguments alone do not show the fault ({remarks})")
    functions = functions_in(module)
    if fault.function not in functions:
        raise NoDriver(f"@{fault.function} cannot be called from the outermost module")

    name = "main"
    while name in functions:
        name += "_driver"
    driver = parsed(main_function(name, functions[fault.function], fault.input.arguments), path)
    if not isinstance(driver, NoProgram):
        for op in list(driver.ops):
            op.detach()
            module.body.block.add_op(op)
        driver = verified(module)
    if isinstance(driver, NoProgram):
        raise NoDriver(f"we cannot call @{fault.function}: {driver.errors[0].message}")

    runner = f"mlir-runner -e {name} -entry-point-result=void -shared-libs={_RUNNER_LIBRARY}"
    header = [
        fault.summary,
        f"@{name} calls it on the failing input, and prints its results and then its buffers.",
        "With and without the first command, this prints other values, or fails:",
        f"  {reduced.command} {shlex.quote(path)} |",
        f"  mlir-opt {' '.join(LOWERING)} |",
        f"  {runner}",
    ]
    return _commented(header, text_of(module))
