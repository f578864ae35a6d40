"""Builds the core ops that stand for those of the llvm dialect, and the table of their rules."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    LocationAttr,
    StringAttr,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ...dialects.extending import element_type_of, wrapped
from ...frontend import new_context
from ...semantics import CannotExpand
from .enums import INTEGER_PREDICATES, OVERFLOW_FLAGS
from .layout import bits_of, is_float, lane_count
from .syntax import with_elements

INDEX = IndexType()
Leaves = Sequence[SSAValue]
Rule = Callable[..., SSAValue | Leaves | None]
"""`rule(op, code, *operands)` gets the leaves of all operands, and gives those of all results."""
RuleT = TypeVar("RuleT", bound=Rule)
OpT = TypeVar("OpT", bound=Operation)

RULES: dict[str, Rule] = {}


def defines(*names: str) -> Callable[[RuleT], RuleT]:
    """Make the decorated function the rule of these ops, named without `llvm.`."""

    def register(function: RuleT) -> RuleT:
        for name in " ".join(names).split():
            RULES[f"llvm.{name}"] = function
        return function

    return register


def number_of(op: Operation, name: str, default: int | None = None) -> int:
    """The value of one of the op's integer properties."""
    attribute = op.get_attr_or_prop(name)
    if isa(attribute, IntegerAttr):
        return attribute.value.data
    if default is None:
        raise CannotExpand(f"it has no integer `{name}`")
    return default


def numbers_of(op: Operation, name: str) -> Sequence[int]:
    """The values of one of the op's array properties."""
    attribute: Any = op.get_attr_or_prop(name)
    if not isinstance(attribute, DenseArrayBase):
        raise CannotExpand(f"it has no array `{name}`")
    return cast(Any, attribute).get_values()


def words_of(op: Operation, name: str) -> list[str]:
    """The words of a property such as `#llvm.fastmath<nnan, ninf>`."""
    text = str(op.get_attr_or_prop(name)).partition("<")[2]
    return text.removesuffix(">").replace(",", " ").replace('"', "").split()


@cache
def overflow_flags(bits: int) -> Attribute:
    names = [name for name, bit in OVERFLOW_FLAGS.items() if bits & bit]
    return arith.IntegerOverflowAttr([arith.IntegerOverflowFlag(name) for name in names])


_context = cache(new_context)


@cache
def op_class(name: str) -> type[Operation]:
    return _context().get_op(name)


class CoreBuilder:
    """Adds ops at the end of `block`, each at `location`."""

    def __init__(self, entry: Block, location: LocationAttr) -> None:
        self.block = self.entry = entry
        self.location = location
        self.before: Operation | None = None
        """If it is set, new ops go before this one."""
        self.made: set[Operation] = set()
        self._constants: dict[tuple[str, Attribute], SSAValue] = {}

    def add(self, op: OpT) -> OpT:
        op.location = self.location
        self.made.add(op)
        if self.before is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.before)
        return op

    def make(
        self, name: str, operands: Leaves, types: Sequence[Attribute] = (), **properties: Attribute
    ) -> Leaves:
        made = op_class(name).create(operands=operands, result_types=types, properties=properties)
        return self.add(made).results

    def op(
        self, name: str, *operands: SSAValue, type: Attribute | None = None, **properties: Attribute
    ) -> SSAValue:
        """An op with one result, which by default has the type of the last operand."""
        return self.make(name, operands, [type or operands[-1].type], **properties)[0]

    def arith(self, name: str, left: SSAValue, right: SSAValue | int, flags: int = 0) -> SSAValue:
        """`arith.NAME`, with these `OVERFLOW_FLAGS`."""
        if isinstance(right, int):
            if (name, right) in (("addi", 0), ("muli", 1), ("shli", 0), ("shrui", 0)):
                return left
            right = self.constant(right, left.type)
        if flags:
            return self.op(f"arith.{name}", left, right, overflowFlags=overflow_flags(flags))
        return self.op(f"arith.{name}", left, right)

    def literal(self, value: Attribute, type: Attribute) -> SSAValue:
        """An `arith.constant`, at the start of the function."""
        made = arith.ConstantOp.create(result_types=[type], properties={"value": value})
        made.location = self.location
        self.made.add(made)
        if (first := self.entry.first_op) is None:
            self.entry.add_op(made)
        else:
            self.entry.insert_op_before(made, first)
        return made.result

    def constant(self, number: float, type: Attribute) -> SSAValue:
        """The number, or a vector with it in each lane."""
        key = repr(number), type
        if key not in self._constants:
            element: Any = element_type_of(type)
            number = float(number) if is_float(type) else wrapped(int(number), bits_of(type))
            if isinstance(type, VectorType):
                value = DenseIntOrFPElementsAttr.from_list(cast(Any, type), [cast(Any, number)])
            elif isinstance(number, float):
                value = FloatAttr(number, element)
            else:
                value = IntegerAttr(number, element)
            self._constants[key] = self.literal(cast(Attribute, value), key[1])
        return self._constants[key]

    def compare(self, predicate: str, left: SSAValue, right: SSAValue | int) -> SSAValue:
        if isinstance(right, int):
            right = self.constant(right, left.type)
        number = IntegerAttr(INTEGER_PREDICATES.index(predicate), i64)
        return self.op(
            "arith.cmpi", left, right, type=with_elements(left.type, i1), predicate=number
        )

    def select(self, condition: SSAValue, first: SSAValue | int, second: SSAValue) -> SSAValue:
        if isinstance(first, int):
            first = self.constant(first, second.type)
        return self.op("arith.select", condition, first, second)

    def poison(self, type: Attribute) -> SSAValue:
        return self.op("ub.poison", type=type)

    def poison_if(self, condition: SSAValue, value: SSAValue) -> SSAValue:
        return self.select(condition, self.poison(value.type), value)

    def resize(self, value: SSAValue, element: Attribute, *, is_signed: bool = True) -> SSAValue:
        """An integer, or each lane, as another integer type or as an index."""
        source, type = element_type_of(value.type), with_elements(value.type, element)
        if source == element:
            return value
        if INDEX in (source, element):
            name = "index_cast" if is_signed else "index_castui"
        elif bits_of(element) < bits_of(source):
            name = "trunci"
        else:
            name = "extsi" if is_signed else "extui"
        return self.op(f"arith.{name}", value, type=type)

    def bitcast(self, value: SSAValue, element: Attribute) -> SSAValue:
        """A number, or each lane, as another type of the same width."""
        if element_type_of(value.type) == element:
            return value
        return self.op("arith.bitcast", value, type=with_elements(value.type, element))

    def spread(self, value: SSAValue, like: Attribute) -> SSAValue:
        """A scalar in each lane, if `like` is a vector."""
        type = with_elements(like, element_type_of(value.type))
        return value if type == value.type else self.op("vector.broadcast", value, type=type)

    def part(self, vector: SSAValue, position: Sequence[int], type: Attribute) -> SSAValue:
        static = DenseArrayBase.from_list(i64, position)
        return self.op("vector.extract", vector, type=type, static_position=static)

    def with_part(self, vector: SSAValue, position: Sequence[int], part: SSAValue) -> SSAValue:
        static = DenseArrayBase.from_list(i64, position)
        return self.op("vector.insert", part, vector, static_position=static)

    def lanes(self, value: SSAValue) -> list[SSAValue]:
        """Those of a vector of rank 1. A scalar is its own only lane."""
        element = element_type_of(value.type)
        if element == value.type:
            return [value]
        return [self.part(value, [lane], element) for lane in range(lane_count(value.type))]

    def from_lanes(self, lanes: Leaves, type: Attribute) -> SSAValue:
        if element_type_of(type) == type:
            return lanes[0]
        return self.op("vector.from_elements", *lanes, type=type)

    def lane_position(self, position: SSAValue) -> tuple[SSAValue, Attribute]:
        """The operand and the `static_position` of a `vector.extract` or `insert`."""
        index = self.resize(position, INDEX, is_signed=False)
        return index, DenseArrayBase.from_list(i64, [DYNAMIC_INDEX])

    def require(self, condition: SSAValue, message: str) -> None:
        self.make("cf.assert", [condition], msg=StringAttr(message))

    def fail(self, message: str) -> None:
        self.require(self.constant(0, i1), message)

    @contextmanager
    def inside(self, block: Block, before: Operation | None = None) -> Generator[None]:
        outer = self.block, self.before
        self.block, self.before = block, before
        try:
            yield
        finally:
            self.block, self.before = outer

    def branch(
        self,
        condition: SSAValue,
        then: Callable[[], Leaves | None],
        otherwise: Callable[[], Leaves | None] = lambda: None,
    ) -> Leaves:
        """An `scf.if`, whose two bodies these functions build."""
        regions: list[Region] = []
        yielded: Leaves = ()
        for build in (then, otherwise):
            regions.append(Region(block := Block()))
            with self.inside(block):
                yielded = build() or ()
                self.add(scf.YieldOp(*yielded))
        types = [each.type for each in yielded]
        return self.add(scf.IfOp(condition, types, regions[0], regions[1])).results
