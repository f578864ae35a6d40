"""`check-at-entry`: test a function's contract before it does any work, in place of its checks."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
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

from ..analysis.contracts import Contract, Source, derive_contract
from ..analysis.contracts.text.wording import safe_to_evaluate, shown_values
from ..dialects.check import KINDS, TRUE, Condition, Requirement, RequireOp, all_of
from ..dialects.check.terms import map_terms, renumber, subjects
from .insert_checks import insert_checks, validate_kinds, warn_of

_STATED_CONDITION = re.compile(r" \(@\S+ requires .*\)$")
"""What this pass has added to a reason, in a callee or in an earlier run."""


def check_at_entry(
    module: Operation, entries: Collection[str] = (), skip: Collection[str] = ()
) -> None:
    """Insert checks, and give each of `entries` its contract; by default, each public function."""
    functions = [
        op for op in module.walk() if isinstance(op, func.FuncOp) and not op.is_declaration
    ]
    if missing := set(entries) - {function.sym_name.data for function in functions}:
        raise ValueError(f"there is no function @{min(missing)} with a body")
    unchecked = insert_checks(module, skip)
    uses: dict[str, list[Operation]] = {}
    for op in module.walk():
        for attribute in (*op.properties.values(), *op.attributes.values()):
            for name in _symbols_in(attribute):
                uses.setdefault(name, []).append(op)
    for function in functions:
        if function.sym_name.data in entries if entries else _is_public(function):
            # The checks go for good, so the contract must hold for empty inputs too.
            contract = derive_contract(function, unchecked, skip=skip, least_size=0, is_native=True)
            _replace_checks(contract, _covered_functions(contract, functions, uses))
    warn_of(unchecked)


def _is_public(function: func.FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data == "public"


def _symbols_in(attribute: Attribute) -> Iterator[str]:
    if isinstance(attribute, SymbolRefAttr):
        yield from (name.data for name in (attribute.root_reference, *attribute.nested_references))
    elif isa(attribute, ArrayAttr):
        yield from (name for each in attribute for name in _symbols_in(each))


def _covered_functions(
    contract: Contract, functions: list[func.FuncOp], uses: dict[str, list[Operation]]
) -> list[func.FuncOp]:
    """The contract's function, and the private ones that run only by calls that it followed."""
    covered, calls = [contract.function], set[Operation]()
    for caller in covered:
        calls.update(op for op in caller.walk() if op in contract.followed_calls)
        for callee in functions:
            users = uses.get(callee.sym_name.data)
            if (
                users
                and calls.issuperset(users)
                and not _is_public(callee)
                and callee not in covered
            ):
                covered.append(callee)
    return covered


def _replace_checks(contract: Contract, covered: list[func.FuncOp]) -> None:
    checks: list[RequireOp] = []
    for condition in contract.conditions:
        # A lowered check keeps only its reason, so that states the condition too.
        source, needs = condition.sources[0], f" (@{contract.name} requires {condition.text})"
        reason = _STATED_CONDITION.sub("", source.reason) + needs
        checks.append(_check(contract, condition.formula, reason, source))
    if (fits := all_of(contract.size_limits)) is not TRUE:
        source = Source.of(contract.function)
        checks.append(_check(contract, fits, "the sizes are too large for any memory", source))
    for op in [op for function in covered for op in function.walk() if op in contract.implied]:
        Rewriter.erase_op(op)
    Rewriter.insert_op(checks, InsertPoint.at_start(contract.function.body.blocks[0]))


def _check(contract: Contract, condition: Condition, reason: str, source: Source) -> RequireOp:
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
    return RequireOp.create(
        operands=[contract.function.args[number] for number in used],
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
