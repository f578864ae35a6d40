"""Every patch, by example: valid.mlir and invalid.mlir, with mlir-opt and stock xDSL as oracles."""

import json
import re
import sys
from functools import cache
from io import StringIO
from pathlib import Path

import pytest
from reading.cases import print_both_ways, read_cases
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException

from support import IS_NEWEST_XDSL, MLIR_BIN, mlir_opt, needs_mlir, newest_xdsl_only, output_of, run
from xdsl_verify.dialects.compat import backported_ops, stock_dialect
from xdsl_verify.dialects.mlir import EXTENDED_DIALECTS
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.verifiers import verify

VALID = read_cases("valid.mlir")
INVALID = read_cases("invalid.mlir")
SPLIT = "// -----\n"
FLAGS = ("--split-input-file", "--allow-unregistered-dialect", "--mlir-print-local-scope")


def read(text):
    module = parse(text, allow_unregistered=True)
    module.verify()
    return module


def through_mlir(texts, *flags):
    printed = mlir_opt(f"\n{SPLIT}".join(texts), *FLAGS, *flags)
    return dict(zip(VALID, printed.split(SPLIT), strict=True))


def meaning(text):
    """xDSL's memref.dma_start has an attribute that MLIR carries along and ignores."""
    return re.sub(r" \{operandSegmentSizes = array<[^>]*>\}", "", text)


@pytest.mark.parametrize("name", VALID)
def test_survives_printing_and_cloning(name):
    module = read(VALID[name])
    assert read(str(module)).is_structurally_equivalent(module)
    assert read(str(module.clone())).is_structurally_equivalent(module)


@needs_mlir
@pytest.mark.parametrize("flags", [None, ["--mlir-print-debuginfo"], ["--mlir-print-op-generic"]])
def test_mlir_finds_the_same_meaning_in_what_we_print(flags):
    inputs = VALID if flags is None else through_mlir(VALID.values(), *flags)
    modules = [read(text) for text in inputs.values()]
    ours, expected = through_mlir(map(str, modules)), through_mlir(VALID.values())
    for name, module in zip(VALID, modules, strict=True):
        assert meaning(ours[name]) == expected[name], name
        assert read(str(module)).is_structurally_equivalent(module), name


@needs_mlir
@pytest.mark.parametrize("option", ["print_generic_format", "print_debuginfo"])
def test_mlir_reads_our_other_ways_of_printing(option):
    def printed(text):
        printer = Printer(stream := StringIO(), **{option: True})
        printer.print_op(read(text))
        printer.print_metadata([])
        return stream.getvalue()

    ours, expected = through_mlir(map(printed, VALID.values())), through_mlir(VALID.values())
    assert {name: meaning(text) for name, text in ours.items()} == expected


@cache
def printed_by_stock_xdsl():
    return json.loads(output_of(sys.executable, Path(__file__).with_name("stock.py"), "valid.mlir"))


@newest_xdsl_only
@pytest.mark.parametrize("name", VALID)
def test_xdsl_still_needs_the_patch(name):
    """When this fails, xDSL has caught up: delete the patch, and move the case to unchanged.mlir."""
    assert printed_by_stock_xdsl()[name] != print_both_ways(read(VALID[name]))


def test_what_xdsl_handled_prints_as_it_did():
    stock = json.loads(
        output_of(sys.executable, Path(__file__).with_name("stock.py"), "unchanged.mlir")
    )
    for name, text in read_cases("unchanged.mlir").items():
        # An older release may not handle the case at all.
        if IS_NEWEST_XDSL or isinstance(stock[name], list):
            assert print_both_ways(read(text)) == stock[name]


@pytest.mark.parametrize("dialect", EXTENDED_DIALECTS)
def test_xdsl_still_lacks_the_ops_that_we_define(dialect):
    """When this fails, an op was defined without `backport`, and xDSL has a class for it."""
    new_context().get_dialect(dialect)
    defined = backported_ops(dialect)
    ours = {op.name for op in defined if op.__module__.startswith("xdsl_verify")}
    assert not ours & {op.name for op in stock_dialect(dialect).operations}


def side(text, number):
    return re.sub(r"\[\[([^|\n]*)\|(.*?)\]\]", rf"\{number}", text)


@pytest.mark.parametrize("complaint", INVALID)
def test_rejects_one_side_of_the_boundary(complaint):
    read(side(INVALID[complaint], 2))
    if complaint.startswith("dimension #") and not IS_NEWEST_XDSL:  # Newer verifiers say this.
        assert verify(parse(side(INVALID[complaint], 1)))
        return
    with pytest.raises((ParseError, VerifyException)) as caught:
        read(side(INVALID[complaint], 1))
    assert complaint in getattr(caught.value, "msg", str(caught.value))


@needs_mlir
def test_mlir_draws_the_same_boundaries():
    mlir_opt(SPLIT.join(side(text, 2) for text in INVALID.values()), *FLAGS)
    wrong = SPLIT.join(side(text, 1) for text in INVALID.values())
    done = run(MLIR_BIN / "mlir-opt", *FLAGS, stdin=wrong)
    assert done.stdout == SPLIT * (len(INVALID) - 1)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("affine accesses by loop variables", "+ 3]", "+ 2]"),
        ("memref aligned accesses", "{alignment = 8}", "{alignment = 8, nontemporal = true}"),
        ("linalg mixed-type matmul", "cast_unsigned", "cast_signed"),
        ("linalg mixed-type matmul", "%0, %tt : tensor<4x4xi8>", "%tt, %tt : tensor<4x4xf32>"),
        ("numbered and colliding block names, and a use before its value", "%late, ", "%n, "),
    ],
)
def test_equivalence_still_sees_real_differences(name, before, after):
    changed = read(VALID[name].replace(before, after))
    assert not changed.is_structurally_equivalent(read(VALID[name]))
