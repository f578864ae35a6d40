"""What the named linalg ops compute at each point, as bodies of scalar ops.

Nothing here refuses a type: where there is no fitting op, the body fails to verify.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    f64,
    i1,
    i32,
    i64,
)
from xdsl.dialects.complex import Complex
from xdsl.dialects.linalg.ops import IndexOp, YieldOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ..syntax import INDEX

_UNARY: dict[str, type[Operation]] = {
    "exp": math.ExpOp,
    "log": math.LogOp,
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "floor": math.FloorOp,
    "negf": arith.NegfOp,
    "round": math.RoundOp,
    "sqrt": math.SqrtOp,
    "rsqrt": math.RsqrtOp,
    "tanh": math.TanhOp,
    "erf": math.ErfOp,
}
# On floats, then on integers.
_BINARY: dict[str, tuple[type[Operation], type[Operation]]] = {
    "add": (arith.AddfOp, arith.AddiOp),
    "sub": (arith.SubfOp, arith.SubiOp),
    "mul": (arith.MulfOp, arith.MuliOp),
    "div": (arith.DivfOp, arith.DivSIOp),
    "div_unsigned": (arith.DivUIOp, arith.DivUIOp),
    "max_signed": (arith.MaximumfOp, arith.MaxSIOp),
    "min_signed": (arith.MinimumfOp, arith.MinSIOp),
    "max_unsigned": (arith.MaxUIOp, arith.MaxUIOp),
    "min_unsigned": (arith.MinUIOp, arith.MinUIOp),
    "powf": (math.PowFOp, math.PowFOp),
}
_ON_BOOLEANS: dict[str, type[Operation]] = {"add": arith.OrIOp, "mul": arith.AndIOp}
_ON_COMPLEX = {op.name.removeprefix("complex."): op for op in Complex.operations}

ARITY = {
    **dict.fromkeys([*_UNARY, "reciprocal", "square"], 1),
    **dict.fromkeys(_BINARY, 2),
    "select": 3,
}
"""The elementwise functions, by their names in `#linalg.elementwise_kind`."""


def _conversion(source: Attribute, target: Attribute, unsigned: bool) -> type[Operation] | None:
    if INDEX in (source, target):
        return arith.IndexCastOp
    if isinstance(source, IntegerType) and isinstance(target, AnyFloat):
        return arith.UIToFPOp if unsigned else arith.SIToFPOp
    if isinstance(source, AnyFloat) and isinstance(target, IntegerType):
        return arith.FPToUIOp if unsigned else arith.FPToSIOp
    if isinstance(source, IntegerType) and isinstance(target, IntegerType):
        extension = arith.ExtUIOp if unsigned else arith.ExtSIOp
        return extension if target.bitwidth > source.bitwidth else arith.TruncIOp
    if isinstance(source, AnyFloat) and isinstance(target, AnyFloat):
        return arith.ExtFOp if target.bitwidth > source.bitwidth else arith.TruncFOp
    return None


class ScalarBody:
    """A block under construction. Its last argument is the output element."""

    def __init__(self, types: Sequence[Attribute], *, unsigned: bool):
        self._block = Block(arg_types=types)
        self._unsigned = unsigned
        self.inputs, self.output = self._block.args[:-1], self._block.args[-1]

    def add(self, op: Operation) -> SSAValue:
        self._block.add_op(op)
        return op.results[0]

    def _emit(self, cls: type[Operation], type: Attribute, *operands: SSAValue) -> SSAValue:
        return self.add(cls.create(operands=operands, result_types=[type]))

    def cast(self, value: SSAValue, target: Attribute | None = None) -> SSAValue:
        """To the output's element type, unless another is given."""
        target = target or self.output.type
        if value.type == target or not (cls := _conversion(value.type, target, self._unsigned)):
            return value
        return self._emit(cls, target, value)

    def constant(self, value: int | float, type: Attribute) -> SSAValue:
        attr = IntegerAttr(value, i64) if isinstance(value, int) else FloatAttr(value, f64)
        return self.cast(self.add(arith.ConstantOp(attr)), type)

    def apply(self, function: str, *operands: SSAValue) -> SSAValue:
        type = operands[-1].type
        if function == "select":
            return self._emit(arith.SelectOp, type, *operands)
        if function == "square":
            return self._emit(arith.MulfOp, type, *operands, *operands)
        if function == "reciprocal":
            one = FloatAttr(1.0, type if isinstance(type, AnyFloat) else f64)
            return self._emit(arith.DivfOp, type, self.add(arith.ConstantOp(one)), *operands)
        if function in _UNARY:
            return self._emit(_UNARY[function], type, *operands)
        cls = _BINARY[function][isinstance(type, IntegerType | IndexType)]
        if type == i1:
            cls = _ON_BOOLEANS.get(function, cls)
        elif isinstance(type, ComplexType):
            cls = _ON_COMPLEX.get(function, cls)
        return self._emit(cls, operands[-1].type, *operands)

    def yielding(self, value: SSAValue) -> Region:
        self._block.add_op(YieldOp(value))
        return Region(self._block)


Formula = Callable[[ScalarBody], SSAValue]


def copy(body: ScalarBody) -> SSAValue:
    """The input, cast to the output's type."""
    return body.cast(body.inputs[0])


def elementwise(function: str) -> Formula:
    """One of the functions in `ARITY`, applied to the inputs."""
    return lambda body: body.apply(function, *body.inputs)


def _product(body: ScalarBody) -> SSAValue:
    return body.apply("mul", body.cast(body.inputs[0]), body.cast(body.inputs[1]))


def sum_of_products(body: ScalarBody) -> SSAValue:
    """`output + lhs * rhs`."""
    return body.apply("add", body.output, _product(body))


def products_plus_sum(body: ScalarBody) -> SSAValue:
    """`sum_of_products`, in the operand order that xDSL prints for the ops that it has."""
    return body.apply("add", _product(body), body.output)


def quantized(body: ScalarBody) -> SSAValue:
    """The last two inputs are the zero points of the first two."""
    lhs, rhs = (
        body.apply("sub", body.cast(value), body.cast(zero))
        for value, zero in zip(body.inputs[:2], body.inputs[2:], strict=True)
    )
    return body.apply("add", body.output, body.apply("mul", lhs, rhs))


def pooling(function: str) -> Formula:
    """The second input gives only the window's shape."""
    return lambda body: body.apply(function, body.output, body.cast(body.inputs[0]))


def uniform_noise(body: ScalarBody) -> SSAValue:
    """A linear congruential step for each coordinate, scaled to lie between two inputs."""
    low, high, state = body.inputs
    for dim in range(2):
        state = body.apply("add", body.cast(body.add(IndexOp(dim)), i32), state)
        state = body.apply("mul", state, body.constant(1103515245, i32))
        state = body.apply("add", state, body.constant(12345, i32))
    positive = body.apply("add", body.constant(2**31 - 1, f64), body.cast(state, f64))
    scale = body.apply("mul", body.apply("sub", high, low), body.constant(2.3283064e-10, f64))
    return body.cast(body.apply("add", body.apply("mul", positive, scale), low))
