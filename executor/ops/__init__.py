"""The emitters, a file for each dialect. Those of slow dialects load when first needed."""

from importlib import import_module

from xdsl.dialects.tensor import Tensor
from xdsl.irdl import IRDLOperation

from ...dialects.mlir import Completed
from ...semantics.table import load_on_use

_TENSOR_OPS = Completed(lambda: Tensor)().operations
_WITH_A_BODY = [
    op.name
    for op in _TENSOR_OPS
    if issubclass(op, IRDLOperation) and op.get_irdl_definition().regions
]

for _dialect in (
    "arith",
    "bufferization",
    "builtin",
    "check",
    "func",
    "math",
    "memref",
    "scf",
    "tensor",
    "ub",
):
    import_module(f".{_dialect}", __name__)
for _dialect in ("affine", "complex", "plan", "threads", "vector"):
    load_on_use(f"{__name__}.{_dialect}", f"{_dialect}.")
load_on_use(f"{__name__}.linalg", "linalg.", *_WITH_A_BODY)
