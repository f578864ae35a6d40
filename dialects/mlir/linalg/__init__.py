"""`linalg`: the structured ops, a class for each named op, and the ops that change a layout."""

from . import relayout as relayout
from .ops import ATTRIBUTES as ATTRIBUTES
