"""An op that runs as a Python function is sanitized like any other."""

import numpy as np
import pytest

from programs import failure_of, function
from xdsl_verify.executor import UndefinedBehavior, executes, load
from xdsl_verify.frontend import parse
from xdsl_verify.semantics import Observation, Observes, PoisonUnless
from xdsl_verify.semantics.buffer_effects import Access, Accesses
from xdsl_verify.semantics.table import attach


@executes("py.add")
def add(op, left, right, out=None):
    if out is None:
        return left + right
    out[...] = left + right


@executes("py.accumulate")
def accumulate(op, source, total):
    total += source


@executes("py.like")
def like(op, shape):
    return np.ones_like(shape)


@executes("py.twice")
def twice(op, value, regions):
    return regions[0](regions[0](value))


@executes("py.inverse", "py.branch", "py.small")
def inverse(op, number):
    if number == 0:
        raise UndefinedBehavior("zero has no inverse")
    return number


attach("py.like", Accesses(0, Access.NONE))
attach("py.branch", Observes(lambda op: [Observation(op.operands[0], "picks a way")]))
attach("py.small", PoisonUnless(lambda op, terms: [(terms.value(op.operands[0]) < 9, "too big")]))


def compiled(signature, body, result, **options):
    return load(parse(function(signature, body, result), allow_unregistered=True), **options)[
        "main"
    ]


def kind_of(run, *arguments):
    failure = failure_of(run, *arguments)
    return failure and failure.kind


def test_a_result_is_as_undefined_as_an_operand_that_is_read():
    T, ones = "tensor<2xf32>", np.ones(2, np.float32)
    for op, kind in (
        (f'"py.add"(%t, %t) : ({T}, {T})', None),
        (f'"py.add"(%t, %e) : ({T}, {T})', "uninitialized"),
        (f'"py.like"(%e) : ({T})', None),
    ):
        run = compiled(f"%t: {T}", f"%e = tensor.empty() : {T}\n%r = {op} -> {T}", T)
        assert kind_of(run, ones) == kind, op


@pytest.mark.parametrize(("element", "dtype"), [("f32", "f4"), ("i32", "i4"), ("i8", "i1")])
@pytest.mark.parametrize("number", [0, 1])
def test_a_buffer_is_as_undefined_as_what_was_read_for_it(element, dtype, number):
    M = f"memref<4x{element}>"
    for operands, kind in (("%m, %m, %r", None), ("%m, %e, %r", "uninitialized")):
        body = f"""%e = memref.alloc() : {M}
          %r = memref.alloc() : {M}
          "py.add"({operands}) : ({M}, {M}, {M}) -> ()"""
        assert kind_of(compiled(f"%m: {M}", body, M), np.full(4, number, dtype)) == kind, operands


def test_a_sum_onto_unwritten_floats_stays_unwritten():
    M = "memref<2xf32>"
    call = f'"py.accumulate"(%m, %r) : ({M}, {M}) -> ()'
    for fill, kind in ((f"memref.copy %m, %r : {M} to {M}", None), ("", "uninitialized")):
        run = compiled(f"%m: {M}", f"%r = memref.alloc() : {M}\n{fill}\n{call}", M)
        assert kind_of(run, np.ones(2, np.float32)) == kind


@pytest.mark.parametrize(("yielded", "kind"), [("%y", None), ("%poison", "poison")])
def test_what_a_region_yields_is_read(yielded, kind):
    body = f"""%poison = ub.poison : i32
      %r = "py.twice"(%x) ({{
      ^bb0(%y: i32):
        scf.yield {yielded} : i32
      }}) : (i32) -> i32"""
    assert kind_of(compiled("%x: i32", body.replace("scf.yield", "linalg.yield"), "i32"), 1) == kind


def test_its_function_can_report_undefined_behaviour():
    body, failures = '%r = "py.inverse"(%x) : (i32) -> i32', []
    run = compiled("%x: i32", body, "i32")
    assert run(1) == 1
    failure = failure_of(run, 0)
    assert (failure.op_name, failure.kind) == ("py.inverse", "undefined-behavior")
    assert failure.reason == "zero has no inverse"
    assert compiled("%x: i32", body, "i32", on_failure=failures.append)(0) == 0
    assert len(failures) == 1


def test_rules_say_what_it_observes_and_when_it_gives_poison():
    body = """%small = "py.small"(%x) : (i32) -> i32
      %way = "py.branch"(%small) : (i32) -> i32
      %r = arith.constant 0 : i32"""
    run = compiled("%x: i32", body, "i32")
    assert run(8) == 0
    failure = failure_of(run, 9)
    assert (failure.op_name, failure.reason) == ("py.branch", "a poison value picks a way")
    assert "too big" in str(failure)


@executes("py.put")
def put(op, number, memref, position):
    memref[position] = number + 1


@pytest.mark.parametrize(("position", "kind"), [("%i", None), ("%j", "race")])
def test_what_it_writes_in_a_parallel_loop_can_race(position, kind):
    body = f"""scf.forall (%i) in (2) {{
      "py.put"(%i, %m, {position}) : (index, memref<2xindex>, index) -> ()
    }}"""
    run = compiled("%m: memref<2xindex>, %j: index", body, None)
    assert kind_of(run, np.zeros(2, np.int64), 0) == kind
