"""The validator and the planner against the simulation, on random programs."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plans.programs import Writer
from plans.simulation import is_buffer, is_harmful

from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.plans import create_plan, validate_plan

EXAMPLES = 30
seeds = st.integers(0, 2**32)


def random_function(seed, kind, hands_on):
    chance = random.Random(seed)
    text = Writer(chance, kind, hands_on).function()
    return chance, text, parse(text).body.block.first_op


def assert_same_verdict(text, function, plan, *, may_be_stricter):
    errors = validate_plan(function, plan).errors
    if not errors:
        assert not is_harmful(function, plan, runs=12), f"missed in\n{text}\n{plan}"
    elif not may_be_stricter:
        assert is_harmful(function, plan, runs=3000), f"false alarm: {errors[0]} in\n{text}"


def corruptions(chance, plan):
    values = list(plan.assignments)
    for value in chance.sample(values, min(len(values), 4)):
        yield replace(plan, assignments={**plan.assignments, value: chance.choice([*plan.slots])})
    if results := [value for value in values if hasattr(value, "op")]:
        yield replace(plan, releases=release(chance, chance.choice(results)))


def release(chance, value):
    ops = list((value.op.parent if hasattr(value, "op") else value.block).ops)[:-1]
    ops = ops[ops.index(value.op) :] if hasattr(value, "op") else ops
    return {value: chance.choice(ops)} if ops else {}


# Which memrefs two values are may depend on the same branch, and the validator assumes the worst.
@pytest.mark.parametrize(
    ("kind", "hands_on", "may_be_stricter"),
    [("tensor", True, False), ("memref", False, False), ("memref", True, True)],
)
@settings(max_examples=EXAMPLES)
@given(seed=seeds)
def test_slots(kind, hands_on, may_be_stricter, seed):
    chance, text, function = random_function(seed, kind, hands_on)
    plan = create_plan(function)
    report = validate_plan(function, plan)
    assert not report.errors, text
    assert not is_harmful(function, plan), text
    [usage] = report.usage
    assert usage.peak_live_bytes <= usage.bytes_used <= usage.bytes_without_reuse, text
    for corrupted in corruptions(chance, plan):
        assert_same_verdict(text, function, corrupted, may_be_stricter=may_be_stricter)
    # Releasing a value that was handed on releases whichever owner it is.
    operands = [v for op in function.walk() for v in op.operands if is_buffer(v)]
    value = chance.choice(operands)
    released = replace(plan, releases=release(chance, value))
    assert_same_verdict(text, function, released, may_be_stricter=True)


@pytest.mark.parametrize("hands_on", [False, True])
@settings(max_examples=EXAMPLES)
@given(seed=seeds)
def test_arenas(hands_on, seed):
    _, text, function = random_function(seed, "arena", hands_on)
    assert_same_verdict(text, function, None, may_be_stricter=hands_on)
