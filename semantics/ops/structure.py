"""Which of MLIR's ops make views, choose a way, or name, copy and free memory."""

from typing import Any

from xdsl.ir import Operation

from ..choices import Chooses, Switch
from ..loops import GeneratesElements
from ..memory_ops import Copies, Deallocates, ExposesTensor, NamesFunction, NamesGlobal
from ..shapes import GivesSize
from ..table import add_rule, rule
from ..views import Rearranges, ViewKind

add_rule(
    Rearranges(ViewKind.SAME),
    "tensor.cast memref.memory_space_cast memref.assume_alignment",
    "bufferization.to_tensor bufferization.to_buffer",
)
add_rule(Rearranges(ViewKind.SAME, keeps_base=True), "memref.cast")
add_rule(Rearranges(ViewKind.SLICE, keeps_base=True), "tensor.extract_slice memref.subview")
add_rule(Rearranges(ViewKind.TRANSPOSE, keeps_base=True), "memref.transpose")
add_rule(Rearranges(ViewKind.RESHAPE), "tensor.reshape memref.reshape")
add_rule(Rearranges(ViewKind.EXPAND, keeps_base=True), "tensor.expand_shape memref.expand_shape")
add_rule(
    Rearranges(ViewKind.COLLAPSE, keeps_base=True), "tensor.collapse_shape memref.collapse_shape"
)
add_rule(Rearranges(ViewKind.STRIDED, keeps_base=True), "memref.reinterpret_cast")
add_rule(Rearranges(ViewKind.BYTES), "memref.view")
add_rule(Rearranges(ViewKind.VECTOR), "vector.type_cast")
add_rule(Rearranges(ViewKind.BASE, keeps_base=True), "memref.extract_strided_metadata")
add_rule(Rearranges(ViewKind.CONVERSION), "builtin.unrealized_conversion_cast")

add_rule(Deallocates(), "memref.dealloc")
add_rule(Deallocates(is_certain=False), "bufferization.dealloc")
add_rule(Copies(), "memref.copy bufferization.clone bufferization.to_buffer")
add_rule(ExposesTensor(), "bufferization.to_buffer")
add_rule(ExposesTensor(written=1), "bufferization.materialize_in_destination")
add_rule(NamesGlobal("name"), "memref.get_global")
add_rule(GivesSize(), "tensor.dim memref.dim")
add_rule(GeneratesElements(), "tensor.generate")
add_rule(NamesFunction("value"), "func.constant")


@rule(Chooses, "scf.execute_region memref.alloca_scope cf.br")
def only_way(op: Operation) -> Switch:
    """There is nothing to choose."""
    return Switch()


@rule(Chooses, "scf.if cf.cond_br")
def unless_false(op: Operation) -> Switch:
    """The second way is for a condition of 0."""
    return Switch(op.operands[0], [0])


@rule(Chooses, "scf.index_switch cf.switch")
def by_case(op: Operation) -> Switch:
    """The default comes first."""
    cases: Any = op.properties.get("cases") or op.properties.get("case_values")
    return Switch(op.operands[0], () if cases is None else cases.get_values())
