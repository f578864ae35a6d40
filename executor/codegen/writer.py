"""Writes the Python source of one function. The emitters in `ops/` call it."""

import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from xdsl.dialects.builtin import FunctionType, MemRefType, VectorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ...diagnostics import position_of
from ...dialects.check import TRUE, Requirement
from ...dialects.check.terms import variable
from ...dialects.types import element_type_of, is_memref, is_shaped, is_tensor, shape_of, width_of
from ..boundary import is_opaque
from ..reports import Finding, LoopVariable, Place, Site
from ..runtime.vectors import by_lanes
from .buffered import settle
from .emitters import FOREIGN, Storage, emitter_of
from .holding import copy_template, is_held_as_bits, is_vector
from .hooks import ElementAccess
from .limits import admit, require_supported
from .outlining import outline
from .ownership import Operand
from .source import PythonSource, StackScope
from .unit import Unit

# Python compiles at most 20 nested loops, and a structured op can need half of them.
_DEEPEST_INDENT = 9
_VIEWS = (Storage.RESHAPED, Storage.SHARED, Storage.CONSTANT)


def tuple_of(items: Iterable[object]) -> str:
    """The Python expression for a tuple of these expressions."""
    texts = list(map(str, items))
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


class Writer(PythonSource):
    """Adds statements to a `PythonSource`, and tells the sanitizers what each of them does.

    Emitters read, write, allocate and free only through its methods, so no sanitizer misses one.
    """

    def __init__(self, unit: Unit, op: Operation, names: dict[SSAValue, str]) -> None:
        super().__init__(unit, op, names)
        self.takes_shortcuts = True
        self.taken: dict[Operand, str] = {}
        """The variables that hold the operands which an outlined op got as copies."""
        self._flags: dict[Operation, str] = {}

    def read(self, at: ElementAccess, otherwise: str = "0") -> str:
        """An expression for these elements; one element is a scalar."""
        at = self._by_lanes(at)
        text = at.load.format(array=self.array(at.value), otherwise=otherwise)
        if at.position is not None and (width := width_of(element_type_of(at.value.type))):
            text = f"{'bool' if width == 1 else 'int'}({text})"
        elif at.position is not None and self.is_native and is_held_as_bits(at.value.type):
            text = f"{self.dtype(at.value.type)}_from_bits({text})"
        for sanitizer in self.unit.sanitizers:
            sanitizer.read(at, text, otherwise, self)
        return text

    def write(self, at: ElementAccess, source: str) -> None:
        """Store the expression `source` in these elements."""
        at = self._by_lanes(at)
        for sanitizer in self.unit.sanitizers:
            sanitizer.write(at, source, self)
        if at.position is not None and self.is_native and is_held_as_bits(at.value.type):
            source = f"{self.dtype(at.value.type)}_bits({source})"
        self.line(at.store.format(array=self.array(at.value), source=source))

    def _by_lanes(self, at: ElementAccess) -> ElementAccess:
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
            self.scope = StackScope(op, self.let("stack", "WeakKeyDictionary()"))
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

    def variable(self, value: SSAValue) -> str:
        """A new variable for values such as this one, which several lines may assign."""
        name = self.fresh(value.name_hint)
        for sanitizer in self.unit.sanitizers:
            sanitizer.declared(value, name, self)
        return name

    def declare(self, values: Iterable[SSAValue]) -> list[str]:
        """Give each value a new variable, to be assigned later."""
        return [self.alias(value, self.variable(value)) for value in values]

    def let(self, hint: str | None, expression: str) -> str:
        """A variable or literal that holds `expression`."""
        if re.fullmatch(r"-\d+|\w+", expression):
            return expression
        name = self.fresh(hint)
        self.assign([name], [expression])
        return name

    def define(self, value: SSAValue, expression: str) -> str:
        """Let the value be what `expression` gives, and return its name."""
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
        self.define(value, self.rounded(expression, value.type))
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
        if (op, index) in self.taken:
            return self.taken[op, index]
        name, type = self.name(op.operands[index]), op.operands[index].type
        if self.is_native and is_vector(type):
            # Its op reuses the memory. With two copies, a loop can also swap its vectors.
            template = copy_template(type)
            return self.moved(template, self.let("copy", self.moved(template, name)))
        return self.moved("{}.copy()", name) if self.unit.ownership.must_copy(op, index) else name

    def take_all(self, op: Operation, start: int = 0, number: int | None = None) -> list[str]:
        """`take` the operands from `start` on, or `number` of them."""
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

    def unless_failed(self, op: Operation) -> AbstractContextManager[None]:
        """The lines written inside are skipped if a check of the op has failed."""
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
        settle(block.args, self)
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
        """Write the op through its emitter, between the sanitizers' hooks."""
        outer, self.place = self.place, Place(op, self.place.loops)
        if self.is_native and op in self.unit.native_forms:
            for sanitizer in self.unit.sanitizers:
                sanitizer.before_native_form(op, self)
            self.unit.native_forms[op](self)
            self.place = outer
            return
        emitter = emitter_of(op) or FOREIGN
        for type in op.result_types:
            require_supported(type, self)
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
                admit(op, writer)
            emitter.emit(op, writer)

        def run() -> None:
            is_deep = op.regions and self._indent > _DEEPEST_INDENT
            if is_deep and not (self.is_native or self.lanes):
                outline(op, self, emit)
            else:
                emit(self)
            for sanitizer in self.unit.sanitizers:
                sanitizer.after(op, self)

        if self.takes_shortcuts and op in self.unit.shortcuts:
            admit(op, self)
            self.unit.shortcuts[op](self)
        elif (failed := self._flags.pop(op, None)) is None:
            run()
        else:
            self.either(op.results, f"if {failed}:", lambda: self.define_zeros(op), run)
        settle(op.results, self)
        self.observe(op.results)
        self.place = outer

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
            self.define(result, self.zeros(result.type))

    def observe(self, values: Iterable[SSAValue]) -> None:
        """Show each tensor and memref to the run's observer, if it has one."""
        for value in values if self.unit.observes else ():
            if is_tensor(value.type) or is_memref(value.type):
                self.line(f"observe({self.unit.bind('value', value)}, {self.array(value)})")

    def nested(self, *, is_native: bool) -> "Writer":
        """The writer of a function of its own, in which values keep their names."""
        inner = Writer(self.unit, self.place.op, self._names)
        inner.place, inner.is_native = self.place, is_native
        inner.takes_shortcuts, inner.has_native_form = not is_native, self.has_native_form
        return inner


def _number_in(op: Operation | None, block: Block, numbers: Mapping[Operation, int]) -> int:
    """Of the op in `block` that holds `op`; past the end for the terminator and other blocks."""
    while op is not None and op.parent is not block:
        op = op.parent_op()
    return len(numbers) if op is None else numbers.get(op, len(numbers))
