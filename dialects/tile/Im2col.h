// How a convolution's windows lie in its image.

#ifndef HETERO_DIALECTS_TILE_IM2COL_H
#define HETERO_DIALECTS_TILE_IM2COL_H

#include "dialects/tile/TileOps.h"

namespace hetero::tile {

/// The attributes of `tile.im2col`, with the sizes of its image.
struct Im2col {
  struct Spatial {
    int64_t axis = 0, size = 1; ///< Of the image.
    int64_t positions = 1, taps = 1, start = 0, stride = 1, dilation = 1;

    /// How far the last window's corner lies from the image's last element.
    int64_t upperCorner() const {
      return start + (positions - 1) * stride + 1 - size;
    }
  };

  static Im2col of(Im2colOp op);
  /// A `tile.im2col` of `image`, whose result has rank 3 if it `keepsBatch`.
  mlir::TypedValue<ViewType> build(mlir::ImplicitLocOpBuilder &builder,
                                   mlir::TypedValue<ViewType> image,
                                   bool keepsBatch) const;

  /// Of one image, and of one window.
  int64_t countPositions() const;
  int64_t countTaps() const;
  /// Whether the fields of TMA's im2col mode can hold these numbers.
  bool suitsTma() const;

  int64_t channelAxis = 1, channels = 1;
  llvm::SmallVector<Spatial, 3> spatial;
};

} // namespace hetero::tile

#endif // HETERO_DIALECTS_TILE_IM2COL_H
