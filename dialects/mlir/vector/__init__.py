"""`vector`: all of MLIR 22's dialect, in a file for each group of ops."""

from . import masks, memory, positions, printing, reductions, reshaping, transfers

__all__ = ["ATTRIBUTES", "masks", "memory", "positions", "reshaping", "transfers"]

ATTRIBUTES = (reductions.IteratorTypeAttr, printing.PrintPunctuationAttr)
