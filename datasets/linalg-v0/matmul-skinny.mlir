// out += a * b, with few columns.
func.func @matmul(%a: memref<2048x256xf32>, %b: memref<256x32xf32>, %out: memref<2048x32xf32>) {
  linalg.matmul
    ins(%a, %b : memref<2048x256xf32>, memref<256x32xf32>)
    outs(%out : memref<2048x32xf32>)
  return
}
