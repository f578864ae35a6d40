"""The functions of the C library and of MLIR's runner library that take or give pointers."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    FunctionType,
    UnitAttr,
    UnrankedMemRefType,
    bf16,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from ...executor.extending import is_in_c_library
from .code import INDEX, CoreBuilder, Leaves
from .descriptors import strided_memref
from .enums import OVERFLOW_FLAGS
from .heap_ops import heap_op
from .layout import members_of
from .memory import BYTES, copy_bytes, fill_bytes, load
from .types import POINTER, struct_of

_ANY_BYTES = UnrankedMemRefType.from_type(i8)


class LibraryFunction(NamedTuple):
    parameters: str
    """A letter for each: `p` for a pointer, `l` for an i64, `i` for an i32."""
    build: Callable[..., Leaves | None]
    """`build(code, *arguments)` gives the result, if there is one."""


LIBRARY: dict[str, LibraryFunction] = {}
Build = TypeVar("Build", bound=Callable[..., Leaves | None])


def _provides(names: str, parameters: str) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        LIBRARY.update(dict.fromkeys(names.split(), LibraryFunction(parameters, build)))
        return build

    return register


def _new_bytes(code: CoreBuilder, size: SSAValue) -> Leaves:
    length = code.resize(size, INDEX)
    return code.add(memref.AllocOp.get(i8, None, [DYNAMIC_INDEX], [length])).results


@_provides("malloc _mlir_memref_to_llvm_alloc mlirAlloc", "l")
def malloc(code: CoreBuilder, size: SSAValue) -> Leaves:
    """The allocation starts a page, so code that just counts on an alignment is not faulted."""
    return heap_op(code, "addresses", _new_bytes(code, size), i64, i64)[:1]


def loose_malloc(code: CoreBuilder, size: SSAValue) -> Leaves:
    """For code that aligns the pointer itself, whose padding a page's start would leave unused."""
    return heap_op(code, "place_loosely", _new_bytes(code, size), i64)


@_provides("aligned_alloc _mlir_memref_to_llvm_aligned_alloc mlirAlignedAlloc", "ll")
def aligned_alloc(code: CoreBuilder, alignment: SSAValue, size: SSAValue) -> Leaves:
    return malloc(code, size)


@_provides("calloc", "ll")
def calloc(code: CoreBuilder, count: SSAValue, size: SSAValue) -> Leaves:
    length = code.arith("muli", count, size, OVERFLOW_FLAGS["nsw"])
    [pointer] = malloc(code, length)
    fill_bytes(code, pointer, code.constant(0, i8), length)
    return [pointer]


def _free(
    code: CoreBuilder, pointer: SSAValue, before: Callable[[SSAValue], None] | None = None
) -> None:
    """`before` gets the size of the allocation, unless the pointer is null."""

    def release() -> None:
        [whole] = heap_op(code, "whole", [pointer], BYTES)
        if before is not None:
            before(code.op("memref.dim", whole, code.constant(0, INDEX)))
        code.make("memref.dealloc", [whole])
        heap_op(code, "forget", [pointer])

    code.branch(code.compare("ne", pointer, 0), release)


@_provides("free _mlir_memref_to_llvm_free mlirFree mlirAlignedFree", "p")
def free(code: CoreBuilder, pointer: SSAValue) -> None:
    _free(code, pointer)


@_provides("realloc", "pl")
def realloc(code: CoreBuilder, old: SSAValue, size: SSAValue) -> Leaves:
    [new] = malloc(code, size)

    def keep_contents(length: SSAValue) -> None:
        copy_bytes(code, new, old, code.arith("minsi", length, code.resize(size, INDEX)))

    _free(code, old, keep_contents)
    return [new]


@_provides("memcpy", "ppl")
def memcpy(code: CoreBuilder, target: SSAValue, source: SSAValue, length: SSAValue) -> Leaves:
    copy_bytes(code, target, source, length, may_overlap=False)
    return [target]


@_provides("memmove", "ppl")
def memmove(code: CoreBuilder, target: SSAValue, source: SSAValue, length: SSAValue) -> Leaves:
    copy_bytes(code, target, source, length)
    return [target]


@_provides("memset", "pil")
def memset(code: CoreBuilder, target: SSAValue, byte: SSAValue, length: SSAValue) -> Leaves:
    fill_bytes(code, target, code.resize(byte, i8), length)
    return [target]


@_provides("memrefCopy", "lpp")
def memref_copy(code: CoreBuilder, width: SSAValue, source: SSAValue, target: SSAValue) -> None:
    """Each pointer leads to a rank and a pointer to a descriptor."""
    memrefs = [
        heap_op(code, "unranked", [*load(code, each, struct_of(i64, POINTER)), width], _ANY_BYTES)[
            0
        ]
        for each in (source, target)
    ]
    heap_op(code, "copy", memrefs)


@_provides("printString", "p")
def print_string(code: CoreBuilder, text: SSAValue) -> Leaves:
    return heap_op(code, "print", [text], i32)


@_provides("puts", "p")
def puts(code: CoreBuilder, text: SSAValue) -> Leaves:
    return heap_op(code, "print", [text], i32, ends_line=UnitAttr())


@_provides("printf", "p")
def printf(code: CoreBuilder, *arguments: SSAValue) -> Leaves:
    return heap_op(code, "print", arguments, i32, is_format=UnitAttr())


@_provides("abort", "")
def abort(code: CoreBuilder) -> None:
    code.fail("the program aborts")


_ELEMENTS: dict[str, Attribute] = {
    **{"I8": i8, "I16": i16, "I32": i32, "I64": i64, "Ind": INDEX},
    **{"F16": f16, "BF16": bf16, "F32": f32, "F64": f64},
    **{"C32": ComplexType(f32), "C64": ComplexType(f64)},
}


PRINTS_BITS: dict[str, Attribute] = {"printF16": f16, "printBF16": bf16}
"""`vector.print` is lowered to calls that give these the bits of a float, as an i16."""


def _runner_types() -> Iterator[tuple[str, FunctionType]]:
    for suffix, element in _ELEMENTS.items():
        unranked = UnrankedMemRefType.from_type(element)
        yield f"printMemref{suffix}", FunctionType.from_lists([unranked], [])
        yield f"printMemrefShape{suffix}", FunctionType.from_lists([unranked], [])
        yield f"verifyMemRef{suffix}", FunctionType.from_lists([unranked, unranked], [i64])
        for rank in range(5):
            ranked = strided_memref(element, rank)
            yield f"printMemref{rank}d{suffix}", FunctionType.from_lists([ranked], [])


_RUNNER_TYPES = dict(_runner_types())


def type_before_lowering(
    name: str, inputs: Sequence[Attribute], outputs: Sequence[Attribute]
) -> FunctionType | None:
    """That of a function which the executor has, if the llvm dialect spells it otherwise."""

    def as_complex(type: Attribute) -> Attribute:
        parts = list(members_of(type) or ())
        return next((ComplexType(real) for real in (f32, f64) if parts == [real, real]), type)

    declared = func.FuncOp.external(name, [*map(as_complex, inputs)], [*map(as_complex, outputs)])
    return declared.function_type if is_in_c_library(declared) else _RUNNER_TYPES.get(name)
