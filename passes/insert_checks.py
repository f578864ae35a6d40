"""`insert-checks`: put a `check.require` before each op, for each condition of its rule."""

import logging
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, IntegerAttr, ModuleOp, StringAttr, i64
from xdsl.ir import Attribute, Block, Operation
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ..analysis.garbage_collection import collector_paused
from ..diagnostics.once import is_first_warning
from ..diagnostics.positions import position_of
from ..diagnostics.render import printable
from ..dialects.check import KINDS, RequireOp
from ..dialects.check.ops import unmasked
from ..dialects.mlir.scf import InParallelOp
from ..dialects.mlir.structured import structured
from ..dialects.names import name_of, stands_for
from ..semantics.expansions import expansion_of
from ..semantics.functions import NotProgram, function_of
from ..semantics.table import rule_of
from ..verifiers import requirements_of
from ..verifiers.runtime import Requirements
from .code_motion import protect_checks
from .expand import expand, refusal_of

Unchecked = list[tuple[Operation, str]]
"""Each op that no rule covers, or covers in part, with what is missing."""

_string = cache(StringAttr)


def validate_kinds(kinds: Iterable[str]) -> None:
    """Raise `ValueError` for a word that names no kind of check."""
    for kind in kinds:
        if kind not in KINDS:
            raise ValueError(f"'{kind}' is no kind of check; the kinds are {', '.join(KINDS)}")


@collector_paused()
def insert_checks(root: Operation, skip: Collection[str] = ()) -> Unchecked:
    """Add the checks that are not there yet, but none of a kind in `skip`."""
    validate_kinds(skip)
    unchecked: Unchecked = []
    blocks = [block for region in root.regions for block in region.blocks]
    for block in blocks:
        _check_block(block, skip, unchecked)
        for op in block.ops:
            if op.regions and not isinstance(op, InParallelOp) and not _hides_body(op):
                blocks += (inner for region in op.regions for inner in region.blocks)
    return unchecked


def expand_with_checks(root: Operation, skip: Collection[str] = ()) -> None:
    """Expand the ops under `root`. What one demands beyond its expansion stays, as checks."""

    def insert_own_checks(op: Operation) -> None:
        if (requirements := requirements_of(op)) is not None:
            _insert(requirements, op, op, None, (), skip)

    expand(root, insert_own_checks)


def _hides_body(op: Operation) -> bool:
    """Whether no check can stand in the op's regions."""
    view = structured(op)
    return op.name == "vector.mask" or (view is not None and not view.body_is_written)


def _check_block(block: Block, skip: Collection[str], unchecked: Unchecked) -> None:
    present: dict[str, set[Hashable]] = {}
    for op in block.ops:
        if isinstance(op, RequireOp):
            key = op.requirement, tuple(op.operands), op.nested
            present.setdefault(op.op_name.data, set()).add(key)
        elif isinstance(op, InParallelOp):
            for number, inner in enumerate(op.regions[0].ops):
                known = present.get(name_of(inner), ())
                _check_op(inner, op, IntegerAttr(number, i64), known, skip, unchecked)
        else:
            checked = unmasked(op)
            _check_op(checked, op, None, present.pop(name_of(checked), ()), skip, unchecked)


def _check_op(
    op: Operation,
    before: Operation,
    nested: Attribute | None,
    present: Collection[Hashable],
    skip: Collection[str],
    unchecked: Unchecked,
) -> None:
    requirements = requirements_of(op)
    if requirements is None and rule_of(op, NotProgram):
        return
    if requirements is not None:
        unchecked += ((op, gap) for gap in requirements.gaps)
        _insert(requirements, op, before, nested, present, skip)
    if (refusal := refusal_of(op)) is not None:
        if requirements is None:
            unchecked.append((op, refusal))
    elif expansion_of(op):
        # Checks that are there already come from an earlier run of this pass.
        if not present and before is op and not _is_structure(op):
            unchecked += ((op, gap) for gap in _check_expansion(op, skip))
    elif requirements is None and not (_is_structure(op) or _is_our_cast(op)):
        unchecked.append((op, "no rule"))


def _is_our_cast(op: Operation) -> bool:
    """Whether an expansion made it to give a value another type, which cannot fail."""
    return op.name == "builtin.unrealized_conversion_cast" and stands_for(op) is not None


def _is_structure(op: Operation) -> bool:
    """Whether it is a function, or ends a region whose owner says what that means."""
    parent = op.parent_op()
    if function_of(op) is not None or op.successors:
        return function_of(op) is not None or expansion_of(op) is not None
    if parent is None or op.next_op is not None or op.results:
        return False
    function = function_of(parent)
    return function.is_return(op) if function else expansion_of(parent) is not None


def _check_expansion(op: Operation, skip: Collection[str]) -> list[str]:
    from .expansion_checks import checks_before

    def insert(root: Operation) -> list[str]:
        return [gap for _, gap in insert_checks(root, skip)]

    return checks_before(op, insert)


def _insert(
    requirements: Requirements,
    op: Operation,
    before: Operation,
    nested: Attribute | None,
    present: Collection[Hashable],
    skip: Collection[str],
) -> None:
    if not requirements.checks:
        return
    about: dict[str, Attribute] = {"op": _string(name_of(op))}
    if nested is not None:
        about["nested"] = nested
    if position := position_of(op):
        line, column = IntAttr(position.line), IntAttr(position.column)
        about["at"] = FileLineColLoc(_string(position.file), line, column)
    assert before.parent is not None
    checks = requirements.with_operands()
    # A rule may read a value that the program does not compute, such as vscale.
    for operand in (operand for _, operands in checks for operand in operands):
        if isinstance(operand.owner, Operation) and operand.owner.parent is None:
            before.parent.insert_op_before(operand.owner, before)
    for check, operands in checks:
        if check.kind not in skip and not (present and (check, tuple(operands), nested) in present):
            properties = check.properties | about
            new = RequireOp.create(operands=operands, properties=properties, location=op.location)
            before.parent.insert_op_before(new, before)


def summarize(unchecked: Unchecked) -> list[str]:
    """One entry for each op name, such as `tosa.add (no rule, 3 times)`."""
    counts = Counter(name_of(op) for op in {op for op, _ in unchecked})
    gaps: dict[str, dict[str, None]] = {}
    for op, gap in unchecked:
        gaps.setdefault(name_of(op), {})[gap] = None
    return [
        f"{name} ({'; '.join(each)}{f', {counts[name]} times' if counts[name] > 1 else ''})"
        for name, each in gaps.items()
    ]


def warn_of(unchecked: Unchecked) -> None:
    """Log one line that names the ops."""
    new = set(filter(is_first_warning, {name_of(op) for op, _ in unchecked}))
    if unchecked := [(op, gap) for op, gap in unchecked if name_of(op) in new]:
        logger = logging.getLogger("xdsl_verify")
        logger.warning("warning: not checked: %s", printable(", ".join(summarize(unchecked))))


@dataclass(frozen=True)
class InsertChecksPass(ModulePass):
    """Insert run-time checks as ops of the `check` dialect."""

    name = "insert-checks"

    skip: tuple[str, ...] = ()
    """Kinds of check to leave out."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        try:
            validate_kinds(self.skip)
        except ValueError as error:
            raise PassFailedException(str(error)) from None
        protect_checks()
        warn_of(insert_checks(op, self.skip))
