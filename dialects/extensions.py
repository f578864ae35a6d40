"""Finds the folders of `extensions/`, each of which is imported when its dialect is first met.

A folder is named for its dialect. Importing it registers the dialect's rules. If it has a module
`syntax`, the `DIALECT` in there replaces xDSL's in our own contexts.
"""

from importlib import import_module
from pathlib import Path

from xdsl.ir import Dialect

_PACKAGE = f"{__name__.partition('.')[0]}.extensions"
# Listing the folder imports nothing, which keeps start-up as quick as it is without extensions.
_FOLDER = Path(__file__).parent.with_name("extensions")

WITH_RULES = frozenset(path.parent.name for path in _FOLDER.glob("*/__init__.py"))
WITH_SYNTAX = frozenset(path.parent.name for path in _FOLDER.glob("*/syntax.py"))


def load_rules(dialect: str) -> None:
    """Import the dialect's extension, if it has one."""
    if dialect in WITH_RULES:
        import_module(f"{_PACKAGE}.{dialect}")


def load_syntax(dialect: str) -> Dialect:
    """The definitions of one of the dialects `WITH_SYNTAX`."""
    return import_module(f"{_PACKAGE}.{dialect}.syntax").DIALECT
