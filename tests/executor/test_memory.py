"""Tensors that live in buffers, the ends of buffers, and read-only memory."""

import numpy as np
import pytest

from programs import compiled, failure_of, function
from xdsl_verify.executor import ExecutionError, UnsupportedOp

M, T = "memref<4xi32>", "tensor<4xi32>"
VIEW = "memref<2xi32, strided<[?], offset: ?>>"
START = f"""%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%one = arith.constant 1 : i32
%nine = arith.constant 9 : i32
%m = memref.alloc() : {M}
linalg.fill ins(%one : i32) outs(%m : {M})
%t = bufferization.to_tensor %m restrict writable : {M} to {T}
"""
HELPERS = f"""func.func private @poke(%t: {T}, %x: i32) {{
  %b = bufferization.to_buffer %t : {T} to {M}
  affine.store %x, %b[0] : {M}
  return
}}
func.func private @same(%t: {T}) -> {T} {{ return %t : {T} }}
memref.global constant @ones : {M} = dense<1>
"""
POKE = f"func.call @poke(%u, %nine) : ({T}, i32) -> ()"
STORE = f"affine.store %nine, %m[0] : {M}"
RESULT = f"%r = arith.maxsi %u, %u : {T}"
BUFFER = f"%r = bufferization.to_tensor %m : {M} to {T}"


def program(*lines, result=T, **options):
    return compiled(function(f"%a: {T}", START + "\n".join(lines), result) + HELPERS, **options)


def run(*lines, **options):
    argument = np.full(4, 5, np.int32)
    result = program(*lines, **options)(argument)
    assert argument.tolist() == [5] * 4
    return result.tolist()


SAME_MEMORY = [
    f"%u = tensor.cast %t : {T} to {T}",
    f"%u = func.call @same(%t) : ({T}) -> {T}",
    f"%f = func.constant @same : ({T}) -> {T}\n%u = func.call_indirect %f(%t) : ({T}) -> {T}",
    f"%yes = arith.constant true\n%u = arith.select %yes, %t, %a : {T}",
    f"%u = affine.for %i = 0 to 2 iter_args(%x = %a) -> {T} {{ affine.yield %t : {T} }}",
    f"""%e = tensor.expand_shape %t [[0, 1]] output_shape [2, 2] : {T} into tensor<2x2xi32>
    %u = tensor.collapse_shape %e [[0, 1]] : tensor<2x2xi32> into {T}""",
]
NEW_MEMORY = [
    f"%u = bufferization.alloc_tensor() copy(%t) : {T}",
    f"%e = tensor.empty() : {T}\n%u = linalg.copy ins(%t : {T}) outs(%e : {T}) -> {T}",
    f"%u = tensor.insert %one into %t[%c1] : {T}",
    f"""%u = tensor.generate {{ ^bb0(%i: index):
      %x = tensor.extract %t[%i] : {T}
      tensor.yield %x : i32 }} : {T}""",
    f"""%u = affine.for %i = 0 to 2 iter_args(%x = %t) -> {T} {{
      %y = tensor.insert %one into %x[%i] : {T}
      affine.yield %y : {T} }}""",
]


@pytest.mark.parametrize("make", SAME_MEMORY + NEW_MEMORY)
def test_which_tensors_share_the_buffer(make):
    first = 9 if make in SAME_MEMORY else 1
    assert run(make, STORE, RESULT) == [first, 1, 1, 1]
    assert run(make, POKE, BUFFER) == [first, 1, 1, 1]
    assert run(make, POKE, RESULT) == [9, 1, 1, 1]
    failure = failure_of(program(make, f"memref.dealloc %m : {M}", RESULT), [5] * 4)
    assert (failure and failure.kind) == ("lifetime" if make in SAME_MEMORY else None)


@pytest.mark.parametrize("make", [f"tensor.cast %a : {T} to {T}", f"arith.constant dense<5> : {T}"])
def test_any_tensor_can_be_written_through_its_buffer(make):
    twice = program(
        f"%u = {make}", f"%old = arith.addi %u, %u : {T}", POKE, f"%r = arith.addi %old, %u : {T}"
    )
    for _ in range(2):
        assert twice(np.full(4, 5, np.int32)).tolist() == [19, 15, 15, 15]


def test_a_slice_names_its_part_of_the_buffer():
    part = f"%s = tensor.extract_slice %t[1] [2] [2] : {T} to tensor<2xi32>"
    through_a_memref = f"""%b = bufferization.to_buffer %s : tensor<2xi32> to {VIEW}
        affine.store %nine, %b[1] : {VIEW}"""
    assert run(part, through_a_memref, BUFFER) == [1, 1, 1, 9]
    materialized = """%n = arith.constant dense<7> : tensor<2xi32>
        %d = bufferization.materialize_in_destination %n in %s
          : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>"""
    assert run(part, materialized, BUFFER) == [1, 7, 1, 7]


def test_a_tile_of_a_shared_output_is_filled_through_its_buffer():
    loop = f"""%r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%o = %a) -> {T} {{
      %s = tensor.extract_slice %o[%i] [2] [1] : {T} to tensor<2xi32>
      %b = bufferization.to_buffer %s : tensor<2xi32> to {VIEW}
      affine.store %nine, %b[1] : {VIEW}
      %d = bufferization.to_tensor %b : {VIEW} to tensor<2xi32>
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %d into %o[%i] [2] [1] : tensor<2xi32> into {T}
      }}
    }}"""
    assert run(loop) == [5, 9, 5, 9]


def note_of(failure):
    note = failure.diagnostic.notes[0]
    return note.position.source_line.strip()


@pytest.mark.parametrize("jit", [False, True])
def test_the_report_points_at_the_dealloc(jit):
    loop = f"""%r = affine.for %i = 0 to 4 iter_args(%s = %one) -> i32 {{
      %x = tensor.extract %t[%i] : {T}
      affine.yield %x : i32 }}"""
    free = f"memref.dealloc %m : {M}"
    assert program(loop, free, result="i32", jit=False)([0] * 4) == 1
    failure = failure_of(program(free, loop, result="i32", jit=jit), [0] * 4)
    assert (failure.kind, failure.op_name, note_of(failure)) == ("lifetime", "tensor.extract", free)


def test_dealloc_tensor():
    make, free = f"%u = arith.addi %a, %a : {T}", f"bufferization.dealloc_tensor %u : {T}"
    assert run(make, RESULT, free) == [10] * 4
    for lines, reason in [
        ((free, RESULT), "use after dealloc"),
        ((RESULT, free, free), "buffer is deallocated twice"),
        ((free, f"%r = tensor.cast %u : {T} to {T}"), "result 0 is deallocated"),
    ]:
        failure = failure_of(program(make, *lines), [0] * 4)
        assert (failure.reason, note_of(failure)) == (reason, free)


@pytest.mark.parametrize("op", ["alloc", "alloca"])
def test_a_stack_buffer_ends_with_its_scope(op):
    make = f"%b = memref.{op}() : {M}"
    load = f"%r = affine.load %e[0] : {M}"
    leak = f"func.func private @leak() -> {M} {{\n{make}\nreturn %b : {M} }}"
    scope = f"%e = memref.alloca_scope -> {M} {{\n{make}\nmemref.alloca_scope.return %b : {M} }}"
    for text in (
        leak + function("", f"%e = func.call @leak() : () -> {M}\n{load}", "i32"),
        function("", f"{scope}\n{load}", "i32"),
        function("", f"{make}\n%r = memref.cast %b : {M} to {M}", M),
    ):
        failure = failure_of(compiled(text, sanitize=()))
        assert (failure and (failure.kind, note_of(failure))) == (
            ("lifetime", make) if op == "alloca" else None
        )


def test_a_stack_buffer_outlives_a_call_and_an_inner_scope():
    body = f"""%b = memref.alloca() : {M}
      %e = memref.alloca_scope -> {M} {{
        %inner = memref.alloca() : {M}
        memref.alloca_scope.return %b : {M}
      }}
      %r = bufferization.clone %e : {M} to {M}"""
    assert compiled(function("", body, M), sanitize=())().shape == (4,)


READ_ONLY = [
    f"%b = memref.get_global @ones : {M}",
    f"%b = bufferization.to_buffer %t read_only : {T} to {M}",
    f"%b = bufferization.to_buffer %a read_only : {T} to {M}",
]
WRITES = [
    f"affine.store %nine, %b[0] : {M}",
    f"linalg.fill ins(%nine : i32) outs(%b : {M})",
    f"memref.copy %m, %b : {M} to {M}",
    f"%x = memref.atomic_rmw addi %one, %b[%c0] : (i32, {M}) -> i32",
    f"""%v = memref.expand_shape %b [[0, 1]] output_shape [2, 2] : {M} into memref<2x2xi32>
    affine.store %nine, %v[0, 0] : memref<2x2xi32>""",
    f"""%u = bufferization.to_tensor %b restrict writable : {M} to {T}
    %d = bufferization.materialize_in_destination %a in %u : ({T}, {T}) -> {T}""",
]


@pytest.mark.parametrize("make", READ_ONLY)
def test_a_write_to_read_only_memory(make):
    assert run(make, f"memref.copy %b, %m : {M} to {M}", STORE, BUFFER)[0] == 9
    for write in WRITES:
        failures = []
        assert program(make, write, BUFFER, on_failure=failures.append)([0] * 4).tolist() == [1] * 4
        assert [failure.kind for failure in failures] == ["read-only"], write


def test_an_atomic_with_a_body_gives_the_old_value():
    body = f"""%r = memref.generic_atomic_rmw %m[%c0] : {M} {{
      ^bb0(%x: i32):
        %y = arith.addi %x, %nine : i32
        memref.atomic_yield %y : i32 }}"""
    assert program(body, result="i32")([0] * 4) == 1
    assert run(body.replace("%r", "%old"), BUFFER) == [10, 1, 1, 1]


@pytest.mark.parametrize(
    "body",
    [
        "%w = arith.sitofp %a : tensor<{0}xi8> to tensor<{0}xf64>\n%r = tensor.rank %w : tensor<{0}xf64>",
        "%w = arith.extsi %a : tensor<{0}xi8> to tensor<{0}xi64>\n%r = tensor.rank %w : tensor<{0}xi64>",
    ],
)
@pytest.mark.parametrize("size", ["4", "?"])
def test_the_allocation_limit_covers_casts(body, size):
    text = function(f"%a: tensor<{size}xi8>", body.format(size), "index")
    assert compiled(text, max_allocation=32)([0] * 4) == 1
    with pytest.raises(ExecutionError, match="needs 32 bytes"):
        compiled(text, max_allocation=31)([0] * 4)


def test_the_allocation_limit_covers_results():
    text = function("%r: tensor<?xi8>", "", "tensor<?xi8>")
    assert compiled(text, max_allocation=4)([0] * 4).shape == (4,)
    with pytest.raises(ExecutionError, match="needs 5 bytes"):
        compiled(text, max_allocation=4)([0] * 5)


@pytest.mark.parametrize(
    ("fits", "refused", "word"),
    [
        ("i4096", "i4097", "widths"),
        ("i1", "i0", "widths"),
        (f"tensor<{'1x' * 64}i8>", f"tensor<{'1x' * 65}i8>", "rank"),
    ],
)
def test_types_past_the_stated_limits(fits, refused, word):
    compiled(function(f"%r: {fits}", "", fits))(np.zeros((1,) * 64, "i1") if word == "rank" else 0)
    with pytest.raises(UnsupportedOp, match=word):
        compiled(function(f"%r: {refused}", "", refused))


def test_a_freed_tensor_cannot_escape_as_a_copy():
    free = f"memref.dealloc %m : {M}"
    lines = (
        f"%u = func.call @same(%t) : ({T}) -> {T}",
        f"%r = tensor.insert %nine into %u[%c0] : {T}",
    )
    assert run(*lines, free) == [9, 1, 1, 1]
    assert failure_of(program(free, *lines), [0] * 4).kind == "lifetime"


@pytest.mark.parametrize(
    ("strides", "expected"), [("1, 1", [2, 3, 2, 1]), ("0, 1", [3, 3, 1, 1]), ("1, 2", [2] * 4)]
)
def test_iterations_that_write_one_element_run_in_order(strides, expected):
    view = f"memref<2x2xi32, strided<[{strides}]>>"
    body = f"""%v = memref.reinterpret_cast %m to offset: [0], sizes: [2, 2], strides: [{strides}]
        : {M} to {view}
      linalg.map outs(%v : {view}) (%x: i32) {{
        %y = arith.addi %x, %one : i32
        linalg.yield %y : i32
      }}"""
    assert run(body, BUFFER, sanitize=()) == expected


def test_an_unused_result_that_passes_on_a_buffer():
    maps = ", ".join(["affine_map<(d) -> (d)>"] * 3)
    both = f"""%r, %unused = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
        ins(%t : {T}) outs(%a, %a : {T}, {T}) {{
      ^bb0(%x: i32, %y: i32, %z: i32):
        %sum = arith.addi %x, %y : i32
        linalg.yield %sum, %x : i32, i32
      }} -> ({T}, {T})"""
    assert run(both) == [6] * 4


@pytest.mark.parametrize(("source", "expected"), [("%t", [1, 2, 4, 8]), ("%a", [1, 10, 10, 10])])
def test_a_body_reads_through_a_tensor_what_it_has_written(source, expected):
    tail = "memref<3xi32, strided<[1], offset: 1>>"
    doubling = f"""%tail = memref.subview %m[1] [3] [1] : {M} to {tail}
      linalg.map outs(%tail : {tail}) (%old: i32) {{
        %i = linalg.index 0 : index
        %x = tensor.extract {source}[%i] : {T}
        %y = arith.addi %x, %x : i32
        linalg.yield %y : i32
      }}"""
    assert run(doubling, BUFFER, sanitize=()) == expected
