"""Where native code could differ from Python's: huge ranges, deep nests and signals."""

import signal

import numpy as np
import pytest

from programs import MAX, MIN, compiled, function

CONSTANTS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"


def test_a_loop_whose_span_overflows():
    loop = """%r = scf.for %i = %low to %end step %step iter_args(%x = %c0) -> index {
      %y = arith.xori %x, %i : index
      %z = arith.addi %y, %c1 : index
      scf.yield %z : index
    }"""
    run = compiled(
        function("%low: index, %end: index, %step: index", CONSTANTS + loop, "index"), jit=True
    )
    for bounds in [(1, MIN, 1), (MAX, MIN, 3), (MIN, MAX, 2**62), (-5, MAX, MAX), (-3, 4, 2)]:
        expected = 0
        for index in range(*bounds):
            expected = (expected ^ index) + 1
        assert run(*bounds) == expected, bounds


@pytest.mark.parametrize(("depth", "rank"), [(3, 7), (2, 8), (1, 9)])
def test_nests_of_loops_with_many_dimensions(depth, rank):
    body = "%x = memref.load %m[] : memref<index>\n%y = arith.addi %x, %c1 : index\n"
    body += "memref.store %y, %m[] : memref<index>"
    for level in range(depth):
        indices = ", ".join(f"%i{level}_{k}" for k in range(rank))
        body = f"scf.forall ({indices}) in (2{', 1' * (rank - 1)}) {{\n{body}\n}}"
    count = np.zeros((), np.int64)
    compiled(function("%m: memref<index>", CONSTANTS + body), jit=True, sanitize=())(count)
    assert count == 2**depth


def test_a_signal_stops_an_endless_loop():
    loop = """%r = scf.while (%i = %n) : (index) -> index {
      %more = arith.cmpi ne, %i, %c0 : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%j: index):
      %k = arith.muli %j, %j : index
      scf.yield %k : index
    }"""
    run = compiled(function("%n: index", CONSTANTS + loop, "index"), jit=True)
    assert run(2) == 0
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        run(3)
    signal.signal(signal.SIGALRM, handler)
