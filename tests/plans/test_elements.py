"""A plan is wrong only if a buffer reads what another has written over, element by element."""

import os
import random
from itertools import product

import pytest
from plans.shorthand import LOCAL, codes

from xdsl_verify.executor import load
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.plans import validate_plan

VALID, WRONG, UNKNOWN = [], ["overlap"], ["unknown-contents"]
PUT = "memref.store %x, %b[%k] : !M"


def piece(name, of, offset, size, stride=1):
    type = f"memref<{size}xf32, strided<[{stride}], offset: {offset}>>"
    return f"%{name} = memref.subview %{of}[{offset}] [{size}] [{stride}] : !M to {type};", type


def fill(*place):
    view, type = piece(name := "s" + "_".join(map(str, place)), "b", *place)
    return f"{view} linalg.fill ins(%x : f32) outs(%{name} : {type});"


def flat(stride):
    return f"""affine.for %j = 0 to 2 {{ affine.for %m = 0 to 2 {{ %s = arith.constant {stride} : index
        %row = arith.muli %j, %s : index; %k = arith.addi %row, %m : index; {PUT} }} }}"""


def loop(lower, upper, body=PUT):
    return f"scf.for %k = {lower} to {upper} step %c1 {{ {body} }};"


def branches(condition, other=PUT):
    return loop("%c0", "%c4", f"%c = {condition}; scf.if %c {{ {PUT} }} else {{ {other} }}")


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (fill(0, 2) + fill(2, 2), VALID),
        (fill(0, 2) + fill(1, 2), WRONG),
        (fill(0, 2, 2) + fill(1, 2, 2), VALID),
        (flat(2), VALID),
        (flat(1), WRONG),
        ("affine.store %x, %b[0] : !M;" + loop("%c1", "%c4"), VALID),
        ("affine.store %x, %b[1] : !M;" + loop("%c1", "%c4"), WRONG),
        ("affine.for %k = 0 to 4 { affine.store %x, %b[(%k * 3) mod 4] : !M }", VALID),
        ("affine.for %k = 0 to 4 { affine.store %x, %b[(%k * 2) mod 4] : !M }", WRONG),
        (branches("arith.cmpi eq, %k, %i : index"), VALID),
        (branches("arith.cmpi ule, %k, %c4 : index", other=""), VALID),
        (branches("arith.cmpi ule, %k, %c1 : index", other=""), WRONG),
        (branches("arith.cmpi ule, %k, %i : index", other=""), UNKNOWN),
        (loop("%c0", "%i") + loop("%i", "%c4"), UNKNOWN),
    ],
)
def test_a_view_that_each_iteration_overwrites_in_pieces(write, expected):
    text = f"""func main() {{ {LOCAL} view a at 0; view b at 0; fill b
        scf.for %t = %c0 to %i step %c1 {{ fill a; read a; {write}; read b }}; return }}"""
    assert codes(text) == expected


@pytest.mark.parametrize(("offset", "is_valid"), [(8, True), (4, False)])
def test_a_slice_keeps_only_its_own_bytes_alive(offset, is_valid):
    view, type = piece("low", "b", 0, 2)
    text = f"""func main() {{ {LOCAL} view b at 0; view a at {offset}; fill b; {view}
        fill a; read a; memref.load %low[%i] : {type}; return }}"""
    assert codes(text) == (VALID if is_valid else ["view-outlives-source"])


@pytest.mark.parametrize(("second", "expected"), [("%c", VALID), ("%d", WRONG)])
def test_branches_on_one_condition_go_the_same_way(second, expected):
    text = f"""func main(%c: i1, %d: i1) {{ {LOCAL} view a at 0; view b at 0; fill b
        scf.if %c {{ fill a; read a }}; scf.if {second} {{}} else {{ read b }}; return }}"""
    assert codes(text) == expected


def test_conditions_that_may_exclude_each_other_are_no_evidence():
    text = f"""func main() {{ {LOCAL} view a at 0; view b at 0; fill b
        %c = arith.cmpi slt, %i, %c4 : index; %d = arith.cmpi sge, %i, %c4 : index
        scf.if %c {{ fill a; read a }}; scf.if %d {{ read b }}; return }}"""
    assert codes(text) == UNKNOWN


@pytest.mark.parametrize(("target", "is_valid"), [(0, True), (1, False)])
def test_a_tile_is_computed_into_its_own_bytes(target, is_valid):
    (source, first), (result, second) = piece("p", "a", 0, 2), piece("q", "b", target, 2)
    text = f"""func main() {{ {LOCAL} view a at 0; view b at 0; fill a; {source} {result}
        linalg.exp ins(%p : {first}) outs(%q : {second}); memref.load %q[%i] : {second}; return }}"""
    assert codes(text) == (VALID if is_valid else ["not-in-place"])


@pytest.mark.parametrize(("end", "expected"), [("%c4", VALID), ("%c1", WRONG)])
def test_a_loop_made_of_branches(end, expected):
    text = f"""func main() {{ {LOCAL} view a at 0; view b at 0; fill b; fill a; read a
        cf.br ^loop(%c0 : index); ^loop(%k: index): {PUT}; %next = arith.addi %k, %c1 : index
        %more = arith.cmpi slt, %next, {end} : index; cf.cond_br %more, ^loop(%next : index), ^end
        ^end: read b; return }}"""
    assert codes(text) == expected


def test_the_iterations_of_a_parallel_loop_are_not_taken_in_order():
    body = f"%j = arith.subi %k, %c1 : index; memref.load %a[%k] : !M; {PUT.replace('%k', '%j')}"
    text = f"func main() {{ {LOCAL} view a at 0; view b at 0; fill a; LOOP; affine.load %b[0] : !M; return }}"
    assert codes(text.replace("LOOP", loop("%c1", "%c4", body))) == VALID
    assert (
        codes(text.replace("LOOP", f"scf.forall (%k) = (1) to (4) step (1) {{ {body} }}"))
        == UNKNOWN
    )


@pytest.mark.parametrize(("last", "expected"), [("fill b", VALID), ("change b", UNKNOWN)])
def test_an_output_includes_what_was_written_before_its_last_store(last, expected):
    text = f"func main(%arena: !A) {{ view a at 0; view b at 0; fill b; fill a; read a; {last}; return }}"
    assert codes(text) == expected


class RandomProgram:
    """Two memrefs, in one arena or apart. No two writes store the same number."""

    def __init__(self, seed):
        self.chance, self.count = random.Random(seed), 0
        self.offsets = 4 * self.chance.choice([0, 0, 1, 3]), 0
        start = [self.write_slice("%a", 0, 6, 1), self.write_slice("%b", 0, 6, 1)]
        self.body = "\n".join([*start, self.write_slice("%a", 0, 6, 1), self.block([], 2)])

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def fresh(self):
        old, new = self.name(), self.name()
        return (
            new,
            f"""{old} = memref.load %clock[] : memref<i32>\n{new} = arith.addi {old}, %one : i32
            memref.store {new}, %clock[] : memref<i32>\n""",
        )

    def write_slice(self, memref, offset, size, stride):
        (value, text), view = self.fresh(), self.name()
        type = f"memref<{size}xi32, strided<[{stride}], offset: {offset}>>"
        return f"""{text}{view} = memref.subview {memref}[{offset}] [{size}] [{stride}] : !M to {type}
            linalg.fill ins({value} : i32) outs({view} : {type})"""

    def block(self, variables, depth):
        return "\n".join(self.statement(variables, depth) for _ in range(self.chance.randint(1, 3)))

    def statement(self, variables, depth):
        chance = self.chance
        memref = chance.choice(["%a", "%b", "%chosen"] if chance.random() < 0.2 else ["%a", "%b"])
        terms = [f"{each} * {chance.randint(1, 3)}" for each in variables if chance.random() < 0.8]
        index = f"({' + '.join([*terms, str(chance.randrange(6))])}) mod 6"
        match chance.choice(
            ["store", "load", "load", "slice"] + ["for", "for", "if"] * bool(depth)
        ):
            case "store":
                value, text = self.fresh()
                return f"{text}affine.store {value}, {memref}[{index}] : !M"
            case "load":
                value = self.name()
                return f"{value} = affine.load {memref}[{index}] : !M\nvector.print {value} : i32"
            case "slice":
                return self.write_slice(memref, *chance.choice([(0, 3, 1), (3, 3, 1), (1, 3, 2)]))
            case "for":
                variable = self.name()
                body = self.block([*variables, variable], depth - 1)
                return f"affine.for {variable} = 0 to {chance.choice([0, 2, 3, 6])} {{\n{body}\n}}"
            case _:
                first, second = (self.block(variables, depth - 1) for _ in range(2))
                head = f"scf.if {chance.choice(['%c', '%d'])}"
                if variables and chance.random() < 0.5:
                    head = f"affine.if affine_set<(d0) : (d0 - 2 >= 0)>({variables[-1]})"
                return f"{head} {{\n{first}\n}} else {{\n{second}\n}}"

    def module(self, offsets):
        return parse(f"""!M = memref<6xi32>
            func.func @main(%c: i1, %d: i1) {{
              %one = arith.constant 1 : i32
              %clock = memref.alloca() : memref<i32>
              memref.store %one, %clock[] : memref<i32>
              %arena = memref.alloc() : memref<48xi8>
              %at_a = arith.constant {offsets[0]} : index
              %at_b = arith.constant {offsets[1]} : index
              %a = memref.view %arena[%at_a][] : memref<48xi8> to !M
              %b = memref.view %arena[%at_b][] : memref<48xi8> to !M
              %chosen = arith.select %c, %a, %b : !M
              {self.body}
              return }}""")


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 30))))
def test_the_verdict_is_what_running_shows(seed, capsys):
    program = RandomProgram(seed)

    def printed(offsets):
        main = load(program.module(offsets), jit=False, sanitize=())["main"]
        for conditions in product([False, True], repeat=2):
            main(*conditions)
        return capsys.readouterr().out

    is_harmful = printed(program.offsets) != printed((24, 0))
    report = validate_plan(program.module(program.offsets))
    assert (bool(report.errors), report.is_undecided) == (is_harmful, False), program.body
