"""The conditions and open checks of functions that each show one thing."""

import json

import numpy as np
import pytest
from xdsl.context import Context

from support import ROOT
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.executor.contracts import contract_of
from xdsl_verify.frontend import parse
from xdsl_verify.passes.check_at_entry import check_at_entry
from xdsl_verify.passes.lower_checks import LowerChecksPass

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
    "a loop that the optimizer has versioned": (
        f"%m: {M}, %n: index",
        f"""%fits = check.holds(%m: {M}, %n: index) %n <= dim(%m, 0)
        scf.if %fits {{ }} else {{ scf.for %i = %c0 to %n step %c1 {{ %x = memref.load %m[%i] : {M} }} }}""",
        ["%n <= dim(%m, 0)"],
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


def checked_at_entry(program):
    check_at_entry(program)
    return load(program, checks=False, jit=False)["main"]


def in_place(operand, type, body):
    return f"""linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
      outs({operand} : {type}) {{ ^bb0(%old: index): {body} }}"""


def counted_up_in_a_view(stride):
    view = f"memref<2xindex, strided<[{stride}]>>"
    body = f"%x = memref.load %m[%old] : {M}\n %new = arith.addi %old, %c1 : index\n linalg.yield %new : index"
    return f"%v = memref.subview %b[0] [2] [{stride}] : memref<4xindex> to {view}\n{in_place('%v', view, body)}"


def stored_twice(strides):
    type = f"memref<2x2xindex, strided<{strides}>>"
    return f"""%a = memref.alloc() : {type}
      memref.store %c0, %a[%c0, %c1] : {type}
      memref.store %c1, %a[%c1, %c0] : {type}
      %i = memref.load %a[%c0, %c1] : {type}
      %x = memref.load %m[%i] : {M}"""


def filled_with(store):
    fill = in_place("%b", "memref<4xindex>", f"{store}\n linalg.yield %c0 : index")
    return f"{fill}\n %i = memref.load %b[%c0] : memref<4xindex>\n %x = memref.load %m[%i] : {M}"


@pytest.mark.parametrize(
    ("runs", "fails"),
    [
        (counted_up_in_a_view(2), counted_up_in_a_view(0)),
        (stored_twice([2, 1]), stored_twice([1, 1])),
        (filled_with(""), filled_with("memref.store %c1, %b[%c0] : memref<4xindex>")),
    ],
    ids=["an output of stride 0", "a layout that overlaps", "a store beside the yield"],
)
def test_an_element_that_is_written_in_two_ways_is_open(runs, fails):
    arguments = f"%m: {M}, %b: memref<4xindex>"
    contract = contract_of(module(arguments, runs))
    assert contract.accepts(np.zeros(1, np.float32), np.zeros(4, np.int64))
    assert not contract.open
    [left] = {each.why for each in contract_of(module(arguments, fails)).open}
    assert left.startswith("it depends on the elements of %")
    with pytest.raises(CheckFailure):
        checked_at_entry(module(arguments, fails))(np.zeros(1, np.float32), np.zeros(4, np.int64))


def test_a_contract_says_when_it_takes_an_argument_to_be_no_global():
    read = f"%i = memref.load %b[] : memref<index>\n %x = memref.load %m[%i] : {M}"
    write = "%g = memref.get_global @g : memref<index>\n memref.store %c4, %g[] : memref<index>\n"
    arguments, others = f"%m: {M}, %b: memref<index>", "memref.global @g : memref<index> = dense<0>"
    assert contract_of(module(arguments, write + read, others)).takes_arguments_apart
    assert not contract_of(module(arguments, read, others)).takes_arguments_apart


def test_a_check_at_entry_reads_no_element_that_a_mask_leaves_out():
    body = """scf.for %i = %c0 to %c2 step %c1 {
      %is_on = memref.load %mask[%i] : memref<2xi1>
      scf.if %is_on {
        %row = memref.load %rows[%i] : memref<2xindex>
        %at = memref.load %table[%row] : memref<?xindex>
        %x = memref.load %m[%at] : memref<4xf32> } }"""
    arguments = "%mask: memref<2xi1>, %rows: memref<2xindex>, %table: memref<?xindex>"
    main = checked_at_entry(module(f"{arguments}, %m: memref<4xf32>", body))
    rows, data = np.array([0, 99]), np.zeros(4, np.float32)
    main(np.array([True, False]), rows, np.array([3]), data)
    main(np.array([False, False]), rows, np.zeros(0, np.int64), data)
    with pytest.raises(CheckFailure, match="is 4"):
        main(np.array([True, False]), rows, np.array([4]), data)


def test_a_check_at_entry_blames_the_op_that_fails():
    body = """%ok = arith.cmpi slt, %i, %c4 : index
      cf.assert %ok, "small"
      %x = memref.load %m[%i] : memref<8xf32>"""
    program = module("%m: memref<8xf32>, %i: index", body)
    check_at_entry(program)
    blamed = [failure_of(program, np.zeros(8, np.float32), i, checks=False) for i in (-1, 4)]
    assert [each.op_name for each in blamed] == ["memref.load", "cf.assert"]


GATHER = """scf.for %i = %c0 to %n step %c2 {
  %at = memref.load %rows[%i] : memref<?xindex>
  %x = memref.load %m[%at] : memref<4xf32> }"""


def test_broken_by_takes_only_arguments_that_the_contract_covers():
    program = module("%rows: memref<?xindex>, %m: memref<4xf32>, %n: index", GATHER)
    contract, data = contract_of(program), np.zeros(4, np.float32)
    assert contract.accepts(np.array([0, 9, 3]), data, 4)
    assert len(contract.broken_by(np.array([0, 9, 3]), data, 2**60)) == 1
    assert len(contract.broken_by(np.array([0, 9, 4]), data, 2**60)) == 2
    # As an index, 2^64 - 1 is -1, and so the loop is empty.
    assert contract.accepts(np.array([9]), data, 2**64 - 1)
    for words, arguments in {
        "expected 3": (np.array([0]), data),
        "does not fit memref<4xf32>": (np.array([0]), data[1:], 1),
        "least_size=0": (np.zeros(0, np.int64), data, 1),
    }.items():
        with pytest.raises(ValueError, match=words):
            contract.broken_by(*arguments)
    assert not contract_of(program, least_size=0).accepts(np.zeros(0, np.int64), data, 1)


def test_unrolled_code_asks_only_for_its_first_and_last_step():
    steps = (
        f"%x{n} = memref.load %m[%i{n}] : {M}\n %i{n + 1} = arith.addi %i{n}, %c1 : index"
        for n in range(210)
    )
    contract = contract_of(module(f"%m: {M}, %i0: index", "\n".join(steps)))
    assert [each.text for each in contract.conditions] == ["%i0 in 0..dim(%m, 0) - 210"]


def test_a_lowered_contract_counts_no_iterations_where_their_number_would_wrap():
    body = GATHER.replace("%c0 to %n step %c2", "%from to %n step %c1")
    program = module("%rows: memref<?xindex>, %m: memref<4xf32>, %from: index, %n: index", body)
    check_at_entry(program)
    LowerChecksPass().apply(Context(), program)
    arrays = np.array([0, 4]), np.zeros(4, np.float32)
    load(program, checks=False, jit=False, max_steps=100)["main"](*arrays, 1, -(2**63))
    assert "%rows[k0 + %from] in 0..3" in failure_of(program, *arrays, 1, 2, checks=False).reason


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


@pytest.mark.parametrize(("size", "detail"), [(4, "is 4, need <= 3"), (0, "is 0, need 1..3")])
def test_a_restated_assert_speaks_of_empty_inputs_only_for_one(size, detail):
    body = """%n = tensor.dim %t, %c0 : tensor<?xf32>
      %last = arith.subi %n, %c1 : index
      %ok = arith.cmpi ult, %last, %c3 : index
      cf.assert %ok, "size" """
    failure = failure_of(module("%t: tensor<?xf32>", body), np.zeros(size, np.float32))
    assert failure.detail == f"dim(%t, 0) {detail}"


def test_a_flag_is_shown_as_true_or_false():
    plain = module("%f: i1", 'cf.assert %f, "on"')
    assert failure_of(plain, False).detail == ""
    assert contract_of(plain).conditions[0].failure(False) == "%f is false"
    [condition] = contract_of(module(*STATED["a branch"][:2])).conditions
    assert condition.failure(np.zeros(2, np.float32), 2, True).startswith("%f is true and %i is 2")


@pytest.mark.parametrize(("count", "words"), [(1, "for 1 element"), (2, "for 2 elements")])
def test_counts_agree_with_their_noun(count, words):
    body = "%r = tensor.reshape %t(%s) : (tensor<?xf32>, tensor<1xindex>) -> tensor<?xf32>"
    program = module("%t: tensor<?xf32>, %s: tensor<1xindex>", body)
    assert failure_of(program, np.zeros(count, np.float32), np.array([5])).detail.endswith(words)


@pytest.mark.parametrize(("second", "is_open"), [("%m", True), ("%fresh", False)])
def test_memrefs_that_must_be_distinct_and_may_not_be_stay_open(second, is_open):
    text = f"""func.func @f(%m: memref<4xi32>) {{
      %fresh = memref.alloca() : memref<4xi32>
      %a, %b = memref.distinct_objects %m, {second} : memref<4xi32>, memref<4xi32>
      return
    }}"""
    assert bool(contract_of(parse(text)).open) == is_open
