"""Plans for real models: they validate, and each corruption gets the simulation's verdict."""

import json
import random
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from plans.simulation import is_buffer, is_harmful
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import IndexType, IntegerAttr, i8
from xdsl.rewriter import InsertPoint, Rewriter

from support import ROOT
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.plans import ObservedSizes, create_plan, validate_plan, write_plan

MODELS = ROOT / "examples" / "models"
NAMES = sorted(path.parent.name for path in MODELS.glob("*/case.json"))
BUFFERIZED = [name for name in NAMES if name.endswith(("_memref", "_loops"))]
VIEWS = ("extract_slice", "subview", "reshape", "expand_shape", "collapse_shape", "cast")
EACH = 3


def arrays(name, file):
    return list(np.load(MODELS / name / file).values())


def read(name):
    case = json.loads((MODELS / name / "case.json").read_text())
    return parse((MODELS / name / "program.mlir").read_bytes()), case


def measure(name, runs=slice(None)):
    module, case = read(name)
    sizes = ObservedSizes()
    program = load(module, skip=case.get("skip", ()), observe=sizes.observe)
    for run in case["runs"][runs]:
        program[case["entry"]](*arrays(name, run["inputs"]))
    function = next(op for op in module.walk() if isinstance(op, func.FuncOp))
    return function, sizes, create_plan(function, sizes=sizes)


planned = cache(measure)


def slot_corruptions(chance, function, plan):
    slots, assignments = dict(plan.slots), dict(plan.assignments)
    views = [
        op for op in function.walk() if op.name.endswith(VIEWS) and op.operands[0] in assignments
    ]
    for _ in range(EACH):
        kept, gone = chance.sample([*slots], 2)
        merged = {value: kept if slot == gone else slot for value, slot in assignments.items()}
        capacities = {**slots, kept: max(slots[kept], slots[gone])}
        yield "merge", replace(plan, slots=capacities, assignments=merged)
        # One value alone, since two whole slots of a tight plan hardly ever go together.
        value = chance.choice([*assignments])
        capacities = {**slots, kept: max(slots[kept], slots[assignments[value]])}
        yield "move", replace(plan, slots=capacities, assignments={**assignments, value: kept})
        # Half of the shrunk slots had room to spare.
        shrunk = slots[gone] + chance.choice([0, 64]) - chance.randint(1, min(slots[gone], 64))
        yield "shrink", replace(plan, slots={**slots, gone: shrunk})
        rest = {other: slot for other, slot in assignments.items() if other is not value}
        yield "drop", replace(plan, assignments=rest)
        yield "unknown", replace(plan, assignments={**assignments, value: "nowhere"})
        if views:
            view = chance.choice(views)
            ops = list(view.parent.ops)
            later = [op for op in ops[ops.index(view) : -1] if any(map(is_buffer, op.operands))]
            yield "release", replace(plan, releases={view.operands[0]: chance.choice(later[:12])})


def move_into_arena(function, sizes, plan):
    """Make each allocation a view, with the slots laid out in a row and gaps between them."""
    offsets, end = {}, 64
    for slot, capacity in plan.slots.items():
        offsets[slot], end = end, (end + capacity + 127) // 64 * 64
    arena = memref.AllocOp.get(i8, shape=[end])
    Rewriter.insert_op(arena, InsertPoint.at_start(function.body.block))
    known, shifts = {}, []
    for op in [op for op in function.walk() if isinstance(op, memref.DeallocOp)]:
        Rewriter.erase_op(op)
    for value, slot in plan.assignments.items():
        shifts.append(arith.ConstantOp(IntegerAttr(offsets[slot], IndexType())))
        view = memref.ViewOp(arena, shifts[-1], value.op.dynamic_sizes, value.type)
        known[view.result] = sizes(value)
        Rewriter.replace_op(value.op, [shifts[-1], view])
    return known.get, shifts, [*offsets.values()]


def verdict(function, plan, sizes):
    errors = validate_plan(function, plan, sizes=sizes).errors
    harmful = is_harmful(function, plan, sizes, runs=40 if errors else 3)
    assert bool(errors) == harmful, errors
    return harmful


@pytest.mark.parametrize("name", NAMES)
def test_plan_validates_and_is_harmless(name):
    function, sizes, plan = planned(name)
    report = validate_plan(function, plan, sizes=sizes)
    assert (report.errors, report.unknown_sizes, plan.external) == ([], [], [])
    assert not [note for note in report.notes if "nothing is known" in note.message]
    assert not is_harmful(function, plan, sizes)
    [usage] = report.usage
    assert usage.peak_live_bytes <= usage.bytes_used <= usage.bytes_without_reuse


def test_corrupted_slots_get_the_verdict_of_the_simulation():
    seen = Counter()
    for name in NAMES:
        function, sizes, plan = planned(name)
        for kind, corrupted in slot_corruptions(random.Random(name), function, plan):
            seen[kind, verdict(function, corrupted, sizes)] += 1
    assert all(
        seen[kind, True] for kind in ("merge", "move", "shrink", "drop", "unknown", "release")
    )
    assert all(seen[kind, False] for kind in ("move", "shrink", "release"))


def test_shifted_offsets_get_the_verdict_of_the_simulation():
    seen = Counter()
    for name in BUFFERIZED:
        function, *rest = measure(name)
        sizes, shifts, offsets = move_into_arena(function, *rest)
        assert not verdict(function, None, sizes)
        chance = random.Random(name)
        for _ in range(5 * EACH):
            shift = chance.choice(shifts)
            before = shift.value
            start = chance.choice([before.value.data, chance.choice(offsets)])
            distance = chance.choice([-128, -8, -1, 0, 2, 8, 64, 128])
            shift.value = IntegerAttr(start + distance, IndexType())
            seen[verdict(function, None, sizes)] += 1
            shift.value = before
    assert min(seen[True], seen[False]) >= 10


@pytest.mark.parametrize("name", ["mlp", "rnn_loop", "attention_memref", "attention_tiled_forall"])
def test_planned_model_survives_printing_and_runs(name):
    function, sizes, plan = measure(name)
    write_plan(function, plan)
    module, case = parse(str(function.parent_op())), read(name)[1]
    again = validate_plan(module)
    assert not again.errors
    assert again.usage[0].bytes_used == validate_plan(function, sizes=sizes).usage[0].bytes_used
    program = load(module, skip=case.get("skip", ()))
    for run in case["runs"]:
        result = program[case["entry"]](*arrays(name, run["inputs"]))
        [expected] = arrays(name, run["expected"])
        np.testing.assert_allclose(result, expected, rtol=run["rtol"], atol=run["atol"])


def test_input_larger_than_the_example_fails_at_run_time():
    function, _, plan = measure("mlp", slice(1))
    write_plan(function, plan)
    mlp = load(function.parent_op())["mlp"]
    [example] = arrays("mlp", "a.in.npz")
    mlp(example)
    with pytest.raises(CheckFailure, match="value does not fit its slot"):
        mlp(np.concatenate([example, example[:1]]))
