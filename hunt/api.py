"""`hunt` and `assert_no_findings`, for xDSL passes and for commands."""

import os
from collections.abc import Callable, Collection, Sequence
from math import inf
from pathlib import Path
from typing import Any, cast

from xdsl.context import Context
from xdsl.passes import ModulePass, PassPipeline

from ..compare.functions import Options
from ..compare.verdict.fastmath import fastmath_flags
from ..diagnostics.errors import CommandError
from .campaign import Campaign
from .corpus import Corpus
from .report import HuntReport
from .seeds import read_seeds
from .targets import CommandTarget, PassTarget, Target, XdslOptTarget

Hunted = ModulePass | PassPipeline | Sequence[str]
PathName = str | os.PathLike[str]

DEFAULT_SECONDS = 60.0


def target_of(hunted: Sequence[Hunted], context: Context | None = None) -> Target:
    """Some passes, or one command as a list of words."""
    passes: list[ModulePass] = []
    for each in hunted:
        if isinstance(each, ModulePass):
            passes.append(each)
        elif isinstance(each, PassPipeline):
            passes += each.passes
        elif len(hunted) == 1 and isinstance(cast(object, each), list | tuple) and each:
            words = [os.fspath(word) for word in each]
            return XdslOptTarget(words) if XdslOptTarget.fits(words) else CommandTarget(words)
        else:
            raise TypeError(f"expected passes, or one command as a list of words, got {each!r}")
    if not passes:
        raise TypeError("there is no pass to hunt in")
    return PassTarget(passes, context)


def _require_folder(folder: Path) -> None:
    """Before the hunt, and not at its first finding."""
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not existing.is_dir():
        raise CommandError(f"cannot write findings to {folder}: {existing} is not a folder")
    if not os.access(existing, os.W_OK):
        raise CommandError(f"cannot write findings to {folder}: {existing} is read-only")


def hunt(
    *hunted: Hunted,
    time_budget: float | None = None,
    programs: int | None = None,
    seed: int = 0,
    seeds: PathName | Sequence[PathName] = (),
    output: PathName | None = None,
    jobs: int = 1,
    context: Context | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    fastmath: Collection[str] = (),
    no_alias: bool = False,
    on_progress: Callable[[HuntReport], object] = lambda report: None,
) -> HuntReport:
    """Look for programs that the passes, or the command, get wrong.

    >>> print(hunt(MyPass(), time_budget=10))
    1 miscompile in 412 programs, 10 s ...

    docs/hunt.md has the options.
    """
    if time_budget is None:
        time_budget = DEFAULT_SECONDS if programs is None else inf
    folder = None if output is None else Path(output)
    if folder is not None:
        _require_folder(folder)
    target = target_of(hunted, context)
    flags = sorted(fastmath_flags(fastmath))
    target.options = Options(rtol=rtol, atol=atol, fastmath=flags, no_alias=no_alias)
    paths = [seeds] if isinstance(seeds, str | os.PathLike) else seeds
    users, unread = read_seeds([Path(each) for each in paths], target)
    campaign = Campaign(target, Corpus(seed, users), folder, on_progress)
    if unread:
        campaign.report.notes.append(f"parts of the seeds that cannot be read: {unread}")
    return campaign.run(time_budget, programs, jobs)


def assert_no_findings(*hunted: Hunted, **options: Any) -> HuntReport:
    """As `hunt`, but raises `AssertionError` unless programs were compared and all were right."""
    __tracebackhide__ = True  # pytest then shows the caller's line.
    report = hunt(*hunted, **options)
    if report.was_interrupted:
        raise KeyboardInterrupt
    if not report.ok:
        programs = (f"// {each.summary}\n{each.text}" for each in report.findings)
        raise AssertionError("\n\n".join([str(report), *programs]))
    return report
