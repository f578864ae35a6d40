"""How deep input may nest. xDSL parses, verifies, clones and prints by recursion."""

from xdsl.parser import BaseParser

from ..recursion import recursion_limit

MAX_NESTING = 128
_FRAMES_PER_LEVEL = 40
_FITS_THE_DEFAULT_STACK = 16


def check_nesting(parser: BaseParser, depth: int, what: str) -> None:
    """Refuse a depth past the limit, and make room on the stack for any other.

    The room stays: whatever handles the parsed module recurses as deeply.
    """
    if depth <= _FITS_THE_DEFAULT_STACK:
        return
    if depth > MAX_NESTING:
        parser.raise_error(f"{what} nested too deeply: the limit is {MAX_NESTING} levels")
    recursion_limit.raise_to(MAX_NESTING * _FRAMES_PER_LEVEL)
