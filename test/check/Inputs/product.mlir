// Ragged along every axis, and more K steps than a ring here has stages.
func.func @product(%a: tensor<70x200xbf16>, %b: tensor<200x72xbf16>) -> tensor<70x72xf32> {
  %c = hetero.gemm %a, %b : tensor<70x200xbf16>, tensor<200x72xbf16> -> tensor<70x72xf32>
  return %c : tensor<70x72xf32>
}
