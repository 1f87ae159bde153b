// What the verifier and the parser refuse in a map.
// RUN: hetero-opt %s --split-input-file --verify-diagnostics

func.func @f(%t: tensor<5xf32>) {
  // expected-error @+1 {{input 0 has size 5 where the result has 4, along axis 1}}
  %0 = hetero.map (%t) : tensor<5xf32> -> tensor<4x4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{an input of rank 2 cannot broadcast to rank 1}}
  %0 = hetero.map (%t) : tensor<4x4xf32> -> tensor<4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{input 0 has rank 2, but its list has 1 axes}}
  %0 = hetero.map (%t[0]) : tensor<4x4xf32> -> tensor<4x4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{input 0 follows axis 2, but the result has rank 2}}
  %0 = hetero.map (%t[2]) : tensor<4xf32> -> tensor<4x4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{an axis cannot be negative}}
  %0 = hetero.map (%t[-1]) : tensor<4xf32> -> tensor<4x4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{input 0 follows axis 0 twice}}
  %0 = hetero.map (%t[0, 0]) : tensor<4x4xf32> -> tensor<4x4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<?xf32>) {
  // expected-error @+1 {{input 0 can broadcast only an axis of static size 1}}
  %0 = hetero.map (%t[broadcast]) : tensor<?xf32> -> tensor<4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{needs 'sizes', since no input follows dynamic axis 0}}
  %0 = hetero.map (%t) : tensor<4xf32> -> tensor<?x4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %n: index) {
  // expected-error @+1 {{has 1 sizes, but its result has 2 dynamic axes}}
  %0 = hetero.map (%t) sizes(%n) : tensor<?xf32> -> tensor<?x?xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{has a tensor of rank 7; the limit is 6}}
  %0 = hetero.map (%t) : tensor<4xf32> -> tensor<1x1x1x1x1x1x4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f() {
  %0 = hetero.map () -> tensor<4xf32> {
    // expected-error @+1 {{cannot be inside hetero.map}}
    %v = arith.constant dense<1.0> : vector<4xf32>
    %x = arith.constant 1.0 : f32
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f() {
  %0 = hetero.map () -> tensor<4xi32> {
    // expected-error @+1 {{reads axis 1, but the result has rank 1}}
    %i = hetero.index 1
    %x = arith.index_cast %i : index to i32
    hetero.yield %x : i32
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{must be inside a map or an epilogue}}
  %0 = hetero.index 0
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{input 0 must gather all axes or none}}
  %0 = hetero.map (%a[0, gather]) : tensor<4x4xf32> -> tensor<4xf32> {
  ^bb0(%x: f32):
    hetero.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  %0 = hetero.map (%a[gather, gather]) : tensor<4x4xf32> -> tensor<4xf32> {
  ^bb0(%whole: tensor<?x?xf32>):
    %i = hetero.index 0
    // expected-error @+1 {{has 1 indices for a tensor of rank 2}}
    %x = hetero.extract %whole[%i] : tensor<?x?xf32>
    hetero.yield %x : f32
  }
  return
}
