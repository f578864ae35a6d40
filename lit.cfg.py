"""lit configuration: every .mlir file under tests/lit is a test."""

import os
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import lit.formats

config = globals()["config"]
root = Path(__file__).parent
mlir_bin = os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin")

config.name = "xdsl-verify"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_source_root = str(root)
config.test_exec_root = str(root / ".lit")
config.environment["PATH"] = os.pathsep.join(
    [str(Path(sys.executable).parent), mlir_bin, os.environ["PATH"]]
)
config.environment["XDSL_VERIFY_CACHE"] = str(root / "build/compiled")
if "PYTHONPATH" in os.environ:
    config.environment["PYTHONPATH"] = os.environ["PYTHONPATH"]
# `%exits N COMMAND` passes only when COMMAND exits with status N.
config.substitutions.append(("%exits", f"sh {root / 'tests/lit/exits.sh'}"))
if shutil.which("mlir-opt", path=mlir_bin):
    config.available_features.add("mlir")
# For tests of syntax that older releases print in generic form.
if version("xdsl").startswith("0.75."):
    config.available_features.add("newest-xdsl")
