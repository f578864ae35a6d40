"""A module's functions, as one Python source and the namespace in which it has run."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation, SSAValue

from .codegen.hooks import Sanitizer
from .codegen.numba.tiers import Jit, Nest, first_turns
from .codegen.ownership import Ownership
from .codegen.unit import Unit
from .codegen.writer import Writer
from .dtypes import SCALAR_TYPES
from .errors import CheckFailure, UnsupportedOp, unsupported
from .exchange import Body
from .ops import foreign
from .ops.func import write_function
from .reports import Reporter, call_out
from .runtime import (
    aliases,
    complexes,
    contractions,
    elementwise,
    lanes,
    libm,
    memrefs,
    printing,
    reductions,
    scalars,
    tensors,
)
from .runtime.limits import Steps
from .runtime.workspace import Workspace
from .sanitizers import sanitizers_for
from .sanitizers.lifetime import Lifetime, can_end_a_buffer
from .sanitizers.overhangs import Overhangs, overhanging_values
from .sanitizers.read_only import ReadOnly, makes_read_only

if TYPE_CHECKING:
    from xdsl.interpreter import InterpreterFunctions

    from .interpreter import Fallback


@dataclass(frozen=True)
class CompilerOptions:
    skipped_checks: Collection[str]
    is_checked: bool
    """Whether the inserted checks keep every access in bounds."""
    on_failure: Callable[[CheckFailure], object] | None
    externals: Mapping[str, Callable[..., Any]]
    max_allocation: int
    jit: bool | None
    observe: Callable[[SSAValue, Any], object] | None
    steps: Steps | None = None
    sanitize: Collection[str] = ()
    interpreter_functions: "Sequence[InterpreterFunctions]" = ()


def _may_take_shortcuts(op_names: set[str], unit: Unit) -> bool:
    """Fusion and kept constants take it that no tensor is a buffer."""
    dialects = {name.partition(".")[0] for name in op_names}
    return (
        "linalg" in dialects
        and "bufferization" not in dialects
        and unit.is_plain
        and not unit.counts_steps
    )


class Compiled:
    def __init__(self, module: ModuleOp, options: CompilerOptions) -> None:
        symbols = {
            name.data: op
            for op in module.ops
            if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr)
        }
        self.functions = {name: op for name, op in symbols.items() if isinstance(op, func.FuncOp)}
        ops = list(module.walk())
        op_names = {op.name for op in ops}
        self.has_calls = not op_names.isdisjoint(("func.call", "func.call_indirect"))
        self.calls_back = any(
            (options.externals, options.on_failure, options.observe, options.interpreter_functions)
        )
        skipped = set(options.skipped_checks)
        if not any(map(can_end_a_buffer, ops)):
            skipped.add("lifetime")
        sanitizers: list[Sanitizer] = [] if "lifetime" in skipped else [Lifetime()]
        if overhanging := overhanging_values(ops):
            sanitizers.append(Overhangs(overhanging))
        if any(map(makes_read_only, ops)):
            sanitizers.append(ReadOnly())
        self.reporter = Reporter(
            f"<generated {id(self):x}>", options.on_failure, options.is_checked
        )
        self.unit = Unit(
            self.functions,
            symbols,
            Ownership(self.functions),
            self.reporter,
            options.externals,
            skipped,
            options.observe is not None,
            options.max_allocation,
            self._namespace(options),
            sanitizers,
            cache(partial(self._new_interpreter, module, options)),
            bool(options.interpreter_functions),
            write_foreign=foreign.write_foreign,
            accessed_by_foreign=foreign.accessed_operands,
            sanitized=options.sanitize,
            counts_steps=options.steps is not None,
            may_compile=options.jit is not False,
        )
        added = sanitizers_for(options.sanitize, module, self.unit)
        self.unit.sanitizers = [*self.unit.sanitizers, *added]
        self.runs = None
        if added:
            from .sanitizers.runs import Runs

            self.runs = Runs(self.unit)
        self.steps = options.steps
        self.unsupported: dict[func.FuncOp, UnsupportedOp] = {}
        is_watched = self.unit.observes or self.unit.keeps_going
        self.unit.runs_straight = options.is_checked and not is_watched
        if _may_take_shortcuts(op_names, self.unit):
            from .shortcuts import plan_shortcuts

            plan_shortcuts(self.unit, options.jit)
        self._write_functions()
        self.source = self._link(options)

    def _new_interpreter(self, module: ModuleOp, options: CompilerOptions) -> "Fallback":
        from .interpreter import Fallback

        return Fallback(module, options.interpreter_functions, self._body_of)

    def _body_of(self, op: Operation) -> Body | None:
        if not isinstance(op, func.FuncOp) or op.is_declaration:
            return None
        types = op.function_type.inputs.data, op.function_type.outputs.data
        return Body(f"@{op.sym_name.data}", *types, self.python_function(op))

    def _namespace(self, options: CompilerOptions) -> dict[str, Any]:
        modules = (
            aliases,
            complexes,
            contractions,
            elementwise,
            lanes,
            libm,
            memrefs,
            printing,
            reductions,
            tensors,
        )
        helpers = (*scalars.NATIVE_HELPERS, scalars.wrap, scalars.unsigned, scalars.exact, product)
        return {
            **{module.__name__.rpartition(".")[2]: module for module in modules},
            **{helper.__name__: helper for helper in helpers},
            "np": np,
            "WeakKeyDictionary": WeakKeyDictionary,
            "steps": options.steps,
            "memory": tensors.Memory(options.max_allocation),
            "workspace": Workspace(),
            "fail": self.reporter.fail,
            "first_turns": first_turns(options.jit),
            "observe": partial(call_out, options.observe) if options.observe else None,
        }

    def _write_functions(self) -> None:
        unit = self.unit
        defined = [op for op in self.functions.values() if not op.is_declaration]
        unit.global_names |= {op: unit.fresh(op.sym_name.data) for op in defined}
        callers: dict[func.FuncOp, list[func.FuncOp]] = {}
        for op in defined:
            writer, unit.callees = Writer(unit, op, {}), []
            try:
                write_function(op, writer)
                unit.definitions.append(writer.lines)
            except UnsupportedOp as error:
                self.unsupported[op] = error
            for callee in unit.callees:
                callers.setdefault(callee, []).append(op)
        broken = list(self.unsupported)
        for callee in broken:
            for caller in callers.get(callee, ()):
                if caller not in self.unsupported:
                    self.unsupported[caller] = self.unsupported[callee]
                    broken.append(caller)

    def _link(self, options: CompilerOptions) -> str:
        unit, reporter = self.unit, self.reporter
        unit.namespace["workspace"].add_constants(unit.namespace.values())
        unit.namespace.update(SCALAR_TYPES)
        texts = ["\n".join(text for text, _ in lines) for lines in unit.definitions]
        source = "\n\n\n".join(texts) + "\n"
        reporter.places = [
            place for lines in unit.definitions for place in (*(p for _, p in lines), None, None)
        ]
        try:
            exec(compile(source, reporter.filename, "exec"), unit.namespace)
        except SyntaxError as error:
            if not (
                "too many" in error.msg and (place := reporter.places[(error.lineno or 1) - 1])
            ):
                raise
            unsupported(place.op, "it is nested too deeply for Python to compile")
        except (MemoryError, ValueError) as error:
            raise reporter.explain(error) or error from None
        sources = {text.removeprefix("def ").partition("(")[0]: text for text in texts}
        jit = Jit(options.jit, reporter.fail, options.is_checked, "nan" in options.sanitize)
        for name in unit.nests:
            unit.namespace[name] = Nest(unit.namespace[name], sources[name], jit)
        return source

    def reset(self) -> None:
        """Make the globals anew."""
        for lines in self.unit.definitions:
            if not lines[0][0].startswith("def "):
                exec("\n".join(text for text, _ in lines), self.unit.namespace)

    def python_function(self, op: func.FuncOp) -> Callable[..., Any]:
        if op in self.unsupported:
            raise self.unsupported[op]
        return self.unit.namespace[self.unit.global_names[op]]
