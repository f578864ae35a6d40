"""Why an original gives nothing but poison or uninitialized values.

Any program refines such an original, so its author wants to know which op makes it so.
"""

from dataclasses import replace

from ...diagnostics import Diagnostic
from ..backends.executor import Loaded, LoadedFunction
from ..backends.interface import Callee, CannotRun
from ..functions import Options, Subject
from ..search.loop import Effort, Search
from ..verdict.refinement import FIRST_STEP_BUDGET, Original

_TRIALS = 4


def cause_of_undefined_outputs(
    subject: Subject, callee: Callee, options: Options
) -> Diagnostic | None:
    """What the sanitizers say once they may not let an undefined value out of the function."""
    if not isinstance(callee, LoadedFunction):
        return None
    run_options = replace(callee.loaded.options, allows_undefined_outputs=False)
    try:
        strict = Loaded(callee.module, run_options).function(callee.name)
        original = Original(strict, options.tolerance, FIRST_STEP_BUDGET)
        search = Search(original, strict, Effort(options.seed, _TRIALS, options.follow_up_seconds))
        search.try_generated(subject.inputs(strict, strict))
    except CannotRun:
        return None
    stop = search.tally.first_stop
    return stop if stop is not None and stop.code in ("poison", "uninitialized") else None
