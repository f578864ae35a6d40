"""What many StableHLO ops share: sizes that come as tensors, and attributes with fields."""

import re
from collections.abc import Callable, Sequence
from itertools import product
from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, i64
from xdsl.ir import Operation, SSAValue

from ...dialects.check import Term, apply, term
from ...dialects.names import name_of, name_of_class
from ...semantics import CannotExpand
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import constant_elements, integer, reject_attribute
from ..toolkit.definitions import Expand, defines
from ..toolkit.scalars import INDEX, Index, Scalar, is_unsigned, minimum, unsigned
from ..toolkit.shapes import ShapeRule, Sizes, evaluate, rank_of, shape_of

_FIELD = re.compile(r"(\w+)\s*=\s*(?:\[([^\]]*)\]|(-?\d+))")
_NUMBER = re.compile(r"-?\d+")
_FAR = 1 << 62


def operation(
    names: str,
    signature: str,
    shape: ShapeRule | None = None,
    attributes: str = "",
    *,
    regions: int | None = 0,
    is_pure: bool = True,
) -> Callable[[Expand], Expand]:
    """Define these StableHLO ops."""
    full_names = " ".join(f"stablehlo.{name}" for name in names.split())
    return defines(full_names, signature, shape, attributes, regions=regions, is_pure=is_pure)


def short_name(op: Operation) -> str:
    """`add`, of a `stablehlo.add`. An op of another dialect keeps its whole name."""
    return name_of_class(type(op)).removeprefix("stablehlo.")


def fields(op: Operation, name: str) -> dict[str, list[int]]:
    """Those of an attribute such as `#stablehlo.gather<offset_dims = [1], ...>`."""
    found = op.get_attr_or_prop(name)
    if found is None or not str(found).startswith("#stablehlo"):
        reject_attribute(op, name, "hold dimension numbers")
    return {
        key: [int(number) for number in _NUMBER.findall(several or one)]
        for key, several, one in _FIELD.findall(str(found))
    }


def entries(op: Operation, require: Requirements, number: int, count: int) -> list[Term]:
    """The `count` integers in this operand, such as a shape."""
    value = op.operands[number]
    if DYNAMIC_INDEX in shape_of(value):
        raise CannotExpand(f"the length of operand {number} must be static")
    if (found := prod(shape_of(value))) != count:
        message = f"operand {number} of '{name_of(op)}' needs {count} entries, but has {found}"
        raise Violation(Code.INDEX_COUNT, message)
    return _elements(require, value)


def entry_values(op: Operation, number: int, count: int) -> list[Index]:
    """The same in an expansion."""
    return evaluate(lambda require: entries(op, require, number, count))


def _elements(require: Requirements, value: SSAValue) -> list[Term]:
    """Programs assemble a shape from sizes. To see through that lets the prover follow them."""
    sizes, maker = shape_of(value), value.owner
    found: Sequence[Term] = [term(each) for each in constant_elements(value) or ()]
    if isinstance(maker, Operation) and all(
        isinstance(type, TensorType) for type in maker.operand_types
    ):
        name = short_name(maker)
        keeps_order = name == "reshape" or (name == "concatenate" and rank_of(value) == 1)
        is_static = not any(DYNAMIC_INDEX in shape_of(each) for each in maker.operands)
        if name == "get_dimension_size" and len(maker.operands) == 1:
            source, axis = maker.operands[0], integer(maker, "dimension")
            found = require.shape(source)[axis : axis + 1]
        elif keeps_order and is_static:
            found = [entry for each in maker.operands for entry in _elements(require, each)]
    if len(found) == prod(sizes):
        return list(found)
    return [require.element(value, position) for position in product(*map(range, sizes))]


def not_negative(size: Term) -> Term:
    return size if size.is_never_negative else apply("max", size, term(0))


def dilated(size: Term, dilation: Term | int) -> Term:
    """The extent of `size` elements that lie `dilation` apart."""
    return size if term(dilation) == term(1) else not_negative((size - 1) * dilation + 1)


def window_counts(
    sizes: Sizes, pads: Sequence[Term | int], extents: Sizes, strides: Sequence[int]
) -> list[Term]:
    """How many windows fit. `pads` has the low and the high padding of each dimension in turn."""
    rows = zip(sizes, pads[::2], pads[1::2], extents, strides, strict=True)
    return [
        not_negative((size + low + high - extent) // stride + 1)
        for size, low, high, extent, stride in rows
    ]


def as_index(value: Scalar) -> Scalar:
    """A position of any integer type. One that is too great for an `index` stays far out."""
    if is_unsigned(value.type):
        value = minimum(value.to(unsigned(64)), _FAR).read_as(i64)
    return value.to(INDEX)
