"""Random functions over tensors, memrefs or arena views, with every kind of control flow."""

from itertools import count

ELEMENTWISE, REVERSED = "affine_map<(i) -> (i)>", "affine_map<(i) -> (3 - i)>"
ARENA, OFFSETS = "memref<96xi8>", [0, 8, 16, 32, 48, 64, 80]


class Writer:
    """`kind` is tensor, memref or arena. With `hands_on`, control flow passes buffers around."""

    def __init__(self, chance, kind, hands_on):
        self.chance, self.kind, self.hands_on = chance, kind, hands_on
        self.dialect = "tensor" if kind == "tensor" else "memref"
        self.type = f"{self.dialect}<4xf32>"
        self.numbers = count()
        self.lines = []
        self.hoisted = []

    def name(self):
        return f"%v{next(self.numbers)}"

    def define(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def condition(self):
        """One that no other branch shares, since the simulation picks each way anew."""
        return self.define("arith.cmpf olt, %x, %x : f32")

    def function(self):
        values = ["%argument"]
        self.statements(values, self.chance.randint(2, 5), depth=0)
        if self.chance.random() < 0.3:
            self.branches(values)
        self.statements(values, self.chance.randint(0, 2), depth=1)
        return "\n".join(
            [
                f"func.func @f(%argument: {self.type}, %n: index, %x: f32)",
                f"-> {self.type} {{",
                "%c0 = arith.constant 0 : index",
                "%c1 = arith.constant 1 : index",
                "%c4 = arith.constant 4 : index",
                "%empty = tensor.empty() : tensor<4xf32>",
                *([f"%arena = memref.alloc() : {ARENA}"] if self.kind == "arena" else []),
                *self.hoisted,
                *self.lines,
                f"return {self.pick(values)} : {self.type}",
                "}",
            ]
        )

    def pick(self, values):
        return self.chance.choice(values[-4:] if self.chance.random() < 0.7 else values)

    def allocate(self):
        if self.kind == "memref":
            return self.define(f"memref.alloc() : {self.type}")
        offset, name = self.name(), self.name()
        self.chance.choice([self.hoisted, self.lines]).extend(
            [
                f"{offset} = arith.constant {self.chance.choice(OFFSETS)} : index",
                f"{name} = memref.view %arena[{offset}][] : {ARENA} to {self.type}",
            ]
        )
        return name

    def linalg(self, values, text):
        if self.kind == "tensor":
            return self.define(f"{text.replace('OUT', '%empty')} -> {self.type}")
        out = self.allocate() if self.chance.random() < 0.75 else self.pick(values)
        self.lines.append(text.replace("OUT", out))
        return out

    def statements(self, values, length, depth):
        kinds = ["fill", "map", "map", "map", "update", "read", "read", "view"]
        kinds += ["select"] * self.hands_on + ["if", "for", "for", "while"] * (depth < 2)
        for _ in range(length):
            values += self.statement(self.chance.choice(kinds), values, depth)

    def statement(self, kind, values, depth):
        type, dialect, a, b = self.type, self.dialect, self.pick(values), self.pick(values)
        if kind == "fill":
            return [self.linalg(values, f"linalg.fill ins(%x : f32) outs(OUT : {type})")]
        if kind == "map":
            maps = [ELEMENTWISE, self.chance.choice([ELEMENTWISE, REVERSED]), ELEMENTWISE]
            text = (
                f"linalg.generic {{indexing_maps = [{', '.join(maps)}], iterator_types = "
                f'["parallel"]}} ins({a}, {b} : {type}, {type}) outs(OUT : {type}) {{\n'
                "^bb0(%a: f32, %b: f32, %out: f32):\n"
                "%sum = arith.addf %a, %b : f32\nlinalg.yield %sum : f32\n}"
            )
            return [self.linalg(values, text)]
        if kind == "update" and dialect == "tensor":
            return [self.define(f"tensor.insert %x into {a}[%c0] : {type}")]
        if kind == "update":
            target = self.chance.choice([a, a, None]) or self.allocate()
            self.lines.append(f"memref.store %x, {target}[%n] : {type}")
            return [target]
        if kind == "read":
            load = "tensor.extract" if dialect == "tensor" else "memref.load"
            self.define(f"{load} {a}[%n] : {type}")
            return []
        if kind == "view":
            slice = "tensor.extract_slice" if dialect == "tensor" else "memref.subview"
            view = self.chance.choice([f"{dialect}.cast {a}", f"{slice} {a}[0] [4] [1]"])
            return [self.define(f"{view} : {type} to {type}")]
        if kind == "select":
            return [self.define(f"arith.select {self.condition()}, {a}, {b} : {type}")]
        return self.structured(kind, values, depth)

    def structured(self, kind, values, depth):
        width = self.chance.randint(0, 2) * self.hands_on
        results, carried = ([self.name() for _ in range(width)] for _ in range(2))
        types = ", ".join([self.type] * width)
        head = f"{', '.join(results)} = " if width else ""
        inits = ", ".join(f"{name} = {self.pick(values)}" for name in carried)

        def body(arguments, terminator="scf.yield"):
            inner = values + arguments
            self.statements(inner, self.chance.randint(1, 3), depth + 1)
            yielded = ", ".join(self.pick(inner) for _ in range(width))
            self.lines.append(f"{terminator} {yielded} : {types}" if width else terminator)

        if kind == "if":
            self.lines.append(
                f"{head}scf.if {self.condition()} {f'-> ({types})' if width else ''} {{"
            )
            body([])
            self.lines.append("} else {")
            body([])
        elif kind == "for":
            upper = self.chance.choice(["%n", "%c4"])
            tail = f"iter_args({inits}) -> ({types})" if width else ""
            self.lines.append(f"{head}scf.for {self.name()} = %c0 to {upper} step %c1 {tail} {{")
            body(carried)
        else:
            tail = f"({inits})" if width else ""
            self.lines.append(f"{head}scf.while {tail} : ({types}) -> ({types}) {{")
            body(carried, f"scf.condition({self.condition()})")
            arguments = [self.name() for _ in range(width)]
            self.lines.append(f"}} do {{\n^bb0({self.typed(arguments)}):")
            body(arguments)
        self.lines.append("}")
        return results

    def typed(self, names):
        return ", ".join(f"{name}: {self.type}" for name in names)

    def branches(self, values):
        """A loop of `cf` blocks around a diamond, with the blocks out of order."""

        def jump(block, choices):
            return f"^{block}({self.pick(choices)} : {self.type})" if self.hands_on else f"^{block}"

        def block(name, visible):
            arguments = [self.name()] * self.hands_on
            self.lines.append(f"^{name}({self.typed(arguments)}):")
            inner = visible + arguments
            self.statements(inner, self.chance.randint(0, 2), depth=2)
            return inner

        self.lines.append(f"cf.br {jump('head', values)}")
        head = block("head", values)
        self.lines.append(
            f"cf.cond_br {self.condition()}, {jump('left', head)}, {jump('right', head)}"
        )
        join = block("join", head)
        self.lines.append(
            f"cf.cond_br {self.condition()}, {jump('head', join)}, {jump('exit', join)}"
        )
        for side in ("left", "right"):
            inner = block(side, head)
            self.lines.append(f"cf.br {jump('join', inner)}")
        values[:] = block("exit", join)
