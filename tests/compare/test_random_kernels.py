"""Seeded random kernels, in every float type: MLIR may reorder their sums, and no bug may hide.

The oracle is MLIR itself. Its tiling only reorders terms, and each planted bug changes the
function that the kernel computes over the real numbers.
"""

import os
import random
import re

import pytest

from support import mlir_opt, needs_mlir
from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse

pytestmark = needs_mlir

TYPES = ["f16", "bf16", "f32", "f64"]
SEEDS = range(int(os.environ.get("FIRST_SEED", "0")), int(os.environ.get("EXAMPLES", "2")))
TRIALS = int(os.environ.get("TRIALS", "12"))
BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
LOOPS = [BUFFERIZE, "--convert-linalg-to-loops"]
ANY = "!transform.any_op"


class Kernel:
    """Writes a function of %x and %w, which are rows by columns, and of %b, with one for a row."""

    def __init__(self, type, rows, columns):
        self.type, self.columns = type, columns
        self.matrix, self.vector = f"tensor<{rows}x{columns}x{type}>", f"tensor<{rows}x{type}>"
        self.lines = []
        self.types = {"%x": self.matrix, "%w": self.matrix, "%b": self.vector}

    def define(self, text, type):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.types[name] = type
        return name

    def generic(self, body, inputs, output):
        """`body` gives %r from the elements %p and %q of the inputs, and %o of the output."""
        values = [*inputs, output]
        maps = ", ".join(
            f"affine_map<(i, j) -> ({'i, j' if self.types[each] == self.matrix else 'i'})>"
            for each in values
        )
        kind = "parallel" if self.types[output] == self.matrix else "reduction"
        arguments = ", ".join(f"{n}: {self.type}" for n in [*["%p", "%q"][: len(inputs)], "%o"])
        ops = "\n".join(f"{line} : {self.type}" for line in body.split(";"))
        return self.define(
            f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "{kind}"]}}
              ins({", ".join(inputs)} : {", ".join(self.types[each] for each in inputs)})
              outs({output} : {self.types[output]}) {{
            ^bb0({arguments}):
              {ops}
              linalg.yield %r : {self.type}
            }} -> {self.types[output]}""",
            self.types[output],
        )

    def each(self, body, *inputs):
        return self.generic(
            body, inputs, self.define(f"tensor.empty() : {self.matrix}", self.matrix)
        )

    def constant(self, value):
        return self.define(f"arith.constant dense<{value:e}> : {self.vector}", self.vector)

    def sum(self, x, start=None):
        return self.generic("%r = arith.addf %p, %o", [x], start or self.constant(0))

    def dot(self, x, y, start=None):
        body = "%t = arith.mulf %p, %q; %r = arith.addf %o, %t"
        return self.generic(body, [x, y], start or self.constant(0))

    def per_row(self, name, *operands):
        return self.define(f"{name} {', '.join(operands)} : {self.vector}", self.vector)

    def mean(self, total, scale):
        return self.per_row("arith.divf", total, self.constant(self.columns * scale))

    def text(self, result):
        body, type = "\n".join(self.lines), self.types[result]
        arguments = f"%x: {self.matrix}, %w: {self.matrix}, %b: {self.vector}"
        return f"func.func @f({arguments}) -> {type} {{\n{body}\nreturn {result} : {type}\n}}"


# Each takes a `scale`, which is 1 but for a planted bug.
def dense_layer(k, scale):
    return k.per_row("arith.mulf", k.dot("%x", "%w", "%b"), k.constant(0.125 * scale))


def mean(k, scale):
    return k.mean(k.sum("%x"), scale)


def mean_of_sigmoids(k, scale):
    """No input makes its terms sparse."""
    body = "%k = arith.constant 1.5; %t = math.tanh %p; %r = arith.addf %t, %k"
    return k.mean(k.sum(k.each(body, "%x")), scale)


def share_of_the_sum(k, scale):
    """It has a pole where the sum cancels."""
    total = k.per_row("arith.mulf", k.sum("%x", "%b"), k.constant(scale))
    return k.each("%r = arith.divf %p, %q", "%w", total)


def softmax(k, scale):
    top = k.generic("%r = arith.maximumf %p, %o", ["%x"], k.constant(-6e4))
    powers = k.each("%t = arith.subf %p, %q; %r = math.exp %t", "%x", top)
    total = k.per_row("arith.mulf", k.sum(powers), k.constant(scale))
    return k.each("%r = arith.divf %p, %q", powers, total)


def layer_norm(k, scale):
    centred = k.each("%r = arith.subf %p, %q", "%x", mean(k, 1))
    variance = k.per_row("arith.addf", k.mean(k.dot(centred, centred), scale), k.constant(1e-3))
    return k.each("%r = arith.mulf %p, %q", centred, k.per_row("math.rsqrt", variance))


KERNELS = [dense_layer, mean, mean_of_sigmoids, share_of_the_sum, softmax, layer_norm]


def drawn(type, seed):
    """A source of choices, and the text of a kernel for each scale."""
    choices = random.Random(f"{type} {seed}")
    build = KERNELS[(seed + 3 * TYPES.index(type)) % len(KERNELS)]
    rows, columns = choices.randint(1, 3), choices.choice([4, 12, 32, 196, 768])

    def text(scale=1):
        kernel = Kernel(type, rows, columns)
        return kernel.text(build(kernel, scale))

    return choices, text


def with_split_sums(text, lanes, folder):
    """Each sum becomes `lanes` partial sums, which are added at the end."""
    (schedule := folder / "schedule.mlir").write_text(f"""
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {ANY} {{transform.readonly}}) {{
        %sums = transform.structured.match attributes {{iterator_types = [
          #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>]}} in %root : ({ANY}) -> {ANY}
        %r:4 = transform.structured.tile_reduction_using_for %sums by tile_sizes = [0, {lanes}]
          : ({ANY}) -> ({ANY}, {ANY}, {ANY}, {ANY})
        transform.yield
      }}
    }}""")
    library = f"--transform-preload-library=transform-library-paths={schedule}"
    return mlir_opt(text, library, "--transform-interpreter")


def lowered(text):
    return mlir_opt(text, "--convert-elementwise-to-linalg", *LOOPS)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("type", TYPES)
def test_another_order_of_each_sum_is_cleared(type, seed, tmp_path):
    choices, text = drawn(type, seed)
    pair = [text(), lowered(with_split_sums(text(), choices.choice([2, 4]), tmp_path))]
    if choices.random() < 0.3:
        pair[0] = lowered(pair[0])
    # The arguments were tensors, so bufferization took them to be disjoint.
    comparison = compare(*map(parse, pair), trials=TRIALS, seed=seed, no_alias=True)
    assert comparison.ok, f"{comparison}\n{pair[0]}"


def without_a_term(loops, end):
    """The loop of the first sum skips its first or its last iteration."""
    adds_to_a_row = r"(?= step %c1 \{[^{}]*addf[^{}]*store %\w+, %\w+\[%\w+\])"
    loop = re.search(r"scf\.for (%\w+) = %c0 to (%\w+)" + adds_to_a_row, loops)
    index, bound = loop.groups()
    header = f"scf.for {index} = %c1 to {bound}"
    if end == "last":
        header = f"%short = arith.subi {bound}, %c1 : index\nscf.for {index} = %c0 to %short"
    return loops[: loop.start()] + header + loops[loop.end() :]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("type", TYPES)
def test_a_planted_bug_is_found(type, seed):
    choices, text = drawn(type, seed)
    bug = choices.choice(["scale", "first", "last"])
    if bug == "scale" or "tanh" in text():
        wrong = lowered(text(scale=choices.choice([0.5, 1.31, 2])))
    else:
        wrong = without_a_term(lowered(text()), bug)
    comparison = compare(parse(text()), parse(wrong), trials=60, seed=seed)
    assert comparison.verdict == "miscompiled", f"{bug}: {comparison}\n{text()}"
