"""Rounding and the order of a sum never alarm; any other change of a float does."""

import os

import numpy as np
import pytest

from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse

TRIALS = int(os.environ.get("EXAMPLES", "40"))


def scalar(body, type="f32", result=None):
    """A function of %a, %b and %c, from lines such as `r = addf a b` and `k = 0.5`."""
    lines = []
    for line in body.split(";"):
        name, _, op, *operands = line.split()
        if not operands:
            lines.append(f"%{name} = arith.constant {op} : {type}")
            continue
        flags = " ".join(each for each in operands if "<" in each)
        words = ", ".join(
            f"%{each}" if len(each) == 1 else each for each in operands if "<" not in each
        )
        lines.append(f"%{name} = {op if '.' in op else f'arith.{op}'} {words} {flags} : {type}")
    result = result or type
    text = "\n".join(lines)
    return parse(
        f"func.func @f(%a: {type}, %b: {type}, %c: {type}) -> {result} {{\n{text}\nreturn %r : {result}\n}}"
    )


LEFT, RIGHT = "s = addf a b; t = addf s c", "s = addf b c; t = addf a s"


@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize(
    "then",
    ["r = subf t a", "r = divf c t", "r = math.floor t", "e = math.exp t; r = math.sin e"],
)
def test_the_order_of_a_sum_may_change_whatever_follows(type, then):
    comparison = compare(
        scalar(f"{LEFT}; {then}", type), scalar(f"{RIGHT}; {then}", type), trials=TRIALS
    )
    assert comparison.ok, str(comparison)


@pytest.mark.parametrize(
    "arguments", [(1e8, -1e8, 1), (1, -1, 1e-10), (2**24, 1, 1), (3e38, -3e38, -3e38)]
)
def test_cancellation_absorption_and_overflow(arguments):
    pair = scalar(f"{LEFT}; r = negf t"), scalar(f"{RIGHT}; r = negf t")
    assert compare(*pair, inputs=[arguments, (1, 2, 3)], trials=0).ok


def test_an_input_on_which_a_sum_overflows_is_dropped_and_proves_nothing():
    pair = scalar(f"{LEFT}; r = negf t"), scalar(f"{RIGHT}; r = negf t")
    comparison = compare(*pair, inputs=[(3e38, 3e38, -3e38)], trials=0)
    assert (comparison.status, "may overflow" in str(comparison)) == (2, True)


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("k = 0.0; r = addf a k", "k = 1.0; r = mulf a k", "is -0.0, and was 0.0"),
        ("r = subf a a", "r = 0.0", "is 0.0, and was nan"),
        ("k = 0.0; r = mulf a k", "r = 0.0", "is 0.0, and was"),
        ("r = maximumf a b", "r = maxnumf a b", "and was nan"),
        ("k = 0.3333; r = mulf a k", "k = 3.0; r = divf a k", "result 0"),
        (f"{LEFT}; r = negf t", f"{RIGHT}; k = 1.0e-4; u = addf t k; r = negf u", "result 0"),
        (
            "r = math.round a",
            "k = 0.5; m = math.absf a; s = addf m k; f = math.floor s; r = math.copysign f a",
            "result 0",
        ),
        (
            "k = 0.5; x = mulf a k; y = mulf b k; r = addf x y",
            "k = 0.5; s = addf a b; r = mulf s k",
            "inf",
        ),
    ],
)
def test_what_rounding_does_not_explain(before, after, said):
    comparison = compare(scalar(before), scalar(after))
    assert comparison.verdict == "miscompiled"
    assert said in comparison.fault.change


def test_a_huge_constant_excuses_no_other_difference():
    masked = "k = -3.4e38; m = addf a k; n = addf m b; e = math.exp n; r = {} e c"
    assert compare(scalar(masked.format("addf")), scalar(masked.format("subf"))).status == 1


def test_a_tie_after_an_exact_sum_is_not_blurred():
    before, after = (
        scalar(f"{LEFT}; k = 2.0; r = cmpf {p} t k", result="i1") for p in ("ogt", "oge")
    )
    assert compare(before, after).verdict == "miscompiled"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k = 0.0; r = addf a k fastmath<nsz>", "k = 1.0; r = mulf a k"),
        ("p = mulf a b fastmath<contract>; r = addf p c fastmath<contract>", "r = math.fma a b c"),
        ("r = divf a b fastmath<arcp>", "k = 1.0; i = divf k b; r = mulf a i"),
        ("r = maxnumf a b", "r = maxnumf b a"),
        ("r = subf a a fastmath<nnan,ninf>", "r = 0.0"),
    ],
)
def test_what_the_ops_themselves_allow(before, after):
    comparison = compare(scalar(before), scalar(after), trials=3 * TRIALS)
    assert comparison.ok, str(comparison)


def dot(type, start, loop):
    """The normalized product of a matrix and a vector, by one op or by loops from the far end."""
    product = f"%y = linalg.matvec ins(%m, %x : tensor<4x?x{type}>, tensor<?x{type}>) outs(%init : tensor<4x{type}>) -> tensor<4x{type}>"
    loops = f"""%n = tensor.dim %x, %c0 : tensor<?x{type}>
      %y = tensor.generate {{
      ^bb0(%row: index):
        %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> {type} {{
          %after = arith.subi %n, %i : index
          %k = arith.subi %after, %c1 : index
          %a = tensor.extract %m[%row, %k] : tensor<4x?x{type}>
          %b = tensor.extract %x[%k] : tensor<?x{type}>
          %p = arith.mulf %a, %b : {type}
          %t = arith.addf %s, %p : {type}
          scf.yield %t : {type}
        }}
        tensor.yield %sum : {type}
      }} : tensor<4x{type}>"""
    return parse(f"""func.func @f(%m: tensor<4x?x{type}>, %x: tensor<?x{type}>) -> (tensor<4x{type}>, tensor<4x{type}>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %start = arith.constant {start} : {type}
      %init = tensor.splat %start : tensor<4x{type}>
      %width = tensor.dim %m, %c1 : tensor<4x?x{type}>
      %length = tensor.dim %x, %c0 : tensor<?x{type}>
      %fits = arith.cmpi eq, %width, %length : index
      cf.assert %fits, "sizes"
      {loops if loop else product}
      %r = math.rsqrt %y : tensor<4x{type}>
      return %y, %r : tensor<4x{type}>, tensor<4x{type}>
    }}""")


@pytest.mark.parametrize(("type", "start"), [("f32", "0.0"), ("f32", "-0.0"), ("f16", "0.0")])
def test_a_matrix_product_against_loops_in_the_other_order(type, start):
    for pair in ((False, True), (True, False)):
        comparison = compare(*(dot(type, start, loop) for loop in pair), trials=TRIALS)
        assert comparison.ok, str(comparison)
        assert comparison.functions[0].tally.rounded
    assert not compare(dot(type, start, False), dot(type, "1.0e-2", True)).ok


@pytest.mark.parametrize("element", [0.1, -0.0])
def test_a_long_sum_of_like_terms(element):
    arguments = np.full((4, 4000), element, np.float32), np.ones(4000, np.float32)
    for start in ("0.0", "-0.0"):
        assert compare(
            dot("f32", start, False), dot("f32", start, True), inputs=[arguments], trials=0
        ).ok


def test_a_fused_product_keeps_digits_that_the_rounded_one_seems_not_to_have():
    pair = scalar("p = mulf a b; r = addf p c"), scalar("r = math.fma a b c")
    assert compare(*pair, inputs=[(-8388607.5, 1.0000001, 8388608)], trials=0).ok
    wrong = scalar("k = 1.001; p = mulf a k; r = math.fma p b c")
    assert not compare(pair[0], wrong, inputs=[(2, 1, -2)], trials=0).ok


@pytest.mark.parametrize(
    ("type", "k", "next"), [("bf16", 1.0078, 1.0156), ("f8E4M3FN", 1.125, 1.25)]
)
def test_an_input_on_which_nothing_rounds_excuses_nothing(type, k, next):
    pair = [scalar(f"k = {each}; r = mulf a k", type) for each in (k, next)]
    assert compare(*pair, inputs=[(2, 0, 0)], trials=0).status == 1
    assert compare(*pair, inputs=[(k, 0, 0)], trials=0).status == 0


def test_a_float_that_is_only_moved_must_stay_the_same():
    assert compare(scalar("r = 1.0"), scalar("r = 1.0000001"), trials=1).status == 1
    assert compare(scalar("k = 2.0; r = math.sqrt k"), scalar("r = 1.4142137"), trials=1).ok


def test_a_tie_is_met_after_scaling():
    pair = (scalar(f"k = 64.0; p = mulf a k; r = math.{op} p") for op in ("round", "roundeven"))
    assert compare(*pair).verdict == "miscompiled"


def folded(op, type, length, index="%i", start=0):
    return parse(f"""func.func @f(%m: memref<{length}x{type}>) -> {type} {{
      %first = arith.constant {float(op == "mulf")} : {type}
      %r = affine.for %i = {start} to {length} iter_args(%s = %first) -> {type} {{
        %x = affine.load %m[{index}] : memref<{length}x{type}>
        %y = arith.{op} %s, %x : {type}
        affine.yield %y : {type}
      }}
      return %r : {type}
    }}""")


def test_a_lost_term_shows_in_a_sum_that_rounding_blurs():
    whole = folded("addf", "bf16", 512)
    assert (
        compare(
            whole,
            folded("addf", "bf16", 512, start=1),
            inputs=[[np.eye(512)[0].tolist()]],
            trials=0,
        ).status
        == 1
    )
    assert compare(whole, folded("addf", "bf16", 512, "511 - %i"), trials=3).ok


def test_a_product_that_overflows_in_one_order_proves_nothing():
    pair = folded("mulf", "f32", 3), folded("mulf", "f32", 3, "2 - %i")
    comparison = compare(*pair, inputs=[[[0, 1e30, 1e30]], [[2, 3, 5]]], trials=0)
    assert (comparison.ok, comparison.functions[0].tally.compared) == (True, 1)


@pytest.mark.parametrize(
    ("before", "after", "flags"),
    [
        ("k = 0.0; r = subf k a", "r = negf a", "nsz"),
        ("s = subf a b; r = mulf s c", "x = mulf a c; y = mulf b c; r = subf x y", "fast"),
        ("r = subf a a", "r = 0.0", "nnan,ninf"),
    ],
)
def test_fastmath_can_be_granted_to_a_whole_program(before, after, flags):
    pair = scalar(before), scalar(after)
    assert compare(*pair).status == 1
    assert compare(*pair, fastmath=[flags], trials=3 * TRIALS).ok
    assert compare(pair[0], scalar("r = addf a b"), fastmath=[flags]).status == 1


def test_no_zero_has_a_sign_with_atol():
    assert compare(
        scalar("k = 0.0; r = subf k a"), scalar("r = negf a"), atol=1e-9, trials=TRIALS
    ).ok


def test_a_plainer_difference_is_preferred():
    before, after = scalar("r = maximumf a b"), scalar("r = minnumf a b")
    assert compare(before, after).fault.difference.is_plain
    assert not compare(before, scalar("r = maxnumf a b")).fault.difference.is_plain


def test_a_rounding_mode_is_exact_even_where_other_ops_round():
    text = """func.func @f(%x: f32) -> (bf16, f32) {
      %r = arith.truncf %x downward : f32 to bf16
      %e = math.exp %x : f32
      return %r, %e : bf16, f32
    }"""
    assert compare(parse(text), parse(text.replace("downward", "upward"))).status == 1


def summing(term, accumulator):
    """Adds up dense terms that are widened or narrowed to the accumulator's type."""
    there, back = ("truncf", "extf") if accumulator == "f16" else ("bitcast", "bitcast")
    return parse(f"""func.func @f(%x: tensor<768xf32>) -> f32 {{
      %zero = arith.constant dense<0.0> : tensor<{accumulator}>
      %e = math.{term} %x : tensor<768xf32>
      %t = arith.{there} %e : tensor<768xf32> to tensor<768x{accumulator}>
      %s = linalg.reduce {{arith.addf}} ins(%t : tensor<768x{accumulator}>)
        outs(%zero : tensor<{accumulator}>) dimensions = [0]
      %v = tensor.extract %s[] : tensor<{accumulator}>
      %r = arith.{back} %v : {accumulator} to f32
      return %r : f32
    }}""")


@pytest.mark.parametrize("flags", [(), ["fast"]])
def test_precision_that_is_given_away_is_seen(flags):
    assert (
        compare(summing("absf", "f32"), summing("absf", "f16"), fastmath=flags, trials=16).status
        == 1
    )
    assert compare(summing("absf", "f16"), summing("absf", "f16"), trials=4).ok


def test_an_unstable_form_is_seen_though_it_is_the_same_over_the_reals():
    square = "s = subf a b; r = mulf s s"
    expanded = "x = mulf a a; y = mulf b b; p = mulf a b; q = addf p p; s = addf x y; r = subf s q"
    assert (
        compare(scalar(square), scalar(expanded), inputs=[(1000.1, 1000, 0)], trials=0).status == 1
    )


def test_a_start_value_is_a_term():
    def loop(reverse):
        index = "1 - %k" if reverse else "%k"
        return parse(f"""func.func @f(%a: memref<2xf32>, %c: memref<f32>) {{
          affine.for %k = 0 to 2 {{
            %x = affine.load %a[{index}] : memref<2xf32>
            %s = affine.load %c[] : memref<f32>
            %t = arith.addf %s, %x : f32
            affine.store %t, %c[] : memref<f32>
          }}
          return
        }}""")

    whole = parse("""func.func @f(%a: memref<2xf32>, %c: memref<f32>) {
      linalg.reduce {arith.addf} ins(%a : memref<2xf32>) outs(%c : memref<f32>) dimensions = [0]
      return
    }""")
    inputs = [[np.float32([1024, -1024]), np.array(0.001, np.float32)]]
    assert compare(whole, loop(False), inputs=inputs, trials=TRIALS).ok
    assert compare(loop(False), loop(True), inputs=inputs, trials=TRIALS).ok


def lanes(op, type, reverse=False):
    """An op on vectors of 8 lanes, which may come in the opposite order."""
    order = ", ".join(map(str, range(7, -1, -1) if reverse else range(8)))
    vector = f"vector<8x{type}>"
    ops = {
        "add": f"vector.reduction <add>, %p, %s : {vector} into {type}",
        "mul": f"vector.reduction <mul>, %p, %s : {vector} into {type}",
        "multi": f"vector.multi_reduction <add>, %p, %s [0] : {vector} to {type}",
        "contract": f"""vector.contract {{iterator_types = ["reduction"], indexing_maps = [
          affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>]}}
          %p, %q, %s : {vector}, {vector} into {type}""",
        "masked": f"vector.mask %n {{ vector.reduction <add>, %p, %s : {vector} into {type} }} : vector<8xi1> -> {type}",
    }
    return f"""func.func @f(%x: {vector}, %y: {vector}, %s: {type}, %m: vector<8xi1>) -> {type} {{
      %p = vector.shuffle %x, %x [{order}] : {vector}, {vector}
      %q = vector.shuffle %y, %y [{order}] : {vector}, {vector}
      %n = vector.shuffle %m, %m [{order}] : vector<8xi1>, vector<8xi1>
      %r = {ops[op]}
      return %r : {type}
    }}"""


@pytest.mark.parametrize("type", ["bf16", "f32"])
@pytest.mark.parametrize("op", ["add", "mul", "multi", "contract", "masked"])
def test_the_lanes_of_a_vector_come_in_any_order(op, type):
    before, after = parse(lanes(op, type)), lanes(op, type, reverse=True)
    comparison = compare(before, parse(after), trials=TRIALS)
    assert comparison.ok, str(comparison)
    assert compare(before, parse(after.replace("%x [7, 6", "%x [6, 6"))).status == 1


@pytest.mark.parametrize("kind", ["addf", "mulf"])
def test_atomic_and_parallel_sums_come_in_any_order(kind):
    def program(index):
        return parse(f"""func.func @f(%m: memref<6xf32>, %total: memref<f32>) -> f32 {{
          %r = affine.parallel (%i) = (0) to (6) reduce ("{kind}") -> f32 {{
            %x = affine.load %m[{index}] : memref<6xf32>
            %old = memref.atomic_rmw {kind} %x, %total[] : (f32, memref<f32>) -> f32
            affine.yield %x : f32
          }}
          return %r : f32
        }}""")

    comparison = compare(program("%i"), program("5 - %i"), trials=TRIALS)
    assert comparison.ok, str(comparison)
    assert compare(program("%i"), program("%i floordiv 2")).status == 1
