"""Random loop nests give the same outcome with and without `optimize-checks`."""

import os

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from programs import MAX, MIN, compiled, failure_of, lowered

EXAMPLES = int(os.environ.get("EXAMPLES", "75"))
TENSOR, MEMREF = "tensor<?xi64>", "memref<?xi64>"
CONSTANTS = [0, 0, 1, 1, 1, 2, 3, 4, -1, -2, 127, 128, 2**62, MIN, MAX, MAX - 1]
OPERATIONS = ["addi", "addi", "subi", "subi", "muli", "minsi", "maxsi", "minui", "maxui", "andi"]
OPERATIONS += [
    "divsi",
    "remsi",
    "remui",
    "divui",
    "floordivsi",
    "ceildivsi",
    "shli",
    "shrsi",
    "shrui",
]
PREDICATES = ["slt", "slt", "sle", "sgt", "sge", "eq", "ne", "ult", "ule", "ugt", "uge"]
MAPS = [
    "apply affine_map<(d0)[s0] -> (d0 + s0 - 1)>",
    "apply affine_map<(d0)[s0] -> (s0 - d0 - 1)>",
    "apply affine_map<(d0)[s0] -> (d0 floordiv 2 + s0 mod 3)>",
    "apply affine_map<(d0)[s0] -> (d0 ceildiv 2)>",
    "apply affine_map<(d0)[s0] -> (d0 mod s0)>",
    "apply affine_map<(d0)[s0] -> (d0 * s0 + 1)>",
    "min affine_map<(d0)[s0] -> (2, s0 - d0)>",
    "max affine_map<(d0)[s0] -> (0, d0 - s0)>",
]


class Generator:
    """Writes ops over the values in scope. Loops stay short, and each store leaves a trace."""

    def __init__(self, random):
        self.random, self.lines, self.count, self.affine_loops = random, [], 0, 0

    def let(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def constant(self, number):
        return self.let(f"arith.constant {number} : index")

    def pick(self, values):
        """Recent values more often, so that ops build on each other."""
        return self.random.choice(values[-3:] if self.random.random() < 0.6 else values)

    def condition(self, numbers):
        left, right = self.pick(numbers), self.pick(numbers)
        first = self.let(f"arith.cmpi {self.random.choice(PREDICATES)}, {left}, {right} : index")
        if self.random.random() < 0.7:
            return first
        join = self.random.choice(["andi", "ori", "xori"])
        return self.let(f"arith.{join} {first}, {self.condition(numbers)} : i1")

    def number(self, numbers, short, tensor):
        a, b, random = self.pick(numbers), self.pick(numbers), self.random
        match random.randrange(12):
            case 9:
                type = random.choice(["i1", "i3", "i8", "i32"])
                x, y = (self.let(f"arith.index_cast {each} : index to {type}") for each in (a, b))
                narrow = self.let(f"arith.{random.choice(OPERATIONS[:15])} {x}, {y} : {type}")
                return self.let(
                    f"arith.index_cast{random.choice(['', 'ui'])} {narrow} : {type} to index"
                )
            case 10:
                pair = self.let(f"tensor.from_elements {a}, {b} : tensor<2xindex>")
                return self.let(
                    f"tensor.extract {pair}[{self.pick([*short, '%c0', '%c1'])}] : tensor<2xindex>"
                )
            case 11:
                merged = self.let(f"scf.if {self.condition(numbers)} -> index {{")
                for end in ("} else {", "}"):
                    self.lines += [
                        f"scf.yield {random.choice([a, self.number(list(numbers), list(short), tensor)])} : index",
                        end,
                    ]
                return merged
            case 0:
                return self.constant(random.choice(CONSTANTS))
            case 1 | 2:
                other = self.constant(random.choice(CONSTANTS[:10]))
                return self.let(f"arith.{random.choice(OPERATIONS)} {a}, {other} : index")
            case 3:
                return self.let(f"arith.{random.choice(OPERATIONS)} {a}, {b} : index")
            case 4:
                # Inside an `affine.for`, only values from outside may be operands of a map.
                a, b = (a, b) if self.affine_loops == 0 else ("%x", "%n")
                return self.let(f"affine.{random.choice(MAPS)}({a})[{b}]")
            case 5:
                return self.let(f"arith.select {self.condition(numbers)}, {a}, {b} : index")
            case 6:
                narrow = self.let(f"arith.index_cast {a} : index to i8")
                cast = random.choice(["index_cast", "index_castui"])
                return self.let(f"arith.{cast} {narrow} : i8 to index")
            case 7:
                short.append(
                    self.let(
                        f"arith.{random.choice(['addi', 'subi'])} {self.pick(short)}, %c1 : index"
                    )
                )
                return short[-1]
            case _:
                short.append(self.let(f"tensor.dim {tensor}, %c0 : {TENSOR}"))
                return short[-1]

    def block(self, numbers, short, tensor, depth):
        """Gives the tensor to carry on. `short` values are small enough to bound a loop."""
        numbers, short, random = list(numbers), list(short), self.random
        for _ in range(random.randint(1, 5)):
            at, kind = self.pick(numbers), random.randrange(13 if depth < 3 else 9)
            if kind < 4:
                numbers.append(self.number(numbers, short, tensor))
            elif kind == 4:
                element = self.let(
                    f"tensor.extract {random.choice([tensor, '%b'])}[{at}] : {TENSOR}"
                )
                numbers.insert(0, self.let(f"arith.index_cast {element} : i64 to index"))
            elif kind == 5:
                old = self.let(f"memref.load %m[{at}] : {MEMREF}")
                self.lines.append(
                    f"memref.store {self.let(f'arith.addi {old}, %one : i64')}, %m[{at}] : {MEMREF}"
                )
            elif kind == 6:
                tensor = self.let(f"tensor.insert %one into {tensor}[{at}] : {TENSOR}")
            elif kind == 7:
                size, stride = self.pick(short), random.choice(["1", "1", "2", self.pick(numbers)])
                part = self.let(
                    f"tensor.extract_slice {tensor}[{at}] [{size}] [{stride}] : {TENSOR} to {TENSOR}"
                )
                tensor = random.choice([tensor, part])
            elif kind == 8 and random.random() < 0.4:
                self.lines.append(f'cf.assert {self.condition(numbers)}, "assumed"')
            elif kind == 8:
                tensor = self.reshaped(numbers, short, tensor)
            elif kind == 9:
                tensor = self.branch(numbers, short, tensor, depth)
            elif kind > 9:
                loop = random.choice([self.loop, self.loop, self.other_loop])
                tensor = loop(numbers, short, tensor, depth)
        return tensor

    def reshaped(self, numbers, short, tensor):
        """A tensor whose size may or may not be that of `tensor`."""
        T, other = TENSOR, self.random.choice([tensor, "%a", "%b"])
        match self.random.randrange(5):
            case 0:
                return self.let(f"arith.select {self.condition(numbers)}, {tensor}, {other} : {T}")
            case 1:
                return self.let(f"arith.addi {other}, {tensor} : {T}")
            case 2:
                return self.let(f"tensor.splat %one[{self.pick(short)}] : {T}")
            case 3:
                return self.let(f"linalg.copy ins({tensor} : {T}) outs({other} : {T}) -> {T}")
            case _:
                static = self.let(f"tensor.cast {tensor} : {T} to tensor<3xi64>")
                return self.let(f"tensor.cast {static} : tensor<3xi64> to {T}")

    def other_loop(self, numbers, short, tensor, depth):
        T, random, end = TENSOR, self.random, self.pick(short)
        self.count += 1
        i, t = f"%j{self.count}", f"%u{self.count}"
        bounds = f"({i}) = ({random.choice(['%c0', self.pick(short)])}) to ({end}) step ({self.pick(['%c1', '%c2'])})"
        index = random.choice(["d", "d + 1", "d floordiv 2", "d mod 3"])
        maps = f'indexing_maps = [affine_map<(d) -> ({index})>, affine_map<(d) -> (d)>], iterator_types = ["parallel"]'
        upper = random.choice(["s0", "s0, s1 + 1", "s1 floordiv 2"])
        head, carried, tail = random.choice(
            [
                (
                    f"tensor.generate {end} {{\n^bb0({i}: index):",
                    tensor,
                    f"tensor.yield %one : i64\n}} : {T}",
                ),
                (
                    f"linalg.generic {{{maps}}} ins(%b : {T}) outs({tensor} : {T}) {{\n^bb0({t}: i64, {t}o: i64):\n{i} = linalg.index 0 : index",
                    tensor,
                    f"linalg.yield {t} : i64\n}} -> {T}",
                ),
                (
                    f"scf.forall {bounds} shared_outs({t} = {tensor}) -> {T} {{\n{t}p = tensor.splat %one : tensor<1xi64>",
                    tensor,
                    f"scf.forall.in_parallel {{ tensor.parallel_insert_slice {t}p into {t}[{i}] [1] [1] : tensor<1xi64> into {T} }}\n}}",
                ),
                (
                    f"affine.for {i} = 0 to min affine_map<()[s0, s1] -> ({upper})>()[%n, %d] step {random.choice([1, 2])} iter_args({t} = {tensor}) -> ({T}) {{",
                    t,
                    f"affine.yield LAST : {T}\n}}",
                ),
                (
                    f"scf.while ({i}s = %c0, {t}s = {tensor}) : (index, {T}) -> (index, {T}) {{\n{i}c = arith.cmpi slt, {i}s, {end} : index\n"
                    f"scf.condition({i}c) {i}s, {t}s : index, {T}\n}} do {{\n^bb0({i}: index, {t}: {T}):\n{i}n = arith.addi {i}, %c1 : index",
                    t,
                    f"scf.yield {i}n, LAST : index, {T}\n}}",
                ),
            ]
        )
        self.lines.append(f"{f'{i}r, ' * head.startswith('scf.while')}{t}r = {head}")
        self.affine_loops += head.startswith("affine")
        last = self.block([*numbers, i, i], [*short, i], carried, depth + 1)
        self.affine_loops -= head.startswith("affine")
        self.lines.append(tail.replace("LAST", last))
        return f"{t}r"

    def branch(self, numbers, short, tensor, depth):
        result = self.let(f"scf.if {self.condition(numbers)} -> {TENSOR} {{")
        for end in ("} else {", "}"):
            self.lines += [
                f"scf.yield {self.block(numbers, short, tensor, depth + 1)} : {TENSOR}",
                end,
            ]
        return result

    def loop(self, numbers, short, tensor, depth):
        random = self.random
        low, end = random.choice(["%c0", "%c0", self.pick(short)]), self.pick(short)
        step = random.choice(["%c1", "%c1", "%c2", "%c3", self.pick(short)])
        index, carried = f"%i{self.count}", f"%t{self.count}"
        result = self.let(
            f"scf.for {index} = {low} to {end} step {step} iter_args({carried} = {tensor}) -> ({TENSOR}) {{"
        )
        last = self.block([*numbers, index, index], [*short, index], carried, depth + 1)
        self.lines += [f"scf.yield {last} : {TENSOR}", "}"]
        return result

    def program(self):
        self.lines = [f"%c{n} = arith.constant {n} : index" for n in range(4)]
        self.lines += ["%one = arith.constant 1 : i64", f"%d = tensor.dim %a, %c0 : {TENSOR}"]
        numbers, short = ["%x", "%n", "%c0", "%d"], ["%c3", "%n", "%d"]
        result = self.loop(numbers, short, self.block(numbers, short, "%a", 1), 0)
        signature = f"%a: {TENSOR}, %b: {TENSOR}, %m: {MEMREF}, %n: index, %x: index"
        body = "\n".join(self.lines)
        return (
            f"func.func @main({signature}) -> {TENSOR} {{\n{body}\nreturn {result} : {TENSOR}\n}}"
        )


def inputs(random):
    size = random.randint(0, 7)
    sizes = [max(size + random.choice([0, 0, 0, 1, 3, -1]), 0) for _ in range(3)]
    arrays = [np.array([random.randint(-1, 4) for _ in range(n)], np.int64) for n in sizes]
    return [*arrays, random.randint(-1, size + 1), random.choice(CONSTANTS)]


def described(failure):
    return failure and (failure.reason, failure.location, failure.values, failure.stack)


def cause(failure):
    """Once checks are asserts, it is an assert that observes a poison index."""
    return failure and ("poison" if failure.kind == "poison" else failure.reason)


def outcome(run, arguments):
    """The result or the failure, and what was written to memory before it."""
    a, b, memory, *numbers = arguments
    memory, results = memory.copy(), []
    failure = failure_of(lambda: results.append(run(a, b, memory, *numbers).tolist()))
    return failure, results, memory.tolist()


programs = st.randoms(use_true_random=True)


@settings(max_examples=EXAMPLES)
@given(programs)
def test_same_first_failure(random):
    text = Generator(random).program()
    plain, optimized, as_asserts = compiled(text, optimize=False), compiled(text), lowered(text)
    for arguments in (inputs(random) for _ in range(12)):
        failure, *effects = outcome(plain, arguments)
        other, *other_effects = outcome(optimized, arguments)
        assert (described(other), other_effects) == (described(failure), effects), text
        other, *other_effects = outcome(as_asserts, arguments)
        assert (cause(other), other_effects) == (cause(failure), effects), text


@settings(max_examples=EXAMPLES)
@given(programs)
def test_same_failures_when_the_run_keeps_going(random):
    text, plain_failures, failures = Generator(random).program(), [], []
    plain = compiled(text, optimize=False, on_failure=plain_failures.append)
    optimized = compiled(text, on_failure=failures.append)
    for arguments in (inputs(random) for _ in range(6)):
        assert outcome(optimized, arguments) == outcome(plain, arguments), text
        assert list(map(described, failures)) == list(map(described, plain_failures)), text


@settings(max_examples=EXAMPLES // 25)
@given(programs)
def test_same_outcome_in_native_code(random):
    text = Generator(random).program()
    python, native = compiled(text, jit=False), compiled(text, jit=True)
    for arguments in (inputs(random) for _ in range(12)):
        failure, *effects = outcome(python, arguments)
        other, *other_effects = outcome(native, arguments)
        assert (described(other), other_effects) == (described(failure), effects), text
