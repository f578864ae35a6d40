"""Vector accesses fail just where a lane-by-lane model says so, and name such a lane."""

import os
import random
import re
from itertools import product

import numpy as np
import pytest
from vector.random_programs import affine_map, typed

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse
from xdsl_verify.passes.generate_runtime_verification import GenerateRuntimeVerificationPass

SEEDS = range(max(int(os.environ.get("EXAMPLES", 0)) // 10, 40))
HUGE = (2**63 - 1, 2**63 - 2, -(2**63))


def executed_and_lowered(text):
    """The function with the executor's checks, and with those checks lowered to `cf.assert`."""
    lowered = parse(text)
    GenerateRuntimeVerificationPass().apply(None, lowered)
    return load(parse(text))["f"], load(parse(str(lowered)), checks=False)["f"]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except CheckFailure as failure:
        return failure


def random_transfer(rng):
    rank = rng.randint(1, 3)
    along = rng.sample(range(rank), rng.randint(1, min(rank, 2)))
    if rng.random() < 0.2:
        along.insert(0, None)
    shape, in_bounds = [rng.randint(1, 3) for _ in along], [rng.random() < 0.6 for _ in along]
    masked = [shape[along.index(each)] for each in range(rank) if each in along]
    own, outer = (rng.choice((None, "%box", "%any", "%both")) for _ in range(2))
    source, vector, mask = (
        typed("?" * rank, "i32", "tensor"),
        typed(shape, "i32"),
        typed(masked, "i1"),
    )
    starts, sizes = [f"%i{k}" for k in range(rank)], [f"%n{k}" for k in range(len(masked))]
    read = f"""vector.transfer_read %t[{", ".join(starts)}], %pad{f", {own}" if own else ""}
        {{in_bounds = {str(in_bounds).lower()}, permutation_map = {affine_map(rank, along)}}}
        : {source}, {vector}"""
    if outer:
        read = f"vector.mask {outer} {{ {read} }} : {mask} -> {vector}"
    indices = ", ".join(f"{name}: index" for name in starts + sizes)
    text = f"""func.func @f(%t: {source}, %any: {mask}, {indices}) -> {vector} {{
      %pad = arith.constant -1 : i32
      %box = vector.create_mask {", ".join(sizes)} : {mask}
      %first = vector.constant_mask {[max(size - 1, 1) for size in masked]} : {mask}
      %both = arith.andi %box, %first : {mask}
      %r = {read}
      return %r : {vector}
    }}"""
    return text, rank, along, shape, in_bounds, masked, {own, outer}


@pytest.mark.parametrize("seed", SEEDS)
def test_transfers(seed):
    rng = random.Random(seed)
    text, rank, along, shape, in_bounds, masked, masks = random_transfer(rng)
    executed, lowered = executed_and_lowered(text)
    for _ in range(40):
        sizes = [rng.choice((0, 1, 2, 3, 4, 4, 4)) for _ in range(rank)]
        source = np.arange(np.prod(sizes), dtype=np.int32).reshape(sizes)
        starts = [rng.choice((0, 0, 0, 0, 1, 1, 2, 4, -1, rng.choice(HUGE))) for _ in sizes]
        counts = [rng.choice((-1, 0, 1, 1, 2, 2, 3, HUGE[0])) for _ in masked]
        flags = np.array([rng.random() < 0.5 for _ in range(np.prod(masked))]).reshape(masked)
        expected, outside = np.full(shape, -1), set()
        for lane in product(*map(range, shape)):
            steps = dict(zip(along, lane, strict=True))
            index = [start + steps.get(dimension, 0) for dimension, start in enumerate(starts)]
            at = tuple(steps[dimension] for dimension in range(rank) if dimension in steps)
            in_box = all(k < count for k, count in zip(at, counts, strict=True))
            in_first = all(k < max(size - 1, 1) for k, size in zip(at, masked, strict=True))
            sets = {None: True, "%any": flags[at], "%box": in_box, "%both": in_box and in_first}
            pads = [
                d for d, flag in zip(along, in_bounds, strict=True) if d is not None and not flag
            ]
            if all(sets[mask] for mask in masks) and all(index[d] < sizes[d] for d in pads):
                if all(0 <= k < size for k, size in zip(index, sizes, strict=True)):
                    expected[lane] = source[tuple(index)]
                else:
                    outside.add(lane)
        arguments = source, flags, *starts, *counts
        got, got_lowered = outcome(executed, *arguments), outcome(lowered, *arguments)
        if outside:
            assert got.op_name == got_lowered.op_name == "vector.transfer_read"
            if named := re.search(r"lane \[?([\d, ]+)\]? is", str(got)):
                assert tuple(map(int, named[1].split(","))) in outside
        else:
            assert got.tolist() == got_lowered.tolist() == expected.tolist()


@pytest.mark.parametrize("mask", ["%any", "%box"])
@pytest.mark.parametrize("op", ["maskedstore", "compressstore", "scatter"])
def test_stores_run_on_only_into_a_contiguous_row(op, mask):
    ids, ids_type = ("[%ids]", "vector<3xi8>, ") if op == "scatter" else ("", "")
    base = "memref<?x?xi32, strided<[?, 1]>>"
    text = f"""func.func @f(
        %m: {base}, %any: vector<3xi1>, %ids: vector<3xi8>, %i: index, %j: index, %n: index) {{
      %box = vector.create_mask %n : vector<3xi1>
      %v = arith.constant dense<[1, 2, 3]> : vector<3xi32>
      vector.{op} %m[%i, %j]{ids}, {mask}, %v : {base}, {ids_type}vector<3xi1>, vector<3xi32>
      return
    }}"""
    rng, functions = random.Random(0), executed_and_lowered(text)
    for _ in range(200):
        row, column = rng.choice((-1, 0, 0, 1, 1, 2)), rng.choice((-1, 0, 1, 2, 3, 4, 5, *HUGE))
        count, flags = rng.randint(-1, 4), [rng.random() < 0.5 for _ in range(3)]
        distances, pitch = [rng.randint(-1, 2) for _ in range(3)], rng.choice((4, 5))
        lanes = [k for k in range(3) if (flags[k] if mask == "%any" else k < count)]
        steps = {
            "maskedstore": lanes,
            "compressstore": range(len(lanes)),
            "scatter": [distances[k] for k in lanes],
        }[op]
        places = [(row, column + step) for step in steps]
        if pitch == 4:
            places = [divmod(4 * i + j, 4) for i, j in places]
        written = {place: lane + 1 for place, lane in zip(places, lanes, strict=True)}
        is_valid = len(written) == len(lanes) and all(0 <= i < 2 and 0 <= j < 4 for i, j in written)
        for function in functions:
            memory = np.zeros((2, pitch), np.int32)
            got = outcome(function, memory[:, :4], flags, distances, row, column, count)
            assert got is None if is_valid else got.op_name == f"vector.{op}"
            assert {at: n for at, n in np.ndenumerate(memory) if n} == (written if is_valid else {})


def test_a_block_may_cross_rows_but_not_the_end():
    text = """func.func @f(%m: memref<?x3xi32>, %i: index, %j: index) -> vector<2x2xi32> {
      %r = vector.load %m[%i, %j] : memref<?x3xi32>, vector<2x2xi32>
      return %r : vector<2x2xi32>
    }"""
    memory = np.arange(12, dtype=np.int32).reshape(4, 3)
    for function in executed_and_lowered(text):
        for row, column in product(range(-1, 5), range(-2, 9)):
            first, got = 3 * row + column, outcome(function, memory, row, column)
            if 0 <= first <= 7:
                assert got.tolist() == [[first, first + 1], [first + 3, first + 4]]
            else:
                assert got.op_name == "vector.load"


@pytest.mark.parametrize(
    ("type", "minus_one"), [("i8", -1), ("si8", -1), ("ui8", 255), ("ui4", 15), ("ui64", 2**64 - 1)]
)
def test_indices_are_signed_whatever_their_type(type, minus_one):
    """LLVM extends the sign of each index of a gather."""
    text = f"""func.func @f(%m: memref<?xi32>, %i: index, %ids: vector<2x{type}>) -> vector<2xi32> {{
      %all = vector.constant_mask [2] : vector<2xi1>
      %zero = arith.constant dense<0> : vector<2xi32>
      %r = vector.gather %m[%i] [%ids], %all, %zero
          : memref<?xi32>, vector<2x{type}>, vector<2xi1>, vector<2xi32> into vector<2xi32>
      return %r : vector<2xi32>
    }}"""
    memory = np.arange(300, dtype=np.int32)
    for gather in executed_and_lowered(text):
        assert gather(memory, 1, [1, minus_one]).tolist() == [2, 0]
        assert outcome(gather, memory, 0, [1, minus_one]).op_name == "vector.gather"
