// The set of bytes that a view covers, and exact tests for overlap.

#ifndef HETERO_RUNTIME_DEVICE_REGION_H
#define HETERO_RUNTIME_DEVICE_REGION_H

#include "runtime/device/Layout.h"

namespace hetero::runtime {

/// Regions in different spaces never meet. Host and CUDA addresses share the
/// null space; each OpenCL buffer and each tensor that the runtime owns is a
/// space of its own.
struct Address {
  const void *space = nullptr;
  std::int64_t byte = 0;

  static Address of(const void *pointer) {
    return {nullptr, reinterpret_cast<std::intptr_t>(pointer)};
  }
  Address operator+(std::int64_t bytes) const { return {space, byte + bytes}; }
  bool operator==(const Address &) const = default;
};

class Region {
public:
  Region() = default;
  /// `origin` is the address of the element at index 0.
  Region(Address origin, const Layout &layout);
  Region(Address start, std::size_t bytes);

  [[nodiscard]] Address origin() const { return start; }
  [[nodiscard]] const Layout &layout() const { return shape; }
  [[nodiscard]] bool isEmpty() const { return low == high; }

  /// Whether they share a byte. The question is NP-hard in general: the answer
  /// is exact for all views but contrived ones, for which it is "yes" once a
  /// bounded search runs out.
  [[nodiscard]] bool overlaps(const Region &other) const {
    return start.space == other.start.space && low < other.high &&
           other.low < high && !isEmpty() && !other.isEmpty() &&
           sharesByte(other);
  }

  /// Whether two indices name one element.
  [[nodiscard]] bool overlapsItself() const;

  [[nodiscard]] bool isSame(const Region &other) const {
    return start == other.start && shape.isSame(other.shape);
  }

  /// The smallest interval that holds both regions, which share a space.
  [[nodiscard]] Region hull(const Region &other) const;

private:
  [[nodiscard]] bool sharesByte(const Region &other) const;

  Address start;
  Layout shape;
  std::int64_t low = 0, high = 0;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_DEVICE_REGION_H
