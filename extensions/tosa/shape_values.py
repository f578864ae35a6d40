"""Values of `!tosa.shape`. Only shape ops make them, so a user reads each as a list of terms.

No shape is left at run time: a shape op expands to nothing, and only its checks stay.
"""

from collections.abc import Callable
from functools import partial

from xdsl.ir import Operation, SSAValue

from ...dialects.check import Term, apply, term
from ...dialects.names import name_of_class
from ...semantics import CannotExpand
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import constant_elements, integers
from ..toolkit.building import build_value
from ..toolkit.definitions import defines
from ..toolkit.scalars import INDEX, Index, constant
from ..toolkit.shapes import axis_in, evaluate, rank_of
from .common import error_if

Entries = list[Term]
_Compute = Callable[[Operation, Requirements, list[Entries]], Entries]
_COMPUTATIONS: dict[str, _Compute] = {}
_WIDEST_EXPONENT = 62
_STAND_IN = "builtin.unrealized_conversion_cast"


def _length_of(value: SSAValue) -> int | None:
    """`N`, of a `!tosa.shape<N>`."""
    text = str(value.type)
    return int(text[12:-1]) if text.startswith("!tosa.shape<") else None


def entries(op: Operation, require: Requirements, number: int, count: int | None = None) -> Entries:
    """Those of operand `number` of `op`, of which there must be `count`."""
    shape = op.operands[number]
    if count is not None and _length_of(shape) != count:
        message = f"operand {number} of '{op.name}' needs {count} entries, but is {shape.type}"
        raise Violation(Code.INDEX_COUNT, message)
    return list(_entries(shape, require, {}))


def entry_values(op: Operation, number: int) -> list[Index]:
    """The same in an expansion."""
    return evaluate(lambda require: entries(op, require, number))


def _entries(shape: SSAValue, require: Requirements, known: dict[SSAValue, Entries]) -> Entries:
    if shape not in known:
        maker = shape.owner
        if isinstance(maker, Operation) and maker.name == _STAND_IN:
            raise CannotExpand("the entries of its shape are unknown")
        if not isinstance(maker, Operation) or name_of_class(type(maker)) not in _COMPUTATIONS:
            raise Violation(Code.TYPE_MISMATCH, "a shape must come from a shape op")
        # The maker has checked its own demands, and reports its own faults.
        before = len(require.checks)
        try:
            known[shape] = _computed(maker, require, known)
        except (Violation, ValueError, IndexError) as error:
            raise CannotExpand("the op that gives its shape is malformed") from error
        del require.checks[before:]
    return known[shape]


def _computed(op: Operation, require: Requirements, known: dict[SSAValue, Entries]) -> Entries:
    shapes = [
        _entries(each, require, known) for each in op.operands if _length_of(each) is not None
    ]
    found = _COMPUTATIONS[name_of_class(type(op))](op, require, shapes)
    if len(found) != _length_of(op.results[0]):
        message = f"'{op.name}' gives {len(found)} entries, but its type is {op.results[0].type}"
        raise Violation(Code.TYPE_MISMATCH, message)
    return found


def _rule(op: Operation, require: Requirements) -> None:
    _computed(op, require, {})


def _vanish(op: Operation, *_: object) -> SSAValue | None:
    """A user that is left cannot run. It gets a stand-in, so that the refusal names that user."""
    [shape] = op.results
    if shape.first_use is None:
        return None
    return build_value(_STAND_IN, [constant(0, INDEX).value], shape.type)


def _shape_op(name: str, operands: str, attributes: str = "") -> Callable[[_Compute], _Compute]:
    def register(compute: _Compute) -> _Compute:
        _COMPUTATIONS[f"tosa.{name}"] = compute
        defines(f"tosa.{name}", f"{operands} -> shape", _rule, attributes)(_vanish)
        return compute

    return register


@_shape_op("const_shape", "", "values")
def const_shape(op: Operation, require: Requirements, shapes: list[Entries]) -> Entries:
    return [term(each) for each in integers(op, "values", _length_of(op.results[0]))]


@_shape_op("dim", "_", "axis")
def dim(op: Operation, require: Requirements, shapes: list[Entries]) -> Entries:
    if not hasattr(op.operands[0].type, "get_shape"):
        raise CannotExpand("an operand is unranked")
    return [require.dim(op.operands[0], axis_in(op, "axis", rank_of(op.operands[0])))]


@_shape_op("concat_shape", "shape*")
def concat_shape(op: Operation, require: Requirements, shapes: list[Entries]) -> Entries:
    return [entry for shape in shapes for entry in shape]


@_shape_op("slice_shape", "shape I1 I1")
def slice_shape(op: Operation, require: Requirements, shapes: list[Entries]) -> Entries:
    starts, lengths = map(constant_elements, op.operands[1:])
    if not starts or not lengths:
        raise CannotExpand("its start and size must be constants")
    start, end = starts[0], starts[0] + lengths[0]
    if not 0 <= start < end <= len(shapes[0]):
        message = f"'{op.name}' takes entries {start} to {end} of {len(shapes[0])}"
        raise Violation(Code.OUT_OF_BOUNDS, message)
    return shapes[0][start:end]


def _in_range(require: Requirements, entry: Term, least: int, greatest: int | None = None) -> Term:
    holds = entry >= least
    reason = f"an entry must be at least {least}"
    if greatest is not None:
        holds, reason = holds & (entry <= greatest), f"{reason} and at most {greatest}"
    require.that(holds, reason, "it is {entry}", kind="arithmetic", entry=entry)
    return entry


def _divided(divide: Callable[[Term, Term], Term]) -> Callable[..., Term]:
    def quotient(require: Requirements, dividend: Term, divisor: Term) -> Term:
        return divide(_in_range(require, dividend, 0), _in_range(require, divisor, 1))

    return quotient


def _reaches(entry: Term, bound: int) -> Term:
    """1 if the entry is at least `bound`, else 0."""
    return apply("min", apply("max", entry - bound + 1, term(0)), term(1))


def _exp2(require: Requirements, entry: Term) -> Term:
    _in_range(require, entry, 0, _WIDEST_EXPONENT)
    return sum((_reaches(entry, k + 1) * (1 << k) for k in range(_WIDEST_EXPONENT)), term(1))


def _log2_floor(require: Requirements, entry: Term) -> Term:
    _in_range(require, entry, 1)
    return sum((_reaches(entry, 2 << k) for k in range(_WIDEST_EXPONENT)), term(0))


def _log2_ceil(require: Requirements, entry: Term) -> Term:
    _in_range(require, entry, 1)
    return sum((_reaches(entry, (1 << k) + 1) for k in range(_WIDEST_EXPONENT + 1)), term(0))


_UNARY: dict[str, Callable[[Requirements, Term], Term]] = {
    "exp2": _exp2,
    "log2_floor": _log2_floor,
    "log2_ceil": _log2_ceil,
}
_BINARY: dict[str, Callable[[Requirements, Term, Term], Term]] = {
    "add": lambda _, first, second: first + second,
    "sub": lambda _, first, second: first - second,
    "mul": lambda require, first, second: require.product([first, second]),
    "max": lambda _, first, second: apply("max", first, second),
    "min": lambda _, first, second: apply("min", first, second),
    "div_floor": _divided(Term.__floordiv__),
    "div_ceil": _divided(Term.ceil_div),
    "mod": _divided(Term.__mod__),
}


def _entry_by_entry(
    function: Callable[..., Term], op: Operation, require: Requirements, shapes: list[Entries]
) -> Entries:
    error_if(require, len(shapes[0]) != len(shapes[-1]), "the shapes differ in length")
    return [function(require, *column) for column in zip(*shapes, strict=False)]


for _operands, _functions in (("shape", _UNARY), ("shape shape", _BINARY)):
    for _name, _function in _functions.items():
        _shape_op(f"{_name}_shape", _operands)(partial(_entry_by_entry, _function))
