"""The rules of MLIR's dialects that xDSL's own verifiers omit, in a file for each dialect.

A file is imported when `verify` first meets an op of its dialect.

We reject these, and `mlir-opt` accepts them:

- A module attribute refers to a missing symbol.
- An `mpi` send or receive has no partner with its tag.
- Generic form says what custom syntax cannot, such as bounds, pads, block arguments or
  `operandSegmentSizes` that do not fit their op.
- An affine loop has a step below 1.
- The element types of a `pad`, `linalg.pack` or `linalg.unpack` differ, or `linalg.copy` turns
  a real number into a complex one.
- The result of `tensor.scatter`, `bufferization.clone`, `to_tensor` or `to_buffer` does not fit its
  operand.
- `cf.switch` has a flag that is not signless, or `linalg.softmax` has a vector operand.
- A `vector.insert` has a value that does not fit, a `vector.transpose` changes which dimension is
  scalable, or an empty `vector.mask` yields the wrong type.

We accept these, and `mlir-opt` rejects them:

- A slice that is or may be empty starts at `offset == size`.
- A module or argument attribute has no dialect prefix.
- `memref.dim` or `tensor.dim` of a value that varies is used as an affine symbol.
- A named linalg op in generic form has a body that computes something else.
- A named linalg op computes on `index`, or an elementwise op on an unranked tensor of vectors.
- An op has the form of another release of MLIR.
- xDSL reads a form with a clear meaning: `1 : f32`, an affine step that is no `index`, reductions
  of `affine.parallel` as strings, attributes on `memref.dma_start`, or `strided` as a tensor's
  encoding.
- A tensor is an element type, in a module with `stencil` or `csl` ops.
- An op of another dialect holds a `linalg.yield`, `affine.yield` or `tensor.yield`, or holds
  symbols without being a symbol table.
"""

from importlib import import_module

from xdsl.ir import Operation

from ....dialects import mlir

_DIALECTS = {
    "affine",
    "arith",
    "bufferization",
    "cf",
    "func",
    "linalg",
    "math",
    "memref",
    "ml_program",
    "mpi",
    "scf",
    "tensor",
}


def load_rules(op_class: type[Operation]) -> None:
    """Import the rules of the op's dialect."""
    dialect = op_class.name.partition(".")[0]
    # Unpatched, xDSL's verifiers reject some valid MLIR.
    if dialect in mlir.EXTENDED_DIALECTS:
        mlir.extend(dialect)
    if dialect in _DIALECTS:
        import_module(f".{dialect}", __name__)
