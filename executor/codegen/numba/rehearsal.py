"""Tells how much work a run of a nest will be, by going through its loops without their contents.

The length of a tiled, triangular or sparse loop depends on the loops around it, so no formula
gives it. A rehearsal is the nest's source with only what its loops and branches need. It writes
no memory, takes an innermost loop in one step, and ends as soon as it has counted enough.

Work is counted in scalar ops of Python. `if costs(n):` stands around the loops of an op that
NumPy runs in a single call, and says what that call costs.

Beside compiled code even a rehearsal is slow. There, one turn of each loop stands for all.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

_GUESSED_TURNS = 64
"""Of a while loop that waits for memory to change, which it does not in a rehearsal."""
_WORK_OF_AN_UNKNOWN_RUN = 50_000

Count = Callable[..., float]


def is_priced(node: ast.AST) -> bool:
    """Whether it is an `if costs(n):`."""
    match node:
        case ast.If(ast.Call(ast.Name("costs"))):
            return True
        case _:
            return False


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _assignments(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    """The variables that a statement sets, each with its value."""
    match statement:
        case ast.Assign([ast.Name(name)], value):
            yield name, value
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            yield from zip(map(ast.unparse, targets), values, strict=True)
        case _:
            pass


def _size(statements: Sequence[ast.stmt]) -> int:
    """How many ops they are, without their loops. A branch counts as its longer arm."""
    size = 0
    for statement in statements:
        size += 1
        if isinstance(statement, ast.If) and not is_priced(statement):
            size += max(_size(statement.body), _size(statement.orelse)) - 1
    return size


def _reads_an_element(node: ast.AST) -> bool:
    subscripts = (each for each in ast.walk(node) if isinstance(each, ast.Subscript))
    return any(isinstance(each.value, ast.Name) for each in subscripts)


def _turns(loop: range) -> int:
    """As `len`, which fails past 2^63."""
    return max(-((loop.start - loop.stop) // loop.step), 0)


def _middle(loop: range) -> range:
    """Just the turn in the middle, if there is any."""
    return loop[_turns(loop) // 2 :][:1]


class _Skeleton:
    """Writes the lines of a rehearsal. Unless it `tests`, each branch takes its first arm."""

    def __init__(self, function: ast.FunctionDef, *, tests: bool, samples: bool) -> None:
        self._tests = tests
        self._samples = samples
        self._needed: set[str] = set()
        self._reads_memory = False
        # Each round finds the variables that the lines of the round before have read.
        count = -1
        self.lines: list[str] = []
        while count != len(self._needed):
            count = len(self._needed)
            self.lines = self._block(function.body)

    def _use(self, node: ast.expr) -> str:
        self._needed |= _names(node)
        self._reads_memory |= _reads_an_element(node)
        return ast.unparse(node)

    def _block(self, statements: Sequence[ast.stmt]) -> list[str]:
        # Backwards, so that a chain of ops is found in one round.
        parts = [self._statement(statement) for statement in reversed(statements)]
        return [line for part in reversed(parts) for line in part]

    def _statement(self, statement: ast.stmt) -> list[str]:
        match statement:
            case ast.For() | ast.While():
                return self._loop(statement)
            case ast.If(ast.Call(args=[price]), body) if is_priced(statement):
                outside_loops = [each for each in body if isinstance(each, ast.Assign)]
                cost = self._use(price)
                gives_up = [f"if {cost} < 0: return -1"] if self._samples else []
                return [*gives_up, f"work += {cost}", *self._block(outside_loops)]
            case ast.If():
                return self._branch(statement)
            case ast.Break():
                return ["break"]
            case _:
                needed = [each for each in _assignments(statement) if each[0] in self._needed]
                targets = ", ".join(name for name, _ in needed)
                values = ", ".join(self._use(value) for _, value in needed)
                return [f"{targets} = {values}"] if needed else []

    def _branch(self, branch: ast.If) -> list[str]:
        first, second = self._block(branch.body), self._block(branch.orelse)
        if not (first or second):
            return []
        if not self._tests:
            return first or second
        return [f"if {self._use(branch.test)}:", *_indented(first), "else:", *_indented(second)]

    def _loop(self, loop: ast.For | ast.While) -> list[str]:
        body, size = self._block(loop.body), _size(loop.body) + 1
        if isinstance(loop, ast.For):
            variable, turns = ast.unparse(loop.target), self._use(loop.iter)
        else:
            is_guessed = self._reads_memory or self._samples
            variable, turns = "_", f"range({_GUESSED_TURNS if is_guessed else 1 << 62})"
        if not body:
            return [f"work += {size} * turns({turns})"]
        if self._samples:
            before, all_turns = f"before{loop.lineno}", f"turns{loop.lineno}"
            return [
                f"{before}, {all_turns}, work = work, {turns}, {size}",
                f"for {variable} in middle({all_turns}):",
                *_indented(body),
                f"work = {before} + work * turns({all_turns})",
            ]
        # A tile that NumPy runs faster than loops do has a negative cost.
        turn = [f"work += {size}", "if abs(work) > enough: return work", *body]
        return [f"for {variable} in {turns}:", *_indented(turn)]


def _indented(lines: Sequence[str]) -> list[str]:
    return [f" {line}" for line in lines or ["pass"]]


class Rehearsal:
    """Of one nest, whose source runs in `namespace`."""

    def __init__(self, source: str, namespace: dict[str, Any]) -> None:
        [function] = ast.parse(source).body
        assert isinstance(function, ast.FunctionDef)
        self._function = function
        self._namespace = namespace
        self._counts: dict[tuple[bool, bool], Count] = {}

    def work(self, enough: float, arguments: Sequence[Any]) -> float:
        """Of a run on these arguments. It stops counting once that is more than `enough`."""
        return self._rehearse(enough, arguments, samples=False)

    def rough_work(self, arguments: Sequence[Any]) -> float:
        """Of a compiled run, in a time that does not grow with its length.

        It is negative if the nest has an op that NumPy runs faster than loops do.
        """
        return self._rehearse(0, arguments, samples=True)

    def _rehearse(self, enough: float, arguments: Sequence[Any], *, samples: bool) -> float:
        for tests in (True, False):
            # It has no checks and no vectors, and memory does not change under it.
            with suppress(ArithmeticError, LookupError, NameError, TypeError, ValueError):
                return self._count(tests, samples)(enough, _turns, _middle, *arguments)
        return _WORK_OF_AN_UNKNOWN_RUN

    def _count(self, tests: bool, samples: bool) -> Count:
        if (tests, samples) not in self._counts:
            skeleton = _Skeleton(self._function, tests=tests, samples=samples)
            header = f"def count(enough, turns, middle, {ast.unparse(self._function.args)}):"
            body = _indented(["work = 0", *skeleton.lines, "return work"])
            defined: dict[str, Count] = {}
            exec("\n".join([header, *body]), self._namespace, defined)
            self._counts[tests, samples] = defined["count"]
        return self._counts[tests, samples]
