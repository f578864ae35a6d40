// Writes element %i of four, and reads it back.
llvm.func @main(%i: i64) -> i32 {
  %four = llvm.mlir.constant(4 : i64) : i64
  %seven = llvm.mlir.constant(7 : i32) : i32
  %row = llvm.alloca %four x i32 : (i64) -> !llvm.ptr
  %element = llvm.getelementptr %row[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  llvm.store %seven, %element : i32, !llvm.ptr
  %read = llvm.load %element : !llvm.ptr -> i32
  llvm.return %read : i32
}
