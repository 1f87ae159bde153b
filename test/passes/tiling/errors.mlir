// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-pipeline \
// RUN:   --hetero-vectorize --hetero-map-to-gpu

// IR that the verifiers accept, but that no kernel can come of, gets an error.

!view = !tile.view<tensor<16x16xf32>, <unit = 1>>
module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f() -> tensor<16x16xf32> {
    // expected-error @+1 {{has no tile.grid}}
    %c = tile.kernel () {schedule = #hetero.schedule<vector = 1>}
        : () -> tensor<16x16xf32> {
    ^bb0(%v: !view):
    }
    return %c : tensor<16x16xf32>
  }
}

// -----

!view = !tile.view<tensor<16x16xf32>, <unit = 1>>
module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f() -> tensor<16x16xf32> {
    // expected-error @+1 {{works on tiles, but has no tile.store}}
    %c = tile.kernel () {schedule = #hetero.schedule<vector = 1>}
        : () -> tensor<16x16xf32> {
    ^bb0(%v: !view):
      %i = arith.constant 0 : i32
      %grid:3 = tile.grid (%i, %i) by [16, 16]
      %t = tile.load %v[%i, %i] axes [0, 1] in_bounds [true, true] : !view -> vector<16x16xf32>
    }
    return %c : tensor<16x16xf32>
  }
}

// -----

!view = !tile.view<tensor<16x16xf32>, <unit = 1>>
module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f() -> tensor<16x16xf32> {
    // expected-error @+1 {{impossible schedule: workers 3x3 do not divide tile 16x16}}
    %c = tile.kernel () {schedule = #hetero.schedule<workers = [3, 3]>}
        : () -> tensor<16x16xf32> {
    ^bb0(%v: !view):
      %i = arith.constant 0 : i32
      %grid:3 = tile.grid (%i, %i) by [16, 16]
      %t = tile.load %v[%i, %i] axes [0, 1] in_bounds [true, true] : !view -> vector<16x16xf32>
      tile.store %t to %v[%i, %i] axes [0, 1] in_bounds [true, true] : vector<16x16xf32>, !view
    }
    return %c : tensor<16x16xf32>
  }
}

// -----

!view = !tile.view<tensor<16x16xf32>, <unit = 1>>
module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f() -> tensor<16x16xf32> {
    %c = tile.kernel () {schedule = #hetero.schedule<tile = [32, 32, 1], workers = [32, 32]>}
        : () -> tensor<16x16xf32> {
    ^bb0(%v: !view):
      %i = arith.constant 0 : i32
      %grid:3 = tile.grid (%i, %i) by [16, 16]
      %t = tile.load %v[%i, %i] axes [0, 1] in_bounds [true, true] : !view -> vector<16x16xf32>
      // expected-error @+1 {{takes a tile of 16 rows; the schedule's workers need a multiple of 32}}
      tile.store %t to %v[%i, %i] axes [0, 1] in_bounds [true, true] : vector<16x16xf32>, !view
    }
    return %c : tensor<16x16xf32>
  }
}

// -----

!view = !tile.view<tensor<16x16xf32>, <unit = 1>>
module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f() -> tensor<16x16xf32> {
    %c = tile.kernel () {schedule = #hetero.schedule<vector = 1>}
        : () -> tensor<16x16xf32> {
    ^bb0(%v: !view):
      %i = arith.constant 0 : i32
      %grid:3 = tile.grid (%i, %i) by [16, 16]
      %t = tile.load %v[%i, %i] axes [0, 1] in_bounds [true, true] : !view -> vector<16x16xf32>
      // expected-error @+1 {{elementwise work belongs in a tile.map}}
      %n = arith.negf %t : vector<16x16xf32>
      tile.store %n to %v[%i, %i] axes [0, 1] in_bounds [true, true] : vector<16x16xf32>, !view
    }
    return %c : tensor<16x16xf32>
  }
}

// -----

!view = !tile.view<tensor<16x16xf32>, <unit = 1>>
module attributes {hetero.target = #hetero.target<"sm_80">} {
  func.func @f() -> tensor<16x16xf32> {
    %c = tile.kernel () {schedule = #hetero.schedule<promote = true, stages = 2>}
        : () -> tensor<16x16xf32> {
    ^bb0(%v: !view):
      %i = arith.constant 0 : i32
      %grid:3 = tile.grid (%i, %i) by [16, 16]
      %t = tile.load %v[%i, %i] axes [0, 1] in_bounds [true, true] : !view -> vector<16x16xf32>
      %b = tile.alloc : !tile.buffer<vector<16x16xf32>, minor = 1>
      // expected-error @+1 {{is not in a K loop as hetero-promote leaves it}}
      %s = tile.mma %b, %t, %t
          : !tile.buffer<vector<16x16xf32>, minor = 1>, vector<16x16xf32>, vector<16x16xf32>
      tile.store %s to %v[%i, %i] axes [0, 1] in_bounds [true, true] : vector<16x16xf32>, !view
    }
    return %c : tensor<16x16xf32>
  }
}
