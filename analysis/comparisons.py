"""What the condition of a `cf.assert` compares, in the names that a reader of the program knows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from ..diagnostics.positions import source_name_of
from ..dialects.types import width_of
from ..semantics.integer_ops import constant_of, integer_operation, predicate_of

_MOST_PARTS = 16
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


@dataclass(frozen=True)
class ComparedOperand:
    value: SSAValue
    name: str
    """Such as `dim(%arg0, 1)`, `%n` or `512`."""
    is_constant: bool
    is_argument: bool
    """Whether it is an argument of a function, or a size of one."""


@dataclass(frozen=True)
class AssertedComparison:
    """The assert wants `left relation right`. That is so where `result` equals `wanted`."""

    result: SSAValue
    wanted: bool
    left: ComparedOperand
    relation: str
    right: ComparedOperand
    is_unsigned: bool = False

    def __str__(self) -> str:
        return f"{self.left.name} {self.relation} {self.right.name}{self._reading}"

    @property
    def values(self) -> tuple[SSAValue, SSAValue, SSAValue]:
        """What a failure needs to know."""
        return self.result, self.left.value, self.right.value

    @property
    def _reading(self) -> str:
        return " (as unsigned)" if self.is_unsigned else ""

    def failure(self, left: object, right: object) -> str:
        """Such as `%i is 7, need < %n, which is 4`."""
        if self.left.is_constant:
            return f"need {self}"
        bound = self.right.name + ("" if self.right.is_constant else f", which is {right}")
        return f"{self.left.name} is {left}, need {self.relation} {bound}{self._reading}"


def comparisons_in(condition: SSAValue) -> list[AssertedComparison]:
    """The comparisons that `and`, `or` and `not` join into the condition."""
    parts = islice(_parts(condition, True), _MOST_PARTS)
    return list(dict.fromkeys(filter(None, (_comparison(*part) for part in parts))))


def condition_text(condition: SSAValue) -> str:
    """Such as `%i >= 0 and %i < dim(%arg0, 0)`."""
    budget = iter(range(_MOST_PARTS))

    def text(value: SSAValue, wanted: bool, enclose: Callable[[str], str]) -> str:
        name, operands = _logic(value)
        if name and next(budget, None) is not None:
            if name == "not":
                return text(operands[0], not wanted, enclose)
            joiner = " and " if (name == "and") == wanted else " or "
            return enclose(joiner.join(text(each, wanted, "({})".format) for each in operands))
        if (truth := constant_of(value)) is not None:
            return "true" if bool(truth) == wanted else "false"
        return str(_comparison(value, wanted) or ("" if wanted else "not ") + _name(value))

    return text(condition, True, str)


def _logic(value: SSAValue) -> tuple[str | None, Sequence[SSAValue]]:
    """`and`, `or` or `not`, and its operands, if the value is one of these."""
    if isinstance(value, OpResult):
        name, operands = integer_operation(value.op), value.op.operands
        if name in ("and", "or"):
            return name, operands
        if name == "xor" and len(rest := [each for each in operands if not constant_of(each)]) == 1:
            return "not", rest
    return None, ()


def _parts(condition: SSAValue, wanted: bool) -> Iterator[tuple[SSAValue, bool]]:
    pending = [(condition, wanted)]
    while pending:
        value, wanted = pending.pop()
        yield value, wanted
        name, operands = _logic(value)
        pending += ((each, wanted != (name == "not")) for each in reversed(operands))


def _comparison(value: SSAValue, wanted: bool) -> AssertedComparison | None:
    op = value.owner
    if isinstance(op, arith.CmpfOp):
        predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    elif isinstance(op, Operation) and integer_operation(op) == "cmp":
        predicate = predicate_of(op)
    else:
        return None
    if (relation := _RELATIONS.get(predicate[-2:])) is None or predicate in ("true", "false"):
        return None
    relation = relation if wanted else _OPPOSITES[relation]
    left, right = map(_operand, op.operands)
    if left.is_constant or (right.is_argument and not left.is_argument):
        left, relation, right = right, _MIRRORED.get(relation, relation), left
    is_unsigned = predicate[0] == "u" and not isinstance(op, arith.CmpfOp)
    return AssertedComparison(value, wanted, left, relation, right, is_unsigned)


def _operand(value: SSAValue) -> ComparedOperand:
    source = value
    # A cast that keeps the number says nothing of its own.
    while isinstance(source, OpResult) and integer_operation(source.op) == "casts":
        if (width_of(source.op.operands[0].type) or 0) > (width_of(source.type) or 0):
            break
        source = source.op.operands[0]
    op = source.owner
    if isinstance(op, Operation) and op.name in ("arith.constant", "index.constant"):
        number = op.properties["value"]
        if isa(number, IntegerAttr) or isa(number, FloatAttr):
            text = str(number.value.data) if isa(number, IntegerAttr) else f"{number.value.data:g}"
            return ComparedOperand(value, text, True, False)
    is_size = isinstance(op, Operation) and op.name in ("tensor.dim", "memref.dim")
    if isinstance(op, Operation) and is_size and (d := constant_of(op.operands[1])) is not None:
        shaped = op.operands[0]
        return ComparedOperand(value, f"dim({_name(shaped)}, {d})", False, _is_argument(shaped))
    return ComparedOperand(value, _name(source), False, _is_argument(source))


def _is_argument(value: SSAValue) -> bool:
    if not isinstance(value, BlockArgument) or (op := value.block.parent_op()) is None:
        return False
    return op.name == "func.func" and value.block is op.regions[0].first_block


def _name(value: SSAValue) -> str:
    name = source_name_of(value)
    if name == "%_" and isinstance(value, BlockArgument) and _is_argument(value):
        return f"%arg{value.index}"
    return name
