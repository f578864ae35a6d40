"""The vector dialect. A vector is a NumPy array that is never written into.

Scalable vectors do not reach these emitters: `load` has given them their size.
"""

from . import memory, printing, reductions, reshaping

__all__ = ["memory", "printing", "reductions", "reshaping"]
