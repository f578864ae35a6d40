"""Reads the integers in an assumption: sizes, elements, and arithmetic that never wraps."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NoReturn

from ....dialects.check.terms import (
    ONE,
    TRUE,
    Condition,
    Term,
    apply,
    compound,
    counter,
    product,
    term,
    variable,
)
from ....dialects.types import shape_of, width_of
from ..formulas import ContractSignature, signed_width

_ARITHMETIC: dict[type[ast.operator], Callable[[Term, Term], Term]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}
_LONGEST_TERM = 64


def refuse(node: ast.AST, why: str) -> NoReturn:
    raise ValueError(f"'{ast.unparse(node)}' {why}")


@dataclass(frozen=True)
class Call:
    """`np.f(x)`, `x.f()` and `f(x)` alike."""

    name: str
    arguments: list[ast.expr]


def call_of(node: ast.expr) -> Call | None:
    match node:
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), name) | ast.Name(name), rest, []):
            return Call(name, rest)
        case ast.Call(ast.Attribute(receiver, name), rest, []):
            return Call(name, [receiver, *rest])
        case _:
            return None


class TermReader:
    """Inside `all(...)`, a whole argument stands for its element at the counters."""

    def __init__(self, signature: ContractSignature) -> None:
        self._signature = signature
        self._names: dict[str, Term] = {}
        self._limits: list[Term] | None = None
        """Those of the `all` around the node at hand, once they are known."""
        self._in_all = False
        self._needs: list[Condition] = []
        """What the terms read so far need, so that Python could evaluate them."""
        self._plain_indices: list[Term] | None = None
        """If a list, indices are taken not to count from the end, and those that might go in."""

    def _argument(self, node: ast.expr) -> int:
        names = [f"arg{number}" for number in range(len(self._signature.types))]
        if isinstance(node, ast.Name) and node.id in names:
            return names.index(node.id)
        if isinstance(node, ast.Name) and f"%{node.id}" in self._signature.names:
            return self._signature.names.index(f"%{node.id}")
        refuse(node, f"is no argument; the function has {', '.join(names) or 'none'}")

    def _shape(self, node: ast.expr) -> list[Term]:
        if self._signature.is_unranked(number := self._argument(node)):
            refuse(node, "is unranked: only its ndim and single sizes can be used")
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
            refuse(node, "is not a constant")
        return number

    def term(self, node: ast.expr) -> Term:
        result = self._term(node)
        if sum(1 + scale.bit_length() // 64 for _, scale in result.summands) > _LONGEST_TERM:
            refuse(node, "is too long when multiplied out")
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
                    refuse(right, "may be negative, and so cannot divide here")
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
        match call_of(node):
            case Call("int" | "item" | "int64", [inner]) | Call(
                "astype", [inner, ast.Name("object" | "int")]
            ):
                return self.term(inner)
            case Call("len", [argument]):
                items = self._tuple(argument)
                return self._size(node, argument, 0) if items is None else term(len(items))
            case Call("abs", [inner]):
                return apply("max", self.term(inner), -self.term(inner))
            case Call("prod", [inner]) if (items := self._tuple(inner)) is not None:
                return product(items)
            case Call("min" | "max" | "minimum" | "maximum" as name, [first, *rest]) if (
                items := [self.term(each) for each in (first, *rest)]
                if rest
                else self._tuple(first)
            ):
                if rest and name in ("min", "max") and not ast.unparse(node).startswith(f"{name}("):
                    refuse(node, "works along an axis; bound all elements instead")
                return reduce(lambda a, b: apply(name[:3], a, b), items)
            case _:
                refuse(node, "is no integer made of sizes, integer arguments and their elements")

    def _size(self, node: ast.expr, argument: ast.expr, dimension: int) -> Term:
        if self._signature.is_unranked(number := self._argument(argument)) and dimension >= 0:
            self._needs.append(compound("rank", number) > dimension)
            return compound("dim", number, term(dimension))
        shape = self._shape(argument)
        if dimension not in range(-len(shape), len(shape)):
            refuse(node, f"does not exist: the argument has rank {len(shape)}")
        return shape[dimension]

    def _element(self, argument: ast.expr, indices: list[ast.expr] | None) -> Term:
        """One element; without indices, a scalar or each element in turn."""
        number = self._argument(argument)
        type, shape = self._signature.types[number], self._shape(argument)
        if (width := signed_width(type)) is None:
            refuse(argument, f"is of type {type}, and only signed integers can be reasoned about")
        if indices is not None:
            if len(indices) != len(shape) or shape_of(type) is None:
                refuse(argument, f"needs one index for each of its {len(shape)} dimensions")
            position = list(map(self._position, map(self.term, indices), shape))
        elif shape and (not self._in_all or self._names or self._limits not in (None, shape)):
            refuse(argument, "is an array: use it alone in np.all(...), or take its min() or max()")
        else:
            self._limits = shape or self._limits
            position = list(map(counter, range(len(shape))))
        value = variable(number) if width_of(type) else compound("element", number, *position)
        # Read as signed, a set bit is -1.
        return -value if width == 1 else value

    def _position(self, index: Term, size: Term) -> Term:
        """As in Python, a negative index counts from the end."""
        if (index.constant or 0) < 0:
            index += size
        elif not index.is_never_negative:
            if self._plain_indices is None:
                self._needs.append((index >= -size) & (index < size))
                return apply("mod", index, size)
            self._plain_indices.append(index)
        self._needs.append(index.is_index_of(size))
        return index


def _is_at_least_one(divisor: Term) -> bool:
    atom = divisor.atom
    return (divisor >= 1) is TRUE or (atom is not None and atom.kind == "max" and ONE in atom.terms)
