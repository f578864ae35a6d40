"""Replaces each op that has an `Expansion` by the simpler ops that define it.

The executor, contracts and `compare` do this to their own copy of a module, and then know only the
core of ops. The new ops keep the name and the position of the op that they stand for, so reports
speak of what the user wrote.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from xdsl.builder import Builder
from xdsl.dialects import func
from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr, ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ..analysis.garbage_collection import collector_paused
from ..diagnostics import Diagnostic, render_text
from ..dialects.names import name_of, name_of_class, standing_for, stands_for
from ..semantics.expansions import CannotExpand, ExpandsModule, expansion_of, replace_op
from ..semantics.external_calls import declare_externals
from ..semantics.functions import Function, callee_name, functions_in
from ..semantics.table import rule_of
from ..verifiers import verify

_DEEPEST = 50
"""An op may expand to itself on other types, so only the depth tells a cycle."""
_REFUSAL = "_xdsl_verify_refusal"
_FUNC_OPS = (func.FuncOp, func.CallOp)


class ExpansionError(Exception):
    """A mistake in an expansion. It says nothing about the program."""

    def __init__(self, op: Operation, problem: str) -> None:
        super().__init__(op, problem)
        message = f"the expansion of {name_of(op)} {problem}"
        self.diagnostic = Diagnostic.at(op, "bad-expansion", message)

    def __str__(self) -> str:
        return render_text(self.diagnostic)


def refusal_of(op: Operation) -> str | None:
    """Why the op's expansion has left it as it was."""
    return vars(op.location).get(_REFUSAL)


def needs_expanding(root: Operation) -> bool:
    """Whether `expand` would change anything, which spares a caller the copy if not."""
    for op in root.walk():
        if expansion_of(op) or rule_of(op, ExpandsModule):
            return True
        if isinstance(op, ModuleOp) and _other_functions(op):
            return True
    return False


@collector_paused()
def expand(root: Operation, before: Callable[[Operation], object] | None = None) -> None:
    """Expand all ops under `root`, in place. `before` sees each op just before it is replaced."""
    expander = Expander(before)
    is_rewritten = False
    for is_last in (False, True):
        is_rewritten = _rewrite_module(root, is_last=is_last)
        if is_rewritten or not is_last:
            for region in root.regions:
                expander.run([op for block in region.blocks for op in block.ops])
    for module in [op for op in root.walk() if isinstance(op, ModuleOp)]:
        _use_func_dialect(module)
        declare_externals(module)
    if expander.count or is_rewritten:
        for error in verify(root, allow_unregistered=True):
            # Only what stands for an op is ours to judge: a stage may have been let through.
            if error.op is not None and stands_for(error.op):
                raise ExpansionError(error.op, f"is malformed: {error.message}")


def _rewrite_module(root: Operation, *, is_last: bool) -> bool:
    """Apply each `ExpandsModule` whose turn it is, and say whether there was any."""
    one_of_each = {type(op): op for op in root.walk()}
    traits = {rule_of(op, ExpandsModule): op for op in one_of_each.values()}
    due = {trait: op for trait, op in traits.items() if trait and trait.is_last == is_last}
    for trait, op in due.items():
        try:
            trait.rewrite(root)
        except Exception as error:
            raise ExpansionError(op, f"raised {type(error).__name__}: {error}") from error
    return bool(due)


@dataclass(frozen=True)
class _Origin:
    """The op of the user's from which an op was made, and the ops on the way from it."""

    location: LocationAttr
    chain: tuple[str, ...]


class Expander:
    """Expands ops, and then those that their expansions made."""

    def __init__(self, before: Callable[[Operation], object] | None = None) -> None:
        self._before = before
        self._origins: dict[Operation, _Origin] = {}
        self.count = 0

    def run(self, ops: Sequence[Operation]) -> None:
        """Expand these ops, and all that is in them."""
        # A stack, so that users go before their operands, and an op before what is in its regions.
        pending = list(ops)
        while pending:
            op = pending.pop()
            if op.parent is None:
                continue  # An expansion has erased it.
            made = self._expand(op)
            if made is not None:
                pending += made
                continue
            if (origin := self._origins.pop(op, None)) is not None:
                self._place(op, origin)
            for region in op.regions:
                for block in region.blocks:
                    pending += block.ops

    def _place(self, op: Operation, origin: _Origin) -> None:
        reason = refusal_of(op)
        op.location = origin.location
        if reason is not None:
            refuse(op, reason)

    def _expand(self, op: Operation) -> list[Operation] | None:
        """The ops that now stand where `op` stood, or None if it stays."""
        expansion = expansion_of(op)
        if expansion is None or refusal_of(op) is not None:
            return None
        origin = self._origin_of(op)
        written = set(op.walk())
        previous = op.prev_op
        try:
            values = expansion.expand(op, Builder(InsertPoint.before(op)))
        except CannotExpand as refusal:
            for made in reversed(_ops_between(previous, op)):
                Rewriter.erase_op(made, safe_erase=False)
            refuse(op, str(refusal))
            return None
        except Exception as error:
            op.location = origin.location
            raise ExpansionError(op, f"raised {type(error).__name__}: {error}") from error
        made = _ops_between(previous, op)
        for inner in (inner for each in made for inner in each.walk()):
            is_new = inner.location is UNKNOWN_LOC or inner.location is op.location
            if is_new and inner not in written:
                self._origins[inner] = origin
        op.location = origin.location
        if self._before is not None:
            # What `before` adds belongs ahead of the expansion, so the op goes there first.
            if made:
                op.detach()
                Rewriter.insert_op(op, InsertPoint.before(made[0]))
            self._before(op)
        _replace(op, values)
        self.count += 1
        return made

    def _origin_of(self, op: Operation) -> _Origin:
        """The origin of what `op` expands to."""
        name, outer = name_of_class(type(op)), self._origins.get(op)
        if outer is None:
            return _Origin(standing_for(name_of(op), op.location), (name,))
        if len(outer.chain) >= _DEEPEST:
            op.location = outer.location
            start = outer.chain.index(name) if name in outer.chain else 0
            cycle = " -> ".join([*dict.fromkeys(outer.chain[start:]), name])
            raise ExpansionError(op, f"does not end: {cycle}")
        return replace(outer, chain=(*outer.chain, name))


def refuse(op: Operation, reason: str) -> None:
    """Note why the op cannot be run."""
    op.location = standing_for(name_of(op), op.location)
    vars(op.location)[_REFUSAL] = reason


def _ops_between(previous: Operation | None, end: Operation) -> list[Operation]:
    ops: list[Operation] = []
    op = end.prev_op
    while op is not None and op is not previous:
        ops.append(op)
        op = op.prev_op
    return ops[::-1]


def _replace(op: Operation, values: Sequence[SSAValue | None] | None) -> None:
    given = cast(object, values or ())
    if isinstance(given, SSAValue | Operation):
        raise ExpansionError(op, "must return a list, with a value for each result")
    values = list(values or ())
    if len(values) != len(op.results):
        raise ExpansionError(op, f"gives {len(values)} values for {len(op.results)} results")
    for result, value in zip(op.results, values, strict=True):
        if value is None and result.first_use is None:
            continue
        if not isinstance(value, SSAValue):
            raise ExpansionError(op, f"gives no SSA value for result {result.index}")
        if value.type != result.type:
            problem = f"gives {value.type} for result {result.index}, of type {result.type}"
            raise ExpansionError(op, problem)
        value.name_hint = value.name_hint or result.name_hint
        result.replace_all_uses_with(value)
    Rewriter.erase_op(op, safe_erase=False)


def _other_functions(module: ModuleOp) -> list[Function]:
    return [each for each in functions_in(module).values() if not isinstance(each.op, _FUNC_OPS)]


def _use_func_dialect(module: ModuleOp) -> None:
    """Functions of other dialects become `func.func`s, with their returns and calls."""
    others = [each for each in _other_functions(module) if _can_convert(each)]
    if not others:
        return
    callees = {each.name: each for each in others} | {
        name: each for name, each in functions_in(module).items() if isinstance(each.op, _FUNC_OPS)
    }
    for op in list(module.walk()):
        callee = callees.get(callee_name(op) or "")
        if callee is not None and not isinstance(op, _FUNC_OPS) and callee.is_called_by(op):
            replace_op(op, func.CallOp(callee.name, op.operands, op.result_types))
    for function in others:
        for block in function.body.blocks:
            if block.last_op is not None and function.is_return(block.last_op):
                replace_op(block.last_op, func.ReturnOp(*block.last_op.operands))
        signature = function.argument_types, function.result_types
        is_public = function.is_public and not function.is_declaration
        body = Region()
        function.body.move_blocks(body)
        visibility = None if is_public else "private"
        replace_op(function.op, func.FuncOp(function.name, signature, body, visibility))


def _can_convert(function: Function) -> bool:
    """Whether its body takes what its type says, and ends with something."""
    if refusal_of(function.op) is not None or function.op.results or function.op.operands:
        return False
    if function.is_declaration:
        return True
    takes = tuple(argument.type for argument in function.args)
    return takes == tuple(function.argument_types) and all(
        block.last_op is not None for block in function.body.blocks
    )
