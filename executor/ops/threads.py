"""Teams of threads.

From one barrier to the next, the subgroups are the iterations of a parallel loop, and so are the
lanes of each between two exchanges. That is how the race sanitizer sees them.
"""

from ...dialects.threads import SyncOp, TeamOp
from ..codegen.emitters import emits
from ..codegen.writer import Writer
from ..reports import LoopVariable
from ..runtime import teams
from .scf import loops, terminator


@emits("threads.team")
def team(op: TeamOp, w: Writer) -> None:
    new_team = w.unit.bind("Team", teams.Team)
    team = w.let("team", f"{new_team}({w.name(op.count)}, {op.lanes.data})")
    subgroup = LoopVariable(op, "subgroup", w.fresh("subgroup"))
    thread = LoopVariable(op, "thread", w.alias(op.body.block.args[0], w.fresh("thread")))
    lanes, body = w.fresh("lanes"), w.fresh("body")
    with (
        w.under(f"while {team}.has_work():"),
        loops(w, [subgroup], [f"range(len({team}.subgroups))"], is_parallel=True),
        w.under(f"while {lanes} := {team}.next_lanes({team}.subgroups[{subgroup.name}]):"),
        loops(w, [thread], [lanes], is_parallel=True),
    ):
        # A thread keeps the closure of its first turn, whose subgroup is its own whenever it runs.
        with w.under(f"def {body}({thread.name}):"):
            w.line("pass")
            w.body(op.body.block)
        w.line(f"{team}.resume({thread.name}, {body})")


@emits("threads.sync")
def sync(op: SyncOp, w: Writer) -> None:
    wait = w.unit.bind("wait", teams.wait)
    has_met = w.fresh("has_met")
    w.line(f"{has_met} = {wait}({op.number.data}, {bool(op.whole_team.data)})")
    if op.whole_team.data:
        w.check(has_met, "barrier", "only some threads of the block reach it")


emits("threads.end")(terminator)
