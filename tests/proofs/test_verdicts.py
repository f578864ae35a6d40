"""What `compare` proves, what it refutes, and what it must leave unproved."""

import json

import pytest

from xdsl_verify.compare import compare
from xdsl_verify.compare.proof import attempt
from xdsl_verify.compare.proof.question import Decision
from xdsl_verify.frontend import parse
from xdsl_verify.tools.cli import main

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 3, 4))
CONSTANTS += "%zero = arith.constant 0 : i32\n%one = arith.constant 1 : i32\n"
NEEDLE = """%odd = arith.constant 48271 : i32
%key = arith.constant 1000003 : i32
%mixed = arith.muli %x, %odd : i32
%rare = arith.cmpi eq, %mixed, %key : i32
"""
M = "memref<4xi32>"


def program(signature, body, outside=""):
    return f"{outside}\nfunc.func @f{signature} {{\n{CONSTANTS}{body}\n}}"


def compared(signature, body, old, new, outside="", **options):
    """The two programs have `old` and `new` in place of HERE."""
    texts = [program(signature, body, outside).replace("HERE", each) for each in (old, new)]
    return compare(*map(parse, texts), **options)


def outcome(*case, **options):
    """Of the proof alone: "proved", "miscompiled", or what stood in the way."""
    comparison = compared(*case, prove=True, trials=0, **options)
    if comparison.faults:
        return comparison.verdict
    assert comparison.ok == comparison.functions[0].proved
    return "proved" if comparison.ok else comparison.errors[0].message


SUM = f"""%r = scf.for %i = %c0 to HERE iter_args(%s = %zero) -> i32 {{
%e = memref.load %m[%i] : {M}\n%t = arith.addi %s, %e : i32\nscf.yield %t : i32\n}}\nreturn %r : i32"""
DIAMOND = """cf.br ^head(%c0, %x : index, i32)
^head(%i: index, %s: i32):\n%on = arith.cmpi slt, %i, %c4 : index\ncf.cond_br %on, ^body, ^end
^body:\n%low = arith.cmpi slt, %s, %zero : i32\ncf.cond_br %low, ^flip, ^next(%s : i32)
^flip:\n%n = HERE : i32\ncf.br ^next(%n : i32)
^next(%t: i32):\n%u = arith.muli %t, %x : i32\n%j = arith.addi %i, %c1 : index
cf.br ^head(%j, %u : index, i32)\n^end:\nreturn %s : i32"""
STORES = f"""%v = memref.load %a[%c0] : {M}\nmemref.store %one, %b[%c0] : {M}
%w = memref.load %a[%c0] : {M}\n%again = memref.load %a[%c0] : {M}\nreturn HERE : i32"""
BOUNDED = """%n = arith.andi %k, HERE : index
%r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> index {
%t = arith.addi %s, %c2 : index\nscf.yield %t : index\n}\n"""
FORALL = """%r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xi32> {
%p = tensor.extract_slice %o[HERE] [1] [1] : tensor<4xi32> to tensor<1xi32>
%q = arith.addi %p, %p : tensor<1xi32>
scf.forall.in_parallel { tensor.parallel_insert_slice %q into %o[%i] [1] [1] : tensor<1xi32> into tensor<4xi32> }
}\nreturn %r : tensor<4xi32>"""

# A function, what it has at HERE, what a proof allows there, and what no proof may allow.
BOUNDARIES = {
    "needle": (
        "(%x: i32) -> i32",
        NEEDLE + "%r = arith.select %rare, HERE, %x : i32\nreturn %r : i32",
        *("%one", "%one ", "%zero"),
    ),
    "poison": (
        "(%x: i32) -> i32",
        "%r = arith.addi %x, %one HERE : i32\nreturn %r : i32",
        *("overflow<nsw>", "", "overflow<nuw>"),
    ),
    "unused division": (
        "(%x: i32, %y: i32)",
        "%r = arith.HERE %x, %y : i32\nreturn",
        *("divui", "remui", "divsi"),
    ),
    "poison as an index": (
        f"(%m: {M})",
        f"%p = ub.poison : index\n%i = arith.andi HERE, %c1 : index\n%e = memref.load %m[%i] : {M}\nreturn",
        *("%c1", "%c0", "%p"),
    ),
    "assert": (
        "(%x: i32)",
        NEEDLE
        + '%t = arith.constant true\n%ok = arith.xori %rare, %t : i1\ncf.assert HERE, "no"\nreturn',
        *("%t", "%t ", "%ok"),
    ),
    "loop": (f"(%m: {M}) -> i32", SUM, "%c4 step %c1", "%c4 step  %c1", "%c3 step %c1"),
    "branches in a loop": (
        "(%x: i32) -> i32",
        DIAMOND,
        *("arith.xori %s, %one", "arith.xori %one, %s", "arith.ori %s, %one"),
    ),
    "index from the input": (
        f"(%m: {M}, %i: index) -> i32",
        f"%j = arith.HERE : index\n%e = memref.load %m[%j] : {M}\nreturn %e : i32",
        *("addi %i, %c0", "andi %i, %c3", "minui %i, %c2"),
    ),
    "loop of few turns": (
        "(%k: index) -> index",
        BOUNDED.replace("HERE", "%c3") + "%d = arith.addi %n, %n : index\nreturn HERE : index",
        *("%r", "%d", "%n"),
    ),
    "while loop": (
        "(%x: i8) -> i8",
        """%z = arith.constant 0 : i8\n%u = arith.constant 1 : i8
        %w:2 = scf.while (%v = %x, %n = %z) : (i8, i8) -> (i8, i8) {
          %on = arith.cmpi ne, %v, %z : i8\nscf.condition(%on) %v, %n : i8, i8
        } do {\n^turn(%v: i8, %n: i8):
          %less = arith.subi %v, %u : i8\n%rest = arith.andi %v, %less : i8
          %more = arith.addi %n, %u : i8\nscf.yield %rest, %more : i8, i8
        }\n%ones = math.ctpop %x : i8\n%zeros = math.cttz %x : i8\nreturn HERE : i8""",
        *("%w#1", "%ones", "%zeros"),
    ),
    "overlap": (f"(%a: {M}, %b: {M}) -> i32", STORES, "%again", "%w", "%v"),
    "written argument": (
        f"(%m: {M}, %x: i32)",
        f"{NEEDLE}scf.if %rare {{\nmemref.store %x, %m[HERE] : {M}\n}}\nreturn",
        *("%c1", "%c1 ", "%c2"),
    ),
    "freshness": (
        f"(%m: {M}) -> {M}",
        f"%a = memref.alloc() : {M}\nmemref.copy %m, %a : {M} to {M}\n"
        f"%b = bufferization.clone %m : {M} to {M}\nreturn HERE : {M}",
        *("%a", "%b", "%m"),
    ),
    "one buffer for two results": (
        f"(%m: {M}) -> ({M}, {M})",
        f"%a = bufferization.clone %m : {M} to {M}\n%b = bufferization.clone %m : {M} to {M}\nreturn HERE : {M}, {M}",
        *("%a, %b", "%b, %a", "%a, %a"),
    ),
    "use after free": (
        "(%x: i32) -> i32",
        f"{NEEDLE}%m = memref.alloc() : {M}\nmemref.store %x, %m[%c0] : {M}\nHERE\n"
        f"%e = memref.load %m[%c0] : {M}\nreturn %e : i32",
        *("", f"%n = memref.alloc() : {M}\nmemref.dealloc %n : {M}"),
        f"scf.if %rare {{\nmemref.dealloc %m : {M}\n}}",
    ),
    "freed argument": (
        f"(%m: {M}, %x: i32)",
        f"{NEEDLE}%n = memref.alloc() : {M}\nscf.if %rare {{\nHERE\n}}\nreturn",
        *("", f"memref.dealloc %n : {M}", f"memref.dealloc %m : {M}"),
    ),
    "uninitialized": (
        "(%x: i32) -> i32",
        f"{NEEDLE}%m = memref.alloca() : {M}\nmemref.store %zero, %m[%c0] : {M}\n%i = arith.select %rare, HERE, %c0 : index\n"
        f"%e = memref.load %m[%i] : {M}\nreturn %e : i32",
        *("%c0", "%c0 ", "%c1"),
    ),
    "race": (
        f"(%m: {M})",
        f"scf.parallel (%i) = (%c0) to (%c4) step (%c1) {{\n%e = memref.load %m[HERE] : {M}\n"
        f"memref.store %one, %m[%i] : {M}\nscf.reduce\n}}\nreturn",
        *("%i", "%i ", "%c0"),
    ),
    "race for a shared output": ("(%t: tensor<4xi32>) -> tensor<4xi32>", FORALL, "%i", "%i ", "0"),
    "affine overflow": (
        "(%i: index) -> index",
        "%r = HERE\nreturn %r : index",
        "affine.apply affine_map<(d0) -> ((d0 * 4) floordiv 2)>(%i)",
        *("arith.muli %i, %c2 : index", "arith.muli %i, %c4 : index"),
    ),
    "floats": (
        "(%a: f32, %b: f32) -> f32",
        "%r = arith.HERE : f32\nreturn %r : f32",
        *("addf %a, %b", "addf %b, %a", "addf %a, %b fastmath<nnan>"),
    ),
    "predicate on floats": (
        "(%a: f32, %b: f32) -> i1",
        "%r = arith.cmpf HERE, %a, %b : f32\nreturn %r : i1",
        *("olt", "olt ", "ult"),
    ),
    "sign of a zero": (
        "() -> f32",
        "%r = arith.constant HERE : f32\nreturn %r : f32",
        *("0.0", "0.000", "-0.0"),
    ),
    "lanes": (
        "(%v: vector<4xi32>) -> i32",
        "%s = vector.shuffle %v, %v HERE : vector<4xi32>, vector<4xi32>\n"
        "%r = vector.reduction <xor>, %s : vector<4xi32> into i32\nreturn %r : i32",
        *("[0, 1, 2, 3]", "[7, 2, 5, 0]", "[0, 1, 2, -1]"),
    ),
    "wide integers": (
        "(%x: i128) -> i128",
        "%two = arith.constant 2 : i128\n%r = arith.HERE : i128\nreturn %r : i128",
        *("addi %x, %x", "muli %x, %two", "shli %x, %two"),
    ),
}


@pytest.mark.parametrize("name", BOUNDARIES)
def test_both_sides_of_a_boundary(name):
    signature, body, old, right, wrong = BOUNDARIES[name]
    assert outcome(signature, body, old, right) == "proved"
    assert outcome(signature, body, old, wrong) != "proved"


@pytest.mark.parametrize(
    "name",
    ["needle", "poison", "assert", "written argument", "uninitialized", "wide integers", "lanes"],
)
def test_the_solver_alone_finds_the_input(name):
    signature, body, old, _, wrong = BOUNDARIES[name]
    assert outcome(signature, body, old, wrong) == "miscompiled"


GLOBAL = "memref.global @g : memref<i32> = dense<0>"
UNWRITTEN = "%m = memref.alloca() : memref<i32>\n%u = memref.load %m[] : memref<i32>\n"


@pytest.mark.parametrize(
    ("signature", "body", "outside", "obstacle"),
    [
        ("(%x: i32)", "vector.print %x : i32\nreturn", "", "do not cover vector.print"),
        ("()", "func.call @g() : () -> ()\nreturn", "func.func private @g()", "has no body"),
        ("()", "%g = memref.get_global @g : memref<i32>\nreturn", GLOBAL, "@g can change"),
        ("(%t: tensor<?xi32>)", "return", "", "no static size"),
        (
            "(%k: index) -> index",
            BOUNDED.replace("HERE", "%k") + "return %r : index",
            "",
            "how long",
        ),
        ("() -> i32", UNWRITTEN + "%r = arith.andi %u, %one : i32\nreturn %r : i32", "", "uninit"),
        ("() -> i32", "%r = arith.divui %one, %zero : i32\nreturn %r : i32", "", "is defined"),
        ("() -> i32", "%r = ub.poison : i32\nreturn %r : i32", "", "is defined"),
        ("(%m: memref<2x2xi32, strided<[1, 1]>>)", "return", "", "may lie in one place"),
        ("(%t: tensor<4096x4096xi32>)", "return", "", "too many elements"),
    ],
)
def test_what_is_not_modelled_is_not_proved_even_of_itself(signature, body, outside, obstacle):
    comparison = compared(signature, body, "", "", outside, prove=True, trials=0)
    assert comparison.status == 2
    assert obstacle in comparison.errors[0].message


def test_no_alias_lets_a_load_pass_a_store():
    signature, body, old, _, wrong = BOUNDARIES["overlap"]
    assert "arguments 0 and 1 may overlap" in outcome(signature, body, old, wrong)
    assert outcome(signature, body, old, wrong, no_alias=True) == "proved"


def test_a_structured_op_is_its_loops():
    kind = "tensor<2x2xf32>"
    original = f"""func.func @f(%a: {kind}, %b: {kind}, %c: {kind}) -> {kind} {{
    %r = linalg.matmul ins(%a, %b : {kind}, {kind}) outs(%c : {kind}) -> {kind}
    return %r : {kind}\n}}"""
    kind = "memref<2x2xf32>"
    loops = f"""func.func @f(%a: {kind}, %b: {kind}, %c: {kind}) {{
    affine.for %k = 0 to 2 {{ affine.for %j = 0 to 2 {{ affine.for %i = 0 to 2 {{
      %x = affine.load %a[%i, K] : {kind}\n%y = affine.load %b[K, %j] : {kind}
      %s = affine.load %c[%i, %j] : {kind}\n%p = arith.mulf %x, %y : f32
      %t = arith.addf %s, %p : f32\naffine.store %t, %c[%i, %j] : {kind}
    }} }} }}\nreturn\n}}"""
    for order, is_proved in (("%k", True), ("1 - %k", False)):
        comparison = compare(
            parse(original), parse(loops.replace("K", order)), prove=True, trials=3
        )
        assert not comparison.faults
        assert comparison.functions[0].proved == is_proved


@pytest.mark.parametrize(
    "body",
    [
        "%r = arith.select %rare, HERE, %x : i32\nvector.print %r : i32\nreturn",
        "vector.print %x : i32\nscf.if %rare {\nvector.print HERE : i32\n}\nreturn",
    ],
)
def test_without_a_proof_the_solver_reaches_rare_code(body, monkeypatch):
    monkeypatch.setattr("xdsl_verify.compare.driver.WORK", 2e4)
    case = "(%x: i32, %t: tensor<?xf32>)", NEEDLE + body, "%one"
    assert compared(*case, "%zero").verdict == "miscompiled"
    cleared = compared(*case, "%one")
    assert (cleared.ok, cleared.functions[0].proved, cleared.never_ran) == (True, False, [])


def test_a_counterexample_that_does_not_replay_blames_no_pass(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(attempt, "decide", lambda *_: Decision("refuted", [5]))
    (file := tmp_path / "f.mlir").write_text(program("(%x: i32) -> i32", "return %x : i32"))
    assert main(["compare", str(file), str(file)]) == 2
    assert "a difference on (5), but running both programs shows none" in str(capsys.readouterr())


def test_the_report_tells_proved_from_tested(tmp_path, capsys):
    text = "func.func @f(%x: i1) -> i1 {\nreturn %x : i1\n}\n"
    text += "func.func @g(%x: i1) {\nvector.print %x : i1\nreturn\n}\n"
    (file := tmp_path / "f.mlir").write_text(text)
    command = ["compare", "-j1", str(file), str(file)]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert "@f: proved\n" in printed
    assert "@g: tested on" in printed

    assert main([*command, "--prove", "--format", "json"]) == 2
    report = json.loads(capsys.readouterr().out)
    assert {each["name"]: each["proved"] for each in report["functions"]} == {"f": True, "g": False}
    assert [each["code"] for each in report["errors"]] == ["not-proved"]
    assert "@g was not proved: proofs do not cover vector.print" in report["errors"][0]["message"]

    assert main([*command, "--trials", "2"]) == 0
    assert ": proved" not in capsys.readouterr().out


def test_a_number_of_trials_does_not_hide_what_the_solver_finds():
    signature, body, old, _, wrong = BOUNDARIES["needle"]
    assert compared(signature, body, old, wrong, trials=3).verdict == "miscompiled"
