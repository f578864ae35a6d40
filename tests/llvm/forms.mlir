llvm.mlir.global private unnamed_addr constant @s("hi\00") {addr_space = 0 : i32, alignment = 4 : i64}
llvm.mlir.global external thread_local @g(dense<1.0> : tensor<2x2xf32>) : !llvm.array<2 x array<2 x f32>>
llvm.mlir.global internal @r() : !llvm.struct<"n", packed (ptr<1>, i32)> { %0 = llvm.mlir.undef : !llvm.struct<"n", packed (ptr<1>, i32)>
 llvm.return %0 : !llvm.struct<"n", packed (ptr<1>, i32)> }
llvm.mlir.global_ctors ctors = [@v], priorities = [0 : i32], data = [#llvm.zero]
llvm.func @v()  { llvm.return }
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func internal hidden fastcc @f(%p: !llvm.ptr {llvm.noalias}, %i: i32, %x: f32, %v: vector<4xi32>, %m: vector<4xi1>) -> (i32 {llvm.noundef}) attributes {llvm.emit_c_interface, sym_visibility = "private"} {
 %a = llvm.add %i, %i overflow<nsw> : i32
 %b = llvm.udiv exact %i, %i : i32
 %c = llvm.or disjoint %i, %i : i32
 %d = llvm.zext nneg %i : i32 to i64
 %e = llvm.trunc %d overflow<nuw> : i64 to i8
 %f = llvm.fcmp "olt" %x, %x {fastmathFlags = #llvm.fastmath<nnan>} : f32
 %g = llvm.getelementptr inbounds|nuw %p[%i, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i8, i32)>
 %g2 = llvm.getelementptr nusw %p[1] : (!llvm.ptr) -> !llvm.ptr, i8
 %h = llvm.load volatile %g atomic syncscope("a") acquire {alignment = 4 : i64} : !llvm.ptr -> i32
 %h2 = llvm.load %g invariant : !llvm.ptr -> i32
 llvm.store volatile %h, %g atomic release {alignment = 4 : i64} : i32, !llvm.ptr
 %j = llvm.alloca %i x f32 {alignment = 8 : i64} : (i32) -> !llvm.ptr
 %k = llvm.atomicrmw volatile _and %p, %i syncscope("b") acq_rel : !llvm.ptr, i32
 %l = llvm.cmpxchg weak volatile %p, %i, %i acq_rel monotonic : !llvm.ptr, i32
 llvm.fence seq_cst
 %n = llvm.call tail @printf(%p, %i) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
 %o = llvm.call fastcc %p(%i) : !llvm.ptr, (i32) -> i32
 %q = llvm.shufflevector %v, %v [0, -1] : vector<4xi32>
 %r = llvm.extractelement %v[%i : i32] : vector<4xi32>
 %s = llvm.insertelement %i, %v[%i : i32] : vector<4xi32>
 llvm.intr.assume %f ["align"(%p, %i : !llvm.ptr, i32)] : i1
 llvm.intr.assume %f : i1
 %t = "llvm.intr.ctlz"(%i) <{is_zero_poison = true}> : (i32) -> i32
 %u = llvm.intr.masked.load %p, %m, %v {alignment = 4 : i32} : (!llvm.ptr, vector<4xi1>, vector<4xi32>) -> vector<4xi32>
 %u1 = "llvm.intr.masked.expandload"(%p, %m, %v) : (!llvm.ptr, vector<4xi1>, vector<4xi32>) -> vector<4xi32>
 %u2 = "llvm.intr.vector.reduce.add"(%v) : (vector<4xi32>) -> i32
 %u3 = llvm.freeze %i : i32
 %u4 = llvm.mlir.constant(1 : i32) : i32
 %u5 = llvm.extractvalue %l[0] : !llvm.struct<(i32, i1)>
 llvm.cond_br %f weights([1, 2]), ^a(%i : i32), ^b
^b:
 llvm.switch %i : i32, ^a(%i : i32) [ 1: ^b, -2: ^a(%a : i32) ]
^a(%z: i32):
 llvm.return %z : i32
}
