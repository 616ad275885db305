// out += a * b, in integers.
func.func @matmul(%a: memref<128x128xi32>, %b: memref<128x128xi32>, %out: memref<128x128xi32>) {
  linalg.matmul
    ins(%a, %b : memref<128x128xi32>, memref<128x128xi32>)
    outs(%out : memref<128x128xi32>)
  return
}
