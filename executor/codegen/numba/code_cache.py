"""Keeps what Numba has compiled on disk, keyed by its source, so that a later run need not wait.

Numba's own cache is keyed by a file and its time, which generated code does not have, and it
trusts what it reads. Here each entry starts with its checksum. An entry that is damaged, or a
folder that cannot be written, costs only the time of compiling.

Loading an entry runs it, and anyone can compute a checksum. So only entries that no other user
can have written are loaded.
"""

# Numba ships no usable types, and no public way to replace its cache.
# pyright: basic, reportAttributeAccessIssue=false

import os
import pickle
import stat
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import llvmlite
import numba
import numpy as np
from llvmlite.binding import newpassmanagers
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from platformdirs import user_cache_path

MOST_BYTES = 256 << 20
_SUFFIX = ".code"

_IN_USE: "WeakValueDictionary[str, Any]" = WeakValueDictionary()

# In llvmlite 0.50 an empty `_dispose` of the first base class hides the real one. Then no pass
# manager is ever freed, and each compilation keeps nearly a megabyte.
with suppress(AttributeError):
    for _manager in (newpassmanagers.ModulePassManager, newpassmanagers.FunctionPassManager):
        _manager._dispose = newpassmanagers.NewPassManager._dispose


def _folder() -> Path:
    return Path(os.environ.get("XDSL_VERIFY_CACHE") or user_cache_path("xdsl-verify"))


def _is_ours_alone(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _is_safe(folder: Path) -> bool:
    """Whether only this user may write the folder. Raises OSError if there is none."""
    if _is_ours_alone(folder.stat()):
        return True
    warnings.warn(
        f"compiled code is not cached, since other users may write {folder}; "
        "set XDSL_VERIFY_CACHE to a folder of your own, with mode 700",
        stacklevel=1,
    )
    return False


def _read_entry(path: Path) -> bytes | None:
    try:
        if not _is_safe(path.parent):
            return None
        with path.open("rb") as file:
            # Asked of the open file, since its name could lead elsewhere a moment later.
            return file.read() if _is_ours_alone(os.fstat(file.fileno())) else None
    except OSError:
        return None


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()


@cache
def _our_version() -> str:
    """Compiled code holds the helpers that it calls, so any change to the executor outdates it."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return _digest(versions, *(path.read_bytes() for path in sources))


def _fingerprint(value: object) -> object:
    """Numba takes the values of globals into the code. Their text would not tell two NaNs apart."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, sha256(value.tobytes()).digest()
    return getattr(value, "__name__", value)


class _OnDisk(NullCache):
    """Stands in for the cache of one Numba function."""

    def __init__(self, key: str) -> None:
        self._key = key

    def _path(self, signature: object, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        return _folder() / f"{_digest(self._key, str(signature), processor)}{_SUFFIX}"

    def load_overload(self, sig: object, target_context: Any) -> Any:
        path = self._path(sig, target_context)
        if (entry := _read_entry(path)) is None:
            return None
        checksum, code = entry[:32], entry[32:]
        if sha256(path.name.encode() + code).digest() != checksum:
            return None
        with suppress(OSError):
            path.touch()
        target_context.refresh()
        return CompileResult._rebuild(target_context, *pickle.loads(code))

    def save_overload(self, sig: object, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            # It holds addresses of this process.
            return
        path, code = self._path(sig, cres.target_context), serialize.dumps(cres._reduce())
        with suppress(OSError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not _is_safe(path.parent):
                return
            draft = path.with_stem(uuid4().hex)
            draft.touch(0o600, exist_ok=False)
            draft.write_bytes(sha256(path.name.encode() + code).digest() + code)
            draft.replace(path)
            _evict(path.parent)


def _evict(folder: Path) -> None:
    """Delete the entries that were used longest ago, until the rest fit."""
    entries = [(path.stat(), path) for path in folder.glob(f"*{_SUFFIX}")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def compiled(function: FunctionType, source: object, **options: Any) -> Any:
    """`numba.njit(function)`, where `source` and the values of its globals determine the code."""
    code = function.__code__
    # The rest of the namespace would keep a whole program alive.
    used: Mapping[str, object] = {
        name: function.__globals__[name] for name in code.co_names if name in function.__globals__
    }
    fingerprints = [_fingerprint(value) for value in used.values()]
    key = _digest(_our_version(), source, options, fingerprints)
    if (known := _IN_USE.get(key)) is None:
        alone = FunctionType(code, {**used, "__name__": __name__})
        # Its symbol must differ from that of any other code, whichever process compiled that.
        alone.__qualname__ = f"code_{key[:32]}"
        known = _IN_USE[key] = numba.njit(alone, **options)
        known._cache = _OnDisk(key)
    return known
