// Layouts, and the ops that take held tiles, print as they parse. Wrong ones are refused.
// RUN: hetero-opt %s --split-input-file --verify-diagnostics | hetero-opt --split-input-file | FileCheck %s

!tile = vector<64x16xf16>
!held = !tile.registers<!tile, <fma accumulator, rows = 2, columns = 4, compact = true>>
!buffer = !tile.buffer<!tile, minor = 1>

// CHECK: tile.convert_layout %arg0 : vector<64x16xf16> to !tile.registers<vector<64x16xf16>, <fma accumulator, rows = 2, columns = 4, compact = true>>
// CHECK: tile.convert_layout {{.*}} to !tile.registers<vector<64x16xf16>, <wgmma a>>
// CHECK: tile.local_store %0 to %arg1 : !tile.registers<{{.*}}> to !tile.buffer<vector<64x16xf16>, minor = 1>
// CHECK: tile.wgmma %arg2 in_registers, %arg3, %arg4
func.func @f(%x: !tile, %buffer: !buffer, %a: !tile.fragment<4, i32>, %b: i64, %acc: !tile.fragment<4, f32>) {
  %held = tile.convert_layout %x : !tile to !held
  %operand = tile.convert_layout %held : !held to !tile.registers<!tile, <wgmma a>>
  tile.local_store %held to %buffer : !held to !buffer
  %sum = tile.wgmma %a in_registers, %b, %acc {element_a = f16, element_b = f16} : !tile.fragment<4, f32>
  return
}

// -----

// expected-error @+1 {{wgmma does not take its b from registers}}
#layout = #tile.layout<wgmma b>

// -----

// expected-error @+1 {{mma_sync leaves no choice of rows, columns or compact}}
#layout = #tile.layout<mma_sync accumulator, rows = 2>

// -----

// expected-error @+1 {{a thread's block has a side of 3; it must be a power of two}}
#layout = #tile.layout<fma accumulator, columns = 3>

// -----

func.func @f(%x: vector<16x16xf32>) {
  // expected-error @+1 {{changes only the layout, but turns 'vector<16x16xf32>' into 'vector<16x16xf16>'}}
  %y = tile.convert_layout %x : vector<16x16xf32> to !tile.registers<vector<16x16xf16>, <mma_sync a>>
  return
}

// -----

func.func @f(%a: !tile.fragment<4, i32>, %b: i64, %acc: !tile.fragment<4, f32>) {
  // expected-error @+1 {{takes A as four i32 registers, and cannot transpose them}}
  %sum = tile.wgmma %a in_registers, %b, %acc {element_a = f16, element_b = f16, transposed_a} : !tile.fragment<4, f32>
  return
}
