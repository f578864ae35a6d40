"""One arena for a program, and offsets as data."""

import json
import os
import random
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from plans import real_runs
from xdsl.context import Context

from support import MLIR_BIN, MLIR_RUNNER, ROOT, mlir_opt, needs_mlir, output_of, xdsl_opt
from xdsl_verify.executor import load
from xdsl_verify.frontend import parse
from xdsl_verify.passes.plan_buffers import PlanBuffersPass
from xdsl_verify.verifiers import (
    OffsetProblem,
    ranges_from_csv,
    ranges_to_csv,
    validate_plan,
    write_arenas,
)
from xdsl_verify.verifiers.plans.create.offset_packing import (
    ByteBlock,
    pack_by_omnimalloc,
    pack_greedily,
)

# %b may take the place of %a, and %c may not take that of %b.
CHAIN = """func.func @f(%n: index, %x: f32) -> memref<?x?xf32> {
  %a = memref.alloc(%n, %n) {alignment = 32} : memref<?x?xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<?x?xf32>)
  %b = memref.alloc(%n, %n) {alignment = 32} : memref<?x?xf32>
  linalg.exp ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>)
  memref.dealloc %a : memref<?x?xf32>
  %c = memref.alloc(%n, %n) {alignment = 32} : memref<?x?xf32>
  linalg.transpose ins(%b : memref<?x?xf32>) outs(%c : memref<?x?xf32>) permutation = [1, 0]
  memref.dealloc %b : memref<?x?xf32>
  return %c : memref<?x?xf32>
}"""
PLAN = "plan chain.mlir --inputs 3 0.0"


@pytest.fixture(autouse=True)
def chain(tmp_path):
    (tmp_path / "chain.mlir").write_text(CHAIN)


def test_arena_is_checked_at_run_time(command, tmp_path):
    status, out, _ = command(f"{PLAN} --create --arena -o out.mlir --format json")
    [usage] = json.loads(out)["functions"]
    assert (status, usage["bytes_used"], usage["peak_live_bytes"]) == (0, 64 + 36, 72)
    text = (tmp_path / "out.mlir").read_text()
    assert re.findall(r"memref\.(?:de)?alloc.*", text) == [
        "memref.alloc() {alignment = 32 : i64} : memref<100xi8>"
    ]
    assert command("plan out.mlir")[0] == command("run out.mlir 3 0.0")[0] == 0
    status, _, err = command("run out.mlir 4 0.0")
    assert (status, "[bounds]" in err) == (1, True)
    status, _, err = command("plan out.mlir --inputs 2 0.0 --alignment 64")
    assert (status, "its arena has only the alignment 32" in err) == (1, True)
    assert "memref<164xi8>" in command(f"{PLAN} --create --arena --alignment 128 -o -")[1]


def test_capacity(command, tmp_path):
    assert command(f"{PLAN} --create --arena --capacity 100")[0] == 0
    status, _, err = command(f"{PLAN} --create --arena --capacity 99 -o out.mlir")
    assert (status, (tmp_path / "out.mlir").exists()) == (1, False)
    assert re.search(
        r"chain.mlir:8:3: .* 72 bytes are live at this linalg.transpose.*plan-over-capacity", err
    )
    assert re.findall(r"(%\w+) \(36 bytes\) is live", err) == ["%b", "%c"]
    assert "no plan fits" in command(f"{PLAN} --create --capacity 71")[2]


def test_offsets_go_out_and_come_back(command, tmp_path):
    exported = "id,lower,upper,size,alignment\n%a,0,2,36,32\n%b,1,3,36,32\n%c,2,4,36,32\n"
    assert command(f"{PLAN} --ranges -")[1] == exported

    def check(a, b, c, options="", size=36):
        rows = [
            f"%{name},0,1,{size},{offset}" for name, offset in zip("abc", (a, b, c), strict=True)
        ]
        text = "\r\n".join(["id,lower,upper,size,offset", *rows, "", ""])
        (tmp_path / "in.csv").write_text(text, encoding="utf-8-sig")
        status, _, err = command(f"{PLAN} --offsets in.csv {options}")
        return status, sorted(set(re.findall(r"\[plan-(.*)\]", err)))

    assert check(0, 64, 0) == check(0, 0, 64, "-o out.mlir") == (0, [])
    assert "memref<100xi8>" in (tmp_path / "out.mlir").read_text()
    assert check(0, 32, 96) == check(0, 0, 0) == (1, ["not-in-place"])
    assert check(0, 48, 0) == (1, ["misaligned"])
    assert check(0, 64, "") == (1, ["missing-slot"])
    assert check(0, 64, 0, size=35) == (1, ["slot-too-small"])
    assert (
        command(f"{PLAN} --create --ranges own.csv")[0]
        == command(f"{PLAN} --offsets own.csv")[0]
        == 0
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,size,offset\n", "--offsets in.csv", "in.csv: line 1: there is no column 'lower'"),
        (
            "id,lower,upper,size,offset\n%a,0,1,36,-4",
            "--offsets in.csv",
            "line 2: the offset of %a is '-4'",
        ),
        ("id,lower,upper,size,offset\n%z,0,1,36,0", "--offsets in.csv", "has the id '%z'"),
        (
            "id,lower,upper,size,offset\n%a,0,1,36,0\n%a,0,1,36,0",
            "--offsets in.csv",
            "%a is placed twice",
        ),
        ("", "--arena", "--arena needs --create"),
        ("", "--create --plot p.txt", "must end in .svg, .png or .pdf"),
        ("", "--ranges r.csv -o out.mlir", "makes no plan"),
    ],
)
def test_what_is_no_plan(command, tmp_path, text, options, message):
    (tmp_path / "in.csv").write_text(text)
    status, _, err = command(f"plan chain.mlir {options}")
    assert (status, message in err) == (2, True), err


SAVED = "id,lower,upper,size,offset\n%a,0,2,36,0\n%b,1,3,36,2048\n"


@pytest.mark.parametrize(
    "text",
    [
        SAVED.replace(",", ";"),
        SAVED.replace(",", "\t").replace("\n", "\r"),
        SAVED.replace(",", " , ").replace("offset", "OFFSET").replace("id", "Id"),
        "sep=;\nMy plan;;\n\n" + SAVED.replace(",", ";").replace("\n", ";;\n;;;\n"),
        re.sub(r"[^,\n]+", r'"\g<0>"', SAVED),
        SAVED.replace(",0\n", ",0.0\n").replace("2048", "2.048E+03"),
        SAVED.replace(",", ";").replace("36", "36,00").replace("2048", "2.048"),
        SAVED.replace("2048", '"2,048.00"') + "# the end\n",
    ],
)
def test_offsets_as_spreadsheets_save_them(text):
    rows = [(r.id, r.lower, r.upper, r.size, r.offset) for r in ranges_from_csv(text)]
    assert rows == [("%a", 0, 2, 36, 0), ("%b", 1, 3, 36, 2048)]


@pytest.mark.parametrize(
    ("number", "message"), [("2.000", "may be 2 or 2000"), ("0.5", "no whole number")]
)
def test_a_number_is_never_guessed(number, message):
    with pytest.raises(ValueError, match=f"line 3: the offset of %b .*{message}"):
        ranges_from_csv(SAVED.replace("2048", number))


@pytest.mark.parametrize(("offset", "status"), [(64, 1), (128, 0)])
def test_the_alignment_column_counts(command, tmp_path, offset, status):
    rows = f"%a,0,1,36,1,0\n%b,0,1,36,128,{offset}\n%c,0,1,36,,0"
    (tmp_path / "in.csv").write_text(f"id,lower,upper,size,alignment,offset\n{rows}")
    got, out, err = command(f"{PLAN} --offsets in.csv -o -")
    assert got == status
    assert ("must be aligned to 128" if status else "{alignment = 128 : i64}") in out + err


@pytest.mark.parametrize(("second", "is_shared"), [("%b", True), ("%x", False)])
def test_results_that_share_an_arena_are_named(second, is_shared):
    module = parse(f"""!M = memref<4xf32>
        func.func @f(%x: !M) -> (!M, !M) {{
          %a = memref.alloc() : !M
          %b = memref.alloc() : !M
          return %a, {second} : !M, !M }}""")
    problem = OffsetProblem(module)
    notes = [note.message for note in write_arenas(problem, problem.solve())]
    assert any("%a, %b now lie in one allocation" in note for note in notes) == is_shared


def test_tensors_get_offsets_but_no_arena(command, tmp_path):
    problem = OffsetProblem(parse((tmp_path / "f.mlir").read_text()), unknown_size=16)
    assert not problem.validate({"%a": 0, "%b": 16, "%c": 0}).errors
    assert [error.code for error in problem.validate({"%a": 0, "%b": 12, "%c": 32}).errors] == [
        "plan-overlap"
    ]
    solved = problem.solve()
    assert ranges_from_csv(ranges_to_csv(solved)) == solved
    status, _, err = command("plan f.mlir --create --arena")
    assert (status, "bufferize the program first" in err) == (2, True)


def planned(body, arguments=""):
    module = parse(
        f"""!M = memref<4xf32>
        func.func private @free(%m: !M) {{ memref.dealloc %m : !M
        return }}
        func.func @f(%x: f32, %c: i1{arguments}) {{ {body.replace(";", chr(10))}
        return }}"""
    )
    problem = OffsetProblem(module)
    notes = write_arenas(problem, problem.solve())
    assert not validate_plan(module).errors
    return module, [note.message for note in notes]


FILLED = "%a = memref.alloc() : !M; linalg.fill ins(%x : f32) outs(%a : !M);"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"scf.forall (%k) in (2) {{ {FILLED} }}", "inside scf.forall"),
        (f"{FILLED} func.call @free(%a) : (!M) -> ()", "func.call may deallocate it"),
        (f"{FILLED} %s = arith.select %c, %a, %m : !M; memref.dealloc %s : !M", "may be another"),
        (
            f"{FILLED} %l = memref.alloca() : memref<!M>; memref.store %a, %l[] : memref<!M>",
            "escapes",
        ),
        ("%a = memref.alloc() : memref<4xf32, strided<[2]>>", "layout"),
    ],
)
def test_allocation_that_cannot_move_is_named(body, reason):
    module, [note] = planned(body, ", %m: !M")
    assert (reason in note, "memref.view" in str(module)) == (True, False)


def test_each_memory_space_has_an_arena_that_is_freed():
    far = "memref<2xf64, 1>"
    module, notes = planned(f"{FILLED} %unused = memref.alloc() : {far}; memref.dealloc %a : !M")
    assert notes == []
    arenas = [str(op.operands[0].type) for op in module.walk() if op.name == "memref.dealloc"]
    assert [re.sub(" : i64", "", type) for type in arenas[1:]] == [
        "memref<16xi8>",
        "memref<16xi8, 1>",
    ]
    load(module)["f"](1.0, True)


def test_packed_elements(command, tmp_path):
    (tmp_path / "g.mlir").write_text(
        "func.func @f(%n: index) -> memref<?xi4> { %a = memref.alloc(%n) : memref<?xi4>\nreturn %a : memref<?xi4> }"
    )
    assert "capacity 7" in command("plan g.mlir --create --inputs 7 -o -")[1]
    assert command("plan g.mlir --create --inputs 7 --packed -o out.mlir")[0] == 0
    assert "capacity 4" in (tmp_path / "out.mlir").read_text()
    assert [command(f"run out.mlir {n} --sanitize none")[0] for n in (8, 9)] == [0, 1]


def test_omnimalloc_solves_what_the_greedy_packer_leaves(command):
    pytest.importorskip("omnimalloc")
    gains = []
    for seed in range(6):
        chance = random.Random(seed)
        starts = [chance.randrange(12) for _ in range(24)]
        blocks = [
            ByteBlock([(s, s + chance.randrange(6))], 8 * chance.randint(1, 20), 8) for s in starts
        ]
        heights = []
        for offsets in (pack_greedily(blocks), pack_by_omnimalloc(blocks, 0.2)):
            cells = [
                (time, word)
                for block, offset in zip(blocks, offsets, strict=True)
                for time in range(block.busy[0][0], block.busy[0][1] + 1)
                for word in range(offset, offset + block.size, 8)
            ]
            assert (len(cells), {word % 8 for _, word in cells}) == (len(set(cells)), {0})
            heights.append(max(word for _, word in cells))
        gains.append(heights[0] - heights[1])
    assert max(gains) > 0
    assert (
        command(f"{PLAN} --create --arena --solver omnimalloc --time-budget 1 --capacity 100")[0]
        == 0
    )


def test_picture(command, tmp_path):
    pytest.importorskip("matplotlib")
    for name, magic in (("p.PNG", b"\x89PNG"), ("p.pdf", b"%PDF"), ("p.svg", b"<?xml")):
        assert command(f"{PLAN} --create --arena --plot {name}")[0] == 0
        assert (tmp_path / name).read_bytes().startswith(magic)
    picture = ElementTree.parse(tmp_path / "p.svg").getroot()
    assert "lower bound 72 bytes, at the peak: linalg.transpose, line 8" in picture.itertext()
    tooltips = [element.text for element in picture.findall(".//{*}path/{*}title")]
    assert sorted(text.partition(" at ")[0] for text in tooltips) == [
        f"%{n}: 36 bytes" for n in "abc"
    ]


@needs_mlir
def test_random_programs_compute_the_same_in_our_arenas():
    texts = []
    for seed in range(int(os.environ.get("EXAMPLES", 20))):
        original = real_runs.Program(seed).separate
        module = parse(real_runs.TYPES + real_runs.DECLARATIONS + original.replace("$", "SYMBOL_"))
        PlanBuffersPass(arena=True).apply(Context(), module)
        assert not validate_plan(module).errors, seed
        lines = str(module).replace("SYMBOL_", "$").splitlines()
        texts += [original, "\n".join(lines[1 + real_runs.DECLARATIONS.count("\n") : -1])]
    assert sum("memref.view" in text for text in texts) > len(texts) / 3
    hashes = real_runs.hashes(texts)
    assert (len(hashes), hashes[::2]) == (len(texts), hashes[1::2])


BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
LOWERING = """--convert-linalg-to-loops --expand-strided-metadata --lower-affine --convert-scf-to-cf
    --convert-math-to-llvm --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts"""


@needs_mlir
def test_model_goes_from_tensors_to_one_arena_and_runs_natively(command, tmp_path):
    model = ROOT / "examples" / "models" / "mlp"
    (tmp_path / "buffers.mlir").write_text(
        mlir_opt((model / "program.mlir").read_text(), BUFFERIZE, "--canonicalize")
    )
    status, text, _ = command(
        f"plan buffers.mlir --create --arena --inputs {model / 'b.in.npz'} -o -"
    )
    assert (status, text.count("memref.alloc(")) == (0, 1)
    [input], [expected] = (np.load(model / f"b.{end}.npz").values() for end in ("in", "out"))
    type = f"memref<{len(input)}x16xf32>"
    driver = f"""memref.global @input : {type} = dense<"0x{input.tobytes().hex()}">
        func.func private @printMemrefF32(memref<*xf32>)
        func.func @main() {{
          %input = memref.get_global @input : {type}
          %dynamic = memref.cast %input : {type} to memref<?x16xf32>
          %output = call @mlp(%dynamic) : (memref<?x16xf32>) -> memref<?x4xf32>
          %unranked = memref.cast %output : memref<?x4xf32> to memref<*xf32>
          call @printMemrefF32(%unranked) : (memref<*xf32>) -> ()
          return
        }} }}"""
    erased = xdsl_opt(text, "-p", "generate-runtime-verification,verify-buffer-plan{erase=true}")
    lowered = mlir_opt(erased.rstrip().removesuffix("}") + driver, *LOWERING.split())
    library = next((MLIR_BIN.parent / "lib").glob("libmlir_runner_utils.so*"))
    options = ["-entry-point-result=void", f"-shared-libs={library}"]
    printed = output_of(*MLIR_RUNNER, *options, stdin=lowered).partition("data =")[2]
    np.testing.assert_allclose(json.loads(printed), expected, rtol=1e-3, atol=1e-5)
