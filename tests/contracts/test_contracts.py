"""The conditions and open checks of functions that each show one thing."""

import json

import numpy as np
import pytest

from support import ROOT
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.executor.contracts import contract_of
from xdsl_verify.frontend import parse

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(5))


def module(arguments, body, others=""):
    text = f"{others}\nfunc.func @main({arguments}) {{\n{CONSTANTS}\n{body}\nreturn\n}}"
    return parse(text, allow_unregistered=True)


M = "memref<?xf32>"
STATED = {
    "a branch": (
        f"%m: {M}, %i: index, %f: i1",
        f"scf.if %f {{ %x = memref.load %m[%i] : {M} }}",
        ["%f is false or %i in 0..dim(%m, 0) - 1"],
    ),
    "blocks that join": (
        f"%m: {M}, %f: i1",
        f"cf.cond_br %f, ^a, ^b(%c0 : index)\n^a: cf.br ^b(%c3 : index)\n^b(%i: index): %x = memref.load %m[%i] : {M}",
        ["%f is false or dim(%m, 0) >= 4"],
    ),
    "a switch": (
        f"%m: {M}, %i: index",
        f"scf.index_switch %i case 7 {{ %x = memref.load %m[%c2] : {M}\n scf.yield }} default {{ scf.yield }}",
        ["%i != 7 or dim(%m, 0) >= 3"],
    ),
    "a flat index": (
        f"%m: {M}, %r: index, %c: index",
        f"""scf.for %i = %c0 to %r step %c1 {{ scf.for %j = %c0 to %c step %c1 {{
          %row = arith.muli %i, %c : index
          %at = arith.addi %row, %j : index
          %x = memref.load %m[%at] : {M} }} }}""",
        ["dim(%m, 0) >= %r * %c or %c <= 0"],
    ),
    "a carried counter": (
        f"%m: {M}, %n: index",
        f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%at = %c0) -> index {{
          %x = memref.load %m[%at] : {M}
          %next = arith.addi %at, %c1 : index
          scf.yield %next : index }}""",
        ["%n <= dim(%m, 0)"],
    ),
    "a gather": (
        "%t: tensor<?xf32>, %i: tensor<?x1xindex>",
        "%r = tensor.gather %t[%i] gather_dims([0]) : (tensor<?xf32>, tensor<?x1xindex>) -> tensor<?xf32>",
        ["every element of %i in 0..dim(%t, 0) - 1"],
    ),
    "a sum that wraps": (
        "%x: i8",
        '%k = arith.constant 100 : i8\n %y = arith.addi %x, %k : i8\n %ok = arith.cmpi sge, %y, %k : i8\n cf.assert %ok, ""',
        ["%x in 0..27"],
    ),
    "an unranked cast": (
        "%t: tensor<*xf32>",
        "%r = tensor.cast %t : tensor<*xf32> to tensor<?x4xf32>",
        ["rank(%t) == 2", "dim(%t, 1) == 4"],
    ),
    "a view of a buffer": (
        "%n: index",
        "%b = memref.alloc() : memref<8xf32>\n %v = memref.reinterpret_cast %b to offset: [2], sizes: [%n], strides: [1] : memref<8xf32> to memref<?xf32, strided<[1], offset: 2>>",
        ["%n in 0..6"],
    ),
    "a copy into a slice": (
        f"%m: {M}, %s: memref<1xindex>",
        f"""%b = memref.alloc() : memref<2xindex>
        %v = memref.subview %b[1] [1] [1] : memref<2xindex> to memref<1xindex, strided<[1], offset: 1>>
        memref.copy %s, %v : memref<1xindex> to memref<1xindex, strided<[1], offset: 1>>
        %i = memref.load %b[%c1] : memref<2xindex>
        memref.dealloc %b : memref<2xindex>
        %x = memref.load %m[%i] : {M}""",
        ["%s[0] in 0..dim(%m, 0) - 1"],
    ),
}


@pytest.mark.parametrize("name", STATED)
def test_conditions(name):
    arguments, body, expected = STATED[name]
    contract = contract_of(module(arguments, body))
    assert ([each.text for each in contract.conditions], contract.open) == (expected, ())


GLOBAL = "memref.global constant @g : memref<2xindex> = dense<1>"
OPEN = {
    "mine.op": ('"mine.op"() : () -> ()', ""),
    "func.call": ("func.call @other() : () -> ()", "func.func private @other()"),
    "func.call again": ("func.call @main(%m, %x) : (memref<?xf32>, f32) -> ()", ""),
    "cf.assert": ('%ok = arith.cmpf oeq, %x, %x : f32\n cf.assert %ok, "NaN"', ""),
    "memref.dealloc": (f"memref.dealloc %m : {M}", ""),
    "memref.load": (
        "%b = memref.alloc() : memref<f32>\n memref.dealloc %b : memref<f32>\n %y = memref.load %b[] : memref<f32>",
        "",
    ),
    "memref.store": (
        "%g = memref.get_global @g : memref<2xindex>\n memref.store %c0, %g[%c0] : memref<2xindex>",
        GLOBAL,
    ),
}


@pytest.mark.parametrize("name", OPEN)
def test_what_cannot_be_stated_is_open(name):
    contract = contract_of(module(f"%m: {M}, %x: f32", *OPEN[name]))
    assert {each.source.op_name for each in contract.open} == {name.split()[0]}
    assert not contract.conditions


def test_a_product_of_sizes_that_no_tensor_has_may_wrap():
    body = """%n = tensor.dim %t, %c0 : tensor<?xi8>
      %square = arith.muli %n, %n : index
      %cube = arith.muli %square, %n : index
      %ok = arith.cmpi sgt, %cube, %c0 : index
      cf.assert %ok, "wrapped" """
    contract = contract_of(module("%t: tensor<?xi8>", body))
    assert contract.accepts(np.zeros(2**21 - 1, np.int8))
    assert not contract.accepts(np.zeros(2**21, np.int8))


MODELS = {
    "cnn_pad_pool_memref": ["dim(%arg0, 2) >= 4", "dim(%arg0, 3) >= 4"],
    "embedding_loops": ["every element of %arg0 in -50..49", "dim(%arg0, 1) <= 16"],
    "mlp_tiled_for": [],
    "reverse_slice": ["dim(%arg0, 1) mod 2 == 0"],
    "rnn_loop": ["%arg2[] <= dim(%arg0, 0)", "%arg2[] <= 0 or dim(%arg1, 0) == dim(%arg0, 1)"],
    "transformer_block": ["every element of %arg0 in -40..39", "dim(%arg0, 1) <= 12"],
}


@pytest.mark.parametrize("name", MODELS)
def test_models(name):
    folder = ROOT / "examples/models" / name
    case, contract = (
        json.loads((folder / "case.json").read_text()),
        contract_of(folder / "program.mlir"),
    )
    assert ([each.text for each in contract.conditions], contract.open) == (MODELS[name], ())
    for run in case["runs"] + case["bad"]:
        assert contract.accepts(*np.load(folder / run["inputs"]).values()) == ("expected" in run)


def test_samples_are_near_the_wishes_and_run():
    path = ROOT / "examples/models/rnn_loop/program.mlir"
    sampler, function = contract_of(path).sampler(), load(path, jit=False).entry()
    seen = set()
    for seed in range(6):
        sample = sampler.draw({(0, 0): 3, (0, 1): 4, (1, 0): 5}, {2: 9}, seed)
        seen.add(sample.scalars[2])
        function(
            *(np.zeros(sample.shapes[n], np.float32) for n in (0, 1)), np.array(sample.scalars[2])
        )
    assert {3, 9} <= seen


def failure_of(source, *arguments, **options):
    with pytest.raises(CheckFailure) as failure:
        load(source, **options).entry()(*arguments)
    return failure.value


def test_an_assert_shows_the_comparisons_that_went_wrong():
    body = """%n = tensor.dim %t, %c0 : tensor<?xf32>
      %low = arith.cmpi sle, %c1, %i : index
      %high = arith.cmpi slt, %i, %n : index
      %ok = arith.andi %low, %high : i1
      cf.assert %ok, "range" loc(callsite("a.py":1:2 at callsite("b.py":3:4 at "c.py":5:6)))"""
    program, array = module("%t: tensor<?xf32>, %i: index", body), np.zeros(4, np.float32)
    assert failure_of(program, array, 0).detail == "%i is 0, need >= 1"
    failure = failure_of(program, array, 4)
    assert failure.detail == "%i is 4, need < dim(%t, 0), which is 4"
    assert [str(note.position) for note in failure.diagnostic.notes] == [
        "a.py:1:2",
        "b.py:3:4",
        "c.py:5:6",
    ]


@pytest.mark.parametrize("jit", [False, True])
def test_an_assert_in_a_loop_shows_floats(jit):
    body = f"""%zero = arith.constant 0.0 : f32
      scf.for %i = %c0 to %c3 step %c1 {{
        %x = memref.load %m[%i] : {M}
        %ok = arith.cmpf ogt, %x, %zero : f32
        cf.assert %ok, "positive" }}"""
    failure = failure_of(module(f"%m: {M}", body), np.float32([1, -0.1, 2]), jit=jit)
    assert (failure.detail, failure.stack[0].loops) == ("%x is -0.1, need > 0", (("%i", 1),))


def test_an_assert_is_restated_over_the_arguments():
    failure = failure_of(
        ROOT / "examples/models/embedding/program.mlir", np.zeros((1, 20), np.int64)
    )
    assert "mismatched size for broadcast: dim(%arg0, 1) is 20, need <= 16" in str(failure)


@pytest.mark.parametrize(("count", "words"), [(1, "for 1 element"), (2, "for 2 elements")])
def test_counts_agree_with_their_noun(count, words):
    body = "%r = tensor.reshape %t(%s) : (tensor<?xf32>, tensor<1xindex>) -> tensor<?xf32>"
    program = module("%t: tensor<?xf32>, %s: tensor<1xindex>", body)
    assert failure_of(program, np.zeros(count, np.float32), np.array([5])).detail.endswith(words)
