"""Unknown ops are sources and sinks: nothing that changes what one sees is called "ok"."""

import random

import pytest

from support import BIN, MLIR_BIN, needs_mlir, run
from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse


def verdict(before, after, **options):
    modules = (parse(text, allow_unregistered=True) for text in (before, after))
    return compare(*modules, **{"trials": 25, **options})


OPERATIONS = {
    "addi": lambda a, b: a + b,
    "subi": lambda a, b: a - b,
    "muli": lambda a, b: a * b,
    "xori": lambda a, b: a ^ b,
}
PLACES = {
    "module": "{}",
    "function": "func.func @f() {{\n{}\nreturn\n}}",
    "region": 'func.func @f() {{\n"my.scope"() ({{\n{}\n"my.end"() : () -> ()\n}}) : () -> ()\nreturn\n}}',
    "loop": "func.func @f() {{\naffine.for %i = 0 to 3 {{\n{}\n}}\nreturn\n}}",
}


def text_of(steps, sinks, place):
    lines = ['%v0, %v1, %v2 = "my.source"() : () -> (i32, i32, i32)']
    lines += [f"%v{n} = arith.{op} %v{a}, %v{b} : i32" for n, (op, a, b) in enumerate(steps, 3)]
    lines += [f'"my.sink"(%v{n}) {{port = {port}}} : (i32) -> ()' for n, port in sinks]
    return PLACES[place].format("\n".join(lines))


def seen(steps, sinks):
    """What the sinks get on some inputs, in plain Python."""
    rng, runs = random.Random(0), []
    for _ in range(50):
        values = [rng.randrange(2**32) for _ in range(3)]
        for op, a, b in steps:
            values.append(OPERATIONS[op](values[a], values[b]) % 2**32)
        runs.append([(values[n], port) for n, port in sinks])
    return runs


def planted(rng, steps, sinks):
    steps, sinks, at = list(steps), list(sinks), rng.randrange(len(steps))
    op, a, b = steps[at]
    match rng.randrange(6):
        case 0:
            steps[at] = rng.choice(list(OPERATIONS)), a, b
        case 1:
            steps[at] = op, b, a
        case 2:
            steps[at] = op, a, rng.randrange(at + 3)
        case 3:
            sinks.reverse()
        case 4:
            sinks.pop()
        case _:
            sinks[0] = sinks[0][0], 7
    return steps, sinks


@pytest.mark.parametrize("seed", range(60))
def test_a_planted_change_is_ok_just_if_no_unknown_op_sees_it(seed):
    rng = random.Random(seed)
    steps = [
        (rng.choice(list(OPERATIONS)), rng.randrange(n), rng.randrange(n)) for n in range(3, 7)
    ]
    sinks = [(6, 0), (rng.randrange(7), rng.randrange(2))]
    changed, place = planted(rng, steps, sinks), rng.choice(list(PLACES))
    result = verdict(text_of(steps, sinks, place), text_of(*changed, place))
    assert result.ok == (seen(steps, sinks) == seen(*changed)), str(result)
    if sinks == changed[1] and not result.ok:
        assert result.verdict == "miscompiled"


TWICE = """func.func @f(%x: i32) {
  "NAME"(%x) : (i32) -> ()
  "NAME"(%x) : (i32) -> ()
  return
}"""


@pytest.mark.parametrize(("name", "status"), [("test.op", 1), ("my.op", 2)])
def test_another_sequence_is_a_fault_only_if_no_tool_can_know_the_op(name, status):
    text = TWICE.replace("NAME", name)
    once = text.replace(f'"{name}"(%x) : (i32) -> ()', "", 1)
    assert verdict(text, text).ok
    result = verdict(text, once)
    assert result.status == status
    assert name in str(result)


def test_values_of_unknown_types_are_told_apart():
    text = """func.func @f(%c: i1, %a: !my.handle, %b: !my.handle) {
      %h = arith.select %c, %a, %b : !my.handle
      "my.close"(%h) : (!my.handle) -> ()
      return
    }"""
    assert verdict(text, text).ok
    assert verdict(text, text.replace("%c, %a, %b", "%c, %b, %a")).status == 1


def test_a_private_function_that_an_unknown_op_names_is_compared():
    text = """func.func private @callback(%x: i32) -> i32 {
      %r = arith.addi %x, %x : i32
      return %r : i32
    }
    func.func @f() {
      "my.register"() {handler = @callback} : () -> ()
      return
    }"""
    assert verdict(text, text).ok
    assert verdict(text, text.replace("addi", "muli")).status == 1


def test_an_unknown_branch_may_go_either_way():
    text = """func.func @f(%x: i32) -> i32 {
      "my.branch"()[^one, ^other] : () -> ()
    ^one:
      return %x : i32
    ^other:
      %r = arith.addi %x, %x : i32
      return %r : i32
    }"""
    assert verdict(text, text).ok
    assert verdict(text, text.replace("addi", "muli")).status == 1


def test_the_report_names_the_opaque_ops():
    text = TWICE.replace("NAME", "my.op")
    assert "taken as opaque: my.op" in str(verdict(text, text))


@needs_mlir
def test_what_only_the_tool_knows_of_an_op_blames_no_pass(tmp_path):
    (path := tmp_path / "a.mlir").write_text("""func.func @f() -> i1 {
      %id = test.with_bounds {umin = 0 : i32, umax = 9 : i32, smin = 0 : i32, smax = 9 : i32} : i32
      %limit = arith.constant 32 : i32
      %r = arith.cmpi ult, %id, %limit : i32
      "my.keep"(%id) : (i32) -> ()
      return %r : i1
    }""")
    tool = MLIR_BIN / "mlir-opt", "--allow-unregistered-dialect"
    assert run(BIN / "xdsl-verify", "compare", path, "--", *tool, "--cse").returncode == 0
    folded = run(BIN / "xdsl-verify", "compare", path, "--", *tool, "--int-range-optimizations")
    assert folded.returncode == 2, folded.stdout
