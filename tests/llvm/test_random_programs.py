"""Random functions of the llvm dialect that we call defined give what `mlir-runner` gives.

It runs them with and without optimizations, which exploit whatever poison we might have missed.
"""

import os
import random

import pytest

from support import MLIR_BIN, MLIR_RUNNER, needs_mlir, output_of
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse

FUNCTIONS = int(os.environ.get("EXAMPLES", "24"))
WIDTHS = {"i1": 1, "i5": 5, "i8": 8, "i16": 16, "i32": 32, "i64": 64}
WHOLE = ["i8", "i16", "i32", "i64"]
FLOATS = {"f32": "i32", "f64": "i64"}
STRUCT = "!llvm.struct<(i8, i32, array<2 x i16>, struct<packed (i8, i64)>)>"
MEMBERS = {"0": "i8", "1": "i32", "2, 1": "i16", "3, 0": "i8", "3, 1": "i64"}
BINARY = {
    "add sub mul shl": ["{} {}", "{} {}", "{} {} overflow<nsw>", "{} {} overflow<nuw>"],
    "udiv sdiv lshr ashr": ["{} {}", "{} {}", "{} exact {}"],
    "or": ["{} {}", "{} disjoint {}"],
    "and xor urem srem": ["{} {}"],
}
INTRINSICS = {
    1: "ctpop bitreverse",
    2: "smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat",
    3: "fshl fshr",
}
ATOMICS = "xchg add sub _and nand _or _xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat"


def vector(element):
    return f"vector<4x{element}>"


class Function:
    """Its result mixes all the integers that it computes. It has 64 bytes, and most are written."""

    def __init__(self, name, seed):
        self.random = random.Random(seed)
        self.lines = [f"llvm.func @{name}(%a: i64, %b: i64) -> i64 {{"]
        self.values = [("%a", "i64"), ("%b", "i64")]
        self.count = 0
        size = self.constant("i64", 64)
        self.memory = self.op(f"llvm.alloca {size} x i8 {{alignment = 16}} : (i64) -> !llvm.ptr")
        byte, length = self.value("i8"), self.constant("i64", 60)
        self.generic(
            "intr.memset",
            [self.memory, byte, length],
            "!llvm.ptr, i8, i64",
            "",
            "isVolatile = false",
        )
        self.steps(4)
        for word in range(7):
            pointer = self.pointer("i64", self.constant("i64", word), "")
            self.op(f"llvm.load {pointer} : !llvm.ptr -> i64", "i64")
        self.lines += [f"llvm.return {self.mixed()} : i64", "}"]

    def pick(self, choices):
        return self.random.choice(choices.split() if isinstance(choices, str) else list(choices))

    def name(self, sigil="%v"):
        self.count += 1
        return f"{sigil}{self.count}"

    def op(self, text, type=None):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        if type:
            self.values.append((name, type))
        return name

    def generic(self, name, operands, types, result, properties=""):
        properties = properties and f"<{{{properties}}}>"
        text = f'"llvm.{name}"({", ".join(operands)}) {properties} : ({types}) -> ({result})'
        return self.op(text, result) if result else self.lines.append(text)

    def constant(self, type, number):
        return self.op(f"llvm.mlir.constant({number} : {type}) : {type}")

    def resized(self, value, source, target):
        if source == target:
            return value
        name = "trunc" if WIDTHS[target] < WIDTHS[source] else self.pick("sext zext")
        return self.op(f"llvm.{name} {value} : {source} to {target}")

    def value(self, type):
        if type in FLOATS:
            whole = self.op(
                f"llvm.{self.pick('sitofp uitofp')} {self.value('i16')} : i16 to {type}"
            )
            scale = self.constant(type, self.pick("0.125 -0.3 0.5 1.0e30"))
            return self.op(f"llvm.fmul {whole}, {scale} : {type}")
        if type.startswith("vector"):
            element, result = type[9:-1], self.op(f"llvm.mlir.poison : {type}")
            for lane in range(4):
                item, at = self.value(element), self.constant("i32", lane)
                result = self.op(f"llvm.insertelement {item}, {result}[{at} : i32] : {type}")
            return result
        if self.random.random() < 0.4:
            half = 1 << WIDTHS[type] - 1
            return self.constant(type, self.pick([-half, half - 1, -1, 1, 2, 3, 4]) % (2 * half))
        return self.resized(*self.pick(each for each in self.values if each[1] in WIDTHS), type)

    def small(self, most):
        return self.op(f"llvm.urem {self.value('i64')}, {self.constant('i64', most + 1)} : i64")

    def pointer(self, type, index=None, flags=None):
        index = index or self.small(64 // max(WIDTHS[type] // 8, 1) * 7 // 8)
        flags = self.pick(["", "inbounds", "inbounds|nuw"]) if flags is None else flags
        return self.op(
            f"llvm.getelementptr {flags} {self.memory}[{index}] : (!llvm.ptr, i64) -> !llvm.ptr, {type}"
        )

    def mixed(self, start=0):
        total = self.constant("i64", 0)
        for value, type in self.values[start:]:
            if type.startswith("vector"):
                at = self.small(3)
                value, type = (
                    self.op(f"llvm.extractelement {value}[{at} : i64] : {type}"),
                    type[9:-1],
                )
            if type in WIDTHS:
                total = self.op(f"llvm.mul {total}, {self.constant('i64', 31)} : i64")
                total = self.op(f"llvm.add {total}, {self.resized(value, type, 'i64')} : i64")
        return total

    def steps(self, count):
        for _ in range(count):
            getattr(self, self.pick(name for name in vars(Function) if name.startswith("add_")))()

    def integer_type(self):
        type = self.pick(list(WIDTHS)[1:])
        return vector(type) if type in WHOLE and self.random.random() < 0.3 else type

    def add_binary(self):
        names, type = self.pick(BINARY), self.integer_type()
        operands = f"{self.value(type)}, {self.value(type)}"
        self.op(
            f"llvm.{self.pick(BINARY[names]).format(self.pick(names), operands)} : {type}", type
        )

    def add_intrinsic(self):
        count, type = self.pick(INTRINSICS), self.integer_type()
        operands = [self.value(type) for _ in range(count)]
        self.generic(
            f"intr.{self.pick(INTRINSICS[count])}", operands, ", ".join([type] * count), type
        )

    def add_counting(self):
        type, name = self.integer_type(), self.pick("ctlz cttz abs")
        flag = f"is_{'int_min' if name == 'abs' else 'zero'}_poison = {self.pick('true false')}"
        self.generic(f"intr.{name}", [self.value(type)], type, type, flag)
        self.generic("intr.bswap", [self.value("i32")], "i32", "i32")

    def add_overflow(self):
        type, name = self.pick(WHOLE), self.pick("sadd uadd ssub usub smul umul")
        operands, pair = [self.value(type), self.value(type)], f"!llvm.struct<({type}, i1)>"
        both = self.generic(f"intr.{name}.with.overflow", operands, f"{type}, {type}", pair)
        self.op(f"llvm.extractvalue {both}[0] : {pair}", type)
        self.op(f"llvm.extractvalue {both}[1] : {pair}", "i1")
        self.generic(f"intr.{self.pick('scmp ucmp')}", operands, f"{type}, {type}", "i8")

    def condition(self):
        type, predicate = self.pick(WIDTHS), self.pick("eq ne slt sle sgt sge ult ule ugt uge")
        return self.op(
            f'llvm.icmp "{predicate}" {self.value(type)}, {self.value(type)} : {type}', "i1"
        )

    def add_float(self):
        type = self.pick(FLOATS)
        x, y = self.value(type), self.value(type)
        x = self.op(f"llvm.{self.pick('fadd fsub fmul fdiv frem')} {x}, {y} : {type}")
        x = self.generic(
            f"intr.{self.pick('fabs floor ceil trunc round roundeven sqrt rint')}", [x], type, type
        )
        predicate = self.pick("oeq ogt ole one ord ueq uge ult une uno")
        self.op(f'llvm.fcmp "{predicate}" {x}, {y} : {type}', "i1")
        self.generic(
            "intr.is.fpclass", [x], type, "i1", f"bit = {self.random.randrange(256) * 4 + 3} : i32"
        )
        x = self.generic(f"intr.{self.pick('minimum maximum')}", [x, y], f"{type}, {type}", type)
        # The bits of a NaN are open.
        is_nan = self.op(f'llvm.fcmp "uno" {x}, {x} : {type}')
        x = self.op(f"llvm.select {is_nan}, {y}, {x} : i1, {type}")
        self.op(
            f"llvm.{self.pick('bitcast bitcast fptosi fptoui')} {x} : {type} to {FLOATS[type]}",
            FLOATS[type],
        )

    def add_lanes(self):
        element = self.pick(WHOLE)
        type, mask = vector(element), [self.random.randrange(8) for _ in range(4)]
        x = self.op(
            f"llvm.shufflevector {self.value(type)}, {self.value(type)} {mask} : {type}", type
        )
        self.generic(
            f"intr.vector.reduce.{self.pick('add mul and or xor smin smax umin umax')}",
            [x],
            type,
            element,
        )
        lanes = self.pick(["i1", "i5", "i8", "i16"])
        whole = f"i{4 * WIDTHS[lanes]}"
        bits = self.op(f"llvm.bitcast {self.value(vector(lanes))} : {vector(lanes)} to {whole}")
        self.op(f"llvm.bitcast {bits} : {whole} to {vector(lanes)}", vector(lanes))
        if whole != "i64":
            self.op(f"llvm.zext {bits} : {whole} to i64", "i64")

    def add_access(self):
        for is_store in (True, False):
            element = self.pick(WHOLE)
            type, pointer = self.pick([element, vector(element)]), self.pointer(self.pick(WHOLE))
            if is_store:
                self.lines.append(
                    f"llvm.store {self.value(type)}, {pointer} {{alignment = 1}} : {type}, !llvm.ptr"
                )
            else:
                self.op(f"llvm.load {pointer} {{alignment = 1}} : !llvm.ptr -> {type}", type)

    def add_struct(self):
        whole, position = (
            self.op(f"llvm.load {self.memory} : !llvm.ptr -> {STRUCT}"),
            self.pick(MEMBERS),
        )
        whole = self.op(
            f"llvm.insertvalue {self.value(MEMBERS[position])}, {whole}[{position}] : {STRUCT}"
        )
        copy = self.op(f"llvm.alloca {self.constant('i32', 2)} x {STRUCT} : (i32) -> !llvm.ptr")
        second = self.op(f"llvm.getelementptr {copy}[1] : (!llvm.ptr) -> !llvm.ptr, {STRUCT}")
        self.lines.append(f"llvm.store {whole}, {second} : {STRUCT}, !llvm.ptr")
        for position, type in MEMBERS.items():
            member = self.op(
                f"llvm.getelementptr inbounds {copy}[1, {position}] : (!llvm.ptr) -> !llvm.ptr, {STRUCT}"
            )
            self.op(f"llvm.load {member} {{alignment = 1}} : !llvm.ptr -> {type}", type)

    def add_masked(self):
        element = self.pick(WHOLE)
        type, flags, pointer = vector(element), vector("i1"), self.pointer(element, flags="")
        mask, value, aligned = self.value(flags), self.value(type), "alignment = 1 : i32"
        kind = self.pick(["load store", "expandload compressstore", "gather scatter"]).split()
        pointers = "!llvm.ptr"
        if kind[0] == "gather":
            pointers, steps = (
                vector("!llvm.ptr"),
                self.op("llvm.mlir.constant(dense<[1, 0, 3, 1]> : vector<4xi8>) : vector<4xi8>"),
            )
            pointer = self.op(
                f"llvm.getelementptr {pointer}[{steps}] : (!llvm.ptr, vector<4xi8>) -> {pointers}, {element}"
            )
        aligned = "" if kind[0] == "expandload" else aligned
        self.generic(
            f"intr.masked.{kind[0]}",
            [pointer, mask, value],
            f"{pointers}, {flags}, {type}",
            type,
            aligned,
        )
        self.generic(
            f"intr.masked.{kind[1]}",
            [value, pointer, mask],
            f"{type}, {pointers}, {flags}",
            "",
            aligned,
        )

    def add_atomic(self):
        type = self.pick(WHOLE)
        pointer, x = self.pointer(type), self.value(type)
        old = self.op(
            f"llvm.atomicrmw {self.pick(ATOMICS)} {pointer}, {x} monotonic : !llvm.ptr, {type}",
            type,
        )
        both = self.op(
            f"llvm.cmpxchg {pointer}, {self.pick([old, x])}, {old} monotonic monotonic : !llvm.ptr, {type}"
        )
        self.op(f"llvm.extractvalue {both}[1] : !llvm.struct<({type}, i1)>", "i1")

    def add_copy(self):
        operands = [self.pointer("i8"), self.pointer("i16"), self.small(9)]
        self.generic(
            "intr.memmove", operands, "!llvm.ptr, !llvm.ptr, i64", "", "isVolatile = false"
        )

    def add_blocks(self):
        """Any branches among a few blocks. A count of the steps makes them end."""
        if self.count > 400:
            return
        blocks, end = [self.name("^b") for _ in range(self.random.randint(1, 4))], self.name("^b")
        tests = {block: self.name("^b") for block in blocks}
        limit, one, known = self.small(6), self.constant("i64", 1), len(self.values)
        self.lines.append(f"llvm.br {tests[blocks[0]]}({self.constant('i64', 0)}, %a : i64, i64)")
        for block in blocks:
            count, total = self.name(), self.name()
            self.lines.append(f"{tests[block]}({count}: i64, {total}: i64):")
            goes_on = self.op(f'llvm.icmp "slt" {count}, {limit} : i64')
            self.lines += [f"llvm.cond_br {goes_on}, {block}, {end}({total} : i64)", f"{block}:"]
            self.values += [(count, "i64"), (total, "i64")]
            self.steps(1)
            passed = (
                f"({self.op(f'llvm.add {count}, {one} : i64')}, {self.mixed(known)} : i64, i64)"
            )
            first, second = (tests[self.pick(blocks)] + passed for _ in range(2))
            kind = self.pick("br br cond_br switch")
            if kind == "br":
                self.lines.append(f"llvm.br {first}")
            elif kind == "cond_br":
                self.lines.append(
                    f"llvm.cond_br {self.condition()}, {first}, {self.pick([second, f'{end}({count} : i64)'])}"
                )
            else:
                self.lines.append(
                    f"llvm.switch {self.small(2)} : i64, {first} [1: {second}, 2: {end}({total} : i64)]"
                )
            del self.values[known:]
        self.values.append((result := self.name(), "i64"))
        self.lines.append(f"{end}({result}: i64):")


@needs_mlir
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_defined_functions_give_what_the_runner_gives(level):
    numbers = random.Random(level)
    functions = ["\n".join(Function(f"f{n}", f"{level} {n}").lines) for n in range(FUNCTIONS // 2)]
    program = load(parse("\n".join(functions)), jit=False)
    calls, ours = [], []
    for name, function in program.items():
        for _ in range(3):
            a, b = (numbers.getrandbits(numbers.choice([2, 7, 33, 63])) - 2 for _ in range(2))
            try:
                ours.append(f"{name}({a}, {b}) = {function(a, b)}")
            except CheckFailure:
                continue
            n = len(calls)
            calls.append(f"""%a{n} = llvm.mlir.constant({a}) : i64
              %b{n} = llvm.mlir.constant({b}) : i64
              %r{n} = llvm.call @{name}(%a{n}, %b{n}) : (i64, i64) -> i64
              llvm.call @printI64(%r{n}) : (i64) -> ()
              llvm.call @printNewline() : () -> ()""")
    assert len(ours) > len(program) / 2
    main = [
        "llvm.func @printI64(i64)",
        "llvm.func @printNewline()",
        "llvm.func @main() {",
        *calls,
        "llvm.return }",
    ]
    library = min((MLIR_BIN.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    options = level, "--entry-point-result=void", f"--shared-libs={library}"
    printed = output_of(*MLIR_RUNNER, *options, stdin="\n".join([*functions, *main])).split()
    assert ours == [
        f"{call.partition(' =')[0]} = {n}" for call, n in zip(ours, printed, strict=True)
    ]
