"""Random programs, and what the sanitizers must say of them.

Each statement is one line of MLIR, and is run as it is written: on lists of elements, in plain
Python. An element is a number, or the set of the kinds for which it is undefined.
"""

import math
from contextlib import suppress
from itertools import combinations, product

N = 3
CELLS = list(product(range(N), repeat=2))
UNINITIALIZED, POISON = frozenset({"uninitialized"}), frozenset({"poison"})
LITERALS = {math.inf: "0x7F800000", -math.inf: "0xFF800000"}
MAPS = {name: f"affine_map<(i, j) -> ({name})>" for name in ("i, j", "j, i", "i", "j")}


class Found(Exception):
    """The run ends at this line, with one of these kinds."""


class Shifted(frozenset):
    """An uninitialized integer whose lowest `by` bits are zeros."""

    by = 0


def undefined(*elements):
    return frozenset().union(*(each for each in elements if isinstance(each, frozenset)))


class Program:
    """`finding` is (line, kinds) for the first fault. Else `result` and `leaks` tell the end."""

    def __init__(self, random, *, is_model=False):
        """A model has only ops on tensors of floats, and nothing undefined."""
        self.random, self.is_model = random, is_model
        self.is_float = is_model or random.random() < 0.4
        self.e = "f32" if self.is_float else "i8"
        self.t, self.m = f"tensor<3x3x{self.e}>", f"memref<3x3x{self.e}>"
        self.row = f"tensor<3x{self.e}>"
        self.lines = [
            f"func.func private @swap(%a: {self.t}, %b: {self.t}) -> ({self.t}, {self.t}) "
            f"{{ return %b, %a : {self.t}, {self.t} }}",
            f"func.func @main() -> {self.t} {{",
            " ".join(f"%c{k} = arith.constant {k} : index" for k in range(N + 1)),
        ]
        self.tensors, self.memrefs, self.leaks, self.finding = {}, {}, set(), None
        self.heap = {}
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        first = [self.make_constant, self.make_empty, self.make_alloc, self.make_alloc]
        last = self.make_load_all if random.random() < 0.4 else self.make_generic
        if is_model:
            names = ("constant", "arith", "generic", "select", "matmul", "reduction", "pad")
            makers = [getattr(self, f"make_{name}") for name in names]
            self.lines[0], first, last = "", [self.make_constant] * 2, self.make_generic
        try:
            for make in [*first, *random.choices(makers, k=random.randint(2, 9)), last]:
                self.add(make)
        except Found as found:
            self.finding = len(self.lines), found.args[0]
            if is_model:
                self.swallow_nans()
        for name, line in self.heap.items():
            if random.random() < 0.08:
                self.leaks.add(line)
            else:
                self.lines.append(f"memref.dealloc {name} : {self.m}")
        last = list(self.tensors)[-1]
        self.result = self.tensors[last]
        self.text = "\n".join([*self.lines, f"return {last} : {self.t}", "}"])

    def swallow_nans(self):
        """Go on from the op that made a NaN, with ops that may lose it."""
        self.tensors[f"%v{len(self.lines) - 1}"] = dict.fromkeys(CELLS, math.nan)
        for make in self.random.choices([self.make_select, self.make_pad, self.make_arith], k=2):
            with suppress(Found):
                self.add(make)

    def add(self, make):
        name = f"%v{len(self.lines)}"
        if (cells := make(name)) is not None:
            self.tensors[name] = cells

    def tensor(self):
        """Mostly a recent one, so that chains grow."""
        name = self.random.choice(list(self.tensors)[-4:])
        return name, self.tensors[name]

    def memref(self):
        return self.random.choice(list(self.memrefs.items()))

    def operation(self):
        """The text of a binary op, and the function that it is."""
        if self.is_float:
            name = self.random.choice(["addf", "subf", "mulf"])
            flag = self.random.choice(["", "", "", "" if self.is_model else "ninf"])
            suffix = f"fastmath<{flag}>" if flag else ""
        else:
            name = self.random.choice(["addi", "subi", "muli", "shli"])
            flag = self.random.choice(["", "", "nsw", "nuw"])
            suffix = f"overflow<{flag}>" if flag else ""
        return f"arith.{name} {{}}, {{}} {suffix}", lambda a, b: self.apply(name, flag, a, b)

    def apply(self, name, flag, a, b):
        if name == "shli" and a == UNINITIALIZED and b in range(8):
            shifted = Shifted(a)
            shifted.by = getattr(a, "by", 0) + b
            return shifted if shifted.by < 8 else 0
        if undefined(a, b):
            return undefined(a, b)
        if name == "shli" and not 0 <= b < 8:
            return POISON
        if flag == "nuw":
            a, b = a % 256, b % 256
        exact = {"add": a + b, "sub": a - b, "mul": a * b}.get(name[:3])
        if self.is_float:
            if math.isnan(exact) and not (math.isnan(a) or math.isnan(b)):
                raise Found({"nan"})
            return POISON if flag and any(map(math.isinf, (a, b, exact))) else exact
        exact = a << b if name == "shli" else exact
        fits = {"nsw": -128 <= exact < 128, "nuw": 0 <= exact < 256}.get(flag, True)
        return (exact + 128) % 256 - 128 if fits else POISON

    def less(self):
        return "arith.cmpf olt," if self.is_float else "arith.cmpi slt,"

    def generic(self, name, inputs, output, maps, kinds, body):
        types = [self.t if "," in each else self.row for each in maps]
        arguments = ", ".join(f"%{letter}: {self.e}" for letter in [*"abc"[: len(inputs)], "o"])
        return (
            f"{name} = linalg.generic {{indexing_maps = [{', '.join(map(MAPS.get, maps))}], "
            f'iterator_types = ["parallel", "{kinds}"]}} '
            f"ins({', '.join(inputs)} : {', '.join(types[:-1])}) outs({output} : {types[-1]}) "
            f"{{ ^bb0({arguments}): {body} linalg.yield %y : {self.e} }} -> {types[-1]}"
        )

    def make_constant(self, name):
        numbers = [0, 1, 1, 2, -1, 3]
        if self.random.random() < 0.3:
            numbers += (
                [math.inf, -math.inf, math.inf if self.is_model else math.nan]
                if self.is_float
                else [100, -128, 8]
            )
        cells = {at: self.random.choice(numbers) for at in CELLS}

        def literal(x):
            if not self.is_float:
                return str(x)
            return "0x7FC00000" if math.isnan(x) else LITERALS.get(x, f"{x:.1f}")

        rows = ", ".join(f"[{', '.join(literal(cells[i, j]) for j in range(N))}]" for i in range(N))
        self.lines.append(f"{name} = arith.constant dense<[{rows}]> : {self.t}")
        return cells

    def make_empty(self, name):
        """Undefined in one row at most, since what is wholly undefined hides every error."""
        (a, x), i = self.tensor(), self.random.randrange(N)
        op, state = self.random.choice([("tensor.empty()", UNINITIALIZED), ("ub.poison", POISON)])
        size = self.random.randint(1, 2)
        part = f"tensor<{size}x{self.e}>"
        self.lines.append(
            f"{name}e = {op} : {part} {name} = tensor.insert_slice {name}e into "
            f"{a}[{i}, 0] [1, {size}] [1, 2] : {part} into {self.t}"
        )
        return x | {(i, 2 * k): state for k in range(size)}

    def make_arith(self, name):
        (a, x), (b, y), (text, f) = self.tensor(), self.tensor(), self.operation()
        self.lines.append(f"{name} = {text.format(a, b)} : {self.t}")
        return {at: f(x[at], y[at]) for at in CELLS}

    def make_generic(self, name):
        (a, x), (b, y), (o, _), (text, f) = *(self.tensor() for _ in "abo"), self.operation()
        body = f"%y = {text.format('%a', '%b')} : {self.e}"
        self.lines.append(self.generic(name, [a, b], o, ["i, j", "j, i", "i, j"], "parallel", body))
        return {(i, j): f(x[i, j], y[j, i]) for i, j in CELLS}

    def make_select(self, name):
        (a, x), (b, y), (c, z) = (self.tensor() for _ in "abc")
        if self.random.random() < 0.5:
            body = f"%p = {self.less()} %a, %b : {self.e} %y = arith.select %p, %c, %a : {self.e}"
            self.lines.append(self.generic(name, [a, b, c], a, ["i, j"] * 4, "parallel", body))
        else:
            self.lines.append(
                f"{name}p = {self.less()} {a}, {b} : {self.t} "
                f"{name} = arith.select {name}p, {c}, {a} : tensor<3x3xi1>, {self.t}"
            )
        return {k: undefined(x[k], y[k]) or (z[k] if x[k] < y[k] else x[k]) for k in CELLS}

    def make_matmul(self, name):
        (a, x), (b, y), (c, z) = (self.tensor() for _ in "abc")
        self.lines.append(
            f"{name} = linalg.matmul ins({a}, {b} : {self.t}, {self.t}) "
            f"outs({c} : {self.t}) -> {self.t}"
        )
        z, suffix = dict(z), "f" if self.is_float else "i"
        for (i, j), k in product(CELLS, range(N)):
            term = self.apply(f"mul{suffix}", "", x[i, k], y[k, j])
            z[i, j] = self.apply(f"add{suffix}", "", z[i, j], term)
        return z

    def make_reduction(self, name):
        """Into one row of `c`: by a plain op, by a fused pair, or by the last that is chosen."""
        (a, x), (b, y), (c, z) = (self.tensor() for _ in "abc")
        (first, f), (second, g), e = self.operation(), self.operation(), self.e
        body, step = self.random.choice(
            [
                (f"%y = {first.format('%o', '%a')} : {e}", lambda a, b, o: f(o, a)),
                (
                    f"%s = {first.format('%a', '%b')} : {e} %y = {second.format('%o', '%s')} : {e}",
                    lambda a, b, o: g(o, f(a, b)),
                ),
                (
                    f"%p = {self.less()} %a, %b : {e} %y = arith.select %p, %b, %o : {e}",
                    lambda a, b, o: undefined(a, b) or (b if a < b else o),
                ),
                (
                    f"%p = {self.less()} %o, %a : {e} %y = arith.select %p, %a, %o : {e}",
                    lambda a, b, o: undefined(a, o) or (a if o < a else o),
                ),
            ]
        )
        where, maps = "[1, 0] [1, 3] [1, 1]", ["i, j", self.random.choice(["j, i", "j"]), "i"]
        self.lines.append(
            f"{name}o = tensor.extract_slice {c}{where} : {self.t} to {self.row} "
            f"{name}b = tensor.extract_slice {b}{where} : {self.t} to {self.row} "
            + self.generic(
                f"{name}r",
                [a, b if "," in maps[1] else f"{name}b"],
                f"{name}o",
                maps,
                "reduction",
                body,
            )
            + f" {name} = tensor.insert_slice {name}r into {c}{where} : {self.row} into {self.t}"
        )
        z = dict(z)
        for i, j in CELLS:
            z[1, i] = step(x[i, j], y[j, i] if "," in maps[1] else y[1, j], z[1, i])
        return z

    def make_pad(self, name):
        (a, x), (b, y), low = self.tensor(), self.tensor(), self.random.randrange(2)
        part = f"tensor<2x3x{self.e}>"
        self.lines.append(
            f"{name}s = tensor.extract_slice {a}[1, 0] [2, 3] [1, 1] : {self.t} to {part} "
            f"{name}p = tensor.extract {b}[%c0, %c2] : {self.t} "
            f"{name} = tensor.pad {name}s low[{low}, 0] high[{1 - low}, 0] "
            f"{{ ^bb0(%i: index, %j: index): tensor.yield {name}p : {self.e} }} : {part} to {self.t}"
        )
        return {(i, j): x[i - low + 1, j] if 0 <= i - low < 2 else y[0, 2] for i, j in CELLS}

    def make_call(self, name):
        (a, x), (b, _) = self.tensor(), self.tensor()
        both = f"({self.t}, {self.t})"
        self.lines.append(f"{name}u, {name} = func.call @swap({a}, {b}) : {both} -> {both}")
        return x

    def make_loop(self, name):
        """Carries a tensor and a scalar, and shifts the scalar through a column."""
        (a, x), (b, y), (text, f) = self.tensor(), self.tensor(), self.operation()
        end, e = self.random.randint(0, N), self.e
        self.lines.append(
            f"{name}s = tensor.extract {b}[%c1, %c0] : {self.t} "
            f"{name}, {name}l = scf.for %i = %c0 to %c{end} step %c1 "
            f"iter_args(%t = {a}, %s = {name}s) -> ({self.t}, {e}) {{ "
            f"%x = tensor.extract %t[%i, %c2] : {self.t} %y = tensor.extract {b}[%i, %i] : {self.t} "
            f"%z = {text.format('%s', '%y')} : {e} "
            f"%u = tensor.insert %z into %t[%i, %c2] : {self.t} scf.yield %u, %x : {self.t}, {e} }}"
        )
        x, carried = dict(x), y[1, 0]
        for i in range(end):
            x[i, 2], carried = f(carried, y[i, i]), x[i, 2]
        return x

    def make_branch(self, name):
        (a, x), (b, y), (i, j) = self.tensor(), self.tensor(), self.random.choice(CELLS)
        self.lines.append(
            f"{name}a = tensor.extract {a}[%c{i}, %c{j}] : {self.t} "
            f"{name}b = tensor.extract {b}[%c1, %c1] : {self.t} "
            f"{name}p = {self.less()} {name}a, {name}b : {self.e} {name} = scf.if {name}p -> "
            f"{self.t} {{ scf.yield {a} : {self.t} }} else {{ scf.yield {b} : {self.t} }}"
        )
        if kinds := undefined(x[i, j], y[1, 1]):
            raise Found(kinds)
        return x if x[i, j] < y[1, 1] else y

    def make_forall(self, name):
        (a, x), (b, y) = self.tensor(), self.tensor()
        modulus = self.random.choice([2, *[3] * 8])
        self.lines.append(
            f"{name} = scf.forall (%i) in (3) shared_outs(%o = {b}) -> {self.t} {{ "
            f"%j = affine.apply affine_map<(i) -> ((i + 1) mod {modulus})>(%i) "
            f"%s = tensor.extract_slice {a}[%i, 0] [1, 2] [1, 1] : {self.t} to tensor<2x{self.e}> "
            "scf.forall.in_parallel { tensor.parallel_insert_slice %s into %o[1, %j] [2, 1] [1, 1] "
            f": tensor<2x{self.e}> into {self.t} }} }}"
        )
        if modulus == 2:
            raise Found({"race"})
        return y | {(1 + k, (i + 1) % N): x[i, k] for i in range(N) for k in range(2)}

    def make_alloc(self, name):
        (a, x), end = self.tensor(), self.random.choice([2, 3, 3])
        op = self.random.choice(["alloc", "alloca"])
        self.lines.append(
            f"{name} = memref.{op}() : {self.m} affine.for %i = 0 to 3 {{ affine.for %j = 0 to "
            f"{end} {{ %x = tensor.extract {a}[%i, %j] : {self.t} "
            f"affine.store %x, {name}[%i, %j] : {self.m} }} }}"
        )
        self.memrefs[name] = {(i, j): x[i, j] if j < end else UNINITIALIZED for i, j in CELLS}
        if op == "alloc":
            self.heap[name] = len(self.lines)

    def make_copy(self, name):
        """A row of one memref to a column of another, or of the same if they do not meet."""
        (a, x), (b, y) = self.memref(), self.memref()
        row, column = (
            f"memref<2x{self.e}, strided<[{s}], offset: {o}>>" for s, o in [(1, 0), (3, 5)]
        )
        self.lines.append(
            f"{name}r = memref.subview {a}[0, 0] [1, 2] [1, 1] : {self.m} to {row} "
            f"{name}c = memref.subview {b}[1, 2] [2, 1] [1, 1] : {self.m} to {column} "
            f"memref.copy {name}r, {name}c : {row} to {column}"
        )
        y |= {(1 + k, 2): x[0, k] for k in range(2)}

    def make_in_place(self, name):
        (a, x), (b, y) = self.random.sample(list(self.memrefs.items()), 2)
        if self.random.random() < 0.15:
            a, x = b, y
        text, f = self.operation()
        self.lines.append(
            f"linalg.generic {{indexing_maps = [{MAPS['j, i']}, {MAPS['i, j']}], iterator_types = "
            f'["parallel", "parallel"]}} ins({a} : {self.m}) outs({b} : {self.m}) {{ '
            f"^bb0(%a: {self.e}, %o: {self.e}): %y = {text.format('%a', '%o')} : {self.e} "
            f"linalg.yield %y : {self.e} }}"
        )
        for i, j in CELLS:
            if a == b and i > j:
                raise Found({"race"})
            y[i, j] = f(x[j, i], y[i, j])

    def make_parallel(self, name):
        """Two loops, each parallel or not, around a load and a store or an atomic exchange."""
        (a, x), (b, y) = self.memref(), self.memref()
        are_parallel = [self.random.random() < 0.5 for _ in "ij"]
        choices = [("%i", "%j")] * 14 + [("%j", "%i"), ("%i", "%c1"), ("%c2", "%j")]
        source, target = (self.random.choice(choices) for _ in "st")
        is_atomic = self.random.random() < 0.3
        heads = [
            f"scf.parallel (%{v}) = (%c0) to (%c3) step (%c1) {{"
            if is_parallel
            else f"scf.for %{v} = %c0 to %c3 step %c1 {{"
            for v, is_parallel in zip("ij", are_parallel, strict=True)
        ]
        place = f"{b}[{', '.join(target)}]"
        store = f"memref.store %x, {place} : {self.m}"
        if is_atomic:
            store = f"%y = memref.atomic_rmw assign %x, {place} : ({self.e}, {self.m}) -> {self.e}"
        self.lines.append(
            f"{' '.join(heads)} %x = memref.load {a}[{', '.join(source)}] : {self.m} {store} }} }}"
        )
        touches = []
        for i, j in CELLS:
            at = {"%i": i, "%j": j, "%c1": 1, "%c2": 2}
            read, written = tuple(map(at.get, source)), tuple(map(at.get, target))
            y[written] = x[read]
            touches += [((i, j), (a, read), "read"), ((i, j), (b, written), "write")]
        for (p, cell, how), (q, other_cell, other_how) in combinations(touches, 2):
            is_allowed = how == other_how and (how == "read" or is_atomic)
            if cell == other_cell and p != q and are_parallel[p[0] == q[0]] and not is_allowed:
                raise Found({"race"})

    def make_load_all(self, name):
        a, x = self.memref()
        self.lines.append(
            f"{name} = tensor.generate {{ ^bb0(%i: index, %j: index): %x = memref.load {a}[%i, %j] "
            f": {self.m} tensor.yield %x : {self.e} }} : {self.t}"
        )
        return dict(x)
