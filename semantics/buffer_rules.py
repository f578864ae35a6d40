"""The buffer effects of MLIR's own ops."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.traits import ConstantLike, IsTerminator
from xdsl.utils.hints import isa

from ..dialects.mlir.structured import Structured, structured
from ..dialects.types import element_type_of, shape_of
from .buffer_effects import Access, BufferEffects, BufferTrait, Origin, ViewOf, is_buffer, is_memref
from .layouts import element_bytes, has_identity_layout
from .table import rule, rules

Rule = Callable[[Operation, BufferEffects], None]


@dataclass(frozen=True)
class BufferRule(BufferTrait):
    """All that an op does to buffers, as a function. Any later rule or trait replaces it."""

    function: Rule

    def describe(self, op: Operation, effects: BufferEffects) -> None:
        self.function(op, effects)


def describe(op: Operation, effects: BufferEffects) -> bool:
    """Narrow `effects` down to what `op` does. False if nothing is known about it."""
    if traits := rules(op, BufferTrait):
        for trait in traits:
            if trait is traits[-1] or not isinstance(trait, BufferRule):
                trait.describe(op, effects)
    elif op.name.startswith("linalg.") and (parts := structured(op)):
        _structured(op, parts, effects)
    elif op.get_trait(ConstantLike):
        _outside(op, effects)
    elif op.name.startswith(("arith.", "math.")):
        _elementwise(op, effects)
    elif op.get_trait(IsTerminator) and not op.successors:
        _reads(op, effects)
    else:
        return False
    return True


def element_size(value: SSAValue) -> int | None:
    return _element_bytes(element_type_of(value.type))


_element_bytes = lru_cache(maxsize=64)(element_bytes)


def _rule(names: str) -> Callable[[Rule], Rule]:
    return rule(BufferRule, *names.split())


def _every_operand(access: Access) -> Rule:
    def narrow(op: Operation, effects: BufferEffects) -> None:
        for index in effects.accesses:
            effects.access(index, access)

    return narrow


_rule("""
    tensor.dim tensor.rank memref.dim memref.rank memref.prefetch memref.dma_wait
""")(_every_operand(Access.NONE))
_rule("memref.dealloc bufferization.dealloc_tensor plan.release")(_every_operand(Access.RELEASE))
_rule("memref.atomic_rmw memref.generic_atomic_rmw")(_every_operand(Access.UPDATE))
_rule("memref.dma_start")(_every_operand(Access.ESCAPE))
_rule("""
    tensor.extract_slice memref.subview memref.reinterpret_cast memref.transpose memref.view
    memref.extract_strided_metadata vector.type_cast
""")(ViewOf().describe)


@_rule("""
    tensor.cast tensor.bitcast tensor.reshape tensor.expand_shape tensor.collapse_shape
    memref.cast memref.memory_space_cast memref.reshape memref.expand_shape memref.collapse_shape
    bufferization.to_tensor bufferization.to_buffer memref.assume_alignment
""")
def _reshape(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.NONE)
    effects.access(1, Access.READ)
    for result in op.results:
        effects.view(result, op.operands[0], same_bytes=True)


@_rule("""
    tensor.extract tensor.concat tensor.from_elements tensor.splat
    tensor.gather tensor.parallel_insert_slice bufferization.clone check.require printf.print_format
    vector.load vector.maskedload vector.expandload vector.gather vector.transfer_read
    affine.vector_load
""")
def _reads(op: Operation, effects: BufferEffects) -> None:
    for index in effects.accesses:
        effects.access(index, Access.READ)
    for result in op.results:
        effects.origin(result, Origin.COMPUTED)


@_rule("memref.load affine.load")
def _load(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.READ)
    _outside(op, effects)


@_rule("memref.store affine.store")
def _store(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.ESCAPE)
    effects.access(1, Access.OVERWRITE if _has_one_element(op.operands[1]) else Access.WRITE)


@_rule("memref.get_global arith.constant")
def _outside(op: Operation, effects: BufferEffects) -> None:
    for result in op.results:
        effects.origin(result, Origin.OUTSIDE)


@_rule("tensor.empty memref.alloc memref.alloca bufferization.alloc_tensor")
def _allocate(op: Operation, effects: BufferEffects) -> None:
    if not effects.accesses:
        effects.origin(op.results[0], Origin.UNINITIALIZED)


@_rule("memref.realloc")
def _reallocate(op: Operation, effects: BufferEffects) -> None:
    _reads(op, effects)
    effects.in_place(0, op.results[0])


@_rule("""
    tensor.insert tensor.insert_slice tensor.scatter
    vector.store vector.maskedstore vector.compressstore vector.scatter vector.transfer_write
    affine.vector_store
""")
def _insert(op: Operation, effects: BufferEffects) -> None:
    destination = 1 if 1 in effects.accesses else 0
    if op.results:
        effects.in_place(destination, op.results[0])
    else:
        effects.access(destination, Access.WRITE)


@_rule("memref.copy bufferization.materialize_in_destination")
def _copy(op: Operation, effects: BufferEffects) -> None:
    source, destination = op.operands
    _fills_destination(op, effects)
    _element_for_element(effects, 0, source, op.results[0] if op.results else destination)


@_rule("linalg.pack linalg.unpack linalg.softmax")
def _fills_destination(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.READ)
    effects.access(1, Access.OVERWRITE if is_memref(op.operands[1]) else Access.NONE)


@_rule("memref.extract_aligned_pointer_as_index")
def _address(op: Operation, effects: BufferEffects) -> None:
    # Buffer deallocation compares addresses to learn whether two memrefs alias.
    only_compared = all(use.operation.name == "arith.cmpi" for use in op.results[0].uses)
    effects.access(0, Access.NONE if only_compared else Access.ESCAPE)


@_rule("builtin.unrealized_conversion_cast")
def _conversion(op: Operation, effects: BufferEffects) -> None:
    if len(op.operands) == len(op.results) == len(effects.accesses) == len(effects.origins) == 1:
        ViewOf().describe(op, effects)
    else:
        _every_operand(Access.ESCAPE)(op, effects)
        _outside(op, effects)


@_rule("arith.select")
def _select(op: Operation, effects: BufferEffects) -> None:
    condition, *choices = op.operands
    if is_buffer(condition):
        _elementwise(op, effects)
    else:
        _every_operand(Access.NONE)(op, effects)
        effects.origin(op.results[0], Origin.CHOSEN, *choices)


@_rule("scf.forall")
def _forall(op: Operation, effects: BufferEffects) -> None:
    """Each result starts as a copy of its operand, and the body updates it."""
    shared = op.regions[0].block.args[::-1]
    for from_end, result in enumerate(op.results[::-1]):
        effects.in_place(len(op.operands) - 1 - from_end, result)
        effects.view(shared[from_end], result, same_bytes=True)


def _elementwise(op: Operation, effects: BufferEffects) -> None:
    for index in effects.accesses:
        for result in effects.origins:
            _element_for_element(effects, index, op.operands[index], result)


def _structured(op: Operation, parts: Structured, effects: BufferEffects) -> None:
    inputs = len(parts.inputs)
    arguments = parts.body.args
    for index in range(inputs):
        # The window of a pooling op, for one, only lends its shape.
        effects.access(index, Access.NONE if arguments[index].first_use is None else Access.READ)
    results = iter(op.results)
    for index, output in enumerate(parts.outputs, inputs):
        if not is_buffer(output):
            continue
        visited_once = _is_permutation(parts.maps[index])
        is_read = not visited_once or (
            index < len(arguments) and arguments[index].first_use is not None
        )
        if is_memref(output):
            target = output
            effects.access(index, Access.UPDATE if is_read else Access.OVERWRITE)
        else:
            target = next(results)
            effects.access(index, Access.READ if is_read else Access.NONE)
            effects.in_place(index, target)
        for position, input in enumerate(parts.inputs):
            # An output that is read must be in its place before the op starts.
            if (
                visited_once
                and parts.maps[position] == parts.maps[index]
                and (not is_read or input is output)
            ):
                _element_for_element(effects, position, input, target)


def _element_for_element(
    effects: BufferEffects, index: int, operand: SSAValue, target: SSAValue
) -> None:
    """Each element of `target` needs only the same element of `operand`: do they coincide?"""
    size = element_size(operand)
    if size and size == element_size(target) and _is_dense(operand) and _is_dense(target):
        effects.in_place(index, target)


def _is_dense(value: SSAValue) -> bool:
    if isinstance(value.type, TensorType):
        return True
    return isa(value.type, MemRefType) and has_identity_layout(value.type)


def _is_permutation(map: AffineMap) -> bool:
    dimensions = {result.position for result in map.results if isinstance(result, AffineDimExpr)}
    return len(dimensions) == len(map.results) == map.num_dims


def _has_one_element(value: SSAValue) -> bool:
    return all(size == 1 for size in shape_of(value.type) or ())
