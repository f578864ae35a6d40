"""Ops that earlier releases of MLIR had, and what became of them."""

RENAMED = {
    "bufferization.to_memref": "bufferization.to_buffer",
    "tensor.pack": "linalg.pack",
    "tensor.unpack": "linalg.unpack",
}
"""These are read as the op that has the new name."""

_REPLACED = {
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "linalg.batch_matmul_transpose_a": "linalg.batch_matmul with indexing_maps",
    "linalg.batch_matmul_transpose_b": "linalg.batch_matmul with indexing_maps",
    "linalg.elemwise_binary": "linalg.elementwise",
    "linalg.elemwise_unary": "linalg.elementwise",
    "linalg.init_tensor": "tensor.empty",
    "linalg.matmul_transpose_a": "linalg.matmul with indexing_maps",
    "linalg.matmul_transpose_b": "linalg.matmul with indexing_maps",
    "linalg.matmul_unsigned": "linalg.matmul with cast = #linalg.type_fn<cast_unsigned>",
    "memref.tensor_store": "bufferization.materialize_in_destination",
    "vector.extractelement": "vector.extract",
    "vector.flat_transpose": "vector.transpose",
    "vector.insertelement": "vector.insert",
    "vector.matrix_multiply": "vector.contract",
    "vector.reshape": "vector.shape_cast",
    "vector.splat": "vector.broadcast",
}


def replacement_hint(name: str) -> str:
    """What to add to the error for an unknown op, if MLIR once had it."""
    replacement = _REPLACED.get(name) or RENAMED.get(name)
    return f": MLIR has replaced it by {replacement}" if replacement else ""
