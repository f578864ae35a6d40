"""Which sizes the search reaches, and when it refuses to clear a function."""

import time

import numpy as np
import pytest

from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse


def size(body="%r = arith.addi %n, %c0 : index"):
    return parse(f"""func.func @f(%t: tensor<?xi8>) -> index {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %t, %c0 : tensor<?xi8>
      {body}
      return %r : index
    }}""")


@pytest.mark.parametrize(
    ("body", "least"),
    [
        ("%r = affine.min affine_map<(n) -> (n, 3000)>(%n)", 3001),
        ("%s = arith.index_cast %n : index to i12\n%r = arith.index_cast %s : i12 to index", 2048),
    ],
    ids=["a large constant", "a narrow type"],
)
def test_long_inputs_are_tried(body, least):
    assert compare(size(), size(body)).fault.input.arguments[0].shape == (least,)


CALLING = """func.func private @wait()
func.func @f(%x: i32) -> i32 {
  call @wait() : () -> ()
  return %x : i32
}"""


def test_a_search_that_the_clock_ends_clears_nothing():
    calls = []

    def wait():
        calls.append(None)
        time.sleep(60 * (len(calls) > 4))

    pair = parse(CALLING), parse(CALLING)
    assert compare(*pair, trials=2, externals={"wait": wait}).ok
    calls.clear()
    comparison = compare(*pair, trials=9, time_budget=0.5, externals={"wait": wait})
    assert (comparison.status, comparison.functions[0].tally.ran_out_of_time) == (2, True)
    assert "the time budget ran out" in comparison.errors[0].message


def test_empty_inputs_alone_clear_nothing():
    empty = (
        '%r = arith.addi %n, %c0 : index\n%is = arith.cmpi eq, %n, %c0 : index\ncf.assert %is, ""'
    )
    pair = size(empty), size(empty)
    given = [[np.zeros(n, np.int8)] for n in range(9)]
    assert "only on inputs with a size of 0" in str(compare(*pair, inputs=given, trials=0))
    assert compare(*pair, inputs=given[:1], trials=0).ok


def test_a_function_that_has_left_the_func_dialect_is_named(caplog):
    lowered = parse("llvm.func @f(%x: i32) -> i32 {\nllvm.return %x : i32\n}")
    comparison = compare(parse(CALLING), lowered)
    assert (comparison.status, caplog.text) == (2, "")
    assert "@f is a 'llvm.func' there" in str(comparison)
