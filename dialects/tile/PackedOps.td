// Ops that decode quantised weights.

#ifndef TILE_PACKED_OPS_TD
#define TILE_PACKED_OPS_TD

include "dialects/tile/BlockOps.td"
include "dialects/tile/ThreadOps.td"

def Tile_UnpackOp : Tile_Op<"unpack", [MemoryEffects<[MemRead]>]> {
  let summary = "Stretches a tile of packed weights, or of their scales, along K";
  let description = [{
    Each element of `source` gives several along `axis`, as many as the shapes
    say. Without `order` they are copies of it.

    With `order` they are its bit fields, extended with zeros. The fields are
    numbered along the axis, from the lowest bits of the first element on. The
    result's element `i` is the field whose number is `i` with each bit `b` moved
    to the place `order[b]`; higher bits stay.

    The result must lead, through maps of its own shape, only to operands of
    `tile.mma` whose K is `axis`.

    ```mlir
    // Each byte has the elements i and i + 16, out of 32.
    %codes = tile.unpack %bytes axis 1 order [1, 2, 3, 4, 0]
        : vector<64x64xi8> -> vector<64x128xi8>
    ```
  }];
  let arguments = (ins AnyTypeOf<[Tile_Tile, Tile_Buffer]>:$source,
    ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$axis,
    OptionalAttr<DenseI64ArrayAttr>:$order);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source `axis` $axis (`order` $order^)? attr-dict `:` type($source) `->` type($result)";
  let extraClassDeclaration = [{
    /// How many elements each of the source's gives.
    int64_t getFactor();
    int64_t getFieldBits();
    /// For an `index` along the axis: the source's, and the field's lowest bit.
    std::pair<int64_t, int64_t> locate(int64_t index);
  }];
  let hasVerifier = 1;
}

def Tile_LookUpOp : Tile_Op<"look_up", [Pure, AllTypesMatch<["table", "result"]>]> {
  let summary = "AVX-512's `vpermps`: each lane takes one of the 16 numbers in `table`";
  let description = [{ Only the low four bits of an index count. }];
  let arguments = (ins FixedVectorOfLengthAndType<[16], [F32]>:$table,
                       FixedVectorOfLengthAndType<[16], [I32]>:$indices);
  let results = (outs AnyVectorOfNonZeroRank:$result);
  let assemblyFormat = "$table `[` $indices `]` attr-dict `:` type($table) `,` type($indices)";
}

#endif // TILE_PACKED_OPS_TD
