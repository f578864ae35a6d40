"""The MiniLM sentence model on 8 x 128 tokens, against onnxruntime in the same run.

It needs the `minilm` extra. The first run downloads the model, and lowers it to
build/minilm.mlir (180 MB) with IREE.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from timing import best_times

from xdsl_verify.executor import load

LOWERED = Path(__file__).parent.parent / "build/minilm.mlir"
IREE_PASSES = (
    "--torch-onnx-to-torch-backend-pipeline",
    "--torch-backend-to-linalg-on-tensors-backend-pipeline",
    "--symbol-dce",
)


def lower(model: str) -> None:
    tools = Path(sys.executable).parent
    LOWERED.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=LOWERED.parent) as folder:
        imported, lowered = Path(folder, "imported.mlir"), Path(folder, "lowered.mlir")
        importer = [tools / "iree-import-onnx", "--opset-version", "17"]
        subprocess.run([*importer, model, "-o", imported], check=True)
        subprocess.run([tools / "iree-opt", *IREE_PASSES, imported, "-o", lowered], check=True)
        lowered.rename(LOWERED)


def main() -> None:
    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    if not LOWERED.exists():
        lower(model)
    ids = np.random.default_rng(0).integers(1000, 30000, (8, 128))
    inputs = {"input_ids": ids, "attention_mask": ids // ids, "token_type_ids": ids - ids}

    start = time.perf_counter()
    checked = load(LOWERED).entry()
    loading = time.perf_counter() - start
    result = checked(*inputs.values())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"loading takes {loading:.1f} s; loading and running peak at {peak} MiB")

    unchecked, session = load(LOWERED, checks=False).entry(), onnxruntime.InferenceSession(model)
    np.testing.assert_allclose(result, session.run(None, inputs)[0], rtol=1e-3, atol=1e-4)
    calls: dict[str, Callable[[], object]] = {
        "checked": lambda: checked(*inputs.values()),
        "unchecked": lambda: unchecked(*inputs.values()),
    }
    # Each library's idle threads spin for a while, so the two do not take turns.
    times = best_times(calls, 20) | best_times({"peer": lambda: session.run(None, inputs)}, 20)
    print(
        f"checked {times['checked']:.3f} s: {times['checked'] / times['peer']:.2f}x onnxruntime's "
        f"{times['peer']:.3f} s, and {times['checked'] / times['unchecked']:.3f}x unchecked"
    )


if __name__ == "__main__":
    main()
