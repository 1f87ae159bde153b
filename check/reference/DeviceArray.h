// Dense arrays in a device's memory.

#ifndef HETERO_CHECK_REFERENCE_DEVICEARRAY_H
#define HETERO_CHECK_REFERENCE_DEVICEARRAY_H

#include "check/reference/Array.h"
#include "hetero/Queue.h"

namespace hetero::reference {

/// One or several copies of an array, in one buffer.
class HETERO_API DeviceArray {
public:
  /// Each copy starts on a multiple of this, as a buffer of its own would.
  static constexpr std::size_t kAlignment = 256;

  DeviceArray(const Device &device, ElementType type, Sizes sizes,
              int copies = 1);

  const Sizes &sizes() const { return shape; }
  std::size_t offsetOf(int copy) const { return copy * pitch; }
  Buffer buffer(int copy = 0) const;
  Tensor tensor(int copy = 0) const;

  /// Writes every copy, and waits.
  void write(const Queue &queue, const Array &array) const;
  /// Fills the first copy with NaN, or with an unlikely integer.
  void poison(const Queue &queue) const;
  /// Reads the first copy.
  Array read(const Queue &queue) const;

private:
  ElementType type;
  Sizes shape;
  int copies;
  std::size_t bytes;
  std::size_t pitch;
  Buffer memory;
};

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_DEVICEARRAY_H
