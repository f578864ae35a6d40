"""For an extension whose ops need more than `executes`: to keep state, or to make views of buffers.

An emitter writes Python for its op through a `Writer`, as those in `ops/` do.
"""

from .c_library import is_in_c_library
from .codegen.emitters import emits
from .codegen.hooks import ElementAccess
from .codegen.writer import Writer
from .errors import unsupported
from .reports import Place
from .runtime.limits import LimitReached
from .runtime.memrefs import Buffer, MemRef

__all__ = [
    "Buffer",
    "ElementAccess",
    "LimitReached",
    "MemRef",
    "Place",
    "Writer",
    "emits",
    "is_in_c_library",
    "unsupported",
]
