"""The blames that a project knows of, so that its CI fails only on new ones.

An entry has no line number, and so survives edits of its file. Paths start at the baseline's own
folder, and so hold wherever the audit is started.
"""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...diagnostics.errors import CommandError
from ...diagnostics.render import REPORT_VERSION, render_report
from .results import Blame, PartResult

_IDENTITY = ("file", "pass", "function", "verdict")


def _entry(result: PartResult, blame: Blame, baseline: str) -> dict[str, Any]:
    folder = Path(baseline).parent.resolve()
    return {
        "file": Path(os.path.relpath(Path(result.file).resolve(), folder)).as_posix(),
        "pass": blame.blamed,
        "function": blame.function,
        "verdict": blame.verdict,
        "digest": result.digest,
    }


def _identity(entry: dict[str, Any]) -> tuple[str, ...]:
    return tuple(str(entry[key]) for key in _IDENTITY)


def baseline_text(results: Sequence[PartResult], path: str) -> str:
    """With every blame, in an order that keeps the file's diffs small."""
    entries = [_entry(result, blame, path) for result in results for blame in result.blames]
    return render_report(known=sorted(entries, key=_identity)) + "\n"


class Baseline:
    """A file that `baseline_text` has written."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._digests: dict[tuple[str, ...], list[str]] = defaultdict(list)
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["version"] != REPORT_VERSION:
                raise ValueError(f"it has version {stored['version']}")
            for entry in stored["known"]:
                self._digests[_identity(entry)].append(entry.get("digest"))
        except (ValueError, LookupError, TypeError) as error:
            why = f"it lacks the key {error}" if isinstance(error, KeyError) else error
            raise CommandError(f"{path} is no baseline of --write-baseline: {why}") from None

    def mark_known(self, results: Sequence[PartResult]) -> int:
        """Each entry excuses one blame. Gives the number of entries that are left over."""
        # Where parts have functions of one name, the part that is unchanged has the first claim.
        for needs_same_text in (True, False):
            for result in results:
                for blame in result.new_blames:
                    digests = self._digests[_identity(_entry(result, blame, self._path))]
                    if result.digest in digests:
                        digests.remove(result.digest)
                        blame.is_known = True
                    elif digests and not needs_same_text:
                        digests.pop()
                        blame.is_known = True
        return sum(map(len, self._digests.values()))
