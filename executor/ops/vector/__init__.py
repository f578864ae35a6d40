"""The vector dialect. A vector is a NumPy array that is never written into.

Scalable vectors do not reach these emitters: `load` has given them their size.

Where MLIR's documentation leaves a choice, the executor does this:

- Reductions and contractions start from the accumulator and take the lanes in order.
- Under `vector.mask`, the lanes that a read leaves out take the passthru, or else the padding. A
  reduction skips them, and an `outerproduct` keeps its accumulator there.
- As in MLIR's lowering, an inclusive `scan` ignores its initial value, a `multi_reduction` over no
  dimension gives its source, and an empty `vector.mask` with a passthru is a `select`.
"""

from . import memory, printing, reductions, reshaping

__all__ = ["memory", "printing", "reductions", "reshaping"]
