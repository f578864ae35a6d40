"""Positions, encodings, junk and nesting."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading.cases import in_function, print_both_ways, read_cases
from xdsl.utils.exceptions import ParseError

from xdsl_verify.diagnostics.positions import origin_of, position_of, source_text_of
from xdsl_verify.dialects.mlir.nesting import MAX_NESTING
from xdsl_verify.frontend import parse

PROGRAM = """\
// größe
func.func @"größe"(%c: i1, %i: index) {
  %a, %b = "arith.mulsi_extended"(%i, %i) : (index, index) -> (index, index) // why
  scf.if %c {
    cf.assert %c, "größe" loc(#call)
  }
  return
}
#line = loc("model.py":7:3 to :9)
#call = loc(callsite("forward"(#line) at "train.py":1:1))
"""
VALID = list(read_cases("valid.mlir").values())


def named(module, name):
    return next(op for op in module.walk() if op.name == name)


def error_of(text, **options):
    with pytest.raises(ParseError) as caught:
        parse(text, "in.mlir", **options)
    return f"{caught.value.span.get_location()}: {caught.value.msg}"


@pytest.mark.parametrize("encode", [str, str.encode])
@pytest.mark.parametrize("text", [PROGRAM, PROGRAM.replace("\n", "\r\n"), "\ufeff" + PROGRAM])
def test_an_op_stands_at_its_name_however_the_file_was_saved(text, encode):
    module = parse(encode(text), "in.mlir", line_offset=10).clone()
    positions = [str(position_of(op)).removeprefix("in.mlir:") for op in module.ops.first.walk()]
    assert positions == ["12:1", "13:12", "14:3", "15:5", "14:3", "17:3"]
    assert str(module) == str(parse(PROGRAM))
    assertion = named(module, "cf.assert")
    assert (assertion.msg.data, str(origin_of(assertion))) == ("größe", "model.py:7:3")
    assert source_text_of(named(module, "arith.mulsi_extended"), 200).endswith("(index, index)")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"ML\xefR\x0dMLIR22", "1:1: this is MLIR bytecode"),
        (b"\n\x89PNG", "2:1: this is not UTF-8 text: byte 0x89"),
        (PROGRAM.encode("utf-16"), "1:1: this is not UTF-8 text"),
        (b"\0\0", "1:1: this is not text"),
        (PROGRAM[: PROGRAM.index(" loc(")], "5:26: the file ends too early"),
        (
            PROGRAM[: PROGRAM.index("return")],
            "5:31: undefined symbol alias '#call': is the file cut",
        ),
        ('%0 = arith.constant dense<"0x' + "AB" * 100_000, "1:27: End of file reached"),
        ('module attributes {a = "\\q"} {}', "1:25: unknown escape"),
        (in_function("%0 = arith.addi %n, %m1 : i32"), "2:21: values used but not defined"),
        (in_function("%0 = acme.frob %n : i32"), "2:6: Operation acme.frob is not registered"),
        (in_function("%0 = arith.addf %n, %n : i32"), "2:6: cannot read arith.addf"),
        ("#a = loc(#b)\n#b = loc(#a)", "2:10: undefined symbol alias"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_is_named_and_placed(text, expected):
    assert error_of(text).startswith(f"in.mlir:{expected}")


def test_an_error_counts_the_lines_before_the_text():
    assert error_of("\n)", line_offset=40).startswith("in.mlir:42:1")


def test_an_error_on_a_huge_line_is_short():
    with pytest.raises(ParseError) as caught:
        parse(f'%0 = arith.constant dense<"0x{"AB" * 100_000}"> ; tensor<1xi8>')
    assert len(str(caught.value)) < 1000
    assert "<input>:1:200033" in str(caught.value)


@pytest.mark.parametrize("text", ["", "// nothing\n", '#only = loc("a":1:1)'])
def test_a_file_without_ops_is_an_empty_module(text):
    assert not parse(text).ops


def test_parsing_does_not_verify():
    assert parse("func.func @f() -> i32 { return }").ops.first.sym_name.data == "f"


def test_unknown_ops_pass_through_on_request():
    text = '%0 = "acme.frob"() <{a = #acme<[1]>}> ({\n}) : () -> !acme.box<2>'
    assert "acme.frob is not registered" in error_of(text)
    assert text.replace("\n", "\n  ") in str(parse(text, allow_unregistered=True))
    custom = error_of("acme.frob", allow_unregistered=True)
    assert "acme.frob is not registered, so only its generic form" in custom


@settings(max_examples=400)
@given(st.sampled_from(VALID), st.data())
def test_damaged_text_raises_only_parse_errors(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.sampled_from([start, start + 1, start + 7, len(text)]))
    junk = data.draw(st.text('"\\<>(){}[]%#!^@-0x9:,² \ud800', max_size=2))
    try:
        assert parse(text[:start] + junk + text[end:]).name == "builtin.module"
    except ParseError as error:
        assert str(error).startswith("<input>:")  # noqa: PT017


NESTS = {
    "scf.if": ("scf.if %b {", "}"),
    "generic": ('"scf.execute_region"() ({', "scf.yield }) : () -> ()"),
    "tensor.generate": ("tensor.generate {", "tensor.yield %f : f32 } : tensor<f32>"),
}


@pytest.mark.parametrize("kind", NESTS)
def test_everything_works_at_the_nesting_limit(kind):
    def nest(depth):
        opening, closing = NESTS[kind]
        return in_function(f"{opening}\n" * (depth - 1) + f"{closing}\n" * (depth - 1))

    module = parse(nest(MAX_NESTING))
    module.verify()
    assert len(list(module.clone().walk())) > MAX_NESTING
    for text in print_both_ways(module):
        assert parse(text).is_structurally_equivalent(module)
    assert f"the limit is {MAX_NESTING}" in error_of(nest(MAX_NESTING + 1))


@pytest.mark.parametrize(
    "attribute",
    [
        lambda n: "[" * n + "]" * n,
        lambda n: "tuple<" * n + ">" * n,
        lambda n: f"loc({'fused[' * n}unknown{']' * n})",
        lambda n: f"affine_map<(d0) -> ({'(' * n}d0{')' * n})>",
        lambda n: f"affine_map<(d0) -> (d0{' + d0' * n})>",
        lambda n: f"dense<{'[' * n}1{']' * n}> : tensor<{'1x' * n}i8>",
    ],
)
def test_attributes_have_the_same_limit(attribute):
    module = parse(f"module attributes {{a.b = {attribute(100)}}} {{}}")
    assert parse(str(module)).is_structurally_equivalent(module)
    assert "nested too deeply" in error_of(f"module attributes {{a.b = {attribute(5000)}}} {{}}")


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_every_line_ending_ends_a_comment(ending):
    module = parse(b"// four" + ending + b"%0 = index.constant 4" + ending, "in.mlir")
    assert [str(position_of(op)) for op in module.ops] == ["in.mlir:2:6"]
