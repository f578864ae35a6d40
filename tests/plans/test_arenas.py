"""The invariants of arenas, each at its boundary."""

import pytest
from plans.examples import codes, function

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.verifiers.plans import (
    insert_size_checks,
    validate_plan,
)


def two_views(first, second, *, types=("!M", "!M"), arena="memref.alloc() : !A", between=""):
    views = [
        f"%at_{name} = arith.constant {offset} : index\n"
        f"%{name} = memref.view %arena[%at_{name}][{'%i' * ('?' in type)}] : !A to {type}"
        for name, offset, type in zip("ab", (first, second), types, strict=True)
    ]
    return function(
        f"""%arena = {arena}
        {views[0]}
        {views[1]}
        linalg.fill ins(%x : f32) outs(%a : {types[0]})
        linalg.fill ins(%x : f32) outs(%b : {types[1]})
        {between}
        %first = affine.load %a[0] : {types[0]}
        %last = affine.load %a[3] : {types[0]}
        return""",
        others="""memref.global "private" @pool : !A
        func.func @scratch() {
          %pool = memref.get_global @pool : !A
          %zero = arith.constant 0 : i8
          linalg.fill ins(%zero : i8) outs(%pool : !A)
          return
        }
        func.func @other() { return }""",
    )


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (0, 16, []),
        (0, 12, ["overlap"]),
        (16, 0, []),
        (12, 0, ["overlap"]),
        (0, 48, []),
        (0, 52, ["outside-arena"]),
        (32, -4, ["outside-arena"]),
        (0, 18, ["misaligned"]),
    ],
)
def test_arena_offsets(first, second, expected):
    assert codes(two_views(first, second)) == expected


def test_stricter_alignment():
    assert codes(two_views(0, 32), alignment=32) == []
    assert codes(two_views(0, 16), alignment=32) == ["misaligned"]
    assert (
        codes(two_views(0, 16, arena="memref.alloc() {alignment = 2} : !A")) == ["misaligned"] * 2
    )
    assumed = "%aligned = memref.assume_alignment %b, 32 : !M"
    assert codes(two_views(0, 32, between=assumed)) == []
    assert codes(two_views(0, 16, between=assumed)) == ["misaligned"]


def test_whole_arena_is_written_or_freed_under_its_views():
    assert codes(two_views(0, 16, between='"my.clear"(%arena) : (!A) -> ()')) == ["overlap"]
    assert codes(two_views(0, 16, between="%byte = memref.load %arena[%i] : !A")) == []
    assert codes(two_views(0, 16, between="memref.dealloc %arena : !A")) == ["view-outlives-source"]
    pool = "memref.get_global @pool : !A"
    assert codes(two_views(0, 16, arena=pool, between="call @scratch() : () -> ()")) == ["overlap"]
    assert codes(two_views(0, 16, arena=pool, between="call @other() : () -> ()")) == []


@pytest.mark.parametrize(
    ("inner", "expected"), [(16, []), (0, ["overlap"]), (20, ["outside-arena"])]
)
def test_views_of_views_and_computed_offsets(inner, expected):
    nested = f"""%start = arith.subi %at_a, %at_b : index
        %part = memref.view %arena[%start][] : !A to memref<32xi8>
        %shift = affine.apply affine_map<(n) -> (n + {inner})>(%at_b)
        %d = memref.view %part[%shift][] : memref<32xi8> to !M
        memref.store %x, %d[%i] : !M"""
    assert codes(two_views(16, 0, between=nested)) == expected


def test_offset_that_only_the_run_knows_is_named():
    dynamic = "%d = memref.view %arena[%i][] : !A to !M"
    assert codes(two_views(0, 16, between=dynamic)) == ["unknown-offset"]


@pytest.mark.parametrize(("first", "second", "capacity"), [(0, 24, 24), (24, 0, 40)])
def test_view_of_unknown_size_may_reach_up_to_the_next_live_one(first, second, capacity):
    op = two_views(first, second, types=("memref<?xf32>", "!M"))
    report = validate_plan(op)
    assert (report.errors, [u.capacity for u in report.unknown_sizes]) == ([], [capacity])
    assert codes(op, sizes=lambda value: capacity) == []
    assert len(codes(op, sizes=lambda value: capacity + 4)) == 1
    for _ in range(2):
        insert_size_checks(report.unknown_sizes)
    assert str(op).count("plan.limit") == 1
    run = load(op.parent_op())["f"]
    run(1.0, capacity // 4, True)
    with pytest.raises(CheckFailure):
        run(1.0, capacity // 4 + 1, True)
