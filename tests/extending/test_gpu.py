"""The `gpu` dialect on the CPU: results, races and barriers."""

import numpy as np
import pytest

from support import mlir_opt, needs_mlir
from xdsl_verify.compare import compare
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.executor.contracts import contract_of
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.check_at_entry import CheckAtEntryPass

SHARED = "memref<64xi32, #gpu.address_space<workgroup>>"


def kernel(body, threads=8, blocks=1):
    """`%v` is the thread's own element of `%m`, and `%r` is stored there."""
    return f"""func.func @main(%m: memref<?xi32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = arith.constant {threads} : index
      %b = arith.constant {blocks} : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %b, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) workgroup(%w: {SHARED}) {{
        %i = gpu.global_id x
        %v = memref.load %m[%i] : memref<?xi32>
        %one = arith.constant 1 : i32
        %width = arith.constant {min(threads, 32)} : i32
        {body}
        memref.store %r, %m[%i] : memref<?xi32>
        gpu.terminator
      }}
      return
    }}"""


def result_of(text, count):
    values = np.arange(1, count + 1, dtype=np.int32) ** 2
    expected = values.copy()
    load(parse(text))["main"](values)
    return values, expected


def failure_of(text, count=8):
    with pytest.raises(CheckFailure) as caught:
        result_of(text, count)
    return caught.value


REVERSE = f"""memref.store %v, %w[%tx] : {SHARED}
    BARRIER
    %last = arith.subi %sx, %c1 : index
    %other = arith.subi %last, %tx : index
    %r = memref.load %w[%other] : {SHARED}"""


@pytest.mark.parametrize("threads", [8, 64])
def test_a_barrier_orders_the_threads_of_a_block(threads):
    found, given = result_of(
        kernel(REVERSE.replace("BARRIER", "gpu.barrier"), threads, 2), 2 * threads
    )
    assert found.tolist() == given.reshape(2, -1)[:, ::-1].ravel().tolist()


@pytest.mark.parametrize("between", ["", "%s, %ok = gpu.shuffle xor %v, %one, %width : i32"])
def test_without_the_barrier_they_race(between):
    body = (
        REVERSE.replace("BARRIER", between).replace("%r =", "%unused =")
        + "\n%r = arith.addi %v, %v : i32"
    )
    assert failure_of(kernel(body, 64), 64).kind == "race"


def test_no_barrier_orders_two_blocks():
    body = """gpu.barrier
        %r = memref.load %m[%tx] : memref<?xi32>
        gpu.barrier"""
    assert failure_of(kernel(body, blocks=2), 16).kind == "race"
    found, given = result_of(kernel(body), 8)
    assert found.tolist() == given.tolist()


def test_a_barrier_that_only_some_threads_reach_fails():
    body = """%low = arith.cmpi ult, %tx, LIMIT : index
        scf.if %low {
          gpu.barrier
        }
        %r = arith.addi %v, %v : i32"""
    found, given = result_of(kernel(body.replace("LIMIT", "%n")), 8)
    assert found.tolist() == (2 * given).tolist()
    failure = failure_of(kernel(body.replace("LIMIT", "%c1")))
    assert (failure.kind, failure.op_name) == ("barrier", "gpu.barrier")


def test_workgroup_memory_starts_uninitialized():
    body = f"""%e = memref.load %w[%tx] : {SHARED}
        %at = arith.index_cast %e : i32 to index
        %r = memref.load %m[%at] : memref<?xi32>"""
    assert failure_of(kernel(body)).kind == "uninitialized"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = gpu.all_reduce add %v uniform {} : (i32) -> i32", lambda v: np.full(40, v.sum())),
        (
            "%r = gpu.all_reduce %v {^b(%p: i32, %q: i32):\n%x = arith.maxsi %p, %q : i32\ngpu.yield %x : i32} : (i32) -> i32",
            lambda v: np.full(40, v.max()),
        ),
        ("%r, %ok = gpu.shuffle xor %v, %one, %width : i32", lambda v: v[np.arange(40) ^ 1]),
        (
            "%r, %ok = gpu.shuffle idx %v, %one, %width : i32",
            lambda v: v[np.arange(40) // 32 * 32 + 1],
        ),
        (
            "%s, %ok = gpu.shuffle up %v, %one, %width : i32\n%r = arith.select %ok, %s, %v : i32",
            lambda v: v[np.arange(40) - (np.arange(40) % 32 > 0)],
        ),
        (
            "%r = gpu.subgroup_reduce add %v : (i32) -> i32",
            lambda v: np.repeat([v[:32].sum(), v[32:].sum()], [32, 8]),
        ),
        (
            "%r = gpu.subgroup_reduce add %v cluster(size = 2, stride = 2) : (i32) -> i32",
            lambda v: v + v[np.arange(40) ^ 2],
        ),
        ("%l = gpu.lane_id\n%r = arith.index_cast %l : index to i32", lambda v: np.arange(40) % 32),
    ],
)
def test_threads_exchange_values(body, expected):
    found, given = result_of(kernel(body, 40), 40)
    assert found.tolist() == expected(given).tolist()


OUTLINED = """module attributes {gpu.container_module} {
  gpu.module @device {
    func.func @position() -> index {
      %i = gpu.thread_id x
      return %i : index
    }
    gpu.func @twice(%m: memref<4xi32>) kernel {
      %i = func.call @position() : () -> index
      %v = memref.load %m[%i] : memref<4xi32>
      %r = arith.addi %v, %v : i32
      memref.store %r, %m[%i] : memref<4xi32>
      gpu.return
    }
  }
  func.func @main(%host: memref<4xi32>, %n: index) {
    %c1 = arith.constant 1 : index
    %t0 = gpu.wait async
    %m, %t1 = gpu.alloc async [%t0] () : memref<4xi32>
    %t2 = gpu.memcpy async [%t1] %m, %host : memref<4xi32>, memref<4xi32>
    %t3 = gpu.launch_func async [%t2] @device::@twice blocks in (%c1, %c1, %c1) threads in (%n, %c1, %c1) args(%m : memref<4xi32>)
    gpu.wait [%t3]
    gpu.memcpy %host, %m : memref<4xi32>, memref<4xi32>
    gpu.dealloc %m : memref<4xi32>
    return
  }
}"""


def test_an_outlined_kernel_runs_with_its_checks():
    main, values = load(parse(OUTLINED))["main"], np.array([1, 2, 3, 4], np.int32)
    main(values, 4)
    assert values.tolist() == [2, 4, 6, 8]
    with pytest.raises(CheckFailure) as caught:
        main(values, 5)
    assert (caught.value.op_name, caught.value.location.line) == ("memref.load", 9)


def test_a_kernel_that_nobody_launches_is_compared_too():
    alone = OUTLINED[: OUTLINED.index("  func.func @main")] + "}"
    assert compare(parse(alone), parse(alone), trials=20).verdict == "refines"
    wrong = parse(alone.replace("arith.addi", "arith.muli"))
    assert compare(parse(alone), wrong, trials=20).verdict == "miscompiled"


@needs_mlir
@pytest.mark.parametrize(
    "flags",
    [
        ["--gpu-kernel-outlining"],
        ["--gpu-kernel-outlining", "--gpu-async-region", "--mlir-print-op-generic"],
        ["--gpu-kernel-outlining", "--test-gpu-rewrite"],
    ],
)
def test_mlirs_own_lowering_of_a_reduction_gives_the_same(flags):
    text = kernel("%r = gpu.all_reduce add %v uniform {} : (i32) -> i32", 32)
    found, given = result_of(mlir_opt(text, *flags), 32)
    assert found.tolist() == [given.sum()] * 32


def test_a_report_names_the_block_and_the_thread():
    text = str(failure_of(kernel("%r = arith.addi %v, %v : i32", threads=4, blocks=2), count=6))
    assert "%thread_x = 2" in text
    assert "%block_x = 1" in text
    race = str(failure_of(kernel(REVERSE.replace("BARRIER", "") + "\ngpu.barrier")))
    assert "of gpu.launch" in race


UNIFORM = """%size = memref.dim %m, %c0 : memref<?xi32>
    %end = arith.addi %size, ID : index
    %r = scf.for %k = %c0 to %end step %c1 iter_args(%sum = %v) -> i32 {
      %is_first = arith.cmpi eq, %k, %c0 : index
      scf.if %is_first { gpu.barrier }
      scf.yield %sum : i32
    }"""


def open_checks_of(body):
    return [each.source.op_name for each in contract_of(parse(kernel(body, 2))).open]


def test_a_contract_leaves_a_barrier_open_unless_all_threads_reach_it():
    assert open_checks_of(UNIFORM.replace("ID", "%bx")) == []
    assert open_checks_of(UNIFORM.replace("ID", "%tx")) == ["gpu.barrier"]
    # Its operands are the same in all threads, and its result is not.
    ticket = """%ticket = memref.atomic_rmw addi %one, %m[%c0] : (i32, memref<?xi32>) -> i32
        %own = arith.index_cast %ticket : i32 to index
    """
    loaded = ticket + UNIFORM.replace("ID", "%own")
    assert "gpu.barrier" in open_checks_of(loaded)


@pytest.mark.parametrize("wait", ["gpu.barrier", "scf.for %k = %c0 to %n step %c1 { gpu.barrier }"])
def test_a_contract_allows_for_what_another_thread_stores(wait):
    body = f"""%zero = arith.constant 0 : i32
        %other = arith.subi %c1, %tx : index
        memref.store %one, %w[%tx] : {SHARED}
        {wait}
        memref.store %zero, %w[%other] : {SHARED}
        {wait}
        %divisor = memref.load %w[%tx] : {SHARED}
        %r = arith.divui %v, %divisor : i32"""
    assert failure_of(kernel(body, 2), 2).kind == "arithmetic"
    assert open_checks_of(body) == ["arith.divui"]


@pytest.mark.parametrize(
    ("wait", "stays"), [("gpu.barrier", True), ('"my.barrier"() : () -> ()', True), ("", False)]
)
def test_checking_at_the_entry_keeps_a_check_that_another_thread_may_break(wait, stays):
    body = f"""memref.store %one, %own[%tx] : memref<2xi32>
        {wait}
        %divisor = memref.load %own[%tx] : memref<2xi32>
        %r = arith.divui %v, %divisor : i32
        memref.store %v, %own[%c0] : memref<2xi32>"""
    text = kernel(body, 2).replace("gpu.launch", "%own = memref.alloc() : memref<2xi32> gpu.launch")
    module = parse(text, allow_unregistered=True)
    CheckAtEntryPass().apply(new_context(), module)
    assert ("division by zero" in str(module)) == stays
