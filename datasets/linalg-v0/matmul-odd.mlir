// out += a * b, with sizes that no tile divides.
func.func @matmul(%a: memref<127x509xf32>, %b: memref<509x251xf32>, %out: memref<127x251xf32>) {
  linalg.matmul
    ins(%a, %b : memref<127x509xf32>, memref<509x251xf32>)
    outs(%out : memref<127x251xf32>)
  return
}
