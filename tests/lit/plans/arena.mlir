// RUN: xdsl-opt %s -p 'plan-buffers{arena=true alignment=32 unknown_size=64},verify-buffer-plan{capacity=80}' | filecheck %s
// RUN: not xdsl-opt %s -p 'plan-buffers{arena=true alignment=32 unknown_size=64},verify-buffer-plan{capacity=79}' 2>&1 | filecheck %s --check-prefix SMALL

func.func @f(%n: index, %x: f32) -> f32 {
  %a = memref.alloc(%n) : memref<?xf32>
  %b = memref.alloc() : memref<4xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<?xf32>)
  linalg.fill ins(%x : f32) outs(%b : memref<4xf32>)
  %c0 = arith.constant 0 : index
  %y = memref.load %a[%c0] : memref<?xf32>
  memref.dealloc %a : memref<?xf32>
  memref.dealloc %b : memref<4xf32>
  return %y : f32
}

// CHECK:      %arena = memref.alloc() {alignment = 32 : i64} : memref<80xi8>
// CHECK-NEXT: %offset = arith.constant 0 : index
// CHECK-NEXT: %a = memref.view %arena[%offset][%n]
// CHECK-NEXT: plan.limit %a to 64
// CHECK-NEXT: arith.constant 64 : index
// CHECK-NEXT: %b = memref.view %arena
// CHECK:      memref.load
// CHECK-NEXT: memref.dealloc %arena
// CHECK-NEXT: return

// SMALL: arena %arena takes 80 bytes, but the capacity is 79: 80 bytes are live at this linalg.fill
