"""The interfaces, on ops of other dialects."""

import pytest
from xdsl.dialects import func, test
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    UnrankedTensorType,
    f16,
    f32,
    i64,
)
from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from xdsl_verify.analysis import value_bounds
from xdsl_verify.executor import executes
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import (
    AxesInRange,
    GraphPorts,
    OperandCount,
    SameElementType,
    Tensors,
    Violation,
    attach,
    requirements_of,
    runtime_checks,
    static_checks,
    verify,
)

MATRIX = TensorType(f32, [2, 3])


def op_with(*rules):
    @irdl_op_definition
    class Op(IRDLOperation):
        name = "my.op"
        inputs = var_operand_def()
        traits = traits_def(*rules)

    return Op


def codes(op_class, *types, **attributes):
    source = test.TestOp(result_types=types)
    op = op_class.create(operands=source.results, attributes=attributes)
    return [error.code for error in verify(ModuleOp([source, op]))]


@pytest.mark.parametrize("allow_negative", [False, True])
@pytest.mark.parametrize("axis", range(-3, 3))
def test_axis_range(axis, allow_negative):
    op = op_with(AxesInRange("axis", of="inputs", allow_negative=allow_negative))
    is_valid = axis in ((-2, -1, 0, 1) if allow_negative else (0, 1))
    assert codes(op, MATRIX, axis=IntegerAttr(axis, i64)) == ([] if is_valid else ["axis-range"])


def test_forms_of_axes():
    op = op_with(AxesInRange("axes", of="inputs", allow_negative=True))
    assert codes(op, MATRIX, axes=DenseArrayBase.from_list(i64, [0, -1])) == []
    assert codes(op, MATRIX, axes=DenseArrayBase.from_list(i64, [1, -1])) == ["repeated-axis"]
    assert codes(op, MATRIX, axes=ArrayAttr([IntegerAttr(2, i64)])) == ["axis-range"]
    assert codes(op, MATRIX, axes=StringAttr("last")) == ["invalid-attribute"]
    assert codes(op, UnrankedTensorType(f32), axes=IntegerAttr(9, i64)) == []
    assert codes(op, MATRIX) == []


def test_a_rule_is_skipped_when_its_premise_failed():
    op = op_with(SameElementType(), Tensors("inputs"), OperandCount(2, or_more=True))
    assert codes(op, f16) == ["operand-count"]
    assert codes(op, MATRIX, f16) == ["not-a-tensor"]
    assert codes(op, MATRIX, TensorType(f16, [2])) == ["element-type"]
    assert codes(op, MATRIX, MATRIX, UnrankedTensorType(f32)) == []


def test_a_rule_attached_after_a_first_run_applies():
    op = op_with()
    assert codes(op) == []

    @static_checks(op)
    def first_is_a_matrix(op):
        if op.operands[0].type != MATRIX:
            raise Violation("my-code", "not a matrix")

    assert codes(op, MATRIX) == []
    assert codes(op, f32) == ["my-code"]
    assert codes(op) == ["verifier-crash"]


@pytest.mark.parametrize(
    ("failure", "code"), [(VerifyException, "invalid-op"), (IndexError, "verifier-crash")]
)
def test_an_ops_own_verifier(failure, code):
    @irdl_op_definition
    class Op(IRDLOperation):
        name = "my.op"

        def verify_(self):
            raise failure("some reason")

    [error] = verify(ModuleOp([Op.create()]))
    assert (error.code, "some reason" in error.message) == (code, True)


def test_a_callable_graph_needs_a_result():
    def errors(results):
        function = func.FuncOp.external("f", [], results)
        return [error.code for error in verify(function, rules=[GraphPorts()])]

    assert (errors([f32]), errors([])) == ([], ["no-outputs"])


def messages(*ops):
    lines = []
    for number, (name, tag) in enumerate(ops):
        if tag != "%any":
            lines.append(f"%tag{number} = arith.constant {tag} : i32")
            tag = f"%tag{number}"
        lines.append(
            f'"mpi.{name}"(%data, %any, %type, %any, {tag}{", %request" * name.startswith("i")}) : '
            f"(i64, i32, !mpi.datatype, i32, i32{', !mpi.request' * name.startswith('i')}) -> ()"
        )
    head = "func.func @f(%data: i64, %any: i32, %type: !mpi.datatype, %request: !mpi.request) {"
    return [error.code for error in verify(parse("\n".join([head, *lines, "return }"])))]


def test_mpi_messages_pair_up_by_tag():
    assert messages(("send", 1), ("irecv", 1), ("isend", 1)) == []
    assert messages(("isend", 1), ("recv", 2)) == ["unmatched-send", "unmatched-receive"]
    assert messages(("send", 1), ("send", 2), ("recv", 1)) == ["unmatched-send"]


def test_an_mpi_tag_that_is_unknown_or_the_wildcard_matches_any():
    assert messages(("send", "%any")) == []
    assert messages(("send", 1), ("recv", "%any")) == []
    assert messages(("send", 1), ("recv", -1)) == []
    assert messages(("recv", -1)) == ["unmatched-receive"]


@pytest.mark.parametrize(
    ("mutable", "name", "size", "expected"),
    [
        ("", "g", 4, []),
        ("", "h", 4, ["unresolved-symbol"]),
        ("", "g", 5, ["symbol-type"]),
        ("mutable", "g", 4, ["symbol-type"]),
    ],
)
def test_ml_program_globals(mutable, name, size, expected):
    module = parse(f"""
      ml_program.global private {mutable} @g(dense<1> : tensor<4xi32>) : tensor<4xi32>
      %x = ml_program.global_load_const @{name} : tensor<{size}xi32>""")
    assert [error.code for error in verify(module)] == expected


def yields_two(op):
    yield Violation("first", "one")
    yield Violation("second", "two")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda op: None, []),
        (lambda op: True, []),
        (lambda op: False, ["verifier-crash"]),
        (lambda op: Violation("mine", "no"), ["mine"]),
        (yields_two, ["first", "second"]),
    ],
)
def test_an_error_that_a_rule_does_not_raise_is_not_lost(rule, expected):
    static_checks(op := op_with())(rule)
    assert codes(op, MATRIX) == expected


@pytest.mark.parametrize("decorator", [static_checks, runtime_checks, value_bounds, executes])
def test_a_decorator_needs_the_class_of_an_op(decorator):
    with pytest.raises(
        TypeError, match="expected the class of an op or its name, got <function yields_two"
    ):
        decorator(yields_two)


def test_attach_needs_a_trait_and_not_its_class():
    with pytest.raises(TypeError, match=r"write Tensors\(...\)"):
        attach(op_with(), Tensors)


def requirements(rule, type_):
    runtime_checks(op := op_with())(lambda op, require: rule(require, op.operands[0]))
    return requirements_of(op.create(operands=test.TestOp(result_types=[type_]).results))


@pytest.mark.parametrize(
    ("rule", "type_", "said"),
    [
        (lambda require, x: require.that(require.value(x) == 3, "no"), i64, r"a\.equals\(b\)"),
        (lambda require, x: (require.value(x) > 0) | (require.value(x) != 3), i64, "'bool'"),
        (lambda require, x: require.value(x) > 0, i64, r"call require\.that"),
        (lambda require, x: require.that(require.value(x) > 0, "no"), f32, "value of f32"),
    ],
)
def test_a_run_time_rule_that_would_check_nothing_is_refused(rule, type_, said):
    with pytest.raises(TypeError, match=said):
        requirements(rule, type_)


def test_the_sizes_of_an_unranked_value_are_named_as_unchecked():
    def not_empty(require, value):
        for size in require.shape(value):
            require.that(size.differs(0), "empty")

    assert requirements(not_empty, UnrankedTensorType(f32)).gaps == [
        "the sizes of an unranked value"
    ]
    ranked = requirements(not_empty, TensorType(f32, [DYNAMIC_INDEX]))
    assert (len(ranked.checks), ranked.gaps) == (1, [])
