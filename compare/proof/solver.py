"""Asks an SMT solver for values of the variables under which a condition holds.

Its budget counts the solver's own work, never the clock, so an answer repeats.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

from .terms import FALSE, TRUE, BitVector, subterms

_FUNCTIONS = {
    **{name: f"bv{name}" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{"shrs": "bvashr", "shru": "bvlshr", "divs": "bvsdiv", "divu": "bvudiv"},
    **{"rems": "bvsrem", "remu": "bvurem"},
}
_RELATIONS = {"eq": "=", "slt": "bvslt", "ult": "bvult"}
_MULTIPLYING = ("mul", "divs", "divu", "rems", "remu")
_GATES_OF_A_UNIT = 4000
_GATES_OF_A_PLAIN_SEARCH = 8000
_TERMS_OF_A_PLAIN_SEARCH = 70
_POLLS_OF_A_UNIT = 100
_Z3_RESOURCES_OF_A_UNIT = 5000


class Answer(NamedTuple):
    """What a solver has found."""

    status: Literal["sat", "unsat", "unknown"]
    model: dict[BitVector, int] = {}  # noqa: RUF012
    """For "sat", a value for each variable in the condition."""


def _sort(width: int) -> str:
    return f"(_ BitVec {width})"


def _application(term: BitVector, arguments: list[str]) -> str:
    operator, listed = term.operator, " ".join(arguments)
    if operator in _FUNCTIONS:
        return f"({_FUNCTIONS[operator]} {listed})"
    if operator in _RELATIONS:
        return f"(ite ({_RELATIONS[operator]} {listed}) #b1 #b0)"
    if operator == "select":
        return f"(ite (= {arguments[0]} #b1) {arguments[1]} {arguments[2]})"
    added = term.width - term.arguments[0].width
    if added < 0:
        return f"((_ extract {term.width - 1} 0) {listed})"
    return f"((_ {'sign' if operator == 'casts' else 'zero'}_extend {added}) {listed})"


def _commands(terms: list[BitVector]) -> Iterator[str]:
    """SMT-LIB that asserts the last term. Each is named by its position, and never by the input."""
    names = {term: f"t{position}" for position, term in enumerate(terms)}
    functions: dict[str, str] = {}
    for term, name in names.items():
        arguments, sort = [names[each] for each in term.arguments], _sort(term.width)
        if term.known is not None:
            value = f"(_ bv{term.known % (1 << term.width)} {term.width})"
        elif not arguments:
            yield f"(declare-const {name} {sort})"
            continue
        elif term.operator.startswith("@"):
            if term.operator not in functions:
                functions[term.operator] = f"f{len(functions)}"
                domain = " ".join(_sort(each.width) for each in term.arguments)
                yield f"(declare-fun {functions[term.operator]} ({domain}) {sort})"
            value = f"({functions[term.operator]} {' '.join(arguments)})"
        else:
            value = _application(term, arguments)
        yield f"(define-fun {name} () {sort} {value})"
    yield f"(assert (= {names[terms[-1]]} #b1))"


def _gates(term: BitVector) -> int:
    """About the size of its circuit. Building that takes time which no solver counts."""
    width = max(each.width for each in (term, *term.arguments))
    return width * width // 8 if term.operator in _MULTIPLYING else width


class Solver:
    """Answers questions until `work` is spent. A unit of that is about a millisecond."""

    def __init__(self, work: int, name: Literal["bitwuzla", "z3"] | None = None) -> None:
        """Bitwuzla decides more in the same time. Z3 serves where that cannot be installed."""
        self.work = work
        self._name = name or ("bitwuzla" if find_spec("bitwuzla") else "z3")

    def solve(self, condition: BitVector, most_work: int | None = None) -> Answer:
        """`most_work` leaves the rest of the budget to later questions."""
        if condition is TRUE or condition is FALSE:
            return Answer("sat" if condition is TRUE else "unsat")
        terms = subterms([condition])
        allowed = min(self.work, most_work or self.work)
        gates = sum(map(_gates, terms))
        cost = 1 + gates // _GATES_OF_A_UNIT + len(terms) // 50
        # Each two applications of an unknown function may need a lemma.
        cost += sum(1 for each in terms if each.operator[0] == "@" and each.arguments) ** 2 // 10
        if 4 * cost > allowed:
            return Answer("unknown")
        variables = {f"t{at}": term for at, term in enumerate(terms) if term.is_variable}
        ask = _ask_bitwuzla if self._name == "bitwuzla" else _ask_z3
        # A step of the search takes longer in a larger circuit.
        weight = 1 + gates // _GATES_OF_A_PLAIN_SEARCH + len(terms) // _TERMS_OF_A_PLAIN_SEARCH
        work = max((allowed - cost) // weight, 1)
        answer, spent = ask("\n".join(_commands(terms)), variables, work)
        self.work -= cost + spent * weight
        return answer


def _ask_bitwuzla(text: str, variables: dict[str, BitVector], work: int) -> tuple[Answer, int]:
    bitwuzla: Any = import_module("bitwuzla")
    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(f"(set-logic ALL)\n{text}", True, False)
    solver, polls = parser.bitwuzla(), 0

    def is_spent() -> bool:
        # It is asked at fixed points of the search, so the count is a measure of work.
        nonlocal polls
        polls += 1
        return polls > work * _POLLS_OF_A_UNIT

    solver.configure_terminator(is_spent)
    result = solver.check_sat()
    spent = int(polls / _POLLS_OF_A_UNIT)
    if result != bitwuzla.Result.SAT:
        return Answer("unsat" if result == bitwuzla.Result.UNSAT else "unknown"), spent
    model = {
        term: int(solver.get_value(parser.parse_term(name)).value(10))
        for name, term in variables.items()
    }
    return Answer("sat", model), spent


def _ask_z3(text: str, variables: dict[str, BitVector], work: int) -> tuple[Answer, int]:
    z3: Any = import_module("z3")
    # In a context of its own, no earlier question changes the answer.
    context = z3.Context()
    solver = z3.Solver(ctx=context)
    solver.set("rlimit", work * _Z3_RESOURCES_OF_A_UNIT)
    solver.from_string(text)
    result = solver.check()
    spent = solver.statistics().get_key_value("rlimit count") // _Z3_RESOURCES_OF_A_UNIT
    if result != z3.sat:
        return Answer("unsat" if result == z3.unsat else "unknown"), spent
    found = solver.model()
    model = {
        term: found.eval(z3.BitVec(name, term.width, context), True).as_long()
        for name, term in variables.items()
    }
    return Answer("sat", model), spent
