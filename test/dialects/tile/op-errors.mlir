// RUN: hetero-opt %s --split-input-file --verify-diagnostics

// The tile dialect's ops refuse operands that do not fit together.

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{needs an argument for each input and for each result}}
  %c = tile.kernel (%a) {schedule = #hetero.schedule<vector = 1>}
      : (tensor<8x8xf32>) -> tensor<8x8xf32> {
  ^bb0(%v: !view):
  }
  return
}

// -----

func.func @f(%x: tensor<16x16xf32>) {
  %y = tile.kernel () {schedule = #hetero.schedule<instruction = mma_sync>} : () -> tensor<16x16xf32> {
  ^bb0(%out: !tile.view<tensor<16x16xf32>, <unit = 1>>):
    %t = arith.constant dense<0.0> : vector<16x16xf32>
    // expected-error @+1 {{uses wgmma, but the workers of its kernel's schedule are those of mma_sync}}
    %sum = tile.mma %t, %t, %t : vector<16x16xf32>, vector<16x16xf32>, vector<16x16xf32> using <wgmma>
  }
  return
}

// -----

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{argument 0 does not stand for 'tensor<8x8xf32>'}}
  %c = tile.kernel (%a) {schedule = #hetero.schedule<vector = 1>}
      : (tensor<8x8xf32>) -> tensor<8x8xf32> {
  ^bb0(%t: tensor<8x8xf32>, %v: !view):
  }
  return
}

// -----

func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{has 0 sizes for 1 dynamic axes}}
  %c = tile.launch @k(%a) {threads = 1, shared_bytes = 0, units = array<i64: 1>,
      arguments = [], grid = []}
      : (tensor<8x8xf32>) -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{has nothing for #tile.argument<pointer, operand = 2>}}
  %c = tile.launch @k(%a) {threads = 1, shared_bytes = 0, units = array<i64: 1>,
      arguments = [#tile.argument<pointer, operand = 2>], grid = []}
      : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{has nothing for #tile.argument<stride, operand = 0, axis = 2>}}
  %c = tile.launch @k(%a) {threads = 1, shared_bytes = 0, units = array<i64: 1>,
      arguments = [#tile.argument<stride, operand = 0, axis = 2>], grid = []}
      : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{has nothing for #tile.argument<tensor_map, operand = 0>}}
  %c = tile.launch @k(%a) {threads = 1, shared_bytes = 0, units = array<i64: 1>,
      arguments = [#tile.argument<tensor_map, operand = 0>], grid = []}
      : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{has nothing for #tile.grid_axis<tile = 0, size = 8>}}
  %c = tile.launch @k(%a) {threads = 1, shared_bytes = 0, units = array<i64: 1>,
      arguments = [], grid = [#tile.grid_axis<tile = 0, size = 8>]}
      : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{has nothing for #tile.grid_axis<tile = 8, operand = 2>}}
  %c = tile.launch @k(%a) {threads = 1, shared_bytes = 0, units = array<i64: 1>,
      arguments = [], grid = [#tile.grid_axis<tile = 8, operand = 2>]}
      : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

gpu.module @kernels {
  gpu.func @k(%n: i32) kernel {
    gpu.return
  }
}
func.func @f(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{passes 0 arguments to a kernel that takes 1}}
  %c = tile.launch @kernels::@k(%a) {threads = 1, shared_bytes = 0, units = array<i64: 1>,
      arguments = [], grid = []}
      : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
func.func @f(%v: !view) {
  // expected-error @+1 {{asks for axis 2 at rank 2}}
  %n = tile.dim %v, 2 : !view
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{needs a positive tile size for each of at least two sizes}}
  %g:3 = tile.grid (%i) by [8]
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{needs a positive tile size for each of at least two sizes}}
  %o:2 = tile.origin %i of (%i, %i) by [8, 0] : i32, i32
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{needs a result for each size}}
  %o = tile.origin %i of (%i, %i) by [8, 8] : i32
  return
}

// -----

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
!square = vector<8x8xf32>
func.func @f(%v: !view, %i: i32) {
  // expected-error @+1 {{needs an origin, an axis and a bound for each of the view's 2 axes}}
  %t = tile.load %v[%i] axes [0, 1] in_bounds [true, true] : !view -> !square
  return
}

// -----

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
!square = vector<8x8xf32>
func.func @f(%v: !view, %i: i32) {
  // expected-error @+1 {{names axis 2 of its tile; it must be 0, 1 or -1}}
  %t = tile.load %v[%i, %i] axes [0, 2] in_bounds [true, true] : !view -> !square
  return
}

// -----

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
func.func @f(%v: !view, %i: i32, %t: vector<8x8xf16>) {
  // expected-error @+1 {{moves 'f16', but the view holds 'f32'}}
  tile.store %t to %v[%i, %i] axes [0, 1] in_bounds [true, true] : vector<8x8xf16>, !view
  return
}

// -----

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
!buffer = !tile.buffer<vector<8x8xf32>, minor = 1>
!ring = !tile.ring<2, !buffer, !buffer>
func.func @f(%v: !view, %i: i32, %r: !ring) {
  %a, %b = tile.acquire %r[%i] : !ring
  // expected-error @+1 {{needs an aligned view whose lines are the buffer's}}
  tile.copy %v[%i, %i] axes [1, 0] in_bounds [true, true] to %a : !view, !buffer
  return
}

// -----

!view = !tile.view<tensor<8x8xf32>, <unit = 1, aligned = true>>
!buffer = !tile.buffer<vector<8x8xf32>, minor = 1>
func.func @f(%v: !view, %i: i32, %a: !buffer) {
  // expected-error @+1 {{can only fill a buffer that was acquired}}
  tile.copy %v[%i, %i] axes [0, 1] in_bounds [true, true] to %a : !view, !buffer
  return
}

// -----

!square = vector<8x8xf32>
func.func @f(%x: !square) {
  // expected-error @+1 {{needs inputs of its result's shape}}
  %y = tile.map (%x) : (!square) -> vector<4x8xf32> {
  ^bb0(%i: i32, %j: i32, %e: f32):
    tile.yield %e : f32
  }
  return
}

// -----

!square = vector<8x8xf32>
func.func @f(%x: !square) {
  // expected-error @+1 {{needs a body that takes a row, a column and an element of each input}}
  %y = tile.map (%x) : (!square) -> !square {
  ^bb0(%e: f32):
    tile.yield %e : f32
  }
  return
}

// -----

!square = vector<8x8xf32>
func.func @f(%x: !square) {
  // expected-error @+1 {{must yield 'f16'}}
  %y = tile.map (%x) : (!square) -> vector<8x8xf16> {
  ^bb0(%i: i32, %j: i32, %e: f32):
    tile.yield %e : f32
  }
  return
}

// -----

!square = vector<8x8xf32>
func.func @f(%a: vector<8x4xf32>, %x: !square) {
  // expected-error @+1 {{cannot add the product of 'vector<8x4xf32>' and 'vector<8x8xf32>' to 'vector<8x8xf32>'}}
  %y = tile.mma %a, %x, %x : vector<8x4xf32>, !square, !square
  return
}

// -----

!square = vector<8x8xf32>
func.func @f(%x: !square) {
  // expected-error @+1 {{cannot promote an accumulator that it does not wait for}}
  %y = tile.mma %x, %x, %x {async, promote_acc} : !square, !square, !square
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{gives its consumers one i32, and its producer nothing}}
  tile.warp_specialize producer {} consumers 1 {}
  return
}

// -----

func.func @f(%i: i32, %s: vector<4xf32>) {
  // expected-error @+1 {{takes four registers of A and two of B}}
  %y = tile.mma_sync [%i], [%i], %s {element = f16} : [i32], [i32], vector<4xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{a fragment has 1 to 128 elements}}
  %y = tile.to_fragment %x : !tile.fragment<129, f32>
  return
}
