"""Random programs on narrow integers, and an oracle that tries every input of a pair of them.

The oracle is written from MLIR's definitions of the ops, on Python's integers. It imports nothing
of ours. A value is an unsigned number, or `POISON`.
"""

import math
from fractions import Fraction
from itertools import product
from typing import NamedTuple

POISON = None
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
TOTAL = [
    "addi",
    "subi",
    "muli",
    "andi",
    "ori",
    "xori",
    "minsi",
    "maxsi",
    "minui",
    "maxui",
    "shli",
    "shrsi",
    "shrui",
]
DIVISIONS = ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]
UNARY = ["absi", "ctlz", "cttz", "ctpop"]
OTHERS = "ipowi select cmpi if narrow widen mulsi_extended mului_extended addui_extended poison"
KINDS = [*TOTAL, *DIVISIONS, *UNARY, *OTHERS.split(), "constant", "constant", "select", "addi"]
WRAPPING = ["", "", "nsw", "nuw", "nsw, nuw"]
FLAGS = dict.fromkeys(("addi", "subi", "muli", "shli", "narrow"), WRAPPING)
FLAGS |= dict.fromkeys(("divsi", "divui", "shrsi", "shrui"), ("", "exact"))


class Undefined(Exception):
    pass


class Unsettled(Exception):
    """A poison operand decides whether an op is defined, which MLIR leaves open."""


class Line(NamedTuple):
    """One value of the program's width, from earlier ones. Values 0 and 1 are the arguments."""

    kind: str
    a: int
    b: int
    flags: str
    predicate: str
    number: int


def random_line(random, count):
    kind = random.choice(KINDS)
    a = random.choice([count - 1, random.randrange(count)])
    flags = random.choice(FLAGS.get(kind, [""]))
    number = random.randrange(16)
    return Line(kind, a, random.randrange(count), flags, random.choice(PREDICATES), number)


def random_pair(random):
    """A width, a program, and one that differs a little: often enough, it refines the first."""
    width = random.choice([1, 2, 3, 3, 4])
    first = [random_line(random, 2 + at) for at in range(random.randint(1, 4))]
    second, at = list(first), random.randrange(len(first))
    line, other = first[at], random_line(random, 2 + at)
    second[at] = random.choice(
        [
            line._replace(flags=random.choice(FLAGS.get(line.kind, [""])), number=other.number),
            line._replace(kind=other.kind, flags=other.flags),
            line._replace(a=line.b, b=line.a),
            line._replace(predicate=other.predicate, b=other.b),
            other,
        ]
    )
    return width, first, second


def text_of(width, lines):
    t, text = f"i{width}", ""
    for at, (kind, a, b, flags, predicate, number) in enumerate(lines, 2):
        r, a, b = f"%v{at}", f"%v{a}", f"%v{b}"
        flags = f" overflow<{flags}>" if flags.startswith("n") else f" {flags}"
        test = f"{r}c = arith.cmpi {predicate}, {a}, {b} : {t}\n"
        extend = f"arith.ext{'s' if number % 2 else 'u'}i"

        def from_bit(bit, r=r, extend=extend):
            return (
                f"{r} = arith.ori {bit}, {bit} : i1"
                if width == 1
                else f"{r} = {extend} {bit} : i1 to {t}"
            )

        if kind == "constant":
            text += f"{r} = arith.constant {number % 2**width}" + f" : {t}"
        elif kind == "poison":
            text += f"{r} = ub.poison : {t}"
        elif kind in UNARY:
            text += f"{r} = math.{kind} {a} : {t}"
        elif kind == "ipowi":
            text += f"{r} = math.ipowi {a}, {b} : {t}"
        elif kind == "cmpi":
            text += test + from_bit(f"{r}c")
        elif kind == "select":
            text += f"{test}{r} = arith.select {r}c, %v{number % at}, %v{number // 4 % at} : {t}"
        elif kind == "if":
            text += f"{test}{r} = scf.if {r}c -> {t} {{\n{r}q = arith.divui {a}, {b} : {t}\n"
            text += f"scf.yield {r}q : {t}\n}} else {{\nscf.yield %v{number % at} : {t}\n}}"
        elif kind == "narrow":
            text += f"{r}w = {extend} {a} : {t} to i8\n{r}x = {extend} {b} : {t} to i8\n"
            text += f"{r}y = arith.addi {r}w, {r}x : i8\n{r} = arith.trunci {r}y{flags} : i8 to {t}"
        elif kind == "widen":
            cast = f"arith.index_cast{'' if number % 2 else 'ui'}"
            text += f"{r}w = {cast} {a} : {t} to index\n{r}x = {cast} {b} : {t} to index\n"
            text += f"{r}y = index.{'mins' if number % 4 < 2 else 'maxu'} {r}w, {r}x\n"
            text += f"{r} = arith.index_cast {r}y : index to {t}"
        elif kind == "addui_extended":
            text += f"{r}s, {r}c = arith.{kind} {a}, {b} : {t}, i1\n" + from_bit(f"{r}c")
        elif kind.endswith("_extended"):
            text += (
                f"{f'{r}, {r}h' if number % 4 == 0 else f'{r}l, {r}'} = arith.{kind} {a}, {b} : {t}"
            )
        else:
            text += f"{r} = arith.{kind} {a}, {b}{flags} : {t}"
        text += "\n"
    return f"func.func @f(%v0: {t}, %v1: {t}) -> {t} {{\n{text}return %v{len(lines) + 1} : {t}\n}}"


def signed(value, width):
    return value - 2**width if value >= 2 ** (width - 1) else value


def holds(predicate, a, b, width):
    if predicate[0] == "s":
        a, b = signed(a, width), signed(b, width)
    relations = {"eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}
    return relations[predicate[-2:]]


def unless_wrapped(as_signed, as_unsigned, flags, width):
    if "nsw" in flags and not -(2 ** (width - 1)) <= as_signed < 2 ** (width - 1):
        return POISON
    return POISON if "nuw" in flags and not 0 <= as_unsigned < 2**width else as_unsigned


def divided(kind, a, b, flags, width):
    is_signed = kind.endswith("si")
    if b is POISON or b == 0:
        raise Undefined
    if a is POISON:
        if is_signed and signed(b, width) == -1:
            raise Unsettled
        return POISON
    if is_signed:
        a, b = signed(a, width), signed(b, width)
        if (a, b) == (-(2 ** (width - 1)), -1):
            raise Undefined
    exact = Fraction(a, b)
    if "exact" in flags and exact.denominator != 1:
        return POISON
    if kind.startswith("rem"):
        return a - b * math.trunc(exact)
    return {"f": math.floor, "c": math.ceil, "d": math.trunc}[kind[0]](exact)


def computed(line, a, b, width):
    """For operands that are not poison."""
    kind, flags, number = line.kind, line.flags, line.number
    x, y, digits = signed(a, width), signed(b, width), f"{a:0{width}b}"
    one = -1 if number % 2 else 1
    if kind in ("shli", "shrsi", "shrui"):
        if b >= width or ("exact" in flags and a % 2**b):
            return POISON
        if kind == "shli":
            return unless_wrapped(x * 2**b, a * 2**b, flags, width)
        return (x if kind == "shrsi" else a) // 2**b
    if kind == "narrow":
        total = x + y if number % 2 else a + b
        return unless_wrapped(total, total % 256, flags, width)
    if kind == "widen":
        pair = (x, y) if number % 2 else (a, b)
        return min(pair) if number % 4 < 2 else max(each % 2**64 for each in pair)
    if kind == "ipowi":
        if x == 0 and y < 0:
            raise Undefined
        return math.trunc(Fraction(x) ** y)
    half = 1 if number % 4 == 0 else 2**width
    return {
        "addi": unless_wrapped(x + y, a + b, flags, width),
        "subi": unless_wrapped(x - y, a - b, flags, width),
        "muli": unless_wrapped(x * y, a * b, flags, width),
        **{"andi": a & b, "ori": a | b, "xori": a ^ b, "absi": abs(x)},
        **{"minsi": min(x, y), "maxsi": max(x, y), "minui": min(a, b), "maxui": max(a, b)},
        "ctlz": width - len(digits.lstrip("0")),
        "cttz": width - len(digits.rstrip("0")),
        "ctpop": digits.count("1"),
        "cmpi": one * holds(line.predicate, a, b, width),
        "addui_extended": one * (a + b >= 2**width),
        "mulsi_extended": x * y // half,
        "mului_extended": a * b // half,
    }[kind]


def value_of(line, values, width):
    kind, a, b, count = line.kind, values[line.a], values[line.b], len(values)
    if kind in ("constant", "poison"):
        return line.number if kind == "constant" else POISON
    if kind in DIVISIONS:
        return divided(kind, a, b, line.flags, width)
    if kind in UNARY:
        b = 0
    if a is POISON or b is POISON:
        if kind in ("if", "ipowi"):
            raise Undefined if kind == "if" else Unsettled
        return POISON
    if kind == "if":
        is_taken = holds(line.predicate, a, b, width)
        return divided("divui", a, b, "", width) if is_taken else values[line.number % count]
    if kind == "select":
        is_first = holds(line.predicate, a, b, width)
        return values[(line.number if is_first else line.number // 4) % count]
    return computed(line, a, b, width)


def result_of(width, lines, arguments):
    values = list(arguments)
    for line in lines:
        value = value_of(line, values, width)
        values.append(value if value is POISON else value % 2**width)
    return values[-1]


def is_refined_on(width, first, second, arguments):
    """None where MLIR leaves it open."""
    try:
        try:
            expected = result_of(width, first, arguments)
        except Undefined:
            return True
        return expected in (POISON, result_of(width, second, arguments))
    except Undefined:
        return False
    except Unsettled:
        return None


def every_input(width):
    return product(range(2**width), repeat=2)
