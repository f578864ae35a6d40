"""Updates in place never show: random programs agree with an evaluation that always copies."""

import os
import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from programs import compiled
from xdsl_verify.executor import load
from xdsl_verify.frontend import parse

EXAMPLES = int(os.environ.get("EXAMPLES", "100"))
T = "tensor<4xi64>"
ELEMENTWISE = '{indexing_maps = [affine_map<(d) -> (d)>, affine_map<(d) -> (d)>], iterator_types = ["parallel"]}'


class Generator:
    """Writes MLIR, and beside it Python that does the same on immutable tuples."""

    def __init__(self, random):
        self.random, self.mlir, self.python, self.count, self.indent = random, [], [], 0, 1
        self.callees = []

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def say(self, mlir, python=None):
        self.mlir.append(mlir)
        if python:
            self.python.append(" " * self.indent + python)

    def let(self, mlir, python, count=1):
        names = [self.name() for _ in range(count)]
        self.say(
            f"{', '.join('%' + n for n in names)} = {mlir}",
            python and f"{', '.join(names)} = {python}",
        )
        return names

    def pick(self, values):
        return self.random.choice(values[-2:] if self.random.random() < 0.6 else values)

    def block(self, values, flags, depth):
        values = list(values)
        for _ in range(self.random.randint(1, 4)):
            values += self.op(values, flags, depth)
        return self.pick(values), self.pick(values)

    def op(self, values, flags, depth):
        random = self.random
        a, b, i, j = self.pick(values), self.pick(values), random.randrange(4), random.randrange(3)
        flag = random.choice(flags)
        match random.randrange(15 if depth < 3 else 11):
            case 0 | 1 | 2:
                [x] = self.let(f"tensor.extract %{b}[%c{j}] : {T}", f"{b}[{j}]")
                [y] = self.let(f"arith.addi %{x}, %one : i64", f"{x} + 1")
                return self.let(
                    f"tensor.insert %{y} into %{a}[%c{i}] : {T}",
                    f"{a}[:{i}] + ({y},) + {a}[{i + 1}:]",
                )
            case 3:
                [x] = self.let(
                    f"tensor.extract_slice %{b}[{i % 3}] [2] [1] : {T} to tensor<2xi64>",
                    f"{b}[{i % 3}:][:2]",
                )
                return self.let(
                    f"tensor.insert_slice %{x} into %{a}[{j}] [2] [1] : tensor<2xi64> into {T}",
                    f"{a}[:{j}] + {x} + {a}[{j + 2}:]",
                )
            case 4 if random.random() < 0.6:
                part, half = f"[{j}] [2] [1]", "tensor<2xi64>"
                [x] = self.let(f"tensor.extract_slice %{a}{part} : {T} to {half}", f"{a}[{j}:][:2]")
                [y] = self.let(f"tensor.insert %one into %{x}[%c0] : {half}", f"(1, {x}[1])")
                others = self.op(values, flags, 3) if random.random() < 0.3 else []
                whole = random.choice([a, a, a, b])
                python = f"{whole}[:{j}] + {y} + {whole}[{j + 2}:]"
                return others + self.let(
                    f"tensor.insert_slice %{y} into %{whole}{part} : {half} into {T}", python
                )
            case 4:
                return self.let(f"tensor.extract_slice %{a}[3] [4] [-1] : {T} to {T}", f"{a}[::-1]")
            case 5:
                [x] = self.let(
                    f"tensor.expand_shape %{a} [[0, 1]] output_shape [2, 2] : {T} into tensor<2x2xi64>",
                    a,
                )
                return self.let(
                    f"tensor.collapse_shape %{x} [[0, 1]] : tensor<2x2xi64> into {T}", x
                )
            case 6:
                return self.let(
                    f"arith.select %{flag}, %{a}, %{b} : {T}", f"{a} if {flag} else {b}"
                )
            case 7:
                body, python = random.choice(
                    [
                        ("linalg.yield %x : i64", a),
                        ("linalg.yield %y : i64", b),
                        ("linalg.yield %one : i64", "(1,) * 4"),
                        (
                            "%s = arith.addi %x, %y : i64\nlinalg.yield %s : i64",
                            f"tuple(map(sum, zip({a}, {b})))",
                        ),
                        (
                            f"%k = linalg.index 0 : index\n%s = tensor.extract %{a}[%k] : {T}\nlinalg.yield %s : i64",
                            a,
                        ),
                    ]
                )
                return self.let(
                    f"linalg.generic {ELEMENTWISE} ins(%{a} : {T}) outs(%{b} : {T}) {{\n^bb0(%x: i64, %y: i64):\n{body}\n}} -> {T}",
                    python,
                )
            case 8:
                return self.let(f"arith.constant dense<[9, 8, 7, {i}]> : {T}", f"(9, 8, 7, {i})")
            case 9 if self.callees:
                callee = random.choice(self.callees)
                return self.let(
                    f"func.call @{callee}(%{a}, %{b}, %{flag}) : ({T}, {T}, i1) -> ({T}, {T})",
                    f"{callee}({a}, {b}, {flag})",
                    2,
                )
            case 9 | 10:
                return self.let(f"arith.addi %{a}, %{b} : {T}", f"tuple(map(sum, zip({a}, {b})))")
            case 11:
                results = self.let(f"scf.if %{flag} -> ({T}, {T}) {{", None, 2)
                for header, end in ((f"if {flag}:", "} else {"), ("else:", "}")):
                    self.nested(header, results, values, flags, depth)
                    self.say(end)
                return results
            case 12:
                p, q, k = self.name(), self.name(), self.name()
                results = self.let(
                    f"scf.while (%{p}s = %{a}, %{q}s = %{b}, %{k}s = %c0) : ({T}, {T}, index) -> ({T}, {T}, index) {{",
                    None,
                    3,
                )
                self.say(
                    f"%{k}c = arith.cmpi slt, %{k}s, %c{j} : index\nscf.condition(%{k}c) %{p}s, %{q}s, %{k}s : {T}, {T}, index"
                )
                self.say(
                    f"}} do {{\n^bb0(%{p}: {T}, %{q}: {T}, %{k}: index):\n%{k}n = arith.addi %{k}, %c1 : index",
                    f"{p}, {q} = {a}, {b}",
                )
                self.nested(
                    f"for _ in range({j}):",
                    [p, q],
                    [*values, p, q],
                    flags,
                    depth,
                    f", %{k}n",
                    ", index",
                )
                self.say("}", f"{results[0]}, {results[1]} = {p}, {q}")
                return results[:2]
            case _:
                p, q, k = self.name(), self.name(), self.name()
                results = self.let(
                    f"scf.for %{k} = %c0 to %c{i} step %c1 iter_args(%{p} = %{a}, %{q} = %{b}) -> ({T}, {T}) {{",
                    None,
                    2,
                )
                self.say(f"%{k}f = arith.cmpi eq, %{k}, %c1 : index", f"{p}, {q} = {a}, {b}")
                self.nested(
                    f"for {k}f in [k == 1 for k in range({i})]:",
                    [p, q],
                    [*values, p, q],
                    [*flags, f"{k}f"],
                    depth,
                )
                self.say("}", f"{', '.join(results)} = {p}, {q}")
                return results

    def nested(self, header, targets, values, flags, depth, more="", more_types=""):
        self.python.append(" " * self.indent + header)
        self.indent += 1
        x, y = self.block(values, flags, depth + 1)
        self.say(
            f"scf.yield %{x}, %{y}{more} : {T}, {T}{more_types}", f"{', '.join(targets)} = {x}, {y}"
        )
        self.indent -= 1

    def function(self, name):
        self.mlir.append(f"func.func @{name}(%a: {T}, %b: {T}, %f: i1) -> ({T}, {T}) {{")
        self.python.append(f"def {name}(a, b, f):")
        self.mlir += [
            "%one = arith.constant 1 : i64",
            *(f"%c{n} = arith.constant {n} : index" for n in range(4)),
        ]
        values = ["a", "b", *self.block(["a", "b"], ["f"], 1)]
        if self.random.random() < 0.4:
            values += self.branch_loop(values)
        x, y = self.block(values, ["f"], 1)
        self.say(f"return %{x}, %{y} : {T}, {T}\n}}", f"return {x}, {y}")
        self.callees.append(name)

    def branch_loop(self, values):
        a, b = self.pick(values), self.pick(values)
        self.say(f"cf.br ^head(%{a}, %{b}, %c0 : {T}, {T}, index)", f"p, q = {a}, {b}")
        self.say(f"^head(%p: {T}, %q: {T}, %k0: index):\n%go = arith.cmpi slt, %k0, %c2 : index")
        self.say(
            f"cf.cond_br %go, ^body(%p : {T}), ^exit(%q : {T})\n^body(%r: {T}):",
            "for _ in range(2):",
        )
        self.indent += 1
        self.say("%next = arith.addi %k0, %c1 : index", "r = p")
        x, y = self.block([*values, "q", "r"], ["f"], 2)
        self.say(f"cf.br ^head(%{x}, %{y}, %next : {T}, {T}, index)", f"p, q = {x}, {y}")
        self.indent -= 1
        self.say(f"^exit(%e: {T}):", "e = q")
        return ["p", "e"]


def check(random, jit):
    generator, oracle = Generator(random), {}
    generator.function("helper")
    generator.function("main")
    exec("\n".join(generator.python), oracle)
    text = "\n".join(generator.mlir)
    run = compiled(text, jit=jit)
    for flag in (True, False, True):
        a, b = np.array([10, 20, 30, 40]), np.array([100, 200, 300, 400])
        first, second = run(a, b, flag)
        expected = oracle["main"]((10, 20, 30, 40), (100, 200, 300, 400), flag)
        assert (tuple(first), tuple(second)) == expected, text
        assert (a.tolist(), b.tolist()) == ([10, 20, 30, 40], [100, 200, 300, 400]), text
        assert not any(
            np.shares_memory(x, y) for x, y in [(first, second), (first, a), (second, b)]
        )
        first[:] = second[:] = -1


@settings(max_examples=EXAMPLES)
@given(st.randoms(use_true_random=True))
def test_random_programs(random):
    check(random, jit=False)


@settings(max_examples=EXAMPLES // 25)
@given(st.randoms(use_true_random=True))
def test_random_programs_in_native_code(random):
    check(random, jit=True)


V = "tensor<?xi64>"
INSERT = f"%u = tensor.insert %x into %t[%i] : {V}"
FOR = f"%r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> ({V}) {{\n{{}}\nscf.yield %u : {V}\n}}"
LOOPS = {
    "for": FOR.replace("{}", INSERT),
    "if": FOR.replace(
        "{}",
        f"%u = scf.if %f -> {V} {{\n{INSERT.replace('%u', '%w')}\nscf.yield %w : {V}\n}} else {{\nscf.yield %t : {V}\n}}",
    ),
    "call": FOR.replace("{}", f"%u = func.call @put(%t, %i, %x) : ({V}, index, i64) -> {V}"),
    "slices": FOR.replace(
        "{}",
        f"%s = tensor.extract_slice %t[0] [1] [1] : {V} to tensor<1xi64>\n%u = tensor.insert_slice %s into %t[%i] [1] [1] : tensor<1xi64> into {V}",
    ),
    "tiles": FOR.replace(
        "{}",
        f"%s = tensor.extract_slice %t[%i] [1] [1] : {V} to tensor<1xi64>\n%w = tensor.insert %x into %s[%c0] : tensor<1xi64>\n%u = tensor.insert_slice %w into %t[%i] [1] [1] : tensor<1xi64> into {V}",
    ),
    "region": FOR.replace(
        "{}",
        f"%u = scf.execute_region -> {V} {{\n{INSERT.replace('%u', '%w')}\nscf.yield %w : {V}\n}}",
    ),
    "slice that outlives the update": FOR.replace(
        "{}",
        f"%s = tensor.extract_slice %t[0] [1] [1] : {V} to tensor<1xi64>\n{INSERT.replace('%u', '%w')}\n%u = tensor.insert_slice %s into %w[0] [1] [1] : tensor<1xi64> into {V}",
    ),
    "call that returns no view": FOR.replace(
        "{}",
        f"%s = func.call @first(%t) : ({V}) -> tensor<1xi64>\n{INSERT.replace('%u', '%w')}\n%u = tensor.insert_slice %s into %w[0] [1] [1] : tensor<1xi64> into {V}",
    ),
    "while": f"""%r, %k = scf.while (%s = %a, %j = %c0) : ({V}, index) -> ({V}, index) {{
        %go = arith.cmpi slt, %j, %n : index
        scf.condition(%go) %s, %j : {V}, index
      }} do {{
      ^bb0(%t: {V}, %i: index):
        {INSERT}
        %next = arith.addi %i, %c1 : index
        scf.yield %u, %next : {V}, index
      }}""",
    "branches": f"""cf.br ^head(%a, %c0 : {V}, index)
      ^head(%t: {V}, %i: index):
        %go = arith.cmpi slt, %i, %n : index
        cf.cond_br %go, ^body, ^exit(%t : {V})
      ^body:
        {INSERT}
        %next = arith.addi %i, %c1 : index
        cf.br ^head(%u, %next : {V}, index)
      ^exit(%r: {V}):""",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_of_updates_copies_nothing(loop):
    program = load(
        parse(f"""
      func.func private @put(%t: {V}, %i: index, %x: i64) -> {V} {{
        {INSERT}
        return %u : {V}
      }}
      func.func private @first(%t: {V}) -> tensor<1xi64> {{
        %c0 = arith.constant 0 : index
        %x = tensor.extract %t[%c0] : {V}
        %s = tensor.from_elements %x : tensor<1xi64>
        return %s : tensor<1xi64>
      }}
      func.func @main(%a: {V}, %n: index, %x: i64, %f: i1) -> {V} {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        {LOOPS[loop]}
        return %r : {V}
      }}"""),
        jit=False,
    )
    assert program["main"](np.array([7, 0, 0, 0]), 3, 7, True).tolist() == [7, 7, 7, 0]
    # A slice may be copied, but not the tensor.
    assert ".copy()" not in re.sub(r"(, s_\d+|\[:1\])\.copy\(\)", "", program.source)


def test_a_chain_of_branches_holds_few_tensors_at_once():
    steps = "\n".join(
        f"%t{k + 1} = scf.if %f -> {V} {{\n%s = arith.addi %t{k}, %t{k} : {V}\nscf.yield %s : {V}\n"
        f"}} else {{\nscf.yield %t{k} : {V}\n}}"
        for k in range(20)
    )
    text = f"func.func @main(%t0: {V}, %f: i1) -> {V} {{\n{steps}\nreturn %t20 : {V}\n}}"
    run, ones = load(parse(text))["main"], np.ones(100_000, np.int64)
    tracemalloc.start()
    assert run(ones, True)[0] == 2**20
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * ones.nbytes
