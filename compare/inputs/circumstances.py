"""Which circumstances of a call, beside its arguments, could tell two functions apart."""

from collections.abc import Sequence
from itertools import permutations

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, VectorType
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ...dialects.names import name_of
from ...dialects.types import element_type_of, is_memref
from ...semantics.conventions import AssumesNoAlias, ReadsVscale
from ...semantics.table import has_rule_by_name, rule_of
from ..backends.buffers import has_free_offset
from ..backends.executor import LoadedFunction
from ..backends.interface import Callee
from ..backends.signatures import has_free_strides
from .variants import Variants

MOST_OVERLAPPING = 16
"""Of the memref arguments. There are about as many pairs as its square."""


def variants_for(op: func.FuncOp, original: Callee, later: Callee, *, no_alias: bool) -> Variants:
    """`op` is the function in the first stage."""
    types = original.signature.arguments
    gaps, offset = any(map(has_free_strides, types)), any(map(has_free_offset, types))
    pairs = () if no_alias else _pairs_that_may_overlap(op, types)
    if not (isinstance(original, LoadedFunction) and isinstance(later, LoadedFunction)):
        # A runner cannot be told of globals or of vscale.
        left_out = ("its memref arguments never overlapped, since a runner ran it",)
        return Variants(gaps=gaps, offset=offset, left_out=left_out if pairs else ())
    options, ops = original.loaded.options, [*original.ops, *later.ops]
    symbols = original.symbols.keys() | later.symbols.keys()
    definitions = [*original.symbols.values(), *later.symbols.values()]
    # We cannot follow a global that was renamed.
    is_renamed = not later.loaded.variables.keys() <= original.loaded.variables.keys()
    left_out = ()
    if pairs and (assuming := _first_that_assumes_no_alias(ops)) is not None:
        why = f"the passes on {name_of(assuming)} take them to be disjoint"
        pairs, left_out = (), (f"its memref arguments never overlapped, since {why}",)
    return Variants(
        externals=options.unknown is not None and not symbols.isdisjoint(options.unknown.declared),
        globals=not symbols.isdisjoint(options.state) and not is_renamed,
        gaps=gaps,
        offset=offset,
        vscale=any(map(_depends_on_vscale, ops))
        and not any(map(_is_scalable, op.function_type.inputs)),
        overlaps=pairs,
        earlier_calls=any(map(_may_carry_state, definitions)),
        left_out=left_out,
    )


def _pairs_that_may_overlap(
    op: func.FuncOp, types: Sequence[Attribute]
) -> tuple[tuple[int, int], ...]:
    attributes = op.arg_attrs.data if op.arg_attrs else ()
    promised = {n for n, each in enumerate(attributes) if any("noalias" in k for k in each.data)}
    free = [n for n, type in enumerate(types) if is_memref(type) and n not in promised]
    pairs = permutations(free[:MOST_OVERLAPPING], 2)
    return tuple((a, b) for a, b in pairs if element_type_of(types[a]) == element_type_of(types[b]))


def _first_that_assumes_no_alias(ops: Sequence[Operation]) -> Operation | None:
    on_memrefs = (op for op in ops if any(map(is_memref, op.operand_types)))
    return next((op for op in on_memrefs if _assumes_no_alias(op)), None)


def _assumes_no_alias(op: Operation) -> bool:
    """The op itself, or the one whose expansion it is a part of."""
    return bool(rule_of(op, AssumesNoAlias)) or has_rule_by_name(name_of(op), AssumesNoAlias)


def _may_carry_state(symbol: Operation) -> bool:
    """Whether it is a global that a call may change."""
    is_code = isinstance(symbol, func.FuncOp | ModuleOp)
    return not is_code and symbol.get_attr_or_prop("constant") is None


def _is_scalable(type: Attribute) -> bool:
    vectors = (each for each in (type, element_type_of(type)) if isa(each, VectorType))
    return any(any(each.get_scalable_dims()) for each in vectors)


def _depends_on_vscale(op: Operation) -> bool:
    return any(map(_is_scalable, op.result_types)) or rule_of(op, ReadsVscale) is not None
