"""`hunt` finds planted bugs, reports each once, and says when it has cleared nothing."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest
from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from support import MLIR_BIN, needs_mlir
from xdsl_verify.hunt import hunt
from xdsl_verify.hunt.changes import change_between
from xdsl_verify.hunt.corpus import Corpus
from xdsl_verify.hunt.judging import Judged
from xdsl_verify.hunt.steering import Steering
from xdsl_verify.hunt.targets import CommandTarget
from xdsl_verify.tools.cli import main

WRONG = ["sed", "s/arith.max/arith.min/"]
RIGHT = ["sed", "s/arith.maxnumf/arith.maxnumf /"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*words):
        status = main(["hunt", "-j1", *map(str, words)])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "json" in words else printed.out + printed.err

    return command


def test_one_bug_gives_one_small_file_that_compare_blames(command, capsys):
    Path("findings").mkdir()
    Path("findings/1.mlir").write_text("an earlier finding")
    status, report = command("--programs", 600, "-j2", "--format", "json", "--", *WRONG)
    [finding] = report["findings"]
    assert (status, finding["verdict"], finding["file"]) == (1, "miscompiled", "findings/2.mlir")
    assert finding["ops"] <= 4
    assert Path("findings/1.mlir").read_text() == "an earlier finding"

    repeat = Path(finding["file"]).read_text().partition("// to repeat: ")[2].splitlines()[0]
    assert main(shlex.split(repeat)[1:]) == 1
    capsys.readouterr()
    assert "arith.max" in command("--show", finding["program"])[1]


def test_a_right_command_is_cleared_and_the_report_says_on_what(command):
    status, text = command("--programs", 300, "--", *RIGHT)
    assert status == 0
    assert text.startswith("nothing found in ")
    assert "compared: floats" in text
    assert not Path("findings").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--programs", 50, "--", "cat"], "no program could be compared"),
        (["--", "false"], "fails even on an empty function"),
        (["--", "./no-such-tool"], "no-such-tool"),
        ([], "give the command"),
        (["-o", "empty.mlir/here", "--", "cat"], "empty.mlir is not a folder"),
        (["--seeds", "empty.mlir", "--", "cat"], "empty.mlir holds no valid function"),
        (["--seeds", "absent.mlir", "--", "cat"], "absent.mlir: No such file"),
    ],
)
def test_it_cannot_tell(command, words, message):
    Path("empty.mlir").touch()
    status, text = command(*words)
    assert status == 2
    assert message in text


def test_fastmath_excuses_what_it_allows():
    ignores_nan = ["sed", "s/arith.maximumf/arith.maxnumf/"]
    assert hunt(ignores_nan, programs=60).findings
    assert hunt(ignores_nan, programs=60, fastmath=["nnan", "nsz"]).ok


def test_ctrl_c_keeps_what_was_found(tmp_path):
    def interrupt(report):
        if report.findings:
            raise KeyboardInterrupt

    report = hunt(WRONG, programs=5000, output=tmp_path, on_progress=interrupt)
    assert report.was_interrupted
    assert report.findings[0].text in (tmp_path / "1.mlir").read_text()


SEED = """
func.func private @twice(%x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}
func.func @rare(%x: i32) -> i32 {
  %c = arith.constant 2 : i32
  %y = func.call @twice(%x) : (i32) -> i32
  %r = arith.divui %y, %c {rare} : i32
  return %r : i32
}
// -----
not a program
"""


def test_a_mutant_of_the_users_test_shows_what_the_test_does_not(tmp_path):
    (tmp_path / "test.mlir").write_text(SEED)
    # To divide by 2 and to shift by 1 are the same, which does not hold for other constants.
    shift = [
        "sed",
        "-E",
        r"/rare/s/(.*)arith.divui (%\w+), %\w+/%one = arith.constant 1 : i32\n\1arith.shrui \2, %one/",
    ]
    assert hunt(shift, programs=100).compared == 0
    report = hunt(shift, programs=100, seeds=tmp_path)
    assert report.findings[0].kind == "wrong value"
    assert report.notes == ["parts of the seeds that cannot be read: 1"]


@dataclass(frozen=True)
class SwapOperands(ModulePass):
    name = "swap-operands"
    of: str

    def apply(self, ctx, op):
        for each in op.walk():
            if each.name == self.of:
                each.operands = each.operands[::-1]


@dataclass(frozen=True)
class Careless(ModulePass):
    """It crashes on one op, and makes invalid IR of another."""

    name = "careless-arith"
    crashes: bool

    def apply(self, ctx, op):
        for each in list(op.walk()):
            if isinstance(each, arith.AddiOp):
                if self.crashes:
                    raise KeyError("no pattern")
                Rewriter.replace_op(each, arith.AddfOp(each.lhs, each.rhs))


def test_the_fixture(assert_no_findings):
    assert assert_no_findings(SwapOperands("arith.addi"), programs=120).compared > 0
    with pytest.raises(AssertionError, match=r"(?s)swap-operands.*arith.subi"):
        assert_no_findings(SwapOperands("arith.subi"), programs=200)


@pytest.mark.parametrize(("crashes", "kind"), [(True, "crash"), (False, "invalid IR")])
def test_failures_are_findings_too(crashes, kind):
    [finding] = hunt(Careless(crashes), programs=50).findings
    assert finding.kind == kind
    assert "arith.addi" in finding.text
    assert finding.ops <= 4


def function(*lines):
    return "\n".join(["func.func @main() {", *lines, "return", "}", ""])


def test_a_program_that_kills_the_tool_does_not_take_its_batch_along():
    script = (
        'text=$(cat); case "$text" in *fatal*) kill -SEGV $$;; esac; echo "$text" | sed s/old/new/'
    )
    target = CommandTarget(["sh", "-c", script])
    texts = [function(f"// {word}") for word in ["old", "same", "fatal", "old", "same"]]
    fates = [each.fate for each in target.rewrite(texts, float("inf"))]
    assert fates == ["changed", "unchanged", "failed", "changed", "unchanged"]


def test_a_fold_is_told_from_a_rewrite():
    add, multiply = "%0 = arith.addi %a, %b : i8", "%1 = arith.muli %a, %b : i8"
    before = function(add, multiply)
    assert change_between(before, function(multiply)).is_fold
    assert not change_between(before, function(multiply, add)).is_fold
    swap = change_between(function(add), function(add.replace("addi", "subi")))
    assert change_between(before, before.replace("addi", "subi")).includes(swap)
    assert not change_between(before, before.replace("muli", "andi")).includes(swap)


def test_steering_learns_without_a_hint_what_is_rewritten():
    foci = Corpus(0).foci
    steering, wanted = Steering(foci, 0, ""), [each.name for each in foci].index("vector.scan")
    rewrite = change_between(function("a.b"), function("c.d"))
    for _ in range(25):
        numbers = steering.choose(100)
        for number in numbers:
            is_hit = number % len(foci) == wanted
            steering.learn(Judged(number, "compared" if is_hit else "unchanged", rewrite))
    assert sum(number % len(foci) == wanted for number in numbers) > 40


@needs_mlir
def test_a_real_bug_of_mlirs():
    report = hunt([MLIR_BIN / "mlir-opt", "--cse", "--scf-for-loop-peeling"], programs=24)
    assert (report.findings[0].verdict, report.findings[0].blamed) == (
        "miscompiled",
        "scf-for-loop-peeling",
    )
