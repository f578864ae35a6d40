"""What ops promise of their buffers beyond bounds: alignment, distinctness, and life."""

import numpy as np
import pytest

from programs import compiled, failure_of, function, lowered

M = "memref<?xi32>"


@pytest.mark.parametrize("make", [compiled, lowered])
@pytest.mark.parametrize("access", ["%y = memref.load %m[%i]", "memref.store %x, %m[%i]"])
def test_an_access_has_its_alignment(make, access):
    body = f"""%m = memref.alloc() {{alignment = 64}} : memref<8xi32>
      {access} {{alignment = 16}} : memref<8xi32>"""
    run = make(function("%i: index, %x: i32", body))
    run(4, 0)
    assert failure_of(run, 5, 0).reason == "access is not aligned to 16"


def test_distinct_objects_share_no_element():
    body = f"%x, %y = memref.distinct_objects %a, %b : {M}, {M}"
    run, memory = compiled(function(f"%a: {M}, %b: {M}", body)), np.zeros(4, np.int32)
    run(memory[:2], memory[2:])
    assert failure_of(run, memory[:3], memory[2:]).reason == "memrefs are not distinct"


def test_one_array_passed_twice_is_one_buffer():
    body = f"memref.dealloc %a : {M}\n%r = affine.load %b[0] : {M}"
    run, memory = compiled(function(f"%a: {M}, %b: {M}", body, "i32")), np.arange(4, dtype="i4")
    assert run(memory[:2], memory[2:]) == 2
    assert failure_of(run, memory, memory).kind == "lifetime"
    assert failure_of(run, memory[1:], memory[:2]).kind == "lifetime"


@pytest.mark.parametrize(("body", "fails"), [("", True), ("{ return }", False)])
def test_an_indirect_call_cannot_hand_a_freed_buffer_to_outside_code(body, fails):
    call = f"""%f = func.constant @use : ({M}) -> ()
      memref.dealloc %m : {M}
      func.call_indirect %f(%m) : ({M}) -> ()"""
    text = f"func.func private @use(%m: {M}) {body}\n" + function(f"%m: {M}", call)
    failure = failure_of(compiled(text, externals={"use": print}), np.zeros(1, np.int32))
    assert (failure is not None) == fails


def test_a_store_that_sets_no_lane_touches_no_freed_buffer():
    body = f"""memref.dealloc %m : {M}
      %mask = vector.create_mask %n : vector<2xi1>
      %v = arith.constant dense<1> : vector<2xi32>
      %c0 = arith.constant 0 : index
      vector.maskedstore %m[%c0], %mask, %v : {M}, vector<2xi1>, vector<2xi32>"""
    run = compiled(function(f"%m: {M}, %n: index", body))
    run(np.zeros(2, np.int32), 0)
    assert failure_of(run, np.zeros(2, np.int32), 1).kind == "lifetime"


def test_a_switch_of_thousands_of_cases():
    cases = ", ".join(f"{k}: ^end(%{'b' if k == 3100 else 'a'} : i32)" for k in range(3200))
    body = f"cf.switch %x : i32, [default: ^end(%x : i32), {cases}]\n^end(%r: i32):"
    run = compiled(function("%x: i32, %a: i32, %b: i32", body, "i32"))
    assert [run(x, 1, 2) for x in (0, 3100, 3200)] == [1, 2, 3200]


def test_a_group_is_contiguous_past_any_number_of_unit_dimensions():
    rank = 24
    source = f"memref<{'?x' * rank}i32, strided<[{', '.join('?' * rank)}]>>"
    body = f"%r = memref.collapse_shape %m [{list(range(rank))}] : {source} into "
    run = lowered(function(f"%m: {source}", body + "memref<?xi32, strided<[?]>>"))
    memory = np.zeros((2, *[1] * (rank - 2), 4), np.int32)
    run(memory)
    assert "not contiguous" in failure_of(run, memory[..., :3]).reason
