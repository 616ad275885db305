// out += a * b, small enough for the inner cache.
func.func @matmul(%a: memref<64x64xf32>, %b: memref<64x64xf32>, %out: memref<64x64xf32>) {
  linalg.matmul
    ins(%a, %b : memref<64x64xf32>, memref<64x64xf32>)
    outs(%out : memref<64x64xf32>)
  return
}
