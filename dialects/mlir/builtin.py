"""`builtin`: semi-affine expressions, printed names and numbers, and what counts as equal."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import (
    AffineMapAttr,
    IntegerAttr,
    MemRefLayoutAttr,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StringAttr,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import FunctionalTypeDirective, PrintingState
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from ..compat import NAMES_A_BLOCK, has_name, optional_property, parses, prints, replaces
from . import constants as constants
from . import floats as floats
from . import integers as integers
from . import resources as resources

AnyMemRef = MemRefType[Attribute] | UnrankedMemRefType[Attribute]


def _allow_any_operand(method: str, kind: AffineBinaryOpKind) -> None:
    simplify: Callable[[AffineExpr, AffineExpr | int], AffineExpr] = getattr(AffineExpr, method)

    @replaces(method, AffineExpr)
    def _(lhs: AffineExpr, rhs: AffineExpr | int) -> AffineExpr:
        try:
            return simplify(lhs, rhs)
        except (NotImplementedError, ZeroDivisionError):
            right = AffineExpr.constant(rhs) if isinstance(rhs, int) else rhs
            return AffineBinaryOpExpr(kind, lhs, right)


_allow_any_operand("__mul__", AffineBinaryOpKind.Mul)
_allow_any_operand("__mod__", AffineBinaryOpKind.Mod)
_allow_any_operand("__floordiv__", AffineBinaryOpKind.FloorDiv)
_allow_any_operand("ceil_div", AffineBinaryOpKind.CeilDiv)


def _skip_taken(counts: dict[str, int], hint: str) -> None:
    """xDSL names the second `a` as `a_1`, even if that is another value's own hint."""
    count = counts.get(hint, 0)
    while (taken := f"={hint}_{count}" if count else f"={hint}") in counts:
        count += 1
    counts[hint], counts[taken] = count, 0


_print_ssa_value = Printer.print_ssa_value
_name_block = getattr(Printer, NAMES_A_BLOCK)


@replaces("print_ssa_value", Printer)
def print_ssa_value(printer: Printer, value: SSAValue) -> str:
    """No two values get one name."""
    if not has_name(printer, value) and (hint := value.name_hint):
        _skip_taken(printer.ssa_names, hint)
    return _print_ssa_value(printer, value)


@replaces(NAMES_A_BLOCK, Printer)
def name_block(printer: Printer, block: Block, *index: int | None) -> object:
    """No two blocks get one name."""
    if not has_name(printer, block) and (hint := block.name_hint):
        if Block.is_default_block_name(hint):  # Leave `bb1` itself to the unnamed blocks.
            printer.block_names.setdefault(hint, 1)
        _skip_taken(printer.block_names, hint)
    return _name_block(printer, block, *index)


_is_default_block_name = Block.is_default_block_name


@replaces("is_default_block_name", Block)
@staticmethod
def is_no_hint(name: str) -> bool:
    """xDSL fails on `^0`, which it takes for a hint."""
    return name.isdigit() or bool(_is_default_block_name(name))


@replaces("print", FunctionalTypeDirective)
def print_functional_type(
    directive: FunctionalTypeDirective, printer: Printer, state: PrintingState, op: IRDLOperation
) -> None:
    """xDSL leaves out the parentheses around a result that is itself a function."""
    state.print_whitespace(printer)
    printer.print_function_type(
        directive.operand_typeable_directive.get_types(op),
        directive.result_typeable_directive.get_types(op),
    )


def has_identity_layout(type: MemRefType) -> bool:
    """Whether the layout is absent, or is the identity map written out."""
    layout = type.layout
    if isinstance(layout, AffineMapAttr):
        return layout.data == AffineMap.identity(type.get_num_dims())
    return isinstance(layout, NoneAttr)


def memory_space_of(type: AnyMemRef) -> Attribute | None:
    """None for the default space, which is also written 0."""
    space = type.memory_space
    is_default = isinstance(space, NoneAttr) or (isa(space, IntegerAttr) and not space.value.data)
    return None if is_default else space


def _sorted(layout: MemRefLayoutAttr | NoneAttr) -> MemRefLayoutAttr | NoneAttr:
    """One spelling of each sum of multiples, so that `j + i` is `i + j`."""
    if not isinstance(layout, AffineMapAttr):
        return layout
    map, linear = layout.data, (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)

    def spelled(expr: AffineExpr) -> AffineExpr:
        kinds = (part.kind for part in expr.dfs() if isinstance(part, AffineBinaryOpExpr))
        if expr.is_pure_affine() and all(kind in linear for kind in kinds):
            return expr.simplify(map.num_dims, map.num_symbols)
        return expr

    return AffineMapAttr(replace(map, results=tuple(spelled(expr) for expr in map.results)))


def canonical_memref(written: AnyMemRef) -> AnyMemRef:
    """To MLIR, writing out the identity layout or memory space 0 makes no other type.

    The result equals the type without them, and still prints as it was written.
    """
    space = NoneAttr() if memory_space_of(written) is None else written.memory_space
    if isa(written, MemRefType):
        type = MemRefType(written.element_type, written.shape, _sorted(written.layout), space)
        if has_identity_layout(type):
            type = MemRefType(written.element_type, written.shape, NoneAttr(), space)
    else:
        type = UnrankedMemRefType.from_type(written.element_type, space)
    if type != written:
        vars(type)["print_builtin"] = written.print_builtin
    return type


optional_property(ModuleOp, "sym_visibility", StringAttr)
_parse_module = ModuleOp.parse


@parses(ModuleOp)
def parse_module(_cls: type[ModuleOp], parser: Parser) -> ModuleOp:
    """The visibility is written among the attributes, and is a property."""
    module = _parse_module(parser)
    if visibility := module.attributes.pop("sym_visibility", None):
        module.properties["sym_visibility"] = visibility
    return module


_print_module = ModuleOp.print


@prints(ModuleOp)
def print_module(module: ModuleOp, printer: Printer) -> None:
    """The counterpart of `parse_module`."""
    attributes = module.attributes
    if visibility := module.properties.get("sym_visibility"):
        module.attributes = attributes | {"sym_visibility": visibility}
    try:
        _print_module(module, printer)
    finally:
        module.attributes = attributes


_is_equivalent_region = Region.is_structurally_equivalent


@replaces("is_structurally_equivalent", Region)
def is_equivalent_region(region: Region, other: Any, context: dict[Any, Any] | None = None) -> bool:
    """xDSL pairs values as it meets them, and so fails where a use is printed before its value."""
    context = {} if context is None else context
    if isinstance(other, Region):
        for block, other_block in zip(region.blocks, other.blocks, strict=False):
            context.update(zip(block.args, other_block.args, strict=False))
            for op, other_op in zip(block.ops, other_block.ops, strict=False):
                context.update(zip(op.results, other_op.results, strict=False))
    return _is_equivalent_region(region, other, context)
