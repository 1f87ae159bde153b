// Where a tensor's elements lie, relative to the one at index 0.

#ifndef HETERO_RUNTIME_DEVICE_LAYOUT_H
#define HETERO_RUNTIME_DEVICE_LAYOUT_H

#include "hetero/Tensor.h"
#include "runtime/support/Arithmetic.h"
#include "runtime/support/Elements.h"

#include <string>

namespace hetero::runtime {

/// No view is larger, which keeps sums of a few offsets clear of overflow.
inline constexpr std::int64_t kMaxBytes = std::int64_t{1} << 56;

/// `rank` zeros.
Extents extentsOfRank(std::size_t rank);

struct Layout {
  ElementType type = ElementType::U8;
  Extents sizes;
  Extents strides; ///< In elements.

  /// Refuses sizes and strides that no memory could have. Empty strides stand
  /// for dense, row-major ones.
  static Layout checked(ElementType type, const Extents &sizes,
                        const Extents &strides = {});

  /// `unitAxis` varies fastest and the others follow in row-major order. Rows
  /// are padded to a multiple of `rowBytes`.
  static Layout padded(ElementType type, const Extents &sizes, int unitAxis,
                       std::int64_t rowBytes);

  [[nodiscard]] std::size_t rank() const { return sizes.size(); }
  [[nodiscard]] std::int64_t width() const { return bytesOf(type); }
  [[nodiscard]] bool isEmpty() const;
  [[nodiscard]] std::int64_t elements() const;

  /// The offsets of the lowest byte, and of the one past the highest.
  [[nodiscard]] std::int64_t lowByte() const;
  [[nodiscard]] std::int64_t highByte() const;

  /// Whether both place each element at the same offset.
  [[nodiscard]] bool isSame(const Layout &other) const;

  /// Like `3x4xf32`.
  [[nodiscard]] std::string str() const;
};

/// How a view is copied to a device. The copy has its axes in the same order,
/// no gaps beyond those that align rows, and each element once, however many
/// indices of a broadcast or overlapping view name it.
struct Compaction {
  explicit Compaction(const Layout &view);

  /// The view of the copy, whose element at index 0 is at `origin`.
  Layout layout;
  std::int64_t origin = 0;
  /// The distinct elements, as two layouts of one shape: in the copy, from its
  /// first byte, and in the view's memory, from `sourceOffset` bytes past the
  /// view's element at index 0.
  Layout target, source;
  std::int64_t sourceOffset = 0;
};

/// Elements that are adjacent in two layouts of one shape, and so move as one.
struct CopyRun {
  std::int64_t toOffset, fromOffset, bytes;
};

/// Visits runs that cover every element; an axis that is broadcast in both
/// layouts is visited once.
void forEachRun(const Layout &to, const Layout &from,
                const std::function<void(const CopyRun &)> &visit);

/// Both pointers are to the element at index 0.
void copyElements(std::byte *to, const Layout &toLayout, const std::byte *from,
                  const Layout &fromLayout);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_DEVICE_LAYOUT_H
