"""Compiled vector code gives what NumPy gives: the same bits, undefined lanes and failures."""

import os
import re

import numpy as np
import pytest
from tiers import outcome_in_both_tiers
from vector.random_programs import STEPS, Program, typed

ELEMENTS = ("i32", "i8", "f32", "f64", "f16", "bf16")
SEEDS = int(os.environ.get("EXAMPLES", "0")) // 100
# Each program takes Numba a second or more, so a short run leaves out the longest.
LEFT_OUT = (
    ("scan", "bitcast") if SEEDS else ("scan", "bitcast", "row_access", "rearrange", "elements")
)
COMPILED_STEPS = [step for step in STEPS if step not in LEFT_OUT]


class InALoop(Program):
    """The ops stand in a loop, which gives back what they would print. Some lanes are poison."""

    def __init__(self, seed):
        super().__init__(seed)
        self._before = []

    def text(self, steps):
        for step in steps:
            self._element = self.rng.choice(ELEMENTS)
            if self._element == "bf16" and step in ("outerproduct", "elementwise"):
                self._element = "f16"
            getattr(self, step)()
        prints = [re.fullmatch(r"vector.print (\S+) : (.*)", line) for line in self._lines]
        body = [line for line, found in zip(self._lines, prints, strict=True) if not found]
        names, types = zip(*(found.groups() for found in prints if found), strict=True)
        starts = [f"%start{k} = ub.poison : {type}" for k, type in enumerate(types)]
        carried = ", ".join(f"%old{k} = %start{k}" for k in range(len(types)))
        results, types = ", ".join(f"%r#{k}" for k in range(len(types))), ", ".join(types)
        return "\n".join(
            [
                *self._globals,
                f"func.func @main(%n: index) -> ({types}) {{",
                "%zero = arith.constant 0 : index",
                "%one = arith.constant 1 : index",
                *self._before,
                *starts,
                f"%r:{len(names)} = scf.for %i = %zero to %n step %one",
                f"iter_args({carried}) -> ({types}) {{",
                *body,
                f"scf.yield {', '.join(names)} : {types} }}",
                f"return {results} : {types} }}",
            ]
        )

    def _hoisted(self, count):
        self._before += self._lines[-count:]
        del self._lines[-count:]

    def _literal(self, shape, element):
        if not shape and "f" in element and self.rng.random() < 0.8:
            return f"{self.rng.uniform(-9, 9):.4f}"
        return super()._literal(shape, element)

    def _opaque(self, literal, type):
        if type == "index" or self.rng.random() < 0.5:
            value = super()._opaque(literal, type)
            self._hoisted(2)
        else:
            value = self._let(f"arith.constant {literal} : {type}")
        return value

    def _vector(self, shape, element=None):
        value = super()._vector(shape, element)
        if element is not None or self.rng.random() < 0.7:
            return value
        type, poison = self._type(shape), self._let(f"ub.poison : {self._type(shape)}")
        keeps = super()._vector(shape, "i1")
        return self._let(f"arith.select {keeps}, {value}, {poison} : {typed(shape, 'i1')}, {type}")

    def _memory(self, shape):
        memory = super()._memory(shape)
        self._hoisted(1)
        return memory


@pytest.mark.parametrize("seed", range(SEEDS or 1))
@pytest.mark.parametrize("step", COMPILED_STEPS)
def test_random_programs(step, seed):
    outcome_in_both_tiers(InALoop(f"{step} {seed}").text([step]), 2)


def in_a_loop(arguments, body):
    return f"""func.func @main({arguments}, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %all = vector.constant_mask [4] : vector<4xi1>
      %zeros = arith.constant dense<0.0> : vector<4xf32>
      scf.for %i = %c0 to %n step %c1 {{ {body} }}
      return
    }}"""


GATHER = """
  %pad = ub.poison : i32
  %ids = vector.transfer_read %where[%i], %pad : memref<?xi32>, vector<4xi32>
  %v = vector.gather %m[%c0, %c1] [%ids], %all, %zeros
      : memref<3x3xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.store %v, %m[%c1, %i] : memref<3x3xf32>, vector<4xf32>"""


@pytest.mark.parametrize(
    ("ids", "turns", "message"),
    [
        ([7, -1, 2, 3, 4, 0], 3, None),
        ([7, -1, 2, 3, 8, 0], 3, "out-of-bounds"),
        ([7, -1, 2, 3, 4], 3, "element [3] of %ids"),
        ([7, -1, 2, 3, 4, 0, 0], 4, "vector.store"),
    ],
)
def test_lanes_cross_rows_until_they_fail(ids, turns, message):
    text = in_a_loop("%m: memref<3x3xf32>, %where: memref<?xi32>", GATHER)
    table = np.arange(9, dtype=np.float32).reshape(3, 3)
    failure = outcome_in_both_tiers(text, table, np.array(ids, np.int32), turns).failure
    assert failure is None if message is None else message in failure


@pytest.mark.parametrize(("lanes", "fails"), [([1, 1, 0, 0], False), ([1, 0, 1, 0], True)])
def test_only_the_lanes_that_a_mask_sets_must_be_inside(lanes, fails):
    body = """%v = vector.maskedload %m[%i], %mask, %zeros
        : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
      %w = arith.addf %v, %v : vector<4xf32>
      vector.maskedstore %m[%i], %mask, %w : memref<?xf32>, vector<4xi1>, vector<4xf32>"""
    text = in_a_loop("%m: memref<?xf32>, %mask: vector<4xi1>", body)
    outcome = outcome_in_both_tiers(text, np.ones(6, np.float32), np.array(lanes, bool), 5)
    assert ("out-of-bounds" in (outcome.failure or "")) == fails


def test_a_loop_can_swap_its_vectors():
    V = "vector<2xi32>"
    text = f"""func.func @main(%a: {V}, %b: {V}, %n: index) -> ({V}, {V}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> ({V}, {V}) {{
        %sum = arith.addi %x, %y overflow<nsw> : {V}
        scf.yield %sum, %x : {V}, {V}
      }}
      return %r#0, %r#1 : {V}, {V}
    }}"""
    outcome = outcome_in_both_tiers(text, np.int32([1, 2**29]), np.int32([0, 0]), 10)
    assert [each[0] for each in outcome.results] == [89, 55]
    assert [mask.tolist() for mask in outcome.undefined] == [[False, True]] * 2
