"""The check dialect and `cf.assert`. A rule is not restated here: its terms become Python."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from xdsl.dialects import cf
from xdsl.ir import Operation, SSAValue

from ...analysis.comparisons import comparisons_in
from ...diagnostics.assert_messages import AssertMessage
from ...diagnostics.positions import position_in
from ...dialects.check import TRUE, HoldsOp, Requirement, RequireOp
from ...dialects.check.ranges import index_test, must_be_guarded, width_for, widths_of
from ...dialects.check.syntax import format_polynomial
from ...dialects.check.terms import (
    FUNCTIONS,
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Term,
    atoms_of,
    ordering,
    sides,
    subconditions,
)
from ...dialects.types import element_type_of, shape_of, width_of
from ...semantics.flow import is_choice
from ..codegen.emitters import emits
from ..codegen.holding import is_vector
from ..codegen.lane_loops import flat, priced
from ..codegen.writer import Writer, tuple_of
from ..dtypes import dtype_of
from ..reports import Place, Site
from .arith import signed


def sign_extended(elements: str, of: SSAValue) -> str:
    """Code for some `elements` of a value. Even unsigned ones count as signed, as in an address."""
    if dtype_of(of.type).kind != "u":
        return elements
    width = width_of(element_type_of(of.type))
    return f"elementwise.narrow(elementwise.indices({elements}), {width})"


@dataclass(frozen=True)
class _Translator:
    w: Writer
    operands: Sequence[SSAValue]
    on_arrays: bool
    witness: str
    """The variable that gets the position at which a `for_all` fails."""
    counter: str = "{witness}[{number}]"
    is_wide: bool = False
    is_guarded: bool = False
    """Whether this follows an `or` on arrays, which is evaluated even where it does not count."""

    def condition(self, condition: Condition) -> str:
        match condition:
            case Compare(difference, ">="):
                smaller, relation, greater = ordering(difference)
                return self._compare(f"{{}} {relation} {{}}", smaller, greater)
            case Compare(difference, relation):
                return self._compare(
                    "{} == {}" if relation == "==" else "{} != {}", *sides(difference)
                )
            case AllOf((first, second)) if not self.on_arrays and (
                test := index_test(first, second)
            ):
                return self._compare("0 <= {} < {}", *test)
            case AllOf(parts) | AnyOf(parts):
                needs_all = isinstance(condition, AllOf)
                if self.on_arrays:
                    joiner = " & " if needs_all else " | "
                    inside = self if needs_all else replace(self, is_guarded=True)
                    texts = [f"({inside.condition(p)})" for p in parts]
                else:
                    joiner = " and " if needs_all else " or "
                    texts = [
                        f"({self.condition(p)})" if isinstance(p, AnyOf) else self.condition(p)
                        for p in parts
                    ]
                return joiner.join(texts) or str(needs_all)
            case ForAll(limits, body):
                counters = ", ".join(f"k{number}" for number in range(len(limits)))
                holds = replace(self, on_arrays=True, counter="k{number}").condition(body)
                ends = ", ".join(map(self.term, limits))
                search = f"lanes.counterexample(lambda {counters}: {holds}, {ends})"
                return f"({self.witness} := {search}) is None"

    def _compare(self, template: str, *terms: Term) -> str:
        inner = [part for each in terms for atom in each.atoms() for part in atom.terms]
        width = width_for((*terms, *inner), widths_of(operand.type for operand in self.operands))
        if self.on_arrays:
            return template.format(*map(replace(self, is_wide=width > 64).term, terms))
        text = template.format(*map(self.term, terms))
        is_plain = all(
            each.constant is not None or (each.atom and each.atom.kind not in FUNCTIONS)
            for each in terms
        )
        return (
            f"exact({text}, {width + 64})"
            if self.w.is_native and not (is_plain and width == 64)
            else text
        )

    def term(self, polynomial: Term) -> str:
        return format_polynomial(polynomial, lambda atoms: list(map(self._factor, atoms)))

    def _factor(self, atom: Atom) -> str:
        if atom.kind not in FUNCTIONS:
            return f"elementwise.unbounded({self.leaf(atom)})" if self.is_wide else self.leaf(atom)
        left, right = map(self.term, atom.terms)
        least, greatest = ("np.minimum", "np.maximum") if self.on_arrays else ("min", "max")
        # Of two Python integers NumPy would make one of 64 bits.
        exact = ", dtype=object" if self.on_arrays and self.is_wide else ""
        if atom.kind in ("min", "max"):
            return f"{least if atom.kind == 'min' else greatest}({left}, {right}{exact})"
        divisor = right if atom.terms[1].constant is not None else f"{greatest}({right}, 1{exact})"
        return f"(({left}) {'%' if atom.kind == 'mod' else '//'} {divisor})"

    def leaf(self, atom: Atom) -> str:
        if atom.kind == "counter":
            return self.counter.format(witness=self.witness, number=atom.subject)
        w, value = self.w, self.operands[atom.subject]
        if atom.kind == "value":
            if w.lanes and value in w.lanes.values:
                return (
                    w.name(value)
                    if width_of(value.type) == 64
                    else f"elementwise.indices({w.name(value)})"
                )
            return signed(value, w, False)
        array, arguments = w.array(value), list(map(replace(self, is_wide=False).term, atom.terms))
        match atom.kind:
            case "dim" if self.on_arrays and atom.terms[0].constant is None:
                return f"np.array({array}.shape)[{arguments[0]}]"
            case "dim":
                return f"{array}.shape[{arguments[0]}]"
            case "rank":
                return f"{array}.ndim"
            case "offset" | "pointer":
                return f"{w.name(value)}.{atom.kind}"
            case "stride":
                return f"{w.name(value)}.strides[{arguments[-1]}]"
            case "element":
                if w.is_native:
                    arguments = [
                        flat([f"({each})" for each in arguments], shape_of(value.type) or ())
                    ]
                read = f"{array}[{', '.join(arguments) or '()'}]"
                if self.is_guarded and arguments:
                    # An index that is left out may not even fit in 64 bits.
                    rows = zip(atom.terms, arguments, strict=True)
                    exact = [text if index.atom else self.term(index) for index, text in rows]
                    read = f"lanes.guarded_read({array}, {', '.join(exact)})"
                read = sign_extended(read, value)
                if self.on_arrays:
                    return f"elementwise.indices({read})"
                return f"{'-' * (width_of(element_type_of(value.type)) == 1)}int({read})"
            case "repeat":
                return f"tensors.first_repeat({array})"
            case _:
                return f"tensors.saturated_product({array}{'.shape' * (atom.kind == 'count')})"


def _leaves(polynomial: Term) -> Iterator[Atom]:
    for monomial, _ in polynomial.summands:
        for atom in monomial:
            if atom.kind in FUNCTIONS:
                yield from (leaf for part in atom.terms for leaf in _leaves(part))
            else:
                yield atom


def _is_simple(op: RequireOp | HoldsOp) -> bool:
    """Whether it reads only integers and sizes, and needs no part to guard another."""
    atoms = op.requirement.atoms() if isinstance(op, RequireOp) else atoms_of(op.condition.data)
    return all(atom.kind in ("value", "dim", *FUNCTIONS) for atom in atoms) and not must_be_guarded(
        op.condition.data, op.operand_types
    )


def _final_loop(condition: Condition) -> tuple[Sequence[Condition], ForAll | None]:
    """The alternatives that come before a last `for_all`, and that one if there is any."""
    *first, last = (
        condition.parts if isinstance(condition, AnyOf) and condition.parts else [condition]
    )
    return (first, last) if isinstance(last, ForAll) else ([condition], None)


def _reads_only_lanes(op: RequireOp) -> bool:
    """Whether its only arrays are vectors, and it has no loop but a final one."""
    parts, loop = _final_loop(op.requirement.condition)
    inner = parts if loop is None else [*parts, loop.body]
    if any(isinstance(each, ForAll) for part in inner for each in subconditions(part)):
        return False
    for atom in op.requirement.atoms():
        if atom.kind not in ("value", "counter", *FUNCTIONS):
            on_vector = is_vector(op.operands[atom.subject].type)
            if atom.kind != ("element" if on_vector else "dim"):
                return False
    return True


def _search_in_loops(
    first: Sequence[Condition], condition: ForAll, translator: _Translator, w: Writer
) -> str:
    """For compiled code: whether one of the conditions holds. If not, the witness says where."""
    holds, witness = w.fresh("holds"), translator.witness
    numbers = range(len(condition.limits))
    w.line(f"{holds} = True")
    w.line(f"{witness} = {tuple_of('0' for _ in numbers)}")
    with priced(w), ExitStack() as loops:
        if first:
            loops.enter_context(w.under(f"if not ({translator.condition(AnyOf(tuple(first)))}):"))
        for number, limit in enumerate(condition.limits):
            loops.enter_context(w.under(f"for k{number} in range({translator.term(limit)}):"))
        body = replace(translator, counter="k{number}").condition(condition.body)
        with w.under(f"if {holds} and not ({body}):"):
            w.line(f"{holds}, {witness} = False, {tuple_of(f'k{number}' for number in numbers)}")
    return holds


def _translator(op: RequireOp | HoldsOp, w: Writer) -> _Translator:
    return _Translator(w, tuple(op.operands), w.lanes is not None, "witness")


def condition_text(condition: Condition, operands: Sequence[SSAValue], w: Writer) -> str:
    """Python for a condition on these values, which no op of the module holds."""
    return _Translator(w, operands, w.lanes is not None, "witness").condition(condition)


@emits("check.require", native=_is_simple, native_only=_reads_only_lanes, lanes=_is_simple)
def require(op: RequireOp, w: Writer) -> None:
    if op.kind.data in w.unit.skipped_checks:
        return
    requirement, translator, guarded = op.requirement, _translator(op, w), op.guarded_op()
    leaves = list(dict.fromkeys(leaf for _, value in requirement.values for leaf in _leaves(value)))
    place = Place(guarded or op, w.place.loops)
    site = Site(place, requirement, leaves, op.op_name.data, op.at and position_in(op.at))
    previous = op.prev_op
    continues = (
        op.reports_with(previous)
        and isinstance(previous, RequireOp)
        and previous.kind.data not in w.unit.skipped_checks
    )
    first, loop = _final_loop(requirement.condition)
    if w.is_native and loop is not None:
        translator = replace(translator, witness=w.fresh("witness"))
        holds = _search_in_loops(first, loop, translator, w)
    else:
        holds = translator.condition(requirement.condition)
    w.require(holds, site, list(map(translator.leaf, leaves)), guarded, continues=continues)


@emits("check.holds", native=_is_simple)
def holds(op: HoldsOp, w: Writer) -> None:
    w.define(op.result, _translator(op, w).condition(op.condition.data))


@emits("cf.assert", native=True, lanes=True)
def assertion(op: cf.AssertOp, w: Writer) -> None:
    if (message := AssertMessage.read(op.msg.data)) is None:
        compared = [each for each in comparisons_in(op.arg) if _is_at_hand(each.result, op)]
        site = Site(w.place, Requirement(TRUE, "assert", op.msg.data), comparisons=compared)
        shown = [value for each in compared for value in each.values]
        w.require(w.name(op.arg), site, [_as_integer(value, w) for value in shown], None)
        return
    guarded = _next_named(op, message.op_name)
    place, requirement = (
        Place(guarded or op, w.place.loops),
        Requirement(TRUE, "assert", message.reason),
    )
    site = Site(place, requirement, (), message.op_name, message.position, message.origin)
    w.require(w.name(op.arg), site, (), guarded)


def _is_at_hand(comparison: SSAValue, op: Operation) -> bool:
    """Whether its operands have names at `op`. A compiled loop gets only what it uses."""
    assert isinstance(comparison.owner, Operation)
    region = comparison.owner.parent_region()
    while op.parent_region() is not region:
        if (outer := op.parent_op()) is None or not is_choice(outer):
            return False
        op = outer
    return True


def _as_integer(value: SSAValue, w: Writer) -> str:
    """A failure carries only integers, so a float goes as the bits of a double."""
    name = w.name(value)
    return name if width_of(value.type) else f"np.float64({name}).view(np.int64)"


def _next_named(op: Operation, name: str | None) -> Operation | None:
    """The op that a lowered check guards. It stands directly after the last of its asserts."""
    following = op.next_op if name else None
    # Of several parallel inserts, nothing tells which one is meant, so it guards them all.
    names = name, "scf.forall.in_parallel"
    while following is not None:
        if following.name in names and isinstance(following.prev_op, cf.AssertOp):
            return following
        following = following.next_op
    return None
