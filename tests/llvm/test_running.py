"""Memory, poison, calls and control flow in the llvm dialect. Each fault has its sound neighbour."""

import ctypes
import re

import numpy as np
import pytest

from xdsl_verify.executor import CheckFailure, UnsupportedOp, load
from xdsl_verify.frontend import parse

PRELUDE = """
llvm.func @malloc(i64) -> !llvm.ptr
llvm.func @calloc(i64, i64) -> !llvm.ptr
llvm.func @realloc(!llvm.ptr, i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)
llvm.mlir.global internal constant @table(dense<[1, 2, 3, 4]> : tensor<4xi32>) : !llvm.array<4 x i32>
llvm.mlir.global internal @counter(5 : i32) : i32
llvm.func internal @local() -> !llvm.ptr {
  %one = llvm.mlir.constant(1 : i32) : i32
  %p = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.store %one, %p : i32, !llvm.ptr
  llvm.return %p : !llvm.ptr
}
"""
SHORT = {
    r"gep (.*?)(%\w+)\[(%\w+)\] (\w+)": r"llvm.getelementptr \1\2[\3] : (!llvm.ptr, i64) -> !llvm.ptr, \4",
    r"= load (%\w+)": r"= llvm.load \1 : !llvm.ptr -> i32",
    r"\bput (%\w+)": r"llvm.store %seven, \1 : i32, !llvm.ptr",
    r"= zeros": "= llvm.call @calloc(%four, %four) : (i64, i64) -> !llvm.ptr",
    r"\bfree (%\w+)": r"llvm.call @free(\1) : (!llvm.ptr) -> ()",
    r"= either (%\w+) (%\w+)": r"= llvm.select %is_zero, \1, \2 : i1, !llvm.ptr",
}


def program(body, **options):
    """`%p` points to four zeros on the heap. The body defines `%r`, in the words of `SHORT`."""
    body = f"%p = zeros; {body}".replace("; ", "\n")
    for pattern, replacement in SHORT.items():
        body = re.sub(pattern, replacement, body)
    text = f"""{PRELUDE} llvm.func @main(%i: i64) -> i32 {{
      %zero = llvm.mlir.constant(0) : i64
      %four = llvm.mlir.constant(4) : i64
      %seven = llvm.mlir.constant(7 : i32) : i32
      %is_zero = llvm.icmp "eq" %i, %zero : i64
      %null = llvm.mlir.zero : !llvm.ptr
      {body}
      llvm.return %r : i32
    }}"""
    return load(parse(text), **options)


FAULTS = {
    "past the end": (
        "%q = gep %p[%i] i32; put %q; %r = load %q",
        3,
        7,
        4,
        "llvm.store: out-of-bounds",
    ),
    "before the start": ("%q = gep %p[%i] i32; %r = load %q", 0, 0, -1, "llvm.load: out-of-bounds"),
    "partly outside": ("%q = gep %p[%i] i8; %r = load %q", 12, 0, 13, "out-of-bounds"),
    "into another allocation": (
        "%o = zeros; %a = llvm.ptrtoint %p : !llvm.ptr to i64; %b = llvm.ptrtoint %o : !llvm.ptr to i64; "
        "%d = llvm.sub %b, %a : i64; %e = llvm.mul %d, %i : i64; %q = gep %p[%e] i8; %r = load %q",
        *(0, 0, 1, "out-of-bounds"),
    ),
    "through an integer and memory": (
        "%a = llvm.ptrtoint %p : !llvm.ptr to i64; %b = llvm.add %a, %i : i64; %m = zeros; "
        "llvm.store %b, %m : i64, !llvm.ptr; %q = llvm.load %m : !llvm.ptr -> !llvm.ptr; %r = load %q",
        *(12, 0, 16, "out-of-bounds"),
    ),
    "null": ("%q = either %p %null; %r = load %q", 0, 0, 1, "the pointer is null"),
    "after free": (
        "put %p; %q = either %null %p; free %q; %r = load %p",
        0,
        7,
        1,
        "use after dealloc",
    ),
    "after realloc": (
        "put %p; %n = llvm.call @realloc(%p, %four) : (!llvm.ptr, i64) -> !llvm.ptr; %q = either %n %p; %r = load %q",
        *(0, 7, 1, "use after dealloc"),
    ),
    "freed twice": (
        "%r = load %p; %q = either %null %p; free %p; free %q",
        0,
        0,
        1,
        "deallocated twice",
    ),
    "freed in the middle": (
        "%r = load %p; %q = gep %p[%i] i8; free %q",
        0,
        0,
        1,
        "not the start of an allocation",
    ),
    "a freed global": (
        "%g = llvm.mlir.addressof @counter : !llvm.ptr; %r = load %g; %q = either %p %g; free %q",
        *(0, 5, 1, "is a global or lives on the stack"),
    ),
    "a returned alloca": (
        "%l = llvm.call @local() : () -> !llvm.ptr; %q = either %p %l; %r = load %q",
        *(0, 0, 1, "on the stack, until here"),
    ),
    "after stackrestore": (
        "%s = llvm.intr.stacksave : !llvm.ptr; %l = llvm.alloca %four x i32 : (i64) -> !llvm.ptr; "
        "%q = either %p %l; put %q; llvm.intr.stackrestore %s : !llvm.ptr; %r = load %q",
        *(0, 7, 1, "use after dealloc"),
    ),
    "a constant": (
        "%g = llvm.mlir.addressof @table : !llvm.ptr; %q = either %p %g; put %q; %r = load %g",
        *(0, 1, 1, "read-only"),
    ),
    "one byte unwritten": (
        "%m = llvm.alloca %four x i32 : (i64) -> !llvm.ptr; put %m; %q = gep %m[%i] i8; %r = load %q",
        *(0, 7, 1, "it comes from this llvm.alloca"),
    ),
    "copied unwritten": (
        "%m = llvm.call @malloc(%four) : (i64) -> !llvm.ptr; "
        '"llvm.intr.memcpy"(%p, %m, %i) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> (); %r = load %p',
        *(0, 0, 1, "uninitialized"),
    ),
    "overlapping": (
        '%q = gep %p[%i] i8; "llvm.intr.memcpy"(%p, %q, %four) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> (); %r = load %p',
        *(4, 0, 3, "overlap"),
    ),
    "misaligned": (
        "%q = gep %p[%i] i8; %r = llvm.load %q {alignment = 4} : !llvm.ptr -> i32",
        *(4, 0, 6, "2 bytes past a multiple of 4"),
    ),
    "inbounds and back": (
        "%q = gep inbounds %p[%i] i32; %n = llvm.sub %zero, %i : i64; %s = gep %q[%n] i32; %r = load %s",
        *(4, 0, 5, "llvm.getelementptr made it"),
    ),
    "inbounds from outside": (
        "%q = gep %p[%i] i32; %n = llvm.sub %zero, %i : i64; %s = gep inbounds %q[%n] i32; %r = load %s",
        *(4, 0, 5, "llvm.getelementptr made it"),
    ),
    "inbounds as a value": (
        '%q = gep inbounds %p[%i] i8; %e = llvm.icmp "ugt" %q, %p : !llvm.ptr; %r = llvm.zext %e : i1 to i32',
        *(16, 1, 17, "llvm.getelementptr made it"),
    ),
    "nuw downwards": (
        "%q = gep %p[%four] i8; %s = gep nuw %q[%i] i32; %r = load %s",
        0,
        0,
        -1,
        "poison",
    ),
    "nsw": (
        "%r = llvm.trunc %i overflow<nsw> : i64 to i32",
        2**31 - 1,
        2**31 - 1,
        2**31,
        "llvm.trunc made it",
    ),
    "exact": (
        "%d = llvm.sdiv exact %i, %four : i64; %r = llvm.trunc %d : i64 to i32",
        8,
        2,
        9,
        "not exact",
    ),
    "disjoint": (
        "%d = llvm.or disjoint %i, %four : i64; %r = llvm.trunc %d : i64 to i32",
        3,
        7,
        5,
        "llvm.or made it",
    ),
    "nneg": (
        "%b = llvm.trunc %i : i64 to i8; %r = llvm.zext nneg %b : i8 to i32",
        127,
        127,
        128,
        "llvm.zext made it",
    ),
    "a divisor": (
        "%d = llvm.udiv %four, %i : i64; %r = llvm.trunc %d : i64 to i32",
        1,
        4,
        0,
        "llvm.udiv: division by zero",
    ),
    "frozen or not": (
        "%x = llvm.mlir.poison : i32; %f = llvm.freeze %x : i32; %s = llvm.select %is_zero, %f, %x : i1, i32; %r = llvm.sub %s, %f : i32",
        *(0, 0, 1, "llvm.mlir.poison made it"),
    ),
    "undef": (
        "%x = llvm.mlir.undef : i32; %r = llvm.select %is_zero, %seven, %x : i1, i32",
        0,
        7,
        1,
        "llvm.mlir.undef",
    ),
    "assumed": (
        "llvm.intr.assume %is_zero : i1; %r = load %p",
        0,
        0,
        1,
        "what is assumed does not hold",
    ),
    "unreachable": (
        "llvm.cond_br %is_zero, ^a, ^b; ^b:; llvm.unreachable; ^a:; %r = load %p",
        0,
        0,
        1,
        "llvm.unreachable",
    ),
    "no function": (
        "%f = llvm.mlir.addressof @malloc : !llvm.ptr; %g = either %f %p; "
        "%m = llvm.call %g(%four) : !llvm.ptr, (i64) -> !llvm.ptr; put %m; %r = load %m",
        *(0, 7, 1, "not to a function of this type"),
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_and_its_neighbour_runs(name):
    body, good, result, bad, words = FAULTS[name]
    main = program(body)["main"]
    assert main(good) == result
    with pytest.raises(CheckFailure, match=words):
        main(bad)


def test_a_global_lasts_until_the_program_is_reset():
    counting = program(
        "%g = llvm.mlir.addressof @counter : !llvm.ptr; %r = llvm.atomicrmw add %g, %seven monotonic : !llvm.ptr, i32"
    )
    assert [counting["main"](0), counting["main"](0)] == [5, 12]
    counting.reset()
    assert counting["main"](0) == 5


@pytest.mark.parametrize(
    "initial",
    [
        "(0 : i8) : i8",
        "(dense<0> : tensor<1xi8>) : !llvm.array<1 x i8>",
        '("\\00")',
        "(#llvm.zero) : i8",
    ],
)
def test_a_global_of_zero_is_initialized(initial):
    text = f"""llvm.mlir.global private constant @g{initial}
    llvm.func @main() -> i8 {{
      %p = llvm.mlir.addressof @g : !llvm.ptr
      %x = llvm.load %p : !llvm.ptr -> i8
      llvm.return %x : i8
    }}"""
    assert load(parse(text))["main"]() == 0


def test_globals_hold_pointers_and_constructors_run_once():
    main = load(
        parse("""
    llvm.mlir.global internal @n(1 : i32) : i32
    llvm.mlir.global internal @pair() : !llvm.struct<(i8, ptr)> {
      %0 = llvm.mlir.zero : !llvm.struct<(i8, ptr)>
      %1 = llvm.mlir.addressof @n : !llvm.ptr
      %2 = llvm.insertvalue %1, %0[1] : !llvm.struct<(i8, ptr)>
      llvm.return %2 : !llvm.struct<(i8, ptr)>
    }
    llvm.mlir.global_ctors ctors = [@double], priorities = [0 : i32], data = [#llvm.zero]
    llvm.func internal @double() {
      %p = llvm.mlir.addressof @n : !llvm.ptr
      %x = llvm.load %p : !llvm.ptr -> i32
      %y = llvm.add %x, %x : i32
      llvm.store %y, %p : i32, !llvm.ptr
      llvm.return
    }
    llvm.func @main() -> i32 {
      %g = llvm.mlir.addressof @pair : !llvm.ptr
      %m = llvm.getelementptr %g[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, ptr)>
      %p = llvm.load %m : !llvm.ptr -> !llvm.ptr
      %x = llvm.load %p : !llvm.ptr -> i32
      llvm.return %x : i32
    }""")
    )["main"]
    assert [main(), main()] == [2, 2]


def printing(template, type):
    return load(
        parse(f"""llvm.mlir.global internal constant @format("{template}\\00")
        llvm.func @printf(!llvm.ptr, ...) -> i32
        llvm.func @main(%x: {type}) -> i32 {{
          %f = llvm.mlir.addressof @format : !llvm.ptr
          %n = llvm.call @printf(%f, %x, %f) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, {type}, !llvm.ptr) -> i32
          llvm.return %n : i32
        }}""")
    )["main"]


@pytest.mark.parametrize(
    ("template", "type", "values"),
    [
        *(
            (each, "i32", (0, -42, 300))
            for each in ("%d%%", "%+06d", "%-5u|", "%#x", "%#.4o", "%hhd %.3s")
        ),
        ("%ld", "i64", (-(2**40),)),
        *(
            (each, "f64", (-0.0, 1e-5, 1234.5678, -np.inf))
            for each in ("%f", "%08.2e", "%g", "%#G")
        ),
    ],
)
def test_printf_writes_what_the_c_library_writes(template, type, values, capsys):
    main, text = printing(template, type), ctypes.create_string_buffer(100)
    as_c = {"i32": ctypes.c_int32, "i64": ctypes.c_int64, "f64": ctypes.c_double}[type]
    for value in values:
        count = ctypes.CDLL(None).snprintf(
            text, 100, template.encode(), as_c(value), template.encode()
        )
        assert (main(value), capsys.readouterr().out) == (count, text.value.decode())


def test_printf_with_the_wrong_arguments_is_a_fault():
    with pytest.raises(CheckFailure, match="do not fit the format"):
        printing("%f", "i32")(1)


SUM = """llvm.func @sum(%p: !llvm.ptr, %n: i64) -> f32 {
  %zero = llvm.mlir.constant(0) : i64
  %one = llvm.mlir.constant(1) : i64
  %start = llvm.mlir.constant(0.0 : f32) : f32
  llvm.br ^test(%zero, %start : i64, f32)
^test(%i: i64, %total: f32):
  %more = llvm.icmp "slt" %i, %n : i64
  llvm.cond_br %more, ^body, ^end
^body:
  %q = llvm.getelementptr inbounds %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
  %x = llvm.load %q : !llvm.ptr -> f32
  %sum = llvm.fadd %total, %x : f32
  %next = llvm.add %i, %one overflow<nsw, nuw> : i64
  llvm.br ^test(%next, %sum : i64, f32)
^end:
  llvm.return %total : f32
}"""


EARLY_EXIT = """%is_negative = llvm.fcmp "olt" %x, %start : f32
  llvm.cond_br %is_negative, ^early, ^rest
^early:
  llvm.return %x : f32
^rest:
  %sum ="""


@pytest.mark.parametrize(
    "text", [SUM, SUM.replace("%sum =", EARLY_EXIT)], ids=["counted", "two exits"]
)
def test_a_loop_is_compiled_with_its_checks(text):
    pytest.importorskip("numba")
    loaded = load(parse(text), jit=True)
    assert "def nest" in loaded.source
    assert loaded["sum"](np.arange(100, dtype=np.float32), 100) == 4950
    with pytest.raises(CheckFailure, match=r"llvm\.load: out-of-bounds access: index 100"):
        loaded["sum"](np.arange(100, dtype=np.float32), 101)


def test_an_op_without_a_meaning_stops_only_its_own_function():
    loaded = load(
        parse(
            """llvm.func @good() { llvm.return }
            llvm.func @bad() {
              "llvm.inline_asm"() <{asm_string = "nop", constraints = ""}> : () -> ()
              llvm.return
            }""",
            allow_unregistered=True,
        )
    )
    assert loaded["good"]() is None
    with pytest.raises(UnsupportedOp, match=r":3:.*cannot run llvm\.inline_asm"):
        loaded["bad"]
