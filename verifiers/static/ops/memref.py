"""The memref dialect. The layouts of its views are in `memref_views`."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    IntegerAttr,
    IntegerType,
    MemRefType,
    ShapedType,
    StridedLayoutAttr,
    TensorType,
    UnitAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, TypedAttribute
from xdsl.utils.hints import isa

from ....diagnostics import Note
from ....dialects.mlir.arith import ATOMIC_KINDS
from ....dialects.mlir.shapes import ranked_shape
from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import RegionArguments, SingleBlocks, Yields
from ..rule import Violation, counted, static_checks
from ..shapes import expect_indices, expect_operands, expect_shape, expect_type
from ..symbols import RefersTo
from ..types import SameElementType
from . import memref_views as memref_views
from .func import check_symbol
from .scf import no_types


def _fetched_as_another_type(op: memref.GetGlobalOp, symbol: memref.GlobalOp) -> str | None:
    if symbol.type == op.memref.type:
        return None
    return f"has type {symbol.type}, but is fetched as {op.memref.type}"


add_rule(RefersTo("name", memref.GlobalOp, mismatch=_fetched_as_another_type), "memref.get_global")
add_rule(SameElementType(), "memref.copy")
add_rule(SingleBlocks(), "memref.alloca_scope")
add_rule(RegionArguments(no_types), "memref.alloca_scope")
add_rule(Yields(memref.AllocaScopeReturnOp), "memref.alloca_scope")


@static_checks("memref.load memref.store")
def access(op: memref.LoadOp | memref.StoreOp) -> None:
    """An index for each dimension."""
    expect_indices(op, op.indices, op.memref.type)


@static_checks("memref.atomic_rmw")
def atomic_rmw(op: memref.AtomicRMWOp) -> None:
    """An index for each dimension, and a kind that fits the element type."""
    expect_indices(op, op.indices, op.memref.type)
    expect_reducible(op, op.kind.value.data, op.value.type)


def expect_reducible(op: Operation, kind: int, type_: Attribute) -> None:
    """`kind` numbers one of `ATOMIC_KINDS` that applies to this type."""
    if not 0 <= kind < len(ATOMIC_KINDS):
        message = f"'{op.name}' has the kinds 0 to {len(ATOMIC_KINDS) - 1}, and no {kind}"
        raise Violation(Code.INVALID_ATTRIBUTE, message)
    name = ATOMIC_KINDS[kind]
    if name != "assign" and not isinstance(type_, AnyFloat if name.endswith("f") else IntegerType):
        raise Violation(Code.TYPE_MISMATCH, f"'{op.name}' cannot apply '{name}' to {type_}")


@static_checks("memref.alloc memref.alloca")
def allocate(op: memref.AllocOp | memref.AllocaOp) -> None:
    """An operand for each dynamic size, and for each symbol of the layout."""
    expect_operands(op, "size", op.dynamic_sizes, ranked_shape(op.memref))
    layout, symbols = op.memref.type.layout, 0
    if isinstance(layout, AffineMapAttr):
        symbols = layout.data.num_symbols
    elif isinstance(layout, StridedLayoutAttr):
        symbols = [layout.get_offset(), *layout.get_strides()].count(None)
    if len(op.symbol_operands) != symbols:
        wanted = counted(symbols, "symbol operand")
        message = f"'{op.name}' needs {wanted} for its layout, but has {len(op.symbol_operands)}"
        raise Violation(Code.OPERAND_COUNT, message)


_NO_STACK_FRAME = [
    "affine.if",
    "builtin.module",
    "scf.execute_region",
    "scf.if",
    "scf.index_switch",
    "scf.while",
]


@static_checks("memref.alloca")
def in_stack_frame(op: Operation) -> None:
    """Some op around it ends the allocation. One of another dialect is taken to do so."""
    around = op.parent_op()
    while around is not None and around.name in _NO_STACK_FRAME:
        if around.parent is None and around.name == "builtin.module":
            message = f"'{op.name}' must stand in a function, a loop or a 'memref.alloca_scope'"
            raise Violation(Code.WRONG_PARENT, message)
        around = around.parent_op()


@static_checks("memref.copy")
def copy(op: memref.CopyOp) -> None:
    """The shapes can agree at run time."""
    source, target = op.operand_types
    if isinstance(source, ShapedType) and isinstance(target, ShapedType):
        expect_shape(op, "the target", target.get_shape(), source.get_shape())


@static_checks("memref.dim")
def dim(op: memref.DimOp) -> None:
    """There is a dimension to measure."""
    if isa(op.source.type, MemRefType) and not op.source.type.get_shape():
        raise Violation(Code.RANK_MISMATCH, f"{op.source.type} has no dimension to measure")


@static_checks("memref.assume_alignment memref.alloc memref.alloca memref.load memref.store")
@static_checks("memref.realloc memref.global")
def aligned(op: Operation) -> None:
    """An alignment is a power of 2."""
    stated = op.properties.get("alignment")
    if stated is None or not isa(stated, IntegerAttr):
        return
    expect_type(
        op, "the alignment", stated.type, i32 if op.name == "memref.assume_alignment" else i64
    )
    if (alignment := stated.value.data) <= 0 or alignment.bit_count() != 1:
        message = f"the alignment must be a power of 2, but is {alignment}"
        raise Violation(Code.INVALID_ATTRIBUTE, message)


@static_checks("memref.global")
def global_(op: memref.GlobalOp) -> None:
    """The shape is static, and is that of the initial value."""
    check_symbol(op)
    if not op.type.has_static_shape():
        raise Violation(Code.SHAPE_MISMATCH, f"a global needs a static shape, unlike {op.type}")
    value = op.properties.get("initial_value", UnitAttr())
    if isinstance(value, TypedAttribute):
        expected = TensorType(op.type.element_type, op.type.get_shape())
        found = value.get_type()
        if isa(found, TensorType):  # Its encoding does not count.
            found = TensorType(found.element_type, found.get_shape())
        expect_type(op, "the initial value", found, expected)


_WITH_EFFECTS = """
    affine.load affine.store cf.assert func.call func.call_indirect memref.alloc memref.alloca
    memref.atomic_rmw memref.copy memref.dealloc memref.generic_atomic_rmw memref.load
    memref.realloc memref.store vector.load vector.print vector.store"""


@static_checks("memref.generic_atomic_rmw")
def atomic_body(op: Operation) -> None:
    """The body may run more than once, so it touches no memory."""
    for inner in op.regions[0].walk():
        if inner.name in _WITH_EFFECTS.split():
            message = f"the body of '{op.name}' must have no side effects, as '{inner.name}' does"
            raise Violation(Code.WRONG_PARENT, message, Note.at(inner, "it stands here"))
