"""The syntax of `affine.for`, `if` and `parallel`, and the verifier of the last."""

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    StringAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.parser import Parser

from ..compat import (
    parses,
    reads_form,
    retype,
    verifies,
    without_syntax,
)
from .affine_syntax import MapOfValues, arity, parse_inputs
from .arith import ATOMIC_KINDS
from .shapes import expect
from .syntax import (
    INDEX,
    PAREN,
    parse_arrow_types,
    parse_assignments,
    parse_case,
    parse_induction_variables,
    resolve_assignments,
    terminate,
)

for _cls in without_syntax(affine.YieldOp):
    reads_form(_cls, "attr-dict ($arguments^ `:` type($arguments))?")


def _parse_loop_bound(parser: Parser, keyword: str) -> tuple[AffineMapAttr, list[SSAValue]]:
    """`4`, `%n`, `#map(%i)[%n]`, or for a map with several results, `keyword #map(%i)[%n]`."""
    has_keyword, start = parser.parse_optional_keyword(keyword), parser.pos
    if value := parser.parse_optional_operand(INDEX):
        return AffineMapAttr(AffineMap(0, 1, (AffineExpr.symbol(0),))), [value]
    if (number := parser.parse_optional_integer(allow_boolean=False)) is not None:
        return AffineMapAttr.constant_map(number), []
    if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
        parser.raise_error("expected a number, a value or an affine map as a loop bound", start)
    if len(map.data.results) > 1 and not has_keyword:
        parser.raise_error(f"a bound with several results needs '{keyword}' before it", start)
    return map, parse_inputs(parser, map.data)


@parses(*without_syntax(affine.ForOp))
def parse_for(cls: type[affine.ForOp], parser: Parser) -> affine.ForOp:
    """`%i = 0 to %n step 2 iter_args(%a = %b) -> T {...}`."""
    variable = parser.parse_argument(expect_type=False).resolve(INDEX)
    parser.parse_punctuation("=")
    lower, lower_operands = _parse_loop_bound(parser, "max")
    parser.parse_keyword("to")
    upper, upper_operands = _parse_loop_bound(parser, "min")
    step = parser.parse_integer(False, False) if parser.parse_optional_keyword("step") else 1
    carried = parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else ()
    arguments, initial = resolve_assignments(parser, carried, types := parse_arrow_types(parser))
    body = terminate(parser.parse_region([variable, *arguments]), affine.YieldOp.get)
    op = cls.from_region(lower_operands, upper_operands, initial, types, lower, upper, body, step)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


@parses(affine.IfOp)
def parse_if(cls: type[affine.IfOp], parser: Parser) -> affine.IfOp:
    """`#set(%dimension)[%symbol] -> T {...} else {...}`."""
    start = parser.pos
    if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
        parser.raise_error("expected an affine set", start)
    operands = parse_inputs(parser, condition.data)
    types = parse_arrow_types(parser)
    then, otherwise = terminate(parser.parse_region(), affine.YieldOp.get), Region()
    if parser.parse_optional_keyword("else"):
        otherwise = terminate(parser.parse_region(), affine.YieldOp.get)
    return cls.create(
        operands=operands,
        result_types=types,
        properties={"condition": condition},
        regions=[then, otherwise],
        attributes=parser.parse_optional_attr_dict(),
    )


def _parse_parallel_bounds(
    parser: Parser, side: str, keyword: str
) -> tuple[dict[str, Attribute], list[SSAValue]]:
    """`(0, max(%i, 1))`, as the properties and the operands of one side."""
    values = MapOfValues(parser)

    def parse_group() -> list[AffineExpr]:
        if parser.parse_optional_keyword(keyword):
            return parser.parse_comma_separated_list(PAREN, values.parse_expression)
        return [values.parse_expression()]

    groups = parser.parse_comma_separated_list(PAREN, parse_group)
    lengths = [len(group) for group in groups]
    return {
        f"{side}BoundsMap": AffineMapAttr(values.map([e for group in groups for e in group])),
        f"{side}BoundsGroups": DenseIntOrFPElementsAttr.from_list(
            TensorType(i32, [len(groups)]), lengths
        ),
    }, values.operands


@parses(affine.ParallelOp)
def parse_parallel(cls: type[affine.ParallelOp], parser: Parser) -> affine.ParallelOp:
    """`(%i) = (0) to (min(%n, 8)) step (2) reduce ("addf") -> T {...}`."""
    variables = parse_induction_variables(parser)
    parser.parse_punctuation("=")
    lower, lower_operands = _parse_parallel_bounds(parser, "lower", "max")
    parser.parse_keyword("to")
    upper, upper_operands = _parse_parallel_bounds(parser, "upper", "min")
    steps, kinds = [1] * len(variables), list[int]()
    if parser.parse_optional_keyword("step"):
        steps = parser.parse_comma_separated_list(PAREN, parser.parse_integer)
    if parser.parse_optional_keyword("reduce"):
        kinds = parser.parse_comma_separated_list(PAREN, lambda: parse_case(parser, ATOMIC_KINDS))
    return cls.create(
        operands=lower_operands + upper_operands,
        result_types=parse_arrow_types(parser),
        properties={
            **lower,
            **upper,
            "reductions": ArrayAttr(IntegerAttr(kind, i64) for kind in kinds),
            "steps": ArrayAttr(IntegerAttr(step, i64) for step in steps),
        },
        regions=[terminate(parser.parse_region(variables), affine.YieldOp.get)],
        attributes=parser.parse_optional_attr_dict(),
    )


# MLIR numbers the reductions, as in `ATOMIC_KINDS`, and they take no operands.
retype(affine.ParallelOp, reductions=ArrayAttr[IntegerAttr | StringAttr])


@verifies(affine.ParallelOp)
def verify_parallel(op: affine.ParallelOp) -> None:
    """The maps, their groups, the steps and the reductions fit together."""
    lower, upper = op.lowerBoundsMap.data, op.upperBoundsMap.data
    expect(
        len(op.operands) == arity(lower) + arity(upper),
        "Expected as many operands as results, lower bound args and upper bound args.",
    )
    expect(len(op.reductions) == len(op.results), "expected a reduction for each result")
    for side, map, groups in (
        ("a lower", lower, op.lowerBoundsGroups.get_values()),
        ("an upper", upper, op.upperBoundsGroups.get_values()),
    ):
        expect(
            sum(groups) == len(map.results),
            f"Expected {side} bound group for each {side.split()[1]} bound",
        )
        expect(
            len(groups) == len(op.steps) == len(op.body.block.args) and all(groups),
            f"expected {side} bound and a step for each induction variable",
        )
