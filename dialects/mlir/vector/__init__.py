"""`vector`: all of MLIR 22's dialect, in a file for each group of ops."""

from . import masks, memory, positions, reductions, reshaping, transfers
from .printing import PrintPunctuationAttr

__all__ = ["ATTRIBUTES", "masks", "memory", "positions", "reshaping", "transfers"]

ATTRIBUTES = (reductions.IteratorTypeAttr, PrintPunctuationAttr)
