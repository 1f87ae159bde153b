func.func @product(%a: tensor<16x?xf32>, %b: tensor<16x8xf32>) -> tensor<?x8xf32> {
  %c = hetero.gemm %a transposed, %b : tensor<16x?xf32>, tensor<16x8xf32> -> tensor<?x8xf32>
  return %c : tensor<?x8xf32>
}
