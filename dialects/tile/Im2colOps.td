// A convolution's windows, read as a matrix that is never written out.

#ifndef TILE_IM2COL_OPS_TD
#define TILE_IM2COL_OPS_TD

include "dialects/tile/ThreadOps.td"

def Tile_Im2colOp : Tile_Op<"im2col", [Pure]> {
  let summary = "Views the windows of an image as the rows of a matrix";
  let description = [{
    The image's first axis is the batch, `channel_axis` has the channels, and
    the others are *spatial*. Each list has an entry for each spatial axis.
    Along one, the window at position `p` has its tap `t` at
    `start + p * stride + t * dilation`, and zeros outside the image.

    The result has a row for each image and position, and a column for each tap
    and channel, both in row-major order. A result of rank 3 keeps the batch as
    its first axis. It can only be read, by `tile.load` and `tile.copy`.

    ```mlir
    // A 3x3 convolution with a padding of 1, on 8 images of 56x56x64.
    %A = tile.im2col %image channel_axis 3 positions [56, 56] taps [3, 3]
        starts [-1, -1] strides [1, 1] dilations [1, 1]
        : !tile.view<tensor<8x56x56x64xf16>, ...> -> !tile.view<tensor<25088x576xf16>, ...>
    ```
  }];
  let arguments = (ins Tile_View:$image, I64Attr:$channel_axis,
    DenseI64ArrayAttr:$positions, DenseI64ArrayAttr:$taps, DenseI64ArrayAttr:$starts,
    DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations);
  let results = (outs Tile_View:$result);
  let assemblyFormat = [{
    $image `channel_axis` $channel_axis `positions` $positions `taps` $taps
    `starts` $starts `strides` $strides `dilations` $dilations attr-dict
    `:` qualified(type($image)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Tile_TmaLoadIm2colOp : Tile_Op<"tma_load_im2col", [AttrSizedOperandSegments]> {
  let summary = "Starts a TMA load of one tap of consecutive windows";
  let description = [{
    `origin` is the first window's corner, in the order of the map's axes, and
    `offsets` lead from a corner to the tap. The rest is as in `tile.tma_load`.
  }];
  let arguments = (ins Tile_TensorMap:$map, Variadic<I32>:$origin, Variadic<I16>:$offsets,
    Tile_Memory:$memory, Index:$index, Tile_Mbarrier:$barrier, Optional<I16>:$mask);
  let assemblyFormat = [{
    $map `[` $origin `]` `offsets` `[` $offsets `]` `to` $memory `[` $index `]` `,` $barrier
    (`mask` $mask^)? attr-dict `:` type($memory) `,` type($barrier)
  }];
  let hasVerifier = 1;
}

#endif // TILE_IM2COL_OPS_TD
