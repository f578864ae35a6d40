"""How the time for a contract grows at ten times the size of a function."""

from collections.abc import Callable
from functools import partial

from timing import cpu_time

from xdsl_verify.executor.contracts import contract_of
from xdsl_verify.frontend import parse

TYPE = "tensor<?xindex>"
SIZE = 30


def chain_of_inserts(count: int) -> str:
    steps = "".join(
        f"%k{k} = arith.constant {k} : index\n"
        f"%e{k} = tensor.extract %t{k}[%i] : {TYPE}\n"
        f"%t{k + 1} = tensor.insert %k{k} into %t{k}[%e{k}] : {TYPE}\n"
        for k in range(count)
    )
    return f"func.func @f(%t0: {TYPE}, %i: index) {{ {steps} return }}"


def many_arguments(count: int) -> str:
    arguments = ", ".join(f"%t{k}: {TYPE}, %i{k}: index" for k in range(count))
    reads = "".join(f"%e{k} = tensor.extract %t{k}[%i{k}] : {TYPE}\n" for k in range(count))
    return f"func.func @f({arguments}) {{ {reads} return }}"


def chain_of_scalars(count: int) -> str:
    steps = "".join(
        f"%w{k} = arith.addi %v{k}, %y : i32\n%v{k + 1} = arith.divsi %w{k}, %y : i32\n"
        for k in range(count)
    )
    return f"func.func @f(%v0: i32, %y: i32) {{ {steps} return }}"


def seconds(program: Callable[[int], str], count: int) -> float:
    return cpu_time(partial(contract_of, parse(program(count))))


if __name__ == "__main__":
    seconds(many_arguments, 1)  # It imports the solver.
    for shape in (chain_of_inserts, many_arguments, chain_of_scalars):
        small, large = seconds(shape, SIZE), seconds(shape, 10 * SIZE)
        print(f"{shape.__name__:18}{small:7.2f} s{large:7.2f} s{large / small:7.1f} times")
