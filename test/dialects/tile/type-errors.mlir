// RUN: hetero-opt %s --split-input-file --verify-diagnostics

// The tile dialect's types refuse layouts that memory cannot have.

// expected-error @+1 {{a view holds integers or floats}}
func.func private @f(!tile.view<tensor<4xindex>, <unit = 0>>)

// -----

// expected-error @+1 {{unit is 2, but the rank is 2}}
func.func private @f(!tile.view<tensor<4x4xf32>, <unit = 2>>)

// -----

// expected-error @+1 {{a buffer holds a matrix of integers or floats}}
func.func private @f(!tile.buffer<vector<8xf32>, minor = 0>)

// -----

// expected-error @+1 {{minor is 2; it must be 0 or 1}}
func.func private @f(!tile.buffer<vector<8x8xf32>, minor = 2>)

// -----

// expected-error @+1 {{padding is -1; it cannot be negative or go with a swizzle}}
func.func private @f(!tile.buffer<vector<8x8xf32>, minor = 1, padding = -1>)

// -----

// expected-error @+1 {{padding is 4; it cannot be negative or go with a swizzle}}
func.func private @f(!tile.buffer<vector<8x8xf32>, minor = 1, swizzle = 32, padding = 4>)

// -----

// expected-error @+1 {{panel is 3; it must divide a line}}
func.func private @f(!tile.buffer<vector<8x8xf32>, minor = 1, panel = 3>)

// -----

// expected-error @+1 {{panel is 4; it must divide a line, and go with neither padding nor a swizzle}}
func.func private @f(!tile.buffer<vector<8x8xf32>, minor = 1, padding = 4, panel = 4>)

// -----

// expected-error @+1 {{swizzle is 16; it must be 32, 64 or 128}}
func.func private @f(!tile.buffer<vector<8x8xf32>, minor = 1, swizzle = 16>)

// -----

// expected-error @+1 {{is no whole number of panels of 8 lines of 64 bytes}}
func.func private @f(!tile.buffer<vector<8x8xf32>, minor = 1, swizzle = 64>)

// -----

// expected-error @+1 {{is no whole number of panels of 8 lines of 32 bytes}}
func.func private @f(!tile.buffer<vector<4x8xf32>, minor = 1, swizzle = 32>)

// -----

// expected-error @+1 {{a ring has at least one pipeline stage}}
func.func private @f(!tile.ring<0, <vector<8x8xf32>, minor = 1>, <vector<8x8xf32>, minor = 1>>)
