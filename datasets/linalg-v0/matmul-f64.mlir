// out += a * b, in doubles.
func.func @matmul(%a: memref<192x192xf64>, %b: memref<192x192xf64>, %out: memref<192x192xf64>) {
  linalg.matmul
    ins(%a, %b : memref<192x192xf64>, memref<192x192xf64>)
    outs(%out : memref<192x192xf64>)
  return
}
