"""`run` with arrays as users save them, and with memref arguments in `-o` and `--expect`."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from programs import function


def pair(first, second=None):
    second = second or first
    return f"""func.func @main(%a: {first}, %b: {second}) -> ({first}, {second}) {{
      return %a, %b : {first}, {second}
    }}"""


def values(command, text, *words):
    status, printed = command(text, *words, "--format=json")
    assert status == 0, printed
    return [result["values"] for result in json.loads(printed)["results"]]


def test_numbered_arrays_go_by_their_numbers(run_text):
    np.savez("both.npz", arg1=2, arg0=1)
    np.savez("first.npz", arg0=1)
    np.savez("second.npz", arg1=2)
    np.savez("outs.npz", out1=2, out0=1)
    for words in (["both.npz"], ["second.npz", "first.npz"], ["second.npz", "1"], ["outs.npz"]):
        assert values(run_text, pair("i8"), *words) == [1, 2]
    assert values(run_text, pair("i8"), "first.npz", "first.npz") == [1, 1]
    assert run_text(pair("i8"), "1", "2", "--expect", "outs.npz")[0] == 0
    assert run_text(pair("i8"), "2", "1", "--expect", "outs.npz")[0] == 1
    np.savez("gap.npz", arg0=1, arg2=2)
    status, printed = run_text(pair("i8"), "gap.npz")
    assert (status, "argument 2" in printed, "argument 1 is missing" in printed) == (2, True, True)
    np.savez("gap.npz", out0=1, out2=2)
    assert run_text(pair("i8"), "1", "2", "--expect", "gap.npz")[0] == 1


def test_other_names_go_by_number_only_if_they_are_one_series(run_text):
    np.savez("series.npz", input_10=2, input_9=1)
    np.savez("named.npz", x2=1, w1=2)
    np.savez("mixed.npz", 1, bias=2)
    for file in ("series.npz", "named.npz", "mixed.npz"):
        assert values(run_text, pair("i8"), file) == [1, 2]


def test_literals_as_json_spells_them(run_text):
    assert run_text(pair("f32"), "NaN", "Infinity") == run_text(pair("f32"), "nan", "inf")
    assert run_text(pair("f32"), "NaN", "Infinity")[1].endswith("f32 = inf\n")


def test_an_output_file_is_what_its_name_says(run_text):
    assert run_text(function("%r: i8", "", "i8"), "7", "-o", "out.npy") == (0, "")
    assert np.load("out.npy").tolist() == 7
    status, printed = run_text(pair("i8"), "1", "2", "-o", "out.npy")
    assert (status, "name a .npz file" in printed) == (2, True)


def test_the_output_replaces_neither_the_program_nor_what_it_differs_from(run_text):
    assert run_text(pair("i8"), "1", "2", "-o", "./f.mlir")[0] == 2
    assert Path("f.mlir").read_text() == pair("i8")
    np.savez("good.npz", 1, 2)
    for output, status in (("good.npz", 2), ("found.npz", 1)):
        assert run_text(pair("i8"), "1", "3", "--expect", "good.npz", "-o", output)[0] == status
    assert np.load("found.npz")["out1"] == 3


def test_a_file_of_arguments_is_taken_for_results_with_a_warning(run_text):
    np.savez("in.npz", arg0=1, arg1=2)
    assert "named as arguments" in run_text(pair("i8"), "in.npz", "--expect", "in.npz")[1]


def test_ten_comes_after_nine(run_text):
    signature = ", ".join(f"%a{n}: i8" for n in range(10)) + ", %r: i8"
    np.savez("a.npz", **dict(sorted((f"arg{n}", n) for n in range(11))))
    assert values(run_text, function(signature, "", "i8"), "a.npz") == [10]


def test_one_file_holds_arguments_and_results(run_text):
    np.savez("case.npz", out1=2, arg1=2, out0=1, arg0=1)
    assert run_text(pair("i8"), "case.npz", "--expect", "case.npz")[0] == 0


@pytest.mark.parametrize(
    ("element", "numbers", "fits"),
    [
        ("i8", [-128, 255], True),
        ("i8", [0, 256], False),
        ("i8", [-129, 0], False),
        ("i4", [15, -8], True),
        ("i4", [16, 0], False),
        ("ui8", [255, 0], True),
        ("i1", [0, 1], True),
        ("i1", [0, 2], False),
        ("i32", [1.0, 2.5], False),
        ("f32", [1, 2**40 + 1], True),
        ("f16", [0.1, 1e10], True),
        ("bf16", [0.1, -3.0], True),
    ],
)
@pytest.mark.parametrize("container", ["tensor", "memref"])
def test_default_dtypes_are_converted_as_literals_are(run_text, container, element, numbers, fits):
    type = f"{container}<2x{element}>"
    text = function(f"%r: {type}", "", type)
    np.save("a.npy", numbers)
    saved, literal = run_text(text, "a.npy"), run_text(text, str(numbers))
    assert (saved[0], literal[0]) == ((0, 0) if fits else (2, 2))
    if fits:
        assert saved == literal
        assert run_text(text, "a.npy", "--expect", "a.npy")[0] == 0


def test_a_dtype_that_was_chosen_is_not_converted(run_text):
    np.save("a.npy", np.int16([1]))
    status, printed = run_text(function("%a: tensor<1xi32>", ""), "a.npy")
    assert (status, "got dtype int16, expected int32" in printed) == (2, True)


FILL = "linalg.fill ins(%r : i8) outs(%m : memref<2xi8>)"


def test_memrefs_are_saved_and_compared(run_text):
    text = function("%r: i8, %m: memref<2xi8>", FILL)
    assert run_text(text, "7", "[0, 0]", "-o", "out.npz") == (0, "")
    assert np.load("out.npz")["arg1"].tolist() == [7, 7]
    np.save("plain.npy", [7, 7])
    for expected in ("out.npz", "plain.npy"):
        assert run_text(text, "7", "[1, 2]", "--expect", expected)[0] == 0
        status, printed = run_text(text, "8", "[7, 7]", "--expect", expected)
        assert (status, "argument 1 differs" in printed) == (1, True)
    np.savez("empty.npz")
    assert run_text(text, "7", "[0, 0]", "--expect", "empty.npz")[0] == 2


def test_memrefs_count_beside_results(run_text):
    text = function("%r: i8, %m: memref<2xi8>", "", "i8")
    assert run_text(text, "7", "[1, 2]", "-o", "out.npz") == (0, "")
    assert run_text(text, "7", "[1, 2]", "--expect", "out.npz")[0] == 0
    assert run_text(text, "7", "[1, 3]", "--expect", "out.npz")[0] == 1
    np.savez("results.npz", out0=7)
    status, printed = run_text(text, "7", "[1, 3]", "--expect", "results.npz")
    assert (status, "warning: results.npz holds no arg1" in printed) == (0, True)


@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        (["1", "--rtol", "0"], 0, "--rtol has no effect without --expect"),
        (["1", "--no-checks", "--no-optimize"], 0, "--no-optimize has no effect"),
        (["1", "--emit-python"], 0, "an ARG has no effect"),
        (["--emit-python", "-o", "out.npz"], 0, "--output has no effect"),
        (["1", "-o", "out.npz"], 0, "--output saves nothing"),
        (["--emit-python", "--expect", "a.npz"], 2, "would compare nothing"),
        (["1", "--expect", "a.npz"], 2, "nothing to compare"),
    ],
)
def test_options_without_effect(run_text, words, status, says):
    np.savez("a.npz")
    found, printed = run_text(function("%a: i8", ""), *words)
    assert (found, says in printed) == (status, True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_archive_is_named_or_harmless(run_text, save):
    save("good.npz", np.int32([3, 4]), np.int32([5, 6]))
    good, text = Path("good.npz").read_bytes(), pair("tensor<2xi32>")
    wanted = run_text(text, "good.npz")
    directory = good.index(b"PK\x01\x02")
    places = [directory + 8, directory + 10, *random.Random(0).sample(range(len(good)), 25)]
    for place in places:
        Path("a.npz").write_bytes(good[:place] + bytes([good[place] ^ 99]) + good[place + 1 :])
        status, printed = found = run_text(text, "a.npz")
        assert found == wanted or (status == 2 and "internal" not in printed), place
