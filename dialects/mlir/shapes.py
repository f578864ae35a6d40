"""Type constraints and shape rules that the verifiers of several dialects share."""

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    AnySignlessIntegerType,
    IndexType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyOf,
    AttrConstraint,
    IRDLAttrConstraint,
    ParamAttrConstraint,
    base,
    irdl_to_attr_constraint,
)
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ..types import shape_of

ANY_TENSOR: AttrConstraint = base(TensorType) | base(UnrankedTensorType)
ANY_MEMREF: AttrConstraint = base(MemRefType) | base(UnrankedMemRefType)
RANKED: AttrConstraint = base(TensorType) | base(MemRefType)
_ITERATED = frozenset[type]((TensorType, MemRefType))
_CONTAINERS = (ShapedType, UnrankedTensorType, UnrankedMemRefType)


def like(element: IRDLAttrConstraint[Attribute]) -> AttrConstraint:
    """The element type itself, or a vector or tensor of it."""
    scalar = irdl_to_attr_constraint(element)
    unranked = ParamAttrConstraint.get(UnrankedTensorType, scalar)
    return AnyOf.get(scalar, VectorType.constr(scalar), TensorType.constr(scalar), unranked)


BOOL_LIKE = like(i1)
FLOAT_LIKE = like(AnyFloat)
INTEGER_LIKE = like(IntegerType)
SIGNLESS_OR_INDEX = irdl_to_attr_constraint(AnySignlessIntegerType | IndexType)


def expect(holds: object, complaint: str) -> None:
    """Fail the op's verifier with `complaint`, unless `holds`."""
    if not holds:
        raise VerifyException(complaint)


def ranked_shape(value: SSAValue) -> tuple[int, ...]:
    """The sizes of a value that is known to be ranked, or a scalar, which has none."""
    return shape_of(value.type) or ()


def element_of(value: SSAValue) -> Attribute:
    """The element type of a tensor, memref or vector. A scalar, complex too, is its own."""
    type = value.type
    return cast(TensorType, type).element_type if isinstance(type, _CONTAINERS) else type


def per_iteration(type: Attribute) -> Attribute:
    """What the body of a linalg op gets of an operand. To linalg, a vector is a scalar."""
    return cast(TensorType, type).element_type if type.__class__ in _ITERATED else type


def iterated_shape(type: Attribute) -> tuple[int, ...]:
    """The sizes of an operand that the loops of a linalg op run over."""
    return cast(TensorType, type).get_shape() if type.__class__ in _ITERATED else ()


def sizes_agree(first: Sequence[int] | None, second: Sequence[int] | None) -> bool:
    """Whether two shapes can be equal at run time."""
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(first, second, strict=True)
    )


def drops_only_units(sizes: Sequence[int], shape: Sequence[int]) -> bool:
    """Whether `shape` is `sizes` less some sizes of 1, as in a rank-reducing slice."""
    remaining = list(shape)
    for size in sizes:
        if remaining[:1] == [size]:
            del remaining[0]
        elif size != 1:
            return False
    return not remaining


def with_element(type: Attribute, element: Attribute) -> Attribute:
    """A type of the same container and shape as `type`, of another element type."""
    if isa(type, TensorType):
        return TensorType(element, type.shape, type.encoding)
    if isa(type, VectorType):
        return VectorType(element, type.shape, type.scalable_dims)
    if isa(type, MemRefType):
        return MemRefType(element, type.shape, type.layout, type.memory_space)
    return UnrankedTensorType(element) if isinstance(type, UnrankedTensorType) else element


def expect_same_element(first: SSAValue, second: SSAValue) -> None:
    """Both have one element type."""
    if element_of(first) != element_of(second):
        raise VerifyException(f"element types differ: {first.type} and {second.type}")


def expect_same_container(first: SSAValue, second: SSAValue) -> None:
    """Both are scalars, or containers of one kind whose shapes can be equal."""

    def kind(value: SSAValue) -> str | None:
        scalar = element_of(value) is value.type
        return None if scalar else value.type.name.removeprefix("unranked_")

    if kind(first) != kind(second) or not sizes_agree(shape_of(first.type), shape_of(second.type)):
        raise VerifyException(f"shapes differ: {first.type} and {second.type}")


def expect_operand_per_marker(
    static: Sequence[int], operands: Sequence[SSAValue], what: str
) -> None:
    """There is an operand for each dynamic entry of `static`."""
    markers = static.count(DYNAMIC_INDEX)
    expect(markers == len(operands), f"expected {markers} dynamic {what}, got {len(operands)}")


def expect_reshapable(source: SSAValue, shape: SSAValue, result: SSAValue) -> None:
    """The rules that `tensor.reshape` and `memref.reshape` share."""
    expect(
        element_of(source) == element_of(result),
        f"element types of source and result {shape.type.name} types should be the same",
    )
    expect(len(ranked_shape(shape)) == 1, f"shape {shape.type.name} must have a rank one")
    if (sizes := shape_of(result.type)) is not None:
        expect(
            ranked_shape(shape) == (len(sizes),),
            f"length of shape operand differs from the result's {shape.type.name} rank",
        )


def tensor_types(values: Iterable[SSAValue]) -> tuple[Attribute, ...]:
    """The result types of an op that has these outputs."""
    return tuple(value.type for value in values if isa(value.type, TensorType))
