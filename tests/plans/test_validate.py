"""Each invariant at its boundary, with plans as plain data."""

import gc
import re

import numpy as np
import pytest
from plans.examples import codes, function, slots
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def, var_operand_def, var_result_def

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import new_context
from xdsl_verify.verifiers.plans import (
    Access,
    Accesses,
    BufferPlan,
    OwnsResults,
    ViewOf,
    WorksInPlace,
    create_plan,
    insert_size_checks,
    validate_plan,
    write_plan,
)


def test_result_lives_to_the_end():
    op = function("%a = tensor.splat %x : !T\n%b = tensor.splat %x : !T\nreturn %a : !T", "", "!T")
    assert codes(op, "a | b") == []
    assert codes(op, "a b") == ["overlap"]


def test_every_error_comes_in_one_report():
    op = function(
        "\n".join(f"%{name} = tensor.splat %x : !T" for name in "abdefg")
        + '\n"use.all"(%a, %b) : (!T, !T) -> ()\nreturn'
    )
    plan = BufferPlan({"s": 16, "t": 15}, {"%a": "s", "%b": "s", "%d": "t", "%e": "u"}, {}, ["%g"])
    assert codes(op, plan) == ["overlap", "slot-too-small", "unknown-slot", "missing-slot"]


def test_many_values_in_one_slot_give_one_error_each():
    names = [f"v{n}" for n in range(50)]
    body = [f"%{name} = tensor.splat %x : !T" for name in names]
    body += [f"%e{name} = tensor.extract %{name}[%i] : !T" for name in names]
    assert codes(function("\n".join([*body, "return"])), " ".join(names)) == ["overlap"] * 49


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("arith.negf %a : !T", []),
        ("tensor.insert %x into %a[%i] : !T", []),
        ("linalg.exp ins(%a : !T) outs(%e : !T) -> !T", []),
        ("linalg.copy ins(%a : !T) outs(%e : !T) -> !T", []),
        ("linalg.matvec ins(%w, %v : tensor<4x4xf32>, !T) outs(%a : !T) -> !T", []),
        ("linalg.matvec ins(%w, %a : tensor<4x4xf32>, !T) outs(%v : !T) -> !T", ["not-in-place"]),
        ("linalg.matvec ins(%w, %a : tensor<4x4xf32>, !T) outs(%a : !T) -> !T", ["not-in-place"]),
        ("arith.truncf %a : !T to tensor<4xf16>", ["not-in-place"]),
        ("tensor.concat dim(0) %a : (!T) -> !T", ["not-in-place"]),
        ('"my.op"(%a) : (!T) -> !T', ["not-in-place"]),
        ("arith.negf %a : !T\n%later = tensor.extract %a[%i] : !T", ["overlap"]),
        ("arith.negf %a : !T\n%later = tensor.dim %a, %i : !T", []),
    ],
)
def test_writing_over_an_operand(op, expected):
    body = f"%e = tensor.empty() : !T\n%a = tensor.splat %x : !T\n%b = {op}\nreturn"
    op = function(body, "%w: tensor<4x4xf32>, %v: !T")
    assert codes(op, "a | b") == []
    assert codes(op, "a b") == expected


def test_operand_that_the_body_also_reads_is_not_overwritten():
    op = function(
        """%a = tensor.splat %x : !T
        %b = linalg.map ins(%a : !T) outs(%a : !T) (%in: f32, %out: f32) {
          %first = tensor.extract %a[%i] : !T
          linalg.yield %first : f32
        }
        return"""
    )
    assert (codes(op, "a | b"), codes(op, "a b")) == ([], ["not-in-place"])


def test_empty_tensor_needs_a_slot_only_if_it_is_read():
    fill = "%e = tensor.empty() : !T\n%a = linalg.fill ins(%x : f32) outs(%e : !T) -> !T\nreturn"
    assert codes(function(fill), "a") == codes(function(fill), "a e") == []
    insert = "%e = tensor.empty() : !T\n%a = tensor.insert %x into %e[%i] : !T\nreturn"
    assert (codes(function(insert), "a"), codes(function(insert), "a e")) == (["missing-slot"], [])


VIEW_CHAIN = """%a = tensor.splat %x : !T
    %slice = tensor.extract_slice %a[1] [2] [1] : !T to tensor<2xf32>
    %view = tensor.cast %slice : tensor<2xf32> to tensor<?xf32>
    %b = tensor.splat %x : !T
    %use = tensor.extract %view[%i] : tensor<?xf32>
    return"""


def test_chain_of_views_keeps_its_root_alive():
    op = function(VIEW_CHAIN)
    *_, before, use, _ = op.body.ops
    assert codes(op, "a | b") == codes(op, "a view | b") == []
    assert codes(op, "a b") == ["view-outlives-source"]
    assert codes(op, "a | b view") == ["not-an-owner"]
    assert codes(op, slots("a | b", releases={"%a": use})) == []
    assert codes(op, slots("a | b", releases={"%a": before})) == ["view-outlives-source"]


def test_branches_of_an_if_share_a_slot():
    op = function(
        """%r = scf.if %c -> !T {
          %a = tensor.splat %x : !T
          scf.yield %a : !T
        } else {
          %b = tensor.splat %x : !T
          scf.yield %b : !T
        }
        %d = tensor.splat %x : !T
        return %r : !T""",
        result="!T",
    )
    assert codes(op, "a b | d") == codes(op, "a b d | r") == []
    assert codes(op, "a | b d") == codes(op, "a d | b") == ["overlap"]


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        ("scf.for %k = %i to %i step %i {BODY}", ["overlap"]),
        ("affine.for %k = 0 to 8 {BODY}", ["overlap"]),
        ("scf.forall (%k) in (8) {BODY}", ["overlap"]),
        ('"my.loop"() ({BODY}) : () -> ()', ["overlap"]),
        ("cf.br ^loop\n^loop:\nBODY\ncf.cond_br %c, ^loop, ^exit\n^exit:", ["overlap"]),
        ("scf.if %c {BODY}", []),
        ("scf.execute_region {BODY\nscf.yield}", []),
        ("scf.index_switch %i\ncase 1 {scf.yield}\ndefault {BODY\nscf.yield}", []),
        ("cf.switch %i : index, [default: ^exit, 1: ^one]\n^one:\nBODY\ncf.br ^exit\n^exit:", []),
    ],
)
def test_value_used_in_a_loop_lives_through_all_of_it(region, expected):
    body = "%use = tensor.extract %a[%i] : !T\n%b = tensor.splat %x : !T"
    op = function(f"%a = tensor.splat %x : !T\n{region.replace('BODY', body)}\nreturn")
    assert (codes(op, "a | b"), codes(op, "a b")) == ([], expected)


def carrying(step):
    return function(
        f"""%a = tensor.splat %x : !T
        %r = scf.for %k = %i to %i step %i iter_args(%old = %a) -> !T {{
          %new = {step}
          scf.yield %new : !T
        }}
        return %r : !T""",
        result="!T",
    )


def test_carried_value_is_updated_in_place_or_copied():
    assert codes(carrying("arith.negf %old : !T"), "a new") == []
    op = carrying("tensor.concat dim(0) %old : (!T) -> !T")
    assert codes(op, "a | new") == ["carried-overlap"]
    assert codes(op, "a old | new") == []
    assert len(create_plan(op).slots) == 2
    assert codes(op, create_plan(op)) == []


def test_carried_memref_that_overlaps_itself_is_left_to_the_allocator():
    op = function(
        """%r = scf.for %k = %i to %i step %i iter_args(%old = %m) -> !M {
          %new = memref.alloc() : !M
          "my.reverse"(%old, %new) : (!M, !M) -> ()
          scf.yield %new : !M
        }
        return""",
        "%m: !M",
    )
    assert codes(op, "new") == ["carried-overlap"]
    assert [value.name_hint for value in create_plan(op).external] == ["new"]
    assert codes(op, create_plan(op)) == []


def test_write_to_an_earlier_instance_hits_the_new_one():
    op = function(
        """%r = scf.for %k = %i to %i step %i iter_args(%old = %m) -> !M {
          %new = memref.alloc() : !M
          linalg.fill ins(%x : f32) outs(%new : !M)
          linalg.fill ins(%x : f32) outs(%old : !M)
          %use = memref.load %new[%i] : !M
          scf.yield %new : !M
        }
        return""",
        "%m: !M",
    )
    assert codes(op, "new") == ["carried-overlap"]


def test_long_chain_of_branches_is_planned_in_one_slot():
    body = ["%r0 = tensor.splat %x : !T"]
    for n in range(40):
        body.append(
            f"%r{n + 1} = scf.if %c -> !T {{ %t{n} = arith.negf %r{n} : !T\n"
            f"scf.yield %t{n} : !T }} else {{ scf.yield %r{n} : !T }}"
        )
    op = function("\n".join([*body, "return %r40 : !T"]), result="!T")
    assert codes(op, plan := create_plan(op)) == []
    assert plan.slots == {"s0": 16}


def test_arguments_are_planned_on_request():
    op = function("%b = tensor.splat %x : !T\nreturn %a : !T", "%a: !T", "!T")
    assert codes(op, "b") == []
    assert codes(op, "b", include_arguments=True) == ["missing-slot"]
    assert codes(op, "a | b", include_arguments=True) == []
    assert codes(op, "a b", include_arguments=True) == codes(op, "a b") == ["overlap"]
    assert len(create_plan(op, include_arguments=True).slots) == 2


@pytest.mark.parametrize(
    ("access", "expected"),
    [("%v = memref.load %out[%i] : !M", []), ("memref.store %x, %out[%i] : !M", ["overlap"])],
)
def test_memref_argument_that_is_written_lives_to_the_end(access, expected):
    body = f"{access}\n%b = memref.alloc() : !M\nmemref.store %x, %b[%i] : !M\nreturn"
    assert codes(function(body, "%out: !M"), "out b", include_arguments=True) == expected


@pytest.mark.parametrize(
    ("callee", "layout", "expected"),
    [
        ("{ return %m : !M }", "a | b", []),
        ("{ return %m : !M }", "a b", ["overlap"]),
        ("{ %n = memref.alloc() : !M\n return %n : !M }", "a b | r", []),
        ("{ %n = memref.alloc() : !M\n return %n : !M }", "a b", ["missing-slot"]),
        ("{ %n = call @g(%m) : (!M) -> !M\n return %n : !M }", "a b | r", ["overlap"]),
        ("", "a b | r", ["overlap"]),
        ("", "a | b | r", []),
    ],
)
def test_call_may_return_its_argument(callee, layout, expected):
    op = function(
        """%a = memref.alloc() : !M
        memref.store %x, %a[%i] : !M
        %r = call @g(%a) : (!M) -> !M
        %b = memref.alloc() : !M
        memref.store %x, %b[%i] : !M
        %use = memref.load %r[%i] : !M
        return""",
        others=f"func.func private @g({'%m: ' if callee else ''}!M) -> !M {callee}",
    )
    assert codes(op, layout) == expected
    assert codes(op, create_plan(op)) == []


@pytest.mark.parametrize(
    ("user", "expected"),
    [("arith.cmpi eq, %p, %p : index", []), ("arith.index_cast %p : index to i64", ["overlap"])],
)
def test_address_that_escapes_keeps_the_buffer_alive(user, expected):
    op = function(
        f"""%a = memref.alloc() : !M
        %p = memref.extract_aligned_pointer_as_index %a : !M -> index
        %q = {user}
        %b = memref.alloc() : !M
        memref.store %x, %b[%i] : !M
        return"""
    )
    assert codes(op, "a b") == expected


def test_cycle_is_an_error_and_no_hang():
    op = function("%a = arith.negf %b : !T\n%b = tensor.cast %a : !T to !T\nreturn")
    [error] = validate_plan(op, slots("a")).errors
    assert (error.code, error.message) == ("plan-cycle", "the graph has a cycle: %a -> %b -> %a")
    assert codes(op, create_plan(op)) == ["cycle"]
    unordered = function("%a = arith.negf %b : !T\n%b = tensor.splat %x : !T\nreturn")
    assert codes(unordered, "a | b") == ["use-before-definition"]


def my_op(*declared):
    @irdl_op_definition
    class MyOp(IRDLOperation):
        name = "my.op"
        ins = var_operand_def()
        outs = var_result_def()
        traits = traits_def(*declared)

    context = new_context()
    context.load_dialect(Dialect("my", [MyOp]))
    return context


def test_dialect_declares_its_views_and_in_place_ops():
    body = '%a = tensor.splat %x : !T\n%r = "my.op"(%a) : (!T) -> !T\n%b = tensor.splat %x : !T\n'
    unknown, view, in_place, owner = (
        function(f"{body}return %r : !T", result="!T", context=my_op(*traits))
        for traits in ((), [ViewOf()], [WorksInPlace()], [OwnsResults()])
    )
    assert (codes(view, "a | b"), codes(view, "a b")) == ([], ["view-outlives-source"])
    assert (codes(in_place, "a r | b"), codes(owner, "a r | b")) == ([], ["not-in-place"])
    assert codes(unknown, "a | b") == ["missing-slot"]
    [note] = validate_plan(unknown, slots("a b | r")).notes
    assert "nothing is known about my.op" in note.message
    assert not validate_plan(owner, slots("a b | r")).notes


def test_dialect_declares_its_accesses():
    body = """%a = memref.alloc() : !M
        %b = memref.alloc() : !M
        memref.store %x, %a[%i] : !M
        memref.store %x, %b[%i] : !M
        "my.op"(%a) : (!M) -> ()
        return"""
    assert codes(function(body, context=my_op()), "a b") == ["overlap"]
    assert codes(function(body, context=my_op(Accesses(0, Access.OVERWRITE))), "a b") == []


@pytest.mark.parametrize("as_ops", [True, False])
def test_unknown_size_is_checked_at_run_time(as_ops):
    op = function("%b = math.exp %a : tensor<?xf32>\nreturn", "%a: tensor<?xf32>")
    report = validate_plan(op, slots("b"))
    assert list(map(str, report.unknown_sizes)) == [
        "the size of %b is unknown: it must fit in 16 bytes"
    ]
    assert codes(op, "b", sizes=lambda value: 16) == []
    assert codes(op, "b", sizes=lambda value: 17) == ["slot-too-small"]
    write_plan(op, slots("b")) if as_ops else insert_size_checks(report.unknown_sizes)
    run = load(op.parent_op())["f"]
    run(0.0, 0, False, np.ones(4, np.float32))
    with pytest.raises(CheckFailure, match="20 bytes, but the plan has room for 16"):
        run(0.0, 0, False, np.ones(5, np.float32))


@pytest.mark.parametrize(
    ("type", "size"),
    [
        ("memref<2x3xi1>", 6),
        ("memref<index>", 8),
        ("memref<2xcomplex<f32>>", 16),
        ("memref<2xvector<4xf16>>", 16),
        ("memref<2x3xi8, strided<[8, 1], offset: 2>>", 13),
    ],
)
def test_static_sizes(type, size):
    op = function(f"%a = memref.alloc() : {type}\nreturn %a : {type}", result=type)
    assert codes(op, BufferPlan({"s": size}, {"%a": "s"})) == []
    assert codes(op, BufferPlan({"s": size - 1}, {"%a": "s"})) == ["slot-too-small"]


@pytest.mark.parametrize(("space", "expected"), [(0, []), (3, ["mixed-memory-spaces"])])
def test_slot_lies_in_one_memory_space(space, expected):
    op = function(
        f"""%a = memref.alloc() : !M
        memref.store %x, %a[%i] : !M
        %b = memref.alloc() : memref<4xf32, {space}>
        memref.store %x, %b[%i] : memref<4xf32, {space}>
        return"""
    )
    assert codes(op, "a b") == expected
    assert len(create_plan(op).slots) == 1 + len(expected)


def test_usage():
    op = function(
        """%a = tensor.splat %x : !T
        %b = arith.negf %a : !T
        %d = tensor.concat dim(0) %b, %b : (!T, !T) -> tensor<8xf32>
        return"""
    )
    [usage] = validate_plan(
        op, BufferPlan({"s": 20, "t": 32}, {"%a": "s", "%b": "s", "%d": "t"})
    ).usage
    assert (usage.bytes_used, usage.bytes_without_reuse, usage.peak_live_bytes) == (52, 64, 48)
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (BufferPlan({"s": -1}, {}), "capacity -1"),
        (BufferPlan({"s": 1.5}, {}), "capacity 1.5"),
        (BufferPlan({}, {"%nothing": "s"}), "no tensors or memrefs are named %nothing"),
        (BufferPlan({}, {"%a": "s"}, external=["%a"]), "places a value twice"),
    ],
)
def test_data_that_is_no_plan(plan, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        validate_plan(function(VIEW_CHAIN), plan)


def test_plan_of_another_function_is_refused():
    with pytest.raises(ValueError, match="no tensor or memref of this function"):
        validate_plan(function(VIEW_CHAIN), create_plan(function(VIEW_CHAIN)))
    two = function(VIEW_CHAIN, others="func.func @g() { return }").parent_op()
    with pytest.raises(ValueError, match="the module has 2"):
        validate_plan(two, slots("a"))
