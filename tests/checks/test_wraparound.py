"""What wraps in lowered code is caught, at its very boundary, however the checks are run."""

import itertools

import numpy as np
import pytest

from programs import MAX, MIN, after_pass, compiled, failure_of, function, lowered
from xdsl_verify.dialects.check import Term
from xdsl_verify.executor import ExecutionError
from xdsl_verify.frontend import parse
from xdsl_verify.passes.insert_checks import insert_checks


def ways(text, **options):
    return compiled(text, **options), compiled(text, optimize=False, **options), lowered(text)


def reason(run, *arguments):
    """The reason of the failed check, or None. A limit of the executor is no failure."""
    try:
        failure = failure_of(run, *arguments)
    except ExecutionError:
        return None
    return failure and failure.reason


DIVIDES = "division operand overflows"
HUGE = 2**62


@pytest.mark.parametrize("division", ["floordiv", "ceildiv", "mod"])
@pytest.mark.parametrize(
    "op",
    [
        "%r = affine.apply affine_map<()[s] -> (EXPR)>()[%i]",
        "%r = affine.min affine_map<()[s] -> (4, EXPR)>()[%i]",
        "affine.if affine_set<()[s] : (EXPR >= 0)>()[%i] {}",
        "affine.for %k = 0 to min affine_map<()[s] -> (1, EXPR)>()[%i] {}",
    ],
)
def test_what_an_affine_map_divides_must_fit(op, division):
    for run in ways(function("%i: index", op.replace("EXPR", f"(s * 3 + 1) {division} 7"))):
        highest, lowest = (MAX - 1) // 3, -((1 - MIN) // 3)
        assert [reason(run, i) for i in (highest, highest + 1)] == [None, DIVIDES]
        # At `lowest` the sum fits and its product does not. That is poison, which a bound observes.
        at_lowest = None if op.startswith("%r") else "the affine map overflows"
        found = [reason(run, i) for i in (lowest + 1, lowest, lowest - 1)]
        assert found == [None, at_lowest, DIVIDES]


def test_a_subscript_that_would_wrap_into_bounds_is_caught():
    load = f"%x = affine.load %m[(symbol(%i) * 3) floordiv {HUGE}] : memref<?xi8>"
    for run in ways(function("%m: memref<?xi8>, %i: index", load)):
        assert reason(run, np.zeros(4, np.int8), MAX // 3) is None
        assert reason(run, np.zeros(4, np.int8), MAX // 3 + 1) == DIVIDES


def test_a_divisor_must_fit():
    apply = "%r = affine.apply affine_map<()[s, t] -> (5 floordiv (s * t))>()[%i, %j]"
    for run in ways(function("%i: index, %j: index", apply)):
        assert [reason(run, 2**32, 2**31 - 1), reason(run, 2**32, 2**31)] == [None, DIVIDES]


def test_what_an_indexing_map_divides_must_fit():
    maps = f"affine_map<(d) -> ((d * {HUGE - 1}) floordiv {HUGE})>, affine_map<(d) -> (d)>"
    body = f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
        ins(%a : memref<?xi8>) outs(%b : memref<?xi8>) {{ ^bb0(%x: i8, %y: i8): linalg.yield %x : i8 }}"""
    for run in ways(function("%a: memref<?xi8>, %b: memref<?xi8>", body)):
        outcomes = [reason(run, np.zeros(9, np.int8), np.zeros(n, np.int8)) for n in (0, 3, 4)]
        assert outcomes == [None, None, DIVIDES]


@pytest.mark.parametrize(
    "op",
    [
        "memref.alloc(%i, %j) : memref<?x?xi32>",
        "memref.alloca(%i, %j) : memref<?x2x?xi16>",
        "tensor.empty(%i, %j) : tensor<?x?xf32>",
        "tensor.splat %x[%i, %j] : tensor<?x?xf32>",
        "bufferization.alloc_tensor(%i, %j) : tensor<?x?xf32>",
        "tensor.pad %t low[%i, 0] high[0, %j] { ^bb0(%p: index, %q: index): tensor.yield %x : f32 }"
        " : tensor<?x?xf32> to tensor<?x?xf32>",
    ],
)
def test_an_allocation_must_have_fewer_than_2_to_the_63_bytes(op):
    signature = "%i: index, %j: index, %x: f32, %t: tensor<?x?xf32>"
    rest = 0.0, np.zeros((0, 0), np.float32)
    for run in ways(function(signature, f"%r = {op}")):
        assert reason(run, 2**31, 2**30 - 1, *rest) is None
        assert reason(run, 2**31, 2**30, *rest) == "allocation size overflows"
        assert reason(run, 2**32, 2**32, *rest) == "allocation size overflows"
        assert reason(run, 2**40, 0, *rest) is None


def test_a_sum_of_sizes_must_fit_too():
    pad = f"""%r = tensor.pad %t low[0] high[{MAX - 2}] {{ ^bb0(%p: index): tensor.yield %x : i8 }}
        : tensor<?xi8> to tensor<?xi8>"""
    for run in ways(function("%t: tensor<?xi8>, %x: i8", pad)):
        outcomes = [reason(run, np.zeros(size, np.int8), 0) for size in (2, 3)]
        assert outcomes == [None, "allocation size overflows"]


@pytest.mark.parametrize(
    ("sizes", "shape", "asserts"),
    [
        ("%m, %n", "?x?x512", 0),
        ("%half, %n", "?x?", 0),
        ("%m, %n", "?x?x1048576", 1),
        ("%m, %m", "?x?", 1),
        ("%m, %k", "?x?", 1),
    ],
)
def test_only_a_small_multiple_of_an_existing_value_is_taken_to_fit(sizes, shape, asserts):
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %m = tensor.dim %a, %c0 : tensor<?x?xi8>
        %n = tensor.dim %a, %c1 : tensor<?x?xi8>
        %k = tensor.dim %b, %c0 : tensor<?xi8>
        %half = affine.apply affine_map<()[s] -> (s floordiv 2 + 1)>()[%m]
        %r = tensor.empty({sizes}) : tensor<{shape}xf32>
        %again = tensor.empty({sizes}) : tensor<{shape}xf16>"""
    checked = after_pass(function("%a: tensor<?x?xi8>, %b: tensor<?xi8>", body))
    assert str(checked).count("cf.assert") == asserts


@pytest.mark.parametrize("unsigned", ["", "unsigned"])
def test_a_narrow_loop_variable_must_not_wrap(unsigned):
    """Every loop over i4, against one that steps as lowered code does."""
    loop = f"scf.for {unsigned} %k = %low to %end step %step : i4 {{}}"
    runs = ways(function("%low: i4, %end: i4, %step: i4", loop), jit=False)
    numbers = range(16) if unsigned else range(-8, 8)
    for low, end, step in itertools.product(numbers, numbers, range(1, numbers.stop)):
        position = low
        while position < end:
            position += step
        expected = None if position in numbers else "loop variable overflows"
        signed = [(number + 8) % 16 - 8 for number in (low, end, step)]
        assert [reason(run, *signed) for run in runs[::2]] == [expected] * 2, (low, end, step)


def test_a_loop_in_steps_of_one_needs_no_assert():
    loop = "%one = arith.constant 1 : i32\nscf.for %k = %low to %end step %one : i32 {}"
    assert "cf.assert" not in str(after_pass(function("%low: i32, %end: i32", loop)))


@pytest.mark.parametrize("outer", ["3, ", ""])
def test_disjoint_indices_lie_within_their_basis(outer):
    op = f"%r = affine.linearize_index DISJOINT [%i, %j] by ({outer}%n) : index"
    text = function("%i: index, %j: index, %n: index", op)
    plain, runs = compiled(text.replace("DISJOINT", "")), ways(text.replace("DISJOINT", "disjoint"))
    for i, j in itertools.product(range(-1, 5), repeat=2):
        expected = None if 0 <= j < 4 and (i < 3 or not outer) else "indices are not disjoint"
        assert [reason(run, i, j, 4) for run in runs] == [expected] * 3
        assert reason(plain, i, j, 4) is None


def test_the_basis_of_a_delinearization_is_positive_and_fits():
    op = "%r:3 = affine.delinearize_index %i into (%a, %b, %c) : index, index, index"
    for run in ways(function("%i: index, %a: index, %b: index, %c: index", op)):
        assert reason(run, 5, 1, 2**32, 2**31 - 1) is None
        assert reason(run, 5, 1, 2**32, 2**31) == DIVIDES
        assert reason(run, 5, 0, 2, 3) == "division by zero"


@pytest.mark.parametrize("jit", [False, True])
def test_nested_divisions_take_linear_space_and_are_exact(jit):
    expr = "s"
    for _ in range(40):
        expr = f"({expr} ceildiv 2 + 1)"
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %r = scf.for %k = %c0 to %c1 step %c1 iter_args(%s = %i) -> index {{
          %x = affine.apply affine_map<(s) -> ({expr})>(%s)
          scf.yield %x : index
        }}"""
    run = compiled(function("%i: index", body, "index"), jit=jit)
    for start in (MIN, -5, 2**50 + 1, MAX):
        expected = start
        for _ in range(40):
            expected = -(-expected // 2) + 1
        assert run(start) == expected


def test_a_long_linearization_runs():
    count = 300
    indices, basis = ", ".join(["%i"] * count), ", ".join(["%n"] * (count - 1))
    body = f"""%n = affine.apply affine_map<()[s] -> (s + 2)>()[%i]
        %r = affine.linearize_index [{indices}] by ({basis}) : index"""
    expected = (3**count - 1) // 2
    text = function("%i: index", body, "index")
    assert compiled(text, sanitize=())(1) == (expected - MIN) % 2**64 + MIN
    assert failure_of(compiled(text), 1).kind == "poison"


def test_a_product_of_many_sums_is_not_multiplied_out():
    rank = 24
    shaped, ones = f"tensor<{'?x' * rank}i8>", ", ".join(["1"] * rank)
    arguments = ", ".join(f"%p{d}: index" for d in range(rank))
    body = f"""%p = tensor.pad %t low[{ones}] high[{ones}] {{
          ^bb0({arguments}): tensor.yield %x : i8 }} : {shaped} to {shaped}
        %flat = tensor.collapse_shape %p [{list(range(rank))}] : {shaped} into tensor<?xi8>
        %r = tensor.extract %flat[%i] : tensor<?xi8>"""
    checked = str(after_pass(function(f"%t: {shaped}, %x: i8, %i: index", body, "i8")))
    assert "out-of-bounds access" in checked
    assert "allocation size overflows" in checked


def test_a_map_that_cannot_be_multiplied_out_is_named():
    symbols = [f"s{k}" for k in range(24)]
    product = " * ".join(f"({symbol} + 1)" for symbol in symbols)
    map = f"affine_map<()[{', '.join(symbols)}] -> (({product}) floordiv 3)>"
    signature = ", ".join(f"%{symbol}: index" for symbol in symbols)
    body = f"%r = affine.apply {map}()[{', '.join(f'%{symbol}' for symbol in symbols)}]"
    module = parse(function(signature, body))
    assert [what for _, what in insert_checks(module)] == ["a product of too many sums"]


@pytest.mark.parametrize(
    "guarded",
    [
        "tensor.dim %u, %c1 : tensor<*xi32>",
        "tensor.extract %t[%zero] : tensor<?xindex>",
        "tensor.extract %t[%k] : tensor<?xindex>",
        "arith.divui %k, %zero : index",
        "arith.remsi %c1, %zero : index",
        "affine.apply affine_map<()[s] -> (7 ceildiv s)>()[%zero]",
        "affine.delinearize_index %k into (%zero) : index",
    ],
)
def test_an_op_in_a_body_obeys_the_branch_around_it(guarded):
    """The guard proves the op's check, and is false: the op must not run, or not fault."""
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %rank = tensor.rank %u : tensor<*xi32>
        %size = tensor.dim %t, %c0 : tensor<?xindex>
        %r = tensor.generate {{ ^bb0(%k: index):
          %a = arith.cmpi ugt, %rank, %c1 : index
          %b = arith.cmpi sgt, %zero, %c0 : index
          %c = arith.cmpi slt, %zero, %size : index
          %d = arith.cmpi slt, %k, %size : index
          %ab = arith.andi %a, %b : i1
          %cd = arith.andi %c, %d : i1
          %safe = arith.andi %ab, %cd : i1
          %v = scf.if %safe -> index {{
            %x = {guarded}
            scf.yield %x : index
          }} else {{ scf.yield %k : index }}
          tensor.yield %v : index
        }} : tensor<2xindex>"""
    signature = "%u: tensor<*xi32>, %t: tensor<?xindex>, %zero: index"
    for run in ways(function(signature, body, "tensor<2xindex>")):
        assert run(np.zeros(2, np.int32), np.zeros(0, np.int64), 0).tolist() == [0, 1]


def test_a_long_chain_of_equalities_is_followed_a_bounded_way(monkeypatch):
    """Counts the steps, which a clock would not do reliably."""
    replace, steps = Term.replace, []
    monkeypatch.setattr(Term, "replace", lambda *given: steps.append(1) or replace(*given))

    def steps_for(count):
        lines = [f"%o{k} = arith.xori %i, %i : index" for k in range(count + 1)]
        for k in reversed(range(count)):
            lines += [f"%q{k} = arith.cmpi eq, %o{k}, %o{k + 1} : index", f'cf.assert %q{k}, ""']
        lines += [f"%e{k} = tensor.extract %t[%o{k}] : tensor<?xi8>" for k in range(count)]
        steps.clear()
        after_pass(function("%t: tensor<?xi8>, %i: index", "\n".join(lines)))
        return len(steps)

    assert steps_for(200) < 2.8 * steps_for(100)


def test_divisions_nested_in_divisors_take_linear_space():
    expr = "s"
    for _ in range(30):
        expr = f"(s ceildiv {expr})"
    body = f"%r = affine.apply affine_map<()[s] -> ({expr})>()[%i]"
    assert compiled(function("%i: index", body, "index"))(7) == 7
