"""Functions without a body, as unknown but fixed functions of their arguments.

Each is a smooth function of its float arguments, so that a rounding error before the call is still
a small error after it. It overwrites the buffers that it gets. The calls of one that has no result
can only be made for their effect, so their order and their arguments count as output.
"""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import blake2b
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    ModuleOp,
    TensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.types import element_type_of, is_memref, shape_of, width_of
from ...executor.dtypes import dtype_of, storage_name
from ..verdict.values import Array, is_integral, widened
from .printed import note_call
from .signatures import laid_out

_VIEWS = ("memref.cast", "memref.subview")


def declarations(module: ModuleOp) -> dict[str, func.FuncOp]:
    """The module's functions that have no body."""
    found = (op for op in module.ops if isinstance(op, func.FuncOp) and op.is_declaration)
    return {op.sym_name.data: op for op in found}


def unknown_contents(variable: memref.GlobalOp, seed: int) -> Array:
    """Contents for a global, which its name and the seed fix."""
    random = np.random.default_rng([seed, *variable.sym_name.data.encode(errors="replace")])
    return _unknown(random, 0, variable.type, shape_of(variable.type) or ())


def define_globals(module: ModuleOp) -> None:
    """Give each global of another module contents that are unknown, but fixed by its name."""
    for op in module.ops:
        if (
            isinstance(op, memref.GlobalOp)
            and "initial_value" not in op.properties
            and storage_name(op.type)
        ):
            contents = BytesAttr(unknown_contents(op, 0).tobytes())
            type = TensorType(element_type_of(op.type), shape_of(op.type) or ())
            op.properties["initial_value"] = DenseIntOrFPElementsAttr.new((type, contents))


class UnknownFunctions:
    """Stands in for the externals of an original program, in it and in its later stages."""

    def __init__(self, original: ModuleOp, is_supplied: Callable[[func.FuncOp], bool]) -> None:
        self._declared = {n: op for n, op in declarations(original).items() if not is_supplied(op)}
        self._variant = 0
        self.calls: dict[str, list[Array]] = {}
        """For each function without results, all that it was given in this run."""
        self._outputs = {
            (op.callee.string_value(), index)
            for op in original.walk()
            if isinstance(op, func.CallOp)
            for index, operand in enumerate(op.operands)
            if _is_untouched(operand, op)
        }
        """The arguments that get a new buffer somewhere. Its contents must not matter."""

    def __bool__(self) -> bool:
        return bool(self._declared)

    def start(self, variant: int) -> None:
        """Begin a run. Each variant has other functions."""
        self._variant, self.calls = variant, {}

    def for_stage(self, module: ModuleOp) -> dict[str, Callable[..., Any]]:
        """The externals of `module` that the original has too, with as many values."""
        functions: dict[str, Callable[..., Any]] = {}
        for name, op in declarations(module).items():
            if (first := self._declared.get(name)) is not None:
                old, new = first.function_type, op.function_type
                is_alike = (len(old.inputs), len(old.outputs)) == (
                    len(new.inputs),
                    len(new.outputs),
                )
                if is_alike and all(map(storage_name, (*new.inputs, *new.outputs))):
                    functions[name] = partial(self._call, name, old.inputs.data, new.outputs.data)
        return functions

    def _call(
        self, name: str, inputs: Sequence[Attribute], outputs: Sequence[Attribute], *values: Any
    ) -> Any:
        read = [np.asarray(v) for n, v in enumerate(values) if (name, n) not in self._outputs]
        if not outputs:
            note_call(name)
            self.calls.setdefault(name, []).extend(
                [np.zeros(1, np.int8), *map(np.ravel, map(np.array, read))]
            )
        random, phase = self._digest(name, read)
        # What was a tensor is not written, though bufferization makes it a memref.
        for type, value in zip(inputs, values, strict=True):
            if is_memref(type) and value.flags.writeable:
                value[...] = _unknown(random, phase, type, value.shape)
        results: list[Array] = []
        for type in outputs:
            shape = [n if n >= 0 else int(random.integers(1, 5)) for n in shape_of(type) or ()]
            results.append(laid_out(_unknown(random, phase, type, shape), type))
        return results[0] if len(results) == 1 else tuple(results)

    def _digest(self, name: str, arrays: Sequence[Array]) -> tuple[np.random.Generator, float]:
        """A generator that depends on the shapes and integers, and a smooth sum of the floats."""
        digest, phase = blake2b(f"{self._variant} {name}".encode(errors="replace")), 0.0
        for number, array in enumerate(arrays):
            digest.update(repr(array.shape).encode())
            if is_integral(array):
                digest.update(array.astype(np.int64).tobytes())
                continue
            wide = widened(array).ravel().view(np.float64)
            squashed = np.nan_to_num(np.arcsinh(wide), nan=1000, posinf=2000, neginf=-3000)
            squashed[(wide == 0) & np.signbit(wide)] = 4000
            phase += float(squashed @ (1.5 + np.cos(np.arange(wide.size) * 1.7 + number)))
        return np.random.default_rng(int.from_bytes(digest.digest()[:8])), phase


def _is_untouched(buffer: SSAValue, call: func.CallOp) -> bool:
    """Whether the buffer is an allocation that no op has used before the call."""
    while isinstance(buffer.owner, Operation) and buffer.owner.name in _VIEWS:
        buffer = buffer.owner.operands[0]
    if not isinstance(buffer.owner, Operation) or not buffer.owner.name.startswith("memref.alloc"):
        return False
    users = {use.operation for use in buffer.uses}
    op = buffer.owner.next_op
    while op is not None and not op.is_ancestor(call):
        if op.name not in _VIEWS and not users.isdisjoint(op.walk()):
            return False
        op = op.next_op
    return True


def _unknown(
    random: np.random.Generator, phase: float, type: Attribute, shape: Sequence[int]
) -> Array:
    wave = np.sin(phase + random.uniform(0, 2 * np.pi, prod(shape))).reshape(shape)
    element = element_type_of(type)
    if (width := width_of(element)) is None:
        return np.asarray(4 * wave).astype(dtype_of(type))
    if width == 1:
        return np.asarray(wave > 0)
    # An index is small, so that it may well be in bounds, or the end of a short loop.
    greatest = 7 if isinstance(element, IndexType) else min(100, 2 ** (width - 1) - 1)
    return np.asarray(np.rint((wave + 1) / 2 * greatest)).astype(dtype_of(type))
