// What cannot be imported is named, at its location.
// RUN: hetero-opt %s --hetero-import-linalg --split-input-file --verify-diagnostics

func.func @f(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{cannot import 'tensor.bitcast'}}
  %0 = tensor.bitcast %a : tensor<4x4xf32> to tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func @f(%a: tensor<16xf32>, %shape: tensor<2xi64>) -> tensor<?x?xf32> {
  // expected-error @+1 {{cannot import 'tensor.reshape': its shape depends on data}}
  %0 = tensor.reshape %a(%shape) : (tensor<16xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

func.func @f(%t0: tensor<4x4xf32>, %t1: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.generic {iterator_types = ["parallel", "reduction"],
      indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>]}
      ins(%t0 : tensor<4x4xf32>) outs(%t1 : tensor<4xf32>) {
  ^bb0(%a: f32, %out: f32):
    %whole = arith.fptosi %out : f32 to i32
    %i = arith.index_cast %whole : i32 to index
    // expected-error @+1 {{it depends on a reduction's accumulator}}
    %s = tensor.extract %t1[%i] : tensor<4xf32>
    linalg.yield %s : f32
  } -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%t0: tensor<4x4xf32>, %t1: tensor<7xf32>) -> tensor<7xf32> {
  // expected-error @+1 {{its result is indexed by affine_map<(d0, d1) -> (d0 + d1)>, but each index must be a loop of its own}}
  %0 = linalg.generic {iterator_types = ["parallel", "parallel"],
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>]}
      ins(%t0 : tensor<4x4xf32>) outs(%t1 : tensor<7xf32>) {
  ^bb0(%a: f32, %out: f32):
    linalg.yield %a : f32
  } -> tensor<7xf32>
  return %0 : tensor<7xf32>
}

// -----

func.func @f(%t0: tensor<4x4xf32>, %t1: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{its result must be indexed by the parallel loops}}
  %0 = linalg.generic {iterator_types = ["parallel", "parallel"],
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>]}
      ins(%t0 : tensor<4x4xf32>) outs(%t1 : tensor<4xf32>) {
  ^bb0(%a: f32, %out: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%a: tensor<4xcomplex<f32>>, %c: tensor<complex<f32>>) -> tensor<complex<f32>> {
  // expected-error @+1 {{a reduction to complex numbers must be a sum}}
  %0 = linalg.reduce { complex.mul } ins(%a : tensor<4xcomplex<f32>>) outs(%c : tensor<complex<f32>>) dimensions = [0]
  return %0 : tensor<complex<f32>>
}

// -----

func.func @f(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.map outs(%a : tensor<4x4xf32>) (%unused: f32) {
    %i = linalg.index 0 : index
    // expected-error @+1 {{cannot import 'tensor.insert': elementwise code is limited to arith, math and tensor.extract}}
    %x = tensor.insert %unused into %a[%i, %i] : tensor<4x4xf32>
    linalg.yield %unused : f32
  }
  return %0 : tensor<4x4xf32>
}

// -----

func.func @f(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{cannot import 'arith.extf': it uses 'f128'}}
  %wide = arith.extf %a : tensor<4x4xf32> to tensor<4x4xf128>
  %0 = arith.truncf %wide : tensor<4x4xf128> to tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func @f(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{cannot import 'func.call': @f is recursive}}
  %0 = call @f(%a) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func private @g() -> tensor<4x4xf32>
func.func @f() -> tensor<4x4xf32> {
  // expected-error @+1 {{@g has no body}}
  %0 = call @g() : () -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func @f(%a: tensor<4xf32>) -> tensor<5xf32> {
  %any = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  // expected-error @+1 {{a size of 4 is used as 5}}
  %0 = tensor.cast %any : tensor<?xf32> to tensor<5xf32>
  return %0 : tensor<5xf32>
}

// -----

func.func @f() -> tensor<?xf32> {
  %n = arith.constant -3 : index
  // expected-error @+1 {{it has a size of -3}}
  %0 = tensor.empty(%n) : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @f() -> tensor<4x4xf32> {
  // expected-error @+1 {{the file has no data for the resource 'weights'}}
  %0 = arith.constant dense_resource<weights> : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func @f() -> tensor<4x4xf32> {
  // expected-error @+1 {{the resource 'short' has 4 bytes}}
  %0 = arith.constant dense_resource<short> : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}

// -----

// expected-error @+1 {{cannot import argument 0: 'tensor<*xf32>' is no ranked dense tensor}}
func.func @f(%a: tensor<*xf32>) -> tensor<*xf32> {
  return %a : tensor<*xf32>
}

// -----

// expected-error @+1 {{cannot import argument 0: it uses 'i3'}}
func.func @f(%a: tensor<4xi3>) -> tensor<4xi3> {
  return %a : tensor<4xi3>
}

// -----

func.func @f(%a: f32) -> f32 {
  // expected-error @+1 {{cannot import result 0: it is a scalar}}
  return %a : f32
}

// -----

// expected-error @+1 {{@f returns nothing and writes no argument}}
func.func @f(%a: memref<4xf32>) {
  return
}

// -----

func.func @f(%x: f32) -> tensor<?xf32> {
  %n = arith.constant -4 : index
  // expected-error @+1 {{cannot import 'hetero.map': it has a size of -4}}
  %0 = hetero.map (%x) sizes(%n) : f32 -> tensor<?xf32> {
  ^bb0(%y: f32):
    hetero.yield %y : f32
  }
  return %0 : tensor<?xf32>
}

// -----

// One run reports every op, even those that use a refused op's result, and a callee's only once.
!t = tensor<4xf32>
ml_program.global private mutable @state(dense<0.0> : !t) : !t
func.func private @g(%a: !t, %at: index, %x: f32) -> !t {
  // expected-error @+1 {{cannot import 'tensor.insert': Hetero does not scatter}}
  %0 = tensor.insert %x into %a[%at] : !t
  return %0 : !t
}
func.func @f(%a: !t, %sizes: tensor<1xi64>, %x: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %positive = arith.cmpf ogt, %x, %x : f32
  // expected-error @+1 {{cannot import 'scf.if': Hetero compiles no control flow}}
  %0 = scf.if %positive -> !t {
    scf.yield %a : !t
  } else {
    scf.yield %a : !t
  }
  %1 = call @g(%0, %c0, %x) : (!t, index, f32) -> !t
  %2 = call @g(%1, %c0, %x) : (!t, index, f32) -> !t
  // expected-error @+1 {{a program keeps no state between launches}}
  ml_program.global_store @state = %2 : !t
  %count = tensor.extract %sizes[%c0] : tensor<1xi64>
  %size = arith.index_cast %count : i64 to index
  // expected-error @+1 {{cannot import 'tensor.empty': its shape depends on data}}
  %3 = tensor.empty(%size) : tensor<?xf32>
  %false = arith.constant false
  // expected-error @+1 {{this assertion always fails: never}}
  cf.assert %false, "never"
  return %3 : tensor<?xf32>
}
