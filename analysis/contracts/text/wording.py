"""A condition over the arguments in words for people, and as Python over NumPy values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....dialects.check.syntax import NamedTerms, format_polynomial
from ....dialects.check.terms import (
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Term,
    any_of,
    apply,
    atoms_of,
    compound,
    of_atom,
    sides,
)
from ..formulas import ContractSignature, disjuncts, opposite, quantified, signed_width

_MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "==": "==", "!=": "!="}


def every_element(condition: Condition, signature: ContractSignature) -> Atom | None:
    """The element, if the condition says the same of each element of one argument."""
    limits, body = quantified(condition)
    if not limits:
        return None
    for atom in atoms_of(body):
        is_whole = atom.kind == "element" and atom.terms == [of_atom(each) for each in limits]
        if is_whole and list(limits.values()) == signature.shape(atom.subject):
            uses = sum(each in limits for each in atoms_of(body))
            if uses == len(limits) * sum(each == atom for each in atoms_of(body)):
                return atom
    return None


def safe_to_evaluate(condition: Condition, signature: ContractSignature) -> Condition:
    """The condition, made true where it would read an element or a size that does not exist.

    An earlier check has failed by then, so the contract as a whole stays the same.
    """
    limits, body = quantified(condition)
    missing: list[Condition] = []
    reads = {a for each in limits.values() for a in each.atoms()} | set(atoms_of(body))
    for atom in sorted(reads, key=lambda each: (each.height, each)):
        if atom.kind == "dim" and signature.is_unranked(atom.subject):
            missing.append(compound("rank", atom.subject) <= atom.terms[0])
        elif atom.kind == "element":
            for index, size in zip(atom.terms, signature.shape(atom.subject), strict=True):
                if index.atom is None or limits.get(index.atom) != size:
                    missing += disjuncts(opposite(index.is_index_of(size)))
    if not limits:
        return any_of([*missing, body])
    inner = [each for each in missing if any(atom in limits for atom in atoms_of(each))]
    outer = [each for each in missing if each not in inner]
    inner = [each for each in inner if not _shorten_a_limit(limits, each)]
    return any_of([*outer, ForAll(tuple(limits.values()), any_of([*inner, body]))])


def _shorten_a_limit(limits: dict[Atom, Term], excuse: Condition) -> bool:
    """Stop a counter where `excuse` starts to hold for good, and say whether that was possible.

    Else a loop bound of 2^40 over a small array would take days to count through.
    """
    if isinstance(excuse, Compare) and excuse.relation == ">=":
        for counter, limit in limits.items():
            step = dict(excuse.term.summands).get((counter,), 0)
            end = of_atom(counter) * step - excuse.term
            if step > 0 and not any(a in limits or a.kind == "element" for a in end.atoms()):
                limits[counter] = apply("min", limit, (end + step - 1) // step)
                return True
    return False


def as_text(condition: Condition, signature: ContractSignature) -> str:
    """Such as `dim(%arg0, 1) <= 512`."""
    return Words(signature).condition(condition)


def as_python(condition: Condition, signature: ContractSignature) -> str:
    """Such as `arg0.shape[1] <= 512`. No NumPy integer takes part in arithmetic, which wraps."""
    return _Python(signature).condition(safe_to_evaluate(condition, signature))


def shown_values(condition: Condition, signature: ContractSignature) -> tuple[str, NamedTerms]:
    """What a failure of the condition shows, such as `%n is {v0}, need <= 512`, and the values."""
    words, values = Words(signature), dict[Term, str]()

    def slot(value: Term) -> str:
        if value.constant is not None:
            return str(value.constant)
        return "{" + values.setdefault(value, f"v{len(values)}") + "}"

    def stated(atom: Atom) -> str:
        name = words.read(atom)
        if atom.kind == "element":
            name = f"{signature.names[atom.subject]}[{', '.join(map(slot, atom.terms))}]"
        if not words.is_flag(atom):
            return f"{name} is {slot(of_atom(atom))}"
        # Each alternative has failed, so a flag that is one of them has the other value.
        for is_set in (False, True):
            if words.flag(atom, not is_set) in map(words.condition, disjuncts(body)):
                return f"{name} is {str(is_set).lower()}"
        return f"{name} is {slot(-of_atom(atom))}"

    body = quantified(condition)[1]
    leaves = [a for a in dict.fromkeys(atoms_of(body)) if a.subject >= 0 and a.kind != "counter"]
    subject, need = None, ""
    if isinstance(body, Compare):
        left, relation, right = oriented(body)
        subject, need = left.atom, f"{relation} {words.term(right)}"
        if right.constant is None and subject in leaves:
            need += f", which is {slot(right)}"
    elif isinstance(body, AllOf) and (bounds := _range(body.parts)):
        subject, need = bounds[1].atom, f"{slot(bounds[0])}..{slot(bounds[2])}"
    if subject is not None and subject in leaves and not words.is_flag(subject):
        detail = f"{stated(subject)}, need {need}"
    elif len(leaves) == 1 and words.is_flag(leaves[0]):
        detail = stated(leaves[0])
    elif leaves:
        detail = f"{' and '.join(map(stated, leaves))}, need {words.condition(body)}"
    else:
        detail = ""
    return detail, tuple((name, value) for value, name in values.items())


def values_as_python(condition: Condition, values: NamedTerms, signature: ContractSignature) -> str:
    """An expression for the list of these values, at the first position that breaks `condition`."""
    python, (limits, _) = _Python(signature), quantified(condition)
    listed = f"[{', '.join(python.term(value) for _, value in values)}]"
    if not limits:
        return listed
    limits, body = quantified(disjuncts(safe_to_evaluate(condition, signature))[-1])
    loops = (f"for k{each.subject} in range({python.term(end)})" for each, end in limits.items())
    return f"next({listed} {' '.join(loops)} if not ({python.condition(body)}))"


@dataclass(frozen=True)
class Words:
    signature: ContractSignature
    whole: Atom | None = None
    """The element that stands for each one of its argument."""

    def condition(self, condition: Condition) -> str:
        match condition:
            case Compare():
                return self.comparison(condition)
            case AllOf(parts) if (bounds := _range(parts)) is not None:
                return self.range(*bounds)
            case AllOf(parts):
                return " and ".join(map(self.part, parts)) or self.truth(True)
            case AnyOf(parts):
                return " or ".join(map(self.part, parts)) or self.truth(False)
            case ForAll(limits, body):
                if (element := every_element(condition, self.signature)) is not None:
                    return self.for_elements(element, body)
                return self.for_counters(list(map(self.term, limits)), self.condition(body))

    def truth(self, holds: bool) -> str:
        return "true" if holds else "false: it fails on every input"

    def part(self, part: Condition) -> str:
        is_compound = isinstance(part, AllOf | AnyOf) and not _range(part.parts)
        return f"({self.condition(part)})" if is_compound else self.condition(part)

    def range(self, low: Term, value: Term, high: Term) -> str:
        return f"{self.term(value)} in {self.term(low)}..{self.term(high)}"

    def for_elements(self, element: Atom, body: Condition) -> str:
        name = self.signature.names[element.subject]
        text = replace(self, whole=element).condition(body)
        if text.startswith("x ") and sum(atom == element for atom in atoms_of(body)) <= 2:
            is_single = isinstance(body, Compare) or (
                isinstance(body, AllOf) and _range(body.parts)
            )
            if is_single and " x" not in text:
                return f"every element of {name}{text[1:]}"
        return f"for every element x of {name}: {text}"

    def for_counters(self, limits: Sequence[str], body: str) -> str:
        ranges = ", ".join(f"k{number} < {limit}" for number, limit in enumerate(limits))
        return f"for all {ranges}: {body}"

    def is_flag(self, atom: Atom) -> bool:
        is_value = atom.kind in ("value", "element")
        return is_value and signed_width(self.signature.types[atom.subject]) == 1

    def comparison(self, comparison: Compare) -> str:
        leaves = {atom for atom in comparison.term.atoms() if self.is_flag(atom)}
        for flag in leaves:
            if comparison in (
                of_atom(flag) < 0,
                of_atom(flag).differs(0),
                of_atom(flag).equals(-1),
            ):
                return self.flag(flag, True)
            if comparison in (of_atom(flag) >= 0, of_atom(flag).equals(0)):
                return self.flag(flag, False)
        left, relation, right = oriented(comparison)
        return f"{self.term(left)} {relation} {self.term(right)}"

    def flag(self, atom: Atom, is_set: bool) -> str:
        return f"{self.read(atom)} is {'true' if is_set else 'false'}"

    def term(self, polynomial: Term) -> str:
        is_alone = polynomial.atom is not None
        return format_polynomial(polynomial, lambda atoms: [self.atom(a, is_alone) for a in atoms])

    def atom(self, atom: Atom, is_alone: bool) -> str:
        if atom.kind in ("floordiv", "mod"):
            dividend, divisor = atom.terms
            right = self.divisor(divisor)
            text = f"{self.factor(dividend)} {self.division(atom.kind)} {right}"
            return text if is_alone else f"({text})"
        if atom.kind in ("min", "max"):
            return f"{atom.kind}({', '.join(map(self.term, atom.terms))})"
        return f"k{atom.subject}" if atom.kind == "counter" else self.number(atom)

    def factor(self, polynomial: Term) -> str:
        is_plain = polynomial.atom is not None and polynomial.atom.kind not in ("floordiv", "mod")
        text = self.term(polynomial)
        return text if is_plain or text.isdigit() else f"({text})"

    def divisor(self, divisor: Term) -> str:
        is_positive = (divisor - 1).is_never_negative or (
            divisor.is_never_negative
            and self.signature.least_size > 0
            and all(atom.kind == "dim" for atom in divisor.atoms())
        )
        return self.factor(divisor) if is_positive else f"max({self.term(divisor)}, 1)"

    def division(self, kind: str) -> str:
        return kind

    def number(self, atom: Atom) -> str:
        return self.read(atom)

    def read(self, atom: Atom) -> str:
        name, inside = self.signature.names[atom.subject], list(map(self.term, atom.terms))
        if atom.kind == "element":
            return "x" if atom == self.whole else f"{name}[{', '.join(inside)}]"
        return name if atom.kind == "value" else f"{atom.kind}({', '.join([name, *inside])})"


@dataclass(frozen=True)
class _Python(Words):
    is_wide: bool = False
    """Whether the whole argument takes part in arithmetic, and so needs Python's integers."""

    def condition(self, condition: Condition) -> str:
        if self.whole is not None and isinstance(condition, AllOf | AnyOf):
            joiner = " & " if isinstance(condition, AllOf) else " | "
            return joiner.join(f"({self.condition(part)})" for part in condition.parts)
        return super().condition(condition)

    def truth(self, holds: bool) -> str:
        return str(holds)

    def range(self, low: Term, value: Term, high: Term) -> str:
        return " <= ".join(map(self.term, (low, value, high)))

    def for_elements(self, element: Atom, body: Condition) -> str:
        if any(
            atom.kind in ("floordiv", "mod", "min", "max") and element in of_atom(atom).atoms()
            for atom in atoms_of(body)
            if atom.kind != "mod" or atom.terms[1].constant is None
        ):
            limits = list(map(self.term, self.signature.shape(element.subject)))
            return self.for_counters(limits, self.condition(body))
        return f"np.all({replace(self, whole=element).condition(body)})"

    def for_counters(self, limits: Sequence[str], body: str) -> str:
        loops = (f"for k{number} in range({limit})" for number, limit in enumerate(limits))
        return f"all({body} {' '.join(loops)})"

    def comparison(self, comparison: Compare) -> str:
        left, _, right = oriented(comparison)
        is_bare = left.atom == self.whole and self.whole not in set(right.atoms())
        return Words.comparison(replace(self, is_wide=not is_bare), comparison)

    def flag(self, atom: Atom, is_set: bool) -> str:
        return f"{self.read(atom)} == {is_set}"

    def divisor(self, divisor: Term) -> str:
        return self.factor(divisor) if divisor.constant else f"max({self.term(divisor)}, 1)"

    def division(self, kind: str) -> str:
        return "%" if kind == "mod" else "//"

    def number(self, atom: Atom) -> str:
        if atom.kind in ("dim", "rank"):
            return self.read(atom)
        if atom != self.whole:
            number = f"int({self.read(atom)})"
        elif self.is_wide or self.is_flag(atom):
            number = f"{self.read(atom)}.astype(object)"
        else:
            number = self.read(atom)
        # Read as signed, a set bit is -1.
        return f"(-{number})" if self.is_flag(atom) else number

    def read(self, atom: Atom) -> str:
        name, inside = f"arg{atom.subject}", ", ".join(map(self.term, atom.terms))
        if atom.kind in ("dim", "rank"):
            return f"{name}.shape[{inside}]" if atom.kind == "dim" else f"{name}.ndim"
        return f"{name}[{inside}]" if inside and atom != self.whole else name


def _subjects(polynomial: Term) -> Iterator[Atom]:
    """The atoms that could stand alone on one side, the most telling first."""
    singles = [key[0] for key, scale in polynomial.summands if len(key) == 1 and abs(scale) == 1]
    order = ("element", "value", "dim", "rank")
    for kind in order:
        yield from (atom for atom in reversed(singles) if atom.kind == kind)


def oriented(comparison: Compare) -> tuple[Term, str, Term]:
    """The comparison as people write it: what it constrains on the left, and constants right."""
    difference, relation = comparison.term, comparison.relation.replace("<>", "!=")
    constant = dict(difference.summands).get((), 0)
    left, right = sides(difference - constant)
    subject = next(_subjects(difference), None)
    is_right = left.constant is not None or (
        subject is not None and right.atom == subject and right.constant is None
    )
    if is_right:
        left, relation, right = right, _MIRRORED[relation], left + constant
    else:
        right -= constant
    margin = dict(right.summands).get((), 0)
    if right.constant is None and (relation, margin) in ((">=", 1), ("<=", -1)):
        return left, relation[0], right - margin
    return left, relation, right


def bound_of(comparison: Condition) -> tuple[Term, str, Term] | None:
    """`value`, `>=` or `<=`, and the bound, for an inequality."""
    if not isinstance(comparison, Compare) or comparison.relation != ">=":
        return None
    value, relation, bound = oriented(comparison)
    if len(relation) == 1:
        return value, f"{relation}=", bound + (1 if relation == ">" else -1)
    return value, relation, bound


def _range(parts: Sequence[Condition]) -> tuple[Term, Term, Term] | None:
    """The least value, the term and the greatest value, if the two parts bound one term."""
    match list(map(bound_of, parts)):
        case [(value, ">=", low), (other, "<=", high)] if value == other:
            return low, value, high
        case _:
            return None
