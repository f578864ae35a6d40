"""Each case in tests/cases/sanitizers/ gets its verdict, and its report names the culprit."""

import re

import pytest

from support import ROOT
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse

CASES = {
    f"{path.stem}/{re.findall('// case: (.+)', text)[0]}": text
    for path in sorted((ROOT / "tests/cases/sanitizers").glob("*.mlir"))
    for text in path.read_text().split("// -----\n")
}
COMPILED = [
    "race/tiles-of-a-matrix-overlap",
    "race/inner-loop-accumulates-in-the-wrong-tile",
    "poison/overflow-in-a-long-loop",
    "nan/made-late-in-a-loop-in-place",
]


def failures_of(name, *, keeps_going=False, **options):
    failures = []
    options["on_failure"] = failures.append if keeps_going else None
    try:
        load(parse(CASES[name], "case.mlir"), sanitize=[name.split("/")[0]], **options)["main"]()
    except CheckFailure as failure:
        failures.append(failure)
    return failures


def assert_verdict(name, failures):
    text = CASES[name]
    if "// verdict: ok" in text:
        assert not failures, failures[0]
        return
    assert failures
    line = text[: text.index("// culprit")].count("\n") + 1
    assert failures[0].kind == name.split("/")[0]
    assert f"case.mlir:{line}:" in str(failures[0])
    for words in re.findall("// says: (.+)", text):
        assert words in str(failures[0])


@pytest.mark.parametrize("keeps_going", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_verdict(name, keeps_going):
    assert_verdict(name, failures_of(name, keeps_going=keeps_going))


@pytest.mark.parametrize("name", COMPILED)
def test_verdict_of_compiled_loops(name):
    pytest.importorskip("numba")
    assert_verdict(name, failures_of(name, jit=True))
