// RUN: hetero-opt %s --hetero-tile --hetero-promote --hetero-vectorize \
// RUN:   | FileCheck %s

module attributes {hetero.target = #hetero.target<"host">} {
  // B is packed into panels, A is read in place, and a loop over K carries the
  // 2x16 register tile as four vectors.
  // CHECK-LABEL: func @micro_kernel
  // CHECK:         tile.alloc : !tile.buffer<vector<8x32xf32>, minor = 1, padding = 16>
  // CHECK:         tile.alloc : !tile.buffer<vector<16x32xf32>, minor = 1, panel = 16>
  // CHECK-NOT:     {{tile.alloc|gpu.barrier}}
  // CHECK:         :4 = scf.for {{.*}} -> (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>)
  // CHECK:           memref.load %{{.*}} : memref<?xf32, 1>
  // CHECK-COUNT-16:  vector.fma
  // CHECK-NEXT:      scf.yield
  func.func @micro_kernel(%a: tensor<64x64xf32>, %b: tensor<64x64xf32>) -> tensor<64x64xf32> {
    %c = hetero.gemm %a, %b {schedule = #hetero.schedule<tile = [8, 32, 16],
        instruction = simd, workers = [4, 2], vector = 8, promote = true>}
        : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }

  // A B that runs along K is converted and transposed in registers.
  // CHECK-LABEL: func @transposed
  // CHECK-COUNT-4: arith.extf %{{.*}} : vector<4xbf16> to vector<4xf32>
  // CHECK-COUNT-8: vector.shuffle
  // CHECK-COUNT-4: vector.store
  func.func @transposed(%a: tensor<64x64xf32>, %b: tensor<64x64xbf16>) -> tensor<64x64xf32> {
    %c = hetero.gemm %a, %b transposed {schedule = #hetero.schedule<tile = [8, 32, 16],
        instruction = simd, workers = [4, 4], vector = 4, promote = true>}
        : tensor<64x64xf32>, tensor<64x64xbf16> -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }

  // With one column, vectors run along K and neither operand is packed. The
  // lanes of each sum are added up before the end of K goes in scalars.
  // CHECK-LABEL: func @dots
  // CHECK:         tile.alloc
  // CHECK-NOT:     tile.alloc
  // CHECK:         :8 = scf.for
  // CHECK-COUNT-8:   vector.fma {{.*}} : vector<8xf32>
  // CHECK-NEXT:      scf.yield
  // CHECK:         vector.shuffle {{.*}} [4, 5, 6, 7]
  // CHECK:         :8 = scf.for
  // CHECK-COUNT-8:   math.fma {{.*}} : f32
  func.func @dots(%a: tensor<64x?xf32>, %x: tensor<?xf32>) -> tensor<64xf32> {
    %y = hetero.gemm %a, %x {schedule = #hetero.schedule<tile = [16, 1, 256],
        instruction = simd, workers = [2, 1], vector = 8>}
        : tensor<64x?xf32>, tensor<?xf32> -> tensor<64xf32>
    return %y : tensor<64xf32>
  }

  // A B that is not packed is read in whole vectors from where it lies.
  // CHECK-LABEL: func @streamed
  // CHECK:         :2 = scf.for
  // CHECK-COUNT-2:   vector.load %{{.*}} : memref<?xf32, 1>, vector<8xf32>
  // CHECK:           vector.fma
  func.func @streamed(%x: tensor<64xf32>, %b: tensor<64x64xf32>) -> tensor<64xf32> {
    %y = hetero.gemm %x, %b {schedule = #hetero.schedule<tile = [1, 64, 8],
        instruction = simd, workers = [1, 4], vector = 8>}
        : tensor<64xf32>, tensor<64x64xf32> -> tensor<64xf32>
    return %y : tensor<64xf32>
  }

  // A map runs on vectors, and on scalars at the end of a line.
  // CHECK-LABEL: func @map
  // CHECK:         math.exp %{{.*}} : vector<8xf32>
  // CHECK:         math.exp %{{.*}} : f32
  func.func @map(%x: tensor<?xf32>) -> tensor<?xf32> {
    %y = hetero.map (%x) {schedule = #hetero.schedule<tile = [1, 1024, 1],
        instruction = simd, workers = [1, 1], vector = 8>}
        : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%element: f32):
      %exp = math.exp %element : f32
      hetero.yield %exp : f32
    }
    return %y : tensor<?xf32>
  }
}
