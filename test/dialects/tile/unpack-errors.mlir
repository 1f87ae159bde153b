// RUN: hetero-opt %s --split-input-file --verify-diagnostics

func.func @other_rows(%x: vector<8x4xi32>) {
  // expected-error @+1 {{cannot stretch 'vector<8x4xi32>' to 'vector<16x32xi32>' along axis 1}}
  %y = tile.unpack %x axis 1 : vector<8x4xi32> -> vector<16x32xi32>
  return
}

// -----

func.func @uneven_fields(%x: vector<8x4xi32>) {
  // expected-error @+1 {{cannot cut 'i32' into 3 fields}}
  %y = tile.unpack %x axis 1 order [] : vector<8x4xi32> -> vector<8x12xi32>
  return
}

// -----

func.func @order_leaves_the_tile(%x: vector<8x2xi32>) {
  // expected-error @+1 {{needs an order that permutes the low bits of an index, and keeps it below 16}}
  %y = tile.unpack %x axis 1 order [2, 3, 4, 0, 1] : vector<8x2xi32> -> vector<8x16xi32>
  return
}
