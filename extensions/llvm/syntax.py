"""The ops of the llvm dialect, as MLIR 22 writes them. We print them in generic form."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import VectorType, i1
from xdsl.ir import Attribute, Dialect, Operation, OpTraits
from xdsl.parser import Parser
from xdsl.traits import IsolatedFromAbove, IsTerminator, OpTrait, SymbolOpInterface
from xdsl.utils.hints import isa

from ...dialects.extending import element_type_of
from .forms import Reading
from .types import ATTRIBUTES, OTHER_TYPES, TYPES, member_at, struct_of

Typing = Callable[[Reading], Sequence[Attribute]]
"""From the types in the text: those of the operands, and then those of the results."""


def with_elements(type: Attribute, element: Attribute) -> Attribute:
    """A vector like `type` with these elements; for a scalar, `element` itself."""
    if isa(type, VectorType):
        return VectorType(element, type.shape, type.scalable_dims)
    return element


def _in_order(op: Reading) -> Sequence[Attribute]:
    return op.types


def _picked(*numbers: int) -> Typing:
    return lambda op: [op.types[number] for number in numbers]


def _compared(op: Reading) -> Sequence[Attribute]:
    [type] = op.types
    return [type, type, with_elements(type, i1)]


def _member(op: Reading) -> Attribute:
    position = op.numbers("position")
    if (member := member_at(op.types[0], position)) is None:
        op.parser.raise_error(f"{op.types[0]} has no position {list(position)}")
    return member


def _shuffled(op: Reading) -> Sequence[Attribute]:
    [vector] = op.types
    if not isa(vector, VectorType):
        op.parser.raise_error(f"expected a vector to shuffle, but got {vector}")
    length = len(op.numbers("mask"))
    return [vector, vector, VectorType(vector.element_type, [length], vector.scalable_dims)]


def _extracted_lane(op: Reading) -> Sequence[Attribute]:
    position, vector = op.types
    return [vector, position, element_type_of(vector)]


def _inserted_lane(op: Reading) -> Sequence[Attribute]:
    position, vector = op.types
    op.operands[:2] = op.operands[1::-1]
    return [vector, element_type_of(vector), position, vector]


def _inserted(value: Callable[[Reading], Attribute], container: int) -> Typing:
    """The text names the value first, and the generic form the container."""

    def typing(op: Reading) -> Sequence[Attribute]:
        op.operands.reverse()
        return [op.types[container], value(op), op.types[container]]

    return typing


def _exchanged(op: Reading) -> Sequence[Attribute]:
    pointer, value = op.types
    return [pointer, value, value, struct_of(value, i1)]


def _intrinsics(names: str) -> str:
    return " ".join(f"intr.{name}" for name in names.split())


_BINARY = _picked(0, 0, 0)
_CAST = "attrs : T to T"
_CALLED = _intrinsics(
    """acos asin atan atan2 bitreverse bswap ceil copysign cos cosh ctpop exp exp10 exp2 fabs floor
    fma fmuladd frexp fshl fshr ldexp llrint llround log log10 log2 lrint lround maximum maxnum
    minimum minnum nearbyint pow powi rint round roundeven scmp sin sincos sinh smax smin sqrt tan
    tanh trunc ucmp umax umin vector.reduce.fmax vector.reduce.fmaximum vector.reduce.fmin
    vector.reduce.fminimum"""
)
_ONLY_GENERIC = _intrinsics(
    """abs ctlz cttz debugtrap is.constant is.fpclass masked.compressstore masked.expandload memcpy
    memcpy.inline memmove memset memset.inline prefetch sadd.sat sadd.with.overflow
    smul.with.overflow sshl.sat ssub.sat ssub.with.overflow threadlocal.address trap uadd.sat
    uadd.with.overflow ubsantrap umul.with.overflow ushl.sat usub.sat usub.with.overflow
    vector.deinterleave2 vector.interleave2 vector.reduce.add vector.reduce.and vector.reduce.fadd
    vector.reduce.fmul vector.reduce.mul vector.reduce.or vector.reduce.smax vector.reduce.smin
    vector.reduce.umax vector.reduce.umin vector.reduce.xor vp.reduce.add vp.reduce.and
    vp.reduce.fadd vp.reduce.fmax vp.reduce.fmin vp.reduce.fmul vp.reduce.mul vp.reduce.or
    vp.reduce.smax vp.reduce.smin vp.reduce.umax vp.reduce.umin vp.reduce.xor vscale"""
)

_FORMS: dict[str, tuple[str, Typing]] = {
    "add sub mul shl": ("% , % overflow attrs : T", _BINARY),
    "udiv sdiv lshr ashr": ("exact?isExact % , % attrs : T", _BINARY),
    "or": ("disjoint?isDisjoint % , % attrs : T", _BINARY),
    "urem srem and xor fadd fsub fmul fdiv frem intr.expect": ("% , % attrs : T", _BINARY),
    "intr.expect.with.probability": ("% , % , $prob attrs : T", _BINARY),
    "fneg freeze intr.ssa.copy intr.launder.invariant.group intr.strip.invariant.group": (
        "% attrs : T",
        _picked(0, 0),
    ),
    "icmp": ("integer-predicate % , % attrs : T", _compared),
    "fcmp": ("float-predicate % , % attrs : T", _compared),
    "select": ("% , % , % attrs : T , T", _picked(0, 1, 1, 1)),
    "trunc": (f"% overflow {_CAST}", _in_order),
    "zext uitofp": (f"nneg?nonNeg % {_CAST}", _in_order),
    "sext sitofp fptosi fptoui fpext fptrunc bitcast addrspacecast inttoptr ptrtoint": (
        f"% {_CAST}",
        _in_order,
    ),
    "intr.experimental.constrained.fptrunc": (f"% rounding {_CAST}", _in_order),
    "mlir.constant": ("( $value ) attrs : T", _in_order),
    "mlir.addressof": ("$global_name attrs : T", _in_order),
    "mlir.undef mlir.poison mlir.zero mlir.none intr.stacksave intr.stepvector": (
        "attrs : T",
        _in_order,
    ),
    "extractvalue": ("% position attrs : T", lambda op: [op.types[0], _member(op)]),
    "insertvalue": ("% , % position attrs : T", _inserted(_member, 0)),
    "extractelement": ("% [ % : T ] attrs : T", _extracted_lane),
    "insertelement": ("% , % [ % : T ] attrs : T", _inserted_lane),
    "shufflevector": ("% , % mask attrs : T", _shuffled),
    "alloca": ("inalloca?inalloca % x $elem_type attrs : (T)->T", _in_order),
    "getelementptr": ("gep-flags % gep-indices attrs : (T)->T , $elem_type", _in_order),
    "load": (
        "volatile?volatile_ % atomic invariant?invariant invariant_group?invariantGroup "
        "attrs : T -> T",
        _in_order,
    ),
    "store": (
        "volatile?volatile_ % , % atomic invariant_group?invariantGroup attrs : T , T",
        _in_order,
    ),
    "atomicrmw": (
        "volatile?volatile_ atomic-operation % , % scope ordering attrs : T , T",
        _picked(0, 1, 1),
    ),
    "cmpxchg": (
        "weak?weak volatile?volatile_ % , % , % scope success-ordering failure-ordering "
        "attrs : T , T",
        _exchanged,
    ),
    "fence": ("scope ordering attrs", _in_order),
    "br": ("successor attrs", _in_order),
    "cond_br": ("% weights , successor , successor segments attrs", lambda op: [i1, *op.types]),
    "switch": ("% : T , successor cases attrs", _in_order),
    "return": ("attrs %...:T", _in_order),
    "unreachable": ("attrs", _in_order),
    "call": ("callee ( %... ) call-types", _in_order),
    "call_intrinsic": ("$intrin ( %... ) call-types", _in_order),
    "func": ("function", _in_order),
    "mlir.global": ("global", _in_order),
    "mlir.global_ctors": (
        "ctors = $ctors , priorities = $priorities , data = $data attrs",
        _in_order,
    ),
    "mlir.global_dtors": (
        "dtors = $dtors , priorities = $priorities , data = $data attrs",
        _in_order,
    ),
    "module_flags": ("$flags attrs", _in_order),
    "linker_options": ("$options attrs", _in_order),
    "intr.experimental.noalias.scope.decl": ("$scope attrs", _in_order),
    "intr.assume": ("% bundles attrs : T", lambda op: [op.types[-1], *op.types[:-1]]),
    "intr.stackrestore intr.lifetime.start intr.lifetime.end": ("% attrs : T", _in_order),
    "intr.masked.load intr.masked.gather intr.ptrmask": ("%... attrs : (T)->T", _in_order),
    "intr.masked.store intr.masked.scatter": ("% , % , % attrs : T , T into T", _picked(0, 2, 1)),
    "intr.get.active.lane.mask": ("% , % attrs : T , T to T", _in_order),
    "intr.vector.extract": ("% [ $pos ] attrs : T from T", _picked(1, 0)),
    "intr.vector.insert": ("% , % [ $pos ] attrs : T into T", _inserted(lambda op: op.types[0], 1)),
    "intr.matrix.multiply": ("% , % attrs : (T)->T", _in_order),
    "intr.matrix.transpose": ("% attrs : T into T", _in_order),
    _CALLED: ("( %... ) attrs : (T)->T", _in_order),
    _ONLY_GENERIC: ("", _in_order),
}
_TRAITS: dict[str, tuple[OpTrait, ...]] = {
    **dict.fromkeys(("br", "cond_br", "switch", "return", "unreachable"), (IsTerminator(),)),
    **dict.fromkeys(("func", "mlir.global"), (SymbolOpInterface(), IsolatedFromAbove())),
}


class LlvmOp(Operation):
    """An op of the dialect. What MLIR prints in its dictionary is among its attributes."""

    form: ClassVar[Sequence[str]]
    typing: ClassVar[Typing]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not cls.form:
            parser.raise_error(f"{cls.name} has only the generic form")
        op = Reading(parser)
        op.read(cls.form)
        types, count = cls.typing(op), len(op.operands)
        if len(types) < count:
            parser.raise_error(f"{cls.name} has {count} operands, but {len(types)} types")
        return cls.create(
            operands=parser.resolve_operands(op.operands, types[:count], parser.pos),
            result_types=types[count:],
            properties=op.properties,
            attributes=op.attributes,
            successors=op.successors,
            regions=op.regions,
        )


def _define(name: str, form: str, typing: Typing) -> type[LlvmOp]:
    namespace: dict[str, Any] = {
        "name": f"llvm.{name}",
        "form": form.split(),
        "typing": staticmethod(typing),
        "traits": OpTraits(lambda: _TRAITS.get(name, ())),
    }
    return type(f"Llvm_{name}", (LlvmOp,), namespace)


OPS = {name: _define(name, *row) for names, row in _FORMS.items() for name in names.split()}
DIALECT = Dialect("llvm", list(OPS.values()), [*TYPES, *OTHER_TYPES.values(), *ATTRIBUTES.values()])
