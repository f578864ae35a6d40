"""A function's contract: the weakest conditions on its arguments under which no check fails."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from types import CodeType
from typing import Any

import numpy as np
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Operation

from ...diagnostics import Position, position_of
from ...diagnostics.assert_messages import AssertMessage
from ...diagnostics.positions import position_in, source_name_of
from ...dialects.check import RequireOp
from ...dialects.check.ranges import Range, wrapped
from ...dialects.check.terms import FALSE, Atom, Condition, atoms_of
from ...dialects.names import name_of
from ...dialects.types import element_type_of, is_memref, is_tensor, shape_of, width_of
from ...semantics.functions import Function, function_of
from ..garbage_collection import collector_paused
from .formulas import ContractSignature, within
from .sampling import Sampler
from .simplify.merging import merged
from .simplify.quantifiers import Statement
from .simplify.size_limits import traced
from .solver import FormulaSolver
from .symbolic.tracing import Obligation, Tracer
from .text.wording import as_python, as_text, shown_values, values_as_python


@dataclass(frozen=True)
class CheckSource:
    """An op that asks for something, and what it says when it fails."""

    op_name: str
    position: Position | None
    reason: str
    kind: str
    """The kind of its check, "assert", or "" if it has none."""
    check: Operation = field(compare=False, repr=False)
    """The `check.require` or `cf.assert`, or else the op itself."""

    @staticmethod
    def of(check: Operation) -> "CheckSource":
        if isinstance(check, RequireOp):
            position = position_in(check.at) if check.at else position_of(check)
            return CheckSource(
                check.op_name.data, position, check.reason.data, check.kind.data, check
            )
        text = getattr(check.properties.get("msg"), "data", None)
        if check.name != "cf.assert" or not isinstance(text, str):
            return CheckSource(name_of(check), position_of(check), "", "", check)
        if (lowered := AssertMessage.read(text)) is None:
            return CheckSource(name_of(check), position_of(check), text, "assert", check)
        position = lowered.position or position_of(check)
        return CheckSource(lowered.op_name or check.name, position, lowered.reason, "assert", check)


@dataclass(frozen=True)
class Precondition:
    """One condition of a contract. An input that breaks it fails."""

    text: str
    """Such as `dim(%arg0, 1) <= 512`."""
    python: str
    """An expression over `np`, and `arg0`, `arg1` and so on as NumPy values."""
    sources: tuple[CheckSource, ...]
    formula: Condition = field(repr=False)
    signature: ContractSignature = field(repr=False)

    def holds(self, *arguments: Any) -> bool:
        return bool(_evaluate(self.python, self.signature, arguments))

    def failure(self, *arguments: Any) -> str:
        """How arguments that break it do so, such as `dim(%arg0, 1) is 600, need <= 512`."""
        detail, values = shown_values(self.formula, self.signature)
        listed = values_as_python(self.formula, values, self.signature)
        numbers = _evaluate(listed, self.signature, arguments)
        return detail.format_map({name: n for (name, _), n in zip(values, numbers, strict=True)})

    @property
    def reads_memory(self) -> bool:
        """Whether it speaks of what a memref holds when the function starts."""
        elements = (atom for atom in atoms_of(self.formula) if atom.kind == "element")
        return any(is_memref(self.signature.types[atom.subject]) for atom in elements)


def _evaluate(expression: str, signature: ContractSignature, arguments: Sequence[Any]) -> Any:
    """The expression is ours: it holds numbers and operators, and no text from outside."""
    rows = enumerate(zip(arguments, signature.types, strict=True))
    names = {f"arg{number}": _as_array(value, type) for number, (value, type) in rows}
    return eval(_compiled(expression), {"np": np, **names})


def _as_array(value: Any, type: Attribute) -> Any:
    """An argument as the function sees it: as an `i8`, 255 is -1."""
    if (width := width_of(type)) is not None:
        return np.asarray(bool(value) if width == 1 else wrapped(int(value), width))
    return np.asarray(value)


def _require_covered(arguments: Sequence[Any], signature: ContractSignature) -> None:
    """Refuse arguments of which a contract says nothing, rather than let them meet it."""
    if len(arguments) != (count := len(signature.types)):
        raise ValueError(f"wrong number of arguments: got {len(arguments)}, expected {count}")
    for name, type, value in zip(signature.names, signature.types, arguments, strict=True):
        if not (is_tensor(type) or is_memref(type)):
            continue
        given, shape = np.shape(value), shape_of(type)
        if shape is None:
            shape = (-1,) * len(given)
        elif isinstance(element_type_of(type), VectorType):
            given = given[: len(shape)]
        rows = list(zip(shape, given, strict=False))
        if len(shape) != len(given) or any(0 <= static != size for static, size in rows):
            raise ValueError(f"{name} has shape {given}, which does not fit {type}")
        if any(static < 0 and size < signature.least_size for static, size in rows):
            raise ValueError(
                f"{name} has shape {given}, and this contract covers only dynamic sizes of at "
                f"least {signature.least_size}; ask for one with least_size=0"
            )


@lru_cache(maxsize=256)
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<condition>", "eval")


@dataclass(frozen=True)
class OpenCheck:
    """Something that may fail on an input that meets the conditions."""

    source: CheckSource
    why: str
    obligation: Obligation | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Contract:
    """An input that breaks a condition fails. One that meets all can fail only at an open check.

    That holds where each dynamic size is at least `signature.least_size`, and every tensor fits
    in memory.
    """

    function: Operation = field(repr=False)
    signature: ContractSignature
    conditions: tuple[Precondition, ...]
    open: tuple[OpenCheck, ...]
    takes_arguments_apart: bool
    """Whether it relies on a memref argument overlapping no other, and no global."""
    implied: frozenset[Operation] = field(repr=False, compare=False)
    """The checks and asserts that cannot fail once the conditions and `size_limits` hold."""
    followed_calls: frozenset[Operation] = field(repr=False, compare=False)
    """The calls whose callee the contract covers."""
    unknowns: Mapping[Atom, Range] = field(repr=False, compare=False)
    size_limits: tuple[Condition, ...] = field(repr=False, compare=False)
    """That sums and products of sizes do not overflow. It is so if all tensors fit in memory."""

    @property
    def name(self) -> str:
        return _as_function(self.function).name

    def broken_by(self, *arguments: Any) -> list[Precondition]:
        """The conditions that these arguments do not meet.

        Raises ValueError for arguments of which the contract says nothing, such as empty ones.
        """
        _require_covered(arguments, self.signature)
        return [each for each in self.conditions if not each.holds(*arguments)]

    def accepts(self, *arguments: Any) -> bool:
        return not self.broken_by(*arguments)

    def sampler(self) -> Sampler:
        """What draws the sizes and integers of inputs that meet the conditions."""
        return Sampler(self.signature, [each.formula for each in self.conditions])


def _as_function(op: Operation) -> Function:
    function = function_of(op)
    if function is None:
        raise ValueError(f"{name_of(op)} is no function")
    return function


def signature_of(function: Function, least_size: int) -> ContractSignature:
    names = [source_name_of(argument) for argument in function.args]
    named = [f"%arg{number}" if name == "%_" else name for number, name in enumerate(names)]
    if len(set(named)) < len(named):
        named = [f"%arg{number}" for number in range(len(named))]
    return ContractSignature(tuple(named), tuple(function.argument_types), least_size)


@collector_paused()
def derive_contract(
    function: Operation,
    unchecked: Iterable[tuple[Operation, str]] = (),
    *,
    skip: Collection[str] = (),
    least_size: int = 1,
    is_native: bool = False,
) -> Contract:
    """The contract of a function that holds its checks. `unchecked` is what `insert_checks` gave.

    `skip` also leaves out those kinds of fault that only the executor checks.
    With `is_native`, memref arguments may overlap and a loop's last step may wrap, as in compiled
    code, and each condition can stand in for the first of its sources.
    """
    if least_size < 0:
        raise ValueError(f"least_size must not be negative, and is {least_size}")
    entry = _as_function(function)
    signature = signature_of(entry, least_size)
    tracer, sizes = traced(
        partial(Tracer, entry, signature, dict(unchecked), skip, is_native=is_native)
    )
    solver = FormulaSolver(signature, tracer.unknowns)
    asked_by: dict[Condition, list[Operation]] = {}
    open = [OpenCheck(CheckSource.of(op), why) for op, why in tracer.trace.doubts.items()]
    statements: dict[tuple[Any, ...], Statement] = {}
    for obligation in tracer.trace.obligations:
        key = *obligation.limits.values(), obligation.condition
        if (statement := statements.get(key)) is None:
            statement = statements[key] = Statement(obligation.limits, obligation.condition, solver)
        for clause in statement.clauses:
            asked_by.setdefault(clause, []).extend(obligation.checks)
        if not statement.is_complete:
            unknown = max(statement.unknowns, key=tracer.unknown_guards.__contains__, default=None)
            why = "its condition is too involved" if unknown is None else tracer.explain(unknown)
            open += (OpenCheck(CheckSource.of(each), why, obligation) for each in obligation.checks)
    open = [
        each
        for each in open
        if FALSE not in solver.known and not is_settled(each.obligation, solver)
    ]
    needed = set(solver.known)
    asked_by = {clause: checks for clause, checks in asked_by.items() if clause in needed}
    conditions = [
        precondition(formula, checks, signature)
        for formula, checks in merged(asked_by, solver, keeps_blame=is_native)
    ]
    kept = sizes.kept_checks() | {each.source.check for each in open}
    return Contract(
        function,
        signature,
        tuple(conditions),
        tuple(open),
        tracer.memory.takes_arguments_apart,
        frozenset(tracer.trace.checks.keys() - kept),
        frozenset(tracer.trace.followed_calls - kept),
        tracer.unknowns,
        tuple(sizes.limits()),
    )


def is_settled(obligation: Obligation | None, solver: FormulaSolver) -> bool:
    """Whether what the solver knows proves it, whatever its unknowns are."""
    return obligation is not None and solver.implies(
        within(obligation.limits), obligation.condition
    )


def precondition(
    formula: Condition, checks: Sequence[Operation], signature: ContractSignature
) -> Precondition:
    sources = dict.fromkeys(map(CheckSource.of, checks))
    return Precondition(
        as_text(formula, signature),
        as_python(formula, signature),
        tuple(sources),
        formula,
        signature,
    )
