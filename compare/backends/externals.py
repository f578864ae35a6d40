"""Functions without a body, whose effects and results we do not know.

Each call is output, with all that it is given, and it overwrites the buffers that it gets. On some
inputs it does the same to the public globals. Its results are arbitrary, and the same for the same
call of both programs. Where calls cannot be paired by their order, because the function is pure or
the loop parallel, the results are a smooth function of the arguments: a rounding error before the
call is still a small error after it.
"""

from collections.abc import Callable, Collection, Sequence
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
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.types import element_type_of, is_memref, shape_of, width_of
from ...executor.dtypes import dtype_of, storage_name
from ...semantics.functions import callee_name
from ..foreign.opaque import is_opaque
from ..inputs.elements import NO_CONSTANTS, ProgramConstants, floats, integers, pick
from ..inputs.sizes import Argument
from ..inputs.variants import Variant
from ..verdict.outcomes import Output
from ..verdict.values import Array, Mask, is_integral, widened
from .globals import inputs_among, is_imported, variables_of
from .interface import is_public
from .printed import note_call
from .probes import show_before
from .signatures import fits, laid_out

_TURN_OF_EDGE_VALUES = 4
"""In one of so many variants, what they give is extreme. Most programs need plain ones to go on."""


def declarations(module: ModuleOp) -> dict[str, func.FuncOp]:
    """The module's functions that have no body."""
    found = (op for op in module.ops if isinstance(op, func.FuncOp) and op.is_declaration)
    return {op.sym_name.data: op for op in found}


def unknown_contents(
    variable: memref.GlobalOp, seed: int, near: ProgramConstants = NO_CONSTANTS
) -> Array:
    """Contents for a global, which its name and the seed fix. An odd seed gives extreme ones."""
    random = np.random.default_rng([seed, *variable.sym_name.data.encode(errors="replace")])
    shape = shape_of(variable.type) or ()
    if seed % 2:
        return _edge_values(random, variable.type, shape, near)
    return _unknown(random, 0, variable.type, shape)


def define_globals(module: ModuleOp, written: Collection[str]) -> None:
    """Give these globals, and those of other modules, unknown contents that their names fix."""
    for name, op in variables_of(module).items():
        if not (name in written or is_imported(op)):
            continue
        contents = BytesAttr(unknown_contents(op, 0).tobytes())
        type = TensorType(element_type_of(op.type), shape_of(op.type) or ())
        op.properties["initial_value"] = DenseIntOrFPElementsAttr.new((type, contents))
        # Other inputs give it other contents.
        op.properties.pop("constant", None)


def is_pure(declaration: Operation) -> bool:
    """Whether a function without a body is known to do nothing but give its results."""
    return declaration.get_attr_or_prop("llvm.readnone") is not None


class UnknownFunctions:
    """Stands in for the externals of an original program, in it and in its later stages."""

    def __init__(self, original: ModuleOp, is_supplied: Callable[[func.FuncOp], bool]) -> None:
        self.declared = {n: op for n, op in declarations(original).items() if not is_supplied(op)}
        variables = variables_of(original)
        changeable = (name for name in inputs_among(original) if variables[name].constant is None)
        self._shared = [name for name in changeable if is_public(variables[name])]
        """The globals that code outside the module can reach."""
        self._near = ProgramConstants.of(original.walk()) if self.declared else NO_CONSTANTS
        self.start(Variant(), ())

    def __bool__(self) -> bool:
        return bool(self.declared)

    def start(self, variant: Variant, unordered: Collection[str]) -> None:
        """Begin a run. Each variant has other functions. The `unordered` come in any order."""
        self._variant, self._unordered = variant.externals, unordered
        self._uses_globals = variant.globals > 0
        self._seen_globals: dict[str, list[Output]] = {}
        """What each shared global held at each call."""
        self._calls: dict[str, list[list[Output]]] = {}
        """For each function that is not pure, the arguments of each of its calls."""
        self._masks: Sequence[Mask | None] = ()

    def link(self, module: ModuleOp) -> dict[str, Callable[..., Any]]:
        """The externals of `module` that the original has too, with the same values.

        It puts ops into the module that tell them which elements of their arguments are undefined.
        """
        functions: dict[str, Callable[..., Any]] = {}
        for name, op in declarations(module).items():
            first = self.declared.get(name)
            if first is not None and _takes_the_same_values(first, op):
                functions[name] = partial(self._call, first, op.function_type.outputs.data)
        variables = variables_of(module)
        shared = [variables[name] for name in self._shared if name in variables]
        for op in list(module.walk()) if functions else ():
            name = callee_name(op)
            if name is None or name not in functions:
                continue
            if op.operands:
                show_before(op, op.operands, self._note_masks)
            # An unknown op reaches only the symbols that it names.
            if not (is_pure(self.declared[name]) or is_opaque(self.declared[name])):
                for variable in shared:
                    get = memref.GetGlobalOp(variable.sym_name.data, variable.type)
                    Rewriter.insert_op(get, InsertPoint.before(op))
                    show_before(op, get.results, partial(self._use_global, name, variable))
        return functions

    def _use_global(
        self,
        callee: str,
        variable: memref.GlobalOp,
        arrays: Sequence[Array],
        masks: Sequence[Mask | None],
    ) -> None:
        """As a call of `callee` begins, it reads the global and then overwrites it."""
        if not self._uses_globals or callee in self._unordered:
            return
        [array], [mask] = arrays, masks
        seen = self._seen_globals.setdefault(variable.sym_name.data, [])
        seen.append(Output(array.flatten(), None if mask is None else mask.flatten()))
        array[...] = unknown_contents(variable, self._variant + len(seen), self._near)

    def _note_masks(self, values: Sequence[Any], masks: Sequence[Mask | None]) -> None:
        self._masks = masks

    def _call(self, original: func.FuncOp, outputs: Sequence[Attribute], *values: Any) -> Any:
        name, inputs = original.sym_name.data, original.function_type.inputs.data
        masks, self._masks = self._masks or [None] * len(values), ()
        # What the results depend on is what the comparison of the calls does not cover.
        if is_pure(original):
            rows = zip(inputs, values, strict=True)
            deciding = [np.asarray(value) for type, value in rows if not is_memref(type)]
        else:
            note_call(name)
            calls = self._calls.setdefault(name, [])
            calls.append(list(map(Output, map(np.array, values), masks)))
            deciding = [np.array(len(calls))]
            if name in self._unordered:
                deciding = [np.asarray(value) for value in values if not np.ndim(value)]
        if not outputs and not any(map(is_memref, inputs)):
            return ()
        random, phase = self._digest(name, deciding)

        def made_up(type: Attribute, shape: Sequence[int]) -> Array:
            if self._variant % _TURN_OF_EDGE_VALUES == 1:
                return _edge_values(random, type, shape, self._near)
            return _unknown(random, phase, type, shape)

        # What was a tensor is not written, though bufferization makes it a memref.
        for type, value in zip(inputs, values, strict=True):
            if is_memref(type) and value.flags.writeable and not is_pure(original):
                value[...] = made_up(type, value.shape)
        results: list[Array] = []
        for type in outputs:
            shape = [n if n >= 0 else int(random.integers(1, 5)) for n in shape_of(type) or ()]
            results.append(laid_out(made_up(type, shape), type))
        return results[0] if len(results) == 1 else tuple(results)

    def outputs(self) -> dict[str, Output]:
        """What the functions were given in this run. Each argument's values make one output."""
        outputs: dict[str, Output] = {}
        for name, calls in self._calls.items():
            if name in self._unordered:
                calls = _in_a_fixed_order(calls)
            for number, given in enumerate(zip(*calls, strict=True)):
                title = _title(self.declared[name], number)
                outputs[title] = _joined(given)
                if sizes := [size for each in given for size in each.array.shape]:
                    outputs[f"the sizes of {title}"] = Output(np.array(sizes))
        for name, seen in self._seen_globals.items():
            outputs[f"@{name} at external calls"] = _joined(seen)
        return outputs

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


def _title(declaration: func.FuncOp, number: int) -> str:
    """What a report calls one argument of all its calls."""
    name = declaration.sym_name.data
    if is_opaque(declaration):
        return f"operand {number} of {name.replace('(', '').replace(')', '')}"
    has_several = len(declaration.function_type.inputs) > 1
    return f"what @{name} is given" + (f" as argument {number}" if has_several else "")


def _takes_the_same_values(old: func.FuncOp, new: func.FuncOp) -> bool:
    first, second = old.function_type, new.function_type
    if (len(first.inputs), len(first.outputs)) != (len(second.inputs), len(second.outputs)):
        return False
    pairs = zip((*first.inputs, *first.outputs), (*second.inputs, *second.outputs), strict=True)
    return all(storage_name(after) and fits(before, after) for before, after in pairs)


def _joined(parts: Sequence[Output]) -> Output:
    if len(parts) == 1:
        return parts[0]
    array = np.concatenate([each.array.ravel() for each in parts])
    if all(each.undefined is None for each in parts):
        return Output(array)
    masks = [np.zeros(e.array.size, bool) if e.undefined is None else e.undefined for e in parts]
    return Output(array, np.concatenate([mask.ravel() for mask in masks]))


def _in_a_fixed_order(calls: list[list[Output]]) -> list[list[Output]]:
    """Sorted by their arguments, the integers first, since rounding does not reorder those."""

    def key(call: list[Output]) -> list[list[Any]]:
        arrays = [each.array for each in call if each.undefined is None]
        arrays.sort(key=lambda array: (array.ndim > 0, not is_integral(array)))
        numbers = [a if is_integral(a) else np.nan_to_num(np.real(widened(a))) for a in arrays]
        return [each.ravel().tolist() for each in numbers]

    return sorted(calls, key=key)


def _edge_values(
    random: np.random.Generator, type: Attribute, shape: Sequence[int], near: ProgramConstants
) -> Array:
    """Zeros, infinities, the ends of a range, numbers that the program mentions and the like."""
    element = Argument.of(element_type_of(type))
    if element.shape:
        return _unknown(random, 0, type, shape)
    with np.errstate(all="ignore"):
        if element.bounds is None:
            style = pick(random, {"special": 3, "wide": 1})
            return floats(random, tuple(shape), element.dtype, style, near, 0)
        style = pick(random, {"special": 3, "bits": 1})
        drawn = integers(random, tuple(shape), *element.bounds, style, near.integers)
        return drawn.astype(element.dtype)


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
