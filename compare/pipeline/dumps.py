"""The stages in what a tool dumps between its passes.

A pass on functions dumps each function alone, and so does a pass on a nested module. Such a piece
is put back in its place, in the module that was dumped last.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise, takewhile

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ...diagnostics import Diagnostic, Note
from ...dialects.names import name_of
from ...verifiers.static import Code
from .dump_text import UNNAMED_PASS, Dump, Log, resources_in
from .stages import Made, NoProgram, Stage, parsed, read, verified

_ADVICE = "dump with --mlir-print-ir-module-scope"
_MODULE_NAME = re.compile(r'^(?:module @|"builtin\.module"\(\) <\{sym_name = )"?([\w$.-]+)', re.M)
_INDENTED_MODULE = re.compile(r'^[ \t]+(?:builtin\.)?module @"?([\w$.-]+)', re.M)
_NESTED_MODULE_FOLDER = re.compile(r"builtin_module_(.*)")
_NO_NAME = "no-symbol-name"

Piece = tuple[Dump, Callable[[], Made]]
"""A dump of less than the whole, with the module in which it stands alone."""


def _results_of_passes(dumps: Sequence[Dump]) -> list[Dump]:
    """What is dumped before a pass is the result of the pass that came before."""
    if any(not dump.is_before for dump in dumps):
        return [dump for at, dump in enumerate(dumps) if at == 0 or not dump.is_before]
    results = list(dumps[:1])
    latest: dict[tuple[str, ...] | None, str] = {}
    for previous, dump in pairwise(dumps):
        if previous.target is None:
            latest.clear()
        latest[previous.target] = previous.name
        if dump.target is None:
            results.append(replace(dump, name=previous.name))
        elif name := latest.get(dump.target) or latest.get(None):
            results.append(replace(dump, name=name))
    return results


def _with_nested_modules(dumps: Sequence[Dump], original: Stage | None) -> list[Dump]:
    """Marks as a piece the dump of each module that is known to stand in another."""
    nested: set[str | None] = set()
    if original is not None and isinstance(original.program, ModuleOp):
        nested = {
            _symbol_of(op) for op in _symbols_in(original.program) if isinstance(op, ModuleOp)
        }
    marked: list[Dump] = []
    for dump in dumps:
        name = _MODULE_NAME.search(dump.text) if dump.is_module else None
        if dump.is_module and (dump.folders or (name and name[1] in nested)):
            dump = replace(dump, is_module=False, symbol=name[1] if name else _NO_NAME)
        elif dump.is_module:
            nested.update(_INDENTED_MODULE.findall(dump.text))
        marked.append(dump)
    return marked


def of_dump(
    log: Log,
    file: str,
    original: Stage | None = None,
    original_text: str = "",
    ignore: Collection[str] = (),
) -> list[Stage]:
    """The stages in a log. `original` is the program that the tool was given."""
    printed = _with_nested_modules(log.dumps, original)
    # Other threads may go on for a while after a pass has failed.
    failures = [at for at, each in enumerate(printed) if each.has_failed]
    dumps = _results_of_passes(printed[: failures[0] + 1] if failures else printed)

    resources = resources_in(original_text)
    whole = original
    pieces: list[Piece] = []
    if original is None:
        # Until a module is dumped, the first dump of each function is all that we know of it.
        leading = list(takewhile(lambda each: not each.is_module, printed))
        firsts = {each.target: each for each in reversed(leading)}
        pieces = [_piece(each, resources) for each in reversed(firsts.values())]

    stages: list[Stage] = []
    for at, (each, number) in enumerate(zip(dumps, _numbers(dumps), strict=True)):
        if each.is_module:
            make = partial(read, each.text, each.file, None, each.line, ignore)
        else:
            pieces.append(_piece(each, resources))
            make = partial(_spliced, whole, pieces, len(pieces), ignore)
        if each.has_failed:
            make = partial(_after_failure, make)
        is_input = at == 0 and each.is_before
        stages.append(Stage(number, file if is_input else each.name, make, is_pass=not is_input))
        if each.is_module:
            whole, pieces = stages[-1], []
            resources = resources_in(each.text) or resources
    if not failures:
        _add_ending(stages, log)
    return stages


def _numbers(dumps: Sequence[Dump]) -> list[int]:
    """The number of each dump's pass. A pass on functions counts once for all of them."""
    numbers: list[int] = []
    on_module, on_function = 0, Counter[tuple[str, ...]]()
    for at, dump in enumerate(dumps):
        if at == 0 and dump.is_before:
            numbers.append(0)
        elif dump.target is None:
            on_module += max(on_function.values(), default=0) + 1
            on_function.clear()
            numbers.append(on_module)
        else:
            on_function[dump.target] += 1
            numbers.append(on_module + on_function[dump.target])
    return numbers


def _add_ending(stages: list[Stage], log: Log) -> None:
    """A last stage for the pass in which the tool died, or whose result is cut off."""
    begun = log.dumps[-1].name if log.dumps and log.dumps[-1].is_before else None
    name = log.missing_pass or begun or UNNAMED_PASS
    if log.crash is not None:
        error = Diagnostic("pass-crashed", "the dump ends in a crash", notes=(Note(log.crash),))
        # A traceback may as well be a pass's way to refuse the program.
        why = NoProgram("refused" if log.crash.startswith("Traceback") else "crashed", [error])
    elif log.missing_pass is not None:
        error = Diagnostic("not-compared", "it is not checked, as the dump ends before its result")
        why = NoProgram("unreadable", [error])
    else:
        if stages:
            stages[-1].next_pass = begun
        return
    stages.append(Stage(stages[-1].number + 1 if stages else 1, name, lambda: why))


def _after_failure(make: Callable[[], Made]) -> Made:
    """A pass that has failed leaves no result to compare, but it may have broken the IR."""
    made = make()
    if isinstance(made, NoProgram) and made.kind == "malformed":
        return made
    return NoProgram("refused", [Diagnostic("pass-failed", "the dump says so")])


def _piece(dump: Dump, resources: str) -> Piece:
    def make() -> Made:
        # MLIR prints the data of resources only with the outermost module.
        lacks_data = "dense_resource<" in dump.text and not resources_in(dump.text)
        text = f"{dump.text}\n{resources}" if lacks_data else dump.text
        return parsed(text, dump.file, None, dump.line)

    return dump, cache(make)


def _symbol_of(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _spliced(
    whole: Stage | None, pieces: Sequence[Piece], count: int, ignore: Collection[str]
) -> Made:
    """The module with the first `count` pieces in place of its own."""
    around = ModuleOp([]) if whole is None else whole.program
    if isinstance(around, NoProgram):
        return around
    module = around.clone()
    # Only the last dump of each op counts, but a module's may replace those of its functions.
    last = {dump.target: at for at, (dump, _) in enumerate(pieces[:count])}
    for dump, make in (pieces[at] for at in sorted(last.values())):
        if isinstance(made := make(), NoProgram):
            return made
        is_module = dump.text.lstrip().startswith(("module", '"builtin.module"'))
        is_module |= _symbol_of(made) is not None
        for op in [made] if is_module else made.ops:
            if not _put_back(op.clone(), dump.folders, module):
                message = f"cannot tell in which module @{dump.symbol} stands; {_ADVICE}"
                return NoProgram("unreadable", [Diagnostic("not-compared", message)])

    made = verified(module, ignore)
    if isinstance(made, NoProgram):
        # The pass may have added or changed a symbol beside the function, which no dump shows.
        for error in made.errors:
            if error.code in (Code.UNRESOLVED_SYMBOL, Code.SYMBOL_TYPE):
                hint = Diagnostic(error.code, f"{error.message}; {_ADVICE}", error.position)
                return NoProgram("unreadable", [hint])
    return made


def _folders_of(op: Operation) -> tuple[str, ...]:
    """Those in which a tree of dumps keeps the op's."""
    folders: list[str] = []
    while (parent := op.parent_op()) is not None:
        folders.insert(0, f"{name_of(op).replace('.', '_')}_{_symbol_of(op) or _NO_NAME}")
        op = parent
    return tuple(folders)


def _symbols_in(table: Operation) -> list[Operation]:
    """Those directly in it, and in the modules there, of whichever dialect."""
    symbols = [
        op
        for region in table.regions
        for op in region.ops
        if _symbol_of(op) is not None or isinstance(op, ModuleOp)
    ]
    tables = [op for op in symbols if op.regions and name_of(op).endswith("module")]
    return [*symbols, *(inner for op in tables for inner in _symbols_in(op))]


def _put_back(op: Operation, folders: tuple[str, ...], module: ModuleOp) -> bool:
    """False if it might stand for any of several ops."""
    key = name_of(op), _symbol_of(op)
    olds = [each for each in _symbols_in(module) if (name_of(each), _symbol_of(each)) == key]
    if folders:
        olds = [each for each in olds if _folders_of(each) == folders]
    if len(olds) > 1:
        return False
    if olds:
        Rewriter.replace_op(olds[0], op)
        return True

    for folder in folders[:-1]:
        if (nested := _NESTED_MODULE_FOLDER.fullmatch(folder)) is None:
            return False
        name = None if nested[1] == _NO_NAME else nested[1]
        inner = (each for each in module.ops if isinstance(each, ModuleOp))
        found = next((each for each in inner if _symbol_of(each) == name), None)
        if found is None:
            found = ModuleOp([], sym_name=None if name is None else StringAttr(name))
            module.body.block.add_op(found)
        module = found
    module.body.block.add_op(op)
    return True
