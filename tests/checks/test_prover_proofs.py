"""On seeded random programs, Z3 finds no input that fails a check which the prover removed.

The program is run symbolically, with machine integers that wrap, and with every check in place.
A check that was proved must hold wherever it is reached; one that was hoisted, if its test held.
"""

import os
from collections import Counter
from random import Random
from typing import NamedTuple

import pytest
import z3
from checks.smt import fits, greatest, least, meaning
from checks.test_optimization import CONSTANTS, MEMREF, TENSOR, Generator
from xdsl.dialects import arith
from xdsl.ir.affine import AffineBinaryOpExpr, AffineDimExpr, AffineSymExpr

from programs import MAX
from xdsl_verify.analysis.bounds.check_outcomes import CheckOutcome, judge_checks
from xdsl_verify.analysis.bounds.facts import Facts
from xdsl_verify.dialects.types import shape_of, width_of
from xdsl_verify.frontend import parse
from xdsl_verify.passes.insert_checks import insert_checks

EXAMPLES = int(os.environ.get("EXAMPLES", "40"))
WRAPPING_MAPS = [
    "(d0 * 3 + s0) floordiv 4611686018427387904",
    "(d0 + s0) mod 4",
    "(d0 * 4 + 3) ceildiv 8",
    "(d0 - s0) floordiv 2 + s0",
]


class WrappingGenerator(Generator):
    """Adds what no test can run: loops and sizes from any number, and maps that may wrap."""

    def number(self, numbers, short, tensor):
        random, a, b = self.random, self.pick(numbers), self.pick(numbers)
        match random.randrange(10):
            case 0 if not self.affine_loops:
                map = f"affine_map<(d0)[s0] -> ({random.choice(WRAPPING_MAPS)})>"
                return self.let(f"affine.apply {map}({a})[{b}]")
            case 1:
                short.append(random.choice([a, self.constant(random.choice(CONSTANTS))]))
                return a
            case 2:
                self.narrow_loop(numbers, short, tensor)
                return a
            case 3 | 4:
                # An access near the edge of what a guard allows.
                size = self.let(f"tensor.dim {tensor}, %c0 : {TENSOR}")
                offset = self.constant(random.choice([0, 1, 2, -1, MAX]))
                shifted = self.let(f"arith.addi {a}, {offset} : index")
                for predicate, left, right in ("sge", a, "%c0"), ("slt", shifted, size):
                    guard = self.let(f"arith.cmpi {predicate}, {left}, {right} : index")
                    self.lines.append(f'cf.assert {guard}, "assumed"')
                self.let(f"tensor.extract {tensor}[{random.choice([a, shifted])}] : {TENSOR}")
                return shifted
        return super().number(numbers, short, tensor)

    def narrow_loop(self, numbers, short, tensor):
        bounds = [self.pick(["%c0", *short]), self.pick(numbers), self.pick(["%c3", *short])]
        low, end, step = (self.let(f"arith.index_cast {each} : index to i8") for each in bounds)
        kind, variable = self.random.choice(["", "", "unsigned"]), f"%k{self.count}"
        self.lines.append(f"scf.for {kind} {variable} = {low} to {end} step {step} : i8 {{")
        cast = self.random.choice(["index_cast", "index_castui"])
        index = self.let(f"arith.{cast} {variable} : i8 to index")
        self.let(f"memref.load %m[{index}] : {MEMREF}")
        self.lines.append("}")


class Array(NamedTuple):
    size: z3.ArithRef
    elements: tuple = ()


def wrap(number, width=64):
    half = 2 ** (width - 1)
    return z3.simplify(z3.If(fits(number, width), number, (number + half) % (2 * half) - half))


def unsigned(number, width):
    return z3.If(number < 0, number + 2**width, number)


def floor_div(a, b):
    return z3.If(b > 0, a / b, -a / -b)


def ceil_div(a, b):
    return -floor_div(-a, b)


def trunc_div(a, b):
    return z3.If((a < 0) == (b < 0), floor_div(a, b), ceil_div(a, b))


def affine_value(expr, dims, symbols):
    """As lowered code computes it: every step wraps."""
    if isinstance(expr, AffineBinaryOpExpr):
        a, b = (affine_value(side, dims, symbols) for side in (expr.lhs, expr.rhs))
        exact = {"Add": a + b, "Mul": a * b, "Mod": a % b, "FloorDiv": a / b}
        return wrap(exact.get(expr.kind.name, -(-a / b)))
    if isinstance(expr, AffineDimExpr | AffineSymExpr):
        return (dims if isinstance(expr, AffineDimExpr) else symbols)[expr.position]
    return z3.IntVal(expr.value)


def map_values(attribute, given):
    map = attribute.data
    return [affine_value(e, given[: map.num_dims], given[map.num_dims :]) for e in map.results]


def fold(pick, first, *others):
    return pick(first, fold(pick, *others)) if others else first


class Run:
    """One symbolic run. `alive` is the condition under which it gets to the current op.

    An integer is its signed value, so a true i1 is -1.
    """

    def __init__(self, function, outcomes):
        self.outcomes, self.values, self.facts, self.goals = outcomes, {}, [], []
        self.alive, self.hoisted_tests = z3.BoolVal(True), {}
        for value in function.args:
            self.values[value] = self.any(64) if width_of(value.type) else Array(self.any(64))
        sizes = [each.size for each in self.values.values() if isinstance(each, Array)]
        self.facts += [size >= 0 for size in sizes]
        # The two things that docs/optimizer.md takes on trust.
        self.values_exist = z3.And([size <= 2**48 for size in sizes])
        self.loops_are_short = z3.And([size <= 2**62 for size in sizes])
        self.block(function.body.block)

    def any(self, width):
        self.facts.append(fits(number := z3.FreshInt(), width))
        return number

    # What `meaning` asks of a world.
    def scalar(self, value):
        return self.values[value]

    def dim(self, value, dimension):
        return self.values[value].size

    def loop(self, limit):
        return range(4)

    def assume(self, *conditions):
        self.alive = z3.And(self.alive, *conditions)

    def block(self, block, *arguments):
        self.values.update(zip(block.args, arguments, strict=False))
        for op in block.ops:
            for nest in self.outcomes.nests:
                if nest.loop is op:
                    test = meaning(nest.test, nest.operands, self)
                    self.hoisted_tests |= dict.fromkeys(nest.checks, test)
            given = [self.values[operand] for operand in op.operands]
            if op is block.last_op:
                return given
            results = self.op(op, *given)
            results = results if isinstance(results, list) else [results]
            self.values.update(zip(op.results, results, strict=False))

    def check(self, op):
        holds, outcome = meaning(op.condition.data, op.operands, self), self.outcomes.of[op]
        if outcome in (CheckOutcome.PROVED, CheckOutcome.HOISTED):
            given = [self.alive, self.hoisted_tests.get(op, True)]
            if op.reason.data == "allocation size overflows":
                given.append(self.values_exist)
            self.goals.append((op, z3.And(*given, z3.Not(holds))))
        self.assume(holds)

    def iterations(self, body, low, end, step, carried=(), width=64):
        """`body(position, *carried)` gives the next carried tensors."""
        before, goals = self.alive, len(self.goals)
        position, trip = z3.FreshInt(), z3.FreshInt()
        reached = z3.And(trip >= 0, position == low + trip * step)
        if not (z3.is_int_value(step := z3.simplify(step)) and step.as_long() <= 65536):
            # Lowered code goes on from wherever the last step wraps to.
            wraps = z3.And(low < end, end - 1 - (end - 1 - low) % step + step > MAX)
            reached = z3.Or(reached, z3.And(wraps, self.loops_are_short, fits(position, width)))
        self.assume(reached, position < end)
        after = body(position, *carried)
        self.alive = before
        if all(a.size.eq(b.size) for a, b in zip(after, carried, strict=False)):
            return list(carried)
        # The sizes change from one iteration to the next, so follow the first two alone.
        del self.goals[goals:]
        for position in (low, low + step):
            skipped = z3.And(self.alive, position >= end)
            self.assume(position < end)
            carried = merged(position < end, body(position, *carried), carried)
            self.alive = z3.Or(self.alive, skipped)
        self.assume(low + 2 * step >= end)
        return carried

    def op(self, op, *given):
        zero, one = z3.IntVal(0), z3.IntVal(1)
        block = op.regions[0].block if op.regions else None

        def body(*arguments):
            return self.block(block, *arguments)

        match op.name, *given:
            case "check.require", *_:
                return self.check(op)
            case "cf.assert", flag:
                return self.assume(flag != 0)
            case "scf.if", flag:
                before, arms = self.alive, []
                for region, taken in zip(op.regions, (flag != 0, flag == 0), strict=True):
                    self.alive = z3.And(before, taken)
                    arms.append((self.block(region.block), self.alive))
                self.alive = z3.Or(arms[0][1], arms[1][1])
                return merged(flag != 0, arms[0][0], arms[1][0])
            case "scf.for", low, end, step, *carried:
                width = width_of(op.lb.type)
                if "unsignedCmp" in op.properties:
                    low, end, step = (unsigned(bound, width) for bound in (low, end, step))
                return self.iterations(
                    lambda at, *rest: body(wrap(at, width), *rest), low, end, step, carried, width
                )
            case "affine.for", *symbols, tensor:
                end = fold(least, *map_values(op.upperBoundMap, symbols))
                return self.iterations(body, zero, end, z3.IntVal(op.step.value.data), [tensor])
            case "scf.forall", low, end, step, tensor:
                self.iterations(lambda at: body(at, tensor), low, end, step)
                return tensor
            case "tensor.generate", size:
                self.iterations(body, zero, size, one)
                return Array(size)
            case "linalg.generic", _, tensor:

                def on_elements(at):
                    self.values[block] = at
                    return body(self.any(64), self.any(64))

                self.iterations(on_elements, zero, tensor.size, one)
                return tensor
            case "linalg.index", *_:
                return self.values[op.parent]
            case "scf.while", *_:
                # Any turn: the prover infers no invariant.
                flag, *passed = body(self.any(64), Array(size := self.any(64)))
                before = z3.And(self.alive, size >= 0)
                self.alive = z3.And(before, flag != 0)
                self.facts.append(size >= 0)
                self.block(op.after_region.block, *passed)
                self.alive = z3.And(before, flag == 0)
                return passed
            case "affine.apply" | "affine.min" | "affine.max", *_:
                return fold(greatest if "max" in op.name else least, *map_values(op.map, given))
            case "tensor.dim", array, _:
                return array.size
            case "tensor.extract" | "memref.load", array, at:
                return z3.If(at == 0, *array.elements) if array.elements else self.any(64)
            case "tensor.from_elements", *_:
                return Array(z3.IntVal(2), given)
            case "tensor.splat", *_:
                return Array(given[1] if given[1:] else one)
            case "tensor.extract_slice", _, _, size, *_:
                return Array(size)
            case "tensor.insert" | "linalg.copy" | "memref.store", _, array, *_:
                return array
            case "tensor.cast" | "arith.addi", Array() as array, *_:
                [static] = shape_of(op.results[0].type)
                return Array(z3.IntVal(static)) if static >= 0 else array
            case "arith.select", flag, chosen, other:
                return merged(flag != 0, [chosen], [other])
        return wrap(self.arithmetic(op, *given), width_of(op.results[0].type))

    def arithmetic(self, op, a=None, b=None):
        """Before the result wraps."""
        name = op.name.removeprefix("arith.")
        if name == "constant":
            return z3.IntVal(op.value.value.data)
        width = width_of(op.operands[0].type)
        if name == "cmpi":
            name = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        if name.endswith("ui") or name.startswith("u"):
            a, b = unsigned(a, width), None if b is None else unsigned(b, width)
        match name:
            case "index_cast" | "index_castui":
                return a
            case "addi" | "subi" | "muli":
                return {"addi": a + b, "subi": a - b, "muli": a * b}[name]
            case "minsi" | "minui" | "maxsi" | "maxui":
                return least(a, b) if "min" in name else greatest(a, b)
            case "divsi" | "divui":
                return trunc_div(a, b)
            case "remsi" | "remui":
                return a - b * trunc_div(a, b)
            case "floordivsi" | "ceildivsi":
                return floor_div(a, b) if "floor" in name else ceil_div(a, b)
            case "andi" | "ori" | "xori" if width == 1:
                return {"andi": a * b, "ori": least(a, b), "xori": a + b}[name]
            case "andi":
                return z3.BV2Int(z3.Int2BV(a, width) & z3.Int2BV(b, width))
            case "shli" | "shrsi" | "shrui":
                result = self.any(width)  # Poison, for a shift by too much.
                for n in range(width):
                    result = z3.If(b == n, a * 2**n if name == "shli" else a / 2**n, result)
                return result
        relations = {"eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b}
        return z3.If(relations.get(name[-2:], a >= b), -1, 0)


def merged(condition, chosen, others):
    def merge(a, b):
        if isinstance(a, Array):
            return Array(merge(a.size, b.size))
        return a if a.eq(b) else z3.If(condition, a, b)

    return [merge(a, b) for a, b in zip(chosen, others, strict=False)]


def answers(seed):
    """For each removed check: whether Z3 finds an input that fails it, and a report."""
    module = parse(text := WrappingGenerator(Random(seed)).program())
    insert_checks(module)
    run = Run(module.body.block.first_op, judge_checks(module))
    for check, fails in run.goals:
        solver = z3.SimpleSolver()
        solver.set(rlimit=100_000)
        solver.add(*run.facts, fails)
        yield str(solver.check()), f"seed {seed}, line {check.at}: {check.reason}\n{text}"


def test_no_input_fails_a_removed_check():
    counts = Counter()
    for seed in range(EXAMPLES):
        for answer, report in answers(seed):
            assert answer != "sat", report
            counts[answer] += 1
    # Products of unknowns can use up Z3's budget. Most checks must be settled all the same.
    assert counts["unsat"] > max(3 * EXAMPLES, 4 * counts["unknown"]), counts


@pytest.mark.parametrize(
    ("method", "flawed"),
    [
        ("wrap", lambda self, exact, *_, **__: exact),
        ("induction", lambda self, lows, *_: lows[0]),
    ],
)
def test_the_proof_notices_a_flawed_prover(method, flawed, monkeypatch):
    monkeypatch.setattr(Facts, method, flawed)
    assert any(answer == "sat" for seed in range(40) for answer, _ in answers(seed))
