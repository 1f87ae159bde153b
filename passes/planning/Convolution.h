// The operand of a product that holds a convolution's windows.

#ifndef HETERO_PASSES_PLANNING_CONVOLUTION_H
#define HETERO_PASSES_PLANNING_CONVOLUTION_H

#include "dialects/tile/Im2col.h"
#include "passes/Int.h"
#include "passes/planning/ProductOperand.h"

namespace hetero::passes {

/// Whether `map` gathers windows from an image, whatever their sizes and order.
bool makesWindows(ir::MapOp map);

/// Windows that `tile.im2col` can view, if need be after K is reordered.
struct Im2colOperand {
  static std::optional<Im2colOperand> match(const ProductOperand &operand);

  mlir::OpOperand *image = nullptr; ///< An input of the operand's map.
  tile::Im2col im2col;
  /// Otherwise K has all the taps of one channel before those of the next.
  bool hasChannelsLast = true;
  /// For each axis of the view: the batch if it is kept, the windows, and K.
  llvm::SmallVector<ir::Role> roles;
};

/// Where the element at `row` and `column` of an im2col matrix comes from.
struct ImagePlace {
  ImagePlace(const tile::Im2col &im2col, Int row, Int column);

  Int image, channel;
  /// For each spatial axis: from the first window's corner to this window's,
  /// and from there to the tap.
  llvm::SmallVector<Int, 3> corners, taps;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_CONVOLUTION_H
