"""An op of each kind that has a rule, with every operand an argument of its function."""

import re

INDEXES = "%i: index, %j: index, %k: index"
T1, T2, T3 = "tensor<?xf32>", "tensor<?x?xf32>", "tensor<?x?x?xf32>"
M1, M2, M3 = "memref<?xf32>", "memref<?x?xf32>", "memref<?x?x?xf32>"
S1, S2 = "memref<?xf32, strided<[?], offset: ?>>", "memref<?x?xf32, strided<[?, ?], offset: ?>>"


def generic(index, loops="d0", sizes=T1):
    iterators = ", ".join('"parallel"' for _ in loops.split(","))
    maps = f"affine_map<({loops}) -> ({index})>, affine_map<({loops}) -> ({loops})>"
    return (
        f"%a: {T1}, %b: {sizes}",
        f"%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} "
        f"ins(%a : {T1}) outs(%b : {sizes}) {{\n^bb0(%x: f32, %y: f32):\nlinalg.yield %x : f32\n}} -> {sizes}",
    )


def binary(name, type):
    return f"%a: {type}, %b: {type}", f"%r = {name} %a, %b" + f" : {type}" * (type != "index")


MLIR_CASES = [
    ("%a: tensor<*xf32>", "%r = tensor.cast %a : tensor<*xf32> to tensor<2x?xf32>"),
    (f"%a: {T1}", f"%r = tensor.bitcast %a : {T1} to tensor<2xi32>"),
    ("%a: tensor<*xf32>", "%r = tensor.dim %a, %i : tensor<*xf32>"),
    (f"%a: {T2}", f"%r = tensor.extract %a[%i, %j] : {T2}"),
    (f"%a: {T1}, %x: f32", f"%r = tensor.insert %x into %a[%i] : {T1}"),
    (f"%a: {T1}", f"%r = tensor.extract_slice %a[%i] [%j] [%k] : {T1} to {T1}"),
    (f"%a: {T1}", f"%r = tensor.extract_slice %a[%i] [%j] [1] : {T1} to {T1}"),
    (f"%a: {T1}, %b: {T1}", f"%r = tensor.insert_slice %b into %a[%i] [%j] [%k] : {T1} into {T1}"),
    (
        f"%a: {T1}, %b: {T1}",
        f"%r = scf.forall (%t) in (1) shared_outs(%o = %a) -> {T1} {{\nscf.forall.in_parallel {{\n"
        f"tensor.parallel_insert_slice %b into %o[%i] [%j] [%k] : {T1} into {T1}\n}}\n}}",
    ),
    ("", f"%r = tensor.empty(%i) : {T1}"),
    ("%x: f32", f"%r = tensor.splat %x[%i] : {T1}"),
    ("%x: f32", f"%r = tensor.generate %i {{\n^bb0(%p: index):\ntensor.yield %x : f32\n}} : {T1}"),
    (
        f"%a: {T2}, %x: f32",
        "%r = tensor.pad %a low[%i, %j] high[%k, 1] {\n^bb0(%p: index, %q: index):\n"
        f"tensor.yield %x : f32\n}} : {T2} to tensor<?x5xf32>",
    ),
    (
        f"%a: {T1}",
        f"%r = tensor.expand_shape %a [[0, 1, 2]] output_shape [%i, %j, %k] : {T1} into {T3}",
    ),
    (
        f"%a: {T1}",
        f"%r = tensor.expand_shape %a [[0, 1]] output_shape [%i, %j] : {T1} into tensor<?x2xf32>",
    ),
    (
        f"%a: {T2}, %s: tensor<2xi64>",
        f"%r = tensor.reshape %a(%s) : ({T2}, tensor<2xi64>) -> tensor<2x?xf32>",
    ),
    (
        "%a: tensor<*xf32>, %s: tensor<?xi32>",
        "%r = tensor.reshape %a(%s) : (tensor<*xf32>, tensor<?xi32>) -> tensor<*xf32>",
    ),
    (f"%a: {T2}, %b: {T2}", f"%r = tensor.concat dim(0) %a, %b : ({T2}, {T2}) -> tensor<4x?xf32>"),
    (
        f"%a: {T2}, %c: tensor<2x2xi32>",
        f"%r = tensor.gather %a[%c] gather_dims([0, 1]) unique : ({T2}, tensor<2x2xi32>) -> tensor<2xf32>",
    ),
    (
        f"%a: {T2}, %b: tensor<2x?xf32>, %c: tensor<2x1xindex>",
        f"%r = tensor.scatter %b into %a[%c] scatter_dims([0]) unique : (tensor<2x?xf32>, {T2}, tensor<2x1xindex>) -> {T2}",
    ),
    (f"%a: {M1}", f"%r = memref.load %a[%i] : {M1}"),
    (f"%a: {M1}", f"%r = memref.load %a[%i] {{alignment = 16}} : {M1}"),
    (f"%a: {M1}, %e: f32", f"memref.store %e, %a[%i] {{alignment = 16}} : {M1}"),
    (f"%a: {M1}, %x: f32", f"memref.store %x, %a[%i] : {M1}"),
    (f"%a: {M1}, %x: f32", f"%r = memref.atomic_rmw addf %x, %a[%i] : (f32, {M1}) -> f32"),
    (
        f"%a: {M1}",
        f"%r = memref.generic_atomic_rmw %a[%i] : {M1} {{\n^bb0(%x: f32):\nmemref.atomic_yield %x : f32\n}}",
    ),
    (f"%a: {M2}", f"%r = memref.dim %a, %i : {M2}"),
    (f"%a: {M1}", f"%r = memref.subview %a[%i] [%j] [%k] : {M1} to {S1}"),
    ("%a: memref<?xi8>", f"%r = memref.view %a[%i][%j, %k] : memref<?xi8> to {M2}"),
    ("%a: memref<*xf32>", "%r = memref.cast %a : memref<*xf32> to memref<2x?xf32>"),
    (f"%a: {S1}", f"%r = memref.cast %a : {S1} to memref<?xf32, strided<[2], offset: 3>>"),
    (f"%a: {M1}, %b: {M1}", f"memref.copy %a, %b : {M1} to {M1}"),
    ("%a: memref<*xf32>, %b: memref<*xf32>", "memref.copy %a, %b : memref<*xf32> to memref<*xf32>"),
    (
        f"%a: {M1}",
        f"%r = memref.expand_shape %a [[0, 1]] output_shape [%i, 4] : {M1} into memref<?x4xf32>",
    ),
    (f"%a: {S2}", f"%r = memref.collapse_shape %a [[0, 1]] : {S2} into {S1}"),
    (
        f"%a: {M1}, %s: memref<2xindex>",
        f"%r = memref.reshape %a(%s) : ({M1}, memref<2xindex>) -> {M2}",
    ),
    (
        f"%a: {M1}",
        f"%r = memref.reinterpret_cast %a to offset: [0], sizes: [%i], strides: [1] : {M1} to {M1}",
    ),
    ("", f"%r = memref.alloc(%i) : {M1}"),
    ("", f"%r = memref.alloca(%i) : {M1}"),
    (f"%a: {M1}", f"%r = memref.realloc %a(%i) : {M1} to {M1}"),
    (f"%a: {S1}", f"%r = memref.assume_alignment %a, 16 : {S1}"),
    ("", f"%r = bufferization.alloc_tensor(%i) : {T1}"),
    (
        f"%a: {T1}, %b: {T1}",
        f"%r = bufferization.materialize_in_destination %a in %b : ({T1}, {T1}) -> {T1}",
    ),
    (
        f"%a: {M2}, %x: f32",
        f"%r = vector.transfer_read %a[%i, %j], %x {{in_bounds = [true]}} : {M2}, vector<4xf32>",
    ),
    (
        f"%a: {M1}, %v: vector<4xf32>",
        f"vector.transfer_write %v, %a[%i] {{in_bounds = [true]}} : vector<4xf32>, {M1}",
    ),
    generic("d0"),
    generic("d0 * 3 - d1 + 1", "d0, d1", T2),
    generic("d0 floordiv 3"),
    generic("d0 mod 3"),
    generic("(d0 * 5) floordiv 3"),
    (
        f"%a: {T1}, %b: {T1}",
        f"%r = linalg.softmax dimension(0) ins(%a : {T1}) outs(%b : {T1}) -> {T1}",
    ),
    (
        "%a: tensor<?xi32>, %b: tensor<?xi32>",
        "%r = linalg.div ins(%a, %b : tensor<?xi32>, tensor<?xi32>) outs(%a : tensor<?xi32>) -> tensor<?xi32>",
    ),
    (
        f"%a: {T1}, %b: {T2}",
        f"%r = linalg.pack %a inner_dims_pos = [0] inner_tiles = [%i] into %b : {T1} -> {T2}",
    ),
    (
        f"%a: {T2}, %b: {T1}",
        f"%r = linalg.unpack %a inner_dims_pos = [0] inner_tiles = [%i] into %b : {T2} -> {T1}",
    ),
    binary("arith.divsi", "i32"),
    binary("arith.divsi", "i128"),
    binary("arith.divsi", "tensor<?xi8>"),
    binary("arith.divui", "vector<2xi16>"),
    binary("arith.remsi", "i64"),
    binary("math.ipowi", "i32"),
    binary("index.divs", "index"),
    binary("arith.addf", T1),
    ("", "%r = affine.apply affine_map<()[s0, s1] -> (s0 floordiv s1)>()[%i, %j]"),
    (f"%a: {M1}", f"%r = affine.load %a[symbol(%i) * 2 + symbol(%j) ceildiv 3] : {M1}"),
    (f"%a: {M1}, %x: f32", f"affine.store %x, %a[symbol(%i) mod symbol(%j)] : {M1}"),
    ("", "%r:2 = affine.delinearize_index %i into (%j) : index, index"),
    ("", "affine.for %t = 0 to affine_map<()[s0, s1] -> (s0 ceildiv s1)>()[%i, %j] {\n}"),
    ("", "%r = affine.apply affine_map<()[s0, s1] -> ((s0 * 3 + s1) floordiv 5)>()[%i, %j]"),
    ("", "%r:3 = affine.delinearize_index %i into (%j, %k) : index, index, index"),
    ("", "%r = affine.linearize_index disjoint [%i, %j] by (%k, 4) : index"),
    ("", "scf.for %t = %i to %j step %k {\n}"),
    ("%a: i8, %b: i8, %c: i8", "scf.for %t = %a to %b step %c : i8 {\n}"),
    ("%a: i8, %b: i8, %c: i8", "scf.for unsigned %t = %a to %b step %c : i8 {\n}"),
    ("", "scf.parallel (%t) = (%i) to (%j) step (%k) {\n}"),
    ("", "scf.forall (%t) = (%i) to (%j) step (%k) {\n}"),
    ("", "ub.unreachable\n^rest:"),
]
# xDSL's verifier lets dynamic sizes collapse into a static one, and MLIR's does not.
CASES = [
    *MLIR_CASES,
    (f"%a: {T2}", f"%r = tensor.collapse_shape %a [[0, 1]] : {T2} into tensor<6xf32>"),
]


def op_name(case):
    return re.findall(r"(?:^|= |\n)([a-z]+\.(?!yield|atomic_yield|forall\.)[a-z_]+)", case[1])[-1]


def module_text(case):
    signature, body = case
    return (
        f"func.func @main({', '.join(filter(None, [signature, INDEXES]))}) {{\n{body}\nreturn\n}}"
    )


ALL_MLIR_CASES = "\n".join(
    module_text(case).replace("@main", f"@f{n}") for n, case in enumerate(MLIR_CASES)
)
