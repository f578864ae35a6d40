"""Pretrained models with checks, as ratios to onnxruntime in the same run.

MiniLM takes 8 x 128 tokens, and ResNet-50 four images of 224 x 224. It needs the `models` extra.
The first run downloads them, and lowers each to build/models/NAME/program.mlir with IREE.

usage: models.py [NAME...]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from timing import best_times

from xdsl_verify.executor import load

FOLDER = Path(__file__).parent.parent / "build/models"
IREE_PASSES = (
    "--torch-onnx-to-torch-backend-pipeline",
    "--torch-backend-to-linalg-on-tensors-backend-pipeline",
    "--symbol-dce",
)
ROUNDS = 12
# A model on tensors allocates no buffer that could leak.
SANITIZERS = ["uninitialized", "poison", "race", "nan"]


def fetch_minilm(target: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), target)


def fetch_resnet(target: Path) -> None:
    import torch
    import transformers

    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    sizes = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    example = (torch.randn(2, 3, 96, 128),)
    options = {"external_data": False, "opset_version": 18, "verbose": False}
    torch.onnx.export(model.eval(), example, target, dynamic_shapes=(sizes,), **options)


def minilm_inputs() -> list[Any]:
    ids = np.random.default_rng(0).integers(1000, 30000, (8, 128))
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def resnet_inputs() -> list[Any]:
    return [np.random.default_rng(0).standard_normal((4, 3, 224, 224), np.float32)]


MODELS = {"minilm": (fetch_minilm, 17, minilm_inputs), "resnet": (fetch_resnet, 18, resnet_inputs)}


def lower(model: Path, opset: int, program: Path) -> None:
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        imported, lowered = Path(folder, "imported.mlir"), Path(folder, "lowered.mlir")
        importer = [tools / "iree-import-onnx", "--opset-version", str(opset)]
        subprocess.run([*importer, model, "-o", imported], check=True)
        subprocess.run([tools / "iree-opt", *IREE_PASSES, imported, "-o", lowered], check=True)
        lowered.rename(program)


def measure(name: str) -> float:
    """Print the model's figures, and give its time as a ratio to onnxruntime's."""
    fetch, opset, make_inputs = MODELS[name]
    model, program = FOLDER / name / "model.onnx", FOLDER / name / "program.mlir"
    if not program.exists():
        model.parent.mkdir(parents=True, exist_ok=True)
        fetch(model)
        lower(model, opset, program)
    inputs, session = make_inputs(), onnxruntime.InferenceSession(model)
    named = {each.name: array for each, array in zip(session.get_inputs(), inputs, strict=True)}
    [expected] = session.run(None, named)
    # Each library's idle threads spin for a while, so the two do not take turns.
    peer = best_times({"": partial(session.run, None, named)}, ROUNDS)[""]
    ratios: dict[str, float] = {}
    for label, options in (
        ("checked", {"sanitize": ()}),
        ("without jit", {"jit": False, "sanitize": ()}),
        ("sanitized", {}),
        ("with nan too", {"sanitize": SANITIZERS}),
    ):
        start = time.perf_counter()
        call = partial(load(program, **options).entry(), *inputs)
        loading = time.perf_counter() - start
        ratios[label] = best_times({"": call}, ROUNDS)[""] / peer
        np.testing.assert_allclose(call(), expected, rtol=1e-3, atol=1e-3)
        print(f"{name} {label}: {ratios[label]:.2f}x of {peer:.3f} s; loading {loading:.1f} s")
    print(f"{name} sanitized over checked: {ratios['sanitized'] / ratios['checked']:.2f}x")
    return ratios["checked"]


if __name__ == "__main__":
    print(f"geometric mean {statistics.geometric_mean(map(measure, sys.argv[1:] or MODELS)):.2f}x")
