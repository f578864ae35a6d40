"""From a stage's module to the one that is run: only core ops, and all of them in functions."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr, UnregisteredOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ...diagnostics import Diagnostic
from ...dialects.names import name_of, standing_for
from ...passes.expand import ExpansionError, needs_expanding, refusal_of, refuse
from ...passes.insert_checks import expand_with_checks
from ...semantics import NotProgram
from ...semantics.expansions import expanding_for_comparison
from ...semantics.functions import body_of, callee_name
from ...semantics.table import rule_of
from ...verifiers import needs_no_checks
from .module_level import (
    MODULE_LEVEL,
    drop_schedules,
    is_code,
    open_containers,
    wrap_module_level_ops,
)
from .opaque import OpaqueCalls, Unmatched, Vocabulary
from .origins import mark_origins
from .tokens import meaningless_types, replace_by_tokens
from .unknown import identity_of, is_unknown

_UNRUNNABLE = UnregisteredOp.with_name("compare.unknown")
needs_no_checks("compare.unknown")


class CannotPrepare(Exception):
    """Why a stage cannot be compared. It is no fault of a pass."""


@dataclass
class Prepared:
    """A stage as it is run."""

    source: ModuleOp
    """The stage as it was given. It stays unchanged."""
    module: ModuleOp
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict[str, Vocabulary])
    """The original's unknown ops, for each module by its prefix."""
    counts: Counter[str] = field(default_factory=Counter[str])
    """How many ops of each name were taken as opaque."""
    uses: Counter[str] = field(default_factory=Counter[str])
    """For each of those names, how often the values that we make up for such ops are used."""

    @property
    def opaque_names(self) -> list[str]:
        return sorted(self.counts)


def scopes_of(module: ModuleOp, prefix: str = "") -> Iterator[tuple[str, ModuleOp]]:
    """The module and those nested in it, each with the prefix of its functions' names."""
    yield prefix, module
    for number, op in enumerate(op for op in module.ops if isinstance(op, ModuleOp)):
        yield from scopes_of(op, f"{prefix}{op.sym_name.data if op.sym_name else number}::")


def prepared(
    source: ModuleOp,
    skip: Collection[str] = (),
    original: Prepared | None = None,
    *,
    runs_unknown_ops: bool = True,
) -> Prepared:
    """Prepare the first stage, or a later one beside the `original`. Raises `CannotPrepare`.

    Without `runs_unknown_ops` they stay as they are, for a runner that knows them.
    """
    vocabularies = {} if original is None else original.vocabularies
    if not vocabularies and _is_ready(source):
        return Prepared(source, source)
    result = Prepared(source, source.clone(), vocabularies)
    drop_schedules(result.module)
    earlier = {} if original is None else dict(scopes_of(original.module))
    for prefix, module in scopes_of(result.module):
        if prefix in earlier:
            mark_origins(module, earlier[prefix])
    try:
        with expanding_for_comparison():
            expand_with_checks(result.module, skip)
        if runs_unknown_ops:
            open_containers(result.module)
            with expanding_for_comparison():
                expand_with_checks(result.module, skip)
            for prefix, module in list(scopes_of(result.module)):
                _prepare_scope(result, prefix, module, is_original=original is None)
    except ExpansionError as error:
        raise CannotPrepare(error.diagnostic.message) from error
    except Unmatched as error:
        raise CannotPrepare(str(error)) from error
    return result


def functions_left_out(module: ModuleOp) -> dict[str, Diagnostic]:
    """By name, those with a body that have not become a `func.func` of a module."""
    problems: dict[str, Diagnostic] = {}
    for op in module.walk():
        body = body_of(op) if op.regions else None
        if body is None or body.first_block is None:
            continue
        if not (isinstance(op, func.FuncOp) and isinstance(op.parent_op(), ModuleOp)):
            reason = refusal_of(op) or f"we cannot call this {name_of(op)}"
            name = cast(StringAttr, op.get_attr_or_prop("sym_name")).data
            message = f"@{name} was not compared: {reason}"
            problems[name] = Diagnostic.at(op, "not-compared", message)
    return problems


def _is_ready(module: ModuleOp) -> bool:
    """Whether it can be run as it is, which spares a copy."""
    if needs_expanding(module) or meaningless_types(module):
        return False
    if any(is_code(op) for _, scope in scopes_of(module) for op in scope.ops):
        return False
    return not any(is_unknown(op) or rule_of(op, NotProgram) for op in module.walk())


def _own_ops(module: ModuleOp) -> Iterator[Operation]:
    """All ops of the module, but for those of nested modules."""
    for op in module.ops:
        if not isinstance(op, ModuleOp):
            yield from op.walk()


def _prepare_scope(result: Prepared, prefix: str, module: ModuleOp, *, is_original: bool) -> None:
    if is_original:
        result.vocabularies[prefix] = Vocabulary()
    vocabulary = result.vocabularies.get(prefix) or Vocabulary()
    had_code = MODULE_LEVEL in vocabulary.sources
    has_code = wrap_module_level_ops(module, even_none=had_code)
    if has_code and not is_original and not had_code:
        _require_only_definitions(module)

    symbols: dict[Operation, str] = {}
    strangers: list[Operation] = []
    for op in list(_own_ops(module)):
        if op.parent_op() is module or not is_unknown(op):
            continue
        identity = identity_of(op)
        if is_original:
            vocabulary.learn(identity, op)
        if identity in vocabulary.symbols:
            symbols[op] = vocabulary.symbols[identity]
            _count_uses(result, op)
        else:
            strangers.append(op)
    for op in reversed(strangers):
        _leave_unrunnable(op, symbols)
    if types := meaningless_types(module):
        replace_by_tokens(module, types)

    calls = OpaqueCalls(module, symbols)
    called = {name for op in _own_ops(module) for name in _functions_used_by(op)}
    for name, function in _func_ops(module).items():
        if function.is_declaration:
            continue
        if is_original:
            # A caller would have to pass the new arguments on.
            sources = [] if name in called else calls.sources_of(function)
            vocabulary.sources[name] = [(symbols[op], op.result_types) for op in sources]
        if wanted := vocabulary.sources.get(name):
            if name in called:
                raise Unmatched(f"@{name} is called there, and is not in the original")
            calls.take_as_arguments(function, wanted)
    calls.rewrite()


def _func_ops(module: ModuleOp) -> dict[str, func.FuncOp]:
    """By name. Other functions are not asked: one may read its types off a body that we changed."""
    return {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}


def _leave_unrunnable(op: Operation, symbols: dict[Operation, str]) -> None:
    """Put a bare op in its place. It stops only the functions that reach it, and says why."""
    for inner in op.walk():
        symbols.pop(inner, None)
    bare = _UNRUNNABLE.create(
        operands=op.operands, result_types=op.result_types, successors=op.successors
    )
    bare.location = standing_for(name_of(op), op.location)
    refuse(bare, "we do not know what it does, and the original has no op just like it")
    Rewriter.replace_op(op, bare, safe_erase=False)


def _require_only_definitions(module: ModuleOp) -> None:
    """A pass may add symbols of its own dialect, which count only where a function uses them."""
    function = _func_ops(module)[MODULE_LEVEL]
    for op in list(function.body.ops)[:-1]:
        if op.get_attr_or_prop("sym_name") is None:
            raise Unmatched(f"it has {name_of(op)} outside any function, and the original has not")
    module.body.block.erase_op(function, safe_erase=False)


def _functions_used_by(op: Operation) -> list[str]:
    if (name := callee_name(op)) is not None:
        return [name]
    value = op.properties.get("value")
    return [value.string_value()] if isinstance(value, SymbolRefAttr) else []


def _count_uses(result: Prepared, op: Operation) -> None:
    entries = [region.blocks[0] for region in op.regions if region.blocks]
    blocks = [*entries, *op.successors]
    values = [*op.results, *(argument for block in blocks for argument in block.args)]
    result.counts[name_of(op)] += 1
    result.uses[name_of(op)] += sum(1 for value in values for _ in value.uses)
