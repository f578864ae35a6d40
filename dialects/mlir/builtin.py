"""`builtin`: semi-affine expressions, and printed names that never collide."""

from collections.abc import Callable

from xdsl.ir import Block, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.printer import Printer

from . import constants as constants
from . import resources as resources
from .mending import replaces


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
_name_block = Printer._populate_block_name  # pyright: ignore[reportPrivateUsage]


@replaces("print_ssa_value", Printer)
def print_ssa_value(printer: Printer, value: SSAValue) -> str:
    if value not in printer._ssa_values and (hint := value.name_hint):  # pyright: ignore[reportPrivateUsage]
        _skip_taken(printer.ssa_names, hint)
    return _print_ssa_value(printer, value)


@replaces("_populate_block_name", Printer)
def name_block(printer: Printer, block: Block, block_index: int | None = None) -> None:
    if hint := block.name_hint:
        if Block.is_default_block_name(hint):  # Leave `bb1` itself to the unnamed blocks.
            printer.block_names.setdefault(hint, 1)
        _skip_taken(printer.block_names, hint)
    _name_block(printer, block, block_index)
