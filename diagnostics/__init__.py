"""Source positions, errors as data, and their rendering."""

from ..dialects.names import name_of
from .diagnostic import Diagnostic, Note
from .positions import Position, position_of
from .render import as_json, render_text

__all__ = ["Diagnostic", "Note", "Position", "as_json", "name_of", "position_of", "render_text"]
