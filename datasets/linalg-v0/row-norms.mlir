// out[i] += the sum of the squares in row i.
func.func @row_norms(%a: memref<256x1000xf32>, %out: memref<256xf32>) {
  linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%a : memref<256x1000xf32>) outs(%out : memref<256xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %square = arith.mulf %x, %x : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  }
  return
}
