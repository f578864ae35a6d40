"""Ops of other dialects, which run as a user's function or on xDSL's interpreter.

Each region of such an op becomes a nested function of the generated code, with its checks in it.
The op's function decides when to call it.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from inspect import signature
from typing import Any

from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from ...diagnostics import position_of
from ...diagnostics.once import is_first_warning
from ...dialects.names import name_of
from ...dialects.types import is_memref
from ...passes.expand import refusal_of
from ...semantics.buffer_effects import Access, BufferEffects, BufferTrait
from ...semantics.buffer_rules import describe
from ...semantics.table import rule_of, rules
from ..codegen.emitters import has_own_emitter
from ..codegen.writer import Writer, tuple_of
from ..errors import ExecutorError, UndefinedBehavior, unsupported
from ..exchange import Body, adapted
from ..registry import Executable
from ..reports import Finding
from .branches import write_region


def _effects(op: Operation) -> BufferEffects:
    describe(op, effects := BufferEffects(op))
    return effects


def accessed_operands(op: Operation) -> Sequence[SSAValue]:
    """All memrefs, but those of which the op's traits say that it only makes a view."""
    accesses = _effects(op).accesses.items()
    return [op.operands[index] for index, access in accesses if access is not Access.NONE]


def released_operands(op: Operation) -> Sequence[SSAValue]:
    """The memrefs that a foreign op frees, by its traits."""
    if has_own_emitter(op) or not rules(op, BufferTrait):
        return ()
    accesses = _effects(op).accesses.items()
    freed = (op.operands[index] for index, access in accesses if access is Access.RELEASE)
    return [operand for operand in freed if is_memref(operand.type)]


def write_foreign(op: Operation, w: Writer) -> None:
    """Write a call of whatever runs the op."""
    function, runs_regions = _function(op, w)
    arguments = w.names(op.operands)
    if runs_regions:
        bodies = [_write_body(op, number, w) for number in range(len(op.regions))]
        arguments.append(f"bodies={tuple_of(bodies)}")
    with ExitStack() as watchers:
        for sanitizer in w.unit.sanitizers:
            watchers.enter_context(sanitizer.calling_python(op, w))
        _write_call(op, _Guarded(function), arguments, w)
    for result, view in _effects(op).views.items():
        if result in op.results and is_memref(result.type) and is_memref(view.source.type):
            w.line(f"memrefs.tie({w.name(result)}, {w.name(view.source)})")
    for operand in released_operands(op):
        w.free(f"{w.name(operand)}.buffer")


class _Guarded:
    """Calls the op's function, and keeps what that says of undefined behaviour."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._reason = ""

    def __call__(self, *operands: Any, **options: Any) -> Any:
        """The op's results, or else this object."""
        try:
            return self._function(*operands, **options)
        except UndefinedBehavior as fault:
            self._reason = str(fault) or "its behaviour is undefined"
            return self

    def describe(self) -> Finding:
        return Finding("undefined-behavior", self._reason, "", key=self._reason)


def _write_call(op: Operation, function: _Guarded, arguments: Sequence[str], w: Writer) -> None:
    """In a run that keeps going, an op that has failed gives zeros."""
    name, outcome = w.unit.bind(op.name, function), w.fresh("outcome")
    w.step()
    w.line(f"{outcome} = {name}({', '.join(arguments)})")
    w.report(f"{outcome} is {name}", function.describe, [])
    if not op.results:
        return
    if w.unit.keeps_going:
        with w.under(f"if {outcome} is {name}:"):
            w.line(f"{outcome} = {', '.join(map(w.zeros, op.result_types))}")
    w.line(f"{', '.join(w.declare(op.results))} = {outcome}")
    w.line(f"del {outcome}")


def _function(op: Operation, w: Writer) -> tuple[Callable[..., Any], bool]:
    """What generated code calls, and whether that takes the op's regions."""
    types = op.operand_types, op.result_types
    if (trait := rule_of(op, Executable)) is None:
        if (refusal := refusal_of(op)) is not None:
            unsupported(op, refusal)
        if op.name == "builtin.unregistered" or not w.unit.interpreter().implements(op):
            unsupported(op, "the executor has no implementation of it")
        interpreter = w.unit.interpreter()
        return interpreter.adapted(op, partial(interpreter.run_op, op), *types), bool(op.regions)
    runs_regions = bool(op.regions) and "regions" in signature(trait.function).parameters
    skips_code = not runs_regions and any(region.blocks for region in op.regions)
    if skips_code and is_first_warning(f"the regions of {name_of(op)}"):
        logging.getLogger("xdsl_verify").warning(
            "warning: the regions of %s are neither run nor checked: "
            "its `executes` function has no parameter `regions`",
            name_of(op),
        )
    return adapted(partial(_run, trait.function, op), "its function", *types), runs_regions


def _run(function: Callable[..., Any], op: Operation, *operands: Any, **regions: Any) -> Any:
    """The user's exception passes, with a note that says which op was running."""
    try:
        return function(op, *operands, **regions)
    except (ExecutorError, UndefinedBehavior):
        raise
    except Exception as error:
        place = f" at {position}" if (position := position_of(op)) else ""
        error.add_note(f"in the `executes` function of {name_of(op)}{place}")
        error.add_note("if the op is undefined on these operands, raise UndefinedBehavior")
        raise


def _write_body(op: Operation, number: int, w: Writer) -> str:
    """Write a region as a function, and give an expression for its `Body`."""
    region, name = op.regions[number], w.fresh("region")
    arguments = region.blocks[0].args if region.blocks else ()
    outputs: list[Attribute] = []

    def leave(last: Operation) -> None:
        if last.has_trait(IsTerminator):
            outputs[:] = last.operand_types
            w.line(f"return {', '.join(w.names(last.operands))}".rstrip())
        else:
            w.op(last)

    if not _is_in_order(region):
        unsupported(op, "its region uses a value above its definition")
    with w.under(f"def {name}({', '.join(w.declare(arguments))}):"):
        w.step()
        if region.blocks and region.blocks[0].first_op:
            write_region(region, w, leave)
    title, inputs = f"region {number} of {op.name}", [each.type for each in arguments]
    return f"{w.unit.bind('body', partial(Body, title, inputs, outputs))}({name})"


def _is_in_order(region: Region) -> bool:
    """Whether each op comes after those that it uses, which a graph does not promise."""
    for block in region.blocks:
        later = set(block.ops)
        for op in block.ops:
            if any(operand.owner in later for inner in op.walk() for operand in inner.operands):
                return False
            later.remove(op)
    return True
