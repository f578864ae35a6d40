"""Where MLIR's meaning is subtle: overflow in maps, undefined bits, views that overhang."""

import os
from random import Random

import numpy as np
import pytest

from programs import MAX, MIN, compiled, failure_of, function
from xdsl_verify.executor import ExecutionError, load
from xdsl_verify.frontend import parse

EXAMPLES = int(os.environ.get("EXAMPLES", 40))
INDICES = "%i: index, %j: index"


@pytest.mark.parametrize(
    ("op", "fits", "overflows"),
    [
        ("affine.apply affine_map<(i, j) -> (i + j)>(%i, %j)", (MAX - 1, 1), (MAX, 1)),
        ("affine.apply affine_map<(i, j) -> (i * 2 + j)>(%i, %j)", (2**62 - 1, -9), (2**62, -9)),
        ("affine.min affine_map<(i, j) -> (i - j, 4)>(%i, %j)", (MIN + 1, 1), (MIN, 1)),
        ("affine.linearize_index [%i, %j] by (4) : index", (2**61 - 1, 3), (2**61, -1)),
    ],
)
def test_an_overflow_in_a_map_is_poison(op, fits, overflows):
    run = compiled(function(INDICES, f"%r = {op}", "index"))
    run(*fits)
    assert failure_of(run, *overflows).kind == "poison"
    again = "%unused = affine.apply affine_map<(k) -> (k mod 2)>(%k)"
    compiled(function(INDICES, f"%k = {op}\n{again}"))(*overflows)
    # This is how `compare` learns to drop the input.
    with pytest.raises(ExecutionError, match="unspecified"):
        run.with_masks(*overflows)


@pytest.mark.parametrize("jit", [False, True])
def test_a_map_that_overflows_in_a_loop(jit):
    if jit:
        pytest.importorskip("numba")
    body = """affine.for %k = 0 to affine_map<()[s] -> (s + 1)>()[%j] {
      %x = affine.load %m[symbol(%i) * 2 - symbol(%h) * 2] : memref<1xindex>
      %y = affine.apply affine_map<(k)[s] -> (k + s)>(%k)[%g]
      affine.store %y, %m[0] : memref<1xindex>
    }
    %r = affine.load %m[0] : memref<1xindex>"""
    text = function(f"%m: memref<1xindex>, {INDICES}, %h: index, %g: index", body, "index")
    run, memory = compiled(text, jit=jit), np.zeros(1, np.int64)
    assert run(memory, 2**62 - 1, 1, 2**62 - 1, MAX - 1) == MAX
    assert failure_of(run, memory, 0, MAX, 0, 0).op_name == "affine.for"
    assert failure_of(run, memory, 2**62, 1, 2**62, 0).op_name == "affine.load"
    assert failure_of(run, memory, 0, 1, 0, MAX).op_name == "func.return"


def test_a_map_that_overflows_in_a_body():
    T = "tensor<2xindex>"
    body = f"""%r = linalg.map ins(%t : {T}) outs(%t : {T}) (%x: index, %old: index) {{
      %y = affine.apply affine_map<(x) -> (x * 2)>(%x)
      linalg.yield %y : index
    }}"""
    run = compiled(function(f"%t: {T}", body, T))
    assert run([1, 2**62 - 1]).tolist() == [2, MAX - 1]
    assert failure_of(run, [1, 2**62]).values == {"count": 1, "size": 2, "index0": 1}
    with pytest.raises(ExecutionError, match="unspecified"):
        run.with_masks([1, 2**62])


def test_a_map_of_loop_variables_and_sizes_costs_nothing():
    body = """%c0 = arith.constant 0 : index
    %n = memref.dim %m, %c0 : memref<?xindex>
    affine.for %i = 0 to %n step 4 {
      %rest = affine.min affine_map<(i)[n] -> (n - i, 4)>(%i)[%n]
      affine.store %rest, %m[%i] : memref<?xindex>
    }"""
    assert "state" not in load(parse(function("%m: memref<?xindex>", body))).source


@pytest.mark.parametrize("position", [-2, -1, 4, MAX])
def test_a_vector_position_out_of_range_is_poison(position):
    V = "vector<4xi32>"
    lanes = np.arange(4, dtype=np.int32)
    extract = f"%r = vector.extract %v[%i] : i32 from {V}"
    insert = f"%x = arith.constant 9 : i32\n%r = vector.insert %x, %v[%i] : i32 into {V}"
    for body, type in ((extract, "i32"), (insert, V)):
        run = compiled(function(f"%v: {V}, %i: index", body, type))
        run(lanes, 3)
        assert failure_of(run, lanes, position).kind == "poison"
        compiled(function(f"%v: {V}, %i: index", body))(lanes, position)


def bitwise_step(random, bits):
    """An op and its constant, and the bits after it, the lowest first. None is uninitialized."""
    width = len(bits)
    name = random.choice(["andi", "ori", "xori", "shli", "shrui", "shrsi", "addi", "cast"] * 2)
    if name == "cast":
        wanted = random.choice([each for each in (1, 4, 8, 32, 64) if each != width])
        if wanted < width:
            return "trunci", None, bits[:wanted]
        name = random.choice(["extsi", "extui"])
        return name, None, bits + [bits[-1] if name == "extsi" else 0] * (wanted - width)
    if name.startswith("sh"):
        count = random.randrange(width)
        if name == "shli":
            return name, count, ([0] * count + bits)[:width]
        return name, count, bits[count:] + [bits[-1] if name == "shrsi" else 0] * count
    if name == "addi":
        return name, 0, [None] * width if None in bits else bits
    low, high = sorted(random.choices(range(width + 1), k=2))
    mask = [int((low <= k < high) != (name == "andi")) for k in range(width)]
    number = sum(bit << k for k, bit in enumerate(mask))
    pairs = zip(bits, mask, strict=True)
    if name == "xori":
        return name, number, [None if a is None else a ^ b for a, b in pairs]
    return name, number, [b if b == (name == "ori") else a for a, b in pairs]


@pytest.mark.parametrize("form", ["{}", "vector<2x{}>"])
def test_an_integer_is_followed_by_the_bit(form):
    ends = set()
    for seed in range(EXAMPLES):
        random, bits = Random(seed), [None] * 8
        lines = [
            f"%m = memref.alloca() : memref<{form.format('i8')}>",
            f"%v0 = memref.load %m[] : memref<{form.format('i8')}>",
        ]
        for k in range(random.randint(2, 9)):
            old = form.format(f"i{len(bits)}")
            name, number, bits = bitwise_step(random, bits)
            new = form.format(f"i{len(bits)}")
            if number is None:
                lines.append(f"%v{k + 1} = arith.{name} %v{k} : {old} to {new}")
            else:
                literal = number if form == "{}" else f"dense<{number}>"
                lines.append(f"%c{k} = arith.constant {literal} : {old}")
                lines.append(f"%v{k + 1} = arith.{name} %v{k}, %c{k} : {old}")
        text = function("", "\n".join(lines).replace(f"%v{k + 1}", "%r"), new)
        failure = failure_of(compiled(text))
        assert (failure is not None) == (None in bits), text
        ends.add(failure is None)
    assert ends == {False, True}


@pytest.mark.parametrize("jit", [False, True])
def test_packed_elements_are_written_one_at_a_time(jit):
    if jit:
        pytest.importorskip("numba")
    body = """%m = memref.alloc() : memref<1xi8>
    %four = arith.constant 4 : i8
    %ones = arith.constant 15 : i8
    %all = arith.constant -1 : i8
    affine.for %k = 0 to %n {
      %half = arith.index_cast %k : index to i8
      %shift = arith.muli %half, %four : i8
      %place = arith.shli %ones, %shift : i8
      %others = arith.xori %place, %all : i8
      %new = arith.shli %four, %shift : i8
      %c0 = arith.constant 0 : index
      %old = memref.atomic_rmw andi %others, %m[%c0] : (i8, memref<1xi8>) -> i8
      %cleared = memref.atomic_rmw ori %new, %m[%c0] : (i8, memref<1xi8>) -> i8
    }
    %r = affine.load %m[0] : memref<1xi8>"""
    run = compiled(function("%n: index", body, "i8"), jit=jit)
    assert run(2) == 0x44
    assert failure_of(run, 1).kind == "uninitialized"


def test_poison_stays_whole():
    body = """%m = memref.alloca() : memref<i8>
    %unwritten = memref.load %m[] : memref<i8>
    %poison = ub.poison : i8
    %both = arith.ori %unwritten, %poison : i8
    %zero = arith.constant 0 : i8
    %r = arith.andi %both, %zero : i8"""
    assert failure_of(compiled(function("", body, "i8"))).kind == "poison"


M, WIDE = "memref<4xi32>", "memref<8xi32, strided<[1], offset: ?>>"
CAST = f"""%w = memref.reinterpret_cast %m to offset: [%i], sizes: [8], strides: [1] : {M} to {WIDE}
"""


def overhanging(body, **options):
    run = compiled(function(f"%m: {M}, {INDICES}", CAST + body), **options)
    return run, np.arange(4, dtype=np.int32)


@pytest.mark.parametrize("jit", [False, True])
def test_a_view_outside_its_buffer_is_a_fault_only_where_it_is_accessed(jit):
    if jit:
        pytest.importorskip("numba")
    loop = f"""affine.for %k = 2 to %j {{
      %x = affine.load %w[%k] : {WIDE}
      %y = arith.addi %x, %x : i32
      memref.store %y, %w[%k] : {WIDE}
    }}"""
    run, memory = overhanging(loop, jit=jit)
    run(memory, -2, 6)
    assert memory.tolist() == [0, 2, 4, 6]
    for offset, end in ((-2, 7), (-3, 3)):
        failure = failure_of(run, memory, offset, end)
        assert (failure.op_name, failure.reason) == ("affine.load", "access outside the buffer")


def test_a_part_of_such_a_view_can_lie_inside():
    part = "memref<2xi32, strided<[1], offset: ?>>"
    run, memory = overhanging(f"""%p = memref.subview %w[%j] [2] [1] : {WIDE} to {part}
      %nine = arith.constant 9 : i32
      linalg.fill ins(%nine : i32) outs(%p : {part})""")
    run(memory, -1, 3)
    assert memory.tolist() == [0, 1, 9, 9]
    assert failure_of(run, memory, -1, 4).op_name == "linalg.fill"


def test_masked_lanes_of_such_a_view_can_lie_outside():
    run, memory = overhanging(f"""%mask = vector.create_mask %j : vector<8xi1>
      %v = arith.constant dense<7> : vector<8xi32>
      %c0 = arith.constant 0 : index
      vector.maskedstore %w[%c0], %mask, %v : {WIDE}, vector<8xi1>, vector<8xi32>""")
    run(memory, 1, 3)
    assert memory.tolist() == [0, 7, 7, 7]
    with pytest.raises(ExecutionError, match="lies outside"):
        run(memory, 1, 4)


def test_such_a_view_carries_what_is_undefined():
    body = f"""%m = memref.alloc() : {M}
    {CAST}
    %one = arith.constant 1 : i32
    affine.store %one, %w[2] : {WIDE}
    %r = memref.load %w[%j] : {WIDE}"""
    run = compiled(function(INDICES, body, "i32"))
    assert run(0, 2) == 1
    assert failure_of(run, 0, 3).kind == "uninitialized"
