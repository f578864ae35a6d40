"""`load`: arguments, failures, limits, and what a program prints."""

import pickle
import re
import sys

import numpy as np
import pytest

from programs import after_pass, compiled, failure_of, function
from support import MLIR_BIN, MLIR_RUNNER, ROOT, mlir_opt, needs_mlir, output_of
from xdsl_verify.executor import (
    ArgumentError,
    CheckFailure,
    ExecutionError,
    MalformedProgram,
    UnsupportedOp,
    load,
)
from xdsl_verify.executor.codegen.numba import tiers
from xdsl_verify.frontend import parse

SUM = ROOT / "examples/sum.mlir"
T, M = "tensor<?xi64>", "memref<?xi64>"


def test_a_failure_says_where_and_why():
    failure = failure_of(load(SUM)["main"], np.array([3, 1, 4]), 4)
    assert (failure.op_name, failure.kind, failure.reason) == (
        "tensor.extract",
        "bounds",
        "out-of-bounds access",
    )
    assert failure.values == {"index": 3, "dimension": 0, "size": 3}
    assert str(failure.location) == f"{SUM}:7:14"
    frames = [(frame.function, frame.location.line, frame.loops) for frame in failure.stack]
    assert frames == [("sum", 7, (("%i", 3),)), ("main", 15, ())]
    assert str(pickle.loads(pickle.dumps(failure))) == str(failure)


def test_a_failure_shows_the_line_of_the_users_model():
    text = function(f"%t: {T}, %i: index", f'%r = tensor.extract %t[%i] : {T} loc("model.py":12:4)')
    assert "model.py:12:4: note: the op comes from here" in str(failure_of(compiled(text), [], 0))


def test_a_programs_own_assert():
    run = compiled(function("%c: i1", 'cf.assert %c, "größe {0} \\"x\\""'))
    assert failure_of(run, True) is None
    failure = failure_of(run, False)
    assert (failure.op_name, failure.kind, failure.reason) == (
        "cf.assert",
        "assert",
        'größe {0} "x"',
    )


def test_a_module_is_left_unchanged():
    module = parse(SUM.read_text())
    before = str(module)
    assert load(module)["main"]([1, 2], 2) == 3
    assert str(module) == before


@pytest.mark.parametrize(
    ("type", "good", "bad", "complaint"),
    [
        ("tensor<?xf32>", np.zeros(2, ">f4"), np.zeros(2), "dtype float64, expected float32"),
        ("tensor<?xi8>", [1, 255], [1, 256], "256 does not fit in 8 bits"),
        ("tensor<?xi64>", [1], [[1]], "rank 2"),
        (
            "tensor<?x2xi64>",
            np.zeros((1, 2), int),
            np.zeros((2, 1), int),
            "size 1 in dimension 1, expected 2",
        ),
        ("index", -(2**63), -(2**63) - 1, "does not fit"),
        ("i32", np.int64(3), 3.0, "float, expected an integer"),
        ("i32", np.array(3), np.array([3]), "expected a scalar"),
        ("f32", 3, "3", "str, expected a number"),
        (M, np.arange(4), np.arange(4)[::2], "not C-contiguous"),
        (M, np.arange(4), [0, 1], "a NumPy array"),
        (
            "memref<?xi64, strided<[2]>>",
            np.arange(4)[::2],
            np.arange(4),
            "stride 1 in dimension 0, expected 2",
        ),
    ],
)
def test_arguments(type, good, bad, complaint):
    run = compiled(function(f"%a: {type}", ""))
    assert run(good) is None
    with pytest.raises(ArgumentError, match=f"argument 0 of @main .*{complaint}"):
        run(bad)
    with pytest.raises(ArgumentError, match="takes 1 argument"):
        run(good, good)


def test_finding_a_function():
    program = load(parse("func.func @a() { return }\nfunc.func private @b() { return }"))
    assert (program.entry().name, list(program)) == ("a", ["a", "b"])
    with pytest.raises(ArgumentError, match=r"no function @c .* has @a, @b"):
        program["c"]
    with pytest.raises(ArgumentError, match="cannot tell"):
        load(parse("func.func @a() { return }\nfunc.func @b() { return }")).entry()


def test_what_cannot_be_loaded():
    with pytest.raises(MalformedProgram, match="2:6"):
        compiled(function(f"%t: {T}", f"%r = tensor.extract %t[] : {T}"))
    with pytest.raises(ValueError, match="no kind of check"):
        load(SUM, skip=["bound"])
    odd = 'func.func @odd() { "x.y"() : () -> ()\nreturn }'
    with pytest.raises(UnsupportedOp, match=r"cannot run x\.y"):
        load(parse(odd, allow_unregistered=True))
    program = load(
        parse(
            odd + function("", "") + "func.func @f() { call @odd() : () -> ()\nreturn }",
            allow_unregistered=True,
        )
    )
    assert program["main"]() is None
    with pytest.raises(UnsupportedOp, match=r"cannot run x\.y"):
        program["f"]


def test_keeping_going_reports_all_checks_of_an_op_and_yields_zeros():
    failures = []
    body = (
        "%s = tensor.extract_slice %t[%i, 0] [2, %i] [1, 1] : tensor<?x?xi64> to tensor<2x?xi64>\n"
        "%u = tensor.cast %s : tensor<2x?xi64> to tensor<*xi64>\n"
        "%r = tensor.cast %u : tensor<*xi64> to tensor<3xi64>"
    )
    run = compiled(
        function("%t: tensor<?x?xi64>, %i: index", body, "tensor<3xi64>"),
        on_failure=failures.append,
    )
    assert run(np.ones((2, 2), int), 3).tolist() == [0, 0, 0]
    assert [failure.reason for failure in failures] == [
        "offset 0 is out-of-bounds",
        "extract_slice runs out-of-bounds along dimension 0",
        "extract_slice runs out-of-bounds along dimension 1",
        "rank mismatch",
    ]


def test_a_failed_store_writes_nothing_and_a_callbacks_error_passes_through():
    text, memory = (
        function(f"%m: {M}, %i: index, %x: i64", f"memref.store %x, %m[%i] : {M}"),
        np.zeros(2, int),
    )
    compiled(text, on_failure=lambda failure: None)(memory, -1, 5)
    assert memory.tolist() == [0, 0]
    with pytest.raises(ZeroDivisionError):
        compiled(text, on_failure=lambda failure: 1 / 0)(memory, -1, 5)


def test_skipping_a_kind_leaves_the_others():
    text = function(
        f"%t: {T}, %i: index, %n: index",
        f"%r = tensor.extract_slice %t[%i] [%n] [1] : {T} to {T}",
        T,
    )
    assert "--skip empty-slice" in str(failure_of(compiled(text), [1, 2], 3, 0))
    lenient = compiled(text, skip=["empty-slice"])
    assert lenient([1, 2], 3, 0).size == 0
    assert failure_of(lenient, [1, 2], 3, 1).kind == "bounds"


@pytest.mark.parametrize("jit", [False, True])
def test_a_fault_without_its_check_is_still_an_error(jit):
    run = load(SUM, skip=["bounds"], jit=jit)["main"]
    assert run([1, 2], 2) == 3
    with pytest.raises(ExecutionError, match="cannot go on"):
        run([1, 2], 3)


@pytest.mark.parametrize("skip", [(), ("bounds",)])
def test_a_view_cannot_leave_its_buffer(skip):
    view = "memref<2xi64, strided<[?], offset: ?>>"
    body = f"%r = memref.reinterpret_cast %m to offset: [%i], sizes: [2], strides: [%j] : {M} to {view}"
    run, middle = (
        compiled(function(f"%m: {M}, %i: index, %j: index", body, view), skip=skip),
        np.arange(9)[3:6],
    )
    assert run(middle, 2, -2).tolist() == [5, 3]
    for offset, stride in [(2, 1), (1, -2), (0, 2**61), (-(2**63), 0)]:
        with pytest.raises(ExecutionError, match="returns a view that reaches outside its buffer"):
            run(middle, offset, stride)


@pytest.mark.parametrize("op", [f"tensor.empty(%n) : {T}", f"memref.alloc(%n) : {M}"])
def test_the_allocation_limit(op):
    text = function("%n: index", f"%r = {op}")
    assert compiled(text, max_allocation=80)(10) is None
    with pytest.raises(ExecutionError, match="needs 88 bytes"):
        compiled(text, max_allocation=80)(11)
    with pytest.raises(ExecutionError, match="max_allocation"):
        compiled(text)(2**60 - 1)
    with pytest.raises(CheckFailure, match="allocation size overflows"):
        compiled(text)(2**60)


@pytest.mark.parametrize("jit", [False, True])
def test_a_hundred_nested_loops(jit):
    loops = "".join(f"scf.for %i{k} = %c0 to %c1 step %c1 {{\n" for k in range(100))
    constants = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
    run = compiled(
        function(
            f"%m: {M}, %x: i64", f"{constants}{loops}memref.store %x, %m[%i57] : {M}\n{'}' * 100}"
        ),
        jit=jit,
    )
    memory = np.zeros(1, int)
    run(memory, 7)
    assert memory[0] == 7
    assert len(failure_of(run, memory[:0], 7).stack[0].loops) == 100


def test_recursion():
    body = """%c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %done = arith.cmpi eq, %n, %c0 : index
      %r = scf.if %done -> index {
        scf.yield %c0 : index
      } else {
        %less = arith.subi %n, %c1 : index
        %sum = func.call @main(%less) : (index) -> index
        %more = arith.addi %sum, %n : index
        scf.yield %more : index
      }"""
    run, limit = compiled(function("%n: index", body, "index")), sys.getrecursionlimit()
    assert run(20_000) == 20_000 * 20_001 // 2
    with pytest.raises(ExecutionError, match="calls are nested more than"):
        run(-1)
    assert sys.getrecursionlimit() == limit


def test_external_functions():
    text = f"func.func private @twice({T}, {M}) -> {T}\n"
    text += function(f"%t: {T}, %m: {M}", f"%r = func.call @twice(%t, %m) : ({T}, {M}) -> {T}", T)

    def twice(tensor, memory):
        tensor *= 2
        memory[:] = 9
        return tensor

    tensor, memory = np.array([1, 2]), np.zeros(1, int)
    assert compiled(text, externals={"twice": twice})(tensor, memory).tolist() == [2, 4]
    assert (tensor.tolist(), memory.tolist()) == ([1, 2], [9])
    with pytest.raises(ExecutionError, match="@twice returned a wrong result: got dtype float64"):
        compiled(text, externals={"twice": lambda *_: np.ones(1)})(tensor, memory)
    with pytest.raises(UnsupportedOp, match="@twice has no body"):
        compiled(text)


def test_text_from_the_ir_never_becomes_code(capsys):
    evil = "\\22); raise SystemExit #\\0Aimport os"
    text = f"""func.func @"{evil}"(%np: i1) {{
      %class = arith.xori %np, %np : i1
      vector.print str "{evil}"
      cf.assert %class, "{evil}"
      return
    }}"""
    program = load(parse(text, '"""\nraise SystemExit'))
    assert (
        failure_of(program.entry(), True).reason
        == '"); raise SystemExit #\nimport os'
        == capsys.readouterr().out
    )
    assert "import os" not in program.source
    assert "raise SystemExit" not in program.source


def test_only_a_long_run_is_compiled(monkeypatch):
    compiled_nests = []
    monkeypatch.setattr(tiers.Nest, "_compile", lambda nest: compiled_nests.append(nest))
    run = load(SUM)["main"]
    assert (run(np.ones(1000, int), 1000), compiled_nests) == (1000, [])
    assert (run(np.ones(1_100_000, int), 1_100_000), len(compiled_nests)) == (1_100_000, 1)


def test_a_long_run_without_numba(monkeypatch):
    monkeypatch.setitem(sys.modules, "xdsl_verify.executor.codegen.numba.compilation", None)
    monkeypatch.setattr(tiers, "_WORTH_COMPILING", 10)
    assert load(SUM)["main"](np.ones(100, int), 100) == 100


@needs_mlir
def test_printing_is_mlir_runners(capsys):
    text = """
      memref.global constant @g : memref<2x2x2xf32> = dense<[[[1.5, -2.0], [1.0e-7, 3.0e9]], [[0.1, 6.0], [7.0, 8.0]]]>
      func.func private @printMemrefF32(memref<*xf32>)
      func.func @main() {
        %c0 = arith.constant 0 : index
        %pad = arith.constant -1.0 : f32
        %true = arith.constant true
        %g = memref.get_global @g : memref<2x2x2xf32>
        %row = memref.subview %g[1, 0, 1] [1, 2, 1] [1, 1, 1] : memref<2x2x2xf32> to memref<2xf32, strided<[2], offset: 5>>
        %u = memref.cast %g : memref<2x2x2xf32> to memref<*xf32>
        %v = memref.cast %row : memref<2xf32, strided<[2], offset: 5>> to memref<*xf32>
        call @printMemrefF32(%u) : (memref<*xf32>) -> ()
        call @printMemrefF32(%v) : (memref<*xf32>) -> ()
        %lanes = vector.transfer_read %g[%c0, %c0, %c0], %pad : memref<2x2x2xf32>, vector<2x3xf32>
        vector.print %lanes : vector<2x3xf32>
        vector.print %true : i1
        %all = arith.constant -1 : index
        %nan = arith.constant 0xFFC00000 : f32
        vector.print %all : index
        vector.print %nan : f32
        vector.print %c0 : index punctuation <comma>
        return
      }"""
    passes = "convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts"
    libraries = ",".join(
        str(min((MLIR_BIN.parent / "lib").glob(f"libmlir_{name}_utils.so*")))
        for name in ("runner", "c_runner")
    )
    lowered = mlir_opt(text, f"--pass-pipeline=builtin.module({passes})")
    native = output_of(
        *MLIR_RUNNER,
        "--entry-point-result=void",
        f"--shared-libs={libraries}",
        stdin=lowered,
    )
    compiled(text)()
    assert re.sub("0x[0-9a-f]+", "", capsys.readouterr().out) == re.sub("0x[0-9a-f]+", "", native)


def test_an_external_function_keeps_no_hold_on_a_result_and_no_buffer_alive():
    scratch = np.zeros(1, np.int64)

    def count():
        scratch[0] += 1
        return scratch

    text = f"""
      func.func private @count() -> {T}
      func.func private @same({M}) -> {M}
      func.func @main(%free: i1) -> ({T}, {M}) {{
        %c1 = arith.constant 1 : index
        %first = call @count() : () -> {T}
        %second = call @count() : () -> {T}
        %m = memref.alloc(%c1) : {M}
        %n = call @same(%m) : ({M}) -> {M}
        scf.if %free {{ memref.dealloc %m : {M} }}
        return %first, %n : {T}, {M}
      }}"""
    run = compiled(text, externals={"count": count, "same": lambda array: array})
    assert run(False)[0].tolist() == [1]
    failure = failure_of(run, True)
    assert (failure.kind, failure.reason) == ("lifetime", "result 1 is deallocated")


@pytest.mark.parametrize(
    ("type", "good", "bad", "complaint"),
    [
        ("tensor<2xi4>", np.int8([-8, 7]), np.int8([0, 8]), "the element 8, expected -8 to 7"),
        ("tensor<?x?xi8>", [[1], [2]], [[1], [2, 3]], "its rows differ in length"),
        ("f64", 10**308, 10**309, "too large"),
    ],
)
def test_values_that_a_type_cannot_hold(type, good, bad, complaint):
    run = compiled(function(f"%r: {type}", "", type))
    np.testing.assert_array_equal(run(good), np.array(good, float))
    with pytest.raises(ArgumentError, match=complaint):
        run(bad)


def test_a_lowered_parallel_insert_keeps_going():
    body = f"""%p = arith.constant dense<1> : tensor<1xi64>
      %r = scf.forall (%i) in (3) shared_outs(%o = %t) -> {T} {{
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %p into %o[%i] [1] [1] : tensor<1xi64> into {T}
        }}
      }}"""
    failures, text = [], str(after_pass(function(f"%t: {T}", body, T), keep_going=True))
    run = compiled(text, checks=False, on_failure=failures.append)
    assert (run([0, 0, 0]).tolist(), failures) == ([1, 1, 1], [])
    assert run([0, 0]).tolist() == [1, 1]
    assert {failure.stack[0].loops for failure in failures} == {(("%i", 2),)}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "%s = memref.alloca() : memref<1xindex>\nbufferization.dealloc (%s : memref<1xindex>) if (%bad)",
            "buffer is a global or lives on the stack",
        ),
        (
            f"""%s = memref.alloc() : memref<1xindex>
            %c0 = arith.constant 0 : index
            memref.store %c0, %s[%c0] : memref<1xindex>
            scf.if %bad {{ memref.dealloc %s : memref<1xindex> }}
            %v = memref.reshape %m(%s) : ({M}, memref<1xindex>) -> {M}""",
            "use after dealloc",
        ),
    ],
)
def test_lifetimes_of_conditional_deallocs_and_of_shapes(body, reason):
    run = compiled(function(f"%m: {M}, %bad: i1", body))
    assert failure_of(run, np.zeros(0, int), False) is None
    assert failure_of(run, np.zeros(0, int), True).reason == reason
