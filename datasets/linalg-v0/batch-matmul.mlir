// Sixteen products, as in the heads of an attention layer.
func.func @batch_matmul(%a: memref<16x96x64xf32>, %b: memref<16x64x96xf32>, %out: memref<16x96x96xf32>) {
  linalg.batch_matmul
    ins(%a, %b : memref<16x96x64xf32>, memref<16x64x96xf32>)
    outs(%out : memref<16x96x96xf32>)
  return
}
