"""`check-at-entry`: test a function's contract before it does any work, in place of its checks."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    IntAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import PassFailedException
from xdsl.utils.hints import isa

from ..analysis.contracts import CheckSource, Contract, derive_contract
from ..analysis.contracts.text.wording import safe_to_evaluate, shown_values
from ..dialects.check import KINDS, TRUE, Condition, Requirement, RequireOp, all_of
from ..dialects.check.terms import map_terms, renumber, subjects
from ..semantics.functions import Function, callee_name, function_of
from .insert_checks import insert_checks, validate_kinds, warn_of

_STATED_CONDITION = re.compile(r" \(@\S+ requires .*\)$")
"""What this pass has added to a reason, in a callee or in an earlier run."""


def check_at_entry(
    module: Operation, entries: Collection[str] = (), skip: Collection[str] = ()
) -> None:
    """Insert checks, and give each of `entries` its contract; by default, each public function."""
    found = (function_of(op) for op in module.walk() if op.regions)
    functions = [each for each in found if each is not None and not each.is_declaration]
    if missing := set(entries) - {function.name for function in functions}:
        raise ValueError(f"there is no function @{min(missing)} with a body")
    unchecked = insert_checks(module, skip)
    uses: dict[str, list[Operation]] = {}
    for op in module.walk():
        for attribute in (*op.properties.values(), *op.attributes.values()):
            for name in _symbols_in(attribute):
                uses.setdefault(name, []).append(op)
    private: dict[str, list[Function]] = {}
    for function in functions:
        if not function.is_public:
            private.setdefault(function.name, []).append(function)
    for function in functions:
        is_entry = function.name in entries if entries else function.is_public
        if not is_entry:
            continue
        # The checks go for good, so the contract must hold for empty inputs too.
        contract = derive_contract(function.op, unchecked, skip=skip, least_size=0, is_native=True)
        _replace_checks(contract, function, _covered_functions(contract, private, uses))
    warn_of(unchecked)


def _symbols_in(attribute: Attribute) -> Iterator[str]:
    if isinstance(attribute, SymbolRefAttr):
        yield from (name.data for name in (attribute.root_reference, *attribute.nested_references))
    elif isa(attribute, ArrayAttr):
        yield from (name for each in attribute for name in _symbols_in(each))


def _covered_functions(
    contract: Contract, private: dict[str, list[Function]], uses: dict[str, list[Operation]]
) -> list[Operation]:
    """The contract's function, and the private ones that run only by calls that it followed."""
    covered, calls = [contract.function], set[Operation]()
    seen = {contract.function}
    for caller in covered:
        followed = [op for op in caller.walk() if op in contract.followed_calls]
        calls.update(followed)
        for name in dict.fromkeys(filter(None, map(callee_name, followed))):
            namesakes = private.get(name, [])
            # Nested modules may each have a function of this name, and uses go by name alone.
            if len(namesakes) != 1 or not calls.issuperset(uses[name]):
                continue
            if namesakes[0].op not in seen:
                seen.add(namesakes[0].op)
                covered.append(namesakes[0].op)
    return covered


def _replace_checks(contract: Contract, entry: Function, covered: list[Operation]) -> None:
    checks: list[RequireOp] = []
    for condition in contract.conditions:
        # A lowered check keeps only its reason, so that states the condition too.
        source, needs = condition.sources[0], f" (@{contract.name} requires {condition.text})"
        reason = _STATED_CONDITION.sub("", source.reason) + needs
        checks.append(_check(contract, condition.formula, reason, source))
    if (fits := all_of(contract.size_limits)) is not TRUE:
        source = CheckSource.of(contract.function)
        checks.append(_check(contract, fits, "the sizes are too large for any memory", source))
    for op in [op for function in covered for op in function.walk() if op in contract.implied]:
        Rewriter.erase_op(op)
    Rewriter.insert_op(checks, InsertPoint.at_start(entry.body.blocks[0]))


def _check(contract: Contract, condition: Condition, reason: str, source: CheckSource) -> RequireOp:
    detail, values = shown_values(condition, contract.signature)
    condition = safe_to_evaluate(condition, contract.signature)
    kind = source.kind if source.kind in KINDS else "shape"
    used = subjects(Requirement(condition, kind, reason, detail, values).atoms())
    numbers = {old: new for new, old in enumerate(used)}
    requirement = Requirement(
        map_terms(condition, lambda each: renumber(each, numbers)),
        kind,
        reason,
        detail,
        tuple((name, renumber(value, numbers)) for name, value in values),
    )
    about: dict[str, Attribute] = {"op": StringAttr(source.op_name)}
    if (at := source.position) is not None:
        about["at"] = FileLineColLoc(StringAttr(at.file), IntAttr(at.line), IntAttr(at.column))
    arguments = contract.function.regions[0].blocks[0].args
    return RequireOp.create(
        operands=[arguments[number] for number in used],
        properties=requirement.properties | about,
        location=source.check.location,
    )


@dataclass(frozen=True)
class CheckAtEntryPass(ModulePass):
    """Put each function's contract at its top, and erase the checks and asserts that it implies."""

    name = "check-at-entry"

    entry: tuple[str, ...] = ()
    """The functions; by default, the public ones."""
    skip: tuple[str, ...] = ()
    """Kinds of check to leave out."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        names = {name.removeprefix("@") for name in self.entry}
        try:
            validate_kinds(self.skip)
            check_at_entry(op, names, self.skip)
        except ValueError as error:
            raise PassFailedException(str(error)) from None
