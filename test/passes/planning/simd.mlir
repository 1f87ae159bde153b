// RUN: hetero-opt %s --hetero-select-schedule | hetero-opt | FileCheck %s

module attributes {hetero.target = #hetero.target<"host", multiprocessors = 4, simd_bytes = 64>} {
  // Vectors are as wide as the device's.
  // CHECK-LABEL: func @square
  // CHECK:         instruction = simd, workers = [{{[0-9, ]+}}], vector = 8, promote = true>
  func.func @square(%a: tensor<1536x1536xf64>) -> tensor<1536x1536xf64> {
    %c = hetero.gemm %a, %a : tensor<1536x1536xf64>, tensor<1536x1536xf64> -> tensor<1536x1536xf64>
    return %c : tensor<1536x1536xf64>
  }

  // With few rows, the weights take A's place, where they need no packing.
  // CHECK-LABEL: func @skinny
  // CHECK:         swap = true
  func.func @skinny(%x: tensor<8x3000xf32>, %w: tensor<5000x3000xf32>) -> tensor<8x5000xf32> {
    %c = hetero.gemm %x, %w transposed : tensor<8x3000xf32>, tensor<5000x3000xf32> -> tensor<8x5000xf32>
    return %c : tensor<8x5000xf32>
  }

  // A matrix that meets one vector is not packed. Vectors run along K if it does.
  // CHECK-LABEL: func @matrix_vector
  // CHECK:         tile = [{{[0-9]+}}, 1, {{[0-9]+}}], instruction = simd, workers = [{{[0-9]+}}, 1], vector = 16, resident = 32>
  // CHECK:         tile = [1, {{[0-9]+}}, 8], instruction = simd
  // CHECK-NOT:     promote
  // CHECK:         return
  func.func @matrix_vector(%w: tensor<5000x3000xf32>, %x: tensor<3000xf32>) -> tensor<3000xf32> {
    %y = hetero.gemm %w, %x : tensor<5000x3000xf32>, tensor<3000xf32> -> tensor<5000xf32>
    %z = hetero.gemm %y, %w : tensor<5000xf32>, tensor<5000x3000xf32> -> tensor<3000xf32>
    return %z : tensor<3000xf32>
  }

  // A small result leaves only K to share among the threads.
  // CHECK-LABEL: func @deep
  // CHECK:         split_k = 4
  func.func @deep(%a: tensor<24x90000xf32>, %b: tensor<90000x32xf32>) -> tensor<24x32xf32> {
    %c = hetero.gemm %a, %b : tensor<24x90000xf32>, tensor<90000x32xf32> -> tensor<24x32xf32>
    return %c : tensor<24x32xf32>
  }

  // A long line is cut into tiles that a schedule can spell.
  // CHECK-LABEL: func @line
  // CHECK:         tile = [1, 4096, 1], instruction = simd
  func.func @line(%x: tensor<1048576xf32>) -> tensor<1048576xf32> {
    %y = hetero.map (%x) : tensor<1048576xf32> -> tensor<1048576xf32> {
    ^bb0(%element: f32):
      %minus = arith.negf %element : f32
      hetero.yield %minus : f32
    }
    return %y : tensor<1048576xf32>
  }
}
