// Lends the program's arrays to one launch after another.

#ifndef HETERO_BINDINGS_LOOPS_LENDER_H
#define HETERO_BINDINGS_LOOPS_LENDER_H

#include "hetero/Queue.h"

#include <memory>

namespace hetero::loops {

/// Allocating a GPU's memory takes longer than filling it, and a program tends
/// to run its nests on the same arrays again. So the last lender is kept, with
/// its queue's workspace and the device buffers of its latest tensors.
class Lender {
public:
  /// The kept one, if that is for `device` and no other thread has it.
  static std::unique_ptr<Lender> on(const Device &device);
  /// Only after a launch that has succeeded and has been waited for.
  static void keep(std::unique_ptr<Lender> lender);

  explicit Lender(const Device &device);
  Tensor lend(void *data, ElementType type, const Extents &sizes,
              const Extents &strides);

  const Queue queue;

private:
  struct Loan {
    void *data;
    Tensor tensor;
  };
  std::vector<Loan> loans; ///< The latest is last.
};

} // namespace hetero::loops

#endif // HETERO_BINDINGS_LOOPS_LENDER_H
