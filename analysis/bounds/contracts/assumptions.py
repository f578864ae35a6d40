"""Reads a condition that a user wrote, in the Python that a contract prints. It is never run."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import NoReturn

from ....dialects.check.terms import (
    FALSE,
    ONE,
    TRUE,
    AllOf,
    AnyOf,
    Condition,
    ForAll,
    Term,
    all_of,
    any_of,
    apply,
    compound,
    counter,
    for_all,
    product,
    term,
    variable,
)
from ....dialects.types import shape_of, width_of
from .formulas import Signature, conjuncts, opposite, signed_width

_ARITHMETIC: dict[type[ast.operator], Callable[[Term, Term], Term]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Term, Term], Condition]] = {
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: Term.equals, ast.NotEq: Term.differs},
}
_EXTREMES = {"min": "min", "max": "max", "amin": "min", "amax": "max"}
_LONGEST_TERM = 64


class UnreadableAssumption(ValueError):
    """An assumption is not a condition that we can reason about, or no input meets them all."""


def read_assumption(text: str, signature: Signature) -> list[Condition]:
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


def _refuse(node: ast.AST, why: str) -> NoReturn:
    raise ValueError(f"'{ast.unparse(node)}' {why}")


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


@dataclass(frozen=True)
class _Call:
    """`np.f(x)`, `x.f()` and `f(x)` alike."""

    name: str
    arguments: list[ast.expr]


def _call(node: ast.expr) -> _Call | None:
    match node:
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), name) | ast.Name(name), rest, []):
            return _Call(name, rest)
        case ast.Call(ast.Attribute(receiver, name), rest, []):
            return _Call(name, [receiver, *rest])
        case _:
            return None


class _Reader:
    """Inside `all(...)`, a whole argument stands for its element at the counters."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._names: dict[str, Term] = {}
        self._limits: list[Term] | None = None
        """Those of the `all` around the node at hand, once they are known."""
        self._in_all = False
        self._needs: list[Condition] = []
        """What the terms read so far need, so that Python could evaluate them."""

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
                    _refuse(node, "works on bits; put each comparison in parentheses")
                join = all_of if isinstance(joiner, ast.BitAnd) == holds else any_of
                return join([self.condition(left, holds), self.condition(right, holds)])
            case ast.Compare(first, relations, rest):
                rows = zip(relations, pairwise([first, *rest]), strict=True)
                parts = [self._comparison(*pair, relation, holds) for relation, pair in rows]
                return all_of(parts) if holds else any_of(parts)
            case _:
                pass
        match _call(node):
            case _Call("bool", [inner]):
                return self.condition(inner, holds)
            case _Call("all" | "any" as name, [inner]):
                if (name == "all") != holds:
                    _refuse(node, "says that some element exists; say what holds for all of them")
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
                call = _call(node)
                return isinstance(node, ast.Compare) or bool(call and call.name in ("all", "any"))

    def _for_all(self, node: ast.expr, read_body: Callable[[], Condition]) -> Condition:
        if self._in_all:
            _refuse(node, "stands inside another all()")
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
            match loop.target, _call(loop.iter):
                case ast.Name(name), _Call("range", [_] | [_, _] as bounds):
                    start, end = [term(0), *map(self.term, bounds)][-2:]
                    if any(atom.kind == "counter" for atom in (end - start).atoms()):
                        _refuse(loop.iter, "depends on another loop")
                    self._names[name] = start + counter(len(limits))
                    limits.append(end - start)
                case _:
                    _refuse(loop.iter, "is no range(start, end) with a name for its values")
            excuses += [self.condition(test, False) for test in loop.ifs]
        self._limits = limits
        return any_of([*excuses, self.condition(node.elt, holds)])

    def _comparison(
        self, left: ast.expr, right: ast.expr, relation: ast.cmpop, holds: bool
    ) -> Condition:
        whole = ast.Compare(left, [relation], [right])
        for side in (left, right):
            match _call(side):
                case _Call(name, [array]) if name in _EXTREMES and self._tuple(array) is None:
                    is_upper = isinstance(relation, ast.Lt | ast.LtE) == ((side is left) == holds)
                    is_order = isinstance(relation, ast.Lt | ast.LtE | ast.Gt | ast.GtE)
                    if not is_order or is_upper != (_EXTREMES[name] == "max"):
                        _refuse(whole, "does not bound all elements")
                    pair = (array, right) if side is left else (left, array)
                    return self._for_extreme(
                        whole, lambda p=pair: self._comparison(*p, relation, holds)
                    )
                case _:
                    pass
        needs, self._needs = self._needs, []
        result = self._relation(whole, left, right, relation)
        needs, self._needs = self._needs, needs
        return all_of([*needs, result if holds else opposite(result)])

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
            match _call(right), self._tuple(right):
                case _Call("range", [_] | [_, _] as bounds), _:
                    start, end = [term(0), *map(self.term, bounds)][-2:]
                    result = (value >= start) & (value < end)
                case _, list(choices):
                    result = any_of(map(value.equals, choices))
                case _:
                    _refuse(right, "is neither a range(start, end) nor a tuple")
            return result if isinstance(relation, ast.In) else opposite(result)
        first, second = self._tuple(left), self._tuple(right)
        if first is not None and second is not None and isinstance(relation, ast.Eq | ast.NotEq):
            same = all_of(map(Term.equals, first, second)) if len(first) == len(second) else FALSE
            return same if isinstance(relation, ast.Eq) else opposite(same)
        if type(relation) not in _COMPARISONS:
            _refuse(node, "is no comparison of integers")
        return _COMPARISONS[type(relation)](self.term(left), self.term(right))

    def _argument(self, node: ast.expr) -> int:
        names = [f"arg{number}" for number in range(len(self._signature.types))]
        if not isinstance(node, ast.Name) or node.id not in names:
            _refuse(node, f"is no argument; the function has {', '.join(names) or 'none'}")
        return names.index(node.id)

    def _shape(self, node: ast.expr) -> list[Term]:
        if self._signature.is_unranked(number := self._argument(node)):
            _refuse(node, "is unranked: only its ndim and single sizes can be used")
        return self._signature.shape(number)

    def _tuple(self, node: ast.expr) -> list[Term] | None:
        match node:
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return list(map(self.term, items))
            case ast.Attribute(argument, "shape"):
                return self._shape(argument)
            case ast.Subscript(whole, ast.Slice(start, end, None)) if (
                items := self._tuple(whole)
            ) is not None:
                return items[start and self._constant(start) : end and self._constant(end)]
            case _:
                return None

    def _constant(self, node: ast.expr) -> int:
        if (number := self.term(node).constant) is None:
            _refuse(node, "is not a constant")
        return number

    def term(self, node: ast.expr) -> Term:
        result = self._term(node)
        if sum(1 + scale.bit_length() // 64 for _, scale in result.summands) > _LONGEST_TERM:
            _refuse(node, "is too long when multiplied out")
        return result

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(int(number)):
                return term(int(number))
            case ast.Name(name) if name in self._names:
                return self._names[name]
            case ast.Name():
                return self._element(node, None)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return -self.term(operand) if isinstance(sign, ast.USub) else self.term(operand)
            case ast.BinOp(left, function, right) if type(function) in _ARITHMETIC:
                return _ARITHMETIC[type(function)](self.term(left), self.term(right))
            case ast.BinOp(left, ast.FloorDiv() | ast.Mod() as function, right):
                divisor = self.term(right)
                if not divisor.is_never_negative and not _is_at_least_one(divisor):
                    _refuse(right, "may be negative, and so cannot divide here")
                self._needs.append(TRUE if _is_at_least_one(divisor) else divisor >= 1)
                return apply(
                    "mod" if isinstance(function, ast.Mod) else "floordiv", self.term(left), divisor
                )
            case ast.BinOp(left, ast.Pow(), right) if self._constant(right) in range(129):
                return term(self._constant(left) ** self._constant(right))
            case ast.BinOp(left, ast.LShift(), right) if self._constant(right) in range(129):
                return self.term(left) * (1 << self._constant(right))
            case ast.Attribute(argument, "size"):
                return product(self._shape(argument))
            case ast.Attribute(argument, "ndim"):
                if self._signature.is_unranked(number := self._argument(argument)):
                    return compound("rank", number)
                return term(len(self._shape(argument)))
            case ast.Subscript(ast.Attribute(argument, "shape"), index):
                return self._size(node, argument, self._constant(index))
            case ast.Subscript(argument, index):
                return self._element(
                    argument, index.elts if isinstance(index, ast.Tuple) else [index]
                )
            case _:
                return self._function(node)

    def _function(self, node: ast.expr) -> Term:
        match _call(node):
            case _Call("int" | "item" | "int64", [inner]) | _Call(
                "astype", [inner, ast.Name("object" | "int")]
            ):
                return self.term(inner)
            case _Call("len", [argument]):
                items = self._tuple(argument)
                return self._size(node, argument, 0) if items is None else term(len(items))
            case _Call("abs", [inner]):
                return apply("max", self.term(inner), -self.term(inner))
            case _Call("prod", [inner]) if (items := self._tuple(inner)) is not None:
                return product(items)
            case _Call("min" | "max" | "minimum" | "maximum" as name, [first, *rest]) if (
                items := [self.term(each) for each in (first, *rest)]
                if rest
                else self._tuple(first)
            ):
                return reduce(lambda a, b: apply(name[:3], a, b), items)
            case _:
                _refuse(node, "is no integer made of sizes, integer arguments and their elements")

    def _size(self, node: ast.expr, argument: ast.expr, dimension: int) -> Term:
        if self._signature.is_unranked(number := self._argument(argument)) and dimension >= 0:
            self._needs.append(compound("rank", number) > dimension)
            return compound("dim", number, term(dimension))
        shape = self._shape(argument)
        if dimension not in range(-len(shape), len(shape)):
            _refuse(node, f"does not exist: the argument has rank {len(shape)}")
        return shape[dimension]

    def _element(self, argument: ast.expr, indices: list[ast.expr] | None) -> Term:
        """One element; without indices, a scalar or each element in turn."""
        number = self._argument(argument)
        type, shape = self._signature.types[number], self._shape(argument)
        if (width := signed_width(type)) is None:
            _refuse(argument, f"is of type {type}, and only signed integers can be reasoned about")
        if indices is not None:
            if len(indices) != len(shape) or shape_of(type) is None:
                _refuse(argument, f"needs one index for each of its {len(shape)} dimensions")
            position = [
                index + size if (index.constant or 0) < 0 else index
                for index, size in zip(map(self.term, indices), shape, strict=True)
            ]
            self._needs += map(Term.is_index_of, position, shape)
        elif shape and (not self._in_all or self._names or self._limits not in (None, shape)):
            _refuse(
                argument, "is an array: use it alone in np.all(...), or take its min() or max()"
            )
        else:
            self._limits = shape or self._limits
            position = list(map(counter, range(len(shape))))
        value = variable(number) if width_of(type) else compound("element", number, *position)
        # Read as signed, a set bit is -1.
        return -value if width == 1 else value


def _is_at_least_one(divisor: Term) -> bool:
    atom = divisor.atom
    return (divisor >= 1) is TRUE or (atom is not None and atom.kind == "max" and ONE in atom.terms)
