"""The buffer effects of MLIR's own ops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from xdsl.dialects.builtin import AffineMapAttr, MemRefType, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap, AffineSymExpr
from xdsl.traits import ConstantLike, IsTerminator
from xdsl.utils.hints import isa

from ..dialects.mlir.structured import Structured, structured
from ..dialects.types import element_type_of, shape_of
from .addresses import only_decides_deallocation
from .buffer_effects import (
    Access,
    BufferEffects,
    BufferTrait,
    Origin,
    Subscripts,
    ViewOf,
    is_buffer,
    is_memref,
)
from .integer_ops import constant_of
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


def effects_of(op: Operation) -> BufferEffects:
    """What the op does, or what is safe to assume of it."""
    effects = BufferEffects(op)
    describe(op, effects)
    return effects


def element_size(value: SSAValue) -> int | None:
    """The bytes from one element of a tensor or memref to the next, if its type tells."""
    return _element_bytes(element_type_of(value.type))


def element_bits(value: SSAValue, *, packed: bool) -> int | None:
    """The same in bits. With `packed`, an element below 8 bits takes no more than its own."""
    if packed and 0 < (bits := getattr(element_type_of(value.type), "bitwidth", 8)) < 8:
        return bits
    size = element_size(value)
    return None if size is None else 8 * size


_element_bytes = lru_cache(maxsize=64)(element_bytes)


def _rule(names: str) -> Callable[[Rule], Rule]:
    return rule(BufferRule, *names.split())


def _every_operand(access: Access) -> Rule:
    def narrow(op: Operation, effects: BufferEffects) -> None:
        for index in effects.accesses:
            effects.access(index, access)

    return narrow


_rule("""
    tensor.dim tensor.rank memref.dim memref.rank memref.prefetch affine.prefetch
""")(_every_operand(Access.NONE))
_rule("memref.dealloc bufferization.dealloc_tensor plan.release")(_every_operand(Access.RELEASE))
_rule("memref.atomic_rmw memref.generic_atomic_rmw")(_every_operand(Access.UPDATE))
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
    vector.maskedload vector.expandload vector.gather
""")
def _reads(op: Operation, effects: BufferEffects) -> None:
    for index in effects.accesses:
        effects.access(index, Access.READ)
    for result in op.results:
        effects.origin(result, Origin.COMPUTED)


@_rule("memref.load affine.load")
def _load(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.READ)
    _accesses_one_element(op, 0, effects)
    _outside(op, effects)


@_rule("memref.store affine.store")
def _store(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.ESCAPE)
    effects.access(1, Access.OVERWRITE if _has_one_element(op.operands[1]) else Access.WRITE)
    _accesses_one_element(op, 1, effects)


def _accesses_one_element(op: Operation, memref: int, effects: BufferEffects) -> None:
    subscripts = _subscripts(op.operands[memref + 1 :], op.get_attr_or_prop("map"))
    if subscripts is not None:
        effects.elements[memref] = subscripts


def _subscripts(operands: Sequence[SSAValue], map: object) -> Subscripts | None:
    """None if an affine map computes one of them."""
    values = [value if (n := constant_of(value)) is None else n for value in operands]
    if not isinstance(map, AffineMapAttr):
        return tuple(values)
    subscripts: list[int | SSAValue] = []
    for expr in map.data.results:
        if isinstance(expr, AffineConstantExpr):
            subscripts.append(expr.value)
        elif isinstance(expr, AffineDimExpr):
            subscripts.append(values[expr.position])
        elif isinstance(expr, AffineSymExpr):
            subscripts.append(values[map.data.num_dims + expr.position])
        else:
            return None
    return tuple(subscripts)


@_rule("memref.dma_start affine.dma_start memref.dma_wait affine.dma_wait")
def _dma(op: Operation, effects: BufferEffects) -> None:
    """The last memref is the tag. A start has a source and a destination before it."""
    *moved, tag = effects.accesses
    operands, map = op.operands[tag + 1 :], op.get_attr_or_prop("tag_map")
    rank = len(shape_of(op.operands[tag].type) or ())
    subscripts = _subscripts(operands if map else operands[:rank], map)
    effects.tag = op.operands[tag], subscripts
    effects.access(tag, Access.WRITE if moved else Access.READ)
    if subscripts is not None:
        effects.elements[tag] = subscripts
    if moved:
        source, destination = moved
        effects.transferred = source, destination, tag
        effects.access(source, Access.READ)
        effects.access(
            destination, Access.OVERWRITE if _moves_all(op, moved[1], tag) else Access.WRITE
        )


def _moves_all(dma: Operation, destination: int, tag: int) -> bool:
    """Whether a DMA has as many elements as its destination."""
    map = dma.get_attr_or_prop("tag_map")
    # The count stands before the tag of `memref.dma_start`, and after that of `affine.dma_start`.
    count = tag - 1
    if isinstance(map, AffineMapAttr):
        count = tag + 1 + map.data.num_dims + map.data.num_symbols
    shape = shape_of(dma.operands[destination].type) or ()
    return min(shape, default=1) > 0 and constant_of(dma.operands[count]) == prod(shape)


@_rule("bufferization.dealloc")
def _dealloc_if_owned(op: Operation, effects: BufferEffects) -> None:
    """The last operands are retained, one for each result."""
    _every_operand(Access.NONE)(op, effects)
    for index in effects.accesses:
        if index < len(op.operands) - len(op.results):
            effects.frees(index, is_certain=False)


@_rule("memref.distinct_objects")
def _same_memrefs(op: Operation, effects: BufferEffects) -> None:
    _every_operand(Access.NONE)(op, effects)
    for result, operand in zip(op.results, op.operands, strict=True):
        effects.view(result, operand, same_bytes=True)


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
    effects.frees(0)


@_rule("""
    tensor.insert tensor.insert_slice tensor.scatter
    vector.maskedstore vector.compressstore vector.scatter
""")
def _insert(op: Operation, effects: BufferEffects) -> None:
    destination = 1 if 1 in effects.accesses else 0
    if op.results:
        effects.destination(destination, op.results[0])
    else:
        effects.access(destination, Access.WRITE)


@_rule("vector.store vector.transfer_write affine.vector_store")
def _store_block(op: Operation, effects: BufferEffects) -> None:
    _insert(op, effects)
    _accesses_block(op, 1, effects)


@_rule("vector.load vector.transfer_read affine.vector_load")
def _load_block(op: Operation, effects: BufferEffects) -> None:
    _reads(op, effects)
    _accesses_block(op, 0, effects)


def _accesses_block(op: Operation, base: int, effects: BufferEffects) -> None:
    from .vector_access import block_access  # The vector dialect is slow to import.

    block = block_access(op)
    corner = _subscripts(block.indices, op.get_attr_or_prop("map"))
    is_fixed = not any(axis.length.is_scalable for axis in block.axes)
    if corner is not None and is_fixed and not (block.masks or block.obstacle):
        lengths = {axis.along: axis.length.size for axis in block.axes}
        effects.blocks[base] = corner, [lengths.get(number, 1) for number in range(len(corner))]


@_rule("memref.copy bufferization.materialize_in_destination")
def _copy(op: Operation, effects: BufferEffects) -> None:
    source, destination = op.operands
    _fills_destination(op, effects)
    if op.results and _is_tensor_of_memref(destination):
        effects.access(1, Access.OVERWRITE)
        effects.view(op.results[0], destination, same_bytes=True)
        _element_for_element(effects, 0, source, destination)
    else:
        _element_for_element(effects, 0, source, op.results[0] if op.results else destination)


def _is_tensor_of_memref(tensor: SSAValue) -> bool:
    """Whether a chain of views leads from `tensor` to a `bufferization.to_tensor`."""
    seen: set[SSAValue] = set()
    while not is_memref(tensor) and tensor not in seen and isinstance(tensor.owner, Operation):
        seen.add(tensor)
        effects = BufferEffects(tensor.owner)
        if tensor.owner.name == "bufferization.materialize_in_destination":
            tensor = tensor.owner.operands[1]
        elif describe(tensor.owner, effects) and tensor in effects.views:
            tensor = effects.views[tensor].source
    return is_memref(tensor)


@_rule("linalg.pack linalg.unpack linalg.softmax")
def _fills_destination(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.READ)
    effects.access(1, Access.OVERWRITE if is_memref(op.operands[1]) else Access.NONE)
    effects.destinations.update((1, result) for result in op.results)


@_rule("memref.extract_aligned_pointer_as_index")
def _address(op: Operation, effects: BufferEffects) -> None:
    effects.access(0, Access.NONE if only_decides_deallocation(op.results[0]) else Access.ESCAPE)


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
        effects.destination(len(op.operands) - 1 - from_end, result)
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
            effects.destination(index, target)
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
    effects.in_step_pairs.add((index, target))
    is_alike = element_size(operand) and is_dense(operand)
    if is_alike and operand.type is not target.type:
        is_alike = element_size(operand) == element_size(target) and is_dense(target)
    if is_alike or (operand is target and is_memref(target)):
        effects.in_place(index, target)


def is_dense(value: SSAValue) -> bool:
    """Whether the elements of a tensor or memref lie in row-major order, without gaps."""
    if isinstance(value.type, TensorType):
        return True
    return isa(value.type, MemRefType) and has_identity_layout(value.type)


def _is_permutation(map: AffineMap) -> bool:
    dimensions = {result.position for result in map.results if isinstance(result, AffineDimExpr)}
    return len(dimensions) == len(map.results) == map.num_dims


def _has_one_element(value: SSAValue) -> bool:
    return all(size == 1 for size in shape_of(value.type) or ())
