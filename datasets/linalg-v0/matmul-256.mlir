// out += a * b.
func.func @matmul(%a: memref<256x256xf32>, %b: memref<256x256xf32>, %out: memref<256x256xf32>) {
  linalg.matmul
    ins(%a, %b : memref<256x256xf32>, memref<256x256xf32>)
    outs(%out : memref<256x256xf32>)
  return
}
