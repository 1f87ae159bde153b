// A nest that cannot be proved safe is refused, with the reason at its location.

// RUN: hetero-opt %s --split-input-file --hetero-raise-loops --verify-diagnostics

// The two arguments of the callee are one array.
func.func private @transpose(%from: memref<4x4xf32>, %to: memref<4x4xf32>) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      // expected-error @+1 {{may read what the store in line 11 wrote in an earlier iteration}}
      %x = affine.load %from[%j, %i] : memref<4x4xf32>
      affine.store %x, %to[%i, %j] : memref<4x4xf32>
    }
  }
  return
}
func.func @in_place(%a: memref<4x4xf32>) {
  call @transpose(%a, %a) : (memref<4x4xf32>, memref<4x4xf32>) -> ()
  return
}

// -----

func.func @views_of_one_array(%a: memref<9xf32>) {
  %tail = memref.subview %a[1] [8] [1] : memref<9xf32> to memref<8xf32, strided<[1], offset: 1>>
  affine.for %i = 0 to 8 {
    // expected-error @+1 {{the iterations must run in order}}
    %x = affine.load %a[%i] : memref<9xf32>
    affine.store %x, %tail[%i] : memref<8xf32, strided<[1], offset: 1>>
  }
  return
}

// -----

func.func @either_array(%first: i1, %a: memref<8xf32>, %b: memref<8xf32>, %x: f32) {
  // expected-error @+1 {{is no argument, allocation or constant}}
  %chosen = arith.select %first, %a, %b : memref<8xf32>
  affine.for %i = 0 to 8 {
    affine.store %x, %chosen[%i] : memref<8xf32>
  }
  return
}

// -----

func.func @scatter(%places: memref<8xi32>, %y: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    %place = affine.load %places[%i] : memref<8xi32>
    %index = arith.index_cast %place : i32 to index
    // expected-error @+1 {{a subscript of this store depends on data}}
    memref.store %x, %y[%index] : memref<8xf32>
  }
  return
}

// -----

func.func @ragged(%ends: memref<8xi32>, %y: memref<8x8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 8 {
    %end = affine.load %ends[%i] : memref<8xi32>
    %bound = arith.index_cast %end : i32 to index
    // expected-error @+1 {{a bound of this loop is read from memory}}
    scf.for %j = %c0 to %bound step %c1 {
      memref.store %x, %y[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

// -----

func.func @past_the_end(%y: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 9 {
    // expected-error @+1 {{subscript 0 of argument 0 runs past the end of the array}}
    affine.store %x, %y[%i] : memref<8xf32>
  }
  return
}

// -----

func.func @until_positive(%y: memref<f32>, %one: f32) {
  // expected-error @+1 {{the number of iterations of this 'scf.while' is not known}}
  scf.while : () -> () {
    %x = memref.load %y[] : memref<f32>
    %next = arith.addf %x, %one : f32
    memref.store %next, %y[] : memref<f32>
    %again = arith.cmpf olt, %next, %one : f32
    scf.condition(%again)
  } do {
    scf.yield
  }
  return
}

// -----

func.func @atomic(%y: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    // expected-error @+1 {{it holds 'memref.atomic_rmw'}}
    %old = memref.atomic_rmw addf %x, %y[%i] : (f32, memref<8xf32>) -> f32
  }
  return
}
