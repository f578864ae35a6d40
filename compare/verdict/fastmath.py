"""MLIR's `fastmath` flags: those of an op, and those that the user grants to a whole program."""

from collections.abc import Collection

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.utils.fast_math import FastMathFlag
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation

FLAGS = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
REWRITING_FLAGS = frozenset(("reassoc", "arcp", "contract", "afn"))
"""Those that let a pass compute a value in another way."""


def fastmath_flags(words: Collection[str]) -> frozenset[str]:
    """The flags in words such as "fast" or "nsz,contract". Raises `ValueError` for any other."""
    text = words if isinstance(words, str) else ",".join(words)
    flags = {flag.strip() for flag in text.split(",")} - {"", "none"}
    for flag in sorted(flags - {*FLAGS, "fast"}):
        raise ValueError(f"'{flag}' is no fastmath flag; choose from fast, {', '.join(FLAGS)}")
    return frozenset(FLAGS if "fast" in flags else flags)


def flags_of(op: Operation) -> set[str]:
    """The op's own flags."""
    return {flag.value for flag in getattr(op.get_attr_or_prop("fastmath"), "data", ())}


def add_flags(module: ModuleOp, flags: frozenset[str]) -> None:
    """Give the flags to each op that can have any."""
    for op in module.walk():
        if isinstance(op, IRDLOperation) and "fastmath" in op.get_irdl_definition().properties:
            combined = map(FastMathFlag, sorted(flags | flags_of(op)))
            op.properties["fastmath"] = FastMathFlagsAttr(tuple(combined))
