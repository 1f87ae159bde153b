// How threads and TMA read the result of a `tile.im2col`.

#ifndef HETERO_PASSES_VECTORIZE_IM2COL_H
#define HETERO_PASSES_VECTORIZE_IM2COL_H

#include "passes/vectorize/Access.h"
#include "passes/vectorize/Copies.h"

namespace hetero::passes {

inline bool isIm2col(const tile::Window &window) {
  return window.view.getDefiningOp<tile::Im2colOp>() != nullptr;
}

/// The access that reads `window`, whether or not it is of a `tile.im2col`.
std::unique_ptr<Access> makeReader(const ThreadGroup &group,
                                   const tile::Window &window,
                                   const ThreadLayout &layout,
                                   mlir::Value condition);

/// Where a box goes in shared memory, as the operands of `tile.tma_load` say.
struct BoxDestination {
  mlir::Value memory, index, barrier, mask;
};

/// Starts the TMA load of the `box`, one panel of `buffer` wide, that starts at
/// `corner` of the window.
void emitIm2colLoad(Builder &builder, const tile::Window &window,
                    tile::BufferType buffer, const BoxShape &box,
                    std::array<Int, 2> corner, const BoxDestination &to);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_IM2COL_H
