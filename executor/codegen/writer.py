"""Writes the Python source of one function. The emitters in `ops/` call it."""

import re
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import count
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, FunctionType, MemRefType, ShapedType, VectorType
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ...diagnostics import Diagnostic, position_of
from ...diagnostics.diagnostic import name_of
from ...dialects.check import TRUE, Requirement
from ...dialects.check.terms import variable
from ...dialects.types import element_type_of, is_memref, is_tensor, shape_of, width_of
from ..boundary import is_opaque
from ..dtypes import dtype_of, storage_name
from ..errors import UnsupportedOp
from ..registry import FOREIGN, Storage, emitter_of
from ..reports import Finding, LoopVariable, Place, Reporter, Site
from ..runtime.vectors import by_lanes
from .hooks import Access, Sanitizer
from .ownership import Operand, Ownership

if TYPE_CHECKING:
    from ..interpreter import Fallback

# Python compiles at most 20 nested loops, and a structured op can need half of them.
_DEEPEST_INDENT = 9
_VIEWS = (Storage.RESHAPED, Storage.SHARED, Storage.CONSTANT)
MAX_RANK = 64
MAX_WIDTH = 4096

Line = tuple[str, Place | None]
Shortcut = Callable[["Writer"], None]


def is_shaped(type: Attribute) -> bool:
    return isinstance(type, ShapedType) or is_tensor(type) or is_memref(type)


def tuple_of(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def unsupported(op: Operation, why: str) -> NoReturn:
    raise UnsupportedOp(Diagnostic.at(op, "unsupported", f"cannot run {name_of(op)}: {why}"))


def free_values(op: Operation) -> list[SSAValue]:
    """What an op and the ops inside it read from outside."""
    inside: set[SSAValue] = {value for block in op.walk_blocks() for value in block.args}
    inside.update(result for inner in op.walk() for result in inner.results)
    used = (operand for inner in op.walk() for operand in inner.operands)
    return [value for value in dict.fromkeys(used) if value not in inside]


@dataclass
class Unit:
    """What the functions of one module share."""

    functions: Mapping[str, func.FuncOp]
    symbols: Mapping[str, Operation]
    ownership: Ownership
    reporter: Reporter
    externals: Mapping[str, Callable[..., Any]]
    skipped_checks: Collection[str]
    """The kinds of check to leave out, where the IR holds them or the executor makes them."""
    observes: bool
    max_allocation: int
    namespace: dict[str, Any]
    sanitizers: Sequence[Sanitizer]
    interpreter: "Callable[[], Fallback]"
    """It is made when the first op needs it."""
    has_interpreter_functions: bool
    sanitized: Collection[str] = ()
    """The kinds of sanitizer that the user asked for."""
    counts_steps: bool = False
    is_plain: bool = False
    """Whether all checks are on, a failure ends the run, and nothing looks at values on the way."""
    definitions: list[list[Line]] = field(default_factory=list[list[Line]])
    global_names: dict[Operation, str] = field(default_factory=dict[Operation, str])
    nests: list[str] = field(default_factory=list[str])
    """The functions that Numba can compile."""
    callees: list[func.FuncOp] = field(default_factory=list[func.FuncOp])
    shortcuts: dict[Operation, Shortcut] = field(default_factory=dict[Operation, Shortcut])
    """What is written in place of an op that is fused with others, or runs only once."""
    native_forms: dict[Operation, Shortcut] = field(default_factory=dict[Operation, Shortcut])
    """What is written in place of an op in a nest, where its emitter needs Python."""
    _numbers: "count[int]" = field(default_factory=count)

    @property
    def is_sanitized(self) -> bool:
        return bool(self.sanitized)

    @property
    def keeps_going(self) -> bool:
        return self.reporter.on_failure is not None

    def fresh(self, hint: str | None) -> str:
        """A new identifier. No name of the runtime ends in a number like this."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint or "").strip("_")[:40]
        return f"{stem if stem[:1].isalpha() else 'v' + stem}_{next(self._numbers)}"

    def bind(self, hint: str, value: object) -> str:
        """Give generated code an object by name, so that no text of the IR enters the source."""
        name = self.fresh(hint.upper())
        self.namespace[name] = value
        return name


@dataclass
class Lanes:
    """The state while a body is written for all iterations at once."""

    box: str
    rank: int
    failures: str | None
    loops: tuple[LoopVariable, ...]
    mask: str | None = None
    values: set[SSAValue] = field(default_factory=set[SSAValue])
    """The values that NumPy arrays or scalars hold."""


class Scope(NamedTuple):
    """A function or `alloca_scope`, with the variable for the stack buffers that may outlive it."""

    op: Operation
    buffers: str


class Writer:
    def __init__(self, unit: Unit, op: Operation, names: dict[SSAValue, str]) -> None:
        self.unit = unit
        self.lines: list[Line] = []
        self.place: Place = Place(op, ())
        self.lanes: Lanes | None = None
        self.scope: Scope | None = None
        self.is_native = False
        """In a nest for Numba, a memref is its bare array."""
        self.takes_shortcuts = True
        self._names = names
        self._indent = 0
        self._block: Block | None = None
        self._homes: dict[str, Block | None] = {}
        self._flags: dict[Operation, str] = {}
        self._targets: dict[SSAValue, str] = {}
        """The variables that the branches of an if-else agree on for these values."""
        self._taken: dict[Operand, str] = {}

    def line(self, text: str) -> None:
        self.lines.append(("    " * self._indent + text, self.place))

    @contextmanager
    def under(self, header: str, *variables: LoopVariable) -> Generator[None]:
        """Indent the lines written inside. `variables` are shown by the failures there."""
        self.line(header)
        outer, start = self.place, len(self.lines)
        self.place, self._indent = Place(outer.op, outer.loops + variables), self._indent + 1
        yield
        if all(text.lstrip().startswith("#") for text, _ in self.lines[start:]):
            self.line("pass")
        self.place, self._indent = outer, self._indent - 1

    def step(self) -> None:
        """Count a loop iteration or a call, if the run has a budget of steps."""
        if self.unit.counts_steps:
            self.line("steps.take()")

    def name(self, value: SSAValue) -> str:
        """A variable, or the literal of an integer constant."""
        return self._names[value]

    def is_named(self, value: SSAValue) -> bool:
        """Whether the code that defines the value has been written."""
        return value in self._names

    def is_target(self, value: SSAValue) -> bool:
        """Whether it is in the variable on which the branches of `either` agree."""
        return self._targets.get(value) == self._names[value]

    def names(self, values: Iterable[SSAValue]) -> list[str]:
        return [self._names[value] for value in values]

    def array(self, value: SSAValue) -> str:
        is_wrapped = is_memref(value.type) and not self.is_native
        return f"{self.name(value)}.array" if is_wrapped else self.name(value)

    def typed(self, value: SSAValue) -> str:
        """The value as a NumPy array or scalar."""
        if width_of(value.type) and not (self.lanes and value in self.lanes.values):
            return f"{self.dtype(value.type)}({self.name(value)})"
        return self.name(value)

    def dtype(self, type: Attribute) -> str:
        return storage_name(type) or unsupported(self.place.op, f"NumPy cannot hold {type}")

    def dim(self, value: SSAValue, dimension: int) -> str:
        shape = shape_of(value.type)
        is_static = shape is not None and shape[dimension] >= 0
        return (
            str(shape[dimension])
            if shape and is_static
            else f"{self.array(value)}.shape[{dimension}]"
        )

    def mixed(self, static: Iterable[int], dynamic: Iterable[SSAValue]) -> list[str]:
        operands = iter(dynamic)
        return [self.name(next(operands)) if n == DYNAMIC_INDEX else str(n) for n in static]

    def read(self, at: Access, otherwise: str = "0") -> str:
        """An expression for these elements; one element is a scalar."""
        at = self._by_lanes(at)
        text = at.load.format(array=self.array(at.value), otherwise=otherwise)
        if at.position is not None and (width := width_of(element_type_of(at.value.type))):
            text = f"{'bool' if width == 1 else 'int'}({text})"
        for sanitizer in self.unit.sanitizers:
            sanitizer.read(at, text, otherwise, self)
        return text

    def write(self, at: Access, source: str) -> None:
        """Store the expression `source` in these elements."""
        at = self._by_lanes(at)
        for sanitizer in self.unit.sanitizers:
            sanitizer.write(at, source, self)
        self.line(at.store.format(array=self.array(at.value), source=source))

    def _by_lanes(self, at: Access) -> Access:
        """An access to a memref of vectors, as one to its scalars, which sanitizers tell apart."""
        if not isa(vector := element_type_of(at.value.type), VectorType):
            return at
        shape = [*(shape_of(at.value.type) or ()), *vector.get_shape()]
        [scalars] = Block(arg_types=[MemRefType(vector.element_type, shape)]).args
        self.define(scalars, f"{self.unit.bind('by_lanes', by_lanes)}({self.name(at.value)})")
        for sanitizer in self.unit.sanitizers:
            sanitizer.settled([scalars], self)
        load = at.load if at.position is None else f"np.array({at.load})"
        return replace(at, value=scalars, load=load, position=None)

    def derived(self, text: str, template: str, *sources: str) -> str:
        """Gives `text`, and tells the sanitizers on what each of its elements depends.

        `template` gets an integer array in place of each source, and gives for each element of
        `text` the greatest of the integers on which that depends.
        """
        for sanitizer in self.unit.sanitizers:
            text = sanitizer.derive(text, template, sources, self)
        return text

    def moved(self, template: str, *sources: str) -> str:
        """An expression that only moves the elements of `sources`, which are `{0}`, `{1}`...

        `{dtype}` is the element type of the op's result.
        """
        dtype = self.dtype(self.place.op.results[0].type) if "{dtype}" in template else ""
        return self.derived(template.format(*sources, dtype=dtype), template, *sources)

    def allocate(self, value: SSAValue, text: str, *, is_initialized: bool = False) -> None:
        """Define a memref or tensor with memory of its own."""
        self.define(value, text)
        for sanitizer in self.unit.sanitizers:
            sanitizer.allocated(value, is_initialized, self)

    def free(self, buffer: str) -> None:
        """Deallocate the `Buffer` that this expression gives."""
        for sanitizer in self.unit.sanitizers:
            sanitizer.free(buffer, self)
        note = self.unit.reporter.add_note(self.place.op, "the buffer was deallocated here")
        self.line(f"{buffer}.freed = {note}")

    @contextmanager
    def stack_scope(self, op: Operation) -> Generator[None]:
        """The allocas written inside end at `end_scope`."""
        outer, self.scope = self.scope, None
        if "lifetime" not in self.unit.skipped_checks and any(
            inner.name == "memref.alloca" for inner in op.walk()
        ):
            self.scope = Scope(op, self.let("stack", "WeakKeyDictionary()"))
        yield
        self.scope = outer

    def end_scope(self) -> None:
        """End the stack buffers of the current scope."""
        if self.scope:
            with self.under(f"for buffer, note in {self.scope.buffers}.items():"):
                self.line("buffer.freed = note")

    def parallel(self, stage: str, variables: Sequence[LoopVariable]) -> None:
        """Mark the "start" of a parallel loop, the start of an "iteration", or its "end"."""
        for sanitizer in self.unit.sanitizers:
            sanitizer.parallel(stage, variables, self)

    def fresh(self, hint: str | None = None) -> str:
        name = self.unit.fresh(hint)
        self._homes[name] = self._block
        return name

    def variable(self, value: SSAValue) -> str:
        """A new variable for values such as this one, which several lines may assign."""
        name = self.fresh(value.name_hint)
        for sanitizer in self.unit.sanitizers:
            sanitizer.declared(value, name, self)
        return name

    def declare(self, values: Iterable[SSAValue]) -> list[str]:
        """Give each value a new variable, to be assigned later."""
        return [self.alias(value, self.variable(value)) for value in values]

    def alias(self, value: SSAValue, name: str) -> str:
        self._names[value] = name
        return name

    def let(self, hint: str | None, expression: str) -> str:
        """A variable or literal that holds `expression`."""
        if re.fullmatch(r"-\d+|\w+", expression):
            return expression
        name = self.fresh(hint)
        self.assign([name], [expression])
        return name

    def define(self, value: SSAValue, expression: str) -> str:
        if (target := self._targets.get(value)) is None:
            return self.alias(value, self.let(value.name_hint, expression))
        self.assign([target], [expression])
        return self.alias(value, target)

    def define_variable(self, value: SSAValue, expression: str) -> None:
        """Define a tensor into which loops will write."""
        target = self._targets.get(value) or self.variable(value)
        self.assign([target], [expression])
        self.alias(value, target)

    def compute(self, value: SSAValue, expression: str) -> None:
        """Define a value that NumPy computes: in a body, it may differ between iterations."""
        self.define(value, expression)
        if self.lanes:
            self.lanes.values.add(value)

    def assign(self, targets: Sequence[str], sources: Sequence[str]) -> None:
        """All at once, as block arguments receive their values."""
        if moves := [pair for pair in zip(targets, sources, strict=True) if pair[0] != pair[1]]:
            targets, sources = zip(*moves, strict=True)
            self.line(f"{', '.join(targets)} = {', '.join(sources)}")
            for sanitizer in self.unit.sanitizers:
                sanitizer.assigned(targets, sources, self)

    def delete(self, names: Sequence[str]) -> None:
        """Let go of the arrays in these variables."""
        self.line(f"del {', '.join(names)}")
        for sanitizer in self.unit.sanitizers:
            sanitizer.deleted(names, self)

    def take(self, op: Operation, index: int) -> str:
        """The operand, copied if its receiver may write into it and somebody else still sees it."""
        if (op, index) in self._taken:
            return self._taken[op, index]
        name = self.name(op.operands[index])
        return self.moved("{}.copy()", name) if self.unit.ownership.must_copy(op, index) else name

    def take_all(self, op: Operation, start: int = 0, number: int | None = None) -> list[str]:
        return [self.take(op, index) for index in range(start, len(op.operands))[:number]]

    def hand_over(self, targets: Sequence[str], terminator: Operation, start: int = 0) -> None:
        """Assign the terminator's operands, and let go of the arrays that its block made."""
        self.assign(targets, self.take_all(terminator, start))
        arrays = self.names(value for value in terminator.operands if is_shaped(value.type))
        made = [
            name for name in dict.fromkeys(arrays) if self._homes.get(name) is terminator.parent
        ]
        if made and not self.is_native:
            self.delete(made)

    def require(
        self,
        holds: str,
        site: Site,
        values: Sequence[str],
        guarded: Operation | None,
        *,
        continues: bool = False,
    ) -> None:
        """Report `site` unless `holds`. With `continues`, only if the check before it held."""
        number = len(self.unit.reporter.sites)
        arguments = ", ".join([str(number), *values, *(each.name for each in self.place.loops)])
        if lanes := self.lanes:
            place = Place(site.place.op, site.place.loops + lanes.loops)
            self.unit.reporter.sites.append(replace(site, place=place))
            holds = holds if lanes.mask is None else f"({holds}) | ~{lanes.mask}"
            return self.line(f"{lanes.failures}.check({holds}, {lanes.box}, {arguments})")
        self.unit.reporter.sites.append(site)
        call = f"fail({arguments})"
        if self.unit.keeps_going and guarded is not None:
            if guarded not in self._flags:
                self._flags[guarded] = self.fresh("failed")
                self.line(f"{self._flags[guarded]} = False")
            call = f"{self._flags[guarded]} = {call}"
        keyword = "elif" if continues and self.unit.keeps_going else "if"
        with self.under(f"{keyword} not ({holds}):"):
            for sanitizer in self.unit.sanitizers:
                sanitizer.failing(self)
            self.line(call)

    def check(
        self, holds: str, kind: str, reason: str, detail: str = "", *, note: str = "", **values: str
    ) -> None:
        """A check of the current op that needs what only the executor knows of a buffer.

        `note` is an expression for the number of a note to show, from `Reporter.add_note`.
        """
        if kind not in self.unit.skipped_checks:
            texts = [*values.values(), note] if note else list(values.values())
            terms = [variable(number) for number in range(len(texts))]
            shown = tuple(zip(values, terms, strict=False))
            leaves = [atom for term in terms for atom in term.atoms()]
            requirement = Requirement(TRUE, kind, reason, detail, shown)
            site = Site(self.place, requirement, leaves, note=leaves[-1] if note else None)
            self.require(holds, site, texts, self.place.op)

    def report(
        self,
        is_fault: str,
        describe: Callable[..., Finding],
        values: Sequence[str],
        op: Operation | None = None,
    ) -> None:
        """If `is_fault`, a sanitizer has found what `describe` makes of the integers `values`."""
        if self.lanes:
            return self.doubt(is_fault)
        place = Place(op or self.place.op, self.place.loops)
        site = self.unit.reporter.add_finding(place, len(values), describe)
        with self.under(f"if {is_fault}:"):
            self.line(f"fail({', '.join([str(site), *values, *(v.name for v in place.loops)])})")

    def doubt(self, condition: str) -> None:
        """If it holds for any iteration of a body, the op runs as loops, which tell what is so."""
        lanes = self.lanes
        assert lanes is not None
        condition = condition if lanes.mask is None else f"({condition}) & {lanes.mask}"
        self.line(f"{lanes.failures}.check(not np.any({condition}), {lanes.box}, -1)")

    def unless_failed(self, op: Operation) -> AbstractContextManager[None]:
        failed = self._flags.pop(op, None)
        return nullcontext() if failed is None else self.under(f"if not {failed}:")

    def body(self, block: Block) -> Operation:
        """Write all ops but the terminator, and return that. Arrays die at their last use."""
        outer, self._block = self._block, block
        *ops, terminator = block.ops
        numbers = {op: number for number, op in enumerate(ops)}
        last_uses: dict[str, int] = {}
        dying: dict[int, list[str]] = {}
        for sanitizer in self.unit.sanitizers:
            sanitizer.entered(block, self)
        self._settle(block.args)
        self.observe(block.args)
        for number, op in enumerate(ops):
            self.op(op)
            for result in op.results:
                name = self._names[result]
                if is_shaped(result.type) and self._homes.get(name) is block and not self.is_native:
                    uses = (_number_in(use.operation, block, numbers) for use in result.uses)
                    last_uses[name] = max(number, last_uses.get(name, 0), *uses)
                    dying.setdefault(last_uses[name], []).append(name)
            if dead := [n for n in dict.fromkeys(dying.get(number, ())) if last_uses[n] == number]:
                self.delete(dead)
        for sanitizer in self.unit.sanitizers:
            sanitizer.leaving(terminator, self)
        self._block = outer
        return terminator

    def op(self, op: Operation) -> None:
        outer, self.place = self.place, Place(op, self.place.loops)
        if self.is_native and op in self.unit.native_forms:
            self.unit.native_forms[op](self)
            self.place = outer
            return
        emitter = emitter_of(op) or FOREIGN
        for type in op.result_types:
            self.require_supported(type)
            if not (width_of(type) or isinstance(type, FunctionType) or is_opaque(type)):
                self.dtype(type)
        if op.regions and (position := position_of(op)):
            self.line(f"# {op.name}, line {position.line}")
        for sanitizer in self.unit.sanitizers:
            sanitizer.before(op, self)
        if emitter.guards:
            emitter.guards(op, self)

        def emit(writer: Writer) -> None:
            if emitter.storage not in _VIEWS and not (writer.is_native or writer.lanes):
                writer._admit(op)
            emitter.emit(op, writer)

        def run() -> None:
            is_deep = op.regions and self._indent > _DEEPEST_INDENT
            if is_deep and not (self.is_native or self.lanes):
                self.outline(op, emit)
            else:
                emit(self)
            for sanitizer in self.unit.sanitizers:
                sanitizer.after(op, self)

        if self.takes_shortcuts and op in self.unit.shortcuts:
            self._admit(op)
            self.unit.shortcuts[op](self)
        elif (failed := self._flags.pop(op, None)) is None:
            run()
        else:
            self.either(op.results, f"if {failed}:", lambda: self.define_zeros(op), run)
        self._settle(op.results)
        self.observe(op.results)
        self.place = outer

    def require_supported(self, type: Attribute) -> None:
        """Refuse a type past the stated limits."""
        if (rank := len(shape_of(type) or ())) > MAX_RANK:
            unsupported(self.place.op, f"a type has rank {rank}, and the limit is {MAX_RANK}")
        if (width := width_of(element_type_of(type))) is not None and not 0 < width <= MAX_WIDTH:
            unsupported(self.place.op, f"i{width} is outside the widths 1 to {MAX_WIDTH}")

    def _admit(self, op: Operation) -> None:
        """Hold against the allocation limit each result that its emitter does not size itself."""
        for result in op.results:
            if is_memref(result.type) or not (is_shaped(result.type) and storage_name(result.type)):
                continue
            shape, size = shape_of(result.type), dtype_of(result.type).itemsize
            if shape is not None and min(shape, default=0) >= 0:
                if prod(shape) * size > self.unit.max_allocation:
                    self.line(f"memory.admit({shape}, {self.dtype(result.type)})")
            elif op.name.startswith("arith.") and size > dtype_of(op.operands[-1].type).itemsize:
                self.line(
                    f"memory.admit({self.name(op.operands[-1])}.shape, {self.dtype(result.type)})"
                )

    def _settle(self, values: Sequence[SSAValue]) -> None:
        """Copy the new tensors that must leave or enter a buffer. See `buffered.py`."""
        buffered = self.unit.ownership.buffered
        for value in values if buffered.tensors else ():
            template = "{}.copy()" if value in buffered.copied_out else "{}"
            if value in buffered.moved_in:
                template = f"aliases.in_buffer(memory, {template})"
            if template == "{}" or (name := self.name(value)) == "None":
                continue
            states = "{}.copy()" if value in buffered.copied_out else "{}"
            text = self.derived(template.format(name), states, name)
            if isinstance(value.owner, Block):
                self.assign([name], [text])
            else:
                self.define(value, text)
        for sanitizer in self.unit.sanitizers:
            sanitizer.settled(values, self)

    def either(
        self,
        results: Sequence[SSAValue],
        header: str,
        first: Callable[[], None],
        second: Callable[[], None],
    ) -> None:
        """An if-else whose branches both define `results`."""
        merged = [self.variable(result) for result in results]
        outer, self._block = self._block, None
        self._targets.update(zip(results, merged, strict=True))
        for text, branch in ((header, first), ("else:", second)):
            with self.under(text):
                branch()
                self.assign(merged, self.names(results))
        self._block = outer
        for result, name in zip(results, merged, strict=True):
            self._targets.pop(result, None)
            self.alias(result, name)

    def define_zeros(self, op: Operation) -> None:
        """What a failed op yields."""
        for result in op.results:
            type, width = result.type, width_of(result.type)
            sizes = tuple_of(max(size, 0) for size in shape_of(type) or ())
            if is_opaque(type):
                self.define(result, "None")
            elif is_memref(type):
                self.define(result, f"memrefs.allocate(memory, {sizes}, {self.dtype(type)})")
            elif is_shaped(type):
                self.define(result, f"memory.zeros({sizes}, {self.dtype(type)})")
            else:
                self.define(
                    result, f"{self.dtype(type)}(0)" if not width else "0" if width > 1 else "False"
                )

    def observe(self, values: Iterable[SSAValue]) -> None:
        for value in values if self.unit.observes else ():
            if is_tensor(value.type) or is_memref(value.type):
                self.line(f"observe({self.unit.bind('value', value)}, {self.array(value)})")

    def nested(self, *, is_native: bool) -> "Writer":
        """The writer of a function of its own, in which values keep their names."""
        inner = Writer(self.unit, self.place.op, self._names)
        inner.place, inner.is_native = self.place, is_native
        return inner

    def arguments_for(self, values: Iterable[SSAValue], *, is_native: bool) -> dict[str, str]:
        """The parameters through which such a function gets these values, and what to pass."""
        arguments: dict[str, str] = {}
        for value in values:
            if (name := self.name(value)).isidentifier() and name not in ("True", "False"):
                arguments[name] = self.array(value) if is_native else name
                is_buffered = value in self.unit.ownership.buffered.tensors
                if is_native and (is_memref(value.type) or is_buffered):
                    for sanitizer in self.unit.sanitizers:
                        arguments |= sanitizer.native_arguments(value, self)
        return arguments

    def outline(
        self,
        op: Operation,
        emit: "Callable[[Writer], None]",
        work: str | None = None,
        given: Sequence[str] = (),
    ) -> None:
        """Write `op` as a function of its own: a nest for Numba, if `work` estimates its steps.

        With `given`, it starts from these variables, and takes none of the op's operands.
        """
        inner = self.nested(is_native=work is not None)
        arguments = {name: name for name in (*given, *(each.name for each in self.place.loops))}
        if self.scope and not inner.is_native:
            inner.scope, arguments[self.scope.buffers] = self.scope, self.scope.buffers
        for index in () if given else range(len(op.operands)):
            if self.unit.ownership.must_copy(op, index):
                name = inner._taken[op, index] = self.let("copy", self.take(op, index))
                arguments[name] = name
        arguments |= self.arguments_for(free_values(op), is_native=inner.is_native)
        for sanitizer in self.unit.sanitizers:
            arguments |= sanitizer.companions(list(arguments), inner.is_native, self)
        function = self.unit.fresh("nest" if inner.is_native else op.name.partition(".")[2])
        with inner.under(f"def {function}({', '.join(arguments)}):"):
            emit(inner)
            names = inner.names(op.results)
            results = [self.alias(each, self.fresh(each.name_hint)) for each in op.results]
            returned = dict(zip(results, names, strict=True))
            for sanitizer in self.unit.sanitizers:
                returned |= sanitizer.returned(names, results, self)
            inner.line(f"return {', '.join(returned.values())}".rstrip())
        self.unit.definitions.append(inner.lines)
        if work is not None:
            self.unit.nests.append(function)
            function = f"{function}.sized({work})"
        call = f"{function}({', '.join(arguments.values())})"
        self.line(f"{', '.join(returned)} = {call}" if returned else call)
        for result in op.results if inner.is_native else ():
            if not is_shaped(result.type) and not width_of(element_type_of(result.type)):
                # Numba returns every float as a Python float.
                self.line(f"{self.name(result)} = {self.dtype(result.type)}({self.name(result)})")


def _number_in(op: Operation | None, block: Block, numbers: Mapping[Operation, int]) -> int:
    """Of the op in `block` that holds `op`; past the end for the terminator and other blocks."""
    while op is not None and op.parent is not block:
        op = op.parent_op()
    return len(numbers) if op is None else numbers.get(op, len(numbers))
