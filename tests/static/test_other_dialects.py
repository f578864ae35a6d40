"""No false alarms on dialects that name symbols their own way, and a way to silence a code."""

import pytest

from xdsl_verify.diagnostics.positions import origin_of
from xdsl_verify.frontend import parse
from xdsl_verify.tools.cli import main
from xdsl_verify.verifiers import verify


def codes(text, **options):
    return [error.code for error in verify(parse(text), **options)]


IN_CSL = """
"csl.module"() <{kind = #csl<module_kind program>}> ({
  memref.global "private" @table : memref<2xf32>
  csl.func @f() {
    %0 = memref.get_global @table : memref<2xf32>
    "csl.call"() <{callee = @f}> : () -> ()
    csl.return
  }
}) {sym_name = "m"} : () -> ()"""


def test_an_op_may_hold_symbols_without_the_trait():
    assert codes(IN_CSL) == []
    assert codes(IN_CSL.replace("callee = @f", "callee = @g")) == ["unresolved-symbol"]
    assert codes(IN_CSL.replace("get_global @table", "get_global @g")) == ["unresolved-symbol"]


def test_a_name_may_be_written_as_a_reference():
    assert codes('"air.channel"() <{sym_name = @c, size = [1 : i64]}> : () -> ()') == []


CYCLE = """
func.func @f(%a: i32) -> i64 {
  %b = arith.addi %a, %c : i32
  %c = arith.muli %a, %b : i32
  return %c : i32
}"""


def test_ignore_leaves_the_other_errors():
    assert codes(CYCLE) == ["cycle", "yield-mismatch"]
    assert codes(CYCLE, ignore=["cycle"]) == ["yield-mismatch"]


def check(tmp_path, text, *options):
    (tmp_path / "in.mlir").write_text(text)
    return main(["check", str(tmp_path / "in.mlir"), *options])


def test_ignore_on_the_command_line(tmp_path, capsys):
    assert check(tmp_path, CYCLE, "--ignore", "cycle", "--ignore", "yield-mismatch") == 0
    assert capsys.readouterr().err == ""
    assert check(tmp_path, CYCLE, "--ignore", "cycles,yield-mismatch") == 1
    assert "warning: --ignore cycles" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["warning", "remark"])
def test_a_marker_that_nothing_meets(tmp_path, capsys, kind):
    assert check(tmp_path, f"// expected-{kind} @below {{{{never}}}}\nmodule {{}}") == 1
    assert f'expected {kind} "never" was not produced' in capsys.readouterr().err


def test_an_attribute_that_aliases_repeat_is_searched_once():
    aliases = "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60))
    assert codes(f"#a0 = [@f]\n{aliases}module attributes {{x.a = #a60}} {{}}") == [
        "unresolved-symbol"
    ]


def test_so_is_a_location():
    aliases = "".join(f"#l{n + 1} = loc(fused[#l{n}, #l{n}])\n" for n in range(60))
    module = parse(f'#l0 = loc(unknown)\n{aliases}module {{}} loc(fused[#l60, "f.py":3:4])')
    assert str(origin_of(module)) == "f.py:3:4"
