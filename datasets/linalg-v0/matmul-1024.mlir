// out += a * b, too large for the outer cache.
func.func @matmul(%a: memref<1024x1024xf32>, %b: memref<1024x1024xf32>, %out: memref<1024x1024xf32>) {
  linalg.matmul
    ins(%a, %b : memref<1024x1024xf32>, memref<1024x1024xf32>)
    outs(%out : memref<1024x1024xf32>)
  return
}
