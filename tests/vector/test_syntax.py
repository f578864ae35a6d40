"""Reading and verifying the vector dialect, with mlir-opt as the oracle."""

import os
import random
import re
from io import StringIO
from pathlib import Path

import pytest
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from support import MLIR_BIN, mlir_opt, needs_mlir, run
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.verifiers import verify

TEXT = (Path(__file__).parent / "ops.mlir").read_text()
LINES = re.findall(r"(?m)^  (vector\..*)", TEXT)
ARGUMENTS = dict(re.findall(r"(%\w+): (\w+(?:<(?:[^<>]|<[^<>]*>)*>)?)", TEXT))
SPLIT = "// -----\n"


def our_ops():
    """Older releases of xDSL have two more, which MLIR has dropped."""
    names = {op.name for op in new_context().get_dialect("vector").operations}
    return names - {"vector.extractelement", "vector.insertelement"}


def test_the_cases_hold_every_op():
    used = {op.name for op in parse(TEXT).walk()}
    assert our_ops() <= used


@needs_mlir
def test_we_define_every_op_of_mlir():
    definitions = MLIR_BIN.parent / "include/mlir/Dialect/Vector/IR/VectorOps.h.inc"
    if not definitions.exists():
        pytest.skip("libmlir-22-dev is not installed")
    names = set(re.findall(r'StringLiteral\("(vector\.[\w.]+)"\)', definitions.read_text()))
    assert names == our_ops()


def test_survives_printing():
    module = parse(TEXT)
    module.verify()
    assert not verify(module)
    assert parse(str(module)).is_structurally_equivalent(module)


@needs_mlir
@pytest.mark.parametrize("theirs", [[], ["--mlir-print-op-generic"]])
@pytest.mark.parametrize("ours", [{}, {"print_generic_format": True}, {"print_debuginfo": True}])
def test_mlir_finds_the_same_meaning(theirs, ours):
    Printer(stream := StringIO(), **ours).print_op(parse(mlir_opt(TEXT, *theirs)))
    assert mlir_opt(stream.getvalue()) == mlir_opt(TEXT)


def mutant(rng):
    """One op with a number, a type or a keyword changed, and operands of the types it then names."""
    line, types = rng.choice(LINES), dict(ARGUMENTS)
    changes = [
        (r"(?<![a-wyz%\d])\d+", ["0", "1", "2", "3", "4", "8"]),
        (r"f32|i32|i1\b", ["f32", "i32", "i1", "f16", "index"]),
        (r"(?<=<)(?=\d|f32)", ["1x", "2x", "[2]x"]),
        (r"(?<=[<x])\d+x|\[4\]x", ["", "[4]x", "4x"]),
        (r"\bd\d\b(?=[^(]*\)>)", ["d0", "d1", "0"]),
        (r"\b(add|mul|maxsi|maxnumf|minimumf)\b", ["add", "xor", "minnumf"]),
        (r"parallel|reduction(?=\")", ["parallel", "reduction"]),
        (r"%i, |, \d+(?=\])|true, ", [""]),
    ]
    spots = [(match, new) for pattern, new in changes for match in re.finditer(pattern, line)]
    if spots:
        match, choices = rng.choice(spots)
        changed = line[: match.start()] + rng.choice(choices) + line[match.end() :]
        old, new = (re.findall(r"\w+<[\w?\[\]]*(?:<\w+>)?>", each) for each in (line, changed))
        if renamed := next(((a, b) for a, b in zip(old, new, strict=False) if a != b), None):
            types = {name: type.replace(*renamed) for name, type in types.items()}
            changed = line.replace(*renamed) if rng.random() < 0.5 else changed
        line = changed
    used = dict.fromkeys(re.findall(r"%\w+", line))
    return f"func.func @f({', '.join(f'{name}: {types[name]}' for name in used)}) {{\n{line}\nreturn\n}}\n"


# mlir-opt crashes on an outer product of 0-d vectors. A size of 0 is no matter of the dialect.
LEFT_OUT = r"outerproduct.*vector<[a-z]|[<x[]0[]x]"
# mlir-opt lets these through, though nothing can lower them.
STRICTER = "expected a value of type|not what is yielded|'vector.transpose': expected a result"


def complaints(text):
    try:
        return " ".join(error.message for error in verify(parse(text)))
    except ParseError as error:
        return error.msg


@needs_mlir
def test_we_reject_just_what_mlir_rejects():
    rng = random.Random(0)
    drawn = dict.fromkeys(mutant(rng) for _ in range(int(os.environ.get("EXAMPLES", 400))))
    texts = [text for text in drawn if not re.search(LEFT_OUT, text)]
    done = run(MLIR_BIN / "mlir-opt", "--split-input-file", stdin=SPLIT.join(texts))
    verdicts = [bool(printed.strip()) for printed in done.stdout.split(SPLIT)]
    assert 0.2 < sum(verdicts) / len(texts) < 0.8
    for text, is_valid in zip(texts, verdicts, strict=True):
        found = complaints(text)
        assert (not found or re.search(STRICTER, found)) if is_valid else found, (text, found)
