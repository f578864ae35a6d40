"""Contracts: the conditions on a function's arguments under which none of its checks fails.

`tracing` walks the function and states each check as a closed formula (`formulas`). It builds on
`exact` for integers, `contents` for the elements of tensors, `loops` and `branches`. Then
`quantifiers` takes the loops out, `clauses` and `merging` shorten what remains, and `wording`
prints it. The optimizer's prover settles most checks, so Z3 is imported only if one is left. A
query that uses up its budget of steps makes a condition longer or leaves a check open.
"""

from .contract import CheckSource, Contract, OpenCheck, Precondition, derive_contract
from .sampling import Sample, Sampler

__all__ = [
    "CheckSource",
    "Contract",
    "OpenCheck",
    "Precondition",
    "Sample",
    "Sampler",
    "derive_contract",
]
