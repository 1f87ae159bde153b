module {
  func.func @main(%arg0: tensor<5x7xf32>) -> tensor<5x5xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %0 = tensor.empty() : tensor<5x7xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<5x7xf32>) -> tensor<5x7xf32>
    %2 = tensor.empty() : tensor<5xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<5xf32>) -> tensor<5xf32>
    %4:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%arg0 : tensor<5x7xf32>) outs(%1, %3 : tensor<5x7xf32>, tensor<5xf32>) {
    ^bb0(%arg1: f32, %arg2: f32):
      %13 = arith.addf %arg1, %arg2 : f32
      tm_tensor.yield %13 : f32
    } -> tensor<5x7xf32>, tensor<5xf32>
    %5 = linalg.fill ins(%cst_0 : f32) outs(%0 : tensor<5x7xf32>) -> tensor<5x7xf32>
    %6 = tensor.empty() : tensor<7xf32>
    %7 = linalg.fill ins(%cst_0 : f32) outs(%6 : tensor<7xf32>) -> tensor<7xf32>
    %8:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%arg0 : tensor<5x7xf32>) outs(%5, %7 : tensor<5x7xf32>, tensor<7xf32>) {
    ^bb0(%arg1: f32, %arg2: f32):
      %13 = arith.mulf %arg1, %arg2 : f32
      tm_tensor.yield %13 : f32
    } -> tensor<5x7xf32>, tensor<7xf32>
    %9 = tensor.empty() : tensor<7x5xf32>
    %transposed = linalg.transpose ins(%8#0 : tensor<5x7xf32>) outs(%9 : tensor<7x5xf32>) permutation = [1, 0] 
    %10 = tensor.empty() : tensor<5x5xf32>
    %11 = linalg.fill ins(%cst : f32) outs(%10 : tensor<5x5xf32>) -> tensor<5x5xf32>
    %12 = linalg.matmul ins(%4#0, %transposed : tensor<5x7xf32>, tensor<7x5xf32>) outs(%11 : tensor<5x5xf32>) -> tensor<5x5xf32>
    return %12 : tensor<5x5xf32>
  }
}
