"""The sanitizers see vectors lane by lane."""

import numpy as np
import pytest
from vector.test_running import function, ints

from xdsl_verify.executor import CheckFailure

ALL = ["uninitialized", "poison", "race"]
# %v has lane 2 uninitialized. %m is the buffer that it came from.
HOLED = """
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %ones = arith.constant dense<1> : vector<4xi32>
  %all = vector.constant_mask [4] : vector<4xi1>
  %hole = arith.constant dense<[true, true, false, true]> : vector<4xi1>
  %m = memref.alloc() : memref<4xi32>
  vector.maskedstore %m[%c0], %hole, %ones : memref<4xi32>, vector<4xi1>, vector<4xi32>
  %v = vector.load %m[%c0] : memref<4xi32>, vector<4xi32>
  %square = vector.shape_cast %v : vector<4xi32> to vector<2x2xi32>
  %pair = arith.constant dense<1> : vector<2xi32>
"""
V, K, PAIR, SQUARE = "vector<4xi32>", "vector<4xi1>", "vector<2xi32>", "vector<2x2xi32>"
MATVEC = """{indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>,
    affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]}"""

# How %x is made, its type, and which of its lanes are undefined.
FLOWS = {
    "masked load": (
        f"%x = vector.maskedload %m[%c0], %hole, %ones : memref<4xi32>, {K}, {V} into {V}",
        V,
        "",
    ),
    "pass-through": (
        f"%x = vector.maskedload %m[%c0], %hole, %v : memref<4xi32>, {K}, {V} into {V}",
        V,
        "2",
    ),
    "padding": (f"%x = vector.transfer_read %m[%c2], %zero : memref<4xi32>, {V}", V, "0"),
    "poison padding": (
        f"%p = ub.poison : i32\n%x = vector.transfer_read %m[%c1], %p : memref<4xi32>, {V}",
        V,
        "13",
    ),
    "passthru": (
        f"%p = ub.poison : i32\n%x = vector.mask %hole, %ones {{ vector.transfer_read %m[%c0], %p : memref<4xi32>, {V} }} : {K} -> {V}",
        V,
        "",
    ),
    "undefined passthru": (
        f"%x = vector.mask %hole, %v {{ vector.transfer_read %m[%c0], %zero : memref<4xi32>, {V} }} : {K} -> {V}",
        V,
        "2",
    ),
    "passthru of an empty mask": (
        f"%x = vector.mask %hole, %ones {{ vector.yield %v : {V} }} : {K} -> {V}",
        V,
        "",
    ),
    "undefined passthru of an empty mask": (
        f"%x = vector.mask %hole, %v {{ vector.yield %ones : {V} }} : {K} -> {V}",
        V,
        "2",
    ),
    "undefined empty mask": (
        f"%k = arith.cmpi eq, %v, %ones : {V}\n%x = vector.mask %k, %ones {{ vector.yield %ones : {V} }} : {K} -> {V}",
        V,
        "2",
    ),
    "expandload": (
        f"%x = vector.expandload %m[%c0], %hole, %ones : memref<4xi32>, {K}, {V} into {V}",
        V,
        "3",
    ),
    "masked-off index": (
        f"%x = vector.gather %m[%c1] [%v], %hole, %ones : memref<4xi32>, {V}, {K}, {V} into {V}",
        V,
        "013",
    ),
    "tensor": (
        f"%e = tensor.empty() : tensor<4xi32>\n%t = vector.mask %hole {{ vector.transfer_write %ones, %e[%c1] : {V}, tensor<4xi32> }} : {K} -> tensor<4xi32>\n%x = vector.transfer_read %t[%c0], %zero : tensor<4xi32>, {V}",
        V,
        "03",
    ),
    "insert into poison": (
        f"%p = ub.poison : {V}\n%x = vector.insert %zero, %p[%c1] : i32 into {V}",
        V,
        "023",
    ),
    "slice into poison": (
        f"%p = ub.poison : {V}\n%x = vector.insert_strided_slice %pair, %p {{offsets = [1], strides = [1]}} : {PAIR} into {V}",
        V,
        "03",
    ),
    "shuffle": (f"%x = vector.shuffle %ones, %v [6, -1, 0, 7] : {V}, {V}", V, "01"),
    "shuffle alone": (f"%x = vector.shuffle %ones, %ones [6, -1, 0, 7] : {V}, {V}", V, "1"),
    "extract at -1": (f"%x = vector.extract %square[-1] : {PAIR} from {SQUARE}", PAIR, "01"),
    "insert at -1": (
        f"%at = arith.subi %c0, %c1 : index\n%x = vector.insert %zero, %pair[%at] : i32 into {PAIR}",
        PAIR,
        "01",
    ),
    "transpose": (
        f"%t = vector.transpose %square, [1, 0] : {SQUARE} to {SQUARE}\n%x = vector.extract %t[0] : {PAIR} from {SQUARE}",
        PAIR,
        "1",
    ),
    "deinterleave": (f"%x, %odd = vector.deinterleave %v : {V} -> {PAIR}", PAIR, "1"),
    "elements": (
        f"%e:4 = vector.to_elements %v : {V}\n%x = vector.from_elements %e#2, %e#3 : {PAIR}",
        PAIR,
        "0",
    ),
    "broadcast": (
        f"%e = vector.extract %v[2] : i32 from {V}\n%x = vector.broadcast %e : i32 to {PAIR}",
        PAIR,
        "01",
    ),
    "bitcast": (f"%x = vector.bitcast %v : {V} to vector<2xi64>", "vector<2xi64>", "1"),
    "arithmetic": (f"%x = arith.muli %v, %ones : {V}", V, "2"),
    "select": (f"%x = arith.select %hole, %v, %ones : {K}, {V}", V, ""),
    "reduction": (
        f"%s = vector.reduction <add>, %v : {V} into i32\n%x = vector.broadcast %s : i32 to {PAIR}",
        PAIR,
        "01",
    ),
    "masked reduction": (
        f"%s = vector.mask %hole {{ vector.reduction <add>, %v : {V} into i32 }} : {K} -> i32\n%x = vector.broadcast %s : i32 to {PAIR}",
        PAIR,
        "",
    ),
    "multi_reduction": (
        f"%x = vector.multi_reduction <add>, %square, %pair [0] : {SQUARE} to {PAIR}",
        PAIR,
        "0",
    ),
    "contract": (
        f"%x = vector.contract {MATVEC} %square, %pair, %pair : {SQUARE}, {PAIR} into {PAIR}",
        PAIR,
        "1",
    ),
    "masked contract": (
        f"%k = vector.constant_mask [1, 2] : vector<2x2xi1>\n%x = vector.mask %k {{ vector.contract {MATVEC} %square, %pair, %pair : {SQUARE}, {PAIR} into {PAIR} }} : vector<2x2xi1> -> {PAIR}",
        PAIR,
        "",
    ),
    "outerproduct": (f"%x = vector.outerproduct %v, %zero, %ones : {V}, i32", V, "2"),
    "scan": (
        f"%z = arith.constant dense<0> : vector<i32>\n%x, %last = vector.scan <add>, %v, %z {{inclusive = false, reduction_dim = 0}} : {V}, vector<i32>",
        V,
        "3",
    ),
    "memref of vectors": (
        f"%a = memref.alloca() : memref<2x{V}>\nmemref.store %v, %a[%c1] : memref<2x{V}>\n%b = memref.alloca() : memref<2x{V}>\nmemref.copy %a, %b : memref<2x{V}> to memref<2x{V}>\n%x = memref.load %b[%c1] : memref<2x{V}>",
        V,
        "2",
    ),
    "type_cast": (
        f"%a = memref.alloca() : memref<{SQUARE}>\n%rows = vector.type_cast %a : memref<{SQUARE}> to memref<2x{PAIR}>\nmemref.store %pair, %rows[%c1] : memref<2x{PAIR}>\n%w = memref.load %a[] : memref<{SQUARE}>\n%x = vector.shape_cast %w : {SQUARE} to {V}",
        V,
        "01",
    ),
}


def finding(run, *arguments):
    try:
        run(*arguments)
    except CheckFailure as failure:
        return failure
    return None


@pytest.mark.parametrize("name", FLOWS)
def test_just_these_lanes_are_undefined(name):
    text, type, expected = FLOWS[name]
    element = type[-4:-1]
    body = f"{HOLED}{text}\n%r = vector.extract %x[%lane] : {element} from {type}"
    run = function("%lane: index", body, element, sanitize=ALL)
    found = {lane: failure for lane in range(int(type[7])) if (failure := finding(run, lane))}
    assert "".join(map(str, found)) == expected
    assert all("is returned" in str(failure) for failure in found.values())


@pytest.mark.parametrize(
    "text",
    [
        f"%x = vector.gather %m[%c0] [%v], %all, %ones : memref<4xi32>, {V}, {K}, {V} into {V}",
        f"%k = arith.cmpi eq, %v, %ones : {V}\nvector.maskedstore %m[%c0], %k, %ones : memref<4xi32>, {K}, {V}",
        f"%k = arith.cmpi eq, %v, %ones : {V}\nvector.mask %k {{ vector.transfer_write %ones, %m[%c0] : {V}, memref<4xi32> }} : {K}",
        f"%e = vector.extract %v[2] : i32 from {V}\n%n = arith.index_cast %e : i32 to index\n%k = vector.create_mask %n : {K}\nvector.maskedstore %m[%c0], %k, %ones : memref<4xi32>, {K}, {V}",
        f"%x = arith.divsi %ones, %v : {V}",
        f"vector.print %v : {V}",
    ],
)
def test_an_undefined_index_mask_or_divisor_is_a_fault(text):
    assert finding(function("", HOLED + text, sanitize=ALL)).kind == "uninitialized"
    assert not finding(function("", HOLED.replace("false", "true") + text, sanitize=ALL))


@pytest.mark.parametrize(
    "store",
    [
        f"vector.maskedstore %m[%i], %k, %v : memref<?xi32>, {K}, {V}",
        f"vector.compressstore %m[%i], %k, %v : memref<?xi32>, {K}, {V}",
        f"vector.scatter %m[%i] [%v], %k, %v : memref<?xi32>, {V}, {K}, {V}",
        f"vector.mask %k {{ vector.transfer_write %v, %m[%i] : {V}, memref<?xi32> }} : {K}",
    ],
)
def test_only_lanes_that_are_set_can_race(store):
    body = f"""
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      %v = arith.constant dense<[0, 1, 2, 3]> : {V}
      %k = vector.create_mask %n : {K}
      scf.parallel (%i) = (%c0) to (%c4) step (%c2) {{ {store} }}"""
    run = function("%m: memref<?xi32>, %n: index", body, sanitize=ALL)
    assert not finding(run, ints(8), 2)
    assert "it writes element [2], which another iteration writes" in str(finding(run, ints(8), 3))


def test_whole_vectors_in_memory_race():
    body = f"""
      %c2 = arith.constant 2 : index
      %v = arith.constant dense<1> : {PAIR}
      %m = memref.alloc() : memref<2x{PAIR}>
      scf.parallel (%i) = (%c0) to (%c2) step (%c1) {{
        %at = arith.muli %i, %step : index
        memref.store %v, %m[%at] : memref<2x{PAIR}>
      }}"""
    run = function("%step: index", body, sanitize=ALL)
    assert not finding(run, 1)
    assert finding(run, 0).kind == "race"


def test_a_nan_is_new_only_from_lanes_that_count():
    body = """%k = vector.create_mask %n : vector<3xi1>
      %r = vector.mask %k { vector.reduction <add>, %v : vector<3xf32> into f32 } : vector<3xi1> -> f32"""
    run = function("%v: vector<3xf32>, %n: index", body, "f32", sanitize=["nan"])
    lanes = [np.inf, -np.inf, np.nan]
    assert [getattr(finding(run, lanes, n), "kind", None) for n in (1, 2, 3)] == [None, "nan", None]


def test_a_reduction_under_nnan_is_poison_if_it_meets_a_nan():
    body = """%k = vector.create_mask %n : vector<2xi1>
      %r = vector.mask %k {
        vector.reduction <maxnumf>, %v fastmath<nnan> : vector<2xf32> into f32
      } : vector<2xi1> -> f32"""
    run = function("%v: vector<2xf32>, %n: index", body, "f32", sanitize=ALL)
    assert run([1, np.nan], 1) == 1
    assert finding(run, [1, np.nan], 2).kind == "poison"


def test_a_scalar_at_position_minus_one_is_poison():
    body = f"%r = vector.extract %v[%i] : i32 from {V}"
    run = function(f"%v: {V}, %i: index", body, "i32", sanitize=["poison"])
    assert run(ints(4), 3) == 3
    assert "its position is out of range" in str(finding(run, ints(4), -1))


def test_a_memref_of_rank_0_beside_a_type_cast():
    body = f"""%a = memref.alloca() : memref<{PAIR}>
      %lanes = vector.type_cast %a : memref<{PAIR}> to memref<2xi32>
      %b = memref.alloca() : memref<i32>
      linalg.fill ins(%x : i32) outs(%b : memref<i32>)
      %r = memref.load %b[] : memref<i32>"""
    assert function("%x: i32", body, "i32", sanitize=ALL)(5) == 5
