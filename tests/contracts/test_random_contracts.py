"""The contracts of random programs, held against running them with every check in place."""

import os
from collections import Counter
from copy import deepcopy
from random import Random

from contracts.random_programs import arguments, program

from xdsl_verify.executor import CheckFailure, ExecutionError, load
from xdsl_verify.executor.contracts import contract_of
from xdsl_verify.frontend import parse
from xdsl_verify.passes.check_at_entry import check_at_entry

EXAMPLES = int(os.environ.get("EXAMPLES", 40))
INPUTS = 30


def runs(function, inputs):
    """True or False; None if the run met a limit."""
    try:
        function(*deepcopy(inputs))
    except CheckFailure:
        return False
    except ExecutionError as error:
        if error.diagnostic.code == "unchecked-fault":
            raise
        return None
    return True


def compiled(module, **options):
    return load(module, jit=False, max_steps=2000, max_allocation=1 << 20, **options)["main"]


def try_contract(seed, seen):
    random = Random(seed)
    module, least_size = parse(text := program(random)), seed % 2
    contract, function = (
        contract_of(module, least_size=least_size),
        compiled(module, optimize=False),
    )
    seen["open" if contract.open else "closed"] += 1
    for _ in range(INPUTS):
        inputs = arguments(random, least_size)
        if (ran := runs(function, inputs)) is not None:
            broken = contract.broken_by(*inputs)
            assert not (ran and broken), f"seed {seed} refuses {inputs}: {broken}\n{text}"
            assert ran or broken or contract.open, f"seed {seed} lets {inputs} pass\n{text}"
            assert all(isinstance(condition.failure(*inputs), str) for condition in broken)
            seen["ran" if ran else "refused" if broken else "failed at an open check"] += 1


def try_pass(seed, seen):
    random = Random(seed)
    module = parse(text := program(random))
    original = compiled(module, optimize=False)
    check_at_entry(module)
    guarded = compiled(parse(str(module)), checks=False)
    for _ in range(INPUTS):
        inputs = arguments(random, 0)
        if (ran := runs(original, inputs)) is not None:
            assert runs(guarded, inputs) == ran, f"seed {seed} differs on {inputs}\n{text}"
            seen["ran" if ran else "refused"] += 1


def test_a_contract_holds_for_just_the_inputs_that_run():
    seen = Counter()
    for seed in range(EXAMPLES):
        try_contract(seed, seen)
    # Leaving every check open would pass the comparison.
    assert seen["closed"] >= 2 * seen["open"]
    assert min(seen["ran"], seen["refused"]) >= EXAMPLES * INPUTS / 5


def test_checking_at_entry_refuses_the_same_inputs():
    seen = Counter()
    for seed in range(EXAMPLES, EXAMPLES * 3 // 2):
        try_pass(seed, seen)
    assert min(seen["ran"], seen["refused"]) >= EXAMPLES * INPUTS / 10
