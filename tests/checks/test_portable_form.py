"""`form=call` agrees with Python's integers, and never lets a failing input pass."""

import random

import numpy as np
import pytest

from xdsl_verify.executor import load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.generate_runtime_verification import GenerateRuntimeVerificationPass

SLICE = """func.func @f(%m: memref<100xi8>, %offset: index, %size: index, %stride: index) {
  %v = memref.subview %m[%offset] [%size] [%stride] : memref<100xi8> to memref<?xi8, strided<[?], offset: ?>>
  return
}"""
PLAIN_OPS = "constant addi subi muli divsi remsi andi ori xori shrsi cmpi index_cast"


class Failed(Exception):
    pass


def fail(number):
    raise Failed(number)


@pytest.fixture(scope="module")
def lowered():
    module = parse(SLICE)
    GenerateRuntimeVerificationPass(form="call", skip=("empty-slice",)).apply(new_context(), module)
    return module


def test_it_needs_only_plain_ops_on_indices(lowered):
    allowed = {f"arith.{name}" for name in PLAIN_OPS.split()} | {"scf.for", "scf.yield"}
    allowed |= {"builtin.module", "func.func", "func.call", "func.return", "memref.subview"}
    assert {op.name for op in lowered.walk()} <= allowed
    assert "i128" not in str(lowered)


def test_it_fails_just_where_the_slice_leaves_its_buffer(lowered):
    module = lowered.clone()
    [view] = [op for op in module.walk() if op.name == "memref.subview"]
    view.parent.erase_op(view)
    function = load(module, checks=False, externals={"check_failed": fail})["f"]
    messages = [each.data for each in module.attributes["check.messages"]]
    rng, buffer, passes = random.Random(0), np.zeros(100, np.int8), 0
    edges = [0, 1, 2, 3, -1, -2, 49, 50, 99, 100, 2**32, 2**62, 2**62 + 1, 2**63 - 1, -(2**63)]
    for _ in range(3000):
        offset, size, stride = (rng.choice(edges) for _ in range(3))
        if size <= 0:
            continue
        is_inside = 0 <= offset < 100 and 0 <= offset + (size - 1) * stride < 100
        try:
            function(buffer, offset, size, stride)
            assert is_inside, (offset, size, stride)
            passes += 1
        except Failed as failure:
            number = failure.args[0]
            # Only a step that overflows may fail a valid slice.
            assert not is_inside or abs(size * stride) >= 2**62, (offset, size, stride)
            assert "memref.subview" in messages[number]
    assert passes > 100


def test_a_division_fails_only_by_zero_or_where_it_overflows():
    module = parse("""func.func @f(%a: i64, %b: i64) {
      %q = arith.divsi %a, %b : i64
      return
    }""")
    GenerateRuntimeVerificationPass(form="call").apply(new_context(), module)
    [division] = [op for op in module.walk() if op.results and op.results[0].name_hint == "q"]
    division.parent.erase_op(division)
    function = load(module, checks=False, externals={"check_failed": fail})["f"]
    least, greatest = -(2**63), 2**63 - 1
    for pair in [(6, -1), (least + 1, -1), (greatest, -1), (least, greatest), (0, greatest)]:
        function(*pair)
    for pair in [(least, -1), (1, 0)]:
        with pytest.raises(Failed):
            function(*pair)
