"""Takes patches back when they turn out not to fit, so that xDSL works as it did without us."""

import sys
from collections.abc import Generator
from contextlib import contextmanager

from .. import UnsupportedRelease

_ABSENT = object()
_CHANGES: list[tuple[object, str, object]] = []


def change(owner: object, name: str, value: object) -> None:
    """`setattr`, which `all_or_nothing` can take back."""
    before = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    _CHANGES.append((owner, name, before))


@contextmanager
def all_or_nothing() -> Generator[None]:
    """If the block fails, undo its patches and raise `UnsupportedRelease`.

    The modules of ours that it imported are forgotten too, since their patches are gone.
    """
    changes, modules = len(_CHANGES), set(sys.modules)
    try:
        yield
    except Exception as cause:
        while len(_CHANGES) > changes:
            owner, name, before = _CHANGES.pop()
            if before is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, before)
        for module in set(sys.modules) - modules:
            if module.startswith("xdsl_verify."):
                del sys.modules[module]
                package, _, name = module.rpartition(".")
                getattr(sys.modules.get(package), "__dict__", {}).pop(name, None)
        if isinstance(cause, UnsupportedRelease):
            raise
        raise UnsupportedRelease.because_of(cause) from cause
