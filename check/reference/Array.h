// Dense arrays in the host's memory, of any element type.

#ifndef HETERO_CHECK_REFERENCE_ARRAY_H
#define HETERO_CHECK_REFERENCE_ARRAY_H

#include "hetero/ElementType.h"
#include "hetero/Export.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace hetero::reference {

using Sizes = std::vector<std::int64_t>;

/// Throws if an array of these sizes could not be addressed.
HETERO_API std::int64_t countElements(const Sizes &sizes);
HETERO_API Sizes rowMajorStrides(const Sizes &sizes);
HETERO_API Sizes coordinatesOf(std::int64_t index, const Sizes &sizes);
/// Such as `[3, 4]`.
HETERO_API std::string toString(const Sizes &sizes);

/// A row-major array; a scalar has rank 0. Copies share their elements.
class HETERO_API Array {
public:
  Array() = default;
  /// Leaves the elements uninitialised.
  Array(ElementType type, Sizes sizes);

  ElementType type() const { return elementType; }
  const Sizes &sizes() const { return shape; }
  std::int64_t count() const { return elements; }
  std::size_t bytes() const;
  std::byte *data() const { return storage.get(); }

  /// Decodes the elements `first`, `first + stride` and so on.
  void load(std::int64_t first, std::span<double> values,
            std::int64_t stride = 1) const;
  void load(std::int64_t first, std::span<std::int64_t> values,
            std::int64_t stride = 1) const;
  /// Floats round to nearest even, and integers wrap.
  void store(std::int64_t first, std::span<const double> values) const;
  void store(std::int64_t first, std::span<const std::int64_t> values) const;
  /// One element, as text that tells it from its neighbours.
  std::string print(std::int64_t index) const;

  /// The array that these strides see: a copy, unless they are row-major.
  Array gather(const Sizes &sizes, const Sizes &strides) const;

private:
  ElementType elementType = ElementType::F32;
  Sizes shape;
  std::int64_t elements = 0;
  std::shared_ptr<std::byte> storage;
};

/// For each element of a tensor, the least and the greatest value that a
/// correct computation can give. Two NaNs demand a NaN, and the two infinities
/// allow anything.
struct Bounds {
  Array low;
  Array high;

  bool isExact() const { return low.data() == high.data(); }
};

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_ARRAY_H
