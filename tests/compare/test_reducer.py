"""The reducer alone: a module and a predicate."""

import pytest

from xdsl_verify.compare.reduce.reducer import reduce
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.static import verify


def names(module):
    return [op.name for op in module.walk()]


def chain(size):
    lines = ["%v0 = arith.addi %x, %y : i32"]
    for n in range(1, size):
        name = "divsi" if n == size // 3 else "xori" if n == 2 * size // 3 else "addi"
        lines.append(f"%v{n} = arith.{name} %v{n - 1}, %y : i32")
    return (
        f"func.func @f(%x: i32, %y: i32) -> i32 {{ {' '.join(lines)} return %v{size - 1} : i32 }}"
    )


def functions(size):
    return "".join(
        f"func.func @f{n}(%x: i32) -> i32 {{ %a = arith.{'divsi' if n == 7 else 'addi'} %x, %x : i32"
        "\n%b = arith.xori %a, %x : i32 return %b : i32 }"
        for n in range(size)
    )


def results(size):
    types = ", ".join(["i32"] * size)
    special = {3: "divsi", size - 2: "xori"}
    body = " ".join(f"%r{n} = arith.{special.get(n, 'addi')} %a{n}, %a0 : i32" for n in range(size))
    arguments = ", ".join(f"%a{n}: i32" for n in range(size))
    returned = ", ".join(f"%r{n}" for n in range(size))
    return f"func.func @f({arguments}) -> ({types}) {{ {body} return {returned} : {types} }}"


@pytest.mark.parametrize("program", [chain, functions, results])
def test_ten_times_the_size_takes_few_more_tries(program):
    def tries(size):
        seen = []

        def holds(module):
            seen.append(module)
            return {"arith.divsi", "arith.xori"} <= set(names(module))

        module = parse(program(size))
        before = str(module)
        reduction = reduce(module, holds)
        assert (reduction.ops, str(module), verify(reduction.module)) == (5, before, [])
        return len(seen)

    assert tries(200) <= 2 * tries(20) + 10


def test_regions_are_unwrapped_and_unknown_ops_are_dropped():
    module = parse(
        """func.func @f(%n: index, %c: i1, %x: i32) -> i32 {
          %r = scf.for %i = %n to %n step %n iter_args(%sum = %x) -> i32 {
            "my.note"(%i) : (index) -> ()
            %s = scf.if %c -> i32 {
              %d = arith.divsi %sum, %x : i32
              scf.yield %d : i32
            } else {
              scf.yield %sum : i32
            }
            scf.yield %s : i32
          }
          return %r : i32
        }""",
        allow_unregistered=True,
    )
    reduction = reduce(module, lambda each: "arith.divsi" in names(each))
    assert names(reduction.module)[2:] == ["arith.divsi", "func.return"]


def test_without_time_the_module_is_given_back():
    module = parse(chain(9))
    reduction = reduce(module, lambda each: True, seconds=0)
    assert (reduction.module, reduction.ran_out_of_time) == (module, True)
