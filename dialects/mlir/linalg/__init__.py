"""`linalg`: the structured ops, a class for each named op, and the ops that change a layout."""

from .ops import ATTRIBUTES as ATTRIBUTES
from .ops import OPS as OPS
