"""Has jaxlib read StableHLO's custom syntax, and decompose CHLO, for which we have no parser."""

import re
from importlib import import_module
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span

from .errors import brief
from .printed import parse_printed

# Strings and comments are matched only so that nothing inside them is.
_SKIPPED = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"|//.*'
_FOREIGN_OP = re.compile(
    rf'("chlo\.\w+"(?=\s*\())|{_SKIPPED}|(?<![\w#!@%^$.-])((?:stablehlo|chlo)\.\w++)(?!\s*[=.,}}])'
)
_LOCATION_USE = re.compile(rf"{_SKIPPED}|=\s*loc\(|(loc\((?:#\w+|unknown)\))")
_POSITION = re.compile(r'loc\("-":(\d+):(\d+)\)')
_QUANTIZED_TYPE = re.compile(r"!quant\.\w+")
_DECOMPOSE = "builtin.module(func.func(chlo-legalize-to-stablehlo))"
_HOW_TO_INSTALL = "is read through jaxlib: pip install 'xdsl-verify[stablehlo]'"


def first_op_for_jaxlib(text: str) -> re.Match[str] | None:
    """The name of the first op that is of CHLO, or of StableHLO and not in generic form."""
    return next((each for each in _FOREIGN_OP.finditer(text) if each[1] or each[2]), None)


def read_with_jaxlib(text: str, name: str, context: Context, line_offset: int) -> ModuleOp:
    """The module in `text`, with positions in the file `name`."""

    def error(offset: int, message: str) -> ParseError:
        return brief(ParseError(Span(offset, offset + 1, Input(text, name), line_offset), message))

    try:
        ir: Any = import_module("jaxlib.mlir.ir")
    except ImportError:
        op = first_op_for_jaxlib(text)
        assert op is not None
        raise error(op.start(), f"this form of {op[0]} {_HOW_TO_INSTALL}") from None
    try:
        with _jaxlib_context(ir):
            printed = _in_generic_form(ir, text)
    except ir.MLIRError as failure:
        if not failure.error_diagnostics:
            raise error(0, f"jaxlib cannot read it: {failure.message}") from None
        first = failure.error_diagnostics[0]
        # jaxlib lacks the quant dialect, so it complains of a quantized type as if of another.
        quantized = _QUANTIZED_TYPE.search(first.message)
        message = f"quantized types such as {quantized[0]} are not supported" if quantized else ""
        raise error(_offset_of(first.location, text), message or first.message) from None
    context = context.clone()
    context.allow_unregistered = True
    module = parse_printed(
        printed.encode(),
        f"<{name} as jaxlib prints it>",
        context,
        source=text.encode(errors="surrogateescape"),
        source_name=name,
        line_offset=line_offset,
    )
    _fit_xdsl_jax(module)
    return module


def _fit_xdsl_jax(module: ModuleOp) -> None:
    """Its class for `stablehlo.compare` has another name for one property."""
    for op in module.walk():
        if isinstance(op, IRDLOperation) and "compare_type" in op.properties:
            names = op.get_irdl_definition().properties
            if "comparison_type" in names:
                op.properties["comparison_type"] = op.properties.pop("compare_type")


def _jaxlib_context(ir: Any) -> Any:
    """The bindings load in a tenth of the time that `jax` itself takes."""
    libraries = "jaxlib.mlir._mlir_libs"
    registry, context = ir.DialectRegistry(), ir.Context()
    import_module(f"{libraries}._jax_mlir_ext").register_dialects(registry)
    context.append_dialect_registry(registry)
    for dialect in ("_stablehlo", "_chlo", "_sdy"):
        import_module(f"{libraries}.{dialect}").register_dialect(context)
    import_module(f"{libraries}._stablehlo").register_stablehlo_passes()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


def _in_generic_form(ir: Any, text: str) -> str:
    # An op that states a location would have that in place of its position in the file.
    bare = _LOCATION_USE.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)
    module = ir.Module.parse(bare.encode(errors="surrogateescape"))
    if bare != text:
        stated = ir.Module.parse(text.encode(errors="surrogateescape"))
        for op, twin in zip(_ops_in(ir, module), _ops_in(ir, stated), strict=True):
            op.location = ir.Location.callsite(op.location, [twin.location])
    if "chlo." in text:
        import_module("jaxlib.mlir.passmanager").PassManager.parse(_DECOMPOSE).run(module.operation)
    return module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)


def _ops_in(ir: Any, module: Any) -> list[Any]:
    ops: list[Any] = []

    def note(op: Any) -> Any:
        ops.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    return ops


def _offset_of(location: object, text: str) -> int:
    found = _POSITION.search(str(location))
    if found is None:
        return 0
    before = text.split("\n", int(found[1]) - 1)[:-1]
    return min(sum(len(line) + 1 for line in before) + int(found[2]) - 1, len(text))
