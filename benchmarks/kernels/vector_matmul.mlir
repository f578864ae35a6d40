// c += a * b in tiles of 4 x 16, with masks for the last rows and columns.
#rows = affine_map<(i)[n] -> (4, n - i)>
#columns = affine_map<(j)[n] -> (16, n - j)>
func.func @kernel(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.dim %a, %c0 : memref<?x?xf32>
  %n = memref.dim %b, %c1 : memref<?x?xf32>
  %depth = memref.dim %a, %c1 : memref<?x?xf32>
  scf.for %i = %c0 to %m step %c4 {
    %rows = affine.min #rows(%i)[%m]
    %row_mask = vector.create_mask %rows : vector<4xi1>
    scf.for %j = %c0 to %n step %c16 {
      %columns = affine.min #columns(%j)[%n]
      %column_mask = vector.create_mask %columns : vector<16xi1>
      %mask = vector.create_mask %rows, %columns : vector<4x16xi1>
      %start = vector.mask %mask {
        vector.transfer_read %c[%i, %j], %zero {in_bounds = [true, true]} : memref<?x?xf32>, vector<4x16xf32>
      } : vector<4x16xi1> -> vector<4x16xf32>
      %tile = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %start) -> vector<4x16xf32> {
        %x = vector.transfer_read %a[%i, %k], %zero, %row_mask
            {in_bounds = [true], permutation_map = affine_map<(i, k) -> (i)>} : memref<?x?xf32>, vector<4xf32>
        %y = vector.transfer_read %b[%k, %j], %zero, %column_mask {in_bounds = [true]} : memref<?x?xf32>, vector<16xf32>
        %next = vector.outerproduct %x, %y, %sum : vector<4xf32>, vector<16xf32>
        scf.yield %next : vector<4x16xf32>
      }
      vector.mask %mask {
        vector.transfer_write %tile, %c[%i, %j] {in_bounds = [true, true]} : vector<4x16xf32>, memref<?x?xf32>
      } : vector<4x16xi1>
    }
  }
  return
}
