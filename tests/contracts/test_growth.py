"""The work for a contract grows with the function, and no faster. It is counted, not timed."""

import pytest

from xdsl_verify.analysis.contracts.solver import FormulaSolver
from xdsl_verify.analysis.contracts.symbolic.exact import ExactFacts
from xdsl_verify.executor.contracts import contract_of
from xdsl_verify.frontend import parse

T = "tensor<?xindex>"


def many_arguments(count):
    arguments = "".join(f", %t{k}: {T}" for k in range(count))
    reads = "".join(f"%e{k} = tensor.extract %t{k}[%i] : {T}\n" for k in range(count))
    return f"func.func @f(%i: index{arguments}) {{ {reads} return }}"


def chain_of_inserts(count):
    steps = "".join(
        f"%e{k} = tensor.extract %t{k}[%i] : {T}\n%t{k + 1} = tensor.insert %i into %t{k}[%j{k}] : {T}\n"
        f"%j{k + 1} = arith.xori %j{k}, %e{k} : index\n"
        for k in range(count)
    )
    return f"func.func @f(%i: index, %j0: index, %t0: {T}) {{ {steps} return }}"


@pytest.mark.parametrize(
    ("program", "owner", "method"),
    [(many_arguments, FormulaSolver, "_range"), (chain_of_inserts, ExactFacts, "select")],
)
def test_four_times_the_size_is_about_four_times_the_work(program, owner, method, monkeypatch):
    calls, original = [], getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *given: calls.append(1) or original(*given))

    def work(count):
        calls.clear()
        contract_of(parse(program(count)))
        return len(calls)

    assert 0 < work(80) <= 5 * work(20)


def test_each_of_many_arguments_keeps_its_condition():
    contract = contract_of(parse(many_arguments(40)))
    assert not contract.open
    assert not contract.accepts(1, *[[0, 0]] * 39, [0])
    assert contract.accepts(1, *[[0, 0]] * 40)
