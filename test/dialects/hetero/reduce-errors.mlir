// The verifier of hetero.reduce.
// RUN: hetero-opt %s --split-input-file --verify-diagnostics

func.func @axis(%x: tensor<4x8xf32>, %zero: f32) {
  // expected-error @+1 {{reduces axis 2, but its inputs have rank 2}}
  %r = hetero.reduce (%x) over [2] init (%zero) : (tensor<4x8xf32>, f32) -> tensor<4xf32> {
  ^bb0(%acc: f32, %in: f32):
    hetero.yield %in : f32
  }
  return
}

// -----

func.func @twice(%x: tensor<4x8xf32>, %zero: f32) {
  // expected-error @+1 {{needs its axes in ascending order, each once}}
  %r = hetero.reduce (%x) over [1, 1] init (%zero) : (tensor<4x8xf32>, f32) -> tensor<4xf32> {
  ^bb0(%acc: f32, %in: f32):
    hetero.yield %in : f32
  }
  return
}

// -----

func.func @inputs(%x: tensor<4x8xf32>, %y: tensor<4x9xf32>, %zero: f32) {
  // expected-error @+1 {{needs inputs of one shape}}
  %r = hetero.reduce (%x, %y) over [1] init (%zero) : (tensor<4x8xf32>, tensor<4x9xf32>, f32) -> tensor<4xf32> {
  ^bb0(%acc: f32, %in: f32, %other: f32):
    hetero.yield %in : f32
  }
  return
}

// -----

func.func @result(%x: tensor<4x8xf32>, %zero: f32) {
  // expected-error @+1 {{result 0 is 'tensor<8xf32>', but the inputs make it 'tensor<4xf32>'}}
  %r = hetero.reduce (%x) over [1] init (%zero) : (tensor<4x8xf32>, f32) -> tensor<8xf32> {
  ^bb0(%acc: f32, %in: f32):
    hetero.yield %in : f32
  }
  return
}

// -----

func.func @init(%x: tensor<4x8xf32>, %first: tensor<8xf32>) {
  // expected-error @+1 {{cannot start from 'tensor<8xf32>'}}
  %r = hetero.reduce (%x) over [1] init (%first) : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4xf32> {
  ^bb0(%acc: f32, %in: f32):
    hetero.yield %in : f32
  }
  return
}

// -----

func.func @unordered(%x: tensor<4x8xf32>, %first: tensor<4xf32>) {
  // expected-error @+1 {{is unordered, and so needs a scalar init}}
  %r = hetero.reduce (%x) over [1] init (%first) unordered : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%acc: f32, %in: f32):
    hetero.yield %in : f32
  }
  return
}

// -----

func.func @yield(%x: tensor<4x8xf32>, %zero: f32) {
  // expected-error @+1 {{needs a region that ends in a hetero.yield of 'f32'}}
  %r = hetero.reduce (%x) over [1] init (%zero) : (tensor<4x8xf32>, f32) -> tensor<4xf32> {
  ^bb0(%acc: f32, %in: f32):
    hetero.yield %in, %acc : f32, f32
  }
  return
}
