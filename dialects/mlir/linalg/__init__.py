"""`linalg`: the structured ops, a class for each named op, and the ops that change a layout."""

from .named_ops import ElementwiseKindAttr as ElementwiseKindAttr
from .named_ops import TypeFnAttr as TypeFnAttr
from .ops import ATTRIBUTES as ATTRIBUTES
from .ops import MapOp as MapOp
from .ops import __getattr__ as __getattr__
from .relayout import PackOp as PackOp
from .relayout import SoftmaxOp as SoftmaxOp
from .relayout import UnPackOp as UnPackOp
