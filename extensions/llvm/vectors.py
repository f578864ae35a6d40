"""The ops that move or combine the lanes of vectors."""

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, VectorType, i64
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...dialects.extending import element_type_of
from .code import INDEX, CoreBuilder, Leaves, defines, number_of, numbers_of, op_class
from .layout import held_as, is_float, leaf_types
from .scalars import fastmath_of, saturated
from .syntax import with_elements

_REDUCTIONS = {
    **{name: name for name in ("add", "mul", "and", "or", "xor")},
    **{f"{sign}{name}": f"{name}{sign}i" for sign in "su" for name in ("min", "max")},
    "fadd": "add",
    "fmul": "mul",
    "fmin": "minnumf",
    "fmax": "maxnumf",
    "fminimum": "minimumf",
    "fmaximum": "maximumf",
}


def _result_type(op: Operation) -> Attribute:
    return held_as(op.results[0].type)


@defines("extractelement")
def extract(op: Operation, code: CoreBuilder, vector: SSAValue, position: SSAValue) -> SSAValue:
    index, static = code.lane_position(position)
    return code.op("vector.extract", vector, index, type=_result_type(op), static_position=static)


@defines("insertelement")
def insert(
    op: Operation, code: CoreBuilder, vector: SSAValue, value: SSAValue, position: SSAValue
) -> SSAValue:
    index, static = code.lane_position(position)
    return code.op("vector.insert", value, vector, index, type=vector.type, static_position=static)


@defines("shufflevector")
def shuffle(op: Operation, code: CoreBuilder, first: SSAValue, second: SSAValue) -> SSAValue:
    mask, type = numbers_of(op, "mask"), _result_type(op)
    if not any(mask):
        # The only shuffle that a scalable vector has.
        return code.spread(code.part(first, [0], element_type_of(type)), type)
    lanes = DenseArrayBase.from_list(i64, mask)
    return code.op("vector.shuffle", first, second, type=type, mask=lanes)


@defines(*(f"intr.vector.reduce.{name}" for name in _REDUCTIONS))
def reduce(op: Operation, code: CoreBuilder, *operands: SSAValue) -> Leaves:
    """A sum or product of floats has its start value first, where the core has it last."""
    kind = CombiningKindAttr(CombiningKindFlag(_REDUCTIONS[op.name.rpartition(".")[2]]))
    types = [_result_type(op)]
    return code.make("vector.reduction", operands[::-1], types, kind=kind, **fastmath_of(op))


def _lane_numbers(code: CoreBuilder, like: Attribute) -> SSAValue:
    steps = code.op("vector.step", type=with_elements(like, INDEX))
    return code.resize(steps, element_type_of(like))


@defines(*(f"intr.vp.reduce.{name}" for name in _REDUCTIONS))
def reduce_some(
    op: Operation,
    code: CoreBuilder,
    start: SSAValue,
    vector: SSAValue,
    mask: SSAValue,
    length: SSAValue,
) -> SSAValue:
    """Of the first `length` lanes, those that the mask sets."""
    length = code.spread(length, mask.type)
    mask = code.arith("andi", mask, code.compare("ult", _lane_numbers(code, length.type), length))
    with code.inside(body := Block()):
        code.make("vector.yield", reduce(op, code, start, vector))
    masked = op_class("vector.mask").create(
        operands=[mask], result_types=[start.type], regions=[Region(body)]
    )
    return code.add(masked).results[0]


@defines("intr.stepvector")
def step(op: Operation, code: CoreBuilder) -> SSAValue:
    return _lane_numbers(code, _result_type(op))


@defines("intr.vscale")
def vscale(op: Operation, code: CoreBuilder) -> SSAValue:
    return code.resize(code.op("vector.vscale", type=INDEX), _result_type(op))


@defines("intr.get.active.lane.mask")
def active_lanes(op: Operation, code: CoreBuilder, first: SSAValue, end: SSAValue) -> SSAValue:
    first, end = (code.spread(each, _result_type(op)) for each in (first, end))
    positions = saturated(code, "uadd", first, _lane_numbers(code, first.type))
    return code.compare("ult", positions, end)


@defines("intr.vector.interleave2 intr.vector.deinterleave2")
def interleave(op: Operation, code: CoreBuilder, *vectors: SSAValue) -> Leaves:
    name = op.name.removeprefix("llvm.intr.").removesuffix("2")
    return code.make(name, vectors, leaf_types(*op.result_types))


@defines("intr.vector.extract intr.vector.insert")
def subvector(op: Operation, code: CoreBuilder, *vectors: SSAValue) -> SSAValue:
    name = f"vector.scalable.{op.name.rpartition('.')[2]}"
    position = IntegerAttr(number_of(op, "pos"), i64)
    return code.op(name, *vectors[::-1], type=_result_type(op), pos=position)


def _shuffled(code: CoreBuilder, vector: SSAValue, lanes: list[int]) -> SSAValue:
    type = VectorType(element_type_of(vector.type), [len(lanes)])
    mask = DenseArrayBase.from_list(i64, lanes)
    return code.op("vector.shuffle", vector, vector, type=type, mask=mask)


@defines("intr.matrix.transpose")
def transpose(op: Operation, code: CoreBuilder, matrix: SSAValue) -> SSAValue:
    """A matrix is a vector of its columns, one after the other."""
    rows, columns = number_of(op, "rows"), number_of(op, "columns")
    return _shuffled(code, matrix, [c * rows + r for r in range(rows) for c in range(columns)])


@defines("intr.matrix.multiply")
def multiply(op: Operation, code: CoreBuilder, left: SSAValue, right: SSAValue) -> SSAValue:
    rows, depth = number_of(op, "lhs_rows"), number_of(op, "lhs_columns")
    cells = [(r, c) for c in range(number_of(op, "rhs_columns")) for r in range(rows)]
    suffix = "f" if is_float(left.type) else "i"
    products = [
        code.arith(
            f"mul{suffix}",
            _shuffled(code, left, [k * rows + r for r, _ in cells]),
            _shuffled(code, right, [c * depth + k for _, c in cells]),
        )
        for k in range(depth)
    ]
    total = products[0]
    for product in products[1:]:
        total = code.arith(f"add{suffix}", total, product)
    return total
