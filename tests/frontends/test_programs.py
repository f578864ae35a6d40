"""The ops that neither reference runs, and whole programs through our commands."""

import numpy as np
import pytest
from tensor_programs import Program, Random, ints, tensor, type_of

from support import mlir_opt, needs_mlir
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse

CONTROL = """
tosa.variable @total = dense<1> : tensor<2xi32>
tosa.variable @unset : tensor<2xi32>
func.func @main(%c: tensor<i1>, %x: tensor<2xi32>, %n: tensor<i32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %old = tosa.variable_read @total : tensor<2xi32>
  %one = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %y = tosa.cond_if %c (%a = %x) : tensor<i1> (tensor<2xi32>) -> tensor<2xi32> {
  ^bb0(%a: tensor<2xi32>):
    %b = tosa.add %a, %old : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
    tosa.yield %b : tensor<2xi32>
  } else {
  ^bb0(%a: tensor<2xi32>):
    %b = tosa.variable_read @unset : tensor<2xi32>
    tosa.yield %b : tensor<2xi32>
  }
  %r:2 = tosa.while_loop (%i = %n, %v = %y) : (tensor<i32>, tensor<2xi32>) -> (tensor<i32>, tensor<2xi32>) {
    %more = tosa.greater_equal %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %more : tensor<i1>
  } do {
  ^bb0(%i: tensor<i32>, %v: tensor<2xi32>):
    %j = tosa.sub %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %w = tosa.add %v, %v : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
    tosa.yield %j, %w : tensor<i32>, tensor<2xi32>
  }
  tosa.variable_write @total, %r#1 : tensor<2xi32>
  return %old, %r#1 : tensor<2xi32>, tensor<2xi32>
}"""


def as_lists(results):
    return [each.tolist() for each in results]


def test_control_flow_and_variables():
    main = load(parse(CONTROL))["main"]
    x, turns = np.int32([1, 2]), np.array(2, np.int32)
    assert as_lists(main(np.array(True), x, turns)) == [[1, 1], [8, 12]]
    assert as_lists(main(np.array(True), x, turns - 2)) == [[8, 12], [9, 14]]
    with pytest.raises(CheckFailure, match="uninitialized"):
        main(np.array(False), x, turns)


@needs_mlir
def test_mlir_reads_what_we_print_and_we_read_both_its_forms():
    module = parse(CONTROL)
    for flags in ((), ("--mlir-print-op-generic",)):
        assert parse(mlir_opt(str(module), *flags)).is_structurally_equivalent(module)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *[("add", 10), ("sub", 4), ("mul", 21), ("max", 7), ("min", 3)],
        *[("div_floor", 2), ("div_ceil", 3), ("mod", 1)],
        *[("exp2", 128), ("log2_floor", 2), ("log2_ceil", 3)],
    ],
)
def test_shape_values(name, expected):
    p, one = Program(), "!tosa.shape<1>"
    sizes = [p.add("tosa.dim", [np.ones(n, np.int8)], [one], "axis = 0 : i32")[0] for n in (7, 3)]
    [entry] = p.add(f"tosa.{name}_shape", sizes[: 1 if "2" in name else 2], [one])
    [both] = p.add("tosa.concat_shape", [sizes[1], entry], ["!tosa.shape<2>"])
    [first] = p.add("tosa.const", [], ["tensor<1xi32>"], "values = dense<1> : tensor<1xi32>")
    [multiple] = p.add("tosa.slice_shape", [both, first, first], [one])
    p.test("tosa.tile", [np.ones(1, np.int8), multiple], tensor([expected], "i8"))
    assert p.run(p.text(dynamic=True))[0].shape == (expected,)


def test_custom_ops_are_external_functions_of_any_type():
    p, x, y = Program(), np.float32([1, 2]), np.int8([3])
    p.test("stablehlo.custom_call", [x], type_of(x), 'call_target_name = "main"')
    p.test("stablehlo.custom_call", [y], type_of(y), 'call_target_name = "main"')
    p.test(
        "tosa.custom",
        [y],
        type_of(y),
        'operator_name = "twice", domain_name = "", implementation_attrs = ""',
    )
    program = load(parse(p.text()), externals={"main": np.negative, "twice": lambda v: v * 2})
    assert as_lists(program["main"](*p.arguments)) == [[-1, -2], [-3], [6]]


def test_tuples_tokens_and_composites():
    main = load(
        parse("""
    func.func @second(%t: tuple<!stablehlo.token, tensor<f32>>) -> tensor<f32> {
      %x = "stablehlo.get_tuple_element"(%t) <{index = 1 : i32}> : (tuple<!stablehlo.token, tensor<f32>>) -> tensor<f32>
      return %x : tensor<f32>
    }
    func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<ui32>) {
      %token = "stablehlo.after_all"() : () -> !stablehlo.token
      %kept = "stablehlo.optimization_barrier"(%x) : (tensor<f32>) -> tensor<f32>
      %t = "stablehlo.tuple"(%token, %kept) : (!stablehlo.token, tensor<f32>) -> tuple<!stablehlo.token, tensor<f32>>
      %y = "stablehlo.composite"(%t) <{name = "my.second", decomposition = @second}> : (tuple<!stablehlo.token, tensor<f32>>) -> tensor<f32>
      %id = "stablehlo.replica_id"() : () -> tensor<ui32>
      return %y, %id : tensor<f32>, tensor<ui32>
    }""")
    )["main"]
    assert as_lists(main(np.array(2.5, np.float32))) == [2.5, 0]


def assert_gives(p, expected):
    expected = [np.asarray(each) for each in expected]
    p.assert_same(p.run(), expected)
    p.assert_same(p.run(p.text(dynamic=True)), expected)


def test_linear_algebra():
    p, r, expected = Program(), Random("linear algebra"), []
    root = r.array([2, 3, 3], "complex<f64>")
    a, b = root @ root.conj().mT + 3 * np.eye(3), r.array([2, 3, 3], "complex<f64>")
    for lower, half in ((True, np.tril), (False, np.triu)):
        p.test(
            "stablehlo.cholesky", [half(a)], type_of(a), f"lower = {str(lower).lower()}", ulps=64
        )
        expected.append(np.linalg.cholesky(a, upper=not lower))
        for kind, apply in (
            ("NO_TRANSPOSE", np.array),
            ("TRANSPOSE", np.matrix_transpose),
            ("ADJOINT", lambda m: m.conj().mT),
        ):
            for left, unit in ((True, lower), (False, not lower)):
                flags = f"left_side = {left}, lower = {lower}, unit_diagonal = {unit}".lower()
                p.test(
                    "stablehlo.triangular_solve",
                    [root, b],
                    type_of(b),
                    f"{flags}, transpose_a = #stablehlo<transpose {kind}>",
                    ulps=4096,
                )
                inverse = np.linalg.inv(apply(np.where(np.eye(3) * unit, 1, half(root))))
                expected.append(inverse @ b if left else b @ inverse)
    assert_gives(p, expected)


def test_batch_normalization():
    p, random = Program(), np.random.default_rng(0)
    (x, slope), (scale, offset) = random.normal(size=(2, 4, 2, 3)), random.normal(size=(2, 3))
    mean, variance = x.mean((0, 1)), x.var((0, 1))

    def normalized(x, scale=scale):
        return (x - x.mean((0, 1))) / np.sqrt(x.var((0, 1)) + 0.25) * scale + offset

    properties, types = (
        "epsilon = 0.25 : f32, feature_index = 2 : i64",
        [type_of(each) for each in (x, mean, mean)],
    )
    p.test(
        "stablehlo.batch_norm_inference",
        [x, scale, offset, mean, variance],
        types[0],
        properties,
        ulps=16,
    )
    p.test("stablehlo.batch_norm_training", [x, scale, offset], types, properties, ulps=16)
    p.test(
        "stablehlo.batch_norm_grad", [x, scale, mean, variance, slope], types, properties, ulps=1e9
    )
    nudges = np.eye(x.size).reshape(-1, *x.shape) * 1e-5
    by_x = np.reshape(
        [((normalized(x + d) - normalized(x - d)) * slope).sum() / 2e-5 for d in nudges], x.shape
    )
    by_scale = (slope * (normalized(x, 1) - offset)).sum((0, 1))
    assert_gives(
        p, [normalized(x), normalized(x), mean, variance, by_x, by_scale, slope.sum((0, 1))]
    )


def test_older_forms():
    p, r = Program(), Random("older forms")
    x, y, picks = r.small([2, 3], "i32"), r.small([3, 4], "i32"), np.int32([[2, 0], [1, 1]])
    p.test("stablehlo.dot", [x, y], tensor([2, 4], "i32"))
    p.test("stablehlo.dot", [x[0], x[1]], tensor([], "i32"))
    p.test("stablehlo.einsum", [x, y], tensor([4, 2], "i32"), 'einsum_config = "ab,bc->ca"')
    p.test("stablehlo.unary_einsum", [x], tensor([3], "i32"), 'einsum_config = "ab->b"')
    p.test("stablehlo.broadcast", [x], tensor([4, 2, 3], "i32"), f"broadcast_sizes = {ints([4])}")
    p.test("stablehlo.torch_index_select", [x, picks], type_of(picks), "dim = 1, batch_dims = 1")
    products = [x @ y, x[0] @ x[1], (x @ y).T, x.sum(0, np.int32)]
    assert_gives(p, [*products, np.stack([x] * 4), np.take_along_axis(x, picks, 1)])


def test_a_body_may_hold_any_op():
    p, x = Program(), np.uint8([[1, 2], [200, 4]])
    body = """{ ^bb0(%a: tensor<ui8>, %b: tensor<ui8>):
      %wide = "stablehlo.broadcast"(%b) <{broadcast_sizes = array<i64: 2>}> : (tensor<ui8>) -> tensor<2xui8>
      %square = "stablehlo.dot"(%wide, %wide) : (tensor<2xui8>, tensor<2xui8>) -> tensor<ui8>
      %sum = "stablehlo.add"(%a, %square) : (tensor<ui8>, tensor<ui8>) -> tensor<ui8>
      "stablehlo.return"(%sum) : (tensor<ui8>) -> () }"""
    p.test(
        "stablehlo.reduce", [x, np.uint8(0)], "tensor<2xui8>", f"dimensions = {ints([1])}", [body]
    )
    assert_gives(p, [(2 * x * x).sum(1, np.uint8)])


def test_unsigned_integers_of_four_bits():
    main = load(
        parse("""
    func.func @main(%x: tensor<2xui4>) -> (tensor<2xui4>, tensor<2xi32>) {
      %y = "stablehlo.add"(%x, %x) : (tensor<2xui4>, tensor<2xui4>) -> tensor<2xui4>
      %z = "stablehlo.convert"(%x) : (tensor<2xui4>) -> tensor<2xi32>
      return %y, %z : tensor<2xui4>, tensor<2xi32>
    }""")
    )["main"]
    assert as_lists(main(np.uint8([7, 15]))) == [[14, 14], [7, 15]]
