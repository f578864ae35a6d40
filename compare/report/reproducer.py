"""The files for a bug report: the reduced program, and the same with a function that runs it."""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xdsl.dialects.builtin import StringAttr

from ...diagnostics.render import printable
from ...dialects.names import name_of
from ...semantics import NotProgram, functions_in
from ...semantics.table import rule_of
from ..foreign.unknown import is_unknown
from ..pipeline.running import stages_of
from ..pipeline.stages import NoProgram, verified
from ..reduce.findings import Reduced
from ..reduce.reducer import text_of
from .main_function import NoDriver, main_function

__all__ = ["NoDriver", "reproducer", "with_driver"]

_LOWERING = (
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
_RENAMED_MAIN = "miscompiled"


def _commented(lines: Sequence[str], text: str) -> str:
    return "".join(f"// {printable(line)}\n" for line in lines) + text


def _runner_library() -> str:
    """Its path, if it lies where MLIR installs it."""
    if (runner := shutil.which("mlir-runner")) is not None:
        library = Path(runner).resolve().parents[1] / "lib" / _RUNNER_LIBRARY
        if library.exists():
            return shlex.quote(str(library))
    return _RUNNER_LIBRARY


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
    content = reduced.text.encode(errors="surrogateescape")
    module = stages_of(reduced.command, content, path)[0].program
    if isinstance(module, NoProgram) or fault.input is None:
        raise NoDriver("there is no program to call")
    if not fault.input.variant.is_plain:
        remarks = ", ".join(fault.input.variant.remarks())
        raise NoDriver(f"arguments alone do not show the fault ({remarks})")
    functions = functions_in(module)
    if fault.function not in functions:
        raise NoDriver(f"@{fault.function} cannot be called from the outermost module")

    function = functions[fault.function]
    if unknown := next(filter(is_unknown, function.op.walk()), None):
        raise NoDriver(f"mlir-runner cannot run {name_of(unknown)}")
    if function.name == "main" and len(re.findall(r'[@"]main\b', reduced.text)) == 1:
        # Nothing refers to it, and runners start at @main.
        function.op.properties["sym_name"] = StringAttr(_RENAMED_MAIN)
        function = replace(function, name=_RENAMED_MAIN)
    name = "main"
    while name in functions_in(module):
        name += "_driver"
    module.body.block.add_ops(main_function(name, function, fault.input.arguments))
    if isinstance(driver := verified(module), NoProgram):
        raise NoDriver(f"we cannot call @{fault.function}: {driver.errors[0].message}")

    runner = f"mlir-runner -e {name} -entry-point-result=void -shared-libs={_runner_library()}"
    lowering: list[str] = list(_LOWERING)
    if any(rule_of(op, NotProgram) for op in module.walk()):
        lowering.insert(0, "--test-transform-dialect-erase-schedule")
    header = [
        fault.summary,
        f"@{name} calls @{function.name} on a failing input, and prints results and buffers.",
        "With and without the first command, this prints other values, or fails:",
        f"  {reduced.command} {shlex.quote(path)} |",
        f"  mlir-opt {' '.join(lowering)} |",
        f"  {runner}",
    ]
    return _commented(header, text_of(module, is_generic=reduced.is_generic))
