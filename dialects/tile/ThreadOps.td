// What one thread does, where upstream has no op for it on memrefs.

#ifndef TILE_THREAD_OPS_TD
#define TILE_THREAD_OPS_TD

include "dialects/tile/TileTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Memory : MemRefRankOf<[AnyType], [1]>;
def Tile_Mbarrier : MemRefRankOf<[I64], [1]>;

// These four stand for values that hetero-map-to-gpu provides.

def Tile_DataOp : Tile_Op<"data", [Pure]> {
  let summary = "The elements of a view or a buffer, as flat memory";
  let arguments = (ins AnyTypeOf<[Tile_View, Tile_Buffer]>:$source);
  let results = (outs Tile_Memory:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Tile_StrideOp : Tile_Op<"stride", [Pure]> {
  let summary = "A view's stride along one axis; axis -1 gives its offset";
  let arguments = (ins Tile_View:$view, I64Attr:$axis);
  let results = (outs I64:$result);
  let assemblyFormat = "$view `,` $axis attr-dict `:` qualified(type($view))";
}

def Tile_MakeTensorMapOp : Tile_Op<"make_tensor_map", [Pure]> {
  let summary = "The tensor map by which TMA moves boxes of a view";
  let arguments = (ins Tile_View:$view, Tile_BoxAttr:$box);
  let results = (outs Tile_TensorMap:$result);
  let assemblyFormat = "$view `,` $box attr-dict `:` qualified(type($view))";
}

def Tile_FullBarrierOp : Tile_Op<"full_barrier", [Pure]> {
  let summary = "The mbarrier that counts the bytes which land in a pipeline stage";
  let arguments = (ins Tile_Ring:$ring, I32:$position);
  let results = (outs Tile_Mbarrier:$result);
  let assemblyFormat = "$ring `[` $position `]` attr-dict `:` qualified(type($ring)) `->` type($result)";
}

def Tile_WarpIdOp : Tile_Op<"warp_id", [Pure]> {
  let summary = "The warp's number in its block, in a form that is provably uniform";
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_PinOp : Tile_Op<"pin", [SameOperandsAndResultType]> {
  let summary = "Gives its operand, which must be computed by now and not at its first use";
  let arguments = (ins I32:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$value attr-dict";
}

def Tile_CpAsyncOp : Tile_Op<"cp_async"> {
  let summary = "`cp.async`: starts to copy 16 bytes, of which those past `bytes` are zero";
  let arguments = (ins Tile_Memory:$source, Index:$source_index,
                       Tile_Memory:$memory, Index:$index, Optional<I32>:$bytes);
  let assemblyFormat = [{
    $source `[` $source_index `]` `to` $memory `[` $index `]` (`bytes` $bytes^)?
    attr-dict `:` type($source) `,` type($memory)
  }];
}

def Tile_TmaLoadOp : Tile_Op<"tma_load", [AttrSizedOperandSegments]> {
  let summary = "Starts a TMA load of one box, multicast to the blocks in `mask` if there is one";
  let description = [{ If `last_use` is true, L2 gives up the box's lines before any others. }];
  let arguments = (ins Tile_TensorMap:$map, Variadic<I32>:$origin,
    Tile_Memory:$memory, Index:$index, Tile_Mbarrier:$barrier, Optional<I16>:$mask,
    Optional<I1>:$last_use);
  let assemblyFormat = [{
    $map `[` $origin `]` `to` $memory `[` $index `]` `,` $barrier (`mask` $mask^)?
    (`last_use` $last_use^)? attr-dict `:` type($memory) `,` type($barrier)
  }];
}

def Tile_TmaOmitOp : Tile_Op<"tma_omit"> {
  let summary = "Counts bytes as landed at an mbarrier, though no TMA load brings them";
  let description = [{ They may then be read, and may hold anything. }];
  let arguments = (ins Tile_Memory:$memory, Index:$index, I32:$bytes, Tile_Mbarrier:$barrier);
  let assemblyFormat = [{
    $memory `[` $index `]` `bytes` $bytes `,` $barrier attr-dict
    `:` type($memory) `,` type($barrier)
  }];
}

def Tile_TmaStoreOp : Tile_Op<"tma_store"> {
  let summary = "Starts a TMA store of one box, and commits it as a group of its own";
  let arguments = (ins Tile_Memory:$memory, Index:$index, Tile_TensorMap:$map,
                       Variadic<I32>:$origin);
  let assemblyFormat = "$memory `[` $index `]` `to` $map `[` $origin `]` attr-dict `:` type($memory)";
}

def Tile_PrefetchTensorMapOp : Tile_Op<"prefetch_tensor_map"> {
  let summary = "Fetches a tensor map before its first use";
  let arguments = (ins Tile_TensorMap:$map);
  let assemblyFormat = "$map attr-dict";
}

class Tile_MbarrierOp<string name> : Tile_Op<"mbarrier_" # name> {
  let arguments = (ins Tile_Mbarrier:$barrier, I32:$value);
  let assemblyFormat = "$barrier `,` $value attr-dict `:` type($barrier)";
}

def Tile_MbarrierInitOp : Tile_MbarrierOp<"init"> {
  let summary = "Sets how many arrivals complete a phase";
}

def Tile_MbarrierExpectOp : Tile_MbarrierOp<"expect"> {
  let summary = "Arrives, and holds the phase open until so many bytes have landed";
}

def Tile_MbarrierWaitOp : Tile_MbarrierOp<"wait"> {
  let summary = "Waits until the phase of this parity is complete";
}

def Tile_MbarrierArriveOp : Tile_MbarrierOp<"arrive"> {
  let summary = "Arrives, in this block or in the cluster's block of this `rank`";
  let arguments = (ins Tile_Mbarrier:$barrier, Optional<I32>:$rank);
  let assemblyFormat = "$barrier (`rank` $rank^)? attr-dict `:` type($barrier)";
}

def Tile_LdMatrixOp : Tile_Op<"ldmatrix", [MemoryEffects<[MemRead]>]> {
  let summary = "`ldmatrix`: a warp reads four matrices of 8 lines of 16 bytes";
  let description = [{ Each lane gives the start of one of the 32 lines. }];
  let arguments = (ins Tile_Memory:$memory, Index:$index, UnitAttr:$transposed);
  let results = (outs I32:$m0, I32:$m1, I32:$m2, I32:$m3);
  let assemblyFormat = "$memory `[` $index `]` attr-dict `:` type($memory)";
}

def Tile_StMatrixOp : Tile_Op<"stmatrix", [MemoryEffects<[MemWrite]>]> {
  let summary = "`stmatrix`: the reverse of `tile.ldmatrix`";
  let arguments = (ins Variadic<VectorOfLengthAndType<[2], [F16, BF16, I16]>>:$pairs,
                       Tile_Memory:$memory, Index:$index);
  let assemblyFormat = "$pairs `to` $memory `[` $index `]` attr-dict `:` type($pairs) `to` type($memory)";
}

def Tile_MmaSyncOp : Tile_Op<"mma_sync", [AttrSizedOperandSegments,
    AllTypesMatch<["acc", "result"]>]> {
  let summary = "`mma.sync`: a warp adds one product to a 16x8 accumulator";
  let description = [{
    `a` is four registers and `b` two. `element` is what they hold; f32 stands
    for tf32.
  }];
  let arguments = (ins VectorOfLength<[4]>:$acc, Variadic<AnyType>:$a,
    Variadic<AnyType>:$b, TypeAttr:$element, UnitAttr:$unsigned_a, UnitAttr:$unsigned_b);
  let results = (outs VectorOfLength<[4]>:$result);
  let assemblyFormat = [{
    `[` $a `]` `,` `[` $b `]` `,` $acc attr-dict
    `:` `[` type($a) `]` `,` `[` type($b) `]` `,` type($acc)
  }];
  let hasVerifier = 1;
}

def Tile_MatrixDescriptorOp : Tile_Op<"matrix_descriptor", [Pure]> {
  let summary = "How `wgmma` finds an operand in a swizzled buffer";
  let description = [{
    `panel_bytes` is the distance between panels. Adding 1 to a descriptor moves
    it on by 16 bytes.
  }];
  let arguments = (ins Tile_Memory:$memory, Index:$index, I64Attr:$swizzle,
                       I64Attr:$panel_bytes);
  let results = (outs I64:$result);
  let assemblyFormat = "$memory `[` $index `]` attr-dict `:` type($memory)";
}

def Tile_WgmmaOp : Tile_Op<"wgmma", [AllTypesMatch<["acc", "result"]>]> {
  let summary = "`wgmma`: a warpgroup starts to add one product to a 64xN accumulator";
  let description = [{
    An operand is `transposed` if its lines do not run along K. With
    `from_zero`, the accumulator's old values are ignored.

    `b` is a descriptor. So is `a`, unless it is `in_registers`, and then it is
    a fragment of four `i32`, in the order that `mma.sync` takes them.
  }];
  let arguments = (ins AnyTypeOf<[I64, Tile_Fragment]>:$a, I64:$b, Tile_Fragment:$acc,
    TypeAttr:$element_a, TypeAttr:$element_b,
    UnitAttr:$unsigned_a, UnitAttr:$unsigned_b,
    UnitAttr:$transposed_a, UnitAttr:$transposed_b, UnitAttr:$from_zero);
  let results = (outs Tile_Fragment:$result);
  let assemblyFormat = [{
    $a `` custom<PlaceOfA>(type($a)) `,` $b `,` $acc attr-dict `:` qualified(type($acc))
  }];
  let hasVerifier = 1;
}

def Tile_CoopLoadOp : Tile_Op<"coop_load", [MemoryEffects<[MemRead]>]> {
  let summary = "A subgroup reads a cooperative matrix of A or B from shared memory";
  let description = [{
    The matrix has the target's shape for its element type and its `role`. Its
    rows lie `stride` elements apart, or its columns do if it is `transposed`.
    All threads of the subgroup give the same `index`.
  }];
  let arguments = (ins Tile_Memory:$memory, Index:$index, Tile_LayoutRole:$role, I64Attr:$stride,
                       UnitAttr:$transposed);
  let results = (outs Tile_Fragment:$result);
  let assemblyFormat = "$role $memory `[` $index `]` attr-dict `:` type($memory) `->` qualified(type($result))";
}

def Tile_CoopMmaOp : Tile_Op<"coop_mma", [AllTypesMatch<["acc", "result"]>]> {
  let summary = "A subgroup adds the product of two cooperative matrices to a third";
  let description = [{
    Vulkan does not say which thread holds which element. For `tile.to_fragment`
    and `tile.from_fragment`, the threads of the subgroup have equal parts of the
    accumulator in row-major order, and the conversion to SPIR-V moves the
    elements through shared memory to make that true.
  }];
  let arguments = (ins Tile_Fragment:$a, Tile_Fragment:$b, Tile_Fragment:$acc, UnitAttr:$is_unsigned);
  let results = (outs Tile_Fragment:$result);
  let assemblyFormat = "$a `,` $b `,` $acc attr-dict `:` qualified(type($a)) `,` qualified(type($b)) `,` qualified(type($acc))";
}

def Tile_ToFragmentOp : Tile_Op<"to_fragment"> {
  let summary = "Makes a fragment of a thread's scalar values";
  let description = [{ It is never moved past a `wgmma` fence or wait. }];
  let arguments = (ins Variadic<AnyTypeOf<[F32, I32]>>:$elements);
  let results = (outs Tile_Fragment:$fragment);
  let assemblyFormat = "$elements attr-dict `:` custom<FragmentElements>(type($fragment), type($elements))";
}

def Tile_FromFragmentOp : Tile_Op<"from_fragment"> {
  let summary = "Gives a thread's scalar values of an accumulator's fragment";
  let description = [{ It is never moved past a `wgmma` fence or wait. }];
  let arguments = (ins Tile_Fragment:$fragment);
  let results = (outs Variadic<AnyTypeOf<[F32, I32]>>:$elements);
  let assemblyFormat = "$fragment attr-dict `:` custom<FragmentElements>(type($fragment), type($elements))";
}

def Tile_VnniOp : Tile_Op<"vnni", [Pure, SameOperandsAndResultType]> {
  let summary = "x86's `vpdpbusd`: adds four products of bytes to each lane";
  let description = [{
    Each lane of `a` holds four unsigned bytes, and each of `b` four signed
    ones. The sum wraps.
  }];
  let arguments = (ins FixedVectorOfLengthAndType<[4, 8, 16], [I32]>:$acc,
                       AnyType:$a, AnyType:$b);
  let results = (outs AnyVectorOfNonZeroRank:$result);
  let assemblyFormat = "$acc `,` $a `,` $b attr-dict `:` type($acc)";
}

#endif // TILE_THREAD_OPS_TD
