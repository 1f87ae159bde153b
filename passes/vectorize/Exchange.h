// Shared memory through which the threads of a group hand each other elements.

#ifndef HETERO_PASSES_VECTORIZE_EXCHANGE_H
#define HETERO_PASSES_VECTORIZE_EXCHANGE_H

#include "passes/vectorize/Access.h"

namespace hetero::passes {

/// Each use is `synchronize`, writes, `synchronize`, reads. The first barrier
/// keeps the writes behind the reads of the previous iteration.
class Exchange {
public:
  /// For code that takes the place of `op`.
  Exchange(const ThreadGroup &group, mlir::Operation *op);

  /// A new buffer, of which each consumer group has a part of type `tile`.
  mlir::Value allocate(mlir::VectorType tile);
  /// Moves `base` into this group's part of such a buffer.
  std::array<mlir::Value, 2> baseIn(mlir::Value buffer,
                                    std::array<mlir::Value, 2> base);
  /// A barrier for the group's threads, and for no others.
  void synchronize();

private:
  const ThreadGroup &group;
  tile::KernelOp kernel;
  int64_t consumerGroups = 1;
  mlir::Value consumerGroup; ///< Null without warp specialisation.
};

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_EXCHANGE_H
