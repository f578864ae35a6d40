"""An oracle that knows nothing of live ranges: MLIR compiles each random program twice, and runs it.

Once every buffer is a view into one arena, and once it is an allocation or a global of its own.
Each program is called twice, and hashes all that it reads. If the hashes differ, the arena is
harmful. `python tests/plans/real_runs.py 10000` prints the figures for so many programs.
"""

import gc
import random
import re
import sys
from collections import Counter
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support import MLIR_BIN, MLIR_RUNNER, mlir_opt, output_of
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.verifiers.plans import validate_plan

WORDS = 8
TYPES = f"!M = memref<2xi32>\n!A = memref<{4 * WORDS}xi8>\n!H = memref<!M>\n"
DECLARATIONS = """func.func private @next() -> i32
func.func private @flip() -> i1
func.func private @see(i32)
"""
RUNTIME = """memref.global "private" @counter : memref<i32> = dense<0>
memref.global "private" @hash : memref<i32> = dense<0>
func.func @advance(%g: memref<i32>, %x: i32) -> i32 {
  %factor = arith.constant 1103515245 : i32
  %old = memref.load %g[] : memref<i32>
  %scaled = arith.muli %old, %factor : i32
  %new = arith.addi %scaled, %x : i32
  memref.store %new, %g[] : memref<i32>
  return %new : i32
}
func.func @next() -> i32 {
  %g = memref.get_global @counter : memref<i32>
  %step = arith.constant 12345 : i32
  %x = call @advance(%g, %step) : (memref<i32>, i32) -> i32
  return %x : i32
}
func.func @flip() -> i1 {
  %x = call @next() : () -> i32
  %zero = arith.constant 0 : i32
  %sign = arith.cmpi slt, %x, %zero : i32
  return %sign : i1
}
func.func @see(%x: i32) {
  %g = memref.get_global @hash : memref<i32>
  %new = call @advance(%g, %x) : (memref<i32>, i32) -> i32
  return
}
func.func @run(%program: () -> ()) {
  %zero = arith.constant 0 : i32
  %counter = memref.get_global @counter : memref<i32>
  %hash = memref.get_global @hash : memref<i32>
  memref.store %zero, %counter[] : memref<i32>
  memref.store %zero, %hash[] : memref<i32>
  func.call_indirect %program() : () -> ()
  func.call_indirect %program() : () -> ()
  %result = memref.load %hash[] : memref<i32>
  vector.print %result : i32
  return
}
"""
LOWERING = "--convert-linalg-to-loops --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts --canonicalize"
BATCH = 100


class Program:
    """`shared` and `separate` are the two texts. In both, `$` stands for a prefix of symbols."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.names = count()
        self.lines = []
        self.arena = chance.choice(["global", "global", "getter", "argument", "local"])
        self.escapes = chance.random() < 0.3
        self.words = chance.choice([3, 3, 3, 4, 4, 4, 6, 8])
        # Variables that keep their contents between calls, by their first word.
        starts = chance.sample(
            range(0, self.words - 1, 2), min(chance.choice([0, 0, 1, 1, 2]), self.words // 2)
        )
        self.variables = [] if self.arena == "local" else starts
        self.globals()
        self.callees = []
        for number in range(chance.choice([0, 0, 1, 1, 1, 2])):
            self.callee(f"@$f{number}")
        self.main()
        self.shared, self.separate = ("\n".join(line[n] for line in self.lines) for n in (0, 1))

    def add(self, shared, separate=None):
        self.lines.append((shared, shared if separate is None else separate))

    def define(self, shared, separate=None):
        name = f"%v{next(self.names)}"
        self.add(f"{name} = {shared}", separate and f"{name} = {separate}")
        return name

    def globals(self):
        data = b"".join((word + 1).to_bytes(4, "little") for word in range(WORDS))
        if self.arena != "local":
            self.add(
                f'memref.global "private" @$pool : !A = dense<"0x{data.hex()}"> {{alignment = 4}}'
            )
        for word in self.variables:
            self.add(
                "", f'memref.global "private" @$x{word} : !M = dense<[{word + 1}, {word + 2}]>'
            )
        if self.arena == "getter":
            self.add(
                "func.func private @$get() -> !A {\n%g = memref.get_global @$pool : !A\nreturn %g : !A\n}"
            )

    def parameters(self, *last):
        pairs = [("%arena", "!A")] if self.arena in ("argument", "local") else []
        pairs += [("%held", "!H")] if self.escapes else []
        return [*pairs, *((name, "!M") for name in last)]

    def start(self):
        self.add(
            "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%c2 = arith.constant 2 : index"
        )
        if self.arena == "global":
            self.add("%arena = memref.get_global @$pool : !A")
        elif self.arena == "getter":
            self.add("%arena = func.call @$get() : () -> !A")

    def callee(self, name):
        arguments, returns = ["%m"][: self.chance.randint(0, 1)], self.chance.random() < 0.3
        parameters = ", ".join(f"{value}: {type}" for value, type in self.parameters(*arguments))
        self.add(f"func.func private {name}({parameters}){' -> !M' if returns else ''} {{")
        self.start()
        values = self.block(arguments, self.chance.choice([1, 1, 2]), depth=1)
        self.add(f"return {self.pick(values)} : !M\n}}" if returns else "return\n}")
        self.callees.append((name, len(arguments), returns))

    def main(self):
        self.add("func.func @$main() {")
        self.start()
        if self.arena == "argument":
            self.add("%arena = memref.get_global @$pool : !A")
        elif self.arena == "local":
            self.add("%arena = memref.alloc() : !A")
        if self.escapes:
            self.add("%held = memref.alloca() : !H\n%first = memref.alloca() : !M")
            self.fill("%first")
            self.add("memref.store %first, %held[] : !H")
        self.block([], self.chance.randint(2, 3), depth=0)
        if self.escapes:
            self.read(self.define("memref.load %held[] : !H"))
        self.add("return\n}")

    def block(self, outer, length, depth):
        """Every buffer is written before it is read. A temporary is also read after it is written."""
        values = list(outer)
        unread = []
        for _ in range(length):
            kinds = ["new"] * 3 + ["change", "read", "select", "element"]
            kinds += ["call"] * 4 if self.callees else []
            kinds += ["variable"] * 2 if self.variables else []
            kinds += ["escape", "escape", "held"] if self.escapes else []
            kinds += ["if", "for", "for"] if depth < 2 else []
            unread += getattr(self, f"{self.chance.choice(kinds)}_statement")(values, depth) or []
            while unread and self.chance.random() < 0.25:
                self.read(unread.pop(self.chance.randrange(len(unread))))
        for value in unread:
            self.read(value)
        return values

    def view(self, word, separate):
        offset = self.define(f"arith.constant {4 * word} : index")
        return self.define(f"memref.view %arena[{offset}][] : !A to !M", separate)

    def temporary(self):
        return self.view(self.chance.randrange(self.words - 1), "memref.alloc() : !M")

    def pick(self, values):
        if not values:
            self.read(*self.new_statement(values, 0))
        return self.chance.choice(values)

    def number(self):
        return self.define("func.call @next() : () -> i32")

    def fill(self, target):
        number, kind = (
            self.number(),
            self.chance.choice(["linalg", "loop", "vector", *["stores"] * 3]),
        )
        if kind == "linalg":
            self.add(f"linalg.fill ins({number} : i32) outs({target} : !M)")
        elif kind == "vector":
            lanes = self.define(f"vector.broadcast {number} : i32 to vector<2xi32>")
            self.add(f"vector.store {lanes}, {target}[%c0] {{alignment = 4}} : !M, vector<2xi32>")
        elif kind == "stores":
            for index in self.chance.sample(["%c0", "%c1"], 2):
                self.add(f"memref.store {number}, {target}[{index}] : !M")
        else:
            self.add(
                f"scf.for %i = %c0 to %c2 step %c1 {{ memref.store {number}, {target}[%i] : !M }}"
            )

    def read(self, value, index=None):
        element = self.define(f"memref.load {value}[{index or self.index()}] : !M")
        self.add(f"func.call @see({element}) : (i32) -> ()")

    def index(self):
        return self.chance.choice(["%c0", "%c1"])

    def change(self, value):
        self.add(f"memref.store {self.number()}, {value}[{self.index()}] : !M")

    def new_statement(self, values, depth):
        target, kind = self.temporary(), self.chance.random()
        if values and kind < 0.2:
            self.add(f"linalg.copy ins({self.pick(values)} : !M) outs({target} : !M)")
        elif values and kind < 0.3:
            source = self.pick(values)
            for read, written in (("%c1", "%c0"), ("%c0", "%c1")):
                element = self.define(f"memref.load {source}[{read}] : !M")
                self.add(f"memref.store {element}, {target}[{written}] : !M")
        elif values and kind < 0.5:
            self.loop(self.pick(values), target)
        else:
            self.fill(target)
        values.append(target)
        return [target]

    def loop(self, source, target):
        """It may work in place if it only reads at `%i`."""
        total = self.number()
        self.add("scf.for %i = %c0 to %c2 step %c1 {")
        for index in self.chance.choice([["%i"], ["%i"], ["%i", "%c0"], ["%c0"]]):
            element = self.define(f"memref.load {source}[{index}] : !M")
            total = self.define(f"arith.addi {total}, {element} : i32")
        self.add(f"memref.store {total}, {target}[%i] : !M\n}}")

    def element_statement(self, values, depth):
        target, index = self.temporary(), self.index()
        self.add(f"memref.store {self.number()}, {target}[{index}] : !M")
        self.read(target, index)

    def change_statement(self, values, depth):
        self.chance.choice([self.change, self.fill])(target := self.pick(values))
        return [target]

    def read_statement(self, values, depth):
        self.read(self.pick(values))

    def select_statement(self, values, depth):
        first, second = self.pick(values), self.pick(values)
        condition = self.define("func.call @flip() : () -> i1")
        values.append(self.define(f"arith.select {condition}, {first}, {second} : !M"))
        return values[-1:]

    def variable_statement(self, values, depth):
        word = self.chance.choice(self.variables)
        variable = self.view(word, f"memref.get_global @$x{word} : !M")
        steps = self.chance.choice(["r", "rw", "rw", "wr", "rwr"])
        for step in steps:
            (self.read if step == "r" else self.change)(variable)

    def escape_statement(self, values, depth):
        self.add(f"memref.store {self.pick(values)}, %held[] : !H")

    def held_statement(self, values, depth):
        self.chance.choice([self.read, self.change])(self.define("memref.load %held[] : !H"))

    def call_statement(self, values, depth):
        name, arguments, returns = self.chance.choice(self.callees)
        pairs = self.parameters(*[self.pick(values) for _ in range(arguments)])
        type = f"({', '.join(type for _, type in pairs)}) -> ({'!M' if returns else ''})"
        callee = f"func.call {name}"
        if self.chance.random() < 0.25:
            callee = f"func.call_indirect {self.define(f'func.constant {name} : {type}')}"
        call = f"{callee}({', '.join(value for value, _ in pairs)}) : {type}"
        passed = [value for value, type in pairs if type == "!M"]
        if not returns:
            self.add(call)
            return passed
        values.append(self.define(call))
        return passed + values[-1:]

    def if_statement(self, values, depth):
        self.add(f"scf.if {self.define('func.call @flip() : () -> i1')} {{")
        self.block(values, self.chance.randint(1, 2), depth + 1)
        self.add("}")

    def for_statement(self, values, depth):
        head = f"scf.for %k{depth} = %c0 to %c2 step %c1"
        if self.chance.random() < 0.6:
            self.add(f"{head} {{")
            self.block(values, self.chance.randint(1, 2), depth + 1)
            return self.add("}")
        carried = f"%v{next(self.names)}"
        result = self.define(f"{head} iter_args({carried} = {self.pick(values)}) -> !M {{")
        inner = self.block([*values, carried], self.chance.randint(1, 2), depth + 1)
        self.read(carried)
        self.add(f"scf.yield {self.pick(inner)} : !M\n}}")
        values.append(result)
        return [result]


def hashes(texts):
    """Compile and run the programs in one process."""
    bodies = [text.replace("$", f"p{n}_") for n, text in enumerate(texts)]
    calls = [
        f"%p{n} = func.constant @p{n}_main : () -> ()\nfunc.call @run(%p{n}) : (() -> ()) -> ()"
        for n in range(len(texts))
    ]
    module = "\n".join([TYPES, RUNTIME, *bodies, "func.func @main() {", *calls, "return\n}"])
    lowered = mlir_opt(module, "--mlir-disable-threading", "--verify-each=false", *LOWERING.split())
    library = next((MLIR_BIN.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    options = ["-O0", "-entry-point-result=void", f"-shared-libs={library}"]
    return re.findall(r"\S+", output_of(*MLIR_RUNNER, *options, stdin=lowered))


def verdicts(seeds):
    """For each program: its seed, whether its arena does harm, and our verdict."""
    context = new_context()
    for first in range(0, len(seeds), BATCH):
        programs = {seed: Program(seed) for seed in seeds[first : first + BATCH]}
        found = hashes(
            [text for each in programs.values() for text in (each.shared, each.separate)]
        )
        for (seed, program), shared, separate in zip(
            programs.items(), found[::2], found[1::2], strict=True
        ):
            text = TYPES + DECLARATIONS + program.shared.replace("$", "")
            report = validate_plan(parse(text, context=context))
            verdict = (
                "undecided" if report.is_undecided else "invalid" if report.errors else "valid"
            )
            yield seed, shared != separate, verdict


if __name__ == "__main__":
    gc.set_threshold(100_000)
    seen = Counter()
    for seed, is_harmful, verdict in verdicts(range(*map(int, sys.argv[1:]))):
        seen["harmful" if is_harmful else "harmless", verdict] += 1
        if is_harmful and verdict == "valid":
            print(f"seed {seed} is harmful, and called valid", flush=True)
        if seen.total() % 500 == 0:
            print(seen.total(), "so far:", dict(seen), file=sys.stderr, flush=True)
    for (kind, verdict), number in sorted(seen.items()):
        print(f"{kind:9}{verdict:10}{number:6}")
    sys.exit(bool(seen["harmful", "valid"]))
