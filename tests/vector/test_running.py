"""What the random programs leave out: scalable vectors, memrefs of vectors, and rarer failures."""

import numpy as np
import pytest

from support import ROOT
from xdsl_verify.analysis.bounds.check_outcomes import CheckOutcome, judge_checks
from xdsl_verify.executor import CheckFailure, ExecutionError, MalformedProgram, UnsupportedOp, load
from xdsl_verify.frontend import parse
from xdsl_verify.passes.insert_checks import insert_checks
from xdsl_verify.passes.lower_checks import lower_checks
from xdsl_verify.tools.cli import main


def module(arguments, body, type=None):
    end = f"return %r : {type}" if type else "return"
    return parse(f"""func.func @f({arguments}) {f"-> {type}" if type else ""} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {body}
      {end}
    }}""")


def function(arguments, body, type=None, **options):
    return load(module(arguments, body, type), **options)["f"]


def ints(*shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


def outcomes(program):
    insert_checks(program)
    return set(judge_checks(program).of.values())


SCALABLE_LOOP = """
  %n = memref.dim %m, %c0 : memref<?xi32>
  %c4 = arith.constant 4 : index
  %vscale = vector.vscale
  %step = arith.muli %vscale, %c4 : index
  %one = arith.constant dense<1> : vector<[4]xi32>
  scf.for %i = %c0 to %n step %step {
    %rest = arith.subi %n, %i : index
    %mask = vector.create_mask REST : vector<[4]xi1>
    %v = vector.maskedload %m[%i], %mask, %one : memref<?xi32>, vector<[4]xi1>, vector<[4]xi32> into vector<[4]xi32>
    %next = arith.addi %v, %one : vector<[4]xi32>
    vector.maskedstore %m[%i], %mask, %next : memref<?xi32>, vector<[4]xi1>, vector<[4]xi32>
  }"""


@pytest.mark.parametrize("vscale", [1, 2, 16])
def test_a_scalable_loop_gives_the_same_at_any_vscale(vscale):
    function("%m: memref<?xi32>", SCALABLE_LOOP.replace("REST", "%rest"), vscale=vscale)(
        m := ints(11)
    )
    assert m.tolist() == list(range(1, 12))


def test_a_scalable_loop_is_proved_for_every_vscale():
    assert outcomes(module("%m: memref<?xi32>", SCALABLE_LOOP.replace("REST", "%rest"))) == {
        CheckOutcome.PROVED
    }


@pytest.mark.parametrize("is_lowered", [False, True])
def test_a_fault_that_only_a_larger_vscale_shows(is_lowered):
    program = module("%m: memref<?xi32>", SCALABLE_LOOP.replace("REST", "%n"))
    if is_lowered:
        insert_checks(program)
        once = str(program)
        insert_checks(program)
        assert str(program) == once
        lower_checks(program)
    load(program, checks=not is_lowered)["f"](ints(12))
    with pytest.raises(CheckFailure, match="maskedload"):
        load(program, checks=not is_lowered, vscale=2)["f"](ints(12))


def test_scalable_positions_count_in_vscales():
    body = """
      %all = vector.step : vector<[4]xindex>
      %half = vector.scalable.extract %all[2] : vector<[2]xindex> from vector<[4]xindex>
      %pair = vector.scalable.extract %all[4] : vector<2xindex> from vector<[4]xindex>
      %moved = vector.scalable.insert %half, %all[0] : vector<[2]xindex> into vector<[4]xindex>
      %last = vector.scalable.insert %pair, %moved[6] : vector<2xindex> into vector<[4]xindex>
      %mask = vector.constant_mask [4] : vector<[4]xi1>
      %r = arith.select %mask, %last, %all : vector<[4]xi1>, vector<[4]xindex>"""
    assert function("", body, "vector<[4]xindex>", vscale=2)().tolist() == [4, 5, 6, 7, 4, 5, 4, 5]
    with pytest.raises(CheckFailure, match="2 lanes from lane 4 of 4"):
        function("", body, "vector<[4]xindex>")()


def test_the_command_takes_a_vscale(tmp_path, capsys):
    body = "%v = vector.step : vector<[2]xindex>\nvector.print %v : vector<[2]xindex>"
    (path := tmp_path / "step.mlir").write_text(str(module("", body)))
    assert main(["run", str(path), "--vscale", "2"]) == 0
    assert capsys.readouterr().out == "( 0, 1, 2, 3 )\n"
    with pytest.raises(ValueError, match="vscale must be from 1 to 1024"):
        load(path, vscale=0)


def test_views_of_a_memref_of_vectors_count_whole_vectors():
    body = """
      %whole = vector.type_cast %m : memref<3x2xi32> to memref<3xvector<2xi32>>
      %tail = memref.subview %whole[1] [2] [1] : memref<3xvector<2xi32>> to memref<2xvector<2xi32>, strided<[1], offset: 1>>
      %copy = memref.alloc() : memref<2xvector<2xi32>>
      memref.copy %tail, %copy : memref<2xvector<2xi32>, strided<[1], offset: 1>> to memref<2xvector<2xi32>>
      %first = memref.load %whole[%c0] : memref<3xvector<2xi32>>
      %last = affine.load %copy[1] : memref<2xvector<2xi32>>
      vector.store %last, %whole[%c0] : memref<3xvector<2xi32>>, vector<2xi32>
      %r = vector.transfer_read %copy[%c0], %first : memref<2xvector<2xi32>>, vector<3x2xi32>"""
    result = function("%m: memref<3x2xi32>", body, "vector<3x2xi32>")(m := ints(3, 2))
    assert result.tolist() == [[2, 3], [4, 5], [0, 1]]
    assert m.tolist() == [[4, 5], [2, 3], [4, 5]]


def test_a_memref_of_vectors_is_passed_as_an_array_of_lanes():
    type = "memref<?xvector<2xi32>>"
    body = f"""%v = memref.load %m[%c1] : {type}
      memref.store %v, %m[%c0] : {type}
      %r = memref.cast %m : {type} to {type}"""
    assert function(f"%m: {type}", body, type)(m := ints(2, 2)).tolist() == [[2, 3], [2, 3]]
    assert m.tolist() == [[2, 3], [2, 3]]


def test_the_commands_take_a_memref_of_vectors(tmp_path, capsys):
    type = "memref<?xvector<2xf32>>"
    for name in ("addf", "mulf"):
        body = f"%v = memref.load %m[%c0] : {type}\n%r = arith.{name} %v, %v : vector<2xf32>"
        (tmp_path / name).write_text(str(module(f"%m: {type}", body, "vector<2xf32>")))
    np.save(tmp_path / "m.npy", np.array([[1.0, 3.0]]))
    for argument in ("[[1, 3]]", str(tmp_path / "m.npy")):
        assert main(["run", str(tmp_path / "addf"), argument]) == 0
        assert "[2., 6.]" in capsys.readouterr().out
    assert main(["compare", str(tmp_path / "addf"), str(tmp_path / "mulf")]) == 1


def test_a_write_leaves_its_tensor_as_it_was_for_other_users():
    body = """
      %v = arith.constant dense<[7, 8]> : vector<2xi32>
      %ids = arith.constant dense<[2, 0]> : vector<2xi32>
      %mask = vector.constant_mask [1] : vector<2xi1>
      %own = arith.addi %t, %t : tensor<3xi32>
      %a = vector.mask %mask { vector.transfer_write %v, %own[%c1] : vector<2xi32>, tensor<3xi32> } : vector<2xi1> -> tensor<3xi32>
      %b = vector.scatter %own[%c0] [%ids], %mask, %v : tensor<3xi32>, vector<2xi32>, vector<2xi1>, vector<2xi32> -> tensor<3xi32>
      %r = tensor.concat dim(0) %a, %b, %own : (tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) -> tensor<9xi32>"""
    result = function("%t: tensor<3xi32>", body, "tensor<9xi32>")(ints(3))
    assert result.tolist() == [0, 7, 4, 0, 2, 7, 0, 2, 4]


def test_a_passthru_fills_what_the_mask_leaves_out_and_padding_the_rest():
    body = """
      %pad = arith.constant -1 : i32
      %mask = arith.constant dense<[true, false, true, false]> : vector<4xi1>
      %r = vector.mask %mask, %v { vector.transfer_read %t[%c1], %pad : tensor<?xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>"""
    run = function("%t: tensor<?xi32>, %v: vector<4xi32>", body, "vector<4xi32>")
    assert run(ints(3), [10, 20, 30, 40]).tolist() == [1, 20, -1, 40]


@pytest.mark.parametrize(
    ("kind", "type", "lanes", "expected"),
    [
        ("add", "i1", [True, True], False),
        ("minsi", "i1", [True, False], True),
        ("minui", "i1", [True, False], False),
        ("add", "i4", [7, 1], -8),
        ("maxui", "i4", [7, -8], -8),
        ("add", "f32", [1e8, 1, -1e8], 0),
        ("maxnumf", "f16", [float("nan"), 1], 1),
    ],
)
def test_reductions_in_odd_types(kind, type, lanes, expected):
    vector = f"vector<{len(lanes)}x{type}>"
    body = f"%r = vector.reduction <{kind}>, %v : {vector} into {type}"
    assert function(f"%v: {vector}", body, type)(lanes) == expected


def test_a_contraction_extends_its_factors_first():
    maps = "affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>"
    body = f"""%r = vector.contract {{indexing_maps = [{maps}], iterator_types = ["reduction"]}}
        %v, %v, %acc : vector<2xi8>, vector<2xi8> into i32"""
    assert function("%v: vector<2xi8>, %acc: i32", body, "i32")([-128, 100], 1) == 26385


def test_fma_rounds_once():
    run = function(
        "%a: vector<1xf32>, %c: vector<1xf32>",
        "%r = vector.fma %a, %a, %c : vector<1xf32>",
        "vector<1xf32>",
    )
    # The square is halfway between two floats, and the addend is lost in a double.
    assert run([1 + 2**-12], [2**-80]) == np.float32(1 + 2**-11 + 2**-23)


@pytest.mark.parametrize(
    ("arguments", "body", "passing", "failing", "message"),
    [
        (
            "%v: vector<2x4xi32>",
            "%r = arith.divui %v, %v : vector<2x4xi32>",
            [ints(2, 4) + 1],
            [ints(2, 4) - 6],
            r"0 divided by 0 in lane \[1, 2\]",
        ),
        (
            "%v: vector<[2]xi32>",
            "%r = arith.remsi %v, %v : vector<[2]xi32>",
            [[1, 2]],
            [[1, 0]],
            "in lane 1",
        ),
        (
            "%i: index",
            "%m = memref.alloc() : memref<9xf32>\n%r = vector.load %m[%i] {alignment = 16} : memref<9xf32>, vector<4xf32>",
            [4],
            [2],
            "8 bytes past a multiple of 16",
        ),
        (
            "%m: memref<?xi32>, %i: index",
            "%r = affine.vector_load %m[%i * 2 + 1] : memref<?xi32>, vector<2xi32>",
            [ints(5), 1],
            [ints(4), 1],
            "lane 1 is at index 4 in dimension 0 of size 4",
        ),
    ],
)
def test_boundaries(arguments, body, passing, failing, message):
    run = function(arguments, body)
    run(*passing)
    with pytest.raises(CheckFailure, match=message):
        run(*failing)


def test_a_run_that_keeps_going_skips_a_masked_write_that_fails():
    body = """
      %v = arith.constant dense<9> : vector<4xi32>
      %mask = vector.create_mask %n : vector<4xi1>
      vector.mask %mask { vector.transfer_write %v, %m[%c0] {in_bounds = [true]} : vector<4xi32>, memref<?xi32> } : vector<4xi1>
      %r = vector.mask %mask { vector.transfer_read %m[%c0], %x {in_bounds = [true]} : memref<?xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>"""
    failures = []
    run = function(
        "%m: memref<?xi32>, %n: index, %x: i32", body, "vector<4xi32>", on_failure=failures.append
    )
    assert run(m := ints(2), 3, 5).tolist() == [0, 0, 0, 0]
    assert m.tolist() == [0, 1]
    assert [each.op_name for each in failures] == ["vector.transfer_write", "vector.transfer_read"]
    assert run(m, 2, 5).tolist() == [9, 9, 5, 5]


def test_a_lane_outside_is_not_dropped_in_silence_when_checks_are_skipped():
    with pytest.raises(ExecutionError, match="a lane lies outside its dimension"):
        load(ROOT / "examples/double.mlir", skip=["bounds"])["unmasked"](ints(6))


def test_a_transfer_that_changes_the_element_type_is_named():
    body = "%r = vector.transfer_read %m[%c0], %x : memref<?xi8>, vector<2xi32>"
    program = module("%m: memref<?xi8>, %x: i8", body)
    with pytest.raises(UnsupportedOp, match="lanes of another type"):
        load(program)
    assert [why for _, why in insert_checks(program)] == ["lanes of another type than the elements"]


def test_a_vector_counts_against_the_largest_allocation():
    body = "%r = vector.create_mask %c1, %c1 : vector<32x32xi1>"
    function("", body, max_allocation=1024)()
    with pytest.raises(UnsupportedOp, match="larger than max_allocation"):
        function("", body, max_allocation=1023)


def test_the_benchmark_multiplies_and_keeps_no_check_in_its_loops():
    path = ROOT / "benchmarks/kernels/vector_matmul.mlir"
    a, b, c = (
        ints(5, 3).astype(np.float32),
        ints(3, 17).astype(np.float32),
        np.ones((5, 17), np.float32),
    )
    load(path)["kernel"](a, b, c)
    assert (c == a @ b + 1).all()
    assert outcomes(parse(path.read_text())) == {CheckOutcome.PROVED, CheckOutcome.HOISTED}


V = "vector<4xi32>"


@pytest.mark.parametrize(("passthru", "expected"), [("", [0, 1, 2, 3]), (", %w", [0, 1, 7, 7])])
def test_an_empty_mask_selects_only_if_it_has_a_passthru(passthru, expected):
    body = f"""%k = vector.constant_mask [2] : vector<4xi1>
      %r = vector.mask %k{passthru} {{ vector.yield %v : {V} }} : vector<4xi1> -> {V}"""
    assert function(f"%v: {V}, %w: {V}", body, V)(ints(4), [7] * 4).tolist() == expected


def test_an_empty_mask_that_cannot_select_is_refused():
    body = f"%r = vector.mask %k, %v {{ vector.yield %v : {V} }} : vector<1xi1> -> {V}"
    with pytest.raises(UnsupportedOp, match="its mask and passthru do not fit"):
        function(f"%v: {V}, %k: vector<1xi1>", body, V)


@pytest.mark.parametrize(
    ("source", "reduced", "expected"), [((4,), [], [0, 1, 2, 3]), ((1, 4), [0], [7, 8, 9, 10])]
)
def test_a_reduction_over_no_dimension_is_its_source(source, reduced, expected):
    type = f"vector<{'x'.join(map(str, source))}xi32>"
    body = f"%r = vector.multi_reduction <add>, %v, %acc {reduced} : {type} to {V}"
    assert function(f"%v: {type}, %acc: {V}", body, V)(ints(*source), [7] * 4).tolist() == expected


@pytest.mark.parametrize("rows", ["2", "[1]"])
def test_lowered_checks_read_a_mask_with_any_scalable_dimensions(rows):
    lanes, mask = f"vector<{rows}x[1]xi32>", f"vector<{rows}x[1]xi1>"
    body = f"vector.maskedstore %m[%c0, %c0], %k, %v : memref<?x?xi32>, {mask}, {lanes}"
    insert_checks(program := module(f"%m: memref<?x?xi32>, %k: {mask}, %v: {lanes}", body))
    lower_checks(program)
    store = load(program, checks=False, vscale=2)["f"]
    store(ints(2, 1), [[True, False], [True, False]], ints(2, 2))
    with pytest.raises(CheckFailure, match="out-of-bounds"):
        store(ints(2, 1), [[True, False], [False, True]], ints(2, 2))


@pytest.mark.parametrize("sanitize", [(), ("uninitialized", "race")])
def test_filling_a_memref_of_vectors(sanitize):
    body = f"linalg.fill ins(%v : {V}) outs(%m : memref<?x{V}>)"
    function(f"%v: {V}, %m: memref<?x{V}>", body, sanitize=sanitize)(ints(4), m := ints(3, 4))
    assert m.tolist() == [[0, 1, 2, 3]] * 3


@pytest.mark.parametrize("buffer", ["memref<4xi32>", "memref<4xvector<2xi32>>"])
def test_a_vector_fills_only_elements_of_its_type(buffer):
    with pytest.raises(MalformedProgram):
        function(f"%v: {V}, %m: {buffer}", f"linalg.fill ins(%v : {V}) outs(%m : {buffer})")


def test_a_gather_counts_on_across_rows():
    body = f"""%k = vector.constant_mask [4] : vector<4xi1>
      %r = vector.gather %t[%c0, %c0] [%at], %k, %at : tensor<2x4xi32>, {V}, vector<4xi1>, {V} into {V}"""
    gather = function(f"%t: tensor<2x4xi32>, %at: {V}", body, V)
    assert gather(ints(2, 4), [3, 7, 4, 0]).tolist() == [3, 7, 4, 0]
    with pytest.raises(CheckFailure, match="lane 1 is at index 8"):
        gather(ints(2, 4), [3, 8, 1, 0])
