"""Z3 readings of lowered IR, where every op wraps, and of checks, where nothing does.

Machine integers are Z3 integers in their signed range, so the proofs are at the full 64 bits.
A loop is unrolled `TRIPS` times, which is all of it when sizes are at most that.
"""

import itertools
import math

import z3
from xdsl.dialects import arith

from xdsl_verify.dialects.check.terms import AllOf, AnyOf, Compare
from xdsl_verify.dialects.types import element_type_of, shape_of, width_of

TRIPS = 2


def fits(number, width):
    return z3.And(-(2 ** (width - 1)) <= number, number < 2 ** (width - 1))


class World:
    """Symbols for the arguments, and what their types say about them."""

    def __init__(self):
        self.facts, self._symbols = [], {}

    def symbol(self, *key, width=64, size=False):
        if key not in self._symbols:
            self._symbols[key] = number = z3.Int(f"x{len(self._symbols)}")
            self.facts += [fits(number, width), *[number >= 0] * size]
        return self._symbols[key]

    def scalar(self, value):
        return self.symbol(value, width=width_of(value.type))

    def rank(self, value):
        shape = shape_of(value.type)
        return self.symbol(value, "rank", size=True) if shape is None else z3.IntVal(len(shape))

    def dim(self, value, dimension):
        shape, dimension = shape_of(value.type), as_int(dimension)
        if shape is not None and shape[dimension] >= 0:
            return z3.IntVal(shape[dimension])
        return self.symbol(value, "dim", dimension, size=True)

    def element(self, value, position):
        width = width_of(element_type_of(value.type))
        return self.symbol(value, *map(as_int, position), width=width)

    def loop(self, limit):
        self.facts.append(limit <= TRIPS)
        return range(TRIPS)


def as_int(number):
    return number if isinstance(number, int) else z3.simplify(number).as_long()


def least(a, b):
    return z3.If(a < b, a, b)


def greatest(a, b):
    return z3.If(a > b, a, b)


def meaning(condition, operands, world, counters=()):
    """The condition over unbounded integers."""

    def term(polynomial):
        summands = (
            math.prod(map(atom, atoms), start=z3.IntVal(n)) for atoms, n in polynomial.summands
        )
        return sum(summands, z3.IntVal(0))

    def saturated(limit, factor):
        factors = (z3.If(k < limit, greatest(factor(k), 0), 1) for k in world.loop(limit))
        return least(math.prod(factors), 2**63 - 1)

    def atom(each):
        arguments = list(map(term, each.terms))
        value = operands[each.subject] if each.subject >= 0 and each.kind != "counter" else None
        match each.kind:
            case "counter":
                return z3.IntVal(counters[each.subject])
            case "value":
                return world.scalar(value)
            case "dim":
                return world.dim(value, *arguments)
            case "rank":
                return world.rank(value)
            case "element":
                return world.element(value, arguments)
            case "pointer" | "offset":
                return world.symbol(value, each.kind)
            case "stride":
                return world.symbol(value, "stride", as_int(arguments[-1]))
            case "floordiv":
                return arguments[0] / greatest(arguments[1], 1)
            case "mod":
                return arguments[0] % greatest(arguments[1], 1)
            case "min" | "max":
                return (least if each.kind == "min" else greatest)(*arguments)
            case "count":
                return saturated(world.rank(value), lambda k: world.dim(value, k))
            case "product":
                return saturated(world.dim(value, 0), lambda k: world.element(value, [k]))
            case "repeat":
                count, components = shape_of(value.type)
                first = z3.IntVal(-1)
                for later in reversed(range(count)):
                    same = (
                        z3.And(
                            [
                                world.element(value, [later, c]) == world.element(value, [k, c])
                                for c in range(components)
                            ]
                        )
                        for k in range(later)
                    )
                    first = z3.If(z3.Or(*same), later, first)
                return first

    if isinstance(condition, Compare):
        number = term(condition.term)
        return {">=": number >= 0, "==": number == 0, "<>": number != 0}[condition.relation]
    if isinstance(condition, AllOf | AnyOf):
        parts = [meaning(part, operands, world, counters) for part in condition.parts]
        return z3.And(parts) if isinstance(condition, AllOf) else z3.Or(parts)
    limits = list(map(term, condition.limits))
    return z3.And(
        [
            z3.Implies(
                z3.And([k < n for k, n in zip(point, limits, strict=True)]),
                meaning(condition.body, operands, world, point),
            )
            for point in itertools.product(*map(world.loop, limits))
        ]
    )


class Machine:
    """Runs lowered IR. An i1 is a Z3 bool. `faults` are the conditions under which an op traps."""

    def __init__(self, world):
        self.world, self.values, self.asserts, self.faults = world, {}, [], []
        self._carries = itertools.count()

    def get(self, value):
        if value not in self.values:
            return self.world.scalar(value) if width_of(value.type) else value
        return self.values[value]

    def wrap(self, number, width):
        if z3.is_int_value(simple := z3.simplify(number)):
            return z3.IntVal((simple.as_long() + 2 ** (width - 1)) % 2**width - 2 ** (width - 1))
        # Most results provably fit, and saying so spares the solver a carry for each of them.
        solver = z3.Solver()
        solver.set(rlimit=200_000)
        if solver.check(*self.world.facts, z3.Not(fits(number, width))) == z3.unsat:
            return number
        wrapped = number - z3.Int(f"carry{next(self._carries)}") * 2**width
        self.world.facts.append(fits(wrapped, width))
        return wrapped

    def block(self, block, reached):
        for op in block.ops:
            results = self.op(op, [self.get(operand) for operand in op.operands], reached)
            if op is block.last_op:
                return [self.get(operand) for operand in op.operands]
            results = results if isinstance(results, list) else [results] * len(op.results)
            self.values.update(zip(op.results, results, strict=True))

    def trap_unless(self, reached, *conditions):
        self.faults.append(z3.And(reached, z3.Not(z3.And(conditions))))

    def op(self, op, given, reached):
        world, width = self.world, op.results and width_of(op.results[0].type)
        a, b, c = (*given, None, None, None)[:3]

        def unsigned(number):
            return z3.If(number < 0, number + 2 ** width_of(op.operands[0].type), number)

        match op.name.replace("memref.", "tensor."):
            case "func.return" | "scf.yield":
                return None
            case "cf.assert":
                return self.asserts.append(a)
            case "arith.constant":
                return (
                    z3.BoolVal(bool(op.value.value.data))
                    if width == 1
                    else z3.IntVal(op.value.value.data)
                )
            case "arith.addi":
                return self.wrap(a + b, width)
            case "arith.subi":
                return self.wrap(a - b, width)
            case "arith.muli":
                return self.wrap(a * b, width)
            case "arith.index_cast" | "arith.extsi" | "arith.trunci":
                return self.wrap(a, width)
            case "arith.andi" if width > 1:
                assert (as_int(b) + 1).bit_count() == 1
                return a % (as_int(b) + 1)
            case "arith.shrsi":
                return a / 2 ** as_int(b)
            case "arith.divsi" | "arith.remsi":
                self.trap_unless(reached, b > 0)
                quotient = z3.If(z3.And(a < 0, a % b != 0), a / b + 1, a / b)
                remainder = z3.If(z3.And(a < 0, a % b != 0), a % b - b, a % b)
                return quotient if op.name == "arith.divsi" else remainder
            case "arith.andi":
                return z3.And(a, b)
            case "arith.ori":
                return z3.Or(a, b)
            case "arith.select":
                return z3.If(a, b, c)
            case "arith.minsi":
                return least(a, b)
            case "arith.maxsi":
                return greatest(a, b)
            case "arith.minui":
                return z3.If(unsigned(a) < unsigned(b), a, b)
            case "arith.cmpi":
                predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
                table = {"eq": a == b, "ne": a != b, "slt": a < b, "sle": a <= b}
                return unsigned(a) < unsigned(b) if predicate == "ult" else table[predicate]
            case "tensor.dim":
                self.trap_unless(reached, b < world.rank(a))
                return world.dim(a, b)
            case "tensor.rank":
                return world.rank(a)
            case "tensor.extract" | "tensor.load":
                self.trap_unless(reached, *(k < world.dim(a, d) for d, k in enumerate(given[1:])))
                return world.element(a, given[1:])
            case "vector.extract":
                return world.element(a, op.static_position.get_values())
            case "tensor.cast":
                self.trap_unless(reached, world.rank(a) == len(shape_of(op.results[0].type)))
                return a
            case "tensor.extract_aligned_pointer_as_index":
                return world.symbol(a, "pointer")
            case "tensor.extract_strided_metadata":
                dims = range(len(op.sizes))
                sizes, strides = (
                    [world.dim(a, d) for d in dims],
                    [world.symbol(a, "stride", d) for d in dims],
                )
                return [a, world.symbol(a, "offset"), *sizes, *strides]
            case "scf.if":
                [chosen] = self.block(op.true_region.block, z3.And(reached, a))
                [other] = self.block(op.false_region.block, z3.And(reached, z3.Not(a)))
                return z3.If(a, chosen, other)
            case "scf.for":
                assert (as_int(a), as_int(c)) == (0, 1)
                carried = given[3]
                for trip in world.loop(b):
                    self.values.update(
                        zip(op.body.block.args, (z3.IntVal(trip), carried), strict=True)
                    )
                    carried = z3.If(
                        trip < b, *self.block(op.body.block, z3.And(reached, trip < b)), carried
                    )
                return carried
        raise NotImplementedError(op.name)
