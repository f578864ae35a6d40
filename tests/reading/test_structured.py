"""The table of named ops, against what `mlir-opt --linalg-generalize-named-ops` makes of each."""

from reading.cases import in_function
from xdsl.dialects import linalg as stock_linalg
from xdsl.dialects.builtin import DenseArrayBase, TensorType, f32, i8, i64
from xdsl.ir import Block, BlockArgument
from xdsl.ir.affine import AffineMap

from support import mlir_opt, needs_mlir
from xdsl_verify.dialects.mlir.linalg import ops as linalg
from xdsl_verify.dialects.mlir.linalg.named_table import TABLE
from xdsl_verify.dialects.mlir.linalg.scalar_bodies import ARITY
from xdsl_verify.dialects.mlir.structured import structured
from xdsl_verify.frontend import parse

UNSIGNED = "{cast = #linalg.type_fn<cast_unsigned>}"
CASTS = [("f32", "f32"), ("i8", "i32"), ("i64", "i16"), ("i8", "f32"), ("f32", "i32")]
CASTS += [("f16", "f32"), ("f64", "bf16"), ("i1", "i1"), ("index", "i32"), ("i1", "f32")]
COMMUTATIVE = ("arith.addf", "arith.addi", "arith.ori")


def function(op, types):
    names = [f"%a{n}" for n in range(len(types))]
    arguments = ", ".join(map("{}: {}".format, names, types))
    operands = f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])})"
    return f"func.func @f({arguments}) {{ {op} {operands} outs({names[-1]} : {types[-1]}) return }}"


def buffer(rank, element):
    return f"memref<{'?x' * rank}{element}>"


def elementwise_uses(op, kind):
    integers = kind in ("add", "sub", "mul", "div", "select") or kind.startswith(("max", "min"))
    elements = ["i32"] if "unsigned" in kind else ["f32", *["i32"] * integers]
    for element in elements + ["i1", "complex<f32>"] * (kind in ("add", "mul")):
        types = [buffer(2, element)] * (ARITY.get(kind, 2) + 1)
        yield function(op, [buffer(2, "i1"), *types[1:]] if kind == "select" else types)


def uses(name):
    description = TABLE[name]
    if name == "linalg.fill":
        yield from (function(name, [t, buffer(r, t)]) for t, r in (("f32", 2), ("index", 0)))
    elif name == "linalg.fill_rng_2d":
        yield from (function(name, ["f64", "f64", "i32", buffer(2, t)]) for t in ("f32", "i32"))
    elif name == "linalg.contract":
        maps = ", ".join(f"affine_map<(k, m, n) -> ({x})>" for x in ("k, m", "n, k", "n, m"))
        for flag in ("", UNSIGNED):
            types = [buffer(2, t) for t in ("i8", "f16", "f32")]
            yield function(f"{name} indexing_maps = [{maps}] {flag}", types)
    elif name == "linalg.copy":
        for flag in ("", UNSIGNED):
            yield from (function(f"{name} {flag}", [buffer(1, t) for t in pair]) for pair in CASTS)
    elif description.loops is None:
        if name in ("linalg.sub", "linalg.powf"):
            yield function(name, ["f32", buffer(0, "f32"), buffer(2, "f32")])
        yield from elementwise_uses(name, name.removeprefix("linalg."))
    else:
        yield from contraction_uses(name, description)


def contraction_uses(name, description):
    properties, flags = linalg.NAMED_OPS[name].get_irdl_definition().properties, [""]
    if "cast" in properties:
        flags.append(UNSIGNED)
    if "strides" in properties:
        count = description.window_count
        strides, dilations = (
            f"dense<{steps[:count]}> : tensor<{count}xi64>" for steps in ([2, 3, 5], [7, 11, 13])
        )
        flags.append(f"{{strides = {strides}, dilations = {dilations}}}")
    ranks = [len(operand) - 3 * operand.count("[") for operand in description.operands]
    casts = CASTS if name == "linalg.matmul" else [("i8", "i32"), ("i8", "f32")]
    if description.unsigned:
        casts = [("i8", "i32"), ("i64", "i16")]
    for flag in flags:
        for source, target in casts:
            types = [
                "i16" if operand == "." else buffer(rank, source)
                for operand, rank in zip(description.operands[:-1], ranks, strict=False)
            ]
            output = buffer(0 if description.operands[-1] == "." else ranks[-1], target)
            yield function(f"{name} {flag}", [*types, output])


def computation(value):
    """The expression tree of a value, with constants as MLIR has folded them."""
    if isinstance(value, BlockArgument):
        return f"argument {value.index}"
    op = value.owner
    if op.name == "arith.constant":
        return float(op.value.value.data)
    operands = [computation(operand) for operand in op.operands]
    if len(operands) == 1 and isinstance(operands[0], float):
        return operands[0]
    ordered = sorted(operands, key=str) if op.name in COMMUTATIVE else operands
    return op.name, str(op.properties.get("dim")), str(value.type), ordered


def views(module):
    return [
        (
            [str(map) for map in view.maps],
            view.iterators,
            (len(view.inputs), len(view.outputs)),
            [computation(value) for value in view.body.last_op.operands],
        )
        for op in module.walk()
        if (view := structured(op))
    ]


def assert_generalizes_alike(functions):
    text = "\n".join(f"module {{ {function} }}" for function in functions)
    module = parse(text)
    module.verify()
    generalized = parse(mlir_opt(text, "--linalg-generalize-named-ops"))
    assert len(views(module)) >= len(functions)
    for function, ours, theirs in zip(functions, module.ops, generalized.ops, strict=True):
        assert views(ours) == views(theirs), function
    assert mlir_opt(str(module)) == mlir_opt(text)


@needs_mlir
def test_every_row_of_the_table():
    assert_generalizes_alike([function for name in TABLE for function in uses(name)])


@needs_mlir
def test_every_elementwise_kind():
    op = "linalg.elementwise kind=#linalg.elementwise_kind<{}>"
    assert_generalizes_alike([f for kind in ARITY for f in elementwise_uses(op.format(kind), kind)])


@needs_mlir
def test_transpose_broadcast_and_reduce():
    cube, square = buffer(3, "f32"), buffer(2, "f32")
    assert_generalizes_alike(
        [
            function(op, types).replace(" return", f" {clause} return")
            for op, types, clause in [
                ("linalg.transpose", [cube, cube], "permutation = [1, 2, 0]"),
                ("linalg.broadcast", [square, cube], "dimensions = [1]"),
                ("linalg.reduce { arith.subf }", [cube, square], "dimensions = [1]"),
            ]
        ]
    )


def test_a_short_form_keeps_what_a_pass_adds_to_its_body():
    text = "%0 = linalg.map { math.exp } ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>)"
    module = parse(in_function(text))
    [view] = filter(None, map(structured, module.walk()))
    assert (view.maps, view.body_is_written) == ((AffineMap.identity(1),) * 2, True)
    view.body.insert_op_before(view.body.first_op.clone(), view.body.last_op)
    assert str(parse(str(module))).count("math.exp") == 2


def test_xdsl_constructors_and_accessors_still_work():
    narrow, wide, row = Block(
        arg_types=[TensorType(i8, [2, 2]), TensorType(f32, [2, 2]), TensorType(f32, [2])]
    ).args
    matmul = stock_linalg.ops.MatmulOp([narrow, narrow], [wide])
    matmul.verify()
    assert [op.name for op in structured(matmul).body.ops][:2] == ["arith.sitofp"] * 2
    body = linalg.NAMED_OPS["linalg.matvec"]([wide, row], [row]).body.clone()
    reduce = stock_linalg.ops.ReduceOp(wide, row, DenseArrayBase.from_list(i64, [0]), body)
    assert (reduce.input, reduce.init) == (wide, row)
    assert structured(reduce).iterators == ("reduction", "parallel")
