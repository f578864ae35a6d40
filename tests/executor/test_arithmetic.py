"""Each arithmetic op gives the same values on scalars, on tensors, in a body and in native code."""

import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from xdsl_verify.executor import load
from xdsl_verify.frontend import parse

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


def dtype(type):
    if type in FLOATS:
        return FLOATS[type]
    width = bits(type)
    return np.bool_ if width == 1 else np.dtype(f"int{max(8, 1 << (width - 1).bit_length())}")


def bits(type):
    return 64 if type == "index" else int(type[1:])


def signed(number, width):
    return (number + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def module(op, inputs, output):
    """Functions that map the op over tensors, in three ways. `{0}` is an operand's type."""
    tensors, out = [f"tensor<?x{type}>" for type in inputs], f"tensor<?x{output}>"
    names = "abc"[: len(inputs)]
    maps = ", ".join(["affine_map<(d) -> (d)>"] * (len(inputs) + 1))

    def signature(prefix):
        return ", ".join(f"%{prefix}{n}: {t}" for n, t in zip(names, tensors, strict=True))

    reads = "\n".join(
        f"%{n} = tensor.extract %t{n}[%i] : {t}" for n, t in zip(names, tensors, strict=True)
    )
    arguments = ", ".join(f"%{n}: {t}" for n, t in zip(names, inputs, strict=True))
    scalar, whole = op.format(*inputs, R=output), op.format(*tensors, R=out)
    return f"""
        func.func @whole({signature("")}, %o: {out}) -> {out} {{
          {whole}
          return %r : {out}
        }}
        func.func @body({signature("t")}, %o: {out}) -> {out} {{
          %s = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
              ins({", ".join(f"%t{n}" for n in names)} : {", ".join(tensors)}) outs(%o : {out}) {{
          ^bb0({arguments}, %old: {output}):
            {scalar}
            linalg.yield %r : {output}
          }} -> {out}
          return %s : {out}
        }}
        func.func @loop({signature("t")}, %o: {out}) -> {out} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %n = tensor.dim %o, %c0 : {out}
          %s = scf.for %i = %c0 to %n step %c1 iter_args(%t = %o) -> ({out}) {{
            {reads}
            {scalar}
            %u = tensor.insert %r into %t[%i] : {out}
            scf.yield %u : {out}
          }}
          return %s : {out}
        }}"""


def results(op, inputs, output, rows, jit=False):
    program = load(parse(module(op, inputs, output)), jit=jit)
    columns = [
        np.array(column).astype(dtype(type))
        for column, type in zip(zip(*rows, strict=True), inputs, strict=True)
    ]
    return [
        program[way](*columns, np.zeros(len(rows), dtype(output)))
        for way in ("whole", "body", "loop")
    ]


def samples(type):
    width = bits(type)
    edges = [
        0,
        1,
        2,
        3,
        7,
        -1,
        -2,
        -7,
        width - 1,
        2 ** (width - 1),
        2 ** (width - 1) - 1,
        0x5555555555555555,
    ]
    return sorted({signed(number, width) for number in edges})


def expect_integers(found, expected, type):
    wanted = np.array([signed(int(number), bits(type)) for number in expected]).astype(dtype(type))
    for each in found:
        assert (each.dtype, each.tolist()) == (wanted.dtype, wanted.tolist())


# Of the signed operands, the unsigned ones and the width. None where the result is undefined.
INTEGER_OPS = {
    "addi": lambda a, b, u, v, w: a + b,
    "subi": lambda a, b, u, v, w: a - b,
    "muli": lambda a, b, u, v, w: a * b,
    "andi": lambda a, b, u, v, w: a & b,
    "ori": lambda a, b, u, v, w: a | b,
    "xori": lambda a, b, u, v, w: a ^ b,
    "minsi": lambda a, b, u, v, w: min(a, b),
    "maxsi": lambda a, b, u, v, w: max(a, b),
    "minui": lambda a, b, u, v, w: min(u, v),
    "maxui": lambda a, b, u, v, w: max(u, v),
    "shli": lambda a, b, u, v, w: a * 2**v if v < w else None,
    "shrsi": lambda a, b, u, v, w: a // 2**v if v < w else None,
    "shrui": lambda a, b, u, v, w: u // 2**v if v < w else None,
    "divui": lambda a, b, u, v, w: u // v if v else None,
    "remui": lambda a, b, u, v, w: u % v if v else None,
    "ceildivui": lambda a, b, u, v, w: math.ceil(Fraction(u, v)) if v else None,
    "remsi": lambda a, b, u, v, w: (
        a - b * math.trunc(Fraction(a, b)) if quotient(math.trunc, a, b, w) is not None else None
    ),
    "divsi": lambda a, b, u, v, w: quotient(math.trunc, a, b, w),
    "ceildivsi": lambda a, b, u, v, w: quotient(math.ceil, a, b, w),
    "floordivsi": lambda a, b, u, v, w: quotient(math.floor, a, b, w),
}


def quotient(rounding, a, b, width):
    return rounding(Fraction(a, b)) if b and Fraction(a, b) < 2 ** (width - 1) else None


def check_integer_op(name, type, jit):
    width = bits(type)
    table = {
        (a, b): INTEGER_OPS[name](a, b, a % 2**width, b % 2**width, width)
        for a, b in itertools.product(samples(type), repeat=2)
    }
    table = {pair: number for pair, number in table.items() if number is not None}
    expect_integers(
        results(f"%r = arith.{name} %a, %b : {{0}}", [type] * 2, type, list(table), jit),
        table.values(),
        type,
    )


@pytest.mark.parametrize("name", INTEGER_OPS)
def test_integer_ops(name):
    for type in ("i1", "i5", "i8", "i32", "i64", "index"):
        check_integer_op(name, type, jit=False)


@pytest.mark.parametrize("name", INTEGER_OPS)
def test_integer_ops_in_native_code(name):
    for type in ("i8", "i64"):
        check_integer_op(name, type, jit=True)


@pytest.mark.parametrize("type", ["i1", "i5", "i64"])
def test_integer_comparisons(type):
    rows = list(itertools.product(samples(type), repeat=2))
    for predicate in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"):
        modulus = 2 ** bits(type)
        read = [(a % modulus, b % modulus) if predicate[0] == "u" else (a, b) for a, b in rows]
        expected = [getattr(a, f"__{predicate[-2:]}__")(b) for a, b in read]
        found = results(
            f"%r = arith.cmpi {predicate}, %a, %b : {{0}}",
            [type] * 2,
            "i1",
            rows,
            jit=predicate == "ult",
        )
        expect_integers(found, expected, "i1")


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        *(
            (name, *pair)
            for name in ("extsi", "extui")
            for pair in [("i1", "i8"), ("i5", "i7"), ("i32", "i64")]
        ),
        *(("trunci", *pair) for pair in [("i8", "i1"), ("i64", "i5"), ("i64", "i32")]),
        *(
            (name, *pair)
            for name in ("index_cast", "index_castui")
            for pair in [("i8", "index"), ("index", "i16"), ("i64", "index")]
        ),
    ],
)
def test_integer_casts(name, source, target):
    numbers = samples(source)
    expected = [n % 2 ** bits(source) if name.endswith("ui") else n for n in numbers]
    found = results(
        f"%r = arith.{name} %a : {{0}} to {{R}}",
        [source],
        target,
        [(n,) for n in numbers],
        jit=source == "i32",
    )
    expect_integers(found, expected, target)


@pytest.mark.parametrize("type", ["i8", "i64"])
def test_bit_counts_powers_and_wide_results(type):
    width, numbers = bits(type), samples(type)
    digits = [format(n % 2**width, f"0{width}b") for n in numbers]
    for name, expected in {
        "ctpop": [text.count("1") for text in digits],
        "ctlz": [width - len(text.lstrip("0")) for text in digits],
        "cttz": [width - len(text.rstrip("0")) for text in digits],
        "absi": map(abs, numbers),
    }.items():
        expect_integers(
            results(f"%r = math.{name} %a : {{0}}", [type], type, [(n,) for n in numbers]),
            expected,
            type,
        )
    rows = [(a, b) for a in (-2, -1, 1, 3) for b in (-3, -2, 0, 5, 7)]
    found = results("%r = math.ipowi %a, %b : {0}", [type] * 2, type, rows)
    expect_integers(found, [math.trunc(Fraction(a) ** b) for a, b in rows], type)
    rows, modulus = list(itertools.product(numbers, repeat=2)), 2**width
    for op, output, expected in [
        ("mulsi_extended %a, %b : {0}", type, [a * b >> width for a, b in rows]),
        (
            "mului_extended %a, %b : {0}",
            type,
            [(a % modulus) * (b % modulus) >> width for a, b in rows],
        ),
        (
            "addui_extended %a, %b : {0}, {R}",
            "i1",
            [a % modulus + b % modulus >= modulus for a, b in rows],
        ),
    ]:
        expect_integers(
            results(f"%low, %r = arith.{op}", [type] * 2, output, rows), expected, output
        )


SPECIAL = [0.0, -0.0, 1.0, -1.5, 2.5, 0.333, 300.0, math.inf, -math.inf, math.nan]


def expect_floats(found, expected, type, ulps=0):
    with np.errstate(all="ignore"):
        wanted = np.array(list(expected), np.float64).astype(dtype(type)).astype(np.float64)
    for each in found:
        assert each.dtype == dtype(type)
        each = each.astype(np.float64)
        np.testing.assert_allclose(
            each, wanted, rtol=ulps * float(ml_dtypes.finfo(dtype(type)).eps)
        )
        assert ulps or (np.signbit(each) == np.signbit(wanted))[wanted == 0].all()


def rounded(numbers, type):
    return np.array(numbers).astype(dtype(type)).astype(np.float64)


def ordered(pick, a, b):
    return (
        math.nan
        if math.isnan(a) or math.isnan(b)
        else pick(a, b, key=lambda x: (x, math.copysign(1, x)))
    )


FLOAT_OPS = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "remf": np.fmod,
    "maximumf": lambda a, b: ordered(max, a, b),
    "minimumf": lambda a, b: ordered(min, a, b),
}


@pytest.mark.parametrize("type", FLOATS)
@pytest.mark.parametrize("name", FLOAT_OPS)
def test_float_ops_round_to_their_type(name, type):
    rows = list(itertools.product(rounded(SPECIAL, type), repeat=2))
    with np.errstate(all="ignore"):
        expected = [FLOAT_OPS[name](a, b) for a, b in rows]
    found = results(f"%r = arith.{name} %a, %b : {{0}}", [type] * 2, type, rows, jit=type == "f32")
    expect_floats(found, expected, type)


@pytest.mark.parametrize(
    "predicate",
    [
        "false",
        "oeq",
        "ogt",
        "oge",
        "olt",
        "ole",
        "one",
        "ord",
        "ueq",
        "ugt",
        "uge",
        "ult",
        "ule",
        "une",
        "uno",
        "true",
    ],
)
def test_float_comparisons(predicate):
    def holds(a, b):
        if predicate in ("true", "false"):
            return predicate == "true"
        if math.isnan(a) or math.isnan(b):
            return predicate[0] == "u"
        return (
            {"rd": True, "no": False}.get(predicate[1:])
            if predicate[1:] in ("rd", "no")
            else getattr(a, f"__{predicate[1:]}__")(b)
        )

    rows = list(itertools.product([0.0, -0.0, 1.0, math.inf, math.nan], repeat=2))
    found = results(
        f"%r = arith.cmpf {predicate}, %a, %b : {{0}}",
        ["f32"] * 2,
        "i1",
        rows,
        jit=predicate in ("one", "ugt"),
    )
    expect_integers(found, itertools.starmap(holds, rows), "i1")


MATH = {
    **{
        name: getattr(math, name)
        for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc")
    },
    **{
        name: getattr(math, name)
        for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
    },
    **{
        name: getattr(math, name)
        for name in ("asinh", "atanh", "sqrt", "cbrt", "ceil", "floor", "trunc")
    },
    "rsqrt": lambda x: x**-0.5,
    "absf": abs,
    "round": lambda x: math.floor(x + 0.5),
    "roundeven": round,
}


@pytest.mark.parametrize("name", MATH)
def test_math_functions(name):
    for type in FLOATS:
        numbers = rounded([0.125, 0.3, 0.5, 0.9], type)
        found = results(f"%r = math.{name} %a : {{0}}", [type], type, [(n,) for n in numbers])
        expect_floats(found, map(MATH[name], numbers), type, ulps=4)


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_native_code_and_python_agree_to_the_bit(type):
    op = "%e = math.exp %a : {0}\n%l = math.log %a : {0}\n%p = math.powf %e, %l : {0}\n%r = math.erf %p : {0}"
    rows = [(n,) for n in (*SPECIAL, *np.linspace(0, 3, 500))]
    python, native = (results(op, [type], type, rows, jit)[-1] for jit in (False, True))
    np.testing.assert_array_equal(python, native)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("type", ["f32", "f64"])
@pytest.mark.parametrize(
    ("exponent", "wanted"),
    [
        (0.5, [np.inf, np.nan, 0.0, 0.0, 2.0, np.inf]),
        (1.0, [-np.inf, -4.0, -0.0, 0.0, 4.0, np.inf]),
        (-1.0, [-0.0, -0.25, -np.inf, np.inf, 0.25, 0.0]),
        (2.0, [np.inf, 16.0, 0.0, 0.0, 16.0, np.inf]),
    ],
)
def test_a_constant_power_follows_c_at_zero_and_infinity(exponent, wanted, type, jit):
    """NumPy has a shortcut for each of these exponents."""
    tensor = f"tensor<?x{type}>"
    text = f"""
func.func @main(%a: {tensor}) -> {tensor} {{
  %r = linalg.map ins(%a : {tensor}) outs(%a : {tensor}) (%x: {type}, %unused: {type}) {{
    %exponent = arith.constant {exponent} : {type}
    %power = math.powf %x, %exponent : {type}
    linalg.yield %power : {type}
  }}
  return %r : {tensor}
}}"""
    found = load(parse(text), jit=jit)["main"](
        np.array([-np.inf, -4, -0.0, 0, 4, np.inf], dtype(type))
    )
    assert list(map(repr, found.tolist())) == list(map(repr, wanted))


@pytest.mark.parametrize("jit", [False, True])
def test_conversions(jit):
    def convert(name, source, target, numbers):
        return results(
            f"%r = arith.{name} %a : {{0}} to {{R}}", [source], target, [(n,) for n in numbers], jit
        )

    # Through a double, the second would round to an even multiple and then the wrong way.
    expect_floats(
        convert("sitofp", "i64", "f32", [-3, 2**60 + 2**36 + 1]), [-3, 2**60 + 2**37], "f32"
    )
    expect_floats(convert("uitofp", "i8", "f32", [-1, 5]), [255, 5], "f32")
    expect_floats(convert("sitofp", "i1", "f64", [-1, 0]), [-1, 0], "f64")
    expect_floats(convert("sitofp", "i32", "bf16", [257, -3]), [256, -3], "bf16")
    expect_floats(convert("truncf", "f64", "f16", [0.1, 1e9]), [0.1, math.inf], "f16")
    expect_floats(convert("extf", "bf16", "f32", [1.5, -0.0]), [1.5, -0.0], "f32")
    expect_integers(convert("fptosi", "f32", "i8", [-128.5, -1.9, 127.9]), [-128, -1, 127], "i8")
    expect_integers(convert("fptosi", "f64", "i64", [-(2.0**63), 2.5]), [-(2**63), 2], "i64")
    expect_integers(
        convert("fptoui", "f64", "i64", [2.0**63 + 2048, 0.5]), [2**63 + 2048, 0], "i64"
    )
    expect_integers(convert("bitcast", "f32", "i32", [1.0, -0.0]), [0x3F800000, 2**31], "i32")
    expect_floats(convert("bitcast", "i16", "bf16", [0x3FC0]), [1.5], "bf16")
