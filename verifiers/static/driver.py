"""`verify`: every static error in a module, as data.

The invariants, each in a file of its own:

- `links`: ops, blocks and regions form a tree. If they do not, nothing else is checked.
- `values`: operands are live, in scope and dominate their uses; no forbidden cycle.
- `own_verifier`: each op fits its definition and passes its own xDSL verifier.
- `control_flow`: terminators, successors, block arguments, what regions yield.
- `symbols`: op names, distinct symbols, references of the right kind and type, graph ports.
- `builtin_types`: the types that ops define can exist.
- `types`, and `ops/` for each dialect: counts, element types, axes, shapes, layouts, maps.
- `channels`: sends and receives pair up.

Known gaps: use lists are trusted, an unregistered op is opaque, and the value of an SSA
constant is never held against an op (that is left to the run-time checks).
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation
from xdsl.traits import IsTerminator, OpTrait, SymbolOpInterface, SymbolTable

from ...diagnostics import Diagnostic
from ...semantics import table
from . import control_flow, symbols
from .builtin_types import check_types, takes_invalid_type
from .codes import Code
from .links import flatten
from .ops import load_rules
from .own_verifier import crash_error, definition_error, failure_error, own_verifier
from .rule import StaticVerifiable, Verification, Violation
from .values import check_values


def verify(
    module: Operation,
    *,
    rules: Sequence[StaticVerifiable] = (),
    allow_unregistered: bool = False,
    ignore: Collection[str] = (),
) -> list[Diagnostic]:
    """Every error in `module`, in the order of the text. It changes nothing and never raises.

    `rules` apply to `module` itself, as if they were its traits. Unless `allow_unregistered`, an
    op that no dialect defines is an error. Errors whose code is in `ignore` are left out, except
    for `broken-link`, after which nothing else is checked.
    """
    ops, errors = flatten(module)
    if errors:
        return errors
    errors = [*check_values(ops), *_OpChecks(ops, rules, allow_unregistered).run()]
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    errors = [found for found in errors if found.code not in ignored]
    if len(errors) > 1:
        order: dict[Operation | None, int] = {op: index for index, op in enumerate(ops)}
        errors.sort(key=lambda found: order.get(found.op, len(ops)))
    return errors


class _Profile:
    """What is looked up once for each class of op."""

    def __init__(self, op_class: type[Operation], extra: Sequence[StaticVerifiable] = ()) -> None:
        self.own_verifier = own_verifier(op_class)
        self.is_registered = not issubclass(op_class, UnregisteredOp)
        self.is_terminator = op_class.get_trait(IsTerminator) is not None
        self.is_symbol_table = op_class.get_trait(SymbolTable) is not None
        rules = [*table.rules(op_class, StaticVerifiable), *extra]
        rules.sort(key=lambda rule: (rule.stage, type(rule).__name__, repr(rule)))
        self.stages = [list(stage) for _, stage in groupby(rules, lambda rule: rule.stage)]
        self.claimed = {rule.attribute for rule in rules if isinstance(rule, symbols.RefersTo)}
        self.fields = [key for key in symbols.referring_fields(op_class) if key not in self.claimed]


def _profile_of(op_class: type[Operation], extra: Sequence[StaticVerifiable] = ()) -> _Profile:
    load_rules(op_class)
    if extra:
        return _Profile(op_class, extra)
    return _profile_while(op_class, table.rules(op_class, OpTrait), op_class.verify_)


@lru_cache(maxsize=1024)
def _profile_while(op_class: type[Operation], rules: object, verifier: object) -> _Profile:
    """A profile holds until its class gains a rule, or the verifier is replaced."""
    return _Profile(op_class)


class _OpChecks:
    """Runs each op's own verifier and then its rules, so that one fault gives one error."""

    def __init__(
        self, ops: Sequence[Operation], rules: Sequence[StaticVerifiable], allow_unregistered: bool
    ) -> None:
        self.verification = Verification(ops)
        self.allow_unregistered = allow_unregistered
        profile_of = cache(_profile_of)
        self.profiles = [
            _profile_of(type(ops[0]), rules),
            *(profile_of(type(op)) for op in ops[1:]),
        ]
        self.errors: list[Diagnostic] = []
        # What own verifiers raised. It is reported only where no rule has a better word for it.
        self.failures: dict[Operation, Exception] = {}
        # The ops with a fault that is already accounted for.
        self.faulty: set[Operation | None] = set()

    def run(self) -> list[Diagnostic]:
        ops, malformed = self.verification.ops, self.verification.malformed
        for op, profile in zip(ops, self.profiles, strict=True):
            try:
                profile.own_verifier(op)
            except Exception as failure:
                if (found := definition_error(op)) is None:
                    self.failures[op] = failure
                else:
                    malformed.add(op)
                    self._report(op, [found])
        # Ops that refer to symbols go last, when it is known which symbols are sound.
        for refers in (False, True):
            for op, profile in zip(ops, self.profiles, strict=True):
                if bool(profile.claimed) is refers:
                    self._check(op, profile)
        # An op and its terminators judge each other, so one's fault explains the other's failure.
        for op, failure in self.failures.items():
            is_explained = not self.faulty.isdisjoint(_with_partners(op))
            if not (is_explained or takes_invalid_type(op, self.verification)):
                self._report(op, [failure_error(op, failure)])
        return self.errors

    def _check(self, op: Operation, profile: _Profile) -> None:
        if not (profile.is_registered and op.name):
            self._apply(op, symbols.check_name, op, self.allow_unregistered)
        if profile.is_symbol_table:
            self.errors += symbols.duplicate_symbols(op, self.verification)
        if op in self.verification.malformed:
            return
        keys = profile.fields
        if profile.is_symbol_table:
            keys = sorted({*keys, *op.attributes} - profile.claimed)
        self.errors += symbols.unresolved_references(op, keys, self.verification)
        if op.regions:
            for block in control_flow.unterminated_blocks(op):
                self.faulty.add(op)
                self._report(op, control_flow.missing_terminator(op, block))
        if (profile.is_terminator or op.successors) and (
            op in self.faulty or self._apply(op, control_flow.check_terminator, op)
        ):
            return
        if self._apply(op, check_types, op, self.verification):
            return
        for stage in profile.stages:
            if sum(self._apply(op, rule.check, op, self.verification) for rule in stage):
                return

    def _apply(
        self, op: Operation, check: Callable[..., Iterable[Diagnostic] | None], *arguments: object
    ) -> bool:
        """Run one check of `op`, and say whether it found an error."""
        try:
            found = check(*arguments)
            return found is not None and self._report(op, found)
        except Violation as violation:
            return self._report(op, [violation.at(op)])
        except Exception as failure:
            if takes_invalid_type(op, self.verification):
                self.faulty.add(op)
                return True
            return op in self.failures or self._report(op, [crash_error(op, failure)])

    def _report(self, op: Operation, errors: Iterable[Diagnostic]) -> bool:
        before = len(self.errors)
        for found in errors:
            self.errors.append(found)
            self.faulty.update((op, found.op))
            # A wrong return leaves a function's signature sound; an ambiguous port does not.
            is_about_op = found.op is op or found.code == Code.DUPLICATE_SYMBOL
            if is_about_op and op.has_trait(SymbolOpInterface):
                self.verification.malformed.add(op)
        return len(self.errors) > before


def _with_partners(op: Operation) -> Iterator[Operation]:
    yield op
    if control_flow.is_terminator(op) and (parent := op.parent_op()) is not None:
        yield parent
    for region in op.regions:
        for block in region.blocks:
            if block.last_op is not None and control_flow.is_terminator(block.last_op):
                yield block.last_op
