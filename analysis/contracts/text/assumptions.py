"""Reads a condition that a user wrote, in the Python that a contract prints. It is never run."""

import ast
import operator
from collections.abc import Callable
from itertools import pairwise

from ....dialects.check.terms import (
    FALSE,
    TRUE,
    AllOf,
    AnyOf,
    Condition,
    ForAll,
    Term,
    all_of,
    any_of,
    counter,
    for_all,
    term,
)
from ..formulas import ContractSignature, conjuncts, opposite, signed_width
from .assumed_terms import Call, TermReader, call_of, refuse

_COMPARISONS: dict[type[ast.cmpop], Callable[[Term, Term], Condition]] = {
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: Term.equals, ast.NotEq: Term.differs},
}
_EXTREMES = {"min": "min", "max": "max", "amin": "min", "amax": "max"}


class UnreadableAssumption(ValueError):
    """An assumption is not a condition that we can reason about, or no input meets them all."""


def read_assumption(text: str, signature: ContractSignature) -> list[Condition]:
    """The conditions that together say what `text` says. Its integers are unbounded."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
        return _prenex(_Reader(signature).condition(tree.body, True))
    except (SyntaxError, RecursionError, MemoryError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else "it is nested too deeply"
        cause = f"{cause}; write Python, such as arg0.shape[0] <= 8"
    except ValueError as error:
        cause = str(error)
    raise UnreadableAssumption(f"cannot read the assumption '{text}': {cause}")


def _prenex(condition: Condition) -> list[Condition]:
    """The same as a list in which a `for_all` stands only outermost."""
    match condition:
        case AllOf(parts):
            return [each for part in parts for each in _prenex(part)]
        case AnyOf(parts) if nested := [part for part in parts if _quantifies(part)]:
            if len(nested) > 1:
                raise ValueError("only one side of an 'or' can speak of all elements")
            others = any_of(part for part in parts if part is not nested[0])
            return [
                ForAll(each.limits, others | each.body)
                if isinstance(each, ForAll)
                else others | each
                for each in _prenex(nested[0])
            ]
        case _:
            return [condition]


def _quantifies(condition: Condition) -> bool:
    if isinstance(condition, AllOf | AnyOf):
        return any(map(_quantifies, condition.parts))
    return isinstance(condition, ForAll)


class _Reader(TermReader):
    def condition(self, node: ast.expr, holds: bool) -> Condition:
        """That the node is true, or with `holds=False`, that it is false."""
        match node:
            case ast.Constant(bool(truth)):
                return TRUE if truth == holds else FALSE
            case ast.UnaryOp(sign, operand) if isinstance(sign, ast.Not) or (
                isinstance(sign, ast.Invert) and self._is_truth(operand)
            ):
                return self.condition(operand, not holds)
            case ast.BoolOp(joiner, parts):
                join = all_of if isinstance(joiner, ast.And) == holds else any_of
                return join([self.condition(part, holds) for part in parts])
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as joiner, right):
                if not (self._is_truth(left) and self._is_truth(right)):
                    refuse(node, "works on bits; put each comparison in parentheses")
                join = all_of if isinstance(joiner, ast.BitAnd) == holds else any_of
                return join([self.condition(left, holds), self.condition(right, holds)])
            case ast.Compare(first, relations, rest):
                rows = zip(relations, pairwise([first, *rest]), strict=True)
                parts = [self._comparison(*pair, relation, holds) for relation, pair in rows]
                return all_of(parts) if holds else any_of(parts)
            case _:
                pass
        match call_of(node):
            case Call("bool", [inner]):
                return self.condition(inner, holds)
            case Call("all" | "any" as name, [inner]):
                if (name == "all") != holds:
                    refuse(node, "says that some element exists; say what holds for all of them")
                return self._for_all(node, lambda: self._all_body(inner, holds))
            case _:
                return self._comparison(node, ast.Constant(0), ast.NotEq(), holds)

    def _is_truth(self, node: ast.expr) -> bool:
        """Whether `&`, `|` and `~` take it as a truth value rather than as bits."""
        match node:
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr(), right):
                return self._is_truth(left) and self._is_truth(right)
            case ast.UnaryOp(ast.Invert() | ast.Not(), inner) | ast.Subscript(ast.Name() as inner):
                return self._is_truth(inner)
            case ast.Name(name) if name not in self._names:
                return signed_width(self._signature.types[self._argument(node)]) == 1
            case _:
                call = call_of(node)
                return isinstance(node, ast.Compare) or bool(call and call.name in ("all", "any"))

    def _for_all(self, node: ast.expr, read_body: Callable[[], Condition]) -> Condition:
        if self._in_all:
            refuse(node, "stands inside another all()")
        self._in_all = True
        body = read_body()
        limits, self._limits, self._in_all, self._names = self._limits or [], None, False, {}
        return all_of(for_all(limits, part) for part in conjuncts(body))

    def _all_body(self, node: ast.expr, holds: bool) -> Condition:
        if not isinstance(node, ast.GeneratorExp | ast.ListComp):
            return self.condition(node, holds)
        limits: list[Term] = []
        excuses: list[Condition] = []
        for loop in node.generators:
            match loop.target, call_of(loop.iter):
                case ast.Name(name), Call("range", [_] | [_, _] as bounds):
                    start, end = [term(0), *map(self.term, bounds)][-2:]
                    if any(atom.kind == "counter" for atom in (end - start).atoms()):
                        refuse(loop.iter, "depends on another loop")
                    self._names[name] = start + counter(len(limits))
                    limits.append(end - start)
                case ast.Name(name), None if isinstance(loop.iter, ast.Name):
                    self._names[name] = self._each_element(loop.iter, limits)
                case _:
                    refuse(loop.iter, "is no range(start, end) with a name for its values")
            excuses += [self.condition(test, False) for test in loop.ifs]
        self._limits = limits
        return any_of([*excuses, self.condition(node.elt, holds)])

    def _each_element(self, array: ast.Name, limits: list[Term]) -> Term:
        """The variable of `for x in arg0`. Its loop joins `limits`."""
        if len(shape := self._shape(array)) != 1:
            refuse(array, "does not have rank 1; use np.all(...)")
        self._names[index := f"index of {array.id}"] = counter(len(limits))
        limits += shape
        needs, self._needs = self._needs, []
        element, self._needs = self._element(array, [ast.Name(index)]), needs
        return element

    def _comparison(
        self, left: ast.expr, right: ast.expr, relation: ast.cmpop, holds: bool
    ) -> Condition:
        whole = ast.Compare(left, [relation], [right])
        match call_of(left), relation, call_of(right):
            case Call("min", [first]), ast.LtE(), Call("max", [second]) if holds and (
                isinstance(first, ast.Name) and ast.dump(first) == ast.dump(second)
            ):
                # The middle of `0 <= arg0.min() <= arg0.max() < 50`.
                return all_of(size >= 1 for size in self._shape(first))
            case _:
                pass
        for side in (left, right):
            match call_of(side):
                case Call(name, [array]) if name in _EXTREMES and self._tuple(array) is None:
                    is_upper = isinstance(relation, ast.Lt | ast.LtE) == ((side is left) == holds)
                    is_order = isinstance(relation, ast.Lt | ast.LtE | ast.Gt | ast.GtE)
                    if not is_order or is_upper != (_EXTREMES[name] == "max"):
                        refuse(whole, "does not bound all elements")
                    pair = (array, right) if side is left else (left, array)
                    return self._for_extreme(
                        whole, lambda p=pair: self._comparison(*p, relation, holds)
                    )
                case _:
                    pass

        def read(plain_indices: list[Term] | None) -> Condition:
            needs, self._needs, self._plain_indices = self._needs, [], plain_indices
            result = self._relation(whole, left, right, relation)
            needs, self._needs, self._plain_indices = self._needs, needs, None
            return all_of([*needs, result if holds else opposite(result)])

        # The usual case stands apart, since only there can the solver match the elements it reads.
        indices: list[Term] = []
        usual = read(indices)
        return usual | (any_of(index < 0 for index in indices) & read(None))

    def _for_extreme(self, node: ast.expr, read_body: Callable[[], Condition]) -> Condition:
        """An empty array has no least or greatest element, so it does not meet the bound."""
        sizes: list[Term] = []

        def body() -> Condition:
            condition = read_body()
            sizes.extend(self._limits or ())
            return condition

        bounded = self._for_all(node, body)
        return all_of([*(size >= 1 for size in sizes), bounded])

    def _relation(
        self, node: ast.expr, left: ast.expr, right: ast.expr, relation: ast.cmpop
    ) -> Condition:
        if isinstance(relation, ast.In | ast.NotIn):
            value = self.term(left)
            match call_of(right), self._tuple(right):
                case Call("range", [_] | [_, _] as bounds), _:
                    start, end = [term(0), *map(self.term, bounds)][-2:]
                    result = (value >= start) & (value < end)
                case _, list(choices):
                    result = any_of(map(value.equals, choices))
                case _:
                    refuse(right, "is neither a range(start, end) nor a tuple")
            return result if isinstance(relation, ast.In) else opposite(result)
        first, second = self._tuple(left), self._tuple(right)
        if first is not None and second is not None and isinstance(relation, ast.Eq | ast.NotEq):
            same = all_of(map(Term.equals, first, second)) if len(first) == len(second) else FALSE
            return same if isinstance(relation, ast.Eq) else opposite(same)
        if type(relation) not in _COMPARISONS:
            refuse(node, "is no comparison of integers")
        return _COMPARISONS[type(relation)](self.term(left), self.term(right))
