"""Finds the bugs of a pass with programs that it makes up.

`generators` and `seeds` write programs, and a `target` rewrites them in batches. `changes` tells
what it did to each, by which `steering` chooses the next. `judging` asks `compare` about those that
changed, and `triage` turns a suspect into a small finding. `campaign` shares all that among cores.
"""

from .api import assert_no_findings, hunt
from .report import HuntFinding, HuntReport

__all__ = ["HuntFinding", "HuntReport", "assert_no_findings", "hunt"]
