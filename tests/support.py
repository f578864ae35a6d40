"""What the tests share: the repository's root and ways to run our tools and MLIR's."""

import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
MLIR_BIN = Path(os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"))

needs_mlir = pytest.mark.skipif(
    not (MLIR_BIN / "mlir-opt").exists(), reason="MLIR 22 is not installed (set MLIR_BIN)"
)
# `mlir-runner` compiles for the host. With AVX-512 or AVX-NE-CONVERT it flushes `bf16` subnormals,
# and LLVM crashes on some masks, so an oracle does without them.
_PORTABLE = ["--mattr=-avx512f,-avxneconvert"] if platform.machine() == "x86_64" else []
MLIR_RUNNER = (MLIR_BIN / "mlir-runner", *_PORTABLE)
IS_NEWEST_XDSL = version("xdsl").startswith("0.75.")
newest_xdsl_only = pytest.mark.skipif(
    not IS_NEWEST_XDSL, reason="it pins what xDSL 0.75 itself does"
)


def run(*command, stdin="", **options):
    return subprocess.run(
        [str(word) for word in command], input=stdin, capture_output=True, text=True, **options
    )


def output_of(*command, stdin=""):
    done = run(*command, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def mlir_opt(text, *flags):
    return output_of(MLIR_BIN / "mlir-opt", *flags, stdin=text)


def xdsl_opt(text, *flags):
    return output_of(BIN / "xdsl-opt", *flags, stdin=text)
