"""What stops a run from outside: time, steps, memory, a full disk, and bugs of our own."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from programs import compiled, function
from support import BIN
from xdsl_verify.executor import ExecutionError, load
from xdsl_verify.executor.runtime.limits import time_limit
from xdsl_verify.executor.runtime.tensors import Memory
from xdsl_verify.frontend import parse
from xdsl_verify.tools.commands import run as run_command

CONSTANTS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
ONE_LOOP = """%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c1) -> index {
  %b = arith.muli %a, %a : index
  %c = arith.xori %b, %i : index
  scf.yield %c : index
}"""
INNER_WHILE = """%r = affine.for %i = 0 to 2 iter_args(%a = %n) -> index {
  %w = scf.while (%x = %a) : (index) -> index {
    %more = arith.cmpi ne, %x, %c0 : index
    scf.condition(%more) %x : index
  } do {
  ^bb0(%y: index):
    scf.yield %y : index
  }
  affine.yield %w : index
}"""
BRANCHES = """cf.br ^loop(%n : index)
^loop(%r: index):
%more = arith.cmpi ne, %r, %c0 : index
cf.cond_br %more, ^loop(%r : index), ^end
^end:"""


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(("body", "loop"), [(ONE_LOOP, "scf.for"), (INNER_WHILE, "scf.while")])
def test_a_timeout_names_the_loop(body, loop, jit):
    run = compiled(function("%n: index", CONSTANTS + body, "index"), jit=jit)
    with time_limit(60):
        run(0)
    with pytest.raises(ExecutionError) as caught, time_limit(0.2):
        run(2**62)
    assert (caught.value.diagnostic.code, caught.value.op_name) == ("timeout", loop)


def test_a_long_compiled_loop_makes_every_turn_once():
    loop = ONE_LOOP.replace("muli %a, %a", "addi %a, %i").replace("xori %b, %i", "addi %b, %c1")
    run = compiled(function("%n: index", CONSTANTS + loop, "index"), jit=True)
    for count in (-1, 0, 2**20 - 1, 2**20, 2**20 + 1, 5 * 2**20 + 3):
        assert run(count) == 1 + max(count, 0) * (count + 1) // 2


def test_the_timeout_of_the_command(run_text):
    text = function("%n: index", CONSTANTS + BRANCHES, "index")
    assert run_text(text, "0", "--timeout", "60") == (0, "result 0: index = 0\n")
    status, printed = run_text(text, "1", "--timeout", "0.2", "--format=json")
    [error] = json.loads(printed)["errors"]
    assert (status, error["code"], error["function"]) == (2, "timeout", "main")


def test_threads_do_not_lower_the_recursion_limit_under_each_other():
    text = """func.func private @pause(index)
    func.func @main(%n: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      func.call @pause(%n) : (index) -> ()
      %more = arith.cmpi ne, %n, %c0 : index
      scf.if %more {
        %m = arith.subi %n, %c1 : index
        func.call @main(%m) : (index) -> ()
      }
      return
    }"""
    first_is_in, second_is_in = threading.Event(), threading.Event()
    brief = compiled(text, externals={"pause": lambda n: (first_is_in.set(), second_is_in.wait())})
    first = threading.Thread(target=brief, args=[0])
    deep = compiled(text, externals={"pause": lambda n: (second_is_in.set(), first.join())})
    limit = sys.getrecursionlimit()
    first.start()
    first_is_in.wait()
    deep(limit + 100)
    assert sys.getrecursionlimit() == limit


def raising(error):
    def fail(*arguments, **options):
        raise error

    return fail


def test_a_bug_of_ours_and_a_lack_of_memory(run_text, monkeypatch):
    monkeypatch.setattr(run_command, "read_module", raising(MemoryError()))
    assert run_text("") == (2, "error: out of memory [allocation]\n")
    monkeypatch.setattr(run_command, "read_module", raising(KeyError("x")))
    status, printed = run_text("")
    assert (status, "internal error: KeyError: 'x'" in printed) == (2, True)
    assert ("XDSL_VERIFY_TRACEBACK=1" in printed, "Traceback" in printed) == (True, False)
    monkeypatch.setenv("XDSL_VERIFY_TRACEBACK", "1")
    status, printed = run_text("")
    assert (status, "Traceback" in printed, "in fail" in printed) == (2, True, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")
def test_a_full_disk(run_text):
    status, printed = run_text(function("%r: i8", "", "i8"), "1", "-o", "/dev/full")
    assert (status, "No space left" in printed) == (2, True)
    with Path("/dev/full").open("w") as full:
        command = [BIN / "xdsl-verify", "run", "f.mlir", "1", "--format=json"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "error: input or output: No space left on device [file]\n",
    )


def test_characters_that_reorder_text_are_escaped(run_text):
    status, printed = run_text(function("%c: i1", 'cf.assert %c, "a\u202eb\u2066"'), "false")
    assert (status, printed.count("a\\u202eb\\u2066"), printed.isascii()) == (1, 2, True)


COUNTED = """func.func private @f() { return }
func.func @main(%n: index, %m: memref<5xi8>, %x: i8) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 3 {
      affine.store %x, %m[%j] : memref<5xi8>
    }
  }
  func.call @f() : () -> ()
  linalg.fill ins(%x : i8) outs(%m : memref<5xi8>)
  return
}"""


@pytest.mark.parametrize("jit", [False, True])
def test_the_budget_of_steps_is_exact(jit):
    program, arguments = load(parse(COUNTED), jit=jit, max_steps=41), (10, np.zeros(5, "i1"), 1)
    for _ in range(2):
        program["main"](*arguments)
        assert (program.steps, program.array_steps) == (41, 5)
    for limit, op_name in ((40, "func.call"), (39, "affine.for")):
        program.max_steps = limit
        with pytest.raises(ExecutionError) as caught:
            program["main"](*arguments)
        assert (caught.value.diagnostic.code, caught.value.op_name) == ("step-limit", op_name)
        assert program.steps == program.max_steps
    assert "steps" not in load(parse(COUNTED)).source


@pytest.mark.parametrize("body", [ONE_LOOP, INNER_WHILE, BRANCHES])
def test_every_kind_of_loop_takes_steps(body):
    run = compiled(function("%n: index", CONSTANTS + body, "index"), max_steps=1000)
    run(0)
    with pytest.raises(ExecutionError, match="after 1000 steps"):
        run(2**62)


def test_reset_gives_globals_their_contents_again():
    body = """%g = memref.get_global @g : memref<i8>
      %r = memref.atomic_rmw addi %x, %g[] : (i8, memref<i8>) -> i8"""
    program = load(
        parse("memref.global @g : memref<i8> = dense<5>" + function("%x: i8", body, "i8"))
    )
    assert [program["main"](1), program["main"](1)] == [5, 6]
    program.reset()
    assert program["main"](1) == 5


def test_a_bug_of_ours_in_a_run_is_not_blamed_on_the_program(run_text, monkeypatch):
    monkeypatch.setattr(Memory, "splat", raising(TypeError("oh")))
    status, printed = run_text(
        function("%n: index", "%r = tensor.empty(%n) : tensor<?xi8>", "tensor<?xi8>"), "1"
    )
    assert (status, "internal error: TypeError: oh" in printed) == (2, True)
