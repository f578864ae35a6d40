"""Random functions whose checks depend on their arguments, and random inputs for them."""

from contextlib import contextmanager

import numpy as np

ROW, GRID, BUFFER = "tensor<?xi64>", "tensor<?x?xi64>", "memref<?xi64>"
IDENTITY = "affine_map<(d0) -> (d0)>"
BINARY = ["addi", "addi", "subi", "subi", "muli", "minsi", "maxsi", "minui", "maxui"]
BY_CONSTANT = ["muli", "divsi", "remsi", "floordivsi", "ceildivsi", "divui", "remui", "andi"]
PREDICATES = ["eq", "ne", "slt", "sle", "sle", "sgt", "sge", "sge", "ult", "uge"]


class Builder:
    """Writes one function. `pools` holds the values in scope, by type."""

    def __init__(self, random, pools, callees):
        self.random, self.pools, self.callees = random, pools, callees
        self.lines, self.count, self.depth = [], 0, 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def add(self, type, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        self.pools.setdefault(type, []).append(name)
        return name

    def pick(self, type):
        """Mostly a recent value, so that results are used."""
        pool = self.pools[type]
        return self.random.choice(pool[-3:] if self.random.random() < 0.5 else pool)

    def constant(self, *choices):
        self.lines.append(
            f"{(name := self.name())} = arith.constant {self.random.choice(choices)} : index"
        )
        return name

    def index(self):
        return (
            self.pick("index") if self.random.random() < 0.75 else self.constant(0, 0, 1, 2, 3, 5)
        )

    def size(self, value, type=ROW):
        return self.add("index", f"{type[:6]}.dim {value}, {self.constant(0)} : {type}")

    def flag(self):
        if self.random.random() < 0.15:
            return self.pick("i1")
        flag = self.add(
            "i1",
            f"arith.cmpi {self.random.choice(PREDICATES)}, {self.pick('index')}, {self.index()} : index",
        )
        if self.random.random() < 0.25:
            joiner = self.random.choice(["andi", "ori", "ori", "xori"])
            return self.add("i1", f"arith.{joiner} {flag}, {self.pick('i1')} : i1")
        return flag

    def as_index(self, element):
        return self.add("index", f"arith.index_cast {element} : i64 to index")

    def as_element(self, index):
        return self.add("i64", f"arith.index_cast {index} : index to i64")

    @contextmanager
    def region(self, header, **arguments):
        outer = {type: list(pool) for type, pool in self.pools.items()}
        self.lines.append(header)
        for name in arguments.get("indices", ()):
            self.pools["index"].append(name)
        self.depth += 1
        yield
        self.depth -= 1
        self.pools = outer
        self.lines.append(arguments.get("footer", "}"))

    def statements(self, least, most):
        for _ in range(self.random.randint(least, most)):
            self.random.choice(PLAIN + (NESTED if self.depth < 2 else []))(self)

    def arithmetic(self):
        self.add(
            "index",
            f"arith.{self.random.choice(BINARY)} {self.pick('index')}, {self.index()} : index",
        )

    def by_constant(self):
        self.add(
            "index",
            f"arith.{self.random.choice(BY_CONSTANT)} {self.pick('index')}, {self.constant(2, 3, 4, -2)} : index",
        )

    def division(self):
        self.add("index", f"arith.divsi {self.index()}, {self.pick('index')} : index")

    def narrow(self):
        byte = self.add("i8", f"arith.index_cast {self.pick('index')} : index to i8")
        total = self.add("i8", f"arith.addi {byte}, {self.pick('i8')} : i8")
        self.add(
            "index",
            f"arith.{self.random.choice(['index_cast', 'index_castui'])} {total} : i8 to index",
        )

    def select(self):
        self.add("index", f"arith.select {self.flag()}, {self.index()}, {self.index()} : index")

    def assertion(self):
        self.lines.append(f'cf.assert {self.flag()}, "no"')

    def extract(self):
        self.as_index(self.add("i64", f"tensor.extract {self.pick(ROW)}[{self.index()}] : {ROW}"))

    def insert(self):
        self.add(
            ROW,
            f"tensor.insert {self.as_element(self.index())} into {self.pick(ROW)}[{self.index()}] : {ROW}",
        )

    def slice(self):
        stride = self.random.choice([1, 1, 2])
        self.size(
            self.add(
                ROW,
                f"tensor.extract_slice {self.pick(ROW)}[{self.index()}] [{self.index()}] [{stride}] : {ROW} to {ROW}",
            )
        )

    def concat(self):
        self.size(
            self.add(
                ROW,
                f"tensor.concat dim(0) {self.pick(ROW)}, {self.pick(ROW)} : ({ROW}, {ROW}) -> {ROW}",
            )
        )

    def collapse(self):
        self.add(ROW, f"tensor.collapse_shape {self.pick(GRID)} [[0, 1]] : {GRID} into {ROW}")

    def elementwise(self):
        self.add(
            ROW,
            f"arith.{self.random.choice(['addi', 'maxsi', 'divsi'])} {self.pick(ROW)}, {self.pick(ROW)} : {ROW}",
        )

    def load(self):
        self.as_index(
            self.add("i64", f"memref.load {self.pick(BUFFER)}[{self.index()}] : {BUFFER}")
        )

    def store(self):
        self.lines.append(
            f"memref.store {self.as_element(self.index())}, {self.pick(BUFFER)}[{self.index()}] : {BUFFER}"
        )

    def copy(self):
        source = self.pick(BUFFER)
        target = self.add(BUFFER, f"memref.alloc({self.size(source, BUFFER)}) : {BUFFER}")
        self.lines.append(f"memref.copy {source}, {target} : {BUFFER} to {BUFFER}")
        if self.random.random() < 0.3:
            self.lines.append(f"memref.dealloc {target} : {BUFFER}")

    def call(self):
        if self.callees:
            operands = ", ".join(map(self.pick, SIGNATURE))
            self.add("index", f"func.call @helper({operands}) : ({', '.join(SIGNATURE)}) -> index")

    def branch(self):
        result = self.name()
        for header in (f"{result} = scf.if {self.flag()} -> index {{", "else {"):
            with self.region(header):
                self.statements(0, 2)
                self.lines.append(f"scf.yield {self.index()} : index")
        self.pools["index"].append(result)

    def loop(self):
        result, position, total, row = (self.name() for _ in range(4))
        low, step = self.constant(0, 0, 0, 1), self.constant(1, 1, 1, 2, 3)
        carried = f"iter_args({total} = {self.index()}, {row} = {self.pick(ROW)}) -> (index, {ROW})"
        with self.region(
            f"{result}:2 = scf.for {position} = {low} to {self.pick('index')} step {step} {carried} {{",
            indices=[total, position],
        ):
            self.pools[ROW].append(row)
            self.statements(1, 3)
            grown = self.add("index", f"arith.addi {total}, {self.index()} : index")
            self.lines.append(
                f"scf.yield {self.random.choice([grown, self.index()])}, {self.pick(ROW)} : index, {ROW}"
            )
        self.pools["index"].append(f"{result}#0")
        self.pools[ROW].append(f"{result}#1")

    def sweep(self):
        target, position = self.pick(BUFFER), self.name()
        end = self.size(target, BUFFER) if self.random.random() < 0.7 else self.pick("index")
        with self.region(
            f"scf.for {position} = {self.constant(0, 0, 1)} to {end} step {self.constant(1)} {{",
            indices=[position],
        ):
            self.as_index(
                self.add("i64", f"memref.load {self.pick(BUFFER)}[{position}] : {BUFFER}")
            )
            self.statements(0, 2)
            self.lines.append(
                f"memref.store {self.as_element(self.index())}, {target}[{position}] : {BUFFER}"
            )

    def generic(self):
        result, first, second = (self.name() for _ in range(3))
        source = self.pick(ROW)
        target = source if self.random.random() < 0.8 else self.pick(ROW)
        maps = f'{{indexing_maps = [{IDENTITY}, {IDENTITY}], iterator_types = ["parallel"]}}'
        header = f"{result} = linalg.generic {maps} ins({source} : {ROW}) outs({target} : {ROW}) {{\n^bb0({first}: i64, {second}: i64):"
        with self.region(header, footer=f"}} -> {ROW}"):
            self.add("index", "linalg.index 0 : index")
            self.as_index(first)
            for _ in range(self.random.randint(0, 3)):
                self.random.choice(
                    [Builder.arithmetic, Builder.select, Builder.extract, Builder.assertion]
                )(self)
            self.lines.append(f"linalg.yield {self.as_element(self.pick('index'))} : i64")
        self.pools[ROW].append(result)

    def countdown(self):
        result, before, after = (self.name() for _ in range(3))
        with self.region(f"{result} = scf.while ({before} = {self.index()}) : (index) -> index {{"):
            goes_on = self.add("i1", f"arith.cmpi sgt, {before}, {self.constant(0)} : index")
            self.lines.append(f"scf.condition({goes_on}) {before} : index")
        with self.region(f"do {{\n^bb0({after}: index):", indices=[after]):
            self.statements(0, 1)
            self.lines.append(
                f"scf.yield {self.add('index', f'arith.subi {after}, {self.constant(1)} : index')} : index"
            )
        self.pools["index"].append(result)


B = Builder
PLAIN = [
    *(B.arithmetic, B.arithmetic, B.by_constant, B.division, B.narrow, B.select, B.assertion),
    *(B.extract, B.extract, B.insert, B.slice, B.concat, B.collapse, B.elementwise),
    *(B.load, B.store, B.copy, B.call),
]
NESTED = [B.branch, B.branch, B.loop, B.loop, B.sweep, B.sweep, B.generic, B.generic, B.countdown]
SIGNATURE = [ROW, GRID, BUFFER, "index", "i8", "i1"]


def function(random, heading, length, callees):
    builder = Builder(random, {type: [f"%a{n}"] for n, type in enumerate(SIGNATURE)}, callees)
    builder.size("%a0")
    builder.size("%a2", BUFFER)
    builder.statements(1, length)
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(SIGNATURE))
    body = "\n".join([*builder.lines, f"return {builder.pick('index')} : index"])
    return f"func.func {heading}({arguments}) -> index {{\n{body}\n}}\n"


def program(random):
    return function(random, "private @helper", 2, False) + function(random, "@main", 4, True)


def arguments(random, least_size):
    """Mostly small numbers, near the sizes, and now and then an extreme."""
    sizes = [random.randint(least_size, 4) for _ in range(4)]
    if random.random() < 0.5:
        sizes[3] = sizes[0]
    low, high = random.choice([(0, 1), (0, 2), (1, 3), (-2, 5)])

    def array(*shape):
        values = np.array([random.randint(low, high) for _ in range(np.prod(shape))], np.int64)
        if values.size and random.random() < 0.05:
            values[random.randrange(values.size)] = random.choice([-(2**63), 2**63 - 1])
        return values.reshape(shape)

    byte = random.choice([0, 1, -1, 2, 127, -128])
    return [
        array(sizes[0]),
        array(*sizes[1:3]),
        array(sizes[3]),
        random.randint(-1, 5),
        byte,
        random.random() < 0.5,
    ]
