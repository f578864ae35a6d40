"""Each arith, index, math and complex op gives the bits that `mlir-runner` gives.

One native program prints the results of a whole family of ops. Ours are computed on whole arrays
and on scalars.
"""

import os
from itertools import product
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest

from support import MLIR_BIN, MLIR_RUNNER, mlir_opt, needs_mlir, output_of
from xdsl_verify.executor import load
from xdsl_verify.frontend import parse

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
SMALL_FLOATS = {
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
DTYPES = {**FLOATS, **SMALL_FLOATS, "f8E8M0FNU": ml_dtypes.float8_e8m0fnu}
COMPLEX = {"complex<f32>": np.complex64, "complex<f64>": np.complex128}
IS_LONG = "EXAMPLES" in os.environ
INTEGERS = ["i1", "i5", "i8", "i16", "i33", "i64"] if IS_LONG else ["i5", "i64"]
TO_LLVM = [
    "--convert-linalg-to-loops",
    "--convert-scf-to-cf",
    "--convert-complex-to-standard",
    "--convert-math-to-funcs",
    "--convert-math-to-libm",
    "--convert-vector-to-llvm",
    "--convert-arith-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


class Case(NamedTuple):
    code: str
    """It gives `%r` from `%a`, `%b` and `%c`."""
    inputs: list[str]
    output: str
    rows: list[tuple]
    ulps: int = 0


def width(type):
    return 64 if type == "index" else int(type.lstrip("ibf"))


def signed(number, bits):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def dtype(type):
    if type in DTYPES | COMPLEX:
        return np.dtype((DTYPES | COMPLEX)[type])
    return np.dtype(
        bool if type == "i1" else f"i{max(1, 1 << (width(type) - 1).bit_length() >> 3)}"
    )


def samples(type):
    if type in COMPLEX:
        parts = [0.0, 0.5, -1.25, 3.0]
        return [*(complex(*pair) for pair in product(parts, parts)), 49, 0.1 - 0.7j]
    if type in FLOATS:
        info = ml_dtypes.finfo(FLOATS[type])
        edges = [info.max, info.tiny, info.smallest_subnormal, 1 + float(info.eps)]
        plain = [0.0, -0.0, 1, -1, 0.5, 2.5, -3.5, 0.1, -0.7, 100.3, np.inf, -np.inf, np.nan]
        return [float(FLOATS[type](number)) for number in (*plain, *edges)]
    bits = width(type)
    edges = [0, 1, 2, 3, -1, -2, -7, bits - 1, 2 ** (bits - 1), 2 ** (bits - 1) - 1]
    return sorted(
        {signed(n, bits) for n in (*edges, 0x5555555555555555, 2**24 + 1, 2**53 + 2**29 + 1)}
    )


def case(code, inputs, output, is_defined=lambda *row: True, ulps=0, rows=None):
    rows = rows or product(*map(samples, inputs))
    return Case(code, inputs, output, [row for row in rows if is_defined(*row)], ulps)


def integer_cases():
    for type in [*INTEGERS, "index"]:
        bits = width(type)

        def divides(a, b, bits=bits, is_index=type == "index"):
            # The lowering of index.ceildivs overflows near the least number.
            if is_index and abs(a) >= 2**63 - 1:
                return False
            return b != 0 and (a, b) != (-(2 ** (bits - 1)), -1)

        conditions = {
            "addi subi muli andi ori xori minsi maxsi minui maxui": lambda a, b: True,
            "divsi remsi divui remui ceildivsi ceildivui floordivsi": divides,
            "shli shrsi shrui": lambda a, b, bits=bits: 0 <= b < bits,
        }
        for names, is_defined in conditions.items():
            for name in names.split():
                code = f"%r = arith.{name} %a, %b : {type}"
                if type == "index":
                    code = f"%r = index.{name.removesuffix('i')} %a, %b"
                yield case(code, [type] * 2, type, is_defined)
        for predicate in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]:
            yield case(f"%r = arith.cmpi {predicate}, %a, %b : {type}", [type] * 2, "i1")
        if type == "index":
            continue
        for name in ("mulsi_extended", "mului_extended"):
            yield case(f"%l, %r = arith.{name} %a, %b : {type}", [type] * 2, type)
        yield case(f"%l, %r = arith.addui_extended %a, %b : {type}, i1", [type] * 2, "i1")
        for name in ("absi", "ctlz", "cttz", "ctpop"):
            yield case(f"%r = math.{name} %a : {type}", [type], type)
        if bits > 1:
            yield case(
                f"%r = math.ipowi %a, %b : {type}", [type] * 2, type, lambda a, b: a or b >= 0
            )


def cast_cases():
    def cast(name, source, target, *more, **options):
        return case(f"%r = {name} %a : {source} to {target}", [source], target, *more, **options)

    for source, target in product([*INTEGERS, "i1"], repeat=2):
        if width(source) < width(target):
            yield from (cast(f"arith.ext{sign}i", source, target) for sign in "su")
            yield cast("arith.trunci", target, source)
    for type in {*INTEGERS, "i1"}:
        for name in ("arith.index_cast", "arith.index_castui", "index.casts", "index.castu"):
            yield from (cast(name, type, "index"), cast(name, "index", type))
        half = 2.0 ** (width(type) - 1)
        for real in FLOATS:
            yield from (cast(f"arith.{sign}itofp", type, real) for sign in "su")
            yield cast("arith.fptosi", real, type, lambda a, half=half: -half <= np.trunc(a) < half)
            yield cast("arith.fptoui", real, type, lambda a, half=half: 0 <= np.trunc(a) < 2 * half)
    for narrow, wide in product(FLOATS, repeat=2):
        if width(narrow) < width(wide):
            yield cast("arith.extf", narrow, wide)
            tie = 1 + float(ml_dtypes.finfo(FLOATS[narrow]).eps) / 2
            # The runner rounds twice from f64 to bf16, where the op is defined to round once.
            above = np.finfo(np.float32 if narrow == "bf16" else FLOATS[wide]).eps
            near_a_tie = [tie, tie + float(above), 1e-7, 7e4]
            yield cast(
                "arith.truncf", wide, narrow, rows=[(n,) for n in samples(wide) + near_a_tie]
            )


def float_cases():
    for type in FLOATS:
        pair = [type] * 2
        for name in ["addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf"]:
            yield case(f"%r = arith.{name} %a, %b : {type}", pair, type)
        for name in ("maxnumf", "minnumf"):
            # Of two zeros, either may be chosen.
            yield case(f"%r = arith.{name} %a, %b : {type}", pair, type, lambda a, b: a or b)
        for predicate in [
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
        ]:
            if IS_LONG or type == "f32":
                yield case(f"%r = arith.cmpf {predicate}, %a, %b : {type}", pair, "i1")
        yield case(f"%r = arith.negf %a : {type}", [type], type)
        yield case(f"%r = math.copysign %a, %b : {type}", pair, type)
        for name in ["absf", "ceil", "floor", "trunc", "round", "roundeven", "sqrt"]:
            yield case(f"%r = math.{name} %a : {type}", [type], type)
        eps = float(ml_dtypes.finfo(FLOATS[type]).eps)
        parts = [1 + eps, eps / 2 - eps * eps / 2, -1, 0.0, -0.0, 1 - eps, np.inf]
        yield case(
            f"%r = math.fma %a, %b, %c : {type}", [type] * 3, type, rows=product(parts, repeat=3)
        )


def special_cases():
    """The runner is no oracle for `clampf` or for rounding modes: it gets both wrong."""
    for type in FLOATS:
        yield from (case(f"%r = math.{n} %a : {type}", [type], "i1") for n in ("isnan", "isfinite"))
        yield case(f"%r = math.rsqrt %a : {type}", [type], type, ulps=2)
    yield from (
        case(f"{r} = math.sincos %a : f32", ["f32"], "f32", ulps=4) for r in ("%r, %s", "%s, %r")
    )
    atomics = {
        "f32": "addf assign maximumf minimumf maxnumf minnumf",
        "i8": "addi maxs maxu mins minu ori andi xori",
    }
    for type, kinds in atomics.items():
        for kind in kinds.split():
            code = f"""%m = memref.alloca() : memref<{type}>
              memref.store %a, %m[] : memref<{type}>
              %old = memref.atomic_rmw {kind} %b, %m[] : ({type}, memref<{type}>) -> {type}
              %r = memref.load %m[] : memref<{type}>"""
            yield case(code, [type] * 2, type, lambda a, b: a or b)


def small_float_cases():
    numbers = [(n,) for n in (0.0, -0.0, 0.25, 0.3, 0.75, 1.25, 1.75, 2.5, -3.5, 5, 100, 465, 7e4)]
    pairs = list(product([-0.0, 1.5, -2, 6], [0.5, 3, -6]))
    for type in SMALL_FLOATS:
        yield case(f"%r = arith.truncf %a : f32 to {type}", ["f32"], type, rows=numbers)
        yield case(f"%r = arith.extf %a : {type} to f32", [type], "f32", rows=numbers)
        for name in ("addf", "mulf", "divf", "maximumf"):
            yield case(f"%r = arith.{name} %a, %b : {type}", [type] * 2, type, rows=pairs)


def scaling_cases():
    small, scale = "f4E2M1FN", "f8E8M0FNU"
    yield case(f"%r = arith.truncf %a : f32 to {scale}", ["f32"], scale)
    for type in (scale, "f32"):
        # No ties: MLIR's expansion rounds those away from zero.
        rows = list(product([0.3, 1, 2.6, -5.5, 100], [0.5, 1, 3.9, np.nan]))
        code = f"%r = arith.scaling_extf %a, %b : {small}, {type} to f32"
        yield case(code, [small, type], "f32", rows=rows)
        code = f"%r = arith.scaling_truncf %a, %b : f32, {type} to {small}"
        yield case(code, ["f32", type], small, lambda a, b: b == b, rows=rows)


def transcendental_cases():
    names = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p
        log2 sin sinh tan tanh"""
    for type in FLOATS if IS_LONG else ["bf16", "f32"]:
        for name in names.split():
            yield case(f"%r = math.{name} %a : {type}", [type], type, ulps=4)
        for name in ("atan2", "powf"):
            yield case(f"%r = math.{name} %a, %b : {type}", [type] * 2, type, ulps=4)
        rows = product([0.0, -0.0, 1.5, -0.75, np.inf, np.nan], [0, 1, 2, 3, -1, -2])
        yield case(f"%r = math.fpowi %a, %b : {type}, i32", [type, "i32"], type, ulps=2, rows=rows)


def complex_cases():
    def off_the_cuts(a, b):
        return all((a.real, a.imag, b.real, b.imag)) and a * a != -b * b

    for type in COMPLEX if IS_LONG else ["complex<f32>"]:
        pair, real = [type] * 2, type[8:-1]
        special = [0j, 1 + 2j, complex(np.inf, 1), complex(-0.0, 0), complex(np.nan, np.inf)]
        for name in ("add", "sub", "mul", "div"):
            yield case(f"%r = complex.{name} %a, %b : {type}", pair, type)
            yield case(
                f"%r = complex.{name} %a, %b : {type}", pair, type, rows=product(special, special)
            )
        for name in ("eq", "neq"):
            yield case(
                f"%r = complex.{name} %a, %b : {type}", pair, "i1", rows=product(special, special)
            )
        for name in [
            "neg",
            "conj",
            "cos",
            "exp",
            "expm1",
            "log",
            "log1p",
            "rsqrt",
            "sign",
            "sin",
            "sqrt",
            "tan",
            "tanh",
        ]:
            yield case(f"%r = complex.{name} %a : {type}", [type], type, ulps=16)
        for name in ("re", "im", "abs", "angle"):
            yield case(f"%r = complex.{name} %a : {type}", [type], real, ulps=2)
        for name in ("pow", "atan2"):
            yield case(f"%r = complex.{name} %a, %b : {type}", pair, type, off_the_cuts, ulps=64)
        rows = product(samples(type), [0, 1, 2, 3, -1])
        yield case(
            f"%r = complex.powi %a, %b : {type}, i32", [type, "i32"], type, ulps=64, rows=rows
        )
        yield case(f"%r = complex.create %a, %b : {type}", [real] * 2, type)


def columns(each):
    rows = zip(zip(*each.rows, strict=True), each.inputs, strict=True)
    with np.errstate(all="ignore"):
        return [np.array(column).astype(dtype(type)) for column, type in rows]


def kernel(number, each):
    """A function that applies the op to each element of its memrefs."""
    types = [*each.inputs, each.output]
    memrefs = [f"memref<{len(each.rows)}x{type}>" for type in types]
    maps = ", ".join(["affine_map<(d) -> (d)>"] * len(types))
    inputs = ", ".join(f"%m{n}" for n in range(len(each.inputs)))
    return f"""func.func @f{number}({", ".join(f"%m{n}: {t}" for n, t in enumerate(memrefs))}) {{
      linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
          ins({inputs} : {", ".join(memrefs[:-1])}) outs(%m{len(each.inputs)} : {memrefs[-1]}) {{
      ^bb0({", ".join(f"%{n}: {t}" for n, t in zip("abcd", types, strict=False))}):
        {each.code}
        linalg.yield %r : {each.output}
      }}
      return
    }}"""


def run_natively(cases, kernels, expansions):
    """Arguments and results are views of one buffer of bytes, which is printed at the end."""
    data, lines, places = bytearray(), [], []
    for number, each in enumerate(cases):
        arrays = [*columns(each), np.zeros(len(each.rows), dtype(each.output))]
        types = [*each.inputs, each.output]
        memrefs = [f"memref<{len(each.rows)}x{type}>" for type in types]
        for n, (array, type) in enumerate(zip(arrays, types, strict=True)):
            if array.dtype.kind == "i" and width(type) < 8 * array.itemsize:
                array = array & (1 << width(type)) - 1
            data += bytes(-len(data) % 16)
            start = len(data)
            data += array.tobytes()
            lines.append(f"%c{number}_{n} = arith.constant {start} : index")
            lines.append(
                f"%v{number}_{n} = memref.view %m[%c{number}_{n}][] : memref<?xi8> to {memrefs[n]}"
            )
        places.append(start)
        operands = ", ".join(f"%v{number}_{n}" for n in range(len(types)))
        lines.append(f"func.call @f{number}({operands}) : ({', '.join(memrefs)}) -> ()")
    whole = f"memref<{len(data)}xi8>"
    text = f"""{kernels}
    memref.global @data : {whole} = dense<"0x{data.hex()}"> {{alignment = 64}}
    func.func @main() {{
      %g = memref.get_global @data : {whole}
      %m = memref.cast %g : {whole} to memref<?xi8>
      {chr(10).join(lines)}
      linalg.map outs(%m : memref<?xi8>) (%byte: i8) {{
        vector.print %byte : i8
        linalg.yield %byte : i8
      }}
      return
    }}"""
    libraries = f"--shared-libs={MLIR_BIN.parent}/lib/libmlir_c_runner_utils.so"
    libraries += f",{MLIR_BIN.parent}/lib/libmlir_apfloat_wrappers.so"
    # MLIR's own expansions of expm1 and log1p lose digits, and libm lacks some other ops.
    own = [] if "math.log1p" in kernels else ["--convert-math-to-llvm=approximate-log1p=0"]
    lowered = mlir_opt(text, *expansions, *TO_LLVM[:4], *own, *TO_LLVM[4:])
    printed = output_of(*MLIR_RUNNER, "--entry-point-result=void", libraries, stdin=lowered)
    data = np.array(printed.split(), np.int8).tobytes()
    for each, start in zip(cases, places, strict=True):
        result = np.frombuffer(data, dtype(each.output), len(each.rows), start)
        if result.dtype.kind in "bi":
            words = result.view(f"i{result.itemsize}").tolist()
            result = np.array([signed(n, width(each.output)) for n in words]).astype(result.dtype)
        yield result


def differing(found, wanted, ulps):
    if wanted.dtype.kind in "bi":
        return found != wanted
    eps = float(ml_dtypes.finfo(wanted.dtype).eps)
    found, wanted = (each.astype(np.complex128) for each in (found, wanted))
    wrong = np.zeros(len(found), bool)
    for a, b in ((found.real, wanted.real), (found.imag, wanted.imag)):
        is_same = (a == b) & ((np.signbit(a) == np.signbit(b)) | (ulps > 0))
        is_near = np.isfinite(b) & (abs(a - b) < ulps * eps * abs(wanted))
        wrong |= ~(is_same | is_near | (np.isnan(a) & np.isnan(b)))
    return wrong


@needs_mlir
@pytest.mark.parametrize(
    ("family", "expansions"),
    [
        *((each, []) for each in (integer_cases, cast_cases, float_cases, special_cases)),
        *((each, []) for each in (transcendental_cases, complex_cases)),
        (small_float_cases, ["--convert-arith-to-apfloat"]),
        (scaling_cases, ["--arith-expand=include-f8e8m0=true include-f4e2m1=true"]),
    ],
)
def test_results_are_those_of_mlir_runner(family, expansions):
    cases = [each for each in family() if each.rows]
    kernels = "\n".join(kernel(number, each) for number, each in enumerate(cases))
    expected = list(run_natively(cases, kernels, expansions))
    complaints = []
    for way, text in (("arrays", kernels), ("scalars", mlir_opt(kernels, TO_LLVM[0]))):
        program = load(parse(text), checks=False, jit=False)
        for number, (each, wanted) in enumerate(zip(cases, expected, strict=True)):
            found = np.zeros_like(wanted)
            program[f"f{number}"](*columns(each), found)
            with np.errstate(all="ignore"):
                wrong = np.flatnonzero(differing(found, wanted, each.ulps))
            shown = [f"{each.rows[k]} gives {found[k]}, not {wanted[k]}" for k in wrong[:3]]
            complaints += [f"{way}: {each.code}: {len(wrong)}: {shown}"] if shown else []
    assert not complaints, "\n".join(complaints)
